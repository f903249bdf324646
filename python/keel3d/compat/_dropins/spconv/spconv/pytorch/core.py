from __future__ import annotations

import math
import numbers
from typing import Any, Hashable, Mapping, Sequence

import torch

from keel3d import sparse
from keel3d._runtime.arguments import LARGEST_SIZE, floats, integer, integers, shown, within
from keel3d._runtime.op import untraceable
from keel3d._runtime.torch_versions import check_readable, check_tensor
from keel3d._runtime.tracing import refuse_proxy
from keel3d.compat._dropins import _pairs

_TUPLE_OF_1X = ("out_indices", "indices", "indice_pairs", "indice_pair_num", "spatial_shape")


class IndiceData:
    """What an `indice_key` names. It also unpacks as the tuple of 1.x."""

    # Older pickles lack these.
    stride: list[int] | None = None
    padding: list[int] | None = None
    _listed: tuple[torch.Tensor, torch.Tensor] | None = None

    def __init__(
        self,
        kernel_map: sparse.KernelMap,
        is_subm: bool,
        dilation: Sequence[int],
        stride: Sequence[int] | None = None,
        padding: Sequence[int] | None = None,
    ) -> None:
        self.stride = None if stride is None else list(stride)
        self.padding = None if padding is None else list(padding)
        self.kernel_map = kernel_map
        self.is_subm = is_subm
        self.ksize = list(kernel_map.kernel_size)
        self.dilation = list(dilation)
        self.indices = kernel_map.input.indices
        self.spatial_shape = list(kernel_map.input.spatial_shape)
        self.out_indices = kernel_map.output.indices
        self.out_spatial_shape = list(kernel_map.output.spatial_shape)
        self._inverse: sparse.KernelMap | None = None

    def inverse_map(self) -> sparse.KernelMap:
        if self._inverse is None:
            self._inverse = self.kernel_map.reversed()
        return self._inverse

    def _pairs_and_counts(self) -> tuple[torch.Tensor, torch.Tensor]:
        if self._listed is None:
            self._listed = _pairs.pairs_of(self.kernel_map)
        return self._listed

    @property
    def indice_pairs(self) -> torch.Tensor:
        return self._pairs_and_counts()[0]

    @property
    def indice_pair_num(self) -> torch.Tensor:
        return self._pairs_and_counts()[1]

    def __getitem__(self, place: int | slice) -> Any:
        if isinstance(place, slice):
            return tuple(getattr(self, name) for name in _TUPLE_OF_1X[place])
        return getattr(self, _TUPLE_OF_1X[place])


@untraceable
def _check_inside(indices: torch.Tensor, shape: Sequence[int]) -> None:
    is_outside = ((indices < 0) | (indices >= torch.tensor(shape, device=indices.device))).any(-1)
    if is_outside.any():
        raise ValueError(f"indices: expected coordinates within {list(shape)}, got {indices[is_outside][0].tolist()}")


def scatter_nd(indices: torch.Tensor, updates: torch.Tensor, shape: Sequence[int]) -> torch.Tensor:
    """Zeros of `shape`, with `updates` at [..., axes] `indices` into its first axes. Of duplicates, any one is kept."""
    _pairs.check_integers("indices", indices)
    check_readable("updates", updates)
    sizes = [within("shape", size, 0, LARGEST_SIZE) for size in integers("shape", shape)]
    if indices.ndim == 0 or not 1 <= indices.shape[-1] <= len(sizes):
        raise ValueError(f"indices: expected 1 to {len(sizes)} entries in the last axis, got {list(indices.shape)}")
    axes = indices.shape[-1]
    expected = [*indices.shape[:-1], *sizes[axes:]]
    if list(updates.shape) != expected:
        raise ValueError(f"updates: expected shape {expected}, got {list(updates.shape)}")
    _check_inside(indices, sizes[:axes])
    return updates.new_zeros(sizes).index_put_(indices.to(updates.device).long().unbind(-1), updates)


@untraceable
def _active_cells(dense: torch.Tensor) -> torch.Tensor:
    return (dense != 0).any(-1).nonzero()


def _whole_sizes(spatial_shape: Any) -> list[int]:
    """Upstream cuts off fractions, and callers pass it quotients."""
    try:
        return list(integers("spatial_shape", spatial_shape))
    except TypeError:
        sizes = floats("spatial_shape", spatial_shape)
    if not all(map(math.isfinite, sizes)):
        raise ValueError(f"spatial_shape: expected finite sizes, got {sizes}")
    return [int(size) for size in sizes]


def check_sparse(argument: str, value: object) -> None:
    if not isinstance(value, SparseConvTensor):
        refuse_proxy(argument, value)
        raise TypeError(f"{argument}: expected a SparseConvTensor, got {type(value).__name__}")


class SparseConvTensor:
    """[rows, channels] features at [rows, 1 + axes] int32 indices. Every attribute may be assigned."""

    # Upstream's profiling and quantisation state, which callers copy from one tensor to the next.
    benchmark_record: Any = None
    thrust_allocator: Any = None
    force_algo: Any = None
    int8_scale: Any = None
    _timer: Any = None
    is_quantized = False

    def __init__(
        self,
        features: torch.Tensor,
        indices: torch.Tensor,
        spatial_shape: Sequence[int],
        batch_size: int,
        grid: torch.Tensor | None = None,
        voxel_num: torch.Tensor | None = None,
        indice_dict: dict[Any, IndiceData] | None = None,
        benchmark: bool = False,
        permanent_thrust_allocator: bool = False,
        enable_timer: bool = False,
        force_algo: object = None,
    ) -> None:
        check_tensor("features", features)
        check_tensor("indices", indices)
        self.spatial_shape = _whole_sizes(spatial_shape)
        if features.ndim != 2:
            raise ValueError(f"features: expected shape [rows, channels], got {list(features.shape)}")
        if indices.dtype != torch.int32:
            raise TypeError(f"indices: expected int32, got {indices.dtype}")
        if indices.shape[1:] != (1 + len(self.spatial_shape),):
            raise ValueError(
                f"indices: expected shape [rows, {1 + len(self.spatial_shape)}], got {list(indices.shape)}"
            )
        if indice_dict is not None and not isinstance(indice_dict, Mapping):
            raise TypeError(f"indice_dict: expected a dictionary or None, got {shown(indice_dict)}")
        self.features = features
        self.indices = indices
        self.batch_size = integer("batch_size", batch_size)
        self.grid = grid
        self.voxel_num = voxel_num
        self.benchmark = benchmark
        self.benchmark_record = {}
        self.force_algo = force_algo
        self.indice_dict = {} if indice_dict is None else indice_dict

    @property
    def _features(self) -> torch.Tensor:
        """Where 2.x keeps them, and the only way to assign them there."""
        return self.features

    @_features.setter
    def _features(self, features: torch.Tensor) -> None:
        self.features = features

    def __repr__(self) -> str:
        return f"SparseConvTensor[shape={self.features.shape}]"

    def _sites(self) -> sparse.Sites:
        try:
            return sparse.Sites(self.indices, self.spatial_shape, self.batch_size)
        except TypeError:
            return sparse.Sites(self.indices, _whole_sizes(self.spatial_shape), self.batch_size)

    def replace_feature(self, feature: torch.Tensor) -> SparseConvTensor:
        """The row count is not checked here, since callers may assign matching indices afterwards."""
        if not isinstance(feature, torch.Tensor):
            check_tensor("feature", feature)
        replaced = object.__new__(type(self))
        replaced.__dict__.update(self.__dict__)
        replaced.features = feature
        replaced.spatial_shape = list(self.spatial_shape)
        return replaced

    def minus(self) -> SparseConvTensor:
        check_readable("features", self.features)
        return self.replace_feature(-self.features)

    def shadow_copy(self) -> SparseConvTensor:
        return self.replace_feature(self.features)

    def find_indice_pair(self, key: Any) -> IndiceData | None:
        if not isinstance(key, Hashable):
            raise TypeError(f"key: expected a string or None, got {shown(key)}")
        return self.indice_dict.get(key)

    @property
    def spatial_size(self) -> int:
        return math.prod(self.spatial_shape)

    @property
    def sparity(self) -> float:
        return self.indices.shape[0] / self.spatial_size / self.batch_size

    def dense(self, channels_first: bool = True) -> torch.Tensor:
        check_tensor("features", self.features)
        sites = self._sites()
        check_readable("indices", sites.indices)
        # Here alone, upstream takes indices that were assigned with any type and on any device.
        if sites.indices.dtype != torch.int32:
            # Clamped, so that a coordinate which int32 cannot hold stays outside the grid.
            sites.indices = sites.indices.long().clamp(-1, 2**31 - 1).int()
        if sites.indices.device != self.features.device:
            sites.indices = sites.indices.to(self.features.device)
        return sparse.to_dense(self.features, sites, channels_first=channels_first)

    @classmethod
    def from_dense(cls, x: torch.Tensor) -> SparseConvTensor:
        """Takes [batch, *shape, channels], and keeps the cells that are not all zero."""
        check_readable("x", x)
        if x.ndim < 3:
            raise ValueError(f"x: expected shape [batch, *shape, channels], got {list(x.shape)}")
        indices = _active_cells(x)
        return cls(x[indices.unbind(1)], indices.int(), x.shape[1:-1], x.shape[0])

    def __add__(self, other: SparseConvTensor | torch.Tensor) -> SparseConvTensor:
        addend = other.features if isinstance(other, SparseConvTensor) else other
        if not isinstance(addend, (torch.Tensor, numbers.Number)):
            raise TypeError(f"other: expected a SparseConvTensor, a tensor or a number, got {type(other).__name__}")
        check_readable("features", self.features)
        if isinstance(addend, torch.Tensor):
            check_readable("other", addend)
        shape = getattr(addend, "shape", ())
        if shape != self.features.shape:
            # A sparse tensor's rows belong to its sites, so they never broadcast.
            has_other_rows = addend is not other and shape[:1] != self.features.shape[:1]
            pairs = zip(shape[::-1], self.features.shape[::-1])
            if has_other_rows or any(theirs != ours and 1 not in (theirs, ours) for theirs, ours in pairs):
                raise ValueError(f"other: expected features of shape {list(self.features.shape)}, got {list(shape)}")
        return self.replace_feature(self.features + addend)

    __radd__ = __add__
