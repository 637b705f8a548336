"""`Model.transform` on a DataFrame, by each of the three ways that Spark has to call Python on batches."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import pyarrow as pa
from pyspark.sql import functions, types

from liftwood.errors import LiftwoodError
from liftwood.model import Model
from liftwood.scoring import BatchScorer
from liftwood.spark import columns
from liftwood.spark.pandas_carriers import Packing
from liftwood.spark.session import release_of, task_threads
from liftwood.spark.shipping import ShippedModel, ship
from liftwood.spark.table import SparkTable
from liftwood.tables import Table


def columns_to_score(model: Model) -> list[str]:
    return list(dict.fromkeys(getattr(BatchScorer(model), "columns", model.features)))


@dataclass(frozen=True)
class _Scoring:
    """What a task needs. It holds no DataFrame, so it can be pickled."""

    model: ShippedModel
    names: list[str]
    positions: list[int]
    added: pa.Schema

    def each(
        self, items: Iterable[Any], inputs: Callable[[Any], list[pa.Array]]
    ) -> Iterator[tuple[Any, list[pa.Array]]]:
        """Each item with its new columns."""
        model = self.model.open()
        scorer = BatchScorer(model, threads=task_threads())
        for item in items:
            yield item, scorer.score(pa.RecordBatch.from_arrays(inputs(item), self.names)).columns
        model.warn_of_new_categories(scorer.new_categories)

    def fields(self) -> list[types.StructField]:
        return columns.spark_fields(self.added)


def _through_arrow(frame: Any, scoring: _Scoring) -> Any:
    schema = columns.numbered_fields([*frame.schema.fields, *scoring.fields()])
    names = schema.names

    def liftwood_scores(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch, added in scoring.each(batches, lambda batch: [batch[i] for i in scoring.positions]):
            yield pa.RecordBatch.from_arrays([*batch.columns, *added], names)

    scored = columns.by_position(frame).mapInArrow(liftwood_scores, schema)
    return scored.toDF(*frame.columns, *scoring.added.names)


def _through_pandas(frame: Any, scoring: _Scoring) -> Any:
    fields = frame.schema.fields
    packing = Packing(fields, range(len(fields)), returns=True)
    packed = columns.by_position(columns.by_position(frame).selectExpr(*packing.expressions))
    schema = columns.numbered_fields([*packed.schema.fields, *scoring.fields()])
    added_names = schema.names[len(packing.expressions) :]

    def inputs(batch: Any) -> list[pa.Array]:
        return packing.to_arrow([series for _, series in batch.items()], scoring.positions)

    def liftwood_scores(batches: Iterable[Any]) -> Iterator[Any]:
        import pandas as pd

        for batch, added in scoring.each(batches, inputs):
            yield pd.concat([batch, pa.table(added, added_names).to_pandas().set_axis(batch.index)], axis=1)

    names = iter(schema.names)
    own = [
        functions.expr(carrier.unpacked(names)).alias(field.name, metadata=field.metadata)
        for carrier, field in zip(packing.carriers.values(), fields, strict=True)
    ]
    new = [functions.col(name).alias(final) for name, final in zip(names, scoring.added.names, strict=True)]
    return packed.mapInPandas(liftwood_scores, schema).select(*own, *new)


def _arguments(batch: Any) -> list[Any]:
    """Spark gives a function of one column that column, and not a tuple."""
    return list(batch) if isinstance(batch, tuple) else [batch]


def _arrow_call(frame: Any, scoring: _Scoring, result: types.StructType) -> tuple[Any, Any]:
    names = result.names

    def liftwood_scores(batches: Iterator[tuple[pa.Array, ...]]) -> Iterator[pa.Array]:
        return (pa.StructArray.from_arrays(added, names) for _, added in scoring.each(batches, _arguments))

    source, arguments = columns.addressable(frame, scoring.positions)
    declare: Any = functions.arrow_udf
    return source, declare(liftwood_scores, result)(*arguments)


def _pandas_call(frame: Any, scoring: _Scoring, result: types.StructType) -> tuple[Any, Any]:
    import pandas as pd

    names = result.names
    packing = Packing(frame.schema.fields, scoring.positions, returns=False)

    def liftwood_scores(batches: Iterator[tuple[pd.Series, ...]]) -> Iterator[pd.DataFrame]:
        scored = scoring.each(batches, lambda batch: packing.to_arrow(_arguments(batch), scoring.positions))
        return (pa.table(added, names).to_pandas() for _, added in scored)

    declare: Any = functions.pandas_udf
    call = declare(liftwood_scores, result)(*map(functions.expr, packing.expressions))
    return columns.by_position(frame), call


def _has_arrow_udf(spark: Any) -> bool:
    return hasattr(functions, "arrow_udf") and release_of(spark) >= (4, 1)


def _through_udf(frame: Any, scoring: _Scoring) -> Any:
    result = columns.numbered_fields(scoring.fields())
    source, call = (_arrow_call if _has_arrow_udf(frame.sparkSession) else _pandas_call)(frame, scoring, result)
    held = f"liftwood_{uuid4().hex}"
    pairs = zip(result.names, scoring.added.names, strict=True)
    new = [functions.col(held)[part].alias(name) for part, name in pairs]
    scored = source.select("*", call.alias(held)).select("*", *new).drop(held)
    return scored if source is frame else scored.toDF(*frame.columns, *scoring.added.names)


_BACKENDS = {"arrow": _through_arrow, "pandas": _through_pandas, "udf": _through_udf}


def refuse_unscorable(model: Model, table: SparkTable) -> None:
    """Raises on the driver, at once, what every task would raise later."""
    table.arrow_types(columns_to_score(model))
    kinds = {feature["name"]: feature["kind"] for feature in model.manifest["features"]}
    for (name, kind), given in zip(kinds.items(), table.arrow_types(list(kinds)), strict=True):
        if kind == "empty" or pa.types.is_null(given) or columns.is_text(given) == (kind == "category"):
            continue
        # A column with no value in it may have any type, so the verdict needs one. A stream has none yet.
        if not table.frame.isStreaming:
            for (value,) in columns.chosen(table.frame, table.positions([name])).dropna().take(1):
                model.predict({**{each: pa.nulls(1) for each in kinds}, name: pa.array([value], given)})


def transform(model: Model, table: Table, *, prefix: str = "", backend: str | None = None) -> Any:
    assert isinstance(table, SparkTable)
    if backend is None:
        backend = "udf" if _has_arrow_udf(table.spark) else "arrow"
    if backend not in _BACKENDS:
        raise LiftwoodError(f'backend must be "arrow", "pandas" or "udf", not {backend!r}.')
    scorer = BatchScorer(model, prefix=prefix)
    scorer.refuse_clash(table.frame.columns, ignore_case=True)
    refuse_unscorable(model, table)
    names = columns_to_score(model)
    scoring = _Scoring(ship(model, table.spark), names, table.positions(names), scorer.schema)
    return _BACKENDS[backend](table.frame, scoring)
