"""Forests that were built elsewhere, as the arrays that the core takes."""

from collections.abc import Mapping, Sequence, Sized
from itertools import islice
from operator import length_hint
from typing import Any

import numpy as np

from liftwood.errors import LiftwoodError

_WHOLE = ("kind", "feature", "left", "right", "missing_left")
_REAL = ("threshold", "value")
# The core has these limits too, but would see them only after every tree had been copied.
_MOST_TREES = 100_000
_MOST_NODES = (2 << 30) // 32


def forest_arrays(trees: Sequence[Mapping[str, Any]], arms: int) -> list[dict[str, Any]]:
    if not isinstance(trees, Sized):
        trees = list(islice(trees, _MOST_TREES + 1))
    if len(trees) > _MOST_TREES:
        raise LiftwoodError(f"There must be 1 to {_MOST_TREES} trees, not {len(trees)}.")
    kinds = (tree.get("kind") for tree in trees if isinstance(tree, Mapping))
    if (nodes := sum(map(length_hint, kinds))) > _MOST_NODES:
        raise LiftwoodError(f"The trees have {nodes} nodes; a model file has room for {_MOST_NODES}.")
    return [_tree_arrays(tree, number, arms) for number, tree in enumerate(trees)]


def _tree_arrays(tree: Mapping[str, Any], number: int, arms: int) -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    for key in (*_WHOLE, *_REAL):
        if not isinstance(tree, Mapping) or key not in tree:
            raise LiftwoodError(f'Tree {number} must be a dictionary with the array "{key}".')
        try:
            values = np.ascontiguousarray(tree[key], dtype=np.float64)
        except (TypeError, ValueError, OverflowError) as error:
            raise LiftwoodError(f'"{key}" of tree {number} must hold numbers: {error}') from error
        if values.shape[1:] != ((arms,) if key == "value" else ()):
            shape = f"nodes x {arms} arms" if key == "value" else "one number for each node"
            raise LiftwoodError(f'"{key}" of tree {number} has the shape {values.shape}, not {shape}.')
        if key == "missing_left":
            at_splits = values[arrays["kind"] != 0] if len(values) == len(arrays["kind"]) else values[:0]
            if (bad := at_splits[(at_splits != 0) & (at_splits != 1)]).size:
                raise LiftwoodError(f'"{key}" of tree {number} must be true or false, not {bad[0]:g}.')
        if key in _WHOLE:
            # What is not a whole number is no valid index either, and matters only where a node uses it.
            values = np.where((values == np.trunc(values)) & (abs(values) < 2**62), values, -1).astype(
                np.int64
            )
        arrays[key] = values
    return arrays
