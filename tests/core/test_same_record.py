"""A correction stays with its record when a later training reads other fields."""

import pytest

import lsinet

NARROW, WIDE = {"terms": "descriptors"}, {"terms": "descriptors", "text": "note"}
CHANGES = [(NARROW, WIDE), (WIDE, NARROW), (WIDE, {"terms": (), "text": "note"})]


@pytest.fixture
def noted(shelf):
    return [record | {"note": f"a note on {record['descriptors'][0]}"} for record in shelf]


def assigned(model, record):
    return [one["id"] for one in model.suggest([record])[0]["suggestions"] if one["assigned"]]


@pytest.mark.parametrize(("before", "after"), CHANGES)
def test_a_correction_outlasts_a_change_of_fields(train, noted, tmp_path, before, after):
    train(noted, out=tmp_path, **before).learn([noted[0] | {"classes": "Oak"}])
    model = train(noted, out=tmp_path, **after)
    assert model.info()["records"] == len(noted)
    assert assigned(model, noted[0]) == ["Oak"]

    model.learn([noted[0] | {"classes": "Elm"}])
    model = train(noted[1:], out=tmp_path, **after)
    assert (model.info()["records"], model.info()["corrected_records"]) == (len(noted), 1)
    assert "Oak" not in model.classes.ids and assigned(model, noted[0]) == ["Elm"]


def test_a_namesake_that_differs_in_a_field_is_another_record(train, noted, tmp_path):
    train(noted, out=tmp_path, **WIDE).learn([noted[0] | {"classes": "Oak"}])
    namesake = noted[0] | {"descriptors": noted[-1]["descriptors"]}
    (result,) = lsinet.load(tmp_path).suggest([namesake])
    assert result["suggestions"] and not any(one.get("accepted") for one in result["suggestions"])


def test_training_names_the_records_whose_classes_are_overruled(train, shelf, tmp_path, caplog):
    data = [record | {"id": f"r{number}"} for number, record in enumerate(shelf)]
    train(data, out=tmp_path).learn([data[0], data[1] | {"classes": "Oak"}])
    train(data, out=tmp_path)
    assert "Records whose classes a correction overrules: 1 (r1)." in caplog.messages


def test_a_save_puts_no_older_decision_over_a_newer_one_made_with_other_fields(train, noted, tmp_path):
    here, there = train(noted, out=tmp_path / "a", **NARROW), train(noted, out=tmp_path / "b", **WIDE)
    here.learn([noted[0] | {"classes": "Oak"}])
    there.learn([noted[0] | {"classes": "Elm"}])
    here.save(tmp_path / "b")
    assert assigned(lsinet.load(tmp_path / "b"), noted[0]) == ["Elm"]
