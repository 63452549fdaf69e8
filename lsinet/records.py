"""The one record type that every reader yields and every command takes."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(slots=True)
class Record:
    """Values are in Unicode's composed form, without spare spaces, blanks or repeats."""

    id: str
    terms: dict[str, list[str]] = field(default_factory=dict)  # descriptors by field
    text: dict[str, str] = field(default_factory=dict)  # text by field
    targets: list[str] = field(default_factory=list)
    title: str = ""  # only shown
    source: Any = None  # the row or MARC record, for writing results back

    @property
    def has_input(self) -> bool:
        return any(self.terms.values()) or any(self.text.values())
