"""Real files of each format are read whole."""

import pytest

from lsinet.readers import make_schema

MARC = {"terms": ["subject", "lcsh"], "text": ["title", "abstract"], "target": "082a:050a"}


@pytest.mark.parametrize(
    ("pattern", "count"), [("gpo-fdlp*", 23), ("gpo-legal*", 84), ("loc-*", 100), ("one-*", 1), ("hbz-*", 1)]
)
def test_marc(samples, records_of, pattern, count):
    paths = list((samples / "marc").glob(pattern))
    assert paths
    for path in paths:
        found = records_of(path, **MARC)
        assert len({record.id for record in found}) == count
        assert all(record.title and record.id == record.id.strip() for record in found)


def test_marc_and_marcxml_copies_agree(samples, records_of):
    assert records_of(samples / "marc/gpo-fdlp-utf8.mrc", **MARC) == records_of(
        samples / "marc/gpo-fdlp.xml", **MARC
    )


def test_a_folder_of_marc_in_both_formats(samples, records_of):
    assert len(records_of(samples / "marc", **MARC)) == 23 + 23 + 84 + 100 + 1 + 3


def test_annifs_three_copies_agree(samples, records_of):
    tsv, csv, jsonl = (
        records_of(samples / f"annif/documents.{ending}") for ending in ("tsv", "csv", "jsonl")
    )
    assert len(tsv) == 6404
    assert tsv == csv == jsonl


def test_annifs_full_texts(samples, records_of):
    found = records_of(samples / "annif/fulltext")
    assert len(found) == 28
    assert (found[0].id, found[0].targets[0]) == ("385445", "http://www.yso.fi/onto/yso/p3973")


def test_dublin_core(samples, records_of, caplog):
    found = records_of(
        samples / "oai/erasmus-oai_dc.xml", terms="subject", text=["title", "description"], target="setSpec"
    )
    assert len(found) == 79
    assert (found[0].id, found[0].targets) == ("hdl:1765/9", ["1:1"])
    assert found[0].terms["subject"][:2] == ["Automobile industries", "Learning theory"]
    assert "deleted records passed over: 2" in caplog.text


def schema_with(path, language=None):
    return make_schema([], target="c", vocabulary={"c": path}, language=language)


@pytest.mark.parametrize(
    ("one", "other", "count"),
    [
        ("annif/subjects.tsv", "annif/subjects.csv", 125),
        ("skos/yso-archaeology.ttl", "skos/yso-archaeology.rdf", 130),
    ],
)
def test_copies_of_a_vocabulary_agree(samples, one, other, count):
    schema = schema_with(samples / one, "fi")
    assert len(schema.concepts()) == count
    assert schema.names("c", "http://www.yso.fi/onto/yso/p10073")[0] == "mykeneläinen kulttuuri"
    assert schema.to_json() == schema_with(samples / other, "fi").to_json()


def test_stw_in_skos_has_the_live_concepts_of_its_tsv(samples):
    skos, tsv = schema_with(samples / "skos/stw.ttl", "en"), schema_with(samples / "annif/stw-en.tsv")
    assert len(skos.concepts()) == 6243
    assert skos.concepts() == tsv.concepts()
    deprecated = skos.vocabulary("c").deprecated
    twice = [concept for concept, successors in deprecated.items() if set(successors) & deprecated.keys()]
    assert any(skos.classes(concept) for concept in twice)
