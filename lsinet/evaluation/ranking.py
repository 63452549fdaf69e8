"""Ranked classes beside the true ones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array


@dataclass
class Ranking:
    classes: np.ndarray  # records × places, best first, padded with -1
    scores: np.ndarray  # likewise, padded with 0
    truth: csr_array  # records × classes

    def __len__(self) -> int:
        return len(self.classes)

    def __getitem__(self, rows: np.ndarray) -> "Ranking":
        return Ranking(self.classes[rows], self.scores[rows], self.truth[rows])

    @cached_property
    def hits(self) -> np.ndarray:
        """records × places: whether the class is a true one."""
        first = np.arange(len(self), dtype=np.int64) * self.truth.shape[1]
        true = np.repeat(first, self.wanted) + self.truth.indices
        return np.isin(first[:, None] + self.classes, true) & (self.classes >= 0)

    def by_threshold(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each distinct score, highest first; how many suggestions reach it; and how many are right."""
        present = self.classes >= 0
        order = np.argsort(-self.scores[present], kind="stable")
        scores, right = self.scores[present][order], self.hits[present][order].cumsum()
        ends = np.flatnonzero(np.diff(scores, append=-1) < 0)
        return scores[ends], ends + 1, right[ends]

    @cached_property
    def wanted(self) -> np.ndarray:
        """How many true classes each record has."""
        return np.diff(self.truth.indptr)
