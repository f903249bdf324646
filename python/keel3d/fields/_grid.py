"""A grid's lookup and its first two derivatives. The table is flat."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch import Tensor

from .. import _core
from .._torch import refuse_if_deterministic

# In the core's order.
STORAGES = ("hash", "dense", "tiled")
INTERPOLATIONS = ("linear", "smoothstep", "nearest")
INITIAL_BOUND = 1e-4


class Grid(NamedTuple):
    dims: int
    levels: int
    features: int
    log2_size: int
    base_resolution: int
    growth: float
    storage: int
    interpolation: int
    nudge: int = 0

    def table_size(self) -> int:
        return sum(_core.grid_sizes(self)) * self.features


def add_table_grad(x: Tensor, direction: Tensor | None, grad: Tensor, grid: Grid, scale: float, out: Tensor) -> Tensor:
    if x.is_cuda:
        refuse_if_deterministic("The gradient of a keel3d grid's table on a GPU")
    _core.grid_scatter(x, direction, grad, grid, scale, out)
    return out


class _Gather(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, table: Tensor, grid: Grid, dtype: torch.dtype) -> Tensor:
        ctx.save_for_backward(x, table)
        ctx.grid = grid
        return _core.grid_gather(x, None, table, grid, dtype)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (x, table), (wants_x, wants_table) = ctx.saved_tensors, ctx.needs_input_grad[:2]
        return (
            _Slopes.apply(x, table, grad, ctx.grid) if wants_x else None,
            _Scatter.apply(x, grad, ctx.grid, len(table)) if wants_table else None,
            None,
            None,
        )


class _Scatter(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, grad: Tensor, grid: Grid, size: int) -> Tensor:
        ctx.save_for_backward(x, grad)
        ctx.grid = grid
        return add_table_grad(x, None, grad, grid, 1.0, x.new_zeros(size))

    @staticmethod
    def backward(ctx: Any, table: Tensor) -> tuple[Tensor | None, ...]:
        (x, grad), (wants_x, wants_grad) = ctx.saved_tensors, ctx.needs_input_grad[:2]
        return (
            _Slopes.apply(x, table, grad, ctx.grid) if wants_x else None,
            _Gather.apply(x, table, ctx.grid, grad.dtype) if wants_grad else None,
            None,
            None,
        )


class _Slopes(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, table: Tensor, grad: Tensor, grid: Grid) -> Tensor:
        ctx.save_for_backward(x, table, grad)
        ctx.grid = grid
        return _core.grid_slopes(x, None, table, grad, grid, 1.0)

    @staticmethod
    def backward(ctx: Any, direction: Tensor) -> tuple[Tensor | None, ...]:
        return (*_SecondOrder.apply(*ctx.saved_tensors, direction, ctx.grid, ctx.needs_input_grad[:3]), None)


class _SecondOrder(torch.autograd.Function):
    """A function of its own, so that a third derivative raises whichever input it is taken in."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, table: Tensor, grad: Tensor, direction: Tensor, grid: Grid, wants: list[bool]
    ) -> tuple[Tensor | None, ...]:
        return (
            _core.grid_slopes(x, direction, table, grad, grid, 1.0) if wants[0] else None,
            add_table_grad(x, direction, grad, grid, 1.0, x.new_zeros(len(table))) if wants[1] else None,
            _core.grid_gather(x, direction, table, grid, grad.dtype) if wants[2] else None,
        )

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> None:
        raise NotImplementedError("keel3d's grids have no third derivative")


def look_up(x: Tensor, table: Tensor, grid: Grid, dtype: torch.dtype) -> Tensor:
    out: Tensor = _Gather.apply(x.float(), table, grid, dtype)
    return out
