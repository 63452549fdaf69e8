import logging
import multiprocessing
import os
from pathlib import Path
from textwrap import dedent
from types import SimpleNamespace

import pytest

import lsinet

QUICK = {"held_out.folds_below": 0, "held_out.share": 0.3, "network.steps": 20, "lsi.dimensions": 16}
TOPICS = {
    "004": "computer software network database compiler",
    "330": "market wage price trade bank",
    "580": "flower tree seed leaf root",
    "780": "opera violin melody chorus rhythm",
}


@pytest.fixture(scope="session")
def cases():
    return Path(__file__).parents[1] / "cases"


@pytest.fixture(scope="session")
def shelf():
    """80 records that are easy to class: two descriptors and a title word of one topic."""
    return [
        {"id": f"{code}-{first}-{second}", "descriptors": [first, second], "title": f"{first} {n}"}
        | {"classes": [code]}
        for code, topic in TOPICS.items()
        for first in topic.split()
        for n, second in enumerate(topic.split())
        if first != second
    ]


@pytest.fixture(scope="session")
def train():
    """`lsinet.train`, with settings that take a moment."""

    def run(data, settings=None, **options):
        options = {"terms": "descriptors", "target": "classes", "device": "cpu"} | options
        return lsinet.train(data, settings=QUICK | (settings or {}), **options)

    return run


@pytest.fixture(scope="session")
def command(shelf, write_jsonl, tmp_path_factory):
    """The arguments of as quick a `lsinet train`."""
    shelved = write_jsonl(tmp_path_factory.mktemp("shelf") / "shelf.jsonl", shelf)

    def arguments(out, *more, data=shelved):
        fields = ["--terms", "descriptors", "--target", "classes", "--device", "cpu"]
        settings = [f"--set={key}={value}" for key, value in QUICK.items()]
        return list(map(str, ["train", data, *fields, *settings, "--out", out, *more]))

    return arguments


@pytest.fixture(scope="session")
def small_folder(cli, command, tmp_path_factory):
    """Shared between tests: copy it before changing it."""
    folder = tmp_path_factory.mktemp("small") / "model"
    cli(*command(folder))
    return folder


@pytest.fixture(scope="session")
def small(small_folder):
    return lsinet.load(small_folder, "cpu")


@pytest.fixture(scope="session")
def random_encoder(tmp_path_factory):
    """The folder of a tiny untrained encoder that knows the shelf's words."""
    from transformers import BertConfig, BertModel, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *" ".join(TOPICS.values()).split()]
    folder = tmp_path_factory.mktemp("random-encoder")
    BertTokenizer({word: number for number, word in enumerate(words)}).save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(words), **sizes)).save_pretrained(folder)
    return folder


@pytest.fixture
def notices(caplog, monkeypatch):
    """What the library logs. A command run earlier in this process has turned propagation off."""
    log = logging.getLogger("lsinet")
    monkeypatch.setattr(log, "handlers", [caplog.handler])
    monkeypatch.setattr(log, "propagate", False)
    return caplog


@pytest.fixture(scope="session")
def child():
    """Runs code in a process of its own. They fork from one server, so Lightning is imported once."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["lsinet.training", "lsinet.cli", "torch._dynamo"])
    opening = """
import os, signal, sys, torch, lsinet
from lsinet.cli import main
os.dup2(errors.fileno(), 2)
torch.set_num_threads(threads)
"""

    def run(code, **names):
        import torch

        reader, writer = context.Pipe(duplex=False)
        names |= {"errors": writer, "threads": torch.get_num_threads()}
        process = context.Process(target=exec, args=(opening + dedent(code), names))
        process.start()
        writer.close()
        process.join(60)
        hung = process.is_alive()
        process.kill()
        assert not hung
        with reader:
            return SimpleNamespace(status=process.exitcode, stderr=os.read(reader.fileno(), 1 << 16).decode())

    return run
