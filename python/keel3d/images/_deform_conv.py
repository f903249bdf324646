"""Deformable convolution. The core samples the image into columns, and torch multiplies them by the weights.

A forward pass in a half type is one kernel, where the GPU and the groups allow.
"""

from __future__ import annotations

import functools
import itertools
import math
from typing import Any

import torch
from torch import Tensor

from .. import _core
from .._runtime.arguments import Sizes
from .._runtime.autograd import Function, last_derivative
from .._runtime.op import op
from .._runtime.reals import summed_in, written_as
from .._runtime.torch_versions import autocast_dtype, refuse_if_deterministic, without_autocast
from ._parts import Parts, widened
from ._window import check_beside, check_one_type, checked_window, out_shape

# Up to here each group gets a product of its own. It then goes straight to the output, and for the weights' gradient
# cuBLAS splits its long inner axis among its cores.
_FEW_GROUPS = 8
_OPERANDS = "Tensor input, Tensor offset, Tensor? mask, Tensor weight, SymInt[] window"


def _multiply(matrices: Tensor, columns: Tensor, out: Tensor, adds: bool) -> None:
    """Into [samples, groups, out channels of a group, pixels]."""
    samples, groups, _, pixels = out.shape
    if groups > _FEW_GROUPS:
        products = torch.bmm(matrices, columns.transpose(1, 2)).view(groups, -1, samples, pixels)
        (out.add_ if adds else out.copy_)(products.permute(2, 0, 1, 3))
        return
    if samples == 1:
        factors = [(matrices, columns, out[0])]
    elif groups == 1:
        # As below, in less of the host's time.
        factors = [(matrices.expand(samples, -1, -1), columns.view(samples, pixels, -1), out[:, 0])]
    else:
        by_group = zip(matrices, columns.view(groups, samples, pixels, -1), out.unbind(1))
        factors = [(matrix.expand(samples, -1, -1), own, product) for matrix, own, product in by_group]
    for left, right, product in factors:
        if adds:
            product.baddbmm_(left, right.transpose(1, 2))
        else:
            torch.bmm(left, right.transpose(1, 2), out=product)


def write_deform_conv(
    input: Tensor,
    offset: Tensor,
    mask: Tensor | None,
    weight: Tensor,
    window: list[int],
    out: Tensor,
    samples: float = math.inf,
) -> None:
    """For arguments of one type that `checked_window` has passed. Autograd must be off, and no tracer at work.

    It holds the columns of about `samples` samples at most, which may be a fraction.
    """
    parts = Parts(input, offset, mask, weight, window, samples, is_forward=True)
    with without_autocast(input), written_as(out, parts.matrices.dtype) as products:
        products = products.view(len(out), *parts.matrices.shape[1:3], out.shape[2] * out.shape[3])
        matrices = parts.matrices.unbind()
        for part, samplings in parts:
            own = products[part]
            for place, sampling in enumerate(samplings):
                if parts.is_fused:
                    _core.deform_conv(sampling, matrices[place], parts.run, own)
                else:
                    _multiply(matrices[place], _core.deform_columns(sampling), own, place > 0)


def _empty_out(input: Tensor, offset: Tensor, mask: Tensor | None, weight: Tensor, window: list[int]) -> Tensor:
    return input.new_empty(out_shape(offset, weight))


@op(f"deform_conv({_OPERANDS}) -> Tensor", fake=_empty_out)
def _deform_conv(input: Tensor, offset: Tensor, mask: Tensor | None, weight: Tensor, window: list[int]) -> Tensor:
    out = _empty_out(input, offset, mask, weight, window)
    write_deform_conv(input, offset, mask, weight, window, out)
    return out


def _add_matrices_grad(grad: Tensor, columns: Tensor, sums: Tensor) -> None:
    if len(grad) > _FEW_GROUPS:
        sums += torch.bmm(grad, columns)
        return
    for of_group, own, total in zip(grad.unbind(), columns.unbind(), sums.unbind()):
        if total.dtype == own.dtype:
            total.addmm_(of_group, own)
        else:
            total.add_(torch.mm(of_group, own))


def write_deform_conv_grads(
    input: Tensor,
    offset: Tensor,
    mask: Tensor | None,
    weight: Tensor,
    window: list[int],
    grad: Tensor,
    outputs: list[Tensor | None],
    samples: float = math.inf,
) -> None:
    """In those of the first four arguments that have an output. The columns are made again, so that none are kept."""
    of_input, of_offset, of_mask, of_weight = outputs
    if of_input is not None and input.is_cuda:
        refuse_if_deterministic("The gradient of keel3d's deformable convolution in its input")
    parts = Parts(input, offset, mask, weight, window, samples, is_forward=False)
    matrices, wants_image, wants_columns = parts.matrices, of_input is not None, of_weight is not None
    of_matrices = matrices.new_zeros(matrices.shape if wants_columns else len(matrices), dtype=summed_in(input))
    of_images = None if of_input is None else parts.sliced(of_input)
    # Each with its axes as the slopes have them, and its own of their three values.
    of_moves = [
        (out.view(len(out), out.shape[1] // count, count, *out.shape[2:]).permute(0, 3, 4, 1, 2), first, count)
        for out, first, count in [(of_offset, 0, 2), (of_mask, 2, 1)]
        if out is not None
    ]

    def take_slice(own: Tensor, sampling: Any, matrix: Tensor, of_matrix: Tensor, of_image: Any) -> Any:
        """Returns its slopes. All else that it makes is as large as the image or more, and goes with it."""
        if wants_image or of_moves:
            columns = torch.bmm(own.transpose(1, 2), matrix)
            image, slopes = _core.deform_columns_grads(sampling, columns, wants_image, wants_columns)
            if image is not None:
                of_image.copy_(image.view_as(of_image))
        else:
            columns, slopes = _core.deform_columns(sampling), None
        if wants_columns:
            _add_matrices_grad(own, columns, of_matrix)
        return slopes

    by_slice, shape = (matrices.unbind(), of_matrices.unbind()), (*matrices.shape[1:3], -1)
    with without_autocast(input):
        for part, samplings in parts:
            own = widened(grad[part]).transpose(0, 1).reshape(shape)
            images = itertools.repeat(None) if of_images is None else of_images[:, part].unbind()
            slopes = [take_slice(own, *of_slice) for of_slice in zip(samplings, *by_slice, images)]
            if of_moves:
                total = functools.reduce(Tensor.add_, slopes)
                for out, first, count in of_moves:
                    out[part] = total.narrow(4, first, count)
    if of_weight is not None:
        out = parts.sliced(of_weight)
        out.copy_(of_matrices.view(out.shape))


def _empty_grads(
    input: Tensor, offset: Tensor, mask: Tensor | None, weight: Tensor, window: Any, grad: Any, wanted: list[bool]
) -> tuple[Tensor, ...]:
    """Those that are not wanted have no elements."""
    tensors = input, offset, mask, weight
    return tuple(input.new_empty(x.shape if x is not None and wants else 0) for x, wants in zip(tensors, wanted))


@op(
    f"deform_conv_grads({_OPERANDS}, Tensor grad, bool[] wanted) -> (Tensor, Tensor, Tensor, Tensor)", fake=_empty_grads
)
def _grads(
    input: Tensor,
    offset: Tensor,
    mask: Tensor | None,
    weight: Tensor,
    window: list[int],
    grad: Tensor,
    wanted: list[bool],
) -> tuple[Tensor, ...]:
    grads = _empty_grads(input, offset, mask, weight, window, grad, wanted)
    outputs = [one if wants else None for one, wants in zip(grads, wanted)]
    write_deform_conv_grads(input, offset, mask, weight, window, grad, outputs)
    return grads


class _DeformConv(Function):
    @staticmethod
    def forward(
        ctx: Any, input: Tensor, offset: Tensor, mask: Tensor | None, weight: Tensor, window: list[int]
    ) -> Tensor:
        ctx.save_for_backward(input, offset, mask, weight)
        ctx.window = window
        return _deform_conv(input, offset, mask, weight, window)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        input, offset, mask, weight = ctx.saved_tensors
        wanted = list(ctx.needs_input_grad[:4])
        grads = last_derivative(
            "keel3d's deformable convolution has no second derivative",
            lambda: _grads(input, offset, mask, weight, ctx.window, grad, wanted),
            grad,
            input,
            offset,
            mask,
            weight,
        )
        return (*(one if wants else None for one, wants in zip(grads, wanted)), None)


def _cast(tensor: Any, dtype: torch.dtype) -> Any:
    """As autocast does."""
    return tensor if tensor is None or tensor.dtype == torch.float64 else tensor.to(dtype)


def deform_conv2d(
    input: Tensor,
    offset: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    mask: Tensor | None = None,
) -> Tensor:
    """A convolution whose taps are each moved by an offset, and scaled by a mask if there is one.

    Args:
        input: [batch, channels, height, width].
        offset: [batch, offset groups * taps * 2, out height, out width], in pixels. Taps go by rows, and y before x.
        weight: [out channels, channels / groups, kernel height, kernel width].
        mask: [batch, offset groups * taps, out height, out width].
    """
    window = checked_window(input, offset, mask, weight, stride, padding, dilation)
    if bias is not None:
        check_beside("bias", bias, input, axes=1)
        if len(bias) != len(weight):
            raise ValueError(f"bias: expected shape [{len(weight)}], got {list(bias.shape)}")
    dtype = autocast_dtype(input)
    if dtype is not None:
        input, offset, mask, weight, bias = [_cast(tensor, dtype) for tensor in (input, offset, mask, weight, bias)]
    check_one_type(input=input, offset=offset, mask=mask, weight=weight, bias=bias)
    out: Tensor = _DeformConv.apply(input, offset, mask, weight, window)
    return out if bias is None else out + bias[:, None, None]
