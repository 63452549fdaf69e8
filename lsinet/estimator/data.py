"""The forms that scikit-learn's X and y may take."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import issparse

from lsinet.errors import InputError
from lsinet.features.ragged import each_row
from lsinet.nn.sparse import as_rows
from lsinet.readers.values import strings

LISTS = (list, tuple, set, frozenset, np.ndarray)


class DataError(InputError, ValueError):
    """scikit-learn's tools expect a ValueError."""


def read_x(X: Any) -> tuple[Any, str]:
    """X as the readers take it, and what kind of thing it was."""
    if isinstance(X, str) or not (X.shape[0] if hasattr(X, "shape") else len(X)):
        raise DataError("X must hold one record or more: texts, lists of descriptors, dicts or a data frame.")
    if hasattr(X, "columns"):
        return X, "records"
    if issparse(X) or (isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "biuf"):
        present = as_rows(X).scipy() != 0
        if present.nnz > 0.9 * present.shape[0] * present.shape[1]:
            raise DataError("Nearly every cell of X is filled. Give records × terms, not reduced features.")
        rows = [{"terms": list(map(str, own))} for own in each_row(present)]
        return rows, f"a matrix of {present.shape[1]} terms"
    items = list(X[:, 0] if isinstance(X, np.ndarray) and X.shape[1:] == (1,) else X)
    if all(isinstance(item, Mapping) for item in items):
        return items, "records"
    if any(isinstance(item, LISTS) for item in items):
        if any(isinstance(value, float) for item in items if isinstance(item, LISTS) for value in item):
            raise DataError("Descriptors are text or whole numbers. Give a matrix as a SciPy or NumPy one.")
        return [{"terms": strings(item)} for item in items], "lists of descriptors"
    return [{"text": item} for item in items], "texts"


def fields_of(rows: Any) -> dict[str, Any]:
    """Every field but `id`: those with lists are descriptors, and those with strings text."""
    cells = (
        ((name, value) for name in rows.columns for value in rows[name])
        if hasattr(rows, "columns")
        else (cell for row in rows for cell in row.items())
    )
    kinds = {(str(name), isinstance(value, str)) for name, value in cells if isinstance(value, (str, *LISTS))}
    terms = {name for name, is_text in kinds if not is_text} - {"id"}
    text = {name for name, _ in kinds} - terms - {"id"}
    if not terms | text:
        raise DataError("X has no text and no lists of descriptors. Name its fields with terms= or text=.")
    return {"terms": sorted(terms), "text": sorted(text)}


def is_indicator(y: Any) -> bool:
    """Rows of equal length, 2 or more, that hold only 0 and 1."""
    rows = np.asarray(y, dtype=object)
    return rows.ndim == 2 and rows.shape[1] > 1 and all(value in (0, 1) for value in set(rows.flat))


def is_no_label(value: Any) -> bool:
    is_number = isinstance(value, int | float | np.number | np.bool_)
    return not (isinstance(value, str) or (is_number and float(value).is_integer()))
