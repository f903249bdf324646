from __future__ import annotations

from typing import Any, Sequence

from torch import Tensor

from .. import _core
from ._define import define, ints, nothing

pooling_plan = define(
    "pooling_plan",
    "(Tensor cells, SymInt[] grid) -> Tensor[]",
    lambda cells, grid: [ints(cells, cells.numel() // 3), ints(cells, cells.shape[0] * grid[0] * grid[1] + 1)],
)
_pool = define(
    "pool",
    "(Tensor features, Tensor cells, SymInt[] grid, Tensor[] plan, Tensor(a!) out) -> ()",
    nothing,
    lambda features, cells, grid, plan, out: _core.pool(features, cells, grid, plan or None, out, None),
)
_lift_splat = define(
    "lift_splat",
    "(Tensor depth, Tensor context, SymInt width, Tensor cells, SymInt[] grid, Tensor[] plan, Tensor(a!) out) -> ()",
    nothing,
    lambda depth, context, width, cells, grid, plan, out: _core.lift_splat(
        depth, context, width, cells, grid, plan or None, out
    ),
)
pool_grad = define(
    "pool_grad",
    "(Tensor grad, Tensor cells, SymInt[] grid) -> Tensor",
    lambda grad, cells, _: grad.new_empty(*cells.shape[:2], grad.shape[1]),
)
lift_splat_grads = define(
    "lift_splat_grads",
    "(Tensor grad, Tensor depth, Tensor context, SymInt width, Tensor cells, SymInt[] grid) -> Tensor[]",
    lambda grad, depth, context, *_: [depth.new_empty(depth.shape), context.new_empty(context.mT.shape)],
)


def pool(features: Tensor, cells: Tensor, grid: Sequence[int], plan: Any, out: Tensor, notes: None) -> None:
    _pool(features, cells, grid, plan or [], out)


def lift_splat(
    depth: Tensor, context: Tensor, width: int, cells: Tensor, grid: Sequence[int], plan: Any, out: Tensor
) -> None:
    _lift_splat(depth, context, width, cells, grid, plan or [], out)
