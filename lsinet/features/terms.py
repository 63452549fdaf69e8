"""The terms that descriptors and words stand for: themselves, parts of headings, grams and pairs."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from lsinet.config import FeatureConfig
from lsinet.features.ragged import encode, lengths_of, matrix, numbering, spans, starts_of
from lsinet.features.tokens import Tokens
from lsinet.features.words import grams_of
from lsinet.schema import Schema

# A term's first character is its kind. Pairs of terms follow the terms as columns of their own.
KINDS = DESCRIPTOR, PART, WORD, GRAM, PAIR = "dpwg+"
PAIRED = 32  # only so many of a field's words or descriptors form pairs


def descriptor_term(schema: Schema, field: str, value: str) -> str:
    return f"{DESCRIPTOR}{field}:{schema.key(field, value)}"


def _parts(name: str) -> list[str]:
    """Of `Labor -- History`: the heading as a heading, each part, and neighbouring parts together."""
    found: list[str] = []
    last = None
    for part in name.casefold().split("--") if name else ():
        part = part.strip()
        found += f"{part} --" if last is None else f"{last} -- {part}", part
        last = part
    return found


@dataclass
class Terms:
    """What each distinct descriptor and word of some tokens gives. The kinds in use follow one another."""

    kinds: list[str]
    firsts: list[int]  # each kind's first row
    starts: np.ndarray  # a row is one descriptor or word, for one kind
    columns: np.ndarray  # -1 for a term that is left out

    @classmethod
    def of(
        cls, tokens: Tokens, config: FeatureConfig, schema: Schema
    ) -> tuple["Terms", dict[str, list[str]]]:
        """Also the distinct terms by kind, less their first character, in the order of their columns."""
        found: dict[str, tuple[np.ndarray, np.ndarray, list[str]]] = {}  # columns, their counts and terms
        if described := tokens.descriptor_list:
            numbers = numbering()
            columns = [numbers[descriptor_term(schema, field, value)[1:]] for field, value in described]
            found[DESCRIPTOR] = np.array(columns, np.int32), np.ones(len(columns), np.int32), list(numbers)
        if described and config.parts:
            numbers, parts = numbering(), list(map(_parts, tokens.name_list))
            found[PART] = encode(parts, numbers.__getitem__)[0], lengths_of(parts), list(numbers)
        count = len(tokens.word_list)
        found[WORD] = np.arange(count, dtype=np.int32), np.ones(count, np.int32), tokens.word_list
        if count and config.grams:
            found[GRAM] = grams_of(tokens.word_list)
        shifted, firsts, width = [], [0], 0
        for numbered, counts, terms in found.values():
            shifted.append(numbered + width)
            firsts.append(firsts[-1] + len(counts))
            width += len(terms)
        starts = starts_of(np.concatenate([counts for _, counts, _ in found.values()]))
        spelt = {kind: terms for kind, (*_, terms) in found.items()}
        return cls(list(found), firsts[:-1], starts, np.concatenate(shifted)), spelt

    def renumbered(self, columns: np.ndarray) -> "Terms":
        return replace(self, columns=columns.take(self.columns))

    def matrix(self, width: int) -> csr_array:
        return matrix(self.columns, self.starts, width)

    def occurrences(self, tokens: Tokens) -> csr_array:
        """The rows of `tokens`, once for each kind, × the rows of these terms."""
        units = [tokens.descriptors if kind in (DESCRIPTOR, PART) else tokens.words for kind in self.kinds]
        columns = np.concatenate([one.indices + first for one, first in zip(units, self.firsts, strict=True)])
        starts = starts_of(np.concatenate([one.indptr[1:] - one.indptr[:-1] for one in units]))
        return matrix(columns, starts, len(self.starts) - 1)

    def pairs(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """The row and key of every two descriptors of a field, and of every two adjacent words of a text."""
        rows, keys = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        for kind, units in ((DESCRIPTOR, tokens.descriptors), (WORD, tokens.words)):
            ordered = kind == WORD
            lengths = np.minimum(units.indptr[1:] - units.indptr[:-1], PAIRED) * (tokens.is_text == ordered)
            if not lengths.any():
                continue
            wholes = self.columns[self.starts[self.firsts[self.kinds.index(kind)]] :]
            column = wholes.take(units.indices.take(spans(units.indptr[:-1], lengths)))
            known = column >= 0
            row, column = np.arange(len(lengths)).repeat(lengths), column.astype(np.int64)
            if ordered:
                left = np.flatnonzero(known[:-1] & known[1:] & (row[:-1] == row[1:]))
                row, first, second = row[left], column[left], column[left + 1]
            else:
                row, column = row[known], column[known]
                after = np.arange(1, len(row) + 1)
                later = np.bincount(row).cumsum()[row] - after
                row, one, other = row.repeat(later), column.repeat(later), column.take(spans(after, later))
                first, second = np.minimum(one, other), np.maximum(one, other)
            rows.append(row)
            keys.append(first << 32 | second)
        return np.concatenate(rows), np.concatenate(keys)
