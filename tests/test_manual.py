"""The README's and the manual's commands are read from the pages and run."""

import csv
import gzip
import re
import shlex
from pathlib import Path

import pytest

from lsinet.config import Config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_page(cli, page):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    commands = [shlex.split(line) for block in blocks for line in block.splitlines()]
    assert commands and all(command[0] == "lsinet" for command in commands)
    return [cli(*command[1:]) for command in commands]


def test_the_readme_classes_a_catalogue_in_gutenbergs_format(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shelves = {
        "PS": "Whaling -- Fiction; Sea stories",
        "QA": "Algebra; Geometry -- Early works",
        "TX": "Cooking",
    }
    with gzip.open("pg_catalog.csv.gz", "wt", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(
            ["Text#", "Type", "Issued", "Title", "Language", "Authors", "Subjects", "LoCC", "Bookshelves"]
        )
        for number, (shelf, subjects) in enumerate([*shelves.items()] * 30):
            rows.writerow(
                [number, "Text", "", f"Book\n{number}", "en", "", subjects, shelf * (number > 0), ""]
            )
    _, one, _ = run_page(cli, "README.md")
    assert '"suggestions": [{"id": "PS"' in one.stdout
    with Path("classed.csv").open(encoding="utf-8-sig", newline="") as file:
        assert next(csv.DictReader(file))["lsinet_classes"] == "PS"


def test_the_training_page(cli, records, write_jsonl, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("demo").mkdir()
    write_jsonl(Path("demo/synthetic-train.jsonl"), records[:100])
    write_jsonl(Path("demo/synthetic-test.jsonl"), records[100:120])
    *_, scores = run_page(cli, "docs/training.md")
    assert '"records": 100' in scores.stdout
    assert len(Path("suggestions.jsonl").read_text().splitlines()) == 20


def test_the_settings_page_gives_every_key_with_its_default():
    rows = re.findall(
        r"^\| `([\w.]+)` \| ?(\S*) \|.*\|$", (ROOT / "docs/settings.md").read_text("utf-8"), re.MULTILINE
    )
    assert dict(rows) == {key: str(value).lower() for key, value in Config().flat().items()}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]
