"""Starting up, single rows, and how time and memory follow threads and rows."""

import hashlib
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import liftwood as lw
import native
import numpy as np
from measuring import best_of, duration, figure
from peer_forests import plain_forest
from scoring import forests
from shapes import ROLES, Shape, experiment, matrix_of


def latencies(sweep):
    def line(label, work, target, calls=1):
        seconds = best_of([work])[0][0] / calls
        sweep.line(label, duration(seconds), duration(target))
        sweep.aim(label, target / seconds, 1)

    sweep.table("Starting, and single rows", "", "Time", "Target")
    starts = {
        "`import liftwood`": ["-c", "import liftwood"],
        "`liftwood --help`": ["-m", "liftwood", "--help"],
    }
    for label, words in starts.items():
        line(label, partial(subprocess.check_output, [sys.executable, *words]), 0.3)

    shape = Shape(rows=2000)
    model, frame = forests(sweep, shape)[0], experiment(shape, sweep.seed)[shape.names]
    x, names = matrix_of(shape, frame), shape.names
    with tempfile.TemporaryDirectory() as folder:
        model.save(f"{folder}/m.lw")
        line("One row from C++", partial(native.Model(f"{folder}/m.lw").predict_rows, x), 2e-6, len(x))
    rows = np.split(x, len(x))
    line("One row from NumPy", lambda: [model.predict(row, columns=names) for row in rows], 20e-6, len(x))
    frames = [frame[i : i + 1] for i in range(200)]
    line("One row from pandas", lambda: [model.predict(row) for row in frames], 20e-6, len(frames))


def hashing(threads):
    """Work that shares nothing, to show what the machine gives two threads."""
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda _: hashlib.pbkdf2_hmac("sha512", b"a", b"b", 100_000), range(4)))


def works_on(sweep, shape, model):
    frame = experiment(sweep.sized(shape), sweep.seed)
    x = matrix_of(shape, frame)
    return {
        "Scoring from NumPy": lambda threads: model.predict(x, columns=shape.names, n_jobs=threads),
        "Scoring from pandas": lambda threads: model.predict(frame, n_jobs=threads),
        "A forest": lambda threads: plain_forest(shape, frame, threads),
        "The default method": lambda threads: lw.train(frame, **ROLES, exclude=[], n_jobs=threads),
    }


def growth(sweep):
    model = forests(sweep, Shape())[0]
    small, large = (works_on(sweep, Shape(rows=rows), model) for rows in (1_000_000, 10_000_000))
    header = ("", "Two threads over one", "Time at 10M rows over 1M", "MB at 1M", "MB at 10M")
    sweep.table("Threads and rows", *header)
    for name in filter(sweep.wants, small):
        works = [partial(small[name], 1), partial(small[name], 2), partial(large[name], 2)]
        (alone, _), (shared, held), (longer, held_then) = best_of(works, budget=2)
        sweep.line(name, f"{alone / shared:.2f}", figure(longer / shared), f"{held:.0f}", f"{held_then:.0f}")
        sweep.aim(f"{name}, two threads", alone / shared, 1.8)
        sweep.aim(f"{name}, ten times the rows", 11, longer / shared)
    (alone, _), (shared, _) = best_of([partial(hashing, 1), partial(hashing, 2)])
    sweep.line("Hashing, which shares nothing", f"{alone / shared:.2f}", "", "", "")


def run(sweep):
    if sweep.wants("Starting"):
        latencies(sweep)
    growth(sweep)
