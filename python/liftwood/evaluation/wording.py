"""An evaluation in words, and as text tables."""

import math
from typing import Any

from liftwood.evaluation.results import Estimate, Evaluation, Verdict
from liftwood.text import printable_text, text_table


def _decimals(estimate: Estimate) -> int:
    """Enough for two digits of the error."""
    size = estimate.se or abs(estimate.value) / 100
    return max(0, 1 - math.floor(math.log10(size))) if size else 0


def with_error(estimate: Estimate | None) -> str:
    """The figure, and its standard error in brackets."""
    if estimate is None:
        return "-"
    decimals = _decimals(estimate)
    return f"{estimate.value:,.{decimals}f} ({estimate.se:,.{decimals}f})"


def _amount(evaluation: Evaluation, gain: Estimate, sign: int = 1) -> str:
    """For each 1,000 rows, with half the width of the 95% interval."""
    margin = 500 * (gain.high - gain.low)
    decimals = _decimals(Estimate(1000 * gain.value, margin, 0, 0))
    what = "profit" if evaluation.outcome_value is not None else f'"{evaluation.outcome}"'
    figures = f"{sign * 1000 * gain.value + 0.0:,.{decimals}f} ± {margin:,.{decimals}f}"
    return f"{figures} in {what} for each 1,000 people"


def verdict_of(evaluation: Evaluation) -> Verdict:
    best = f'"{evaluation.best_arm}"'
    is_control = evaluation.best_arm == evaluation.arms[0].arm
    advice = f"leave everyone with {best}" if is_control else f"send {best} to everyone"
    if not evaluation.policies:
        return Verdict(
            "no policy", f"No policy was judged. The best single arm on these rows is {best}.", None, None
        )
    policy = evaluation.policy
    if evaluation.is_limited:
        gain = policy.gain_over_random
        rival = "spending as much at random"
        advice = advice if is_control else "choose at random"
        is_clear = gain.low > 0
    else:
        gain = policy.gain_over_best_arm
        rival = "the best single offer"
        # Between close arms, choosing out of fold does worse than either, which is no credit to a policy.
        is_clear = gain.low > 0 and all(each.low > 0 for each in policy.gain_over_arms)
        if gain.low > 0 and not is_clear:
            gain = min(policy.gain_over_arms, key=lambda each: each.low)
    measured = f" (it gains {_amount(evaluation, gain)})" if gain.value or gain.se else ""
    kind: Any = "better" if is_clear else "worse" if gain.high < 0 else "no evidence"
    text = {
        "better": f"Targeting beats {rival} by {_amount(evaluation, gain)}.",
        "worse": f"Targeting does worse than {rival}, by {_amount(evaluation, gain, -1)}: {advice}.",
        "no evidence": f"There is no evidence that targeting beats {rival}{measured}: {advice}.",
    }[kind]
    return Verdict(kind, text, "random" if evaluation.is_limited else "best arm", gain)


def _arms_table(evaluation: Evaluation) -> str:
    header = ["Arm for everyone", "Rows", evaluation.outcome, "Effect", "Profit"]
    rows = [
        [
            arm.arm,
            f"{arm.rows:,}",
            with_error(arm.outcome),
            with_error(arm.effect if i else None),
            with_error(arm.value),
        ]
        for i, arm in enumerate(evaluation.arms)
    ]
    shown = len(header) - (evaluation.outcome_value is None)
    return text_table(header[:shown], [row[:shown] for row in rows])


def _policies_table(evaluation: Evaluation) -> str:
    policies = evaluation.policies
    rows = [
        ["Value" if evaluation.outcome_value is None else "Profit", *(with_error(p.value) for p in policies)]
    ]
    if evaluation.has_costs:
        rows.append(["Spend", *(f"{p.spend:,.4g}" for p in policies)])
    rows.append(["Gain over the best single arm", *(with_error(p.gain_over_best_arm) for p in policies)])
    rows.append(["Gain over random choice", *(with_error(p.gain_over_random) for p in policies)])
    for i, arm in enumerate(evaluation.arms):
        rows.append([f"Gain over {arm.arm} for all", *(with_error(p.gain_over_arms[i]) for p in policies)])
    for i, other in enumerate(policies[1:], 1):
        gains = (None if p is other else p.gain_over_policies[i] for p in policies)
        rows.append([f"Gain over {other.name}", *map(with_error, gains)])
    for i, arm in enumerate(evaluation.arms):
        rows.append([f"Share given {arm.arm}", *(f"{p.shares[i]:.1%}" for p in policies)])
    return text_table(["Policy", *(p.name for p in policies)], rows)


def _curves_table(evaluation: Evaluation) -> str:
    rows = [
        [
            curve.name,
            curve.arm,
            *map(with_error, (curve.qini_area, curve.gain_area, curve.rank_weighted_area)),
        ]
        for curve in evaluation.curves
    ]
    return text_table(["Ranking", "Arm", "Qini area", "Gain area", "Rank-weighted area"], rows)


def summary_of(evaluation: Evaluation) -> str:
    scope = f"{evaluation.rows:,} rows"
    if evaluation.units < evaluation.rows:
        scope += f' in {evaluation.units:,} units of "{evaluation.unit_column}"'
    if evaluation.folds:
        scope += f", cross-fitted in {evaluation.folds} folds"
    parts = [
        printable_text(evaluation.verdict.text),
        _arms_table(evaluation),
        *([_policies_table(evaluation)] if evaluation.policies else []),
        *([_curves_table(evaluation)] if evaluation.curves else []),
        *(printable_text(check.message) for check in evaluation.checks if not check.is_warning),
        printable_text(f"Means over {scope}. Brackets hold standard errors; ± spans a 95% interval."),
    ]
    return "\n\n".join(parts)
