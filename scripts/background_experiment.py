"""Tests the conclusion of Zelikovitz and Marquez on tib-titles, and rewrites docs/background.md's tables.

python scripts/background_experiment.py CORPORA [sweeps | breadth | memory]...
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from doc_tables import Table, rewrite
from timing import once, peak_gigabytes

from lsinet import readers
from lsinet.background import Study
from lsinet.background.sweep import splits, sweep
from lsinet.background.trials import Trials
from lsinet.config import load_config
from lsinet.features.closeness import Closeness
from lsinet.features.tfidf import TfIdf
from lsinet.records import Record
from lsinet.writers.rows import to_json

SIZES, SEEDS, UNRELATED = (300, 1900), 5, 10_000
SHOWN = [("closest", (10, 30, 50, 70, 100)), ("covering", (10, 30, 50, 70, 90))]


def related(corpora: Path) -> Study:
    folder, config = corpora / "tib-titles", load_config("zelikovitz", {"lsi.solver": "auto"})
    files = folder / "train-2400.jsonl.gz", folder / "background.jsonl.gz"
    return Study.read(*files, config, text="title", target="domain")


def pieces_of(path: Path, study: Study, most: int | None = None) -> list[Record]:
    return list(islice(readers.read(path, study.schema, role="background"), most))


def sweeps(corpora: Path) -> Table:
    study = related(corpora)
    novels = pieces_of(corpora / "gutenberg" / "train.jsonl.gz", study, UNRELATED)
    backgrounds = {"Related": study.background, "Unrelated": novels, "Both": study.background + novels}
    subsets = [("none", 0), *((method, percent) for method, percents in SHOWN for percent in percents)]
    table = [["Subset"], *([f"{method} {percent}%" if percent else method] for method, percent in subsets)]
    for name, pieces in backgrounds.items():
        found = sweep(replace(study, background=pieces), SIZES, SEEDS)
        print(f"{name}: {found['recommendation']['text']}")
        rows = {(r["training_records"], r["method"], r["subset"]): r for r in found["sweep"]["results"]}
        for size in SIZES:
            table[0].append(f"{name}, {size:,}")
            for line, subset in zip(table[1:], subsets, strict=True):
                row = rows[size, *subset]
                line.append(f"{100 * row['accuracy']:.1f} ± {100 * row['spread']:.1f} ({row['pieces']:,})")
    return table


def breadth(corpora: Path) -> Table:
    """Pieces near many training records against pieces near few, which the nested subsets cannot part."""
    study = related(corpora)
    abstracts, count = len(study.background), len(study.training)
    study.background += pieces_of(corpora / "gutenberg" / "train.jsonl.gz", study)
    trials, found = Trials(study), dict[str, list[list[float]]]()
    for seed, (pool, held) in enumerate(islice(splits(trials, 0), SEEDS)):
        rows = pool[: SIZES[0]]
        tokens = study.tokens.take(np.concatenate([rows, count + np.arange(abstracts)]))
        _, terms = TfIdf.fit(tokens, study.config.features, study.schema)
        own, pieces = terms[: len(rows)], terms[len(rows) :]
        everything = Closeness.of(own, pieces)
        classes = np.array([study.training[row].targets[0] for row in rows])
        names, sizes = np.unique(classes, return_counts=True)
        broad = np.argsort(-everything.pieces)
        narrow = np.argsort(-Closeness.of(own[classes == names[sizes.argmax()]], pieces).pieces)
        choices = {
            "None": broad[:0],
            "1,000 abstracts closest to any training record": broad[:1000],
            "1,000 closest to the commonest class": narrow[:1000],
            "3,000 closest to the commonest class": narrow[:3000],
            "1,000 at random": np.random.default_rng(seed).permutation(abstracts)[:1000],
            "1,000 furthest from the training records": broad[-1000:],
            f"All {len(study.background) - abstracts:,} Gutenberg titles": np.arange(
                abstracts, len(study.background)
            ),
        }
        for name, chosen in choices.items():
            near = trials.closeness(rows, chosen).records if len(chosen) else np.zeros(1)
            accuracy = trials.hits(rows, chosen, held, seed).mean()
            found.setdefault(name, []).append([float(np.median(near)), 100 * accuracy])
    table = [["Background", "Median cosine of a training record", "Accuracy"]]
    for name, runs in found.items():
        cosine, accuracy = np.mean(runs, 0)
        table.append([name, f"{cosine:.2f}", f"{accuracy:.1f} ± {np.std(runs, 0, ddof=1)[1]:.1f}"])
    return table


def memory(corpora: Path) -> Table:
    study = related(corpora)
    titles = pieces_of(corpora / "tib" / "train.jsonl.gz", study)
    titles += pieces_of(corpora / "gutenberg" / "train.jsonl.gz", study)
    backgrounds = {"titles": titles[10_000:110_000], "abstracts (10,000, ten times)": study.background * 10}
    table = [["10,000 training titles against", "Seconds", "Peak memory"]]
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "training.jsonl"), Path(folder, "background.jsonl")
        _write(files[0], titles[:10_000])
        for name, pieces in backgrounds.items():
            _write(files[1], pieces)
            seconds, peak = _measured(["background", *map(str, files), "--text", "title", "--json"])
            table.append([f"{len(pieces):,} {name}", f"{seconds:.0f}", f"{peak:.2f} GB"])
    return table


def _write(path: Path, records: Iterable[Record]) -> None:
    path.write_bytes("".join(to_json(record.text) + "\n" for record in records).encode())


def _measured(arguments: list[str]) -> tuple[float, float]:
    """Seconds, and peak gigabytes."""
    code = "from lsinet.cli import main; main(standalone_mode=False); print(open('/proc/self/status').read())"
    seconds, printed = once(
        lambda: subprocess.check_output([sys.executable, "-c", code, *arguments], text=True)
    )
    return seconds, peak_gigabytes(printed)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (memory, sweeps, breadth)}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(parts):
        sys.exit(__doc__)
    for part in sys.argv[2:] or parts:
        rewrite("background.md", part, parts[part](Path(sys.argv[1])))
