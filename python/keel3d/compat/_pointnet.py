"""What OpenPCDet's compiled modules share. Their callers allocate the outputs."""

from __future__ import annotations

import torch
from torch import Tensor

# How far outside a box's sides a point still counts as inside.
MARGIN = 1e-5


def write(argument: str, out: Tensor, values: Tensor) -> None:
    if out.numel() != values.numel():
        raise ValueError(f"{argument}: expected shape {list(values.shape)}, got {list(out.shape)}")
    out.detach().copy_(values.reshape(out.shape))


def equal_counts(batch: int, count: int) -> Tensor:
    return torch.full((batch,), count, dtype=torch.int32)


def stacked(points: Tensor) -> tuple[Tensor, Tensor]:
    """From [batch, n, 3] to the stacked layout."""
    return points.flatten(0, 1), equal_counts(*points.shape[:2])


def _check_rows(argument: str, rows: Tensor, limits: Tensor | int) -> Tensor:
    is_outside = (rows < 0) | (rows >= limits)
    if is_outside.any():
        raise ValueError(f"{argument}: expected rows of the points' own sample, got {int(rows[is_outside][0])}")
    return rows.long()


def in_stack(argument: str, rows: Tensor, row_counts: Tensor, counts: Tensor) -> Tensor:
    """From [m, k] rows within each sample to rows of the stack."""
    starts, sizes = (
        (per_sample.long().repeat_interleave(row_counts.long())[:, None])
        for per_sample in (counts.cumsum(0) - counts, counts)
    )
    return _check_rows(argument, rows, sizes) + starts


def take(features: Tensor, rows: Tensor) -> Tensor:
    """[n, channels] and any shape of rows give [*shape, channels]."""
    return features.detach()[_check_rows("idx", rows, len(features))]


def add_back(out: Tensor, rows: Tensor, values: Tensor) -> None:
    """The transpose of `take`."""
    out.detach().index_add_(0, _check_rows("idx", rows, len(out)).flatten(), values.detach().flatten(0, -2))
