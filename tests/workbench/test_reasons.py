"""Reasons are whole descriptors and words, and they are the true ones."""

import json

import torch

import lsinet
from lsinet.cli.tables import print_result
from lsinet.model import saving


def without(record, term):
    title = " ".join(word for word in record["title"].split() if word.lower() != term)
    return record | {"title": title, "descriptors": [one for one in record["descriptors"] if one != term]}


def score(model, record, name):
    return sum(one["score"] for one in model.suggest([record], 100)[0]["suggestions"] if one["id"] == name)


def test_removing_the_top_reason_costs_most_and_costs_its_weight(model, fresh):
    for record, result in zip(fresh, model.suggest(fresh[:8], 1, explain=True), strict=False):
        (best,) = result["suggestions"]
        terms = [*record["descriptors"], *record["title"].lower().split()]
        drops = {term: best["score"] - score(model, without(record, term), best["id"]) for term in terms}
        top = best["because"][0]
        assert drops[top["term"]] > max(drop for term, drop in drops.items() if term != top["term"]) - 1e-5
        assert top["weight"] > 0
        assert all(abs(drops[reason["term"]] - reason["weight"]) < 1e-4 for reason in best["because"])


def test_precedents_are_the_nearest_records_that_carry_the_class(model, records):
    by_id = {record["id"]: record for record in records}
    known = records[3]
    for suggestion in model.suggest([known], 4, explain=True)[0]["suggestions"]:
        precedents = suggestion["precedents"]
        assert len(precedents) == 3
        assert all(suggestion["id"] in by_id[one["id"]]["classes"] for one in precedents)
        assert precedents == sorted(precedents, key=lambda one: -one["cosine"])
        if suggestion["id"] in known["classes"]:
            assert precedents[0] == {"id": known["id"], "title": known["title"], "cosine": 1.0}


def test_untitled_texts_are_shown_by_their_words_and_a_shared_id_hides_none(records, train_small, tmp_path):
    data = [{"text": one["title"], "classes": one["classes"]} for one in records[:100]]
    data.append({"text": "on zebra crossings", "classes": "Roads"})
    model = train_small([*data, data[-1]], tmp_path / "m", text="text", target="classes")
    model.learn([{"id": "101", "text": "court rights", "classes": "Drones"}])
    best = model.suggest([{"text": "zebra"}], explain=True)[0]["suggestions"][0]
    assert [one["id"] for one in best["precedents"]] == ["101", "102"]
    assert set(best["precedents"][0]["about"].split(", ")[:2]) == {"zebra", "crossings"}
    assert all(model.assess().titles) and model.assess(data[-1:]).titles == ["on zebra crossings"]


def test_a_loaded_model_encodes_on_its_own_device(model_folder, monkeypatch):
    monkeypatch.setattr(saving, "choose_device", lambda name: torch.device("meta"))
    model = lsinet.load(model_folder)
    assert model.vectoriser.device == model.classifier.device.type == "meta"


def test_explaining_changes_no_score_and_survives_odd_text(model, fresh):
    data = [
        fresh[0],
        {"title": "監獄改革 prison-reform!"},
        {"title": "court rights " * 20_000},
        {"title": ""},
    ]
    explained = model.suggest(data, explain=True)
    assert {reason["term"] for reason in explained[2]["suggestions"][0]["because"]} <= {"court", "rights"}
    for result in explained:
        for suggestion in result["suggestions"]:
            assert suggestion.pop("because") and suggestion.pop("precedents")
    assert explained == model.suggest(data)


def test_the_command_and_the_terminal_show_reasons(cli, model, model_folder, capsys):
    line = json.loads(cli("suggest", model_folder, "--term", "prison reform", "--explain").stdout)
    assert line["suggestions"][0]["because"][0]["term"] == "prison reform"
    print_result(*next(model.results([model.query(["prison reform"])], 1, explain=True)))
    shown = capsys.readouterr().out
    assert "because  prison reform +" in shown
    assert line["suggestions"][0]["precedents"][0]["id"] in shown


def test_a_terminal_spends_no_lines_on_unlikely_classes(model, records, capsys):
    ((record, result),) = model.results([model.query(records[0]["descriptors"])], explain=True)
    print_result(record, result)
    printed, likely = capsys.readouterr().out, [one for one in result.suggestions if one.score >= 0.1]
    assert 0 < printed.count("because") == len(likely) < 10
    assert all(one.id in printed for one in result.suggestions)
