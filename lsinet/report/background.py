"""The page of `lsinet background --report`."""

import os
from typing import Any

from lsinet.report.chart import Axis, Chart, Point, Series
from lsinet.report.page import write_page

_SEEN = {"closest": "Background seen", "covering": "Training records seen"}


def write_report(study: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """`study` is what `lsinet background --json` prints."""

    def curve(title: str, key: str, axis: Axis) -> Chart:
        points = [
            Point(percent / 100, value, f"{percent}%: {value:.3f}" * (percent % 10 == 0))
            for percent, value in enumerate(study[key], 1)
        ]
        return Chart(title, Axis(_SEEN["closest"]), axis, [Series(title, points)])

    curves = [
        curve(
            "How close the background comes",
            "cosine",
            Axis.around("Cosine reached", [0, *study["cosine"]], "{:.2f}"),
        ),
        curve("How much of the training set it reaches", "training_seen", Axis(_SEEN["covering"])),
    ]
    sweeps = [_sweep(study["sweep"], method) for method in _SEEN] if "sweep" in study else []
    write_page(path, "background.html", study=study, curves=curves, sweeps=sweeps)


def _sweep(sweep: dict[str, Any], method: str) -> Chart:
    lines: dict[int, list[Point]] = {size: [] for size in reversed(sweep["sizes"])}
    for row in sweep["results"]:
        if row["method"] in (method, "none"):
            note = f"{row['pieces']:,} pieces: {row['accuracy']:.1%} ± {row['spread']:.1%}"
            lines[row["training_records"]].append(
                Point(row["subset"] / 100, row["accuracy"], note, row["spread"])
            )
    ends = [row["accuracy"] + sign * row["spread"] for row in sweep["results"] for sign in (-1, 1)]
    return Chart(
        f"Accuracy with the {method} subsets",
        Axis(_SEEN[method]),
        Axis.around("Accuracy", ends),
        [Series(f"{size:,} training records", points) for size, points in lines.items()],
    )
