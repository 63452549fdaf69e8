"""The one forward pass: terms → LSI layer → heads → candidate classes → probabilities."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional

from lsinet.config import Config
from lsinet.nn.association import Association
from lsinet.nn.blend import Blend, Candidates
from lsinet.nn.device import block_rows
from lsinet.nn.fitted import Fitted
from lsinet.nn.knn import CosineKNN
from lsinet.nn.linear import MOST_CLASSES, LinearHead
from lsinet.nn.lsi import LSI, unit_length
from lsinet.nn.neighbours import top_k
from lsinet.nn.sparse import Rows
from lsinet.nn.transformation import TransformationNetwork

FLOOR = -15.0  # the logit of a class that the network knows nothing of
BY_NAME_ALONE = 4  # candidates without a training record


@dataclass
class Inputs:
    """Records as the classifier takes them. See `NameMatcher.match` for the last two."""

    terms: csr_array
    named: np.ndarray
    name_signals: np.ndarray

    def __len__(self) -> int:
        return self.terms.shape[0]

    def __getitem__(self, rows: slice | np.ndarray) -> "Inputs":
        if isinstance(rows, slice) and rows.indices(len(self)) == (0, len(self), 1):
            return self
        return Inputs(self.terms[rows], self.named[rows], self.name_signals[rows])


class Place(NamedTuple):
    """Where records lie in the LSI space."""

    vectors: Tensor
    near: tuple[Tensor, ...]  # the kNN head's cosines and neighbours, or nothing without that head


class Classifier(Fitted):
    """The papers' recipes are this with one head each. `classes` counts those with training records."""

    counts: Tensor  # by class: its records, those in which its name occurs, and those where both hold

    def __init__(self, config: Config, dimensions: int, classes: int, candidates: int, student: bool) -> None:
        super().__init__("counts")
        self.sizes = {
            "dimensions": dimensions,
            "classes": classes,
            "candidates": candidates,
            "student": student,
        }
        self.config, blend = config, config.blend
        self.lsi = LSI(dimensions)
        self.network = (
            TransformationNetwork(dimensions, config.network.hidden, classes)
            if config.network.enabled
            else None
        )
        self.knn = CosineKNN(config.knn, classes)  # its keys also serve precedents and search
        self.association = Association(classes) if blend.association else None
        self.linear = LinearHead(classes) if blend.linear and classes <= MOST_CLASSES else None
        self.student = LinearHead(classes) if student else None  # learns from background text
        network, knn, linear = config.network.enabled, config.knn.enabled, self.linear is not None
        self.blend = Blend(  # these count the columns that `_block` stacks
            evidence=network + knn + 2 * blend.association + linear + student + blend.names,
            context=2 + 2 * network + 2 * knn + 2 * blend.association + 6 * blend.names,
            hidden=blend.hidden,
        )

    def forward(self, inputs: Inputs, place: Place | None = None) -> tuple[Tensor, Tensor]:
        """Classes (padded with -1) and their probabilities, best first: records × candidates."""
        candidates = self.candidates(inputs, place)
        return ranked(candidates.classes, self.blend(candidates))

    @torch.no_grad()
    def place(self, inputs: Inputs) -> Place:
        vectors = self.lsi(Rows.of(inputs.terms))
        return Place(vectors, self.knn.neighbours(vectors) if self.config.knn.enabled else ())

    @torch.no_grad()
    def candidates(self, inputs: Inputs, place: Place | None = None) -> Candidates:
        """A block of records at a time, so that records × classes is never held."""
        vectors, near = place or self.place(inputs)
        terms_each = inputs.terms.nnz // max(1, len(inputs))
        step = block_rows(2 * self.sizes["classes"] + 64 * terms_each, vectors.device)
        if len(inputs) <= step:
            return self._block(inputs, vectors, list(near))
        parts = [slice(start, start + step) for start in range(0, len(inputs), step)]
        blocks = [self._block(inputs[part], vectors[part], [found[part] for found in near]) for part in parts]
        return Candidates(*map(torch.cat, zip(*blocks, strict=True)))

    def _block(self, inputs: Inputs, vectors: Tensor, near: list[Tensor]) -> Candidates:
        terms, width = Rows.of(inputs.terms).to(vectors.device), self.sizes["classes"]
        named = torch.as_tensor(inputs.named, device=vectors.device).long()
        name_signals = torch.as_tensor(inputs.name_signals, device=vectors.device)
        untrained = self.counts[:width, 0] == 0

        # Every head scores every trained class; those that stand out in any of them become candidates.
        promise = vectors.new_zeros(len(terms), width)
        if self.network is not None:
            logits = self.network(vectors)
            promise = torch.sub(logits, logits.amax(1, keepdim=True)).mul_(0.5).clamp_min_(-40).exp_()
        if near:
            votes, closest = self.knn(*near)
            promise.addcdiv_(votes, votes.amax(1, keepdim=True).clamp_min(1e-9))
        if self.association is not None:
            mean, either = self.association(terms)
            promise.addcdiv_(mean, mean.amax(1, keepdim=True).clamp_min(1e-9))
        linear = [head(terms) for head in (self.linear, self.student) if head is not None]
        for scores in linear:
            promise += (scores - scores.amax(1, keepdim=True)).exp_()
        in_width = (named >= 0) & (named < width)
        promise.scatter_add_(1, named * in_width, name_signals[..., 1].square() * in_width / 2)
        best, trained = top_k(promise.mul_(~untrained), self.sizes["candidates"])
        has_direction = unit_length(vectors).any(1, keepdim=True)
        classes = torch.where((best > 0) & has_direction, trained, -1)

        # A class without a training record needs all of its name to occur.
        new = (named >= width) | (in_width & untrained[named * in_width])
        merit = (name_signals[..., 1] + name_signals[..., 2] / 20) * (new & (name_signals[..., 0] > 0.999))
        merit, order = (part[:, :BY_NAME_ALONE] for part in merit.sort(dim=1, descending=True, stable=True))
        classes = torch.cat([classes, torch.where(merit > 0, named.gather(1, order), -1)], 1)

        def at(scores: Tensor, absent: float = 0.0) -> Tensor:
            return functional.pad(scores.gather(1, trained), (0, order.shape[1]), value=absent)

        def each(values: Tensor) -> Tensor:
            return values[:, None].expand_as(classes)

        # Each candidate's evidence, on a logit's scale, and the context in which the blend weighs it.
        records, occurs, applies = self.counts[classes.clamp_min(0)].unbind(2)
        evidence, context = [], [records.log1p(), each(terms.starts.diff().log1p())]
        if self.network is not None:
            evidence.append(at(logits, FLOOR).clamp_min(FLOOR))
            chance = evidence[-1].sigmoid() * (classes >= 0)
            context += [chance, each(chance.sum(1))]
        if near:
            evidence.append(at(votes).add(0.01).log())
            context += [at(closest), each(near[0][:, 0])]
        if self.association is not None:
            mean, either = at(mean), at(either)
            evidence += [mean.add(0.002).log(), either.add(0.02).log()]
            context += [mean, either.log1p()]
        evidence += map(at, linear)
        if self.config.blend.names:
            covered, exact, length = ((classes[..., None] == named[:, None]).float() @ name_signals).unbind(2)
            reliability = (applies + 0.2) / (occurs + 1)
            evidence.append((exact.square() * reliability + 0.01).log())
            context += [covered, exact, length, occurs.log1p(), reliability, (applies + 0.2) / (records + 1)]
        return Candidates(classes, torch.stack(evidence, 2), torch.stack(context, 2))


def ranked(classes: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
    order = scores.masked_fill(classes < 0, -1).argsort(dim=1, descending=True, stable=True)
    return classes.gather(1, order), scores.gather(1, order)
