import pytest
import torch
from scipy.sparse import random_array
from torch.nn.functional import normalize

import lsinet

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")]


@pytest.mark.parametrize("config", ["default", "mandl", "zelikovitz"])
@pytest.mark.parametrize(("first", "second"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_model_trained_on_one_device_runs_on_the_other(train, records, tmp_path, config, first, second):
    background = [{"descriptors": record["descriptors"]} for record in records[1000:1500]]
    settings = {"network.steps": 200, "lsi.dimensions": 50}
    model = train(records[:1000], settings, config=config, background=background, device=first, out=tmp_path)
    loaded = lsinet.load(tmp_path, second)
    assert (model.classifier.device.type, loaded.classifier.device.type) == (first, second)
    ours, theirs = model.evaluate(records[1500:]), loaded.evaluate(records[1500:])
    assert ours["ndcg_at_5"] > ours["baselines"]["commonest"]["ndcg_at_5"]
    assert theirs["ndcg_at_5"] == pytest.approx(ours["ndcg_at_5"], abs=0.005)
    assert loaded.suggest(records[:1], explain=True)[0]["suggestions"][0]["precedents"]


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
