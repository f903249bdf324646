"""A schema has no tuples of mixed numbers, so settings travel as their `repr`."""

from __future__ import annotations

import ast
import functools
from typing import Any, Callable, Sequence

import torch
from torch import Tensor

from .. import _core
from ..fields._basis import width_of
from ._define import define, nothing

_parsed = functools.lru_cache(maxsize=None)(ast.literal_eval)


@torch.compiler.assume_constant_result
def _text(*settings: float) -> str:
    return repr(settings)


def _with_settings(name: str, schema: str, fake: Callable[..., Any], real: Any = None) -> Callable[..., Any]:
    def parsing(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *arguments: function(*(_parsed(one) if isinstance(one, str) else one for one in arguments))

    op = define(name, schema, parsing(fake), parsing(real or getattr(_core, name)))
    return lambda *arguments: op(*[_text(*one) if isinstance(one, tuple) else one for one in arguments])


def _features(x: Tensor, grid: Sequence[int], dtype: torch.dtype) -> Tensor:
    return x.new_empty(x.shape[0], grid[1] * grid[2], dtype=dtype)


def _outputs(x: Tensor, mlp: Sequence[int], dtype: torch.dtype) -> Tensor:
    return x.new_empty(x.shape[0], mlp[5], dtype=dtype)


def _or_empty(tensor: Tensor | None, like: Tensor) -> Tensor:
    return like.new_empty(0) if tensor is None else tensor


def _real_field_forward(*arguments: Any) -> tuple[Tensor, Tensor]:
    out, features = _core.field_forward(*arguments)
    return out, _or_empty(features, out)


encode = define(
    "encode",
    "(Tensor x, int basis, int size, int[] orders, ScalarType dtype) -> Tensor",
    lambda x, basis, size, _, dtype: x.new_empty(x.shape[0], width_of(basis, size, x.shape[1]), dtype=dtype),
)
grid_gather = _with_settings(
    "grid_gather",
    "(Tensor x, Tensor? direction, Tensor table, str grid, ScalarType dtype) -> Tensor",
    lambda x, direction, table, grid, dtype: _features(x, grid, dtype),
)
grid_scatter = _with_settings(
    "grid_scatter", "(Tensor x, Tensor? direction, Tensor grad, str grid, float scale, Tensor(a!) out) -> ()", nothing
)
grid_slopes = _with_settings(
    "grid_slopes",
    "(Tensor x, Tensor? direction, Tensor table, Tensor grad, str grid, float scale) -> Tensor",
    lambda x, *_: x.new_empty(x.shape),
)
mlp_forward = _with_settings(
    "mlp_forward",
    "(Tensor x, Tensor weights, str mlp, ScalarType dtype) -> Tensor",
    lambda x, weights, mlp, dtype: _outputs(x, mlp, dtype),
)
field_forward = _with_settings(
    "field_forward",
    "(Tensor x, Tensor table, Tensor weights, str grid, str mlp, ScalarType dtype, bool keeps) -> (Tensor, Tensor)",
    lambda x, table, weights, grid, mlp, dtype, keeps: (
        _outputs(x, mlp, dtype),
        _features(x, grid, dtype) if keeps else x.new_empty(0, dtype=dtype),
    ),
    _real_field_forward,
)
_mlp_backward = _with_settings(
    "mlp_backward",
    "(Tensor x, Tensor weights, Tensor grad, str mlp, float scale, float? x_scale, Tensor(a!) out) -> Tensor",
    lambda x, weights, grad, mlp, scale, x_scale, out: x.new_empty(0 if x_scale is None else x.shape),
    lambda x, *others: _or_empty(_core.mlp_backward(x, *others), x),
)


def mlp_backward(
    x: Tensor, weights: Tensor, grad: Tensor, mlp: Any, scale: float, x_scale: float | None, out: Tensor
) -> Any:
    x_grad = _mlp_backward(x, weights, grad, mlp, scale, x_scale, out)
    return None if x_scale is None else x_grad


@torch.compiler.assume_constant_result
def _is_fused(ordinal: int, dtype: torch.dtype, *mlp: float) -> bool:
    return _core.mlp_is_fused(ordinal, mlp, dtype)


def mlp_is_fused(ordinal: int, mlp: Any, dtype: torch.dtype) -> Any:
    return _is_fused(ordinal, dtype, *mlp)
