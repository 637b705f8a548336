"""The inputs of the sweep: one main shape, and others that each differ from it in a way that users bring."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa

ROLES = {"treatment": "arm", "control": "control", "outcome": "y"}


@dataclass(frozen=True)
class Shape:
    rows: int = 100_000
    features: int = 32
    arms: int = 4
    trees: int = 50
    depth: int = 7
    kind: str = "float64"

    @property
    def names(self):
        return [f"x{j:04}" for j in range(self.features)]

    @property
    def has_text(self):
        return self.kind in ("mostly text", "mostly pandas categories", "50,000 categories")

    def __str__(self):
        words = {"rows": "{:,} rows", "features": "{:,} features", "arms": "{} arms", "trees": "{:,} trees"}
        words |= {"depth": "depth {}", "kind": "{}"}
        changed = [text.format(vars(self)[key]) for key, text in words.items() if self._differs(key)]
        return ", ".join(changed).replace("1 rows", "1 row") or "The main shape"

    def _differs(self, key):
        return vars(self)[key] != getattr(Shape, key)


KINDS = (
    "float32",
    "integers",
    "mostly text",
    "mostly pandas categories",
    "50,000 categories",
    "90% missing",
    "mostly zeros",
)
KINDS += ("repeated rows", "batches of 20 rows")
SHAPES = [
    *(Shape(rows=rows) for rows in (1000, 10_000, 100_000, 1_000_000)),
    Shape(rows=10_000_000, features=5, arms=2, trees=10, depth=3),
    Shape(features=5),
    Shape(features=300),
    Shape(rows=10_000, features=2000),
    Shape(rows=10_000, features=2000, trees=10, depth=4),
    Shape(arms=2),
    Shape(arms=12),
    Shape(arms=32),
    Shape(rows=10_000, arms=32, trees=10),
    Shape(trees=10, depth=3),
    Shape(rows=10_000, trees=10, depth=3),
    Shape(depth=10),
    Shape(trees=20, depth=14),
    Shape(trees=20, depth=14, kind="integers"),
    Shape(rows=20_000, trees=1000, depth=6),
    *(Shape(kind=kind) for kind in KINDS),
]


def _numbers(shape, random):
    x = random.normal(size=(shape.rows, shape.features))
    if shape.kind == "repeated rows":
        x = x[random.integers(min(500, shape.rows), size=shape.rows)]
    elif shape.kind == "mostly zeros":
        x[random.random(x.shape, np.float32) < 0.95] = 0
    return x


def _stored(shape, x, random):
    """The values as a user of this kind of table would hold them."""
    if shape.kind == "integers":
        return pd.DataFrame((x * np.geomspace(2, 5000, shape.features)).astype(np.int64), columns=shape.names)
    if shape.kind not in ("repeated rows", "mostly zeros"):
        x[random.random(x.shape, np.float32) < (0.9 if shape.kind == "90% missing" else 0.1)] = np.nan
    frame = pd.DataFrame(x.astype(np.float32) if shape.kind == "float32" else x, columns=shape.names)
    levels = [50_000] * 4 if shape.kind == "50,000 categories" else [3, 8, 20, 100] * (shape.features // 5)
    for name, count in zip(shape.names, levels * shape.has_text, strict=False):
        labels = pa.array([f"{name} level {i}" for i in range(count)])
        codes = pa.array((frame[name].rank(pct=True) ** 2 * (count - 1)).round()).cast(pa.int32())
        texts = labels.take(codes).to_pandas()
        frame[name] = texts.astype("category") if "pandas" in shape.kind else texts
    return frame


@lru_cache(maxsize=2)
def _experiment(shape, seed):
    random = np.random.default_rng([seed, shape.rows, shape.features])
    x = _numbers(shape, random)
    arm = random.integers(shape.arms, size=shape.rows)
    responds = x[np.arange(shape.rows), (arm + 1) % shape.features] > 0.3
    rate = 0.25 + 0.05 * np.tanh(x[:, 0]) + (arm > 0) * (0.12 * responds - 0.04)
    labels = pa.array(["control", *(f"offer{k:02}" for k in range(1, shape.arms))])
    y = (random.random(shape.rows) < rate) * 1.0
    return _stored(shape, x, random).assign(arm=labels.take(arm).to_pandas(), y=y)


def experiment(shape, seed):
    """A pandas frame of the features, `arm`, and a 0/1 outcome `y`."""
    return _experiment(replace(shape, trees=0, depth=0), seed)


def as_brought(shape, frame):
    """The frame, unless the shape is about another container."""
    if shape.kind != "batches of 20 rows":
        return frame
    return pa.Table.from_batches(pa.table(frame).to_batches(20))


def matrix_of(shape, frame):
    return np.ascontiguousarray(frame[shape.names])


def for_peers(shape, table, like=None):
    """What boosting libraries take fastest. Reading text, or joining batches, is part of their work."""
    if isinstance(table, pa.Table):
        return table.select(shape.names).to_pandas()
    if not shape.has_text:
        return table
    if "pandas" in shape.kind:
        return table[shape.names]
    texts = [name for name in shape.names if table[name].dtype.kind != "f"]
    return table[shape.names].astype({name: "category" if like is None else like[name] for name in texts})
