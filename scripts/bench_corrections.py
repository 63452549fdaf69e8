"""What corrections do for other records, on eurlex. Rewrites the table of docs/workbench.md.

python scripts/bench_corrections.py CORPORA
"""

import random
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from doc_tables import rewrite
from tasks import TASKS, corpora_argument

import lsinet
from lsinet.model import Model

TRAINED, STEPS = 12_000, (300, 3000)


def f1(model: Model, test: list[dict[str, Any]], new: set[str]) -> list[str]:
    """Micro-F1 of the classes that the model was trained on, and of the new ones."""
    results = enumerate(model.suggest(test))
    made = {(row, one["id"]) for row, result in results for one in result["suggestions"] if one["assigned"]}
    true = {(row, name) for row, record in enumerate(test) for name in record["subject"]}
    right, both = (Counter(name in new for _, name in pairs) for pairs in (made & true, [*made, *true]))
    return [f"{2 * right[is_new] / both[is_new]:.3f}" for is_new in (False, True)]


def main(corpora: Path) -> None:
    records, test = (TASKS["eurlex"].records(corpora, part) for part in ("train", "test"))
    random.Random(0).shuffle(records)
    ranked = Counter(name for record in records for name in record["subject"]).most_common()
    new = {name for name, _ in ranked[20:120:10]}
    first = [one | {"subject": [n for n in one["subject"] if n not in new]} for one in records[:TRAINED]]
    with TemporaryDirectory() as out:
        options: dict[str, Any] = {"terms": "eurovoc", "target": "subject", "out": out}
        model = lsinet.train(first, **options)
        table = [["Model", "Known classes", "New classes"], ["As trained", *f1(model, test, new)]]
        for count in STEPS:
            model.learn(records[TRAINED : TRAINED + count])
            table.append([f"After {count:,} corrections", *f1(model, test, new)])
        table.append(["Trained again, with them", *f1(lsinet.train(first, **options), test, new)])
    rewrite("workbench.md", "corrections", table)


if __name__ == "__main__":
    main(corpora_argument(__doc__))
