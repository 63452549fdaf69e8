"""What makes a command start and end quickly loses nothing."""

import gc
import json
import os
import subprocess
import sys

import pytest

from lsinet.memory import no_cycle_collection
from lsinet.model.batching import BATCH_TEXT, batches
from lsinet.records import Record


def python(code, *arguments):
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=buffered, check=False)


def test_a_folder_is_read_without_torch(model_folder):
    done = python(
        "import sys, pathlib; from lsinet.model import folder\n"
        "assert folder.load(pathlib.Path(sys.argv[1])).arrays and 'torch' not in sys.modules",
        model_folder,
    )
    assert done.returncode == 0, done.stderr


def test_a_command_ends_after_its_threads_and_exit_handlers_with_all_written():
    done = python(
        "import atexit, threading; from lsinet.cli import main, program\n"
        "@main.command()\n"
        "def probe():\n"
        "    atexit.register(print, 'handler')\n"
        "    threading.Timer(0.1, print, ['thread']).start()\n"
        "program()",
        "probe",
    )
    assert (done.returncode, done.stdout.split()) == (0, ["thread", "handler"])


def test_a_failure_keeps_its_status(tmp_path):
    done = python("from lsinet.cli import program; program()", "suggest", tmp_path, "--term", "hops")
    assert done.returncode == 1 and "There is no model" in done.stderr


def test_a_whole_process_prints_what_the_command_does(cli, model, model_folder):
    arguments = "suggest", model_folder, "--term", model.store.descriptor_list[0][1]
    done = python("from lsinet.cli import program; program()", *arguments)
    assert done.returncode == 0 and json.loads(done.stdout)["suggestions"]
    assert done.stdout == cli(*arguments).stdout


def test_the_collector_is_on_again_after_nested_pauses():
    with no_cycle_collection():
        with no_cycle_collection():
            pass
        assert not gc.isenabled()
    assert gc.isenabled()


def test_long_texts_make_short_batches():
    records = [Record("r", text={"text": "x" * (BATCH_TEXT // 2)})] * 5
    assert list(map(len, batches(records))) == [2, 2, 1]


@pytest.mark.skipif(sys.platform != "linux", reason="only there does torch run on GNU OpenMP")
@pytest.mark.parametrize(("policy", "spins"), [(None, "1000"), ("passive", "0")])
def test_idle_threads_soon_give_up_their_core_unless_told_otherwise(monkeypatch, policy, spins):
    monkeypatch.delenv("GOMP_SPINCOUNT", raising=False)
    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)
    if policy:
        monkeypatch.setenv("OMP_WAIT_POLICY", policy)
    monkeypatch.setenv("OMP_DISPLAY_ENV", "verbose")
    assert f"GOMP_SPINCOUNT = '{spins}'" in python("import lsinet, torch").stderr
