"""The 2.x functions on lists of pairs. Filters are [out, *kernel, in]."""

from __future__ import annotations

from typing import Any, Iterator, Sequence

from torch import Tensor

from keel3d import sparse
from keel3d._runtime.arguments import LARGEST_SIZE, Sizes, flag, integers, per_axis, within
from keel3d._runtime.torch_versions import check_readable
from keel3d.compat._dropins import _pairs
from keel3d.compat._dropins._errors import naming

from ..core import ConvAlgo as ConvAlgo
from . import _layouts


def _by_axis(input_size: Sequence[int], **window: Sizes) -> Iterator[tuple[int, ...]]:
    sizes = integers("input_size", input_size)
    return zip(sizes, *(per_axis(argument, value, len(sizes)) for argument, value in window.items()))


def get_conv_output_size(
    input_size: Sequence[int], kernel_size: Sizes, stride: Sizes, padding: Sizes, dilation: Sizes
) -> list[int]:
    """A kernel size of -1 covers its whole axis."""
    axes = _by_axis(input_size, kernel_size=kernel_size, stride=stride, padding=padding, dilation=dilation)
    return [
        1
        if kernel == -1
        else (size + 2 * pad - spacing * (kernel - 1) - 1) // within("stride", step, 1, LARGEST_SIZE) + 1
        for size, kernel, step, pad, spacing in axes
    ]


def get_deconv_output_size(
    input_size: Sequence[int], kernel_size: Sizes, stride: Sizes, padding: Sizes, dilation: Sizes, output_padding: Sizes
) -> list[int]:
    """Upstream leaves the dilation out."""
    axes = _by_axis(input_size, kernel_size=kernel_size, stride=stride, padding=padding, output_padding=output_padding)
    return [
        (size - 1) * step - 2 * pad + within("kernel_size", kernel, 1, LARGEST_SIZE) + extra
        for size, kernel, step, pad, extra in axes
    ]


def get_indice_pairs(
    indices: Tensor,
    batch_size: int,
    spatial_shape: Sequence[int],
    algo: ConvAlgo,
    ksize: Sizes,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    out_padding: Sizes,
    subm: bool = False,
    transpose: bool = False,
    num_out_act_bound: int = -1,
) -> tuple[Tensor, Tensor, Tensor]:
    """The output's indices, the pairs, and each tap's count. `num_out_act_bound` only sizes upstream's buffers."""
    sites = sparse.Sites(indices, spatial_shape, batch_size)
    with naming(kernel_size="ksize", output_padding="out_padding"):
        if flag("subm", subm):
            kernel_map = sparse.submanifold_map(sites, ksize, dilation)
        elif flag("transpose", transpose):
            shape = get_deconv_output_size(sites.spatial_shape, ksize, stride, padding, dilation, out_padding)
            kernel_map = sparse.transposed_map(sites, ksize, stride, padding, dilation, output_shape=shape)
        else:
            kernel_map = sparse.strided_map(sites, ksize, stride, padding, dilation)
    pairs, counts = _pairs.pairs_of(kernel_map)
    return kernel_map.output.indices, pairs, counts


def indice_conv(
    features: Tensor,
    filters: Tensor,
    indice_pairs: Tensor,
    indice_pair_num: Tensor,
    num_activate_out: int,
    inverse: bool = False,
    subm: bool = False,
    algo: Any = None,
    timer: Any = None,
    bias: Tensor | None = None,
) -> Tensor:
    matrices = _layouts.matrices_of(filters, _layouts.KRSC)
    out = _pairs.conv(features, matrices, indice_pairs, indice_pair_num, num_activate_out, flag("inverse", inverse))
    if bias is None:
        return out
    check_readable("bias", bias)
    if bias.shape != out.shape[1:] or bias.device != out.device:
        raise ValueError(
            f"bias: expected shape [{out.shape[1]}] on {out.device}, got {list(bias.shape)} on {bias.device}"
        )
    return out + bias.to(out.dtype)


def indice_maxpool(features: Tensor, indice_pairs: Tensor, indice_pair_num: Tensor, num_activate_out: int) -> Tensor:
    return _pairs.max_pool(features, indice_pairs, indice_pair_num, num_activate_out)
