"""The grammar of delimited text: where cells and records end."""

import re
from collections.abc import Iterator
from functools import cached_property

import numpy as np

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

    def is_regular(self, lines: bytes) -> bool:
        """Whether these are whole records in the strict form, which Arrow's parser reads as we would."""
        if self.aligned or (self._backslash_quotes and b"\\" in lines):
            return False
        if b'"' not in lines:
            return True
        # Quotes alternate: one opens after a cell's start, the next closes before its end or is doubled.
        data = np.frombuffer(lines, np.uint8)
        quotes = np.flatnonzero(data == ord('"'))
        is_edge = np.zeros(256, bool)
        is_edge[list(f'"\r\n{self.separator}'.encode())] = True
        # For a quote at the very start, index -1 is the final line end.
        before, after = data[quotes[::2] - 1], data[quotes[1::2] + 1]
        return len(quotes) % 2 == 0 and bool(is_edge[before].all() and is_edge[after].all())

    def spans(self, data: bytes, start: int = 0) -> Iterator[re.Match[bytes]]:
        """The whole records from `start`, up to the first whose quotes do not close."""
        while found := self._record.match(data, start):
            yield found
            start = found.end()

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


def whole_lines(data: bytes) -> int:
    """The length of `data` up to its last line end."""
    return data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1
