"""Stored pickles name these functions here."""

from . import group, interpolate, roi_aware_pool, roi_point_pool

__all__ = ["group", "interpolate", "roi_aware_pool", "roi_point_pool"]
