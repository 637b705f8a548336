"""Columns in forms that come through pandas unchanged.

Spark's conversion turns integers into floats in a batch that holds a null, NaN into null, and timestamps
into local time. So such a column travels as a plain number and a flag, and is put together afterwards.
Spark's cost is by the cell, so the flags of many columns are the bits of one.
"""

from collections.abc import Sequence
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
_FLAGS_IN_A_WORD = 32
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

    def value(self, name: str) -> str:
        """SQL for what stands for the column `name`."""
        if self.kind in _AS_INTEGER:
            return f"coalesce({_AS_INTEGER[self.kind][0].format(name)}, 0Y)"
        return name

    def flag(self, name: str) -> str | None:
        """SQL for the rows that `value` does not tell in full."""
        if self.kind in _AS_INTEGER:
            return f"isnull({name})"
        return f"isnan({name})" if self.kind in _FLOATS and self.returns else None

    def unpacked(self, value: str, flag: str) -> str:
        """SQL for a column that has a flag."""
        if self.kind in _AS_INTEGER:
            return f"if({flag}, NULL, {_AS_INTEGER[self.kind][1].format(value)})"
        return f"if({flag}, {self.kind}('NaN'), {value})"


class Packing:
    """Some columns, which are named c0, c1 and so on, as their values and then the words of their flags."""

    def __init__(self, fields: Sequence[Any], positions: Sequence[int], *, returns: bool) -> None:
        self._carriers = {position: Carrier.of(fields[position], returns=returns) for position in positions}
        self._places = {position: place for place, position in enumerate(self._carriers)}
        self.expressions = [carrier.value(f"c{position}") for position, carrier in self._carriers.items()]
        flags = [(i, flag) for i, carrier in self._carriers.items() if (flag := carrier.flag(f"c{i}"))]
        self._flags: dict[int, tuple[int, int]] = {}
        """By position, the place of the word and the flag's bit in it."""
        for start in range(0, len(flags), _FLAGS_IN_A_WORD):
            word = [(1 << bit, *each) for bit, each in enumerate(flags[start : start + _FLAGS_IN_A_WORD])]
            self._flags |= {position: (len(self.expressions), bit) for bit, position, _ in word}
            self.expressions.append(" | ".join(f"if({flag}, {bit}L, 0L)" for bit, _, flag in word))

    def unpacked(self, names: Sequence[str], position: int) -> str:
        """SQL for a column, from the packed columns of these names."""
        value = names[self._places[position]]
        if position not in self._flags:
            return value
        place, bit = self._flags[position]
        return self._carriers[position].unpacked(value, f"({names[place]} & {bit}L) != 0")

    def to_arrow(self, packed: Sequence[Any], positions: Sequence[int]) -> list[pa.Array]:
        """From the pandas Series of the packed columns."""
        return [self._array(packed, position) for position in positions]

    def _array(self, packed: Sequence[Any], position: int) -> pa.Array:
        carrier, values = self._carriers[position], packed[self._places[position]]
        if carrier.kind in _AS_INTEGER:
            place, bit = self._flags[position]
            return pa.array(values.to_numpy(), mask=packed[place].to_numpy() & bit != 0).cast(carrier.arrow)
        if carrier.kind == "void":
            return pa.nulls(len(values))
        if carrier.kind in _FLOATS:  # NaN is missing already, so it needs no mask
            return pa.array(values.to_numpy(), carrier.arrow)
        array = pa.array(values, carrier.arrow, from_pandas=True)
        return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
