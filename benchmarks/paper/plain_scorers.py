"""Scoring without Liftwood, as one would write it in Python. Executors import this file.

Each gives the columns of `Model.transform`, and adds the trees in order, so it must give the same bits.
"""

import json
import math

import numpy as np
import pyarrow as pa
from pyspark.sql import functions, types


def added_columns(arms):
    numbers = [f"outcome_{arm}" for arm in range(arms)] + [f"effect_{arm}" for arm in range(1, arms)]
    fields = [types.StructField(name, types.DoubleType()) for name in numbers]
    return types.StructType([types.StructField("recommended", types.LongType()), *fields])


def as_lists(trees):
    """Nested lists, which Python walks fastest: a fork has five items, and a leaf has one."""

    def node(tree, i):
        if tree["kind"][i] == 0:
            return [tree["value"][i].tolist()]
        test = (tree[key][i].item() for key in ("feature", "threshold", "missing_left"))
        return [*test, node(tree, tree["left"][i]), node(tree, tree["right"][i])]

    return [node(tree, 0) for tree in trees]


def score_row(roots, row):
    leaves = []
    for node in roots:
        while len(node) > 1:
            feature, threshold, missing_left, left, right = node
            x = row[feature]
            node = left if (missing_left if x is None or math.isnan(x) else x <= threshold) else right
        leaves.append(node[0])
    outcomes = []
    for values in zip(*leaves, strict=True):
        total = 0.0
        for value in values:  # sum() compensates for rounding since Python 3.12
            total += value
        outcomes.append(total / len(roots))
    return outcomes.index(max(outcomes)), *outcomes, *(each - outcomes[0] for each in outcomes[1:])


def _row_by_row(frame, trees, model):
    score = functions.udf(lambda *row: score_row(model(), row), added_columns(trees[0]["value"].shape[1]))
    return frame.withColumn("scores", score(*frame.columns)).select(*frame.columns, "scores.*")


def parsing_for_each_row(frame, trees):
    text = frame.sparkSession.sparkContext.broadcast(json.dumps(as_lists(trees)))
    return _row_by_row(frame, trees, lambda: json.loads(text.value))


def with_broadcast_model(frame, trees):
    roots = frame.sparkSession.sparkContext.broadcast(as_lists(trees))
    return _row_by_row(frame, trees, lambda: roots.value)


def score_batch(trees, columns):
    """All rows go down a tree together, a level at a time. The trees are full, and in level order."""
    rows = len(columns[0])
    cells, row = np.concatenate(columns), np.arange(rows)
    total = np.zeros((rows, trees[0]["value"].shape[1]))
    for tree in trees:
        first_cell, node = tree["feature"] * rows, np.zeros(rows, np.intp)
        for _ in range(len(first_cell).bit_length() - 1):
            x = cells.take(first_cell.take(node) + row)
            left = (x <= tree["threshold"].take(node)) | (np.isnan(x) & tree["missing_left"].take(node))
            node = 2 * node + 2 - left
        total += tree["value"].take(node, axis=0)
    outcomes = np.ascontiguousarray(total.T) / len(trees)
    return [outcomes.argmax(axis=0), *outcomes, *(outcomes[1:] - outcomes[0])]


def _vectorized(frame, trees):
    added = added_columns(trees[0]["value"].shape[1])
    schema = types.StructType(frame.schema.fields + added.fields)
    return frame.sparkSession.sparkContext.broadcast(trees), added.names, schema


def numpy_in_pandas(frame, trees):
    shipped, added, schema = _vectorized(frame, trees)

    def score(batches):
        for batch in batches:
            scores = score_batch(shipped.value, [column.to_numpy() for _, column in batch.items()])
            yield batch.assign(**dict(zip(added, scores, strict=True)))

    return frame.mapInPandas(score, schema)


def numpy_in_arrow(frame, trees):
    shipped, _, schema = _vectorized(frame, trees)

    def score(batches):
        for batch in batches:
            scores = score_batch(shipped.value, [each.to_numpy(zero_copy_only=False) for each in batch])
            yield pa.RecordBatch.from_arrays([*batch.columns, *scores], schema.names)

    return frame.mapInArrow(score, schema)
