"""How numbers are spelled, and their values."""

import pyarrow as pa
import pyarrow.compute as pc

_EXPONENT = r"(?:[eE][+-]?\d+)?"
_CURRENCY = "[$€£¥₹₩₽₺₪]"
_SPACE = r"[ \x{a0}\x{202f}\x{2009}]"
_GROUP_MARK = r"[ \x{a0}\x{202f}\x{2009}'’]"  # noqa: RUF001


def _grouped(group: str, mark: str) -> str:
    """Groups of three, or India's 12,34,567."""
    return rf"-?[1-9]\d{{0,2}}(?:\{group}\d{{2,3}})*\{group}\d{{3}}(?:\{mark}\d*)?"


def _fraction(mark: str) -> str:
    return rf"-?(?:\d+\{mark}\d*|\{mark}\d+){_EXPONENT}"


# A cell has the first spelling that matches it.
SPELLINGS = {
    "integer": r"-?(?:0|[1-9]\d{0,14})",
    "leading zero": r"-?0\d+",
    "long integer": r"-?\d+",
    "point or thousands": r"-?[1-9]\d{0,2}\.\d{3}",
    "comma or thousands": r"-?[1-9]\d{0,2},\d{3}",
    "long point": r"-?(?:0\d+|\d{16,})\.\d*",
    "long comma": r"-?(?:0\d+|\d{16,}),\d*",
    "point": _fraction("."),
    "comma": _fraction(","),
    "exponent": rf"-?(?:\d+{_EXPONENT}|(?i:inf|infinity))",
    "grouped point": _grouped(",", "."),
    "grouped comma": _grouped(".", ","),
}
SHOWS_MARK = {".": {"point", "long point", "grouped point"}, ",": {"comma", "long comma", "grouped comma"}}
UNDECIDED = {"point or thousands", "comma or thousands"}
GROUPED = {"grouped point", "grouped comma"}
# At most 15 digits, which float64 holds, and no sign of a currency or a percentage.
ONLY_GROUPED = rf"^-?(?:\d{{1,15}}|\d{{1,3}}(?:(?:[.,]|{_GROUP_MARK})\d{{2,3}}){{1,4}})$"
TRUTHS = {"true": "1", "false": "0", "yes": "1", "no": "0"}


def undressed(cells: pa.Array) -> pa.Array:
    """Numbers without a spreadsheet's formatting: `($1 234.50)` is `-1234.50`. Percent signs go too."""
    for pattern, replacement in (
        (r"^\((.*)\)$|^(.*\d)-$", r"-\1\2"),
        (r"^\x{2212}", "-"),
        (rf"^(?:\+|(-))?(?:{_CURRENCY}{_SPACE}*)?", r"\1"),
        (rf"{_SPACE}*(?:{_CURRENCY}|%)$", ""),
    ):
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    spaced = pc.match_substring_regex(cells, rf"^-?[1-9]\d{{0,2}}(?:{_GROUP_MARK}\d{{3}})+(?:[.,]\d+)?$")
    return pc.if_else(spaced, pc.replace_substring_regex(cells, _GROUP_MARK, ""), cells)


def currencies(cells: pa.Array) -> set[str]:
    signs = pc.extract_regex(cells, f"(?P<sign>{_CURRENCY})").drop_null()
    return set(signs.field(0).unique().to_pylist())


def to_numbers(
    cells: pa.Array, kind: pa.DataType, *, mark: str | None, dressed: bool, truths: bool
) -> pa.Array:
    """`mark` is the decimal mark, or None if the text needs no change. Arrow rounds correctly."""
    text = cells
    if truths:
        positions = pc.index_in(pc.ascii_lower(text), pa.array(TRUTHS))
        text = pc.coalesce(pa.array(TRUTHS.values()).take(positions), text)
    if dressed:
        # An exponent in place of a division keeps 7.3% exactly 0.073.
        exponent = pc.if_else(pc.match_substring(cells, "%"), "e-2", "")
        text = pc.binary_join_element_wise(undressed(text), exponent, "")
    if mark == ",":
        text = pc.replace_substring(pc.replace_substring(text, ".", ""), ",", ".")
    elif mark == ".":
        text = pc.replace_substring(text, ",", "")
    return text.cast(kind)
