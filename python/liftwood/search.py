"""The best single split of a table."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from liftwood import _core
from liftwood.parameters import thread_count
from liftwood.progress import Reporter, reporting
from liftwood.training import prepare


@dataclass(frozen=True)
class Split:
    feature: str
    bin: int
    """The boundary's index from 0, or the number of categories that go left."""
    threshold: float | None
    """`x <= threshold` goes left. None for categories."""
    missing: Literal["left", "right"]
    score: float
    """NaN if a side lacks an arm."""
    valid: bool
    categories: list[str] | None
    """Those that go left."""
    other_left: bool
    """Whether the categories outside the vocabulary go left."""
    left_rows: int
    right_rows: int


def _search(
    table: Any,
    all_candidates: bool,
    /,
    *,
    columns: Sequence[str] | None = None,
    progress: bool | Reporter | None = None,
    **parameters: Any,
) -> list[tuple[Any, ...]]:
    source, text = prepare(table, columns, parameters, for_search=True)
    with reporting(progress) as reporter:
        return _core.search(source, text, thread_count(parameters.get("n_jobs")), reporter, all_candidates)


def best_split(table: Any, **parameters: Any) -> Split | None:
    """The first valid candidate in the contract's order, or None if there is none.

    Takes `train`'s column roles, and `criterion`, `boundaries`, `min_samples_leaf`, `min_gain`, `max_bins`.
    """
    winners = _search(table, False, **parameters)
    return Split(*winners[0]) if winners else None


def split_candidates(table: Any, **parameters: Any) -> Any:
    """Every candidate that `best_split` weighs, as a PyArrow table with the fields of `Split`."""
    import pyarrow as pa

    rows = _search(table, True, **parameters)
    text, whole, real, flag = pa.string(), pa.int64(), pa.float64(), pa.bool_()
    types = [text, whole, real, text, real, flag, pa.list_(text), flag, whole, whole]
    arrays = [pa.array([row[i] for row in rows], type) for i, type in enumerate(types)]
    return pa.table(arrays, names=[field.name for field in fields(Split)])
