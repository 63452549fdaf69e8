"""Accuracy on tib-titles with 300 to 2,400 labels. Rewrites the table of docs/few-labels.md.

python scripts/bench_few_labels.py CORPORA
"""

import sys
from pathlib import Path

import numpy as np
import peers
from bench_accuracy import label_matrices
from doc_tables import rewrite
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegressionCV
from tasks import TASKS, Task, corpora_argument

from lsinet.config import load_config
from lsinet.training import train

TITLES = Task("tib-titles", "domain", text=("title",))
SIZES = (300, 600, 1200, 2400)


def main(corpora: Path) -> None:
    related, unrelated = TITLES.path(corpora, "background"), TASKS["gutenberg"].path(corpora, "train")
    runs = {
        "`zelikovitz`": ("zelikovitz", None),
        "`zelikovitz`, related background": ("zelikovitz", related),
        "Default": ("default", None),
        "Default, unrelated background": ("default", unrelated),
        "Default, related background": ("default", related),
        "`encoder`": ("encoder", None),
        "`encoder`, related background": ("encoder", related),
    }
    test = TITLES.records(corpora, "test")
    encode = SentenceTransformer(load_config("encoder").encoder.model).encode
    encoded_test = encode([record["title"] for record in test])
    rows: dict[str, list[str]] = {}
    for size in SIZES:
        records = TITLES.records(corpora, f"train-{size}")
        _, (labels, truth) = label_matrices(TITLES, records, test)
        features = peers.Features(TITLES, {}, rich=True)
        matrix = features(records, fit=True)
        regression = LogisticRegressionCV(Cs=[0.01, 0.03, 0.1, 0.3, 1, 3], cv=3, max_iter=500)
        regression.fit(encode([record["title"] for record in records]), labels.indices)
        guesses = {
            "Omikuji, rich features": peers.fit_omikuji(matrix, labels)(features(test))[0][:, 0],
            "LinearSVC, rich features": peers.fit_svc(matrix, labels)(features(test))[0][:, 0],
            "The same encoder, logistic regression": regression.predict(encoded_test),
        }
        found = {name: np.mean(guess == truth.indices) for name, guess in guesses.items()}
        for name, (config, background) in runs.items():
            model = train(records, config=config, background=background, **TITLES.options(corpora))
            found[name] = model.evaluate(test)["precision_at_1"]
        print(size, found, file=sys.stderr)
        for name, accuracy in found.items():
            rows.setdefault(name, [name]).append(f"{accuracy:.3f}")
    rewrite(
        "few-labels.md", "accuracy", [["Labelled titles", *(f"{size:,}" for size in SIZES)], *rows.values()]
    )


if __name__ == "__main__":
    main(corpora_argument(__doc__))
