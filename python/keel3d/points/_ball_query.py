from __future__ import annotations

from typing import Any

from .. import _core
from .._runtime.arguments import LARGEST_SIZE, number, within
from .._runtime.op import op
from ._layout import Stack, is_batched, new_ints, stacked, stacked_like


@op(
    "ball_query(Stack points, Stack centres, float inner, float radius, SymInt count, bool in_sample) -> Tensor",
    fake=lambda points, centres, inner, radius, count, in_sample: new_ints(points.rows, centres.rows.shape[0], count),
    records=[Stack],
)
def ball_query_in_stack(points: Stack, centres: Stack, inner: float, radius: float, count: int, in_sample: bool) -> Any:
    return _core.ball_query(points, centres, (inner, radius), count, in_sample, None)


def ball_query_into(points: Stack, centres: Stack, radius: float, count: int, out: Any) -> None:
    """As PointNet++ wants it: -1 marks only the first slot of an empty ball. The caller must be `untraceable`."""
    _core.ball_query(points, centres, (0.0, radius), count, True, out)


def ball_query(
    points: Any,
    centres: Any,
    radius: float,
    count: int,
    *,
    inner_radius: float = 0.0,
    counts: Any = None,
    centre_counts: Any = None,
) -> Any:
    """[..., centres, count]: the first rows nearer than `radius`. The first of them fills any spare slots.

    Points nearer than `inner_radius` are passed over, but for any at the centre itself.
    """
    point_stack = stacked("points", points, counts)
    centre_stack = stacked_like(points, "centres", centres, centre_counts)
    count = within("count", count, 0, LARGEST_SIZE)
    inner, outer = number("inner_radius", inner_radius), number("radius", radius)
    rows = ball_query_in_stack(point_stack, centre_stack, inner, outer, count, is_batched(points))
    return rows.reshape(*centres.shape[:-1], count)
