"""Fits the blend to held-out records. Its loss is a proper one, so its outputs are calibrated."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lsinet.nn.blend import MEMBERS, Blend, Candidates
from lsinet.nn.device import training_precision
from lsinet.training.graphs import repeated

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
    linear, standard, share = blend.inputs(signals[:, used], present[:, used])
    precision = training_precision(device)
    columns = linear, standard.to(precision), share.to(precision), truth[:, used], present[:, used].float()
    steps = min(400, max(200, len(seen) // 500))
    own = torch.arange(records, device=device) % MEMBERS
    drawn = torch.multinomial(
        (own != torch.arange(MEMBERS, device=device)[:, None]).float() + (records == 1), steps * BATCH, True
    )
    # The fewer the records, the closer the blend stays to a plain average of the heads.
    rates, rows = torch.zeros(2, device=device), drawn[:, :BATCH].flatten()
    groups = [
        {"params": [blend.log_slopes, blend.offset], "weight_decay": 3 / records, "lr": rates[0]},
        {
            "params": [blend.entry, blend.own, blend.rivals, blend.exit],
            "weight_decay": min(10, 600 / records),
            "lr": rates[1],
        },
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True, capturable=signals.is_cuda)

    def step() -> None:
        *inputs, wanted, weights = (
            part.index_select(0, rows).unflatten(0, (MEMBERS, -1)) for part in columns
        )
        optimiser.zero_grad()
        with torch.autograd.set_multithreading_enabled(False):  # a graph is captured from one thread
            functional.binary_cross_entropy_with_logits(blend.logits(*inputs), wanted, weights).backward()
        optimiser.step()

    peaks = torch.tensor([2 * RATE, RATE], device=device)
    for number, take_step in enumerate(repeated(step, steps, device)):
        rows.view(MEMBERS, -1).copy_(drawn[:, number * BATCH : (number + 1) * BATCH])
        torch.mul(peaks, min((number + 1) / 15, 1 - number / steps), out=rates)
        take_step()
    optimiser.zero_grad()
    with torch.no_grad():
        return blend.members(candidates)[own, torch.arange(records, device=device)]
