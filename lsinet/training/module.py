"""The LSI layer and the transformation network as a Lightning module."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from lightning import LightningModule
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional

from lsinet.config import Config
from lsinet.errors import ModelError
from lsinet.evaluation import measures
from lsinet.evaluation.decision import Rule
from lsinet.evaluation.ranking import Ranking
from lsinet.nn.device import has_fast_bfloat16
from lsinet.nn.lsi import LSI, unit_length
from lsinet.nn.neighbours import top_k
from lsinet.nn.transformation import TransformationNetwork
from lsinet.training.adagrad import RowAdagrad
from lsinet.training.batches import Batch, Batches

LOG_EVERY = 25  # steps
CLASS_RATE = 0.05
RATES = (
    "mapping_recognition",
    "non_mapping_recognition",
    "overall_recognition",
    "errors_per_document",
    "micro_f1",
)


class LSINet(LightningModule):
    """terms → LSI layer → network, with binary cross-entropy on sigmoid outputs."""

    def __init__(
        self, config: dict[str, Any], terms: int, dimensions: int, classes: int, seed: int = 0
    ) -> None:
        super().__init__()
        self.save_hyperparameters(logger=False)
        self.automatic_optimization = False
        self.config, self.seed = Config.model_validate(config), seed
        network = self.config.network
        self.lsi = LSI(dimensions)
        self.network = TransformationNetwork(dimensions, network.hidden, classes) if network.enabled else None
        self.term_optimiser = RowAdagrad(terms, self.config.lsi.learning_rate)
        self.class_optimiser = RowAdagrad(classes, CLASS_RATE)
        self.stage, self.rate = "network", network.learning_rate
        self.batches: Batches

    def forward(self, matrix: Any) -> Tensor:
        """Weighted records × terms to the network's outputs or, without a network, to LSI vectors."""
        vectors = self.lsi(matrix)
        return unit_length(vectors) if self.network is None else self.network(vectors).sigmoid()

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.rate, betas=(0.9, 0.99), fused=True)

    def train_dataloader(self) -> "_Epochs":
        return _Epochs(self)

    def on_train_epoch_start(self) -> None:
        torch.manual_seed(self.seed + self.current_epoch)

    def training_step(self, batch: Batch, index: int) -> None:
        assert self.network is not None
        output, dropout = self.network.output, self.config.network.dropout
        vectors = self.lsi(batch.terms).requires_grad_(batch.by_term is not None)
        hidden = self.network.hidden(vectors)
        if dropout:
            hidden = hidden * ((torch.rand_like(hidden) >= dropout) / (1 - dropout))
        weight, bias = output.weight, output.bias
        if batch.classes is not None:
            weight, bias = (part.detach()[batch.classes].requires_grad_() for part in (weight, bias))  # type: ignore[assignment]
        with torch.autocast(
            self.device.type, torch.bfloat16, len(bias) > 500 and has_fast_bfloat16(self.device)
        ):
            logits = functional.linear(hidden, weight, bias)

        # The cross-entropy's gradient is sigmoid - target, a tenth of the work of the loss itself.
        gradient = logits.detach().float().sigmoid()
        at_true = gradient.view(-1)[batch.true] - 1
        if batch.weights is not None:
            gradient *= batch.weights
        gradient.view(-1)[batch.true] = at_true
        optimiser: Any = self.optimizers()
        steps = len(self.batches) * (self.trainer.max_epochs or 1)
        done = self.global_step / steps
        optimiser.param_groups[0]["lr"] = self.rate * min((done + 1 / steps) / 0.1, (1 - done) / 0.9)
        optimiser.zero_grad()
        self.manual_backward(logits, gradient.to(logits.dtype))
        if self.global_step % LOG_EVERY == 0 and self.logger:
            loss = _loss(logits.detach().float(), batch.true, batch.weights) / len(logits)
            self.logger.log_metrics({f"{self.stage}/loss": float(loss)}, self.global_step)
        optimiser.step()
        if batch.by_term is not None and vectors.grad is not None:
            self.term_optimiser.step_product(self.lsi.basis, batch.by_term, vectors.grad)
        if batch.classes is not None and weight.grad is not None and bias.grad is not None:
            self.class_optimiser.step_rows(output, batch.classes, weight.grad, bias.grad)

    def on_train_epoch_end(self) -> None:
        if not all(parameter.sum().isfinite() for parameter in self.parameters()):
            raise ModelError(
                "Training diverged: the loss is no longer a number. Lower network.learning_rate."
            )

    def validation_step(self, batch: tuple[csr_array, csr_array], index: int) -> None:
        """The network alone, assigning what reaches 0.5."""
        assert self.network is not None
        terms, labels = batch
        logits = self.network(self.lsi(terms))
        true = torch.as_tensor(np.ravel_multi_index(labels.nonzero(), labels.shape), device=self.device)
        best, classes = top_k(logits, 20)
        ranking = Ranking(classes.cpu().numpy(), best.sigmoid().cpu().numpy(), labels)
        scores = measures.scores(ranking, Rule(0.5).assign(ranking.classes, ranking.scores), labels.shape[1])
        found = {name: scores[name] for name in RATES} | {"loss": float(_loss(logits, true)) / len(logits)}
        self.log_dict(
            {f"{self.stage}/held_out_{name}": value for name, value in found.items()}, batch_size=len(logits)
        )


class _Epochs:
    """Lightning asks for an iterator once more than there are epochs, so the epoch is looked up late."""

    def __init__(self, module: LSINet) -> None:
        self.module = module

    def __len__(self) -> int:
        return len(self.module.batches)

    def __iter__(self) -> Iterator[Batch]:
        yield from self.module.batches.epoch(self.module.seed, self.module.global_step)


def _loss(logits: Tensor, true: Tensor, weights: Tensor | None = None) -> Tensor:
    if_false = functional.softplus(logits)
    if weights is not None:
        if_false *= weights
    at_true = functional.softplus(-logits.view(-1)[true]) - if_false.view(-1)[true]
    return if_false.sum() + at_true.sum()
