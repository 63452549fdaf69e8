"""The LSI layer and the network as one Lightning checkpoint, which `LSINet.load_from_checkpoint` opens."""

import os
from pathlib import Path

import lightning
import torch

from lsinet.model import Model
from lsinet.training import LSINet
from lsinet.training.checkpoints import save_checkpoint


def export_checkpoint(model: Model, path: str | os.PathLike[str]) -> None:
    classifier, tfidf = model.classifier, model.vectoriser.tfidf
    terms, dimensions = classifier.lsi.basis.shape
    module = LSINet(model.config.model_dump(), terms, dimensions, model.classes.trained)
    module.lsi, module.network = classifier.lsi, classifier.network
    checkpoint = {
        "pytorch-lightning_version": lightning.__version__,
        "epoch": 0,
        "global_step": 0,
        "hyper_parameters": dict(module.hparams),
        "state_dict": {name: tensor.cpu() for name, tensor in module.state_dict().items()},
        "lsinet": {
            "terms": tfidf.terms,
            "pairs": torch.tensor(tfidf.pairs),
            "idf": torch.tensor(tfidf.idf),
            "classes": model.classes.ids[: model.classes.trained],
        },
    }
    save_checkpoint(checkpoint, Path(path))
