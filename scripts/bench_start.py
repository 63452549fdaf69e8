"""Times whole processes: `lsinet suggest` for one record beside `annif suggest`, and `--help`.

python scripts/bench_start.py CORPORA ANNIF_ENVIRONMENT [TASK...]
"""

import compileall
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from annif_project import text_of, train_annif
from doc_tables import rewrite
from tasks import TASKS
from timing import once

import lsinet

RUNS = 7
LSINET = Path(sys.executable).with_name("lsinet")


def seconds(command: list[Any], place: Path, text: str) -> float:
    taken, done = once(
        lambda: subprocess.run(command, cwd=place, input=text.encode(), check=True, capture_output=True)
    )
    if not done.stdout.strip() or b'"suggestions": []' in done.stdout:
        raise SystemExit(f"{command[0]} suggested nothing.")
    return taken


def compared(title: str, commands: list[list[Any]], place: Path, text: str = "") -> list[str]:
    """Medians. The commands take turns, after a first run each that fills the caches."""
    times = [[seconds(command, place, text) for command in commands] for _ in range(1 + RUNS)]
    ours, theirs = np.median(times[1:], axis=0)
    return [title, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}×"]


def one_record(corpora: Path, environment: Path, name: str, place: Path) -> list[str]:
    task = TASKS[name]
    train, record = task.records(corpora, "train"), task.records(corpora, "test")[0]
    annif, text = train_annif(environment, name, train, place), text_of(name, record)
    lsinet.train(train, **task.options(corpora)).save(place / name)
    given = [f"--term={term}" for term in record[task.terms]] if task.terms else [f"--query={text}"]
    commands = [[LSINET, "suggest", name, *given], [annif, "suggest", name]]
    return compared(f"`suggest`, {name}", commands, place, text)


def main(corpora: str, environment: str, *names: str) -> None:
    compileall.compile_dir(Path(lsinet.__file__).parent, quiet=1)  # as pip has done for Annif
    annif, table = Path(environment).absolute(), [["Command", "lsinet, s", "Annif, s", "Ratio"]]
    for name in names or ("eurlex", "tib-bk", "titles-gnd"):
        with TemporaryDirectory() as place:
            table.append(one_record(Path(corpora), annif, name, Path(place)))
    table.append(compared("`--help`", [[LSINET, "--help"], [annif / "bin/annif", "--help"]], Path()))
    rewrite("benchmarks.md", "start", table)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
