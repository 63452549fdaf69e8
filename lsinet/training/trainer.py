"""A Lightning trainer for one stage of a run, on one process or several."""

import logging
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.plugins.io import TorchCheckpointIO
from lightning.pytorch.strategies import DDPStrategy, SingleDeviceStrategy, Strategy
from lightning.pytorch.utilities.exceptions import SIGTERMException
from rich.console import Console
from rich.progress import Progress

from lsinet.training.checkpoints import save_checkpoint
from lsinet.training.team import Team

CHECKPOINT_SECONDS = 10


def fit(
    module: LightningModule,
    epochs: int,
    team: Team | None,
    path: str = "",
    resumed: dict[str, Any] | None = None,
    logger: Logger | None = None,
    bar: str = "",
) -> int:
    """Returns the number of epochs that it took. Checkpoints go to `path`, from the first process alone."""
    device = module.device
    # Handing each backward pass to a GPU's own thread takes longer than the pass.
    with _quietly(), torch.autograd.set_multithreading_enabled(False):
        trainer = Trainer(
            accelerator=device.type,
            devices=1 if device.index is None else [device.index],
            num_nodes=team.size if team else 1,
            strategy=_shared(team) if team else _Alone(device),
            max_epochs=epochs,
            logger=logger or False,
            callbacks=[*([_Bar(bar)] if bar else []), *([_Checkpoints(path)] if path else [])],
            plugins=[_Place(team), _Files(resumed)],
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            num_sanity_val_steps=0,
            use_distributed_sampler=False,
        )
        _keep_sigterm_local(trainer)
        try:
            trainer.fit(module, ckpt_path=path if resumed else None)
        except SIGTERMException:  # Lightning would exit with status 0
            raise SystemExit(143) from None
        except SystemExit as end:  # Lightning exits on Ctrl-C, where a caller expects the interrupt
            raise end.__context__ if isinstance(end.__context__, KeyboardInterrupt) else end from None
    module.to(device)
    return trainer.current_epoch


def is_finished(checkpoint: dict[str, Any]) -> bool:
    return checkpoint["callbacks"]["_Checkpoints"]["finished"]


def _keep_sigterm_local(trainer: Any) -> None:
    """Lightning tells the other processes from within its handler, out of turn, and then all of them hang.
    It also asks before each step, which makes a GPU wait. They notice the end of a process without that.
    """
    signals = trainer._signal_connector
    signals._sigterm_notifier_fn = lambda *_: setattr(signals, "received_sigterm", True)
    trainer.fit_loop.epoch_loop._broadcast_sigterm_tensor = lambda: None


@contextmanager
def _quietly() -> Iterator[None]:
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")
        yield


def _shared(team: Team) -> Strategy:
    """The term table is a buffer, which DDP would otherwise send whole before every step."""
    return DDPStrategy(process_group_backend="gloo", process_group=team.gradients, broadcast_buffers=False)


class _Alone(SingleDeviceStrategy):
    def teardown(self) -> None:
        """Lightning would move the module to the host."""


class _Place(LightningEnvironment):
    """Each process is a node with one device. Lightning starts none, whatever a cluster's variables say."""

    def __init__(self, team: Team | None) -> None:
        super().__init__()
        self.rank = team.rank if team else 0

    @property
    def creates_processes_externally(self) -> bool:
        return True

    def node_rank(self) -> int:
        return self.rank

    def local_rank(self) -> int:
        return 0

    def teardown(self) -> None:
        """Lightning would take torchrun's variables out of the environment."""


class _Files(TorchCheckpointIO):
    """A checkpoint is handed over, not read, as only the first process need have the folder."""

    def __init__(self, resumed: dict[str, Any] | None) -> None:
        self.resumed = resumed or {}

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        save_checkpoint(checkpoint, Path(path))

    def load_checkpoint(self, *_: Any, **__: Any) -> dict[str, Any]:
        return self.resumed


class _Checkpoints(Callback):
    """Only at an epoch's end, as Lightning cannot repeat the batches of half an epoch."""

    def __init__(self, path: str) -> None:
        self.path, self.due, self.finished = path, time.monotonic() + CHECKPOINT_SECONDS / 3, False

    def state_dict(self) -> dict[str, Any]:
        return {"finished": self.finished}

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.finished = trainer.should_stop or trainer.current_epoch + 1 == trainer.max_epochs
        if trainer.strategy.broadcast(self.finished or time.monotonic() >= self.due):
            trainer.save_checkpoint(self.path, weights_only=False)
            self.due = time.monotonic() + CHECKPOINT_SECONDS


class _Bar(Callback):
    """Lightning's own bars write to standard output, which is for results."""

    def __init__(self, stage: str) -> None:
        console = Console(file=sys.stderr)
        self.bar = Progress(console=console, redirect_stdout=False, disable=not console.is_terminal)
        self.task = self.bar.add_task(f"Training: {stage}")

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.bar.update(self.task, total=trainer.num_training_batches * (trainer.max_epochs or 1))
        self.bar.start()

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        self.bar.update(self.task, completed=trainer.global_step)

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.bar.update(self.task, total=trainer.global_step)
        self.on_exception()

    def on_exception(self, *_: Any) -> None:
        if not self.bar.disable:
            self.bar.stop()
