"""What scoring meets in a DataFrame. Counts are a query's result, so a task that runs twice counts once."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions

from liftwood.model import Model
from liftwood.scoring import BatchScorer
from liftwood.spark import columns
from liftwood.spark.scoring import columns_to_score, refuse_unscorable
from liftwood.spark.session import task_threads
from liftwood.spark.shipping import ship
from liftwood.spark.steps import Rename
from liftwood.spark.table import SparkTable


@dataclass(frozen=True)
class Diagnostics:
    rows: int
    recommended: dict[Any, int]
    """Rows by arm."""
    new_categories: dict[str, int]
    """By feature, the rows whose category training never met. Features with none are left out."""
    missing_rates: dict[str, float]
    """By feature, the share of rows that are null or NaN."""


def diagnose(model: Model, frame: Any) -> Diagnostics:
    """Scores the frame in one pass, and warns of new categories as a local `transform` does."""
    table = frame if isinstance(frame, SparkTable) else SparkTable(frame)
    table.refuse_stream()
    refuse_unscorable(model, table)
    names, features, arms = columns_to_score(model), model.features, model.arms
    shipped = ship(model, table.spark)

    def count(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        scorer = BatchScorer(shipped.open(), threads=task_threads())
        missing = np.zeros(len(features), np.int64)
        for batch in Rename(names)(batches):
            scorer.score(batch)
            missing += [pc.is_null(batch[name], nan_is_null=True).true_count for name in features]
        new = [scorer.new_categories[feature] for feature in range(len(features))]
        rows = np.concatenate([scorer.recommended, new, missing]).astype(np.int64)
        yield pa.RecordBatch.from_pydict({"counter": np.arange(len(rows), dtype=np.int64), "rows": rows})

    parts = columns.chosen(table.frame, table.positions(names)).mapInArrow(count, "counter long, rows long")
    totals = dict(parts.groupBy("counter").agg(functions.sum("rows")).collect())
    counts = (totals.get(counter, 0) for counter in range(len(arms) + 2 * len(features)))
    recommended = {arm: next(counts) for arm in arms}
    new = {feature: rows for feature in range(len(features)) if (rows := next(counts))}
    rows = sum(recommended.values())
    model.warn_of_new_categories(new)
    return Diagnostics(
        rows=rows,
        recommended=recommended,
        new_categories={features[feature]: rows for feature, rows in new.items()},
        missing_rates={name: next(counts) / max(rows, 1) for name in features},
    )
