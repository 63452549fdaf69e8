"""The one record type that every reader yields and every command takes."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from unicodedata import normalize

_EXCERPT = 100  # characters
# Control characters, MARC's non-sorting marks, soft hyphens, zero-width spaces and direction marks.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff\ud800-\udfff\ufffe\uffff]"
)


def clean(text: str) -> str:
    """`text` in Unicode's composed form, without invisible characters or spare spaces."""
    if "  " in text or not text.isprintable():
        text = " ".join(_INVISIBLE.sub("", text).split())
    return normalize("NFC", text.strip())


def excerpt(text: str) -> str:
    """What stands for the title that Annif's documents lack."""
    return text if len(text) <= _EXCERPT else text[: _EXCERPT - 1].rstrip() + "…"


@dataclass(slots=True)
class Record:
    """Values are in Unicode's composed form, without spare spaces, blanks or repeats."""

    id: str
    terms: dict[str, list[str]] = field(default_factory=dict)  # descriptors by field
    text: dict[str, str] = field(default_factory=dict)  # text by field
    targets: list[str] = field(default_factory=list)
    title: str = ""  # only shown
    source: Any = None  # the row or `MarcSource`, for writing results back

    @property
    def has_input(self) -> bool:
        return any(self.terms.values()) or any(self.text.values())


class MarcField(NamedTuple):
    tag: str
    indicators: str
    subfields: tuple[tuple[str, str], ...]  # code and value


@dataclass(slots=True)
class MarcSource:
    """What a record keeps of the MARC record it came from."""

    targets: list[tuple[str, MarcField]]  # each value of the target, with the field that gave it
    record: Any = None  # the whole of it, kept only for writing back
