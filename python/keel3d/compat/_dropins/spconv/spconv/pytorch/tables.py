"""Modules that split into, or join, lists of tensors."""

from __future__ import annotations

from typing import Any, Sequence

import torch
from torch import nn

from keel3d._runtime.torch_versions import check_readable
from keel3d._runtime.tracing import refuse_proxy
from keel3d.compat._dropins._errors import naming

from .core import SparseConvTensor, check_sparse
from .functional import sparse_add
from .modules import SparseModule, check_module


def _check_list(tensors: Sequence[SparseConvTensor]) -> None:
    if not isinstance(tensors, Sequence):
        refuse_proxy("input", tensors)
        raise TypeError(f"input: expected a list of SparseConvTensors, got {type(tensors).__name__}")
    for tensor in tensors:
        check_sparse("input", tensor)
        check_readable("input", tensor.features)


def _aligned_features(tensors: Sequence[SparseConvTensor]) -> list[torch.Tensor]:
    _check_list(tensors)
    sizes = [(tensor.batch_size, list(tensor.spatial_shape), len(tensor.features)) for tensor in tensors]
    if not sizes or any(size != sizes[0] for size in sizes):
        raise ValueError(f"input: expected tensors with one batch size, shape and row count, got {sizes}")
    return [tensor.features for tensor in tensors]


class JoinTable(SparseModule):
    def forward(self, input: Sequence[SparseConvTensor]) -> SparseConvTensor:
        features = torch.cat(_aligned_features(input), 1)
        return input[0].replace_feature(features)


class AddTable(SparseModule):
    def forward(self, input: Sequence[SparseConvTensor]) -> SparseConvTensor:
        first, *others = _aligned_features(input)
        if any(other.shape != first.shape for other in others):
            shapes = [list(features.shape) for features in (first, *others)]
            raise ValueError(f"input: expected features of one shape, got {shapes}")
        return input[0].replace_feature(sum(others, first))


class AddTableMisaligned(SparseModule):
    """Adds tensors whose sites differ."""

    def forward(self, input: Sequence[SparseConvTensor]) -> SparseConvTensor:
        _check_list(input)
        with naming(tens="input"):
            return sparse_add(*input)


class ConcatTable(SparseModule):
    def add(self, module: nn.Module) -> ConcatTable:
        check_module(module)
        self.add_module(str(len(self._modules)), module)
        return self

    def forward(self, input: Any) -> list[Any]:
        return [module(input) for module in self._modules.values() if module is not None]
