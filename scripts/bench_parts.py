"""What each part of the default model adds, on held-out training records. Rewrites a table of the docs.

python scripts/bench_parts.py CORPORA
"""

from pathlib import Path
from typing import Any

from doc_tables import rewrite
from tasks import TASKS, corpora_argument

from lsinet.training import train

WITHOUT: dict[str, dict[str, Any]] = {
    "Training the LSI layer": {"lsi.trainable": False},
    "kNN head": {"knn.enabled": False},
    "Association": {"blend.association": False},
    "Linear head": {"blend.linear": False},
    "Class names": {"blend.names": False},
    "The blend's hidden layers": {"blend.hidden": 0},
    "Parts, n-grams and pairs": {"features.parts": 0, "features.grams": 0, "features.pairs": 0},
}


def main(corpora: Path) -> None:
    table = [["Without", *TASKS], ["(whole model)"], *([name] for name in WITHOUT)]
    for task in TASKS.values():
        found = []
        for settings in ({}, *WITHOUT.values()):
            scores = train(task.path(corpora, "train"), settings=settings, **task.options(corpora)).evaluate()
            found.append((scores["micro_f1"], scores["ndcg_at_5"]))
        f1, ndcg = found[0]
        table[1].append(f"{f1:.3f} / {ndcg:.3f}")
        for row, (less_f1, less_ndcg) in zip(table[2:], found[1:], strict=True):
            row.append(f"{100 * (less_f1 - f1):+.1f} / {100 * (less_ndcg - ndcg):+.1f}")
    rewrite("benchmarks.md", "parts", table)


if __name__ == "__main__":
    main(corpora_argument(__doc__))
