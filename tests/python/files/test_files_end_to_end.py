"""One simulated experiment, saved in many ways, gives one model and the same scores."""

import csv
import gzip
import io
import json
from functools import partial

import liftwood as lw
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from liftwood.cli import app
from liftwood.errors import LiftwoodError, LiftwoodWarning
from liftwood.files import text_file
from pyarrow import feather
from typer.testing import CliRunner

TRAIN = "--treatment mailed --control No --outcome bought --cluster shop --exclude ticket,other"
SMALL = "--method forest --n-estimators 2 --min-samples-leaf 10"
ROWS = 300


def simulated():
    random = np.random.default_rng(0)
    spend = np.sort(np.where(random.random(ROWS) < 0.6, 0, random.uniform(1, 5000, ROWS).round(2)))
    return {
        "ticket": [f"{row:05}" if row % 2 else str(10**19 + row) for row in range(ROWS)],
        "mailed": random.choice(["No", "Yes"], ROWS).tolist(),
        "bought": random.integers(0, 2, ROWS).tolist(),
        "shop": random.integers(17_000_000, 17_000_060, ROWS).tolist(),
        "spend": [value or 0 for value in spend.tolist()],
        "age": [age if age > 25 else None for age in random.integers(18, 70, ROWS).tolist()],
        "plan": random.choice(["1", "basic", "pay as you go", "pré-payé", "none"], ROWS).tolist(),
        "other": [0] * ROWS,
    }


TABLE = simulated()


def text(separator=",", header=str, ending="\n", **spellings):
    saved = io.StringIO()
    columns = [map(spellings.get(name, lambda cell: cell), cells) for name, cells in TABLE.items()]
    rows = [map(header, TABLE), *zip(*columns, strict=True)]
    csv.writer(saved, delimiter=separator, lineterminator=ending).writerows(rows)
    return saved.getvalue()


def european(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


def stored(write):
    sink = io.BytesIO()
    write(pa.table(TABLE), sink)
    return sink.getvalue()


def joined_exports():
    header, *rows = text().splitlines(keepends=True)
    return "".join([header, *rows[:100], header.replace("\n", "\r\n"), *rows[100:]])


FORMS = {
    "windows.csv": ("\ufeff" + text(ending="\r\n")),
    "european.csv": text(";", spend=european, shop=european),
    "thousands.csv": text(spend="${:,.2f}".format, shop="{:,}".format),
    "spaced thousands.tsv": text("\t", shop=lambda shop: f"{shop:,}".replace(",", "\u202f")),
    "spaces.txt": text(" ", age=lambda age: age or "NA"),
    "titled.csv": "Spring campaign,,,,,,,\n,,,,,,,\n" + text(),
    "yes and no.csv": text(bought=["No", "YES"].__getitem__),
    "padded.csv": text(header=" {} ".format, mailed=" {} ".format, spend="{:>9}".format),
    "capitals.csv": text(header=lambda name: name if name in ("spend", "age", "plan") else name.upper()),
    "joined.csv": joined_exports(),
    "packed.csv.gz": gzip.compress(text().encode()),
    "coded.csv --na -999": text(age=lambda age: age or -999),
    "western.csv --encoding cp1252": text().encode("cp1252"),
    "unicode.txt --encoding utf-16": text("\t").encode("utf-16"),
    "t.parquet": stored(pq.write_table),
    "t.arrow": stored(feather.write_feather),
    "t.jsonl": "\n".join(map(json.dumps, pa.table(TABLE).to_pylist())),
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch, tmp_path):
    """So that the first rows, in which `spend` is whole, are not the whole file."""
    monkeypatch.setattr(text_file, "BLOCK_BYTES", 4096)
    monkeypatch.setattr(text_file, "_BYTES_A_COLUMN", 1)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    (folder / "t.csv").write_text(text(), encoding="utf-8")
    run("train", folder / "t.csv", *f"{TRAIN} {SMALL} -o".split(), folder / "m.lw")
    return folder / "m.lw"


def run(*words):
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_model_and_scores(tmp_path, model, form):
    name, flag, value = form.partition(" --")
    options, content = f"{flag}{value}".split(), FORMS[form]
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    run("train", name, *f"{TRAIN} {SMALL} -o m.lw".split(), *options)
    assert (tmp_path / "m.lw").read_bytes() == model.read_bytes()
    run("score", model, name, "-o", "o.parquet", *options)
    scored, expected = pq.read_table("o.parquet"), lw.load(model).transform(pa.table(TABLE))
    assert scored["effect_Yes"].equals(expected["effect_Yes"])
    assert scored.column(0).to_pylist() == TABLE["ticket"]


def test_a_late_word_stops_scoring_with_its_line(tmp_path, model):
    (tmp_path / "t.csv").write_text(text() + "1,No,0,1,2.5,old,1,0\n", encoding="utf-8")
    with pytest.raises(LiftwoodError, match=f"'old' on line {ROWS + 2} "):
        run("score", model, "t.csv", "-o", "o.csv")
    assert [file.name for file in tmp_path.iterdir()] == ["t.csv"]


@pytest.mark.parametrize(
    "odd", ["Pay as you go", "pay\xa0as you go", "pre\u0301-paye\u0301", "pré\u2013payé"]
)
def test_training_warns_of_categories_that_only_look_alike(odd):
    table = pa.table(TABLE | {"plan": [odd] * 30 + TABLE["plan"][30:]})
    with pytest.warns(LiftwoodWarning, match="Column 'plan' has both"):
        lw.train(table, treatment="mailed", control="No", outcome="bought", features=["plan"], method="tree")


DAY_SPELLINGS = {
    "date": lambda days: days.astype("M8[D]").astype(str),
    "time": lambda days: (days * 86_400 + np.arange(ROWS)).astype("M8[s]").astype(str),
    "seconds": lambda days: days * 86_400,
    "serial": lambda days: days + 25_569,
    "digits": lambda days: np.char.replace(days.astype("M8[D]").astype(str), "-", ""),
}


def with_days(spelling):
    days = DAY_SPELLINGS[spelling](np.random.default_rng(1).integers(18_000, 20_000, ROWS))
    rows = zip(TABLE["mailed"], TABLE["bought"], days, strict=True)
    with open(f"{spelling}.csv", "w", newline="") as file:  # noqa: PTH123
        csv.writer(file).writerows([("mailed", "bought", "joined"), *rows])
    return f"{spelling}.csv"


def trained_on_days(spelling):
    roles = {"treatment": "mailed", "control": "No", "outcome": "bought"}
    return lw.train(with_days(spelling), **roles, features=["joined"], method="tree")


@pytest.mark.parametrize(
    ("trained", "scored"), [("date", "serial"), ("date", "digits"), ("time", "serial"), ("serial", "date")]
)
def test_dates_that_became_day_numbers_are_not_misread(trained, scored):
    model = trained_on_days(trained)
    model.save("m.lw")
    for use in (
        model.predict,
        lambda path: run("score", "m.lw", path, "-o", "o.csv"),
        partial(lw.evaluate, model),
    ):
        with pytest.raises(LiftwoodError, match=r"Column 'joined' has '[\d-]+' on line 2 "):
            use(with_days(scored))


def test_dates_may_come_as_seconds():
    model = trained_on_days("date")
    assert np.array_equal(model.predict(with_days("seconds")), model.predict(with_days("date")))
