"""The columns that scoring adds to a table."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from liftwood import _core
from liftwood.errors import LiftwoodError
from liftwood.model import Model
from liftwood.tables import ColumnTypes, batch_rows


def arm_suffixes(arms: Sequence[Any]) -> list[str]:
    """Each arm as a part of a column's name. Arms that would share one, in any case, are numbered."""
    suffixes: list[str] = []
    for arm in arms:
        suffix = stem = re.sub(r"[\W_]+", "_", str(arm))
        copies = 1
        while suffix.lower() in map(str.lower, suffixes):
            copies += 1
            suffix = f"{stem}_{copies}"
        suffixes.append(suffix)
    return suffixes


class BatchScorer:
    """Turns batches of `columns` into batches of scores, and counts new categories."""

    def __init__(self, model: Model, *, prefix: str = "", threads: int = 0) -> None:
        self._model = model
        self._threads = threads
        self._labels = pa.array(model.arms)
        self.columns = _core.deciding_columns(model.core)
        """The features, then any cost and id columns of the model's policy."""
        suffixes = arm_suffixes(model.arms)
        numbers = [*(f"outcome_{arm}" for arm in suffixes), *(f"effect_{arm}" for arm in suffixes[1:])]
        self.schema = pa.schema(
            [
                (f"{prefix}recommended", self._labels.type),
                *((prefix + name, pa.float64()) for name in numbers),
            ]
        )
        self.new_categories: Counter[int] = Counter()
        self.recommended = np.zeros(len(suffixes), np.int64)
        """Rows so far, by arm."""

    @property
    def column_types(self) -> ColumnTypes:
        """How a text file's cells are typed for `columns`."""
        types = {kind: list(names) for kind, names in self._model.column_types.items()}
        tie_id = _core.tie_id(self._model.core)
        for name in self.columns[len(types["columns"]) :]:
            types.setdefault("ids" if name == tie_id else "numbers", []).append(name)
        return {**types, "columns": self.columns}

    def refuse_clash(self, existing: Iterable[str], *, ignore_case: bool = False) -> None:
        fold = str.lower if ignore_case else str
        taken = set(map(fold, existing))
        for name in self.schema.names:
            if fold(name) in taken:
                raise LiftwoodError(
                    f'The table already has a column "{name}". Give the new ones a prefix (prefix=, --prefix).'
                )

    def score(self, batch: Any) -> pa.RecordBatch:
        rows = batch_rows(batch)
        best = np.empty(rows, np.uint8)
        numbers = np.empty((len(self.schema) - 1, rows))
        unmet = _core.decide(self._model.core, batch, best, numbers, self._threads)
        self.new_categories.update({feature: count for feature, count in enumerate(unmet) if count})
        self.recommended += np.bincount(best, minlength=len(self.recommended))
        arrays = [
            self._labels.take(_in_place(best, pa.uint8())),
            *(_in_place(n, pa.float64()) for n in numbers),
        ]
        return pa.RecordBatch.from_arrays(arrays, schema=self.schema)


def _in_place(values: Any, type: pa.DataType) -> pa.Array:
    # pa.array would import pandas, which takes longer than scoring millions of rows.
    return pa.Array.from_buffers(type, len(values), [None, pa.py_buffer(values)])
