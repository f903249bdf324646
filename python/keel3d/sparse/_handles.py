"""Lets a compiled graph carry a map: as a small host tensor whose memory keeps the map alive."""

from __future__ import annotations

import itertools
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch import Tensor

from .. import _core


class _Holder(np.ndarray):
    pairs: _core.Map


class Traced(NamedTuple):
    """Stands for a map while torch traces. The sites' indices give the numbers of rows."""

    handle: Tensor
    input: Tensor
    output: Tensor
    taps: int


_holders: WeakValueDictionary[int, _Holder] = WeakValueDictionary()
_numbers = itertools.count()


def handle_of(pairs: _core.Map) -> Tensor:
    number = next(_numbers)
    holder = _holders[number] = np.array([number]).view(_Holder)
    holder.pairs = pairs
    return torch.from_numpy(holder)


def map_of(handle: Tensor) -> _core.Map:
    return _holders[int(handle)].pairs
