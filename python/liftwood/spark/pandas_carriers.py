"""Columns in forms that come through pandas unchanged.

Spark's conversion turns integers into floats in a batch that holds a null, NaN into null, and timestamps
into local time. So such a column travels as a plain number and a flag, and is put together afterwards.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from liftwood.errors import LiftwoodError
from liftwood.spark.columns import arrow_type

_EPOCH = "TIMESTAMP_NTZ '1970-01-01 00:00:00'"
_MICROSECOND = "INTERVAL '0.000001' SECOND"

# For each type, SQL from a value to a whole number and back.
_AS_INTEGER = {
    "byte": ("{}", "{}"),
    "short": ("{}", "{}"),
    "integer": ("{}", "{}"),
    "long": ("{}", "{}"),
    "date": ("unix_date({})", "date_from_unix_date({})"),
    "timestamp": ("unix_micros({})", "timestamp_micros({})"),
    "timestamp_ntz": (f"timestampdiff(MICROSECOND, {_EPOCH}, {{}})", f"{_EPOCH} + {_MICROSECOND} * {{}}"),
}
_FLOATS = ("float", "double")
_UNHARMED = ("void", "boolean", "string", "char", "varchar", "binary", "decimal")


@dataclass(frozen=True)
class Carrier:
    kind: str
    arrow: Any
    returns: bool
    """Whether the column comes back. One that is only scored need not tell NaN from null."""

    @classmethod
    def of(cls, field: Any, *, returns: bool) -> "Carrier":
        kind = field.dataType.typeName()
        if kind not in (*_AS_INTEGER, *_FLOATS, *_UNHARMED):
            way_out = 'Use backend="arrow" or "udf", or drop it.' if returns else 'Use backend="arrow".'
            raise LiftwoodError(
                f'Column "{field.name}" has the type {field.dataType.simpleString()}, which pandas does not '
                f"carry unchanged. {way_out}"
            )
        return cls(kind, arrow_type(field.dataType), returns)

    def packed(self, name: str) -> list[str]:
        """SQL for the one or two columns that stand for the column `name`."""
        if self.kind in _AS_INTEGER:
            return [f"coalesce({_AS_INTEGER[self.kind][0].format(name)}, 0Y)", f"isnull({name})"]
        return [name, f"isnan({name})"] if self.kind in _FLOATS and self.returns else [name]

    def unpacked(self, names: Iterator[str]) -> str:
        """SQL for the column, from the next of the packed columns."""
        value = next(names)
        if self.kind in _AS_INTEGER:
            return f"if({next(names)}, NULL, {_AS_INTEGER[self.kind][1].format(value)})"
        return f"if({next(names)}, {self.kind}('NaN'), {value})" if self.kind in _FLOATS else value

    def to_arrow(self, packed: Sequence[Any]) -> pa.Array:
        """From the pandas Series of the packed columns."""
        if self.kind in _AS_INTEGER:
            return pa.array(packed[0].to_numpy(), mask=packed[1].to_numpy()).cast(self.arrow)
        if self.kind == "void":
            return pa.nulls(len(packed[0]))
        array = pa.array(packed[0], self.arrow, from_pandas=True)
        return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


class Packing:
    """The carriers of some columns, which are named c0, c1 and so on."""

    def __init__(self, fields: Sequence[Any], positions: Sequence[int], *, returns: bool) -> None:
        self.carriers = {position: Carrier.of(fields[position], returns=returns) for position in positions}
        self.expressions: list[str] = []
        self._places = {}
        for position, carrier in self.carriers.items():
            start = len(self.expressions)
            self.expressions += carrier.packed(f"c{position}")
            self._places[position] = slice(start, len(self.expressions))

    def to_arrow(self, packed: Sequence[Any], positions: Sequence[int]) -> list[pa.Array]:
        return [self.carriers[i].to_arrow(packed[self._places[i]]) for i in positions]
