"""What the entry points of evaluation share."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from liftwood import _core
from liftwood.errors import LiftwoodWarning
from liftwood.model import Check, Model
from liftwood.parameters import plain, to_json
from liftwood.tables import Table, as_table

_NOT_COLUMNS = ("control", "method", "criterion", "boundaries", "manifest")


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)


def named_columns(options: Mapping[str, Any]) -> list[str]:
    """Every text among the options that may be a column's name."""
    return list(_texts([value for name, value in plain(options).items() if name not in _NOT_COLUMNS]))


def open_table(
    table: Any, columns: Sequence[str] | None, options: Mapping[str, Any], model: Model | None
) -> Table:
    """The table, ready to give the columns that the options and the model name."""
    source = as_table(table, columns)
    source.expect_names(named_columns(options))
    types = _core.evaluation_columns(to_json(options), source.names, model.core if model else None)
    source.expect_types({**types, **(model.date_types if model else {})})
    return source


def warn_of(checks: Iterable[Check]) -> None:
    """Each message once, as from the caller's caller."""
    for message in dict.fromkeys(check.message for check in checks if check.is_warning):
        warnings.warn(message, LiftwoodWarning, stacklevel=3)
