"""The benchmark's tasks, and their records as plain dicts."""

import gzip
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PLACES = 10  # suggestions for each record


@dataclass(frozen=True)
class Task:
    folder: str
    target: str
    terms: str = ""
    text: tuple[str, ...] = ()
    vocabulary: str = ""  # the field that the folder has a TSV of names for

    def path(self, corpora: Path, part: str) -> Path:
        return corpora / self.folder / f"{part}.jsonl.gz"

    def options(self, corpora: Path) -> dict[str, Any]:
        """For `lsinet.train`."""
        vocabulary = {self.vocabulary: self._names_file(corpora)} if self.vocabulary else None
        return {"terms": self.terms or (), "text": self.text, "target": self.target, "vocabulary": vocabulary}

    def records(self, corpora: Path, part: str) -> list[dict[str, Any]]:
        """Those that have a target and some input."""
        with gzip.open(self.path(corpora, part)) as file:
            found = map(json.loads, file)
            return [
                one for one in found if one.get(self.target) and any(map(one.get, (self.terms, *self.text)))
            ]

    def descriptor_names(self, corpora: Path) -> dict[str, str]:
        if not self.terms or self.terms != self.vocabulary:
            return {}
        return dict(line.split("\t") for line in self._names_file(corpora).read_text("utf-8").splitlines())

    def _names_file(self, corpora: Path) -> Path:
        return corpora / self.folder / f"{self.vocabulary}.tsv"


TASKS = {
    "eurlex": Task("eurlex", "subject", terms="eurovoc"),
    "gutenberg": Task("gutenberg", "lcc", terms="lcsh"),
    "tib-domain": Task("tib", "domain", terms="gnd", vocabulary="gnd"),
    "tib-bk": Task("tib", "bk", terms="gnd", vocabulary="gnd"),
    "abstracts-domain": Task("tib-abstracts", "domain", text=("title", "text")),
    "titles-gnd": Task("tib", "gnd", text=("title",), vocabulary="gnd"),
}


def corpora_argument(usage: str) -> Path:
    if len(sys.argv) != 2:
        sys.exit(usage)
    return Path(sys.argv[1])
