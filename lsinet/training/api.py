"""`lsinet.train`."""

import logging
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from lsinet import readers
from lsinet.config import Config, load_config
from lsinet.errors import ConfigError, InputError
from lsinet.features.closeness import chosen_background
from lsinet.features.encoder import pinned
from lsinet.memory import no_cycle_collection
from lsinet.model import Model, folder
from lsinet.model.decisions import DecisionLog
from lsinet.nn.device import choose_device
from lsinet.records import Record
from lsinet.schema import Schema
from lsinet.training import worker
from lsinet.training.context import context_vectors
from lsinet.training.corpus import Corpus
from lsinet.training.cosimir import train_cosimir
from lsinet.training.judgements import read_judgements
from lsinet.training.pipeline import fit
from lsinet.training.run import Run
from lsinet.training.self_training import SelfTraining
from lsinet.training.team import assembled

log = logging.getLogger("lsinet")


def train(
    data: Any,
    *,
    config: str | os.PathLike[str] | Config = "default",
    settings: Mapping[str, Any] | None = None,
    background: Any = None,
    context: str | os.PathLike[str] | None = None,
    judgements: str | os.PathLike[str] | None = None,
    queries: Any = None,
    out: str | os.PathLike[str] | None = None,
    device: str = "auto",
    devices: int = 1,
    seed: int = 0,
    resume: bool = False,
    progress: bool = False,
    **fields: Any,
) -> Model:
    """Train on a path, several paths, dicts or a data frame.

    `fields` are `terms`, `text`, `target` and the other options of `lsinet read`. With `out`, the model is
    saved in that folder, with TensorBoard logs and checkpoints under `run/`. `context` is a table of context
    vectors; `judgements` (TREC qrels) and their `queries` train COSIMIR. `devices` is a number of processes.
    """
    if queries is not None and not judgements:
        raise ConfigError("--queries needs the --judgements that were made for them.")
    settings = {
        **(settings or {}),
        **({"reducer": "context"} if context else {}),
        **({"search.cosimir": True} if judgements else {}),
    }
    chosen, place = load_config(config, settings), Path(out) if out is not None else None
    if resume and not place:
        raise ConfigError("Resuming needs the folder that the run was writing to.")
    with ExitStack() as stack:
        team = stack.enter_context(assembled(choose_device(device), devices))
        if team and team.rank:  # torchrun runs the caller's script in every process
            worker.work(team)
            raise SystemExit(0)
        run = Run(
            team.device if team else choose_device(device), seed, place and place / "run", progress, team
        )
        if place:
            folder.check_target(place)
        stack.enter_context(no_cycle_collection())
        schema = _checked(readers.make_schema(data, **fields))
        if chosen.encoder.model:
            chosen = chosen.model_copy(update={"encoder": pinned(chosen.encoder, run.device.type)})
            if team:
                stack.enter_context(worker.sharing(chosen.encoder, team))
        records, corrected = list(readers.read(data, schema)), ""
        if place:
            records, corrected = DecisionLog(place, schema).applied_to(records)
        records = usable(records, schema.fields.target)
        schema.observe(records)
        unlabelled = [] if background is None else list(readers.read(background, schema, role="background"))
        unlabelled = chosen_background(records, unlabelled, schema, chosen, run.device)
        corpus, teaching = _with_background(records, unlabelled, schema, chosen, run)
        del records, unlabelled
        _warn_if_unsplit(corpus.vectoriser.classes.ids[: corpus.vectoriser.classes.trained], schema)
        if chosen.reducer == "context":
            corpus.context = context_vectors(
                context or None,
                corpus.vectoriser.tfidf,
                corpus.store.descriptor_list,
                corpus.inputs.terms,
                chosen.lsi.size(*corpus.store.labels.shape),
            )
        judged = read_judgements(judgements, queries, corpus) if judgements else None
        if place:
            stack.enter_context(folder.writing(place))
        stack.enter_context(run.started(chosen, corpus.fingerprint(), resume))
        model = fit(corpus, chosen, run, teaching)
        if corpus.context:
            model.training["categories"] = corpus.context.categories
        if chosen.search.cosimir:
            model.similarity = train_cosimir(model, judged, run)
        if corrected:
            model.training["corrected"] = corrected
        if team:
            team.dismiss()
        if place:
            model.save(place)
    return model


def _checked(schema: Schema) -> Schema:
    if not (target := schema.fields.target):
        raise ConfigError("Say which field holds the classes to learn, with --target.")
    if target.casefold() in map(str.casefold, (*schema.fields.terms, *schema.fields.text)):
        raise ConfigError(f'"{target}" is both the target and an input: it would only be copied.')
    return schema


def _warn_if_unsplit(classes: list[str], schema: Schema) -> None:
    """A string in JSON is one value, and a comma never splits: "PR; PS" may have become a class."""
    known, named = set(classes), schema.vocabulary(schema.fields.target).names
    split = {name: re.split(r"\s*[;|,]+\s*", name) for name in classes if name not in named}
    joined = [name for name, parts in split.items() if len(parts) > 1 and known.issuperset(parts)]
    if len(joined) > len(classes) / 10:  # a few are real headings, such as "Paris, France"
        advice = "If so, name what parts them with --separator."
        log.warning('%d classes, such as "%s", may each be several. %s', len(joined), joined[0], advice)


def _with_background(
    records: list[Record], background: list[Record], schema: Schema, config: Config, run: Run
) -> tuple[Corpus, SelfTraining | None]:
    """Unrelated text is left out altogether, as even its word counts would do harm."""
    corpus = Corpus.build(records, background, schema, config, run.device.type)
    if not (config.background.self_training and corpus.background.nnz):
        return corpus, None
    teaching = SelfTraining(corpus, run)
    if teaching.is_related():
        return corpus, teaching
    log.warning("Left out the background: what it teaches does not hold for the labelled records.")
    return Corpus.build(records, [], schema, config, run.device.type), None


def usable(records: Iterable[Record], target: str | None) -> list[Record]:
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
