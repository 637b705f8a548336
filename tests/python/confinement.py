"""Runs a function in a process of its own, where limits and signals cannot harm the tests."""

import multiprocessing
import re
import resource
import warnings
from pathlib import Path

import pyarrow as pa

# A fork of a server that has only imported starts at once, and inherits no test's threads or memory.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(["liftwood.cli", "liftwood.report", "pandas", "pyarrow.parquet", "pytest"])


def cap(kind, most):
    resource.setrlimit(kind, (most, resource.getrlimit(kind)[1]))


def cap_memory_and_time(megabytes, seconds):
    """From now on. Past the first, allocation fails; past the second, in processor time, the process dies."""
    pa.set_memory_pool(pa.system_memory_pool())  # the others reserve a gigabyte before they use any
    used = int(re.search(r"VmData:\s*(\d+) kB", Path("/proc/self/status").read_text())[1]) << 10
    cap(resource.RLIMIT_DATA, used + (megabytes << 20))
    cap(resource.RLIMIT_CPU, int(sum(resource.getrusage(resource.RUSAGE_SELF)[:2])) + 1 + seconds)


def _answer(pipe, function, arguments):
    warnings.simplefilter("ignore")
    cap(resource.RLIMIT_CORE, 0)
    try:
        pipe.send(function(*arguments))
    except BaseException as error:
        pipe.send(error)


def confined(function, *arguments):
    """What the function returns or raises; or, if its process dies, minus the number of the signal."""
    ours, theirs = _PROCESSES.Pipe()
    process = _PROCESSES.Process(target=_answer, args=(theirs, function, arguments))
    process.start()
    theirs.close()
    try:
        assert ours.poll(300), "the process hangs"
        return ours.recv()
    except EOFError:
        process.join()
        return process.exitcode
    finally:
        process.kill()
        process.join()
        ours.close()
