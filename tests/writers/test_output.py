"""Tables and JSON, and the care taken over any output file."""

import csv
import json
import os

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lsinet.errors import ConfigError, InputError
from lsinet.files import replacing, write_bytes
from lsinet.readers import make_schema, read
from lsinet.writers import check_outputs, to_bytes, write

SCHEMA = make_schema([], terms="t", text="title", target="c")
ROWS = [
    {"title": "One", "t": ["a", "b"], "c": []},
    {"title": "Two", "t": [], "c": ["020"], "shelf": {"room": "7"}},
]


def test_a_table_is_the_input_with_results_beside_it(results):
    content = to_bytes(results(ROWS, SCHEMA, ("004", 0.9), ("330.10", 0.2)), SCHEMA, "csv")
    assert content.decode().splitlines() == [
        "id,title,t,c,shelf,lsinet_classes,lsinet_suggestions,lsinet_labels,lsinet_scores,lsinet_note",
        "1,One,a; b,,,004,004; 330.10,004; 330.10,0.90; 0.20,",
        '2,Two,,020,"{""room"": ""7""}",,004; 330.10,004; 330.10,0.90; 0.20,indexed already',
    ]


@pytest.mark.parametrize("ending", ["csv", "tsv"])
def test_a_second_run_replaces_its_own_columns(results, tmp_path, ending):
    (tmp_path / "in.csv").write_text("Title,t,t,c\nOne,a,b,\n")
    first = tmp_path / f"first.{ending}"
    write(results(tmp_path / "in.csv", SCHEMA, ("004", 0.9)), SCHEMA, first)
    assert first.read_text().replace("\t", ",").startswith("id,Title,t,t,c,lsinet_classes")
    assert to_bytes(results(first, SCHEMA, ("004", 0.9)), SCHEMA, ending) == first.read_bytes()


def test_json_has_one_result_for_each_record(results):
    found = results(ROWS, SCHEMA, ("004", 0.9))
    expected = [result.to_dict() for _, result in found]
    assert list(map(json.loads, to_bytes(found, SCHEMA, "jsonl").splitlines())) == expected
    assert json.loads(to_bytes(found, SCHEMA, "json")) == expected
    assert json.loads(to_bytes([], SCHEMA, "json")) == []


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "<script>", "#N/A", "004"])
def test_users_text_stays_text(results, tmp_path, text):
    found = results([{"title": text}], SCHEMA, (text, 0.9))
    write(found, SCHEMA, tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active[2]
    assert [(cell.value, cell.data_type) for cell in cells[1:5]] == [(text, "s")] * 4
    row = list(csv.reader(to_bytes(found, SCHEMA, "csv").decode().splitlines()))[1]
    assert row[1:5] == ["'" * (text[0] in "=+-@") + text] * 4


VALUES = st.text(
    st.sampled_from("='\"\t\r\n, _x0041_\x01é水") | st.characters(exclude_characters=";|"), max_size=8
)
RECORDS = st.lists(st.fixed_dictionaries({"title": VALUES, "t": st.lists(VALUES, max_size=3)}), max_size=3)


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "jsonl"])
@settings(
    max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(RECORDS)
def test_records_for_review_read_back_as_they_were(results, tmp_path, ending, rows):
    found = results(rows, SCHEMA)
    write(found, SCHEMA, None, review=tmp_path / f"review.{ending}")
    if rows:
        again = read(tmp_path / f"review.{ending}", SCHEMA, role="suggest")
        assert [(r.id, r.terms, r.text) for r in again] == [(r.id, r.terms, r.text) for r, _ in found]


@pytest.mark.parametrize("ending", ["jsonl", "csv", "xlsx"])
def test_a_failed_run_leaves_the_old_output(results, tmp_path, ending):
    def failing():
        yield from results(ROWS, SCHEMA)
        raise KeyboardInterrupt

    out = tmp_path / f"out.{ending}"
    out.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write(failing(), SCHEMA, out, review=tmp_path / "review.csv")
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(out, "old")]


def test_what_cannot_be_written_is_refused(results, tmp_path):
    with pytest.raises(InputError, match="Row 2 does not fit a workbook"):
        write(results([{"title": "a" * 40_000}], SCHEMA), SCHEMA, tmp_path / "out.xlsx")
    with pytest.raises(ConfigError, match="the ending says what to write"):
        write([], SCHEMA, tmp_path / "out.doc")
    with pytest.raises(FileNotFoundError, match=r"nowhere/out\.csv"):
        write([], SCHEMA, tmp_path / "nowhere/out.csv")
    assert not list(tmp_path.iterdir())


def test_an_input_is_never_an_output(tmp_path):
    source, link = tmp_path / "in.csv", tmp_path / "link.csv"
    source.write_text("title\n")
    link.symlink_to(source)
    for outputs, inputs in (([link], [source]), ([None, source], [tmp_path]), ([tmp_path / "x"] * 2, [])):
        with pytest.raises(ConfigError):
            check_outputs(outputs, inputs)
    check_outputs([tmp_path / "out.csv", None], [source, "-", tmp_path / "missing"])


def test_replacing_keeps_links_and_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    with replacing(link) as file:
        file.write(b"new")
        assert real.read_bytes() == b""
    assert (real.read_bytes(), real.stat().st_mode & 0o777, link.is_symlink()) == (b"new", 0o600, True)


def test_a_full_disk_is_reported_and_leaves_the_old_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    write_bytes(tmp_path / "out", b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left on device: .*out'"):
        write_bytes(tmp_path / "out", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_review_keeps_a_json_record_as_it_was(results, tmp_path):
    line = '{"id": 7, "title": "1984", "t": [330.10, "a", "A"], "shelf": {"room": 1e3}'
    (tmp_path / "in.jsonl").write_text(line + "}\n")
    write(results(tmp_path / "in.jsonl", SCHEMA), SCHEMA, None, review=tmp_path / "review.jsonl")
    assert (tmp_path / "review.jsonl").read_text() == line + ', "suggestions": []}\n'


def test_a_descriptor_with_a_separator_in_it_survives_a_table(results, tmp_path):
    write(results([{"title": "One", "t": ["a; b", "c"]}], SCHEMA), SCHEMA, tmp_path / "out.csv")
    assert next(read(tmp_path / "out.csv", SCHEMA, role="suggest")).terms == {"t": ["a; b", "c"]}
