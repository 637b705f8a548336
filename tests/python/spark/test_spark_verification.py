import datetime as dt

import liftwood as lw
import pyarrow as pa
import pyspark
import pytest
from liftwood import perturbations
from liftwood.verification import CHECKS
from spark_support import CAMPAIGN, FOREST, ROLES, frame_of

TREE = {**ROLES, "method": "tree", "max_depth": 2, "max_bins": 8, "id": "customer"}


def keep_one_spark_run(monkeypatch, position):
    """Each run takes a dozen jobs."""
    every = perturbations.on_spark
    monkeypatch.setattr(perturbations, "on_spark", lambda *a, **k: [every(*a, **k)[position]])


@pytest.mark.skipif(pyspark.__version__ < "4", reason="Spark takes Arrow tables from 4.0")
def test_a_local_table_gives_the_same_bits_on_spark(spark, monkeypatch):
    keep_one_spark_run(monkeypatch, 5)
    moments = [dt.datetime(2025, 1, 1) + dt.timedelta(hours=row) for row in range(len(CAMPAIGN))]
    table = CAMPAIGN.append_column("joined.at", [moments]).append_column(
        "small", [pa.array([1, 2] * 1600, "uint8")]
    )
    result = lw.verify(table, spark=spark, **TREE, features=["joined.at", "small", "age", "channel"])
    assert result, str(result)
    assert [run.mismatches for run in result.runs if "Spark" in run.name] == [dict.fromkeys(CHECKS, 0)]


def test_a_dataframe_passes_and_a_partitioning_that_alters_rows_fails(spark, tmp_path, monkeypatch):
    keep_one_spark_run(monkeypatch, 4)
    sound = perturbations.on_spark
    aged = perturbations.Perturbation("aged", lambda frame: frame.withColumn("age", 100 - frame["age"]))
    monkeypatch.setattr(perturbations, "on_spark", lambda *a, **k: [*sound(*a, **k), aged])
    result = lw.verify(frame_of(spark, CAMPAIGN, tmp_path), **TREE, features=["age", "channel"])
    assert [run.passed for run in result.runs] == [True, True, False]
    assert result.runs[-1].mismatches["boundaries"] == 1


def test_diff_counts_on_a_dataframe_what_it_counts_locally(spark, tmp_path):
    a, b = (lw.train(CAMPAIGN, **FOREST, random_state=seed) for seed in (0, 1))
    assert lw.diff(a, b, CAMPAIGN).changed > 0
    assert lw.diff(a, b, frame_of(spark, CAMPAIGN, tmp_path)) == lw.diff(a, b, CAMPAIGN)
