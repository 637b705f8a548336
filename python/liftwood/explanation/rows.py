"""The columns that explaining adds to a table."""

import os
from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from liftwood import _core
from liftwood.model import Model
from liftwood.scoring import arm_suffixes
from liftwood.tables import batch_rows

if TYPE_CHECKING:
    from liftwood.tables.file import PathTable

_MOST_CELLS = 1 << 22  # of contributions held at once on the way to a file


class RowExplainer:
    """Turns batches of a model's features into batches of contributions, and counts new categories."""

    def __init__(self, model: Model, *, outcomes: bool = False, prefix: str = "", threads: int = 0) -> None:
        self._core = _core.Explainer(model.core)
        self._shape = len(model.features), len(model.arms)
        self._outcomes = outcomes
        self._threads = threads
        arms = arm_suffixes(model.arms)
        wholes = [f"outcome_{arm}" for arm in arms] if outcomes else [f"effect_{arm}" for arm in arms[1:]]
        parts = ["base", *(f"from_{feature}" for feature in arm_suffixes(model.features))]
        self.schema = pa.schema(
            (f"{prefix}{whole}_{part}", pa.float64()) for whole in wholes for part in parts
        )
        self.new_categories: Counter[int] = Counter()

    def contributions(self, batch: Any) -> NDArray[np.float64]:
        contributions = np.empty((batch_rows(batch), *self._shape))
        counts = self._core.explain(batch, contributions, self._threads)
        self.new_categories += Counter(dict(enumerate(counts)))
        return contributions

    def score(self, batch: Any) -> pa.RecordBatch:
        by_arm = self.contributions(batch).transpose(2, 1, 0)
        base = np.array(self._core.base)
        if not self._outcomes:
            by_arm, base = by_arm[1:] - by_arm[0], base[1:] - base[0]
        columns = []
        for start, by_feature in zip(base, by_arm, strict=True):
            columns += [np.full(batch_rows(batch), start), *by_feature]
        return pa.RecordBatch.from_arrays(columns, schema=self.schema)


def explain_file(
    model: Model, table: "PathTable", output: str | os.PathLike[str], rows: RowExplainer
) -> None:
    """Writes the table's rows as they were, with their contributions, in constant memory."""
    from liftwood.files import write_table

    table.refuse_clash(rows.schema.names)
    table.output = output
    model.open(table)
    schema = pa.schema([*table.typed.original_schema, *rows.schema])
    step = max(_MOST_CELLS // len(rows.schema), 1)
    batches = (
        pa.RecordBatch.from_arrays(
            [*originals.slice(start, step).columns, *rows.score(features.slice(start, step)).columns],
            schema=schema,
        )
        for originals, features in table.typed.with_originals()
        for start in range(0, len(features), step)
    )
    write_table(output, batches, schema, source=table.file)
    model.warn_of_new_categories(rows.new_categories)
