"""The cosine kNN classifier in the LSI space (Zelikovitz and Marquez)."""

import numpy as np
import torch
from torch import Tensor

from lsinet.config import KNNConfig
from lsinet.nn.fitted import Fitted, SparseTable
from lsinet.nn.lsi import unit_length
from lsinet.nn.neighbours import nearest
from lsinet.nn.sparse import Rows

SHARPNESS = 30  # of the softmax over cosines
NOISE = 1e-5  # a cosine up to this is a right angle, rounded


class CosineKNN(Fitted):
    """Records with the same input share a key, so that no tie decides which of them vote."""

    keys: Tensor  # keys × dimensions

    def __init__(self, config: KNNConfig, classes: int) -> None:
        super().__init__("keys")
        self.config = config
        self.labels = SparseTable(classes)  # keys × classes: how many of a key's records have the class

    def fit(self, vectors: Tensor, labels: Rows, inputs: np.ndarray) -> None:
        """`inputs` numbers each record's input. The keys are in the order of those numbers."""
        distinct, key = torch.from_numpy(inputs).to(self.device).unique(return_inverse=True)
        records = torch.arange(len(key), device=self.device)
        first = key.new_full((len(distinct),), len(key)).scatter_reduce_(0, key, records, "amin")
        self.keys = unit_length(vectors.index_select(0, first))
        self.labels.set(Rows.counting(key[labels.row_numbers()], labels.columns, len(first), labels.width))

    def neighbours(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        return nearest(unit_length(vectors), self.keys, self.config.neighbours)

    def forward(self, cosines: Tensor, neighbours: Tensor) -> tuple[Tensor, Tensor]:
        """Records × classes: the vote, and the cosine of the nearest neighbour that has the class."""
        (count, k), width = neighbours.shape, self.labels.width
        owner, classes, records = self.labels.take(neighbours.flatten())
        cosine = torch.threshold(cosines.flatten()[owner], NOISE, 0)
        if self.config.vote == "noisy-or":  # 1 - Π (1 - cosine) rises with -Σ log(1 - cosine)
            weight = -torch.log1p(-cosine.clamp_max(1 - 1e-4))
        else:
            weight = (cosines * SHARPNESS).softmax(1).flatten()[owner] * (cosine > 0)
        cell = (owner // k).long() * width + classes
        votes = cosines.new_zeros(count * width).index_add_(0, cell, weight * records)
        closest = torch.zeros_like(votes).scatter_reduce_(0, cell, cosine, "amax")
        return votes.view(count, width), closest.view(count, width)
