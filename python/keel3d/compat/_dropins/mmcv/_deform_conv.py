"""Deformable convolution, plain and modulated. Callers allocate the outputs, and pass buffers that we do not need."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from keel3d._runtime.arguments import LARGEST_SIZE, flag, number, within
from keel3d.compat._dropins._arguments import (
    check_device,
    check_floats,
    check_output,
    check_sizes,
    check_type,
    checked_shape,
    extension,
    writable,
)
from keel3d.images._internal import (
    check_one_type,
    checked_window,
    out_shape,
    write_deform_conv,
    write_deform_conv_grads,
)

# The kernel, stride, padding and dilation, each along y and then x.
_PLAIN = "kH kW dH dW padH padW dilationH dilationW"
_MODULATED = "kernel_h kernel_w stride_h stride_w pad_h pad_w dilation_h dilation_w"
_UPSTREAM_STEP = 32
_FORWARD_SHARE, _BACKWARD_SHARE = 3 / 4, 1 / 2


class _Convolution:
    """One call's checked inputs. `sizes` are those of `names`, and then the two counts of groups."""

    def __init__(
        self, input: Tensor, offset: Tensor, mask: Tensor | None, weight: Tensor, names: str, *sizes: Any
    ) -> None:
        named = zip(names.split(), sizes)
        window = [within(name, size, 0 if "pad" in name else 1, LARGEST_SIZE) for name, size in named]
        self.window = checked_window(input, offset, mask, weight, window[2:4], window[4:6], window[6:])
        groups = input.shape[1] // weight.shape[1], offset.shape[1] // (2 * weight[0, 0].numel())
        check_sizes(names, tuple(window[:2]), tuple(weight.shape[2:]))
        check_sizes("group deformable_group", sizes[8:], groups)
        check_one_type(input=input, offset=offset, mask=mask, weight=weight)
        self.input = input
        self.operands = input, offset, mask, weight
        self.out_shape = out_shape(offset, weight)
        # Upstream holds the columns of this many samples. A share of that leaves room for our channels-last copies.
        self.samples = min(len(input), _UPSTREAM_STEP) if mask is None else 1

    def forward(self, output: Tensor) -> Tensor:
        check_output("output", output, self.out_shape, self.input)
        with torch.no_grad():
            write_deform_conv(*self.operands, self.window, output, self.samples * _FORWARD_SHARE)
        return writable(output)

    def backward(self, grad_output: Tensor, **outputs: Tensor) -> None:
        """Writes the gradients that have an output, such as `grad_input`."""
        check_type("grad_output", grad_output, self.input.dtype)
        if grad_output.shape != self.out_shape or grad_output.device != self.input.device:
            check_output("grad_output", grad_output, self.out_shape, self.input)
        names = "grad_input", "grad_offset", "grad_mask", "grad_weight"
        for name, operand in zip(names, self.operands):
            if name in outputs and operand is not None:
                check_output(name, outputs[name], operand.shape, operand)
        wanted = [outputs.get(name) for name in names]
        with torch.no_grad():
            write_deform_conv_grads(*self.operands, self.window, grad_output, wanted, self.samples * _BACKWARD_SHARE)


@extension()
def deform_conv_forward(
    input: Tensor,
    weight: Tensor,
    offset: Tensor,
    output: Tensor,
    columns: Any,
    ones: Any,
    kW: int,
    kH: int,
    dW: int,
    dH: int,
    padW: int,
    padH: int,
    dilationW: int,
    dilationH: int,
    group: int,
    deformable_group: int,
    im2col_step: Any,
) -> None:
    sizes = kH, kW, dH, dW, padH, padW, dilationH, dilationW, group, deformable_group
    _Convolution(input, offset, None, weight, _PLAIN, *sizes).forward(output)


@extension()
def deform_conv_backward_input(
    input: Tensor,
    offset: Tensor,
    grad_output: Tensor,
    grad_input: Tensor,
    grad_offset: Tensor,
    weight: Tensor,
    columns: Any,
    kW: int,
    kH: int,
    dW: int,
    dH: int,
    padW: int,
    padH: int,
    dilationW: int,
    dilationH: int,
    group: int,
    deformable_group: int,
    im2col_step: Any,
) -> None:
    sizes = kH, kW, dH, dW, padH, padW, dilationH, dilationW, group, deformable_group
    convolution = _Convolution(input, offset, None, weight, _PLAIN, *sizes)
    convolution.backward(grad_output, grad_input=grad_input, grad_offset=grad_offset)


@extension(weight="grad_weight")
def deform_conv_backward_parameters(
    input: Tensor,
    offset: Tensor,
    grad_output: Tensor,
    grad_weight: Tensor,
    columns: Any,
    ones: Any,
    kW: int,
    kH: int,
    dW: int,
    dH: int,
    padW: int,
    padH: int,
    dilationW: int,
    dilationH: int,
    group: int,
    deformable_group: int,
    scale: float,
    im2col_step: Any,
) -> None:
    sizes = kH, kW, dH, dW, padH, padW, dilationH, dilationW, group, deformable_group
    scale = number("scale", scale)
    # The weights' values play no part in their own gradient.
    _Convolution(input, offset, None, grad_weight, _PLAIN, *sizes).backward(grad_output, grad_weight=grad_weight)
    if scale != 1:
        writable(grad_weight).mul_(scale)


@extension()
def modulated_deform_conv_forward(
    input: Tensor,
    weight: Tensor,
    bias: Tensor,
    ones: Any,
    offset: Tensor,
    mask: Tensor,
    output: Tensor,
    columns: Any,
    kernel_h: int,
    kernel_w: int,
    stride_h: int,
    stride_w: int,
    pad_h: int,
    pad_w: int,
    dilation_h: int,
    dilation_w: int,
    group: int,
    deformable_group: int,
    with_bias: bool,
) -> None:
    sizes = kernel_h, kernel_w, stride_h, stride_w, pad_h, pad_w, dilation_h, dilation_w, group, deformable_group
    convolution = _Convolution(input, offset, mask, weight, _MODULATED, *sizes)
    with_bias = flag("with_bias", with_bias)
    if with_bias:
        check_floats("bias", bias)
        checked_shape("bias", bias, len(weight))
        check_device("bias", bias, input)
    written = convolution.forward(output)
    if with_bias:
        written.add_(bias.detach()[:, None, None])


@extension()
def modulated_deform_conv_backward(
    input: Tensor,
    weight: Tensor,
    bias: Any,
    ones: Any,
    offset: Tensor,
    mask: Tensor,
    columns: Any,
    grad_input: Tensor,
    grad_weight: Tensor,
    grad_bias: Tensor,
    grad_offset: Tensor,
    grad_mask: Tensor,
    grad_output: Tensor,
    kernel_h: int,
    kernel_w: int,
    stride_h: int,
    stride_w: int,
    pad_h: int,
    pad_w: int,
    dilation_h: int,
    dilation_w: int,
    group: int,
    deformable_group: int,
    with_bias: bool,
) -> None:
    sizes = kernel_h, kernel_w, stride_h, stride_w, pad_h, pad_w, dilation_h, dilation_w, group, deformable_group
    convolution = _Convolution(input, offset, mask, weight, _MODULATED, *sizes)
    with_bias = flag("with_bias", with_bias)
    if with_bias:
        # Under autocast, some releases leave the bias in float32.
        check_output("grad_bias", grad_bias, weight.shape[:1], input, input.dtype, torch.float32)
    convolution.backward(
        grad_output, grad_input=grad_input, grad_offset=grad_offset, grad_mask=grad_mask, grad_weight=grad_weight
    )
    if with_bias:
        wide = torch.promote_types(input.dtype, torch.float32)
        writable(grad_bias).copy_(grad_output.detach().sum((0, 2, 3), dtype=wide))
