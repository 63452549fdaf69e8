import shutil
import socket
import threading
from contextlib import ExitStack

import pytest
import uvicorn

import lsinet
from lsinet.server import create_app


@pytest.fixture
def folder(model_folder, tmp_path):
    """A copy of the shared model, to be corrected."""
    return shutil.copytree(model_folder, tmp_path / "demo", ignore=shutil.ignore_patterns("run"))


@pytest.fixture
def own(folder):
    return lsinet.load(folder, "cpu")


@pytest.fixture
def fresh(records):
    """Records that the model has not seen, without their classes."""
    return [{key: value for key, value in record.items() if key != "classes"} for record in records[1500:]]


@pytest.fixture(scope="session")
def train_small():
    def train(data, out, **fields):
        settings = {"held_out.folds_below": 0, "network.steps": 20, "lsi.dimensions": 32}
        return lsinet.train(data, settings=settings, out=out, device="cpu", **fields)

    return train


@pytest.fixture
def serve():
    """Starts a server on a free loopback port, whatever `access` says, and gives its URL."""

    def start(*folders, access=None):
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        server = uvicorn.Server(uvicorn.Config(create_app(folders, access, "cpu"), log_level="warning"))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        return f"http://127.0.0.1:{listener.getsockname()[1]}/"

    with ExitStack() as stack:
        yield start
