"""Times `lsinet.nearest` beside faiss's exact search. Rewrites a table of docs/benchmarks.md.

python scripts/bench_neighbours.py CORPORA
"""

from functools import partial
from pathlib import Path

import faiss
import numpy as np
from bench_lsi import weighted
from doc_tables import rewrite
from tasks import TASKS, corpora_argument
from timing import timed

from lsinet.nn.lsi import LSI, unit_length
from lsinet.nn.neighbours import nearest

K = 30


def main(corpora: Path) -> None:
    table = [["Queries × keys", "Dimensions", "lsinet, ms", "faiss, ms", "Ratio", "Largest difference"]]
    matrix = weighted(TASKS["tib-domain"], corpora)
    for dimensions in (50, 300):
        vectors = unit_length(LSI(dimensions).fit(matrix)(matrix))
        vectors = vectors[vectors.any(1)]
        for count, size, repeats in ((1, 81_000, 101), (200, 2000, 51), (6000, 81_000, 3)):
            queries, keys, index = vectors[-count:], vectors[:size], faiss.IndexFlatIP(dimensions)
            index.add(keys.numpy())
            ours, (cosines, _) = timed(partial(nearest, queries, keys, K), repeats)
            theirs, (products, _) = timed(partial(index.search, queries.numpy(), K), repeats)
            times = f"{1000 * ours:.1f}", f"{1000 * theirs:.1f}", f"{theirs / ours:.1f}×"
            difference = f"{np.abs(cosines.numpy() - products).max():.0e}"
            table.append([f"{count:,} × {size:,}", str(dimensions), *times, difference])
    rewrite("benchmarks.md", "neighbours", table)


if __name__ == "__main__":
    main(corpora_argument(__doc__))
