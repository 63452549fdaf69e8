import subprocess
import sys

import numpy as np
import pytest
import torch
from scipy.sparse import random_array
from torch.nn.functional import normalize

import lsinet
from lsinet.background import Study
from lsinet.config import load_config
from lsinet.nn.sparse import Rows
from lsinet.training import LSINet, blending
from lsinet.training.batches import Batches

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")]
SETTINGS = {"network.steps": 200, "lsi.dimensions": 50}


@pytest.fixture(scope="module")
def many_classes(records):
    """More classes than a batch is scored on."""
    return [
        record | {"classes": [*record["classes"], *(f"rare {n} {k}" for k in range(3))]}
        for n, record in enumerate(records)
    ]


def assert_same(ours, theirs):
    """Rounding may swap two neighbours or candidates that are all but tied."""

    def scores(result):
        return {one["id"]: one["score"] for one in result["suggestions"][:3]}

    same = [scores(a) == pytest.approx(scores(b), abs=1e-4) for a, b in zip(ours, theirs, strict=True)]
    assert np.mean(same) >= 0.99


@pytest.mark.parametrize("config", ["default", "mandl", "zelikovitz"])
@pytest.mark.parametrize(("first", "second"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_model_gives_the_same_suggestions_on_the_other_device(
    train, records, tmp_path, config, first, second
):
    background = [{"descriptors": record["descriptors"]} for record in records[1000:1500]]
    model = train(records[:1000], SETTINGS, config=config, background=background, device=first, out=tmp_path)
    loaded = lsinet.load(tmp_path, second)
    assert (model.classifier.device.type, loaded.classifier.device.type) == (first, second)
    scores = model.evaluate(records[1500:])
    assert scores["ndcg_at_5"] > scores["baselines"]["commonest"]["ndcg_at_5"]
    assert_same(model.suggest(records[1500:]), loaded.suggest(records[1500:]))
    assert loaded.suggest(records[:1], explain=True)[0]["suggestions"][0]["precedents"]
    assert not loaded.suggest([{"descriptors": ["?"]}])[0]["suggestions"]


@pytest.mark.parametrize("kind", ["few classes", "many classes"])
def test_training_is_as_good_as_on_a_cpu_and_no_step_waits(train, records, many_classes, monkeypatch, kind):
    few = [record | {"classes": [name.split()[0] for name in record["classes"]]} for record in records]
    data, step = few if kind == "few classes" else many_classes, LSINet.training_step

    def without_waiting(*arguments):
        torch.cuda.set_sync_debug_mode("error")
        try:
            step(*arguments)
        finally:
            torch.cuda.set_sync_debug_mode("default")

    on_cpu = train(data[:1500], SETTINGS).evaluate(data[1500:])
    monkeypatch.setattr(LSINet, "training_step", without_waiting)
    on_gpu = train(data[:1500], SETTINGS, device="cuda").evaluate(data[1500:])
    assert on_gpu["ndcg_at_5"] == pytest.approx(on_cpu["ndcg_at_5"], abs=0.02)


def test_both_devices_cut_the_same_batches():
    terms, labels = (
        Rows.of(random_array((400, width), density=0.002, rng=0, format="csr")) for width in (9000, 5000)
    )
    rows = torch.arange(0, 400, 2)
    epochs = (
        Batches(terms.to(device), labels.to(device), rows.to(device), 32, 0.4, True).epoch((1, 2))
        for device in ("cpu", "cuda")
    )
    for batches in zip(*epochs, strict=True):
        parts = ((one.terms.dense(), one.true, one.classes, one.touched.by_row.dense()) for one in batches)
        torch.testing.assert_close(*parts, check_device=False)


def test_a_cuda_graph_fits_the_same_blend(train, records, monkeypatch):
    graphed = train(records[:1000], config="zelikovitz", device="cuda").classifier.blend
    monkeypatch.setattr(blending, "repeated", lambda step, times, _: [step] * times)
    plain = train(records[:1000], config="zelikovitz", device="cuda").classifier.blend
    assert graphed.offset.abs().min() > 0.01
    torch.testing.assert_close(graphed.state_dict(), plain.state_dict(), atol=0.01, rtol=0.01)


def test_blocks_shrink_to_the_memory_that_is_left(train, many_classes):
    torch.cuda.empty_cache()
    taken = torch.empty(torch.cuda.mem_get_info()[0] - (1 << 30), dtype=torch.uint8, device="cuda")
    try:
        model = train(many_classes, device="cuda")
        assert all(result["suggestions"] for result in model.suggest(many_classes * 5))
        queries, keys = (normalize(torch.randn(count, 16, device="cuda")) for count in (20_000, 200_000))
        assert lsinet.nearest(queries, keys)[0].min() > 0.5
    finally:
        del taken
        torch.cuda.empty_cache()


@pytest.mark.parametrize("solver", ["tuned", "lowrank"])
def test_lsi_on_the_gpu_agrees_with_a_dense_svd(solver):
    dense = torch.from_numpy(random_array((300, 200), density=0.1, rng=0).toarray()).float()
    layer = lsinet.LSI(10, solver, iterations=10).fit(dense.to_sparse().cuda())
    assert layer.basis.is_cuda
    torch.testing.assert_close(
        layer.singular_values.cpu(), torch.linalg.svdvals(dense)[:10], rtol=0.01, atol=0
    )


def test_nearest_on_the_gpu_is_exact():
    queries, keys = (normalize(torch.randn(count, 32, device="cuda")) for count in (500, 20_000))
    torch.testing.assert_close(lsinet.nearest(queries, keys, k=30)[0], (queries @ keys.T).topk(30).values)


def test_background_curves_agree(records):
    ours, theirs = (
        Study.read(records[:600], records[600:], load_config(), device, terms="descriptors").closeness
        for device in ("cuda", "cpu")
    )
    torch.testing.assert_close(vars(ours), vars(theirs))


def test_an_encoder_gives_the_same_suggestions(train, shelf, random_encoder, tmp_path):
    model = train(shelf, {"encoder.model": str(random_encoder)}, text="title", device="cuda", out=tmp_path)
    assert_same(model.suggest(shelf), lsinet.load(tmp_path, "cpu").suggest(shelf))


def test_corrections_search_and_the_other_reducer_work(cli, train, shelf, tmp_path):
    settings = {"reducer": "autoencoder", "search.cosimir": True, "search.steps": 20}
    model = train(shelf, settings, device="cuda", out=tmp_path / "m")
    model.learn([{"descriptors": ["opera", "bank"], "classes": ["new"]}])
    assert model.suggest([{"descriptors": ["bank", "opera"]}])[0]["suggestions"][0]["id"] == "new"
    for method in ("cosine", "spreading", "cosimir"):
        assert "780" in cli("search", tmp_path / "m", "--term", "opera", "--method", method, "--json").stdout
    cli("export", tmp_path / "m", "--format", "checkpoint", "--out", tmp_path / "m.ckpt")
    assert torch.load(tmp_path / "m.ckpt")["state_dict"]["lsi.basis"].is_cpu


def test_torchrun_trains_with_a_process_on_each_gpu(command, shelf, tmp_path):
    launch = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    arguments = command(tmp_path / "m", "--device", "cuda")
    subprocess.run([*launch, "--nproc-per-node=gpu", "-m", "lsinet", *arguments], check=True, timeout=120)
    assert lsinet.load(tmp_path / "m").evaluate(shelf)["precision_at_1"] == 1


def test_more_processes_than_gpus_are_refused(train, shelf):
    with pytest.raises(lsinet.LsinetError, match="needs a GPU"):
        train(shelf, device="cuda", devices=torch.cuda.device_count() + 1)
