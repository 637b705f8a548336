"""Every plot of the report, and a tree, as a Matplotlib figure."""

from liftwood.plots.model import plot_importance, plot_tree
from liftwood.plots.style import save_figure

__all__ = ["plot_importance", "plot_tree", "save_figure"]
