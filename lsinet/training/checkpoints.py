"""Checkpoints appear whole or not at all, and run no code when loaded."""

from pathlib import Path
from typing import Any

import torch

from lsinet.errors import ModelError
from lsinet.files import replacing


def save_checkpoint(checkpoint: dict[str, Any], path: Path) -> None:
    with replacing(path) as file:
        try:
            torch.save(checkpoint, file)
        except RuntimeError as error:  # torch hides a full disk behind an error of its own
            raise error.__context__ or error from None


def load_checkpoint(path: Path) -> dict[str, Any]:
    try:
        return torch.load(path, "cpu", weights_only=True)
    except Exception as error:  # the unpickler raises many kinds
        raise ModelError(f"{path} is damaged or not lsinet's. Leave out --resume to start afresh.") from error
