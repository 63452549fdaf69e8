"""Finds the classes whose names occur in a record, inflected or inside a compound."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from lsinet.features.affixes import Affixes
from lsinet.features.blocks import cut, side_by_side
from lsinet.features.ragged import (
    best_of_each,
    lengths_of,
    matrix,
    row_numbers,
    stacked,
    starts_of,
    strongest,
    take,
)
from lsinet.features.tokens import Tokens
from lsinet.features.words import words_of

MATCHES = 24  # kept for each record
_COVERED = 0.6  # more than this share of a name's letters must occur
_CROWD = 64  # names that one word may anchor as their longest
_MANY_LETTERS = 1_000_000  # a process reads its names once, so only then does importing Arrow pay
_DISTINCT_AT_ONCE, _TRIED_AT_ONCE = 4000, 100_000  # words, and names


class NameMatcher:
    def __init__(self, names: Sequence[Sequence[str]]) -> None:
        """`names` holds each class's names. A qualifier, as in `Mercury (Planet)`, need not occur."""
        self.owner = np.arange(len(names)).repeat(lengths_of(names))  # each name's class
        bare = [name.partition(" (")[0].partition(" <")[0] for own in names for name in own]
        spelt, word_list = words_of(bare, _MANY_LETTERS)
        self.affixes = Affixes(word_list)
        # A word that a name repeats counts once.
        once = best_of_each(row_numbers(spelt).astype(np.int64) << 32 | spelt.indices, spelt.data)
        columns = np.full(spelt.nnz, -1, np.int32)
        columns[once] = spelt.indices[once]
        letters = lengths_of(word_list).astype(np.float32)[spelt.indices]
        shares = matrix(columns, spelt.indptr, len(word_list), letters)  # names × name words
        self.letters = shares.sum(axis=1)
        shares.data /= self.letters[row_numbers(shares)]
        self.anchored = _anchors(shares)  # name words × names
        self.others = shares - self.anchored.T  # names × the name words that are not their anchors

    def match(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """Classes (records × MATCHES, padded with -1) and how they match (records × MATCHES × 3).

        The three are the share of the name that occurs, the same less for inexact words, and its length.
        """
        count = len(tokens.starts) - 1
        classes, signals = np.full((count, MATCHES), -1, np.int32), np.zeros((count, MATCHES, 3), np.float32)
        if not self.anchored.nnz or not tokens.words.nnz:
            return classes, signals
        word_list, words = tokens.word_list, tokens.words
        runs = [word_list[at : at + _DISTINCT_AT_ONCE] for at in range(0, len(word_list), _DISTINCT_AT_ONCE)]
        related = stacked(side_by_side(self.affixes.find, runs))  # words × name words
        starts = words.indptr[tokens.starts]

        def match_block(block: slice) -> None:
            own = starts[block.start : block.stop + 1]
            found, name_words, quality = take(related, words.indices[own[0] : own[-1]])
            record = np.arange(len(own) - 1).repeat(found[own[1:] - own[0]] - found[own[:-1] - own[0]])
            self._match(record * related.shape[1] + name_words, quality, classes[block], signals[block])

        side_by_side(match_block, self._blocks(related, words.indices, starts))
        return classes, signals

    def _blocks(self, related: csr_array, words: np.ndarray, starts: np.ndarray) -> list[slice]:
        """Runs of records that have about as many names to try."""
        if len(starts) == 2:
            return [slice(0, 1)]
        names = np.append(0, (np.diff(self.anchored.indptr)[related.indices] + 1).cumsum())
        tried = np.append(0, np.diff(names[related.indptr]).take(words).cumsum())
        return cut(tried[starts], _TRIED_AT_ONCE)

    def _match(self, keys: np.ndarray, quality: np.ndarray, classes: np.ndarray, signals: np.ndarray) -> None:
        """A key is a record's number × the number of name words + a name word that occurs in it.

        The results go into `classes` and `signals`.
        """
        if not len(keys):
            return
        width, best = self.others.shape[1], best_of_each(keys, quality)
        keys, quality = keys[best], quality[best]
        record, word = np.divmod(keys, width)

        # The candidates are the names that these words anchor. Their other words are sought among the keys.
        starts, name, anchor_share = take(self.anchored, word)
        anchored = starts[1:] - starts[:-1]
        record = record.repeat(anchored)
        starts, needed, share = take(self.others, name)
        candidate = np.arange(len(name)).repeat(starts[1:] - starts[:-1])
        wanted = record[candidate] * width + needed
        at = keys[:-1].searchsorted(wanted)
        there = (keys[at] == wanted).nonzero()[0]
        candidate, share = candidate[there], share[there]
        covered = np.bincount(candidate, share, len(name)) + anchor_share
        exact = np.bincount(candidate, share * quality[at[there]], len(name))
        exact = exact + anchor_share * quality.repeat(anchored)
        kept = np.flatnonzero(covered > _COVERED)
        if not len(kept):
            return

        # Each class keeps its best name, and each record its best classes.
        record, name, covered, exact = record[kept], name[kept], covered[kept], exact[kept]
        length = np.log1p(self.letters[name])
        merit = covered**4 + exact + length / 20
        kept = best_of_each(record << 32 | self.owner[name], merit)
        starts = starts_of(np.bincount(record[kept], minlength=len(classes)))
        if len(kept) > MATCHES:
            top = strongest(matrix(kept.astype(np.int32), starts, len(name), merit[kept]), MATCHES)
            kept, starts = top.indices, top.indptr
        row = record[kept]
        slot = np.arange(len(kept)) - starts[row]
        classes[row, slot] = self.owner[name[kept]]
        signals[row, slot] = np.stack([covered[kept], exact[kept], length[kept]], 1)


def _anchors(shares: csr_array) -> csr_array:
    """Name words × names, with their shares. A name is tried only where its anchor occurs.

    That is its longest word, unless a crowd of names owe more to the word: then it is its rarest. So the
    work for a record does not grow with the vocabulary.
    """
    longest = strongest(strongest(shares, 1).T.tocsr(), _CROWD)
    rest = np.bincount(longest.indices, minlength=shares.shape[0]) == 0
    row = row_numbers(shares)
    at = rest[row].nonzero()[0]
    at = at[best_of_each(row[at], -np.bincount(shares.indices)[shares.indices[at]])]
    return longest + csr_array((shares.data[at], (shares.indices[at], row[at])), longest.shape)
