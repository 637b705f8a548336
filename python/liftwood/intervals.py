"""Standard errors and intervals for each row's effects."""

from collections import Counter
from functools import partial
from statistics import NormalDist
from typing import Any

import numpy as np
import pyarrow as pa

from liftwood.errors import LiftwoodError
from liftwood.model import Model
from liftwood.scoring import arm_suffixes, numbered_apart
from liftwood.tables import Table, batch_rows

_PARTS = ("", "_se", "_low", "_high")


class _Intervals:
    def __init__(self, model: Model, level: float, prefix: str, threads: int) -> None:
        if not 0 < level < 1:
            raise LiftwoodError(f"level must be between 0 and 1, not {level!r}.")
        self._model, self._threads = model, threads
        self._errors = NormalDist().inv_cdf((1 + level) / 2)
        offers = numbered_apart(arm_suffixes(model.arms)[1:], _PARTS)
        self.schema = pa.schema(
            [(f"{prefix}effect_{arm}{part}", pa.float64()) for arm in offers for part in _PARTS]
        )
        self.new_categories: Counter[int] = Counter()
        self.score((0, [pa.nulls(0)] * len(model.features)))  # refuses a model that has no errors

    def score(self, batch: Any) -> pa.RecordBatch:
        found = np.empty((batch_rows(batch), len(self.schema) // len(_PARTS), 2))
        self.new_categories.update(dict(self._model.core.effects(batch, found, self._threads)))
        columns = []
        for effect, error in found.transpose(1, 2, 0):
            columns += [effect, error, effect - self._errors * error, effect + self._errors * error]
        return pa.record_batch(columns, schema=self.schema)


def effect_intervals(model: Model, table: Table, level: float, prefix: str, threads: int) -> Any:
    intervals = _Intervals(model, level, prefix, threads)
    table.refuse_clash(intervals.schema.names)
    if table.capacity:
        from liftwood.spark.scoring import with_feature_columns

        make = partial(_Intervals, level=level, prefix=prefix)
        return with_feature_columns(model, table, intervals.schema, make)
    added = pa.Table.from_batches(map(intervals.score, table.batches(model.features)), intervals.schema)
    model.warn_of_new_categories(intervals.new_categories)
    return table.with_columns(added)
