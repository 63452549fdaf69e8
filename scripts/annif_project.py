"""An Annif project with the Omikuji backend, trained on one of the benchmark's tasks."""

import os
import subprocess
from pathlib import Path
from typing import Any

from tasks import TASKS

PROJECT = """[{name}]
language=en
vocab={name}
analyzer=simple
backend=omikuji
cluster_balanced=False
cluster_k=100
max_depth=3
"""
PUNKT = ("abbrev_types.txt", "collocations.tab", "ortho_context.tab", "sent_starters.txt")


def text_of(name: str, record: dict[str, Any]) -> str:
    """A descriptor's id is one token, Annif's fastest way to read it."""
    task = TASKS[name]
    parts = [*record.get(task.terms, ()), *(record.get(field) or "" for field in task.text)]
    return " ".join(" ".join(parts).split())


def train_annif(environment: Path, name: str, records: list[dict[str, Any]], place: Path) -> Path:
    """Annif's command, which finds the project when run in `place`. Empty files stand in for NLTK's data."""
    os.environ["NLTK_DATA"] = str(place)
    punkt = place / "tokenizers/punkt_tab/english"
    punkt.mkdir(parents=True)
    for file in PUNKT:
        (punkt / file).touch()
    target = TASKS[name].target
    labels = sorted({label for record in records for label in record[target]})
    uris = {label: f"<http://example.org/{number}>" for number, label in enumerate(labels)}
    rows = (f"{text_of(name, one)}\t{' '.join(uris[label] for label in one[target])}\n" for one in records)
    (place / "train.tsv").write_text("".join(rows), "utf-8")
    (place / "classes.tsv").write_text("".join(f"{uri}\t{label}\n" for label, uri in uris.items()), "utf-8")
    (place / "projects.cfg").write_text(PROJECT.format(name=name))
    annif = environment / "bin/annif"
    for command in (f"load-vocab -L en {name} classes.tsv", f"train {name} train.tsv"):
        subprocess.run([annif, *command.split()], cwd=place, check=True, capture_output=True)
    return annif
