"""Files that could be misread without a word."""

import datetime
import json

import openpyxl
import pytest

from lsinet.errors import InputError
from lsinet.readers import make_schema, read

ANNIF = "Salt\t<urn:a> <urn:b>\nWater\t<urn:b>\n"


@pytest.mark.parametrize("title", ["Report\n", "Report\t\n\t\n", "Report\nof May\n\n"])
@pytest.mark.parametrize("role", ["train", "suggest"])
def test_a_title_above_annifs_tsv(records_of, saved, caplog, title, role):
    found = records_of(saved("a.tsv", title + ANNIF), role)
    assert [record.text["text"] for record in found] == ["Salt", "Water"]
    assert 'passed over as a title: "Report' in caplog.text


@pytest.mark.parametrize("content", ["New\t\n" + ANNIF, "New\n" + ANNIF + "Newer\n"])
def test_an_unindexed_first_record_is_no_title(records_of, saved, content):
    assert records_of(saved("a.tsv", content), "suggest")[0].text == {"text": "New"}


@pytest.mark.parametrize(("role", "copies"), [("train", 1), ("suggest", 5)])
def test_a_title_that_a_spreadsheet_ended_with_a_tab(records_of, saved, caplog, role, copies):
    found = records_of(saved("a.tsv", "Values\t\n" + ANNIF * copies), role)
    assert found == records_of(saved("b.tsv", ANNIF * copies), role)
    assert 'passed over as a title: "Values"' in caplog.text


def test_annifs_text_stands_in_for_a_title(records_of, saved):
    found = records_of(saved("a.tsv", ANNIF + "x" * 500 + "\t<urn:a>\n"))
    assert [record.title for record in found] == ["Salt", "Water", "x" * 99 + "…"]


@pytest.mark.parametrize(
    ("cell", "values"),
    [
        ("""['a;b', "c's"]""", ["a;b", "c's"]),
        ('["a","\\u00e9"]', ["a", "é"]),
        ("['a' 'b']", ["a", "b"]),
        ("[]", []),
        ("[Fic]", ["[Fic]"]),
        ("<urn:a> http://x.example/b", ["urn:a", "http://x.example/b"]),
        ("urn:a and more", ["urn:a and more"]),
    ],
)
def test_a_list_in_a_cell(records_of, saved, cell, values):
    path = saved("a.csv", 'title,c\nOne,"' + cell.replace('"', '""') + '"\n')
    assert records_of(path, text="title", target="c")[0].targets == values


@pytest.mark.parametrize("indent", [None, 2])
def test_records_in_a_wrapper(records_of, saved, indent):
    wrapper = {"total": 2, "records": [{"t": "a", "c": ["x"]}, {"t": "b", "c": ["y"]}]}
    found = records_of(saved("a.json", json.dumps(wrapper, indent=indent)), text="t", target="c")
    assert [(record.text["t"], record.targets) for record in found] == [("a", ["x"]), ("b", ["y"])]


def test_one_file_of_several_lacks_a_field(records_of, saved, caplog):
    paths = [saved("a.jsonl", '{"t": "a", "c": "x"}'), saved("b.jsonl", '{"t": "b", "class": "y"}')]
    records_of(paths, text="t", target="c")
    assert caplog.messages == [f'There is no field "c" in: {paths[1]}']


def test_bare_lines_as_background(saved):
    path, schema = saved("a.txt", "Salt, water\n\nSodium; metal\n"), make_schema([], text="t", target="c")
    assert [r.text["text"] for r in read(path, schema, role="background")] == ["Salt, water", "Sodium; metal"]


@pytest.mark.parametrize(
    "content",
    [
        "Nummer\tBenennung\tHinweis\nurn:1\tSalt\tA note\nurn:2\tWater\t\n",
        "id,title\nurn:1,Salt\nurn:2,Water\n",
        "Exported:,2024\nlabel,uri\nSalt,urn:1\nWater,urn:2\n",
        "Salt\t<urn:1>\nWater\t<urn:2>\n",
    ],
)
def test_a_vocabularys_header_is_no_concept(saved, content):
    schema = make_schema([], text="t", target="c", vocabulary={"c": saved("v.tsv", content)})
    assert schema.vocabulary("c").names == {"urn:1": ["Salt"], "urn:2": ["Water"]}
    assert not schema.vocabulary("c").notations


@pytest.mark.parametrize("ids", [["id", "it"], ["A", "A01"]])
def test_a_first_concept_that_looks_like_a_heading(saved, ids):
    path = saved("v.tsv", "".join(f"{concept}\tSalt\n" for concept in ids))
    assert [*make_schema([], text="t", target="c", vocabulary={"c": path}).vocabulary("c").names] == ids


def test_uris_without_labels_are_not_turtle(saved):
    path = saved("v.tsv", "<urn:1>\tSalt\n<urn:2>\t\n<urn:3>\t\n<urn:4>\tWater\n")
    assert len(make_schema([], text="t", target="c", vocabulary={"c": path}).vocabulary("c").names) == 4


def test_deweys_marks_are_no_part_of_a_prefix():
    schema = make_schema([], text="t", target="c", roll_up="prefix:3")
    found = [schema.classes(value) for value in ("j330.1", "[330.1]", "j330", "[Fic]")]
    assert found == [["330"], ["330"], ["330"], ["[Fic]"]]


def test_a_date_in_a_repeated_column(records_of, tmp_path):
    book = openpyxl.Workbook()
    for row in (["t", "c", "c"], ["One", "x", datetime.date(2024, 1, 10)]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match='row 2: "c" holds the date'):
        records_of(tmp_path / "a.xlsx", text="t", target="c")
