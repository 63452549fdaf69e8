"""The processes of one run. The first reads, writes and decides, and hands the others their jobs."""

import io
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import torch
from torch import distributed

from lsinet.errors import ConfigError, ModelError
from lsinet.nn.sparse import Rows
from lsinet.training.batches import Batches

IDLE = timedelta(days=7)  # that a worker waits for a job. A process that ends is noticed at once.
STALLED = timedelta(minutes=2)  # that a GPU waits for the others' gradients
MEETING = timedelta(seconds=30)  # that the first process waits for workers who have said that they are ready

# A worker ends when its input closes, that is with the first process, even amid the slow imports.
_WORKER = """
import os, sys, threading
threading.Thread(target=lambda: (os.read(0, 1), os._exit(1)), daemon=True).start()
from lsinet.training.worker import main
main(*sys.argv[1:])
"""


@dataclass
class Team:
    rank: int
    size: int
    device: torch.device
    threads: int  # this process's share of the cores
    gradients: Any  # the process group that they travel in

    @contextmanager
    def doing(self, job: str, **details: Any) -> Iterator[None]:
        """The other processes start on a job of `worker.JOBS`, while this one does its share in the block."""
        content = io.BytesIO()
        torch.save((job, details), content)
        distributed.broadcast(torch.tensor(content.tell()), 0)
        distributed.broadcast(torch.frombuffer(content.getbuffer(), dtype=torch.uint8), 0)
        before = torch.get_num_threads()
        torch.set_num_threads(self.threads)
        try:
            yield
        finally:
            torch.set_num_threads(before)

    def dismiss(self) -> None:
        with self.doing("leave"):
            distributed.barrier()

    def next_job(self) -> tuple[str, dict[str, Any]]:
        """A job holds tensors and plain values, and no code."""
        distributed.broadcast(length := torch.tensor(0), 0)
        distributed.broadcast(content := torch.empty(int(length), dtype=torch.uint8), 0)
        with torch.serialization.safe_globals([Batches, Rows]):
            return torch.load(io.BytesIO(content.numpy().data), self.device, weights_only=True)


@contextmanager
def assembled(device: torch.device, processes: int) -> Iterator[Team | None]:
    """The team that torchrun started, or else one of `processes` on this machine. One alone is no team."""
    if processes < 1:
        raise ConfigError("--devices must be 1 or more.")
    if distributed.is_available() and distributed.is_torchelastic_launched():
        rank, size, local, here = (
            int(os.environ[name]) for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE")
        )
        if processes not in (1, here):
            raise ConfigError(
                f"torchrun started {here} processes here, not {processes}. Leave out --devices."
            )
        _check_cards(device, here)
        threads = max(torch.get_num_threads(), (os.cpu_count() or 1) // here)  # torchrun allows each only one
        torch.set_num_threads(threads * here)
        with joined("env://", rank, size, device.type, local, threads) as team:
            yield team
    elif processes == 1:
        yield None
    else:
        _check_cards(device, processes)
        with _started(device.type, processes) as team:
            yield team


@contextmanager
def joined(
    meeting: str, rank: int, size: int, kind: str, local: int, threads: int, patience: timedelta = IDLE
) -> Iterator[Team]:
    """`patience` is for the others to come: the end of a process that has not come goes unnoticed."""
    device = torch.device(kind, local) if kind == "cuda" else torch.device(kind)
    if kind == "cuda":
        torch.cuda.set_device(device)
    if distributed.is_initialized():
        raise ConfigError("This process is in a torch.distributed group already, and lsinet makes its own.")
    try:
        distributed.init_process_group("gloo", meeting, patience, size, rank)
    except RuntimeError as error:
        distributed.distributed_c10d._world.group_count = 0  # or no later group would find its members
        raise ModelError(f"The processes could not meet: {str(error).splitlines()[0]}") from error
    try:
        distributed.distributed_c10d._set_pg_timeout(IDLE)
        group = distributed.new_group(backend="nccl", timeout=STALLED) if kind == "cuda" else None
        yield Team(rank, size, device, threads, group)
    except RuntimeError as error:
        if "gloo" not in str(error).lower() and not isinstance(error, distributed.DistError):
            raise
        advice = "See the first one's message." if rank else "Run it again with --resume."
        raise ModelError(f"Another process of this run has ended. {advice}") from error
    finally:
        distributed.destroy_process_group()


def _check_cards(device: torch.device, processes: int) -> None:
    if device.type == "cuda" and processes > (cards := torch.cuda.device_count()):
        raise ConfigError(f"Each of the {processes} processes needs a GPU, and this machine has {cards}.")


@contextmanager
def _started(kind: str, size: int) -> Iterator[Team]:
    """They meet in a private folder, and talk over the loopback interface alone."""
    threads, loopback = max(1, torch.get_num_threads() // size), "lo0" if sys.platform == "darwin" else "lo"
    with ExitStack() as stack:
        meeting = (Path(stack.enter_context(TemporaryDirectory())) / "meeting").as_uri()
        stack.enter_context(patch.dict(os.environ, GLOO_SOCKET_IFNAME=loopback, NCCL_SOCKET_IFNAME=loopback))
        stack.enter_context(patch.object(sys, "excepthook", sys.excepthook))  # torch adds a prefix for good
        command = [sys.executable, "-P", "-c", _WORKER, meeting, str(size), kind, str(threads)]
        workers = [
            stack.enter_context(
                subprocess.Popen(
                    [*command, str(rank)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                    start_new_session=True,  # Ctrl-C is for the first process
                )
            )
            for rank in range(1, size)
        ]
        for worker in workers:
            stack.callback(worker.kill)
        if not all(worker.stdout and worker.stdout.readline() for worker in workers):
            raise ModelError("A worker process ended as it started.")
        with joined(meeting, 0, size, kind, 0, threads, MEETING) as team:
            yield team
