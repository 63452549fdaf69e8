"""COSIMIR, cognitive similarity learning in information retrieval (Mandl, section 2)."""

from typing import Self

import torch
from torch import Tensor, nn

HIDDEN, ASPECTS = 256, 128


class Cosimir(nn.Module):
    """A query's and a record's LSI vectors go in, and the logit of the record's relevance comes out.

    Both pass through the same hidden layers, and the output unit weighs the products of their activations
    beside the cosine. Untrained, it ranks as the cosine does.
    """

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.hidden = nn.Sequential(nn.Linear(dimensions, HIDDEN), nn.GELU(), nn.Linear(HIDDEN, ASPECTS))
        self.weights = nn.Parameter(torch.zeros(ASPECTS))
        self.slope = nn.Parameter(torch.tensor(1.0))
        self.bias = nn.Parameter(torch.tensor(-2.0))

    @classmethod
    def of(cls, state: dict[str, Tensor]) -> Self:
        with torch.device("meta"):  # draws no random numbers
            network = cls(state["hidden.0.weight"].shape[1])
        network.load_state_dict(state, assign=True)
        return network

    def forward(self, queries: Tensor, records: Tensor) -> Tensor:  # of unit length → queries × records
        scale = queries.shape[1] ** 0.5  # gives each input a variance of about 1
        asked, offered = self.hidden(queries * scale), self.hidden(records * scale)
        closeness = (1.001 - queries @ records.T).log().neg()  # tells a cosine of .999 from one of .99
        return (asked * self.weights) @ offered.T + self.slope * closeness + self.bias
