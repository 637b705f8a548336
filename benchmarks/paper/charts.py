"""One plot for each experiment."""

from liftwood.plots.style import ACCENT, FAINT, MUTED, arm_colour
from matplotlib.ticker import NullLocator, PercentFormatter

WHOLE = "{x:,.0f}"
SEARCH_COLOURS = (ACCENT, arm_colour(1), arm_colour(2))


def ladder(figure, rates):
    axes = figure.subplots()
    names = [name.replace("`", "") for name in rates]
    colours = [ACCENT if name.startswith("Liftwood") else MUTED for name in names]
    axes.bar_label(axes.barh(names, rates.values(), color=colours, log=True), fmt="{:,.0f}", padding=3)
    axes.set(xlabel="Rows a second", xlim=(min(rates.values()) / 3, max(rates.values()) * 10))
    axes.xaxis.set(major_formatter=WHOLE, minor_locator=NullLocator())
    axes.invert_yaxis()


def backends(figure, rates):
    batches = sorted({batch for batch, *_ in rates})
    for axes, batch in zip(figure.subplots(1, len(batches), sharex=True, sharey=True), batches, strict=True):
        pairs = {
            f"depth {d}, {t} trees, {a} arms": pair for (b, d, t, a), pair in rates.items() if b == batch
        }
        arrow, pandas = zip(*pairs.values(), strict=True)
        axes.hlines(list(pairs), pandas, arrow, color=FAINT)
        axes.plot(arrow, list(pairs), "o", color=ACCENT, label="mapInArrow")
        axes.plot(pandas, list(pairs), "s", color=arm_colour(2), label="mapInPandas")
        axes.set(title=f"Batches of {batch:,}", xlabel="M rows a second")
    axes.set_xlim(0, 1.1 * max(map(max, rates.values())))
    axes.invert_yaxis()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)


def _searches(axes, figures, xlabel, title):
    """`figures` holds, for each x, a figure for each search."""
    for name, colour in zip(next(iter(figures.values())), SEARCH_COLOURS, strict=True):
        axes.plot(list(figures), [each[name] for each in figures.values()], "o-", color=colour, label=name)
    top = 1.1 * max(max(each.values()) for each in figures.values())
    axes.set(xscale="log", xlabel=xlabel, title=title, xticks=list(figures), ylim=(0, top))
    axes.xaxis.set(major_formatter=WHOLE, minor_locator=NullLocator())
    axes.grid(axis="y")


def by_features(figure, times, received):
    left, right = figure.subplots(1, 2)
    _searches(left, times, "Features", "Seconds")
    _searches(right, received, "Features", "MB sent to the driver")
    left.legend()


def by_arms_and_bins(figure, times):
    left, right = figure.subplots(1, 2)
    _searches(left, {a: each for (a, b), each in times.items() if b == 32}, "Arms", "Seconds with 32 bins")
    _searches(right, {b: each for (a, b), each in times.items() if a == 4}, "Bins", "Seconds with 4 arms")
    figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=3)


def _by_data(figure, points, **settings):
    """A panel for each data set, with the columns of its points."""
    names = list(dict.fromkeys(name for name, *_ in points))
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False, **settings)[0], names, strict=True):
        axes.set_title(name)
        yield axes, zip(*(point[1:] for point in points if point[0] == name), strict=True)


def policies(figure, points):
    for axes, (local, on_spark, missing) in _by_data(figure, points):
        axes.plot(missing, local, "o", color=MUTED, fillstyle="none", markersize=9, label="One process")
        axes.plot(missing, on_spark, "+", color=ACCENT, label="Spark")
        axes.set(xlabel="Missing cells", ylabel="Held-out gain", xticks=sorted(set(missing)))
        axes.set_ylim(min(0, *local, *on_spark), 1.1 * max(*local, *on_spark))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)


def partitions(figure, points):
    for axes, (names, shares) in _by_data(figure, points, sharex=True, sharey=True):
        axes.barh(names, [each["approxQuantile"] for each in shares], color=MUTED, label="approxQuantile")
        ours = [each["Liftwood"] for each in shares]
        axes.plot(ours, names, "o", color=ACCENT, clip_on=False, label="Liftwood")
        axes.set_xlabel("Recommendations changed")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.invert_yaxis()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
