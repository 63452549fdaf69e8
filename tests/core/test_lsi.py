import copy

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array, random_array
from torch.nn.functional import normalize

from lsinet import LSI, LsinetError, nearest
from lsinet.config import KNNConfig
from lsinet.nn.knn import CosineKNN
from lsinet.nn.lsi import unit_length
from lsinet.nn.sparse import Rows

solvers = pytest.mark.parametrize("solver", ["tuned", "lowrank"])


def matrix(shape=(120, 80)):
    """Sparse, with columns as unequal as terms are."""
    dense = random_array(shape, density=0.2, rng=0).toarray() / np.arange(1, shape[1] + 1) ** 0.7
    return csr_array(dense.astype(np.float32))


@solvers
@pytest.mark.parametrize("shape", [(120, 80), (60, 200)])
def test_solvers_agree_with_a_dense_svd(solver, shape):
    data = matrix(shape)
    layer = LSI(8, solver).fit(data)
    _, values, basis = np.linalg.svd(data.toarray(), full_matrices=False)
    np.testing.assert_allclose(layer.singular_values, values[:8], rtol=1e-3)
    np.testing.assert_allclose(abs(basis[:8] @ layer.basis.numpy()), np.eye(8), atol=0.02)
    np.testing.assert_allclose(layer(data), data @ layer.basis.numpy(), atol=1e-5)  # X V, and not centred


def test_solvers_agree_on_signs_and_leave_the_global_generator_alone():
    before = torch.get_rng_state()
    one, other = (LSI(5, solver).fit(matrix()).basis for solver in ("tuned", "lowrank"))
    assert torch.equal(torch.get_rng_state(), before)
    torch.testing.assert_close(one, other, atol=0.01, rtol=0)


@solvers
def test_null_dimensions_are_cut(solver, notices):
    layer = LSI(50, solver).fit(matrix()[[0, 1, 2] * 10])
    assert layer.basis.shape == (80, 3)
    assert notices.messages == ["The data has only 3 LSI dimensions; 50 were asked for."]
    torch.testing.assert_close(layer.basis.T @ layer.basis, torch.eye(3), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "kind", [torch.Tensor.to_sparse_coo, torch.Tensor.to_sparse_csr, torch.Tensor.double]
)
def test_torch_matrices_give_what_scipys_do(kind):
    tensor = kind(torch.from_numpy(matrix().toarray()))
    torch.testing.assert_close(LSI(5).fit(tensor)(tensor), LSI(5).fit(matrix())(matrix()))


def test_a_layer_can_be_copied_and_reloaded():
    layer, empty = LSI(5).fit(matrix()), LSI(5)
    empty.load_state_dict(copy.deepcopy(layer).state_dict())
    assert torch.equal(empty(matrix()), layer(matrix()))


def test_bad_matrices_are_refused():
    beyond, undefined = matrix(), matrix()
    beyond.indices[0], undefined.data[0] = 10**6, np.nan
    outside = torch.sparse_csr_tensor([0, 1], [10**6], [1.0], (1, 80), check_invariants=False)
    layer = LSI(5).fit(matrix())
    for bad, message in ((beyond, "out of range"), (undefined, "NaN"), (matrix((5, 7)), "80 terms, not 7")):
        with pytest.raises(LsinetError, match=message):
            layer(bad)
    with pytest.raises(LsinetError, match="out of range"):
        layer(outside)
    with pytest.raises(LsinetError, match="too large"):  # its indices would wrap around
        LSI(5).fit(csr_array(([1.0], [1 << 32], [0, 1]), (1, 1 << 33)))
    with pytest.raises(LsinetError, match="no term"):
        LSI(5).fit(csr_array((4, 4)))
    with pytest.raises(LsinetError, match="call fit"):
        LSI(5)(matrix())


def test_a_vector_of_rounding_noise_gets_no_direction():
    found = unit_length(torch.tensor([[3.0, 4.0], [1e-8, 0], [0, 0]]))
    torch.testing.assert_close(found, torch.tensor([[0.6, 0.8], [0, 0], [0, 0]]))


@pytest.mark.parametrize(("queries", "keys", "k"), [(1, 5000, 30), (900, 5003, 30), (40, 7, 30), (0, 9, 3)])
def test_nearest_is_exact(queries, keys, k):
    random = torch.Generator().manual_seed(0)
    queries, keys = (normalize(torch.randn(count, 16, generator=random)) for count in (queries, keys))
    cosines, indices = nearest(queries, keys, k=k)
    everything = queries @ keys.T
    torch.testing.assert_close(cosines, everything.topk(min(k, len(keys))).values)
    torch.testing.assert_close(cosines, everything.gather(1, indices))


def test_the_noisy_or_ranks_as_its_formula_and_survives_a_cosine_of_one():
    keys = normalize(torch.randn(200, 50, generator=torch.Generator().manual_seed(0)))
    head = CosineKNN(KNNConfig(vote="noisy-or", neighbours=5), 2)
    head.fit(keys, Rows.of(csr_array(np.eye(2, dtype=np.float32)[np.arange(200) % 2])), np.arange(200))
    cosines, neighbours = head.neighbours(keys)
    assert cosines.max() <= 1 and head(cosines, neighbours)[0].isfinite().all()
    votes, _ = head(torch.tensor([[0.6, 0.5, 0.5]]), torch.tensor([[0, 1, 3]]))
    torch.testing.assert_close(1 - (-votes).exp(), torch.tensor([[0.6, 0.75]]), atol=1e-3, rtol=0)


@pytest.mark.parametrize("count", [0, 1, 5, 300])
@pytest.mark.parametrize("kind", ["spread", "clustered", "repeated", "opposite"])
def test_nearest_is_exact_where_bfloat16_cannot_tell_keys_apart(kind, count, monkeypatch):
    monkeypatch.setattr("lsinet.nn.neighbours.has_fast_bfloat16", lambda _: True)
    random = torch.Generator().manual_seed(0)
    keys, queries = (torch.randn(size, 24, generator=random) for size in (4099, count))
    if kind == "clustered":  # some hundred keys lie within bfloat16's rounding of each query
        centres = keys[:40].clone()
        keys, queries = (0.02 * part + centres[torch.arange(len(part)) % 40] for part in (keys, queries))
    elif kind == "repeated":
        keys = keys[torch.arange(len(keys)) % 3]
    elif kind == "opposite":
        keys, queries = keys.abs(), -queries.abs()
    keys, queries = normalize(keys), normalize(queries)
    queries[2:3] = 0
    cosines, indices = nearest(queries, keys, k=7)
    exact = queries.double() @ keys.double().T
    torch.testing.assert_close(cosines.double(), exact.topk(7).values, atol=1e-6, rtol=0)
    torch.testing.assert_close(cosines.double(), exact.gather(1, indices), atol=1e-6, rtol=0)
    assert all(len(set(row)) == 7 for row in indices.tolist())


@pytest.mark.parametrize("shape", [(300, 90), (90, 300)])
@pytest.mark.parametrize(("smallest", "scale"), [(0.1, 1e-9), (0.03, 1e8), (0.002, 1)])
def test_the_tuned_solver_holds_for_any_scale_and_spread_of_values(shape, smallest, scale):
    random, values = np.random.default_rng(0), np.r_[np.geomspace(1, smallest, 20), [smallest / 3] * 40]
    left, right = (np.linalg.qr(random.normal(size=(size, 60)))[0] for size in shape)
    layer = LSI(20).fit(left * values * scale @ right.T)
    np.testing.assert_allclose(layer.singular_values, values[:20] * scale, rtol=1e-3)
    torch.testing.assert_close(layer.basis.T @ layer.basis, torch.eye(20), atol=1e-3, rtol=0)


@pytest.mark.parametrize("largest", [10, 15, 20, 25])
def test_one_iteration_overstates_no_value_beside_a_dominant_one(largest):
    random, values = np.random.default_rng(0), np.r_[largest, np.linspace(1, 0.5, 199)]
    left, right = (np.linalg.qr(random.normal(size=(size, 200)))[0] for size in (600, 200))
    layer = LSI(30, iterations=1).fit(left * values @ right.T)
    assert (layer.singular_values.numpy() <= values[:30] * 1.001).all()
    torch.testing.assert_close(layer.basis.T @ layer.basis, torch.eye(30), atol=1e-4, rtol=0)
