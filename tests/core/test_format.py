"""Models and corrections of format 1, with the suggestions that they must keep giving.

The files in tests/format-1 are never made again: a later format gets a folder of its own beside them.
"""

import json
import shutil
from pathlib import Path

import pytest

import lsinet

FIXTURES = Path(__file__).parents[1] / "format-1"


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.parametrize("name", ["default", "mandl", "zelikovitz"])
@pytest.mark.parametrize("saved_again", [False, True])
def test_a_model_gives_the_suggestions_that_it_gave(cli, tmp_path, name, saved_again):
    folder = shutil.copytree(FIXTURES / name, tmp_path / "old")
    if saved_again:
        lsinet.load(folder).save(folder := tmp_path / "new")
    wanted = lines((FIXTURES / f"{name}.jsonl").read_text("utf-8"))
    for result in wanted:
        for one in result["suggestions"]:
            one["score"] = pytest.approx(one["score"], abs=1e-4)
    assert lines(cli("suggest", folder, FIXTURES / "records.jsonl").stdout) == wanted


def test_all_else_that_a_model_holds_is_there(cli, tmp_path):
    folder = shutil.copytree(FIXTURES / "default", tmp_path / "old")
    model = lsinet.load(folder)
    assert (model.info()["records"], model.info()["corrected_records"]) == (100, 2)
    assert model.evaluate()["micro_f1"] == pytest.approx(0.88, abs=1e-4)
    assert model.evaluate(FIXTURES / "records.jsonl")["records_in_training"] == 4
    first = model.suggest(FIXTURES / "records.jsonl", explain=True)[0]["suggestions"][0]
    assert first["because"] and first["precedents"][0]["id"] == "r0"
    for method in ("cosine", "spreading", "cosimir"):
        assert "violin" in cli("search", folder, "--term", "violin", "--method", method, "--json").stdout


def test_its_corrections_go_into_a_new_training_and_take_more(train, shelf, tmp_path):
    folder = shutil.copytree(FIXTURES / "default", tmp_path / "old")
    model = train(shelf, text="title", out=folder)
    assert "Drones" in model.classes.ids
    model.learn(shelf[:1])
    assert lsinet.load(folder).info()["corrected_records"] == 3
