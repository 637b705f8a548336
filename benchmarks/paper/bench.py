"""What every experiment is given."""

from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from liftwood.plots.style import drawing, save_figure
from liftwood.spark.session import tasks_at_once
from pyspark.sql import SparkSession
from spark.common import best_times, cached, experiment


@dataclass
class Bench:
    spark: SparkSession
    quick: bool
    scale: float
    plots: Path | None
    hillstrom: Path | None
    failures: list[str] = field(default_factory=list)

    def rows(self, full):
        """For a timed experiment."""
        return max(1, round(full * self.scale / (20 if self.quick else 1)))

    def frame(self, rows, features=32, arms=4):
        """A simulated experiment, with a partition for each core."""
        return experiment(self.spark, rows, features, tasks_at_once(self.spark), arms)

    def cached_frame(self, rows, features=32, arms=4):
        """Takes the place of whatever was cached."""
        self.spark.catalog.clearCache()
        return cached(self.frame(rows, features, arms))

    def times(self, works, repeats=2):
        return best_times(works, 1 if self.quick else repeats)

    def check(self, holds, failure):
        """The word for a table's cell. The command fails at its end, so that the tables show where."""
        if not holds:
            self.failures.append(failure)
        return "yes" if holds else "NO"

    @contextmanager
    def setting(self, name, value):
        before = self.spark.conf.get(name, None)
        self.spark.conf.set(name, str(value))
        try:
            yield
        finally:
            if before is None:
                self.spark.conf.unset(name)
            else:
                self.spark.conf.set(name, before)

    def plot(self, name, caption, draw, *results):
        if self.plots:
            with drawing(7.5, 3) as figure:
                draw(figure, *results)
            save_figure(figure, self.plots / f"paper-{name}.png")
            print(f"\n![{caption}]({self.plots.name}/paper-{name}.png)", flush=True)
