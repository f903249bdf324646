"""What the convolutions of both interfaces share. They differ in their weights' layout and in how keys are reused."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import nn

from keel3d import sparse
from keel3d._runtime.arguments import LARGEST_SIZE, Sizes, flag, integer, number, shown
from keel3d._runtime.hooks import is_unobserved
from keel3d._runtime.torch_versions import autocast_dtype, check_readable
from keel3d.compat._dropins._errors import naming
from keel3d.sparse._internal import Epilogue, check_row_per_site, fused_conv

from .. import constants
from . import _layouts
from ._device import device_of
from ._windowed import Windowed
from .core import IndiceData, SparseConvTensor, check_sparse


def _channels(argument: str, value: int) -> int:
    count = integer(argument, value)
    if count < 1:
        raise ValueError(f"{argument}: expected 1 or more, got {count}")
    if count > LARGEST_SIZE:
        raise ValueError(f"{argument}: expected at most {LARGEST_SIZE}, got {count}")
    return count


def _check_same_device(features: object, weight: torch.Tensor) -> None:
    if isinstance(features, torch.Tensor) and features.device != weight.device:
        raise ValueError(
            f"features: expected a tensor on {weight.device}, like the weight, got one on {features.device}"
        ) from None


def _check_factory(device: Any = None, dtype: Any = None) -> None:
    if dtype is not None and getattr(dtype, "is_floating_point", None) is not True:
        raise TypeError(f"dtype: expected one of torch's floating-point types, got {shown(dtype)}")
    if device is not None:
        device_of(device)


class Convolution(Windowed):
    _layout: str
    bias: nn.Parameter | None

    def __init__(
        self,
        ndim: int,
        channels: tuple[int, int],
        window: tuple[Sizes, Sizes, Sizes, Sizes],
        *,
        groups: int,
        bias: bool,
        subm: bool,
        output_padding: Sizes,
        transposed: bool,
        inverse: bool,
        indice_key: str | None,
        name: str | None = None,
        **factory: Any,
    ) -> None:
        super().__init__(ndim, window, subm, indice_key, name)
        if number("groups", groups) != 1:
            raise ValueError(f"groups: expected 1, got {groups!r}")
        self.in_channels = _channels("in_channels", channels[0])
        self.out_channels = _channels("out_channels", channels[1])
        self.output_padding = self._sizes("output_padding", output_padding, 0)
        self.groups = groups
        self.transposed = flag("transposed", transposed)
        self.inverse = flag("inverse", inverse)
        has_bias = flag("bias", bias)
        _check_factory(**factory)
        self.conv1x1 = math.prod(self.kernel_size) == 1
        self.weight = nn.Parameter(torch.empty(_layouts.shape_in(self._layout, self._krsc_shape()), **factory))
        self.register_parameter("bias", nn.Parameter(torch.empty(self.out_channels, **factory)) if has_bias else None)
        self.reset_parameters()

    def _krsc_shape(self) -> list[int]:
        return [self.out_channels, *self.kernel_size, self.in_channels]

    def reset_parameters(self) -> None:
        # Upstream leaves the weight to torch, which takes all axes but the first as the fan-in, in either layout.
        weight_bound = 1 / math.sqrt(math.prod(self.weight.shape[1:]))
        nn.init.uniform_(self.weight, -weight_bound, weight_bound)
        if self.bias is not None:
            bias_bound = 1 / math.sqrt(self.in_channels * math.prod(self.kernel_size))
            nn.init.uniform_(self.bias, -bias_bound, bias_bound)

    def extra_repr(self) -> str:
        return f"{self.in_channels}, {self.out_channels}, {super().extra_repr()}, bias={self.bias is not None}"

    def _adapt_checkpoint(self, state_dict: dict[str, Any], prefix: str, load_call: object) -> None:
        key = prefix + "weight"
        if isinstance(state_dict.get(key), torch.Tensor):
            state_dict[key] = _layouts.adapt(key, state_dict[key], self, load_call)

    def forward(self, input: SparseConvTensor, add_input: SparseConvTensor | None = None) -> SparseConvTensor:
        output = self._convolve(input, None)
        if add_input is None:
            return output
        check_sparse("add_input", add_input)
        with naming(other="add_input"):
            return output + add_input

    def _can_fuse(self) -> bool:
        """Whether `_convolve` with an epilogue may stand in for a call of this module."""
        is_plain = type(self).forward is _FORWARD and type(self).__call__ is nn.Module.__call__
        return is_plain and not self.conv1x1 and is_unobserved(self)

    def _convolve(self, input: SparseConvTensor, epilogue: Epilogue | None) -> SparseConvTensor:
        self._check_input(input)
        if self.conv1x1 and not (self.inverse and self.indice_key in input.indice_dict):
            return input.replace_feature(self._pointwise(input))
        if self.inverse:
            kernel_map = self._inverse_map(input)
            keys = input.indice_dict
        else:
            kernel_map, keys = self._map(input)
        weight = self._weight_for(kernel_map)
        tf32 = bool(constants.SPCONV_ALLOW_TF32)
        try:
            features = fused_conv(input.features, weight, kernel_map, self.bias, tf32, epilogue)
        except (TypeError, ValueError):
            # The core would blame the weight, which the caller did not pass.
            _check_same_device(input.features, weight)
            raise
        return self._output(input, features, kernel_map, keys)

    def _weight_for(self, kernel_map: sparse.KernelMap) -> torch.Tensor:
        return _layouts.convert(self.weight, self._layout, _layouts.KRSC)

    def _pointwise(self, input: SparseConvTensor) -> torch.Tensor:
        features = input.features
        check_row_per_site(features, input.indices)
        if features.shape[1] != self.in_channels:
            raise ValueError(
                f"features: expected shape [{len(features)}, {self.in_channels}], got {list(features.shape)}"
            )
        if features.dtype != self.weight.dtype and autocast_dtype(features) is None:
            raise TypeError(f"features: expected {self.weight.dtype}, like the weight, got {features.dtype}")
        _check_same_device(features, self.weight)
        check_readable("weight", self.weight)
        if self.bias is not None:
            check_readable("bias", self.bias)
        # Upstream reinterprets the memory instead of transposing it, and checkpoints were trained that way.
        weight = self.weight.reshape(self.in_channels, self.out_channels).t()
        if features.is_cuda or features.element_size() > 2 or autocast_dtype(features) is not None:
            return nn.functional.linear(features, weight, self.bias)
        # On the CPU, older releases of torch sum half types in half, or refuse them.
        bias = None if self.bias is None else self.bias.float()
        return nn.functional.linear(features.float(), weight.float(), bias).to(features.dtype)

    def _build_map(self, sites: sparse.Sites) -> sparse.KernelMap:
        if not self.transposed:
            return super()._build_map(sites)
        # Upstream leaves the dilation out of the output's size.
        axes = zip(sites.spatial_shape, self.stride, self.padding, self.kernel_size, self.output_padding)
        shape = [(size - 1) * stride - 2 * padding + kernel + extra for size, stride, padding, kernel, extra in axes]
        return sparse.transposed_map(
            sites, self.kernel_size, self.stride, self.padding, self.dilation, output_shape=shape
        )

    def _inverse_map(self, input: SparseConvTensor) -> sparse.KernelMap:
        paired = input.indice_dict.get(self.indice_key)
        if paired is None:
            known = list(input.indice_dict)
            raise ValueError(
                f"indice_key: expected the key of an earlier layer, one of {known}, got {self.indice_key!r}"
            )
        self._check_paired(paired, input)
        return paired.inverse_map()

    def _check_paired(self, paired: IndiceData, input: SparseConvTensor) -> None:
        """Refuses an earlier layer that this inverse layer cannot undo."""
        raise NotImplementedError


# Kept aside, so that a patched `forward` is noticed too.
_FORWARD = Convolution.forward
