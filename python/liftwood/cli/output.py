"""Results as text for people, or as JSON for scripts."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from liftwood.text import printable_text


def print_json(result: Any) -> None:
    print(json.dumps(result, indent=2))


def printable(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.4g}" if abs(value) < 1000 else f"{value:,.0f}"
    return f"{value:,}" if isinstance(value, int) else printable_text(value)


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """The first column is aligned left and the others right."""
    lines = [list(header), *([printable(cell) for cell in row] for row in rows)]
    widths = [max(len(line[i]) for line in lines) for i in range(len(header))]
    for first, *rest in lines:
        cells = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
        print("  ".join([first.ljust(widths[0]), *cells]).rstrip())
