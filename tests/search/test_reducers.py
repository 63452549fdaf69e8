import json

import pytest

import lsinet
from lsinet.errors import InputError, ModelError
from lsinet.search import categories, search

TOPICS = {"farming": ["hops", "barley", "sheep"], "travel": ["trains", "ferries", "roads"]}
SMALL = [
    {"id": f"{topic}-{number}", "descriptors": [terms[number % 3], terms[(number + 1) % 3]], "classes": topic}
    for topic, terms in TOPICS.items()
    for number in range(12)
]


def weights(model, term):
    row = model.classifier.lsi(model.vectoriser([model.query([term])]).terms)[0]
    return dict(zip(model.training["categories"], row.tolist(), strict=True))


@pytest.mark.parametrize("config", ["mandl", "default"])
@pytest.mark.parametrize("reducer", ["autoencoder", "context"])
def test_a_rival_trains_saves_and_suggests(quick_train, records, tmp_path, config, reducer):
    model = quick_train(
        records[:1500], {"reducer": reducer, "lsi.dimensions": 40}, config, out=tmp_path / "m"
    )
    scores = model.evaluate(records[1500:])
    commonest = max(baseline["micro_f1"] for baseline in scores["baselines"].values())
    assert model.info()["dimensions"] == 40 and scores["micro_f1"] > commonest + 0.03
    assert lsinet.load(tmp_path / "m", "cpu").suggest(records[1500:1510]) == model.suggest(records[1500:1510])


def test_the_autoencoder_brings_together_terms_that_occur_together(quick_train):
    model = quick_train(SMALL, {"reducer": "autoencoder", "lsi.dimensions": 4})
    hits = search(model, model.query(["hops"]), method="cosine", limit=12)
    assert {hit["id"].partition("-")[0] for hit in hits} == {"farming"} and len(hits) == 12


def test_a_table_gives_named_dimensions(cli, write_jsonl, tmp_path):
    table, folder = tmp_path / "context.tsv", tmp_path / "model"
    table.write_text(
        "term\tcategory\tweight\nHops\tLand\t0.8\nhops\tTrade\t0,2\ntrains\tTrade\nmoon\tSky\t1\n"
    )
    data = write_jsonl(tmp_path / "data.jsonl", SMALL)
    options = ("--config", "mandl", "--set", "held_out.folds_below=0", "--set", "network.max_epochs=5")
    cli(
        "train",
        data,
        "--terms",
        "descriptors",
        "--target",
        "classes",
        "--context",
        table,
        "--out",
        folder,
        *options,
    )
    model = lsinet.load(folder, "cpu")
    assert weights(model, "hops") == pytest.approx({"Land": 0.8, "Trade": 0.2})
    unlisted = weights(model, "barley")
    assert unlisted["Land"] == pytest.approx(4 * unlisted["Trade"]) and unlisted["Land"] > 0
    assert json.loads(cli("info", folder, "--json").stdout)["categories"] == ["Land", "Trade"]
    assert "Land; Trade" in cli("info", folder).stdout
    assert cli("search", folder, "--term", "hops").stdout.startswith("Categories: Land 0.97, Trade 0.24\n")


@pytest.mark.parametrize("root", ["", "; skos:broader :all"])
def test_top_concepts_become_the_dimensions(quick_train, tmp_path, root):
    lines = ["@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix : <http://example.org/> ."]
    lines += [':all a skos:Concept; skos:prefLabel "All" .']
    for topic, (first, *others) in TOPICS.items():
        lines += [f':{topic} a skos:Concept; skos:prefLabel "{topic.title()}" {root} .']
        lines += [f':{first} a skos:Concept; skos:prefLabel "{first}"; skos:broader :{topic} .']
        lines += [f':{one} a skos:Concept; skos:prefLabel "{one}"; skos:broader :{first} .' for one in others]
    (tmp_path / "terms.ttl").write_text("\n".join([*lines, ":roads skos:broader :farming ."]))
    model = quick_train(SMALL, {"reducer": "context"}, vocabulary={"descriptors": tmp_path / "terms.ttl"})
    assert weights(model, "sheep") == {"Farming": 1, "Travel": 0}
    assert weights(model, "roads") == {"Farming": 0.5, "Travel": 0.5}
    assert categories(model, model.query(["ferries"])) == {"Travel": pytest.approx(1)}


def test_context_vectors_are_not_trained_and_are_part_of_a_run(quick_train, tmp_path):
    table = tmp_path / "context.csv"
    table.write_text("hops,Land\ntrains,Trade\n")
    model = quick_train(SMALL, config="default", context=table, out=tmp_path / "model")
    hops = model.vectoriser.tfidf.columns["whops"]
    assert model.classifier.lsi.basis[hops].tolist() == [1, 0]
    table.write_text("hops,Trade\ntrains,Land\n")
    with pytest.raises(ModelError, match="other data"):
        quick_train(SMALL, config="default", context=table, out=tmp_path / "model", resume=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("hops\tLand\t1\nsheep\tLand\tmuch\n", "line 2"),
        ("hops\tLand\t1\nsheep\tLand\tnan\n", "line 2"),
        ("hops\tLand\tinf\n", "line 1"),
        ("term\tLand\tTrade\tSky\nhops\t1\t0\t0\n", "line 1"),
        ("moon\tSky\n", "none of its terms"),
        pytest.param("".join(f"hops\tc{n}\n" for n in range(2001)), "the limit is 2,000", id="too many"),
    ],
)
def test_a_bad_table_is_refused(quick_train, tmp_path, content, message):
    (tmp_path / "context.tsv").write_text(content)
    with pytest.raises(InputError, match=message):
        quick_train(SMALL, context=tmp_path / "context.tsv")


@pytest.mark.parametrize("reducer", ["autoencoder", "context"])
def test_identical_records_of_one_class_give_sound_scores(quick_train, reducer):
    same = [{"id": str(n), "descriptors": ["hops"], "classes": "farming"} for n in range(5)]
    settings = {
        "reducer": reducer,
        "features.idf_offset": 1,
        "search.cosimir": True,
        "search.steps": 5,
        "held_out.share": 0.5,
    }
    model = quick_train(same, settings)
    assert 0 < model.suggest(same[:1])[0]["suggestions"][0]["score"] <= 1
    assert [hit["id"] for hit in search(model, like="1", method="cosimir")] == ["0", "2", "3", "4"]
