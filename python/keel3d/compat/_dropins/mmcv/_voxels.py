"""Voxelisation, and reductions over the points of each voxel."""

from __future__ import annotations

import contextlib
from typing import Any

import torch
from torch import Tensor

from keel3d._runtime.arguments import LARGEST_SIZE, choice, flag, floats, within
from keel3d._runtime.reals import written_as
from keel3d._voxelize._internal import make_voxelizer
from keel3d.compat._dropins._arguments import (
    check_device,
    check_floats,
    check_input,
    check_output,
    check_type,
    checked_shape,
    extension,
    write,
)
from keel3d.points import voxel_groups
from keel3d.points._internal import REDUCTIONS, first_maxima, reduce_groups, write_spread


def _listed(argument: str, values: Tensor, count: int) -> list[float]:
    checked_shape(argument, values, count)
    check_floats(argument, values)
    return floats(argument, values.tolist())


def _voxelizer(points: Tensor, voxel_size: Tensor, bounds: Tensor, axes: int, *limits: int) -> Any:
    within("NDim", axes, 3, 3)
    if checked_shape("points", points, "N", "C")[1] < 3:
        raise ValueError(f"points: expected three columns or more, got shape {list(points.shape)}")
    check_type("points", points, torch.float32)
    return make_voxelizer(_listed("voxel_size", voxel_size, 3), _listed("bounds", bounds, 6), *limits)


@extension(coords="coors")
def hard_voxelize_forward(
    points: Tensor,
    voxel_size: Tensor,
    bounds: Tensor,
    voxels: Tensor,
    coors: Tensor,
    counts: Tensor,
    voxel_num: Tensor,
    max_points: int,
    max_voxels: int,
    NDim: int = 3,
    deterministic: bool = True,
) -> None:
    """The result repeats, whether or not that is asked for."""
    flag("deterministic", deterministic)
    limits = within("max_points", max_points, 1, LARGEST_SIZE), within("max_voxels", max_voxels, 1, LARGEST_SIZE)
    voxelizer = _voxelizer(points, voxel_size, bounds, NDim, *limits)
    check_output("voxels", voxels, (limits[1], limits[0], points.shape[1]), points)
    check_output("coors", coors, (limits[1], 3), points, torch.int32)
    check_output("counts", counts, (limits[1],), points, torch.int32)
    check_output("voxel_num", voxel_num, (), points if voxel_num.is_cuda else voxel_size, torch.int64)
    with contextlib.ExitStack() as stack:
        outputs = [stack.enter_context(written_as(out, out.dtype)) for out in (voxels, coors, counts)]
        voxel_num.fill_(voxelizer.write(points, *outputs))


@extension()
def dynamic_voxelize_forward(points: Tensor, voxel_size: Tensor, bounds: Tensor, coors: Tensor, NDim: int = 3) -> None:
    """A point outside the grid gets -1 in every column."""
    grid = points.new_tensor(_voxelizer(points, voxel_size, bounds, NDim, 1, 1).shape, dtype=torch.int32)
    low, size = (values.detach().to(points) for values in (bounds[:3], voxel_size))
    cells = ((points.detach()[:, :3] - low) / size).floor().flip(1)
    is_inside = ((cells >= 0) & (cells < grid)).all(1, keepdim=True)
    write("coors", coors, cells.masked_fill(~is_inside, -1).int())


@extension(coords="coors", features="feats")
def dynamic_point_to_voxel_forward(feats: Tensor, coors: Tensor, reduce_type: str) -> list[Tensor]:
    """The voxels' features and sorted coordinates, each point's voxel or -1, and each voxel's number of points."""
    choice("reduce_type", reduce_type, REDUCTIONS)
    checked_shape("coors", coors, checked_shape("feats", feats, "N", "C")[0], "NDim")
    check_device("coors", coors, feats)
    cells, voxels, counts = voxel_groups(coors)
    return [reduce_groups(feats.detach(), voxels, len(cells), reduce_type), cells, voxels, counts]


@extension(groups="voxels", out="grad_feats")
def dynamic_point_to_voxel_backward(
    grad_feats: Tensor, grad: Tensor, feats: Tensor, reduced: Tensor, voxels: Tensor, counts: Tensor, reduce_type: str
) -> None:
    """Of equal maxima, only the lowest row gets the gradient."""
    choice("reduce_type", reduce_type, REDUCTIONS)
    count, channels = checked_shape("feats", feats, "N", "C")
    voxel_count, _ = checked_shape("reduced", reduced, "V", channels)
    check_floats("feats", feats)
    check_input("reduced", reduced, reduced.shape, feats, feats.dtype)
    check_input("grad", grad, reduced.shape, feats, feats.dtype)
    check_input("voxels", voxels, (count,), feats, torch.int32)
    check_input("counts", counts, (voxel_count,), feats, torch.int32)
    check_output("grad_feats", grad_feats, feats.shape, feats)
    shares = grad.detach() / counts[:, None] if reduce_type == "mean" else grad.detach()
    winners = first_maxima(feats.detach(), voxels, reduced.detach()) if reduce_type == "max" else None
    write_spread(shares, voxels, winners, grad_feats)
