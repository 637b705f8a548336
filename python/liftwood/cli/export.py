"""`liftwood export`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from liftwood.cli.options import AsJson, ModelFile
from liftwood.cli.output import print_json
from liftwood.files import atomic_output, refuse_overwrite


def export(
    model: ModelFile,
    dialect: Annotated[str, typer.Option(help="One of duckdb, spark, postgres.")] = "duckdb",
    table: Annotated[
        str, typer.Option(help="The table or view to score, such as crm.customers.")
    ] = "customers",
    prefix: Annotated[str, typer.Option(help="Put this before the new columns' names.")] = "",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Where to write the query; else it is printed.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a model as a SQL query that gives the same results in your database."""
    from liftwood.model import load

    if output:
        refuse_overwrite(output, [model])
    loaded = load(model)
    query = loaded.to_sql(dialect, table, prefix=prefix) + ";\n"
    if output:
        with atomic_output(output) as temporary:
            temporary.write_bytes(query.encode())
    if as_json:
        result = {"output": str(output)} if output else {"sql": query}
        print_json({"signature": loaded.signature, "dialect": dialect, **result})
    elif output:
        print(f"Wrote {len(query):,} characters of SQL for {dialect} to {output}.")
    else:
        # As bytes, since another encoding or line ending would change the labels inside.
        sys.stdout.buffer.write(query.encode())
