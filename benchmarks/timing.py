"""What the benchmarks share."""

import time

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
