"""From a MARC export to enriched MARC and a crosswalk, by the commands that the manual gives."""

import csv
import json
import random
import re
import shlex
from contextlib import chdir
from pathlib import Path

import pymarc
import pytest

PAGE = Path(__file__).parents[2] / "docs/marc.md"
TOPICS = {
    "330.1/0973": ["Economics", "Labor", "Wages", "Prices"],
    "546.38": ["Sodium", "Salts", "Alkalies", "Metals"],
    "641.5": ["Cooking", "Bread", "Soups", "Cafés"],
}


def book(number, headings, dewey):
    lines = ["=LDR  00000nam a2200000 a 4500", f"=001  b{number}", *[f"=082  04$a{dewey}$223"] * bool(dewey)]
    lines += [f"=245  10$a{' and '.join(headings)}.", *(f"=650  \\0$a{heading}." for heading in headings)]
    return next(pymarc.MARCMakerReader("\n".join(lines))).as_marc()


@pytest.fixture(scope="module")
def folder(cli, tmp_path_factory):
    """The page's commands, run on 150 classed books, three without a class, and one like no other."""
    folder, chance = tmp_path_factory.mktemp("marc"), random.Random(0)
    books = [
        book(n, chance.sample(TOPICS[dewey], 2), dewey * (n < 150)) for n, dewey in enumerate([*TOPICS] * 51)
    ]
    (folder / "catalogue.mrc").write_bytes(b"".join(books) + book(153, ["Qqq"], ""))
    commands = re.findall(r"^lsinet (.*)$", PAGE.read_text("utf-8"), re.MULTILINE)
    assert len(commands) == 3
    with chdir(folder):
        said = [cli(*shlex.split(command)).stderr for command in commands]
    assert "Records: 154. Given classes: 3 (3 added). Indexed already: 150. Left without: 1." in said[2]
    return folder


def test_the_three_commands(folder):
    before, after = (
        (folder / name).read_bytes().split(b"\x1d")[:-1] for name in ("catalogue.mrc", "enriched.mrc")
    )
    assert after[:150] + after[153:] == before[:150] + before[153:]
    added = [pymarc.Record(raw + b"\x1d") for raw in after[150:153]]
    assert [str(record["082"]) for record in added] == [rf"=082  04$81\p$a{n}$223" for n in (330, 546, 641)]
    assert all(float(record["883"]["c"]) >= 0.5 for record in added)
    assert (folder / "review.mrc").read_bytes() == before[153] + b"\x1d"


def test_a_second_run_changes_nothing(cli, folder):
    cli("suggest", folder / "dewey", folder / "enriched.mrc", "--all", "--out", folder / "again.mrc")
    assert (folder / "again.mrc").read_bytes() == (folder / "enriched.mrc").read_bytes()


def test_json_is_the_same_printed_or_written(cli, folder):
    arguments = "suggest", folder / "dewey", folder / "catalogue.mrc"
    assert cli(*arguments, "--out", folder / "out.jsonl").stdout == ""
    printed = cli(*arguments, "--review", folder / "review.csv").stdout
    assert printed == (folder / "out.jsonl").read_text("utf-8")
    assert (folder / "review.csv").read_text().splitlines()[1].startswith("b153,Qqq,Qqq,")


@pytest.mark.parametrize("out", ["catalogue.mrc", "dewey/model.json"])
def test_an_input_is_not_replaced(cli, folder, out):
    before = (folder / out).read_bytes()
    refusal = cli("suggest", folder / "dewey", folder / "catalogue.mrc", "--out", folder / out, ok=False)
    assert "is an input of this run" in refusal.stderr
    assert (folder / out).read_bytes() == before


def test_no_file_of_the_model_is_replaced(cli, folder):
    texts = next((folder / "dewey").glob("texts-*.json"))
    refusal = cli("suggest", folder / "dewey", folder / "catalogue.mrc", "--out", texts, ok=False)
    assert "is an input of this run" in refusal.stderr


def test_a_models_crosswalk(cli, folder):
    cli("export", folder / "dewey", "--format", "jskos", "--out", folder / "crosswalk.ndjson")
    found = map(json.loads, (folder / "crosswalk.ndjson").read_bytes().splitlines())
    pairs = {
        tuple(mapping[end]["memberSet"][0]["notation"][0] for end in ("from", "to")) for mapping in found
    }
    assert pairs == {(heading, dewey[:3]) for dewey, headings in TOPICS.items() for heading in headings}


def test_a_limit_beyond_the_shortlist_gets_a_notice(cli, model_folder):
    ask = "suggest", model_folder, "--term", "prison reform", "--limit"
    assert "this model shortlists 12 classes" in cli(*ask, 50).stderr and not cli(*ask, 12).stderr


def test_a_result_kept_in_the_models_folder_can_be_written_again(cli, folder):
    for _ in range(2):
        cli("suggest", folder / "dewey", folder / "catalogue.mrc", "--out", folder / "dewey/result.csv")


def test_a_table_says_why_a_record_with_a_machines_class_shows_none(cli, folder):
    cli("suggest", folder / "dewey", folder / "enriched.mrc", "--out", folder / "enriched.csv")
    rows = list(csv.DictReader((folder / "enriched.csv").read_text("utf-8").splitlines()))
    assert rows[0]["lsinet_note"] == "indexed already" and "by a machine" in rows[150]["lsinet_note"]


def test_a_threshold_that_cannot_count_gets_a_notice(cli, folder):
    ask = "suggest", folder / "dewey", folder / "catalogue.mrc", "--threshold"
    assert "score 0.5 or more" in cli(*ask, 0.2, "--out", folder / "low.csv").stderr
    assert "or more" not in cli(*ask, 0.5, "--out", folder / "low.csv").stderr + cli(*ask, 0.2).stderr


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("suggest catalogue.mrc dewey", "comes first"),
        ("suggest dewey catalogue.mrc --review -", "not a file's name"),
        ("suggest dewey catalogue.mrc --out results/", "not a file's name"),
        ("export dewey --format sssom --out crosswalk.xlsx", "End it in .tsv"),
    ],
)
def test_a_slip_is_named_and_writes_nothing(cli, folder, command, message):
    before = set(folder.iterdir())
    with chdir(folder):
        assert message in cli(*command.split(), ok=False).stderr
    assert set(folder.iterdir()) == before


def test_a_table_is_written_without_the_reasons_that_it_has_no_place_for(cli, folder, tmp_path):
    out = tmp_path / "why.csv"
    said = cli("suggest", folder / "dewey", folder / "catalogue.mrc", "--explain", "--out", out).stderr
    assert "no place for reasons" in said and "lsinet_classes" in out.read_text()
