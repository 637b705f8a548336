"""Typing the keys of `key=value` folders whose files Spark reads, by the rules of any other reading."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pyarrow as pa

from liftwood.files.folders import FolderKeys
from liftwood.files.formats import Format
from liftwood.files.options import FileOptions
from liftwood.files.source import Source
from liftwood.files.streams import Chunk
from liftwood.files.table import FileTable


class _Keys(Source):
    """A row for each folder."""

    def __init__(self, root: str, names: list[str], folders: Sequence[FolderKeys]) -> None:
        self.path, self._root = Path(root), root
        self.format, self.separator = Format.PARQUET, None
        self.schema = pa.schema((name, pa.string()) for name in names)
        self.unnamed, self.untyped = set(), set(names)
        self._rows = pa.RecordBatch.from_pylist(folders, self.schema)

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        yield Chunk(self._rows.select(columns), lambda _row: f"a folder of {self._root}")


def typed_keys(
    root: str, names: list[str], folders: Sequence[FolderKeys], types: Mapping[str, Sequence[str]]
) -> pa.Table:
    """A row for each folder, with those of the keys `names` that are among the columns of `types`."""
    source = _Keys(root, names, folders)
    kinds = {kind: columns for kind, columns in types.items() if kind != "columns"}
    used = [name for name in names if name in types["columns"]]
    table = FileTable(source.path, FileOptions(), source)
    return table.typed(used, output=None, guess=False, **kinds).batches().read_all()
