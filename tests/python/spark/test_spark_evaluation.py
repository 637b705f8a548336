import liftwood as lw
from liftwood.simulation import simulate_campaign

TRAINING = {
    "treatment": "offer",
    "control": "no offer",
    "outcome": "bought",
    "features": ["orders", "channel"],
    "method": "tree",
    "propensity": "constant",
    "max_depth": 1,
}


def test_cross_fitting_gives_the_local_bits(to_spark):
    table = simulate_campaign(2000).table
    options = {**TRAINING, "folds": 2}
    frame = to_spark(table).repartition(2)
    assert lw.cross_evaluate(frame, **options) == lw.cross_evaluate(table, **options)
