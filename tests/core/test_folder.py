"""The old model or the new one loads whole, whatever happens."""

import json
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

import lsinet
from lsinet import LsinetError
from lsinet.model import folder as folders


@pytest.fixture
def folder(small_folder, tmp_path):
    return shutil.copytree(small_folder, tmp_path / "m", ignore=shutil.ignore_patterns("run"))


@pytest.fixture(scope="module")
def newer(train, shelf, tmp_path_factory):
    place = tmp_path_factory.mktemp("newer")
    return train(shelf[20:], out=place), place


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_kill_at_any_step_of_saving(child, folder, small, newer, shelf, tmp_path):
    code = """
    model, steps = lsinet.load(source, "cpu"), []
    def kill(event, details):
        if event in ("open", "os.rename", "os.remove") and str(details[0]).startswith(str(out)):
            steps.append(event)
            if len(steps) == fatal:
                os.kill(os.getpid(), signal.SIGKILL)
    sys.addaudithook(kill)
    model.save(out)
    """
    answers, seen = [small.suggest(shelf), newer[0].suggest(shelf)], []
    for fatal in count(1):
        out = shutil.copytree(folder, tmp_path / str(fatal))
        status = child(code, source=newer[1], out=out, fatal=fatal).status
        seen.append(answers.index(lsinet.load(out, "cpu").suggest(shelf)))
        if status != -signal.SIGKILL:
            break
        lsinet.load(folder, "cpu").save(out)
        assert contents(out) == contents(folder)  # the next save clears up
    assert status == 0 and seen == sorted(seen) and seen.count(0) > 3 and seen.count(1) > 1


@pytest.mark.parametrize("room", [0, 1500, 6000, 30_000])
def test_a_full_disk_gives_one_message_and_leaves_the_model(child, command, folder, room):
    code = """
    import resource
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    main(arguments)
    """
    before = contents(folder)
    run = child(code, room=room, arguments=command(folder, "--seed=1"))
    assert run.status == 1 and "File too large" in run.stderr and "Traceback" not in run.stderr, run.stderr
    assert contents(folder).items() >= before.items()
    assert not list(folder.rglob("*.part"))


def test_a_folder_without_write_permission_is_read_and_left_alone(child, folder, newer):
    code = """
    model = lsinet.load(source, "cpu")
    os.chdir(out)
    if os.geteuid() == 0:  # who may write anywhere
        os.seteuid(65534)
    model.save(".")
    """
    before = contents(folder)
    for path in (*folder.iterdir(), folder):
        path.chmod(0o555)
    run = child(code, source=newer[1], out=folder)
    assert run.status == 1 and "Permission denied" in run.stderr
    assert lsinet.load(folder, "cpu").info()["records"] == 80 and contents(folder) == before
    folder.chmod(0o755)


def test_a_second_writer_is_turned_away(child, command, folder, newer):
    before = contents(folder)
    with folders.writing(folder), ThreadPoolExecutor() as pool:
        run = child("main(arguments)", arguments=command(folder))
        error = pool.submit(lsinet.load(newer[1], "cpu").save, folder).exception()
    assert run.status == 1 and "Another run is writing" in run.stderr
    assert "Another run is writing" in str(error)
    assert contents(folder) == before


def test_a_reader_meets_one_model_or_the_other(folder, newer):
    models = [lsinet.load(place, "cpu") for place in (folder, newer[1])]
    with ThreadPoolExecutor() as pool:
        saving = pool.submit(lambda: [model.save(folder) for model in models * 15])
        sizes = {80}
        while not saving.done():
            sizes.add(len(lsinet.load(folder, "cpu").store))
    assert saving.result() and sizes <= {60, 80}


@pytest.mark.parametrize("name", ["thesis.txt", "model.json"])
def test_a_foreign_folder_is_left_alone(cli, command, small_folder, tmp_path, name):
    (tmp_path / name).write_text('{"format": 1}')
    for out in (tmp_path, tmp_path / name):
        assert "is not an lsinet model" in cli(*command(out), ok=False).stderr
        with pytest.raises(LsinetError, match="is not an lsinet model"):
            lsinet.load(small_folder, "cpu").save(out)
    assert contents(tmp_path) == {name: b'{"format": 1}'} and not (tmp_path / "run").exists()


def test_bad_data_leaves_the_model_as_it_was(cli, command, folder, tmp_path):
    before, data = contents(folder), tmp_path / "bad.jsonl"
    data.write_text('{"descriptors": ["a"], "classes": ["b"]}\n{"descriptors": \n')
    message = cli(*command(folder, data=data), ok=False).stderr
    assert "bad.jsonl" in message and "line 2" in message
    assert contents(folder) == before


def changed(**changes):
    return lambda content: json.dumps(json.loads(content) | changes).encode()


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("tensors-*", lambda content: content[:-1], "truncated or altered"),
        ("tensors-*", lambda content: content[:-1] + bytes([content[-1] ^ 1]), "truncated or altered"),
        ("texts-*", lambda content: content.replace(b"opera", b"opium"), "truncated or altered"),
        ("texts-*", None, "is missing"),
        ("model.json", lambda content: content[:99], "not valid JSON"),
        ("model.json", lambda content: b"[" * 10**6, "not valid JSON"),
        ("model.json", lambda content: b"[]", "does not describe an lsinet model"),
        ("model.json", changed(rule={"threshold": 0}), "was altered"),
        ("model.json", changed(format=99), "format 99, and this lsinet reads format 1. Upgrade"),
    ],
)
def test_damage_is_named(cli, folder, name, damage, message):
    (path,) = folder.glob(name)
    if damage:
        path.write_bytes(damage(path.read_bytes()))
    else:
        path.unlink()
    assert message in cli("info", folder, ok=False).stderr


def test_files_can_be_read_by_whoever_can_read_the_folders_other_files(small_folder, tmp_path):
    (tmp_path / "plain").touch()
    modes = {path.stat().st_mode for path in small_folder.glob("[mt]*")}
    assert modes == {(tmp_path / "plain").stat().st_mode}


def accepted(model, record):
    return [one["id"] for one in model.suggest([record])[0]["suggestions"] if one.get("accepted")]


def test_a_save_puts_no_older_decision_over_the_folders_newer_one(folder, shelf, tmp_path):
    here, there = (lsinet.load(place, "cpu") for place in (folder, shutil.copytree(folder, tmp_path / "n")))
    here.learn([record | {"classes": ["older"]} for record in shelf[:2]])
    there.learn([shelf[0] | {"classes": ["newer"]}])
    here.save(tmp_path / "n")
    assert [accepted(there, record) for record in shelf[:2]] == [["newer"], ["older"]]


def test_a_decision_made_amid_a_reading_can_be_undone(folder, shelf, monkeypatch):
    reader, writer = (lsinet.load(folder, "cpu") for _ in range(2))
    writer.learn([shelf[0]])
    dates = reader.decisions.dates
    with monkeypatch.context() as patch:
        patch.setattr(reader.decisions, "dates", lambda: writer.learn([shelf[1]]) and dates())
        assert accepted(reader, shelf[0])
    assert writer.decisions.undo(2) and not accepted(reader, shelf[1])


def test_a_decided_class_is_rolled_up_once(train, shelf, tmp_path):
    model = train(shelf, roll_up={"004": "330", "330": "300"}, config="zelikovitz", out=tmp_path)
    model.learn([shelf[0]])
    assert accepted(model, shelf[0]) == model.corrections.spelt(["004", "330"]) == ["330"]


def test_a_record_decided_twice_is_one_record_of_its_class(train, folder, shelf):
    data = [shelf[0] | {"classes": ["rare"]}, *shelf[1:]]
    decided = [shelf[1] | {"classes": ["rare", "new"]}]
    lsinet.load(folder, "cpu").learn(decided * 2)
    model = train(data, config="zelikovitz", out=folder)
    assert model.vote._learnt_from_decisions == {model.classes.ids.index("new")}
