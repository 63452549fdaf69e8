"""Text in any script to words, and words to character n-grams."""

from collections.abc import Sequence
from unicodedata import normalize

import numpy as np
import regex
from scipy.sparse import csr_array

from lsinet.features.ragged import lengths_of, numbered, spans, starts_of

GRAM_LENGTH = 4
_MOST_GRAMS = 60  # of a word: very long runs of letters are not words
_MANY = 20_000  # characters or grams: with fewer, Arrow is not worth importing
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_LETTER = r"[\p{L}\p{M}\p{N}\u200c\u200d]"  # marks and joiners belong to their word
_BETWEEN = regex.compile(rf"(?V1)[^a-z\n {_LETTER}]")
_UNSPACED_RUN = regex.compile(rf"(?V1)[[\u0e00-\U0010ffff]&&{_UNSPACED}]+")  # Thai comes first in Unicode
_CHARACTERS = regex.compile(r"\X").findall


def _characters_and_pairs(run: regex.Match[str]) -> str:
    characters = _CHARACTERS(run[0])
    return " ".join(["", *characters, *map(str.__add__, characters, characters[1:]), ""])


def _spaced(texts: Sequence[str]) -> list[str]:
    """Each text as its words, with nothing but spaces between them."""
    lines = "\n".join([normalize("NFKC", text).replace("\n", " ") for text in texts])
    lines = _BETWEEN.sub(" ", lines.casefold().replace("i\u0307", "i"))
    return _UNSPACED_RUN.sub(_characters_and_pairs, lines).split("\n")[: len(texts)]


# What `_spaced` does to ASCII, as a table for the bytes of UTF-8.
_ASCII = "".join(_spaced(list(map(chr, range(128))))).encode() + bytes(range(128, 256))


def words(text: str) -> list[str]:
    """Caseless words. A script without spaces gives its characters and their pairs instead."""
    return _spaced([text])[0].split()


def words_of(texts: Sequence[str], many: int = _MANY) -> tuple[csr_array, list[str]]:
    """Texts × distinct words, in reading order, and those words. From `many` characters on, by Arrow."""
    lengths = lengths_of(texts)
    if lengths.sum() < many:
        return numbered(map(str.split, _spaced(texts)))
    from lsinet.features.distinct import distinct_words

    return distinct_words(texts, lengths, _ASCII, _spaced)


def grams_of(word_list: Sequence[str]) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The numbers of the words' grams end to end, how many each word has, and the distinct grams.

    Spaces mark the ends of a word.
    """
    lengths = lengths_of(word_list)
    counts = np.minimum(lengths + (3 - GRAM_LENGTH), _MOST_GRAMS)
    text = f" {' '.join(word_list)}{' ' * GRAM_LENGTH}".encode("utf-32-le")
    # Overlapping views of the text, one from each character, so that no gram is copied until it is chosen.
    windows = np.ndarray(len(text) // 4 - GRAM_LENGTH + 1, f"V{4 * GRAM_LENGTH}", text, strides=4)
    found = windows[spans(starts_of(lengths + 1)[:-1], counts)].view(f"<U{GRAM_LENGTH}")
    if len(found) < _MANY:
        numbers: dict[str, int] = {}
        columns = [numbers.setdefault(gram, len(numbers)) for gram in found.tolist()]
        return np.array(columns, np.int32), counts, list(numbers)
    from lsinet.features.distinct import distinct_items

    numbered_grams, found = distinct_items(found)
    return numbered_grams, counts, found.tolist()
