"""`--devices N` and torchrun, with CPU processes that talk over the loopback interface."""

import os
import shutil
import socket
import subprocess
import sys
from datetime import timedelta

import pytest
import torch

import lsinet
from lsinet.training import team

# Kills the worker as the third checkpoint is begun, with a checkpoint after each epoch.
KILL_WORKER = """
import lsinet.training.trainer, subprocess
lsinet.training.trainer.CHECKPOINT_SECONDS = 0
workers, begun, start = [], [], subprocess.Popen.__enter__
subprocess.Popen.__enter__ = lambda self: workers.append(self) or start(self)
def interrupt(event, details):
    if event == "open" and "network.ckpt" in str(details[0]):
        begun.append(event)
        if len(begun) == 3:
            workers[0].kill()
sys.addaudithook(interrupt)
main(arguments)
"""
# SIGTERM comes between two exchanges of a step.
TERMINATE = """
from lsinet.training.module import LSINet
summed = LSINet._summed
LSINet._summed = lambda *both: os.kill(os.getpid(), signal.SIGTERM) or summed(*both)
main(arguments)
"""


def test_a_worker_that_ends_before_the_meeting_is_not_waited_for(train, shelf, monkeypatch):
    monkeypatch.setattr(team, "_WORKER", "print('ready')")
    monkeypatch.setattr(team, "MEETING", timedelta(seconds=0.1))
    with pytest.raises(lsinet.LsinetError, match="could not meet"):
        train(shelf, devices=2)


def test_a_worker_ends_with_the_first_process_before_its_imports_are_done():
    arguments = [sys.executable, "-c", team._WORKER]
    run = subprocess.run(arguments, input=b"", capture_output=True, timeout=60, check=False)
    assert (run.returncode, run.stdout, run.stderr) == (1, b"", b"")


def test_sigterm_amid_a_step_ends_all_processes_quietly(command, child, tmp_path):
    run = child(TERMINATE, arguments=command(tmp_path / "m", "--devices", 2))
    assert run.status == 143
    assert "Traceback" not in run.stderr and "Warning" not in run.stderr


def test_two_processes_share_the_work_and_learn_what_one_does(train, records, random_encoder, monkeypatch):
    data = [
        record | {"classes": [*record["classes"], *(f"rare {n} {k}" for k in range(3))]}
        for n, record in enumerate(records[:1500])
    ]
    settings = {"encoder.model": str(random_encoder), "network.steps": 60, "held_out.share": 0.2}
    sent, reduce = [], torch.distributed.all_reduce
    monkeypatch.setattr(
        torch.distributed, "all_reduce", lambda one, **k: sent.append(one.shape) or reduce(one, **k)
    )
    hook, two = sys.excepthook, train(data, settings, devices=2)
    one = train(data, settings)
    assert two.evaluate(records[1500:])["micro_f1"] == pytest.approx(
        one.evaluate(records[1500:])["micro_f1"], abs=0.005
    )
    ours, theirs = two.classifier.lsi.basis, one.classifier.lsi.basis
    assert 0 < (ours - theirs).norm() < 0.02 * theirs.norm()
    assert 0 < max(shape[0] for shape in sent if shape) < min(len(ours), two.classes.trained)
    assert not torch.distributed.is_initialized() and sys.excepthook is hook


def test_a_killed_worker_ends_the_run_and_it_resumes(cli, command, child, small, shelf, tmp_path):
    run = child(KILL_WORKER, arguments=command(tmp_path / "m", "--devices", 2))
    assert run.status == 1 and "has ended. Run it again with --resume" in run.stderr
    assert "Traceback" not in run.stderr and not (tmp_path / "m/model.json").exists()
    shutil.copytree(tmp_path / "m", tmp_path / "alone")
    for folder, processes in (("m", 2), ("alone", 1)):
        resumed = cli(*command(tmp_path / folder, "--devices", processes, "--resume"))
        assert "Resuming network after epoch 3" in resumed.stderr
        basis = lsinet.load(tmp_path / folder).classifier.lsi.basis
        torch.testing.assert_close(basis, small.classifier.lsi.basis, atol=0.001, rtol=0)


def test_torchrun_across_two_nodes_of_which_only_the_first_has_files(command, shelf, write_jsonl, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    nodes = [tmp_path / "first", tmp_path / "second"]
    for node in nodes:
        node.mkdir()
    write_jsonl(nodes[0] / "shelf.jsonl", shelf)
    launch = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", f"--master-port={port}"]
    started = [
        subprocess.Popen(
            [*launch, f"--node-rank={rank}", "-m", "lsinet", *command("m", data="shelf.jsonl")],
            cwd=node,
            env=os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
            stdout=subprocess.PIPE,
        )
        for rank, node in enumerate(nodes)
    ]
    try:
        printed = [process.communicate(timeout=120)[0] for process in started]
    finally:
        for process in started:
            process.terminate()
    assert [process.returncode for process in started] == [0, 0]
    assert printed[0] and not printed[1] and not any(nodes[1].iterdir())
    assert lsinet.load(nodes[0] / "m").evaluate(shelf)["precision_at_1"] == 1
