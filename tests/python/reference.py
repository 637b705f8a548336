"""The contract's split search, tree grower and tree walker, as plainly as they can be written."""

import math
from dataclasses import dataclass
from fractions import Fraction

CRITERIA = ["effect", "ddp", "kl", "euclidean", "chi2", "cts"]


@dataclass(frozen=True)
class Row:
    features: dict
    """None is missing."""
    arm: int
    outcome: float
    weight: float = 1


@dataclass(frozen=True)
class Candidate:
    feature: str
    bin: int
    threshold: float | None
    categories: tuple | None
    missing: str
    score: float = math.nan
    valid: bool = False

    def goes_left(self, row):
        value = row.features[self.feature]
        if value is None:
            return self.missing == "left"
        return value <= self.threshold if self.categories is None else value in self.categories

    def rank(self):
        """The first in this order wins."""
        tie = (self.categories is not None, self.threshold or 0, self.bin, self.missing == "left")
        return (-self.score, *tie, self.feature, self.categories or ())


def totals(rows, arms):
    """Each arm's weight and weighted sum."""
    weights, sums = [0] * arms, [0] * arms
    for row in rows:
        weights[row.arm] += row.weight
        sums[row.arm] += row.weight * row.outcome
    return weights, sums


def means(rows, arms):
    """None for an arm without weight."""
    return [total / weight if weight else None for weight, total in zip(*totals(rows, arms), strict=True)]


def _measure(criterion, rates):
    if criterion in ("kl", "chi2"):
        rates = [min(max(p, 1e-6), 1 - 1e-6) for p in rates]
    q = rates[0]
    if criterion == "cts":
        return max(rates)
    if criterion == "euclidean":
        return sum(2 * (p - q) ** 2 for p in rates)
    if criterion == "chi2":
        return sum((p - q) ** 2 / q + (p - q) ** 2 / (1 - q) for p in rates)
    return sum(p * math.log(p / q) + (1 - p) * math.log((1 - p) / (1 - q)) for p in rates)


def score(criterion, left, right, arms):
    on_left, on_right = means(left, arms), means(right, arms)
    if None in on_left + on_right:
        return math.nan
    if criterion == "ddp":
        u_left, u_right = ([mean - side[0] for mean in side[1:]] for side in (on_left, on_right))
        return max(max(u_right) - min(u_left), max(u_left) - min(u_right))
    n_left, n_right = totals(left, arms)[0], totals(right, arms)[0]
    if criterion == "effect":
        h = [a * b / (a + b) for a, b in zip(n_left, n_right, strict=True)]
        d = [a - b for a, b in zip(on_left, on_right, strict=True)]
        centre = sum(h[k] * d[k] for k in range(arms)) / sum(h)
        return sum(h[k] * (d[k] - centre) ** 2 for k in range(arms))
    children = sum(n_left) * _measure(criterion, on_left) + sum(n_right) * _measure(criterion, on_right)
    return children / (sum(n_left) + sum(n_right)) - _measure(criterion, means(left + right, arms))


def with_unit_weights(rows, arms):
    """Weights count evidence as rows do: their mean is 1 in each arm."""
    weights = totals(rows, arms)[0]
    counts = [sum(row.arm == arm for row in rows) for arm in range(arms)]
    return [Row(r.features, r.arm, r.outcome, r.weight * counts[r.arm] / weights[r.arm]) for r in rows]


def category_prefixes(rows, arms, feature):
    overall = means(rows, arms)
    categories = sorted({row.features[feature] for row in rows} - {None})

    def effect(category, arm):
        own = means([row for row in rows if row.features[feature] == category], arms)
        filled = [overall[k] if own[k] is None else own[k] for k in range(arms)]
        return filled[arm] - filled[0]

    orders = [sorted(categories, key=lambda category: effect(category, arm)) for arm in range(1, arms)]
    return {tuple(sorted(order[: length + 1])) for order in orders for length in range(len(order))}


def candidates(rows, arms, boundaries, criterion="ddp", min_samples_leaf=1, min_gain=0):
    """`boundaries` has each feature's thresholds, or None if it holds categories."""
    found = []
    for feature, thresholds in boundaries.items():
        if thresholds is None:
            cuts = [(len(left), None, left) for left in category_prefixes(rows, arms, feature)]
        else:
            cuts = [(index, threshold, None) for index, threshold in enumerate(thresholds)]
        for cut in cuts:
            for missing in ("right", "left"):
                left, right = partition(rows, Candidate(feature, *cut, missing))
                gain = float(score(criterion, left, right, arms))
                valid = gain >= min_gain and min(len(left), len(right)) >= min_samples_leaf
                found.append(Candidate(feature, *cut, missing, gain, valid))
    return found


def partition(rows, candidate):
    return tuple([row for row in rows if candidate.goes_left(row) == side] for side in (True, False))


def best_split(rows, arms, boundaries, **rule):
    valid = [each for each in candidates(rows, arms, boundaries, **rule) if each.valid]
    return min(valid, key=Candidate.rank, default=None)


def grow(rows, arms, boundaries, depth, **rule):
    """A function from a row to its leaf's mean outcomes."""
    split = best_split(rows, arms, boundaries, **rule) if depth else None
    if split is None:
        leaf = means(rows, arms)
        return lambda row: leaf
    left, right = partition(rows, split)
    children = [grow(side, arms, boundaries, depth - 1, **rule) for side in (right, left)]
    seen = {row.features[split.feature] for row in rows}

    def walk(row):
        value = row.features[split.feature]
        unseen = value not in seen and (value is None or split.categories is not None)
        return children[len(left) > len(right) if unseen else split.goes_left(row)](row)

    return walk


def exact_mean(values):
    return sum(map(Fraction, values)) / len(values)


def walk_arrays(trees, values):
    """The score of one row under `Model.from_arrays`."""
    total = 0.0
    for tree in trees:
        node = 0
        while tree["kind"][node] != 0:
            value, threshold = values[tree["feature"][node]], tree["threshold"][node]
            left = value <= threshold if tree["kind"][node] == 1 else value == threshold
            left = tree["missing_left"][node] if math.isnan(value) else left
            node = tree["left" if left else "right"][node]
        total = total + tree["value"][node]
    return total / len(trees)
