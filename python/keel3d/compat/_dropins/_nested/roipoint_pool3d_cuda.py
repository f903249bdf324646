"""OpenPCDet's RoI-point pooling."""

from __future__ import annotations

import torch
from torch import Tensor

from keel3d import _core
from keel3d.compat._pointnet import MARGIN, take, write


def forward(points: Tensor, boxes: Tensor, features: Tensor, pooled: Tensor, is_empty: Tensor) -> None:
    slots = torch.arange(pooled.shape[2])
    for sample in range(len(points)):
        lists = _core.sort_into_cells(points[sample], boxes[sample], MARGIN, (1, 1, 1), len(slots)).flatten(1)
        has_points = lists[:, 0] > 0
        lists = lists[has_points].long()
        rows = lists.gather(1, 1 + slots % lists[:, :1])
        pooled.detach()[sample, has_points] = take(torch.cat([points[sample], features[sample]], 1), rows)
        write("is_empty", is_empty[sample], ~has_points)
