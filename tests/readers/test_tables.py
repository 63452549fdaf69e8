"""CSV, TSV, JSON, workbooks, Parquet and records in memory."""

import datetime
import gzip
import json

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lsinet.errors import InputError
from lsinet.readers import make_schema, read
from lsinet.records import Record
from lsinet.schema import Schema

ROWS = [{"id": "a", "t": ["x", "y"], "c": "004"}, {"id": "b", "t": ["Roe, J.; ed."], "c": None}]
RECORDS = [Record("a", {"t": ["x", "y"]}, targets=["004"]), Record("b", {"t": ["Roe, J.; ed."]})]


def remembered(schema):
    return Schema.from_json(json.loads(json.dumps(schema.to_json())))


def workbook(path, *rows, formats=()):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Records")
    for row in rows:
        sheet.append(row)
    for cell, number_format in formats:
        sheet[cell].number_format = number_format
    book.save(path)
    return path


def test_every_container_gives_the_same_records(records_of, saved, tmp_path):
    pq.write_table(pa.Table.from_pylist(ROWS), tmp_path / "rows.parquet")
    lines = [json.dumps(row) + "\n" for row in ROWS]
    for data in (
        ROWS,
        iter(ROWS),
        [row | {"t": np.array(row["t"])} for row in ROWS],
        RECORDS,
        pa.Table.from_pylist(ROWS),
        tmp_path / "rows.parquet",
        saved("array.json", json.dumps(ROWS, indent=2)),
        saved("rows.jsonl.gz", gzip.compress("".join(lines).encode())),
        [saved("parts/1.jsonl", lines[0]), saved("parts/2.json", json.dumps(ROWS[1], indent=2))],
        tmp_path / "parts",
    ):
        assert records_of(data, terms="t", target="c") == RECORDS


def test_a_data_frames_gaps_are_no_values(records_of):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"T": ["x; y", None], "c": [7, None]}, index=pandas.Index(["a", "b"], name="id"))
    assert records_of(frame, terms="t", target="c") == [
        Record("a", {"t": ["x", "y"]}, targets=["7"]),
        Record("b", {"t": []}),
    ]


def test_a_json_number_is_its_text(records_of, saved):
    (record,) = records_of(saved("n.jsonl", '{"id": 7, "c": [330.10, 4, 1e3]}'), target="c")
    assert (record.id, record.targets) == ("7", ["330.10", "4", "1e3"])


def test_an_array_streams_across_pieces(records_of, saved):
    rows = [{"text": f"{number} " + "é" * 5000} for number in range(100)]
    assert [record.text for record in records_of(saved("big.json", json.dumps(rows)), text="text")] == rows


def test_annifs_json_and_nested_fields(records_of):
    row = {
        "document_id": "d",
        "text": "a",
        "metadata": {"title": "b"},
        "subjects": [{"label": "x"}],
        "k": [{"v": "y"}],
    }
    (record,) = records_of([row], terms="k.v", text=["text", "title"], target="subjects")
    assert record == Record("d", {"k.v": ["y"]}, {"text": "a", "title": "b"}, ["x"], "b")


def test_case_counts_only_in_uris(records_of):
    values = ["Straße", "STRASSE", "http://x.org/A", "http://x.org/a"]
    assert records_of([{"t": values}], terms="t")[0].terms["t"] == ["Straße", *values[2:]]


@pytest.mark.parametrize(
    ("name", "content", "options", "terms"),
    [
        ("own.csv", 'id,t\n1,"a;b,c"\n', {"separator": ","}, [["a;b", "c"]]),
        ("hint.csv", "sep=;\nid;t\n1;a|b\n", {}, [["a", "b"]]),
        ("repeated.csv", "t,id,T\na;b,1,c\n", {}, [["a", "b", "c"]]),
        ("joined.csv", "id,t\n1,a\nid,t\n2,b\n", {}, [["a"], ["b"]]),
        (
            "guarded.csv",
            "id,t\n1,'=a\n2,=\"004\"\n3,'s-Hertogenbosch\n",
            {},
            [["=a"], ["004"], ["'s-Hertogenbosch"]],
        ),
        ("raw.tsv", 'id\tt\n1\t"a" b\n2\t"c\n3\td"\n', {}, [['"a" b'], ['"c'], ['d"']]),
        ("quoted.tsv", 'id\tt\r1\t"a\rb"\r', {}, [["a b"]]),
        ("really-json.csv", '{"t": "a"}', {"input_format": "jsonl"}, [["a"]]),
    ],
)
def test_cells(records_of, saved, name, content, options, terms):
    assert [record.terms["t"] for record in records_of(saved(name, content), terms="t", **options)] == terms


def test_gutenbergs_catalogue(records_of, saved):
    content = 'Text#,Title,Subjects,LoCC\n1,"Two\r\nlines","War -- Fiction; Sea",PR; PZ\n2,One,Sea,\n'
    first, second = records_of(
        saved("pg.csv.gz", gzip.compress(content.encode())), id="Text#", terms="Subjects", target="LoCC"
    )
    assert first == Record("1", {"Subjects": ["War -- Fiction", "Sea"]}, {}, ["PR", "PZ"], "Two lines")
    assert second.targets == []


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "id,t\n1,a\n2,Roe, J.\n3,c\n", "line 3: the row has 3 cells"),
        ("b.csv", 'id,t\n1,a\n2,"b\n3,c\n', "line 3: a quotation mark"),
        ("c.jsonl", '{"id":1,"t":"a"}\n{"t":\n{"id":3,"t":"c"}', "line 2: this is not valid JSON"),
        ("d.json", '[{"id":1,"t":"a"},\n7,\n{"id":3,"t":"c"}]', "line 2: a record must be"),
        ("e.jsonl", '{"id":1,"t":"a"}\n{"t":{"x":1}}\n{"id":3,"t":"c"}', 'line 2: "t" is an object'),
    ],
)
def test_a_damaged_row_spoils_only_itself(records_of, saved, name, content, cause):
    with pytest.raises(InputError, match=f"{name}, {cause}"):
        records_of(saved(name, content), terms="t")
    assert [record.id for record in records_of(saved(name, content), terms="t", skip_bad=True)] == ["1", "3"]


def test_utf16_without_its_mark_needs_naming(records_of, saved):
    path = saved("a.csv", "id,t\n1,a\n".encode("utf-16-le"))
    with pytest.raises(InputError, match="--encoding utf-16le"):
        records_of(path, terms="t")
    assert records_of(path, terms="t", encoding="utf-16le")[0].terms == {"t": ["a"]}


def test_short_rows_are_pointed_out(records_of, saved, caplog):
    assert len(records_of(saved("short.csv", "id,t\n1,a\n2\n"), terms="t")) == 2
    assert "fewer cells than the header, the first on line 3: 1" in caplog.text


@pytest.mark.parametrize(
    ("name", "content"), [("a.csv", "id,terms\n1,x\n"), ("a.jsonl", '{"id": 1, "terms": "x"}')]
)
@pytest.mark.parametrize("role", ["train", "suggest"])
def test_a_wrong_field_lists_the_fields_before_any_record(saved, name, content, role):
    path = saved(name, content)
    with pytest.raises(InputError, match=r'no field "term". The fields are: id, terms. Did you mean "terms"'):
        next(read(path, make_schema(path, terms="term"), role=role))


def test_what_each_role_needs(records_of, saved):
    path, fields = saved("new.csv", "t\nx\n"), {"terms": "t", "text": "title", "target": "c"}
    assert records_of(path, "suggest", **fields)[0].terms == {"t": ["x"]}
    with pytest.raises(InputError, match='no field "title"'):
        records_of(path, "train", **fields)
    assert records_of([{"text": "more"}], "background", **fields)[0].text["text"] == "more"


def test_remembered_options_do_not_spoil_other_files(saved, cases):
    old = saved("old.dat", "title\nCafé\n".encode("cp1252"))
    schema = remembered(make_schema(old, text="title", encoding="cp1252", input_format="csv", skip_bad=True))
    for path in (
        old,
        saved("new.csv", "title\nCafé\n"),
        saved("new.json", '{"title": "Café"}'),
        cases / "wrong-leader.mrc",
    ):
        assert next(read(path, schema, role="suggest")).title.startswith("Café")
    assert not schema.reading.skip_bad


def test_a_workbooks_cells_are_what_they_show(records_of, tmp_path, caplog):
    rows = ["c"], [4], [330.1], [20], ["=Equality"]
    path = workbook(tmp_path / "a.xlsx", *rows, formats=[("A2", "000"), ("A3", "0.00")])
    assert [record.targets for record in records_of(path, text="c", target="c")] == [
        ["004"],
        ["330.10"],
        ["20"],
        ["=Equality"],
    ]
    assert "stored as numbers, which lose zeros (004, 330.10): 1" in caplog.text
    assert 'reading the sheet "Records", and not: Sheet' in caplog.text


@pytest.mark.parametrize("value", [datetime.date(2020, 1, 10), "#NAME?"])
def test_a_class_that_a_spreadsheet_retyped_is_refused(records_of, tmp_path, value):
    with pytest.raises(InputError, match=r'row 2: "c" holds the date or error'):
        records_of(workbook(tmp_path / "a.xlsx", ["c"], [value]), target="c")


def test_annifs_folder_with_labels(records_of, saved):
    saved("texts/a.key", "Water\nSodium\n")
    saved("texts/b.txt", "unindexed")
    found = records_of(saved("texts/a.txt", "Salt\nwater").parent)
    assert [(r.id, r.text["text"], r.targets) for r in found] == [
        ("a", "Salt water", ["Water", "Sodium"]),
        ("b", "unindexed", []),
    ]
