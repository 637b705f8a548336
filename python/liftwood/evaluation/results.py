"""The result of an evaluation, as plain dataclasses.

Every figure is a mean over all the rows, treated or not. A *value* is in units of the outcome, or is profit
if the evaluation has an `outcome_value`. A *gain* is an improvement, so more is always better: under
`minimize` it is a fall in the outcome. An *effect* is the plain change in the outcome over the control.
"""

import os
from dataclasses import asdict, dataclass, field, is_dataclass, replace
from functools import cache
from types import UnionType
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from liftwood.errors import LiftwoodError
from liftwood.model import Check, Model

Label = str | int | float
Result = TypeVar("Result")


@dataclass(frozen=True)
class Estimate:
    """A figure, its standard error, and the ends of its 95% interval."""

    value: float
    se: float
    low: float
    high: float


@dataclass(frozen=True)
class ArmResult:
    """Giving one arm to everyone."""

    arm: Label
    rows: int
    """That got it in the experiment."""
    dropped: int
    outcome: Estimate
    effect: Estimate
    value: Estimate
    cost: float


@dataclass(frozen=True)
class PolicyResult:
    """A model's recommendations, or a column of arms. Its gains are paired differences."""

    name: str
    """The column's, or "model"."""
    value: Estimate
    outcome: Estimate
    spend: float
    shares: list[float]
    """Of the rows that it gives each of `Evaluation.arms`."""
    gain_over_arms: list[Estimate]
    """Over each of `Evaluation.arms` for everyone; the first is the gain over no treatment."""
    gain_over_policies: list[Estimate]
    """Over each of `Evaluation.policies`, itself included."""
    gain_over_best_arm: Estimate
    """Over the best single arm, chosen out of fold."""
    gain_over_random: Estimate
    """Over the same offers given at random; under limits, over the best way to spend as much at random."""


@dataclass(frozen=True)
class CurvePoint:
    """Giving the arm to the `share` of rows with the best scores, and the control to the rest."""

    share: float
    threshold: float | None
    """The worst score among them; None when cross-fitted, since each fold is ranked apart."""
    gain: Estimate
    """In outcome units, over treating nobody."""
    qini: Estimate
    """The same, over treating that share at random."""
    rank_weighted: Estimate
    """How much more these rows gain each than the average row does: `qini` / `share`."""


@dataclass(frozen=True)
class CalibrationBin:
    """A decile of the score, or a larger `share` where scores tie: its mean score and its effect."""

    share: float
    predicted: float
    observed: Estimate


@dataclass(frozen=True)
class Curve:
    """How well one score ranks the rows for one arm. Curves start at the origin, which is not listed."""

    name: str
    """The column's, or "model"."""
    arm: Label
    points: list[CurvePoint]
    gain_area: Estimate
    qini_area: Estimate
    rank_weighted_area: Estimate
    calibration: list[CalibrationBin]
    """The best scores first."""


@dataclass(frozen=True)
class SpendPoint:
    """Spending where the model expects most for the money, up to `spend` for each row of the table."""

    share: float
    """Of rows treated."""
    spend: float
    """Equal to `share` if nothing has a cost."""
    gain: Estimate
    """In value, so after costs, over treating nobody."""


@dataclass(frozen=True)
class Verdict:
    """Whether the first policy beats its rival: the best single arm, or under limits, spending at random."""

    kind: Literal["better", "no evidence", "worse", "no policy"]
    text: str
    rival: Literal["best arm", "random"] | None
    gain: Estimate | None

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, repr=False)
class Evaluation:
    treatment: str
    outcome: str
    is_binary: bool
    minimize: bool
    outcome_value: float | None
    has_costs: bool
    is_limited: bool
    """Whether the model keeps a budget or `max_treated`."""
    rows: int
    units: int
    """What errors count as independent: the values of `unit_column`, or else the rows."""
    unit_column: str | None
    folds: int | None
    """None unless cross-fitted."""
    signatures: list[str]
    """Of the model, or of each fold's."""
    arms: list[ArmResult]
    """The control first."""
    best_arm: Label
    """The one to give everyone, by all the rows."""
    best_arm_by_fold: list[Label]
    best_arm_value: Estimate | None
    """Of giving each fold the arm that is best in the others. None without a policy to compare."""
    policies: list[PolicyResult]
    """The model's first, then the columns in the order given."""
    curves: list[Curve]
    """The model's for each arm but the control, then the columns."""
    by_spend: list[SpendPoint]
    """Empty without a model."""
    loss: Estimate | None
    """The mean squared error of the model's effects, less that of the average effects. Lower is better."""
    checks: list[Check]
    model: Model | None = field(default=None, compare=False)
    """The one that was judged on a holdout, for the report."""

    @property
    def policy(self) -> PolicyResult:
        """The first policy."""
        if not self.policies:
            raise LiftwoodError(
                "This evaluation has no policy. Give a model, or a column of arms as policies=."
            )
        return self.policies[0]

    @property
    def value(self) -> float:
        return self.policy.value.value

    @property
    def value_se(self) -> float:
        return self.policy.value.se

    @property
    def verdict(self) -> Verdict:
        from liftwood.evaluation.wording import verdict_of

        return verdict_of(self)

    def to_dict(self) -> dict[str, Any]:
        """Every field but `model`, with the verdict and the first policy's value, in JSON's types."""
        figures = asdict(replace(self, model=None))
        del figures["model"]
        value = {"value": self.value, "value_se": self.value_se} if self.policies else {}
        return {"verdict": asdict(self.verdict), **value, **figures}

    def report(self, path: str | os.PathLike[str]) -> None:
        """Writes one self-contained HTML page."""
        from liftwood.report import write_report

        write_report(path, self, model=self.model)

    def _repr_html_(self) -> str:
        from liftwood.report import render

        return render(self, model=self.model)

    def __repr__(self) -> str:
        from liftwood.evaluation.wording import summary_of

        return summary_of(self)


@cache
def _field_types(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)


def _converted(kind: Any, value: Any) -> Any:
    if isinstance(value, list) and get_origin(kind) is list:
        return [_converted(get_args(kind)[0], item) for item in value]
    if isinstance(value, dict):
        choices = get_args(kind) if isinstance(kind, UnionType) else [kind]
        return from_dict(
            next(each for each in choices if is_dataclass(each) and isinstance(each, type)), value
        )
    return value


def from_dict(kind: type[Result], fields: dict[str, Any]) -> Result:
    """A dataclass, with those inside it."""
    types = _field_types(kind)  # type: ignore[arg-type]
    return kind(**{name: _converted(types[name], value) for name, value in fields.items()})
