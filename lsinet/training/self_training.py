"""Self-training: the labelled records class the background text, and a linear head learns from that.

Long background texts are easier to class than titles, and hold the words that few titles lack.
The blend then decides on held-out records how much this head counts.
"""

import numpy as np
import torch
from scipy.sparse import csr_array, hstack, vstack
from torch import Tensor

from lsinet.nn.linear import LinearHead
from lsinet.nn.lsi import LSI, unit_length
from lsinet.nn.sparse import Rows
from lsinet.training.corpus import Corpus
from lsinet.training.least_squares import least_squares
from lsinet.training.run import Run

DIMENSIONS = 300
MOST_CLASSES = 128  # the commonest; rarer ones have too few records to class anything by
ROUNDS = 2
TEMPERATURE = 0.3
STEPS = 8
TRIED = 10_000  # labelled records that judge the background


class SelfTraining:
    def __init__(self, corpus: Corpus, run: Run) -> None:
        self.corpus, self.device, self.seed = corpus, run.device, run.seed
        own, together = corpus.inputs.terms, vstack([corpus.inputs.terms, corpus.background], format="csr")
        lsi = LSI(DIMENSIONS, iterations=1, seed=run.seed).to(run.device).fit(together, quiet=True)
        # The first dimension only says how ordinary a text is.
        space = unit_length(lsi(Rows.of(together))[:, 1:] * lsi.singular_values[1:])
        self.own_space, self.background_space = space.split([own.shape[0], corpus.background.shape[0]])
        ridge = torch.eye(space.shape[1], device=run.device)
        self.gram = self.background_space.T @ self.background_space + ridge
        # Terms and an encoder's dimensions are learnt apart, or the second would only copy the teacher.
        self.text, terms = Rows.of(corpus.background).to(run.device), len(corpus.vectoriser.tfidf.idf)
        views = [corpus.background[:, :terms], corpus.background[:, terms:]]
        self.views = [Rows.of(view).to(run.device) for view in views if view.shape[1]]

    def is_related(self) -> bool:
        """Whether what the background teaches comes near what the labels alone do, on records that neither
        saw. Related text passes them where labels are few; unrelated text falls short by about 40%.
        """
        labels, terms = self.corpus.store.labels, self.corpus.inputs.terms
        halves = np.array_split(np.random.default_rng(self.seed).permutation(labels.shape[0])[:TRIED], 2)
        head, right = LinearHead(labels.shape[1]), np.zeros(2)
        for rows, held in (halves, halves[::-1]):
            self.fit(head, rows)
            classes, tried = head.classes.cpu().numpy(), Rows.of(terms[held]).to(self.device)
            targets = torch.from_numpy(labels[rows][:, classes].toarray()).to(self.device)
            alone = least_squares(Rows.of(terms[rows]).to(self.device), targets, STEPS)
            for number, (weights, bias) in enumerate([(head.weights, head.bias), alone]):
                right[number] += labels[held, classes[(tried @ weights + bias).argmax(1).cpu().numpy()]].sum()
        taught, untaught = right
        return bool(taught >= min(0.85 * untaught, untaught - np.sqrt(untaught)))  # the second is chance

    def fit(self, head: LinearHead, rows: np.ndarray) -> None:
        labels, terms = self.corpus.store.labels[rows], self.corpus.inputs.terms[rows]
        classes = np.argsort(-labels.sum(axis=0), kind="stable")[:MOST_CLASSES]
        targets = torch.from_numpy(labels[:, classes].toarray()).to(self.device)
        own, background = self.own_space[rows], self.background_space
        teacher = Rows.of(hstack([terms, csr_array(own.cpu().numpy())], format="csr")).to(self.device)

        # What the guesses of one round say in the LSI space is the next round's starting point.
        start = background.new_zeros(background.shape[1], len(classes))
        for _ in range(ROUNDS):
            by_term, by_space = least_squares(teacher, targets - own @ start, 2 * STEPS)[0].split(
                [terms.shape[1], own.shape[1]]
            )
            guesses = _balanced(self.text @ by_term + background @ (by_space + start), targets.mean(0))
            start = torch.linalg.solve(self.gram, background.T @ (guesses - guesses.mean(0)))

        weights = torch.cat([least_squares(view, guesses, STEPS)[0] for view in self.views])
        scores = Rows.of(terms).to(self.device) @ weights
        scale = 2 / scores.std(correction=0).clamp_min(1e-6)
        head.weights, head.bias = weights * scale, scores.mean(0) * -scale
        head.classes = torch.from_numpy(classes).to(self.device)


def _balanced(scores: Tensor, priors: Tensor) -> Tensor:
    """Probabilities whose class totals follow the priors, so common classes do not swallow the rest."""
    scores = scores - scores.mean(0)
    logits = scores / (TEMPERATURE * scores.std(correction=0).clamp_min(1e-9))
    priors = (priors + 1e-4) / (priors + 1e-4).sum()
    for _ in range(10):
        logits += (priors / logits.softmax(1).mean(0).clamp_min(1e-6)).log()
    return logits.softmax(1)
