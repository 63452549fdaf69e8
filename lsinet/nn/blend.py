"""Turns the heads' evidence for each candidate class into a probability."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from lsinet.nn.device import block_rows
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

    def inputs(self, signals: Tensor, present: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The linear part's signals; a 1 and all signals, standardised; and each candidate's share."""
        standard = functional.pad(((signals - self.mean) / self.spread).clamp_(-6, 6), (1, 0), value=1)
        share = present / present.sum(1, keepdim=True).clamp_min(1)
        return signals[..., : self.log_slopes.shape[1]].contiguous(), standard, share[..., None]

    def logits(self, linear: Tensor, standard: Tensor, share: Tensor) -> Tensor:
        """members × records × candidates, from `inputs` for each member. `standard` sets the precision."""
        shape = linear.shape[:3]
        slopes = self.log_slopes.exp() / linear.shape[3]
        logits = torch.baddbmm(self.offset, linear.flatten(1, 2), slopes)
        if self.exit.numel():
            entry, own, rivals, exit = (
                weights.to(standard.dtype) for weights in (self.entry, self.own, self.rivals, self.exit)
            )
            hidden = functional.silu(standard.flatten(1, 2) @ entry)
            others = (hidden.unflatten(1, shape[1:]) * share).sum(2) @ rivals
            mixed = functional.silu((hidden @ own).unflatten(1, shape[1:]) + others[:, :, None])
            logits = logits + (hidden + mixed.flatten(1, 2)) @ exit
        return logits.view(shape)

    def members(self, candidates: Candidates) -> Tensor:
        """Each member's probabilities: members × records × candidates."""
        step = block_rows(8 * MEMBERS * self.exit.shape[1] * candidates.classes.shape[1], self.device)
        blocks = zip(*(part.split(step) for part in candidates), strict=True)
        return torch.cat([self._members(Candidates(*block)) for block in blocks], 1)

    def _members(self, candidates: Candidates) -> Tensor:
        present = candidates.classes >= 0
        inputs = self.inputs(self.signals(candidates), present)
        return self.logits(*(part.expand(MEMBERS, -1, -1, -1) for part in inputs)).sigmoid() * present

    def forward(self, candidates: Candidates) -> Tensor:
        return self.members(candidates).mean(0)
