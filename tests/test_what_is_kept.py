"""What docs/training.md says that a model folder keeps of the training records, and nothing more."""

import random
import string
from itertools import pairwise

import numpy as np
import pytest

import lsinet

CHANCE = random.Random(0)
OWN, SHARED = (["".join(CHANCE.choices(string.ascii_lowercase, k=9)) for _ in range(40)] for _ in range(2))


@pytest.fixture(scope="module")
def folders(records, tmp_path_factory):
    """Two records share a text. A third has its own, whose words run backwards in the second model."""

    def train(own):
        data = [record | {"abstract": "", "borrower": "Zebulon"} for record in records[:60]]
        for record, words in zip(data, (own, SHARED, SHARED), strict=False):
            record["abstract"] = " ".join(words)
        out = tmp_path_factory.mktemp("kept") / "model"
        settings = {"held_out.folds_below": 0, "network.steps": 10, "lsi.dimensions": 16}
        lsinet.train(data, terms="descriptors", text="abstract", target="classes", settings=settings, out=out)
        return out

    return train(OWN), train(OWN[::-1])


def test_id_title_descriptors_and_classes_are_kept(folders, records):
    model = lsinet.load(folders[0], "cpu")
    for kept, record in zip(model.store.records(model.classes), records[:60], strict=True):
        assert (kept.id, kept.title, kept.text) == (record["id"], record["title"], {})
        assert sorted(kept.terms["descriptors"]) == record["descriptors"]
        assert sorted(kept.targets) == sorted(record["classes"])


def test_no_file_has_a_text_or_a_field_that_was_not_named(folders):
    everything = b"".join(path.read_bytes() for path in folders[0].rglob("*") if path.is_file()).lower()
    assert all(word.encode() in everything for word in OWN)
    assert not any(text.encode() in everything for text in ("zebulon", " ".join(OWN[:2])))


def test_the_order_of_a_texts_words_leaves_no_trace_in_the_lists_of_terms(folders):
    one, other = (next(folder.glob("texts-*.json")).read_bytes() for folder in folders)
    assert one == other
    one, other = (lsinet.load(folder, "cpu").store.terms for folder in folders)
    assert one.indices.tolist() == other.indices.tolist()


def test_of_adjacent_words_only_pairs_that_recur_among_the_first_32_are_kept(folders):
    tfidf = lsinet.load(folders[0], "cpu").vectoriser.tfidf
    pairs = {tuple(tfidf.terms[column] for column in np.divmod(pair, 1 << 32)) for pair in tfidf.pairs}
    assert {(a[1:], b[1:]) for a, b in pairs if a[1:] in OWN + SHARED} == set(pairwise(SHARED[:32]))
