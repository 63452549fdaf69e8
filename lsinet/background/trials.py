"""One trial: learn from some training records and some background, and class the held-out records."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy.sparse import csr_array

from lsinet import training
from lsinet.background.study import Study
from lsinet.config import load_config
from lsinet.features.classes import Classes
from lsinet.features.closeness import Closeness
from lsinet.features.tfidf import TfIdf
from lsinet.memory import no_cycle_collection
from lsinet.model.store import fingerprints
from lsinet.nn.device import block_rows, choose_device
from lsinet.nn.knn import CosineKNN
from lsinet.nn.lsi import LSI
from lsinet.nn.sparse import Rows


@dataclass
class Trials:
    """`rows` and `held` number the study's training records, and `pieces` its background."""

    study: Study

    def closeness(self, rows: np.ndarray, pieces: np.ndarray) -> Closeness:
        tokens = self.study.tokens.take(self._together(rows, pieces))
        return Closeness.in_tokens(tokens, len(rows), self.study.schema, choose_device(self.study.device))

    def hits(self, rows: np.ndarray, pieces: np.ndarray, held: np.ndarray, seed: int) -> np.ndarray:
        """Whether each held-out record's best class is one of its own."""
        with _without_notices(), no_cycle_collection():
            return (self._knn if self._is_plain_knn else self._trained)(rows, pieces, held, seed)

    @cached_property
    def fingerprints(self) -> tuple[np.ndarray, np.ndarray]:
        return fingerprints(self.study.training, self.study.schema)

    @cached_property
    def _labels(self) -> csr_array:
        targets = [record.targets for record in self.study.training]
        classes = Classes.fit(targets, self.study.schema)
        return classes.matrix(targets)[0][:, : classes.trained]

    @cached_property
    def _is_plain_knn(self) -> bool:
        """Then a training would only calibrate the vote, which leaves the best class as it is."""
        ours, paper = self.study.config.flat(), load_config("zelikovitz").flat()
        free = ("features.", "knn.neighbours", "knn.vote", "lsi.dimensions", "lsi.solver", "lsi.iterations")
        unused = ("held_out.", "background.subset", "background.method")
        return all(ours[key] == paper[key] or key.startswith(free + unused) for key in ours)

    def _together(self, rows: np.ndarray, pieces: np.ndarray) -> np.ndarray:
        return np.concatenate([rows, len(self.study.training) + pieces])

    def _knn(self, rows: np.ndarray, pieces: np.ndarray, held: np.ndarray, seed: int) -> np.ndarray:
        tokens, config, device = self.study.tokens, self.study.config, choose_device(self.study.device)
        tfidf, terms = TfIdf.fit(
            tokens.take(self._together(rows, pieces)), config.features, self.study.schema, labelled=len(rows)
        )
        if not terms.nnz:
            return np.zeros(len(held), bool)
        classes = self._labels.shape[1]
        size = config.lsi.size(len(rows), classes)
        lsi = LSI(size, config.lsi.solver, config.lsi.iterations, seed).to(device).fit(terms)
        knn = CosineKNN(config.knn, classes).to(device)
        knn.fit(lsi(terms[: len(rows)]), Rows.of(self._labels[rows]).to(device), self.fingerprints[0][rows])
        blocks = lsi(tfidf.transform(tokens.take(held))).split(block_rows(classes, device))
        found = zip(*(knn(*knn.neighbours(block))[0].max(1) for block in blocks), strict=True)
        vote, best = (torch.cat(parts).cpu().numpy() for parts in found)
        return (self._labels[held, best.copy()] > 0) & (vote > 0)

    def _trained(self, rows: np.ndarray, pieces: np.ndarray, held: np.ndarray, seed: int) -> np.ndarray:
        study = self.study
        model = training.train(
            [study.training[row] for row in rows],
            config=study.config,
            settings={"background.method": "closest", "background.subset": 100},
            background=[study.background[piece] for piece in pieces] or None,
            device=study.device,
            seed=seed,
            **study.fields,
        )
        return model.assess([study.training[row] for row in held]).ranking.hits[:, 0]


@contextmanager
def _without_notices() -> Iterator[None]:
    """Hundreds of trials would each say the same."""
    log = logging.getLogger("lsinet")
    was, log.disabled = log.disabled, True
    try:
        yield
    finally:
        log.disabled = was
