"""The C++ interface, through native.cpp."""

import ctypes
import json
import os
from functools import cache

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@cache
def _library():
    library = ctypes.CDLL(os.path.join(os.environ.get("BUILD", "build/dev"), "libsweep_native.so"))  # noqa: PTH118
    library.sweep_load.restype = ctypes.c_void_p
    return library


def _pointer(capsule, name):
    return ctypes.c_void_p(_capsule_pointer(capsule, name))


def train(table, parameters, threads):
    stream = table.__arrow_c_stream__()
    text = json.dumps(parameters).encode()
    _library().sweep_train(_pointer(stream, b"arrow_array_stream"), text, ctypes.c_size_t(threads))


class Model:
    def __init__(self, path):
        self._model = ctypes.c_void_p(_library().sweep_load(str(path).encode()))

    def __del__(self):
        _library().sweep_free(self._model)

    def decide(self, batch, threads):
        schema, array = batch.__arrow_c_array__()
        pointers = _pointer(schema, b"arrow_schema"), _pointer(array, b"arrow_array")
        _library().sweep_decide(self._model, *pointers, ctypes.c_size_t(threads))

    def predict_rows(self, matrix):
        _library().sweep_predict_rows(
            self._model, ctypes.c_void_p(matrix.ctypes.data), ctypes.c_size_t(len(matrix))
        )
