"""What drop-ins may use beside the public names. This imports torch."""

from ._ball_query import ball_query_in_stack, ball_query_into
from ._chamfer import nearest_both_ways
from ._channels_first import add_groups_back, gather_groups
from ._farthest_points import farthest_by_distance, farthest_points_in_stack
from ._first_box import first_box_in_stack, points_in_boxes
from ._group import check_range, group_existing
from ._layout import Stack, read_counts, read_each_counts, stacked
from ._reductions import Extremes, Scatter, Segments, first_maxima, groups_of_segments, reduce_groups, write_spread
from ._roi_pool import cell_maxima, cell_means, pool_cells, sort_into_cells
from ._scatter import REDUCTIONS
from ._three_nearest import nearest_listed, three_nearest_in_stack
from ._vector_pool import Neighbourhood, first_in_cells, list_neighbours, neighbour_pairs
from ._voxel_query import voxel_query_into

__all__ = [
    "REDUCTIONS",
    "Extremes",
    "Neighbourhood",
    "Scatter",
    "Segments",
    "Stack",
    "add_groups_back",
    "ball_query_in_stack",
    "ball_query_into",
    "cell_maxima",
    "cell_means",
    "check_range",
    "farthest_by_distance",
    "farthest_points_in_stack",
    "first_box_in_stack",
    "first_in_cells",
    "first_maxima",
    "gather_groups",
    "group_existing",
    "groups_of_segments",
    "list_neighbours",
    "nearest_both_ways",
    "nearest_listed",
    "neighbour_pairs",
    "points_in_boxes",
    "pool_cells",
    "read_counts",
    "read_each_counts",
    "reduce_groups",
    "sort_into_cells",
    "stacked",
    "three_nearest_in_stack",
    "voxel_query_into",
    "write_spread",
]
