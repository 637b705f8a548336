"""Which features drive a model's effects, overall and for each row."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from liftwood import _core
from liftwood.errors import LiftwoodError
from liftwood.explanation.profiles import Group, groups_of
from liftwood.explanation.trees import tree_text
from liftwood.model import Model
from liftwood.parameters import thread_count
from liftwood.tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from liftwood.explanation.rows import RowExplainer

__all__ = ["Explanation", "Group", "explain"]

_ROUNDING = 1e-12  # of the base outcome: a feature that moves the effects by less does not move them


class Explanation:
    """Each part is worked out on first use. Importance comes from the model, contributions from the table."""

    def __init__(self, model: Model, table: Table | None, threads: int) -> None:
        self.model = model
        self._table = table
        self._threads = threads
        self._core = _core.Explainer(model.core)
        self.base: NDArray[np.float64] = np.array(self._core.base)
        """By arm: the outcome of a row before any of its features is known."""

    @cached_property
    def _made_up(self) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
        values, contributions, sizes = map(np.frombuffer, self._core.importance(self._threads))
        features = len(self.model.features)
        values = values.reshape(features, -1)
        sizes = np.where(sizes > _ROUNDING * np.abs(self.base).max(), sizes, 0).reshape(features, -1)
        return values, contributions.reshape(values.shape[1], *sizes.shape), sizes

    @property
    def importance(self) -> dict[str, float]:
        """How far each feature moves an effect on average, in the outcome's units. The largest first."""
        sizes = [sum(by_arm) / max(len(by_arm), 1) for by_arm in self._made_up[2].tolist()]
        return dict(sorted(zip(self.model.features, sizes, strict=True), key=lambda pair: -pair[1]))

    @property
    def importance_by_arm(self) -> dict[Any, dict[str, float]]:
        """The same for the effect of each arm but the control."""
        return {
            arm: dict(zip(self.model.features, sizes, strict=True))
            for arm, sizes in zip(self.model.arms[1:], self._made_up[2].T.tolist(), strict=True)
        }

    def profile(self, feature: str) -> list[Group]:
        """What a few ranges or categories of the feature add to each effect."""
        [index] = _core.find_columns(self.model.features, [feature])
        values, contributions, _ = self._made_up
        return groups_of(self.model.outline["features"][index], values[index], contributions[:, index])

    @cached_property
    def contributions(self) -> NDArray[np.float64]:
        """Rows x features x arms. Summed over the features, with `base`, they are `model.predict`."""
        if self._source.capacity:
            raise LiftwoodError(
                "contributions would bring a whole Spark DataFrame to the driver. Use transform()."
            )
        rows = self._rows()
        parts = [rows.contributions(batch) for batch in self._source.batches(self.model.features)]
        self.model.warn_of_new_categories(rows.new_categories)
        empty = np.empty((0, len(self.model.features), len(self.base)))
        return parts[0] if len(parts) == 1 else np.concatenate([empty, *parts])

    @property
    def effect_base(self) -> NDArray[np.float64]:
        return self.base[1:] - self.base[:1]

    @property
    def effect_contributions(self) -> NDArray[np.float64]:
        """Rows x features x arms but the control. With `effect_base` they add up to each effect."""
        return self.contributions[:, :, 1:] - self.contributions[:, :, :1]

    def transform(self, *, outcomes: bool = False, prefix: str = "") -> Any:
        """The same kind of table, with `effect_<arm>_base` and `effect_<arm>_from_<feature>` added.

        With `outcomes`, they are `outcome_<arm>_...` for every arm instead.
        """
        import pyarrow as pa

        rows = self._rows(outcomes=outcomes, prefix=prefix)
        self._source.refuse_clash(rows.schema.names)
        if self._source.capacity:
            from liftwood.explanation.rows import RowExplainer
            from liftwood.spark.scoring import with_feature_columns

            make = partial(RowExplainer, outcomes=outcomes)
            return with_feature_columns(self.model, self._source, rows.schema, make)
        added = pa.Table.from_batches(map(rows.score, self._source.batches(self.model.features)), rows.schema)
        self.model.warn_of_new_categories(rows.new_categories)
        return self._source.with_columns(added)

    def tree(self, index: int = 0, *, max_depth: int | None = None) -> str:
        """One of the model's trees as text."""
        return tree_text(self.model, index, max_depth)

    def plot(self) -> "Figure":
        """The most important features, as bars."""
        from liftwood.plots import plot_importance

        return plot_importance(self)

    def plot_tree(self, index: int = 0, *, max_depth: int = 4) -> "Figure":
        from liftwood.plots import plot_tree

        return plot_tree(self.model, index, max_depth=max_depth)

    @property
    def _source(self) -> Table:
        if self._table is None:
            raise LiftwoodError("Contributions are for the rows of a table: call explain(table).")
        return self._table

    def _rows(self, **options: Any) -> "RowExplainer":
        from liftwood.explanation.rows import RowExplainer

        return RowExplainer(self.model, threads=self._threads, **options)

    def __repr__(self) -> str:
        leading = ", ".join(f"{name} {size:.3g}" for name, size in list(self.importance.items())[:5] if size)
        return f"<liftwood.Explanation: {leading or 'the same effects for every row'}>"


def explain(
    model: Model, table: Any = None, *, columns: Sequence[str] | None = None, n_jobs: int | None = None
) -> Explanation:
    """Which features drive the effects, overall and for each row of a table. See docs/explaining.md."""
    source = None if table is None else model.open(table, columns)
    if source:
        source.positions(model.features)
    return Explanation(model, source, thread_count(n_jobs))
