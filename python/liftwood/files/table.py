"""A file as a table: its column names, and its columns with their types settled."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from liftwood.errors import LiftwoodError
from liftwood.files.atomic import PathLike
from liftwood.files.columns import Columns, Reading, Role
from liftwood.files.formats import Format, output_format
from liftwood.files.missing import without_codes
from liftwood.files.options import FileOptions, option
from liftwood.files.source import Source
from liftwood.files.streams import Chunk, batch_of, ordered_map, slices

# For each column of a batch: the file's column that it comes from, and how.
Plan = Mapping[str, tuple[str, Reading]]


def open_table(path: PathLike, options: FileOptions | None = None) -> "FileTable":
    """Open a CSV, TSV, JSON Lines, Parquet or Arrow file, or a folder of them."""
    return FileTable(Path(path).expanduser(), options or FileOptions())


class FileTable:
    def __init__(self, path: Path, options: FileOptions) -> None:
        self.path = path
        self.source = Source(path, options)
        self.names: list[str] = [name for name in self.source.schema.names if name not in self.source.unnamed]
        self._known = set(self.source.schema.names)
        self._columns = Columns(self.source, options)
        # An output keeps -999 as it was, though the model reads it as missing.
        self._as_written = Columns(self.source, replace(options, na=())) if options.na else self._columns

    def resolve(self, name: str) -> str:
        """The column of this name, else the only one that differs by case or padding, else `name`."""
        if name in self._known:
            return name
        alike = [each for each in self.names if each.strip().casefold() == name.strip().casefold()]
        return alike[0] if len(alike) == 1 else name

    def decimal_mark(self) -> str:
        return self._columns.decimal_mark() if self.source.format is Format.TEXT else "."

    def typed(
        self,
        columns: Sequence[str],
        *,
        numbers: Sequence[str] = (),
        labels: Sequence[str] = (),
        ids: Sequence[str] = (),
        texts: Sequence[str] = (),
        output: PathLike | None = None,
    ) -> "TypedTable":
        """Settle the types of `columns` from all their values.

        `numbers` must be numbers, `labels` are numbers only if all are plain ones, `ids` and `texts`
        stay text, and the rest is inferred. `output` is where `with_originals` will be written: if
        that format has types, the input's text becomes numbers there where nothing is lost.
        """
        by_role = {Role.LABEL: labels, Role.TEXT: [*ids, *texts], Role.NUMBER: numbers}
        declared = {name: role for role, names in by_role.items() for name in names}
        wanted = {name: (self._existing(name), declared.get(name, Role.INFERRED)) for name in columns}
        surveyed = [
            (column, role) for column, role in wanted.values() if self._columns.needs_survey(column, role)
        ]
        retyped = self._retyped_for(output) if output else []
        kept_as_text = {self.resolve(name) for name in by_role[Role.TEXT]}
        passed_on = [column for column in retyped if column not in kept_as_text]
        self._columns.survey(
            [*(column for column, _ in surveyed), *(passed_on if self._as_written is self._columns else ())],
            labels=[column for column, role in surveyed if role is Role.LABEL],
        )
        self._as_written.survey(passed_on)
        plan = {
            name: (column, self._columns.reading(column, role)) for name, (column, role) in wanted.items()
        }
        originals = {
            field.name: (field.name, Reading(field.type, _unchanged)) for field in self.source.schema
        }
        for column in retyped:
            originals[column] = (column, self._original(column, column in kept_as_text))
        return TypedTable(self.source, plan, originals)

    def _existing(self, name: str) -> str:
        column = self.resolve(name)
        if column not in self._known:
            listed = ", ".join(map(repr, self.names[:20])) + (", ..." if len(self.names) > 20 else "")
            raise LiftwoodError(f"{self.path} has no column {name!r}. Its columns are {listed}.")
        return column

    def _retyped_for(self, output: PathLike) -> list[str]:
        """JSON's strings stay strings, since its writer could have made them numbers."""
        if output_format(Path(output)) is Format.TEXT:
            return []
        source = self.source
        return [
            name for name in source.schema.names if source.format is Format.TEXT or name in source.key_names
        ]

    def _original(self, column: str, as_text: bool) -> Reading:
        reading = None if as_text else self._as_written.lossless(column)
        return reading or Reading(pa.string(), _empty_as_null)


class TypedTable:
    """Columns with settled types, which stream from the file as often as asked."""

    def __init__(self, source: Source, plan: Plan, originals: Plan) -> None:
        self._source = source
        self._plan = plan
        self._originals = originals
        self.schema = _schema(plan)
        self.original_schema = _schema(originals).with_metadata(source.schema.metadata or {})

    def batches(self, columns: Sequence[str] | None = None) -> pa.RecordBatchReader:
        """The columns, or all of them, in file order."""
        if unknown := [name for name in columns or () if name not in self._plan]:
            raise LiftwoodError(f"Column {unknown[0]!r} is not among those read from {self._source.path}.")
        plan = self._plan if columns is None else {name: self._plan[name] for name in columns}
        return pa.RecordBatchReader.from_batches(_schema(plan), (batch for (batch,) in self._stream(plan)))

    def with_originals(self) -> Iterator[tuple[pa.RecordBatch, pa.RecordBatch]]:
        """Pairs of the same rows: every column as in `original_schema`, and the typed columns."""
        return ((originals, typed) for originals, typed in self._stream(self._originals, self._plan))

    def _stream(self, *plans: Plan) -> Iterator[list[pa.RecordBatch]]:
        steps = list(dict.fromkeys(step for plan in plans for step in plan.values()))

        def convert(chunk: Chunk) -> list[list[pa.RecordBatch]]:
            rows = chunk.batch.num_rows
            arrays = {step: _converted(chunk, *step) for step in steps}
            batches = [batch_of({name: arrays[step] for name, step in plan.items()}, rows) for plan in plans]
            cuts = slices(rows, max(batch.nbytes for batch in batches))
            return [[batch[cut] for batch in batches] for cut in cuts]

        chunks = self._source.chunks(list(dict.fromkeys(column for column, _ in steps)))
        for pieces in ordered_map(convert, chunks):
            yield from pieces


def _schema(plan: Plan) -> pa.Schema:
    return pa.schema([(name, reading.type) for name, (_, reading) in plan.items()])


def _unchanged(values: pa.Array) -> pa.Array:
    return values


def _empty_as_null(cells: pa.Array) -> pa.Array:
    return without_codes(cells, pa.array([""]))


def _converted(chunk: Chunk, column: str, reading: Reading) -> pa.Array:
    cells = chunk.batch[column]
    try:
        return reading.convert(cells)
    except pa.ArrowException as error:
        # Halve the rows until the first bad cell is left.
        start, stop = 0, len(cells)
        while stop - start > 1:
            middle = (start + stop) // 2
            try:
                reading.convert(cells[start:middle])
                start = middle
            except pa.ArrowException:
                stop = middle
        expected = "date" if pa.types.is_timestamp(reading.type) else "number"
        raise LiftwoodError(
            f"Column {column!r} has {cells[start].as_py()!r} on {chunk.place(start)}, which is not a valid "
            f"{expected}. If that means missing, add it with {option('na')}."
        ) from error
