"""From a MARC export to enriched MARC and a crosswalk, by the commands that the manual gives."""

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
