"""PyArrow and Polars tables, and anything else that speaks Arrow."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from liftwood.errors import LiftwoodError
from liftwood.tables.base import Table

_FEWEST_ROWS = 4096
_JOINED_CELLS = 1 << 22


def to_arrow(values: Any, name: str) -> pa.Array:
    """One column of any kind as one array."""
    if isinstance(dtype := getattr(values, "dtype", None), np.dtype):
        # Arrow has neither the other byte order nor floats wider than 64 bits.
        usual = np.dtype(np.float64) if dtype.kind == "f" and dtype.itemsize > 8 else dtype.newbyteorder("=")
        values = values if usual == dtype else values.astype(usual)
    nan_is_null = getattr(dtype, "kind", None) != "f"  # as it is among text or whole numbers
    try:
        is_arrow = isinstance(values, pa.Array | pa.ChunkedArray)
        array = values if is_arrow else pa.array(values, from_pandas=nan_is_null)
        if isinstance(array, pa.Array):
            return array
        return (array.cast(pa.large_string()) if array.type == pa.string() else array).combine_chunks()
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError) as error:
        raise LiftwoodError(f'Column "{name}" does not hold values of one plain type: {error}') from error


def from_codes(codes: Any, categories: pa.Array) -> pa.Array:
    """A pandas Categorical, whose codes are -1 where it is missing. PyArrow's own way takes far longer."""
    buffers = [np.packbits(codes >= 0, bitorder="little"), np.ascontiguousarray(codes)]
    kind = pa.dictionary(pa.from_numpy_dtype(codes.dtype), categories.type)
    return pa.DictionaryArray.from_buffers(kind, len(codes), list(map(pa.py_buffer, buffers)), categories)


def in_place(values: Any, type: pa.DataType) -> pa.Array:
    """pa.array would import pandas, which takes longer than scoring a million rows."""
    return pa.Array.from_buffers(type, len(values), [None, pa.py_buffer(values)])


def _joined(column: pa.ChunkedArray) -> Any:
    """Floats join twice as fast through NumPy. Their nulls become NaN, which is missing too."""
    is_float = column.type in (pa.float32(), pa.float64())
    return in_place(column.to_numpy(), column.type) if is_float else column


def batches_of(table: pa.Table) -> Iterator[pa.RecordBatch]:
    """The table's own batches, in place, unless they are so small that copying costs less."""
    chunks = max(column.num_chunks for column in table.columns)
    if chunks <= 1 or len(table) >= chunks * _FEWEST_ROWS:
        yield from table.to_batches()
        return
    joins = -(-len(table) // max(_FEWEST_ROWS, _JOINED_CELLS // table.num_columns))
    parts = [table]
    if joins > 1:  # by batches, since slicing a table of many chunks takes longer than copying it
        batches = table.to_batches()
        step = -(-len(batches) // joins)
        parts = [pa.Table.from_batches(batches[i : i + step]) for i in range(0, len(batches), step)]
    for part in parts:
        joined = pa.Table.from_arrays(list(map(_joined, part.columns)), schema=part.schema)
        yield from joined.combine_chunks().to_batches()


def appended(table: Any, added: pa.Table) -> Any:
    """A table or record batch with more columns."""
    schema = pa.schema([*table.schema, *added.schema], table.schema.metadata)
    more = added.columns if isinstance(table, pa.Table) else [each.combine_chunks() for each in added.columns]
    return type(table).from_arrays([*table.columns, *more], schema=schema)


class ArrowTable(Table):
    def __init__(self, source: Any) -> None:
        if isinstance(source, dict):
            source = {str(name): to_arrow(values, name) for name, values in source.items()}
        try:
            self._table = source if isinstance(source, pa.Table) else pa.table(source)
        except (pa.ArrowException, TypeError) as error:
            raise LiftwoodError(f"The Arrow data could not be read as a table: {error}") from error
        self._source = source if isinstance(source, pa.RecordBatch) else self._table
        self.names = self._table.column_names

    def batches(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        return batches_of(self._table.select(self.positions(dict.fromkeys(columns))))

    def row_count(self) -> int:
        return len(self._table)

    def with_columns(self, added: pa.Table) -> Any:
        return appended(self._source, added)


class PolarsTable(Table):
    def __init__(self, frame: Any) -> None:
        self._is_lazy = hasattr(frame, "collect")
        self._frame = frame.collect() if self._is_lazy else frame
        self.names = self._frame.columns

    def batches(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        import polars as pl

        chosen = self._frame[:, self.positions(dict.fromkeys(columns))]
        for name, dtype in chosen.schema.items():
            if dtype in (pl.Object, pl.Int128):
                raise LiftwoodError(f'Column "{name}" has the type {dtype}. Convert it, or leave it out.')
        return batches_of(chosen.to_arrow(compat_level=pl.CompatLevel.newest()))

    def row_count(self) -> int:
        return len(self._frame)

    def with_columns(self, added: pa.Table) -> Any:
        import polars as pl

        frame = self._frame.hstack(pl.DataFrame(added))
        return frame.lazy() if self._is_lazy else frame
