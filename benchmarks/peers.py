"""Other tools' effect estimates. Each takes a training and a test frame, and returns rows x offers."""

import numpy as np
import pandas as pd


def features_of(train, test, fill=None):
    """Matrices, with categories as their codes."""
    both = pd.concat([train, test]).drop(columns=["arm", "y"])
    x = np.column_stack(
        [pd.factorize(c, sort=True)[0] if c.dtype.kind != "f" else c for _, c in both.items()]
    )
    x = x if fill is None else np.nan_to_num(x, nan=fill)
    return x[: len(train)], x[len(train) :]


def offers_of(train):
    return sorted(set(train.arm) - {"control"})


def is_binary(train):
    return train.y.isin([0, 1]).all()


def each_offer(train, effect_of):
    """For tools that take one treatment at a time."""
    return np.column_stack(
        [effect_of(train[train.arm.isin(["control", offer])]) for offer in offers_of(train)]
    )


def econml(train, test, threads):
    from econml.dml import CausalForestDML
    from lightgbm import LGBMClassifier, LGBMRegressor

    x, new = features_of(train, test, -9)
    quiet = {"verbose": -1, "n_jobs": threads}
    forest = CausalForestDML(
        model_y=LGBMRegressor(**quiet),
        model_t=LGBMClassifier(n_estimators=40, num_leaves=8, **quiet),
        discrete_treatment=True,
        n_estimators=200,
        min_samples_leaf=50,
        n_jobs=threads,
        random_state=0,
    )
    forest.fit(train.y.to_numpy(), pd.factorize(train.arm, sort=True)[0], X=x)
    return forest.const_marginal_effect(new).reshape(len(new), -1)


def causalml(train, test, threads):
    from causalml.inference.tree import UpliftRandomForestClassifier

    if not is_binary(train):
        return None
    x, new = features_of(train, test, -9)
    forest = UpliftRandomForestClassifier(
        control_name="control", n_estimators=50, n_jobs=threads, random_state=0
    )
    forest.fit(x, train.arm.to_numpy(str), train.y.to_numpy(int))
    return np.asarray(forest.predict(new))


def ydf(train, test, threads):
    import ydf

    ydf.verbose(0)
    binary = is_binary(train)

    def effect_of(rows):
        task = ydf.Task.CATEGORICAL_UPLIFT if binary else ydf.Task.NUMERICAL_UPLIFT
        learner = ydf.RandomForestLearner(
            label="y", uplift_treatment="arm", task=task, num_trees=100, min_examples=50, num_threads=threads
        )
        columns = {
            name: column.to_numpy(None if column.dtype.kind == "f" else str) for name, column in rows.items()
        }
        columns |= {
            "arm": (rows.arm != "control").to_numpy(int),
            "y": rows.y.to_numpy(int if binary else float),
        }
        new = {
            name: test[name].to_numpy(columns[name].dtype.kind) for name in test.columns.drop(["arm", "y"])
        }
        return learner.train(columns).predict(new)

    return each_offer(train, effect_of)


def perpetual(train, test, threads):
    from perpetual.uplift import UpliftBooster

    x, new = features_of(train, test)

    def effect_of(rows):
        booster = UpliftBooster(
            num_threads=threads, timeout=2
        )  # seconds a booster; unlimited, a world takes minutes
        booster.fit(x[rows.index], (rows.arm != "control").to_numpy(float), rows.y.to_numpy())
        return booster.predict(new)

    return each_offer(train, effect_of)


PEERS = {"EconML": econml, "causalml": causalml, "YDF": ydf, "Perpetual": perpetual}
