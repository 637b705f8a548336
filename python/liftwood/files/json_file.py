"""A JSON Lines file: one object a line, where an absent key is a missing value."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from liftwood.errors import LiftwoodError
from liftwood.files.dialect import BOM, count_lines, whole_lines
from liftwood.files.formats import open_utf8
from liftwood.files.options import FileOptions
from liftwood.files.streams import BATCH_BYTES, Chunk, batch_of, ordered_map

BLOCK_BYTES = 4 << 20
_EXACT_FLOAT_LIMIT = 2**53


class _Block(NamedTuple):
    data: bytes
    first_line: int


class JsonFile:
    def __init__(self, path: Path, options: FileOptions) -> None:
        self.path = path
        self.unnamed: set[str] = set()
        self._encoding = options.encoding
        types: dict[str, pa.DataType] = {}
        for schema in ordered_map(self._block_schema, self._blocks()):
            for field in schema:
                types[field.name] = common_type(types.get(field.name, pa.null()), field.type)
        self.schema = pa.schema(types)

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        schema = pa.schema([self.schema.field(name) for name in columns or self.schema.names[:1]])
        return ordered_map(partial(self._read_block, schema), self._blocks())

    def _blocks(self) -> Iterator[_Block]:
        line, rest, more = 1, b"", True
        with open_utf8(self.path, self._encoding) as stream:
            while more:
                fresh = stream.read(BLOCK_BYTES)
                more = bool(fresh)
                data = rest + (fresh or b"\n")
                end = whole_lines(data)
                lines, rest = data[:end].removeprefix(BOM), data[end:]
                if len(rest) > BATCH_BYTES:
                    raise LiftwoodError(f"A line of {self.path} runs past {BATCH_BYTES >> 20} MB.")
                if lines and not lines.isspace():
                    yield _Block(lines, line)
                line += count_lines(lines)

    def _block_schema(self, block: _Block) -> pa.Schema:
        try:
            table = _parse(block, None)
            floats = (column for column in table.columns if pa.types.is_floating(column.type))
            if all((pc.max(pc.abs(column)).as_py() or 0) < _EXACT_FLOAT_LIMIT for column in floats):
                # Arrow takes some strings for times, which would not come out as they went in.
                return pa.schema([(field.name, _without_times(field.type)) for field in table.schema])
        except pa.ArrowInvalid:
            pass  # Python's parser copes with mixed types, or says where the fault is.
        rows = [row for _, row in self._objects(block)]
        names = dict.fromkeys(name for row in rows for name in row)
        return pa.schema([(name, _type_of([row.get(name) for row in rows])) for name in names])

    def _read_block(self, schema: pa.Schema, block: _Block) -> Chunk:
        try:
            table = _parse(block, schema)
            table.validate(full=True)
            columns = [table[name].combine_chunks() for name in schema.names]
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            rows = [row for _, row in self._objects(block)]
            columns = [_array([row.get(field.name) for row in rows], field.type) for field in schema]
        return Chunk(batch_of(schema.names, columns, 0), partial(self._place, block))

    def _objects(self, block: _Block) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, line in enumerate(block.data.splitlines(), block.first_line):
            if text := line.decode("utf-8-sig").strip():
                try:
                    row = json.loads(text)
                except (ValueError, RecursionError):
                    row = None
                if not isinstance(row, dict):
                    raise LiftwoodError(
                        f"Line {number} of {self.path} is not one JSON object, as JSON Lines needs: "
                        f"{text[:80]!r}."
                    )
                yield number, row

    def _place(self, block: _Block, row: int) -> str:
        return f"line {[number for number, _ in self._objects(block)][row]} of {self.path}"


def common_type(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    """The type that holds both, which is text when no other does."""
    if first == second:
        return first
    try:
        schemas = [pa.schema({"": first}), pa.schema({"": second})]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.string()


def _parse(block: _Block, schema: pa.Schema | None) -> pa.Table:
    if not block.data.lstrip().startswith(b"{"):
        raise pa.ArrowInvalid("not an object")
    return arrow_json.read_json(
        pa.BufferReader(block.data),
        arrow_json.ReadOptions(use_threads=False, block_size=len(block.data) + 1),
        arrow_json.ParseOptions(schema, unexpected_field_behavior="infer" if schema is None else "ignore"),
    )


def _without_times(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _without_times(field.type)) for field in kind])
    if pa.types.is_list(kind):
        return pa.list_(_without_times(kind.value_type))
    return pa.string() if pa.types.is_timestamp(kind) else kind


def _type_of(values: list[Any]) -> pa.DataType:
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) > 1 and kinds != {int, float}:
        return pa.string()
    try:
        return pa.array(values).type
    except (pa.ArrowException, OverflowError):
        return pa.string()


def _array(values: list[Any], kind: pa.DataType) -> pa.Array:
    if pa.types.is_string(kind):
        values = [each if each is None or isinstance(each, str) else json.dumps(each) for each in values]
    return pa.array(values, kind)
