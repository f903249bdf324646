"""Cuts a deformable convolution into parts whose columns take little memory."""

from __future__ import annotations

import itertools
import math
from typing import Any, Iterator

from torch import Tensor

from .. import _core
from .._runtime.host import check_memory
from .._runtime.reals import HALVES, read_as

# The columns are several times the image's size, so a batch goes in parts with about this many values.
_COLUMNS_ON_A_GPU = 2**28
_COLUMNS_ON_A_CPU = 2**23
# Smaller parts than these would save little memory. They leave a GPU waiting, and a CPU working out taps again.
_FEW_COLUMNS = {"cuda": 2**22, "cpu": 2**26}
# To hold less than a sample's columns, the channels go in slices. More slices let one product take more samples.
_SLICES_OF_OUTPUT = 4
_SLICES_OF_GRADS = 2


def widened(tensor: Tensor) -> Tensor:
    """A CPU's products of half types are slow, or missing."""
    return tensor if tensor.is_cuda else tensor.to(read_as(tensor))


class Parts:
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
        self.matrices = self.sliced(widened(weight)).reshape(self._slices, groups, out_channels // groups, -1)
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
        moves = widened(offset), None if mask is None else widened(mask)
        for image in images.unbind():
            # The core transposes faster than torch on a GPU, and slower on a CPU.
            yield (image if image.is_cuda else widened(image).contiguous()).flatten(3), *moves, *self._window
