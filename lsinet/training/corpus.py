"""The training data as matrices."""

import zlib
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from lsinet.config import Config
from lsinet.errors import InputError
from lsinet.features.classes import Classes
from lsinet.features.ragged import matrix, part, row_numbers
from lsinet.features.terms import KINDS, PAIR
from lsinet.features.tfidf import TfIdf
from lsinet.features.tokens import tokenise
from lsinet.features.vectoriser import Vectoriser
from lsinet.model.store import Store, fingerprints, whole_terms
from lsinet.nn.classifier import Inputs
from lsinet.records import Record
from lsinet.schema import Schema
from lsinet.training.context import ContextVectors


@dataclass
class Corpus:
    vectoriser: Vectoriser
    store: Store
    inputs: Inputs
    background: csr_array  # pieces × terms
    names: csr_array  # named classes × terms
    named: np.ndarray  # those classes
    context: ContextVectors | None = None

    @classmethod
    def build(
        cls,
        records: list[Record],
        background: list[Record],
        schema: Schema,
        config: Config,
        device: str = "cpu",
    ) -> "Corpus":
        targets = [record.targets for record in records]
        classes = Classes.fit(targets, schema)
        names = {
            number: Record("", text={"name": " ".join(found)})
            for number, value in enumerate(classes.ids[: classes.trained])
            if config.features.names and config.blend.names and (found := classes.names(value))
        }
        everything = [*records, *background, *names.values()]
        tokens = tokenise(everything, schema, config.features.names)
        tfidf, terms = TfIdf.fit(tokens, config.features, schema, labelled=len(records))
        count, unnamed = len(records), len(records) + len(background)
        if not terms.indptr[count]:
            raise InputError(
                "No descriptor or word is left to learn from: none both occurs in "
                f"{config.features.min_records} records (features.min_records) and tells records apart."
            )
        vectoriser = Vectoriser(config, tfidf, classes, device)
        terms = vectoriser.with_encoder(everything, terms)
        own, tokens = part(terms, 0, count), tokens[:count]
        inputs, works = fingerprints(records, schema)
        store = Store(
            [record.id for record in records],
            [record.title for record in records],
            tokens.descriptor_list,
            tokens.by_record(tokens.descriptors),
            classes.matrix(targets)[0][:, : classes.trained],
            np.unique(inputs, return_inverse=True)[1].astype(np.int32),
            works,
            whole_terms(own, tfidf),
        )
        named = np.array(list(names), np.int32)
        return cls(
            vectoriser, store, vectoriser.inputs(tokens, own), terms[count:unnamed], terms[unnamed:], named
        )

    def as_if_new(self, rows: np.ndarray, frequencies: np.ndarray) -> Inputs:
        """Records without the terms that the model would lack without them, as it does a new record's.

        `frequencies` counts the records, names and pieces of background that have each term.
        """
        inputs, kinds = self.inputs[rows], self.vectoriser.tfidf.kinds
        terms = inputs.terms
        own = np.zeros(terms.shape[1], bool)
        own[: len(kinds)] = frequencies[: len(kinds)] <= 1 + (kinds == KINDS.index(PAIR))
        columns = np.where(own.take(terms.indices), -1, terms.indices)
        terms = matrix(columns, terms.indptr, terms.shape[1], terms.data)
        weighted = terms.indices < len(kinds)  # the rest are an encoder's
        row = row_numbers(terms)[weighted]
        terms.data[weighted] /= np.sqrt(np.bincount(row, terms.data[weighted] ** 2))[row]
        return replace(inputs, terms=terms)

    def fingerprint(self) -> str:
        matrices = (self.inputs.terms, self.store.labels, self.background, self.names)
        parts = [array for one in matrices for array in (one.indices, one.indptr)]
        parts += [self.store.works, *([self.context.basis] if self.context else [])]
        return "".join(f"{zlib.crc32(array):08x}" for array in parts)
