"""Trains on generated records of tib's size and ten times that. Rewrites two tables of docs/benchmarks.md.

python scripts/bench_growth.py
"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import generated
from doc_tables import rewrite
from timing import alone, peak_gigabytes, timed


def train(options: dict[str, Any]) -> tuple[float, float, float]:
    """Seconds from the file to the saved model, peak gigabytes, and held-out micro-F1."""
    from lsinet.training import train

    with TemporaryDirectory() as out:
        seconds, model = timed(partial(train, out=out, device="cpu", **options))
    gigabytes = peak_gigabytes()
    return seconds, gigabytes, model.evaluate()["micro_f1"]


def main(folder: Path) -> None:
    sizes = generated.TIB, generated.TEN_TIMES
    options = [alone(generated.write, folder, *size) for size in sizes]
    found = [alone(train, one) for one in options]
    table = [["Records", "Classes", "Seconds", "Peak GB"]]
    for (records, classes), (seconds, gigabytes, _) in zip(sizes, found, strict=True):
        table.append([f"{records:,}", f"{classes:,}", f"{seconds:.1f}", f"{gigabytes:.1f}"])
    table.append(["Growth", "", *(f"{found[1][n] / found[0][n]:.1f}×" for n in (0, 1))])
    rewrite("benchmarks.md", "growth", table)

    runs = found[0], alone(train, options[0] | {"devices": 2})
    rows = [[str(count), f"{seconds:.1f}", f"{f1:.4f}"] for count, (seconds, _, f1) in enumerate(runs, 1)]
    rewrite("benchmarks.md", "processes", [["Processes", "Seconds", "Held-out micro-F1"], *rows])


if __name__ == "__main__":
    with TemporaryDirectory() as place:
        main(Path(place))
