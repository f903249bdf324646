"""Accuracy and time beside PoseLib, on one thread and on any GPU. Usage: relative_pose.py PAIRS.npz [SEEDS]"""

import sys
import time

import keel3d
import numpy as np
import poselib
import torch
from timing import DEVICE, report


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


def on_gpu(pairs, seed):
    """The poses from one call, and each one's share of its time."""
    x1, x2, K1, K2 = zip(*pairs)
    x1, x2 = ([torch.tensor(points, device="cuda") for points in side] for side in (x1, x2))
    for _ in ("to load the kernels", "to time"):
        began = time.perf_counter()
        poses = keel3d.relative_poses(x1, x2, K1, K2, threshold=1.0, seed=seed)
        torch.cuda.synchronize()
    spent = (time.perf_counter() - began) / len(poses)
    return [(pose.R.cpu().numpy(), pose.t.cpu().numpy(), pose.success, spent) for pose in poses]


def one_by_one(estimate):
    def timed(pairs, seed):
        for inputs in pairs:
            began = time.process_time()
            yield (*estimate(*inputs, seed), time.process_time() - began)

    return timed


def time_the_drop_in(data):
    keel3d.compat.install(only=["essential_matrix"])
    from essential_matrix import computeP

    pair = np.argmax(np.diff(data["offsets"]) >= 1000)
    rows = data["offsets"][pair] + np.arange(1000)
    x1, x2 = (
        torch.tensor((data[x][rows] - data[K][pair, :2, 2]) / data[K][pair].diagonal()[:2], device=DEVICE)
        for x, K in (("x1", "K1"), ("x2", "K2"))
    )
    report("computeP_1000_matches", lambda: computeP(x1, x2, 1000, 1000, 5, 1e-4))


def main(path, seeds="5"):
    print("true E found, %:", solver_hit_rates())
    methods = {"PoseLib": one_by_one(with_poselib), "keel3d": one_by_one(with_keel3d)}
    if DEVICE == "cuda":
        methods["keel3d, one GPU batch"] = on_gpu
    data, rows = dict(np.load(path)), {name: [] for name in methods}
    time_the_drop_in(data)
    for seed in range(int(seeds)):
        pairs = []
        for start, end, *cameras in zip(data["offsets"], data["offsets"][1:], data["K1"], data["K2"]):
            order = start + np.random.default_rng(seed).permutation(end - start)
            pairs.append((data["x1"][order].astype(float), data["x2"][order].astype(float), *cameras))
        for name, method in methods.items():
            for (R, t, success, spent), *truth in zip(method(pairs, seed), data["R"], data["t"]):
                rows[name].append((degrees_off(R, t, *truth) if success else 180, spent * 1e3))
    print("| Method | AUC 1° | AUC 5° | AUC 10° | Median, ms | Mean, ms |\n|---|--:|--:|--:|--:|--:|")
    for name, results in rows.items():
        errors, times = np.transpose(results)
        figures = [
            *(100 * np.maximum(0, 1 - errors / limit).mean() for limit in (1, 5, 10)),
            np.median(times),
            times.mean(),
        ]
        print(f"| {name} | {' | '.join(f'{figure:.3g}' for figure in figures)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
