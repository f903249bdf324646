"""Accuracy and time beside PoseLib, on one thread. Usage: relative_pose.py PAIRS.npz [SEEDS]"""

import sys
import time

import keel3d
import numpy as np
import poselib


def cross_matrix(t):
    return np.cross(np.eye(3), t)


def solver_hit_rates(problems=20_000):
    """How often the true E is among the solutions of a noise-free problem, to 1e-6."""
    rng, hits = np.random.default_rng(0), {"PoseLib": 0, "keel3d": 0}
    for _ in range(problems):
        t, axis = rng.normal(size=3), cross_matrix(rng.normal(size=3) * 0.15)
        R = np.linalg.solve(np.eye(3) - axis, np.eye(3) + axis)
        first = np.c_[rng.uniform(-0.7, 0.7, (5, 2)), np.ones(5)] * rng.uniform(2, 10, (5, 1))
        second, E = first @ R.T + t, cross_matrix(t) @ R
        theirs = poselib.essential_matrix_5pt(
            *(rays / np.linalg.norm(rays, axis=1, keepdims=True) for rays in (first, second))
        )
        ours = keel3d.five_point(*(rays[:, :2] / rays[:, 2:] for rays in (first, second)))
        for name, found in (("PoseLib", theirs), ("keel3d", ours)):
            gaps = [
                np.linalg.norm(one / np.linalg.norm(one) + sign * E / np.linalg.norm(E))
                for one in found
                for sign in (1, -1)
            ]
            hits[name] += min(gaps, default=1) < 1e-6
    return {name: 100 * count / problems for name, count in hits.items()}


def with_poselib(x1, x2, K1, K2, seed):
    cameras = [
        dict(model="PINHOLE", width=1536, height=1024, params=[K[0, 0], K[1, 1], K[0, 2], K[1, 2]]) for K in (K1, K2)
    ]
    pose, _ = poselib.estimate_relative_pose(x1, x2, *cameras, {"max_epipolar_error": 1.0, "seed": seed})
    return pose.R, pose.t, True


def with_keel3d(x1, x2, K1, K2, seed):
    pose = keel3d.relative_pose(x1, x2, K1, K2, threshold=1.0, seed=seed)
    return pose.R, pose.t, pose.success


def degrees_off(R, t, true_R, true_t):
    cosines = (np.trace(R.T @ true_R) - 1) / 2, t @ true_t / np.linalg.norm(t) / np.linalg.norm(true_t)
    return np.degrees(np.arccos(np.clip(min(cosines), -1, 1)))


def main(path, seeds="5"):
    print("true E found, %:", solver_hit_rates())
    data, rows = dict(np.load(path)), {"PoseLib": [], "keel3d": []}
    for seed in range(int(seeds)):
        for pair, (start, end) in enumerate(zip(data["offsets"], data["offsets"][1:])):
            order = start + np.random.default_rng(seed).permutation(end - start)
            inputs = (
                data["x1"][order].astype(float),
                data["x2"][order].astype(float),
                data["K1"][pair],
                data["K2"][pair],
            )
            for name, estimate in (("PoseLib", with_poselib), ("keel3d", with_keel3d)):
                began = time.process_time()
                R, t, success = estimate(*inputs, seed)
                spent = time.process_time() - began
                rows[name].append(
                    (degrees_off(R, t, data["R"][pair], data["t"][pair]) if success else 180, spent * 1e3)
                )
    print("| Method | AUC 1° | AUC 5° | AUC 10° | Median, ms | Mean, ms |\n|---|--:|--:|--:|--:|--:|")
    for name, results in rows.items():
        errors, times = np.transpose(results)
        figures = [
            *(100 * np.maximum(0, 1 - errors / limit).mean() for limit in (1, 5, 10)),
            np.median(times),
            times.mean(),
        ]
        print(f"| {name} | {' | '.join(f'{figure:.1f}' for figure in figures)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
