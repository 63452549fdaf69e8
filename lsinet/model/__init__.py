"""A trained model and its folder."""

import os
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lsinet.memory import no_cycle_collection
from lsinet.model import folder

if TYPE_CHECKING:
    from lsinet.model.model import Model

__all__ = ["Model", "load"]


def load(path: str | os.PathLike[str], device: str = "auto") -> "Model":
    """A thread reads and checks the files while torch is imported."""
    place = Path(path)
    folder.read_manifest(place)  # a wrong name need not wait for torch
    with no_cycle_collection(), ThreadPoolExecutor(1) as reader:
        contents = reader.submit(folder.load, place)
        from lsinet.model.model import Model

        return Model.from_folder(place, contents.result(), device)


def __getattr__(name: str) -> Any:
    if name != "Model":
        raise AttributeError(f"module 'lsinet.model' has no attribute {name!r}")
    return import_module("lsinet.model.model").Model
