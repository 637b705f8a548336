"""What all plots share. None touches pyplot, so none needs a display or changes the user's settings."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from liftwood.errors import LiftwoodError
from liftwood.files import atomic_output

INK, MUTED, FAINT, ACCENT = "#1f2933", "#66727f", "#dfe4e9", "#17694a"
_ARM_COLOURS = ("#2a6fb0", "#d9822b", "#8a5bb5", "#c2455a", "#2a9d9a", "#8c6d46", "#c45fa8", "#7a8a21")
_STYLE: Any = {
    "text.parse_math": False,  # "$5 off, $10 off" is no formula
    "text.usetex": False,
    "font.size": 10,
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": FAINT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": INK,
    "grid.color": FAINT,
    "legend.frameon": False,
    "svg.hashsalt": "liftwood",
}


def arm_colour(arm: int) -> str:
    """By the arm's place, the control at 0."""
    return _ARM_COLOURS[(arm - 1) % len(_ARM_COLOURS)] if arm else MUTED


def short(label: Any, most: int = 40) -> str:
    text = "".join(char if char.isprintable() else " " for char in str(label))
    return text if len(text) <= most else text[: most - 1] + "…"


@contextmanager
def drawing(width: float, height: float) -> Iterator[Figure]:
    """A figure of that many inches, to be drawn on inside the block."""
    with matplotlib.rc_context(_STYLE):
        yield Figure(figsize=(width, height), layout="constrained")


def write_figure(figure: Figure, target: Any, format: str, **settings: Any) -> None:
    undated = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}.get(format)
    with matplotlib.rc_context(_STYLE | settings), warnings.catch_warnings():
        if settings.get("svg.fonttype") == "none":  # the viewer's fonts draw the text
            warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(target, format=format, dpi=150, metadata=undated)


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Writes a PNG, SVG or PDF file, whole or not at all."""
    format = Path(path).suffix.lower()[1:]
    if format not in ("png", "svg", "pdf"):
        raise LiftwoodError(f"Cannot draw into {path}: its name must end in .png, .svg or .pdf.")
    with atomic_output(path) as temporary:
        write_figure(figure, temporary, format)
