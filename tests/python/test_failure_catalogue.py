"""Eleven ways to break the contract. Each test catches a wrong variant where the product holds."""

import math
from collections import Counter
from functools import reduce
from operator import add

import liftwood as lw
import numpy as np
import pyarrow as pa
import pytest
import reference
from experiments import ROLES, TREE, effects, experiment, feature_of, fit, rows_of, shuffled
from sharding import ShardedTable

TABLE = pa.table(experiment(400, 2))


def answers(method, presentations):
    """How many different results the presentations of one table give."""
    return len({repr(method(each)) for each in presentations})


def orders(table):
    return [shuffled(table, seed) for seed in range(6)]


def ddp_split(table, boundaries):
    return lw.best_split(table, **ROLES, features=list(boundaries), boundaries=boundaries, criterion="ddp")


def test_1_argmax_without_a_total_order():
    table = TABLE.select(["arm", "y", "n"]).append_column("twin", TABLE["n"])

    def in_column_order(table):
        return {name: [20] for name in table.column_names if name not in ("arm", "y")}

    def wrong(table):
        candidates = reference.candidates(rows_of(table, ["n", "twin"]), 2, in_column_order(table))
        return max(candidates, key=lambda each: each.score).feature

    presentations = [table, table.select([3, 2, 1, 0])]
    assert answers(wrong, presentations) == 2
    assert answers(lambda table: ddp_split(table, in_column_order(table)), presentations) == 1


def test_2_control_taken_as_the_first_arm_seen():
    def effect(table, control):
        return effects(fit(table, TREE, control=control, max_depth=0), TABLE)[0, 0]

    assert answers(lambda table: effect(table, table["arm"][0].as_py()), orders(TABLE)) == 2
    assert answers(lambda table: effect(table, 0), orders(TABLE)) == 1
    with pytest.raises(lw.LiftwoodError, match="control must be given"):
        effect(TABLE, None)


def test_3_sparse_arm_bin_groups_left_out():
    # No treated row has x = 1, but the candidate that ends at that bin is the best.
    table = {"x": [0, 0, 1, 2, 2, 3, 3], "arm": [0, 1, 0, 0, 1, 0, 1], "y": [0, 5, -9, 0, 0, 0, 1]}
    rows, boundaries = rows_of(table, ["x"]), {"x": [0.5, 1.5, 2.5]}

    def wrong():
        """Groups by bin and arm, then joins the arms on the bin."""
        arms_in_bin = Counter(x for x, _ in set(zip(table["x"], table["arm"], strict=True)))
        joined = [each for each in reference.candidates(rows, 2, boundaries) if arms_in_bin[each.bin] == 2]
        return min(joined, key=reference.Candidate.rank)

    plain = reference.best_split(rows, 2, boundaries)
    assert wrong().bin != plain.bin
    for presentation in (table, ShardedTable(table, [[0, 2, 3, 5], [1, 4, 6]])):
        split = ddp_split(presentation, boundaries)
        assert (split.bin, split.score) == (plain.bin, pytest.approx(plain.score))


def step(x, effect):
    """A stump on x, with two rows of each arm at each value."""
    table = {"x": np.repeat(x, 4), "arm": [0, 1] * 2 * len(x)}
    table["y"] = np.repeat(effect, 4) * table["arm"]
    return fit(table, TREE, max_depth=1, min_samples_leaf=1, boundaries={"x": [5]})


def test_4_missing_values_routed_implicitly():
    x = np.array([0, math.nan, 9])
    # Two spellings of one comparison, which NaN tells apart.
    assert np.where(x <= 5, 1, 7).tolist() != np.where(x > 5, 7, 1).tolist()
    for effect in ([1, 1, 7], [1, 7, 7]):
        for missing in (math.nan, None):
            np.testing.assert_allclose(effects(step(x, effect), {"x": [0, missing, 9]})[:, 0], effect)


def test_5_approximate_quantiles_recomputed():
    def wrong(cluster):
        """Each partition's quartiles, merged into quartiles again."""
        quartiles = [0.25, 0.5, 0.75]
        return np.quantile([np.nanquantile(part["x"], quartiles) for part in cluster.shards], quartiles)

    clusters = [ShardedTable(TABLE, np.array_split(np.arange(400), count)) for count in (1, 3, 7)]
    assert answers(wrong, clusters) == 3
    assert answers(lambda cluster: feature_of(fit(cluster, TREE, max_bins=4), "x"), clusters) == 1


def test_6_float_sums_in_arrival_order():
    table = {"x": [0] * 60, "arm": [0, 1] * 30, "y": [1e16, 1, -1e16] * 20}
    assert answers(lambda table: reduce(add, table["y"].to_pylist()), orders(table)) > 1
    assert answers(lambda each: fit(each, TREE).predict(table).tolist(), orders(table)) == 1


def test_7_sampling_by_row_position():
    def wrong(table):
        half = table.filter(np.random.default_rng(0).random(len(table)) < 0.5)
        return fit(half, TREE).signature

    assert answers(wrong, orders(TABLE)) == 6
    assert answers(lambda table: fit(table, subsample=0.5).signature, orders(TABLE)) == 1
    assert answers(lambda table: lw.with_folds(table, 5).sort_by("y")["fold"].to_pylist(), orders(TABLE)) == 1


def test_8_sampling_by_content_ignoring_copies():
    random = np.random.default_rng(0)
    x, arm = random.integers(0, 2, (2, 20_000))
    y = (random.random(20_000) < 0.3 + 0.2 * x * arm).astype(int)
    table = pa.table({"x": x, "arm": arm, "y": y})

    def error(table, **key):
        one_tree = fit(table, features=["x"], n_estimators=1, honest=False, subsample=0.7, **key)
        return abs(effects(one_tree, {"x": [0, 1]})[:, 0] - [0, 0.2]).max()

    # An id made from the content is what hashing content alone amounts to.
    assert error(table.append_column("content", [4 * x + 2 * arm + y]), id="content") > 0.1
    assert error(table) < 0.04


def test_9_search_and_scorer_disagree_at_a_boundary():
    x, effect = np.array([0, 5, 9]), [1, 1, 7]
    bucketizer = np.searchsorted([5], x, side="right")  # an equal value goes right
    assert np.array([1, 7])[bucketizer].tolist() != effect
    assert ddp_split({"x": np.repeat(x, 2), "arm": [0, 1] * 3, "y": range(6)}, {"x": [5]}).left_rows == 4
    beside = [np.nextafter(5, 0), 5, np.nextafter(5, 9)]
    np.testing.assert_allclose(effects(step(x, effect), {"x": beside})[:, 0], effect)


class Retrying(ShardedTable):
    """Runs its first task twice. A shuffle keeps one attempt's output; an accumulator would add both."""

    accumulates = False

    def map(self, job, task):
        lost = super().map(job, task) if task == 0 else []
        return super().map(job, task) + (lost if self.accumulates else [])


def test_10_totals_from_an_accumulator_under_task_retry():
    halves, boundaries = [range(200), range(200, 400)], {"n": [20]}
    wrong = Retrying(TABLE, halves)
    wrong.accumulates = True
    assert ddp_split(wrong, boundaries) != ddp_split(TABLE, boundaries)
    assert ddp_split(Retrying(TABLE, halves), boundaries) == ddp_split(TABLE, boundaries)
    assert fit(Retrying(TABLE, halves)).signature == fit(TABLE).signature


@pytest.mark.filterwarnings("ignore::liftwood.LiftwoodWarning")
def test_11_preprocessing_fitted_before_the_folds_are_cut():
    frame = TABLE.to_pandas().assign(customer=range(400))
    edited = frame.copy()
    edited.loc[0, "region"] = "moon"

    def models_that_never_saw_the_row(preprocess):
        call = {**ROLES, **TREE, "exclude": [], "id": "customer", "folds": 3}
        before, after = (lw.cross_evaluate(each, **call, **preprocess(each)) for each in (frame, edited))
        return len(set(before.signatures) & set(after.signatures))

    assert (
        models_that_never_saw_the_row(lambda whole: {"manifest": fit(whole, TREE, id="customer").manifest})
        == 0
    )
    assert models_that_never_saw_the_row(lambda whole: {}) == 1
