"""The model that a command works with."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING

import click

from lsinet.memory import lasting

if TYPE_CHECKING:
    from lsinet.model import Model


def load_model(folder: str, device: str) -> "Model":
    """Quickest before anything else imports torch, as the files are read meanwhile."""
    if Path(folder).is_file():
        raise click.UsageError(
            f"{folder} is a file. MODEL is the folder that `train --out` made, and comes first."
        )
    gc.set_threshold(100_000)  # objects between searches: a stream of records leaves few cycles to find
    with lasting():
        from lsinet.model import load

        return load(folder, device)
