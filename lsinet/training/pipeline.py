"""The order of the work: the LSI layer, heads without the held-out records, the blend, heads on all."""

import logging
from datetime import UTC, datetime
from importlib.metadata import version

import numpy as np
import torch

from lsinet.config import Config
from lsinet.evaluation.decision import best_rule
from lsinet.evaluation.ranking import Ranking
from lsinet.model import Model
from lsinet.nn.blend import Candidates
from lsinet.nn.classifier import ranked
from lsinet.nn.device import reseed
from lsinet.training.blending import fit_blend
from lsinet.training.corpus import Corpus
from lsinet.training.examples import Examples
from lsinet.training.heads import Heads
from lsinet.training.holdout import held_out_sets
from lsinet.training.network import catch_up, fit_lsi, train_network
from lsinet.training.run import Run
from lsinet.training.self_training import SelfTraining

log = logging.getLogger("lsinet")


def fit(corpus: Corpus, config: Config, run: Run, teaching: SelfTraining | None) -> Model:
    store, vectoriser = corpus.store, corpus.vectoriser
    (records, classes), everything = store.labels.shape, np.arange(len(store))
    terms = corpus.inputs.terms.shape[1]
    log.info(f"Training on {records:,} records: {terms:,} terms, {classes:,} classes ({run.device}).")
    if config.knn.enabled and (keys := store.keys.max() + 1) < config.knn.neighbours:
        log.warning("The data has only %d neighbours; %d were asked for.", keys, config.knn.neighbours)
    lsi, examples = fit_lsi(corpus, config, run), Examples.of(corpus, run.device)
    heads = Heads(corpus, examples, config, teaching)
    frequencies = examples.terms.columns.bincount(minlength=terms).cpu().numpy()
    frequencies += np.bincount(corpus.background.indices, minlength=terms)

    sets, found, shares = held_out_sets(store.works, config.held_out, run.seed), [], []
    for number, held in enumerate(sets, 1):
        rows = np.setdiff1d(everything, held, assume_unique=True)
        stage = "network" if len(sets) == 1 else f"fold-{number}"
        module, share = train_network(lsi, examples, rows, config, run, stage, held)
        found.append(heads.assemble(module, rows).candidates(corpus.as_if_new(held, frequencies)))
        shares.append(share)
    if len(sets) == 1:
        catch_up(module, rows, sets[0], run)
    else:
        module, _ = train_network(
            lsi, examples, everything, config, run, "network", share=float(np.mean(shares))
        )

    reseed(run.seed, run.device)
    classifier = heads.assemble(module, everything)
    held, candidates = np.concatenate(sets), Candidates(*map(torch.cat, zip(*found, strict=True)))
    truth = store.labels[held]
    truth.resize((len(held), len(vectoriser.classes.ids)))
    unranked = Ranking(candidates.classes.cpu().numpy(), np.zeros(0), truth)
    best, scores = ranked(candidates.classes, fit_blend(classifier.blend, candidates, unranked.hits))
    held_out = Ranking(best.int().cpu().numpy(), scores.cpu().numpy(), truth)
    rule = best_rule(held_out, at_most_one=store.labels.nnz == records)
    training = {
        "lsinet": version("lsinet"),
        "trained": datetime.now(UTC).isoformat(timespec="seconds"),
        "seed": run.seed,
        "background_records": corpus.background.shape[0],
    }
    model = Model(vectoriser.tfidf.schema, vectoriser, classifier, store, rule, held_out, held, training, {})
    if run.logger:
        run.record(
            {f"held_out/{name}": value for name, value in model.evaluate().items() if type(value) is float}
        )
    return model
