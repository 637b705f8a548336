"""Other ways to present the same rows, none of which may change a model or a score."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from liftwood import _core
from liftwood.errors import LiftwoodError
from liftwood.tables import Table
from liftwood.tables.arrow import ArrowTable, to_arrow
from liftwood.tables.base import batch_arrays

_MOVABLE_TYPES = {"halffloat": pa.float32(), "string": pa.large_string(), "binary": pa.large_binary()}
_SPARK_TYPES = {
    "null": "double",
    "uint8": "int16",
    "uint16": "int32",
    "uint32": "int64",
}


@dataclass(frozen=True)
class Perturbation:
    name: str
    arrange: Callable[[Any], Any] = lambda table: table
    """Keeps every row whole, whatever columns it has."""
    n_jobs: int | None = None
    instruction_set: str | None = None
    backend: str | None = None

    @contextmanager
    def in_force(self) -> Iterator[None]:
        before = _core.instruction_set()
        _core.use_instruction_set(self.instruction_set or before)
        try:
            yield
        finally:
            _core.use_instruction_set(before)


def _movable(array: pa.Array) -> pa.Array:
    """The same values in a type whose rows Arrow can reorder, however many there are."""
    if isinstance(array, pa.DictionaryArray):
        return _movable(array.dictionary).take(array.indices)
    if isinstance(array, pa.ExtensionArray):
        return _movable(array.storage)
    return array.cast(_MOVABLE_TYPES.get(str(array.type).removesuffix("_view"), array.type))


def in_memory(table: Table, columns: list[str]) -> pa.Table:
    def table_of(batch: Any) -> pa.Table:
        arrays = [
            _movable(to_arrow(*column)) for column in zip(batch_arrays(batch, columns), columns, strict=True)
        ]
        return pa.table(arrays, names=columns)

    return pa.concat_tables(map(table_of, table.batches(columns)))


def _shuffled(table: pa.Table) -> pa.Table:
    return table.take(np.random.default_rng(0).permutation(len(table)))


class _InSmallBatches(ArrowTable):
    def batches(self, columns: list[str]) -> Iterator[pa.RecordBatch]:
        for batch in super().batches(columns):
            yield from (batch.slice(start, 251) for start in range(0, len(batch), 251))


def in_one_process(treatment: str, outcome: str) -> list[Perturbation]:
    descending = [(treatment, "descending"), (outcome, "descending")]
    others = [name for name in _core.instruction_sets() if name != _core.instruction_set()]
    return [
        Perturbation("rows shuffled", _shuffled),
        Perturbation("rows sorted by arm, outcome", lambda table: table.sort_by(descending)),
        Perturbation("columns reversed", lambda table: table.select(table.column_names[::-1])),
        Perturbation("batches of 251 rows", _InSmallBatches),
        Perturbation("1 thread", n_jobs=1),
        Perturbation("7 threads", n_jobs=7),
        *(Perturbation(f"{name} instructions", instruction_set=name) for name in others),
    ]


def _for_spark(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Spark lacks some types, and would read a timestamp without a zone in the session's."""
    kind = _SPARK_TYPES.get(str(column.type), column.type)
    if pa.types.is_timestamp(column.type) or pa.types.is_date64(column.type):
        kind = pa.timestamp("us", "UTC")
    elif pa.types.is_uint64(column.type):
        kind = pa.decimal128(20)
    elif pa.types.is_fixed_size_binary(column.type):
        kind = pa.binary()
    try:
        return column.cast(kind)
    except pa.ArrowException as error:
        raise LiftwoodError(f'Spark cannot hold column "{name}" exactly: {error}') from error


def on_spark(spark: Any, treatment: str, outcome: str, *, from_memory: bool) -> list[Perturbation]:
    """The paper's three kinds, repartition, coalesce and shuffle, scored by each backend in turn."""
    from pyspark.sql import functions

    from liftwood.spark.columns import by_name
    from liftwood.spark.session import release_of

    if from_memory and release_of(spark) < (4, 0):
        raise LiftwoodError("Before 4.0 Spark cannot take a local table exactly. Give a Spark DataFrame.")

    def frame_of(table: Any) -> Any:
        if not from_memory:
            return table
        return spark.createDataFrame(
            pa.table({name: _for_spark(name, table[name]) for name in table.column_names})
        )

    arrangements: dict[str, Callable[[Any], Any]] = {
        "repartition(3)": lambda frame: frame.repartition(3),
        "repartition(17)": lambda frame: frame.repartition(17),
        "coalesce(1)": lambda frame: frame.coalesce(1),
        "partitioned by arm": lambda frame: frame.repartition(5, by_name(treatment)),
        "shuffled": lambda frame: frame.orderBy(functions.rand(0)),
        "sorted, columns reversed": lambda frame: frame.sortWithinPartitions(by_name(outcome)).select(
            *map(by_name, reversed(frame.columns))
        ),
    }
    backends = ["arrow", "pandas", *(["udf"] if release_of(spark) >= (4, 1) else [])]

    def perturbation(index: int, name: str) -> Perturbation:
        backend = backends[index % len(backends)]
        return Perturbation(
            f"Spark {name}, {backend}", lambda table: arrangements[name](frame_of(table)), backend=backend
        )

    return [perturbation(*each) for each in enumerate(arrangements)]
