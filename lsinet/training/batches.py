"""Whole batches sliced from sparse matrices: a loader of single records would cost more than the network."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from lsinet.config import NetworkConfig
from lsinet.features.ragged import row_numbers
from lsinet.nn.sparse import Rows

ALL_CLASSES_UP_TO = 4096
NEGATIVES = 1000  # beyond that, a batch is scored on its own classes and about this many others
ENOUGH = 50_000_000  # terms seen: long texts teach as much in fewer epochs


class Batch(NamedTuple):
    terms: Rows  # records × terms
    by_term: Rows | None  # its transpose, where the LSI layer learns
    true: Tensor  # the cells of records × classes that are true, counted row by row
    classes: Tensor | None  # None is all of them
    weights: Tensor | None  # 1 / the chance that the class is in a batch


@dataclass
class Batches:
    """An epoch's batches depend only on the seed and the epoch, so a resumed run repeats them."""

    terms: csr_array
    labels: csr_array
    size: int
    term_dropout: float = 0.0
    transposed: bool = False

    def __len__(self) -> int:
        return math.ceil(self.terms.shape[0] / self.size)

    def epoch(self, *seed: int) -> Iterator[Batch]:
        random = np.random.default_rng(seed)
        (records, classes), unseen = self.labels.shape, 1 - self.labels.mean(axis=0)
        for rows in np.array_split(random.permutation(records), len(self)):
            terms, labels = self.terms[rows], self.labels[rows]
            if self.term_dropout:
                terms.data *= (random.random(terms.nnz, np.float32) >= self.term_dropout) / np.float32(
                    1 - self.term_dropout
                )
                terms.eliminate_zeros()
            chosen = weights = None
            if classes > ALL_CLASSES_UP_TO:
                drawn = random.random(classes) < NEGATIVES / classes
                drawn[labels.indices] = True
                chosen = np.flatnonzero(drawn)
                weights = 1 / (1 - unseen[chosen].astype(float) ** len(rows) * (1 - NEGATIVES / classes))
                labels = labels[:, chosen]
            yield Batch(
                Rows.of(terms),
                Rows.of(terms.T.tocsr()) if self.transposed else None,
                torch.from_numpy(row_numbers(labels) * labels.shape[1] + labels.indices).long(),
                None if chosen is None else torch.from_numpy(chosen),
                None if weights is None else torch.from_numpy(weights).float(),
            )


def schedule(terms: csr_array, config: NetworkConfig) -> tuple[int, int]:
    """Batch size and epochs. Few records get more epochs, then smaller batches, to reach `config.steps`."""
    records = terms.shape[0]
    size = min(config.batch_size, max(8, records * config.max_epochs // max(1, config.steps)))
    epochs = min(round(config.steps / math.ceil(records / size)), ENOUGH // max(1, terms.nnz))
    return size, min(config.max_epochs, max(config.min_epochs, epochs))
