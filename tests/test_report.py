from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import precision_score, recall_score

import lsinet
from lsinet.evaluation.decision import Rule
from lsinet.evaluation.ranking import Ranking
from lsinet.report import findings
from lsinet.report.chart import Axis
from lsinet.report.evaluation import write_report
from lsinet.vocabulary import Vocabulary

MARKUP = '<script>alert("x")</script>'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], {}, ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        for name, value in attributes:
            self.attributes.setdefault(name, []).append(value)

    def handle_data(self, data):
        self.text += data


def test_the_page_holds_the_scores_and_loads_nothing(
    cli, model, model_folder, records, write_jsonl, tmp_path
):
    test = [record | {"title": MARKUP, "classes": [MARKUP]} for record in records[1500:1600]] + records[1490:]
    cli("evaluate", model_folder, write_jsonl(tmp_path / "t.jsonl", test), "--report", tmp_path / "a.html")
    page, scores = Page(tmp_path / "a.html"), model.evaluate(test)
    assert f"{scores['mapping_recognition']:.1%}" in page.text
    assert f"{scores['baselines']['nothing']['overall_recognition']:.2%}" in page.text
    assert "10 of these records were also in the training data" in page.text
    assert page.tags.count("figure") == page.attributes["role"].count("img") == 3
    assert page.tags.count("circle") > len(scores["per_class"])
    assert MARKUP in page.text
    assert "script" not in page.tags
    assert not {"src", "href"} & set(page.attributes)
    assert "url(" not in page.text


def test_held_out_records_and_no_input_replaced(cli, model_folder, tmp_path):
    cli("evaluate", model_folder, "--report", tmp_path / "a.html")
    assert "held-out records" in Page(tmp_path / "a.html").text
    assert (
        "is an input"
        in cli("evaluate", model_folder, "--report", model_folder / "model.json", ok=False).stderr
    )


def test_a_page_for_records_that_get_no_suggestion(model, tmp_path):
    write_report(
        model.assess([{"descriptors": ["qqq"], "title": "", "classes": ["x"]}]), tmp_path / "a.html", "m"
    )
    assert "assigned no class" in Page(tmp_path / "a.html").text
    assert "nan" not in " ".join(Page(tmp_path / "a.html").attributes["points"])


def test_classes_are_shown_by_name(tmp_path):
    (tmp_path / "v.tsv").write_text("id\tlabel\n1\tHops\n2\tMalt\n")
    rows = [{"t": f"word{n % 2} other{n}", "c": n % 2 + 1} for n in range(20)]
    model = lsinet.train(
        rows, text="t", target="c", vocabulary={"c": tmp_path / "v.tsv"}, config="zelikovitz"
    )
    write_report(model.assess(), tmp_path / "a.html", "m")
    assert "Malt (2)" in Page(tmp_path / "a.html").text


def test_the_curve_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    scores, truth = random.random((60, 6)).round(1), random.random((60, 8)) < 0.3
    curve = findings.precision_and_recall(Ranking(np.tile(np.arange(6), (60, 1)), scores, csr_array(truth)))
    assert len(curve) == 11
    for threshold, *found in curve:
        assigned = np.pad(scores >= threshold, ((0, 0), (0, 2)))
        assert found == pytest.approx(
            [f(truth, assigned, average="micro") for f in (precision_score, recall_score)]
        )


def test_confusions_and_disputes():
    classes = np.array([[1, 0], [1, 2], [0, 1], [2, -1], [1, 0]])
    scores = np.array([[0.7, 0.25], [0.9, 0.1], [0.99, 0.6], [0.95, 0], [0.3, 0.2]])
    ranking = Ranking(classes, scores, csr_array(np.eye(3)[[0, 0, 0, 2, 0]]))
    assigned = Rule(0.5).assign(classes, scores)
    assert findings.confusions(ranking, assigned, 5) == [((0, 1), 2)]
    expected = [(1, 1, 0.9, [(0, 0)]), (0, 1, 0.7, [(0, 0.25)]), (2, 1, 0.6, [(0, 0.99)])]
    assert findings.disputes(ranking, assigned, 5) == expected


@pytest.mark.parametrize("values", [[0, 0], [1, 1], [0.31, 0.54], [-0.1, 1.2], [0.5, 0.5]])
def test_an_axis_spans_its_values(values):
    ticks = Axis.around("", values).ticks
    assert 0 <= ticks[0] <= max(0, values[0])
    assert min(1, values[1]) <= ticks[-1] <= 1
    assert 2 <= len(ticks) <= 8


def test_a_named_class_shows_only_the_end_of_its_uri(model, tmp_path):
    assessment, uri = model.assess(), "http://example.org/classes/p1"
    assessment.class_ids = [uri] * len(assessment.class_ids)
    assessment.schema = replace(model.schema, vocabularies={"classes": Vocabulary(names={uri: ["Hops"]})})
    write_report(assessment, tmp_path / "a.html", "demo")
    assert "Hops (p1)" in Page(tmp_path / "a.html").text
