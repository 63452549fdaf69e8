"""How close background text is to the training records, and its subsets (Zelikovitz and Marquez).

They walk down the list of all pairs, sorted by cosine. A piece of background is first seen at its row's
maximum and a training record at its column's, so those maxima stand in for the list.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_array

from lsinet.config import Config, FeatureConfig
from lsinet.features.tfidf import TfIdf
from lsinet.features.tokens import Tokens, tokenise
from lsinet.nn.sparse import Rows
from lsinet.records import Record
from lsinet.schema import Schema

METHODS = ("closest", "covering")
TIE = 1e-6  # cosines that differ by float32's rounding alone are equal
_PIECES, _RECORDS = 512, 8192  # one block of pairs
_PLAIN = FeatureConfig(min_records=1, idf_offset=0, parts=0, grams=0, pairs=0)


@dataclass
class Closeness:
    pieces: np.ndarray  # each piece's highest cosine with a training record
    records: np.ndarray  # each training record's highest cosine with a piece

    @classmethod
    def of(cls, training: csr_array, background: csr_array) -> "Closeness":
        """Rows have unit length and no negative weight."""
        pieces, records = torch.zeros(background.shape[0]), torch.zeros(training.shape[0])
        for first in range(0, len(records), _RECORDS):
            rows = slice(first, first + _RECORDS)
            by_term = training[rows].T.tocsr()
            for start in range(0, len(pieces), _PIECES):
                block = background[start : start + _PIECES]
                shared = np.unique(block.indices)
                shared = shared[by_term.indptr[shared + 1] > by_term.indptr[shared]]
                if len(shared):
                    dense = torch.from_numpy(block[:, shared].T.toarray("C")).float()
                    cosines = Rows.of(by_term[shared].T.tocsr()) @ dense  # records × pieces
                    pieces[start : start + _PIECES].clamp_min_(cosines.amax(0))
                    records[rows].clamp_min_(cosines.amax(1))
        return cls(pieces.clamp(max=1).numpy(), records.clamp(max=1).numpy())

    @classmethod
    def in_tokens(cls, tokens: Tokens, training: int, schema: Schema) -> "Closeness":
        """The training records come first. Whatever the model, the terms are the paper's: all, and whole."""
        _, terms = TfIdf.fit(tokens, _PLAIN, schema, prune=False)
        return cls.of(terms[:training], terms[training:])

    @classmethod
    def between(
        cls, training: Sequence[Record], background: Sequence[Record], schema: Schema, config: Config
    ) -> "Closeness":
        tokens = tokenise([*training, *background], schema, config.features.names)
        return cls.in_tokens(tokens, len(training), schema)

    def cosine(self, method: str, percent: int | np.ndarray) -> np.ndarray:
        """Where the walk has seen `percent` of the pieces ("closest") or of the records ("covering")."""
        maxima = np.sort(self.pieces if method == "closest" else self.records)[::-1]
        return np.asarray(maxima[(percent * len(maxima) + 99) // 100 - 1])

    def training_seen(self, cosine: np.ndarray) -> np.ndarray:
        return (len(self.records) - np.searchsorted(np.sort(self.records), cosine - TIE)) / len(self.records)

    def subset(self, method: str, percent: int) -> np.ndarray:
        """The pieces seen by then, in their own order."""
        return np.flatnonzero(self.pieces >= self.cosine(method, percent) - TIE)


def chosen_background(
    training: Sequence[Record], background: list[Record], schema: Schema, config: Config
) -> list[Record]:
    """The subset that `background.method` and `background.subset` name."""
    method, percent = config.background.method, config.background.subset
    if not background or (method, percent) == ("closest", 100):
        return background
    rows = Closeness.between(training, background, schema, config).subset(method, percent)
    return [background[row] for row in rows]
