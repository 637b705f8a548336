"""Memory, the interpreter's lock, and the choice of instruction set."""

import os
import subprocess
import sys
import threading

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from experiments import experiment, fit
from liftwood import _core

TRAIN_AND_SCORE = """
import pyarrow as pa, liftwood as lw
from liftwood.file_scoring import score_file
model = lw.train("t.parquet", treatment="arm", control=0, outcome="y", exclude=[], method="tree", max_depth=1)
score_file(model, lw.read("t.parquet"), "out.parquet")
print(pa.default_memory_pool().max_memory())
"""


def python(code, **options):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)


def test_a_parquet_file_is_never_held_whole(tmp_path):
    rows, groups = np.arange(50_000), 40
    group = pa.table({"arm": rows % 2, "y": rows % 3} | {f"x{i}": np.full(len(rows), 0.5) for i in range(14)})
    with pq.ParquetWriter(tmp_path / "t.parquet", group.schema) as writer:
        for _ in range(groups):
            writer.write_table(group)
    assert int(python(TRAIN_AND_SCORE, cwd=tmp_path, check=True).stdout) < groups * group.nbytes / 2


def test_other_threads_run_while_rows_are_scored():
    model, rows = fit(experiment(), features=["x"]), np.zeros((20_000, 1))
    may_run, has_run = threading.Event(), []
    other = threading.Thread(target=lambda: may_run.wait() and has_run.append(True))
    other.start()
    outcomes, interval = np.empty((len(rows), 3)), sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so the other thread gets the lock only if it is given up
    try:
        may_run.set()
        for _ in range(10_000):
            if not has_run:
                model.core.predict((rows, [0]), outcomes, 1)
        assert has_run
    finally:
        sys.setswitchinterval(interval)
        other.join()


@pytest.mark.parametrize("name", ["portable", "abacus"])
def test_the_environment_names_the_instruction_set(name):
    code = "from liftwood import _core; print(_core.instruction_set())"
    result = python(code, env=os.environ | {"LIFTWOOD_ISA": name})
    assert result.stdout.strip() == name if name in _core.instruction_sets() else name in result.stderr
