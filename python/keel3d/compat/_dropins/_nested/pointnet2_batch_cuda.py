"""OpenPCDet's PointNet++ ops on samples of equal size, with channels first. Each is the stacked op."""

from __future__ import annotations

import torch
from torch import Tensor

from keel3d import _core
from keel3d.compat._dropins._nested.pointnet2_stack_cuda import farthest_point_sampling_wrapper  # noqa: F401
from keel3d.compat._pointnet import add_back, check_rows, take, write
from keel3d.points import ball_query
from keel3d.points._layout import stacked


def _rows_of_stack(rows: Tensor, batch: int, points: int) -> Tensor:
    if len(rows) != batch:
        raise ValueError(f"idx: expected {batch} samples, got {len(rows)}")
    starts = points * torch.arange(batch, device=rows.device)
    return check_rows("idx", rows, points) + starts.view(batch, *[1] * (rows.ndim - 1))


def _take(features: Tensor, rows: Tensor) -> Tensor:
    """[batch, channels, n] and [batch, *shape] rows give [batch, channels, *shape]."""
    return take(features.transpose(1, 2).flatten(0, 1), _rows_of_stack(rows, *features.shape[::2])).movedim(-1, 1)


def _add_back(out: Tensor, rows: Tensor, values: Tensor) -> None:
    batch, channels, points = out.shape
    sums = out.new_zeros(batch * points, channels)
    add_back(sums, _rows_of_stack(rows, batch, points), values.movedim(1, -1))
    out.detach().add_(sums.view(batch, points, channels).transpose(1, 2))


def ball_query_wrapper(
    batch: int, n: int, m: int, radius: float, count: int, centres: Tensor, points: Tensor, out: Tensor
) -> None:
    rows = ball_query(points, centres, radius, count)
    write("idx", out, torch.where(rows < 0, out, rows))


def group_points_wrapper(
    batch: int, channels: int, n: int, m: int, count: int, features: Tensor, rows: Tensor, out: Tensor
) -> None:
    write("out", out, _take(features, rows))


def group_points_grad_wrapper(
    batch: int, channels: int, n: int, m: int, count: int, grad: Tensor, rows: Tensor, out: Tensor
) -> None:
    _add_back(out, rows, grad)


def gather_points_wrapper(
    batch: int, channels: int, n: int, m: int, features: Tensor, rows: Tensor, out: Tensor
) -> None:
    write("out", out, _take(features, rows))


def gather_points_grad_wrapper(
    batch: int, channels: int, n: int, m: int, grad: Tensor, rows: Tensor, out: Tensor
) -> None:
    _add_back(out, rows, grad)


def three_nn_wrapper(
    batch: int, n: int, m: int, centres: Tensor, points: Tensor, distances: Tensor, rows: Tensor
) -> None:
    found_distances, found_rows = _core.three_nearest(stacked("points", points), stacked("centres", centres), True)
    write("dist2", distances, found_distances)
    write("idx", rows, found_rows)


def three_interpolate_wrapper(
    batch: int, channels: int, m: int, n: int, features: Tensor, rows: Tensor, weights: Tensor, out: Tensor
) -> None:
    write("out", out, (_take(features, rows) * weights.detach()[:, None]).sum(-1))


def three_interpolate_grad_wrapper(
    batch: int, channels: int, n: int, m: int, grad: Tensor, rows: Tensor, weights: Tensor, out: Tensor
) -> None:
    _add_back(out, rows, grad[..., None] * weights[:, None])
