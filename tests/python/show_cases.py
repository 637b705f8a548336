"""Models and tables that the tests of explanations and of SQL share."""

import liftwood as lw
import numpy as np
import pyarrow as pa

ROLES = {"treatment": "arm", "control": "none", "outcome": "y"}
EDGES = [-np.inf, -1e300, -1.5, -0.0, 5e-324, 0.1, 1 / 3, 1.0, 2.0**53, np.inf]


def experiment(rows=3000, seed=0):
    """A 0/1 outcome with chances near 0 and 1. Offer "a" works where x is high, and "b" in two towns."""
    random = np.random.default_rng(seed)
    x, size, noise = random.normal(size=(3, rows))
    town = random.choice(list("pqrstu"), rows)
    arm = random.choice(["none", "a", "b"], rows)
    logit = 3 * size + 4 * (arm == "a") * (x > 0.3) + 3 * (arm == "b") * np.isin(town, ["q", "t"]) - 1
    columns = {
        "x": pa.array(x, mask=random.random(rows) < 0.1),
        "size": size,
        "noise": noise,
        "town": pa.array(town, mask=random.random(rows) < 0.1),
    }
    return pa.table(columns | {"arm": arm, "y": (random.logistic(size=rows) < logit).astype(int)})


def trained(method="forest", **parameters):
    return lw.train(experiment(), **ROLES, exclude=[], method=method, n_jobs=1, **parameters)


def random_tree(random, depth, features, arms, *, thresholds=EDGES, is_chain=False):
    nodes = []

    def grow(levels):
        node = {"kind": 0, "feature": 0, "threshold": 0.0, "left": 0, "right": 0, "missing_left": 0}
        nodes.append(node | {"value": random.normal(size=arms)})
        place = len(nodes) - 1
        if levels and (is_chain or levels == depth or random.random() < 0.85):
            deep, shallow = grow(levels - 1), grow(0 if is_chain else levels - 1)
            left, right = random.permutation([deep, shallow])
            nodes[place] |= {
                "kind": 2 if is_chain else random.choice([1, 1, 2]),
                "feature": random.integers(features),
                "threshold": random.choice(thresholds),
                "left": shallow if is_chain else left,
                "right": deep if is_chain else right,
                "missing_left": random.random() < (0.01 if is_chain else 0.5),
            }
        return place

    grow(depth)
    return {key: [node[key] for node in nodes] for key in nodes[0]}


def foreign(trees, depth, *, features=4, arms=(0, 1, 2), seed=0, **options):
    random = np.random.default_rng(seed)
    forest = [random_tree(random, depth, features, len(arms), **options) for _ in range(trees)]
    return lw.Model.from_arrays(forest, features=[f"f{i}" for i in range(features)], arms=list(arms))


def edge_rows(rows, features=4, seed=1):
    """Values at each threshold of `foreign` and next to it, NaN and null."""
    random = np.random.default_rng(seed)
    values = [*EDGES, *np.nextafter(EDGES, np.inf), *np.nextafter(EDGES, -np.inf), 0.0, np.nan, np.nan]
    return pa.table(
        {
            f"f{i}": pa.array(random.choice(values, rows), mask=random.random(rows) < 0.05)
            for i in range(features)
        }
    )
