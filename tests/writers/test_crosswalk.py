"""The descriptor → class table, in each of its formats."""

import csv
import json
import shutil
import subprocess

import pytest
import rdflib
import yaml

from lsinet.errors import ModelError
from lsinet.export import crosswalk
from lsinet.readers import make_schema, read

HOPS, FARMING = '=Hops "wild" / #1', "http://example.org/farming"
SCHEMA = make_schema([], terms="t", target="c")
# "EU" is on every record, and so says nothing about any class. "Barley" is seen only once.
ROWS = [{"t": [HOPS, "EU"], "c": FARMING}] * 3 + [
    {"t": [HOPS, "EU"], "c": "004"},
    {"t": ["Barley", "EU"], "c": FARMING},
]
ROWS += [{"t": ["Software", "EU"], "c": "004"}] * 2
HOPS_URI = "urn:lsinet:t:%3DHops%20%22wild%22%20%2F%20%231"
EXPECTED = [(HOPS_URI, FARMING, 0.6, 3), ("urn:lsinet:t:Software", "urn:lsinet:c:004", 0.667, 2)]


@pytest.fixture
def exported(tmp_path):
    def export(kind, name):
        assert crosswalk.write(read(ROWS, SCHEMA), SCHEMA, kind, tmp_path / name) == 2
        return tmp_path / name

    return export


def test_sssom(exported):
    lines = exported("sssom", "a.sssom.tsv").read_text().splitlines()
    header = yaml.safe_load("\n".join(line[2:] for line in lines if line.startswith("# ")))
    rows = list(csv.DictReader((line for line in lines if not line.startswith("# ")), delimiter="\t"))

    def uri(curie):
        prefix, local = curie.split(":")
        return header["curie_map"][prefix] + local

    found = [
        (uri(r["subject_id"]), uri(r["object_id"]), float(r["confidence"]), int(r["other"][8:])) for r in rows
    ]
    assert found == EXPECTED
    assert (rows[0]["subject_label"], uri(rows[0]["predicate_id"])) == (
        "'" + HOPS,
        str(rdflib.SKOS.relatedMatch),
    )


@pytest.mark.skipif(not shutil.which("sssom"), reason="needs the sssom package's command")
def test_sssoms_own_validator_accepts_it(exported):
    run = subprocess.run(["sssom", "validate", exported("sssom", "a.sssom.tsv")], capture_output=True)
    assert (run.returncode, run.stderr) == (0, b"")  # it only warns of the rows that it cannot read


def test_skos(exported):
    graph = rdflib.Graph().parse(exported("skos", "a.ttl"))
    query = """SELECT ?a ?b ?confidence ?support { ?a skos:relatedMatch ?b .
        [] rdf:subject ?a ; rdf:object ?b ; sssom:confidence ?confidence ; lsinet:support ?support }"""
    assert sorted((str(a), str(b), float(c), int(s)) for a, b, c, s in graph.query(query)) == EXPECTED
    assert str(graph.value(rdflib.URIRef(HOPS_URI), rdflib.SKOS.prefLabel)) == HOPS


def test_jskos(exported):
    found = [json.loads(line) for line in exported("jskos", "a.ndjson").read_bytes().splitlines()]
    ends = [[mapping[end]["memberSet"][0] for end in ("from", "to")] for mapping in found]
    assert [
        (a["uri"], b["uri"], m["mappingRelevance"], m["_support"])
        for (a, b), m in zip(ends, found, strict=True)
    ] == EXPECTED
    assert (ends[1][1]["notation"], found[0]["type"]) == (["004"], [str(rdflib.SKOS.relatedMatch)])


def test_a_model_of_text_has_no_crosswalk(tmp_path):
    with pytest.raises(ModelError, match="--terms"):
        crosswalk.write([], make_schema([], text="title", target="c"), "sssom", tmp_path / "a.tsv")
