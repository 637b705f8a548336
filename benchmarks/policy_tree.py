"""Times the exact policy tree search, beside EconML's greedy one.

    python benchmarks/policy_tree.py [--quick] [--peer-python PYTHON_WITH_ECONML]

Each time is of the whole call on a table in memory: binning, scores, search and leaves. The search is given
all rows and no outcome model, as the peer is. "Reward" is the mean true effect of the recommended arms.
"""

import argparse
import json
import subprocess
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

FEATURES, ARMS = 20, 4
# Rows, values of each feature, depth, and the share of missing cells.
SHAPES = [(20_000, 64, 2, 0.0), (10_000_000, 64, 2, 0.0), (100_000, 32, 3, 0.0), (100_000, 32, 3, 0.1)]
QUICK_SHAPES = [(20_000, 64, 2, 0.0), (5000, 8, 3, 0.1)]
MOST_PEER_ROWS = 1_000_000

Columns = dict[str, NDArray[Any]]


def simulate(rows: int, values: int, missing: float) -> tuple[Columns, NDArray[np.float32]]:
    """An experiment and its true effects. Arm 1 needs two features at once, which a greedy search misses."""
    random = np.random.default_rng(0)
    x = random.integers(0, values, (FEATURES, rows), dtype=np.uint8).astype(np.float32)
    high = x[:3] >= values // 2
    effects = np.zeros((rows, ARMS), np.float32)
    effects[:, 1], effects[:, 2] = np.where(high[0] == high[1], 0.5, -0.5), np.where(high[2], 0.2, -0.2)
    arm = random.integers(0, ARMS, rows)
    outcome = effects[np.arange(rows), arm] + random.normal(size=rows)
    for column in x if missing else ():
        column[random.random(rows) < missing] = np.nan
    return {f"x{i}": column for i, column in enumerate(x)} | {"arm": arm, "y": outcome}, effects


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The fastest of as many runs as start within two seconds."""
    times, began = [], time.perf_counter()
    while True:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        if time.perf_counter() - began > 2 or len(times) == 5:
            return min(times), result


def exact(table: Columns, depth: int) -> tuple[float, NDArray[np.intp]]:
    import liftwood as lw
    import pyarrow as pa

    arrow = pa.table(table)
    roles: dict[str, Any] = {"treatment": "arm", "control": 0, "outcome": "y", "exclude": []}
    plain: dict[str, Any] = {"adjust": False, "propensity": "constant", "holdout": 0, "progress": False}
    seconds, model = timed(lambda: lw.policy_tree(arrow, **roles, **plain, max_depth=depth))
    return seconds, model.predict(arrow).argmax(axis=1)


def greedy(table: Columns, depth: int) -> tuple[float, NDArray[np.intp]]:
    from econml.policy import PolicyTree

    x = np.nan_to_num(np.column_stack(list(table.values())[:FEATURES]), nan=-1)
    scores = ARMS * table["y"][:, None] * (table["arm"][:, None] == np.arange(ARMS))
    seconds, tree = timed(lambda: PolicyTree(max_depth=depth, honest=False, random_state=0).fit(x, scores))
    return seconds, tree.predict(x)


def measure(search: Callable[..., Any], rows: int, values: int, depth: int, missing: float) -> list[float]:
    table, effects = simulate(rows, values, missing)
    seconds, arms = search(table, depth)
    return [seconds, effects[np.arange(rows), arms].mean(dtype=np.float64)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small inputs, to check that it runs")
    parser.add_argument("--peer-python", help="an interpreter that has EconML")
    parser.add_argument("--peer-shape", type=json.loads, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer_shape:
        print(json.dumps(measure(greedy, *arguments.peer_shape)))
        return
    print(f"{FEATURES} features, {ARMS} arms.\n")
    print("| Rows | Values | Depth | Missing | Search | Seconds | Reward |")
    print("|--:|--:|--:|--:|---|--:|--:|")
    for shape in QUICK_SHAPES if arguments.quick else SHAPES:
        results = {"Liftwood, exact": measure(exact, *shape)}
        if arguments.peer_python and shape[0] <= MOST_PEER_ROWS:
            command = [arguments.peer_python, __file__, "--peer-shape", json.dumps(shape)]
            results["EconML, greedy"] = json.loads(subprocess.check_output(command))
        for name, result in results.items():
            print(
                "| {:,} | {} | {} | {:.0%} | {} | {:.3f} | {:.3f} |".format(*shape, name, *result), flush=True
            )


if __name__ == "__main__":
    main()
