"""How the benchmarks take a time."""

import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

import torch

Result = TypeVar("Result")


def once(work: Callable[[], Result]) -> tuple[float, Result]:
    """The seconds, with all that a GPU was asked for done, and the result."""
    start = time.perf_counter()
    result = work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start, result


def timed(work: Callable[[], Result], repeats: int = 1, seconds: float = 0) -> tuple[float, Result]:
    """The median of `repeats` runs, or of as many more as fill `seconds`, and the last result."""
    time.sleep(0.3)  # the last library's threads stop spinning
    times: list[float] = []
    while len(times) < repeats or sum(times) < seconds:
        taken, result = once(work)
        times.append(taken)
    return median(times), result


def peak_gigabytes(status: str = "") -> float:
    """Of this process on Linux, or from another's /proc status. `getrusage` would count its parent's too."""
    status = status or Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e9


def alone(work: Callable[..., Result], *arguments: Any) -> Result:
    """In a new process, so that no run inherits another's caches or memory."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()
