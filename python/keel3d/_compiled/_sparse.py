"""A schema cannot hold a map, so a map travels as its handle."""

from __future__ import annotations

from typing import Any, Callable

from torch import Tensor

from .. import _core
from ..sparse._handles import Traced, map_of
from ._define import define


def _on_map(name: str, schema: str, fake: Callable[..., Tensor], real: Callable[..., Tensor]) -> Any:
    return define(
        name,
        f"(Tensor handle, {schema}) -> Tensor",
        lambda _, *others: fake(*others),
        lambda handle, *others: real(map_of(handle), *others),
    )


_conv = _on_map(
    "conv",
    "SymInt rows, Tensor features, Tensor weight, Tensor? bias, bool tf32",
    lambda rows, features, weight, *_: features.new_empty(rows, weight.shape[0]),
    lambda pairs, _, features, weight, bias, tf32: _core.conv(features, weight, bias, pairs, tf32),
)
_conv_features_grad = _on_map(
    "conv_features_grad",
    "SymInt rows, Tensor grad, Tensor weight, bool tf32",
    lambda rows, grad, weight, _: grad.new_empty(rows, weight.shape[2]),
    lambda pairs, _, grad, weight, tf32: _core.conv_features_grad(grad, weight, pairs, tf32),
)
_conv_weight_grad = _on_map(
    "conv_weight_grad",
    "SymInt taps, Tensor grad, Tensor features",
    lambda taps, grad, features: grad.new_empty(grad.shape[1], taps, features.shape[1]),
    lambda pairs, _, grad, features: _core.conv_weight_grad(grad, features, pairs),
)
_max_pool = _on_map(
    "max_pool",
    "SymInt rows, Tensor features, float floor, bool every_tie",
    lambda rows, features, *_: features.new_empty(rows, features.shape[1]),
    lambda pairs, _, features, *rule: _core.max_pool(features, pairs, rule),
)
_max_pool_grad = _on_map(
    "max_pool_grad",
    "Tensor grad, Tensor features, Tensor out, float floor, bool every_tie",
    lambda grad, features, *_: features.new_empty(features.shape),
    lambda pairs, grad, features, out, *rule: _core.max_pool_grad(grad, features, out, pairs, rule),
)


def conv(features: Tensor, weight: Tensor, bias: Tensor | None, pairs: Traced, tf32: bool) -> Any:
    return _conv(pairs.handle, pairs.output.shape[0], features, weight, bias, tf32)


def conv_features_grad(grad: Tensor, weight: Tensor, pairs: Traced, tf32: bool) -> Any:
    return _conv_features_grad(pairs.handle, pairs.input.shape[0], grad, weight, tf32)


def conv_weight_grad(grad: Tensor, features: Tensor, pairs: Traced) -> Any:
    return _conv_weight_grad(pairs.handle, pairs.taps, grad, features)


def max_pool(features: Tensor, pairs: Traced, rule: tuple[float, bool]) -> Any:
    return _max_pool(pairs.handle, pairs.output.shape[0], features, *rule)


def max_pool_grad(grad: Tensor, features: Tensor, out: Tensor, pairs: Traced, rule: tuple[float, bool]) -> Any:
    return _max_pool_grad(pairs.handle, grad, features, out, *rule)
