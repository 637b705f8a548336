"""What a piece of work costs the driver."""

import ctypes
import gc
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
from spark.common import process_bytes


def _restart_peak():
    """Memory that earlier work freed would hide this work's, so it goes back to the system. Linux only."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")


def _result_bytes(context, group):
    scheduler, tracker = context._jsc.sc(), context.statusTracker()
    scheduler.listenerBus().waitUntilEmpty()
    stages = {stage for job in tracker.getJobIdsForGroup(group) for stage in tracker.getJobInfo(job).stageIds}
    return sum(scheduler.statusStore().lastStageAttempt(stage).resultSize() for stage in stages)


def driver_cost(spark, work):
    """The bytes that tasks send to the driver's JVM, and the most that its Python process grows by."""
    group = uuid4().hex
    spark.sparkContext.setJobGroup(group, "the driver's memory")
    _restart_peak()
    before = process_bytes("self", "VmRSS")
    work()
    grown = process_bytes("self", "VmHWM") - before
    return _result_bytes(spark.sparkContext, group), max(0, grown)
