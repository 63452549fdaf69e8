import json
import random
import subprocess
import sys
from math import log

import numpy as np
import pytest
import yaml

from lsinet import LsinetError, readers
from lsinet.config import Config, FeatureConfig, load_config, recipes
from lsinet.demo import DESCRIPTORS, synthetic_records
from lsinet.features.affixes import Affixes
from lsinet.features.names import NameMatcher
from lsinet.features.tfidf import TfIdf
from lsinet.features.tokens import tokenise
from lsinet.features.words import grams_of, words, words_of
from lsinet.records import Record
from lsinet.schema import Fields, Schema

SCHEMA = Schema(Fields())


def titled(*titles):
    return tokenise([Record("", text={"title": title}) for title in titles], SCHEMA, True)


def scribbles(count, letters, seed=0):
    choices = random.Random(seed).choices
    return ["".join(choices(letters, k=number % 40)) for number in range(count)]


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


@pytest.mark.parametrize("letters", ["aB İßﬁ½-_.\n水図ーก่हि\u0307\u200d😀Σ´\ud800", "aB. ", " ."], ids=len)
def test_many_texts_have_the_words_that_each_has_alone(letters):
    texts = scribbles(2000, letters)
    rows, found = words_of(texts)
    assert [[found[n] for n in row] for row in np.split(rows.indices, rows.indptr[1:-1])] == list(
        map(words, texts)
    )
    assert len(set(found)) == len(found) == len(set(rows.indices))


@pytest.mark.parametrize("copies", [1, 1000])
def test_grams_mark_the_ends_of_a_word_and_stop_in_a_long_one(copies):
    numbers, counts, found = grams_of(["a", "öl", "hops", "x" * 99] * copies)
    assert counts.tolist() == [0, 1, 3, 60] * copies
    assert [found[number] for number in numbers] == [
        " öl ",
        " hop",
        "hops",
        "ops ",
        " xxx",
        *["xxxx"] * 59,
    ] * copies


def test_blocks_of_records_weigh_as_each_record_does_alone(monkeypatch):
    monkeypatch.setattr("lsinet.features.tokens._AT_ONCE", 100)
    records = [
        Record("", {"terms": title.split("a")[:3]}, {"title": title, "text": text} if text else {})
        for title, text in zip(scribbles(200, "abc -"), scribbles(200, "abc ", 1), strict=True)
    ]
    tokens = tokenise(records, SCHEMA, True)
    tfidf, together = TfIdf.fit(tokens, FeatureConfig(), SCHEMA)
    assert len(tokens.blocks()) > 10 and set(tfidf.kinds) == set(range(5))
    alone = np.vstack([tfidf.transform(tokenise([record], SCHEMA, True)).toarray() for record in records])
    np.testing.assert_allclose(together.toarray(), alone, atol=1e-6)
    np.testing.assert_allclose(tfidf.transform(tokens).toarray(), alone, atol=1e-6)


@pytest.mark.parametrize(("labelled", "kept"), [(None, "ab tax x y"), (1, "tax x"), (4, "tax")])
def test_rare_terms_are_pruned_unless_few_labelled_records_have_them(labelled, kept, monkeypatch):
    monkeypatch.setattr("lsinet.features.tfidf.MANY_RECORDS", 4)
    tfidf, _ = TfIdf.fit(titled("tax x", "tax y", "tax", "ab"), FeatureConfig(grams=0), SCHEMA, labelled)
    assert sorted(term[1:] for term in tfidf.terms) == kept.split()


def test_a_word_finds_the_words_that_it_is_inflected_or_compounded_from():
    found = Affixes(["steuer", "recht", "öl"]).find(["steuerrechts", "recht", "ölung", "öl", "vorrecht"])
    expected = [[0.9 * 5 / 12, 0.9 * 5 / 12, 0], [0, 1, 0], [0, 0, 0], [0, 0, 1], [0, 0.9 * 5 / 8, 0]]
    np.testing.assert_allclose(found.toarray(), expected, rtol=1e-6)


def test_a_word_in_a_crowd_of_names_tries_few_of_them_and_loses_none():
    matcher = NameMatcher([["..."], *([f"Geschichte n{number}"] for number in range(1000))])
    classes, signals = matcher.match(titled("n999 und ihre Geschichte"))
    assert np.diff(matcher.anchored.indptr).max() < 100
    assert signals[0, classes[0].tolist().index(1000), :2] == pytest.approx(1)


def test_one_record_needs_no_arrow_and_many_need_no_pandas():
    code = (
        "import sys; from lsinet.features.words import grams_of, words_of\n"
        "for count, module in (1, 'pyarrow'), (50_000, 'pandas'):\n"
        "    grams_of(words_of([f'Öl {n}' for n in range(count)])[1]); assert module not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_spellings_of_one_descriptor_count_once_whichever_came_first():
    data = [{"terms": ["hops"]}, {"terms": ["HOPS", "beer", "hops", "beer"]}, {"terms": ["hops", "HOPS"]}]
    found = readers.read(data, Schema(Fields(terms=("terms",))))
    assert [record.terms["terms"] for record in found] == [["hops"], ["HOPS", "beer"], ["hops"]]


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
