"""The sets of sites that one input has led to, and the maps between them.

Upstream numbers a kernel's taps with x fastest, and keel3d with the last axis fastest. So the axes are kept reversed.
"""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

import torch
from torch import Tensor

from keel3d._runtime.arguments import Sizes, per_axis
from keel3d._runtime.torch_versions import check_readable
from keel3d.compat._dropins._errors import rename
from keel3d.sparse import Coordinates, KernelMap
from keel3d.sparse._internal import rows_at, without_repeats


class CoordinateMapKey(NamedTuple):
    tensor_stride: tuple[int, ...]
    name: str

    def get_tensor_stride(self) -> list[int]:
        return list(self.tensor_stride)

    def get_key(self) -> tuple[list[int], str]:
        return list(self.tensor_stride), self.name

    def get_coordinate_size(self) -> int:
        return len(self.tensor_stride) + 1


def reversed_axes(coordinates: Tensor) -> Tensor:
    return coordinates.flip(1).roll(1, 1)


def check_coordinates(argument: str, coordinates: Tensor) -> None:
    check_readable(argument, coordinates)
    if coordinates.ndim != 2 or not 2 <= coordinates.shape[1] <= 5:
        raise ValueError(f"{argument}: expected shape [N, 1 + D] with D from 1 to 4, got {list(coordinates.shape)}")
    if coordinates.is_complex() or coordinates.dtype == torch.bool:
        raise TypeError(f"{argument}: expected real numbers, got {coordinates.dtype}")


def floored(coordinates: Tensor) -> Tensor:
    """As int32. What does not fit, and NaN, stays past the limit of `Coordinates`."""
    if coordinates.dtype == torch.int32:
        return coordinates
    if coordinates.is_floating_point():
        coordinates = coordinates.detach().double().floor().nan_to_num(2**30)
    return coordinates.to(torch.promote_types(coordinates.dtype, torch.int64)).clamp(-(2**31), 2**31 - 1).int()


def distinct(coordinates: Tensor, stride: Sizes = 1) -> tuple[Coordinates, tuple[Tensor, Tensor] | None]:
    """The sites in order and, if rows repeat, the first row of each site and the site of each row."""
    try:
        sites, first_rows = without_repeats(coordinates, stride)
    except ValueError as error:
        rename(error, {"indices": "coordinates", "stride": "tensor_stride"})
        raise
    if first_rows is None:
        return sites, None
    is_first = first_rows == torch.arange(len(first_rows), device=first_rows.device)
    return sites, (is_first.nonzero()[:, 0], (is_first.cumsum(0) - 1)[first_rows.long()])


class CoordinateManager:
    _has_several_inputs = False

    def __init__(self, D: int = 0, *unused: Any, **options: Any) -> None:
        self.D = D
        self._sites: dict[CoordinateMapKey, Coordinates] = {}
        self._coordinates: dict[CoordinateMapKey, Tensor] = {}
        self._maps: dict[tuple[Any, ...], KernelMap] = {}
        self._samples: Tensor | None = None

    def __repr__(self) -> str:
        return f"CoordinateManager({list(self._sites.values())})"

    def sites(self, key: CoordinateMapKey) -> Coordinates:
        if not isinstance(key, CoordinateMapKey) or key not in self._sites:
            raise ValueError(f"coordinate_map_key: expected a key of this manager, got {key!r}")
        return self._sites[key]

    def size(self, coordinate_map_key: CoordinateMapKey) -> int:
        return len(self.sites(coordinate_map_key))

    def get_coordinates(self, key: CoordinateMapKey) -> Tensor:
        if key not in self._coordinates:
            self._coordinates[key] = reversed_axes(self.sites(key).indices)
        return self._coordinates[key]

    def _add(self, sites: Coordinates, name: str) -> CoordinateMapKey:
        key = CoordinateMapKey(sites.stride[::-1], name)
        if key in self._sites:
            key = key._replace(name=f"{name}-{len(self._sites)}")
        self._sites[key] = sites
        return key

    def insert(
        self, coordinates: Tensor, tensor_stride: Sizes, name: str = ""
    ) -> tuple[CoordinateMapKey, tuple[Tensor, Tensor] | None]:
        """A new key, and what `distinct` says of repeated rows."""
        axes = coordinates.shape[1] - 1
        if self.D not in (0, axes):
            raise ValueError(f"coordinates: expected shape [N, {1 + self.D}], got {list(coordinates.shape)}")
        self.D = axes
        self._has_several_inputs = bool(self._sites)
        sites, repeats = distinct(
            reversed_axes(floored(coordinates)), per_axis("tensor_stride", tensor_stride, axes)[::-1]
        )
        return self._add(sites, name), repeats

    def stride(self, coordinate_map_key: CoordinateMapKey, stride: Sizes) -> CoordinateMapKey:
        """Layers that lead to one tensor stride share their rows."""
        factors = per_axis("stride", stride, self.D)
        steps = tuple(step * by for step, by in zip(coordinate_map_key.tensor_stride, factors))
        key = CoordinateMapKey(steps, coordinate_map_key.name)
        if key not in self._sites:
            self._sites[key] = self.sites(coordinate_map_key).coarser(factors[::-1])
        return key

    def unstride(
        self,
        key: CoordinateMapKey,
        stride: Sequence[int],
        kernel_size: Sequence[int],
        dilation: Sequence[int],
        generates: bool,
    ) -> CoordinateMapKey:
        """The rows that are there at the finer stride, or else every site that the kernel reaches."""
        if any(step % by for step, by in zip(key.tensor_stride, stride)):
            raise ValueError(
                f"input: expected a tensor stride that {list(stride)} divides, got {list(key.tensor_stride)}"
            )
        finer = CoordinateMapKey(tuple(step // by for step, by in zip(key.tensor_stride, stride)), "")
        if finer in self._sites and not generates:
            return finer
        return self._add(self.sites(key).finer(stride[::-1], kernel_size[::-1], dilation[::-1]), "")

    def map_of(
        self,
        source: CoordinateMapKey,
        target: CoordinateMapKey,
        kernel_size: tuple[int, ...],
        dilation: tuple[int, ...],
        is_transpose: bool,
    ) -> KernelMap:
        name = source, target, kernel_size, dilation, is_transpose
        if name not in self._maps:
            if is_transpose:
                self._maps[name] = self.map_of(target, source, kernel_size, dilation, False).reversed()
            else:
                self._maps[name] = self.sites(source).map_to(self.sites(target), kernel_size[::-1], dilation[::-1])
        return self._maps[name]

    def rows_at(self, key: CoordinateMapKey, coordinates: Tensor) -> Tensor:
        """The row at each of some integer coordinates, or -1."""
        return rows_at(self.sites(key), reversed_axes(coordinates))

    def samples(self) -> Tensor:
        """The int64 numbers of those that the first input has, in order."""
        if self._samples is None:
            self._samples = next(iter(self._sites.values())).indices[:, 0].unique().long()
        return self._samples

    def samples_for(self, rows: Any) -> Tensor:
        """`samples`, which must hold those of a tensor from a later input."""
        samples = self.samples()
        if self._has_several_inputs and not (rows.C[:, :1] == samples).any(1).all():
            known, got = samples.tolist(), rows.C[:, 0].unique().tolist()
            raise ValueError(f"coordinates: expected samples among {known}, as in the manager's first input, got {got}")
        return samples

    def origin(self) -> CoordinateMapKey:
        """A site at the origin for each sample, with a tensor stride of 0."""
        key = CoordinateMapKey((0,) * self.D, "")
        if key not in self._sites:
            self._sites[key] = Coordinates(torch.nn.functional.pad(self.samples().int()[:, None], (0, self.D)))
        return key
