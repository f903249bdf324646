"""Stored pickles name these functions here."""

from . import ball_query, farthest_points, first_box, three_nearest, voxel_query

__all__ = ["ball_query", "farthest_points", "first_box", "three_nearest", "voxel_query"]
