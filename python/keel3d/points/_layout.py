"""Turns both layouts into the stack that the core takes."""

from __future__ import annotations

import contextlib
from typing import Any, NamedTuple, Sequence

from .. import _core
from .._runtime.arguments import integers, shape_of
from .._runtime.host import check_before_reshape, check_memory, is_tensor
from .._runtime.op import untraceable

_COUNTS = {"centres": "centre_counts", "boxes": "box_counts"}


class Stack(NamedTuple):
    """The samples' rows, one after another, and how many each has."""

    rows: Any
    counts: Sequence[int]


def read_counts(argument: str, counts: Any) -> Sequence[int]:
    """A tensor is read in one piece, so a GPU is waited for once. The caller must then be `untraceable`."""
    if not is_tensor(counts):
        return integers(argument, counts)
    # The usual kind takes the core half of torch's time, and the GPU is idle meanwhile. Errors are worded below.
    try:
        return _core.read_counts((counts,))[0]
    except (TypeError, ValueError):
        check_memory(argument, counts)
    values = counts.tolist()
    if type(values) is not list or (values and type(values[0]) is not int):
        got = f"{counts.dtype} of shape {list(counts.shape)}"
        raise TypeError(f"{argument}: expected a sequence of integers, got {got}")
    return values


def read_each_counts(**lists: Any) -> Sequence[Sequence[int]]:
    """`read_counts` of several, with one wait for all that are of the usual kind."""
    if all(map(is_tensor, lists.values())):
        with contextlib.suppress(TypeError, ValueError):
            return _core.read_counts(tuple(lists.values()))
    return [read_counts(argument, counts) for argument, counts in lists.items()]


_read_counts_outside_graphs = untraceable(read_counts)


def counts_of(argument: str, counts: Any) -> Sequence[int]:
    return _read_counts_outside_graphs(argument, counts) if is_tensor(counts) else integers(argument, counts)


def is_batched(points: Any) -> bool:
    return len(shape_of("points", points)) == 3


def stacked(argument: str, rows: Any, counts: Any = None) -> Stack:
    shape = shape_of(argument, rows)
    name = _COUNTS.get(argument, "counts")
    if len(shape) not in (2, 3):
        raise ValueError(f"{argument}: expected two axes, or three for a batch, got shape {list(shape)}")
    if len(shape) == 2:
        return Stack(rows, shape[:1] if counts is None else counts_of(name, counts))
    if counts is not None:
        raise ValueError(f"{name}: expected None, as the {argument} are a batch of shape {list(shape)}, got {counts}")
    if is_tensor(rows):
        check_before_reshape(argument, rows)
    return Stack(rows.reshape(shape[0] * shape[1], shape[2]), shape[1:2] * shape[0])


def stacked_like(points: Any, argument: str, rows: Any, counts: Any) -> Stack:
    shape = shape_of(argument, rows)
    if len(shape) != points.ndim:
        raise ValueError(f"{argument}: expected {points.ndim} axes, as the points have, got shape {list(shape)}")
    if len(shape) == 3 and shape[0] != points.shape[0]:
        raise ValueError(f"{argument}: expected {points.shape[0]} samples, as the points have, got shape {list(shape)}")
    return stacked(argument, rows, counts)


def new_ints(like: Any, *shape: int) -> Any:
    """An empty int32 tensor, for an op's fake."""
    return like.new_empty(shape).int()
