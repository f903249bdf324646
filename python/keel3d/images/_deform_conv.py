"""Deformable convolution. The core samples the image into columns, and torch multiplies them by the weights.

A forward pass in a half type is one kernel, where the GPU and the groups allow.
"""

from __future__ import annotations

import functools
import itertools
import math
from typing import Any, Iterator

import torch
from torch import Tensor

from .. import _core
from .._runtime.arguments import Sizes
from .._runtime.autograd import Function, last_derivative
from .._runtime.host import check_memory
from .._runtime.op import op
from .._runtime.reals import HALVES, read_as, summed_in, written_as
from .._runtime.torch_versions import autocast_dtype, refuse_if_deterministic, without_autocast
from ._window import check_beside, check_one_type, checked_window, out_shape

# The columns are several times the image's size, so a batch goes in parts with about this many values.
_COLUMNS_ON_A_GPU = 2**28
_COLUMNS_ON_A_CPU = 2**23
# Smaller parts than these would save little memory. They leave a GPU waiting, and a CPU working out taps again.
_FEW_COLUMNS = {"cuda": 2**22, "cpu": 2**26}
# To hold less than a sample's columns, the channels go in slices. More slices let one product take more samples.
_SLICES_OF_OUTPUT = 4
_SLICES_OF_GRADS = 2
# Up to here each group gets a product of its own. It then goes straight to the output, and for the weights' gradient
# cuBLAS splits its long inner axis among its cores.
_FEW_GROUPS = 8
_OPERANDS = "Tensor input, Tensor offset, Tensor? mask, Tensor weight, SymInt[] window"


def _widened(tensor: Tensor) -> Tensor:
    """A CPU's products of half types are slow, or missing."""
    return tensor if tensor.is_cuda else tensor.to(read_as(tensor))


class _Parts:
    """The work as parts of the batch by slices of the channels, each with the columns of about `samples` at most."""

    def __init__(
        self,
        input: Tensor,
        offset: Tensor,
        mask: Tensor | None,
        weight: Tensor,
        window: list[int],
        samples: float,
        is_forward: bool,
    ) -> None:
        check_memory("weight", weight)
        (batch, channels), (_, planes, rows, columns) = input.shape[:2], offset.shape
        out_channels, in_group, *kernel = weight.shape
        groups, taps = channels // in_group, math.prod(kernel)
        in_sample = channels * taps * rows * columns
        samples = max(samples, _FEW_COLUMNS["cuda" if input.is_cuda else "cpu"] / in_sample)
        # A slice has its share of each run of channels that are in one group of both kinds, so it keeps the groups.
        self.run = math.gcd(in_group, channels * 2 * taps // planes)
        may_fuse = is_forward and input.is_cuda and input.dtype in HALVES
        self.is_fused = may_fuse and _core.deform_conv_is_fused(input.get_device(), input.dtype, self.run)
        if self.is_fused:
            # It holds only a copy of the image.
            samples = max(1, samples * in_sample / (channels * max(1, input.shape[2] * input.shape[3])))
        self._slices = math.gcd(self.run, _SLICES_OF_OUTPUT if is_forward else _SLICES_OF_GRADS) if samples < 1 else 1
        samples = min(samples, (_COLUMNS_ON_A_GPU if input.is_cuda else _COLUMNS_ON_A_CPU) / in_sample)
        step = max(1, int(samples * self._slices))
        self._step = math.ceil(batch / math.ceil(batch / step)) if batch else 1
        self._operands = self.sliced(input), offset, mask
        self._window = (kernel, window[:2], window[2:4], window[4:]), groups
        # [slices, groups, out channels of a group, taps * a slice's channels of a group].
        self.matrices = self.sliced(_widened(weight)).reshape(self._slices, groups, out_channels // groups, -1)
        if is_forward and self._slices > 1:
            # cuBLAS multiplies shallow matrices faster if they are stored by columns.
            self.matrices = self.matrices.transpose(2, 3).contiguous().transpose(2, 3)

    def sliced(self, tensor: Tensor) -> Tensor:
        """A view of [n, channels, height, width] as [slices, n, height, width, runs, a slice's channels of a run]."""
        count, channels, height, width = tensor.shape
        runs = tensor.view(count, channels // self.run, self._slices, self.run // self._slices, height, width)
        return runs.permute(2, 0, 4, 5, 1, 3)

    def __iter__(self) -> Iterator[tuple[slice, Iterator[Any]]]:
        """Each part of the batch, and what the core needs to sample each of its slices."""
        (images, offset, mask), step = self._operands, self._step
        # One `split` takes less time than indexing for each part.
        masks = itertools.repeat(None) if mask is None else mask.split(step)
        for first, own in zip(range(0, len(offset), step), zip(images.split(step, 1), offset.split(step), masks)):
            yield slice(first, first + step), self._samplings(*own)

    def _samplings(self, images: Tensor, offset: Tensor, mask: Tensor | None) -> Iterator[Any]:
        moves = _widened(offset), None if mask is None else _widened(mask)
        for image in images.unbind():
            # The core transposes faster than torch on a GPU, and slower on a CPU.
            yield (image if image.is_cuda else _widened(image).contiguous()).flatten(3), *moves, *self._window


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
    parts = _Parts(input, offset, mask, weight, window, samples, is_forward=True)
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
    parts = _Parts(input, offset, mask, weight, window, samples, is_forward=False)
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
            own = _widened(grad[part]).transpose(0, 1).reshape(shape)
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
