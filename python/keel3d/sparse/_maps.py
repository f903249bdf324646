from __future__ import annotations

import math
from functools import partial
from operator import methodcaller
from typing import Any, Callable, Sequence
from weakref import WeakValueDictionary

import torch

from .. import _core
from .._runtime.arguments import Sizes, integer, integers, per_axis
from .._runtime.op import untraceable
from .._runtime.torch_versions import check_tensor
from .._runtime.tracing import is_compiling
from ._handles import Pairs, handle_of


class Sites:
    """The active cells of a batch of grids.

    Args:
        indices: [rows, 1 + axes] int32, in any order: the sample, then a coordinate for each axis.
        spatial_shape: The size of each of one to four axes.
        batch_size: The number of samples. A sample may have no sites.
    """

    _checked_state: object = None

    def __init__(self, indices: torch.Tensor, spatial_shape: Sequence[int], batch_size: int) -> None:
        check_tensor("indices", indices)
        self.indices = indices
        self.spatial_shape = integers("spatial_shape", spatial_shape)
        self.batch_size = integer("batch_size", batch_size)

    def __len__(self) -> int:
        return self.indices.shape[0]

    def __repr__(self) -> str:
        return f"Sites({len(self)} rows, spatial_shape={self.spatial_shape}, batch_size={self.batch_size})"

    @property
    def _grid(self) -> tuple[int, tuple[int, ...]]:
        return self.batch_size, self.spatial_shape


class CheckedSites(Sites):
    """Those whose rows are known to be distinct and inside the grid, and which no caller was given to change."""


class KernelMap:
    """Which input row lies under each tap of each output row. The `*_map` functions and `Coordinates.map_to` make one.

    Attributes:
        input: The sites that it reads.
        output: The sites that it gives.
        kernel_size: The kernel's size along each axis.
    """

    input: Sites
    output: Sites
    kernel_size: tuple[int, ...]
    _map: _core.Map
    _pairs: Pairs
    _first_rows: torch.Tensor | None
    _rebuild: Callable[[], KernelMap]
    # The state in which building this map found its input's rows distinct and inside the grid.
    _checked_state: object = None

    def __init__(self) -> None:
        raise TypeError("a KernelMap comes from submanifold_map, strided_map or transposed_map")

    @untraceable
    def reversed(self) -> KernelMap:
        """The same pairs through the same taps, from the output back to the input: an inverse convolution's map."""
        is_known = self.input is self.output or _is_checked(self.input)
        first_rows = self._first_rows if is_known else _core.first_rows(self.input.indices, self.input._grid)
        rebuild = partial(methodcaller("reversed"), self)
        return new_map(self.output, self.input, self.kernel_size, self._map.reversed(), first_rows, rebuild)

    def __repr__(self) -> str:
        return f"KernelMap({len(self.input)} rows to {len(self.output)}, kernel_size={self.kernel_size})"

    def __deepcopy__(self, memo: dict[int, Any]) -> KernelMap:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # Kernels trust a map's tables, so those are never read from a file.
        return self._rebuild, ()


def new_map(
    source: Sites,
    target: Sites,
    kernel_size: tuple[int, ...],
    core_map: _core.Map,
    first_rows: torch.Tensor | None,
    rebuild: Callable[[], KernelMap],
) -> KernelMap:
    made = object.__new__(KernelMap)
    made.input = source
    made.output = target
    made.kernel_size = kernel_size
    made._map = core_map
    made._pairs = Pairs(handle_of(core_map), len(source), len(target), math.prod(kernel_size))
    made._first_rows = first_rows
    made._rebuild = rebuild
    return made


def check_map(kernel_map: object) -> None:
    if not isinstance(kernel_map, KernelMap):
        raise TypeError(f"kernel_map: expected a KernelMap, got {type(kernel_map).__name__}")


def traced_pairs(kernel_map: KernelMap) -> Pairs:
    if not is_compiling():
        # A fake mode takes only tensors that were made under it.
        return kernel_map._pairs._replace(handle=handle_of(kernel_map._map))
    # Sizes that come from tensors can change without a new graph.
    input_rows = kernel_map.input.indices.shape[0]
    output_rows = kernel_map.output.indices.shape[0]
    return Pairs(kernel_map._pairs.handle, input_rows, output_rows, math.prod(kernel_map.kernel_size))


def copy_to_duplicates(out: torch.Tensor, kernel_map: KernelMap) -> torch.Tensor:
    first_rows = kernel_map._first_rows
    # Under graph capture nothing was checked, and a row outside the grid is marked -1.
    return out if first_rows is None else out.index_select(0, first_rows.clamp(min=0).long())


# Indices that a map made need no check, which on a GPU would be a wait, until torch counts a write to them.
_outputs: WeakValueDictionary[object, torch.Tensor] = WeakValueDictionary()


def _state_of(sites: Sites) -> object:
    """None where writes are not counted, or a check costs nothing."""
    try:
        return (id(sites.indices), sites.indices._version, sites._grid) if sites.indices.is_cuda else None
    except RuntimeError:  # made under inference_mode
        return None


def _is_checked(sites: Sites) -> bool:
    if isinstance(sites, CheckedSites):
        return True
    state = _state_of(sites)
    return state is not None and (state == sites._checked_state or _outputs.get(state) is sites.indices)


def reuse_check(sites: Sites, earlier: KernelMap) -> None:
    """Spares the sites a check that a map of the same pass made. Between passes, a kernel may refill the tensor."""
    if earlier._checked_state is not None and earlier.input.indices is sites.indices:
        sites._checked_state = earlier._checked_state


def check_sites(sites: object) -> None:
    if not isinstance(sites, Sites):
        raise TypeError(f"sites: expected a Sites, got {type(sites).__name__}")


def _window(sites: Sites, **sizes: Sizes) -> list[tuple[int, ...]]:
    check_sites(sites)
    return [per_axis(argument, size, len(sites.spatial_shape)) for argument, size in sizes.items()]


@untraceable
def submanifold_map(sites: Sites, kernel_size: Sizes, dilation: Sizes = 1) -> KernelMap:
    """Maps the sites to themselves, row for row, through an odd kernel centred on each."""
    kernel, spacing = _window(sites, kernel_size=kernel_size, dilation=dilation)
    core_map, first_rows = _core.submanifold_map(sites.indices, sites._grid, kernel, spacing, _is_checked(sites))
    made = new_map(sites, sites, kernel, core_map, first_rows, partial(submanifold_map, sites, kernel, spacing))
    if first_rows is None:
        made._checked_state = _state_of(sites)
    return made


def _map_to_reached(
    sites: Sites, window: list[tuple[int, ...]], transposed: bool, output_shape: Sequence[int] | None
) -> KernelMap:
    core_map, indices, shape = _core.strided_map(sites.indices, sites._grid, window, transposed, output_shape)
    rebuild = (
        partial(transposed_map, sites, *window, output_shape=shape)
        if transposed
        else partial(strided_map, sites, *window)
    )
    output = Sites(indices, shape, sites.batch_size)
    state = _state_of(output)
    if state is not None:
        _outputs[state] = indices
    return new_map(sites, output, window[0], core_map, None, rebuild)


@untraceable
def strided_map(
    sites: Sites, kernel_size: Sizes, stride: Sizes = 1, padding: Sizes = 0, dilation: Sizes = 1
) -> KernelMap:
    """Maps the sites to every cell that they reach in a dense convolution's output, in ascending order."""
    window = _window(sites, kernel_size=kernel_size, stride=stride, padding=padding, dilation=dilation)
    return _map_to_reached(sites, window, False, None)


@untraceable
def transposed_map(
    sites: Sites,
    kernel_size: Sizes,
    stride: Sizes = 1,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    *,
    output_shape: Sequence[int] | None = None,
) -> KernelMap:
    """As `strided_map`, for a transposed convolution. `output_shape` crops or extends the far end of each axis."""
    window = _window(sites, kernel_size=kernel_size, stride=stride, padding=padding, dilation=dilation)
    shape = None if output_shape is None else integers("output_shape", output_shape)
    return _map_to_reached(sites, window, True, shape)
