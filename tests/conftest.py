import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from lsinet.cli import main


@pytest.fixture(scope="session")
def corpora():
    if not os.environ.get("LSINET_CORPORA"):
        pytest.skip("LSINET_CORPORA is not set")
    return Path(os.environ["LSINET_CORPORA"])


@pytest.fixture(scope="session")
def samples(corpora):
    return corpora.parent / "samples"


@pytest.fixture(scope="session")
def cli():
    """Runs `lsinet` in this process, and checks its exit status."""

    def run(*arguments, ok=True, input=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), input, catch_exceptions=False)
        assert (result.exit_code == 0) == ok, result.output
        return result

    return run


@pytest.fixture(scope="session")
def write_jsonl():
    def write(path, records):
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        return path

    return write


@pytest.fixture(scope="session")
def records():
    """Synthetic records with a title, descriptors and classes. `model` is trained on the first 1,500."""
    from lsinet.demo import synthetic_records

    return [record | {"title": f"On {record['descriptors'][0]}"} for record in synthetic_records(1800)]


@pytest.fixture(scope="session")
def model_folder(records, tmp_path_factory):
    """Shared between tests: copy it before changing it."""
    import lsinet

    folder = tmp_path_factory.mktemp("trained") / "model"
    settings = {"held_out.folds_below": 0, "held_out.share": 0.3, "network.steps": 60}
    lsinet.train(
        records[:1500], terms="descriptors", text="title", target="classes", settings=settings, out=folder
    )
    return folder


@pytest.fixture(scope="session")
def model(model_folder):
    import lsinet

    return lsinet.load(model_folder, "cpu")
