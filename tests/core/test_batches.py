"""Batches, the table's optimiser and the associations, against dense arithmetic."""

import numpy as np
import pytest
import torch
from scipy.sparse import random_array

from lsinet.nn.sparse import Rows
from lsinet.training.adagrad import RowAdagrad
from lsinet.training.associations import associations
from lsinet.training.batches import Batches
from lsinet.training.dropout import survives
from lsinet.training.examples import Examples

ROWS = torch.arange(3, 200, 2)


def data(classes):
    """Each record's first term has its number for a weight."""
    terms = random_array((200, 60), density=0.1, rng=0).tolil()
    terms[:, 0] = np.arange(200)[:, None]
    labels = random_array((200, classes), density=3 / classes, rng=1, format="csr").sign()
    return Rows.of(terms.tocsr()), Rows.of(labels)


@pytest.fixture(params=[16, 10**6], ids=["small blocks", "one block"])
def blocks(request, monkeypatch):
    for module in ("batches", "associations"):
        monkeypatch.setattr(f"lsinet.training.{module}.block_rows", lambda *_: request.param)


@pytest.mark.parametrize("classes", [9, 5000])
@pytest.mark.parametrize("processes", [1, 3])
def test_an_epoch_holds_each_record_once_with_its_classes(blocks, classes, processes):
    terms, labels = data(classes)
    batches, seen = Batches(terms, labels, ROWS, 8, 0.0, True), []
    for shares in zip(*(batches.epoch((0,), one, processes) for one in range(processes)), strict=True):
        whole = torch.cat([share.terms.dense() for share in shares])
        rows = whole[:, 0].long()
        seen += rows.tolist()
        assert torch.equal(whole, terms.dense()[rows])
        for share in shares:
            assert torch.equal(share.touched.rows, whole.any(0).nonzero()[:, 0])
            assert torch.equal(share.touched.by_row.dense(), whole.T[share.touched.rows])
            wanted = labels.dense()[rows[share.own]]
            scored = wanted if share.classes is None else wanted[:, share.classes]
            assert share.true.tolist() == scored.flatten().nonzero()[:, 0].tolist()
            assert len(share.true) == wanted.sum()
    assert sorted(seen) == ROWS.tolist() != seen


def test_the_weights_of_sampled_classes_make_up_for_the_rest():
    batches = Batches(*data(5000), ROWS, 8, 0.0, False)
    assert np.mean([float(batch.weights.sum()) for batch in batches.epoch((0,))]) == pytest.approx(5000, 0.02)


def test_dropout_drops_its_share_without_a_pattern():
    places = torch.arange(200_000, dtype=torch.int32)
    first, second = (survives(places, 0.4, salt).float() for salt in (1, 2))
    assert first.mean() == pytest.approx(0.6, abs=0.005)
    for other in (second, first.roll(1), first.roll(2), first.roll(128)):
        assert abs(np.corrcoef(first, other)[0, 1]) < 0.01


def test_a_step_changes_the_touched_rows_as_adagrad_does():
    batch = next(Batches(*data(9), ROWS, 8, 0.4, True).epoch((0,)))
    table, gradient, inputs = torch.zeros(60, 4), torch.randn(batch.size, 4), batch.terms.dense()
    RowAdagrad(60, 0.1).step_product(table, batch.touched, gradient)
    squares = inputs.square().T @ gradient.square().mean(1, keepdim=True) + 1e-8
    torch.testing.assert_close(table, -0.1 * inputs.T @ gradient / squares.sqrt())


@pytest.mark.parametrize("classes", [12, 100])
def test_associations_are_each_terms_likeliest_classes_among_the_rows_given(blocks, classes):
    terms, labels = data(classes)
    occurs = terms.dense()[ROWS, :50].sign()
    chances = occurs.T @ labels.dense()[ROWS] / (occurs.sum(0)[:, None] + 2)
    best = chances.argsort(dim=1, descending=True, stable=True)[:, :8]
    wanted = torch.zeros(60, classes)
    wanted[:50].scatter_(1, best, chances.gather(1, best))
    torch.testing.assert_close(associations(Examples(terms, labels, 200), ROWS, 50).dense(), wanted)
