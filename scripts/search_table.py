"""Rewrites the table of docs/search.md: precision at 10 and time per query of each method, and of BM25.

python scripts/search_table.py CORPORA
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import bm25s
import numpy as np
from doc_tables import rewrite
from tasks import TASKS, Task, corpora_argument
from timing import once

import lsinet
from lsinet import readers
from lsinet.features.tokens import name_of
from lsinet.features.words import words
from lsinet.model import Model
from lsinet.records import Record
from lsinet.search import Collection, search
from lsinet.search.api import METHODS

QUERIES, LIMIT = 1000, 10
BM25_SETTINGS = list(product((False, True), (0.5, 1.5), (0.3, 0.75, 1.0)))  # words of names too, k1, b

Finder = Callable[[Record], list[dict[str, Any]]]


def measure(find: Finder, queries: list[Record], classes: dict[str, set[str]]) -> tuple[float, float]:
    """Precision, in which a missing answer is a wrong one, and milliseconds for one query at a time."""
    find(queries[0])  # fills caches, and compiles bm25s's kernels
    seconds, answers = once(lambda: list(map(find, queries)))
    right = sum(
        not classes[hit["id"]].isdisjoint(query.targets)
        for query, hits in zip(queries, answers, strict=True)
        for hit in hits
    )
    return right / LIMIT / len(queries), 1000 * seconds / len(queries)


def tokens(model: Model, record: Record, names: bool) -> list[str]:
    descriptors = [(field, value) for field, values in record.terms.items() for value in values]
    spelt = (word for one in descriptors if names for word in words(name_of(model.schema, *one)))
    return [*(f"={value}" for _, value in descriptors), *spelt]


def bm25_finders(model: Model, records: list[Record]) -> Iterator[Finder]:
    def find(index: bm25s.BM25, names: bool, query: Record) -> list[dict[str, Any]]:
        if not (known := [token for token in tokens(model, query, names) if token in index.vocab_dict]):
            return []
        rows, scores = index.retrieve([known], k=LIMIT, show_progress=False)
        return [{"id": records[row].id} for row in rows[0][scores[0] > 0]]

    texts = {names: [tokens(model, record, names) for record in records] for names in (False, True)}
    for names, k1, b in BM25_SETTINGS:
        index = bm25s.BM25(k1=k1, b=b, backend="numba")
        index.index(texts[names], show_progress=False)
        yield partial(find, index, names)


def columns(task: Task, corpora: Path) -> Iterator[dict[str, tuple[float, float]]]:
    """The results with Mandl's recipe, then with the default model."""
    peer = None
    for config in ("mandl", "default"):
        options = task.options(corpora) | {"config": config, "settings": {"search.cosimir": True}}
        model = lsinet.train(task.path(corpora, "train"), device="cpu", **options)
        tests = list(readers.read(task.records(corpora, "test"), model.schema))
        queries = [tests[row] for row in np.random.default_rng(0).permutation(len(tests))[:QUERIES]]
        records = list(model.store.records(model.classes))
        scored = partial(measure, queries=queries, classes={one.id: set(one.targets) for one in records})
        peer = peer or max(map(scored, bm25_finders(model, records)))
        collection = Collection(model, [{"id": one.id, task.target: one.targets} for one in records])
        finders: dict[str, Finder] = {f"`{name}`": partial(search, model, method=name) for name in METHODS}
        finders["`--collection`"] = collection.search
        yield {"BM25 (`bm25s`)": peer} | {name: scored(find) for name, find in finders.items()}


def main(corpora: Path) -> None:
    found = [column for name in ("eurlex", "tib-domain") for column in columns(TASKS[name], corpora)]
    table = [["Method", *map(", ".join, product(("eurlex", "tib"), ("`mandl`", "default")))]]
    table += [[name, *("{:.3f} ({:.2f} ms)".format(*one[name]) for one in found)] for name in found[0]]
    rewrite("search.md", "search", table)


if __name__ == "__main__":
    main(corpora_argument(__doc__))
