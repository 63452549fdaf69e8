import logging
from pathlib import Path

import pytest

from lsinet.readers import make_schema, read


@pytest.fixture(autouse=True)
def notices(monkeypatch):
    """Sends notices to `caplog`, even after a test of the command line has claimed them."""
    monkeypatch.setattr(logging.getLogger("lsinet"), "propagate", True)


@pytest.fixture
def cases():
    return Path(__file__).parents[1] / "cases"


@pytest.fixture
def records_of():
    """Read data with a schema made for it."""
    return lambda data, role="train", **options: list(read(data, make_schema(data, **options), role=role))


@pytest.fixture
def saved(tmp_path):
    """Write a file and return its path."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
