"""Times Liftwood and its peers in turn, prints a line for each case, and ranks the gaps."""

import ctypes
import re
import subprocess
import sys
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa

ROUNDS = 3
# Runs a module as `python -m` does, and then prints its peak memory.
_MEASURED_COMMAND = """
import atexit, runpy, sys
atexit.register(lambda: print(open("/proc/self/status").read(), file=sys.stderr))
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""


def _megabytes(name, status=None):
    status = status or Path("/proc/self/status").read_text()
    return int(re.search(rf"{name}:\s*(\d+)", status)[1]) / 1000


@dataclass
class Command:
    """A new process. Its memory is all that it held, where a function's is what it added."""

    words: list
    megabytes: float = 0

    def __call__(self):
        words = [sys.executable, "-c", _MEASURED_COMMAND, *map(str, self.words)]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(done.stderr)
        self.megabytes = _megabytes("VmHWM", done.stderr)


def seconds_of(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def first_run(work):
    """Seconds, and the peak resident megabytes that the work added. Linux only."""
    pa.default_memory_pool().release_unused()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _megabytes("VmRSS")
    seconds = seconds_of(work)
    return seconds, work.megabytes if isinstance(work, Command) else _megabytes("VmHWM") - before


def best_of(works, budget=1.0):
    """Each one's best seconds and its memory. They take turns until each has had its budget of seconds."""
    runs = [first_run(work) for work in works]
    times = [[seconds] for seconds, _ in runs]
    for _ in range(ROUNDS):
        for work, taken in zip(works, times, strict=True):
            if sum(taken) > 3 * budget:
                continue
            time.sleep(0.02)  # OpenMP's threads spin for a while after a peer's call
            taken.append(seconds_of(work))
            taken += [seconds_of(work) for _ in range(min(200, int(0.05 * budget / taken[-1])))]
    return [(min(taken), megabytes) for taken, (_, megabytes) in zip(times, runs, strict=True)]


def duration(seconds):
    unit, scale = next(
        pair for pair in (("s", 1), ("ms", 1e3), ("µs", 1e6), ("ns", 1e9)) if seconds * pair[1] >= 1
    )
    return f"{figure(seconds * scale)} {unit}"


def figure(value):
    return f"{float(f'{value:.2g}' if value < 10 else f'{value:.3g}'):,g}"


@dataclass
class Sweep:
    threads: int
    seed: int
    shrink: int
    only: str
    gaps: list = field(default_factory=list)
    _title: str = ""

    def wants(self, label):
        return re.search(self.only, str(label)) is not None

    def sized(self, shape):
        return replace(shape, rows=max(min(shape.rows, 2000), shape.rows // self.shrink))

    def table(self, title, *header):
        self._title = title
        header = header or ("", "Liftwood", "MB", "Fastest peer", "", "MB", "Speed over it")
        print(f"\n### {title}\n\n| {' | '.join(header)} |\n|---{'|--:' * (len(header) - 1)}|")

    def line(self, *cells):
        print(f"| {' | '.join(map(str, cells))} |", flush=True)

    def aim(self, label, result, target):
        """Notes how far a result, of which more is better, is from its target."""
        self.gaps.append((result / target, f"{self._title}: {label}"))

    def compare(self, label, ours, peers, target=2.0, beside=None):
        """`beside` is a peer with a column and a target of its own. Returns the speed over each peer."""
        (seconds, megabytes), *theirs = best_of([ours, *peers.values()])
        cells = [label, duration(seconds), f"{megabytes:.0f}"]
        ratios = {name: each / seconds for name, (each, _) in zip(peers, theirs, strict=True)}
        if peers:
            name, (fastest, held) = min(zip(peers, theirs, strict=True), key=lambda pair: pair[1])
            cells += [name, duration(fastest), f"{held:.0f}", figure(ratios[name])]
            if target:
                self.aim(f"{label}, against {name}", ratios[name], target)
        if beside:
            name, target = beside
            cells.append(figure(ratios[name]))
            if target:
                self.aim(f"{label}, against {name}", ratios[name], target)
        self.line(*cells, *[""] * (7 - len(cells)))
        return ratios

    def print_gaps(self):
        worst = sorted(set(self.gaps))[:15]
        self.table("The worst gaps", "", "Share of the target")
        for share, label in worst:
            self.line(label, f"{share:.2f}")
