"""Annif's documents, which are text, as records, which may be descriptors."""

import re
from collections.abc import Iterable, Mapping

from lsinet.errors import InputError
from lsinet.features.tfidf import descriptor_term
from lsinet.model import Model
from lsinet.readers.names import plain
from lsinet.readers.values import Identifiers
from lsinet.records import Record, clean

MAX_TERMS = 1000
LONGEST = 6  # words of a descriptor that is looked for in running text
_BETWEEN = re.compile(r"[;|\n\t]")


def to_record(model: Model, text: str, terms: Iterable[str], metadata: Mapping[str, str]) -> Record:
    """Metadata fills the model's fields of the same names, and `text` the first text field left over.

    A model without a text field takes the descriptors that occur in `text`, and the other words as words.
    """
    fields, given = model.schema.fields, {plain(name): value for name, value in metadata.items()}
    if fields.terms and not fields.text:
        spotted, text = _spot(model, text)
        terms = [*terms, *spotted]
    record = model.query(terms, text)
    record.title = clean(given.get(plain(fields.title), ""))
    for field in fields.terms:
        if cell := given.get(plain(field)):
            found = Identifiers(model.schema, field, False).read(cell, _BETWEEN)
            record.terms[field] = list(dict.fromkeys(record.terms.get(field, []) + found))
    if sum(map(len, record.terms.values())) > MAX_TERMS:
        raise InputError(f"The record has over {MAX_TERMS:,} descriptors, which is the limit.")
    texts = {field: clean(given.get(plain(field), "")) for field in fields.text}
    spare = next((field for field in texts if not texts[field]), "query")
    record.text = {field: text for field, text in (texts | {spare: record.text["query"]}).items() if text}
    return record


def _spot(model: Model, text: str) -> tuple[list[str], str]:
    """The known descriptors in a text, the longest first, and the rest of it."""
    schema, columns = model.schema, model.vectoriser.tfidf.columns

    def is_known(phrase: str) -> bool:
        return any(
            descriptor_term(schema, field, value) in columns
            for field in schema.fields.terms
            for value in schema.resolve(field, phrase)
        )

    found: list[str] = []
    rest: list[str] = []
    tries = 20 * MAX_TERMS  # the end of a very long text counts as words alone
    for words in map(str.split, _BETWEEN.split(text)):
        start = 0
        while start < len(words) and tries > 0 and len(found) < MAX_TERMS // 2:
            ends = range(min(len(words), start + LONGEST), start, -1)
            for end in ends if start or len(words) <= LONGEST else [len(words), *ends]:
                tries -= 1
                phrase = " ".join(words[start:end])
                if known := next(filter(is_known, dict.fromkeys([phrase, phrase.strip(".,:")])), None):
                    found.append(known)
                    break
            else:
                rest.append(words[start])
            start = end
        rest += words[start:]
    return found, " ".join(rest)
