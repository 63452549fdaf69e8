"""`lsinet.train`."""

import gc
import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from lsinet import readers
from lsinet.config import Config, load_config
from lsinet.errors import ConfigError, InputError
from lsinet.model import Model, folder
from lsinet.nn.device import choose_device
from lsinet.records import Record
from lsinet.training.corpus import Corpus
from lsinet.training.pipeline import fit
from lsinet.training.run import Run

log = logging.getLogger("lsinet")


def train(
    data: Any,
    *,
    config: str | os.PathLike[str] | Config = "default",
    settings: Mapping[str, Any] | None = None,
    background: Any = None,
    out: str | os.PathLike[str] | None = None,
    device: str = "auto",
    seed: int = 0,
    resume: bool = False,
    progress: bool = False,
    **fields: Any,
) -> Model:
    """Train on a path, several paths, dicts or a data frame.

    `fields` are `terms`, `text`, `target` and the other options of `lsinet read`. With `out`, the model is
    saved in that folder, with TensorBoard logs and checkpoints under `run/`.
    """
    chosen, place = load_config(config, settings), Path(out) if out is not None else None
    run = Run(choose_device(device), seed, place and place / "run", progress)
    if place:
        folder.check_target(place)
    elif resume:
        raise ConfigError("Resuming needs the folder that the run was writing to.")
    schema = readers.make_schema(data, **fields)
    if not schema.fields.target:
        raise ConfigError("Say which field holds the classes to learn, with --target.")
    with ExitStack() as stack:
        stack.enter_context(_no_cycle_collection())
        records = usable(readers.read(data, schema), schema.fields.target)
        schema.observe(records)
        unlabelled = [] if background is None else list(readers.read(background, schema, role="background"))
        corpus = Corpus.build(records, unlabelled, schema, chosen)
        del records, unlabelled
        if place:
            stack.enter_context(folder.writing(place))
        stack.enter_context(run.started(chosen, corpus.fingerprint(), resume))
        model = fit(corpus, chosen, run)
        if place:
            model.save(place)
    return model


def usable(records: Iterable[Record], target: str) -> list[Record]:
    everything = list(records)
    indexed = [record for record in everything if record.targets]
    kept = [record for record in indexed if record.has_input]
    for count, lack in ((len(everything) - len(indexed), f'"{target}"'), (len(indexed) - len(kept), "input")):
        if count:
            log.warning("Left out %d record%s with no %s.", count, "s" * (count > 1), lack)
    if len(kept) < 2:
        raise InputError(
            f'Training needs 2 records or more that have some input and "{target}"; found {len(kept)}.'
        )
    return kept


@contextmanager
def _no_cycle_collection() -> Iterator[None]:
    """Records form no cycles, and searching millions of them for some doubles the time to read them."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
