"""RoI align. It is linear in the image, so its two directions are each other's gradient."""

from __future__ import annotations

from typing import Any, NamedTuple

from torch import Tensor

from .. import _core
from .._runtime.arguments import Sizes, flag, positive, within
from .._runtime.autograd import Function
from .._runtime.op import op
from .._runtime.reals import converted, read_as, readable, summed_in, written_as
from .._runtime.torch_versions import refuse_if_deterministic
from ._window import check_beside, checked_pair

_MOST_SAMPLES = 1024


class Binning(NamedTuple):
    scale: float
    samples: int
    aligned: bool


def checked_binning(scale: Any, samples: Any, aligned: Any) -> Binning:
    return Binning(positive("scale", scale), within("samples", samples, 0, _MOST_SAMPLES), flag("aligned", aligned))


def write_bins(input: Tensor, rois: Tensor, binning: Binning, out: Tensor) -> None:
    """No tracer may be at work, as none would see this."""
    with written_as(out, read_as(input)) as bins:
        _core.roi_align(readable("input", input), converted("rois", rois, summed_in(input)), binning, bins)


def add_bins_back(grad: Tensor, rois: Tensor, binning: Binning, out: Tensor) -> None:
    """As `write_bins`."""
    if grad.is_cuda:
        refuse_if_deterministic("The gradient of keel3d's RoI align")
    with written_as(out, summed_in(grad)) as sums:
        _core.roi_align_grad(readable("grad", grad), converted("rois", rois, summed_in(grad)), binning, sums)


@op(
    "roi_align(Tensor values, Tensor rois, SymInt[] shape, Binning binning, bool goes_back) -> Tensor",
    fake=lambda values, rois, shape, binning, goes_back: values.new_empty(shape),
    records=[Binning],
)
def _align(values: Tensor, rois: Tensor, shape: list[int], binning: Binning, goes_back: bool) -> Tensor:
    out = values.new_zeros(shape) if goes_back else values.new_empty(shape)
    (add_bins_back if goes_back else write_bins)(values, rois, binning, out)
    return out


class _RoiAlign(Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, rois: Tensor, shape: list[int], binning: Binning, goes_back: bool) -> Tensor:
        ctx.save_for_backward(rois)
        ctx.way_back = list(values.shape), binning, not goes_back
        return _align(values, rois, shape, binning, goes_back)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        return _RoiAlign.apply(grad, *ctx.saved_tensors, *ctx.way_back), None, None, None, None


def roi_align(
    input: Tensor, rois: Tensor, size: Sizes, scale: float = 1.0, samples: int = 0, aligned: bool = True
) -> Tensor:
    """[boxes, channels, *size]: the mean of a grid of bilinear samples in each bin. The boxes get no gradient.

    Args:
        input: [batch, channels, height, width].
        rois: [boxes, 5], the number of an image and x1, y1, x2, y2.
        size: The rows and columns of bins.
        scale: From the boxes' coordinates to pixels.
        samples: Along each axis of a bin. With 0, as many as it has pixels, rounded up.
        aligned: Whether a pixel's centre is at 0.5. Otherwise it is at 0, and a box is at least a pixel wide.
    """
    check_beside("input", input, input)
    check_beside("rois", rois, input, axes=2)
    if rois.shape[1] != 5:
        raise ValueError(f"rois: expected shape [boxes, 5], got {list(rois.shape)}")
    shape = [rois.shape[0], input.shape[1], *checked_pair("size", size, 1)]
    out: Tensor = _RoiAlign.apply(input, rois.detach(), shape, checked_binning(scale, samples, aligned), False)
    return out
