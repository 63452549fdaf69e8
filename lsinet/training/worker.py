"""What each process but the first does: its share of the network's training and of the encoder's texts."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import distributed

from lsinet.config import EncoderConfig
from lsinet.errors import LsinetError
from lsinet.features.encoder import load_encoder
from lsinet.training import trainer
from lsinet.training.module import LSINet
from lsinet.training.team import Team, joined


@contextmanager
def sharing(config: EncoderConfig, team: Team) -> Iterator[None]:
    """In this block the first process has the whole team encode its texts."""

    def together(texts: list[str]) -> np.ndarray:
        with team.doing("encode", encoder=config.model_dump(), texts=texts):
            return _encode(team, config.model_dump(), texts)

    encoder = load_encoder(config, team.device.type)
    encoder.encode_new = together
    try:
        yield
    finally:
        encoder.encode_new = encoder.encode


def _encode(team: Team, encoder: dict[str, Any], texts: list[str]) -> np.ndarray:
    """The first process gets the vectors of all the texts."""
    own = texts[team.rank :: team.size]
    own += [""] * (-(-len(texts) // team.size) - len(own))  # the shares must be of one size
    vectors = torch.from_numpy(load_encoder(EncoderConfig(**encoder), team.device.type).encode(own))
    shares = None if team.rank else [torch.empty_like(vectors) for _ in range(team.size)]
    distributed.gather(vectors, shares)
    return torch.stack(shares or [vectors], 1).flatten(0, 1)[: len(texts)].numpy()


def _fit(team: Team, module: dict[str, Any], **options: Any) -> None:
    trainer.fit(LSINet.like(module).to(team.device), team=team, **options)


JOBS: dict[str, Callable[..., Any]] = {"encode": _encode, "fit": _fit}


def work(team: Team) -> None:
    torch.set_num_threads(team.threads)
    while (job := team.next_job())[0] != "leave":
        JOBS[job[0]](team, **job[1])
    distributed.barrier()


def main(meeting: str, size: str, kind: str, threads: str, rank: str) -> None:
    """As `team.assembled` starts it."""
    print("ready", flush=True)
    try:
        with joined(meeting, int(rank), int(size), kind, int(rank), int(threads)) as members:
            work(members)
    except LsinetError as error:  # the first process has a message of its own for the end of another
        sys.exit(1 if error.__cause__ else f"Process {rank}: {error}")
