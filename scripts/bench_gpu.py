"""Runs the GPU tests, then times a GPU beside two of the machine's cores on generated records.
Rewrites a table of docs/benchmarks.md.

python scripts/bench_gpu.py
"""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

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
CPU = torch.device("cpu")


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
    found = [work, f"{ours:.3f}", rival, f"{theirs:.2f}", f"{theirs / ours:.1f}×", check]
    print(*found, sep=" | ", file=sys.stderr)
    return found


def training(corpus: Corpus, gpu: torch.device) -> list[str]:
    (ours, on_gpu), (theirs, on_cpu) = timed(partial(fit, corpus, gpu), 3), timed(partial(fit, corpus, CPU))
    scores = " against ".join(f"{model.evaluate()['micro_f1']:.3f}" for model in (on_gpu, on_cpu))
    return row(f"Training, {len(corpus.store):,} records", ours, "Two cores", theirs, f"Micro-F1 {scores}")


def svd(corpus: Corpus, gpu: torch.device) -> list[str]:
    """Stock `svd_lowrank` gets the faster layout, and the fewest iterations that capture as much."""
    rows = Rows.of(corpus.inputs.terms.sorted_indices()).to(gpu)
    matrix = rows.tensor()
    ours, layer = timed(partial(LSI(RANK).fit, matrix), 3)
    wanted = (rows @ layer.basis).square().sum()
    for iterations in range(4, 20):
        basis = torch.svd_lowrank(matrix, RANK + 10, iterations)[2][:, :RANK]
        if (share := (rows @ basis).square().sum() / wanted) >= 0.999:
            break
    layouts = matrix, matrix.to_sparse_coo()
    theirs = min(timed(partial(torch.svd_lowrank, one, RANK + 10, iterations))[0] for one in layouts)
    work = f"SVD, {len(rows):,} × {rows.width:,}, k = {RANK}"
    return row(work, ours, f"`svd_lowrank(q=k+10, niter={iterations})`", theirs, f"Its energy {share:.2%}")


def neighbours(gpu: torch.device) -> list[str]:
    queries, keys = (normalize(torch.randn(count, 128)) for count in (8000, 900_000))
    ours, theirs = timed(partial(nearest, queries, keys.to(gpu)), 3), timed(partial(nearest, queries, keys))
    return row("Neighbours, 8,000 × 900,000 × 128", ours[0], "Two cores", theirs[0])


def curves(corpus: Corpus, gpu: torch.device) -> list[str]:
    closeness = partial(Closeness.of, corpus.inputs.terms[:10_000], corpus.inputs.terms[-100_000:])
    ours, theirs = timed(partial(closeness, gpu), 3), timed(partial(closeness, CPU))
    return row("Background curves, 10,000 × 100,000", ours[0], "Two cores", theirs[0])


def main(gpu: torch.device) -> None:
    print(torch.cuda.get_device_name(), torch.cpu.get_capabilities().get("cpu_name"), torch.__version__)
    small, large = corpus_of(generated.TIB), corpus_of(generated.TEN_TIMES)
    torch.set_num_threads(2)
    fit(small, gpu)  # CUDA loads its libraries once
    table = [["Work", "GPU, s", "Against", "Seconds", "Ratio", "Check"], training(large, gpu)]
    table += [training(small, gpu), svd(large, gpu), svd(small, gpu), neighbours(gpu), curves(large, gpu)]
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
