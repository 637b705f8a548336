"""Scoring from a file to a file, in constant memory."""

import os
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from liftwood.files import write_table
from liftwood.model import Model
from liftwood.parameters import thread_count
from liftwood.progress import Reporter, reporting
from liftwood.scoring import BatchScorer
from liftwood.tables.file import PathTable


def score_file(
    model: Model,
    table: PathTable,
    output: str | os.PathLike[str],
    *,
    prefix: str = "",
    n_jobs: int | None = None,
    progress: bool | Reporter | None = None,
) -> dict[str, Any]:
    """Writes the table's rows as they were, with their scores, and returns what was recommended."""
    scorer = BatchScorer(model, prefix=prefix, threads=thread_count(n_jobs))
    scorer.refuse_clash(table.file.names)
    table.output = output
    table.expect_types(scorer.column_types)
    schema = pa.schema([*table.typed.original_schema, *scorer.schema])

    def batches(reporter: Reporter | None) -> Iterator[pa.RecordBatch]:
        for originals, features in table.typed.with_originals():
            yield pa.RecordBatch.from_arrays(
                [*originals.columns, *scorer.score(features).columns], schema=schema
            )
            if reporter:
                reporter("Scoring rows", int(scorer.recommended.sum()), 0)

    with reporting(progress) as reporter:
        write_table(output, batches(reporter), schema, source=table.file)
    model.warn_of_new_categories(scorer.new_categories)
    counts = scorer.recommended.tolist()
    return {
        "output": str(output),
        "signature": model.signature,
        "rows": sum(counts),
        "recommended": [{"arm": arm, "rows": rows} for arm, rows in zip(model.arms, counts, strict=True)],
    }
