"""Scoring beside XGBoost's `inplace_predict`, on the very same trees. `--quick` uses a tenth of the rows."""

import json
import sys

import liftwood as lw
import numpy as np
import pyarrow as pa
import xgboost as xgb
from liftwood import _core
from timing import ROLES, THREADS, best_seconds, experiment, print_header, print_row

ROWS = 100_000 if "--quick" in sys.argv else 1_000_000


def peer_forest(x, trees, depth, arms):
    """Full trees with a vector in each leaf, which is XGBoost's fastest way to several outputs."""
    sample = x[: min(len(x), 40_000, 2_000_000 // x.shape[1])]
    y = np.random.default_rng(1).normal(size=(len(sample), arms)) + np.nan_to_num(sample[:, :1])
    settings = {
        "max_depth": depth,
        "multi_strategy": "multi_output_tree",
        "nthread": THREADS,
        "base_score": 0,
    }
    return xgb.train({**settings, "colsample_bynode": 0.2}, xgb.DMatrix(sample, y), trees)


def imported(booster, names, arms):
    trees = []
    for tree in json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]:
        left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
        value = np.zeros((len(left), arms))
        value[left < 0] = np.reshape(tree["leaf_weights"], (-1, arms))[right[left < 0]]
        below = np.nextafter(np.float32(tree["split_conditions"]).astype(float), -np.inf)
        arrays = {"kind": left >= 0, "feature": tree["split_indices"], "threshold": below, "value": value}
        trees.append({**arrays, "left": left, "right": right, "missing_left": tree["default_left"]})
    return lw.Model.from_arrays(trees, features=names, arms=range(arms))


def compare(label, rows, features=32, trees=50, depth=7, arms=4, more=False):
    x, frame = experiment(rows, features)
    names = list(frame.columns[:features])
    booster = peer_forest(x, trees, depth, arms)
    model = imported(booster, names, arms)
    exact = x[:500].astype(np.float32)
    assert np.allclose(model.predict(exact, columns=names) * trees, booster.inplace_predict(exact), atol=1e-3)

    def row(what, work):
        ours, theirs = best_seconds(work, lambda: booster.inplace_predict(x))
        print_row(what, rows / ours / 1e6, rows / theirs / 1e6, theirs / ours)

    row(label, lambda: model.predict(x, columns=names, n_jobs=THREADS))
    if not more:
        return
    arrow, best = pa.table(frame), _core.instruction_set()
    row("The same from pandas", lambda: model.predict(frame, n_jobs=THREADS))
    row("The same from Arrow, with nulls", lambda: model.predict(arrow, n_jobs=THREADS))
    row("The same on one thread (XGBoost on two)", lambda: model.predict(x, columns=names, n_jobs=1))
    for isa in _core.instruction_sets()[:-1]:
        _core.use_instruction_set(isa)
        row(f"The same with {isa} alone", lambda: model.predict(x, columns=names, n_jobs=THREADS))
    _core.use_instruction_set(best)
    default = lw.train(frame[:40_000], **ROLES, exclude=[])
    row(
        f"The default model, {default.core.trees} trees",
        lambda: default.predict(x, columns=names, n_jobs=THREADS),
    )

    one, saved = x[:1], model.to_bytes()
    single, load = best_seconds(
        lambda: [model.predict(one, columns=names) for _ in range(1000)], lambda: lw.Model.from_bytes(saved)
    )
    return f"\nOne row from Python: {single * 1e3:.1f} µs. Loading the model: {load * 1e3:.2f} ms."


if __name__ == "__main__":
    print(f"XGBoost {xgb.__version__}, {THREADS} threads, {_core.instruction_set()}")
    print_header("Shape", "Liftwood, M rows/s", "XGBoost", "Ratio")
    note = compare("50 trees, depth 7, 32 features, 4 arms, from NumPy", ROWS, more=True)
    compare("10k rows", 10_000)
    compare("10 trees, depth 3, 5 features, 2 arms", ROWS, features=5, trees=10, depth=3, arms=2)
    compare("300 trees, depth 6", ROWS // 5, trees=300, depth=6)
    compare("20 trees, depth 14", ROWS // 5, trees=20, depth=14)
    compare("32 arms, 10 trees", ROWS // 5, trees=10, arms=32)
    compare("2,000 features, 20 trees", ROWS // 50, features=2000, trees=20, depth=6)
    print(note)
