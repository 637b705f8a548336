"""Contributions of a Spark DataFrame's rows, worked out on the executors."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa

from liftwood.explanation.rows import RowExplainer
from liftwood.model import Model
from liftwood.spark.backends import Addition, Compute, add_columns
from liftwood.spark.session import task_threads
from liftwood.spark.shipping import ShippedModel, ship
from liftwood.spark.table import SparkTable
from liftwood.tables import Table


@contextmanager
def _explaining(shipped: ShippedModel, outcomes: bool) -> Iterator[Compute]:
    model = shipped.open()
    rows = RowExplainer(model, outcomes=outcomes, threads=task_threads())
    yield lambda inputs: rows.score(pa.RecordBatch.from_arrays(inputs, model.features)).columns
    model.warn_of_new_categories(rows.new_categories)


def with_contributions(model: Model, table: Table, added: pa.Schema, *, outcomes: bool) -> Any:
    assert isinstance(table, SparkTable)
    table.arrow_types(model.features)
    start = partial(_explaining, ship(model, table.spark), outcomes)
    return add_columns(table.frame, Addition(table.positions(model.features), added, start), None)
