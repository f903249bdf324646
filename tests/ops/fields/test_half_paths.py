"""The paths that half types take on a GPU, run on the CPU with torch standing in for the fused kernels."""

import pytest
import torch
from helpers import HAS_CUSTOM_OPS, NEEDS_CUSTOM_OPS, assert_close, double
from keel3d import _core, fields
from keel3d._runtime.op import constant
from keel3d.fields import _fused, _internal, _network, _unfused
from torch.autograd import forward_ad

from ops.fields import reference
from ops.fields.test_fields import along_rays, assert_same_to_second_order, field_and_oracle


def mlp_forward(x, weights, mlp, dtype):
    return _unfused.forward_unfused(x, weights, mlp, torch.float32).to(dtype)


def field_forward(x, table, weights, grid, mlp, dtype, keeps_features):
    features = _core.grid_gather(x, None, table, grid, dtype)
    return mlp_forward(features, weights, mlp, dtype), features if keeps_features else None


def mlp_backward(x, weights, grad, mlp, scale, x_scale, spare):
    # Inside one of torch's ops there is no autograd.
    shapes = mlp.matrix_shapes()
    matrices = [part.view(shape) for part, shape in zip(weights.split([a * b for a, b in shapes]), shapes)]
    stages = [x.float()]
    for matrix in matrices[:-1]:
        stages.append(reference.ACTIVATIONS["softplus"](stages[-1] @ matrix.T))
    grad = grad.float()
    parts = []
    for matrix, stage in zip(matrices[::-1], stages[::-1]):
        parts.insert(0, (grad.T @ stage).flatten())
        grad = grad @ matrix
        if stage is not stages[0]:
            grad = grad * -(-10 * stage).expm1()
    out = torch.cat([*parts, weights.new_zeros(spare)])
    return out, None if x_scale is None else (grad * scale * x_scale).to(x.dtype)


@pytest.fixture
def in_half(monkeypatch):
    monkeypatch.setattr(_network, "_computes_in_half", lambda x, dtype: dtype != torch.float32)
    for stand_in in (mlp_forward, field_forward, mlp_backward):
        monkeypatch.setattr(_core, stand_in.__name__, stand_in)

    def choose(is_fused):
        if not is_fused and not HAS_CUSTOM_OPS:
            pytest.skip("this torch may have no float16 products on the CPU")
        monkeypatch.setattr(_fused, "_fits", constant(lambda *_: is_fused))

    return choose


def joined(field):
    """As the drop-in runs it, with one tensor of parameters."""
    params = torch.cat([part.detach().flatten() for part in [*field.mlp.weights, field.encoding.table]])
    mlp = field.mlp._mlp
    grid = field.encoding._grid
    return params, lambda x, params: _internal.run_network(x, [params], mlp, grid, torch.float16, 128.0)


@pytest.mark.parametrize("is_fused", [True, False])
@pytest.mark.parametrize("frozen", [None, "x", "encoding", "mlp"])
def test_first_derivatives(in_half, is_fused, frozen):
    in_half(is_fused)
    field, oracle = field_and_oracle("cpu", torch.float16)
    x = along_rays(100, 3).requires_grad_(frozen != "x")
    if frozen in ("encoding", "mlp"):
        getattr(field, frozen).requires_grad_(False)
    leaves = [x, *field.parameters()]
    doubles = [double(leaf) for leaf in leaves]
    oracle(*doubles).sum().backward()
    field(x).sum().backward()
    for leaf, wanted in zip(leaves, doubles):
        if leaf.requires_grad:
            assert_close(leaf.grad, wanted.grad, 5e-3)

    params, run = joined(field)
    x = x.detach().requires_grad_(frozen != "x")
    run(x, params.requires_grad_(frozen != "mlp")).sum().backward()
    if x.requires_grad:
        assert_close(x.grad, doubles[0].grad, 5e-3)
    if params.requires_grad:
        assert_close(params.grad, torch.cat([leaf.grad.flatten() for leaf in [*doubles[2:], doubles[1]]]), 5e-3)


@pytest.mark.parametrize("is_fused", [True, False])
def test_higher_derivatives(in_half, is_fused):
    in_half(is_fused)
    field, oracle = field_and_oracle("cpu", torch.float16)
    assert_same_to_second_order(field, along_rays(100, 3), oracle, 5e-3)

    def third(function, x):
        out = function(x)
        for _ in range(3):
            (out,) = torch.autograd.grad(out.sum(), x, create_graph=True)
        return out

    x = torch.randn(20, 10, requires_grad=True)
    weights = [double(matrix) for matrix in field.mlp.weights]
    assert_close(third(field.mlp, x), third(lambda x: reference.mlp(x, weights, "softplus"), double(x)), 1e-3)


@pytest.mark.skipif(not hasattr(torch, "compiler"), reason="forward mode is incomplete in this torch")
@pytest.mark.parametrize("is_fused", [True, False])
@pytest.mark.parametrize("has_grad", [True, False])
def test_forward_mode_is_refused(in_half, is_fused, has_grad):
    in_half(is_fused)
    field, _ = field_and_oracle("cpu", torch.float16)
    for module in (field, field.mlp):
        x = torch.rand(5, module.inputs, requires_grad=True)
        out = module(x)
        with forward_ad.dual_level(), torch.set_grad_enabled(has_grad):
            with pytest.raises(RuntimeError, match=r"keel3d.*forward-mode"):
                module(forward_ad.make_dual(x, torch.ones_like(x)))
            if is_fused and not has_grad:
                with pytest.raises(RuntimeError, match=r"keel3d.*forward-mode"):
                    torch.autograd.grad(out, x, forward_ad.make_dual(torch.ones_like(out), torch.ones_like(out)))


@NEEDS_CUSTOM_OPS
def test_the_fused_passes_compile_whole(in_half):
    in_half(True)
    field, _ = field_and_oracle("cpu", torch.float16)
    params, run = joined(field)
    leaves = [along_rays(50, 3).requires_grad_(), params.requires_grad_(), *field.parameters()]

    def loss(x, params):
        return (field(x) + 2 * run(x, params) + field.mlp(x.repeat(1, 4)[:, :10])).float().square().sum()

    compiled = torch.compile(loss, fullgraph=True, dynamic=True, backend="aot_eager")
    for got, wanted in zip(*(torch.autograd.grad(function(*leaves[:2]), leaves) for function in (compiled, loss))):
        assert_close(got, wanted, 1e-3)


@pytest.mark.parametrize(
    ("capability", "dtype", "is_allowed"),
    [((7, 5), torch.bfloat16, False), ((8, 0), torch.bfloat16, True), ((6, 1), torch.float16, True)],
)
def test_wide_products_of_bfloat16_need_ampere(monkeypatch, capability, dtype, is_allowed):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    assert _unfused.has_wide_product(dtype, torch.device("cuda")) == (
        is_allowed and hasattr(torch.ops.aten.mm, "dtype")
    )


def test_bfloat16_mlps_train_before_ampere(gpu, monkeypatch):
    mlp = fields.MLP(6, 2, activation="silu", dtype=torch.bfloat16).to(gpu)
    x = torch.randn(300, 6, device=gpu)
    wanted = torch.autograd.grad(mlp(x).sum(), list(mlp.weights))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (7, 5))
    monkeypatch.delattr(torch, "mm")
    for got, grad in zip(torch.autograd.grad(mlp(x).sum(), list(mlp.weights)), wanted):
        assert_close(got, grad, 1e-3)
