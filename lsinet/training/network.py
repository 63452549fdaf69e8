"""Fits the LSI layer, and trains the network on it."""

import math

import numpy as np
import torch
from scipy.sparse import vstack

from lsinet.config import Config
from lsinet.nn.lsi import LSI
from lsinet.nn.neighbours import block_rows
from lsinet.training.batches import Batches, schedule
from lsinet.training.corpus import Corpus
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
    corpus: Corpus,
    rows: np.ndarray,
    config: Config,
    run: Run,
    stage: str,
    held_out: np.ndarray | None = None,
    share: float = 1.0,
) -> tuple[LSINet, float]:
    """Also returns the share of the planned epochs that ran before early stopping; `share` plans fewer."""
    (terms, dimensions), classes = lsi.basis.shape, corpus.store.labels.shape[1]
    torch.manual_seed(run.seed)
    module = LSINet(config.model_dump(), terms, dimensions, classes, run.seed).to(run.device)
    module.lsi.basis, module.lsi.singular_values = lsi.basis, lsi.singular_values
    if module.network is None:
        return module, 1.0
    if config.lsi.trainable:  # rows of about unit length suit Adagrad's first steps
        module.lsi.basis = lsi.basis * math.sqrt(terms / dimensions)
    examples, labels = corpus.examples(rows)
    size, epochs = schedule(examples, config.network)
    module.network.start_at(torch.from_numpy((labels.sum(axis=0) + 0.5) / (labels.shape[0] + 1)))
    module.stage = stage
    module.batches = Batches(examples, labels, size, config.network.term_dropout, config.lsi.trainable)
    watched = None
    if held_out is not None:
        sample = np.random.default_rng(run.seed).permutation(held_out)[
            : min(WATCHED, WATCHED_CELLS // classes)
        ]
        parts = np.array_split(sample, math.ceil(len(sample) / block_rows(classes, run.device)))
        watched = [(corpus.inputs.terms[part], corpus.store.labels[part]) for part in parts]
    ran = run.fit(module, stage, math.ceil(epochs * share), watched, config.network.patience)
    return module, ran / epochs


def catch_up(module: LSINet, corpus: Corpus, held_out: np.ndarray, config: Config, run: Run) -> None:
    """A short pass over the held-out records, mixed with as many others, in place of a second full fit."""
    if module.network is None:
        return
    rest = np.setdiff1d(np.arange(len(corpus.store)), held_out)
    rows = np.concatenate([held_out, np.random.default_rng(run.seed).permutation(rest)[: len(held_out)]])
    size, _ = schedule(corpus.inputs.terms, config.network)
    terms, labels = corpus.inputs.terms[rows], corpus.store.labels[rows]
    module.batches = Batches(terms, labels, size, config.network.term_dropout, config.lsi.trainable)
    module.stage, module.rate = "catch-up", module.rate / 10
    run.fit(module, module.stage, 2, saved=False)
