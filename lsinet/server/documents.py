"""Annif's documents, which are text, as records, which may be descriptors."""

import re
from collections.abc import Iterable, Mapping
from weakref import WeakKeyDictionary

from lsinet.errors import InputError
from lsinet.model import Model
from lsinet.readers.names import plain
from lsinet.readers.values import Identifiers
from lsinet.records import Record, clean, excerpt
from lsinet.vocabulary import fold, identifier

MAX_TERMS = 1000
LONGEST_TITLE = 300  # characters. Titles are shown to every reader, so a whole document must not become one
_BETWEEN = re.compile(r"[;|\n\t]")
_phrases: WeakKeyDictionary[Model, dict[tuple[str, ...], str]] = WeakKeyDictionary()


def to_record(model: Model, text: str, terms: Iterable[str], metadata: Mapping[str, str]) -> Record:
    """Metadata fills the model's fields of the same names, and `text` the first text field left over.

    A model without a text field takes the descriptors that occur in `text`, and the other words as words.
    """
    fields, given = model.schema.fields, {plain(name): value for name, value in metadata.items()}
    if fields.terms and not fields.text:
        spotted, text = _spot(model, text)
        terms = [*terms, *spotted]
    record = model.query(terms, text)
    for field in fields.terms:
        if cell := given.get(plain(field)):
            found = Identifiers(model.schema, field).read(cell, _BETWEEN)
            record.terms[field] = list(dict.fromkeys(record.terms.get(field, []) + found))
    if sum(map(len, record.terms.values())) > MAX_TERMS:
        raise InputError(f"The record has over {MAX_TERMS:,} descriptors, which is the limit.")
    texts = {field: clean(given.get(plain(field), "")) for field in fields.text}
    spare = next((field for field in texts if not texts[field]), "query")
    record.text = {field: text for field, text in (texts | {spare: record.text["query"]}).items() if text}
    # The title that a file would give it, so that a decision on the record is recognised there.
    opening = excerpt(record.text.get("text", "")) if fields.are_annifs else ""
    as_title = record.text.get(spare, "") if plain(spare) == plain(fields.title) else ""
    if len(as_title) > LONGEST_TITLE:
        as_title = ""
    record.title = clean(given.get(plain(fields.title), "")) or as_title or opening
    return record


def _spot(model: Model, text: str) -> tuple[list[str], str]:
    """The model's descriptors in a text, each as long as can be, and the rest of the text."""
    if model not in _phrases:
        _phrases[model] = _phrases_of(model)
    phrases, found, rest = _phrases[model], dict[str, None](), []
    for words in map(str.split, _BETWEEN.split(text)):
        keys, start = list(map(_key, words)), 0
        while start < len(words):
            end, descriptor = start + 1, ""
            for stop in range(start + 1, len(words) + 1):
                if (phrase := tuple(keys[start:stop])) not in phrases:
                    break
                if phrases[phrase]:
                    end, descriptor = stop, phrases[phrase]
            if descriptor and len(found) < MAX_TERMS // 2:
                found[descriptor] = None
            else:
                rest += words[start:end]
            start = end
    return list(found), " ".join(rest)


def _phrases_of(model: Model) -> dict[tuple[str, ...], str]:
    """Each descriptor by the words of its id and of its names. Their beginnings are there too, as ""."""
    phrases: dict[tuple[str, ...], str] = {}
    descriptors = model.store.descriptor_list
    names = [(name, value) for field, value in descriptors for name in model.schema.names(field, value)]
    for name, value in [*((value, value) for _, value in descriptors), *names]:
        words = tuple(map(_key, name.split()))
        for length in range(1, len(words)):
            phrases.setdefault(words[:length], "")
        phrases[words] = phrases.get(words) or value
    return phrases


def _key(word: str) -> str:
    return fold(identifier(word.strip(".,:") or word))
