"""An evaluation's figures in the units that people talk in."""

import math
from dataclasses import dataclass

from liftwood.evaluation import Estimate, Evaluation

PEOPLE = 1000
"""Gains and spending are shown for this many."""


def arm_name(evaluation: Evaluation, arm: object) -> str:
    """A bare number would read as a figure."""
    return arm if isinstance(arm, str) else f"{evaluation.treatment} = {arm}"


def scaled(estimate: Estimate, factor: float) -> Estimate:
    low, high = sorted([estimate.low * factor, estimate.high * factor])
    return Estimate(estimate.value * factor, estimate.se * abs(factor), low, high)


def rounded(value: float, precision: float, *, signed: bool = False) -> str:
    """To the second digit of `precision`."""
    size = precision if precision > abs(value) * 1e-9 else abs(value) / 10
    decimals = max(0, 1 - math.floor(math.log10(size))) if 0 < size < math.inf else 0
    return f"{round(value, decimals) + 0.0:{'+' * signed},.{decimals}f}".replace("-", "\N{MINUS SIGN}")


def with_margin(estimate: Estimate, *, signed: bool = True, unit: str = "") -> str:
    """The figure, and half the width of its 95% interval."""
    margin = (estimate.high - estimate.low) / 2
    if margin <= abs(estimate.value) * 1e-9:
        return rounded(estimate.value, 0, signed=signed and estimate.value != 0) + unit
    return f"{rounded(estimate.value, margin, signed=signed)}{unit} ± {rounded(margin, margin)}"


@dataclass(frozen=True)
class Units:
    outcome_gain: str
    """What a gain in the outcome is called."""
    value_gain: str
    """The same for a gain in value, which is profit where the outcome has a price."""
    effect_scale: float
    effect: str
    """The unit of an effect, once it is multiplied by `effect_scale`."""

    @classmethod
    def of(cls, evaluation: Evaluation) -> "Units":
        name = f"“{evaluation.outcome}”"
        outcome = f"{'Fall in' if evaluation.minimize else 'Extra'} {name} per {PEOPLE:,} people"
        value = outcome if evaluation.outcome_value is None else f"Extra profit per {PEOPLE:,} people"
        if evaluation.is_binary:
            return cls(outcome, value, 100, "percentage points")
        return cls(outcome, value, 1, f"{name} per person")


def gain_of_arm(evaluation: Evaluation, index: int) -> Estimate:
    """In value, of one arm for everyone over the control for everyone. Its costs count as known."""
    arm, control = evaluation.arms[index], evaluation.arms[0]
    gain = scaled(arm.effect, (evaluation.outcome_value or 1) * (-1 if evaluation.minimize else 1))
    cost = arm.cost - control.cost
    return Estimate(gain.value - cost, gain.se, gain.low - cost, gain.high - cost)
