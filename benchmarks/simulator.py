"""Simulated experiments with known effects: many arms, many features, categories, counts and more."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

Matrix = np.ndarray


@dataclass(frozen=True)
class World:
    means: Callable[[Matrix], Matrix]
    """From the features to the mean outcome under each arm."""
    noise: str = "normal"
    rows: int = 40_000
    features: int = 20
    shares: tuple[float, ...] | None = None
    shape: Callable[[Matrix, np.random.Generator], Matrix] = lambda x, _: x
    categories: tuple[int, ...] = ()
    log_odds: Callable[[Matrix], Matrix] | None = None


def arms(base, *effects):
    return np.column_stack([base] + [base + effect for effect in effects])


def logistic(z):
    return 1 / (1 + np.exp(-z))


def fixed_normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape)


def many_arms(x):
    dose = np.linspace(0.2, 1, 11)
    return arms(
        x[:, 0] + np.cos(x[:, 1]),
        *(d * np.tanh(x[:, 2]) + 0.4 * (x[:, 3 + k % 3] > d) for k, d in enumerate(dose)),
    )


def wide(x):
    return arms(
        x[:, :10].sum(axis=1) / 3,
        0.5 * (x[:, 40] > 0) * (x[:, 71] > -0.5),
        0.3 * x[:, 99] - 0.2 * np.abs(x[:, 12]),
    )


def weak(x):
    return arms(x[:, 0] - x[:, 1] ** 2 / 2, *(0.03 * x @ fixed_normal(1, x.shape[1], 2)).T)


def uneven(x):
    base = -1.5 + 0.7 * x[:, 0] - 0.4 * np.abs(x[:, 1])
    return logistic(arms(base, 0.5 * (x[:, 2] < 0), 0.35 * x[:, 3] + 0.2))


def with_codes(x, random):
    x[:, 0], x[:, 1], x[:, 2] = (
        random.integers(40, size=len(x)),
        random.zipf(1.5, len(x)) % 200,
        random.integers(5, size=len(x)),
    )
    return x


def by_category(x):
    region, shop, plan = (x[:, j].astype(int) for j in range(3))
    return arms(
        fixed_normal(2, 200)[shop] / 2 + x[:, 3],
        0.3 * fixed_normal(3, 40)[region],
        0.6 * (plan % 2) * (x[:, 4] > 0) - 0.1,
    )


def simple(x):
    return arms(x[:, 0] + np.sin(2 * x[:, 1]), 0.7 * x[:, 2] + 0.8 * (x[:, 3] > 0))


def faint(x):
    return arms(
        0.1 + 0.05 * np.tanh(x[:, 0]), 0.02 * np.sin(2 * x[:, 1]) + 0.01, 0.03 * (x[:, 2] > 0) * (x[:, 3] > 0)
    )


def correlated(x, random):
    return np.exp((x + random.normal(size=(len(x), 1))) / 2)


def purchases(x):
    base = 0.5 + np.sqrt(x[:, 0]) + 0.3 * x[:, 1]
    return arms(base, 0.25 * base * (x[:, 2] > 1), 0.6 / (1 + x[:, 3] * x[:, 4]) - 0.2)


def ridges(x):
    base = np.sin(x[:, 0] + x[:, 1]) + x[:, 2] * x[:, 3]
    return arms(
        base,
        np.exp(-(x[:, 0] ** 2 + x[:, 4] ** 2) / 2),
        0.4 * np.sign(x[:, 5] * x[:, 6]),
        0.5 * np.maximum(x[:, 1], x[:, 7]),
    )


def targeted(x):
    return arms(np.abs(x[:, 0]) + x[:, 1] * (x[:, 2] > 0), 0.4 * np.tanh(x[:, 0] + x[:, 3]))


WORLDS = {
    "12 arms": World(many_arms),
    "100 features": World(wide, features=100),
    "many weak effects": World(weak, features=40),
    "uneven arms": World(uneven, "binary", shares=(0.7, 0.2, 0.1)),
    "categories": World(by_category, features=10, shape=with_codes, categories=(0, 1, 2)),
    "counts": World(purchases, "counts", shape=correlated),
    "interactions": World(ridges),
    "targeted": World(
        targeted, log_odds=lambda x: arms(0 * x[:, 0], (x[:, 0] > 0.5) - 0.7 * x[:, 1] * (x[:, 2] > 0))
    ),
    "2k rows": World(simple, rows=2_000),
    "1M rows": World(faint, "binary", rows=1_000_000),
}


def draw(world, rows, seed):
    """A table with the features, `arm` and `y`; and each row's mean outcome under each arm."""
    random = np.random.default_rng(seed)
    x = world.shape(random.normal(size=(rows, world.features)), random)
    means = world.means(x)
    count = means.shape[1]
    odds = np.exp(world.log_odds(x)) if world.log_odds else np.tile(world.shares or [1.0] * count, (rows, 1))
    edges = np.cumsum(odds, axis=1)
    arm = (random.random((rows, 1)) * edges[:, -1:] > edges).sum(axis=1)
    mean = means[np.arange(rows), arm]
    noisy = {
        "normal": lambda: mean + random.normal(size=rows),
        "binary": lambda: (random.random(rows) < mean) * 1.0,
        "counts": lambda: random.poisson(mean) * 1.0,
    }
    table = pd.DataFrame({f"x{j:02}": x[:, j] for j in range(world.features)})
    for j in world.categories:
        table[f"x{j:02}"] = "c" + table[f"x{j:02}"].astype(int).astype(str)
    labels = np.array(["control"] + [f"offer{k:02}" for k in range(1, count)])
    return table.assign(arm=labels[arm], y=noisy[world.noise]()), means
