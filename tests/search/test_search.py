import json
import subprocess
import sys
from collections import Counter
from functools import partial

import numpy as np
import pytest

from lsinet.errors import ConfigError, InputError
from lsinet.features.terms import DESCRIPTOR, WORD
from lsinet.search import Collection, methods, search
from lsinet.search.query import best
from lsinet.search.spreading import spread

UNTRAINED = ["cosine", "spreading", "syu"]


@pytest.mark.parametrize("method", UNTRAINED)
def test_a_record_is_found_first_by_its_own_input(model, records, method):
    wanted = records[7]
    hits = search(model, model.query(wanted["descriptors"], wanted["title"]), method=method, limit=5)
    assert hits[0] == {"id": wanted["id"], "title": wanted["title"], "score": pytest.approx(1, abs=1e-3)}
    scores = [hit["score"] for hit in hits]
    assert len(scores) == 5 and scores == sorted(scores, reverse=True)


@pytest.mark.parametrize("method", UNTRAINED)
def test_like_gives_what_the_records_input_gives_without_the_record(model, records, method):
    wanted = records[7]
    asked = search(model, model.query(wanted["descriptors"], wanted["title"]), method=method, limit=6)
    like = search(model, like=f" {wanted['id'].upper()}", method=method, limit=5)
    assert [hit["id"] for hit in like] == [hit["id"] for hit in asked[1:]]


@pytest.mark.parametrize("method", UNTRAINED)
def test_answers_share_a_class_far_more_often_than_chance(model, precision, method):
    assert precision(model, partial(search, model, method=method)) > 0.4  # chance is about 0.12


@pytest.mark.parametrize("method", UNTRAINED)
def test_an_unknown_query_finds_nothing(model, method):
    assert search(model, model.query(["xqzzy"], "жжж"), method=method) == []


def test_words_find_the_descriptors_that_hold_them(model, records):
    descriptors = {record["id"]: " ".join(record["descriptors"]) for record in records}
    hits = search(model, model.query(text="Prison"), method="spreading")
    assert len(hits) == 10 and all("prison" in descriptors[hit["id"]] for hit in hits)


def test_activation_reaches_a_record_that_shares_no_term_with_the_query():
    links = np.array([[0.6, 0.8, 0], [0, 1, 0], [0, 0, 1]])
    direct, indirect, apart = spread(links, np.array([1.0, 0, 0]))
    assert (direct, indirect, apart) == pytest.approx((2 / 5**0.5, 1 / 5**0.5, 0))


def test_ties_keep_the_records_order():
    assert best(np.array([0.5, 0.9, 0.5, 0, 0.5, -1]), 3).tolist() == [1, 0, 2]


def test_the_store_keeps_a_byte_for_each_whole_descriptor_and_word(model):
    whole = sum(term[0] in (DESCRIPTOR, WORD) for term in model.vectoriser.tfidf.terms)
    assert model.store.terms.shape == (1500, whole)
    assert model.store.terms.dtype == np.uint8 and model.store.terms.data.all()


def test_mistakes_are_named(model):
    assert methods(model) == ["syu", "cosine", "spreading"]
    query = model.query(text="prison")
    for options, error, message in [
        ({}, ConfigError, "either"),
        ({"record": query, "like": "synthetic-1"}, ConfigError, "either"),
        ({"record": query, "limit": 0}, ConfigError, "limit"),
        ({"record": query, "method": "cosimir"}, ConfigError, "search.cosimir=true"),
        ({"record": query, "method": "bm25"}, ConfigError, "syu, cosine, spreading"),
        ({"like": "nobody"}, InputError, '"nobody"'),
    ]:
        with pytest.raises(error, match=message):
            search(model, **options)


def test_a_query_finds_records_that_carry_only_classes(model, records, precision):
    bare = [{"id": record["id"], "classes": record["classes"]} for record in records[1600:]]
    collection = Collection(model, [*bare, {"id": "empty"}, {"id": "foreign", "classes": ["Alchemy"]}])
    assert precision(model, collection.search) > 0.5
    hits = collection.search(like="synthetic-1", limit=1000)
    sharing = {one["id"] for one in bare if set(one["classes"]) & set(records[0]["classes"])}
    assert {hit["id"] for hit in hits} == sharing
    assert collection.search(model.query(["xqzzy"])) == []
    with pytest.raises(InputError, match="one of the model's classes"):
        Collection(model, [{"classes": ["Alchemy"]}])


def test_the_command(cli, model, model_folder, records, tmp_path):
    found = json.loads(cli("search", model_folder, "--term", "prison reform", "--limit", 3, "--json").stdout)
    assert found == search(model, model.query(["prison reform"]), limit=3)
    lines = cli("search", model_folder, "--like", "synthetic-2", "--method", "cosine").stdout.splitlines()
    assert len(lines) == 10 and "synthetic-" in lines[0]
    nothing = cli("search", model_folder, "--query", "жжж", "--json")
    assert nothing.stdout == "[]\n" and "no known descriptor or word" in nothing.stderr
    assert "either" in cli("search", model_folder, ok=False).stderr

    path = tmp_path / "collection.csv"
    path.write_text(f"id,title,classes\nb1,[red]Kept,{';'.join(records[0]['classes'])}\nb2,Other,Alchemy\n")
    asked = ("search", model_folder, "--like", "synthetic-1", "--collection", path)
    assert cli(*asked).stdout == "1.000  b1  [red]Kept\n"
    assert "--method" in cli(*asked, "--method", "cosine", ok=False).stderr


def test_the_command_does_not_import_lightning(model_folder):
    arguments = ["-X", "importtime", "-m", "lsinet", "search", str(model_folder), "--query", "prison"]
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=True)
    assert "synthetic-" in done.stdout and "torch" in done.stderr and "lightning" not in done.stderr


def test_a_hit_without_a_title_shows_its_descriptors(cli, quick_train, records, tmp_path):
    quick_train([one | {"title": ""} for one in records[:100]], out=tmp_path / "model")
    descriptors = (term for one in records[:100] for term in one["descriptors"])
    commonest = Counter(descriptors).most_common(1)[0][0]
    assert commonest in cli("search", tmp_path / "model", "--term", commonest, "--limit", 1).stdout


def test_records_that_share_an_id_show_their_own_descriptors(cli, quick_train, records, tmp_path):
    namesakes = [one | {"id": "1", "title": ""} for one in records[:100]]
    quick_train(namesakes, {"features.min_records": 1}, out=tmp_path / "model")
    wanted = records[50]["descriptors"]
    line = cli("search", tmp_path / "model", *(f"--term={term}" for term in wanted), "--limit", 1).stdout
    assert line.startswith(f"1.000  1  {'; '.join(wanted[:3])}")
