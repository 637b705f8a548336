"""The `liftwood` command. Results go to stdout; progress, warnings and errors go to stderr."""

import sys
import warnings
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import typer

from liftwood.errors import LiftwoodError, LiftwoodWarning

app = typer.Typer(
    help="Learn who should get which offer from an experiment, and apply it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _name in (
    "train",
    "score",
    "evaluate",
    "explain",
    "tune",
    "policy",
    "rules",
    "export",
    "verify",
    "diff",
    "demo",
):
    if find_spec(f"{__name__}.{_name}"):
        app.command()(getattr(import_module(f"{__name__}.{_name}"), _name))


def _show_warning(message: Warning | str, *_details: Any, **_more: Any) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def main() -> None:
    warnings.showwarning = _show_warning
    warnings.simplefilter("always", LiftwoodWarning)
    try:
        app(prog_name="liftwood")
    except LiftwoodError as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: there is not enough memory. Use fewer rows or features, or Spark.")
