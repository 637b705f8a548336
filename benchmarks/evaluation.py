"""Times the evaluation of scored rows, beside scikit-uplift's Qini area.

    python benchmarks/evaluation.py [--quick]

Liftwood's time is of the whole call on a table in memory, and covers three curves with their areas,
calibration, the arms' values and every standard error. scikit-uplift's is of `qini_auc_score` alone.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import liftwood as lw
import numpy as np
import pyarrow as pa

RUNS = 3


def simulate(rows: int) -> dict[str, Any]:
    random = np.random.default_rng(0)
    score, arm = random.normal(size=rows), random.integers(2, size=rows)
    bought = (random.random(rows) < 0.1 + 0.05 * arm * (score > 0)).astype(np.int64)
    return {"score": score, "arm": arm, "bought": bought, "policy": (score > 0).astype(np.int64)}


def fastest(work: Callable[[], Any]) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""
    times = []
    for _ in range(RUNS):
        clock, cpu = time.perf_counter(), time.process_time()
        work()
        times.append((time.perf_counter() - clock, time.process_time() - cpu))
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a small input, to check that it runs")
    rows = 200_000 if parser.parse_args().quick else 10_000_000
    columns = simulate(rows)
    table = pa.table(columns)
    options: dict[str, Any] = {"treatment": "arm", "control": 0, "outcome": "bought", "scores": "score"}
    options["progress"] = False
    times = {
        "Liftwood, a score": fastest(lambda: lw.evaluate(None, table, **options)),
        "Liftwood, a score and a policy": fastest(
            lambda: lw.evaluate(None, table, **options, policies="policy")
        ),
    }
    peer = None
    if find_spec("sklift"):
        from sklift.metrics import qini_auc_score

        warnings.simplefilter("ignore", FutureWarning)
        peer = fastest(lambda: qini_auc_score(columns["bought"], columns["score"], columns["arm"]))
        times["scikit-uplift, the Qini area"] = peer

    print(f"{rows:,} rows, 2 arms.{'' if peer else ' Install scikit-uplift to compare with it.'}\n")
    print("| Evaluation | Seconds | CPU seconds | Times as fast as scikit-uplift |")
    print("|---|--:|--:|--:|")
    for name, (clock, cpu) in times.items():
        print(f"| {name} | {clock:.3f} | {cpu:.3f} | {f'{peer[0] / clock:.1f}' if peer else '-'} |")


if __name__ == "__main__":
    main()
