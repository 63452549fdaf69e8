import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array, issparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from lsinet import LSINetClassifier

TOPICS = np.arange(60) % 3
LISTS = [[f"topic{t} {word}" for word in "abcde"[n % 4 :]] for n, t in enumerate(TOPICS)]
TEXTS = [" ".join(term.replace(" ", "") for term in own) + f" rare{n}" for n, own in enumerate(LISTS)]
LABELS = np.array(["hops", "Hops", "nan"])[TOPICS]
INDICATOR = np.array([[1, 0, 0, 1], [0, 0, 1, 0], [0, 0, 1, 1]])[TOPICS]
FRAME = pd.DataFrame({"id": TEXTS, "subjects": LISTS, "title": TEXTS, "year": TOPICS}, index=range(60, 0, -1))


def quick(**options):
    return LSINetClassifier("zelikovitz", settings={"held_out.folds": 2, "knn.neighbours": 3}, **options)


def test_the_default_model_in_a_pipeline_and_cross_validation():
    classifier = LSINetClassifier(settings={"network.steps": 20, "held_out.folds": 2})
    pipeline = make_pipeline(FunctionTransformer(np.char.upper), classifier)
    assert cross_val_score(pipeline, TEXTS, LABELS, cv=2).min() > 0.9


def test_after_a_tfidf_step():
    pipeline = make_pipeline(TfidfVectorizer(), quick()).fit(TEXTS[:45], TOPICS[:45] * 5)
    assert pipeline.predict(TEXTS[45:]).tolist() == (TOPICS[45:] * 5).tolist()
    with pytest.raises(ValueError, match="a matrix of 3 terms"):
        pipeline[-1].predict(csr_array(np.eye(3)))


@pytest.mark.parametrize(
    ("X", "options", "fields"),
    [
        (LISTS, {}, (("terms",), ())),
        (pd.Series(TEXTS), {}, ((), ("text",))),
        (FRAME, {}, (("subjects",), ("title",))),
        (FRAME.to_dict("records"), {"terms": "subjects"}, (("subjects",), ())),
    ],
)
def test_kinds_of_records(X, options, fields):
    fitted = quick(**options).fit(X[:45], LABELS[:45])
    assert (fitted.model_.schema.fields.terms, fitted.model_.schema.fields.text) == fields
    assert fitted.score(X[45:], LABELS[45:]) == 1
    assert fitted.predict_proba(X[45:]).sum(1) == pytest.approx(1)


@pytest.mark.parametrize("y", [INDICATOR, csr_array(INDICATOR), pd.DataFrame(INDICATOR)])
def test_an_indicator_matrix_keeps_its_columns(y):
    fitted = quick().fit(TEXTS, y)
    found = fitted.predict(TEXTS)
    assert issparse(found) == issparse(y)
    assert (csr_array(found).toarray() == INDICATOR).all()
    assert ((fitted.predict_proba(TEXTS) > 0.5) == INDICATOR).all()


def test_lists_of_labels_with_background_and_a_pickle():
    y = [[["a", "b"], ["c"], ["b", "d"]][topic] for topic in TOPICS]
    fitted = pickle.loads(pickle.dumps(clone(quick(background=[f"{TEXTS[0]} unseen"] * 3)).fit(TEXTS, y)))
    assert fitted.predict(["topic1c", "qqq"]) == [["c"], []]
    assert "a" in fitted.predict(["unseen"])[0]
    assert fitted.score(TEXTS, y) == 1


def test_a_word_that_no_labelled_record_is_near_gets_no_label():
    fitted = quick(background=["topic0a unseen"] * 3).fit(TEXTS, [[label] for label in TOPICS])
    assert fitted.predict(["unseen"]) == [[]]


def test_a_record_with_nothing_known_gets_the_commonest_label():
    fitted = quick().fit(TEXTS, TOPICS > 0)
    assert fitted.predict(["", None]).tolist() == [True, True]
    assert fitted.predict_proba([""])[0] == pytest.approx([1 / 3, 2 / 3])


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (TEXTS, LABELS[1:], "60 records and y has 59"),
        (TEXTS, TOPICS / 7, "whole numbers"),
        (TEXTS, [None, *LABELS[1:]], "None at position 0.*without gaps"),
        (TEXTS, csr_array(INDICATOR * 2), "only 0 and 1"),
        (np.ones((60, 5)), LABELS, "reduced features"),
        (FRAME[["year"]], LABELS, "terms= or text="),
        ([], [], "one record or more"),
    ],
)
def test_refusals(X, y, message):
    classifier = quick()
    with pytest.raises(ValueError, match=message):
        classifier.fit(X, y)
    with pytest.raises(NotFittedError):
        classifier.predict(TEXTS)


def test_a_field_that_is_y_itself_is_refused(records):
    labels = [record["classes"] for record in records[:50]]
    with pytest.raises(ValueError, match='"classes" of X is y itself'):
        LSINetClassifier().fit(records[:50], labels)
