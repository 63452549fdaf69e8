"""Turns the heads' evidence for each candidate class into a probability."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from lsinet.nn.fitted import Fitted

MEMBERS = 3


class Candidates(NamedTuple):
    classes: Tensor  # records × candidates, padded with -1
    evidence: Tensor  # records × candidates × signals, on a logit's scale: more is likelier
    context: Tensor  # records × candidates × signals that only qualify the evidence


class Blend(Fitted):
    """The mean of a few small networks. Each is fitted without its own share of the held-out records,
    and scores that share, so that held-out scores are not flattered.

    The linear part has positive weights. With `hidden=0` and one head it calibrates, and keeps the order.
    """

    mean: Tensor
    spread: Tensor

    def __init__(self, evidence: int, context: int, hidden: int) -> None:
        super().__init__("mean", "spread")
        inputs = 3 * evidence + context
        self.log_slopes = nn.Parameter(torch.zeros(MEMBERS, 2 * evidence, 1))
        self.offset = nn.Parameter(torch.zeros(MEMBERS, 1, 1))
        self.entry = nn.Parameter(torch.randn(MEMBERS, inputs + 1, hidden) / inputs**0.5)
        self.own = nn.Parameter(torch.randn(MEMBERS, hidden, hidden) * 0.1)
        self.rivals = nn.Parameter(torch.randn(MEMBERS, hidden, hidden) * 0.1)
        self.exit = nn.Parameter(torch.zeros(MEMBERS, hidden, 1))

    @staticmethod
    def signals(candidates: Candidates) -> Tensor:
        """Each piece of evidence alone, against the record's other candidates, and as a share among them."""
        evidence = candidates.evidence
        relative = evidence.masked_fill(candidates.classes[..., None] < 0, -1e4).log_softmax(1).clamp_min(-30)
        return torch.cat([evidence, relative, relative.exp(), candidates.context], 2)

    def logits(self, signals: Tensor, present: Tensor) -> Tensor:
        """members × records × candidates, from signals that are the same shape × signals."""
        shape, slopes = signals.shape[:3], self.log_slopes.shape[1]
        signals = signals.flatten(1, 2)
        logits = torch.baddbmm(self.offset, signals[..., :slopes], self.log_slopes.exp() / slopes)
        if self.exit.numel():
            standard = ((signals - self.mean) / self.spread).clamp(-6, 6)
            hidden = functional.silu(torch.baddbmm(self.entry[:, :1], standard, self.entry[:, 1:]))
            share = present / present.sum(2, keepdim=True).clamp_min(1)
            rivals = (hidden.unflatten(1, shape[1:]) * share[..., None]).sum(2) @ self.rivals
            mixed = (hidden @ self.own).unflatten(1, shape[1:]) + rivals[:, :, None]
            logits = torch.baddbmm(logits, hidden + functional.silu(mixed).flatten(1, 2), self.exit)
        return logits.view(shape)

    def members(self, candidates: Candidates) -> Tensor:
        """Each member's probabilities: members × records × candidates."""
        present = (candidates.classes >= 0).expand(MEMBERS, -1, -1)
        return self.logits(self.signals(candidates).expand(MEMBERS, -1, -1, -1), present).sigmoid() * present

    def forward(self, candidates: Candidates) -> Tensor:
        return self.members(candidates).mean(0)
