"""Runs the GPU tests, then times a GPU beside two of the machine's cores on generated records.
Rewrites a table of docs/benchmarks.md.

python scripts/bench_gpu.py
"""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import generated
import torch
from doc_tables import rewrite
from timing import timed
from torch.nn.functional import normalize

from lsinet import readers
from lsinet.config import Config
from lsinet.features.closeness import Closeness
from lsinet.memory import no_cycle_collection
from lsinet.model import Model
from lsinet.nn.device import choose_device
from lsinet.nn.lsi import LSI
from lsinet.nn.neighbours import nearest
from lsinet.nn.sparse import Rows
from lsinet.training import pipeline
from lsinet.training.corpus import Corpus
from lsinet.training.run import Run

RANK = 300


def corpus_of(size: tuple[int, int]) -> Corpus:
    with TemporaryDirectory() as folder:
        options = generated.write(Path(folder), *size)
        schema = readers.make_schema(**options)
        return Corpus.build(list(readers.read(options["data"], schema)), [], schema, Config())


def fit(corpus: Corpus, device: torch.device) -> Model:
    """All of a training but reading, the features and saving."""
    run = Run(device)
    with run.started(Config(), "", False):
        return pipeline.fit(corpus, Config(), run, None)


def row(work: str, ours: float, rival: str, theirs: float, check: str = "") -> list[str]:
    print(
        found := [work, f"{ours:.3f}", rival, f"{theirs:.2f}", f"{theirs / ours:.1f}×", check],
        file=sys.stderr,
    )
    return found


def against_two_cores(work: str, run: Callable[[torch.device], Any], gpu: torch.device) -> list[str]:
    return row(work, timed(partial(run, gpu), 3)[0], "Two cores", timed(partial(run, torch.device("cpu")))[0])


def svd(corpus: Corpus, gpu: torch.device) -> list[str]:
    """Stock `svd_lowrank` gets the faster layout, and the fewest iterations that capture as much."""
    rows = Rows.of(corpus.inputs.terms.sorted_indices()).to(gpu)
    matrix = rows.tensor()
    ours, layer = timed(partial(LSI(RANK).fit, matrix), 3)
    wanted = (rows @ layer.basis).square().sum()
    for iterations in range(4, 20):
        if (
            share := (rows @ torch.svd_lowrank(matrix, RANK + 10, iterations)[2][:, :RANK]).square().sum()
            / wanted
        ) >= 0.999:
            break
    layouts = matrix, matrix.to_sparse_coo()
    theirs = min(timed(partial(torch.svd_lowrank, one, RANK + 10, iterations), 3)[0] for one in layouts)
    work = f"SVD, {len(rows):,} × {rows.width:,}, k = {RANK}"
    return row(work, ours, f"`svd_lowrank(q=k+10, niter={iterations})`", theirs, f"Its energy is {share:.2%}")


def main(gpu: torch.device) -> None:
    small, large = corpus_of(generated.TIB), corpus_of(generated.TEN_TIMES)
    torch.set_num_threads(2)
    fit(small, gpu)  # CUDA loads its libraries once
    table = [["Work", "GPU, s", "Against", "Seconds", "Ratio", "Check"]]
    table += [svd(small, gpu), svd(large, gpu)]

    queries, keys = (normalize(torch.randn(count, 128)) for count in (8000, 900_000))
    placed = {"cpu": keys, "cuda": keys.to(gpu)}
    table.append(
        against_two_cores(
            "Neighbours, 8,000 × 900,000 × 128", lambda on: nearest(queries, placed[on.type]), gpu
        )
    )
    closeness = partial(Closeness.of, large.inputs.terms[:10_000], large.inputs.terms[-100_000:])
    table.append(against_two_cores("Background curves, 10,000 × 100,000", closeness, gpu))
    for corpus in (small, large):
        ours, on_gpu = timed(partial(fit, corpus, gpu), 3)
        theirs, on_cpu = timed(partial(fit, corpus, torch.device("cpu")))
        scores = " against ".join(f"{model.evaluate()['micro_f1']:.3f}" for model in (on_gpu, on_cpu))
        table.append(
            row(f"Training, {len(corpus.store):,} records", ours, "Two cores", theirs, f"F1 {scores}")
        )
    print(torch.cuda.get_device_name(), torch.cpu.get_capabilities().get("cpu_name"), torch.__version__)
    rewrite("benchmarks.md", "gpu", table)


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("This needs a CUDA GPU.")
    subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "tests/core/test_gpu.py"],
        cwd=Path(__file__).parents[1],
        check=True,
    )
    with no_cycle_collection():
        main(choose_device("cuda"))
