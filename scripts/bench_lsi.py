"""Times `lsinet.LSI` beside scikit-learn, gensim and `torch.svd_lowrank`, at equal captured energy.
Rewrites a table of docs/benchmarks.md.

python scripts/bench_lsi.py CORPORA
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from doc_tables import rewrite
from gensim.models.lsimodel import stochastic_svd
from scipy.sparse import csc_matrix, csr_array
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils.extmath import randomized_svd
from tasks import TASKS, Task, corpora_argument
from timing import timed

from lsinet.nn.lsi import LSI
from lsinet.nn.sparse import Rows

ENOUGH = 0.999  # of lsinet's energy
Solver = Callable[[csr_array, int, int, int], np.ndarray]  # given the rank, spare columns and iterations
PEERS: dict[str, Solver] = {
    "scikit-learn": lambda matrix, k, spare, iterations: (
        randomized_svd(matrix, k, n_oversamples=spare, n_iter=iterations, random_state=0)[2].T
    ),
    "gensim": lambda matrix, k, spare, iterations: stochastic_svd(
        csc_matrix(matrix.T), k, matrix.shape[1], 20_000, spare, iterations, np.float32, random_seed=0
    )[0][:, :k],
    "`torch.svd_lowrank`": lambda matrix, k, spare, iterations: torch.svd_lowrank(
        Rows.of(matrix).tensor(), k + spare, iterations
    )[2][:, :k].numpy(),
}


def weighted(task: Task, corpora: Path) -> csr_array:
    records = task.records(corpora, "train")
    if task.terms:
        descriptors = [record[task.terms] for record in records]
        return csr_array(TfidfVectorizer(analyzer=list, dtype=np.float32).fit_transform(descriptors))
    texts = [" ".join(record.get(field) or "" for field in task.text) for record in records]
    return csr_array(TfidfVectorizer(sublinear_tf=True, min_df=2, dtype=np.float32).fit_transform(texts))


def energy(matrix: csr_array, basis: np.ndarray) -> float:
    return np.square(matrix @ basis, dtype=float).sum()


def fastest(
    solve: Solver, matrix: csr_array, rank: int, wanted: float, repeats: int
) -> tuple[float, float, str]:
    """The seconds, energy and name of the quickest setting that captures the energy wanted."""
    found, iterations = [], 2
    for spare in (rank, rank // 2, 10):  # fewer spare columns never need fewer iterations
        while True:
            seconds, basis = timed(partial(solve, matrix, rank, spare, iterations), repeats)
            if (captured := energy(matrix, basis)) >= wanted:
                break
            iterations += 1
        found.append((seconds, captured, f"{spare}, {iterations}"))
    return min(found)


def main(corpora: Path) -> None:
    table = [["Matrix", "Solver", "Spare columns, iterations", "Energy", "Seconds", "lsinet's speed"]]
    for name, rank, repeats in (("eurlex", 50, 9), ("gutenberg", 300, 1), ("abstracts-domain", 300, 1)):
        matrix = weighted(TASKS[name], corpora)
        ours, layer = timed(partial(LSI(rank).fit, matrix), 5 * repeats)
        own = energy(matrix, layer.basis.numpy())
        label = f"{name}, {matrix.shape[0]:,} × {matrix.shape[1]:,}, k = {rank}"
        table.append([label, "`lsinet.LSI`", "defaults", "100.00%", f"{ours:.3f}", ""])
        for peer, solve in PEERS.items():
            seconds, captured, setting = fastest(solve, matrix, rank, ENOUGH * own, repeats)
            table.append(
                ["", peer, setting, f"{captured / own:.2%}", f"{seconds:.3f}", f"{seconds / ours:.1f}×"]
            )
    rewrite("benchmarks.md", "lsi", table)


if __name__ == "__main__":
    main(corpora_argument(__doc__))
