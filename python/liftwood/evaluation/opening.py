"""What the entry points of evaluation share."""

from collections.abc import Mapping, Sequence
from typing import Any

from liftwood import _core
from liftwood.model import Model
from liftwood.parameters import named_columns, to_json
from liftwood.tables import Table, as_table


def open_table(
    table: Any, columns: Sequence[str] | None, options: Mapping[str, Any], model: Model | None
) -> Table:
    """The table, ready to give the columns that the options and the model name."""
    source = as_table(table, columns)
    source.expect_names(named_columns(options))
    types = _core.evaluation_columns(to_json(options), source.names, model.core if model else None)
    source.expect_types({**types, **(model.date_types if model else {})})
    return source
