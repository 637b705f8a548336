"""The core's sweep against the general rules, and one guessing pass against two sure ones."""

import re
import struct
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from liftwood.errors import LiftwoodError
from liftwood.files import FileOptions, open_table, text_file
from liftwood.files.dialect import Dialect
from liftwood.files.missing import MissingCodes
from liftwood.files.plain import read_plain
from liftwood.files.readings import Numbers, Text
from liftwood.files.survey import survey_cells
from liftwood.files.typed_table import WrongGuessError

CODES = MissingCodes(FileOptions(na=("-999",)))
SEEDED = settings(max_examples=150, deadline=None, derandomize=True)
NUMBER_LIKE = st.from_regex(r"-?[0-9]{0,20}([.,][0-9]{0,20})?([eE][+-]?[0-9]{1,2})?", fullmatch=True)
CELLS = st.one_of(NUMBER_LIKE, st.text("0123.,-e :/", max_size=10), st.sampled_from([None, "NA", "-999"]))


@SEEDED
@given(st.lists(CELLS, min_size=1, max_size=3), st.sampled_from(".,"), st.booleans())
def test_the_sweep_agrees_with_the_general_rules(texts, mark, whole):
    cells = pa.array(["skipped", *texts], pa.string())[1:]
    reading = Numbers(pa.int64() if whole else pa.float64(), CODES, mark, False, False, False)
    (plain,) = reading.sweep([cells])
    if plain:
        survey = survey_cells(cells, CODES)
        assert (*plain.spellings, set()) == (survey.counts, survey.examples, survey.traits)
        if plain.values is not None:
            assert repr(reading.convert(cells, plain).to_pylist()) == repr(reading.convert(cells).to_pylist())


@SEEDED
@given(st.lists(st.none() | st.text("NAa é\t\xa0\u3000", max_size=3), min_size=1, max_size=3))
def test_text_is_the_same_by_either_way(texts):
    cells, reading = pa.array(texts, pa.string()), Text(pa.string(), CODES)
    assert reading.convert(cells, *reading.sweep([cells])).equals(reading.convert(cells))


def test_the_sweep_rounds_as_python_does_also_between_two_doubles():
    random = np.random.default_rng(0)
    values = random.uniform(1, 10, 20_000) * 10.0 ** random.integers(-8, 15, 20_000)
    halfway = [(Decimal(value) + Decimal(np.nextafter(value, np.inf))) / 2 for value in values]
    ties = [f"{2**52 + i}5e-1"[:15] + "." + f"{2**52 + i}5"[15:] + "e1" for i in range(50)]
    texts = [*(f"{-value:.17g}" for value in values), *(f"{value:.19g}" for value in halfway), *ties, "-0.0"]
    (plain,) = read_plain([pa.array(texts)], CODES, pa.float64())
    assert plain.values.to_numpy().tobytes() == struct.pack(f"{len(texts)}d", *map(float, texts))


@SEEDED
@given(st.text('a,"\n', max_size=9))
def test_strict_quotes_are_those_of_the_standard(text):
    is_standard = re.fullmatch(r'(("([^"]|"")*"|a*)[,\n])*', text + "\n")
    assert Dialect(",").is_regular(bytearray(f"{text}\n".encode())) == bool(is_standard)


def outcome(path, output, roles, *, guess):
    table = open_table(path)
    try:
        pairs = list(
            table.typed(["x"] if roles else [], **roles, output=output, guess=guess).with_originals()
        )
    except LiftwoodError as error:
        return str(error)
    originals, typed = (pa.Table.from_batches(side) for side in zip(*pairs, strict=True))
    return (
        originals.schema,
        originals.to_pydict(),
        typed.to_pydict(),
        output == "o.csv" and table.decimal_mark(),
    )


@pytest.mark.parametrize("output", ["o.csv", "o.parquet"])
@pytest.mark.parametrize("roles", [{}, {"numbers": ["x"]}, {"labels": ["x"]}], ids=str)
@pytest.mark.parametrize("early", ["1", "1.5", "1,5", "1.234", "", "true", "13/01/2024"])
def test_a_guess_is_right_or_withdrawn(tmp_path, monkeypatch, early, roles, output):
    monkeypatch.setattr(text_file, "BLOCK_BYTES", 800)
    monkeypatch.setattr(text_file, "_BYTES_A_COLUMN", 1)
    path, withdrawn = tmp_path / "t.csv", []
    for late in (early, "NA", "2.5", "2,5", "007", "0x1F", "None", "5%", "01/13/2024"):
        path.write_text("k;x\n" + f"a;{early}\n" * 40 + f"b;{late}\n")
        try:
            guessed = outcome(path, output, roles, guess=True)
        except WrongGuessError:
            withdrawn.append(late)
        else:
            assert guessed == outcome(path, output, roles, guess=False), late
    assert not {early, "NA"} & set(withdrawn)
