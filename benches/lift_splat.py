"""The native lift-splat at BEVDepth's sizes: with and without a plan, and training beside building the volume."""

import torch
from frustums import CAMERAS, CHANNELS, COLUMNS, DEPTHS, GRID, ROWS, frustum_cells
from keel3d import pooling
from timing import DEVICE, report

cells = frustum_cells(8)
plan = pooling.Plan(cells, GRID)
depth, context = (
    torch.rand(8, CAMERAS, size, ROWS, COLUMNS, device=DEVICE, requires_grad=True) for size in (DEPTHS, CHANNELS)
)
upstream = torch.randn(8, GRID[1], GRID[0], CHANNELS, device=DEVICE)


def through_the_volume():
    return pooling.pool(depth[..., None] * context.movedim(2, -1).contiguous()[:, :, None], cells, GRID)


with torch.no_grad():
    report("forward", lambda: pooling.lift_splat(depth, context, cells, GRID))
    report("forward_with_a_plan", lambda: plan.lift_splat(depth, context))
for name, forward in [
    ("fused", lambda: pooling.lift_splat(depth, context, cells, GRID)),
    ("volume", through_the_volume),
]:
    report(f"train_{name}", lambda: torch.autograd.grad(forward(), [depth, context], upstream))
