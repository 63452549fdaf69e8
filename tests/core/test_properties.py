"""What is written reads back, and damaged bytes give a result or our own error, whatever parses them."""

import gzip
import io
import json
import shutil
import zipfile
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pymarc
import pytest
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lsinet.config import load_config
from lsinet.errors import LsinetError, ModelError
from lsinet.model import folder as folders
from lsinet.model.decisions import Decision, DecisionLog
from lsinet.readers import make_schema, read
from lsinet.records import Record, clean
from lsinet.server import create_app
from lsinet.suggestions import Result, Suggestion
from lsinet.training.context import context_vectors
from lsinet.training.corpus import Corpus
from lsinet.training.judgements import read_judgements
from lsinet.writers import to_bytes, write

CASES = Path(__file__).parents[1] / "cases"
seeded = settings(
    max_examples=80, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
WORDS = st.text(
    st.sampled_from("&<>\"'$éñŁ水 a") | st.characters(categories=["L", "N"]), min_size=1, max_size=8
)
NAMES = WORDS.map(lambda word: clean(f"x{word}x"))  # MARC takes punctuation off the ends
MARKS = [b"", b"\0", b"\xff", b"\n", b"\r", b"\t", b'"', b"[", b"{", b"<", b"-1", b"9" * 12, b"1e999", b"nan"]
MARKS += [b"null", b"\\ud800", b"&#xD800;", b"\x1b$1", b"\x1d", b"\x1e", b"\x1f", b"&a [*a]"]
EDIT = st.tuples(
    st.integers(0, 1 << 20), st.none() | st.integers(0, 9), st.sampled_from(MARKS) | st.binary(max_size=4)
)
EDITS = st.lists(EDIT, min_size=1, max_size=3)


def edited(content, edits):
    """An edit without a length overwrites, which keeps the offsets of a binary format right."""
    for place, length, new in edits:
        at = place * 7919 % (len(content) + 1)
        content = content[:at] + new + content[at + (len(new) if length is None else length) :]
    return content


def marc(title, headings=(), leader="00000nam a2200000 a 4500"):
    fields = [
        pymarc.Field(tag, pymarc.Indicators(" ", "0"), [pymarc.Subfield("a", value)])
        for tag, value in [("245", title), *(("651", heading) for heading in headings)]
    ]
    return pymarc.Record(fields=[pymarc.Field("001", data="r1"), *fields], leader=leader).as_marc()


def accepting(path, schema, classes):
    accepted = [Suggestion(name, name, 1.0, True, accepted=True) for name in classes]
    return [(record, Result(record.id, accepted)) for record in read(path, schema, role="suggest")]


@seeded
@given(NAMES, st.lists(NAMES, max_size=3), st.lists(NAMES, max_size=3, unique_by=str.casefold), st.booleans())
def test_marc_reads_back_with_its_new_classes_through_either_format(tmp_path, title, headings, classes, is_8):
    schema = make_schema([], terms="651a", text="title", target="650a", encoding="marc8" if is_8 else None)
    path, content = tmp_path / "in.mrc", marc("Plain") if is_8 else marc(title, headings)
    path.write_bytes(content[:9] + (b" " if is_8 else b"a") + content[10:])
    (before,) = read(path, schema, role="suggest")
    for name in ("a.mrc", "b.xml.gz", "c.mrc"):
        write(accepting(path, schema, classes), schema, path := tmp_path / name)
        (after,) = read(path, schema, role="suggest")
        assert (after.id, after.terms, after.text) == (before.id, before.terms, before.text)
        assert after.targets == classes


@seeded
@given(
    st.lists(NAMES, min_size=1, max_size=3, unique_by=str.casefold), st.sampled_from(["csv", "tsv", "xlsx"])
)
def test_the_classes_in_a_table_read_back(tmp_path, classes, ending):
    schema, path = make_schema([], text="title", target="c"), tmp_path / f"out.{ending}"
    classes = [classes[0], *(f"{name}; or|else" for name in classes[1:])]
    write(accepting([{"title": "a"}], schema, classes), schema, path)
    (record,) = read(path, make_schema([], text="title", target="lsinet_classes"))
    assert record.targets == classes


TEXTS = st.text(max_size=8).map(clean)
LISTS = st.lists(NAMES, max_size=3, unique=True)


@seeded
@given(TEXTS, TEXTS, LISTS, LISTS, LISTS)
def test_a_decision_reads_back(tmp_path, id, title, terms, accepted, rejected):
    log = DecisionLog(tmp_path, schema := make_schema([], terms="t", text="x", target="c"))
    record = Record(id, {"t": terms}, {"x": f"On {title}"}, accepted, title)
    (number,) = log.add([Decision(record, schema, rejected)])
    (kept,) = DecisionLog(tmp_path, schema).read(number)
    assert (kept.record, kept.rejected) == (record, rejected)


def parquet(**options):
    rows = [{"id": n, "title": "Salt", "descriptors": ["a", "b"], "more": {"k": [1.5]}} for n in range(3)]
    pq.write_table(pa.Table.from_pylist(rows), buffer := io.BytesIO(), compression="none", **options)
    return buffer.getvalue()


def in_a_workbook(part, edits):
    with (
        zipfile.ZipFile(CASES / "same/workbook.xlsx") as book,
        zipfile.ZipFile(out := io.BytesIO(), "w") as new,
    ):
        for name in book.namelist():
            new.writestr(name, edited(book.read(name), edits) if part in name else book.read(name))
    return out.getvalue()


MARC8 = marc("Caf..s &#x6C34; ....x...", ["Utah"]).replace(b"nam a", b"nam  ")
MARC8 = MARC8.replace(b"....x...", b"\x1b(Nab\x1b(B").replace(b"..s", b"\xe2es")
OAI = b"""<OAI-PMH><ListRecords><record><header status="a"><identifier>1</identifier></header><metadata>
<dc><title>Salt</title><descriptors>a</descriptors></dc></metadata></record></ListRecords></OAI-PMH>"""
RECORDS = {
    "a.parquet": parquet(store_schema=False),
    "b.parquet": parquet(use_dictionary=False, column_encoding={"title": "DELTA_BYTE_ARRAY"}),
    "a.mrc": MARC8,
    "b.mrc": marc("Cafés", ["Utah"]),
    "a.xml": b'<?xml version="1.0" encoding="UTF-8"?>' + pymarc.record_to_xml(pymarc.Record(marc("a", "b"))),
    "b.xml": OAI,
    "a.jsonl.gz": gzip.compress(b'{"title": "Salt", "descriptors": ["a"]}\n', mtime=0),
    "a.json": b'{"records": [{"title": "Salt", "descriptors": [{"uri": "a"}], "metadata": {"id": 1.0}}]}',
    "a.csv": b"""title,descriptors,650\n'=a,"['a', ""b\\u00e9""]",<urn:a> <urn:b>\n""",
    "sheet.xlsx": b"",
}


def test_damage_that_would_abort_the_parquet_library_is_refused(tmp_path):
    """Its footer holds a histogram for each list, which here gets a wrong length."""
    content, path, refusals = RECORDS["a.parquet"], tmp_path / "a.parquet", []
    end = (int.from_bytes(content[-8:-4], "little") - 1).to_bytes(4, "little") + b"PAR1"
    for at in (at for at in range(len(content)) if content[at : at + 2] == b"\x19\x26"):
        path.write_bytes(content[: at + 1] + b"\x16" + content[at + 3 :][:-8] + end)
        with pytest.raises(LsinetError) as refusal:
            list(read(path, make_schema([], text="title")))
        refusals.append(str(refusal.value))
    assert any("histogram" in refusal for refusal in refusals)


@pytest.mark.parametrize("name", RECORDS)
@seeded
@given(EDITS)
def test_damaged_records_are_read_and_written_or_refused(tmp_path, name, edits):
    path = tmp_path / name
    path.write_bytes(edited(RECORDS[name], edits) if RECORDS[name] else in_a_workbook(path.stem, edits))
    schema = make_schema([], terms=["descriptors", "651"], text="title", target="650")
    with suppress(LsinetError):
        results = accepting(path, schema, ["Café"])
        for record, _ in results:
            assert json.dumps([record.id, record.title, record.terms], ensure_ascii=False).encode()
        for kind in ("csv", "xml", "mrc"):
            assert to_bytes(results, schema, kind) or not results


RDF = b"""<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
xmlns="http://www.w3.org/2004/02/skos/core#"><Concept rdf:about="urn:a"><prefLabel xml:lang="en">A</prefLabel>
<notation>1</notation><broader><Concept rdf:about="urn:b"/></broader></Concept></rdf:RDF>"""
SIDE_FILES = {
    "vocabulary.ttl": (CASES / "vocabulary.ttl").read_bytes(),
    "vocabulary.rdf": RDF,
    "vocabulary.csv": b"uri,label_en,notation,broader\nurn:a,A,1,urn:b\nurn:b,B,2,\n",
    "vocabulary.mrc": marc("A", ["B"], "00000dz  a2200000n  4500").replace(b"245", b"150"),
    "roll_up.tsv": b"004\t000\n330\t300\n",
    "exclude.txt": b"004\n330\n",
    "config.yaml": b"lsi: {dimensions: 50}\nnetwork:\n  learning_rate: 1e-3\n  enabled: no\n",
    "context.tsv": b"term\tcategory\tweight\nopera\tarts\t0,5\nbank\ttrade\n",
    "judgements.txt": b"780-opera-violin 0 780-opera-melody 1\n780-opera-violin 0 330-bank-wage 0\n",
}


@pytest.fixture(scope="module")
def corpus(small, shelf):
    return Corpus.build(list(read(shelf, small.schema)), [], small.schema, small.config, "cpu")


@pytest.mark.parametrize("name", SIDE_FILES)
@seeded
@given(EDITS)
def test_damaged_side_files_are_read_or_refused(corpus, tmp_path, name, edits):
    path = tmp_path / name
    path.write_bytes(edited(SIDE_FILES[name], edits))
    with suppress(LsinetError):
        if path.stem == "config":
            assert json.dumps(load_config(path).flat(), allow_nan=False)
        elif path.stem == "context":
            parts = corpus.vectoriser.tfidf, corpus.store.descriptor_list, corpus.inputs.terms
            assert abs(context_vectors(path, *parts, 4).basis).max() < 1e9
        elif path.stem == "judgements":
            assert read_judgements(path, None, corpus).verdicts.max() == 1
        else:
            options = {"vocabulary": {"c": path}} if path.stem == "vocabulary" else {path.stem: path}
            schema = make_schema([], text="t", target="c", **options)
            assert json.dumps(schema.to_json(), ensure_ascii=False).encode()


@pytest.fixture(scope="module")
def decided(small, tmp_path_factory):
    log = DecisionLog(tmp_path_factory.mktemp("decided"), small.schema)
    log.add(
        [Decision(Record(str(n), {"descriptors": ["a" * 700]}, {}, ["b"]), small.schema) for n in range(9)]
    )
    return log.file.path.read_bytes(), [decision.record for decision in log.read()]


@seeded
@given(EDITS)
def test_damaged_corrections_are_refused_or_read_as_they_were(small, decided, tmp_path, edits):
    log = DecisionLog(tmp_path, small.schema)
    log.file.path.write_bytes(edited(decided[0], edits))
    with suppress(ModelError):
        assert [decision.record for decision in log.read()] == decided[1]


@seeded
@given(EDITS)
def test_a_damaged_manifest_is_refused_or_reads_as_it_was(small_folder, tmp_path, edits):
    (tmp_path / "model.json").write_bytes(edited((small_folder / "model.json").read_bytes(), edits))
    with suppress(ModelError):
        assert folders.read_manifest(tmp_path) == folders.read_manifest(small_folder)


RECORD = b'{"record": {"id": "a", "title": "b", "terms": {"descriptors": ["opera"]}, "text": {"x": "y"}}'
DOCUMENT = b'{"text": "opera", "terms": ["a"], "metadata": {"title": "b"}, "document_id": "c"'
REQUESTS = {
    "/v1/projects/m/suggest": b"text=opera&terms=%C3%A9&metadata_title=a&limit=3&threshold=0.1&explain=1",
    "/v1/projects/m/suggest-batch": b'{"documents": [%s}]}' % DOCUMENT,
    "/v1/projects/m/learn": b'[%s, "subjects": [{"uri": "780"}]}]' % DOCUMENT,
    "/review/m/suggest": RECORD[11:],
    "/review/m/decisions": RECORD + b', "accepted": ["780"], "rejected": ["004"]}',
    "/review/m/search": RECORD + b', "like": null, "method": "cosine"}',
    "/review/m/file?name=a.jsonl": b'{"id": "a", "descriptors": ["opera"], "classes": "780"}',
}


@pytest.fixture(scope="module")
def client(small_folder, tmp_path_factory):
    folder = shutil.copytree(small_folder, tmp_path_factory.mktemp("served") / "m")
    with TestClient(create_app([folder], device="cpu"), "http://127.0.0.1") as client:
        yield client


@pytest.mark.parametrize("path", REQUESTS)
@seeded
@given(EDITS)
def test_a_damaged_request_is_answered_or_refused(client, path, edits):
    body, headers = edited(REQUESTS[path], edits), {"content-type": "application/json"}
    assert client.post(path, content=body, headers=headers).status_code in (200, 201, 204, 400)


def test_half_a_character_in_any_string_of_a_request_is_answered_or_refused(client):
    for path, body in REQUESTS.items():
        for at in (at + 1 for at, byte in enumerate(body) if byte == ord('"')):
            half, headers = body[:at] + rb"\ud800" + body[at:], {"content-type": "application/json"}
            assert client.post(path, content=half, headers=headers).status_code < 500
