"""Searches by brute force, in NumPy."""

import numpy as np


def squares(a, b):
    """In float32 and in the ops' order, so that ties and thresholds are the same."""
    x, y, z = np.moveaxis(a[:, None] - b, -1, 0)
    return x * x + y * y + z * z


def farthest(cloud, count):
    picks, nearest = [0], np.where(np.isfinite(cloud).all(1), np.float32(np.inf), -1)
    while len(picks) < count:
        nearest = np.fmin(nearest, squares(cloud[picks[-1:]], cloud)[0])
        picks.append(int(nearest.argmax()))
    return picks[:count]
