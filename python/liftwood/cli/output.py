"""Results as text for people, or as JSON for scripts."""

import json
from collections.abc import Iterable, Sequence
from typing import Any


def print_json(result: Any) -> None:
    print(json.dumps(result, indent=2))


def printable(value: Any) -> str:
    """Users' labels must not move the cursor or recolour the terminal."""
    if isinstance(value, float):
        return f"{value:,.4g}" if abs(value) < 1000 else f"{value:,.0f}"
    text = f"{value:,}" if isinstance(value, int) else str(value)
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """The first column is aligned left and the others right."""
    lines = [list(header), *([printable(cell) for cell in row] for row in rows)]
    widths = [max(len(line[i]) for line in lines) for i in range(len(header))]
    for first, *rest in lines:
        cells = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
        print("  ".join([first.ljust(widths[0]), *cells]).rstrip())
