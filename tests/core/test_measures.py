"""Each measure against scikit-learn or a case worked by hand."""

import numpy as np
import pytest
from pytest import approx
from scipy.sparse import csr_array
from scipy.stats import bootstrap
from sklearn import metrics

from lsinet.evaluation import measures
from lsinet.evaluation.decision import Rule, best_rule, rule_for_precision
from lsinet.evaluation.ranking import Ranking
from lsinet.evaluation.summary import Assessment
from lsinet.schema import Fields, Schema


def ranking(classes, scores, truth):
    return Ranking(np.array(classes), np.array(scores, np.float32), csr_array(np.array(truth, np.float32)))


def ranked(scores, truth):
    order = np.argsort(-scores, axis=1)
    return ranking(order, np.take_along_axis(scores, order, 1), truth)


@pytest.fixture(scope="module")
def drawn():
    """Calibrated scores, and the truth drawn from them."""
    random = np.random.default_rng(0)
    scores = random.random((600, 12)) ** 3
    truth = random.random(scores.shape) < scores
    return scores[truth.any(1)], truth[truth.any(1)]


def test_measures_agree_with_scikit_learn(drawn):
    scores, truth = drawn
    found, made = ranked(scores, truth), scores >= 0.5
    places = (-scores).argsort(1).argsort(1)
    assert measures.scores(found, Rule(0.5).assign(found.classes, found.scores), 12) == approx(
        {
            "mapping_recognition": metrics.recall_score(truth, made, average="micro"),
            "non_mapping_recognition": metrics.recall_score(~truth, ~made, average="micro"),
            "overall_recognition": 1 - metrics.hamming_loss(truth, made),
            "errors_per_document": 12 * metrics.hamming_loss(truth, made),
            "micro_precision": metrics.precision_score(truth, made, average="micro"),
            "micro_f1": metrics.f1_score(truth, made, average="micro"),
            "macro_f1": metrics.f1_score(truth, made, average="macro"),
            "precision_at_1": metrics.precision_score(truth, places < 1, average="samples"),
            "ndcg_at_5": metrics.ndcg_score(truth, scores, k=5),
            "f1_at_5": metrics.f1_score(truth, places < 5, average="samples"),
        }
    )


def test_intervals_agree_with_scipys_bootstrap(drawn):
    scores, truth = drawn
    found, made = ranked(scores, truth), scores >= 0.5
    expected = bootstrap(
        ((made & truth).sum(1), made.sum(1) + truth.sum(1)),
        lambda right, both, axis: 2 * right.sum(axis) / both.sum(axis),
        paired=True,
        method="percentile",
        n_resamples=2000,
        rng=0,
    )
    ours = measures.intervals(found, found.scores >= 0.5, 12)["micro_f1"]
    assert ours == approx(list(expected.confidence_interval), abs=0.004)


def test_calibration_error_weighs_bins_and_skips_records_without_a_suggestion():
    found = ranking([[0], [0], [0], [-1]], [[1.0], [0.9], [0.25], [0]], [[1, 0], [0, 1], [0, 1], [1, 0]])
    error, bins = measures.calibration(found)
    assert error == approx((2 * abs(0.95 - 0.5) + 0.25) / 3)
    assert bins == [
        approx({"records": 1, "score": 0.25, "accuracy": 0}),
        approx({"records": 2, "score": 0.95, "accuracy": 0.5}),
    ]


def test_a_sibling_earns_its_ancestors():
    lineage = [{"rose", "plants"}, {"oak", "trees", "plants"}]
    found = ranking([[0]], [[0.9]], [[0, 1]])
    assert measures.hierarchical(found, found.scores > 0, lambda n: frozenset(lineage[n])) == approx(
        {"hierarchical_precision": 1 / 2, "hierarchical_recall": 1 / 3}
    )


def test_a_summary_worked_by_hand():
    """Class d has no training record, and e is in the vocabulary alone."""
    found = ranking(
        [[0, 1], [1, 2], [-1, -1]],
        [[0.9, 0.6], [0.8, 0.1], [0, 0]],
        [[1, 0, 0, 0, 0], [0, 1, 1, 0, 0], [0, 0, 0, 1, 0]],
    )
    copies, examples = np.array([True, False, False]), np.array([100, 10, 9, 0, 0])
    summary = Assessment(
        found,
        [*"xyz"],
        [""] * 3,
        copies,
        [*"abcde"],
        examples,
        110,
        Schema(Fields()),
        Rule(0.5),
        0.9,
        Rule(0.7),
    ).summary()
    expected = {
        "records": 3,
        "classes": 4,
        "mapping_recognition": 2 / 4,
        "non_mapping_recognition": 7 / 8,
        "overall_recognition": 9 / 12,
        "errors_per_document": 1,
        "micro_f1": 4 / 7,
        "macro_f1": (1 + 2 / 3) / 4,
        "precision_at_1": 2 / 3,
        "ndcg_at_5": 2 / 3,
        "f1_at_5": (2 / 3 + 1) / 3,
        "records_in_training": 1,
    }
    assert {key: summary[key] for key in expected} == approx(expected)
    nothing, commonest = summary["baselines"]["nothing"], summary["baselines"]["commonest"]
    assert (nothing["overall_recognition"], nothing["micro_f1"]) == approx((8 / 12, 0))
    assert (commonest["micro_f1"], commonest["precision_at_1"]) == approx((2 / 7, 1 / 3))
    assert summary["without_training_records"]["micro_f1"] == approx(2 / 4)
    assert summary["automatic"] == approx(
        {"target_precision": 0.9, "share_of_records": 2 / 3, "precision": 1}
    )
    assert {name: band["micro_f1"] for name, band in summary["by_frequency"].items()} == approx(
        {"unseen": 0, "rare": 0, "medium": 2 / 3, "common": 1}
    )
    figure_3 = [(row["id"], row["training_examples"], row["recognition"]) for row in summary["per_class"]]
    assert figure_3 == [("a", 100, 1), ("b", 10, 1), ("c", 9, 0), ("d", 0, 0)]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (Rule(0.5), [[1, 1], [0, 0], [0, 0]]),
        (Rule(0.5, at_least_one=True), [[1, 1], [1, 0], [0, 0]]),
        (Rule(0.5, at_most_one=True), [[1, 0], [0, 0], [0, 0]]),
        (Rule(0), [[1, 1], [1, 1], [0, 0]]),
    ],
)
def test_rules_never_assign_padding(rule, expected):
    classes, scores = np.array([[0, 1], [0, 1], [-1, -1]]), np.array([[0.9, 0.5], [0.3, 0.1], [0, 0]])
    assert rule.assign(classes, scores).tolist() == expected


def test_the_rule_is_chosen_by_f1_and_not_by_overall_recognition():
    """Assigning nothing would make fewer errors here."""
    truth = [[1, 0, 0]] * 4 + [[0, 0, 1]] * 6
    found = ranking([[0, 1]] * 10, [[0.4, 0.1]] * 10, truth)
    assert best_rule(found, at_most_one=False).assign(found.classes, found.scores).tolist() == [[1, 0]] * 10


@pytest.mark.parametrize("precision", [0.6, 0.8, 0.9])
def test_a_threshold_reaches_its_precision_without_waste(drawn, precision):
    scores, truth = drawn
    rule = rule_for_precision(ranked(scores, truth), precision)
    assert precision <= truth[scores >= rule.threshold].mean() < precision + 0.03


def test_equal_scores_are_taken_together_or_not_at_all():
    found = ranking([[0]] * 100, [[0.9]] * 100, [[1, 0]] * 60 + [[0, 1]] * 40)
    assert rule_for_precision(found, 0.9).threshold > 1
