"""What the evaluation page shows beyond the scores: the trade-off, confusions and disputed records."""

from collections import Counter
from itertools import product
from typing import NamedTuple

import numpy as np

from lsinet.evaluation.measures import ratio
from lsinet.evaluation.ranking import Ranking
from lsinet.features.ragged import indices_of

POINTS = 100  # of the curve


class Dispute(NamedTuple):
    row: int
    suggested: int
    score: float
    indexed: list[tuple[int, float]]  # each class, with the model's probability for it


def precision_and_recall(ranking: Ranking) -> list[tuple[float, float, float]]:
    """Threshold, precision and recall, at even steps of recall."""
    scores, made, right = ranking.by_threshold()
    if not len(scores):
        return []
    at = np.unique(right.searchsorted(np.linspace(0, right[-1], POINTS + 1)[1:]))
    found = scores[at], right[at] / made[at], ratio(right[at], ranking.truth.nnz)
    return list(zip(*(values.tolist() for values in found), strict=True))


def confusions(ranking: Ranking, assigned: np.ndarray, most: int) -> list[tuple[tuple[int, int], int]]:
    """A missed class and a wrongly assigned one, with the number of records that have both."""
    counts: Counter[tuple[int, int]] = Counter()
    wrong = assigned & ~ranking.hits
    for row in np.flatnonzero(wrong.any(1)).tolist():
        missed = set(_true(ranking, row)) - set(ranking.classes[row, assigned[row]].tolist())
        counts.update(product(sorted(missed), ranking.classes[row, wrong[row]].tolist()))
    return counts.most_common(most)


def disputes(ranking: Ranking, assigned: np.ndarray, most: int) -> list[Dispute]:
    """The records in which the model is surest of a class that the indexer did not give."""
    doubts = ranking.scores * (assigned & ~ranking.hits)
    found = []
    for row in np.argsort(-doubts.max(1), kind="stable")[:most].tolist():
        place = doubts[row].argmax()
        if doubts[row, place] > 0:
            scores = dict(zip(ranking.classes[row].tolist(), ranking.scores[row].tolist(), strict=True))
            indexed = [(number, scores.get(number, 0.0)) for number in _true(ranking, row)]
            found.append(Dispute(row, int(ranking.classes[row, place]), float(doubts[row, place]), indexed))
    return found


def _true(ranking: Ranking, row: int) -> list[int]:
    return indices_of(ranking.truth, row).tolist()
