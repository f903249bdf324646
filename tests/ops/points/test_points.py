"""Point ops against brute force in NumPy."""

import numpy as np
import pytest
import torch
from helpers import assert_close, assert_same_with_gradients, deterministic, double
from keel3d import points as ops
from torch.autograd import forward_ad

from ops.derivatives import assert_same_to_third_order
from ops.points.reference import farthest, squares
from ops.points.scenes import is_inside, scene


def clouds(seed, counts, is_lattice):
    """Winding lines keep neighbours together, as scans do. A lattice is full of ties."""
    rng = np.random.default_rng(seed)
    made = [rng.integers(0, 7, (n, 3)) if is_lattice else rng.normal(0, 0.2, (n, 3)).cumsum(0) for n in counts]
    return [cloud.astype(np.float32) for cloud in made]


def stack(parts, device):
    return torch.tensor(np.concatenate(parts), device=device)


@pytest.mark.parametrize("is_lattice", [False, True])
def test_farthest_points(device, is_lattice):
    counts, wanted = [700, 0, 3, 17_000], [400, 0, 7, 60]
    parts = clouds(0, counts, is_lattice)
    parts[0][[5, 9], [0, 2]] = np.nan, np.inf
    got = ops.farthest_points(stack(parts, device), wanted, counts=counts)
    for cloud, rows, start in zip(parts, got.split(wanted), np.cumsum([0, *counts])):
        assert (rows - start).tolist() == farthest(cloud, len(rows))


@pytest.mark.parametrize("is_lattice", [False, True])
@pytest.mark.parametrize("count", [1, 5, 70])
def test_neighbours(device, is_lattice, count):
    counts, centre_counts = [1500, 2, 0, 70], [60, 3, 2, 9]
    parts, centres = clouds(1, counts, is_lattice), clouds(2, centre_counts, is_lattice)
    parts[0][3], centres[0][7] = np.nan, np.nan
    inputs, sizes = (stack(parts, device), stack(centres, device)), dict(counts=counts, centre_counts=centre_counts)
    got = zip(
        *(
            rows.tolist()
            for rows in (ops.ball_query(*inputs, 2.0, count, **sizes), *ops.three_nearest(*inputs, **sizes))
        )
    )
    for cloud, own_centres, start in zip(parts, centres, np.cumsum([0, *counts])):
        for row, (near, distances, nearest) in zip(squares(own_centres, cloud), got):
            hits = (start + np.flatnonzero(row < 4)).tolist() or [-1]
            assert near == (hits + hits[:1] * count)[:count]
            best = sorted((value, start + place) for place, value in enumerate(row) if value < np.inf)
            assert list(zip(distances, nearest)) == [*best, *[(np.inf, -1)] * 3][:3]


def test_voxel_query(device):
    rng = np.random.default_rng(0)
    grid = np.where(rng.random((2, 4, 9, 9)) < 0.4, rng.integers(0, 50, (2, 4, 9, 9)), -1).astype(np.int32)
    (cloud, centres), cells = (
        clouds(0, [50, 40], True),
        rng.integers([0, -3, -3, -3], [2, 7, 12, 12], (40, 4), np.int32),
    )
    got = ops.voxel_query(*(torch.tensor(a, device=device) for a in (cloud, centres, cells, grid)), (1, 2, 3), 3.0, 6)
    for rows, (sample, *cell), distances in zip(got.tolist(), cells, squares(centres, cloud)):
        window = tuple(slice(max(at - reach, 0), max(at + reach + 1, 0)) for at, reach in zip(cell, (1, 2, 3)))
        hits = [row for row in grid[sample][window].ravel() if row >= 0 and distances[row] <= 9] or [-1]
        assert rows == (hits + hits[:1] * 6)[:6]


@pytest.mark.parametrize("reduce", ["max", "mean"])
def test_roi_aware_pool(device, reduce):
    cloud, boxes, shares = scene(0)
    features = torch.randn(len(cloud), 5, device=device, requires_grad=True)
    leaf, wanted = double(features), torch.zeros(len(boxes), 3, 2, 1, 5, dtype=torch.float64)
    for box, *cell in np.ndindex(wanted.shape[:4]):
        rows = np.flatnonzero(is_inside(shares[box]) & ((shares[box] * (3, 2, 1)).astype(int) == cell).all(1))[:7]
        if len(rows):
            wanted[(box, *cell)] = leaf[rows].amax(0) if reduce == "max" else leaf[rows].mean(0)
    inputs = torch.tensor(cloud, device=device), features, torch.tensor(boxes, device=device)
    assert_same_with_gradients(
        ops.roi_aware_pool(*inputs, (3, 2, 1), reduce=reduce, max_points=7), wanted, [features], [leaf]
    )


def test_boxes_in_both_layouts(device):
    cloud, boxes, shares = (np.stack(parts) for parts in zip(scene(1), scene(2)))
    inside, features = is_inside(shares), torch.randn(2, 900, 4, device=device)
    cloud, boxes = torch.tensor(cloud, device=device), torch.tensor(boxes, device=device)
    first = np.where(inside.any(1), inside.argmax(1), -1)
    assert ops.first_box(cloud, boxes).tolist() == first.tolist()
    in_stack = ops.first_box(cloud.flatten(0, 1), boxes.flatten(0, 1)[:11], counts=[900, 900], box_counts=[6, 5])
    assert in_stack.tolist() == [*first[0], *np.where((first[1] >= 0) & (first[1] < 5), first[1] + 6, -1)]
    pooled, is_empty = ops.roi_point_pool(cloud, features, boxes, 40)
    assert is_empty.tolist() == (~inside.any(2)).tolist()
    for sample, box in np.ndindex(2, 6):
        rows = np.flatnonzero(inside[sample, box])
        assert torch.equal(pooled[sample, box], features[sample, np.resize(rows, 40).tolist()] * bool(len(rows)))


def test_boxes_and_points_that_are_not_finite_hold_nothing(device):
    cloud = torch.tensor([[np.nan, 0, 0], [0, np.inf, 0], [0, 0, 0]], device=device)
    boxes = torch.tensor([[0, 0, 0, 1, 1, 1, np.nan], [np.inf, 0, 0, 1, 1, 1, 0], [0, 0, 0, 0, 0, 0, 0]], device=device)
    assert ops.first_box(cloud, boxes).tolist() == [-1, -1, 2]
    assert ops.roi_aware_pool(cloud, cloud.new_ones(3, 1), boxes, 2).sum((1, 2, 3, 4)).tolist() == [0, 0, 1]


def test_a_batch_is_its_samples_and_numpy_works(device):
    cloud, centres = torch.rand(3, 200, 6, device=device)[..., ::2], torch.rand(3, 30, 3, device=device)
    searches = [
        lambda cloud, centres: ops.farthest_points(cloud, 9),
        lambda cloud, centres: ops.ball_query(cloud, centres, 0.15, 4),
        lambda cloud, centres: ops.three_nearest(cloud, centres)[1],
    ]
    for search in searches:
        alone = [search(a.cpu().numpy(), b.cpu().numpy()).tolist() for a, b in zip(cloud, centres)]
        assert search(cloud, centres).tolist() == alone
        assert not len(search(cloud[:0], centres[:0]))


def test_group_and_interpolate(device):
    features, weights = (torch.randn(shape, device=device, requires_grad=True) for shape in [(2, 9, 4), (2, 5, 3)])
    rows, leaves = torch.randint(-1, 9, (2, 5, 3), device=device).int(), [double(features), double(weights)]
    chosen = (rows.cpu()[..., None] == torch.arange(9)).double()
    assert_close(ops.group(features[1], rows[1]), chosen[1] @ leaves[0][1])
    wanted = torch.einsum("bmkn,bnc,bmk->bmc", chosen, *leaves)
    assert_same_with_gradients(ops.interpolate(features, rows, weights), wanted, [features, weights], leaves)


@pytest.mark.parametrize(
    ("features_shape", "rows_shape"),
    [((9, 40), (5, 35)), ((9, 3), (5, 2, 4)), ((9, 3), (5,)), ((2, 9, 4), (2, 5, 3)), ((2, 9, 4), (2, 5))],
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_channels_first(device, dtype, features_shape, rows_shape):
    features = torch.randn(features_shape, device=device, dtype=dtype, requires_grad=True)
    rows = torch.randint(-1, 9, rows_shape, device=device)
    chosen = (rows.cpu()[..., None] == torch.arange(9)).double()
    equation = "b...n,bnc->bc..." if features.ndim == 3 else "m...n,nc->mc..."

    def grouped(features):
        return ops.group(features, rows, channels_first=True)

    assert grouped(features).is_contiguous()
    assert_same_to_third_order(grouped, lambda leaf: torch.einsum(equation, chosen, leaf), [features])
    assert ops.group(features[:0], rows[:0], channels_first=True).shape == grouped(features)[:0].shape


def test_the_gradient_of_channels_first_repeats_when_asked(device):
    features = torch.randn(4, 8, device=device, requires_grad=True)
    rows = torch.randint(4, (3000, 16), device=device)
    grad = torch.randn(3000, 8, 16, device=device)
    with deterministic():
        first, second = (
            torch.autograd.grad(ops.group(features, rows, channels_first=True), features, grad)[0] for _ in range(2)
        )
    assert torch.equal(first, second)


def ops_on_features(device):
    cloud, boxes = (torch.tensor(part, device=device) for part in scene(4, count=40, boxes=3)[:2])
    rows = torch.randint(-1, 40, (6, 3), device=device)
    return {
        "group": lambda features: ops.group(features, rows),
        "channels_first": lambda features: ops.group(features, rows, channels_first=True),
        "interpolate": lambda features: ops.interpolate(features, rows, features[:18, 0].view(6, 3)),
        "max": lambda features: ops.roi_aware_pool(cloud, features, boxes, (2, 1, 1)),
        "mean": lambda features: ops.roi_aware_pool(cloud, features, boxes, (2, 1, 1), reduce="mean"),
        "roi_point_pool": lambda features: ops.roi_point_pool(cloud, features, boxes, 3)[0],
    }


@pytest.mark.parametrize("name", ops_on_features("cpu"))
def test_second_derivatives_and_forward_mode_against_finite_differences(device, name):
    function = ops_on_features(device)[name]
    features = torch.randn(40, 2, dtype=torch.float64, device=device, requires_grad=True)
    assert function(features).detach().any()
    assert torch.autograd.gradgradcheck(lambda x: function(x).square(), [features], nondet_tol=1e-12, fast_mode=True)
    # The oldest torch has forward mode for almost none of its own ops.
    if hasattr(torch, "func"):
        step = 1e-6 * torch.randn_like(features)
        with forward_ad.dual_level():
            tangent = forward_ad.unpack_dual(function(forward_ad.make_dual(features.float(), step.float()))).tangent
        assert_close(tangent, (function(features + step) - function(features - step)) / 2, 1e-5)


@pytest.mark.parametrize("place", range(3))
def test_a_maximum_is_nan_wherever_the_nan_is(device, place):
    features = torch.tensor([[1.0, 1], [3, 3], [2, 2], [0, 0]], device=device)
    features[[place, 3], 0] = np.nan
    box = torch.tensor([[0.0, 0, 0, 1, 1, 1, 0]], device=device)
    pooled = ops.roi_aware_pool(torch.zeros(4, 3, device=device), features.requires_grad_(), box, 1).flatten()
    assert pooled[0].isnan() and pooled[1] == 3
    (grad,) = torch.autograd.grad(pooled.sum(), features)
    assert grad.T.tolist() == [np.eye(4)[place].tolist(), [0, 1, 0, 0]]


@pytest.mark.parametrize("axis", [3, 4, 5])
def test_a_box_with_a_negative_size_holds_nothing(device, axis):
    boxes = torch.tensor([[0.0, 0, 0, 2, 2, 2, 0]] * 2, device=device)
    boxes[0, axis] = -2
    centre = torch.zeros(1, 3, device=device)
    assert ops.first_box(centre, boxes).tolist() == [1]
    assert ops.roi_point_pool(centre, centre, boxes, 1)[1].tolist() == [True, False]


def test_the_first_pick_is_the_first_point_even_if_it_is_not_finite(device):
    cloud = torch.tensor([[np.nan, 0, 0], [0, 0, 0], [np.nan, 0, 0], [1, 0, 0], [5, 0, 0]], device=device)
    assert ops.farthest_points(cloud, 5).tolist() == [0, 1, 4, 3, 1]


@pytest.mark.parametrize("name", ["group", "channels_first", "max", "mean", "roi_point_pool"])
def test_features_that_torch_must_not_read_are_refused(device, name):
    function = ops_on_features(device)[name]
    with pytest.raises(ValueError, match=r"features: expected fewer than 2\^31"):
        function(torch.zeros(1, 1, device=device).expand(40, 2**31))
    if hasattr(torch.Tensor, "untyped_storage"):
        features = torch.ones(40, 2, device=device)
        features.untyped_storage().resize_(8)
        with pytest.raises(ValueError, match="features: expected a tensor that holds values"):
            function(features)


def test_narrow_rows_of_many_features(device):
    features = torch.arange(40_000.0, device=device)[:, None]
    assert ops.group(features, torch.tensor([7, -1], dtype=torch.int16, device=device)).tolist() == [[7], [0]]


@pytest.mark.large
def test_a_real_scan_gives_the_same_on_both_devices(gpu, scans):
    scan = torch.tensor(np.load(scans / "waymo.npz")["pc"][:, :3].astype(np.float32))

    def searched(cloud):
        picks = ops.farthest_points(cloud, 2048)
        centres = ops.group(cloud, picks)
        return [picks, ops.ball_query(cloud, centres, 0.8, 16), *ops.three_nearest(centres, cloud)]

    assert all(torch.equal(ours.cpu(), theirs) for ours, theirs in zip(searched(scan.to(gpu)), searched(scan)))


def test_bad_input_is_refused(device):
    cloud, ints = torch.rand(4, 3, device=device), torch.zeros(4, 4, dtype=torch.int32, device=device)
    refusals = {
        "counts: expected counts that add up to 4, got 9": lambda: ops.farthest_points(cloud, 1, counts=[9]),
        "counts: expected counts from 0 up, got -1": lambda: ops.farthest_points(cloud, 1, counts=[5, -1]),
        "centre_counts: expected 2 samples": lambda: ops.three_nearest(cloud, cloud, counts=[2, 2]),
        "centres: expected 2 axes": lambda: ops.three_nearest(cloud, cloud[None]),
        "centres: expected 1 samples": lambda: ops.three_nearest(cloud[None], cloud.view(2, 2, 3)),
        "counts: expected None": lambda: ops.farthest_points(cloud[None], 1, counts=[4]),
        r"weights: expected shape \[4, 4\]": lambda: ops.interpolate(cloud, ints, ints.view(2, 8).float()),
        "points: expected at least one point": lambda: ops.farthest_points(cloud[:0], 1),
        "radius: expected a number from 0 up, got NaN": lambda: ops.ball_query(cloud, cloud, np.nan, 1),
        "count: expected an integer from 0": lambda: ops.ball_query(cloud, cloud, 1, -1),
        "rows: expected values from -1 to 3, got 4": lambda: ops.group(cloud, ints + 4),
        "grid: expected rows below 4, got 7": lambda: ops.voxel_query(
            cloud, cloud, ints, ints[None, None] + 7, 1, 1, 1
        ),
        "cells: expected samples from 0 to below 1, got -2": lambda: ops.voxel_query(
            cloud, cloud, ints - 2, ints[None, None], 1, 1, 1
        ),
        "features: expected a row for each": lambda: ops.roi_point_pool(cloud, cloud[1:], cloud.new_ones(1, 7), 1),
    }
    for message, call in refusals.items():
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(TypeError, match="points: expected float32, got float64"):
        ops.farthest_points(cloud.double(), 1)


def test_no_radius_reaches_a_point_at_infinity(device):
    far, centre = torch.tensor([[np.inf, 0, 0]], device=device), torch.zeros(1, 3, device=device)
    cells, grid = (torch.zeros(shape, dtype=torch.int32, device=device) for shape in [(1, 4), (1, 1, 1, 1)])
    assert ops.voxel_query(far, centre, cells, grid, 0, 1e20, 1).tolist() == [[-1]]
    assert not ops.vector_pool(far, torch.ones(1, 1, device=device), centre, 1e30, 1).any()
