"""The LSI layer and the network as one ONNX file, with the terms and weights needed to feed it."""

import json
import logging
import os
import warnings
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lsinet import readers
from lsinet.errors import ModelError, missing_extra
from lsinet.features.ragged import row_numbers
from lsinet.files import write_bytes
from lsinet.model import Model
from lsinet.nn.lsi import unit_length

LARGEST = 1_900_000_000  # bytes of weights; one ONNX file holds 2 GiB in all


class Padded(nn.Module):
    """Takes records × places of term numbers and weights, as ONNX makes a slow loop of `embedding_bag`."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.lsi, self.network = model.classifier.lsi, model.classifier.network

    def forward(self, terms: Tensor, weights: Tensor) -> tuple[Tensor, ...]:
        vectors = (weights[:, None] @ self.lsi.basis[terms])[:, 0]
        return unit_length(vectors), *(() if self.network is None else [self.network(vectors).sigmoid()])


def export_onnx(model: Model, path: str | os.PathLike[str]) -> None:
    if not find_spec("onnxscript"):
        raise missing_extra("Exporting to ONNX", "onnx")
    module, device = Padded(model).eval(), model.classifier.device
    if sum(tensor.nbytes for tensor in module.state_dict().values()) > LARGEST:
        raise ModelError("The model is too large for one ONNX file. Use --format checkpoint.")
    example = torch.zeros(2, 3, dtype=torch.int64, device=device), torch.ones(2, 3, device=device)
    sizes = {0: torch.export.Dim("records"), 1: torch.export.Dim("places")}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the libraries that it does not need
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module,
            example,
            input_names=["terms", "weights"],
            output_names=["vectors"] if module.network is None else ["vectors", "scores"],
            dynamic_shapes=(sizes, sizes),
            opset_version=20,
            verbose=False,
        )
    assert program is not None
    proto = program.model_proto
    for part in (proto.graph, *proto.graph.node):
        del part.metadata_props[:]  # stack traces, with this machine's paths
    for key, value in _description(model).items():
        proto.metadata_props.add(key=key, value=json.dumps(value))
    write_bytes(path, proto.SerializeToString())


def feed(model: Model, data: Any) -> dict[str, np.ndarray]:
    """The exported file's inputs for a path, dicts or a data frame."""
    matrix = model.vectoriser(list(readers.read(data, model.schema, role="suggest"))).terms
    rows, shape = row_numbers(matrix), (matrix.shape[0], np.diff(matrix.indptr).max(initial=1))
    places = np.arange(matrix.nnz) - matrix.indptr[rows]
    terms, weights = np.zeros(shape, np.int64), np.zeros(shape, np.float32)
    terms[rows, places], weights[rows, places] = matrix.indices, matrix.data
    return {"terms": terms, "weights": weights}


def _description(model: Model) -> dict[str, Any]:
    tfidf, classes = model.vectoriser.tfidf, model.classes.ids[: model.classes.trained]
    return {
        "terms": tfidf.terms,
        "pairs": np.stack(np.divmod(tfidf.pairs, 1 << 32), 1).tolist(),
        "idf": tfidf.idf.tolist(),
        "classes": classes,
        "labels": list(map(model.classes.label, classes)),
        "settings": model.config.model_dump(),
    }
