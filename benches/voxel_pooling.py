"""BEVDepth's R50 256x704 lift-splat (6 cameras, 112 depths, 80 channels, 128x128 cells)."""

import math

import torch
import voxel_pooling_inference_ext
import voxel_pooling_train_ext
from timing import DEVICE, report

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


for batch in (1, 8):
    cells = frustum_cells(batch)
    points = cells[0].numel() // 3
    depth = torch.randn(batch * CAMERAS, DEPTHS, ROWS, COLUMNS, device=DEVICE).softmax(1)
    context = torch.randn(batch * CAMERAS, CHANNELS, ROWS, COLUMNS, device=DEVICE)
    lifted = torch.randn(batch, points, CHANNELS, device=DEVICE)
    memo = torch.full((batch, points, 3), -1, dtype=torch.int32, device=DEVICE)

    def empty_map():
        return lifted.new_zeros(batch, GRID[1], GRID[0], CHANNELS)

    report(
        f"pool_b{batch}",
        lambda: voxel_pooling_train_ext.voxel_pooling_train_forward_wrapper(
            batch, points, CHANNELS, *GRID, cells.view(batch, -1, 3), lifted, empty_map(), memo
        ),
    )
    report(
        f"lift_splat_b{batch}",
        lambda: voxel_pooling_inference_ext.voxel_pooling_inference_forward_wrapper(
            batch, CAMERAS, DEPTHS, ROWS, COLUMNS, CHANNELS, *GRID, cells, depth, context, empty_map()
        ),
    )
