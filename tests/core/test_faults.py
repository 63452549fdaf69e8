"""Every command that writes, against a kill, a full disk, a read-only folder and a second writer.

Each scenario runs in a process of its own, which forks once for every command that it starts.
"""

import csv
import ctypes
import io
import json
import os
import pickle
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import traceback
from contextlib import closing, redirect_stdout, suppress
from hashlib import sha256
from itertools import count
from pathlib import Path

import pytest

import lsinet
from lsinet.cli import main
from lsinet.cli.tables import print_result
from lsinet.errors import ModelError
from lsinet.files import replacing, write_bytes
from lsinet.model import folder as folders

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's namespaces and limits")
MB, PAGE = 1 << 20, 4096
LESSON = {"id": "known", "descriptors": ["opera"], "classes": ["Kept"]}
WRITERS = {
    "checkpoint": "export m --format checkpoint --out out/a.ckpt",
    "crosswalk": "export m --format sssom --out out/a.tsv",
    "report": "evaluate m --report out/a.html",
    "lines": "suggest m new.jsonl --out out/a.jsonl",
    "workbook": "suggest m new.jsonl --out out/a.xlsx --review out/b.csv.gz",
}


@pytest.fixture
def place(small_folder, shelf, write_jsonl, tmp_path):
    """The model `m` with one correction, records to learn, and old outputs in `out`."""
    shutil.copytree(small_folder, tmp_path / "m", ignore=shutil.ignore_patterns("run"))
    lsinet.load(tmp_path / "m", "cpu").learn([LESSON])
    write_jsonl(tmp_path / "new.jsonl", [*shelf, {"descriptors": ["unheard of"]}])
    (tmp_path / "out").mkdir()
    for name in ("a.ckpt", "a.tsv", "a.html", "a.jsonl", "a.xlsx", "b.csv.gz"):
        (tmp_path / "out" / name).write_text("old")
    return tmp_path


@pytest.fixture
def apart(child, place):
    """Runs a scenario of this file in `place`."""
    code = """
    import runpy
    torch.set_num_threads(1)  # a pool of threads does not survive a fork
    os.chdir(place)
    runpy.run_path(file)[name](*arguments)
    """

    def run(scenario, *arguments):
        ended = child(code, place=place, file=__file__, name=scenario.__name__, arguments=arguments)
        assert ended.status == 0, ended.stderr

    return run


def started(action, prepare=lambda: None):
    """Forks for a command or a function. Gives its id, and a function that waits for status and message."""
    reader, writer = os.pipe()
    if not (pid := os.fork()):
        status = 0
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            os.dup2(writer, 2)
            prepare()
            action() if callable(action) else main(action.split() if isinstance(action, str) else action)
        except SystemExit as end:
            status = end.code
        except BaseException:
            traceback.print_exc()
            status = 99
        os._exit(status or 0)
    os.close(writer)

    def wait():
        with os.fdopen(reader) as errors:
            message = errors.read()
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), message

    return pid, wait


def run(action, prepare=lambda: None):
    status, message = started(action, prepare)[1]()
    assert "Traceback" not in message and "Exception" not in message, (action, message)
    return status, message


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def learnt():
    return [decision.record.id for decision in lsinet.load("m", "cpu").decisions.read()]


def signalled(number, step):
    """Has the process signal itself at its `step`th call that changes a file."""
    calls = count(1)

    def watch(frame, event, function):
        name = getattr(function, "__name__", "") if event in ("c_call", "c_return") else ""
        is_sql = name == "commit" or (name == "execute" and frame.f_code.co_name in ("add", "<listcomp>"))
        is_step = is_sql or (name in ("flock", "fsync", "replace") and not isinstance(function.__self__, str))
        if is_step and next(calls) == step:
            os.kill(os.getpid(), number)

    return lambda: sys.setprofile(watch)


def killed_writing(command, number):
    import lsinet.export.checkpoint  # noqa: F401  (once, and not after each fork)

    old = contents("out")
    for step in count(1):
        status, _ = run(command, signalled(number, step))
        now = contents("out")
        if not status:
            break
        assert status in (-number, 128 + number, 1)
        assert len(now) <= len(old) + (number == signal.SIGKILL), sorted(now)
        changed = {name: now[name] for name in old if now[name] != b"old"}
        assert run(command)[0] == 0
        assert contents("out").keys() == old.keys()  # the next run clears up
        assert changed.items() <= contents("out").items()
        for name in old:
            Path("out", name).write_text("old")
    assert step > 5


@pytest.mark.parametrize(
    ("name", "number"),
    [("checkpoint", signal.SIGKILL), ("crosswalk", signal.SIGTERM), ("lines", signal.SIGINT)],
)
def test_a_signal_at_any_step_of_writing_leaves_the_old_file_or_the_new(apart, name, number):
    apart(killed_writing, WRITERS[name], number)


def killed_learning(is_first):
    if is_first:
        Path("m/corrections.sqlite").unlink()
    Path("two.jsonl").write_text("".join(Path("new.jsonl").read_text().splitlines(keepends=True)[:2]))
    shutil.copytree("m", "before")
    before, sizes = learnt(), []
    for step in count(1):
        shutil.rmtree("m")
        shutil.copytree("before", "m")
        status, _ = run("learn m two.jsonl", signalled(signal.SIGKILL, step))
        after = learnt()
        assert after[: len(before)] == before
        sizes.append(len(after) - len(before))
        if not status:
            break
        assert lsinet.load("m", "cpu").learn([LESSON]) == 1 and not list(Path("m").glob("*.part"))
    assert sizes == sorted(sizes) and set(sizes) == {0, 2} and len(sizes) > 2, sizes


@pytest.mark.parametrize("is_first", [True, False])
def test_a_kill_at_any_step_of_learning_keeps_all_or_none(apart, is_first):
    apart(killed_learning, is_first)


def killed_training(training):
    def manifest():
        return folders.load(Path("m"))[0]["files"]

    shutil.copytree("m", "before")
    old, seen = manifest(), []
    for step in count(1, 7):  # a file takes 8 steps, so each is hit at another
        shutil.rmtree("m")
        shutil.copytree("before", "m")
        status, _ = run(training, signalled(signal.SIGKILL, step))
        seen.append(manifest())
        assert learnt() == ["known"]
        if not status:
            break
        assert run([*training, "--resume"])[0] == 0
        seen.append(manifest())
        assert seen[-1] != old and not list(Path("m").rglob("*.part"))
    assert len(seen) > 8 and all(files in (old, seen[-1]) for files in seen)


def test_a_kill_at_any_step_of_training_leaves_a_model_and_resumes_to_the_same(apart, command):
    apart(killed_training, command("m"))


def killed_copying():
    for step in count(1):
        status, _ = run(lambda step=step: lsinet.load("m", "cpu").save(f"{step}"), signalled(9, 3 * step))
        if Path(f"{step}/model.json").exists():
            assert len(lsinet.load(f"{step}", "cpu").decisions.read()) == 1
        if not status:
            break


def test_a_copy_that_is_cut_short_never_loads_without_its_corrections(apart):
    apart(killed_copying)


def libc(name, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments):
        raise OSError(ctypes.get_errno(), name)


def small_disk(action):
    """Runs `action` in a copy of the folder, on a file system of 2 MB that no other process sees."""

    def mounted():
        user, group = os.getuid(), os.getgid()
        libc("unshare", 0x10000000 | 0x20000)  # CLONE_NEWUSER and CLONE_NEWNS
        for name, line in (("setgroups", "deny"), ("uid_map", f"0 {user} 1"), ("gid_map", f"0 {group} 1")):
            Path("/proc/self", name).write_text(line)
        Path("disk").mkdir()
        libc("mount", b"none", b"disk", b"tmpfs", 0, b"size=2m")
        shutil.copytree(".", "disk", ignore=shutil.ignore_patterns("disk"), dirs_exist_ok=True)
        os.chdir("disk")

    status, message = started(action, mounted)[1]()
    assert status == 0, message


def leave(room):
    with Path("filler").open("wb", buffering=0) as filler:
        with suppress(OSError):
            filler.write(bytes(2 * MB))
        filler.truncate(filler.tell() - room)


def until_it_fits(action, is_unchanged, growth=2):
    """Runs it with no room, and then with more and more."""
    for room in (0, *(PAGE * growth**power for power in range(9))):
        leave(room)
        status, message = run(action)
        if not status:
            break
        assert status == 1 and message.count("Error:") == 1, message
        assert "No space left on device" in message or "disk is full" in message, message
        assert is_unchanged() and not list(Path().rglob("*.part")), (action, room)
    assert room and not status, (action, message)


def full_disk(training):
    def scenario():
        import lsinet.export.checkpoint
        import lsinet.report.evaluation

        for command in WRITERS.values():
            old = contents("out")
            until_it_fits(command, lambda old=old: contents("out") == old)
        leave(0)
        assert "out/a.xlsx: No space" in run(WRITERS["workbook"].replace("b.csv.gz", "../../b.csv"))[1]
        spooling = run("suggest m new.jsonl --out ../a.csv", lambda: setattr(tempfile, "tempdir", "out"))
        assert spooling == (1, "Error: out: No space left on device.\n")
        until_it_fits("learn m new.jsonl", lambda: learnt() == ["known"])
        old = contents("m")
        until_it_fits(training, lambda: contents("m").items() >= old.items(), growth=4)
        assert len(learnt()) == 81 and contents("m") != old

        Path("m/corrections.sqlite").unlink()
        until_it_fits("learn m new.jsonl", lambda: learnt() == [], growth=4)
        leave(2 * PAGE)
        with pytest.raises(OSError, match="No space"):
            lsinet.load("../m", "cpu").save("copy")
        assert not list(Path("copy").glob("t*"))

    small_disk(scenario)


def test_a_disk_that_fills_up_gives_one_message_and_loses_nothing(apart, command, tmp_path):
    probe = ["unshare", "-rm", "mount", "-t", "tmpfs", "none", tmp_path]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("this system gives a process no file system of its own")
    apart(full_disk, command("m"))


def test_standard_output_on_a_full_disk_fails_the_run(cases):
    command = [sys.executable, "-m", "lsinet", "read", cases / "gaps.jsonl", "--text", "title"]
    with Path("/dev/full").open("wb") as full:
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
        ended = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, env=environment)
    assert (ended.returncode, ended.stderr) == (1, "Error: No space left on device.\n")


def read_only(training):
    from fastapi.testclient import TestClient

    import lsinet.export.checkpoint
    from lsinet.server import create_app

    def served():
        client = TestClient(create_app(["m"], device="cpu"), "http://127.0.0.1")
        answer = client.post("/v1/projects/m/suggest", data={"terms": "opera"}).json()
        assert answer["results"][0]["uri"] == "Kept"
        answer = client.post("/v1/projects/m/learn", json=[{"text": "opera", "subjects": [{"uri": "A"}]}])
        assert answer.status_code == 503 and "permissions" in answer.text

    def as_a_user():
        """Root gives up the capabilities by which it writes anywhere."""
        libc("capset", (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)())

    before = contents("m"), contents("out")
    for folder in map(Path, ("m", "out")):
        for path in (*folder.iterdir(), folder):
            path.chmod(0o555)
    refused = dict.fromkeys(WRITERS.values(), "out/a.") | {"learn m new.jsonl": "corrections.sqlite"}
    for command, name in (*refused.items(), (training, "m/"), ([*training[:-1], "out/new"], "out/new")):
        status, message = run(command, as_a_user)
        assert status == 1 and name in message and "ermission" in message, (command, message)
    for command in ("info m", "evaluate m", "search m --term opera", "export m --format skos --out a.ttl"):
        assert run(command, as_a_user)[0] == 0, command
    assert run(served, as_a_user)[0] == 0
    assert run(lambda: lsinet.load("m", "cpu").save("copy"), as_a_user)[0] == 0
    assert (contents("m"), contents("out")) == before

    Path("out").chmod(0o333)  # takes files, and does not show them
    assert run(WRITERS["lines"], as_a_user)[0] == 0
    for folder in ("m", "out"):
        Path(folder).chmod(0o755)


def test_a_read_only_folder_is_read_and_served_and_never_written(apart, command):
    apart(read_only, command("m"))


def at_once(training):
    Path("m/corrections.sqlite").unlink()
    commands = [training, *["learn m new.jsonl"] * 4, *[WRITERS["lines"]] * 2]
    ends = [wait() for _, wait in [started(command) for command in commands]]
    assert [status for status, _ in ends] == [0] * len(commands), ends
    assert len(learnt()) == 4 * 80
    assert len([json.loads(line) for line in Path("out/a.jsonl").read_text().splitlines()]) == 81


def test_training_learning_and_suggesting_at_once_lose_nothing(apart, command):
    apart(at_once, command("m", "--seed=1"))


def test_clearing_up_spares_a_live_draft_and_other_programs_files(tmp_path):
    for name in (".a.lsinet-0123abcd.part", ".b.0123abcd.part"):
        (tmp_path / name).touch()
    with replacing(tmp_path / "out") as first:
        first.write(b"first")
        write_bytes(tmp_path / "out", b"second")
    assert contents(tmp_path) == {"out": b"first", ".b.0123abcd.part": b""}


def test_no_output_replaces_a_file_of_the_model(cli, place):
    before = contents(place / "m")
    for path in (place / "m").glob("[cmt]*"):
        for command in (["export", "--format", "skos", "--out"], ["evaluate", "--report"]):
            assert "would be replaced" in cli(*command, path, place / "m", ok=False).stderr
    assert contents(place / "m") == before


def foreign(content):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE TABLE other (a)")
        return database.serialize()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: b"", "is damaged: it is empty"),
        (lambda content: content[:50], "is damaged"),
        (lambda content: content[:PAGE], "is damaged"),
        (lambda content: content[:-5], "is damaged"),
        (lambda content: content.replace(b"Kept", b"Kelp"), "decision 1 does not match its checksum"),
        (lambda content: content.replace(b"Kept", b"K\xffpt"), "is damaged"),
        (lambda content: content.replace(b"classesknown", b"clauseknown_"), "is damaged"),
        (foreign, "not lsinet's"),
        (lambda content: content[:63] + b"\2" + content[64:], "format 2, and this lsinet reads format 1"),
    ],
)
def test_damaged_corrections_are_named_and_left_alone(cli, command, place, damage, message):
    folder, path = place / "m", place / "m/corrections.sqlite"
    path.write_bytes(damage(path.read_bytes()))
    before = contents(folder)
    for arguments in (["suggest", folder, "--term=opera"], ["learn", folder, place / "new.jsonl"]):
        refusal = cli(*arguments, ok=False).stderr
        assert str(path) in refusal and message in refusal
    assert message in cli(*command(folder), ok=False).stderr
    assert contents(folder) == before
    path.rename(place / "away")
    cli("learn", folder, place / "new.jsonl")


def test_corrections_that_another_program_has_locked_are_not_called_damaged(cli, place, monkeypatch):
    monkeypatch.setattr("lsinet.model.database.PATIENCE", 0.01)
    with closing(sqlite3.connect(place / "m/corrections.sqlite")) as other:
        other.execute("BEGIN IMMEDIATE")
        assert "has locked" in cli("learn", place / "m", place / "new.jsonl", ok=False).stderr


def test_markup_stays_text_on_a_terminal_and_in_crosswalks(cli, train, shelf, tmp_path):
    import rdflib

    text = '=[/red] [link=a]"\\> . <b>'
    odd = [record | {"title": text, "descriptors": [text], "classes": [text]} for record in shelf[:20]]
    model = train(odd + shelf[20:], out=tmp_path / "m")
    assert "[/red]" in cli("search", tmp_path / "m", "--term", text).stdout
    with (shown := io.StringIO()), redirect_stdout(shown):
        print_result(*next(model.results([model.query([text])], explain=True)))
        assert "[/red]" in shown.getvalue()
    for kind in ("skos", "sssom"):
        cli("export", tmp_path / "m", "--format", kind, "--out", tmp_path / kind)
    assert text in map(str, rdflib.Graph().parse(tmp_path / "skos", format="turtle").objects())
    rows = list(csv.reader((tmp_path / "sssom").read_text().splitlines(), delimiter="\t"))
    assert "'" + text in (cells := [cell for row in rows for cell in row]) and text not in cells


def test_a_damaged_run_cannot_be_resumed(cli, command, small_folder, tmp_path):
    folder = shutil.copytree(small_folder, tmp_path / "m")
    (folder / "run/checkpoints/run.json").write_text("{")
    assert "run.json is damaged" in cli(*command(folder, "--resume"), ok=False).stderr


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.parametrize("part", ["tensors", "texts"])
def test_a_model_runs_no_code_though_its_checksums_match(place, part):
    folder, trap = place / "m", pickle.dumps(Trap(place / "sprung"))
    manifest = folders.read_manifest(folder)
    (folder / manifest["files"][part]["name"]).write_bytes(trap)
    manifest["files"][part]["sha256"] = sha256(trap).hexdigest()
    (folder / "model.json").write_text(json.dumps(manifest | {"sha256": folders._checksum(manifest)}))
    with pytest.raises(ModelError, match="not lsinet's"):
        lsinet.load(folder, "cpu")
    assert not (place / "sprung").exists()


def capped_server():
    import gzip
    import socket
    import time
    from http.client import HTTPConnection

    import lsinet.server  # noqa: F401

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def cap():
        used = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_DATA, (used + 768 * MB,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    def ask(path, body):
        with closing(HTTPConnection("127.0.0.1", port, timeout=20)) as connection:
            connection.request("POST", path, body, {"content-type": "application/json"})
            answer = connection.getresponse()
            return f"{answer.status} {answer.read().decode()}"

    pid, wait = started(f"serve m --port {port} --device cpu", cap)
    try:
        for _ in range(400):
            with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.05)
        api, upload = "/v1/projects/m/", "/review/m/file?name=a.jsonl"
        long = b'{"descriptors": "a", "note": "%s%s"}\n' % (os.urandom(4000).hex().encode(), b"a" * MB)
        for path, body, expected in [
            (api + "learn", (b" " * MB for _ in range(1000)), "413"),
            (upload, (b" " * MB for _ in range(1000)), "over 64 MB"),
            (upload, gzip.compress(long) * 2000, "unpacks to over 256 MB"),
            (upload, b'{"descriptors": "a"}\n' * 2_000_000, "over 50,000 records"),
            (api + "suggest-batch", json.dumps({"documents": [{}] * 900_000}), "at most 32"),
            (api + "learn", json.dumps([{"terms": 1}] * 250_000), "at most 1000"),
            (api + "suggest", "terms=a&" * 400_000, "400"),
        ]:
            assert expected in (answer := ask(path, body)), answer[:300]
        idle = [socket.create_connection(("127.0.0.1", port)) for _ in range(512)]
        assert ask(api + "suggest", "terms=opera").startswith("503")
        for connection in idle:
            connection.close()
        assert any("Kept" in ask(api + "suggest", "terms=opera") for _ in range(100))
    finally:
        os.kill(pid, signal.SIGKILL)
        wait()


def test_requests_past_the_limits_are_refused_under_a_cap_on_memory_and_time(apart):
    apart(capped_server)


def test_sql_and_headers_take_users_text_as_text(place):
    from fastapi.testclient import TestClient

    from lsinet.server import create_app

    text = "x'); DROP TABLE decisions; -- %s ?"
    client = TestClient(create_app([place / "m"], device="cpu"), "http://127.0.0.1")
    verdict = {"record": {"id": text, "title": text, "terms": {"descriptors": [text]}}, "accepted": [text]}
    assert client.post("/review/m/decisions", json=verdict).status_code == 201
    _, kept = (decision.record for decision in lsinet.load(place / "m", "cpu").decisions.read())
    assert [kept.id, kept.title, *kept.terms["descriptors"], *kept.targets] == [text] * 4
    asked = {"name": '../a"\r\nSet-Cookie: a=b\r\n.jsonl', "format": "csv"}
    answer = client.post("/review/m/download", params=asked, content=json.dumps(LESSON))
    assert answer.headers["content-disposition"] == 'attachment; filename="reviewed.csv"'
    assert "set-cookie" not in answer.headers
