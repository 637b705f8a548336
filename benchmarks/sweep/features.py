"""Evaluation, policy search, explanation, saving and loading, each beside a tool that does the like."""

import tempfile
from dataclasses import replace
from functools import partial

import liftwood as lw
import numpy as np
import xgboost as xgb
from peer_forests import plain_forest
from scoring import forests
from shapes import ROLES, Shape, experiment, matrix_of

SIZES = [Shape(rows=rows) for rows in (1000, 100_000, 1_000_000)]
WIDE, MANY_ARMS, TEXT = Shape(rows=10_000, features=2000), Shape(arms=32), Shape(kind="mostly text")
LONG = Shape(rows=10_000_000, features=5, arms=2)
UNADJUSTED = {"adjust": False, "propensity": "constant"}


def cases(sweep, feature, shapes):
    for shape in shapes:
        if sweep.wants(label := f"{feature}, {shape}"):
            yield label, shape, experiment(sweep.sized(shape), sweep.seed)


def evaluation(sweep):
    from sklift.metrics import qini_auc_score

    def qini_areas(frame, effects):
        is_control, y = (frame.arm == "control").to_numpy(), frame.y.to_numpy()
        for arm, effect in effects.items():
            rows = is_control | (frame.arm == arm).to_numpy()
            qini_auc_score(y[rows], effect[rows], ~is_control[rows] * 1)

    for label, shape, frame in cases(sweep, "`evaluate`", [*SIZES, LONG, WIDE, MANY_ARMS, TEXT]):
        model = plain_forest(shape, experiment(replace(shape, rows=10_000), sweep.seed + 1), sweep.threads)
        scores = model.predict(frame)
        effects = dict(zip(model.arms[1:], (scores[:, 1:] - scores[:, :1]).T, strict=True))
        scored = frame[["arm", "y"]].assign(**effects)
        peers = {"scikit-uplift": partial(qini_areas, scored, effects)}
        named = {"scores": {arm: arm for arm in effects}, "n_jobs": sweep.threads}
        sweep.compare(f"{label}: scores", partial(lw.evaluate, None, scored, **ROLES, **named), peers)
        sweep.compare(f"{label}: a model", partial(lw.evaluate, model, frame, n_jobs=sweep.threads), {})


def policy_search(sweep):
    from econml.policy import PolicyTree

    def greedy(x, frame):
        codes = frame.arm.factorize()[0]
        rewards = frame.y.to_numpy()[:, None] * (codes[:, None] == np.arange(codes.max() + 1))
        PolicyTree(max_depth=2, honest=False, max_features=None).fit(x, rewards)

    options = {**ROLES, **UNADJUSTED, "exclude": [], "holdout": 0, "n_jobs": sweep.threads}
    for label, shape, frame in cases(sweep, "`policy_tree`", [*SIZES, Shape(features=100), MANY_ARMS, TEXT]):
        peers = {}
        if not shape.has_text:
            peers["EconML, greedy"] = partial(greedy, np.nan_to_num(matrix_of(shape, frame), nan=-9), frame)
        sweep.compare(label, partial(lw.policy_tree, frame, **options), peers, target=None)

    for label, shape, frame in cases(sweep, "A budget", [*SIZES, MANY_ARMS]):
        model = plain_forest(shape, frame[:20_000], sweep.threads)
        limits = {"outcome_value": 10, "costs": 0.1, "budget": 0.02 * len(frame), "n_jobs": sweep.threads}
        sweep.compare(label, partial(model.with_policy, frame, **limits), {})


def explanation(sweep):
    def contributions(model, x, names):
        return model.explain(x, columns=names, n_jobs=sweep.threads).contributions

    def peer_contributions(booster, x):
        return booster.predict(xgb.DMatrix(x), pred_contribs=True, validate_features=False)

    shapes = [Shape(rows=1), Shape(rows=2000), Shape(rows=1000, features=2000), Shape(rows=1000, arms=32)]
    shapes += [Shape(rows=10_000, trees=10, depth=3), Shape(rows=100, trees=20, depth=14)]
    for label, shape, frame in cases(sweep, "`explain`", shapes):
        _, booster, _ = forests(sweep, shape)
        sample = experiment(replace(shape, rows=min(100_000, 20_000_000 // shape.features)), sweep.seed + 1)
        model = plain_forest(shape, sample, sweep.threads, min_samples_leaf=1)
        x = matrix_of(shape, frame)
        peers = {"XGBoost": partial(peer_contributions, booster, x)}
        sweep.compare(label, partial(contributions, model, x, shape.names), peers)


def saving(sweep):
    def load_and_score(path, x, names):
        lw.load(path).predict(x, columns=names)

    def peer_load_and_score(path, x):
        xgb.Booster(model_file=path).inplace_predict(x)

    shapes = [
        Shape(),
        Shape(trees=10, depth=3),
        Shape(trees=20, depth=14),
        Shape(trees=1000, depth=6),
        MANY_ARMS,
    ]
    for label, shape, frame in cases(sweep, "Model files", shapes):
        model, booster, _ = forests(sweep, shape)
        x = matrix_of(shape, frame)
        with tempfile.TemporaryDirectory() as folder:
            ours, theirs = f"{folder}/m.lw", f"{folder}/m.ubj"
            peers = {"XGBoost": partial(booster.save_model, theirs)}
            sweep.compare(f"{label}: save", partial(model.save, ours), peers, target=None)
            peers = {"XGBoost": partial(peer_load_and_score, theirs, x[:1])}
            peers["Scoring the table"] = partial(model.predict, x, columns=shape.names, n_jobs=sweep.threads)
            load = partial(load_and_score, ours, x[:1], shape.names)
            for name, target in (("XGBoost", 2), ("Scoring the table", 1)):
                sweep.compare(f"{label}: load", load, {name: peers[name]}, target)


def run(sweep):
    sweep.table("Other features")
    for part in (evaluation, policy_search, explanation, saving):
        part(sweep)
