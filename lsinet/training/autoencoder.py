"""Compression by backpropagation (Mandl, section 3): a network learns to give back its own input."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from lsinet.config import load_config
from lsinet.features.tfidf import TfIdf
from lsinet.model.store import whole_terms
from lsinet.nn.device import reseed
from lsinet.nn.sparse import Rows
from lsinet.training.batches import Batches, schedule
from lsinet.training.module import LSINet
from lsinet.training.run import Run

SETTINGS = {
    "lsi": {"trainable": True, "learning_rate": 0.1},
    "network": {"hidden": 0, "dropout": 0, "term_dropout": 0.5, "learning_rate": 0.02, "steps": 300},
}


def compress(records: csr_array, tfidf: TfIdf, dimensions: int, run: Run) -> Tensor:
    """The weights into the hidden layer, terms × dimensions.

    It is the transformation network with the record's own descriptors and words in place of classes.
    Some are hidden from the input, so that it must learn which terms go together.
    """
    config, own = load_config(settings=SETTINGS), whole_terms(records, tfidf).sign().astype("float32")
    terms, dimensions = records.shape[1], min(dimensions, *records.shape)
    reseed(run.seed, run.device)
    module = LSINet(config.model_dump(), terms, dimensions, own.shape[1], run.seed).to(run.device)
    seen = torch.from_numpy(np.bincount(records.indices, minlength=terms) > 0)[:, None]  # no other is trained
    module.lsi.basis = (torch.randn(terms, dimensions) * seen * 0.01).to(run.device)
    inputs, targets = Rows.of(records).to(run.device), Rows.of(own).to(run.device)
    rows = torch.arange(len(inputs), device=run.device)
    size, epochs = schedule(inputs, rows, config.network)
    module.start("autoencoder", Batches(inputs, targets, rows, size, config.network.term_dropout, True))
    run.fit(module, epochs)
    basis = module.lsi.basis
    return basis * (dimensions**0.5 / basis.norm())  # columns of about unit length, as LSI's are
