"""Times `lsinet.LSI` beside scikit-learn and `torch.svd_lowrank`. Rewrites a table of docs/benchmarks.md.

python scripts/bench_lsi.py CORPORA
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from doc_tables import rewrite
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils.extmath import randomized_svd
from tasks import TASKS

from lsinet.nn.lsi import LSI
from lsinet.nn.sparse import Rows

SOLVERS: dict[str, Callable[[csr_array, int], np.ndarray]] = {
    "`randomized_svd(n_iter=5)`": lambda matrix, k: randomized_svd(matrix, k, n_iter=5, random_state=0)[2].T,
    "`torch.svd_lowrank(q=k+10, niter=5)`": lambda matrix, k: torch.svd_lowrank(
        Rows.of(matrix).tensor().to_sparse_coo(), k + 10, 5
    )[2][:, :k].numpy(),
    "`lsinet.LSI`": lambda matrix, k: LSI(k).fit(matrix).basis.numpy(),
}


def main(corpora: Path) -> None:
    table = [["Matrix", "Solver", "Seconds", "Speed", "Energy"]]
    for name, rank, repeats in (("eurlex", 50, 15), ("gutenberg", 300, 3)):
        task = TASKS[name]
        descriptors = [record[task.terms] for record in task.records(corpora, "train")]
        matrix = csr_array(TfidfVectorizer(analyzer=list, dtype=np.float32).fit_transform(descriptors))
        found = {}
        for solver, solve in SOLVERS.items():
            time.sleep(0.5)  # the last library's threads stop spinning
            times = []
            for _ in range(repeats):
                start = time.perf_counter()
                basis = solve(matrix, rank)
                times.append(time.perf_counter() - start)
            found[solver] = np.median(times), np.square(matrix @ basis, dtype=float).sum()
        base_seconds, base_energy = next(iter(found.values()))
        label = f"{name}, {matrix.shape[0]:,} × {matrix.shape[1]:,}, k = {rank}"
        for solver, (seconds, energy) in found.items():
            table.append(
                [
                    label,
                    solver,
                    f"{seconds:.3f}",
                    f"{base_seconds / seconds:.1f}×",
                    f"{energy / base_energy:.2%}",
                ]
            )
            label = ""
    rewrite("benchmarks.md", "lsi", table)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
