"""Lets a graph carry a map: as a small host tensor whose memory keeps the map alive."""

from __future__ import annotations

import itertools
import os
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch import Tensor

from .. import _core
from .._runtime.tracing import is_last_backward


class _Holder(np.ndarray):
    map: _core.Map


class Pairs(NamedTuple):
    """A map as the ops take it."""

    handle: Tensor
    input_rows: int
    output_rows: int
    taps: int


_holders: WeakValueDictionary[int, _Holder] = WeakValueDictionary()
# From a random start, so that a graph saved by another process finds no map of this one.
_numbers = itertools.count(int.from_bytes(os.urandom(7), "little"))


def handle_of(core_map: _core.Map) -> Tensor:
    number = next(_numbers)
    holder = _holders[number] = np.array([number], np.int64).view(_Holder)
    holder.map = core_map
    return torch.from_numpy(holder)


def map_of(pairs: Pairs) -> _core.Map:
    try:
        return _holders[pairs.handle.item()].map  # type: ignore[index]
    except KeyError:
        raise RuntimeError(
            "keel3d cannot find the KernelMap that this graph was traced with. "
            "Such a graph works in the process that traced it, while the map is alive"
        ) from None


def take_pairs(ctx: Any) -> Pairs:
    """For a backward pass. It frees the map along with the saved tensors, or a loss that is kept would hold the map.

    The handle cannot be one of those tensors, since a hook that offloads them keeps only a copy.
    """
    pairs: Pairs = ctx.pairs
    if is_last_backward():
        ctx.pairs = None
    return pairs
