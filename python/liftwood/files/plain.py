"""Columns of plain numbers or unpadded words, which the core reads in one sweep."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from liftwood import _core
from liftwood.files.missing import MissingCodes, only_present

_KINDS = {
    pa.string(): _core.CellKind.TEXT,
    pa.int64(): _core.CellKind.INTEGER,
    pa.float64(): _core.CellKind.FLOAT,
}


class Spellings(NamedTuple):
    counts: dict[str, int]
    examples: dict[str, str]


class Plain(NamedTuple):
    cells: pa.Array
    present: pa.Buffer | None
    """A bit for each cell, unless none is missing."""
    values: pa.Array | None
    """None if the numbers are left for Arrow to convert."""
    spellings: Spellings

    def without_gaps(self) -> pa.Array:
        return self.cells if self.present is None else only_present(self.cells, self.present)


def read_plain(
    columns: Sequence[pa.Array], codes: MissingCodes, kind: pa.DataType, mark: str = "."
) -> list[Plain | None]:
    """None for each column that has a cell of another sort. The columns are strings, equally long."""
    if not columns or kind not in _KINDS:
        return [None] * len(columns)
    rows = len(columns[0])
    bitmap_bytes, value_bytes = -(-rows // 64) * 8, 0 if kind == pa.string() else 8 * rows
    bitmaps, numbers = (pa.allocate_buffer(len(columns) * size) for size in (bitmap_bytes, value_bytes))
    found = _core.read_plain_cells(
        list(columns),
        codes.in_text.to_pylist(),
        _KINDS[kind],
        mark,
        np.frombuffer(bitmaps, np.uint8).reshape(len(columns), -1),
        np.frombuffer(numbers, np.uint64).reshape(len(columns), -1),
    )

    def plain(at: int, gaps: int, has_values: bool, counts: dict[str, int], first: dict[str, str]) -> Plain:
        present = bitmaps.slice(at * bitmap_bytes, bitmap_bytes) if gaps else None
        buffers = [present, numbers.slice(at * value_bytes, value_bytes)]
        values = pa.Array.from_buffers(kind, rows, buffers, gaps) if has_values else None
        return Plain(columns[at], present, values, Spellings(counts, first))

    return [each and plain(at, *each) for at, each in enumerate(found)]
