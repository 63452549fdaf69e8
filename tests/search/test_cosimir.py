from functools import partial

import pytest

import lsinet
from lsinet.errors import ConfigError, InputError
from lsinet.search import methods, search


def test_cosimir_beats_the_cosine_and_survives_saving(quick_train, records, precision, tmp_path):
    model = quick_train(records[:1500], {"search.cosimir": True}, out=tmp_path / "model")
    assert methods(model) == ["spreading", "cosine", "syu", "cosimir"]
    cosine, cosimir = (
        precision(model, partial(search, model, method=name)) for name in ("cosine", "cosimir")
    )
    assert cosimir > cosine + 0.02
    ask = partial(search, like="synthetic-1", method="cosimir", limit=150)
    assert ask(lsinet.load(tmp_path / "model", "cpu")) == ask(model)
    assert len(ask(model)) == 150
    assert search(model, model.query(["xqzzy"]), method="cosimir") == []


@pytest.mark.parametrize("own_queries", [False, True])
def test_judgements_overrule_the_cosine(quick_train, records, tmp_path, own_queries):
    data, asked = records[:300], records[0]
    plain = quick_train(data)
    near = [hit["id"] for hit in search(plain, like=asked["id"], method="cosine", limit=30)]
    name = "Q1" if own_queries else asked["id"]
    lines = [f"{name} 0 {record} {int(place >= 27)}" for place, record in enumerate(near)]
    (tmp_path / "qrels").write_text("\n".join([*lines, "", f"{name}\t0\tnot here\t2"]))
    queries = [{"id": "q1", "descriptors": asked["descriptors"]}] if own_queries else None
    model = quick_train(data, judgements=tmp_path / "qrels", queries=queries)
    assert {hit["id"] for hit in search(model, like=asked["id"], method="cosimir", limit=3)} == set(near[27:])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("synthetic-1 0 synthetic-2 1\nsynthetic-1 synthetic-3\n", "line 2"),
        ("synthetic-1 0 synthetic-2 yes\n", "line 1"),
        ("q1 0 synthetic-2 1\n", "--queries"),
        ("synthetic-1 0 synthetic-2 0\n", "relevant"),
    ],
)
def test_bad_judgements_are_refused_before_training(quick_train, records, tmp_path, content, message):
    (tmp_path / "qrels").write_text(content)
    with pytest.raises(InputError, match=message):
        quick_train(records[:100], judgements=tmp_path / "qrels", out=tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_queries_need_judgements(quick_train, records):
    with pytest.raises(ConfigError, match="--judgements"):
        quick_train(records[:100], queries=records[:2])
