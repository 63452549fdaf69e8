"""Mandl's two rivals to LSI. Each yields a basis, and so stands in the LSI layer's place."""

import torch
from scipy.sparse import csr_array

from lsinet.config import Config
from lsinet.errors import InputError
from lsinet.nn.lsi import LSI
from lsinet.training.autoencoder import compress
from lsinet.training.corpus import Corpus
from lsinet.training.run import Run


def fit_rival(corpus: Corpus, records: csr_array, config: Config, run: Run) -> LSI:
    if not corpus.store.terms.nnz:
        raise InputError(f"No whole descriptor or word recurs, which the {config.reducer} reducer needs.")
    basis = (
        torch.from_numpy(corpus.context.basis)
        if corpus.context
        else compress(records, corpus.vectoriser.tfidf, config.lsi.size(*corpus.store.labels.shape), run)
    )
    layer = LSI(basis.shape[1]).to(run.device)
    layer.basis = basis.to(run.device)
    layer.singular_values = layer(records).norm(dim=0)  # which is what they are for LSI's own basis
    return layer
