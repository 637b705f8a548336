"""Learning a model from an experiment."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from liftwood import _core
from liftwood.errors import LiftwoodWarning
from liftwood.model import Model
from liftwood.parameters import all_parameters, plain, thread_count, to_json
from liftwood.progress import Reporter, reporting
from liftwood.tables import Table, as_table
from liftwood.text import lookalikes


def _named_columns(parameters: Mapping[str, Any]) -> Iterator[str]:
    for parameter in all_parameters():
        if parameter.type in ("column", "columns", "propensity"):
            value = parameters.get(parameter.name)
            names = (
                value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
            )
            yield from (name for name in names if isinstance(name, str))


def _lookalike_labels(model: Model) -> Iterator[str]:
    manifest = model.outline
    labels = {feature["name"]: feature.get("categories", []) for feature in manifest["features"]}
    for column, texts in (labels | {manifest["parameters"]["treatment"]: model.arms}).items():
        if pair := lookalikes(map(str, texts)):
            yield (
                f"Column {column!r} has both {pair[0]!a} and {pair[1]!a}, which count as different values. "
                "If they mean the same, spell them alike."
            )


def prepare(
    source: Any, columns: Sequence[str] | None, parameters: Mapping[str, Any], *, for_search: bool = False
) -> tuple[Table, str]:
    """The table, ready to give the columns that the parameters name, and the parameters as JSON."""
    given = plain(parameters)
    text = to_json(given)
    table = as_table(source, columns)
    table.expect_names(_named_columns(given))
    table.expect_types(_core.columns_by_type(text, table.names, for_search))
    return table, text


def train(
    table: Any,
    *,
    columns: Sequence[str] | None = None,
    progress: bool | Reporter | None = None,
    **parameters: Any,
) -> Model:
    """Learn the expected outcome of each row under each arm.

    Needs `treatment`, `control`, `outcome`, and `features` or `exclude`. The other parameters are in
    `liftwood train --help` and docs/reference.md. `columns` names the columns of a NumPy array.
    """
    source, text = prepare(table, columns, parameters)
    with reporting(progress) as reporter:
        model = Model(_core.train(source, text, thread_count(parameters.get("n_jobs")), reporter))
    for check in model.checks:
        if check.is_warning:
            warnings.warn(check.message, LiftwoodWarning, stacklevel=2)
    for message in _lookalike_labels(model):
        warnings.warn(message, LiftwoodWarning, stacklevel=2)
    return model
