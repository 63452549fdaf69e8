import pytest

import lsinet

QUICK = {"held_out.folds_below": 0, "network.steps": 40, "network.max_epochs": 10, "search.steps": 200}


@pytest.fixture(scope="session")
def quick_train():
    """Mandl's recipe, cut short."""

    def train(data, settings=None, config="mandl", **options):
        fields = {"terms": "descriptors", "target": "classes"} | options
        return lsinet.train(data, config=config, settings=QUICK | (settings or {}), device="cpu", **fields)

    return train


@pytest.fixture(scope="session")
def precision(records):
    """Of the first ten answers to records that no model here has seen, the share with a class in common."""
    classes = {record["id"]: set(record["classes"]) for record in records}

    def measure(model, find):
        answers = [(one, find(model.query(one["descriptors"]))) for one in records[1500:1600]]
        return (
            sum(bool(classes[hit["id"]] & classes[one["id"]]) for one, hits in answers for hit in hits) / 1000
        )

    return measure
