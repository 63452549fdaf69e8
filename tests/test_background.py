import gzip
import json
import math
import tracemalloc
from collections import Counter
from itertools import groupby

import numpy as np
import pytest
from scipy.sparse import csr_array, random_array
from torch.profiler import ProfilerActivity, profile

import lsinet
from lsinet.background import Study
from lsinet.background.advice import ALL, NONE, recommend
from lsinet.background.sweep import splits, sweep
from lsinet.background.trials import Trials
from lsinet.config import load_config
from lsinet.features import closeness
from lsinet.features.closeness import Closeness

FIELDS = {"terms": "descriptors", "target": "classes"}
OPTIONS = "--terms", "descriptors", "--target", "classes"
PAPER = load_config("zelikovitz", {"lsi.solver": "auto"})


def walk(cosines):
    """The paper's sorted list of all pairs: each cosine, with the pieces and records seen by then."""
    pairs = sorted(((value, *pair) for pair, value in np.ndenumerate(cosines.round(9))), reverse=True)
    pieces, records, steps = set(), set(), []
    for value, equal in groupby(pairs, lambda pair: pair[0]):
        for _, piece, record in equal:
            pieces.add(piece)
            records.add(record)
        steps.append((value, sorted(pieces), len(records)))
    return steps


def assert_agrees(found, cosines):
    steps, (pieces, records) = walk(cosines), cosines.shape
    for percent in range(1, 101):
        cosine, subset, seen = next(step for step in steps if 100 * len(step[1]) >= percent * pieces)
        assert found.cosine("closest", percent) == pytest.approx(cosine, abs=1e-6)
        assert found.training_seen(found.cosine("closest", percent)) == seen / records
        assert found.subset("closest", percent).tolist() == subset
        _, subset, _ = next(step for step in steps if 100 * step[2] >= percent * records)
        assert found.subset("covering", percent).tolist() == subset


def weighted(texts):
    counts = [Counter(text.split()) for text in texts]
    frequency = Counter(word for own in counts for word in own)
    matrix = np.array(
        [
            [math.log1p(own[word]) * math.log(len(texts) / n) for word, n in frequency.items()]
            for own in counts
        ]
    )
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-12)


@pytest.fixture
def files(records, write_jsonl, tmp_path):
    return write_jsonl(tmp_path / "a.jsonl", records[:150]), write_jsonl(
        tmp_path / "b.jsonl", records[150:550]
    )


def test_a_small_table_of_cosines():
    cosines = np.array([[0.7, 0.1, 0], [0.6, 0.2, 0.3], [0.1, 0.5, 0.05], [0.02, 0.03, 0.04]])
    found = Closeness.of(csr_array(np.eye(3)), csr_array(cosines))
    reached = found.cosine("closest", np.array([25, 50, 75, 100]))
    assert reached == pytest.approx([0.7, 0.6, 0.5, 0.04])
    assert (found.training_seen(reached) * 3).tolist() == [1, 1, 2, 3]
    assert [found.subset("covering", p).tolist() for p in (33, 66, 100)] == [[0], [0, 1, 2], [0, 1, 2]]


@pytest.mark.parametrize("seed", range(6))
def test_curves_and_subsets_match_the_sorted_list_with_its_ties(seed, monkeypatch):
    monkeypatch.setattr(closeness, "block_rows", lambda *_: (1, 49)[seed % 2])
    random, words = np.random.default_rng(seed), [f"w{n}" for n in range(5 + 9 * seed)]
    texts = [" ".join(random.choice(words, random.integers(1, 5))) for _ in range(120)]
    training = [*texts[:30], "alone"]
    background = [*texts[20:], "", "apart", *(" ".join(text.split()[::-1]) for text in texts[25:45])]
    study = Study.read([{"t": t} for t in training], [{"text": t} for t in background], PAPER, text="t")
    matrix = weighted(training + background)
    cosines = matrix[len(training) :] @ matrix[: len(training)].T
    assert len(np.unique(cosines.max(1).round(9))) < len(background) - 20
    assert_agrees(study.closeness, cosines)


def test_words_that_occur_once_count_in_a_large_background():
    background = [{"t": "the zork"}, *({"t": f"other{n % 9}"} for n in range(5000))]
    assert (
        Study.read([{"t": "the qux"}], background, PAPER, text="t").summary()["median_training_cosine"] < 0.5
    )


def test_memory_does_not_grow_with_the_pairs():
    training, background = (random_array((n, 500), density=0.01, format="csr", rng=n) for n in (2000, 20_000))
    tracemalloc.start()
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as profiler:
        Closeness.of(training, background)
    largest = max(tracemalloc.get_traced_memory()[1], *(e.cpu_memory_usage for e in profiler.events()))
    tracemalloc.stop()
    assert 1e6 < largest < 2000 * 20_000 * 4 / 10


def test_json_and_summary(cli, files):
    found = json.loads(cli("background", *files, *OPTIONS, "--json").stdout)
    assert len(found["cosine"]) == len(found["training_seen"]) == 100
    assert found["cosine"] == sorted(found["cosine"], reverse=True)
    assert found["training_seen"] == sorted(found["training_seen"])
    assert [row["pieces"] for row in found["subsets"][:10]] == list(range(40, 401, 40))
    printed = cli("background", *files, "--terms", "descriptors").stdout
    assert "400 pieces of background against 150 training records" in printed
    assert f"{found['cosine'][49]:.3f}" in printed


def test_a_written_subset_trains_the_same_model_as_the_setting(cli, files, records, tmp_path):
    out = tmp_path / "subset.jsonl.gz"
    cli("background", *files, *OPTIONS, "--out", out, "--method", "covering", "--subset", 60)
    pieces = [json.loads(line) for line in gzip.decompress(out.read_bytes()).splitlines()]
    by_id = {record["id"]: record["descriptors"] for record in records[150:550]}
    assert 10 < len(pieces) < 400
    assert all(piece["descriptors"] == by_id[piece["id"]] for piece in pieces)
    settings = {"background.method": "covering", "background.subset": 60}
    written = lsinet.train(files[0], config=PAPER, background=out, **FIELDS)
    chosen = lsinet.train(files[0], config=PAPER, background=files[1], settings=settings, **FIELDS)
    assert chosen.info()["background_records"] == len(pieces)
    assert chosen.suggest(records[-20:]) == written.suggest(records[-20:])


def test_a_quick_trial_agrees_with_a_whole_training(records, monkeypatch):
    monkeypatch.setattr("lsinet.features.tfidf.MANY_RECORDS", 400)
    trials = Trials(Study.read(records[:500], records[500:1000], PAPER, **FIELDS))
    arguments = np.arange(300), np.arange(0, 500, 2), np.arange(300, 500), 1
    quick, whole = trials.hits(*arguments), trials._trained(*arguments)
    assert trials._is_plain_knn
    assert 0.1 < quick.mean() < 0.9
    assert (quick == whole).all()


def test_a_quick_trial_chooses_its_dimensions_as_a_training_does(records):
    def hits(dimensions):
        config = load_config(PAPER, {"lsi.dimensions": dimensions})
        trials = Trials(Study.read(records[:200], records[200:250], config, **FIELDS))
        return trials.hits(np.arange(150), np.arange(50), np.arange(150, 200), 0).tolist()

    assert hits(0) == hits(128)


@pytest.mark.parametrize("settings", [{"network.enabled": True}, {"blend.linear": True}, {"lsi.sample": 50}])
def test_other_models_are_trained_in_full(records, settings):
    assert not Trials(
        Study.read(records[:5], records[5:9], load_config(PAPER, settings), **FIELDS)
    )._is_plain_knn


def test_copies_of_a_record_are_held_out_together(records):
    runs = splits(Trials(Study.read(records[:50] * 2, records[50:60], PAPER, **FIELDS)), 0)
    for _ in range(7):
        pool, held = next(runs)
        assert len(pool) + len(held) == 100
        assert not set(pool % 50) & set(held % 50)


def topical(count, seed, length, prefix="w"):
    """Texts on four topics of 150 words each."""
    random = np.random.default_rng(seed)
    return [
        {
            "t": " ".join(f"{prefix}{n % 4}x{word}" for word in random.integers(150, size=length)),
            "c": f"c{n % 4}",
        }
        for n in range(count)
    ]


def test_the_sweep_tells_helpful_background_from_useless(cli, write_jsonl, tmp_path):
    data, out = write_jsonl(tmp_path / "a.jsonl", topical(150, 0, 2)), tmp_path / "out.jsonl"
    options = (
        "--text",
        "t",
        "--target",
        "c",
        "--sweep",
        "--seeds",
        3,
        "--set",
        "lsi.dimensions=4",
        "--out",
        out,
    )
    useless = write_jsonl(tmp_path / "b.jsonl", topical(100, 1, 30, "other"))
    result = cli("background", data, useless, *options, ok=False)
    assert "Train without this background" in result.stdout
    assert not out.exists()

    helpful = write_jsonl(tmp_path / "c.jsonl", topical(100, 1, 30))
    page = tmp_path / "page.html"
    found = json.loads(cli("background", data, helpful, *options, "--json", "--report", page).stdout)
    assert found["sweep"]["sizes"] == [30, 60, 120]
    assert len(found["sweep"]["results"]) == 3 * 21
    assert all(row["spread"] == np.std(row["accuracies"], ddof=1) for row in found["sweep"]["results"])
    assert (found["recommendation"]["method"], found["recommendation"]["subset"]) == ALL
    assert found["recommendation"]["gain"] > 0.3
    assert len(out.read_text().splitlines()) == 100
    assert page.read_text().count("<figure>") == 4
    assert "Use all of the background" in page.read_text()


def test_sizes_are_cut_to_the_data():
    found = sweep(Study.read(topical(40, 0, 5), topical(3, 1, 9), PAPER, text="t", target="c"), [20, 900], 2)
    assert found["sweep"]["sizes"] == [20, 32]


@pytest.mark.parametrize(
    ("right", "choice"),
    [
        ((400, 405, 402), NONE),
        ((400, 390, 300), NONE),
        ((400, 502, 500), ALL),
        ((400, 500, 420), ("closest", 30)),
    ],
)
def test_only_a_clear_difference_decides(right, choice):
    hits = dict(zip((NONE, ("closest", 30), ALL), (np.arange(1000) < count for count in right), strict=True))
    found = recommend(hits, 1000, 300)
    assert (found["method"], found["subset"]) == choice


def test_refusals(cli, files, write_jsonl, tmp_path):
    before = files[1].read_bytes()
    few = write_jsonl(tmp_path / "few.jsonl", [{"descriptors": ["a"], "classes": ["x"]}] * 5)
    for arguments, message in [
        ((*files, *OPTIONS, "--out", files[1]), "is an input"),
        ((*files, *OPTIONS, "--out", tmp_path / "a.csv"), "JSON Lines"),
        ((*files, *OPTIONS, "--subset", 10), "--out"),
        ((*files, "--terms", "descriptors", "--sweep"), "--target"),
        ((few, files[1], *OPTIONS, "--sweep"), "20 or more"),
        ((files[0], write_jsonl(tmp_path / "empty.jsonl", [{"text": ""}]), *OPTIONS), "has no text"),
    ]:
        assert message in cli("background", *arguments, ok=False).stderr
    assert files[1].read_bytes() == before
