"""Relevance judgements in TREC's qrels format: `query iteration record relevance` on each line."""

import logging
import os
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from lsinet import readers
from lsinet.errors import InputError
from lsinet.readers.source import open_file
from lsinet.schema import Reading
from lsinet.training.corpus import Corpus
from lsinet.vocabulary import fold, identifier

log = logging.getLogger("lsinet")


@dataclass
class Judgements:
    queries: csr_array  # queries × terms
    verdicts: csr_array  # queries × training records: 1 is relevant, -1 is not


def read_judgements(path: str | os.PathLike[str], queries: Any, corpus: Corpus) -> Judgements:
    """A query's id names one of `queries` or, without them, a training record. The last verdict holds."""
    schema, ids, terms = corpus.vectoriser.tfidf.schema, corpus.store.ids, corpus.inputs.terms
    asked = documents = _rows(ids)
    if queries is not None:
        if not (records := list(readers.read(queries, schema, role="background"))):
            raise InputError("--queries holds no query.")
        asked, terms = _rows([record.id for record in records]), corpus.vectoriser(records).terms
    verdicts, unknown = {}, 0
    with open_file(os.fspath(path), Reading(schema.reading.encoding)) as file:
        for number, line in enumerate(file.lines(), 1):
            if not line.strip():
                continue
            try:
                query, _, record, grade = line.split("\t") if line.count("\t") == 3 else line.split()
                relevant = int(grade) > 0
            except ValueError:
                raise file.error(
                    number, 'a line needs a query, 0, a record and its relevance, as in "q1 0 r7 1".'
                ) from None
            pair = _find(asked, query), _find(documents, record)
            if None in pair:
                unknown += 1
            else:
                verdicts[pair] = 1 if relevant else -1
        if 1 not in verdicts.values():
            source = "a training record (for other queries, give --queries)" if queries is None else "a query"
            raise file.error(None, f"no line has the id of {source} and that of a relevant training record.")
    if unknown:
        log.warning("%s: judgements left out, as their query or record is not known: %d", path, unknown)
    rows, columns = np.array(list(verdicts)).T
    judged, rows = np.unique(rows, return_inverse=True)
    values = np.array(list(verdicts.values()), np.int8)
    return Judgements(terms[judged], csr_array((values, (rows, columns)), (len(judged), len(ids))))


def _rows(ids: list[str]) -> dict[str, int]:
    """An id's own spelling outranks one that differs in letter case."""
    return {fold(one): row for row, one in enumerate(ids)} | {one: row for row, one in enumerate(ids)}


def _find(rows: dict[str, int], written: str) -> int | None:
    value = identifier(written)
    return rows.get(value, rows.get(fold(value)))
