"""Counting the spellings in a column of text. Counts add, so the order of the rows has no say."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from liftwood.files import dates, numbers
from liftwood.files.missing import MissingCodes, without_codes

FEW_WORDS = 10
_EXACT_LIMIT = 1e15
_CACHED_VALUES = 64
_INTEGER = re.compile(numbers.SPELLINGS["integer"])
_POINT = re.compile(numbers.SPELLINGS["point"])
_UNDECIDED = re.compile(numbers.SPELLINGS["point or thousands"])
_OTHER_SPELLINGS = {"true or false": "(?i:true|false)", "yes or no": "(?i:yes|no)", **dates.SPELLINGS}


@dataclass
class Survey:
    counts: Counter[str] = field(default_factory=Counter)
    """Cells of each spelling."""
    examples: dict[str, str] = field(default_factory=dict)
    """The first cell of each spelling."""
    words: set[str] = field(default_factory=set)
    """The distinct words, until there are more than a few."""
    currencies: set[str] = field(default_factory=set)
    traits: set[str] = field(default_factory=set)
    """Any of: padded, gaps, word-like gaps, dressed, beyond int64, nanoseconds."""

    def add(self, later: "Survey") -> None:
        self.counts += later.counts
        self.examples = later.examples | self.examples
        if len(self.words) <= FEW_WORDS:
            self.words |= later.words
        self.currencies |= later.currencies
        self.traits |= later.traits

    def count(self, spellings: Iterable[str]) -> int:
        return sum(self.counts[spelling] for spelling in spellings)

    def example(self, spellings: Iterable[str]) -> str:
        return next(self.examples[spelling] for spelling in sorted(spellings) if spelling in self.examples)


def survey_cells(cells: pa.Array, codes: MissingCodes, *, shortcut: bool = True) -> Survey:
    """With `shortcut`, a column of plain numbers with a decimal point counts as all "point"."""
    cells = cells.cast(pa.string())
    survey = _survey_plain_numbers(cells, codes) if shortcut else None
    return survey or _survey_distinct(cells, codes)


def _survey_plain_numbers(cells: pa.Array, codes: MissingCodes) -> Survey | None:
    present = without_codes(cells, codes.in_text)
    # A failing cast is slow, so the first cells say whether to try one.
    head = present[:256].drop_null()[:8].to_pylist()
    points = [cell for cell in head if _POINT.fullmatch(cell) and not _UNDECIDED.fullmatch(cell)]
    if not head or not (points or all(map(_INTEGER.fullmatch, head))):
        return None
    try:
        values = present.cast(pa.float64() if points else pa.int64())
    except pa.ArrowInvalid:
        return None
    extremes = pc.min_max(values).as_py()
    if max(-extremes["min"], extremes["max"]) >= _EXACT_LIMIT:
        return None
    if not points and not values.cast(pa.string()).equals(present):
        return None
    spelling, example = ("point", points[0]) if points else ("integer", head[0])
    counts = Counter({spelling: len(present) - present.null_count})
    return Survey(counts, {spelling: example}, traits={"gaps"} if present.null_count else set())


def _survey_distinct(cells: pa.Array, codes: MissingCodes) -> Survey:
    written, counts = cells.value_counts().flatten()
    trimmed = pc.utf8_trim_whitespace(written)
    values = without_codes(trimmed, codes.in_numbers)
    present = values.is_valid()
    traits = {
        "padded": not trimmed.equals(written),
        "gaps": values.null_count > 0,
        "word-like gaps": values.null_count > without_codes(trimmed, codes.in_text).null_count,
    }
    values, counts = values.filter(present), counts.filter(present)
    if len(values) <= _CACHED_VALUES:
        order = pc.sort_indices(values)
        spellings, dressed = _spell_few(tuple(values.take(order).to_pylist()))
        spellings = spellings.take(pc.sort_indices(order))
    else:
        spellings, dressed = _spell(values)
    survey = Survey(traits={trait for trait, found in traits.items() if found})
    for spelling in spellings.unique().to_pylist():
        chosen = pc.equal(spellings, spelling)
        _record(survey, spelling, values.filter(chosen), pc.sum(counts.filter(chosen)).as_py(), dressed)
    return survey


def _record(survey: Survey, spelling: str, values: pa.Array, count: int, dressed: bool) -> None:
    survey.counts[spelling] = count
    survey.examples[spelling] = values[0].as_py()
    if spelling == "word":
        survey.words = set(values[: FEW_WORDS + 1].to_pylist())
    elif spelling in dates.SPELLINGS and pc.match_substring_regex(values, dates.NANOSECONDS).true_count:
        survey.traits.add("nanoseconds")
    elif spelling in numbers.SPELLINGS and dressed:
        survey.traits.add("dressed")
        survey.currencies |= numbers.currencies(values)
    elif spelling == "long integer":
        try:
            values.cast(pa.int64())
        except pa.ArrowInvalid:
            survey.traits.add("beyond int64")


@lru_cache(maxsize=256)
def _spell_few(values: tuple[str, ...]) -> tuple[pa.Array, bool]:
    """Categories recur in every batch, and compiling the patterns costs more than matching them."""
    return _spell(pa.array(values, pa.string()))


def _spell(values: pa.Array) -> tuple[pa.Array, bool]:
    """The spelling of each value, and whether any is a number only once undressed."""
    spellings = _match(values, pa.nulls(len(values), pa.string()), numbers.SPELLINGS | _OTHER_SPELLINGS)
    unmatched = spellings.null_count
    if unmatched and pc.match_substring_regex(values, r"^[^a-zA-Z]*\d[^a-df-zA-DF-Z]*$").true_count:
        spellings = _match(numbers.undressed(values), spellings, numbers.SPELLINGS)
    return spellings.fill_null("word"), spellings.null_count < unmatched


def _match(values: pa.Array, spellings: pa.Array, patterns: dict[str, str]) -> pa.Array:
    """Fill the nulls in `spellings` with the first pattern that fits."""

    def fits(cells: pa.Array, pattern: str) -> pa.Array:
        return pc.match_substring_regex(cells, f"^(?:{pattern})$").fill_null(False)

    open_values = pc.if_else(spellings.is_null(), values, None)
    open_values = pc.if_else(fits(open_values, "|".join(patterns.values())), open_values, None)
    for spelling, pattern in patterns.items():
        if open_values.null_count == len(values):
            break
        if (found := fits(open_values, pattern)).true_count:
            spellings = pc.if_else(found, spelling, spellings)
            open_values = pc.if_else(found, None, open_values)
    return spellings
