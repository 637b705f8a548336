"""Learning a model from an experiment."""

from collections.abc import Mapping, Sequence
from typing import Any

from liftwood import _core
from liftwood.model import Model
from liftwood.parameters import named_columns, plain, thread_count, to_json
from liftwood.progress import Reporter, reporting
from liftwood.tables import Table, as_table
from liftwood.warning import warn_of


def prepare(
    source: Any, columns: Sequence[str] | None, parameters: Mapping[str, Any], *, for_search: bool = False
) -> tuple[Table, str]:
    """The table, ready to give the columns that the parameters name, and the parameters as JSON."""
    given = plain(parameters)
    text = to_json(given)
    table = as_table(source, columns)
    table.expect_names(named_columns(given))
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
    warn_of(model.checks, [model])
    return model
