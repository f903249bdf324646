"""Deep-SfM-Revisited's five-point RANSAC. Results are of the inputs' kind, and on their device."""

from __future__ import annotations

from typing import Any

import numpy as np

from keel3d import RelativePose
from keel3d._pose._internal import plain_ransac, read_matches, refine_essential
from keel3d._runtime.arguments import at_least, positive, within
from keel3d._runtime.host import like, reals, to_numpy
from keel3d._runtime.op import untraceable


def _unbatched(argument: str, points: Any) -> Any:
    """One of upstream's callers passes [1, n, 2]."""
    array = to_numpy(argument, points)
    return array[0] if array.ndim == 3 and len(array) == 1 else array


def _matches(x1: Any, x2: Any) -> Any:
    return read_matches(_unbatched("x1", x1), _unbatched("x2", x2))


def _ransac(
    x1: Any, x2: Any, n_select: int, n_score: int, iterations: int, threshold: float, checks_depths: bool
) -> RelativePose:
    return plain_ransac(
        x1,
        _matches(x1, x2),
        rows_to_select=within("n_select", n_select, 0, 2**62),
        rows_to_score=within("n_score", n_score, 0, 2**62),
        rounds=within("iterations", iterations, 0, 2**16 - 1),
        threshold=positive("threshold", threshold),
        checks_depths=checks_depths,
    )


@untraceable
def computeP(x1: Any, x2: Any, n_select: int, n_score: int, iterations: int, threshold: float) -> tuple[Any, Any, int]:
    pose = _ransac(x1, x2, n_select, n_score, iterations, threshold, checks_depths=True)
    return like(x1, pose.E), like(x1, np.column_stack([pose.R, pose.t])), int(pose.inliers.sum())


@untraceable
def initialise(x1: Any, x2: Any, n_select: int, n_score: int, iterations: int, threshold: float) -> Any:
    pose = _ransac(x1, x2, n_select, n_score, iterations, threshold, checks_depths=False)
    print(f"inliers: {int(pose.inliers.sum())}")
    return like(x1, pose.E)


def _as_rotation(basis: Any) -> Any:
    return basis * [1, 1, np.sign(np.linalg.det(basis))]


def _rotations(argument: str, essential: Any) -> tuple[Any, Any]:
    matrix = reals(argument, essential, 3, 3)
    if not np.isfinite(matrix).all():
        raise ValueError(f"{argument}: expected finite numbers, got {matrix.tolist()}")
    left, _, right = np.linalg.svd(matrix)
    u = _as_rotation(left)
    v = _as_rotation(right.T)
    # Both may turn together about z. Upstream takes the turn that leaves V none of its own.
    turn = np.arctan2(v[0, 1], v[0, 0])
    about_z = np.array([[np.cos(turn), -np.sin(turn), 0], [np.sin(turn), np.cos(turn), 0], [0, 0, 1]])
    return u @ about_z, v @ about_z


@untraceable
def optimise(x1: Any, x2: Any, E0: Any, delta: float, alpha: float, max_reps: int) -> Any:
    u, v = _rotations("E0", E0)
    refined = refine_essential(
        _matches(x1, x2),
        u[:, :2] @ v[:, :2].T,
        cutoff=at_least("delta", delta, 0),
        outer_weight=at_least("alpha", alpha, 0),
        most_steps=within("max_reps", max_reps, 0, 10**6),
    )
    return like(E0, refined)


@untraceable
def decomposeUV(E: Any) -> tuple[Any, Any]:
    u, v = _rotations("E", E)
    return like(E, u), like(E, v)


@untraceable
def decompose(E: Any) -> Any:
    """x, y, z, u, v, with U = Rz(-z) Ry(y) Rx(-x) and V = Rx(-u) Ry(v)."""
    u, v = _rotations("E", E)
    z = np.arctan2(-u[1, 0], u[0, 0])
    # With z undone, the rest stays well defined where y is a right angle.
    first_row = np.cos(z) * u[0] - np.sin(z) * u[1]
    second_row = np.sin(z) * u[0] + np.cos(z) * u[1]
    of_u = [np.arctan2(second_row[2], second_row[1]), np.arctan2(-u[2, 0], first_row[0]), z]
    of_v = [np.arctan2(-v[2, 1], v[1, 1]), np.arctan2(v[0, 2], v[0, 0])]
    return like(E, np.array(of_u + of_v))
