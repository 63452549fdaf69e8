"""Records to all that the classifier takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from scipy.sparse import csr_array

from lsinet.config import Config
from lsinet.features.classes import Classes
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

    def __call__(self, records: Sequence[Record]) -> Inputs:
        tokens = tokenise(records, self.tfidf.schema, self.config.features.names)
        return self.inputs(tokens, self.tfidf.transform(tokens))

    def inputs(self, tokens: Tokens, terms: csr_array) -> Inputs:
        return Inputs(terms, *self._matcher.match(tokens))

    @cached_property
    def _matcher(self) -> NameMatcher:
        return NameMatcher(list(map(self.classes.names, self.classes.ids)) if self.config.blend.names else [])
