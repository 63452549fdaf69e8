"""Records to all that the classifier takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from scipy.sparse import csr_array, hstack

from lsinet.config import Config
from lsinet.features.classes import Classes
from lsinet.features.encoder import load_encoder
from lsinet.features.names import NameMatcher
from lsinet.features.tfidf import TfIdf
from lsinet.features.tokens import Tokens, tokenise
from lsinet.nn.classifier import Inputs
from lsinet.records import Record


@dataclass
class Vectoriser:
    config: Config
    tfidf: TfIdf
    classes: Classes
    device: str = "cpu"  # of the encoder

    def __call__(self, records: Sequence[Record]) -> Inputs:
        tokens = tokenise(records, self.tfidf.schema, self.config.features.names)
        return self.inputs(tokens, self.with_encoder(records, self.tfidf.transform(tokens)))

    def with_encoder(self, records: Sequence[Record], terms: csr_array) -> csr_array:
        """An encoder's dimensions follow the terms as further columns, so every head takes them alike."""
        settings = self.config.encoder
        if not settings.model:
            return terms
        vectors = load_encoder(settings, self.device)(records, self.tfidf.schema) * settings.weight
        return hstack([terms, csr_array(vectors)], format="csr")

    def inputs(self, tokens: Tokens, terms: csr_array) -> Inputs:
        return Inputs(terms, *self._matcher.match(tokens))

    @cached_property
    def _matcher(self) -> NameMatcher:
        return NameMatcher(list(map(self.classes.names, self.classes.ids)) if self.config.blend.names else [])
