import json
import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lsinet
from lsinet import LsinetError, readers
from lsinet.model.batching import BATCH

seeded = settings(max_examples=25, derandomize=True, deadline=None, database=None)


def scores(result):
    return {one["id"]: one["score"] for one in result["suggestions"]}


def vocabulary(path, names):
    path.write_text("".join(f"{code}\t{name}\n" for code, name in names))
    return path


def test_gaps(cli, command, cases, tmp_path):
    trained = cli(*command(tmp_path, "--text", "title", data=cases / "gaps.jsonl"))
    assert 'Left out 2 records with no "classes"' in trained.stderr
    lines = list(map(json.loads, cli("suggest", tmp_path, cases / "gaps.jsonl").stdout.splitlines()))
    assert [(line["id"], bool(line["suggestions"]), line.get("reason")) for line in lines] == [
        ("r1", True, None),
        ("empty", False, "no known descriptor or word"),
        ("unknown", False, "no known descriptor or word"),
        ("r3", True, None),
    ]


def test_evaluate_repeats_the_scores_that_train_printed(cli, command, tmp_path):
    printed = cli(*command(tmp_path)).stdout
    assert printed.startswith("Scores on 24 held-out records") and printed == cli("evaluate", tmp_path).stdout
    assert "Suggest" in printed and "Overall recognition" in printed
    assert json.loads(cli("info", tmp_path, "--json").stdout)["classes"] == 4
    assert "network.steps: 20" in cli("info", tmp_path).stdout


def test_evaluate_scores_what_suggest_assigns(model, records):
    pairs = zip(records[1500:], model.suggest(records[1500:], limit=99), strict=True)
    errors = [{s["id"] for s in got["suggestions"] if s["assigned"]} ^ set(r["classes"]) for r, got in pairs]
    assert model.evaluate(records[1500:])["errors_per_document"] == pytest.approx(sum(map(len, errors)) / 300)


def test_a_class_of_the_test_file_alone_counts_as_missed(small, shelf):
    found = small.evaluate([shelf[0] | {"classes": ["004", "999"]}, shelf[1] | {"classes": []}])
    assert (found["records"], found["mapping_recognition"], found["errors_per_document"]) == (1, 0.5, 1)
    with pytest.raises(LsinetError, match="nothing to score"):
        small.evaluate([shelf[1] | {"classes": []}])


def test_test_records_that_were_in_training_are_counted(model, records):
    copies = [record | {"id": "copy", "descriptors": record["descriptors"][::-1]} for record in records[:50]]
    found = model.evaluate(copies + records[1500:])
    assert found["records_in_training"] == 50
    assert found["without_training_records"]["micro_f1"] == model.evaluate(records[1500:])["micro_f1"]


def test_precision_is_reached_on_new_records(cli, model_folder, records, write_jsonl, tmp_path):
    data, made = write_jsonl(tmp_path / "new.jsonl", records[1500:]), []
    for precision in (0.6, 0.9):
        lines = map(
            json.loads, cli("suggest", model_folder, data, "--precision", precision).stdout.splitlines()
        )
        pairs = zip(records[1500:], lines, strict=True)
        right = [s["id"] in r["classes"] for r, line in pairs for s in line["suggestions"] if s["assigned"]]
        assert sum(right) / len(right) > precision - 0.04
        made.append(len(right))
    assert made[0] > made[1] > 50
    impossible = cli("suggest", model_folder, data, "--precision", 1)
    assert "nothing is assigned" in impossible.stderr and '"assigned": true' not in impossible.stdout
    assert "not both" in cli("suggest", model_folder, data, "--precision=1", "--threshold=1", ok=False).stderr


def test_scores_are_probabilities_on_new_records_too(model, records):
    """On 300 records, chance alone gives an error of about 0.04."""
    assert model.evaluate(records[1500:])["calibration_error"] < 0.1


def test_suggest_reads_no_further_ahead_than_a_batch(small, shelf):
    endless, read = cycle(shelf), []
    records = readers.read(
        (read.append(1) or next(endless) for _ in range(10**9)), small.schema, role="suggest"
    )
    answered = [result.id for _, result in islice(small.results(records), 3)]
    assert answered == [record["id"] for record in shelf[:3]] and len(read) < 2 * BATCH


def test_a_megabyte_of_text_is_read(model):
    (found,) = model.suggest([{"title": "zzqx " * 200_000 + "prison"}])
    assert found["suggestions"][0]["id"].endswith("of crime")


def test_names_stand_in_for_training_records(train, shelf, tmp_path):
    numbers = {word: str(n) for n, word in enumerate(sorted({r["descriptors"][0] for r in shelf}))}
    coded = [record | {"descriptors": [numbers[word] for word in record["descriptors"]]} for record in shelf]
    names = [(n, word) for word, n in numbers.items()] + [("98", "Violin makers"), ("99", "Zzqx")]
    files = {
        "descriptors": vocabulary(tmp_path / "d.tsv", names),
        "classes": vocabulary(tmp_path / "c.tsv", [("780", "Music"), ("551", "Volcanoes")]),
    }
    model = train(coded, text="title", vocabulary=files)
    unseen, unknown, named = model.suggest(
        [{"descriptors": ["98"]}, {"descriptors": ["99"]}, {"title": "Volcanoes of Iceland"}]
    )
    assert unseen["suggestions"][0]["label"] == "Music" and unknown["suggestions"] == []
    assert "551" in scores(named) and "551" not in scores(unseen)


def test_the_vocabularys_order_and_idle_concepts_change_nothing(train, shelf, tmp_path):
    names = [("004", "Computer"), ("330", "Trade"), ("580", "Plants"), ("780", "Opera"), ("781", "Melody")]
    found = []
    for rows in (names, [("000", "Zzqx"), ("999", "Yyvw"), *names[::-1]]):
        model = train(shelf, vocabulary={"classes": vocabulary(tmp_path / "c.tsv", rows)})
        found.append((model.suggest(shelf), model.evaluate(shelf), model.evaluate()))
    assert found[0] == found[1]


def test_classes_roll_up(train, shelf):
    model = train(shelf, roll_up={"004": "science", "580": "science"}, config="zelikovitz")
    assert model.classes.ids == ["330", "780", "science"] and model.evaluate(shelf)["micro_f1"] == 1


@pytest.fixture(scope="module")
def strangers(records):
    known = st.sampled_from(sorted({name for record in records[:100] for name in record["descriptors"]}))
    terms = st.lists(known | st.text(max_size=8), max_size=40)
    return st.fixed_dictionaries({"id": st.just("r"), "descriptors": terms, "title": known | st.text()})


@seeded
@given(st.data())
def test_suggestions_depend_neither_on_the_batch_nor_on_the_order_of_descriptors(model, strangers, data):
    batch = data.draw(st.lists(strangers, min_size=1, max_size=6))
    for record, together in zip(batch, model.suggest(batch), strict=True):
        shuffled = record | {"descriptors": data.draw(st.permutations(record["descriptors"]))}
        assert scores(model.suggest([shuffled])[0]) == pytest.approx(scores(together), abs=1e-4)


def test_a_large_batch_is_answered_as_single_records_are(model, records):
    for record, together in islice(zip(records, model.suggest(records), strict=True), 0, None, 30):
        assert scores(model.suggest([record])[0]) == pytest.approx(scores(together), abs=1e-4)


@pytest.fixture(scope="module", params=["default", "mandl", "zelikovitz"])
def twins(request, train, records, tmp_path_factory):
    background = [{"title": " ".join(record["descriptors"])} for record in records[200:260]]
    model = train(records[:200], text="title", config=request.param, background=background)
    model.save(folder := tmp_path_factory.mktemp("twin"))
    loaded = lsinet.load(folder, "cpu")
    assert (model.evaluate(), model.info()) == (loaded.evaluate(), loaded.info())
    return model, loaded


@seeded
@given(st.data())
def test_saving_and_loading_change_nothing(twins, strangers, data):
    batch = data.draw(st.lists(strangers, max_size=4))
    assert twins[0].suggest(batch) == twins[1].suggest(batch)


@pytest.mark.parametrize("arguments", [["-m", "lsinet"], [Path(__file__).parents[2] / "train.py"]])
def test_help_imports_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", *arguments, "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "Usage:" in run.stdout and "click" in imported
    assert not imported & {"torch", "numpy", "lightning", "pydantic", "fastapi"}


def test_the_demo_trains_mandls_network_on_records_called_synthetic(cli, tmp_path):
    (tmp_path / "brief.yaml").write_text(
        (Path(__file__).parents[2] / "configs/mandl.yaml").read_text().replace("epochs: 100", "epochs: 2")
    )
    out = cli("demo", "--config", tmp_path / "brief.yaml", "--out", tmp_path / "m", "--device", "cpu").stdout
    assert "3800 → 50 → 20 → 70" in out and "1,000 synthetic test records" in out and "synthetic-11001" in out
    again = cli("evaluate", tmp_path / "m", tmp_path / "m/synthetic-test.jsonl").stdout
    assert again.partition("\n")[2] in out
