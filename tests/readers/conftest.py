from pathlib import Path

import pytest

from lsinet.readers import make_schema, read_all


@pytest.fixture
def cases():
    return Path(__file__).parents[1] / "cases"


@pytest.fixture
def records():
    """Read data with a schema made for it."""
    return lambda data, role="train", **options: read_all(data, make_schema(data, **options), role=role)


@pytest.fixture
def saved(tmp_path):
    """Write a file and return its path."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
