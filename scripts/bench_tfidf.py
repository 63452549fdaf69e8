"""Times text to TF-IDF beside scikit-learn's `TfidfVectorizer`. Rewrites a table of docs/benchmarks.md.

python scripts/bench_tfidf.py CORPORA

Each side starts from text in memory: scikit-learn from one string a record, lsinet from its records, whose
fields it weighs apart. "Words" keeps every word on both sides. "Rich" is lsinet's default, against words and
`char_wb` grams of the same length; lsinet also counts pairs of words there, and scikit-learn does not.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from doc_tables import rewrite
from scipy.sparse import hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from tasks import corpora_argument
from timing import timed

from lsinet import readers
from lsinet.config import FeatureConfig
from lsinet.features.tfidf import TfIdf
from lsinet.features.tokens import tokenise
from lsinet.features.words import GRAM_LENGTH
from lsinet.records import Record
from lsinet.schema import Fields, Schema

INPUTS = {  # the folder, the file to fit on, and the fields; the folder's test file is transformed
    "abstracts": ("tib-abstracts", "train", ("title", "text")),
    "titles": ("tib", "train", ("title",)),
    "few titles": ("tib-titles", "train-2400", ("title",)),
}
SECONDS = 1.5  # each step is repeated until it has run this long


def seconds(work: Callable[[], object]) -> float:
    return timed(work, seconds=SECONDS)[0]


def time_sklearn(train: list[Record], test: list[Record], rich: bool) -> tuple[float, float]:
    grams = {"analyzer": "char_wb", "ngram_range": (GRAM_LENGTH, GRAM_LENGTH), "min_df": 3}
    kinds = [{}, grams] if rich else [{}]
    parts = [TfidfVectorizer(sublinear_tf=True, dtype=np.float32, **kind) for kind in kinds]

    def run(step: Callable[..., object], records: list[Record]) -> float:
        texts = [" ".join(record.text.values()) for record in records]
        if rich:
            return seconds(lambda: normalize(hstack([step(part, texts) for part in parts]), copy=False))
        return seconds(lambda: step(parts[0], texts))

    return run(TfidfVectorizer.fit_transform, train), run(TfidfVectorizer.transform, test)


def time_lsinet(train: list[Record], test: list[Record], rich: bool, schema: Schema) -> tuple[float, float]:
    config = FeatureConfig() if rich else FeatureConfig(grams=0, pairs=0)

    def fit() -> TfIdf:
        return TfIdf.fit(tokenise(train, schema, False), config, schema, len(train) if rich else None)[0]

    tfidf = fit()
    tfidf.transform(tokenise(test[:1], schema, False))  # builds the dictionary, as loading a model does
    return seconds(fit), seconds(lambda: tfidf.transform(tokenise(test, schema, False)))


def measure(corpora: Path, name: str, rich: bool) -> list[list[str]]:
    folder, part, fields = INPUTS[name]
    schema, threads = Schema(Fields(text=fields)), torch.get_num_threads()
    train, test = (list(readers.read(corpora / folder / f"{one}.jsonl.gz", schema)) for one in (part, "test"))
    theirs, ours = time_sklearn(train, test, rich), time_lsinet(train, test, rich, schema)
    torch.set_num_threads(1)
    alone = time_lsinet(train, test, rich, schema)
    torch.set_num_threads(threads)
    steps = (f"fit {len(train):,}", f"transform {len(test):,}")
    kind = "rich" if rich else "words"
    return [
        [name, kind, step, f"{peer:.3f}", f"{own:.3f}", f"{peer / own:.1f}×", f"{peer / one:.1f}×"]
        for step, peer, own, one in zip(steps, theirs, ours, alone, strict=True)
    ]


def main(corpora: Path) -> None:
    table = [["Text", "Terms", "Step", "scikit-learn, s", "lsinet, s", "Speed", "Speed on one thread"]]
    table += [row for name in INPUTS for rich in (False, True) for row in measure(corpora, name, rich)]
    rewrite("benchmarks.md", "tfidf", table)


if __name__ == "__main__":
    main(corpora_argument(__doc__))
