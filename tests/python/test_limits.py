"""Input past a stated limit is refused, and input at it is taken, under a cap on memory and time."""

import sys

import liftwood as lw
import numpy as np
import pyarrow as pa
import pytest
from confinement import cap_memory_and_time, confined
from experiments import TREE, experiment, fit

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")

LEAF = {"kind": [0], "feature": [0], "threshold": [0], "left": [0], "right": [0], "missing_left": [0]}


def alternating(rows, **columns):
    return pa.table({"arm": np.arange(rows) % 2, "y": np.arange(rows) % 3, **columns})


def learn(table, **parameters):
    """Trains, saves, loads and scores."""
    model = lw.Model.from_bytes(fit(table, TREE, n_jobs=1, **parameters).to_bytes())
    assert np.isfinite(model.predict(table, n_jobs=1)).all()


def forest_of_leaves(trees=1, features=1, arms=2):
    tree = LEAF | {"value": [[1] * arms]}
    lw.Model.from_arrays([tree] * trees, features=[f"f{i}" for i in range(features)], arms=list(range(arms)))


def with_arms(count):
    learn(experiment(3 * count) | {"arm": np.arange(3 * count) % count})


def with_features(count):
    learn(alternating(60, **dict.fromkeys(map(str, range(count)), pa.array(np.arange(60)))))


def with_categories(count):
    learn(alternating(count, c=pa.array(np.arange(count)).cast(pa.string())))


def with_trees(count):
    learn(experiment(60), method="forest", n_estimators=count, max_depth=1, adjust=False)


def with_depth(depth):
    learn(experiment(300), max_depth=depth, min_samples_leaf=1)


def with_outcome(largest):
    learn(experiment(60) | {"y": [-largest, 1, largest] * 20})


def with_weight(largest):
    learn(experiment(60) | {"w": [1, largest] * 30}, weight="w")


def with_propensity(least):
    learn(experiment(60) | {"p": [least] + [0.3] * 59}, propensity="p")


def with_foreign_trees(count):
    forest_of_leaves(trees=count)


def with_foreign_features(count):
    forest_of_leaves(features=count)


def with_foreign_arms(count):
    forest_of_leaves(arms=count)


# The limit; just and far past it; and the words of the refusal.
LIMITS = {
    with_arms: (64, [65, 500_000], '"arm" has more than 64'),
    with_features: (20_000, [20_001], "the most is 20000"),
    with_categories: (1_000_000, [1_000_001, 4_000_000], '"c" has more than 1000000'),
    with_trees: (100_000, [100_001, 10**18], "n_estimators"),
    with_depth: (32, [33, 10**30], "max_depth"),
    with_outcome: (1e50, [1.0001e50, 1e308], '"y" holds'),
    with_weight: (1e50, [1.0001e50, 1e308], '"w" holds'),
    with_propensity: (1e-6, [0.9999e-6, 1e-300], '"p"'),
    with_foreign_trees: (100_000, [100_001, 10_000_000], "1 to 100000 trees"),
    with_foreign_features: (20_000, [20_001], "1 to 20000 features"),
    with_foreign_arms: (64, [65, 100_000], "2 to 64 arms"),
}


def capped(function, *arguments):
    cap_memory_and_time(megabytes=700, seconds=20)
    return function(*arguments)


@pytest.mark.parametrize("attempt", LIMITS)
def test_a_limit_is_reached_and_not_passed(attempt):
    limit, beyond, words = LIMITS[attempt]
    assert confined(capped, attempt, limit) is None
    for size in beyond:
        refusal = confined(capped, attempt, size)
        assert isinstance(refusal, lw.LiftwoodError), (size, refusal)
        assert words in str(refusal)


def test_the_cap_itself_holds():
    assert isinstance(confined(capped, np.ones, 100_000_000), MemoryError)


def forest_of_huge_trees():
    lw.Model.from_arrays([dict.fromkeys(LEAF, np.zeros(1_000_000))] * 1000, features=["f"], arms=[0, 1])


def test_a_forest_too_large_for_a_file_is_refused_uncopied():
    assert "has room for" in str(confined(capped, forest_of_huge_trees))


def test_a_huge_model_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.lw").open("wb") as file:
        file.truncate((2 << 30) + 1)  # sparse
    assert "larger than any model" in str(confined(capped, lw.load, tmp_path / "huge.lw"))


def intervals_under_a_cap(trees):
    model = fit(experiment(300, 2), n_estimators=trees, max_depth=1, min_samples_leaf=5, n_jobs=1)
    rows = pa.table(experiment(100_000, 2))
    cap_memory_and_time(megabytes=40, seconds=20)  # under a byte for each row and tree, with 500
    return len(model.effect_intervals(rows, n_jobs=1))


@pytest.mark.parametrize("trees", [50, 500])
def test_standard_errors_do_not_take_memory_for_each_row_and_tree(trees):
    assert confined(intervals_under_a_cap, trees) == 100_000
