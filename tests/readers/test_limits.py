"""Input past the limits is refused quickly, and no bytes make a parser crash."""

import gzip
import subprocess
import sys
import threading
import tracemalloc
import zipfile
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lsinet.errors import InputError, LsinetError
from lsinet.readers import make_schema, read

CASES = Path(__file__).parents[1] / "cases"
MB = 1 << 20
ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
EXPLODING = f'<?xml version="1.0"?><!DOCTYPE r [<!ENTITY e0 "aaaaaaaaaa">{ENTITIES}]>'
RDF = """<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"
xmlns:owl="http://www.w3.org/2002/07/owl#" xmlns:skos="http://www.w3.org/2004/02/skos/core#">
<skos:Concept rdf:about="urn:a">{}</skos:Concept></rdf:RDF>"""
CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from lsinet.errors import InputError
from lsinet.readers import make_schema, read
for path in sys.argv[1:]:
    try:
        vocabulary = {"title": path} if path.endswith(".rdf") else None
        list(read(path, make_schema([], terms="title", vocabulary=vocabulary)))
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on memory")
def test_refusals_under_a_cap_on_memory_and_time(saved, tmp_path):
    endless = gzip.compress(b"a" * MB) * 3000
    with zipfile.ZipFile(tmp_path / "bomb.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", b" " * 70 * MB)
    causes = {
        saved("line.jsonl.gz", gzip.compress(b'{"title": "') + endless): "16 MB",
        saved("array.json.gz", gzip.compress(b'[{"title": "') + endless): "16 MB",
        saved("line.csv.gz", endless): "16 MB",
        saved("record.mrc.gz", endless): "16 MB",
        saved("record.xml.gz", gzip.compress(b"<record>") + endless): "16 MB",
        saved("blank.jsonl.gz", gzip.compress(b" " * MB + b"\n") * 3000): "400 times",
        tmp_path / "bomb.xlsx": "400 times",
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


def test_entities_and_imports_fetch_nothing(records_of, saved):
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
        server.shutdown()
    assert asked == []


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
