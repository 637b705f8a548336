"""Runs the docs' Spark examples, with the tests' cluster and folders in place of those that they name."""

import re
import shlex
from dataclasses import replace

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from doc_examples import examples_by_page, prepare_page, run_in_bash
from liftwood.cli import app

PAGES = examples_by_page(spark=True)
# The examples leave sizes at their defaults, at which each fit takes hundreds of jobs.
SMALL = {
    r"(lw\.train\((?!.*method=).*)\)$": r'\1, method="tree", max_depth=1)',
    r"^liftwood train (?!.*--method)": "liftwood train --method tree --max-depth 1 ",
    r'(featuresCol=.*method="forest")': r'\1, nEstimators=2, adjust=False, propensity="constant"',
    r"(maxDepth), \[4, 8\]": r"\1, [2]",
    r"(numFolds=|with_folds\(experiment, )3": r"\g<1>2",
    r"PolicyEvaluator\(\)": 'PolicyEvaluator(adjust=False, propensity="constant")',
}


def brought_here(example, stand_ins):
    code = example.code
    for pattern, replacement in (SMALL | stand_ins).items():
        code = re.sub(pattern, replacement, code, flags=re.MULTILINE)
    elsewhere = re.findall(r"\b(?!file:|sc://127\.0\.0\.1:)\w+://\S+", code)
    assert not elsewhere, f"{example.page.name}:{example.line} names a place that has no stand-in"
    return replace(example, code=code)


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, spark, connect_address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONWARNINGS", "ignore::FutureWarning")  # PySpark's, about the newest pandas
    names = prepare_page(page, tmp_path) | {"spark": spark, "session": spark}
    if page == "spark.md":
        offers = pc.replace_substring(names["experiment"]["offer"], "no offer", "none")
        names["experiment"] = names["experiment"].drop_columns("offer").append_column("offer", offers)
        for table in ("experiment", "customers"):
            names[table] = names[table].append_column("spend", names[table]["orders"])
    stand_ins = {
        r"s3a?://shop": f"file://{tmp_path}/shop",
        r"(?<=[ \"])/data\b": f"{tmp_path}/data",
        '"models/': f'"{tmp_path}/models/',  # the JVM keeps the folder that it started in
        r"--master \S+": f"--master {shlex.quote(spark.sparkContext.master)}",
        r"sc://[\w.:]+": connect_address,
    }
    for folder in ("shop", "data"):
        for table in ("experiment", "customers"):
            (tmp_path / folder / table).mkdir(parents=True)
            pq.write_table(names[table], tmp_path / folder / table / "part.parquet")
    names["df"] = spark.read.parquet(str(tmp_path / "data" / "customers"))
    names["df"].createOrReplaceTempView("customers")

    try:
        for example in (brought_here(each, stand_ins) for each in PAGES[page]):
            if example.is_python:
                example.run_python(names)
            elif "--master" in example.code:  # in this process, which has the cluster's session
                assert not app(shlex.split(example.code, comments=True)[1:], standalone_mode=False)
            else:
                run_in_bash([example], tmp_path)
    finally:
        spark.catalog.dropTempView("customers")
        spark.sql("DROP TABLE IF EXISTS offers")
