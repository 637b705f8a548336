"""Results as text for people, or as JSON for scripts."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from liftwood.text import printable_text, text_table


def print_json(result: Any) -> None:
    print(json.dumps(result, indent=2))


def printable(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.4g}" if abs(value) < 1000 else f"{value:,.0f}"
    return f"{value:,}" if isinstance(value, int) else printable_text(value)


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(text_table(header, (map(printable, row) for row in rows)))
