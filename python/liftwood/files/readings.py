"""The ways in which what a file holds becomes a column's values. Equal readings give equal values."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from liftwood.files import dates, numbers
from liftwood.files.missing import MissingCodes, as_strings, only_present, without_codes
from liftwood.files.plain import Plain, read_plain


@dataclass(frozen=True)
class Reading:
    """The values as they are."""

    type: pa.DataType

    def sweep(self, columns: Sequence[pa.Array]) -> list[Plain | None]:
        """What `convert` needs to take its short way with each column."""
        return [None] * len(columns)

    def convert(self, cells: pa.Array, plain: Plain | None = None) -> pa.Array:
        return cells


@dataclass(frozen=True)
class EmptyAsNull(Reading):
    def convert(self, cells: pa.Array, plain: Plain | None = None) -> pa.Array:
        filled = pc.binary_length(cells).cast(pa.bool_()).fill_null(False)
        return only_present(cells, filled.buffers()[1]) if filled.false_count else cells


@dataclass(frozen=True)
class WithoutCodes(Reading):
    """A column that has its type already."""

    codes: MissingCodes

    def convert(self, cells: pa.Array, plain: Plain | None = None) -> pa.Array:
        return self.codes.without_declared(cells)


@dataclass(frozen=True)
class Text(WithoutCodes):
    def sweep(self, columns: Sequence[pa.Array]) -> list[Plain | None]:
        return read_plain(columns, self.codes, self.type)

    def convert(self, cells: pa.Array, plain: Plain | None = None) -> pa.Array:
        if plain:
            return plain.without_gaps()
        return without_codes(pc.utf8_trim_whitespace(cells), self.codes.in_text)


@dataclass(frozen=True)
class Numbers(WithoutCodes):
    mark: str
    grouped: bool
    dressed: bool
    truths: bool

    def sweep(self, columns: Sequence[pa.Array]) -> list[Plain | None]:
        return read_plain(list(map(as_strings, columns)), self.codes, self.type, self.mark)

    def convert(self, cells: pa.Array, plain: Plain | None = None) -> pa.Array:
        if plain and plain.values is not None:
            return super().convert(plain.values)
        text = plain.without_gaps() if plain else _bare(cells, self.codes)
        mark = self.mark if self.grouped or self.mark == "," else None
        values = numbers.to_numbers(text, self.type, mark=mark, dressed=self.dressed, truths=self.truths)
        return super().convert(values)


@dataclass(frozen=True)
class Timestamps(WithoutCodes):
    order: str

    def convert(self, cells: pa.Array, plain: Plain | None = None) -> pa.Array:
        return super().convert(dates.to_timestamps(_bare(cells, self.codes), self.type, self.order))


def _bare(cells: pa.Array, codes: MissingCodes) -> pa.Array:
    return without_codes(pc.utf8_trim_whitespace(as_strings(cells)), codes.in_numbers)
