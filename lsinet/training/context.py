"""Context vectors (Mandl, section 3): each term is spread over a few categories, which have names."""

import logging
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from lsinet.errors import InputError
from lsinet.features.terms import DESCRIPTOR, WORD, descriptor_term
from lsinet.features.tfidf import TfIdf
from lsinet.features.tokens import name_of
from lsinet.features.words import words
from lsinet.readers.source import open_file
from lsinet.readers.vocabularies import two_columns
from lsinet.schema import Reading

log = logging.getLogger("lsinet")
MOST_CATEGORIES = 2000
MOST_WEIGHT = 1e6

Descriptors = list[tuple[str, str]]  # field and value
Link = tuple[str, str, float]  # a term as `TfIdf` spells it, a category and a weight


@dataclass
class ContextVectors:
    categories: list[str]
    basis: np.ndarray  # terms × categories


def context_vectors(
    table: str | os.PathLike[str] | None,
    tfidf: TfIdf,
    descriptors: Descriptors,
    records: csr_array,
    dimensions: int,
) -> ContextVectors:
    """From the user's table, else the vocabularies' top concepts, else the `dimensions` commonest terms."""
    if table is not None:
        links = [link for link in _from_table(table, tfidf) if link[2] and link[0] in tfidf.columns]
        if not links:
            raise InputError(
                f"{table}: none of its terms is a descriptor or word that the model learns from."
            )
    else:
        links = _top_concepts(tfidf, descriptors) or _commonest(tfidf, descriptors, dimensions)
    categories = {name: place for place, name in enumerate(sorted({name for _, name, _ in links}))}
    if len(categories) > MOST_CATEGORIES:
        raise InputError(
            f"There are {len(categories):,} categories, and the limit is {MOST_CATEGORIES:,}. "
            "Give --context a table with broader ones."
        )
    basis = np.zeros((records.shape[1], len(categories)), np.float32)
    for term, name, weight in links:
        basis[tfidf.columns[term], categories[name]] = weight
    mapped = basis.any(axis=1)
    log.info(f"Context vectors: {mapped.sum():,} terms are mapped onto {len(categories):,} categories.")

    # Mapping every term by hand is costly. The others take the mean context of the records that they are in.
    others = records[:, np.flatnonzero(~mapped)]
    basis[~mapped] = others.T @ (records @ basis) / abs(others).sum(axis=0).clip(min=1e-6)[:, None]
    return ContextVectors(list(categories), basis)


def _from_table(path: str | os.PathLike[str], tfidf: TfIdf) -> Iterator[Link]:
    schema = tfidf.schema
    with open_file(os.fspath(path), Reading(schema.reading.encoding)) as file:
        for place, (number, cells) in enumerate(two_columns(file, "a term and a category")):
            term, category, given = (*cells, "")[:3]
            try:
                weight = float(given.replace(",", ".") or 1)
            except ValueError:
                weight = math.nan
            if place == 0 and math.isnan(weight) and not any(cells[3:]):  # a header
                continue
            if not (term and category and abs(weight) <= MOST_WEIGHT) or any(cells[3:]):
                raise file.error(number, "a line needs a term, a category and, unless it is 1, a weight.")
            for field in schema.fields.terms:
                for value in schema.resolve(field, term):
                    yield descriptor_term(schema, field, value), category, weight
            if len(found := words(term)) == 1:
                yield WORD + found[0], category, weight


def _top_concepts(tfidf: TfIdf, descriptors: Descriptors) -> list[Link]:
    """A descriptor shares itself among the top concepts above it. A lone root is passed over."""
    schema = tfidf.schema
    linked = {
        field: {*vocabulary.broader, *(above for own in vocabulary.broader.values() for above in own)}
        for field, vocabulary in schema.vocabularies.items()
    }
    for level in (1, 2):
        links: list[Link] = []
        for field, value in descriptors:
            term = descriptor_term(schema, field, value)
            if term in tfidf.columns and value in linked.get(field, ()):
                tops = schema.vocabulary(field).at_level(value, level)
                links += [(term, name_of(schema, field, top) or top, 1 / len(tops)) for top in tops]
        if len({name for _, name, _ in links}) > 1:
            return links
    return []


def _commonest(tfidf: TfIdf, descriptors: Descriptors, count: int) -> list[Link]:
    """Each is a category of its own. Words serve where there are no descriptors, short ones last."""
    log.warning("With no --context table and no top concepts, the commonest terms are the categories.")
    schema = tfidf.schema
    names = {descriptor_term(schema, *one): name_of(schema, *one) or one[1] for one in descriptors}
    terms = [term for term in tfidf.terms if term[0] == DESCRIPTOR and term in names]  # the commonest first
    terms = terms or sorted((term for term in tfidf.terms if term[0] == WORD), key=lambda term: len(term) < 6)
    return [(term, names.get(term, term[1:]), 1.0) for term in terms[:count]]
