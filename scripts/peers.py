"""Omikuji (Bonsai) and LinearSVC on scikit-learn's TF-IDF, with plain or rich features."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np
import omikuji
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, hstack
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from tasks import PLACES, Task

Records = list[dict[str, Any]]
Ranker = Callable[[csr_array], tuple[np.ndarray, np.ndarray]]  # classes and scores, records × PLACES


class Features:
    """Plain: whole descriptors or words. Rich: also the parts of headings, and character 5-grams."""

    def __init__(self, task: Task, names: dict[str, str], rich: bool) -> None:
        def text(record: dict[str, Any]) -> str:
            described = (names.get(term, term).replace("_", " ") for term in record.get(task.terms, ()))
            return " ".join([*described, *(record.get(field) or "" for field in task.text)]).lower()

        def descriptors(record: dict[str, Any]) -> list[str]:
            found = record[task.terms]
            return [*found, *(f"-{part}" for term in found if rich for part in term.split(" -- "))]

        kinds: list[dict[str, Any]] = [{"analyzer": descriptors} if task.terms else {"preprocessor": text}]
        if rich:
            kinds.append({"preprocessor": text, "analyzer": "char_wb", "ngram_range": (5, 5), "min_df": 3})
        self.parts = [TfidfVectorizer(sublinear_tf=True, dtype=np.float32, **kind) for kind in kinds]

    def __call__(self, records: Records, fit: bool = False) -> csr_array:
        parts = [part.fit_transform(records) if fit else part.transform(records) for part in self.parts]
        return csr_array(normalize(hstack(parts, format="csr"))).sorted_indices()


def fit_omikuji(matrix: csr_array, labels: csr_array) -> Ranker:
    """It trains only from a text file. Arrow writes that, so that formatting hardly counts against it."""
    values = pa.array(matrix.data.round(5)).cast("string")
    cells = pc.binary_join_element_wise(pa.array(matrix.indices).cast("string"), values, ":")
    rows = pc.binary_join(pa.ListArray.from_arrays(matrix.indptr, cells), " ")
    classes = pc.binary_join(
        pa.ListArray.from_arrays(labels.indptr, pa.array(labels.indices).cast("string")), ","
    )
    lines = pc.binary_join_element_wise(classes, rows, " ").filter(np.diff(matrix.indptr) > 0).to_pylist()
    settings = omikuji.Model.default_hyper_param()
    settings.cluster_balanced, settings.cluster_k, settings.max_depth = False, 100, 3
    with NamedTemporaryFile("w") as file:
        file.write(f"{len(lines)} {matrix.shape[1]} {labels.shape[1]}\n" + "\n".join(lines))
        file.flush()
        model = omikuji.Model.train_on_data(file.name, settings)

    def rank(queries: csr_array) -> tuple[np.ndarray, np.ndarray]:
        found = np.tile([-1.0, 0.0], (queries.shape[0], PLACES, 1))
        for row, (start, end) in enumerate(zip(queries.indptr, queries.indptr[1:], strict=False)):
            terms = zip(queries.indices[start:end].tolist(), queries.data[start:end].tolist(), strict=True)
            best = model.predict(list(terms), top_k=PLACES)
            found[row, : len(best)] = best
        return found[..., 0].astype(int), found[..., 1]

    return rank


def fit_svc(matrix: csr_array, labels: csr_array) -> Ranker:
    def one(column: np.ndarray) -> np.ndarray:
        if not column.any():
            return np.append(np.zeros(matrix.shape[1]), -9)
        model = LinearSVC(C=0.5).fit(matrix, column)
        return np.append(model.coef_, model.intercept_)

    matrix = matrix.astype(float)
    with ThreadPoolExecutor(cpu_count()) as pool:
        weights = np.stack(list(pool.map(one, labels.T.toarray())), 1)

    def rank(queries: csr_array) -> tuple[np.ndarray, np.ndarray]:
        scores = queries @ weights[:-1] + weights[-1]
        best = np.argsort(-scores, axis=1)[:, :PLACES]
        return best, np.take_along_axis(scores, best, 1)

    return rank


def assign(scores: np.ndarray, threshold: float) -> np.ndarray:
    """The best class, and any other that reaches the threshold."""
    return (scores >= threshold) | (np.arange(PLACES) == 0)
