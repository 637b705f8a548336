"""Every kind of table that users bring, behind one interface. Each kind's library is imported on use."""

import os
import sys
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from liftwood.errors import LiftwoodError
from liftwood.tables import arrays
from liftwood.tables.base import ColumnTypes, Table, batch_rows

__all__ = ["ColumnTypes", "Table", "as_table", "batch_rows", "read"]


def read(path: str | os.PathLike[str], **options: Any) -> Table:
    """A file or folder with options for reading it, to pass wherever a table is taken."""
    from liftwood.files import FileOptions
    from liftwood.tables.file import PathTable

    known = [field.name for field in fields(FileOptions)]
    if unknown := sorted(options.keys() - known):
        raise LiftwoodError(f"There is no option {unknown[0]!r} for files. There are {', '.join(known)}.")
    return PathTable(path, FileOptions(**options))


def _is_a(value: Any, module: str, *classes: str) -> bool:
    """Without importing the module: if it is not loaded, the value cannot be one of its."""
    loaded = sys.modules.get(module)
    return loaded is not None and any(isinstance(value, getattr(loaded, name)) for name in classes)


def as_table(source: Any, columns: Sequence[str] | None = None) -> Table:
    if isinstance(source, np.ndarray) and source.dtype.names is None:
        return arrays.MatrixTable(source, columns)
    if columns is not None:
        raise LiftwoodError("columns= names the columns of a NumPy array; this table has names of its own.")
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        return read(source)
    if _is_a(source, "pandas", "DataFrame"):
        return arrays.PandasTable(source)
    if any(_is_a(source, f"pyspark.sql.{name}", "DataFrame") for name in ("dataframe", "connect.dataframe")):
        from liftwood.spark.table import SparkTable

        return SparkTable(source)

    from liftwood.tables import arrow

    if _is_a(source, "polars", "DataFrame", "LazyFrame"):
        return arrow.PolarsTable(source)
    if isinstance(source, np.ndarray):
        return arrow.ArrowTable({name: source[name] for name in source.dtype.names})
    if hasattr(source, "__arrow_c_stream__") or isinstance(source, dict):
        return arrow.ArrowTable(source)
    raise LiftwoodError(
        f"A {type(source).__name__} is not a table. Give a pandas, Polars, PyArrow or Spark table, "
        "a NumPy array with columns=, or a path."
    )
