import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from liftwood.simulation import simulate_campaign

_SIMULATED = simulate_campaign(3000, seed=1).table
# Repeated rows need their copies numbered across partitions.
CAMPAIGN = pa.concat_tables([_SIMULATED, _SIMULATED[:200]]).set_column(0, "customer", [np.arange(3200)])

ROLES = {"treatment": "offer", "control": "no offer", "outcome": "bought"}
FEATURES = ["days_since_order", "orders", "km_to_store", "age", "channel"]
TREES = {"method": "forest", "n_estimators": 4, "max_depth": 3, "adjust": False, "propensity": "constant"}
FOREST = {**ROLES, **TREES, "features": FEATURES}


def frame_of(spark, table, folder):
    pq.write_table(table, folder / "table.parquet")
    return spark.read.parquet(str(folder / "table.parquet"))


def rows_of(table):
    """Sorted rows of a DataFrame or a PyArrow table, as text, which tells NaN, null and -0.0 apart."""
    rows = zip(*table.to_pydict().values(), strict=True) if isinstance(table, pa.Table) else table.collect()
    return sorted(repr(tuple(row)) for row in rows)


def cached_datasets(spark):
    return spark.sparkContext._jsc.getPersistentRDDs().size()


def failing_once(frame, marker):
    """The same rows, but the first attempt at a task fails after it has given some."""

    def pass_on(batches):
        from pyspark import TaskContext

        for batch in batches:
            yield batch
            if TaskContext.get().attemptNumber() == 0 and TaskContext.get().partitionId() == 0:
                marker.touch()
                raise RuntimeError("a planned failure")

    return frame.mapInArrow(pass_on, frame.schema)
