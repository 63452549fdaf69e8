import json
from itertools import pairwise

import numpy as np
import onnxruntime
import pytest
import torch

import lsinet
from lsinet.export import onnx
from lsinet.nn.lsi import unit_length


def assert_matches_torch(model, path, data):
    outputs = onnxruntime.InferenceSession(path).run(None, onnx.feed(model, data))
    terms = model.vectoriser(list(lsinet.readers.read(data, model.schema, role="suggest"))).terms
    with torch.no_grad():
        vectors, network = model.classifier.lsi(terms), model.classifier.network
        expected = [unit_length(vectors), *([] if network is None else [network(vectors).sigmoid()])]
    for ours, theirs in zip(outputs, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5)


def test_one_file_that_matches_torch(cli, model, model_folder, records, tmp_path):
    path, unknown = tmp_path / "m.onnx", {"descriptors": ["qqq"]}
    assert cli("export", model_folder, "--format", "onnx", "--out", path).stdout == ""
    assert list(tmp_path.iterdir()) == [path]
    for data in ([*records[1500:], unknown], records[:1], [unknown]):
        assert_matches_torch(model, path, data)
    stored = onnxruntime.InferenceSession(path).get_modelmeta().custom_metadata_map
    about = {key: json.loads(value) for key, value in stored.items()}
    assert len(about["terms"]) + len(about["pairs"]) == len(about["idf"]) == model.info()["terms"]
    assert about["classes"] == model.classes.ids
    title = records[0]["title"] + " on novelties"
    terms, weights = (part[0] for part in onnx.feed(model, {"title": title}).values())
    assert np.bincount(terms, weights, len(about["idf"])) == pytest.approx(
        weighed_as_documented(about, title), abs=1e-6
    )
    assert b".py" not in path.read_bytes()[:20_000]


def weighed_as_documented(about, text):
    """The weights of a record with one text field, from the file's metadata alone."""
    numbers, words = {term: n for n, term in enumerate(about["terms"])}, text.casefold().split()
    numbers |= {tuple(pair): n for n, pair in enumerate(about["pairs"], len(numbers))}
    kinds = {
        "words": ["w" + word for word in words],
        "grams": ["g" + f" {word} "[at : at + 4] for word in words for at in range(len(word) - 1)],
        "pairs": list(pairwise(numbers.get("w" + word) for word in words)),
    }
    weights = np.zeros(len(about["idf"]))
    for kind, terms in kinds.items():
        counts = np.bincount([numbers[term] for term in terms if term in numbers], minlength=len(weights))
        own = np.log1p(counts) * about["idf"]
        weights += own / np.linalg.norm(own) * about["settings"]["features"].get(kind, 1)
    return weights / np.linalg.norm(weights)


def test_a_model_without_a_network_gives_vectors(records, tmp_path):
    model = lsinet.train(records[:100], terms="descriptors", target="classes", config="zelikovitz")
    onnx.export_onnx(model, tmp_path / "m.onnx")
    assert_matches_torch(model, tmp_path / "m.onnx", records[100:120])


def test_an_encoders_columns_pass_through_export_reasons_and_corrections(records, monkeypatch, tmp_path):
    def encode(records, schema):
        return np.cos([np.arange(6, dtype=np.float32) * len(record.title) for record in records]) / 6

    monkeypatch.setattr("lsinet.features.vectoriser.load_encoder", lambda *_: encode)
    monkeypatch.setattr("lsinet.training.api.pinned", lambda config, device: config)
    settings = {"encoder.model": "stand-in", "held_out.folds_below": 0, "network.steps": 20}
    lsinet.train(records[:200], terms="descriptors", target="classes", settings=settings, out=tmp_path / "m")
    model = lsinet.load(tmp_path / "m", "cpu")
    onnx.export_onnx(model, tmp_path / "m.onnx")
    assert onnx.feed(model, records[200:220])["terms"].max() == len(model.vectoriser.tfidf.idf) + 5
    assert_matches_torch(model, tmp_path / "m.onnx", records[200:220])
    model.learn([records[200] | {"classes": "Drones"}])
    best = model.suggest([records[200] | {"id": "twin"}], explain=True)[0]["suggestions"][0]
    assert best["id"] == "Drones" and best["because"] and best["precedents"][0]["cosine"] == 1


def test_the_missing_extra_is_named(model, monkeypatch, tmp_path):
    monkeypatch.setattr(onnx, "find_spec", lambda name: None)
    with pytest.raises(lsinet.LsinetError, match=r"lsinet\[onnx\]"):
        onnx.export_onnx(model, tmp_path / "m.onnx")


def test_without_the_extra_the_message_installs_it_from_the_checkout(model, monkeypatch, tmp_path):
    monkeypatch.setattr(onnx, "find_spec", lambda name: None)
    with pytest.raises(lsinet.LsinetError, match=r'pip install "\.\[onnx\]"'):
        onnx.export_onnx(model, tmp_path / "model.onnx")
