"""Convolution against dense torch in float64."""

import weakref

import numpy as np
import pytest
import torch
from helpers import (
    TOLERANCE,
    assert_close,
    assert_same_with_gradients,
    dense_conv,
    double,
    gather,
    looked_up_conv,
    random_indices,
    scatter,
)
from keel3d import sparse
from keel3d._runtime import tracing
from keel3d.sparse._handles import _holders

DTYPES = pytest.mark.parametrize("dtype", list(TOLERANCE), ids=str)


def operands(kernel_map, channels, dtype, device):
    shapes = [(len(kernel_map.input), channels[0]), (channels[1], *kernel_map.kernel_size, channels[0]), channels[1:]]
    return [torch.randn(shape).to(device, dtype).requires_grad_() for shape in shapes]


def check(kernel_map, channels, dtype, device, **window):
    leaves = features, weight, bias = operands(kernel_map, channels, dtype, device)
    oracle = [double(leaf) for leaf in leaves]
    source = kernel_map.input
    dense = dense_conv(scatter(oracle[0], source.indices, source.spatial_shape, source.batch_size), oracle[1], **window)
    assert dense.shape[2:] == kernel_map.output.spatial_shape
    wanted = gather(dense, kernel_map.output.indices) + oracle[2]
    assert_same_with_gradients(sparse.conv(features, weight, kernel_map, bias), wanted, leaves, oracle)


def assert_outputs_are_the_reached_cells_in_order(kernel_map, **window):
    source = kernel_map.input
    occupied = scatter(torch.ones(len(source), 1), source.indices, source.spatial_shape, source.batch_size)
    reached = dense_conv(occupied, torch.ones(1, *kernel_map.kernel_size, 1), **window)[:, 0] > 0.5
    assert torch.equal(kernel_map.output.indices.cpu().long(), reached.nonzero())


def random_case(seed, device):
    rng = np.random.default_rng(seed)
    axes = int(rng.choice([1, 2, 3, 3]))

    def draw(*choices):
        return tuple(rng.choice(choices, axes).tolist())

    shape = (*draw(9, 10, 13)[1:], int(rng.choice([9, 32, 33, 70])))
    batch_size = int(rng.integers(1, 4))
    indices = random_indices(rng, shape, batch_size, int(rng.choice([1, 40, 300, 1500])), device)
    channels = tuple(rng.choice([1, 3, 4, 5, 8, 16, 19, 32], 2).tolist())
    return sparse.Sites(indices, shape, batch_size), channels, list(TOLERANCE)[seed % 3], draw


@pytest.mark.parametrize("seed", range(24))
def test_submanifold(device, seed):
    sites, channels, dtype, draw = random_case(seed, device)
    kernel, dilation = draw(1, 3, 3, 5), draw(1, 1, 2, 3)
    kernel_map = sparse.submanifold_map(sites, kernel, dilation)
    assert kernel_map.output is sites
    check(
        kernel_map, channels, dtype, device, padding=[k // 2 * d for k, d in zip(kernel, dilation)], dilation=dilation
    )


@pytest.mark.parametrize("seed", range(24))
def test_strided_and_its_inverse(device, seed):
    sites, channels, dtype, draw = random_case(100 + seed, device)
    kernel, window = draw(1, 2, 3, 3, 4), dict(stride=draw(1, 2, 2, 3), padding=draw(0, 1, 2), dilation=draw(1, 1, 2))
    kernel_map = sparse.strided_map(sites, kernel, **window)
    assert_outputs_are_the_reached_cells_in_order(kernel_map, **window)
    check(kernel_map, channels, dtype, device, **window)

    lost = [(n + 2 * p - d * (k - 1) - 1) % s for n, k, s, p, d in zip(sites.spatial_shape, kernel, *window.values())]
    check(kernel_map.reversed(), channels, dtype, device, transposed=True, output_padding=lost, **window)


@pytest.mark.parametrize("seed", range(18))
def test_transposed(device, seed):
    sites, channels, dtype, draw = random_case(200 + seed, device)
    kernel, window = draw(1, 2, 3), dict(stride=draw(1, 2, 3), padding=draw(0, 1), dilation=draw(1, 1, 2))
    kernel_map = sparse.transposed_map(sites, kernel, **window)
    assert_outputs_are_the_reached_cells_in_order(kernel_map, transposed=True, **window)
    check(kernel_map, channels, dtype, device, transposed=True, **window)


def small_sites(device, count=350):
    return sparse.Sites(random_indices(np.random.default_rng(0), (6, 8, 9), 2, count, device), (6, 8, 9), 2)


@DTYPES
@pytest.mark.parametrize(
    "channels",
    [(16, 16), (24, 32), (64, 64), (40, 72), (96, 70), (131, 67), (8, 264)]
    + [pytest.param(channels, marks=pytest.mark.large) for channels in [(128, 128), (256, 256)]],
    ids=str,
)
def test_every_tile_width(device, dtype, channels):
    check(sparse.submanifold_map(small_sites(device), 3), channels, dtype, device, padding=1)


def test_reversed_submanifold_map_is_a_transposed_convolution(device):
    check(
        sparse.submanifold_map(small_sites(device), 3).reversed(),
        (5, 7),
        torch.float32,
        device,
        transposed=True,
        padding=1,
    )


def check_by_lookup(kernel_map, channels, dtype, device, stride, padding):
    leaves = features, weight, bias = operands(kernel_map, channels, dtype, device)
    oracle = [leaf.detach().double().requires_grad_() for leaf in leaves]
    wanted = (
        looked_up_conv(*oracle[:2], kernel_map.input.indices, kernel_map.output.indices, stride, padding) + oracle[2]
    )
    assert_same_with_gradients(sparse.conv(features, weight, kernel_map, bias), wanted, leaves, oracle)


def test_four_axes(device):
    sites = sparse.Sites(random_indices(np.random.default_rng(0), (4, 5, 6, 7), 2, 500, device), (4, 5, 6, 7), 2)
    check_by_lookup(sparse.submanifold_map(sites, 3), (3, 4), torch.float32, device, 1, 1)
    check_by_lookup(sparse.strided_map(sites, 3, 2, 1), (3, 4), torch.float32, device, 2, 1)


def test_a_grid_of_far_more_than_2_to_the_31_cells(device):
    patch = small_sites(device).indices
    # The second copy is a multiple of 2^32 cells after the first, where 32-bit keys would collide.
    corners = patch.new_tensor([[0, 0, 0, 0], [0, 16, 0, 0], [1, 16378, 16376, 16375]])
    sites = sparse.Sites((patch + corners[:, None]).flatten(0, 1), (16384,) * 3, 3)
    check_by_lookup(sparse.submanifold_map(sites, 3), (3, 4), torch.float32, device, 1, 1)
    down = sparse.strided_map(sites, 2, 2)
    halved = torch.cat([sites.indices[:, :1], sites.indices[:, 1:] >> 1], 1)
    assert torch.equal(down.output.indices, halved.unique(dim=0))
    check_by_lookup(down, (3, 4), torch.float32, device, 2, 0)


def test_an_axis_of_the_largest_size(device):
    last = 2**31 - 2
    sites = sparse.Sites(
        torch.tensor([[0, last], [0, 0], [0, last - 1]], dtype=torch.int32, device=device), [last + 1], 1
    )
    assert sparse.strided_map(sites, 1, 2).output.indices.tolist() == [[0, 0], [0, last // 2]]
    assert sparse.strided_map(sites, 1).output.indices[:, 1].tolist() == [0, last - 1, last]


@pytest.mark.large
def test_scattered_sites_that_each_reach_many_outputs(device):
    sites = sparse.Sites(random_indices(np.random.default_rng(0), (300, 300, 300), 1, 1000, device), (300,) * 3, 1)
    kernel_map = sparse.strided_map(sites, 5, 1, 2)
    assert len(kernel_map.output) > 100_000
    check_by_lookup(kernel_map, (2, 2), torch.float32, device, 1, 2)


@pytest.mark.large
@DTYPES
@pytest.mark.parametrize("channels", [(32, 32), (64, 64), (131, 256)], ids=str)
def test_enough_rows_to_be_sorted_and_shared_out(gpu, dtype, channels):
    sites = sparse.Sites(random_indices(np.random.default_rng(0), (20, 150, 150), 2, 160_001, gpu), (20, 150, 150), 2)
    check_by_lookup(sparse.submanifold_map(sites, 3), channels, dtype, gpu, 1, 1)
    down = sparse.strided_map(sites, 3, 2, 1)
    assert_outputs_are_the_reached_cells_in_order(down, stride=2, padding=1)
    check_by_lookup(sparse.submanifold_map(down.output, 3), channels, dtype, gpu, 1, 1)
    check_by_lookup(down, channels, dtype, gpu, 2, 1)


def test_a_dense_patch_among_enough_lone_rows_to_be_sorted(gpu):
    lone = random_indices(np.random.default_rng(0), (1, 250, 250), 2, 40_000, gpu)
    lone[:, 1:] = 2 * lone[:, 1:] + 10
    sites = sparse.Sites(torch.cat([lone, small_sites(gpu).indices]), (11, 510, 510), 2)
    kernel_map = sparse.submanifold_map(sites, 3)
    features, weight, _ = operands(kernel_map, (32, 64), torch.float32, gpu)
    wanted = looked_up_conv(features.double(), weight.double(), sites.indices, sites.indices, 1, 1)
    assert_close(sparse.conv(features, weight, kernel_map), wanted)


@DTYPES
def test_strided_and_misaligned_views(device, dtype):
    sites = small_sites(device)
    kernel_map = sparse.submanifold_map(sites, 3)
    features, weight, bias = operands(kernel_map, (16, 8), dtype, device)
    wanted = sparse.conv(features, weight, kernel_map, bias)

    def misaligned(tensor):
        return torch.cat([tensor.new_zeros(1), tensor.flatten()])[1:].view(tensor.shape)

    def strided(tensor):
        return torch.stack([tensor, tensor], -1).transpose(0, -2).contiguous().transpose(0, -2)[..., 0]

    for view in (misaligned, strided):
        viewed_map = sparse.submanifold_map(sparse.Sites(view(sites.indices), sites.spatial_shape, 2), 3)
        got = sparse.conv(view(features), view(weight), viewed_map, view(bias))
        assert torch.equal(got, wanted)
    # The gradient of a sum has strides of zero.
    expanded, full = (
        torch.autograd.grad(got.sum(), features),
        torch.autograd.grad(wanted, features, torch.ones_like(wanted)),
    )
    assert torch.equal(expanded[0], full[0])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_half_types_sum_in_float32(device, dtype):
    kernel_map = sparse.submanifold_map(sparse.Sites(torch.zeros(1, 2, dtype=torch.int32, device=device), [1], 1), 1)
    features = torch.full((1, 4096), 2.0**-4, dtype=dtype, device=device)
    features[0, 0], features[0, -2], features[0, -1] = 4096, -4096, 3 * 2.0**-4
    assert sparse.conv(features, torch.ones_like(features)[None], kernel_map).item() == 256


@pytest.mark.parametrize("channels", [(16, 16), (24, 32), (64, 64), (128, 128)], ids=str)
def test_tf32_is_close_and_only_on_request(device, channels):
    kernel_map = sparse.submanifold_map(small_sites(device), 3)
    features, weight, _ = operands(kernel_map, channels, torch.float32, device)
    wanted = looked_up_conv(
        features.double(), weight.double(), kernel_map.input.indices, kernel_map.input.indices, 1, 1
    )
    assert_close(sparse.conv(features, weight, kernel_map, tf32=True), wanted, 6e-4)
    assert_close(sparse.conv(features, weight, kernel_map), wanted)


@pytest.mark.parametrize("channels", [(8, 8), (64, 64), (32, 48), (33, 64), (17, 32), (67, 60), (70, 130)], ids=str)
def test_features_after_a_relu(device, channels):
    kernel_map = sparse.submanifold_map(small_sites(device), 3)
    features, weight, _ = operands(kernel_map, channels, torch.float32, device)
    features = features.relu() * (torch.arange(len(features), device=device) % 7 > 0)[:, None]
    features[1::11] += 1
    wanted = looked_up_conv(
        features.double(), weight.double(), kernel_map.input.indices, kernel_map.input.indices, 1, 1
    )
    assert_close(sparse.conv(features, weight, kernel_map), wanted)


@DTYPES
@pytest.mark.parametrize("channels", [(5, 8), (64, 64)], ids=str)
def test_nan_reaches_its_neighbours_and_no_further(device, dtype, channels):
    kernel_map = sparse.submanifold_map(small_sites(device), 3)
    features, weight, _ = operands(kernel_map, channels, dtype, device)
    features = features.detach() * (features > 0)
    features[0, 0] = float("nan")
    offsets = (kernel_map.input.indices - kernel_map.input.indices[0]).abs()
    near = (offsets[:, 0] == 0) & (offsets <= 1).all(1)
    assert torch.equal(sparse.conv(features, weight, kernel_map).isnan().all(1), near)
    assert sparse.conv(features, weight, kernel_map)[~near].isfinite().all()


@DTYPES
def test_the_widest_tile(gpu, dtype):
    # One tile of rows for each multiprocessor, less a few rows.
    rows = 128 * torch.cuda.get_device_properties(0).multi_processor_count - 7
    sites = sparse.Sites(random_indices(np.random.default_rng(0), (10, 90, 90), 1, rows, gpu), (10, 90, 90), 1)
    kernel_map = sparse.submanifold_map(sites, (1, 3, 3))
    features, weight, bias = operands(kernel_map, (24, 512), dtype, gpu)
    padding = sites.indices.new_tensor([0, 1, 1])
    wanted = (
        looked_up_conv(features.double(), weight.double(), sites.indices, sites.indices, 1, padding) + bias.double()
    )
    assert_close(sparse.conv(features, weight, kernel_map, bias, tf32=True), wanted, max(TOLERANCE[dtype], 6e-4))


@DTYPES
@pytest.mark.parametrize("rows", [2048, pytest.param(30_001, marks=pytest.mark.large)])
def test_the_widest_tile_of_the_weights_gradient(gpu, dtype, rows):
    sites = sparse.Sites(
        random_indices(np.random.default_rng(0), (rows // 16, 8, 8), 1, rows, gpu), (rows // 16, 8, 8), 1
    )
    padding = sites.indices.new_tensor([0, 0, 1])
    check_by_lookup(sparse.submanifold_map(sites, (1, 1, 3)), (256, 136), dtype, gpu, 1, padding)


def check_few_rows(gpu, dtype, rows, kernel, channels):
    sites = sparse.Sites(random_indices(np.random.default_rng(0), (12, 12, 12), 1, rows, gpu), (12, 12, 12), 1)
    kernel_map = sparse.submanifold_map(sites, kernel)
    check_by_lookup(kernel_map, channels, dtype, gpu, 1, kernel // 2)
    features, weight, bias = operands(kernel_map, channels, dtype, gpu)
    assert torch.equal(*(sparse.conv(features, weight, kernel_map, bias) for _ in range(2)))


@DTYPES
@pytest.mark.parametrize(
    "sizes", [(130, 3, (250, 8)), (9, 3, (256, 24)), (200, 5, (67, 88)), (130, 3, (264, 136))], ids=str
)
def test_few_rows_whose_depth_is_shared_out(gpu, dtype, sizes):
    check_few_rows(gpu, dtype, *sizes)


@pytest.mark.large
@pytest.mark.parametrize("rows", [250, 500, 600, 850, 1150, 1700])
def test_the_widest_tile_with_its_depth_shared_out(gpu, rows):
    """Hopper adds up to eight parts within a cluster."""
    check_few_rows(gpu, torch.float16, rows, 3, (512, 1024))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_few_rows_in_few_parts(gpu, dtype):
    check_few_rows(gpu, dtype, 900, 3, (256, 392))


def test_an_infinite_weight_meets_zero_features(device):
    kernel_map = sparse.submanifold_map(small_sites(device), 3)
    weight = torch.ones(64, 3, 3, 3, 32, device=device)
    weight[5, 1, 1, 1, 0] = float("inf")
    out = sparse.conv(torch.zeros(len(kernel_map.input), 32, device=device), weight, kernel_map)
    assert out[:, 5].isnan().all() and not out[:, 6:].any()


@pytest.mark.large
@pytest.mark.parametrize("kernel", [(1, 3, 3), (3, 1, 1), (1, 5, 5), (1, 1, 31)], ids=str)
def test_other_kernels_with_enough_rows_to_be_sorted(gpu, kernel):
    sites = sparse.Sites(random_indices(np.random.default_rng(0), (10, 150, 150), 1, 70_000, gpu), (10, 150, 150), 1)
    padding = sites.indices.new_tensor(kernel) // 2
    check_by_lookup(sparse.submanifold_map(sites, kernel), (128, 130), torch.float32, gpu, 1, padding)


def test_a_loss_that_is_kept_lets_go_of_the_map(device):
    if tracing._find_probes().keeps_graph is None:
        pytest.skip("this torch cannot say whether a graph is kept")
    kernel_map = sparse.strided_map(small_sites(device), 3, 2)
    features, weight, _ = operands(kernel_map, (3, 4), torch.float32, device)
    loss = sparse.conv(features, weight, kernel_map).sum() + sparse.max_pool(features, kernel_map).sum()
    held = weakref.ref(_holders[kernel_map._pairs.handle.item()])
    del kernel_map
    (first,) = torch.autograd.grad(loss, features, retain_graph=True)
    assert held() is not None
    assert torch.equal(torch.autograd.grad(loss, features)[0], first)
    assert held() is None
