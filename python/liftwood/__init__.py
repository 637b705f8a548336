"""Learn who should get which offer from an experiment, with the same bytes on a laptop and on Spark."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from liftwood.errors import LiftwoodError as LiftwoodError
from liftwood.errors import LiftwoodWarning as LiftwoodWarning

if TYPE_CHECKING:
    from liftwood.model import Model as Model
    from liftwood.model import load as load
    from liftwood.search import Split as Split
    from liftwood.search import best_split as best_split
    from liftwood.search import split_candidates as split_candidates
    from liftwood.tables import read as read
    from liftwood.training import train as train

# Each name's module is imported on first use, which keeps `import liftwood` quick.
_MODULES = {
    "Model": "model",
    "load": "model",
    "Split": "search",
    "best_split": "search",
    "split_candidates": "search",
    "read": "tables",
    "evaluate": "evaluation",
    "cross_evaluate": "evaluation",
    "average_effects": "evaluation",
    "Evaluation": "evaluation",
    "with_folds": "folds",
    "train_test_split": "folds",
    "tune": "tuning",
    "policy_tree": "policy",
    "verify": "verification",
    "diff": "difference",
    "train": "training",
}

__all__ = ["LiftwoodError", "LiftwoodWarning"]
__all__ += _MODULES


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
