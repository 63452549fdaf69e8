"""A pretrained sentence encoder as background knowledge: one vector for a record's text and descriptors."""

import sys
from collections.abc import Sequence
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from lsinet.config import EncoderConfig
from lsinet.errors import ConfigError
from lsinet.features.ragged import numbered, row_numbers
from lsinet.features.tokens import name_of
from lsinet.records import Record
from lsinet.schema import Schema

REMEMBERED = 50_000  # texts whose vectors are kept between calls
OPENING = 48  # words of a text that are encoded: the cost grows with the length, and the gain hardly does


class Encoder:
    def __init__(self, model: str, revision: str, device: str) -> None:
        try:
            from huggingface_hub import try_to_load_from_cache
            from sentence_transformers import SentenceTransformer
            from transformers.utils.logging import disable_progress_bar
        except ImportError:
            raise ConfigError(
                'An encoder needs the extra lsinet[encoder]: in the checkout, run pip install ".[encoder]".'
            ) from None
        disable_progress_bar()
        folder = Path(model)
        pinned = None if folder.is_dir() else revision or None
        try:
            self.model: Any = SentenceTransformer(model, device=device, revision=pinned)
        except (OSError, ValueError) as error:
            raise ConfigError(
                f'The encoder "{model}" could not be loaded: {str(error).splitlines()[0]} Get its weights '
                f"with `hf download {model} --local-dir FOLDER`, and train with --set encoder.model=FOLDER."
            ) from None
        if folder.is_dir():
            self.name, self.revision = str(folder.resolve()), _checksum(folder)
            if revision not in ("", self.revision):
                raise ConfigError(f"The encoder in {model} is not the one that the model was trained with.")
        else:
            places = (
                try_to_load_from_cache(name, "config.json", revision=pinned)
                for name in (model, f"sentence-transformers/{model}")
            )
            self.name = model
            self.revision = next(
                (Path(place).parent.name for place in places if isinstance(place, str)), revision
            )
        self.known = {"": np.zeros_like(self.model.encode("size"))}

    def __call__(self, records: Sequence[Record], schema: Schema) -> np.ndarray:
        """Records × dimensions, of unit length: the mean over the text and over the descriptors' names."""
        texts = [
            [" ".join(" ".join(record.text.values()).split(None, OPENING)[:OPENING])] for record in records
        ]
        names = [
            [
                name_of(schema, field, value).replace("_", " ")
                for field, values in record.terms.items()
                for value in sorted(values)
            ]
            for record in records
        ]
        rows, distinct = numbered(texts + names)
        rows.data /= np.diff(rows.indptr)[row_numbers(rows)]
        vectors = (rows @ self._encode(distinct)).reshape(2, len(records), -1).sum(0)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)

    def _encode(self, texts: list[str]) -> np.ndarray:
        known = self.known
        if new := [text for text in texts if text not in known]:
            progress = len(new) > 200 and sys.stderr.isatty()
            known.update(
                zip(
                    new,
                    self.model.encode(new, normalize_embeddings=True, show_progress_bar=progress),
                    strict=True,
                )
            )
        if len(known) > REMEMBERED:
            self.known = {"": known[""]}
        return np.stack([known[text] for text in texts])


_loaded = lru_cache(maxsize=2)(Encoder)


def load_encoder(config: EncoderConfig, device: str) -> Encoder:
    return _loaded(config.model, config.revision, device)


def pinned(config: EncoderConfig, device: str) -> EncoderConfig:
    """The same encoder at its present revision, which a saved model then keeps to."""
    encoder = load_encoder(config, device)
    return config.model_copy(update={"model": encoder.name, "revision": encoder.revision})


def _checksum(folder: Path) -> str:
    digest = sha256()
    for path in sorted(path for path in folder.rglob("*") if path.suffix in (".safetensors", ".bin")):
        digest.update(path.read_bytes())
    return digest.hexdigest()
