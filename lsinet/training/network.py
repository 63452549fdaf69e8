"""Fits the LSI layer, and trains the network on it."""

import math
from dataclasses import replace

import numpy as np
import torch
from scipy.sparse import vstack

from lsinet.config import Config
from lsinet.nn.device import reseed
from lsinet.nn.lsi import LSI
from lsinet.training.batches import Batches, schedule
from lsinet.training.corpus import Corpus
from lsinet.training.examples import Examples
from lsinet.training.module import LSINet
from lsinet.training.reducers import fit_rival
from lsinet.training.run import Run

WATCHED = 1000  # held-out records that are scored after each epoch
WATCHED_CELLS = 1 << 24


def fit_lsi(corpus: Corpus, config: Config, run: Run) -> LSI:
    """One SVD of training and background text together."""
    settings, terms = config.lsi, corpus.inputs.terms
    if corpus.background.shape[0]:
        terms = vstack([terms, corpus.background], format="csr")
    if config.reducer != "lsi":
        return fit_rival(corpus, terms, config, run)
    if 0 < settings.sample < terms.shape[0]:  # the training records have the first claim
        order = np.random.default_rng(run.seed).permutation(terms.shape[0])
        terms = terms[order[np.argsort(order >= len(corpus.store), kind="stable")[: settings.sample]]]
    size = settings.size(*corpus.store.labels.shape)
    lsi = LSI(size, settings.solver, settings.iterations, run.seed).to(run.device).fit(terms)
    for place, value in enumerate(lsi.singular_values.tolist(), 1):
        run.record({"lsi/singular_values": value}, place)
    return lsi


def train_network(
    lsi: LSI,
    examples: Examples,
    records: np.ndarray,
    config: Config,
    run: Run,
    stage: str,
    held_out: np.ndarray | None = None,
    share: float = 1.0,
) -> tuple[LSINet, float]:
    """Also returns the share of the planned epochs that ran before early stopping; `share` plans fewer."""
    (terms, dimensions), classes = lsi.basis.shape, examples.labels.width
    reseed(run.seed, run.device)
    with run.device:
        module = LSINet(config.model_dump(), terms, dimensions, classes, run.seed).to(run.device)
    module.lsi.basis, module.lsi.singular_values = lsi.basis, lsi.singular_values
    if module.network is None:
        return module, 1.0
    if config.lsi.trainable:  # rows of about unit length suit Adagrad's first steps
        module.lsi.basis = lsi.basis * math.sqrt(terms / dimensions)
    rows = examples.with_names(records)
    size, epochs = schedule(examples.terms, rows, config.network)
    dropout = config.network.term_dropout
    module.start(stage, Batches(examples.terms, examples.labels, rows, size, dropout, config.lsi.trainable))
    if held_out is not None:
        sample = np.random.default_rng(run.seed).permutation(held_out)[
            : min(WATCHED, WATCHED_CELLS // classes)
        ]
        watched = torch.from_numpy(sample).to(run.device)
        module.watched = examples.terms[watched], examples.labels[watched]
    return module, run.fit(module, math.ceil(epochs * share)) / epochs


def catch_up(module: LSINet, rest: np.ndarray, held_out: np.ndarray, run: Run) -> None:
    """A short pass over the held-out records, mixed with as many others, in place of a second full fit."""
    if module.network is None:
        return
    rows = np.concatenate([held_out, np.random.default_rng(run.seed).permutation(rest)[: len(held_out)]])
    module.batches = replace(module.batches, rows=torch.from_numpy(rows).to(run.device))
    module.stage, module.rate, module.watched = "catch-up", module.rate / 10, None
    run.fit(module, 2, saved=False)
