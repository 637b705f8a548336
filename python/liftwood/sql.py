"""A model as a SQL query."""

from collections.abc import Sequence

from liftwood import _core
from liftwood.errors import LiftwoodError
from liftwood.model import Model
from liftwood.scoring import BatchScorer

_POSTGRES = ("postgres", "postgresql")
_MANY_TREES = 10


def _refuse_names_alike(read: Sequence[str], added: Sequence[str], dialect: str) -> None:
    fold = str if dialect in _POSTGRES else str.lower
    seen: dict[str, str] = {}
    for name in [*dict.fromkeys(read), *added]:
        if fold(name) in seen:
            advice = "Give the new ones a prefix (prefix=, --prefix)" if name in added else "Rename one"
            raise LiftwoodError(
                f'The columns "{seen[fold(name)]}" and "{name}" are one in {dialect}. {advice}.'
            )
        seen[fold(name)] = name


def to_sql(
    model: Model, dialect: str = "duckdb", table: str | Sequence[str] = "customers", *, prefix: str = ""
) -> str:
    """One query that gives the table's columns and then those that `model.transform` adds.

    `dialect` is "duckdb", "spark" or "postgres". `table` is a name, with dots between its parts, or a list
    of those parts. See docs/sql.md.
    """
    parts = table.split(".") if isinstance(table, str) else table
    if not isinstance(parts, Sequence) or not all(isinstance(part, str) for part in parts):
        raise LiftwoodError(
            f"table must be the name of a table in the database, not a {type(table).__name__}."
        )
    dialect = str(dialect).lower()
    scorer = BatchScorer(model, prefix=prefix)
    query = _core.to_sql(model.core, dialect, parts, scorer.schema.names)
    _refuse_names_alike(scorer.columns, scorer.schema.names, dialect)
    header = f"-- Liftwood model {model.signature}\n"
    if dialect in _POSTGRES and model.core.trees > _MANY_TREES:
        header += "-- Run SET jit = off first: compiling the trees can take far longer than running them.\n"
    try:
        return header + query.decode()
    except UnicodeDecodeError as error:
        found = query[max(error.start - 20, 0) : error.end + 20]
        raise LiftwoodError(f"A category is not UTF-8, so SQL cannot hold it: {found!r}.") from None
