"""Which cells and values are missing."""

from contextlib import suppress
from decimal import Decimal, InvalidOperation

import pyarrow as pa
import pyarrow.compute as pc

from liftwood.files.options import FileOptions

_CODES = ("NA", "N/A", "#N/A", "<NA>", "NaN", "-NaN", "NaT", "NULL", "\\N")
# Among categories these may well be meant, such as the arm "None".
_CODES_AMONG_NUMBERS = ("None", ".")


class MissingCodes:
    def __init__(self, options: FileOptions) -> None:
        kept = {code.lower() for code in options.not_na}

        def spellings(usual: tuple[str, ...]) -> pa.Array:
            codes = ["", *(code for code in usual if code.lower() not in kept), *options.na]
            return pa.array(
                sorted({case(code) for code in codes for case in (str, str.lower, str.upper, str.title)})
            )

        self.in_text = spellings(_CODES)
        self.in_numbers = spellings(_CODES + _CODES_AMONG_NUMBERS)
        self.declared = options.na
        self._numbers: list[Decimal] = []
        for code in options.na:
            with suppress(InvalidOperation):
                self._numbers.append(Decimal(code.replace(",", ".") if options.decimal == "," else code))

    def without_declared(self, values: pa.Array) -> pa.Array:
        """Null in place of the user's codes, matched by value: -999 is also -999.0."""
        if not self.declared:
            return values
        if pa.types.is_dictionary(values.type):
            is_code = pc.is_null(self.without_declared(values.dictionary)).take(values.indices)
            indices = pc.if_else(is_code, None, values.indices)
            return pa.DictionaryArray.from_arrays(indices, values.dictionary, ordered=values.type.ordered)
        codes = self._codes_as(values.type)
        if not codes:
            return values
        comparable = values.cast(pa.large_string()) if is_text(values.type) else values
        is_code = pc.is_in(comparable, pa.concat_arrays(codes).cast(comparable.type))
        return pc.if_else(is_code, None, comparable).cast(values.type)

    def _codes_as(self, kind: pa.DataType) -> list[pa.Array]:
        if is_text(kind) or pa.types.is_temporal(kind):
            texts = list(self.declared)
        elif pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            texts = [str(number) for number in self._numbers]
        elif pa.types.is_integer(kind):
            texts = [f"{number:.0f}" for number in self._numbers if number == number.to_integral_value()]
        else:
            texts = []
        codes = []
        for text in texts:
            # A code that the type cannot hold does not occur in the column.
            with suppress(pa.ArrowException):
                codes.append(pa.array([text]).cast(kind))
        return codes


def is_text(kind: pa.DataType) -> bool:
    return str(kind.value_type if pa.types.is_dictionary(kind) else kind) in (
        "string",
        "large_string",
        "string_view",
    )


def as_strings(cells: pa.Array) -> pa.Array:
    return cells if cells.type == pa.string() else cells.cast(pa.string())


def without_codes(cells: pa.Array, codes: pa.Array) -> pa.Array:
    present = pc.invert(pc.is_in(cells.fill_null("") if cells.null_count else cells, codes))
    return only_present(cells, present.buffers()[1]) if present.false_count else cells


def only_present(cells: pa.Array, bitmap: pa.Buffer) -> pa.Array:
    """Null where the bitmap has no bit, as it must for the nulls there are. The text is not copied."""
    if cells.offset:
        return pc.if_else(pa.Array.from_buffers(pa.bool_(), len(cells), [None, bitmap]), cells, None)
    return pa.Array.from_buffers(cells.type, len(cells), [bitmap, *cells.buffers()[1:]])
