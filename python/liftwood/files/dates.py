"""How dates and times are spelled, and their values."""

import re
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NAME = "(?P<month>" + "|".join([*_MONTHS, "sept", *(name[:3] for name in _MONTHS)]) + r")\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?"
    r"[ \x{202f}]?(?P<half>[ap]m)? ?(?:z|utc|gmt)?"
    r"(?:(?P<sign>[+-])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_YEAR_FIRST = r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)"
_NAMED = (rf"{_WEEKDAY}{_DAY}[ -]?{_MONTH_NAME},?[ -]?{_YEAR}", rf"{_WEEKDAY}{_MONTH_NAME} {_DAY},? {_YEAR}")
_ORDERED = {
    "dmy": rf"(?P<day>\d\d?)[-/.](?P<month>\d\d?)[-/.]{_YEAR}",
    "mdy": rf"(?P<month>\d\d?)[-/.](?P<day>\d\d?)[-/.]{_YEAR}",
}
_UP_TO_12 = r"(?:0?[1-9]|1[0-2])"
_ABOVE_12 = r"(?:1[3-9]|2\d|3[01])"
_CENTURY_PIVOT = "69"


def _spelling(*dates: str) -> str:
    return re.sub(r"\?P<\w+>", "?:", f"(?i:(?:{'|'.join(dates)}){_TIME})")


# A cell has the first spelling that matches it.
SPELLINGS = {
    "date": _spelling(_YEAR_FIRST, *(named.replace(_YEAR, r"\d{4}") for named in _NAMED)),
    "dmy": _spelling(rf"{_ABOVE_12}[-/.]{_UP_TO_12}[-/.]\d{{4}}"),
    "mdy": _spelling(rf"{_UP_TO_12}[-/.]{_ABOVE_12}[-/.]\d{{4}}"),
    "dmy or mdy": _spelling(rf"{_UP_TO_12}[-/.]{_UP_TO_12}[-/.]\d{{4}}"),
    "short year": _spelling(r"\d\d?/\d\d?/\d\d", r"\d\d[-.]\d\d[-.]\d\d", *_NAMED),
}
NANOSECONDS = r":\d\d[.,]\d{7}"


def is_day_number(cell: str) -> bool:
    """A spreadsheet's count of days, such as 45000, or 20230315; unless it is a midnight in seconds."""
    found = re.fullmatch(r"[1-6]\d{4}(?:[.,]\d+)?|(?:19|20)\d\d[01]\d[0-3]\d", cell)
    return found is not None and not (cell.isdigit() and int(cell) % 86_400 == 0)


def to_timestamps(cells: pa.Array, kind: pa.DataType, order: str) -> pa.Array:
    """Times in UTC. Raises ArrowInvalid for a cell that is no date."""
    with suppress(pa.ArrowInvalid):
        # A failing cast is slow, so the first cells try it out.
        cells[:16].cast(kind)
        return cells.cast(kind)
    encoded = cells.dictionary_encode()
    distinct = encoded.dictionary
    iso = pa.nulls(len(distinct), pa.string())
    for date in (_YEAR_FIRST, _ORDERED[order], *_NAMED):
        if iso.null_count:
            iso = pc.coalesce(iso, _iso(pc.extract_regex(distinct, f"(?i)^{date}{_TIME}$")))
    return pc.coalesce(iso, distinct).cast(pa.timestamp(kind.unit, "UTC")).cast(kind).take(encoded.indices)


def _iso(parts: pa.StructArray) -> pa.Array:
    def padded(name: str) -> pa.Array:
        return pc.utf8_lpad(pc.struct_field(parts, name), 2, "0")

    def joined(*texts: pa.Array | str) -> pa.Array:
        return pc.binary_join_element_wise(*texts, "")

    year, month, hour = padded("year"), padded("month"), padded("hour")
    century = pc.if_else(pc.less(year, _CENTURY_PIVOT), "20", "19")
    year = pc.if_else(pc.equal(pc.binary_length(year), 2), joined(century, year), year)
    month_names = {name[:3]: number for number, name in enumerate(_MONTHS, 1)}
    month = _renumbered(pc.utf8_slice_codeunits(pc.ascii_lower(month), 0, 3), month_names, month)
    clock = {
        f"{at or 12:02}{half}": at + shift for at in range(12) for half, shift in (("am", 0), ("pm", 12))
    }
    hour = _renumbered(joined(hour, pc.ascii_lower(pc.struct_field(parts, "half"))), clock, hour)
    fraction = pc.struct_field(parts, "fraction")
    fraction = pc.if_else(pc.equal(fraction, ""), "", joined(".", fraction))
    sign = pc.utf8_lpad(pc.struct_field(parts, "sign"), 1, "+")
    return joined(
        *(year, "-", month, "-", padded("day"), "T", hour, ":", padded("minute"), ":", padded("second")),
        *(fraction, sign, padded("zone_hour"), ":", padded("zone_minute")),
    )


def _renumbered(keys: pa.Array, numbers: dict[str, int], otherwise: pa.Array) -> pa.Array:
    texts = pa.array([f"{number:02}" for number in numbers.values()])
    return pc.coalesce(texts.take(pc.index_in(keys, pa.array(numbers))), otherwise)
