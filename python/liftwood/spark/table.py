"""A Spark DataFrame as a table that the core can run jobs on."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NoReturn

from liftwood import _core
from liftwood.errors import LiftwoodError
from liftwood.spark import columns as spark_columns
from liftwood.spark import session
from liftwood.spark.jobs import Jobs, Stage
from liftwood.spark.steps import Rename
from liftwood.tables import Table

# Each task that reads the table sends a full set of tallies, so few are better; two waves even them out.
_READERS_PER_CORE = 2


class ClusterTable(Table):
    """Rows that only executors see."""

    def __init__(self, spark: Any) -> None:
        self.spark = spark

    @cached_property
    def capacity(self) -> tuple[int, int]:  # type: ignore[override]
        return session.tasks_at_once(self.spark), session.task_bytes(self.spark)

    @cached_property
    def _jobs(self) -> Jobs:
        return Jobs(self.source, self.capacity[0])

    @abstractmethod
    def source(self, columns: list[str]) -> Stage:
        """A stage that gives batches of these columns."""

    @abstractmethod
    def as_spark_table(self) -> "SparkTable":
        """The same rows in a DataFrame."""

    def collect(self, job: _core.Job) -> list[tuple[int, bytes]]:
        return self._jobs.collect(job)

    def keep(self, job: _core.Job) -> int:
        return self._jobs.keep(job)

    def release(self, dataset: int) -> None:
        self._jobs.release(dataset)

    def batches(self, columns: list[str]) -> NoReturn:
        raise LiftwoodError("This would bring a whole Spark table to the driver. Give it a local sample.")

    def with_columns(self, added: Any) -> NoReturn:
        self.batches([])


class SparkTable(ClusterTable):
    """`names` are those that Liftwood knows the frame's columns by, if not their own."""

    def __init__(self, frame: Any, names: Sequence[str] | None = None) -> None:
        super().__init__(frame.sparkSession)
        self.frame = frame
        self.fields = frame.schema.fields
        self.names = [field.name for field in self.fields] if names is None else list(names)

    def as_spark_table(self) -> "SparkTable":
        return self

    def arrow_types(self, columns: Sequence[str]) -> list[Any]:
        """Refuses a column that is absent, or of a type that cannot be read."""
        positions = self.positions(columns)
        return [spark_columns.readable_type(self.names[i], self.fields[i].dataType) for i in positions]

    def holds_text(self, column: str) -> bool:
        return spark_columns.is_text(self.arrow_types([column])[0])

    def refuse_stream(self) -> None:
        if self.frame.isStreaming:
            raise LiftwoodError("This needs all the rows, and a stream has no end. Only transform takes one.")

    def source(self, columns: list[str]) -> Stage:
        self.refuse_stream()
        self.arrow_types(columns)
        frame = spark_columns.chosen(self.frame, self.positions(columns))
        return Stage(frame.coalesce(_READERS_PER_CORE * self.capacity[0]), (Rename(columns),))
