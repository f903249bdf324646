"""OpenPCDet's rotated overlaps and NMS."""

from __future__ import annotations

import torch
from torch import Tensor

from keel3d._runtime.tracing import is_watched
from keel3d.boxes import iou_bev, nms, overlap_bev
from keel3d.boxes._internal import bev_overlaps_into
from keel3d.compat._dropins._arguments import (
    check_floats,
    check_output,
    checked_shape,
    extension,
    traceable_extension,
    write,
)

_CPU = torch.device("cpu")


def _write_pairwise(a: Tensor, b: Tensor, as_iou: bool, out: Tensor) -> None:
    # A copy of the result would take as long as computing it.
    if not is_watched() and out.dtype == torch.float32 and out.is_contiguous():
        bev_overlaps_into(a, b, as_iou, out)
    else:
        write("out", out, (iou_bev if as_iou else overlap_bev)(a, b), torch.float32, a.dtype)


def _write_aligned(out: Tensor, values: Tensor, a: Tensor) -> None:
    """OpenPCDet allocates a column. A vector means the same."""
    write("out", out, values if out.ndim == 1 else values[:, None], torch.float32, a.dtype)


@traceable_extension()
def boxes_overlap_bev_gpu(a: Tensor, b: Tensor, out: Tensor) -> None:
    _write_pairwise(a, b, False, out)


@traceable_extension()
def boxes_iou_bev_gpu(a: Tensor, b: Tensor, out: Tensor) -> None:
    _write_pairwise(a, b, True, out)


@traceable_extension()
def boxes_aligned_overlap_bev_gpu(a: Tensor, b: Tensor, out: Tensor) -> None:
    _write_aligned(out, overlap_bev(a, b, aligned=True), a)


@traceable_extension()
def boxes_aligned_iou_bev_cpu(a: Tensor, b: Tensor, out: Tensor) -> None:
    _write_aligned(out, iou_bev(a, b, aligned=True), a)


boxes_iou_bev_cpu = boxes_iou_bev_gpu
paired_boxes_overlap_bev_gpu = boxes_aligned_overlap_bev_gpu


@extension(threshold="thresh")
def nms_gpu(boxes: Tensor, keep: Tensor, thresh: float) -> int:
    """The boxes are best first. `keep` is on the CPU even where they are not, and is int32 in some forks."""
    kept = nms(boxes, None, thresh)
    check_output("keep", keep, boxes.shape[:1], keep if keep.device == _CPU else boxes, torch.int64, torch.int32)
    count: int = kept.shape[0]
    keep[:count].copy_(kept)
    return count


@extension()
def nms_normal_gpu(boxes: Tensor, keep: Tensor, thresh: float) -> int:
    checked_shape("boxes", boxes, "N", 7)
    check_floats("boxes", boxes)
    upright = boxes.detach().clone()
    upright[:, 6] = 0
    return nms_gpu(upright, keep, thresh)
