"""Finds which of some known words a word is, starts with or ends with.

Parts of words are compared by hashes of 64 bits, which spares making a string of each.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from lsinet.features.ragged import best_of_each, lengths_of, matrix, spans, starts_of

_SHORTEST, _LONGEST = 4, 40  # letters that a part of a word needs to count
_NO_WORD = 1000  # letters: a longer run is passed over, as hashing takes 50 bytes for each
_BASE = 0x9E3779B97F4A7C15  # odd, so that it has an inverse modulo 2⁶⁴
_BASES = np.array([[_BASE], [pow(_BASE, -1, 1 << 64)]], np.uint64)
_STEM = np.uint64(0xD6E8FEB86659FD93)  # sets the hashes of stems apart from those of whole words


def _hashes(word_list: Sequence[str], starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Polynomial hashes of spans of the words, which are written end to end."""
    letters = np.frombuffer(f" {''.join(word_list)}".encode("utf-32-le"), np.uint32)
    powers, inverses = _BASES.repeat(len(letters), 1).cumprod(1)
    sums = (letters * powers).cumsum()
    return (sums.take(stops) - sums.take(starts)) * inverses.take(starts)


class Affixes:
    def __init__(self, known: Sequence[str]) -> None:
        """A known word may lose its last letters, the more the longer it is, to leave its stem."""
        lengths = lengths_of(known)
        starts, stemmed = starts_of(lengths)[:-1], np.flatnonzero(lengths >= _SHORTEST)
        stems = (lengths - (lengths > 5) - (lengths > 8))[stemmed]
        numbers = np.append(np.arange(len(known)), stemmed)
        keys = _hashes(known, starts[numbers], starts[numbers] + np.append(lengths, stems))
        keys[len(known) :] += _STEM
        order = keys.argsort()
        self.keys, self.numbers, self.count = keys[order], numbers[order], len(known)
        # Most parts of words are none of these, and their hash's first bits show it without a search.
        bits = (16 * len(keys)).bit_length() + 1
        self.shift, self.possible = np.uint64(64 - bits), np.zeros(1 << bits, bool)
        self.possible[keys >> self.shift] = True

    def find(self, word_list: Sequence[str]) -> csr_array:
        """Words × known words: 1 for the same word, else 0.9 × the share of its letters that are explained.

        A word starts with a stem, or ends with a known word and at most one more letter.
        """
        word_list = [word if len(word) <= _NO_WORD else "" for word in word_list]
        count, lengths = len(word_list), lengths_of(word_list)
        ends = lengths.cumsum()
        # Four runs of parts: the words, their ends, their ends less a letter, and their beginnings.
        first = np.concatenate([lengths, np.array([_SHORTEST + 1, _SHORTEST + 1, _SHORTEST]).repeat(count)])
        last = np.concatenate([lengths, np.minimum([lengths - 1, lengths - 1, lengths], _LONGEST).ravel()])
        sizes = np.maximum(last - first + 1, 0)
        cuts, source = spans(first, sizes), np.arange(len(sizes)).repeat(sizes)
        stops = np.concatenate([ends, ends, ends - 1, ends - lengths]).repeat(sizes)
        beginnings = slice(sizes[: 3 * count].sum(), None)
        stops[beginnings] += cuts[beginnings]
        keys = _hashes(word_list, stops - cuts, stops)
        keys[beginnings] += _STEM

        parts = self.possible.take((keys >> self.shift).view(np.int64)).nonzero()[0]
        keys = keys[parts]
        at = self.keys.searchsorted(keys)
        sizes = self.keys.searchsorted(keys, "right") - at
        parts, number = parts.repeat(sizes), self.numbers[spans(at, sizes)]
        word = source[parts] % count
        quality = np.where(parts < count, 1, 0.9 * cuts[parts] / lengths[word]).astype(np.float32)
        best = best_of_each(word << 32 | number, quality)
        starts = starts_of(np.bincount(word[best], minlength=count))
        return matrix(number[best].astype(np.int32), starts, self.count, quality[best])
