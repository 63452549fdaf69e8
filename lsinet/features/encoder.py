"""A pretrained sentence encoder as background knowledge: one vector for a record's text and descriptors."""

import sys
from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from lsinet.config import EncoderConfig
from lsinet.errors import ConfigError, missing_extra
from lsinet.features.ragged import numbered, row_numbers
from lsinet.features.tokens import name_of
from lsinet.nn.device import block_rows
from lsinet.records import Record
from lsinet.schema import Schema

REMEMBERED = 50_000  # texts whose vectors are kept between calls
CELLS_EACH = 1 << 17  # about the largest tensor that encoding one text needs
OPENING = 48  # words of a text that are encoded: the cost grows with the length, and the gain hardly does


class Encoder:
    def __init__(self, model: str, revision: str, device: str) -> None:
        try:
            from huggingface_hub import try_to_load_from_cache
            from sentence_transformers import SentenceTransformer
            from transformers.utils.logging import disable_progress_bar
        except ImportError:
            raise missing_extra("An encoder", "encoder") from None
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
        self.encode_new: Callable[[list[str]], np.ndarray] = self.encode  # a training may share this out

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
        vectors = (rows @ self._vectors(distinct)).reshape(2, len(records), -1).sum(0)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-9)

    def encode(self, texts: list[str]) -> np.ndarray:
        """The vectors stay on the device until all are done. A GPU takes as many at once as fit."""
        device = self.model.device
        size = max(32, min(1024, block_rows(CELLS_EACH, device)))
        progress = len(texts) > 200 and sys.stderr.isatty()
        options = {"normalize_embeddings": True, "convert_to_tensor": True, "show_progress_bar": progress}
        return self.model.encode(texts, batch_size=size, **options).float().cpu().numpy()

    def _vectors(self, texts: list[str]) -> np.ndarray:
        known = self.known
        if new := [text for text in texts if text not in known]:
            known.update(zip(new, self.encode_new(new), strict=True))
        if len(known) > REMEMBERED:
            self.known = {"": known[""]}
        return np.stack([known[text] for text in texts])


_loaded: dict[tuple[str, str, str], Encoder] = {}  # by name, revision and device


def load_encoder(config: EncoderConfig, device: str) -> Encoder:
    if not (encoder := _loaded.get((config.model, config.revision, device))):
        encoder = Encoder(config.model, config.revision, device)
        encoder = _loaded.setdefault((encoder.name, encoder.revision, device), encoder)
    return encoder


def pinned(config: EncoderConfig, device: str) -> EncoderConfig:
    """The same encoder at its present revision, which a saved model then keeps to."""
    encoder = load_encoder(config, device)
    return config.model_copy(update={"model": encoder.name, "revision": encoder.revision})


def _checksum(folder: Path) -> str:
    digest = sha256()
    for path in sorted(path for path in folder.rglob("*") if path.suffix in (".safetensors", ".bin")):
        digest.update(path.read_bytes())
    return digest.hexdigest()
