"""The grammar of delimited text: where cells and records end."""

import re
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from liftwood import _core

BOM = b"\xef\xbb\xbf"
_LINE_END = rb"(?:\r\n|\n|\r)"


class Dialect:
    """`aligned` means that a run of spaces is one separator."""

    def __init__(self, separator: str, *, aligned: bool = False, backslash_quotes: bool = False) -> None:
        self.separator = separator
        self.aligned = aligned
        self._backslash_quotes = backslash_quotes
        self._mark = mark = rb"\x%02x" % ord(separator)
        self._padding = padding = b"" if separator == " " else b" *"
        inside = rb'[^"\\]*(?:\\[\s\S][^"\\]*)*' if backslash_quotes else rb'[^"]*(?:""[^"]*)*'
        self._cell = rb'(?:%b"(%b)"%b|(?!%b")([^%b\r\n]%b))' % (
            *(padding, inside, padding, padding, mark),
            b"+" if aligned else b"*",
        )

    @cached_property
    def _record(self) -> re.Pattern[bytes]:
        cell = self._cell
        cells = rb" *(?:%b(?: +%b)* *)?" if self.aligned else rb"%b(?:" + self._mark + rb"%b)*"
        return re.compile(b"(?:%b)?" % BOM + cells % (cell, cell) + _LINE_END)

    @cached_property
    def _next_cell(self) -> re.Pattern[bytes]:
        return re.compile(self._cell + (b"" if self.aligned else rb"(?:%b|\Z)" % self._mark))

    def is_regular(self, lines: bytearray) -> bool:
        """Whether these are whole records in the strict form, which Arrow's parser reads as we would."""
        if self.aligned or (self._backslash_quotes and b"\\" in lines):
            return False
        return _core.has_strict_quotes(np.frombuffer(lines, np.uint8), self.separator)

    def spans(self, data: bytes, start: int = 0) -> Iterator[re.Match[bytes]]:
        """The whole records from `start`, up to the first whose quotes do not close."""
        while found := self._record.match(data, start):
            yield found
            start = found.end()

    def whole_records(self, lines: bytearray) -> int:
        """The length of `lines` up to the last record's end."""
        return max((span.end() for span in self.spans(bytes(lines))), default=0)

    def records(self, data: bytes, start: int = 0) -> Iterator[tuple[int, list[str]]]:
        """The offset and the cells of each record that is not a blank line."""
        for found in self.spans(data, start):
            if line := found[0].removeprefix(BOM).rstrip(b"\r\n"):
                yield found.start(), self._cells(line)

    def _cells(self, line: bytes) -> list[str]:
        if b'"' not in line:
            cells = line.decode().split(self.separator)
            return [cell for cell in cells if cell] if self.aligned else cells
        # With a separator at the end, every cell is followed by one and the last match is spare.
        found = self._next_cell.findall(line if self.aligned else line + self.separator.encode())
        cells = [(self._unescaped(quoted) if quoted else bare).decode() for quoted, bare in found]
        return cells if self.aligned else cells[:-1]

    def _unescaped(self, quoted: bytes) -> bytes:
        return (
            re.sub(rb'\\(["\\])', rb"\1", quoted) if self._backslash_quotes else quoted.replace(b'""', b'"')
        )


def count_lines(data: bytes) -> int:
    return data.count(b"\n") + data.count(b"\r") - data.count(b"\r\n")


def whole_lines(data: bytes | bytearray) -> int:
    """The length of `data` up to its last line end."""
    return data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1
