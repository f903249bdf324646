"""Sampling, searches and pooling in point clouds.

Points are float32, in one of two layouts:

- `[n, 3]`: one cloud or, with `counts`, a stack of samples of those sizes. Results name rows of the stack.
- `[batch, n, 3]`: results name rows within each sample.

Centres and boxes have the points' layout, and look only in their own sample. Rows are int32, and -1 means none.
Searches take NumPy arrays too. Ops on features take tensors, and have gradients in the features.
"""

from ._features import group, interpolate, roi_aware_pool, roi_point_pool
from ._searches import ball_query, farthest_points, first_box, three_nearest, voxel_query

__all__ = [
    "ball_query",
    "farthest_points",
    "first_box",
    "group",
    "interpolate",
    "roi_aware_pool",
    "roi_point_pool",
    "three_nearest",
    "voxel_query",
]
