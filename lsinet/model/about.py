"""A line that stands for a record without a title."""

import numpy as np

from lsinet.features.terms import WORD
from lsinet.features.tokens import name_of
from lsinet.features.vectoriser import Vectoriser
from lsinet.model.store import Store
from lsinet.records import Record
from lsinet.schema import Schema

KEYWORDS = 8  # that stand for a text which the model does not keep


def about(record: Record, schema: Schema) -> str:
    """Its text, then its descriptors' names."""
    names = [
        name_of(schema, field, value) or value for field in record.terms for value in record.terms[field]
    ]
    return "; ".join(filter(None, [*record.text.values(), *names]))[:200]


def about_row(row: int, store: Store, vectoriser: Vectoriser) -> str:
    """Of a training record: its descriptors, or else its weightiest words."""
    tfidf, terms = vectoriser.tfidf, store.terms
    if line := about(store.record(row, vectoriser.classes), tfidf.schema):
        return line
    own = slice(*terms.indptr[row : row + 2])
    columns = tfidf.whole_columns[terms.indices[own][np.argsort(terms.data[own], kind="stable")[::-1]]]
    found = (tfidf.terms[column] for column in columns[:KEYWORDS])
    return ", ".join(term[1:] for term in found if term[0] == WORD)
