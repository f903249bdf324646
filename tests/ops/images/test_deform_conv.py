"""Deformable convolution, against a dense model in float64, finite differences and the plain convolution."""

from functools import partial

import numpy as np
import pytest
import torch
from helpers import assert_close, assert_same_with_gradients, deterministic, double
from keel3d.images import _deform_conv, _parts, deform_conv2d

from ops.images import reference

TOLERANCES = {torch.float64: 1e-12, torch.float32: 1e-5, torch.float16: 2e-3, torch.bfloat16: 2e-2}


def operands(device, dtype=torch.float32, channels=4, groups=1, offset_groups=1, kernel=(3, 3), batch=3, **window):
    input, weight = torch.randn(batch, channels, 7, 9), torch.randn(2 * groups, channels // groups, *kernel)
    size = torch.conv2d(input, weight, groups=groups, **window).shape[2:]
    mask = torch.rand(batch, offset_groups * kernel[0] * kernel[1], *size)
    offset = 2 * torch.randn(batch, 2 * mask.shape[1], *size)
    tensors = dict(input=input, offset=offset, weight=weight, bias=torch.randn(len(weight)), mask=mask)
    return {name: tensor.to(device, dtype).requires_grad_() for name, tensor in tensors.items()}


def assert_right(tensors, **window):
    exact = {name: double(tensor) for name, tensor in tensors.items()}
    got, wanted = deform_conv2d(**tensors, **window), reference.deform_conv2d(**exact, **window)
    assert got.dtype == tensors["input"].dtype
    assert_same_with_gradients(got, wanted, list(tensors.values()), list(exact.values()), TOLERANCES[got.dtype])


def skip_without_products(device, dtype):
    if dtype == torch.bfloat16 and device == "cuda" and torch.cuda.get_device_capability() < (8, 0):
        pytest.skip("torch has no such product")


@pytest.mark.parametrize("dtype", TOLERANCES, ids=str)
@pytest.mark.parametrize(
    ("channels", "groups", "offset_groups"), [(1, 1, 1), (6, 2, 3), (48, 3, 2), (12, 12, 1), (16, 1, 16), (160, 2, 1)]
)
def test_types_and_groups(device, dtype, channels, groups, offset_groups):
    skip_without_products(device, dtype)
    assert_right(operands(device, dtype, channels, groups, offset_groups, padding=1), padding=1)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize(
    ("channels", "groups", "offset_groups", "outputs", "kernel"),
    [(32, 1, 1, 1, (1, 1)), (136, 1, 1, 130, (3, 2)), (240, 2, 3, 6, (1, 3)), (128, 4, 1, 516, (2, 2))],
)
def test_every_tile_of_a_pass_in_one_kernel(device, dtype, channels, groups, offset_groups, outputs, kernel):
    skip_without_products(device, dtype)
    window = dict(stride=(1, 2), padding=(2, 1), dilation=(2, 1))
    tensors = operands(device, dtype, channels, groups, offset_groups, kernel, batch=7, **window)
    tensors["weight"] = torch.randn(outputs, channels // groups, *kernel).to(device, dtype).requires_grad_()
    del tensors["bias"]
    if groups == 4:
        del tensors["mask"]
    assert_right(tensors, **window)


@pytest.mark.parametrize("seed", range(8))
def test_any_window(device, seed):
    kernel, stride, padding, dilation = np.random.default_rng(seed).integers([[1], [1], [0], [1]], 4, (4, 2)).tolist()
    window = dict(stride=stride, padding=padding, dilation=dilation)
    tensors = operands(device, kernel=kernel, **window)
    if seed % 2:
        del tensors["mask"], tensors["bias"]
    assert_right(tensors, **window)


def test_finite_differences(device):
    input, offset, weight, _, mask = operands(device, torch.float64, 2, kernel=(1, 2), batch=1, stride=4).values()

    def convolve(input, offset, weight, mask):
        return deform_conv2d(input, offset, weight, stride=4, mask=mask)

    assert torch.autograd.gradcheck(convolve, (input, offset, weight, mask), nondet_tol=1e-12)


def test_at_rest_it_is_a_convolution_and_a_tap_at_minus_one_has_no_slope(device):
    tensors = operands(device, torch.float64, groups=2, padding=1)
    input, offset, weight = tensors["input"], torch.zeros_like(tensors["offset"], requires_grad=True), tensors["weight"]
    out = deform_conv2d(input, offset, weight, padding=1)
    assert_close(out, torch.conv2d(input, weight, padding=1, groups=2), 1e-12)
    [slopes] = torch.autograd.grad(out.sum(), offset)
    assert not slopes[:, :2, 0].any() and not slopes[:, :2, :, 0].any() and slopes[:, :2, 1:, 1:].all()
    assert_right(dict(tensors, offset=offset), padding=1)


@pytest.mark.parametrize("value", [float("nan"), float("inf"), -float("inf"), 3e38, 2.0**32, -(2.0**32), 2.0**63])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_a_tap_that_is_nowhere_gives_zero(device, value, dtype):
    skip_without_products(device, dtype)
    tensors = operands(device, dtype, channels=32)
    del tensors["bias"]
    tensors["offset"].data[:, ::2] = value
    out = deform_conv2d(**tensors)
    assert not out.detach().any() and not any(
        grad.any() for grad in torch.autograd.grad(out.sum(), list(tensors.values()))
    )


@pytest.mark.parametrize("most", [1, 2 * 4 * 9 * 5 * 7])
def test_a_batch_in_parts(device, monkeypatch, most):
    monkeypatch.setattr(_parts, "_COLUMNS_ON_A_GPU" if device == "cuda" else "_COLUMNS_ON_A_CPU", most)
    assert_right(operands(device, batch=5))


def in_parts(monkeypatch, samples):
    monkeypatch.setattr(_parts, "_FEW_COLUMNS", {"cuda": 1, "cpu": 1})
    for name in ("write_deform_conv", "write_deform_conv_grads"):
        monkeypatch.setattr(_deform_conv, name, partial(getattr(_deform_conv, name), samples=samples))


@pytest.mark.parametrize("samples", [0.01, 0.75, 2.5])
@pytest.mark.parametrize(
    ("channels", "groups", "offset_groups"), [(3, 1, 1), (8, 1, 1), (48, 3, 2), (12, 2, 3), (40, 10, 1)]
)
def test_slices_of_channels_give_the_whole(device, monkeypatch, samples, channels, groups, offset_groups):
    in_parts(monkeypatch, samples)
    assert_right(operands(device, torch.float32, channels, groups, offset_groups, batch=5))


@pytest.mark.parametrize("dtype", [torch.float16, torch.float64], ids=str)
def test_wide_slices_add_up_as_exactly(device, monkeypatch, dtype):
    in_parts(monkeypatch, 0.75)
    assert_right(operands(device, dtype, 160, padding=1), padding=1)


@pytest.mark.parametrize("wanted", ["input", "offset", "weight", "mask"])
def test_one_gradient_alone_in_slices(device, monkeypatch, wanted):
    in_parts(monkeypatch, 0.5)
    tensors = {name: tensor.detach().requires_grad_(name == wanted) for name, tensor in operands(device).items()}
    exact = {name: double(tensor) for name, tensor in tensors.items()}
    got, right = deform_conv2d(**tensors), reference.deform_conv2d(**exact)
    assert_same_with_gradients(got, right, [tensors[wanted]], [exact[wanted]], TOLERANCES[got.dtype])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
def test_an_unaligned_channels_last_image(device, dtype):
    tensors = operands(device, dtype, channels=32)
    image = torch.randn(1 + 3 * 7 * 9 * 32).to(device, dtype)[1:].view(3, 7, 9, 32)
    assert_right(dict(tensors, input=image.permute(0, 3, 1, 2).requires_grad_()))


def test_atomics_are_refused_in_deterministic_mode(gpu):
    tensors = operands(gpu)
    out = deform_conv2d(**tensors)
    with deterministic(), pytest.raises(RuntimeError, match=r"keel3d.*deterministic"):
        out.sum().backward()
