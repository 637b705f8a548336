"""The exactly best tree of a few rules."""

import json
import sys
from collections.abc import Sequence
from numbers import Real
from typing import Any

from liftwood import _core
from liftwood.errors import LiftwoodError
from liftwood.model import Model
from liftwood.parameters import thread_count, to_json
from liftwood.progress import Reporter, reporting
from liftwood.training import prepare
from liftwood.warning import warn_of

_LONG_SECONDS = 10
_FASTER = "Fewer features, a lower max_bins or a lower max_depth make it much shorter."


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} seconds" if seconds >= 2 else f"{seconds:.1g} seconds"


def policy_tree(
    table: Any,
    *,
    max_seconds: float = 3600,
    columns: Sequence[str] | None = None,
    progress: bool | Reporter | None = None,
    **options: Any,
) -> Model:
    """The tree of depth 1 to 3 whose rules earn most. `liftwood.policy.rules` puts it in words.

    Takes the column roles of `train`, `max_depth` (2), `min_samples_leaf` (20), `max_bins`, `adjust`,
    `minimize`, `outcome_value`, `costs` by arm, and `holdout` (0.3): the share of the rows that is kept
    from the search, to measure each rule. A search expected to outlast `max_seconds` is refused.
    """
    if not isinstance(max_seconds, Real) or not max_seconds >= 0:
        raise LiftwoodError(f"max_seconds must be a number of seconds, not {max_seconds!r}.")

    def announce(seconds: float) -> None:
        if seconds > max_seconds:
            raise LiftwoodError(
                f"This search would take about {_duration(seconds)}. {_FASTER} "
                "To run it as it is, raise max_seconds (--max-seconds)."
            )
        if seconds > _LONG_SECONDS and progress is not False:
            print(f"This search will take about {_duration(seconds)}. {_FASTER}", file=sys.stderr, flush=True)

    text = to_json(options)
    source, _ = prepare(table, columns, json.loads(_core.policy_tree_parameters(text)))
    with reporting(progress) as reporter:
        model = Model(
            _core.policy_tree(source, text, thread_count(options.get("n_jobs")), reporter, announce)
        )
    warn_of(model.checks, [model])
    return model
