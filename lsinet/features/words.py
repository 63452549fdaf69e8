"""Text in any script to words, and words to character n-grams."""

from collections.abc import Iterator
from string import punctuation
from unicodedata import normalize

import regex

GRAM = 4
_WINDOWS = [slice(start, start + GRAM) for start in range(60)]
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_LETTER = r"[\p{L}\p{M}\p{N}\u200c\u200d]"  # marks and joiners belong to their word
_RUNS = regex.compile(rf"(?V1)([{_LETTER}&&{_UNSPACED}]+)|([{_LETTER}--{_UNSPACED}]+)").findall
_CHARACTERS = regex.compile(r"\X").findall


def words(text: str) -> list[str]:
    """Caseless words. A script without spaces gives its characters and their pairs instead."""
    if text.isascii() and (core := text.strip(punctuation)).isalnum():
        return [core.lower()]
    found = []
    for unspaced, word in _RUNS(normalize("NFKC", text).casefold().replace("i\u0307", "i")):
        if word:
            found.append(word)
        else:
            characters = _CHARACTERS(unspaced)
            found += characters + list(map(str.__add__, characters, characters[1:]))
    return found


def grams(word: str) -> Iterator[str]:
    """Spaces mark the ends of the word. Very long runs of letters are not words, and are cut short."""
    return map(f" {word} ".__getitem__, _WINDOWS[: len(word) + 3 - GRAM])
