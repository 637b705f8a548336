"""Training a forest on each shape, and each method on a few."""

from functools import partial
from statistics import geometric_mean

import liftwood as lw
import lightgbm as lgb
import numpy as np
import xgboost as xgb
from measuring import figure
from peer_forests import lightgbm_settings, plain_forest
from shapes import ROLES, SHAPES, Shape, as_brought, experiment, for_peers, matrix_of

HEADER = ("", "Liftwood", "MB", "Fastest peer", "", "MB", "Speed over it", "Over LightGBM")


def lightgbm_forest(shape, table, y, threads):
    return lgb.train(lightgbm_settings(shape, threads), lgb.Dataset(for_peers(shape, table), y), shape.trees)


def xgboost_forest(shape, table, y, threads):
    settings = {"num_parallel_tree": shape.trees, "max_depth": shape.depth, "subsample": 0.5, "eta": 1}
    rows = xgb.QuantileDMatrix(for_peers(shape, table), y, enable_categorical=True, nthread=threads)
    return xgb.train(settings | {"min_child_weight": 20, "nthread": threads}, rows, 1)


def forests(sweep):
    sweep.table("Training a forest", *HEADER)
    ratios = []
    for shape in filter(sweep.wants, SHAPES):
        frame = experiment(sweep.sized(shape), sweep.seed)
        ours = theirs = as_brought(shape, frame)
        if ours is frame and not shape.has_text:
            theirs = matrix_of(shape, frame)
        peers = {"LightGBM": lightgbm_forest}
        if shape.features <= 32 and shape.trees <= 50:  # beyond these it takes far longer than LightGBM
            peers["XGBoost"] = xgboost_forest
        peers = {name: partial(peer, shape, theirs, frame.y, sweep.threads) for name, peer in peers.items()}
        work = partial(plain_forest, shape, ours, sweep.threads)
        ratios.append(sweep.compare(shape, work, peers, target=1, beside=("LightGBM", 1))["LightGBM"])
    if ratios:
        sweep.line("Geometric mean", *[""] * 6, figure(geometric_mean(ratios)))
        sweep.aim("geometric mean", geometric_mean(ratios), 2)


def uplift_peers(shape, frame, threads):
    """By method, the tools that fit the like of it, with the same sizes."""
    from causalml.inference.tree import UpliftRandomForestClassifier, UpliftTreeClassifier
    from econml.dml import CausalForestDML
    from econml.metalearners import TLearner, XLearner
    from sklearn.dummy import DummyClassifier

    x, y = np.nan_to_num(matrix_of(shape, frame), nan=-9), frame.y.to_numpy(int)
    labels = frame.arm.to_numpy(str)
    codes = np.unique(labels, return_inverse=True)[1]
    booster = partial(lgb.LGBMRegressor, max_depth=3, verbose=-1, n_jobs=threads)
    size = {"n_estimators": 200, "max_depth": 8, "min_samples_leaf": 50, "n_jobs": threads}
    causal_forest = CausalForestDML(
        model_y=booster(), model_t=DummyClassifier(), discrete_treatment=True, **size
    )
    uplift_forest = UpliftRandomForestClassifier(control_name="control", max_features=shape.features, **size)
    uplift_tree = UpliftTreeClassifier(control_name="control", max_depth=4, min_samples_leaf=20)
    x_learner = XLearner(models=booster(), propensity_model=DummyClassifier())
    forests = {"EconML": lambda: causal_forest.fit(y, codes, X=x)}
    if shape.rows <= 1000:  # it takes minutes on more
        forests["causalml"] = lambda: uplift_forest.fit(x, treatment=labels, y=y)
    return {
        "auto": {"EconML's X-learner": lambda: x_learner.fit(y, codes, X=x)},
        "boost": {"EconML's T-learner": lambda: TLearner(models=booster()).fit(y, codes, X=x)},
        "forest": forests if shape.rows * shape.features <= 320_000 else {},
        "tree": {"causalml": lambda: uplift_tree.fit(x, treatment=labels, y=y)}
        if shape.rows <= 100_000
        else {},
    }


def methods(sweep):
    sweep.table("Each method, with its defaults")
    shapes = [Shape(rows=rows) for rows in (1000, 10_000, 100_000, 1_000_000)]
    shapes += [Shape(rows=10_000, features=2000), Shape(arms=32)]
    shapes += [Shape(kind=kind) for kind in ("mostly text", "50,000 categories", "mostly zeros")]
    for shape in shapes:
        wanted = [name for name in ("auto", "boost", "forest", "tree") if sweep.wants(f"`{name}`, {shape}")]
        if not wanted:
            continue
        frame = experiment(sweep.sized(shape), sweep.seed)
        peers = {} if shape.has_text else uplift_peers(shape, frame, sweep.threads)
        for method in wanted:
            work = partial(lw.train, frame, **ROLES, exclude=[], method=method, n_jobs=sweep.threads)
            sweep.compare(f"`{method}`, {shape}", work, peers.get(method, {}))
