"""The rule that turns probabilities into assigned classes, chosen on held-out records."""

from dataclasses import dataclass

import numpy as np
from numpy import count_nonzero

from lsinet.evaluation.ranking import Ranking


@dataclass(frozen=True)
class Rule:
    threshold: float
    at_least_one: bool = False  # the best class is assigned even below the threshold
    at_most_one: bool = False  # no training record had two classes

    def assign(self, classes: np.ndarray, scores: np.ndarray) -> np.ndarray:
        assigned = scores >= self.threshold
        assigned[:, :1] |= self.at_least_one
        assigned[:, 1:] &= not self.at_most_one
        return assigned & (classes >= 0)


def best_rule(held_out: Ranking, at_most_one: bool) -> Rule:
    """The rule with the highest micro-F1. F1 is smoothed over nearby thresholds, as its peak is noisy."""
    thresholds = np.arange(5, 96) / 100
    best = (-1.0, Rule(0.5))
    places = (held_out.scores >= thresholds[0]).sum(1).max(initial=1)  # no rule assigns a later one
    classes, scores, hits = (
        part[:, :places].copy("F") for part in (held_out.classes, held_out.scores, held_out.hits)
    )
    for at_least_one in (True, False):
        rules = [Rule(float(threshold), at_least_one, at_most_one) for threshold in thresholds]
        decisions = (rule.assign(classes, scores) for rule in rules)
        f1 = [
            2 * count_nonzero(made & hits) / (count_nonzero(made) + held_out.truth.nnz) for made in decisions
        ]
        smooth = np.convolve(np.pad(f1, 3, "edge"), np.ones(7) / 7, "valid") - abs(thresholds - 0.5) * 1e-6
        if smooth.max() > best[0]:
            best = (smooth.max(), rules[smooth.argmax()])
    return best[1]


def rule_for_precision(held_out: Ranking, precision: float) -> Rule:
    """The lowest threshold at which held-out precision, less one standard error, reaches `precision`."""
    scores, made, right = held_out.by_threshold()
    wilson = (right + 0.5 - np.sqrt(right * (made - right) / made + 0.25)) / (made + 1)
    reached = wilson >= precision
    return Rule(float(scores[reached].min()) if reached.any() else np.inf)
