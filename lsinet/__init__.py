"""Suggest classes for new records, learnt from those already indexed."""

import os
from importlib import import_module
from typing import Any

# Without huge pages, page faults on torch's large temporaries cost as much as the products themselves.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
# Threads that spin long for each other make torch many times slower once another program wants a core.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")

# Imported on first use, so that `lsinet --help` does not wait for torch.
_HOMES = {
    "train": "lsinet.training",
    "load": "lsinet.model",
    "Model": "lsinet.model",
    "LSI": "lsinet.nn.lsi",
    "nearest": "lsinet.nn.neighbours",
    "LsinetError": "lsinet.errors",
}
__all__ = list(_HOMES)
_HOMES["LSINetClassifier"] = "lsinet.estimator"  # needs scikit-learn, which `import *` must not


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lsinet' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
