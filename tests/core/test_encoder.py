"""`--config encoder`, with a real encoder from the Hugging Face hub."""

import json
import re
import sys
from collections import Counter

import numpy as np
import pytest

import lsinet
from lsinet import LsinetError
from lsinet.export.onnx import feed

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
NEW = [{"title": title} for title in ("Mozart's symphonies", "Orchids", "Inflation", "Linux")]
CLASSES = ["780", "580", "330", "004"]


@pytest.fixture(scope="module")
def trained(train, shelf, tmp_path_factory):
    """The model, its folder, and how often each text was encoded."""
    from sentence_transformers import SentenceTransformer

    encode, texts, folder = SentenceTransformer.encode, Counter(), tmp_path_factory.mktemp("encoder")

    def counting(self, given, **options):
        texts.update(given if isinstance(given, list) else ())
        return encode(self, given, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SentenceTransformer, "encode", counting)
        model = train(shelf * 2, {"encoder.model": ENCODER}, text="title", config="encoder", out=folder)
    return model, folder, texts


def test_it_classes_words_that_no_record_has(trained):
    loaded = lsinet.load(trained[1], "cpu")
    assert [result["suggestions"][0]["id"] for result in loaded.suggest(NEW)] == CLASSES
    assert loaded.suggest(NEW) == trained[0].suggest(NEW)
    assert loaded.suggest([{"title": ""}])[0]["reason"]


def test_the_revision_is_recorded(trained):
    encoder = json.loads((trained[1] / "model.json").read_text())["config"]["encoder"]
    assert encoder["model"] == ENCODER and re.fullmatch("[0-9a-f]{40}", encoder["revision"])


def test_each_distinct_text_is_encoded_once(trained, shelf):
    assert {shelf[0]["title"], "violin"} < trained[2].keys() and set(trained[2].values()) == {1}


def test_reasons_and_search_use_it(cli, trained):
    line = json.loads(cli("suggest", trained[1], "--query", "the orchids", "--explain").stdout)
    best = line["suggestions"][0]
    assert (best["id"], best["because"][0]["term"], best["precedents"][0]["id"][:3]) == (
        "580",
        "orchids",
        "580",
    )
    for method, query in (("cosine", "orchids"), ("spreading", "flower")):
        assert '"580-' in cli("search", trained[1], "--query", query, "--method", method, "--json").stdout


def test_its_onnx_file_gives_the_networks_scores(cli, trained, tmp_path):
    from onnxruntime import InferenceSession

    model, folder, _ = trained
    cli("export", folder, "--format", "onnx", "--out", tmp_path / "m.onnx")
    (scores,) = InferenceSession(tmp_path / "m.onnx").run(["scores"], feed(model, NEW))
    terms = model.vectoriser([model.query(text=record["title"]) for record in NEW]).terms
    expected = model.classifier.network(model.classifier.lsi(terms)).sigmoid().detach()
    np.testing.assert_allclose(scores, expected, atol=1e-4)


def test_without_the_extra_a_message_names_it(train, shelf, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(LsinetError, match=r"lsinet\[encoder\]"):
        train(shelf, config="encoder")


def test_without_the_weights_a_message_says_how_to_get_them(train, shelf, tmp_path):
    with pytest.raises(LsinetError, match=r"could not be loaded.*--set encoder\.model=FOLDER"):
        train(shelf, {"encoder.model": str(tmp_path)}, config="encoder")


def test_the_default_never_imports_an_encoder(child, command, tmp_path):
    code = "sys.modules.update(sentence_transformers=None, huggingface_hub=None)\nmain(arguments)"
    assert child(code, arguments=command(tmp_path)).status == 0
