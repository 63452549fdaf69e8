"""Binary cross-entropy without a dense matrix of targets. `true` and `weights` are a `Batch`'s."""

from torch import Tensor
from torch.nn import functional


def value(logits: Tensor, true: Tensor, weights: Tensor | None = None) -> Tensor:
    """The cross-entropy of a mean record."""
    if_false = functional.softplus(logits)
    if weights is not None:
        if_false *= weights
    at_true = functional.softplus(-logits.view(-1)[true]) - if_false.view(-1)[true]
    return (if_false.sum() + at_true.sum()) / len(logits)


def gradient(logits: Tensor, true: Tensor, weights: Tensor | None) -> Tensor:
    """Of the summed cross-entropy: sigmoid - target, a tenth of the work of the loss itself."""
    gradient = logits.sigmoid()
    if weights is not None:
        gradient *= weights.to(gradient.dtype)
    return gradient.put_(true, logits.take(true).neg_().sigmoid_().neg_())
