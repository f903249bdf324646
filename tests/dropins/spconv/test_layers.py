"""What OpenPCDet, second.pytorch, mmdetection3d and Pointcept rely on."""

import inspect
from collections import OrderedDict

import numpy as np
import pytest
import spconv as v1
import spconv.pytorch as v2
import torch
from helpers import assert_close, dense_conv, gather, random_indices
from keel3d import _core
from torch import nn

SHAPE = [7, 8, 9]
FACES = pytest.mark.parametrize("face", [v1, v2], ids=["1.x", "2.x"])


def tensor(device="cpu", rows=200):
    indices = random_indices(np.random.default_rng(0), SHAPE, 2, rows, device)
    return v2.SparseConvTensor(torch.randn(rows, 4, device=device), indices, np.array(SHAPE), torch.tensor(2))


def test_names_that_callers_probe():
    assert float(v1.__version__[2:]) >= 2.2 and v1.__version__ >= "2.0.0"
    v1.constants.SPCONV_USE_DIRECT_TABLE = False
    for name in ["SparseConv4d", "SubMConv4d", "SparseConvTranspose2d", "SparseInverseConv2d"]:
        assert issubclass(getattr(v2, name), v2.conv.SparseConvolution)
        assert issubclass(getattr(v1, name), v1.conv.SparseConvolution)
    assert v2.modules.is_spconv_module(v2.SubMConv3d(1, 1, 3)) and not v2.modules.is_spconv_module(nn.ReLU())
    assert "replace_feature" in tensor().__dir__()
    x = tensor()
    assert v2.Identity()(x) is x and x.spatial_shape == SHAPE and type(x.spatial_shape[0]) is int


@FACES
def test_signatures_and_parameters(face):
    names = list(inspect.signature(face.SubMConv3d.__init__).parameters)
    assert " ".join(names[1:9]) == "in_channels out_channels kernel_size stride padding dilation groups bias"
    assert names[9] == "indice_key"
    layer = face.SparseConv3d(np.int64(40), 50, np.array([3, 1, 2]), (2, 1, 1), [1, 0, 0])
    assert layer.weight.shape == ((3, 1, 2, 40, 50) if face is v1 else (50, 3, 1, 2, 40))
    assert list(layer.state_dict()) == ["weight", "bias"] and not list(layer.buffers())
    with pytest.raises(ValueError, match="groups: expected 1, got 2"):
        face.SubMConv3d(4, 4, 3, groups=2)


def test_sequential(device):
    conv = v2.SubMConv3d(4, 6, 3)
    net = v2.SparseSequential(conv, nn.BatchNorm1d(6), act=nn.ReLU())
    net.add(v2.ToDense())
    net.add(nn.Flatten(), "flat")
    assert [name for name, _ in net.named_children()] == ["0", "1", "act", "3", "flat"]
    assert len(net) == 5 and net[0] is conv and net[-1] is net.flat
    assert list(dict(v2.SparseSequential(OrderedDict(a=conv)).named_children())) == ["a"]
    x = tensor(device)
    out = net.to(device)(x)
    hidden = conv(x)
    assert torch.equal(out, hidden.replace_feature(net[1](hidden.features).relu()).dense().flatten(1))
    assert not net(tensor(device, rows=0)).detach().any()


def test_a_block_with_two_bases():
    class Block(nn.Linear, v2.SparseModule):
        def __init__(self):
            v2.SparseModule.__init__(self)
            nn.Linear.__init__(self, 4, 4)

        def forward(self, x):
            x.features = super().forward(x.features)
            return x

    net, x = v2.SparseSequential(Block()), tensor()
    net.load_state_dict(net.state_dict())
    wanted = nn.Linear.forward(net[0], x.features)
    assert torch.equal(net(x).features, wanted)


def test_tables_and_sums():
    x = tensor()
    branches = v2.ConcatTable().add(v2.SparseReLU()).add(v2.Identity())
    assert torch.equal(v2.SparseSequential(branches, v2.AddTable())(x).features, x.features.relu() + x.features)
    assert v2.SparseSequential(branches, v2.JoinTable())(x).features.shape == (200, 8)
    total = x
    total += x
    assert torch.equal(total.features, 2 * x.features)
    assert torch.equal(v2.SparseConvTensor.from_dense(x.dense(False)).dense(), x.dense())


@pytest.mark.parametrize("change", ["in place", "through data", "assigned"])
def test_changed_indices_are_seen(device, change):
    conv = v2.SubMConv3d(4, 4, 3, bias=False).to(device)
    x = conv(tensor(device))
    x.spatial_shape = [2 * size for size in SHAPE]
    conv(x)
    if change == "assigned":
        x = x.replace_feature(x.features.repeat(2, 1))
        x.indices = torch.cat([x.indices, x.indices + x.indices.new_tensor([0, *SHAPE])])
    else:
        (x.indices if change == "in place" else x.indices.data)[:, 1] *= 2
    wanted = gather(dense_conv(x.dense().cpu().double(), conv.weight.cpu().double(), padding=1), x.indices)
    assert_close(conv(x).features, wanted)


def there_and_back(device):
    down, up = v2.SparseConv3d(4, 4, 2, 2, indice_key="d"), v2.SparseInverseConv3d(4, 4, 2, "d")
    return v2.SparseSequential(down, up, v2.SubMConv3d(4, 4, 3, indice_key="last")).to(device)


def test_a_pass_waits_for_one_check_of_its_indices(gpu, monkeypatch):
    stem, rest, x = v2.SubMConv3d(4, 4, 3, indice_key="stem").to(gpu), there_and_back(gpu), tensor(gpu)
    checks, build, find = [], _core.submanifold_map, _core.first_rows
    monkeypatch.setattr(_core, "submanifold_map", lambda *given: checks.append(not given[-1]) or build(*given))
    monkeypatch.setattr(_core, "first_rows", lambda *given: checks.append(True) or find(*given))
    for passes in (1, 2):
        rest(stem(x))
        assert sum(checks) == passes


@pytest.mark.parametrize("is_late", [False, True])
def test_duplicates_are_seen_by_every_map_of_a_pass(device, is_late):
    stem, rest, x = v2.SubMConv3d(4, 4, 3, indice_key="stem").to(device), there_and_back(device), tensor(device)
    x = stem(x) if is_late else x
    x.indices[100:] = x.indices[:100]
    x = x if is_late else stem(x)
    first_half = v2.SparseConvTensor(x.features[:100], x.indices[:100], SHAPE, 2)
    assert_close(rest(x).features, rest(first_half).features.repeat(2, 1))


def test_weights_changed_through_data_are_seen(device):
    conv, x = v2.SubMConv3d(4, 4, 3, bias=False).to(device).eval(), tensor(device)
    with torch.inference_mode():
        before = conv(x).features
    conv.weight.data.mul_(2)
    assert torch.equal(conv(x).features, 2 * before)


def test_2x_keys_are_checked_and_private_to_a_branch():
    x = tensor()
    out = v2.SubMConv3d(4, 4, 3, indice_key="s")(x)
    assert not x.indice_dict and out.replace_feature(out.features).indice_dict is out.indice_dict
    assert v2.SubMConv3d(4, 4, 3, indice_key="s")(out).find_indice_pair("s") is out.find_indice_pair("s")
    down = v2.SparseConv3d(4, 4, 3, 2, indice_key="d")(out)
    fewer = v2.SparseConvTensor(out.features[1:], out.indices[1:], SHAPE, 2, indice_dict=out.indice_dict)
    for layer, given, message in [
        (v2.SubMConv3d(4, 4, (1, 3, 3), indice_key="s"), out, "kernel_size"),
        (v2.SubMConv3d(4, 4, 3, dilation=2, indice_key="s"), out, "dilation"),
        (v2.SubMConv3d(4, 4, 3, indice_key="s"), down, "spatial_shape"),
        (v2.SubMConv3d(4, 4, 3, indice_key="s"), fewer, "row count"),
        (v2.SubMConv3d(4, 4, 3, indice_key="d"), down, "kind"),
        (v2.SparseConv3d(4, 4, 3, 2, indice_key="d"), down, "a new key"),
        (v2.SparseInverseConv3d(4, 4, 3, "s"), out, "kind"),
        (v2.SparseInverseConv3d(4, 4, 2, "d"), down, "kernel_size"),
        (v2.SparseInverseConv3d(4, 4, 3, "d"), out, "the key of an earlier layer"),
    ]:
        with pytest.raises(ValueError, match=f"indice_key: expected .*{message}"):
            layer(given)


def test_a_pool_can_be_inverted(device):
    x = tensor(device)
    net = v2.SparseSequential(v2.SparseMaxPool3d(2, indice_key="p"), v2.SparseInverseConv3d(4, 3, 2, "p")).to(device)
    out = net(x)
    assert torch.equal(out.indices, x.indices) and out.spatial_shape == SHAPE and out.features.shape == (200, 3)


@pytest.mark.parametrize("kernel", [(3, 1, 3), (3, 3, 3)])
def test_1x_runs_a_kernel_on_another_kernels_map(device, kernel):
    x = tensor(device)
    first = v1.SubMConv3d(4, 4, (1, 3, 3), bias=False, indice_key="shared").to(device)
    second = v1.SubMConv3d(4, 4, kernel, bias=False, indice_key="shared").to(device)
    first.weight.data = second.weight.data.flatten(0, 2)[:9].view(1, 3, 3, 4, 4)
    wanted = first(x)
    assert wanted.indice_dict is x.indice_dict and "shared" in x.indice_dict
    assert torch.equal(second(x).features, wanted.features)
    with pytest.raises(ValueError, match="kernel_size"):
        v1.SubMConv3d(4, 4, (1, 1, 3), indice_key="shared")(x)


def test_1x_reuses_strided_keys_and_ignores_the_stride_of_kernel_one():
    x, layer = tensor(), v1.SparseConv3d(4, 4, 3, 2, indice_key="d")
    assert layer(x).indices is layer(x).indices
    assert v1.SparseConv3d(4, 5, 1, 2)(x).indices is x.indices


def test_transposed_size_leaves_out_the_dilation():
    x, layer = tensor(), v2.SparseConvTranspose3d(4, 4, 3, 2, 1, dilation=2, bias=False)
    wanted = dense_conv(x.dense().double(), layer.weight.double(), transposed=True, stride=2, padding=1, dilation=2)
    assert_close(layer(x).dense(), wanted[..., :13, :15, :17])


def test_mistakes_name_the_argument():
    x = tensor()
    with pytest.raises(TypeError, match=r"indices: expected int32, got torch\.int64"):
        v2.SparseConvTensor(x.features, x.indices.long(), SHAPE, 2)
    with pytest.raises(ValueError, match="input: expected 2 spatial axes"):
        v2.SubMConv2d(4, 4, 3)(x)
    with pytest.raises(TypeError, match="input: expected a SparseConvTensor, got Tensor"):
        v2.SparseMaxPool3d(2)(x.features)
    with pytest.raises(ValueError, match="kernel_size: expected odd sizes"):
        v2.SubMConv3d(4, 4, 2)(x)
    for kernel in (1, 3):
        with pytest.raises(ValueError, match=r"features: expected shape \[200, 5\], got \[200, 4\]"):
            v2.SubMConv3d(5, 4, kernel)(x)


@pytest.mark.parametrize(("face", "fan_in"), [(v1, 9 * 16 * 32), (v2, 27 * 16)], ids=["1.x", "2.x"])
def test_weights_start_as_upstreams_do(face, fan_in):
    layer = face.SubMConv3d(16, 32, 3)
    assert 0.99 < layer.weight.abs().max() * fan_in**0.5 <= 1
    assert 0.8 < layer.bias.abs().max() * (27 * 16) ** 0.5 <= 1


def test_features_can_be_assigned_under_their_2x_name():
    x = tensor()
    x._features = features = torch.ones(200, 4)
    assert x.features is features and x.dense().sum() == 800
    assert x.replace_feature(features + 1)._features.sum() == 1600


def test_shapes_that_are_not_integers():
    x, layer = tensor(), v2.SparseConv3d(4, 4, 3, 2)
    wanted = layer(x).dense()
    made = v2.SparseConvTensor(x.features, x.indices, np.array(SHAPE) + 0.5, 2)
    assert made.spatial_shape == SHAPE and torch.equal(layer(made).dense(), wanted)
    x.spatial_shape = [float(size) for size in SHAPE]
    assert torch.equal(layer(x).dense(), wanted)


def test_dense_takes_assigned_indices_of_any_width(device):
    x = tensor(device)
    wanted = x.dense()
    x.indices = x.indices.long().cpu()
    assert torch.equal(x.dense(), wanted) and x.indices.dtype == torch.int64
    x.indices[3, 1] += 2**32
    with pytest.raises(ValueError, match="indices: expected"):
        x.dense()


@FACES
def test_a_gradient_penalty_through_every_kind_of_layer(device, face):
    """Against central differences of the gradient, which the recordings hold to upstream's."""
    x = tensor(device, rows=30)
    model = face.SparseSequential(
        face.SubMConv3d(4, 3, 3),
        nn.BatchNorm1d(3).eval(),
        nn.Tanh(),
        face.SparseConv3d(3, 3, 3, 2, 1, indice_key="down"),
        face.SparseInverseConv3d(3, 3, 3, "down"),
        face.SubMConv3d(3, 3, 1),
        face.SparseConvTranspose3d(3, 2, 2, 2),
        face.ToDense(),
    ).to(device)
    leaves = [x.features.requires_grad_(), *model.parameters()]
    with torch.no_grad():
        for leaf in leaves:
            leaf.normal_(0, 0.4)
    directions = [torch.randn_like(leaf) for leaf in leaves]

    def grads_after(step):
        for leaf, direction in zip(leaves, directions):
            leaf.data += step * direction
        return torch.autograd.grad(model(x.shadow_copy()).square().sum(), leaves, create_graph=True)

    products = torch.autograd.grad(grads_after(0), leaves, directions)
    for product, ahead, behind in zip(products, grads_after(1e-3), grads_after(-2e-3)):
        assert_close(product, (ahead - behind) / 2e-3, 1e-2)


def test_second_derivative_of_the_pool_reaches_every_tie(device):
    indices = torch.tensor([[0, 0], [0, 1], [0, 2], [0, 3]], dtype=torch.int32, device=device)
    features = torch.tensor([[2.0, -1], [2, -3], [1, 0], [5, 4]], device=device, requires_grad=True)
    out = v2.SparseMaxPool1d(2)(v2.SparseConvTensor(features, indices, [4], 1)).features
    grad = torch.ones_like(out, requires_grad=True)
    (slope,) = torch.autograd.grad(out, features, grad, create_graph=True)
    direction = torch.tensor([[1.0, 2], [4, 8], [16, 32], [64, 128]], device=device)
    assert torch.autograd.grad(slope, grad, direction)[0].tolist() == [[5, 0], [64, 128]]
