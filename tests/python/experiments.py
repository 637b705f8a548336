"""Small experiments for the tests."""

import liftwood as lw
import numpy as np
import pyarrow as pa
from reference import Row

ROLES = {"treatment": "arm", "control": 0, "outcome": "y"}
TREE = {"method": "tree"}
FOREST = {"method": "forest", "n_estimators": 4, "max_depth": 3, "adjust": False, "propensity": "constant"}


def experiment(rows=1500, arms=3, seed=0):
    """Columns as a dictionary. Arm 1 helps where x is high, and arm 2 in the north. `x` has gaps."""
    random = np.random.default_rng(seed)
    arm, x = random.integers(0, arms, rows), random.normal(size=rows)
    region = random.choice(["east", "north", "south", "west"], rows)
    y = random.normal(size=rows) + 2 * (arm == 1) * (x > 0) + 2 * (arm == 2) * (region == "north")
    x[random.random(rows) < 0.1] = np.nan
    return {"x": x, "n": random.integers(0, 40, rows), "region": region, "arm": arm, "y": y}


def fit(table, base=FOREST, **parameters):
    if "features" not in parameters:
        parameters.setdefault("exclude", [])
    return lw.train(table, **{**ROLES, **base, **parameters})


def shuffled(table, seed=0):
    table = pa.table(table)
    return table.take(np.random.default_rng(seed).permutation(len(table)))


def effects(model, table):
    outcomes = model.predict(table)
    return outcomes[:, 1:] - outcomes[:, :1]


def feature_of(model, name):
    return next(feature for feature in model.manifest["features"] if feature["name"] == name)


def table_of(rows):
    """The reference's rows as a table."""
    columns = {name: [row.features[name] for row in rows] for name in rows[0].features}
    roles = {"arm": "arm", "y": "outcome", "w": "weight"}
    return pa.table(columns | {name: [getattr(row, role) for row in rows] for name, role in roles.items()})


def rows_of(table, features):
    def cell(value):
        return None if value != value else value

    records = pa.table(table).to_pylist()
    return [Row({f: cell(r[f]) for f in features}, r["arm"], r["y"], r.get("w", 1)) for r in records]
