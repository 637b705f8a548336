"""A delimited text file, as batches of cells exactly as written."""

import re
import warnings
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from liftwood.errors import LiftwoodError, LiftwoodWarning
from liftwood.files.dialect import BOM, count_lines, whole_lines
from liftwood.files.formats import open_utf8
from liftwood.files.layout import find_layout
from liftwood.files.options import FileOptions, option
from liftwood.files.streams import BATCH_BYTES, Chunk, batch_of, ordered_map, selected
from liftwood.text import counted

BLOCK_BYTES = 4 << 20
_HEAD_BYTES = 1 << 20
_BYTES_A_COLUMN = 32 << 10
_FIRST_ROWS_SHARE = 8
_CONTENT = re.compile(rb"[^\r\n]")
_DOS_END = b"\x1a"
_HEADER_PADDING = ' \t\xa0\ufeff"'


class _Block(NamedTuple):
    """Whole records, and where they start in the file."""

    data: bytearray
    offset: int
    regular: bool


class _Rows(NamedTuple):
    block: _Block
    batch: pa.RecordBatch
    empty: list[int]
    repeated_headers: list[int]


class TextFile:
    def __init__(self, path: Path, options: FileOptions) -> None:
        self.path = path
        self._options = options
        head = self._start(_HEAD_BYTES)
        if b"\0" in head[:256].split(b"\n")[0]:
            raise UnicodeError("it holds zero bytes, as UTF-16 and binary files do")
        self.has_bom = head.startswith(BOM)
        lines = head + b"\n" if len(head) < _HEAD_BYTES else head[: whole_lines(head)]
        self.layout = find_layout(path, lines, options)
        names = [name or f"unnamed_{index + 1}" for index, name in enumerate(self.layout.names)]
        self.schema = pa.schema([(name, pa.string()) for name in names])
        self.unnamed = set(names) - set(self.layout.names)
        self._header = _folded(self.layout.header)
        self._block_bytes = min(max(BLOCK_BYTES, len(names) * _BYTES_A_COLUMN), BATCH_BYTES // 2)
        self._most_blocks: int | None = None

    def first_rows(self) -> "TextFile":
        start = copy(self)
        start._block_bytes, start._most_blocks = self._block_bytes // _FIRST_ROWS_SHARE + 1, 1
        start._empty_rows_are_data = True
        return start

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        for block, batch, empty, repeated_headers in self._rows(columns):
            skipped = repeated_headers + ([] if empty and self._empty_rows_are_data else empty)
            kept = np.delete(np.arange(batch.num_rows), skipped) if skipped else None
            rows = batch if kept is None else batch.take(kept)
            yield Chunk(selected(rows, columns), partial(self._place_of_row, block, kept))

    @cached_property
    def _empty_rows_are_data(self) -> bool:
        """Spreadsheets save a blank line as `,,,`. It is a row only if each column has other gaps."""
        always_filled = set(self.schema.names)
        count = 0
        for _, batch, empty, _ in self._rows(self.schema.names):
            count += len(empty)
            always_filled -= {
                name for name in always_filled if _is_blank(batch[name]).true_count > len(empty)
            }
            if not always_filled:
                return True
        message = f"Skipped {counted(count, 'line')} with only separators in {self.path}."
        warnings.warn(message, LiftwoodWarning, stacklevel=2)
        return False

    def _rows(self, columns: Sequence[str]) -> Iterator[_Rows]:
        return ordered_map(partial(self._read_block, columns), islice(self._blocks(), self._most_blocks))

    def _blocks(self) -> Iterator[_Block]:
        dialect, offset = self.layout.dialect, self.layout.body_offset
        with open_utf8(self.path, self._options.encoding) as stream:
            stream.read(offset)
            rest, more = b"", True
            while more:
                # Reading behind the rest, and cutting in place, saves two copies of the whole file.
                lines = bytearray(len(rest) + self._block_bytes)
                lines[: len(rest)] = rest
                fresh = stream.readinto(memoryview(lines)[len(rest) :])
                del lines[len(rest) + fresh :]
                if not (more := bool(fresh)):
                    lines = lines.removesuffix(_DOS_END) + b"\n"
                rest = _cut(lines, whole_lines(lines))
                if not (regular := dialect.is_regular(lines)):
                    rest = _cut(lines, dialect.whole_records(lines)) + rest
                    regular = dialect.is_regular(lines)
                if _CONTENT.search(lines):
                    yield _Block(lines, offset, regular)
                offset += len(lines)
                if len(rest) > (BATCH_BYTES if more else 0):
                    raise LiftwoodError(
                        f"A cell on {self._place(offset)} has a quote that does not close at its end, or "
                        f'runs past {BATCH_BYTES >> 20} MB. Write a quote inside a cell as "", or use '
                        f'{option("backslash_quotes")} if it is written \\".'
                    )

    def _read_block(self, columns: Sequence[str], block: _Block) -> _Rows:
        names = self.schema.names
        wanted = list(dict.fromkeys([names[0], *columns]))
        batch = self._parse(block, wanted)
        # The first cell shows cheaply whether a row can be empty or a header.
        first = pc.utf8_trim(batch[names[0]], _HEADER_PADDING)
        suspects = pc.indices_nonzero(pc.is_in(first, self._suspect_starts))
        if not len(suspects) or len(names) == 1:
            return _Rows(block, batch, [], [])
        empty, headers = self._narrowed(batch, suspects, suspects)
        full = batch
        if len(wanted) < len(names) and (len(empty) or len(headers)):
            full = self._parse(block, names)
            empty, headers = self._narrowed(full, empty, headers)
        repeated = [row for row in headers.to_pylist() if self._repeats_header(block, full, row)]
        return _Rows(block, batch, empty.to_pylist(), repeated)

    @cached_property
    def _suspect_starts(self) -> pa.Array:
        return pa.array(["", *self.layout.names, *self._header])

    def _narrowed(
        self, batch: pa.RecordBatch, empty: pa.Array, headers: pa.Array
    ) -> tuple[pa.Array, pa.Array]:
        """Those of the rows that are empty, and those that hold only names, in the batch's columns."""
        for name, column in zip(batch.schema.names, batch.columns, strict=True):
            if len(empty):
                empty = empty.filter(_is_blank(column.take(empty)))
            if len(headers) and name not in self.unnamed:
                cells = pc.utf8_lower(pc.utf8_trim(column.take(headers), _HEADER_PADDING))
                headers = headers.filter(pc.is_in(cells, pa.array(self._header)))
        return empty, headers

    def _repeats_header(self, block: _Block, batch: pa.RecordBatch, row: int) -> bool:
        cells = _folded([column[row].as_py() for column in selected(batch, self.schema.names).columns])
        if cells != self._header and sorted(cells) == sorted(self._header):
            place = self._place_of_row(block, None, row)
            raise LiftwoodError(f"The header comes again on {place}, with the columns in another order.")
        return cells == self._header

    def _parse(self, block: _Block, columns: Sequence[str]) -> pa.RecordBatch:
        if block.regular:
            try:
                table = csv.read_csv(
                    pa.BufferReader(block.data),
                    csv.ReadOptions(
                        column_names=self.schema.names, use_threads=False, block_size=len(block.data) + 1
                    ),
                    csv.ParseOptions(delimiter=self.layout.dialect.separator, newlines_in_values=True),
                    csv.ConvertOptions(column_types=self.schema, include_columns=columns),
                )
                return table.to_batches()[0]
            except pa.ArrowInvalid:
                pass  # The plain parser copes with the row, or says where it is.
        rows = [cells for _, cells in self._records(block)]
        positions = map(self.schema.get_field_index, columns)
        cells = [pa.array([row[at] for row in rows], pa.string()) for at in positions]
        return batch_of(columns, cells, len(rows))

    def _records(self, block: _Block) -> Iterator[tuple[int, list[str]]]:
        width = len(self.schema)
        for offset, cells in self.layout.dialect.records(bytes(block.data)):
            if len(cells) != width:
                if not any(cell.strip() for cell in cells) or _folded(cells) == self._header:
                    continue
                if len(cells) > width or not self._options.pad_rows:
                    raise self._ragged(block.offset + offset, cells)
                cells += [""] * (width - len(cells))
            yield block.offset + offset, cells

    def _ragged(self, offset: int, cells: list[str]) -> LiftwoodError:
        width, separator = len(self.schema), self.layout.dialect.separator
        remedy = (
            f"{option('pad_rows')} reads the absent cells as missing"
            if len(cells) < width
            else f"Put quotes around a cell that holds {separator!r}"
        )
        return LiftwoodError(
            f"Expected {width} cells but found {len(cells)} on {self._place(offset)}: "
            f"{separator.join(cells)[:80]!r}. {remedy}. If the layout was misjudged, give "
            f"{option('separator')} or {option('header_line')}."
        )

    def _place_of_row(self, block: _Block, kept: Sequence[int] | np.ndarray | None, row: int) -> str:
        offsets = [offset for offset, _ in self._records(block)]
        return self._place(offsets[row if kept is None else kept[row]])

    def _place(self, offset: int) -> str:
        """Lines are counted only for a message, by reading the file again."""
        lines, last = 1, b""
        with open_utf8(self.path, self._options.encoding) as stream:
            while offset and (data := stream.read(min(offset, BLOCK_BYTES))):
                lines += count_lines(last + data) - count_lines(last)
                offset, last = offset - len(data), data[-1:]
        return f"line {lines} of {self.path}"

    def _start(self, size: int) -> bytes:
        with open_utf8(self.path, self._options.encoding) as stream:
            return bytes(stream.read(size))


def _cut(data: bytearray, end: int) -> bytes:
    """Removes what follows `end`, and gives it."""
    rest = bytes(data[end:])
    del data[end:]
    return rest


def _is_blank(cells: pa.Array) -> pa.Array:
    return pc.equal(pc.utf8_trim_whitespace(cells), "")


def _folded(cells: Sequence[str]) -> list[str]:
    """A header's names without what differs between exports of one table."""
    return [name for cell in cells if (name := cell.strip(_HEADER_PADDING).lower())]
