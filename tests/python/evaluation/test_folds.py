from collections import Counter

import liftwood as lw
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest
from experiments import experiment, fit


def repeated_rows(rows=6000):
    random = np.random.default_rng(0)
    return pa.table(
        {
            "a": random.integers(2, size=rows),
            "b": random.choice(["x", "y"], rows),
            "school": random.integers(200, size=rows),
        }
    )


def multiset(table):
    return Counter(tuple(sorted(row.items())) for row in pa.table(table).to_pylist())


@pytest.mark.parametrize("key", [{}, {"cluster": "school"}])
def test_folds_ignore_order_storage_and_library(key, tmp_path):
    table = repeated_rows()
    expected = multiset(lw.with_folds(table, 5, **key))
    shuffled = table.take(np.random.default_rng(1).permutation(len(table))).select(["school", "b", "a"])
    pyarrow.csv.write_csv(shuffled, tmp_path / "rows.csv")
    floats = shuffled.to_pandas().astype({"a": float, "school": float, "b": "category"})
    for other in (shuffled, floats, pl.DataFrame(shuffled), tmp_path / "rows.csv"):
        assert multiset(lw.with_folds(other, 5, **key)) == expected
    assert multiset(lw.with_folds(table, 5, random_state=1, **key)) != expected


def test_copies_of_a_row_spread_over_the_folds():
    counts = multiset(lw.with_folds(repeated_rows().select(["a", "b"]), 5))
    assert len(counts) == 20
    assert all(230 < count < 370 for count in counts.values())


def test_long_integers_are_not_copies():
    table = pa.table({"n": 2**60 + np.arange(100)})
    assert multiset(lw.with_folds(table)) == multiset(lw.with_folds(table[::-1]))


def test_clusters_stay_together_and_inner_folds_are_independent():
    outer = lw.with_folds(repeated_rows().to_pandas(), 4, cluster="school")
    assert outer.groupby("school")["fold"].nunique().max() == 1
    inner = lw.with_folds(outer[outer["fold"] == 0], 4, cluster="school", column="inner")
    assert set(inner["inner"]) == {0, 1, 2, 3}


@pytest.mark.parametrize("convert", [pa.table, pa.Table.to_pandas, pl.DataFrame])
def test_split_keeps_every_row_and_the_kind_of_table(convert):
    table = convert(repeated_rows())
    train, test = lw.train_test_split(table, 0.25)
    assert type(train) is type(test) is type(table)
    assert abs(len(test) / len(table) - 0.25) < 0.02
    columns = ["a", "b", "school"]
    both = pa.concat_tables(pa.table(part).select(columns) for part in (train, test))
    assert multiset(both) == multiset(table)
    assert train.shape[1] == 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lw.with_folds(repeated_rows(), 1), "from 2 to 100"),
        (lambda: lw.with_folds(repeated_rows(), column="a"), 'already has a column "a"'),
        (lambda: lw.with_folds({"k": [1, None, None]}, id="k"), '"k" is missing in 2 rows'),
        (lambda: lw.train_test_split(repeated_rows(), 30), "test_size"),
        (lambda: lw.train_test_split(lw.train_test_split({"k": range(99)})[0]), "another random_state"),
    ],
)
def test_bad_requests_are_refused(call, message):
    with pytest.raises(lw.LiftwoodError, match=message):
        call()


@pytest.mark.parametrize("key", [{}, {"id": "id"}])
def test_a_file_comes_back_with_every_column_and_digit(key, tmp_path):
    ids, notes = [str(10**19 + i) for i in range(40)], ["see me", *map(str, range(39))]
    lines = [f"{i},{ids[i]},{notes[i]},${i}.50\n" for i in range(40)]
    (tmp_path / "rows.csv").write_text(",id,note,spend\n" + "".join(lines))
    expected = [(i, ids[i], notes[i], i + 0.5) for i in range(40)]
    split = pa.concat_tables(lw.train_test_split(tmp_path / "rows.csv", **key))
    for table in (split, lw.with_folds(tmp_path / "rows.csv", **key).drop_columns("fold")):
        assert sorted(tuple(row.values()) for row in table.to_pylist()) == expected


def test_a_column_without_a_name_is_no_feature_after_a_split(tmp_path):
    pa.table(experiment()).to_pandas().to_csv(tmp_path / "rows.csv")
    train, _ = lw.train_test_split(tmp_path / "rows.csv")
    assert fit(train).features == fit(tmp_path / "rows.csv").features
