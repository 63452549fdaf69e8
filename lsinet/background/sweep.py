"""The paper's experiment: accuracy with each subset of the background, at several training sizes."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, islice
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import track

from lsinet.background.advice import ALL, NONE, recommend
from lsinet.background.study import SUBSETS, Study
from lsinet.background.trials import Trials
from lsinet.errors import ConfigError, InputError
from lsinet.training.holdout import held_out_sets

log = logging.getLogger("lsinet")
FEWEST = 10  # training records


def sweep(study: Study, sizes: Sequence[int] = (), seeds: int = 5, seed: int = 0) -> dict[str, Any]:
    """Held-out records have no say in the subsets, the term weights or the LSI space."""
    if not study.schema.fields.target:
        raise ConfigError("The sweep needs classes to score. Say which field holds them, with --target.")
    trials = Trials(study)
    runs = list(islice(splits(trials, seed), seeds)) if len(study.training) >= 2 * FEWEST else []
    most = min((len(pool) for pool, _ in runs), default=0)
    if most < FEWEST:
        raise InputError(f"The sweep needs {2 * FEWEST} or more different training records.")
    if max(sizes, default=0) > most:
        log.warning("Only %d records are not held out, so that is the largest training size.", most)
    sizes = sizes or (most // 4, most // 2, most)
    sizes = sorted({min(max(size, FEWEST), most) for size in sizes})

    hits: dict[int, dict[tuple[str, int], list[np.ndarray]]] = {size: defaultdict(list) for size in sizes}
    used: dict[tuple[int, tuple[str, int]], list[tuple[int, float]]] = defaultdict(list)
    rounds = [(size, number, *run) for size in sizes for number, run in enumerate(runs, seed)]
    log.info("Sweeping: up to %d models.", len(rounds) * (1 + len(SUBSETS)))
    console = Console(stderr=True)
    for size, number, pool, held in track(
        rounds, "Sweeping", console=console, disable=not console.is_terminal
    ):
        closeness = trials.closeness(pool[:size], np.arange(len(study.background)))
        tried = {0: trials.hits(pool[:size], np.arange(0), held, number)}
        hits[size][NONE].append(tried[0])
        used[size, NONE].append((0, 0))
        for subset in SUBSETS:
            pieces = closeness.subset(*subset)
            if len(pieces) not in tried:  # subsets are nested, so those of one size are the same
                tried[len(pieces)] = trials.hits(pool[:size], pieces, held, number)
            hits[size][subset].append(tried[len(pieces)])
            used[size, subset].append(
                (len(pieces), float(closeness.training_seen(closeness.cosine(*subset))))
            )

    results = []
    for (size, subset), seen in used.items():
        accuracies = [float(run.mean()) for run in hits[size][subset]]
        results.append(
            {
                "training_records": size,
                "method": subset[0],
                "subset": subset[1],
                "pieces": round(np.mean(seen, 0)[0]),
                "training_seen": float(np.mean(seen, 0)[1]),
                "accuracy": float(np.mean(accuracies)),
                "spread": float(np.std(accuracies, ddof=1)),
                "accuracies": accuracies,
            }
        )
    distinct = len(np.unique(np.concatenate([held for _, held in runs])))
    largest = {subset: np.concatenate(found) for subset, found in hits[sizes[-1]].items()}
    by_size = sorted(largest, key=lambda subset: (np.mean(used[sizes[-1], subset], 0)[0], subset != ALL))
    return {
        "sweep": {"sizes": sizes, "seeds": seeds, "held_out_records": distinct, "results": results},
        "recommendation": recommend({subset: largest[subset] for subset in by_size}, distinct, sizes[-1]),
    }


def splits(trials: Trials, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Shuffled rows to train on, and rows held out. Where records are few, the folds take turns."""
    works, random = trials.fingerprints[1], np.random.default_rng(seed)
    for deal in count(seed):
        for held in held_out_sets(works, trials.study.config.held_out, deal):
            yield random.permutation(np.setdiff1d(np.arange(len(works)), held)), held
