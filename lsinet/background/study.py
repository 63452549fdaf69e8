"""Training records and background side by side: the two curves, the subsets, and a subset as a file."""

import gzip
import logging
import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lsinet import readers
from lsinet.config import Config
from lsinet.errors import InputError
from lsinet.features.closeness import METHODS, Closeness
from lsinet.features.tokens import Tokens, tokenise
from lsinet.files import write_bytes
from lsinet.nn.device import choose_device
from lsinet.records import Record
from lsinet.schema import Schema
from lsinet.writers.rows import to_json

log = logging.getLogger("lsinet")
SUBSETS = [(method, percent) for method in METHODS for percent in range(10, 101, 10)]


@dataclass
class Study:
    training: list[Record]
    background: list[Record]
    schema: Schema
    config: Config
    fields: dict[str, Any]  # as `lsinet.train` takes them
    device: str = "auto"

    @classmethod
    def read(cls, data: Any, background: Any, config: Config, device: str = "auto", **fields: Any) -> "Study":
        """With a target, the training records are those that a training would use."""
        schema = readers.make_schema(data, **fields)
        target, everything = schema.fields.target, list(readers.read(data, schema))
        training = [record for record in everything if record.has_input and (record.targets or not target)]
        pieces = list(readers.read(background, schema, role="background"))
        if not training:
            raise InputError("No training record has input" + (f' and "{target}".' if target else "."))
        if not any(piece.has_input for piece in pieces):
            raise InputError('The background has no text: it needs the training fields, or one named "text".')
        if len(training) < len(everything):
            log.warning("Records left out for want of input or classes: %d.", len(everything) - len(training))
        named = {name: getattr(schema.fields, name) for name in ("terms", "text", "target")}
        return cls(training, pieces, schema, config, fields | named, device)

    @cached_property
    def tokens(self) -> Tokens:
        """The training records, then the background."""
        return tokenise([*self.training, *self.background], self.schema, self.config.features.names)

    @cached_property
    def closeness(self) -> Closeness:
        return Closeness.in_tokens(self.tokens, len(self.training), self.schema, choose_device(self.device))

    def summary(self) -> dict[str, Any]:
        """What `lsinet background --json` prints. The curves are for 1 to 100% of the background."""
        closeness = self.closeness
        cosines = closeness.cosine("closest", np.arange(1, 101))
        return {
            "training_records": len(self.training),
            "background_records": len(self.background),
            "cosine": cosines.astype(float).round(6).tolist(),
            "training_seen": closeness.training_seen(cosines).tolist(),
            "median_training_cosine": round(float(np.median(closeness.records)), 6),
            "pieces_sharing_no_term": int((closeness.pieces == 0).sum()),
            "subsets": [self.describe(*subset) for subset in SUBSETS],
        }

    def describe(self, method: str, percent: int) -> dict[str, Any]:
        cosine = self.closeness.cosine(method, percent)
        return {
            "method": method,
            "subset": percent,
            "pieces": len(self.closeness.subset(method, percent)),
            "cosine": round(float(cosine), 6),
            "training_seen": float(self.closeness.training_seen(cosine)),
        }

    def write(self, method: str, percent: int, path: str | os.PathLike[str]) -> None:
        """A subset's ids and inputs as JSON Lines, which `--background` reads as the same pieces."""
        pieces = (self.background[row] for row in self.closeness.subset(method, percent))
        rows = ({self.schema.fields.id: piece.id, **piece.terms, **piece.text} for piece in pieces)
        lines = (to_json({name: value for name, value in row.items() if value}) + "\n" for row in rows)
        content = "".join(lines).encode()
        write_bytes(path, gzip.compress(content, 6) if str(path).lower().endswith(".gz") else content)
