"""Every page's commands and Python are read from the page and run, in order, in a folder of its own.

A new page or block is run without being named here, unless `EXEMPT` gives a reason.
"""

import csv
import gzip
import json
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pymarc
import pytest

import lsinet
from lsinet import demo
from lsinet.cli import main
from lsinet.config import Config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXEMPT = {
    "needs the benchmark's corpora": r"\bCORPORA\b",
    "installs, or belongs to a benchmark": r"pip install|^LSINET_ANNIF=|^tensorboard --logdir models/",
    "needs a GPU or several machines": r"--device cuda|-m gpu|scripts/bench_gpu|\b(torchrun|srun|sbatch)\b",
    "runs this suite, or sets it up": r"^make (install|demo|test)\b|^\. \.venv/bin/activate",
}
BLOCK = re.compile(r"^ *```(\w*) ?(\S*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)  # language, file, content
SHELVES = {"PS": "Whaling -- Fiction; Sea stories", "QA": "Algebra; Geometry -- Early works", "TX": "Cooking"}


def commands(block):
    return [line for line in map(str.strip, block.replace("\\\n", " ").splitlines()) if line[:1] not in "#"]


@dataclass
class Reader:
    """Does what a page says. A server takes a free port, and runs until the page ends."""

    cli: object
    demo: Path
    servers: ExitStack
    url: str = ""
    printed: list[str] = field(default_factory=list)
    names: dict = field(default_factory=dict)  # of the page's Python

    def follow(self, page):
        for language, file, content in BLOCK.findall(page.read_text("utf-8")):
            if language == "python":
                exec(content, self.names)
            elif language in ("sh", "console"):
                for line in commands(content):
                    if not re.search("|".join(EXEMPT.values()), line):
                        self.printed.append(self.run(*shlex.split(line, comments=True)))
            else:
                assert language in ("", "text", "json", "yaml"), f"Nothing runs {language} blocks."
                assert not re.search(r"^(\$ )?(lsinet|python|make) ", content, re.MULTILINE), "Mark it sh."
                if file:
                    Path(file).write_text(content, "utf-8")

    def run(self, program, *arguments):
        if program == "curl":
            if not shutil.which("curl"):
                pytest.skip("curl is not on PATH")
            assert self.url and any("http://127.0.0.1:5000/" in one for one in arguments)
            arguments = [one.replace("http://127.0.0.1:5000/", self.url) for one in arguments]
            return subprocess.check_output(["curl", "-sS", "--fail", "--noproxy", "*", *arguments], text=True)
        assert program == "lsinet", f"Run {program} here, or give its reason in EXEMPT."
        if arguments == ("demo", "--out", "demo"):
            return str(shutil.copytree(self.demo, "demo"))
        if arguments[0] == "serve":
            command = [sys.executable, "-m", "lsinet", *arguments, "--port", "0"]
            server = self.servers.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
            self.servers.callback(server.kill)
            self.url = re.fullmatch(r"Review at (\S+)\n", server.stderr.readline())[1]
            return self.url
        return self.cli(*arguments).stdout


@pytest.fixture(scope="module")
def small_demo(cli, tmp_path_factory):
    """The demo, made once and on fewer records."""
    folder = tmp_path_factory.mktemp("manual") / "demo"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(demo, "synthetic_records", partial(demo.synthetic_records, 320))
        patch.setattr(demo, "TEST_RECORDS", 20)
        cli("demo", "--out", folder)
    return folder


def write_gutenbergs_catalogue():
    """The first book has no class, and nor has the last, which is like no other."""
    books = [(subjects, shelf * (n > 0)) for n, (shelf, subjects) in enumerate([*SHELVES.items()] * 30)]
    with gzip.open("pg_catalog.csv.gz", "wt", newline="") as file:
        file.write("Text#,Type,Issued,Title,Language,Authors,Subjects,LoCC,Bookshelves\r\n")
        rows = csv.writer(file)
        rows.writerows([n, "Text", "", f"Book\n{n}", "en", "", *book, ""] for n, book in enumerate(books))
        rows.writerow([90, "Text", "", "Ωω", "el", "", "", "", ""])


def write_marc_catalogue():
    with Path("catalogue.mrc").open("wb") as file:
        for n, (dewey, heading) in enumerate([("546.38", "Sodium"), ("641.5", "Cooking")] * 20):
            lines = ["=LDR  00000nam a2200000 a 4500", f"=001  {n}", *[f"=082  04$a{dewey}"] * (n > 0)]
            lines += [f"=245  10$aBook {n}", f"=650  \\0$a{heading}"]
            file.write(next(pymarc.MARCMakerReader("\n".join(lines))).as_marc())


def write_titles_and_abstracts():
    titles = [{"title": f"{words} {n}", "domain": name} for n in range(10) for name, words in SHELVES.items()]
    abstracts = [{"text": one["title"] + " in brief" * (n // 3)} for n, one in enumerate(titles)]
    for name, records in (("titles", titles), ("abstracts", abstracts)):
        Path(f"{name}.jsonl").write_text("\n".join(map(json.dumps, records)))


def column(path, name):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


def check_readme(reader):
    assert '"suggestions": [{"id": "PS"' in reader.printed[1]
    assert column("classed.csv", "lsinet_classes") == ["PS"] + [""] * 90
    assert column("review.csv", "Text#") == ["90"]


def check_training(reader):
    assert json.loads(reader.printed[-1])["records"] == 300
    assert len(Path("suggestions.jsonl").read_text().splitlines()) == 20


def check_python(reader):
    scores = reader.names["scores"]
    assert scores["micro_f1"] > scores["baselines"]["commonest"]["micro_f1"]
    written = {path.name for path in Path().iterdir()}
    assert written == {"model", "report.html", "model.onnx", "mandl.onnx", "model.ckpt"}


def check_background(reader):
    subset = Path("subset.jsonl").read_text().splitlines()
    assert 9 <= lsinet.load("model").info()["background_records"] == len(subset) < 30


def check_api(reader):
    assert len(json.loads(reader.printed[-1])["results"]) == 3


INPUTS = {
    "README": write_gutenbergs_catalogue,
    "marc": write_marc_catalogue,
    "background": write_titles_and_abstracts,
}
CHECKS = {
    "README": check_readme,
    "training": check_training,
    "python": check_python,
    "background": check_background,
    "api": check_api,
}
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@every_page
def test_a_page_can_be_followed(page, cli, small_demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page.stem in INPUTS:
        INPUTS[page.stem]()
    with ExitStack() as servers:
        reader = Reader(cli, small_demo, servers)
        reader.follow(page)
    if page.stem in CHECKS:
        CHECKS[page.stem](reader)


@every_page
def test_the_options_and_scripts_that_a_page_names_exist(page):
    """This also covers the commands in running text, and the exempt ones."""
    options = {
        name: {option for one in main.get_command(None, name).params for option in one.opts}
        for name in main.list_commands(None)
    }
    text = page.read_text("utf-8")
    assert all((ROOT / script).exists() for script in re.findall(r"\bscripts/\w+\.py", text))
    for line in [*re.findall(r"`([^`]+)`", BLOCK.sub("", text)), *re.findall(r"^lsinet .*--.*", text, re.M)]:
        named = set(re.findall(r"(?<!\S)--[a-z][\w-]*", line)) - {"--help"}
        if command := re.match(r"lsinet (\w+)", line):
            assert named <= options[command[1]], line
        elif line.startswith("--"):
            assert named <= set().union(*options.values()), line


def test_the_settings_page_gives_every_key_with_its_default():
    rows = re.findall(
        r"^\| `([\w.]+)` \| ?(\S*) \|.*\|$", (ROOT / "docs/settings.md").read_text("utf-8"), re.MULTILINE
    )
    assert dict(rows) == {key: str(value).lower() for key, value in Config().flat().items()}


@every_page
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]
