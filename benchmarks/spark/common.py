"""The session, the data and the clock that the Spark benchmarks share."""

import os
import sys
import time
import warnings
from contextlib import contextmanager
from pathlib import Path

from pyspark.sql import SparkSession

MB = 1 << 20
ROLES = {"treatment": "arm", "control": 0, "outcome": "y"}
# 50 trees of depth 7, each on half the rows with all features.
FOREST = {"method": "forest", "n_estimators": 50, "max_depth": 7, "subsample": 0.5, "max_bins": 64}
FOREST |= {"honest": False, "adjust": False, "propensity": "constant", "min_samples_leaf": 20}


@contextmanager
def session(master="local[2]", settings=None):
    if master.startswith("local"):  # a cluster's executors must reach the driver, and have their own Python
        os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    warnings.simplefilter("ignore", FutureWarning)
    defaults = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.memory": "6g",
        "spark.log.level": "ERROR",
    }
    spark = SparkSession.builder.master(master).config(map=defaults | (settings or {})).getOrCreate()
    try:
        yield spark
    finally:
        spark.stop()


def names(features):
    return [f"x{i}" for i in range(features)]


def experiment(spark, rows, features=32, partitions=2, arms=4):
    """Equal arms, a 0/1 outcome, and uniform float64 features of which a tenth are missing."""
    draws = spark.range(rows, numPartitions=partitions).selectExpr(
        *(f"rand({1000 * i}) AS {name}" for i, name in enumerate(names(features), 2)),
        f"int({arms} * rand(0)) AS arm",
        "rand(1000) AS luck",
    )
    effect = "CASE arm WHEN 1 THEN 0.1 * int(x2 > 0.6) WHEN 2 THEN 0.15 * x3 * x4 - 0.04 ELSE 0 END"
    return draws.selectExpr(
        *(f"if({name} < 0.1, NULL, {name}) AS {name}" for name in names(features)),
        "arm",
        f"double(luck < 0.2 + 0.1 * x0 + {effect}) AS y",
    )


def even_boundaries(features, bins):
    """Equal shares of `experiment`'s values."""
    return {name: [0.1 + 0.9 * i / bins for i in range(1, bins)] for name in features}


def discarding(frame):
    """Work that computes every cell of the frame and keeps none."""
    return frame.write.format("noop").mode("append").save


def cached(frame):
    frame.cache().count()
    return frame


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best_times(works, repeats):
    """Each one's best time. They take turns, so that a warmer JVM favours none."""
    rounds = [[seconds(work) for work in works.values()] for _ in range(repeats)]
    return dict(zip(works, map(min, zip(*rounds, strict=True)), strict=True))


def process_bytes(process, kind):
    """One of Linux's measures of a process's memory."""
    return 1024 * int(Path(f"/proc/{process}/status").read_text().split(f"{kind}:")[1].split()[0])


def print_table(title, header, rows):
    lines = [header, ["---"] * len(header), *rows]
    print(f"\n{title}\n", *(f"| {' | '.join(map(str, line))} |" for line in lines), sep="\n", flush=True)
