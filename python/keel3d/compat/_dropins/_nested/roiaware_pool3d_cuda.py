"""OpenPCDet's points in boxes, and RoI-aware pooling."""

from __future__ import annotations

import torch
from torch import Tensor

from keel3d import _core
from keel3d.compat._pointnet import MARGIN, add_back, write

_CPU_FUNCTIONS_MARGIN = 1e-2
_MAXIMUM = 0


def points_in_boxes_cpu(boxes: Tensor, points: Tensor, out: Tensor) -> None:
    write("out", out, _core.points_in_boxes(points, boxes, _CPU_FUNCTIONS_MARGIN))


def points_in_boxes_gpu(boxes: Tensor, points: Tensor, out: Tensor) -> None:
    if not len(boxes) == len(points) == len(out):
        raise ValueError(f"points, out: expected {len(boxes)} samples, got {len(points)} and {len(out)}")
    for of_sample in range(len(boxes) if boxes.numel() else 0):
        is_inside, first_box = _core.points_in_boxes(points[of_sample], boxes[of_sample], MARGIN).max(0)
        write("out", out[of_sample], torch.where(is_inside > 0, first_box, out[of_sample].long()))


def forward(
    rois: Tensor, points: Tensor, features: Tensor, argmax: Tensor, cells: Tensor, pooled: Tensor, method: int
) -> None:
    write("cells", cells, _core.sort_into_cells(points, rois, MARGIN, cells.shape[1:4], cells.shape[4] - 1))
    values, sources = _core.pool_cells(features, cells.flatten(0, 3), method == _MAXIMUM)
    write("pooled", pooled, values)
    if method == _MAXIMUM:
        write("argmax", argmax, sources)


def backward(cells: Tensor, argmax: Tensor, grad_out: Tensor, grad_in: Tensor, method: int) -> None:
    lists, grad = cells.flatten(0, 3), grad_out.detach().flatten(0, 3)
    used = lists[:, 0].nonzero()[:, 0]
    if method == _MAXIMUM:
        grad_in.detach().scatter_add_(0, argmax.flatten(0, 3)[used].long(), grad[used])
    else:
        lists, grad = lists[used], grad[used]
        cell, slot = (torch.arange(lists.shape[1] - 1) < lists[:, :1]).nonzero().unbind(1)
        add_back(grad_in, lists[cell, slot + 1], grad[cell] / lists[cell, :1])
