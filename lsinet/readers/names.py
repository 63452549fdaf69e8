"""Finding the user's fields among a file's, and saying which are there when they are not."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from lsinet.records import clean

ABSENT: Any = object()
_ANNIF_NAMES = {"document_id": "id", "subject_uris": "subjects"}


@lru_cache(maxsize=4096)
def plain(name: object) -> str:
    """What is compared of a field's name."""
    return clean(str(name)).casefold()


def answers_to(column: object) -> tuple[str, ...]:
    """The plain names that select a column."""
    name = plain(column)
    return (name, _ANNIF_NAMES[name]) if name in _ANNIF_NAMES else (name,)


@lru_cache(maxsize=1024)
def _column(columns: tuple[Any, ...], name: str) -> Any:
    for names in (lambda column: (plain(column),), answers_to):
        for column in columns:
            if plain(name) in names(column):
                return column
    return ABSENT


def look_up(row: Mapping[str, Any], name: str) -> Any:
    """A field in any letter case, by a dotted path, or in Annif's `metadata`; else `ABSENT`."""
    column = _column(tuple(row), name)
    if column is not ABSENT:
        return row[column]
    outer, _, inner = name.partition(".") if "." in name else ("metadata", "", name)
    if (nested := row.get(outer)) is None:
        return ABSENT
    items = [item for item in (nested if isinstance(nested, list) else [nested]) if isinstance(item, dict)]
    found = [value for item in items if (value := look_up(item, inner)) is not ABSENT]
    return found or ABSENT


@dataclass(frozen=True)
class Wanted:
    """The fields that a run reads."""

    names: tuple[str, ...]
    required: tuple[str, ...] = ()  # all must be there
    one_of: tuple[str, ...] = ()  # at least one must be there
    values: tuple[str, ...] = ()  # those that hold identifiers, not text
    target: str | None = None
    keep_source: bool = False
    plain_text: bool = False  # whether a file of bare lines will do

    def missing(self, found: Collection[str]) -> str | None:
        """The field or fields whose absence stops the run, in words."""
        for name in self.required:
            if name not in found:
                return name
        lacking = self.one_of and not any(name in found for name in self.one_of)
        return '" or "'.join(dict.fromkeys(self.one_of)) if lacking else None

    def among(self, columns: Iterable[object]) -> set[str]:
        known = {name for column in columns for name in answers_to(column)}
        return {name for name in self.names if plain(name) in known}


def listed(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + (", …" if len(names) > most else "")


def listing(columns: Iterable[object], sought: str = "") -> str:
    there = [clean(str(column))[:60] for column in columns if plain(column)]
    guess = "".join(f' Did you mean "{near}"?' for near in get_close_matches(sought, there, 1))
    return f"The fields are: {listed(there, 100) or 'none'}.{guess}"


def no_such_field(name: str, columns: Iterable[object]) -> str:
    return f'there is no field "{name}". {listing(columns, name)}'
