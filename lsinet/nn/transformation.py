"""Mandl's transformation network: from one scheme's LSI vector to the classes of another."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lsinet.nn.lsi import unit_length


class TransformationNetwork(nn.Module):
    """dimensions → hidden → classes; his was 50 → 20 → 70. It returns the logits of its sigmoid outputs.

    With `hidden=0` the LSI layer, trained along with the rest, is itself the hidden layer.
    """

    def __init__(self, dimensions: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.entry = nn.Linear(dimensions, hidden) if hidden else nn.LayerNorm(dimensions)
        self.output = nn.Linear(hidden or dimensions, classes)

    @torch.no_grad()
    def start_at(self, priors: Tensor) -> None:
        """Most classes do not apply to most records. Knowing that from the start saves many steps."""
        self.output.bias.copy_(priors.logit())
        self.output.weight.mul_(0.1)

    def hidden(self, vectors: Tensor) -> Tensor:
        if isinstance(self.entry, nn.Linear):
            return self.entry(unit_length(vectors)).tanh()
        return functional.gelu(self.entry(vectors))

    def forward(self, vectors: Tensor) -> Tensor:  # records × dimensions → records × classes
        return self.output(self.hidden(vectors))
