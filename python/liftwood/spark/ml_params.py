"""pyspark.ml Params made from the core's table of parameters, and their saving on either kind of session."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from pyspark.ml.param import Param, Params
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable, DefaultParamsWriter

from liftwood.errors import LiftwoodError
from liftwood.parameters import all_parameters, plain
from liftwood.spark.session import is_connect

Stage = TypeVar("Stage", bound=type)

FEATURES_COL = {"features_col": "A column of vectors, dense or sparse, whose places are features."}
PREFIX = {"prefix": "What comes before the names of the columns that scoring adds."}


def camel_case(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.capitalize() for word in rest)


def core_parameters() -> dict[str, str]:
    """Their help, by name."""
    return {parameter.name: parameter.help for parameter in all_parameters()}


def with_params(helps: Mapping[str, str]) -> Callable[[Stage], Stage]:
    """Gives a class a Param for each name, in camelCase, with its getter and setter."""

    def add(stage: Any, name: str, help: str) -> None:
        # The core checks the values. Here they only become what JSON can save.
        setattr(stage, name, Param(Params._dummy(), name, help, plain))
        capitalized = name[0].upper() + name[1:]
        setattr(stage, f"get{capitalized}", lambda self: self.given().get(name))
        setattr(stage, f"set{capitalized}", lambda self, value: self.setParams(**{name: value}))

    def decorate(stage: Stage) -> Stage:
        for name, help in helps.items():
            add(stage, camel_case(name), help)
        return stage

    return decorate


class Writer(DefaultParamsWriter):
    def _handleOverwrite(self, path: str) -> None:
        if is_connect(self.sparkSession):
            # PySpark's own way needs a JVM. Overwriting with no rows empties the folder too.
            self.sparkSession.createDataFrame([], "value string").write.mode("overwrite").text(path)
        else:
            super()._handleOverwrite(path)


class SavedParams(Params, DefaultParamsReadable[Any], DefaultParamsWritable):
    """A Param that is not set has Liftwood's default, which may depend on the method."""

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self.setParams(**params)

    def setParams(self, **params: Any) -> Any:
        for name in params:
            if not self.hasParam(name):
                hint = f" Did you mean {camel_case(name)}?" if self.hasParam(camel_case(name)) else ""
                raise LiftwoodError(f'{type(self).__name__} has no parameter "{name}".{hint}')
        return self._set(**params)

    def given(self) -> dict[str, Any]:
        """The values that are set, by name."""
        return {param.name: value for param, value in self.extractParamMap().items() if value is not None}

    def given_of(self, names: Mapping[str, str]) -> dict[str, Any]:
        """Those among `names`, as Liftwood spells them."""
        given = self.given()
        return {name: given[camel_case(name)] for name in names if camel_case(name) in given}

    def write(self) -> Writer:
        return Writer(self)
