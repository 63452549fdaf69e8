"""A weight for each term and class. Where classes are few it errs differently from the network."""

import torch
from scipy.sparse import csr_array
from torch import Tensor

from lsinet.nn.fitted import Fitted
from lsinet.nn.sparse import Rows

MOST_CLASSES = 64
STEPS = 8


class Ridge:
    """Ridge regression on a sparse matrix, by conjugate gradients on (X Xᵀ + I) α = Y, with W = Xᵀ α."""

    def __init__(self, matrix: csr_array, device: torch.device) -> None:
        self.records, self.terms = Rows.of(matrix).to(device), Rows.of(matrix.T.tocsr()).to(device)

    def weights(self, targets: Tensor, steps: int = STEPS) -> Tensor:
        """Terms × classes, for targets (records × classes) less their mean."""
        residual = targets - targets.mean(0)
        direction, error = residual.clone(), residual.square().sum(0)
        dual = torch.zeros_like(residual)
        for _ in range(steps):
            image = (self.records @ (self.terms @ direction)).add_(direction)
            step = error / (direction * image).sum(0).clamp_min(1e-20)
            dual.addcmul_(direction, step)
            residual.addcmul_(image, -step)
            error, before = residual.square().sum(0), error
            direction = torch.addcmul(residual, direction, error / before.clamp_min(1e-20))
        return self.terms @ dual


class LinearHead(Fitted):
    weights: Tensor  # terms × the classes that it scores
    bias: Tensor
    classes: Tensor

    def __init__(self, classes: int) -> None:
        super().__init__("weights", "bias", "classes")
        self.width = classes

    def forward(self, terms: Rows) -> Tensor:
        """Records × all classes, roughly on a logit's scale."""
        scores = (terms @ self.weights).add_(self.bias)
        return scores.new_zeros(len(terms), self.width).index_copy_(1, self.classes, scores)
