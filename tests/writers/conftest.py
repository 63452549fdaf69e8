import pytest

from lsinet.readers import read
from lsinet.suggestions import Result, Suggestion


@pytest.fixture
def results():
    """Read a file as `suggest` does, and give every record the same suggestions: (id, score, flags...)."""

    def suggestion(name, score, *flags):
        return Suggestion(
            id=name, label=name, score=score, assigned="unassigned" not in flags, accepted="accepted" in flags
        )

    def answer(data, schema, *given):
        suggestions = [suggestion(*one) for one in given]
        return [(record, Result(record.id, suggestions)) for record in read(data, schema, role="suggest")]

    return answer
