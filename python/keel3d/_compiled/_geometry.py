"""Boxes and points. Nothing here has a gradient."""

from __future__ import annotations

from typing import Any, Callable

import torch
from torch import Tensor

from .. import _core
from ..points import _features
from ._define import define, ints

_box_overlaps = define(
    "box_overlaps",
    "(Tensor a, Tensor b, bool in_3d, bool as_iou, bool aligned) -> Tensor",
    lambda a, b, in_3d, as_iou, aligned: a.new_empty(a.shape[:1] + b.shape[: not aligned], dtype=torch.float32),
)


def box_overlaps(a: Tensor, b: Tensor, *options: bool) -> Any:
    return _box_overlaps(a.detach(), b.detach(), *options)


def _search(name: str, rest: str, fake: Callable[..., Any]) -> Callable[..., Any]:
    """An op on two stacks."""

    def real(points: Tensor, counts: list[int], others: Tensor, other_counts: list[int], *options: Any) -> Any:
        found = getattr(_core, name)((points, counts), (others, other_counts), *options)
        return tuple(found) if isinstance(found, list) else found

    schema = f"(Tensor points, SymInt[] counts, Tensor others, SymInt[] other_counts, {rest}"
    op = define(name, schema, lambda points, _, others, __, *options: fake(points, others, *options), real)
    return lambda points, others, *options: op(points[0].detach(), points[1], others[0].detach(), others[1], *options)


ball_query = _search(
    "ball_query",
    "float radius, SymInt count, bool in_sample) -> Tensor",
    lambda points, centres, radius, count, _: ints(points, centres.shape[0], count),
)
three_nearest = _search(
    "three_nearest",
    "bool in_sample) -> (Tensor, Tensor)",
    lambda points, centres, _: (points.new_empty(centres.shape), ints(points, *centres.shape)),
)
first_box = _search(
    "first_box", "float margin, bool in_sample) -> Tensor", lambda points, *_: ints(points, points.shape[0])
)
sort_into_cells = _search(
    "sort_into_cells",
    "float margin, SymInt[] grid, SymInt capacity) -> Tensor",
    lambda points, boxes, _, grid, capacity: ints(points, boxes.shape[0], *grid, 1 + capacity),
)
_farthest_points = define(
    "farthest_points",
    "(Tensor points, SymInt[] counts, SymInt[] wanted, bool in_sample) -> Tensor",
    lambda points, counts, wanted, _: ints(points, sum(wanted)),
    lambda points, counts, *options: _core.farthest_points((points, counts), *options),
)
_voxel_query = define(
    "voxel_query",
    "(Tensor points, Tensor centres, Tensor cells, Tensor grid, SymInt[] reach, float radius, SymInt count) -> Tensor",
    lambda points, centres, *options: ints(points, centres.shape[0], options[-1]),
)
pool_cells = define(
    "pool_cells",
    "(Tensor features, Tensor lists, bool takes_maximum) -> (Tensor, Tensor)",
    lambda rows, lists, _: (rows.new_empty(lists.shape[0], rows.shape[1]), ints(rows, lists.shape[0], rows.shape[1])),
    lambda *arguments: tuple(_core.pool_cells(*arguments)),
)
# It gives a copy, as the compiler drops an op whose result is not used, and refuses one that returns its input.
checked_rows = define(
    "checked_rows",
    "(Tensor rows, SymInt count) -> Tensor",
    lambda rows, _: rows.new_empty(rows.shape, dtype=torch.int64),
    lambda rows, count: _features.checked_rows(rows, count).clone(memory_format=torch.contiguous_format),
)


def farthest_points(points: Any, *options: Any) -> Any:
    return _farthest_points(points[0].detach(), points[1], *options)


def voxel_query(points: Tensor, centres: Tensor, *others: Any) -> Any:
    return _voxel_query(points.detach(), centres.detach(), *others)
