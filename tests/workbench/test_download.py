"""What people decided is in the files that they take away, and in what the page finds."""

import csv

import pymarc
from fastapi.testclient import TestClient

from lsinet.server import create_app


def client_of(folder):
    return TestClient(create_app([folder], None, "cpu"), "http://127.0.0.1/review/demo/")


def reviewed(folder, name, content, kind, accepted, rejected):
    client = client_of(folder)
    queue = client.post("file", params={"name": name}, content=content).json()["queue"]
    record = next(item["record"] for item in queue if item["record"]["id"] == "a")
    client.post("decisions", json={"record": record, "accepted": accepted, "rejected": rejected})
    return client.post("download", params={"name": name, "format": kind}, content=content).content


def test_a_rejected_class_leaves_the_table(folder):
    content = "id,title,Classes\na,Court rights,Law of crime | law of work\nb,Prisons,Law of work\n"
    found = reviewed(folder, "a.csv", content, "csv", ["Law of crime", "Drones"], ["Law of work"])
    decided, other = csv.DictReader(found.decode().splitlines())
    assert (decided["Classes"], decided["lsinet_classes"]) == ("Law of crime", "Drones")
    assert (decided["lsinet_note"], other["Classes"]) == ("rejected: Law of work", "Law of work")


def test_a_record_that_nobody_reviewed_is_classed_only_on_request(folder, fresh):
    content = f"id,descriptors\na,{';'.join(fresh[0]['descriptors'])}\n"
    answers = (
        client_of(folder).post("download", params={"name": "a.csv", "format": "csv", **more}, content=content)
        for more in ({}, {"fill": True})
    )
    left, filled = (next(csv.DictReader(answer.text.splitlines())) for answer in answers)
    assert (left["lsinet_classes"], left["lsinet_note"]) == ("", "not reviewed")
    assert filled["lsinet_classes"] and not filled["lsinet_note"]


def test_a_rejected_class_leaves_the_marc_record_with_its_883(cli, records, train_small, tmp_path):
    data = [{"title": one["title"], "650a": one["classes"]} for one in records[:100]]
    train_small(data, tmp_path / "demo", text="title", target="650a")
    lines = ["=LDR  00000nam a2200000 a 4500", "=001  a", "=245  10$aCourt rights"]
    lines += [f"=650  00{rest}" for rest in ("$aWrong.", "$aRight.", "$81$aGuess")] + ["=883  0 $81$aother"]
    content = next(pymarc.MARCMakerReader("\n".join(lines))).as_marc()
    found = reviewed(tmp_path / "demo", "a.mrc", content, "mrc", ["Right", "Drones"], ["Wrong", "Guess"])
    (record,) = pymarc.MARCReader(found)
    assert [field["a"] for field in record.get_fields("650", "883")] == ["Right.", "Drones"]

    (tmp_path / "a.mrc").write_bytes(content)  # nobody is looking at this run, so the cataloguer's stays
    said = cli("suggest", tmp_path / "demo", tmp_path / "a.mrc", "--out", tmp_path / "b.mrc").stderr
    (record,) = pymarc.MARCReader((tmp_path / "b.mrc").read_bytes())
    assert [field["a"] for field in record.get_fields("650", "883")] == ["Wrong.", "Right.", "Drones"]
    assert "Keeping a cataloguer's class that was rejected: 1." in said


def test_accepted_classes_are_written_whatever_the_limit(cli, own, folder, fresh, write_jsonl, tmp_path):
    classes = [f"Class {number}" for number in range(12)]
    own.learn([fresh[0] | {"classes": classes}])
    cli("suggest", folder, write_jsonl(tmp_path / "in.jsonl", fresh[:1]), "--out", tmp_path / "out.csv")
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert (row["lsinet_classes"], row["lsinet_note"]) == ("; ".join(classes), "reviewed")


def test_hits_that_share_an_id_show_their_own_classes(records, train_small, tmp_path):
    data = [{"id": "query", "text": one["title"], "classes": one["classes"]} for one in records[:100]]
    data += [{"id": "query", "text": "zebra crossing", "classes": "Roads"}] * 2
    train_small(data, tmp_path / "demo", text="text", target="classes")
    hit = client_of(tmp_path / "demo").post("search", json={"record": {"text": {"text": "zebra"}}}).json()[0]
    assert hit["classes"][0]["id"] == "Roads" and "zebra" in hit["about"]
