"""Autocompletion of a model's descriptors and classes."""

import re
from collections.abc import Iterable
from heapq import nsmallest
from typing import Any, NamedTuple
from unicodedata import normalize
from weakref import WeakKeyDictionary

import numpy as np

from lsinet.model import Model

SHOWN = 8
_NOT_SOUGHT = re.compile(r"[\u0300-\u036f]")  # accents


class Entry(NamedTuple):
    field: str | None
    id: str
    label: str
    records: int
    spellings: str  # simplified, each between line breaks


_entries: WeakKeyDictionary[Model, dict[bool, list[Entry]]] = WeakKeyDictionary()


def complete(model: Model, typed: str, classes: bool) -> list[dict[str, Any]]:
    """What holds every typed word: whole names first, then those that start so, then the commonest."""
    cached = _entries.setdefault(model, {})
    if classes not in cached:
        cached[classes] = _classes(model) if classes else _descriptors(model)
    entries, whole = cached[classes], " ".join(_simple(typed).split())
    if classes:
        new = dict.fromkeys(model.corrections.new.values(), 0)
        entries = entries + _of_field(model, model.schema.fields.target, new.items())
    for word in whole.split():
        entries = [entry for entry in entries if word in entry.spellings]

    def merit(entry: Entry) -> tuple[Any, ...]:
        misses = (start not in entry.spellings for start in (f"\n{whole}\n", f"\n{whole}", f" {whole}"))
        return next((place for place, miss in enumerate(misses) if not miss), 3), -entry.records, entry.label

    return [
        {"field": entry.field, "id": entry.id, "label": entry.label, "records": entry.records}
        for entry in nsmallest(SHOWN, entries, merit)
    ]


def _simple(text: str) -> str:
    return _NOT_SOUGHT.sub("", normalize("NFKD", text).casefold()).replace("_", " ")


def _classes(model: Model) -> list[Entry]:
    counts = np.bincount(model.store.labels.indices, minlength=len(model.classes.ids)).tolist()
    return _of_field(model, model.schema.fields.target, zip(model.classes.ids, counts, strict=True))


def _descriptors(model: Model) -> list[Entry]:
    store, entries = model.store, []
    counts = np.bincount(store.descriptors.indices, minlength=len(store.descriptor_list)).tolist()
    for field in model.schema.fields.terms:
        vocabulary = model.schema.vocabulary(field)
        used = {
            value: n for (own, value), n in zip(store.descriptor_list, counts, strict=True) if own == field
        }
        unused = {value: 0 for value in vocabulary.names if value not in vocabulary.deprecated}
        entries += _of_field(model, field, (unused | used).items())
    return entries


def _of_field(model: Model, field: str | None, counts: Iterable[tuple[str, int]]) -> list[Entry]:
    notations, entries = model.schema.vocabulary(field).notations, []
    for value, count in counts:
        names = (*model.schema.names(field, value), value, *notations.get(value, ()))
        entries.append(Entry(field, value, names[0], count, _simple("\n".join(["", *names, ""]))))
    return entries
