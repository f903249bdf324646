import keel3d
import numpy as np
import pytest
import torch
from helpers import output_of


def point_by_point(points, size, bounds, max_points, max_voxels):
    size, low, high = np.float32(size), np.float32(bounds[:3]), np.float32(bounds[3:])
    with np.errstate(all="ignore"):
        cells = np.floor((points[:, :3] - low) / size)
    inside = ((cells >= 0) & (cells < np.floor((high - low) / size + 0.5))).all(1)
    members, voxel_of_point = {}, np.full(len(points), -1)
    for point in np.flatnonzero(inside):
        cell = tuple(cells[point, ::-1].astype(int))
        if cell in members or len(members) < max_voxels:
            members.setdefault(cell, []).append(point)
    grouped = np.zeros((len(members), max_points, points.shape[1]), np.float32)
    for voxel, rows in enumerate(members.values()):
        voxel_of_point[rows] = voxel
        grouped[voxel, : len(rows)] = points[rows[:max_points]]
    counts = [min(len(rows), max_points) for rows in members.values()]
    return grouped, np.reshape(list(members), (-1, 3)), counts, voxel_of_point


def check(points, device, size, bounds, max_points, max_voxels):
    wanted = point_by_point(points, size, bounds, max_points, max_voxels)
    for given in (points, torch.from_numpy(points.copy()).to(device)):
        voxels = keel3d.voxelize(given, size, bounds, max_points=max_points, max_voxels=max_voxels)
        for ours, theirs in zip((voxels.points, voxels.coords, voxels.counts, voxels.voxel_of_point), wanted):
            assert type(ours) is type(given)
            np.testing.assert_array_equal(torch.as_tensor(ours).cpu().numpy(), theirs)


@pytest.mark.parametrize("seed", range(16))
def test_matches_a_loop_over_the_points(device, seed):
    rng = np.random.default_rng(seed)
    size = rng.choice([0.05, 0.16, 0.3, 1.0], 3)
    points = rng.uniform(-2.5, 2.5, ([0, 1, 700, 6000][seed % 4], rng.integers(3, 7))).astype(np.float32)
    points[::3, :3] = np.round(points[::3, :3] / size) * size - 2  # on the boundaries
    points[5::50, rng.integers(3)] = rng.choice([np.nan, np.inf, -np.inf, 3e38])
    check(
        points,
        device,
        size,
        [-2, -2, -2, 2, 2.2, 1],
        int(rng.choice([1, 5, 35])),
        int(rng.choice([0, 7, 500, 10**6, 10**6])),
    )


def test_a_huge_grid_and_one_crowded_voxel(device):
    points = np.random.default_rng(0).uniform(-500, 500, (4000, 3)).astype(np.float32)
    points[1000:] = points[7]
    check(points, device, [0.001] * 3, [-500] * 3 + [500] * 3, 10, 10**6)


@pytest.mark.parametrize("count", [511, 512, pytest.param(2**18 + 1, marks=pytest.mark.large)])
def test_as_many_voxels_as_take_one_two_and_three_passes_to_sort(device, count):
    cells = np.random.default_rng(0).permutation(count)
    centres = np.c_[cells % 100, cells // 100 % 100, cells // 10_000] + 0.5
    points = np.concatenate([centres, centres[::-1] + 0.25, centres - 0.25]).astype(np.float32)
    voxels = keel3d.voxelize(torch.from_numpy(points).to(device), [1] * 3, [0] * 3 + [100] * 3, max_points=2)
    np.testing.assert_array_equal(voxels.points.cpu().numpy(), np.stack([centres, centres + 0.25], 1))
    np.testing.assert_array_equal(voxels.coords.cpu().numpy(), centres[:, ::-1] - 0.5)


def test_views_of_numpy_arrays():
    points = np.random.default_rng(0).uniform(0, 4, (500, 6)).astype(np.float32)
    misaligned = np.frombuffer(b"\0" + points.tobytes(), np.float32, offset=1).reshape(-1, 6)
    for view in (points[::-2, 1:5], np.asfortranarray(points), misaligned):
        check(view, "cpu", [1, 1, 1], [0, 0, 0, 4, 4, 4], 3, 50)


def test_a_real_scan(device, scans):
    check(np.load(scans / "waymo.npz")["pc"], device, [0.1, 0.1, 0.15], [-75.2, -75.2, -2, 75.2, 75.2, 4], 5, 100_000)


@pytest.mark.parametrize(
    ("error", "message", "change"),
    [
        (TypeError, "points: expected float32, got float64", dict(points=np.zeros((2, 3)))),
        (TypeError, "points: expected float32, got >f4", dict(points=np.zeros((2, 3), ">f4"))),
        (TypeError, "points: expected a torch tensor or a NumPy array, got list", dict(points=[[0, 0, 0]])),
        (ValueError, "points: expected at least the three columns", dict(points=np.zeros((2, 2), np.float32))),
        (ValueError, r"points: expected shape \[points, features\], got \[3\]", dict(points=np.zeros(3, np.float32))),
        (ValueError, "voxel_size: expected three positive", dict(voxel_size=[1, 0, 1])),
        (TypeError, "voxel_size: expected a sequence of numbers", dict(voxel_size=1)),
        (ValueError, "bounds: expected the low x, y, z", dict(bounds=[0, 0, 0, 4, -4, 4])),
        (ValueError, "bounds: expected the low x, y, z", dict(bounds=[0, 0, 0, 4, np.nan, np.inf])),
        (ValueError, "max_points: expected an integer from 1", dict(max_points=0)),
        (ValueError, "max_voxels: expected 0 or more", dict(max_voxels=-1)),
    ],
)
def test_mistakes_name_the_argument(error, message, change):
    good = dict(points=np.zeros((2, 3), np.float32), voxel_size=[1, 1, 1], bounds=[0, 0, 0, 4, 4, 4], max_points=2)
    with pytest.raises(error, match=message):
        keel3d.voxelize(**{**good, **change})


def test_needs_no_torch():
    code = """
import sys, numpy as np, keel3d
keel3d.compat.install()
from spconv.utils import VoxelGeneratorV2
voxels = VoxelGeneratorV2([1, 1, 1], [0, 0, 0, 2, 2, 2], 3).generate(np.ones((5, 4), np.float32))
print(voxels["voxel_num"], "torch" in sys.modules)
"""
    assert output_of("-c", code) == "1 False"
