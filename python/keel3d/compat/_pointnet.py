"""What OpenPCDet's compiled modules share. Their callers allocate the outputs."""

from __future__ import annotations

from torch import Tensor


def write(argument: str, out: Tensor, values: Tensor) -> None:
    if out.numel() != values.numel():
        raise ValueError(f"{argument}: expected shape {list(values.shape)}, got {list(out.shape)}")
    out.detach().copy_(values.reshape(out.shape))


def check_rows(argument: str, rows: Tensor, limits: Tensor | int) -> Tensor:
    """torch's own check would end a GPU's context."""
    is_outside = (rows < 0) | (rows >= limits)
    if is_outside.any():
        raise ValueError(f"{argument}: expected rows of the points' own sample, got {int(rows[is_outside][0])}")
    return rows.long()


def take(features: Tensor, rows: Tensor) -> Tensor:
    """[n, channels] and any shape of checked rows give [*shape, channels]."""
    return features.detach().index_select(0, rows.flatten()).view(*rows.shape, features.shape[1])


def add_back(out: Tensor, rows: Tensor, values: Tensor) -> None:
    """The transpose of `take`."""
    out.detach().index_add_(0, rows.flatten(), values.detach().flatten(0, -2))
