"""Trains the COSIMIR network on relevance judgements or, without them, on "shares a class"."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from lightning import LightningModule
from torch import Tensor
from torch.nn import functional

from lsinet.errors import ModelError
from lsinet.model import Model
from lsinet.nn.cosimir import Cosimir
from lsinet.nn.device import reseed
from lsinet.nn.lsi import unit_length
from lsinet.training.judgements import Judgements
from lsinet.training.module import LOG_EVERY
from lsinet.training.run import Run

QUERIES, RECORDS = 256, 512  # in a batch, which scores every pair of them
NEAR = 4  # a query's nearest records in a batch stand for those that a search would re-rank
RATE = 0.01
MOST_PASSES = 100  # over the queries, as a few of them are soon learnt by heart


class Pairs(NamedTuple):
    queries: Tensor  # queries × dimensions
    records: Tensor  # records × dimensions
    verdicts: Tensor  # queries × records: 1 is relevant, -1 judged not to be, 0 taken not to be


class PairBatches:
    def __init__(self, model: Model, judgements: Judgements | None, seed: int) -> None:
        self.labels, self.judgements, self.seed = model.store.labels, judgements, seed
        self.records = model.classifier.knn.keys[model.store.keys]
        self.queries = unit_length(model.classifier.lsi(judgements.queries)) if judgements else self.records
        self.steps = min(model.config.search.steps, MOST_PASSES * math.ceil(len(self.queries) / QUERIES))

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[Pairs]:
        random = np.random.default_rng(self.seed)

        def some(count: int, among: int) -> np.ndarray:
            return random.choice(among, min(count, among), replace=False)

        for _ in range(self.steps):
            asked, rows = some(QUERIES, len(self.queries)), some(RECORDS, len(self.records))
            if self.judgements:  # a random sample would hold hardly any judged record
                own = self.judgements.verdicts[asked]
                rows = np.union1d(rows, own.indices[some(RECORDS, own.nnz)])
                verdicts = own[:, rows].toarray()
            else:
                verdicts = (self.labels[asked] @ self.labels[rows].T).toarray() > 0
            yield Pairs(self.queries[asked], self.records[rows], torch.from_numpy(verdicts).float())


class CosimirTraining(LightningModule):
    def __init__(self, batches: PairBatches) -> None:
        super().__init__()
        self.batches, self.network = batches, Cosimir(batches.records.shape[1])

    def configure_optimizers(self) -> Any:
        optimiser = torch.optim.Adam(self.parameters(), RATE, fused=True)
        rates = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, len(self.batches))
        return [optimiser], [{"scheduler": rates, "interval": "step"}]

    def train_dataloader(self) -> PairBatches:
        return self.batches

    def training_step(self, batch: Pairs, index: int) -> Tensor:
        """Cross-entropy. The near and the judged pairs weigh as much as all pairs together."""
        queries, records, verdicts = batch
        cosines = queries @ records.T
        telling = (verdicts != 0) & (self.batches.judgements is not None)
        telling.scatter_(1, cosines.topk(min(NEAR, len(records))).indices, True)
        weights = telling / telling.sum() + 1 / telling.numel()
        weights *= (cosines < 1 - 1e-5) | (verdicts > 0)  # a query's own record is not irrelevant
        loss = functional.binary_cross_entropy_with_logits(
            self.network(queries, records), verdicts.clamp_min(0), weights, reduction="sum"
        )
        if index % LOG_EVERY == 0 and self.logger:
            self.logger.log_metrics({"cosimir/loss": loss.item()}, index)
        return loss


def train_cosimir(model: Model, judgements: Judgements | None, run: Run) -> dict[str, Tensor]:
    """The weights for `model.similarity`."""
    reseed(run.seed, run.device)
    module = CosimirTraining(PairBatches(model, judgements, run.seed))
    run.fit_alone(module, "cosimir")
    if not all(parameter.isfinite().all() for parameter in module.parameters()):
        raise ModelError("COSIMIR's training diverged. Try another --seed.")
    return dict(module.network.state_dict())
