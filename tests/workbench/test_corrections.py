"""A decision counts at once, is never lost, and goes into the next training."""

import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pymarc
import pytest

import lsinet
from lsinet.errors import ModelError
from lsinet.model.decisions import Decision

FIELDS = {"terms": "descriptors", "text": "title", "target": "classes"}


def scores(model, record):
    return {one["id"]: one["score"] for one in model.suggest([record], 100)[0]["suggestions"]}


def test_a_new_class_comes_first_at_once_and_spreads_only_to_similar_records(
    cli, own, folder, fresh, write_jsonl
):
    record = max(fresh, key=lambda one: len(one["descriptors"]))
    others = [one for one in fresh if one is not record]
    cli("learn", folder, write_jsonl(folder.parent / "new.jsonl", [record | {"classes": ["Drones"]}]))

    first, *rest = own.suggest([record], explain=True)[0]["suggestions"]  # loaded before the other wrote
    assert (first["id"], first["score"], first["assigned"], first["accepted"]) == ("Drones", 1, True, True)
    assert not any(one["assigned"] for one in rest)
    for similar in (record | {"id": "twin"}, record | {"descriptors": record["descriptors"][1:]}):
        first = own.suggest([similar], explain=True)[0]["suggestions"][0]
        assert first["id"] == "Drones" and "accepted" not in first
        assert first["precedents"][0]["id"] == record["id"]
    firsts = [result["suggestions"][0]["id"] for result in own.suggest(others)]
    assert firsts.count("Drones") < len(others) / 20


def test_differing_decisions_on_one_title_make_no_class_sure_for_a_third(own):
    own.learn([{"id": name, "title": "Annual report", "classes": [name, "Serials"]} for name in "ABC"])
    found = list(scores(own, {"id": "D", "title": "Annual report"}).items())[:4]
    assert found == [("Serials", 0.99), ("C", 0.33), *found[2:]]
    assert dict(found[2:]) == {"A": 0.33, "B": 0.33}


def test_one_decision_does_not_overrule_many_training_records_with_its_input(records, train_small, tmp_path):
    def books(title, name, count):
        return [{"id": f"{title} {n}", "title": title, "classes": [name]} for n in range(count)]

    data = [*records[:150], *books("Annual report", "Serials", 57), *books("Sea tales", "Serials", 1)]
    model = train_small(data, tmp_path / "m", **FIELDS)
    other, similar = {"id": "b", "title": "Annual report"}, {"id": "c", "title": "Annual report, court"}
    before = scores(model, other)["Serials"]
    model.learn([{"id": "a", "title": "Annual report", "classes": "Law of work"}])
    after = scores(model, other)
    assert next(iter(after)) == "Serials" and after["Serials"] == pytest.approx(0.95 * before, abs=0.001)
    assert 0.049 < after["Law of work"] < 0.1 and scores(model, similar).get("Law of work", 0) < 0.1
    assert scores(model, {"id": "a", "title": "Annual report"})["Law of work"] == 1

    model.learn([{"id": "a", "title": "Sea tales", "classes": "Drones"}])
    assert scores(model, {"title": "Sea tales"})["Drones"] == 0.7425  # three to one
    model.learn(books("Sea tales", "Drones", 1))  # the one is corrected too
    assert scores(model, {"title": "Sea tales"})["Drones"] == 0.99


@pytest.mark.parametrize("name", ["Law of work", "Drones"])
def test_a_decision_does_not_rule_titles_that_share_only_a_common_word(own, name):
    other = {"title": "On zzyzx"}
    before = scores(own, other).get(name, 0)
    own.learn([{"title": "On qqvqq", "classes": name}])
    assert scores(own, other).get(name, 0) < before + 0.1
    assert scores(own, {"title": "On on qqvqq"})[name] > 0.9


def test_a_record_of_unknown_words_can_be_corrected(own):
    record = {"title": "ɮɮɮɮ"}
    assert scores(own, record) == {}
    own.learn([record | {"classes": "law OF crime"}])
    assert scores(own, record) == {"Law of crime": 1}


def test_the_last_decision_stands_and_undoing_restores_the_one_before(own, fresh):
    before = own.suggest(fresh[:20])
    own.learn([fresh[0] | {"classes": ["A"]}])
    own.learn([fresh[0] | {"classes": ["B", "Law of work"]}])
    assert list(scores(own, fresh[0]))[:2] == ["B", "Law of work"] and "A" not in scores(own, fresh[0])
    assert own.decisions.undo(2)
    assert next(iter(scores(own, fresh[0]))) == "A"
    assert own.decisions.undo(1) and not own.decisions.undo(1)
    assert own.suggest(fresh[:20]) == before


def test_a_rejection_alone_lowers_that_class_and_no_other(own, fresh):
    record = max(fresh, key=lambda one: len(one["descriptors"]))
    near = record | {"descriptors": record["descriptors"][1:]}
    before = scores(own, near)
    wrong = next(iter(before))
    own.decisions.add([Decision(own.query(record["descriptors"], record["title"]), own.schema, [wrong])])
    after = scores(own, near)
    assert after.pop(wrong) < before.pop(wrong) / 2
    assert after == pytest.approx(before, abs=1e-5)


def test_corrections_ignore_the_batch_and_follow_a_copy(own, records, fresh, tmp_path):
    own.learn(records[1500:1600])
    together = own.suggest(fresh[95:105], 1)
    for record, result in zip(fresh[95:105], together, strict=True):
        (best,) = result["suggestions"]
        assert scores(own, record)[best["id"]] == pytest.approx(best["score"], abs=1e-4)
    own.save(tmp_path / "copy")
    own.save(tmp_path / "copy")
    copy = lsinet.load(tmp_path / "copy", "cpu")
    assert copy.suggest(fresh[95:105], 1) == together and len(copy.decisions.read()) == 100


def test_evaluate_scores_what_suggest_answers_and_owns_up_to_decided_records(own, records, fresh):
    test = [fresh[0] | {"classes": ["Drones"]}, *records[1501:1560]]
    before, held_out = own.evaluate(test), own.evaluate()
    own.learn(test[:30])
    after, pairs = own.evaluate(test), zip(test, own.suggest(test), strict=True)
    right = sum(result["suggestions"][0]["id"] in record["classes"] for record, result in pairs)
    assert before["precision_at_1"] < after["precision_at_1"] == pytest.approx(right / 60)
    assert before["records_in_training"] < 30 <= after["records_in_training"]
    assert own.evaluate() == held_out


def test_the_next_training_uses_decisions_and_keeps_them(own, folder, records, fresh, train_small):
    own.learn([records[0] | {"classes": ["Mended"]}, fresh[0] | {"classes": ["Drones"]}])
    model = train_small(records[:200], folder, **FIELDS)
    assert len(model.store) == 201
    assert [model.store.record(row, model.classes).targets for row in (0, 200)] == [["Mended"], ["Drones"]]
    first = lsinet.load(folder).suggest([fresh[0]], explain=True)[0]["suggestions"][0]
    assert first["id"] == "Drones" and first["accepted"] and len(first["precedents"]) == 1
    assert (
        scores(model, fresh[0] | {"title": fresh[0]["title"] + " again"})["Drones"] > 0.8
    )  # it goes on voting

    renamed = [record | {"area": record["classes"][0].split(" of ")[1]} for record in records[:200]]
    other = train_small(renamed, folder, **FIELDS | {"target": "area"})
    assert "Drones" not in scores(other, fresh[0]) and len(own.decisions.read()) == 2


def test_decisions_outlive_field_names_typed_in_another_case(own, folder, records, fresh, train_small):
    own.learn([fresh[0] | {"classes": ["Drones"]}])
    model = train_small(records[:60], folder, terms="Descriptors", text="TITLE", target="Classes")
    assert len(model.store) == 61 and scores(model, fresh[0])["Drones"] == 1


def test_an_accepted_class_goes_into_marc_as_a_persons(cli, folder, tmp_path):
    def marc(*fields):
        text = "\n".join(["=LDR  00000nam a2200000 a 4500", *fields])
        return next(pymarc.MARCMakerReader(text)).as_marc()

    (tmp_path / "in.mrc").write_bytes(b"".join(marc(f"=001  {id}", "=245  10$aCourt rights") for id in "ab"))
    lsinet.load(folder).learn([{"id": "a", "title": "Court rights", "classes": "Drones"}])
    cli("suggest", folder, tmp_path / "in.mrc", "--out", tmp_path / "out.mrc")
    decided, twin = pymarc.MARCReader((tmp_path / "out.mrc").read_bytes())
    assert decided["653"]["a"] == twin["653"]["a"] == "Drones"
    assert not decided.get_fields("883") and twin["883"]["a"] == "lsinet"


def test_writers_at_once_lose_nothing_and_a_killed_one_leaves_no_half(own, folder, fresh):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda record: own.learn([record | {"classes": "A"}]), fresh[:24]))
    killed = """if True:
        import os, sqlite3, sys
        database = sqlite3.connect(sys.argv[1])
        database.execute("PRAGMA cache_size = 1")
        database.execute("UPDATE decisions SET accepted = zeroblob(50000)")
        os.kill(os.getpid(), 9)"""
    run = subprocess.run([sys.executable, "-c", killed, folder / "corrections.sqlite"])
    assert run.returncode == -signal.SIGKILL and (folder / "corrections.sqlite-journal").exists()
    assert [one.record.targets for one in lsinet.load(folder).decisions.read()] == [["A"]] * 24


def test_bad_input_and_bad_databases_get_plain_messages(cli, own, folder, fresh, write_jsonl):
    path, database = folder.parent / "new.jsonl", folder / "corrections.sqlite"
    assert "nothing to learn" in cli("learn", folder, write_jsonl(path, fresh[:2]), ok=False).output
    path.write_text('{"title": "a", "classes": "A"}\n{broken\n')
    assert "line 2" in cli("learn", folder, path, ok=False).output
    assert not database.exists()
    with closing(sqlite3.connect(database)) as newer:
        newer.execute("PRAGMA user_version = 2")
    with pytest.raises(ModelError, match="Upgrade"):
        own.suggest(fresh[:1])
    database.write_bytes(b"not a database" * 100)
    with pytest.raises(ModelError, match="damaged"):
        own.learn([fresh[0] | {"classes": "A"}])


def test_nothing_is_learnt_into_a_folder_that_was_moved_away(own, folder, records):
    folder.rename(folder.with_name("moved"))
    with pytest.raises(lsinet.LsinetError, match="moved or deleted"):
        own.learn(records[:1])
    assert not folder.exists()


def test_a_query_of_one_descriptor(model):
    assert model.query("prison reform").terms == {"descriptors": ["prison reform"]}
