"""A controlled vocabulary: its concepts, their names, and how they relate."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any
from unicodedata import normalize

from lsinet.records import clean

URI = re.compile(r"(?:[a-z][a-z0-9+.-]*://|urn:|info:)[^\s<>]+", re.IGNORECASE)


def identifier(value: str) -> str:
    """`value` cleaned, and out of the angle brackets that a URI may be written in."""
    value = clean(value)
    return (
        value[1:-1]
        if "<" in value and value[0] == "<" and value[-1] == ">" and URI.fullmatch(value[1:-1])
        else value
    )


def fold(value: str) -> str:
    """What is compared of a clean identifier: letter case counts only in a URI."""
    return value if ":" in value and URI.fullmatch(value) else normalize("NFC", value.casefold())


def reachable(start: str, links: Mapping[str, list[str]]) -> set[str]:
    """All that `links` lead to from `start`, itself apart. Real thesauri have cycles."""
    found, waiting = {start}, [start]
    while waiting:
        new = set(links.get(waiting.pop(), ())) - found
        found |= new
        waiting += new
    return found - {start}


@dataclass
class Vocabulary:
    """Every table is keyed by a concept's id. `names` holds all concepts, deprecated ones included."""

    names: dict[str, list[str]] = field(default_factory=dict)  # preferred first, then synonyms
    notations: dict[str, list[str]] = field(default_factory=dict)
    aliases: dict[str, list[str]] = field(default_factory=dict)  # other languages' names, other numbers
    broader: dict[str, list[str]] = field(default_factory=dict)
    deprecated: dict[str, list[str]] = field(default_factory=dict)  # with the successors, if any

    def key(self, value: str) -> str:
        """What is compared of an identifier, however it is written."""
        if key := self._keys.get(value):
            return key
        value = identifier(value)
        folded = fold(value)
        return value if folded in self._twins else folded

    def find(self, value: str) -> list[str]:
        """The concepts that a clean value names most directly; more than one if it is ambiguous."""
        if value in self.names:
            return [value]
        found = self._index.get(fold(value), [])
        if len(found) > 1:
            found = [concept for concept in found if value in self._spellings(concept)] or found
        return found

    def current(self, concept: str) -> list[str]:
        """The concept itself or, if it is deprecated, its live successors."""
        if concept not in self.deprecated:
            return [concept]
        return sorted(other for other in reachable(concept, self.deprecated) if other not in self.deprecated)

    def at_level(self, concept: str, level: int) -> list[str]:
        """Its ancestors `level` steps down from the top (which is 1), or itself if it is no deeper."""
        if self._levels.get(concept, 1) <= level:
            return [concept]
        above = reachable(concept, self.broader)
        return sorted(other for other in above if self._levels.get(other, 1) == level)

    def to_json(self) -> dict[str, Any]:
        return {table.name: dict(sorted(getattr(self, table.name).items())) for table in fields(self)}

    def _spellings(self, concept: str) -> list[str]:
        return [*self.names[concept], *self.notations.get(concept, ()), *self.aliases.get(concept, ())]

    @cached_property
    def _folded(self) -> list[str]:
        return list(map(fold, self.names))

    @cached_property
    def _twins(self) -> set[str]:
        """The folded ids that stand for several concepts, such as `Mg` and `MG`."""
        return {folded for folded, count in Counter(self._folded).items() if count > 1}

    @cached_property
    def _keys(self) -> dict[str, str]:
        pairs = zip(self.names, self._folded, strict=True)
        return {concept: concept if folded in self._twins else folded for concept, folded in pairs}

    @cached_property
    def _index(self) -> dict[str, list[str]]:
        """An id outranks a notation, that a preferred name, that a synonym; and live outranks deprecated."""
        live = {concept: names for concept, names in self.names.items() if concept not in self.deprecated}
        ranks: list[Iterable[tuple[str, list[str]]]] = [
            ((concept, [concept]) for concept in self.names),
            ((concept, self.notations.get(concept, [])) for concept in live),
            ((concept, names[:1]) for concept, names in live.items()),
            ((concept, names[1:]) for concept, names in live.items()),
            ((concept, self.aliases.get(concept, [])) for concept in live),
            ((concept, self._spellings(concept)) for concept in self.deprecated),
        ]
        index: dict[str, list[str]] = {}
        for rank in ranks:
            level: dict[str, list[str]] = {}
            for concept, spellings in rank:
                for folded in set(map(fold, spellings)):
                    level.setdefault(folded, []).append(concept)
            index = level | index
        return index

    @cached_property
    def _levels(self) -> dict[str, int]:
        """Each concept's level, by its shortest way to the top."""
        narrower: dict[str, list[str]] = {}
        for concept, parents in self.broader.items():
            for parent in parents:
                narrower.setdefault(parent, []).append(concept)
        queue = [concept for concept in narrower if not self.broader.get(concept)]
        levels = dict.fromkeys(queue, 1)
        for concept in queue:
            for child in narrower.get(concept, ()):
                if child not in levels:
                    levels[child] = levels[concept] + 1
                    queue.append(child)
        return levels
