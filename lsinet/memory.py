"""Keeps Python's search for cycles away from bulk work."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def no_cycle_collection() -> Iterator[None]:
    """Records and results form no cycles, and searching millions of them doubles the time to make them."""
    if was_on := gc.isenabled():  # or else another thread may just have turned it on again, for good
        gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@contextmanager
def lasting() -> Iterator[None]:
    """For a command's imports and model, which stay until the process ends, and so need never be searched."""
    with no_cycle_collection():
        yield
        gc.freeze()
