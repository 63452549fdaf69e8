"""Each measure, once. Those that take `Outcome` sums work alike on all records and on a resample."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lsinet.evaluation.ranking import Ranking
from lsinet.features.ragged import each_row

TOP = 5
RESAMPLES = 500
BINS = 10  # of scores, for calibration


class Outcome(NamedTuple):
    """One value for each record, or the mean of those."""

    right: np.ndarray  # assigned and true
    wrong: np.ndarray  # assigned and not true
    missed: np.ndarray  # true and not assigned
    first: np.ndarray
    ndcg: np.ndarray
    f1_at_top: np.ndarray


def outcome(ranking: Ranking, assigned: np.ndarray) -> Outcome:
    right, top = (ranking.hits & assigned).sum(1), ranking.hits[:, :TOP]
    gains = 1 / np.log2(np.arange(TOP) + 2)
    return Outcome(
        right,
        assigned.sum(1) - right,
        ranking.wanted - right,
        top[:, 0],
        top @ gains[: top.shape[1]] / gains.cumsum()[ranking.wanted.clip(1, TOP) - 1],
        ratio(2 * top.sum(1), (ranking.classes[:, :TOP] >= 0).sum(1) + ranking.wanted),
    )


def ratio(part: np.ndarray | float, whole: np.ndarray | float) -> np.ndarray:
    """0 / 0 is 0."""
    return np.asarray(part / np.where(whole, whole, 1))


def f1(right: np.ndarray, wrong: np.ndarray, missed: np.ndarray) -> np.ndarray:
    return ratio(2 * right, 2 * right + wrong + missed)


def measures(mean: Outcome, classes: int) -> dict[str, np.ndarray]:
    """The first four are Mandl's Table 1. A mapping is a pair of a record and one of its classes."""
    mappings, errors = mean.right + mean.missed, mean.wrong + mean.missed
    return {
        "mapping_recognition": ratio(mean.right, mappings),
        "non_mapping_recognition": 1 - ratio(mean.wrong, classes - mappings),
        "overall_recognition": 1 - errors / classes,
        "errors_per_document": errors,
        "micro_precision": ratio(mean.right, mean.right + mean.wrong),
        "micro_f1": f1(mean.right, mean.wrong, mean.missed),
        "precision_at_1": mean.first,
        "ndcg_at_5": mean.ndcg,
        "f1_at_5": mean.f1_at_top,
    }


def scores(ranking: Ranking, assigned: np.ndarray, classes: int) -> dict[str, float]:
    """Macro-F1 is over the classes that are true or assigned at least once."""
    mean = Outcome(*(values.mean() for values in outcome(ranking, assigned)))
    counts = by_class(ranking, assigned)
    macro = f1(*counts)[counts.any(0)].mean()
    return {name: float(value) for name, value in (measures(mean, classes) | {"macro_f1": macro}).items()}


def by_class(ranking: Ranking, assigned: np.ndarray) -> np.ndarray:
    """3 × classes: right, wrong and missed."""
    parts = (ranking.classes[assigned & ranking.hits], ranking.classes[assigned], ranking.truth.indices)
    right, made, true = (np.bincount(part, minlength=ranking.truth.shape[1]) for part in parts)
    return np.stack([right, made - right, true - right])


def intervals(ranking: Ranking, assigned: np.ndarray, classes: int) -> dict[str, list[float]]:
    """95% bootstrap intervals. Records with the same outcome are drawn together, which is much faster."""
    table = np.stack(outcome(ranking, assigned), 1).round(9)
    distinct, counts = np.unique(table, axis=0, return_counts=True)
    drawn = np.random.default_rng(0).multinomial(len(table), counts / len(table), RESAMPLES)
    found = measures(Outcome(*(drawn @ distinct / len(table)).T), classes)
    return {name: np.quantile(values, [0.025, 0.975]).tolist() for name, values in found.items()}


def calibration(ranking: Ranking) -> tuple[float, list[dict[str, float]]]:
    """The expected calibration error of the best suggestion, and the bins that it is made of."""
    made = ranking.classes[:, 0] >= 0
    score, hit = ranking.scores[made, 0], ranking.hits[made, 0]
    which = (score * BINS).astype(int).clip(max=BINS - 1)
    records, said, seen = (np.bincount(which, weights, BINS) for weights in (None, score, hit))
    table = [
        {"records": int(count), "score": float(stated / count), "accuracy": float(right / count)}
        for count, stated, right in zip(records, said, seen, strict=True)
        if count
    ]
    return float(ratio(abs(said - seen).sum(), made.sum())), table


def hierarchical(
    ranking: Ranking, assigned: np.ndarray, lineage: Callable[[int], frozenset[str]]
) -> dict[str, float]:
    """Precision and recall after adding every class's ancestors, so a near miss earns part of the credit."""
    shared = made = wanted = 0
    for classes, chosen, true in zip(ranking.classes, assigned, each_row(ranking.truth), strict=True):
        ours, theirs = (frozenset().union(*map(lineage, part.tolist())) for part in (classes[chosen], true))
        shared, made, wanted = shared + len(ours & theirs), made + len(ours), wanted + len(theirs)
    return {
        "hierarchical_precision": float(ratio(shared, made)),
        "hierarchical_recall": float(ratio(shared, wanted)),
    }
