"""Which records the heads do not see, so that the blend and the decision rule can be chosen on them."""

import numpy as np

from lsinet.config import HeldOutConfig


def held_out_sets(works: np.ndarray, config: HeldOutConfig, seed: int) -> list[np.ndarray]:
    """One set of rows, or folds that cover all where records are few. Copies of a work stay together."""
    distinct, work = np.unique(works, return_inverse=True)
    if len(distinct) < 2:
        distinct = work = np.arange(len(works))
    place = np.random.default_rng(seed).permutation(len(distinct))[work]
    if len(distinct) < config.folds_below:
        folds = min(config.folds, len(distinct))
        return [np.flatnonzero(place % folds == fold) for fold in range(folds)]
    share = min(config.share, config.max_records / len(works))
    return [np.flatnonzero(place < max(1, round(share * len(distinct))))]
