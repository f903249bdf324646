from __future__ import annotations

from typing import Any, Sequence

from .. import _core
from .._runtime.arguments import LARGEST_SIZE, Sizes, number, per_axis, within
from .._runtime.host import check_before_reshape, is_tensor
from .._runtime.op import op
from ._layout import new_ints


@op(
    "voxel_query(Tensor points, Tensor centres, Tensor cells, Tensor grid, SymInt[] reach, float radius, "
    "SymInt count) -> Tensor",
    fake=lambda points, centres, cells, grid, reach, radius, count: new_ints(points, centres.shape[0], count),
)
def _voxel_query(
    points: Any, centres: Any, cells: Any, grid: Any, reach: Sequence[int], radius: float, count: int
) -> Any:
    return _core.voxel_query(points, centres, cells, grid, reach, radius, (count, None))


def voxel_query_into(
    points: Any, centres: Any, cells: Any, grid: Any, reach: Sequence[int], radius: float, count: int, out: Any
) -> None:
    """As `ball_query_into`, and only where nothing traces."""
    _core.voxel_query(points, centres, cells, grid, reach, radius, (count, out))


def voxel_query(points: Any, centres: Any, cells: Any, grid: Any, reach: Sizes, radius: float, count: int) -> Any:
    """As `ball_query`, but it scans the cells around each centre's own, x fastest, and takes points at `radius` too.

    Args:
        points: [n, 3].
        centres: [m, 3].
        cells: [m, 4] int32: each centre's sample, z, y and x.
        grid: [batch, z, y, x] int32: the row of the point in each cell, or -1.
        reach: How many cells to go each way, along all axes or along z, y and x.
    """
    steps = [within("reach", step, 0, LARGEST_SIZE) for step in per_axis("reach", reach, 3)]
    count = within("count", count, 0, LARGEST_SIZE)
    if is_tensor(grid):
        check_before_reshape("grid", grid)
        grid = grid.contiguous()
    return _voxel_query(points, centres, cells, grid, steps, number("radius", radius), count)
