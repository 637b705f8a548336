"""Batches as the bytes of delimited text or JSON Lines."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from liftwood import _core
from liftwood.errors import LiftwoodError
from liftwood.files.missing import as_strings, is_text

_FORMULA_START = r"^\s*[=@+-]"
# A sign, an amount and plain words, such as "-10% off", can call no function and name no cell.
_SIGNED_AMOUNT = r"^[+-](?:\p{Sc}?[\d.,]+[\pL\pN\p{Sc}%., _]*)?$"


@dataclass(frozen=True)
class Delimited:
    separator: str
    decimal: str
    passed_through: Collection[str]
    """The input's own columns, whose text is never altered."""

    def header(self, names: Sequence[str]) -> pa.Buffer:
        return self._lines([pa.array([name]) for name in names])

    def rows(self, batch: pa.RecordBatch) -> pa.Buffer:
        return self._lines(list(map(self._cells, batch.schema.names, batch.columns)))

    def _cells(self, name: str, values: pa.Array) -> pa.Array:
        values = _decoded(values)
        cells = _as_text(name, values)
        if self.decimal == "," and (pa.types.is_floating(values.type) or pa.types.is_decimal(values.type)):
            cells = pc.replace_substring(cells, ".", ",")
        elif name not in self.passed_through and is_text(values.type):
            cells = _defused(cells)
        return cells

    def _lines(self, cells: list[pa.Array]) -> pa.Buffer:
        def allocate(size: int) -> object:
            return np.frombuffer(pa.allocate_buffer(size), np.uint8)

        return pa.py_buffer(_core.delimited_lines(cells, self.separator, allocate))


def json_lines(batch: pa.RecordBatch) -> pa.Buffer:
    pieces: list[pa.Array | str] = []
    for name, values in zip(batch.schema.names, batch.columns, strict=True):
        key = ("," if pieces else "{") + json.dumps(name, ensure_ascii=False) + ":"
        pieces += [key, _as_json(name, _decoded(values)).fill_null("null")]
    return _text_bytes(_joined(*pieces, "}\n"))


def _as_json(name: str, values: pa.Array) -> pa.Array:
    kind, text = values.type, _as_text(name, values)
    if pa.types.is_floating(kind):
        # JSON has no number for NaN or infinity, and a reader takes 1 for an integer.
        values = values.cast(pa.float64())
        is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
        text = pc.if_else(is_whole, _joined(text, ".0"), text) if is_whole.true_count else text
        text = pc.if_else(pc.is_inf(values), _joined('"', text, '"'), text)
        return pc.if_else(pc.is_nan(values), None, text)
    if any(
        test(kind)
        for test in (pa.types.is_integer, pa.types.is_decimal, pa.types.is_boolean, pa.types.is_nested)
    ):
        return text
    if _holds_any(text, '"\\' + "".join(map(chr, range(32)))):
        return _dumped(text)
    return _joined('"', text, '"')


def _decoded(values: pa.Array) -> pa.Array:
    return values.dictionary_decode() if pa.types.is_dictionary(values.type) else values


def _as_text(name: str, values: pa.Array) -> pa.Array:
    try:
        if pa.types.is_nested(values.type):
            return _dumped(values)
        # Arrow prints the shortest digits that give a float back, and readers parse them as float64.
        is_narrow_float = values.type in (pa.float16(), pa.float32())
        return as_strings(values.cast(pa.float64()) if is_narrow_float else values)
    except (pa.ArrowException, ValueError) as error:
        raise LiftwoodError(
            f"Column {name!r} of type {values.type} cannot be written as text. Write Parquet or Arrow."
        ) from error


def _dumped(values: pa.Array) -> pa.Array:
    texts = (
        None if each is None else json.dumps(each, ensure_ascii=False, default=str)
        for each in values.to_pylist()
    )
    return pa.array(texts, pa.string())


def _defused(cells: pa.Array) -> pa.Array:
    """An apostrophe before text that a spreadsheet would run as a formula."""
    if not _holds_any(cells, "=@+-"):
        return cells
    distinct = cells.unique()
    starts, harmless = (pc.match_substring_regex(distinct, each) for each in (_FORMULA_START, _SIGNED_AMOUNT))
    formulas = distinct.filter(pc.and_not(starts, harmless))
    return pc.if_else(pc.is_in(cells, formulas), _joined("'", cells), cells) if len(formulas) else cells


def _joined(*pieces: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, "")


def _text_bytes(cells: pa.Array) -> pa.Buffer:
    """The cells end to end, as Arrow holds them."""
    _, offsets, data = cells.buffers()
    bounds = memoryview(offsets)[: 4 * (cells.offset + len(cells) + 1)].cast("i")
    return data[bounds[cells.offset] : bounds[-1]] if data else pa.py_buffer(b"")


def _holds_any(cells: pa.Array, characters: str) -> bool:
    data = _text_bytes(cells).to_pybytes()
    return any(byte in data for byte in characters.encode())
