"""Which parts of a model go into its folder, and how they are put together again."""

from dataclasses import asdict, fields
from pathlib import Path
from typing import TYPE_CHECKING

import torch

from lsinet.config import Config
from lsinet.evaluation.decision import Rule
from lsinet.evaluation.ranking import Ranking
from lsinet.features.classes import Classes
from lsinet.features.tfidf import TfIdf
from lsinet.features.vectoriser import Vectoriser
from lsinet.model import folder
from lsinet.model.packing import Packed
from lsinet.model.store import Store
from lsinet.nn.classifier import Classifier
from lsinet.nn.device import choose_device
from lsinet.schema import Schema

if TYPE_CHECKING:
    from lsinet.model.model import Model


def save(model: "Model", place: Path) -> None:
    packed = Packed({"schema": model.schema.to_json()}, {})
    packed.put("tfidf", model.vectoriser.tfidf, "terms", "pairs", "idf", "kinds")
    packed.put("classes", model.classes, "ids", "trained")
    packed.put("store", model.store, *(field.name for field in fields(Store)))
    packed.put("held_out", model.held_out, "classes", "scores", "truth")
    packed.put("model", model, "held_out_rows")
    packed.put_state("classifier", model.classifier.state_dict())
    packed.put_state("similarity", model.similarity)
    manifest = {
        "training": model.training,
        "config": model.config.model_dump(),
        "sizes": model.classifier.sizes,
        "rule": asdict(model.rule),
    }
    folder.save(place, manifest, packed.texts, packed.arrays)


def load(make: type["Model"], contents: folder.Contents, device: str) -> "Model":
    manifest, packed = contents.manifest, Packed(contents.texts, contents.arrays)
    config, schema = Config.model_validate(manifest["config"]), Schema.from_json(packed.texts["schema"])
    with torch.random.fork_rng([]):
        classifier = Classifier(config, **manifest["sizes"])
    classifier.load_state_dict(packed.state("classifier"), assign=True)
    tfidf = TfIdf(config.features, schema, **packed.get("tfidf"))
    chosen = choose_device(device)
    return make(
        schema,
        Vectoriser(config, tfidf, Classes(schema, **packed.get("classes")), chosen.type),
        classifier.to(chosen),
        Store(**packed.get("store")),
        Rule(**manifest["rule"]),
        Ranking(**packed.get("held_out")),
        training=manifest["training"],
        similarity=packed.state("similarity"),
        **packed.get("model"),
    )
