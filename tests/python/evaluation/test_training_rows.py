import liftwood as lw
import numpy as np
import pyarrow as pa
import pytest
from evaluation_experiments import ROLES, TREE, experiment, shuffled


def few_distinct_rows(rows, seed, levels):
    random = np.random.default_rng(seed)
    columns = {name: random.integers(levels, size=rows) for name in ("x", "z")}
    arms = random.choice(["none", "a"], rows)
    return pa.table({**columns, "arm": arms, "y": random.integers(2, size=rows), "id": np.arange(rows)})


def test_training_rows_are_refused_whole_or_in_part(sharded):
    table, fresh = experiment(8000), experiment(4000, seed=1)
    model = lw.Model.from_bytes(lw.train(table, **TREE).to_bytes())
    mixed = pa.concat_tables([fresh, table[:400]])
    for leaky in (shuffled(table), table[:100], mixed, sharded(mixed), pa.concat_tables([table, fresh])):
        with pytest.raises(lw.LiftwoodError, match="cross_evaluate"):
            lw.evaluate(model, leaky)
    with pytest.raises(lw.LiftwoodError, match="cross_evaluate"):
        lw.evaluate(model, mixed, weight="w", policies="rule")
    assert lw.evaluate(model, fresh).rows == 4000


def test_one_training_row_in_a_hundred_is_found():
    table = experiment(60_000)
    with pytest.raises(lw.LiftwoodError, match="cross_evaluate"):
        lw.evaluate(lw.train(table[:30_000], **TREE), table[29_700:])


def test_a_small_training_table_is_found_inside_a_large_one():
    table = experiment(30_000)
    with pytest.raises(lw.LiftwoodError, match="cross_evaluate"):
        lw.evaluate(lw.train(table[:300], **TREE), table)


@pytest.mark.parametrize("levels", [2, 10, 25, 60])
@pytest.mark.parametrize("key", [{}, {"id": "id"}])
def test_rows_that_repeat_by_chance_are_not_training_rows(levels, key):
    table = few_distinct_rows(3000, 0, levels)
    model = lw.train(table, **TREE, **key)
    for seed, rows in enumerate((300, 3000, 20_000), 1):
        fresh = few_distinct_rows(rows, seed, levels)
        assert lw.evaluate(model, fresh, adjust=False, propensity="constant").rows == rows
    with pytest.raises(lw.LiftwoodError, match="cross_evaluate"):
        lw.evaluate(model, table)


def test_hillstroms_repeated_rows_do_not_refuse_its_holdout(shared_file):
    path = shared_file("data/hillstrom.csv")
    train, test = lw.train_test_split(path)
    roles = dict(zip(ROLES, ("segment", "No E-Mail", "visit"), strict=True))
    model = lw.train(train, **roles, exclude=["conversion", "spend"], method="tree")
    assert lw.evaluate(model, test).value == pytest.approx(0.18, abs=0.015)
    with pytest.raises(lw.LiftwoodError, match="cross_evaluate"):
        lw.evaluate(model, path)
