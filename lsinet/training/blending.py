"""Fits the blend to held-out records. Its loss is a proper one, so its outputs are calibrated."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lsinet.nn.blend import MEMBERS, Blend, Candidates

BATCH = 96  # records for each member
RATE = 0.03


def fit_blend(blend: Blend, candidates: Candidates, hits: np.ndarray) -> Tensor:
    """Returns records × candidates: each record's probabilities from the member that did not see it."""
    signals, present = blend.signals(candidates), candidates.classes >= 0
    records, device = len(signals), signals.device
    truth = torch.as_tensor(hits, device=device).float()
    seen = signals[present] if present.any() else signals.flatten(0, 1)
    blend.mean, blend.spread = seen.mean(0), seen.std(0, correction=0) + 0.01

    used = present.any(0) | ~present.any()  # the places for classes found by name alone are often all empty
    signals, present, truth = signals[:, used], present[:, used], truth[:, used]
    steps = min(400, max(200, len(seen) // 500))
    own = torch.arange(records, device=device) % MEMBERS
    drawn = torch.multinomial(
        (own != torch.arange(MEMBERS, device=device)[:, None]).float() + (records == 1), steps * BATCH, True
    )
    linear = [blend.log_slopes, blend.offset]
    rest = [blend.entry, blend.own, blend.rivals, blend.exit]
    # The fewer the records, the closer the blend stays to a plain average of the heads.
    groups = [
        {"params": linear, "weight_decay": 3 / records},
        {"params": rest, "weight_decay": min(10, 600 / records)},
    ]
    optimiser = torch.optim.AdamW(groups, RATE, betas=(0.9, 0.99), fused=True)
    for step, rows in enumerate(drawn.split(BATCH, 1)):
        for group, rate in zip(optimiser.param_groups, (2 * RATE, RATE), strict=True):
            group["lr"] = rate * min((step + 1) / 15, 1 - step / steps)
        logits = blend.logits(signals[rows], present[rows])
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(logits, truth[rows], present[rows].float()).backward()
        optimiser.step()
    with torch.no_grad():
        return blend.members(candidates)[own, torch.arange(records, device=device)]
