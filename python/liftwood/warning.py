"""Passing on to the caller what training or judging noticed."""

import warnings
from collections.abc import Iterable, Iterator

from liftwood.errors import LiftwoodWarning
from liftwood.model import Check, Model
from liftwood.text import lookalikes


def _lookalike_labels(model: Model) -> Iterator[str]:
    manifest = model.outline
    labels = {feature["name"]: feature.get("categories", []) for feature in manifest["features"]}
    for column, texts in (labels | {manifest["parameters"]["treatment"]: model.arms}).items():
        if pair := lookalikes(map(str, texts)):
            yield (
                f"Column {column!r} has both {pair[0]!a} and {pair[1]!a}, which count as different values. "
                "If they mean the same, spell them alike."
            )


def warn_of(checks: Iterable[Check], trained: Iterable[Model] = ()) -> None:
    """Each message once, as from the caller's caller. Models just `trained` are searched for look-alikes."""
    messages = [check.message for check in checks if check.is_warning]
    messages += [message for model in trained for message in _lookalike_labels(model)]
    for message in dict.fromkeys(messages):
        warnings.warn(message, LiftwoodWarning, stacklevel=3)
