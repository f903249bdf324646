"""Checks of the family's arguments, and that a deformable convolution's fit together."""

from __future__ import annotations

from typing import Any

from torch import Tensor

from .._runtime.arguments import LARGEST_SIZE, check_size, per_axis, within
from .._runtime.reals import FLOATS
from .._runtime.torch_versions import check_readable


def check_beside(argument: str, tensor: Tensor, input: Tensor, axes: int = 4) -> None:
    """Torch reads these before the core does."""
    check_readable(argument, tensor)
    if tensor.dtype not in FLOATS:
        raise TypeError(f"{argument}: expected float16, bfloat16, float32 or float64, got {tensor.dtype}")
    if tensor.device != input.device:
        raise ValueError(f"{argument}: expected a tensor on {input.device}, like the input, got one on {tensor.device}")
    if tensor.ndim != axes:
        raise ValueError(f"{argument}: expected a tensor with {axes} axes, got shape {list(tensor.shape)}")
    check_size(argument, tensor.shape)


def check_one_type(**tensors: Tensor | None) -> None:
    """It names the odd one out."""
    types = {name: tensor.dtype for name, tensor in tensors.items() if tensor is not None}
    if any(dtype != types["input"] for dtype in types.values()):
        usual = max(types.values(), key=list(types.values()).count)
        name = next(name for name, dtype in types.items() if dtype != usual)
        raise TypeError(f"{name}: expected {usual}, like the other tensors, got {types[name]}")


def checked_pair(argument: str, value: Any, least: int) -> list[int]:
    return [within(argument, size, least, LARGEST_SIZE) for size in per_axis(argument, value, 2)]


def _check_channels(input: Tensor, offset: Tensor, weight: Tensor) -> None:
    channels = input.shape[1]
    out_channels, in_group, rows, columns = weight.shape
    if not channels:
        raise ValueError(f"input: expected at least one channel, got shape {list(input.shape)}")
    if not weight.numel() or channels % in_group or out_channels % (channels // in_group):
        expected = f"[groups * out channels of a group, {channels} / groups, height, width], none of them 0"
        raise ValueError(f"weight: expected shape {expected}, got {list(weight.shape)}")
    planes, in_offset_group = offset.shape[1], 2 * rows * columns
    if not planes or planes % in_offset_group or channels % (planes // in_offset_group):
        expected = f"{in_offset_group} channels for each of a number of groups that divides {channels}"
        raise ValueError(f"offset: expected {expected}, got {planes}")


def checked_window(
    input: Tensor, offset: Tensor, mask: Tensor | None, weight: Tensor, stride: Any, padding: Any, dilation: Any
) -> list[int]:
    """The stride, the padding and the dilation, each along y and then x."""
    for argument, tensor in [("input", input), ("offset", offset), ("weight", weight)]:
        check_beside(argument, tensor, input)
    _check_channels(input, offset, weight)
    window = checked_pair("stride", stride, 1) + checked_pair("padding", padding, 0)
    window += checked_pair("dilation", dilation, 1)
    batch, planes = input.shape[0], offset.shape[1]
    sizes = []
    for axis in range(2):
        step, pad, spacing = window[axis::2]
        span = spacing * (weight.shape[2 + axis] - 1) + 1
        if input.shape[2 + axis] + 2 * pad < span:
            raise ValueError(f"input: expected at least {span} pixels with the padding, got shape {list(input.shape)}")
        sizes.append((input.shape[2 + axis] + 2 * pad - span) // step + 1)
    if offset.shape != (batch, planes, *sizes):
        raise ValueError(f"offset: expected shape {[batch, planes, *sizes]}, got {list(offset.shape)}")
    if mask is not None:
        check_beside("mask", mask, input)
        if mask.shape != (batch, planes // 2, *sizes):
            raise ValueError(f"mask: expected shape {[batch, planes // 2, *sizes]}, got {list(mask.shape)}")
    return window


def out_shape(offset: Tensor, weight: Tensor) -> tuple[int, int, int, int]:
    return offset.shape[0], weight.shape[0], offset.shape[2], offset.shape[3]
