"""How close background text is to the training records, and its subsets (Zelikovitz and Marquez).

They walk down the list of all pairs, sorted by cosine. A piece of background is first seen at its row's
maximum and a training record at its column's, so those maxima stand in for the list.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.sparse import csr_array

from lsinet.config import Config, FeatureConfig
from lsinet.features.tfidf import TfIdf
from lsinet.features.tokens import Tokens, tokenise
from lsinet.nn.device import block_rows
from lsinet.nn.sparse import Rows
from lsinet.records import Record
from lsinet.schema import Schema

METHODS = ("closest", "covering")
TIE = 1e-6  # cosines that differ by float32's rounding alone are equal
CPU = torch.device("cpu")
_PLAIN = FeatureConfig(min_records=1, idf_offset=0, parts=0, grams=0, pairs=0)


@dataclass
class Closeness:
    pieces: np.ndarray  # each piece's highest cosine with a training record
    records: np.ndarray  # each training record's highest cosine with a piece

    @classmethod
    def of(cls, training: csr_array, background: csr_array, device: torch.device = CPU) -> "Closeness":
        """Rows have unit length and no negative weight. A block of pairs is held at a time."""
        own, text = Rows.of(training).to(device), Rows.of(background).to(device)
        text = text.only((own.columns.bincount(minlength=own.width) > 0)[text.columns])
        size = math.isqrt(block_rows(16, device))
        pieces, records = torch.zeros(len(text), device=device), torch.zeros(len(own), device=device)
        by_terms = [block.T for block in own.blocks(16 * size)]
        for block, best in zip(text.blocks(size), pieces.split(size), strict=False):
            shared, slot = block.columns.unique(return_inverse=True)
            dense = best.new_zeros(len(shared), len(block))
            dense[slot, block.row_numbers()] = block.values
            for by_term, closest in zip(
                by_terms if len(shared) else (), records.split(16 * size), strict=False
            ):
                cosines = by_term[shared].T @ dense  # records × pieces
                best.clamp_min_(cosines.amax(0))
                closest.clamp_min_(cosines.amax(1))
        return cls(pieces.clamp(max=1).cpu().numpy(), records.clamp(max=1).cpu().numpy())

    @classmethod
    def in_tokens(cls, tokens: Tokens, training: int, schema: Schema, device: torch.device) -> "Closeness":
        """The training records come first. Whatever the model, the terms are the paper's: all, and whole."""
        _, terms = TfIdf.fit(tokens, _PLAIN, schema)
        return cls.of(terms[:training], terms[training:], device)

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
    training: Sequence[Record], background: list[Record], schema: Schema, config: Config, device: torch.device
) -> list[Record]:
    """The subset that `background.method` and `background.subset` name."""
    method, percent = config.background.method, config.background.subset
    if not background or (method, percent) == ("closest", 100):
        return background
    tokens = tokenise([*training, *background], schema, config.features.names)
    rows = Closeness.in_tokens(tokens, len(training), schema, device).subset(method, percent)
    return [background[row] for row in rows]
