"""The LSI layer and the transformation network as a Lightning module."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch
from lightning import Callback, LightningModule
from lightning.pytorch.callbacks import EarlyStopping
from torch import Tensor, distributed
from torch.nn import functional

from lsinet.config import Config
from lsinet.errors import ModelError
from lsinet.evaluation import measures
from lsinet.evaluation.decision import Rule
from lsinet.evaluation.ranking import Ranking
from lsinet.nn.device import training_precision
from lsinet.nn.lsi import LSI, unit_length
from lsinet.nn.neighbours import top_k
from lsinet.nn.sparse import Rows
from lsinet.nn.transformation import TransformationNetwork
from lsinet.training import loss
from lsinet.training.adagrad import RowAdagrad
from lsinet.training.batches import ALL_CLASSES_UP_TO, Batch, Batches
from lsinet.training.dropout import survives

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
        if self.network is not None and classes > ALL_CLASSES_UP_TO:  # then `class_optimiser` trains it
            self.network.output.requires_grad_(False)
        self.term_optimiser = RowAdagrad(terms, self.config.lsi.learning_rate)
        self.class_optimiser = RowAdagrad(classes, CLASS_RATE)
        self.stage, self.rate = "network", network.learning_rate
        self.batches: Batches
        self.watched: tuple[Rows, Rows] | None = None  # the terms and labels of held-out records
        self._losses: dict[int, Tensor] = {}  # by step; they stay on the device until the epoch ends

    def start(self, stage: str, batches: Batches) -> None:
        assert self.network is not None
        self.stage, self.batches = stage, batches
        self.network.start_at((batches.labels.column_counts(batches.rows) + 0.5) / (len(batches.rows) + 1))

    def described(self) -> dict[str, Any]:
        """What another process needs to take part in the training: see `like`."""
        batches = replace(self.batches, terms=replace(self.batches.terms))  # without its transpose
        plan = {"stage": self.stage, "rate": self.rate, "batches": batches, "watched": self.watched}
        return {"sizes": dict(self.hparams), "state": self.state_dict(), "plan": plan}

    @classmethod
    def like(cls, described: dict[str, Any]) -> "LSINet":
        module = cls(**described["sizes"])
        module.load_state_dict(described["state"])
        vars(module).update(described["plan"])
        return module

    def forward(self, matrix: Any) -> Tensor:
        """Weighted records × terms to the network's outputs or, without a network, to LSI vectors."""
        vectors = self.lsi(matrix)
        return unit_length(vectors) if self.network is None else self.network(vectors).sigmoid()

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.rate, betas=(0.9, 0.99), fused=True)

    def configure_callbacks(self) -> list[Callback]:
        if not self.watched:
            return []
        watched, patience = f"{self.stage}/held_out_loss", self.config.network.patience
        return [EarlyStopping(watched, patience=patience, check_on_train_epoch_end=False)]

    def train_dataloader(self) -> "_Epochs":
        return _Epochs(self)

    def val_dataloader(self) -> range:
        return range(1 if self.watched else 0)

    def transfer_batch_to_device(self, batch: Any, *_: Any, **__: Any) -> Any:
        return batch  # it is there already

    def training_step(self, batch: Batch, index: int) -> None:
        assert self.network is not None
        output, optimiser = self.network.output, self._optimiser(index)
        vectors = self.lsi(batch.terms).requires_grad_(batch.touched is not None)
        hidden = self._dropped(self.network.hidden(vectors), batch.own)
        weight: Tensor = output.weight
        bias: Tensor = output.bias
        if batch.classes is not None:
            weight, bias = (part.index_select(0, batch.classes).requires_grad_() for part in (weight, bias))
        precision = training_precision(self.device) if len(bias) > 100 else torch.float32
        logits = functional.linear(hidden.to(precision), weight.to(precision), bias.to(precision))
        if self.global_step % LOG_EVERY == 0 and self.logger:
            self._losses[self.global_step] = loss.value(logits.detach().float(), batch.true, batch.weights)
        self.manual_backward(logits, loss.gradient(logits.detach(), batch.true, batch.weights))
        self._undo_averaging()
        optimiser.step()

        # The touched rows' gradient is Xᵀ times the vectors'. All processes have X, so only that travels.
        if batch.touched is not None and vectors.grad is not None:
            gradient = vectors.grad
            if len(gradient) < batch.size:
                gradient = functional.pad(gradient, (0, 0, batch.own.start, batch.size - batch.own.stop))
            self.term_optimiser.step_product(self.lsi.basis, batch.touched, self._summed(gradient))
        if batch.classes is not None and weight.grad is not None and bias.grad is not None:
            self.class_optimiser.step_rows(
                output, batch.classes, *map(self._summed, (weight.grad, bias.grad))
            )

    def _optimiser(self, index: int) -> Any:
        """Ready for a step. The rate rises for a tenth of the training, then falls to nothing."""
        optimiser: Any = self.optimizers()
        steps = len(self.batches) * (self.trainer.max_epochs or 1)
        done = (self.current_epoch * len(self.batches) + index) / steps
        optimiser.param_groups[0]["lr"] = self.rate * min((done + 1 / steps) / 0.1, (1 - done) / 0.9)
        optimiser.zero_grad()
        return optimiser

    def _dropped(self, hidden: Tensor, own: slice) -> Tensor:
        if not (dropout := self.config.network.dropout):
            return hidden
        width = hidden.shape[1]
        places = torch.arange(own.start * width, own.stop * width, dtype=torch.int32, device=self.device)
        kept = survives(places, dropout, (self.seed << 20) + self.global_step)
        return hidden * (kept.view_as(hidden) / (1 - dropout))

    def _undo_averaging(self) -> None:
        """DDP's mean would put Adam's moments on a scale that no other number of processes can resume."""
        if (processes := self.trainer.world_size) > 1:
            for parameter in self.parameters():
                if parameter.grad is not None:
                    parameter.grad *= processes

    def _summed(self, gradient: Tensor) -> Tensor:
        """Over all processes."""
        if group := getattr(self.trainer.model, "process_group", None):
            distributed.all_reduce(gradient, group=group)
        return gradient

    def on_train_epoch_end(self) -> None:
        while self._losses and self.logger:
            step = next(iter(self._losses))
            self.logger.log_metrics({f"{self.stage}/loss": float(self._losses.pop(step))}, step)
        if not all(parameter.sum().isfinite() for parameter in self.parameters()):
            raise ModelError(
                "Training diverged: the loss is no longer a number. Lower network.learning_rate."
            )

    def validation_step(self, *_: int) -> None:
        """The network alone, assigning what reaches 0.5."""
        assert self.network is not None and self.watched
        terms, labels = self.watched
        logits = self.network(self.lsi(terms))
        best, classes = top_k(logits, 20)
        ranking = Ranking(classes.cpu().numpy(), best.sigmoid().cpu().numpy(), labels.scipy())
        scores = measures.scores(ranking, Rule(0.5).assign(ranking.classes, ranking.scores), labels.width)
        found = {name: scores[name] for name in RATES} | {"loss": float(loss.value(logits, labels.cells()))}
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
        module, trainer = self.module, self.module.trainer
        yield from module.batches.epoch(
            (module.seed, module.global_step), trainer.global_rank, trainer.world_size
        )
