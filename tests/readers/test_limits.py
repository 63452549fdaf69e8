"""Input past the limits is refused quickly, and no bytes make a parser crash."""

import gzip
import re
import subprocess
import sys
import threading
import tracemalloc
import zipfile
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lsinet.errors import InputError, LsinetError
from lsinet.readers import make_schema, read

CASES = Path(__file__).parents[1] / "cases"
MB = 1 << 20
CELL = '<c t="s"><v>0</v></c>'  # shows the stored text
ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
EXPLODING = f'<?xml version="1.0"?><!DOCTYPE r [<!ENTITY e0 "aaaaaaaaaa">{ENTITIES}]>'
RDF = """<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
xmlns:owl="http://www.w3.org/2002/07/owl#" xmlns:skos="http://www.w3.org/2004/02/skos/core#">
<skos:Concept rdf:about="urn:a">{}</skos:Concept></rdf:RDF>"""
CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from lsinet.errors import InputError
from lsinet.readers import make_schema, read
for path in sys.argv[1:]:
    try:
        vocabulary = {"title": path} if path.endswith((".rdf", ".ttl")) else None
        list(read(path, make_schema([], terms="title", vocabulary=vocabulary)))
    except InputError as error:
        print(error)
"""


def repeated(value, times):
    return pa.DictionaryArray.from_arrays(np.zeros(times, np.int8), [value])


def in_one_row(values):
    return pa.ListArray.from_arrays([0, len(values)], values)


def workbook(path, body="", text="a", prolog="", sheets=0, method=zipfile.ZIP_DEFLATED):
    """A header, the rows in `body`, one stored text, and further sheets that are all the first."""
    main, office = (
        "http://schemas.openxmlformats.org/spreadsheetml/2006/main",
        "application/vnd.openxmlformats",
    )
    strings = (
        f'<Override PartName="/s.xml" ContentType="{office}-officedocument.spreadsheetml.sharedStrings+xml"/>'
    )
    header = '<row><c t="inlineStr"><is><t>title</t></is></c></row>'
    with zipfile.ZipFile(CASES / "same/workbook.xlsx") as old, zipfile.ZipFile(path, "w", method) as book:
        parts = {name: old.read(name).decode() for name in old.namelist()}
        parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace(
            "<Override", strings + "<Override", 1
        )
        parts["s.xml"] = f'{prolog}<sst xmlns="{main}"><si><t>{text}</t></si></sst>'
        first = re.search("<sheet .*?>", parts["xl/workbook.xml"])[0]
        parts["xl/workbook.xml"] = parts["xl/workbook.xml"].replace(first, first * (1 + sheets))
        data = f'<dimension ref="A1:XFD1048576"/><sheetData>{header}{body}</sheetData>'
        sheet = f'<worksheet xmlns="{main}">{data}</worksheet>'
        for name, content in (parts | {"xl/worksheets/sheet1.xml": sheet}).items():
            book.writestr(name, content)
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on memory")
def test_refusals_under_a_cap_on_memory_and_time(saved, tmp_path):
    def parquet(name, column, **options):
        path = tmp_path / f"{name}.parquet"
        pq.write_table(pa.table({"title": column}), path, store_schema=False, compression="zstd", **options)
        return path

    def book(name, *parts, **options):
        return workbook(tmp_path / f"{name}.xlsx", *parts, **options)

    stored = book("stored", f"<row>{CELL}</row>" * 100, "a" * MB, method=zipfile.ZIP_STORED)
    formula = '<c r="A2"><f t="shared" si="0">{}</f></c>'
    differences = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    endless = gzip.compress(b"a" * MB) * 3000
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as bomb:
        bomb.writestr("xl/sharedStrings.xml", b" " * 70 * MB)
    causes = {
        saved("line.jsonl.gz", gzip.compress(b'{"title": "') + endless): "16 MB",
        saved("array.json.gz", gzip.compress(b'[{"title": "') + endless): "16 MB",
        saved("line.csv.gz", endless): "16 MB",
        saved("record.mrc.gz", endless): "16 MB",
        saved("record.xml.gz", gzip.compress(b"<record>") + endless): "16 MB",
        saved("blank.jsonl.gz", gzip.compress(b" " * MB + b"\n") * 3000): "400 times",
        tmp_path / "bomb.xlsx": "400 times",
        parquet("value", repeated("a" * 17 * MB, 2)): "row 1: the record is over 16 MB",
        parquet("rows", repeated("a" * 10 * MB, 100_000), write_statistics=False): "400 times",
        parquet("list", in_one_row(repeated("a" * MB, 100_000)), write_statistics=False): "16 MB",
        parquet("nulls", in_one_row(pa.nulls(20_000_000, pa.int8()))): "400 times",
        parquet("differences", ["a" * MB] * 80, **differences): "400 times",
        parquet("runs", pa.nulls(2_000_000, pa.int8())): "400 times",
        parquet("numbers", in_one_row(pa.repeat(1000, 3_000_000))): "16 MB",
        parquet("structs", in_one_row(pa.repeat({"id": 1}, 300_000))): "16 MB",
        book("row", f"<row>{CELL * 16_000}</row>", "a" * MB): "row 2: the record is over 16 MB",
        book("rows", f"<row>{CELL}</row>" * 20_000, "a" * MB): "400 times",
        book("strings", text="</t></si>" + "<si/>" * MB + "<si><t>"): "400 times",
        book("cells", f"<row>{'<c/>' * MB}</row>"): "16 MB",
        book("far", '<row><c r="XFD1"/></row>' * 50_000): "400 times",
        book("formula", f"<row>{formula.format('a' * MB)}{formula.format('') * 16_000}</row>"): "16 MB",
        book("deep", "<a>" * MB): "nested",
        book("entities", prolog=EXPLODING, text="&e6;"): "DOCTYPE",
        book("sheets", sheets=100): "many sheets share",
        book("bzip2", method=zipfile.ZIP_BZIP2): "Deflate",
        saved("twice.xlsx.gz", gzip.compress(stored.read_bytes())): "400 times",
        saved(
            "quoted.csv.gz", gzip.compress(b'title\n"') + gzip.compress(b"a" * MB + b"\n") * 3000
        ): "not closed",
        saved("deep.ttl", "<urn:a> <urn:b> " + "(" * 100_000): "recursion",
        saved("wide.csv", "title" + "," * MB): "16,384 cells",
        saved("deep.jsonl", '{"title": ' + "[" * 100_000): "nested",
        saved("deep-value.jsonl", '{"title": ' + "[" * 50 + "]" * 50 + "}"): "nested",
        saved("deep.xml", "<a>" * 100_000): "nested",
        saved("entities.xml", EXPLODING + "<record>&e10;</record>"): "amplification",
        saved("entities.rdf", EXPLODING + RDF.format("&e10;")): "amplification",
        saved("cut.jsonl.gz", gzip.compress(b'{"title": "a"}')[:-5]): "cut short",
    }
    run = subprocess.run([sys.executable, "-c", CAPPED, *causes], capture_output=True, text=True, check=True)
    for message, (path, cause) in zip(run.stdout.splitlines(), causes.items(), strict=True):
        assert message.startswith(str(path))
        assert cause in message


def test_entities_and_imports_fetch_nothing(records_of, saved, tmp_path):
    asked = []

    class Listener(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Listener) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        for target in (url, saved("private.txt", "private").as_uri()):
            prolog = f'<?xml version="1.0"?><!DOCTYPE r SYSTEM "{target}" [<!ENTITY x SYSTEM "{target}">]>'
            with pytest.raises(InputError, match="XML cannot be read"):
                records_of(saved("a.xml", prolog + "<dc><title>&x;</title></dc>"), text="title")
            with pytest.raises(InputError, match="XML cannot be read"):
                records_of([], target="c", vocabulary={"c": saved("a.rdf", prolog + RDF.format("&x;"))})
        importing = saved(
            "b.rdf", f'<!DOCTYPE r SYSTEM "{url}">' + RDF.format(f'<owl:imports rdf:resource="{url}"/>')
        )
        assert make_schema([], target="c", vocabulary={"c": importing}).concepts() == ["urn:a"]
        turtle = saved("c.ttl", f"@base <{url}> . <a> <http://www.w3.org/2002/07/owl#imports> <b> .")
        linked = saved("d.jsonld", f'{{"@context": "{url}", "@id": "urn:a", "title": "Salt"}}')
        for path in (turtle, linked):
            with pytest.raises(InputError, match=r"no concept|a vocabulary must be"):
                make_schema([], target="c", vocabulary={"c": path})
        include = f'<include xmlns="http://www.w3.org/2001/XInclude" href="{url}" parse="text"/>'
        for path in (linked, saved("e.xml", f"<dc><title>Salt</title>{include}</dc>")):
            assert records_of(path, text="title")[0].title == "Salt"
        book = workbook(tmp_path / "f.xlsx", f"<row>{CELL}</row>", "&x;", prolog.replace(target, url))
        with pytest.raises(InputError, match="not a readable"):
            records_of(book, text="title")
        server.shutdown()
    assert asked == []


def test_a_false_dimension_and_far_empty_cells_do_no_harm(records_of, tmp_path):
    path = workbook(tmp_path / "a.xlsx", f'<row>{CELL}<c r="XFD1" s="0"/></row>' * 200)
    assert [record.title for record in records_of(path, text="title")] == ["a"] * 200


def test_parquet_within_the_limits_is_read_whatever_its_types(records_of, tmp_path):
    names = [["a", "b"], None, ["c" * MB]]
    columns = {
        "t": pa.array(names, pa.large_list(pa.large_string())),
        "title": pa.array(["x", None, "x"]).dictionary_encode(),
        "pairs": pa.array([[("k", "v")], [], None], pa.map_(pa.string(), pa.string())),
        "parts": [{"a": ["x"], "b": 1}, None, {"a": None, "b": 2}],
        "two": pa.array([["a", "b"]] * 3, pa.list_(pa.string(), 2)),
        "key": pa.array([b"0" * 16] * 3, pa.binary(16)),
    }
    pq.write_table(pa.table(columns), path := tmp_path / "a.parquet", row_group_size=2)
    found = [(record.terms["t"], record.title) for record in records_of(path, terms="t")]
    assert found == [(names[0], "x"), ([], ""), (names[2], "x")]


XML_RECORD = '<record><datafield tag="245"><subfield code="a">{}</subfield></datafield></record>'


@pytest.mark.parametrize(
    ("name", "whole", "row"),
    [
        ("a.jsonl", "{}", '{{"title": "{}"}}\n'),
        ("a.json", "[{}{{}}]", '{{"title": "{}"}},'),
        ("a.csv", "title\n{}", "{}\n"),
        ("a.xml", "<collection>{}</collection>", XML_RECORD),
    ],
    ids=["jsonl", "json", "csv", "xml"],
)
def test_memory_does_not_grow_with_the_file(saved, name, whole, row):
    path = saved(name, whole.format(row.format("a" * 5000) * 6000))
    tracemalloc.start()
    count = sum(bool(record.title) for record in read(path, make_schema([], text="title"), role="suggest"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 6000
    assert peak < path.stat().st_size / 2


SEEDS = [
    (path.name, path.read_bytes()) for path in sorted(CASES.rglob("*.*")) if path.stem != ".gitattributes"
]
SEEDS += [("a.xml", XML_RECORD.format("a").encode()), ("a.json", b'[{"title": ["a", {"uri": 1}]}]')]
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 8), st.binary(max_size=8)), max_size=4)


@settings(
    max_examples=400, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(st.sampled_from(SEEDS), EDITS, st.booleans())
def test_any_bytes_give_records_or_our_own_error(records_of, saved, seed, edits, skip_bad):
    name, content = seed
    for place, length, new in edits:
        at = int(place * len(content))
        content = content[:at] + new + content[at + (length or len(new)) :]
    path = saved(name, content)
    with suppress(LsinetError):
        for record in records_of(
            path, "suggest", terms=["descriptors", "650"], text="title", target="ddc", skip_bad=skip_bad
        ):
            assert record.id.encode()
    with suppress(LsinetError):
        assert make_schema([], target="c", vocabulary={"c": path}).vocabulary("c").names
