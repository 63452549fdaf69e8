"""The cosine kNN classifier in the LSI space (Zelikovitz and Marquez)."""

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

    def fit(self, vectors: Tensor, labels: Rows) -> None:
        self.keys = unit_length(vectors)
        self.labels.set(labels)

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
