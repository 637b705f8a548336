"""Scoring a file into another, beside PyArrow only reading and writing the same columns."""

import os
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import liftwood as lw
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from liftwood.file_scoring import score_file
from peer_forests import plain_forest
from shapes import Shape, experiment

SHAPES = [
    Shape(),
    Shape(rows=1_000_000),
    Shape(rows=10_000_000, features=5),
    Shape(rows=20_000, features=2000),
]
SHAPES += [Shape(rows=300_000, kind="mostly text"), Shape(rows=300_000, kind="integers")]
TARGET = 1 / 1.3


def write_parquet(table, file):
    """Without dictionaries of floats, which is PyArrow's fastest way."""
    pq.write_table(table, file, use_dictionary=[each.name for each in table.schema if each.type != "double"])


FORMATS = {"csv": (pa.csv.read_csv, pa.csv.write_csv), "parquet": (pq.read_table, write_parquet)}


def copy(source, added, output):
    table = FORMATS[source.suffix[1:]][0](source)
    names = [*table.column_names, *added.column_names]
    with output.open("wb") as file:
        FORMATS[output.suffix[1:]][1](pa.table([*table.columns, *added.columns], names=names), file)
        file.flush()
        os.fsync(file.fileno())


def score(model, source, output, threads):
    score_file(lw.load(model), lw.read(source), output, n_jobs=threads)


def run(sweep):
    sweep.table("File to file")
    for shape in SHAPES:
        pairs = [("csv", "csv"), ("parquet", "parquet"), *[("csv", "parquet")] * (shape == Shape())]
        labels = {pair: f"{shape}, {pair[0]} to {pair[1]}" for pair in pairs}
        if not (pairs := [pair for pair in pairs if sweep.wants(labels[pair])]):
            continue
        model = plain_forest(shape, experiment(replace(shape, rows=10_000), sweep.seed + 1), sweep.threads)
        table = pa.table(experiment(sweep.sized(shape), sweep.seed)[shape.names])
        added = model.transform(table).drop_columns(shape.names)
        for pair in pairs:
            with tempfile.TemporaryDirectory() as folder:
                saved, source, output = (
                    Path(folder, name) for name in ("m.lw", f"in.{pair[0]}", f"out.{pair[1]}")
                )
                model.save(saved)
                FORMATS[pair[0]][1](table, source)
                ours = partial(score, saved, source, output, sweep.threads)
                sweep.compare(labels[pair], ours, {"PyArrow": partial(copy, source, added, output)}, TARGET)
