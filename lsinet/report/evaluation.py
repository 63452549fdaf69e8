"""The page of `lsinet evaluate --report`."""

import os
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from lsinet.evaluation.summary import Assessment
from lsinet.report import findings
from lsinet.report.chart import Axis, Chart, Point, Series
from lsinet.report.page import write_page

CONFUSIONS, DISPUTES = 15, 25
DRAWN = 1000  # classes in Figure 3: those with the most test records


def write_report(assessment: Assessment, path: str | os.PathLike[str], name: str, kind: str = "test") -> None:
    """`name` is the model's, and `kind` says which records were scored."""
    scores, ranking, schema = assessment.summary(), assessment.ranking, assessment.schema
    assigned = assessment.rule.assign(ranking.classes, ranking.scores)
    curve = findings.precision_and_recall(ranking)

    def label(value: str) -> str:
        names = schema.names(schema.fields.target, value)
        code = re.sub(r"^https?:.*[/#](?=.)", "", value)  # whole URIs would crowd the names out of a table
        return f"{names[0]} ({code})" if names and names[0] != value else value

    write_page(
        path,
        "evaluation.html",
        name=name,
        kind=kind,
        scores=scores,
        assessment=assessment,
        label=label,
        curve=curve,
        figure_3=_figure_3(scores["per_class"], label),
        trade_off=_trade_off(curve, scores),
        calibration=_calibration(scores["calibration"]),
        confusions=findings.confusions(ranking, assigned, CONFUSIONS),
        tested=np.bincount(ranking.truth.indices).tolist(),
        disputes=findings.disputes(ranking, assigned, DISPUTES),
    )


def _figure_3(classes: list[dict[str, Any]], label: Callable[[str], str]) -> Chart:
    drawn = sorted(classes, key=lambda one: -one["test_examples"])[:DRAWN]
    dots = [
        Point(
            one["training_examples"],
            one["recognition"],
            f"{label(one['id'])}: {one['recognition']:.0%} of {one['test_examples']:,}",
            radius=round(2 + 7 * (one["test_examples"] / drawn[0]["test_examples"]) ** 0.5, 1),
        )
        for one in drawn
    ]
    examples, tested, recognised = np.array(
        [[one[key] for one in classes] for key in ("training_examples", "test_examples", "recognition")]
    )
    octaves = np.log2(examples + 1).astype(int)
    trend = [
        Point(*(np.average(values[inside], weights=tested[inside]) for values in (examples, recognised)))
        for inside in (octaves == octave for octave in np.unique(octaves))
    ]
    each = "A class" if len(drawn) == len(classes) else f"One of the {DRAWN:,} most tested classes"
    return Chart(
        "Recognition against training examples",
        Axis.counting("Training records of the class", examples.max()),
        Axis("Mappings recognised"),
        [Series(f"{each}, sized by its test records", dots, "dots"), Series("Average", trend)],
    )


def _trade_off(curve: list[tuple[float, float, float]], scores: dict[str, Any]) -> Chart:
    recall, precision = scores["mapping_recognition"], scores["micro_precision"]
    own = Point(recall, precision, f"Precision {precision:.1%}, recall {recall:.1%}", radius=6)
    line = [Point(recall, precision) for _, precision, recall in curve]
    series = [Series("All thresholds", line), Series("The model's own rule", [own])]
    return Chart("Precision against recall", Axis("Recall"), Axis("Precision"), series)


def _calibration(bins: list[dict[str, Any]]) -> Chart:
    points = [
        Point(one["score"], one["accuracy"], f"{one['accuracy']:.0%} right of {one['records']:,} records")
        for one in bins
    ]
    series = [Series("Observed", points), Series("Perfect calibration", [Point(0, 0), Point(1, 1)], "guide")]
    return Chart("Calibration", Axis("Score of the best suggestion"), Axis("How often it is right"), series)
