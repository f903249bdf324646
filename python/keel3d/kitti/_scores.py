"""Curves, average precisions, and the report."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _core

CLASSES = [name for name, _ in _core.kitti_classes()]
DIFFICULTIES = ("easy", "moderate", "hard")
# The slots of a curve that each average takes.
SAMPLES = {"R11": slice(0, None, 4), "R40": slice(1, None)}


def class_numbers(argument: str, classes: Any) -> list[int]:
    known = [name.lower() for name in CLASSES]
    numbers = []
    for given in classes if isinstance(classes, (list, tuple, np.ndarray)) else [classes]:
        if isinstance(given, str) and given.lower() in known:
            numbers.append(known.index(given.lower()))
        elif isinstance(given, (int, np.integer)) and 0 <= given < len(known):
            numbers.append(int(given))
        else:
            raise ValueError(f"{argument}: expected classes among {', '.join(CLASSES)}, got {given!r}")
    return numbers


class Scores:
    def __init__(self, truth: _core.KittiFrames, found: _core.KittiFrames, classes: list[int]) -> None:
        self.names = [CLASSES[number] for number in classes]
        self.thresholds = [_core.kitti_classes()[number][1] for number in classes]
        curves = np.reshape(_core.kitti_curves(truth, found, classes), (len(classes), 3, 2, 4, 41))
        metrics = ["bbox", "bev", "3d", "aos"][: 4 if found.has_orientation() else 3]
        # Each is [class, difficulty, strict or loose, recall].
        self.curves = {metric: curves[:, :, :, row].copy() for row, metric in enumerate(metrics)}

    def average(self, metric: str, samples: str) -> Any:
        """[class, difficulty, strict or loose], in per cent."""
        return 100 * self.curves[metric][..., SAMPLES[samples]].mean(-1)

    def report(self) -> str:
        lines = []
        for row, name in enumerate(self.names):
            for looseness, thresholds in enumerate(self.thresholds[row]):
                for samples, title in (("R11", "AP"), ("R40", "AP_R40")):
                    lines.append(f"{name} {title}@{', '.join(f'{least:.2f}' for least in thresholds)}:")
                    for metric in self.curves:
                        values, digits = self.average(metric, samples)[row, :, looseness], 2 if metric == "aos" else 4
                        lines.append(f"{metric:4} AP:{', '.join(f'{value:.{digits}f}' for value in values)}")
        return "".join(line + "\n" for line in lines)

    def summary(self) -> dict[str, float]:
        return {
            f"{name}_{'image' if metric == 'bbox' else metric}/{difficulty}_R40": float(value)
            for row, name in enumerate(self.names)
            for metric in reversed(list(self.curves))
            for difficulty, value in zip(DIFFICULTIES, self.average(metric, "R40")[row, :, 0])
        }
