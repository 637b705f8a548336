"""`liftwood score`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from liftwood.cli.options import AsJson, InputFile, ModelFile, file_options, open_file
from liftwood.cli.output import print_json, print_table
from liftwood.files import refuse_overwrite


def print_summary(summary: dict[str, Any]) -> None:
    print(f"Scored {summary['rows']:,} rows into {summary['output']}.\n")
    share = 100 / max(summary["rows"], 1)
    rows = [[str(arm["arm"]), arm["rows"], f"{arm['rows'] * share:.1f}%"] for arm in summary["recommended"]]
    print_table(["Recommended", "Rows", "Share"], rows)


@file_options()
def score(
    model: ModelFile,
    file: InputFile,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="Where to write the rows with their scores.")
    ],
    prefix: Annotated[str, typer.Option(help="Put this before the new columns' names.")] = "",
    n_jobs: Annotated[int, typer.Option(help="Threads; -1 for all processors.")] = -1,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Add a recommendation, outcomes and effects to each row of a file."""
    from liftwood.file_scoring import score_file
    from liftwood.model import load

    refuse_overwrite(output, [model, file])
    summary = score_file(
        load(model), open_file(file, options), output, prefix=prefix, n_jobs=n_jobs, progress=True
    )
    (print_json if as_json else print_summary)(summary)
