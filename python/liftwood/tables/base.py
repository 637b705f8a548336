"""What the core needs of a table."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from liftwood import _core
from liftwood.errors import LiftwoodError

ColumnTypes = Mapping[str, Sequence[str]]
"""The `columns` to be read, and which of them are `numbers`, `labels` or `texts`.

Of a model's numbers, some may be known to be `dates` or `not_dates`."""


class Table(ABC):
    """A table in this process; or one on a cluster, which has a `capacity` and runs `_core.Job`s."""

    names: list[str]
    needs_types = False
    capacity: tuple[int, int] | None = None
    """On a cluster: the tasks that run at once, and the bytes that each can hold."""

    def expect_names(self, names: Iterable[str]) -> None:  # noqa: B027
        """Lets a file answer to these names where it spells them in another letter case."""

    def expect_types(self, types: ColumnTypes) -> None:  # noqa: B027
        """Comes before any reading, for files whose cells have no types of their own."""

    @abstractmethod
    def batches(self, columns: list[str]) -> Iterable[Any]:
        """The columns, which may repeat, in batches that the core takes (see `batch_rows`)."""

    def row_count(self) -> int | None:
        """None if it is not known without reading."""
        return None

    @abstractmethod
    def with_columns(self, added: Any) -> Any:
        """The user's table, of the same kind, with the columns of a PyArrow table after its own."""

    def refuse_clash(self, added: Iterable[str]) -> None:
        """Spark's names ignore case."""
        refuse_clash(self.names, added, ignore_case=bool(self.capacity))

    def positions(self, columns: Iterable[str]) -> list[int]:
        return _core.find_columns(self.names, list(columns))


def batch_rows(batch: Any) -> int:
    """A batch is an Arrow record batch, (matrix, positions) or (rows, arrays)."""
    if not isinstance(batch, tuple):
        return len(batch)
    return batch[0] if isinstance(batch[0], int) else len(batch[0])


def batch_arrays(batch: Any, columns: Sequence[str]) -> list[Any]:
    """The columns that the batch was asked for, one by one."""
    if not isinstance(batch, tuple):
        return [batch.column(name) for name in columns]
    first, parts = batch
    return list(parts) if isinstance(first, int) else [first[:, position] for position in parts]


def refuse_clash(existing: Iterable[str], added: Iterable[str], *, ignore_case: bool = False) -> None:
    fold = str.lower if ignore_case else str
    taken = set(map(fold, existing))
    for name in added:
        if fold(name) in taken:
            raise LiftwoodError(
                f'The table already has a column "{name}". Give the new ones a prefix (prefix=, --prefix).'
            )
