import liftwood as lw
import numpy as np
import pyarrow as pa
import pytest
from evaluation_experiments import EFFECTS, ROLES, experiment, figures, shuffled
from liftwood.evaluation import average_effects


def test_without_features_a_groups_effect_is_its_difference_of_means():
    table = experiment(6000)
    frame = table.to_pandas()
    effects = average_effects(table, **ROLES, by="rule")
    assert [(each.group, each.arm) for each in effects] == [("a", "a"), ("a", "b"), ("b", "a"), ("b", "b")]
    for each in effects:
        group = frame[frame["rule"] == each.group]
        treated, control = (group["y"][group["arm"] == arm] for arm in (each.arm, "none"))
        assert (each.rows, each.control_rows) == (len(treated), len(control))
        assert each.outcome.value == pytest.approx(treated.mean(), rel=1e-12)
        assert each.effect.value == pytest.approx(treated.mean() - control.mean(), rel=1e-12)
        assert each.effect.se == pytest.approx(np.hypot(treated.sem(), control.sem()), rel=1e-3)


@pytest.mark.parametrize(
    ("world", "roles"),
    [({}, {}), ({"confounded": True}, {"propensity": "chance"}), ({"clusters": 90}, {"cluster": "unit"})],
)
def test_intervals_cover_93_to_97_percent_of_the_time(world, roles):
    covered = [
        each.effect.low <= truth <= each.effect.high
        for seed in range(700)
        for each, truth in zip(
            average_effects(experiment(600, seed, **world), **ROLES, **roles, n_jobs=1), EFFECTS, strict=True
        )
    ]
    assert 0.93 <= np.mean(covered) <= 0.97


def test_overall_effects_are_those_of_an_evaluation():
    table = experiment(3000, clusters=200)
    roles = {**ROLES, "cluster": "unit", "weight": "w", "features": ["x", "z"]}
    for each, arm in zip(
        average_effects(table, **roles), lw.evaluate(None, table, **roles).arms[1:], strict=True
    ):
        assert figures(each.effect) == pytest.approx(figures(arm.effect))


def test_numbers_group_by_value_if_few_and_else_by_range():
    table = experiment(3000)
    level = pa.array(np.resize([10, 2, 1], 3000), mask=np.arange(3000) < 100)
    by_value = average_effects(table.append_column("level", level), **ROLES, by="level")
    assert [each.group for each in by_value][::2] == [None, 1, 2, 10]
    by_range = [each for each in average_effects(table, **ROLES, by="x", bins=3) if each.arm == "a"]
    assert [each.group.split()[0] for each in by_range] == ["up", "above", "above"]
    assert [each.effect.value for each in by_range] == pytest.approx([-0.83, 0.5, 1.83], abs=0.6)


def test_a_group_without_an_arm_has_no_effect():
    table = {"arm": ["none", "a"] * 4 + ["a"] * 2, "y": range(10), "g": ["p"] * 8 + ["q"] * 2}
    full, lacking = average_effects(table, **ROLES, by="g")
    assert full.effect.value == pytest.approx(1)
    assert (lacking.effect, lacking.control_rows, lacking.outcome.value) == (None, 0, pytest.approx(8.5))


def test_every_engine_gives_the_same_bits(sharded):
    table = experiment(3000, clusters=100)
    options = {**ROLES, "by": "x", "cluster": "unit", "features": ["z"]}
    assert average_effects(sharded(shuffled(table), task_bytes=50_000), **options) == average_effects(
        table, **options
    )


def test_schools_widen_the_error_of_bruhn(shared_file):
    path = shared_file("data/bruhn2016.csv")
    roles = {"treatment": "treatment", "control": 0, "outcome": "outcome.test.score"}
    assert figures(average_effects(path, **roles, cluster="school")[0].effect) == pytest.approx(
        (4.33, 0.58), abs=0.01
    )
    assert average_effects(path, **roles)[0].effect.se == pytest.approx(0.22, abs=0.01)
    assert lw.evaluate(None, path, **roles, cluster="school").arms[1].effect.se == pytest.approx(
        0.58, abs=0.01
    )
