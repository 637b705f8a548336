"""Forest training beside LightGBM's `rf` mode and causalml, and its memory. `--quick` uses fewer rows."""

import multiprocessing
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import liftwood as lw
import lightgbm as lgb
import numpy as np
from timing import ROLES, THREADS, best_seconds, experiment, print_header, print_row

ROWS = 100_000 if "--quick" in sys.argv else 1_000_000
PLAIN = {"method": "forest", "honest": False, "adjust": False, "propensity": "constant", "n_jobs": THREADS}


def forest(table, trees=50, depth=7, **more):
    return lw.train(
        table, **ROLES, exclude=[], n_estimators=trees, max_depth=depth, min_samples_leaf=20, **PLAIN | more
    )


def compare(label, rows, features=32, arms=4, trees=50, depth=7, missing=0.1, repeats=1):
    x, frame = experiment(rows, features, arms, missing)
    settings = {
        "boosting": "rf",
        "bagging_fraction": 0.5,
        "bagging_freq": 1,
        "max_depth": depth,
        "verbose": -1,
    }
    settings |= {"num_leaves": 2**depth, "num_threads": THREADS}
    ours, theirs = best_seconds(
        lambda: forest(frame, trees, depth),
        lambda: lgb.train(settings, lgb.Dataset(x, frame.y), trees),
        repeats=repeats,
    )
    print_row(label, ours, theirs, theirs / ours)


def compare_with_causalml(rows):
    from causalml.inference.tree import UpliftRandomForestClassifier

    x, frame = experiment(rows)
    peer = UpliftRandomForestClassifier(
        control_name="control",
        n_estimators=50,
        max_depth=7,
        min_samples_leaf=20,
        max_features=16,
        n_jobs=THREADS,
    )
    (ours,) = best_seconds(lambda: forest(frame))
    filled, arms = np.nan_to_num(x, nan=-9), frame.arm.to_numpy(str)
    (theirs,) = best_seconds(lambda: peer.fit(filled, y=frame.y.to_numpy(int), treatment=arms), repeats=1)
    print_row(f"{rows:,} rows, against causalml {version('causalml')}", ours, theirs, theirs / ours)


def kilobytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field))


def megabytes_added(path, in_memory, default):
    """The peak resident memory that training adds to a new process. Linux only."""
    import pyarrow.parquet as pq

    table = pq.read_table(path) if in_memory else path
    forest(experiment(2000)[1])
    Path("/proc/self/clear_refs").write_text("5")
    before = kilobytes("VmRSS")
    lw.train(table, **ROLES, exclude=[], n_jobs=THREADS) if default else forest(table, trees=8)
    return (kilobytes("VmHWM") - before) / 1000


def memory():
    print_header(
        "Rows x 32 features", "From memory, MB", "From Parquet", "2 B a cell + 64 B a row", "Default method"
    )
    for rows in (ROWS, 4 * ROWS):
        with tempfile.TemporaryDirectory() as folder:
            path = f"{folder}/rows.parquet"
            experiment(rows)[1].to_parquet(path)
            cases = [(path, True, False), (path, False, False), (path, True, True)]
            with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
                held, streamed, default = pool.starmap(megabytes_added, cases, chunksize=1)
        print_row(f"{rows:,}", held, streamed, rows * (2 * 32 + 64) / 1e6, default)


if __name__ == "__main__":
    print(f"LightGBM {lgb.__version__}, {THREADS} threads")
    print_header("Shape", "Liftwood, s", "Peer", "Ratio")
    compare(f"{ROWS:,} rows, 32 features, 4 arms, 50 trees of depth 7", ROWS, repeats=3)
    compare("1,000 rows", 1000, repeats=3)
    compare(f"{ROWS:,} rows, 5 features, 2 arms, depth 3", ROWS, features=5, arms=2, depth=3)
    compare("10,000 rows, 2,000 features, 10 trees", 10_000, features=2000, trees=10)
    compare("100,000 rows, depth 14", 100_000, depth=14)
    compare("100,000 rows, 32 arms", 100_000, arms=32)
    compare("100,000 rows, 90% missing", 100_000, missing=0.9)
    compare_with_causalml(ROWS // 10)
    memory()
