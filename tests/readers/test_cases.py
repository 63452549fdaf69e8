"""Small inputs of the kinds that trip indexing tools up, each with its right result."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from lsinet.cli.read import read as read_command
from lsinet.errors import InputError
from lsinet.readers import make_schema

CASES = Path(__file__).parents[1] / "cases"
FIELDS = ["--terms", "descriptors", "--text", "title", "--target", "classes"]
EXPECTED = (CASES / "expected.jsonl").read_bytes()
EX = "http://example.org/"


def printed(*arguments, **options):
    return (
        CliRunner()
        .invoke(read_command, list(map(str, arguments)), catch_exceptions=False, **options)
        .stdout_bytes
    )


@pytest.mark.parametrize("path", sorted((CASES / "same").iterdir()), ids=lambda path: path.name)
def test_files_as_people_save_them_give_the_same_records(path):
    assert printed(path, *FIELDS) == EXPECTED
    assert printed("-", *FIELDS, input=path.read_bytes()) == EXPECTED


def test_a_windows_file_needs_its_encoding_named():
    assert printed(CASES / "windows-1252.csv", *FIELDS, "--encoding", "cp1252") == EXPECTED
    with pytest.raises(InputError, match=r"windows-1252.csv, line 2: .*--encoding"):
        printed(CASES / "windows-1252.csv", *FIELDS)


def test_records_with_gaps_keep_their_places(records_of):
    found = records_of(CASES / "gaps.jsonl", terms="descriptors", text="title", target="classes")
    assert [(record.id, record.has_input, record.targets) for record in found] == [
        ("r1", True, ["004"]),
        ("empty", False, []),
        ("unknown", True, []),
        ("r3", True, ["020"]),
    ]


def test_text_in_any_script_is_kept_whole(records_of):
    titles = [json.loads(line)["title"] for line in (CASES / "scripts.jsonl").read_bytes().splitlines()]
    assert [record.text["title"] for record in records_of(CASES / "scripts.jsonl", text="title")] == titles


def test_a_tab_in_annifs_text_loses_nothing(records_of):
    first, second = records_of(CASES / "tab-in-text.tsv")
    assert (first.text, first.targets) == ({"text": "Sodium in water"}, [EX + "s1", EX + "s2"])
    assert (second.id, second.targets) == ("2", [EX + "s3"])


def test_utf8_overrules_a_wrong_leader(records_of):
    (record,) = records_of(CASES / "wrong-leader.mrc", terms="650", text="245ab", target="082a")
    assert record.terms == {"650": ["Cafés -- History"]}
    assert (record.text, record.targets) == ({"245ab": "Café culture"}, ["330.10973"])


def test_machine_made_fields_are_not_indexing(records_of, caplog):
    assert records_of(CASES / "machine-made.mrc", terms="650")[0].terms == {"650": ["Cafés -- History"]}
    assert records_of(CASES / "machine-made.mrc", target="650")[0].targets == ["Cafés -- History"]
    assert "not read as indexing: 1" in caplog.text


def test_a_damaged_record_stops_the_run_or_is_counted(records_of, caplog):
    with pytest.raises(InputError, match=r"record 2: .*--skip-bad"):
        records_of(CASES / "one-damaged.mrc", terms="650")
    assert [record.id for record in records_of(CASES / "one-damaged.mrc", terms="650", skip_bad=True)] == [
        "m1",
        "m3",
    ]
    assert "damaged records skipped: 1" in caplog.text


def test_skos_names_synonyms_and_successors(records_of):
    options = {"target": "c", "vocabulary": {"c": CASES / "vocabulary.ttl"}, "language": "en"}
    schema = make_schema([], **options)
    assert schema.names("c", EX + "s1") == ("Sodium",)
    assert schema.names("c", EX + "s2") == ("Water", "H2O")
    assert schema.concepts() == [EX + "s1", EX + "s2", EX + "s4"]
    written = ["h2o", "Wasser", "004", EX + "s3", f"<{EX}s3>", "Equal pay"]
    found = records_of([{"c": value} for value in written], **options)
    assert [record.targets for record in found] == [[f"{EX}s{n}"] for n in (2, 2, 1, 4, 4, 4)]


@pytest.mark.parametrize("name", ["long.csv", "long.jsonl", "long.json"])
def test_a_megabyte_of_text_is_read(records_of, saved, name):
    text = "wörd " * 300_000 + "end"
    row = json.dumps({"text": text})
    content = {"long.csv": f'text\n"{text}"\n', "long.jsonl": row, "long.json": f"[{row}]"}[name]
    assert records_of(saved(name, content), text="text")[0].text["text"] == text


def test_reading_json_imports_no_heavy_library():
    script = (
        "import sys; from lsinet.cli.read import read;"
        f"read([{str(CASES / 'gaps.jsonl')!r}, '--text', 'title'], standalone_mode=False);"
        "assert not {'torch', 'numpy', 'rdflib', 'pymarc', 'openpyxl', 'pyarrow'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
