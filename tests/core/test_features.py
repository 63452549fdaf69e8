import json
from math import log

import numpy as np
import pytest
import yaml

from lsinet import LsinetError, readers
from lsinet.config import Config, load_config, recipes
from lsinet.demo import DESCRIPTORS, synthetic_records
from lsinet.features.words import words


def weights(model, record):
    row = model.vectoriser(list(readers.read([record], model.schema, role="suggest"))).terms
    return {
        model.vectoriser.tfidf.terms[n][1:]: value for n, value in zip(row.indices, row.data, strict=True)
    }


def test_tf_idf_is_the_papers_with_a_word_that_occurs_once_still_counting(train):
    titles = ["the hop hop beer", "the beer tax", "the tax law", "the tax"]
    data = [{"title": title, "classes": "ab"[n // 2]} for n, title in enumerate(titles)]
    model = train(data, terms=(), text="title", config="zelikovitz")
    hop, beer = log(1 + 2) * log(4 / 1), log(1 + 1) * log(4 / 2)
    length = np.hypot(hop, beer)
    assert weights(model, data[0]) == pytest.approx({"hop": hop / length, "beer": beer / length})


def test_mandls_recipe_keeps_descriptors_in_four_records(train, shelf):
    more = [{"descriptors": ["four", "three"][: 1 + (n < 3)], "classes": "004"} for n in range(4)]
    model = train(shelf + more, config="mandl")
    assert model.info()["layers"] == [21, 16, 20, 4]
    assert list(weights(model, more[0])) == ["descriptors:four"]


def test_every_script_has_words(cases):
    lines = (cases / "scripts.jsonl").read_text("utf-8").splitlines()
    found = {record["id"]: words(record["title"]) for record in map(json.loads, lines)}
    assert found["hi"] == ["हिन्दी", "साहित्य"]
    assert "水" in found["zh"]
    assert set(words("図書館")) < set(found["ja"])


@pytest.mark.parametrize(
    ("one", "other"), [("Straße", "STRASSE"), ("café", "cafe\u0301"), ("İzmir", "izmir"), ("ﬁre,", "fire")]
)
def test_spellings_of_one_word(one, other):
    assert words(one) == words(other) != []


def test_a_part_of_unspaced_text_finds_its_class(train, shelf, cases):
    lines = (cases / "scripts.jsonl").read_text("utf-8").splitlines()
    data = [record | {"classes": record["id"]} for record in map(json.loads, lines)]
    data = [record | {"title": f"{record['title']} {n}"} for record in data for n in range(10)]
    model = train(shelf + data, terms=(), text="title")
    found = model.suggest([{"title": title} for title in ("साहित्य", "水", "図書館")])
    assert [one["suggestions"][0]["id"] for one in found] == ["hi", "zh", "ja"]


def test_a_config_file_is_read_as_it_was_meant(tmp_path):
    (tmp_path / "c.yaml").write_text("network: {learning_rate: 1e-3}\nencoder: {model: no}\n")
    config = load_config(tmp_path / "c.yaml", {"lsi.dimensions": "50"})
    assert (config.network.learning_rate, config.encoder.model, config.lsi.dimensions) == (0.001, "no", 50)


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        ("default", {"lsi.dimension": 5}, 'nearest known one is "lsi.dimensions"'),
        ("default", {"neighbours": 5}, '"knn.neighbours"'),
        ("default", {"lsi.dimensions": -1}, '"lsi.dimensions" cannot be -1'),
        ("default", {"network.learning_rate": "nan"}, "cannot be 'nan'"),
        ("mandl", {"network.enabled": False}, "needs a head"),
        ("mandel", {}, "default, encoder, mandl, zelikovitz"),
    ],
)
def test_wrong_settings_are_named(source, settings, message):
    with pytest.raises(LsinetError, match=message):
        load_config(source, settings)


def test_recipes_hold_only_what_differs_from_the_defaults():
    for name, path in recipes().items():
        changed = load_config(name).flat().items() - Config().flat().items()
        written = yaml.safe_load(path.read_text()) or {}
        assert len(changed) == sum(map(len, written.values())), name


def test_the_demo_has_the_shape_of_mandls_collection():
    records = synthetic_records(2000)
    assert np.mean([len(record["descriptors"]) for record in records]) == pytest.approx(13, abs=0.5)
    assert np.mean([len(record["classes"]) for record in records]) == pytest.approx(2.3, abs=0.1)
    assert len({name for record in records for name in record["classes"]}) == 70
    assert 3000 < len({name for record in records for name in record["descriptors"]}) <= DESCRIPTORS
