"""lsinet and its peers on the same splits, with one scorer. Rewrites three tables of docs/benchmarks.md.

python scripts/bench_accuracy.py CORPORA
"""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, mean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from doc_tables import rewrite
from scipy.sparse import csr_array
from sklearn.preprocessing import MultiLabelBinarizer
from tasks import PLACES, TASKS, Task, corpora_argument
from timing import alone, once, peak_gigabytes

from lsinet.evaluation import measures
from lsinet.evaluation.ranking import Ranking

TIMED = "Omikuji rich"
SVC_CLASSES = 250  # one model for each class is too slow beyond this


@dataclass
class Trial:
    scores: dict[str, float]
    train_seconds: float
    suggest_seconds: float
    gigabytes: float = 0.0


def label_matrices(task: Task, *parts: list[dict[str, Any]]) -> tuple[list[str], list[csr_array]]:
    targets = [[record[task.target] for record in part] for part in parts]
    binariser = MultiLabelBinarizer(sparse_output=True).fit(values for part in targets for values in part)
    return list(binariser.classes_), [csr_array(binariser.transform(part)) for part in targets]


def score(ranking: Ranking, assigned: np.ndarray) -> dict[str, float]:
    return measures.scores(ranking, assigned & (ranking.classes >= 0), ranking.truth.shape[1])


def run_lsinet(task: Task, corpora: Path) -> Trial:
    from lsinet.training import train

    with TemporaryDirectory() as out:
        data, options = task.path(corpora, "train"), task.options(corpora)
        train_seconds, model = once(lambda: train(data, out=out, device="cpu", **options))
    gigabytes = peak_gigabytes()
    test = task.records(corpora, "test")
    suggest_seconds, results = once(lambda: model.suggest(test, PLACES))

    ids, (_, truth) = label_matrices(task, [{task.target: model.classes.ids}], test)
    numbers, found = (
        {name: number for number, name in enumerate(ids)},
        np.tile([-1.0, 0, 0], (len(test), PLACES, 1)),
    )
    for row, result in zip(found, results, strict=True):
        for place, one in enumerate(result["suggestions"]):
            row[place] = numbers[one["id"]], one["score"], one["assigned"]
    ranking = Ranking(found[..., 0].astype(int), found[..., 1], truth)
    precise = model.rule_for(precision=0.9).assign(ranking.classes, ranking.scores)
    scores = score(ranking, found[..., 2] > 0) | {
        "calibration_error": measures.calibration(ranking)[0],
        "automatic": float(precise.any(1).mean()),
        "automatic_precision": score(ranking, precise)["micro_precision"],
    }
    return Trial(scores, train_seconds, suggest_seconds, gigabytes)


def run_peer(task: Task, corpora: Path, name: str) -> Trial:
    """The threshold comes from a second fit without a tenth of the records, which is not timed."""
    import peers

    for stream in (1, 2):  # Omikuji logs every step
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    fit = peers.fit_omikuji if name.startswith("Omikuji") else peers.fit_svc
    test = task.records(corpora, "test")

    def train() -> tuple[peers.Features, csr_array, csr_array, csr_array, peers.Ranker]:
        records = task.records(corpora, "train")
        features = peers.Features(task, task.descriptor_names(corpora), name.endswith("rich"))
        matrix, (_, (labels, truth)) = features(records, fit=True), label_matrices(task, records, test)
        return features, matrix, labels, truth, fit(matrix, labels)

    train_seconds, (features, matrix, labels, truth, rank) = once(train)
    suggest_seconds, ranking = once(lambda: Ranking(*rank(features(test)), truth))

    held = np.random.default_rng(0).random(matrix.shape[0]) < 0.1
    tenth = Ranking(*fit(matrix[~held], labels[~held])(matrix[held]), labels[held])
    thresholds = np.quantile(tenth.scores[:, 1:], np.linspace(0.6, 1, 201))
    best = max(thresholds, key=lambda value: score(tenth, peers.assign(tenth.scores, value))["micro_f1"])
    return Trial(score(ranking, peers.assign(ranking.scores, best)), train_seconds, suggest_seconds)


def write_tables(trials: dict[str, dict[str, Trial]]) -> None:
    keys, names = ("micro_f1", "ndcg_at_5"), list(next(iter(trials.values())))
    accuracy = [["Task", *names, "Lead, points"]]
    calibration = [["Task", "Calibration error", "Records classed at `--precision 0.9`", "Their precision"]]
    speed = [["Task", "Train, s", "Omikuji, s", "Ratio", "Peak GB", "Suggest, s", "Omikuji, s", "Ratio"]]
    leads, ratios = [], []
    for task, found in trials.items():
        ours, theirs = found["lsinet"], found[TIMED]
        others = [trial for name, trial in found.items() if name != "lsinet"]
        leads.append([100 * (ours.scores[key] - max(one.scores[key] for one in others)) for key in keys])
        cells = [
            " / ".join(f"{found[name].scores[key]:.3f}" for key in keys) if name in found else ""
            for name in names
        ]
        accuracy.append([task, *cells, " / ".join(f"{lead:+.1f}" for lead in leads[-1])])
        error, share, precision = (
            ours.scores[key] for key in ("calibration_error", "automatic", "automatic_precision")
        )
        calibration.append([task, f"{error:.3f}", f"{share:.0%}", f"{precision:.3f}"])
        times = [(ours.train_seconds, theirs.train_seconds), (ours.suggest_seconds, theirs.suggest_seconds)]
        ratios.append([other / own for own, other in times])
        train, suggest = ([f"{own:.2f}", f"{other:.2f}", f"{other / own:.1f}×"] for own, other in times)
        speed.append([task, *train, f"{ours.gigabytes:.1f}", *suggest])
    accuracy.append(
        ["Mean", *[""] * len(names), " / ".join(f"{mean(one):+.1f}" for one in zip(*leads, strict=True))]
    )
    train_ratio, suggest_ratio = (f"{geometric_mean(one):.2f}×" for one in zip(*ratios, strict=True))
    speed.append(["Geometric mean", "", "", train_ratio, "", "", "", suggest_ratio])
    for name, table in (("accuracy", accuracy), ("calibration", calibration), ("speed", speed)):
        rewrite("benchmarks.md", name, table)


def main(corpora: Path) -> None:
    trials = {}
    for name, task in TASKS.items():
        classes = len(label_matrices(task, task.records(corpora, "train"))[0])
        methods = ["Omikuji", "LinearSVC"] if classes < SVC_CLASSES else ["Omikuji"]
        trials[name] = {"lsinet": alone(run_lsinet, task, corpora)}
        for peer in (f"{method} {features}" for method in methods for features in ("plain", "rich")):
            trials[name][peer] = alone(run_peer, task, corpora, peer)
        print(name, trials[name], file=sys.stderr)
    write_tables(trials)


if __name__ == "__main__":
    main(corpora_argument(__doc__))
