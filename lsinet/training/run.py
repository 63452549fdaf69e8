"""One run of training: its device, seed, TensorBoard log, checkpoints and Lightning trainers."""

import json
import logging
import shutil
import sys
import time
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import EarlyStopping
from lightning.pytorch.loggers import TensorBoardLogger
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.plugins.io import TorchCheckpointIO
from lightning.pytorch.utilities.exceptions import SIGTERMException
from rich.console import Console
from rich.progress import Progress

from lsinet.config import Config
from lsinet.errors import ModelError
from lsinet.files import replacing, write_bytes

log = logging.getLogger("lsinet")
CHECKPOINT_SECONDS = 10


@dataclass
class Run:
    device: torch.device
    seed: int = 0
    folder: Path | None = None  # without one, nothing is written
    progress: bool = False
    logger: TensorBoardLogger | None = None

    @contextmanager
    def started(self, config: Config, data: str, resume: bool) -> Iterator[None]:
        """`data` is a fingerprint. The caller's random state is left as it was."""
        if self.folder:
            self._claim(self.folder, {"settings": config.flat() | {"seed": self.seed}, "data": data}, resume)
            self.logger = TensorBoardLogger(self.folder, name="tensorboard", default_hp_metric=False)
            # TensorBoard gets settings only beside a score, which is not known yet.
            self.logger.log_hyperparams(config.flat() | {"seed": self.seed}, {"held_out/micro_f1": torch.nan})
        for name in ("lightning.pytorch", "lightning.fabric"):
            logging.getLogger(name).setLevel(logging.ERROR)
        try:
            with (
                torch.random.fork_rng([self.device] if self.device.type == "cuda" else []),
                warnings.catch_warnings(),
            ):
                warnings.filterwarnings("ignore", module="lightning")
                torch.manual_seed(self.seed)
                yield
        finally:
            if self.logger:
                self.logger.finalize("success")

    def record(self, values: Mapping[str, float], step: int = 0) -> None:
        if self.logger:
            self.logger.log_metrics(values, step)

    def fit(
        self,
        module: LightningModule,
        stage: str,
        epochs: int,
        held_out: Any = None,
        patience: int = 0,
        saved: bool = True,
    ) -> int:
        """Train, or go on from the stage's checkpoint. Returns the number of epochs that it took.

        With `held_out` batches, it stops once `{stage}/held_out_loss` has not fallen for `patience` epochs.
        """
        path = self.folder / "checkpoints" / f"{stage}.ckpt" if self.folder and saved else None
        resumed = path if path and path.exists() else None
        callbacks: list[Callback] = [_Bar(stage)] if self.progress else []
        if held_out:
            callbacks.append(
                EarlyStopping(f"{stage}/held_out_loss", patience=patience, check_on_train_epoch_end=False)
            )
        if resumed:
            checkpoint = _Files().load_checkpoint(resumed)
            log.info("Resuming %s after epoch %d.", stage, checkpoint["epoch"] + 1)
            if checkpoint["callbacks"]["_Checkpoints"]["finished"]:
                module.load_state_dict(checkpoint["state_dict"])
                return checkpoint["epoch"] + 1
        trainer = Trainer(
            accelerator=self.device.type,
            devices=1,
            max_epochs=epochs,
            logger=self.logger or False,
            callbacks=[*callbacks, _Checkpoints(path)] if path else callbacks,
            plugins=[LightningEnvironment(), _Files()],  # a cluster's variables must not start more tasks
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            num_sanity_val_steps=0,
            limit_val_batches=None if held_out else 0,
        )
        try:
            trainer.fit(module, val_dataloaders=held_out and _Each(held_out), ckpt_path=resumed)
        except SIGTERMException:  # Lightning would exit with status 0
            raise SystemExit(143) from None
        module.to(self.device)
        return trainer.current_epoch

    def _claim(self, folder: Path, identity: dict[str, Any], resume: bool) -> None:
        checkpoints = folder / "checkpoints"
        path = checkpoints / "run.json"
        if resume and path.exists():
            before = json.loads(path.read_bytes())
            changed = [
                key for key, value in identity["settings"].items() if before["settings"].get(key) != value
            ]
            if changed or before["data"] != identity["data"]:
                what = f"settings ({', '.join(changed)})" if changed else "data"
                raise ModelError(f"The run in {folder} had other {what}. Leave out --resume to start afresh.")
            return
        if resume:
            log.warning("There is no run to resume in %s: starting afresh.", folder)
        if checkpoints.exists():
            shutil.rmtree(checkpoints)
        checkpoints.mkdir(parents=True)
        write_bytes(path, json.dumps(identity).encode())


class _Each:
    """Lightning would take a list for several loaders."""

    def __init__(self, batches: list[Any]) -> None:
        self.batches = batches

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.batches)


class _Files(TorchCheckpointIO):
    """Checkpoints appear whole or not at all, and run no code when loaded."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        save_checkpoint(checkpoint, Path(path))

    def load_checkpoint(self, path: Any, *_: Any, **__: Any) -> dict[str, Any]:
        try:
            return torch.load(path, "cpu", weights_only=True)
        except Exception as error:  # the unpickler raises many kinds
            raise ModelError(
                f"{path} is damaged or not lsinet's. Leave out --resume to start afresh."
            ) from error


def save_checkpoint(checkpoint: dict[str, Any], path: Path) -> None:
    with replacing(path) as file:
        try:
            torch.save(checkpoint, file)
        except RuntimeError as error:  # torch hides a full disk behind an error of its own
            raise error.__context__ or error from None


class _Checkpoints(Callback):
    """Only at an epoch's end, as Lightning cannot repeat the batches of half an epoch."""

    def __init__(self, path: Path) -> None:
        self.path, self.due, self.finished = path, time.monotonic() + CHECKPOINT_SECONDS / 3, False

    def state_dict(self) -> dict[str, Any]:
        return {"finished": self.finished}

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.finished = trainer.should_stop or trainer.current_epoch + 1 == trainer.max_epochs
        if self.finished or time.monotonic() >= self.due:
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
