"""One run of training: its device, processes, seed, TensorBoard log and folder of checkpoints."""

import json
import logging
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from lightning import LightningModule
from lightning.pytorch.loggers import TensorBoardLogger

from lsinet.config import Config
from lsinet.errors import ModelError
from lsinet.files import write_bytes
from lsinet.nn.device import seeded
from lsinet.training import trainer
from lsinet.training.checkpoints import load_checkpoint
from lsinet.training.module import LSINet
from lsinet.training.team import Team

log = logging.getLogger("lsinet")


@dataclass
class Run:
    device: torch.device
    seed: int = 0
    folder: Path | None = None  # without one, nothing is written
    progress: bool = False
    team: Team | None = None
    logger: TensorBoardLogger | None = None

    @contextmanager
    def started(self, config: Config, data: str, resume: bool) -> Iterator[None]:
        """`data` is a fingerprint. The caller's random state is left as it was."""
        if self.folder:
            self._claim(self.folder, {"settings": config.flat() | {"seed": self.seed}, "data": data}, resume)
            self.logger = _Logger(self.folder, name="tensorboard", default_hp_metric=False)
            # TensorBoard gets settings only beside a score, which is not known yet.
            self.logger.log_hyperparams(config.flat() | {"seed": self.seed}, {"held_out/micro_f1": torch.nan})
        try:
            with seeded(self.seed, self.device):
                yield
        finally:
            if self.logger:
                self.logger.finalize("success")

    def record(self, values: Mapping[str, float], step: int = 0) -> None:
        if self.logger:
            self.logger.log_metrics(values, step)

    def fit(self, module: LSINet, epochs: int, saved: bool = True) -> int:
        """Train, or go on from the stage's checkpoint. Returns the number of epochs that it took."""
        path = self.folder / "checkpoints" / f"{module.stage}.ckpt" if self.folder and saved else None
        resumed = load_checkpoint(path) if path and path.exists() else None
        if resumed:
            log.info("Resuming %s after epoch %d.", module.stage, resumed["epoch"] + 1)
            if trainer.is_finished(resumed):
                module.load_state_dict(resumed["state_dict"])
                return resumed["epoch"] + 1
        job: dict[str, Any] = {"epochs": epochs, "path": str(path or ""), "resumed": resumed}
        with self.team.doing("fit", module=module.described(), **job) if self.team else nullcontext():
            return trainer.fit(
                module, team=self.team, logger=self.logger, bar=module.stage * self.progress, **job
            )

    def fit_alone(self, module: LightningModule, stage: str) -> None:
        """One epoch on this process, without a checkpoint."""
        trainer.fit(module.to(self.device), 1, None, logger=self.logger, bar=stage * self.progress)

    def _claim(self, folder: Path, identity: dict[str, Any], resume: bool) -> None:
        checkpoints = folder / "checkpoints"
        path = checkpoints / "run.json"
        if resume and path.exists():
            try:
                before = json.loads(path.read_bytes())
            except ValueError:
                raise ModelError(f"{path} is damaged. Leave out --resume to start afresh.") from None
            changed = [
                key for key, value in identity["settings"].items() if before["settings"].get(key) != value
            ]
            if changed or before["data"] != identity["data"]:
                what = f"settings ({', '.join(changed)})" if changed else "data or corrections"
                raise ModelError(f"The run in {folder} had other {what}. Leave out --resume to start afresh.")
            return
        if resume:
            log.warning("There is no run to resume in %s: starting afresh.", folder)
        if checkpoints.exists():
            shutil.rmtree(checkpoints)
        checkpoints.mkdir(parents=True)
        write_bytes(path, json.dumps(identity).encode())


class _Logger(TensorBoardLogger):
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        try:
            super().log_metrics(metrics, step)
        except ValueError as error:  # Lightning blames the value for a full disk
            raise error.__cause__ or error from None
