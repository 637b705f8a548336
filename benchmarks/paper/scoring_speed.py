"""Experiments 1 and 2: the scoring ladder, and mapInArrow against mapInPandas."""

from itertools import product

import charts
import liftwood as lw
import numpy as np
import plain_scorers
import pyarrow as pa
from spark.common import cached, discarding, names, print_table

FEATURES = names(32)


def forest(trees=50, depth=7, arms=4):
    """Full trees, so that every row goes the whole depth, as `Model.from_arrays` takes them."""
    random, nodes = np.random.default_rng(0), np.arange(2 ** (depth + 1) - 1)
    shape = {"kind": (nodes < 2**depth - 1) * 1, "left": 2 * nodes + 1, "right": 2 * nodes + 2}
    return [
        {
            **shape,
            "feature": random.integers(len(FEATURES), size=len(nodes)),
            "threshold": random.uniform(0.1, 1, len(nodes)),
            "missing_left": random.random(len(nodes)) < 0.5,
            "value": random.normal(size=(len(nodes), arms)),
        }
        for _ in range(trees)
    ]


def as_model(trees):
    return lw.Model.from_arrays(trees, features=FEATURES, arms=range(trees[0]["value"].shape[1]))


def through(backend):
    return lambda frame, trees: as_model(trees).transform(frame, backend=backend)


def scores_as_locally(scored, trees):
    """Whether each row has the bits that this process gives it."""
    found = pa.Table.from_pandas(scored.toPandas())
    expected = as_model(trees).transform(found.select(FEATURES))
    return len(found) > 0 and found.to_pydict() == expected.to_pydict()


def cached_features(bench, rows):
    return cached(bench.frame(rows).select(FEATURES))


# Each rung's scorer, and rows that take it some seconds.
RUNGS = {
    "Row by row, the model parsed for each row": (plain_scorers.parsing_for_each_row, 500),
    "Row by row, a broadcast model": (plain_scorers.with_broadcast_model, 100_000),
    "NumPy in `mapInPandas`": (plain_scorers.numpy_in_pandas, 2_000_000),
    "NumPy in `mapInArrow`": (plain_scorers.numpy_in_arrow, 2_000_000),
    "Liftwood, `pandas`": (through("pandas"), 2_000_000),
    "Liftwood, `arrow`": (through("arrow"), 2_000_000),
    "Liftwood, `udf`": (through("udf"), 2_000_000),
}
PAPER_RATES = {"NumPy in `mapInArrow`": "4,720,000 at 10M rows, 7,230,000 at 50M; 443 times row by row"}


def ladder(bench):
    trees, sample = forest(), bench.frame(300).select(FEATURES)
    same = {name: scores_as_locally(score(sample, trees), trees) for name, (score, _) in RUNGS.items()}
    rows = {name: bench.rows(full) for name, (_, full) in RUNGS.items()}
    frames = {count: cached_features(bench, count) for count in set(rows.values())}
    works = {name: discarding(score(frames[rows[name]], trees)) for name, (score, _) in RUNGS.items()}
    rates = {name: rows[name] / took for name, took in bench.times(works, 3).items()}
    parsed, broadcast, *_ = rates.values()
    lines = [
        [
            name,
            f"{rows[name]:,}",
            f"{rate:,.0f}",
            f"{rate / parsed:,.0f}",
            f"{rate / broadcast:.3g}",
            bench.check(same[name], f"other scores from: {name}"),
            PAPER_RATES.get(name, ""),
        ]
        for name, rate in rates.items()
    ]
    header = ["Scorer", "Rows", "Rows/s", "Over parsed", "Over broadcast", "Same bits"]
    title = "50 trees of depth 7, 32 features, 4 arms, 10% missing. Slow scorers get fewer rows."
    print_table(title, [*header, "The paper's rows/s, 40 workers"], lines)
    bench.plot("ladder", "Rows a second on each rung", charts.ladder, rates)


def backends(bench):
    rows = bench.rows(500_000)
    frame, sample = cached_features(bench, rows), bench.frame(300).select(FEATURES)
    lines, rates = [], {}
    for depth, count, arms in product((3, 7), (10, 50), (2, 8)):
        trees = forest(count, depth, arms)
        scorers = {backend: through(backend) for backend in ("arrow", "pandas")}
        same = all(scores_as_locally(score(sample, trees), trees) for score in scorers.values())
        verdict = bench.check(same, f"other scores from {count} trees of depth {depth} with {arms} arms")
        for batch in (1_000, 10_000, 50_000):
            with bench.setting("spark.sql.execution.arrow.maxRecordsPerBatch", batch):
                times = bench.times({name: discarding(each(frame, trees)) for name, each in scorers.items()})
            arrow, pandas = rates[batch, depth, count, arms] = [rows / each / 1e6 for each in times.values()]
            figures = (f"{figure:.2f}" for figure in (arrow, pandas, arrow / pandas))
            lines.append([depth, count, arms, f"{batch:,}", *figures, verdict])
    wins = sum(arrow > pandas for arrow, pandas in rates.values())
    title = (
        f"`mapInArrow` wins {wins} of {len(rates)} settings on {rows:,} rows. In the paper it won 18 of 24."
    )
    header = ["Depth", "Trees", "Arms", "Batch", "`mapInArrow`, M rows/s", "`mapInPandas`", "Ratio"]
    print_table(title, [*header, "Same bits"], lines)
    bench.plot("backends", "Both backends in each setting", charts.backends, rates)
