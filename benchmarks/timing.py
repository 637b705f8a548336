"""What the benchmarks share."""

import time

import numpy as np
import pandas as pd

THREADS = 2
ROLES = {"treatment": "arm", "control": "control", "outcome": "y"}


def best_seconds(*works, repeats=3):
    """The fastest of a few runs of each, taken in turn so that all meet the same machine."""
    best = [float("inf")] * len(works)
    for _ in range(repeats):
        for i, work in enumerate(works):
            start = time.perf_counter()
            work()
            best[i] = min(best[i], time.perf_counter() - start)
    return best


def print_header(*names):
    print("\n| " + " | ".join(names) + " |\n" + "|---" * len(names) + "|")


def print_row(*cells):
    print("| " + " | ".join(f"{c:.3g}" if isinstance(c, float) else str(c) for c in cells) + " |", flush=True)


def experiment(rows, features=32, arms=4, missing=0.1, seed=0):
    """A matrix of normal features, and a frame of them with an arm and a 0/1 outcome."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, features))
    arm = random.integers(arms, size=rows)
    responds = x[np.arange(rows), (arm + 1) % features] > 0.3
    y = random.random(rows) < 0.25 + 0.05 * np.tanh(x[:, 0]) + (arm > 0) * (0.12 * responds - 0.04)
    x[random.random(x.shape, np.float32) < missing] = np.nan
    labels = np.array(["control", *(f"offer{k:02}" for k in range(1, arms))])
    frame = pd.DataFrame(x, columns=[f"x{j:04}" for j in range(features)])
    return x, frame.assign(arm=labels[arm], y=y * 1.0)
