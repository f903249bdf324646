"""BEVDepth's R50 256x704 lift-splat (6 cameras, 112 depths, 80 channels, 128x128 cells)."""

import math

import torch
from timing import DEVICE

CAMERAS, DEPTHS, ROWS, COLUMNS, CHANNELS, GRID = 6, 112, 16, 44, 80, (128, 128, 1)


def frustum_cells(batch):
    yaw, depth, down, right = torch.meshgrid(
        torch.arange(CAMERAS) * math.tau / CAMERAS,
        2 + 0.5 * torch.arange(DEPTHS),
        torch.linspace(-0.13, 0.33, ROWS),
        torch.linspace(-0.63, 0.63, COLUMNS),
        indexing="ij",
    )
    x = depth * (yaw.cos() + right * yaw.sin())
    y = depth * (yaw.sin() - right * yaw.cos())
    cells = torch.stack([(x + 51.2) / 0.8, (y + 51.2) / 0.8, (1.5 - depth * down + 5) / 8], -1).int()
    return cells.expand(batch, *cells.shape).contiguous().to(DEVICE)
