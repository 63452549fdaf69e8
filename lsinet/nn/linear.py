"""A weight for each term and class. Where classes are few it errs differently from the network."""

from torch import Tensor

from lsinet.nn.fitted import Fitted
from lsinet.nn.sparse import Rows

MOST_CLASSES = 64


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
