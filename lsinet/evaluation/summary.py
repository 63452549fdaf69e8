"""Everything that `evaluate` says, as plain data."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from lsinet.evaluation import measures
from lsinet.evaluation.decision import Rule
from lsinet.evaluation.ranking import Ranking
from lsinet.schema import Schema

BANDS = {"unseen": (0, 0), "rare": (1, 9), "medium": (10, 99), "common": (100, np.inf)}  # training records


@dataclass
class Assessment:
    """A model's answers for some indexed records, with all that is needed to judge them."""

    ranking: Ranking
    record_ids: list[str]
    titles: list[str]
    in_training: np.ndarray  # by record
    class_ids: list[str]
    examples: np.ndarray  # each class's training records
    training_records: int
    schema: Schema
    rule: Rule
    precision: float
    precise_rule: Rule  # the one that reaches `precision` on held-out records

    def summary(self) -> dict[str, Any]:
        ranking, ids = self.ranking, self.class_ids
        assigned = self.rule.assign(ranking.classes, ranking.scores)
        counts = measures.by_class(ranking, assigned)
        # Concepts that are never indexed with would only pad the non-mappings.
        classes = int((counts.any(0) | (self.examples > 0)).sum())
        error, bins = measures.calibration(ranking)
        found: dict[str, Any] = {
            "records": len(ranking),
            "classes": classes,
            **measures.scores(ranking, assigned, classes),
            "intervals": measures.intervals(ranking, assigned, classes),
            "baselines": self._baselines(classes),
            "calibration_error": error,
            "calibration": bins,
            "automatic": self._automatic(),
            "records_in_training": int(self.in_training.sum()),
            "by_frequency": self._bands(counts),
        }
        if self.in_training.any() and len(new := np.flatnonzero(~self.in_training)):
            found["without_training_records"] = {"records": len(new)}
            found["without_training_records"] |= measures.scores(ranking[new], assigned[new], classes)
        if self.schema.has_hierarchy:
            lineage = cache(lambda number: self.schema.ancestors(ids[number]) | {ids[number]})
            found |= measures.hierarchical(ranking, assigned, lineage)
        return found | {"per_class": self._figure_3(counts)}

    def _baselines(self, classes: int) -> dict[str, dict[str, float]]:
        """The second assigns as many of the commonest classes as a training record has on average."""
        truth, records = self.ranking.truth, len(self.ranking)
        usual = max(1, round(self.examples.sum() / self.training_records))
        commonest = np.argsort(-self.examples, kind="stable")[: max(usual, measures.TOP)]
        ranked = np.tile(commonest[self.examples[commonest] > 0], (records, 1))
        places = np.broadcast_to(np.arange(ranked.shape[1]), ranked.shape)
        return {
            name: measures.scores(Ranking(found, np.zeros(found.shape), truth), places < most, classes)
            for name, found, most in (("nothing", np.full_like(ranked, -1), 0), ("commonest", ranked, usual))
        }

    def _automatic(self) -> dict[str, float]:
        assigned = self.precise_rule.assign(self.ranking.classes, self.ranking.scores)
        return {
            "target_precision": self.precision,
            "share_of_records": float(assigned.any(1).mean()),
            "precision": float(measures.ratio((assigned & self.ranking.hits).sum(), assigned.sum())),
        }

    def _bands(self, counts: np.ndarray) -> dict[str, dict[str, float]]:
        bands = {}
        for name, (fewest, most) in BANDS.items():
            inside = (fewest <= self.examples) & (self.examples <= most) & counts.any(0)
            right, wrong, missed = counts[:, inside].sum(1)
            if inside.any():
                bands[name] = {
                    "classes": int(inside.sum()),
                    "mappings": int(right + missed),
                    "mapping_recognition": float(measures.ratio(right, right + missed)),
                    "micro_precision": float(measures.ratio(right, right + wrong)),
                    "micro_f1": float(measures.f1(right, wrong, missed)),
                }
        return bands

    def _figure_3(self, counts: np.ndarray) -> list[dict[str, Any]]:
        """Mandl's Figure 3: recognition of each class against its number of training examples."""
        right, _, missed = counts
        tested = np.flatnonzero(right + missed)
        return [
            {
                "id": self.class_ids[number],
                "training_examples": int(self.examples[number]),
                "test_examples": int(right[number] + missed[number]),
                "recognition": float(right[number] / (right[number] + missed[number])),
            }
            for number in tested[np.argsort(-self.examples[tested], kind="stable")]
        ]
