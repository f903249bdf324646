"""Bird's-eye pictures."""

from __future__ import annotations

import itertools
from pathlib import Path
from typing import Any

import numpy as np

from .._drawing import encode_png

_BACKGROUND = (12, 14, 22)
_RAMP = np.array([(50, 90, 190), (40, 190, 200), (150, 225, 90), (255, 215, 60), (255, 110, 70)])
_GUTTER = 8


def birds_eye(cells: Any, values: Any, shape: tuple[int, int], cell_pixels: int) -> Any:
    """Colours [n, 2] cells (y, x) by their largest value. Returns [*shape, 3] uint8, with y upwards."""
    level = np.full([-(-size // cell_pixels) for size in shape], -1.0)
    if len(values):
        low, high = np.percentile(values, [1, 99])
        np.maximum.at(level, tuple(cells.T), np.clip((values - low) / max(high - low, 1e-9), 0, 1))
    colours = np.stack([np.interp(level, np.linspace(0, 1, len(_RAMP)), channel) for channel in _RAMP.T], -1)
    pixels = np.where(level[..., None] < 0, _BACKGROUND, colours).astype(np.uint8)
    return pixels.repeat(cell_pixels, 0).repeat(cell_pixels, 1)[: shape[0], : shape[1]][::-1]


def one_above_another(upper: Any, lower: Any) -> Any:
    return np.concatenate([upper, np.full((_GUTTER, *upper.shape[1:]), 90, np.uint8), lower])


def save_as_new(pixels: Any, stem: str) -> Path:
    """Writes to the current folder, under a name that no file has yet."""
    for number in itertools.count(1):
        path = Path(f"{stem}.png" if number == 1 else f"{stem}-{number}.png")
        try:
            with path.open("xb") as file:
                file.write(encode_png(pixels))
            break
        except FileExistsError:
            continue
    return path
