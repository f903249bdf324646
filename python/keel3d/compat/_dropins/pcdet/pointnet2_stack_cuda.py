"""OpenPCDet's PointNet++ ops on stacked samples. Each `cnt` holds the samples' numbers of rows."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from keel3d._runtime.arguments import LARGEST_SIZE, number, within
from keel3d._runtime.tracing import is_watched
from keel3d.compat._dropins._arguments import (
    check_device,
    check_floats,
    check_output,
    check_sizes,
    check_type,
    checked_shape,
    extension,
    traceable_extension,
    writable,
    write,
)
from keel3d.compat._dropins.pcdet._sampling import farthest_point_sampling_wrapper
from keel3d.compat._dropins.pcdet._vector_pool import (  # noqa: F401
    query_stacked_local_neighbor_idxs_wrapper_stack,
    query_three_nn_by_stacked_local_idxs_wrapper_stack,
    vector_pool_grad_wrapper,
    vector_pool_wrapper,
)
from keel3d.points import farthest_points, voxel_query
from keel3d.points._internal import (
    Stack,
    add_groups_back,
    ball_query_into,
    check_range,
    gather_groups,
    read_each_counts,
    three_nearest_in_stack,
    voxel_query_into,
)

# Its name up to OpenPCDet 0.5.0.
furthest_point_sampling_wrapper = farthest_point_sampling_wrapper


@extension(points="xyz", counts="cnt", centres="new_xyz", centre_counts="new_cnt", out="idx")
def ball_query_wrapper(
    B: int, M: int, radius: float, nsample: int, new_xyz: Tensor, new_cnt: Any, xyz: Tensor, cnt: Any, idx: Tensor
) -> None:
    counts, centre_counts = read_each_counts(cnt=cnt, new_cnt=new_cnt)
    check_sizes("B M", (B, M), (len(counts), checked_shape("new_xyz", new_xyz, "M", 3)[0]))
    rows = idx.contiguous()
    count = within("nsample", nsample, 0, LARGEST_SIZE)
    ball_query_into(Stack(xyz, counts), Stack(new_xyz, centre_counts), number("radius", radius), count, rows)
    if rows is not idx:
        write("idx", idx, rows)


@traceable_extension(points="xyz", centres="new_xyz", cells="new_coords", count="nsample", out="idx")
def voxel_query_wrapper(
    M: int,
    Z: int,
    Y: int,
    X: int,
    nsample: int,
    radius: float,
    z_range: int,
    y_range: int,
    x_range: int,
    new_xyz: Tensor,
    xyz: Tensor,
    new_coords: Tensor,
    grid: Tensor,
    idx: Tensor,
) -> None:
    ranges = {"z_range": z_range, "y_range": y_range, "x_range": x_range}
    reach = [within(argument, cells, 0, LARGEST_SIZE) for argument, cells in ranges.items()]
    centres, _ = checked_shape("new_xyz", new_xyz, "M", 3)
    check_sizes("M Z Y X", (M, Z, Y, X), (centres, *checked_shape("grid", grid, "B", "Z", "Y", "X")[1:]))
    if idx.is_contiguous() and not is_watched():
        count = within("nsample", nsample, 0, LARGEST_SIZE)
        voxel_query_into(xyz, new_xyz, new_coords, grid, reach, number("radius", radius), count, idx)
        return
    rows = voxel_query(xyz, new_xyz, new_coords, grid, reach, radius, nsample)
    # A centre with none gets -1 in its first slot alone, and the zeros that callers start with in the rest.
    rows[:, 1:].clamp_min_(0)
    write("idx", idx, rows)


@extension(counts="feat_cnt", rows="idx", row_counts="idx_cnt")
def group_points_wrapper(
    B: int, M: int, C: int, nsample: int, features: Tensor, feat_cnt: Any, idx: Tensor, idx_cnt: Any, out: Tensor
) -> None:
    _, channels = checked_shape("features", features, "N", "C")
    groups, slots = checked_shape("idx", idx, "M", "nsample")
    counts, row_counts = read_each_counts(feat_cnt=feat_cnt, idx_cnt=idx_cnt)
    check_sizes("B M C nsample", (B, M, C, nsample), (len(row_counts), groups, channels, slots))
    gather_groups(features, counts, idx, row_counts, out)


@extension(counts="feat_cnt", rows="idx", row_counts="idx_cnt", grad="grad_out", out="grad")
def group_points_grad_wrapper(
    B: int,
    M: int,
    C: int,
    N: int,
    nsample: int,
    grad_out: Tensor,
    idx: Tensor,
    idx_cnt: Any,
    feat_cnt: Any,
    grad: Tensor,
) -> None:
    points, channels = checked_shape("out", grad, "N", "C")
    groups, slots = checked_shape("idx", idx, "M", "nsample")
    counts, row_counts = read_each_counts(feat_cnt=feat_cnt, idx_cnt=idx_cnt)
    check_sizes("B M C N nsample", (B, M, C, N, nsample), (len(row_counts), groups, channels, points, slots))
    add_groups_back(grad_out, counts, idx, row_counts, grad)


@extension(points="xyz", counts="cnt", count="m")
def stack_farthest_point_sampling_wrapper(xyz: Tensor, temp: Tensor, cnt: Any, idx: Tensor, m: Any) -> None:
    points, _ = checked_shape("xyz", xyz, "N", 3)
    wanted, counts = read_each_counts(m=m, cnt=cnt)
    rows = farthest_points(xyz, wanted, counts=counts)
    check_output("temp", temp, (points,), xyz, torch.float32)
    write("idx", idx, rows)


@extension(points="known", counts="known_cnt", centres="unknown", centre_counts="cnt")
def three_nn_wrapper(unknown: Tensor, cnt: Any, known: Tensor, known_cnt: Any, dist2: Tensor, idx: Tensor) -> None:
    known_counts, counts = read_each_counts(known_cnt=known_cnt, cnt=cnt)
    distances, rows = three_nearest_in_stack(Stack(known, known_counts), Stack(unknown, counts), False)
    check_output("idx", idx, rows.shape, rows)
    write("dist2", dist2, distances)
    idx.copy_(rows)


def _checked_neighbours(idx: Tensor, weight: Tensor, count: int, like: Tensor) -> Tensor:
    checked_shape("weight", weight, *checked_shape("idx", idx, "N", 3))
    check_floats("weight", weight)
    check_type("idx", idx, torch.int32, torch.int64, torch.int16)
    check_device("idx", idx, like)
    check_device("weight", weight, like)
    return check_range("idx", idx, 0, count - 1)


@extension()
def three_interpolate_wrapper(features: Tensor, idx: Tensor, weight: Tensor, out: Tensor) -> None:
    count, _ = checked_shape("features", features, "M", "C")
    check_floats("features", features)
    rows = _checked_neighbours(idx, weight, count, features)
    write("out", out, (features.detach()[rows] * weight.detach()[..., None]).sum(1), features.dtype, torch.float32)


@extension()
def three_interpolate_grad_wrapper(grad_out: Tensor, idx: Tensor, weight: Tensor, grad: Tensor) -> None:
    """With `create_graph` the sums keep their history, and the caller's Function gets a second derivative."""
    count, channels = checked_shape("grad", grad, "M", "C")
    rows = _checked_neighbours(idx, weight, count, grad_out)
    checked_shape("grad_out", grad_out, len(rows), channels)
    check_floats("grad_out", grad_out)
    check_output("grad", grad, grad.shape, grad_out, grad_out.dtype, torch.float32)
    shares = grad_out[:, None] * weight.detach()[..., None]
    writable(grad).index_add_(0, rows.flatten(), shares.flatten(0, 1).to(grad.dtype))
