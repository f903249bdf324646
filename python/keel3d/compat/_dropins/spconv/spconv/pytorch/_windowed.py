"""What convolutions and pools share: a window, and finding or building its map."""

from __future__ import annotations

from typing import Any, Hashable

import torch

from keel3d import sparse
from keel3d._runtime.arguments import Sizes, flag, per_axis, shown, within
from keel3d.sparse._internal import reuse_check

from .core import IndiceData, SparseConvTensor, check_sparse
from .modules import SparseModule


def refuse_voxel_count(record_voxel_count: bool) -> None:
    if flag("record_voxel_count", record_voxel_count):
        raise NotImplementedError("record_voxel_count: expected False, got True; it serves only TensorRT export")


class Windowed(SparseModule):
    """Keys follow the rules of 2.x here."""

    ndim: int

    def __init__(
        self, ndim: int, window: tuple[Sizes, Sizes, Sizes, Sizes], subm: bool, indice_key: str | None, name: str | None
    ) -> None:
        super().__init__(name)
        self.ndim = within("ndim", ndim, 1, 4)
        self.subm = flag("subm", subm)
        if not isinstance(indice_key, Hashable):
            raise TypeError(f"indice_key: expected a string or None, got {shown(indice_key)}")
        self.indice_key = indice_key
        self.kernel_size = self._sizes("kernel_size", window[0], 1)
        self.stride = self._sizes("stride", window[1], 1)
        self.padding = self._sizes("padding", window[2], 0)
        self.dilation = self._sizes("dilation", window[3], 1)

    def _sizes(self, argument: str, value: Sizes, least: int) -> list[int]:
        sizes = list(per_axis(argument, value, self.ndim))
        if min(sizes) < least:
            raise ValueError(f"{argument}: expected sizes of {least} or more, got {value!r}")
        return sizes

    def extra_repr(self) -> str:
        shown = ("kernel_size", "stride", "padding", "dilation", "indice_key")
        return ", ".join(f"{name}={getattr(self, name)!r}" for name in shown)

    def _check_input(self, input: SparseConvTensor) -> None:
        check_sparse("input", input)
        if len(input.spatial_shape) != self.ndim:
            raise ValueError(f"input: expected {self.ndim} spatial axes, got spatial_shape {input.spatial_shape}")

    def _build_map(self, sites: sparse.Sites) -> sparse.KernelMap:
        if self.subm:
            return sparse.submanifold_map(sites, self.kernel_size, self.dilation)
        return sparse.strided_map(sites, self.kernel_size, self.stride, self.padding, self.dilation)

    def _map(self, input: SparseConvTensor) -> tuple[sparse.KernelMap, dict[Any, IndiceData]]:
        """The map, and the keys for the output. Only a key leads to reuse: callers change indices in place."""
        known = input.indice_dict.get(self.indice_key)
        if known is not None:
            self._check_reuse(known, input)
            return known.kernel_map, input.indice_dict
        sites = input._sites()
        for earlier in input.indice_dict.values():
            if isinstance(earlier, IndiceData):
                reuse_check(sites, earlier.kernel_map)
        kernel_map = self._build_map(sites)
        if self.indice_key is None:
            return kernel_map, input.indice_dict
        entry = IndiceData(kernel_map, self.subm, self.dilation, self.stride, self.padding)
        return kernel_map, {**input.indice_dict, self.indice_key: entry}

    def _check_reuse(self, known: IndiceData, input: SparseConvTensor) -> None:
        if not self.subm:
            raise ValueError(
                f"indice_key: expected a new key for a layer that changes the sites, got {self.indice_key!r} again"
            )
        kind = "submanifold" if known.is_subm else "strided"
        wanted = "submanifold", self.kernel_size, self.dilation, list(input.spatial_shape), input.indices.shape[0]
        stored = kind, known.ksize, known.dilation, known.spatial_shape, known.indices.shape[0]
        if wanted != stored:
            for compared in zip(("kind", "kernel_size", "dilation", "spatial_shape", "row count"), wanted, stored):
                self._check_known(*compared)

    def _check_known(self, what: str, wanted: object, stored: object) -> None:
        if wanted != stored:
            raise ValueError(
                f"indice_key: expected {self.indice_key!r} to name a map whose {what} is {wanted}, got {stored}"
            )

    def _output(
        self, input: SparseConvTensor, features: torch.Tensor, kernel_map: sparse.KernelMap, keys: dict[Any, IndiceData]
    ) -> SparseConvTensor:
        output = input.replace_feature(features)
        output.indice_dict = self._hand_on(input, keys)
        if not self.subm:
            output.indices = kernel_map.output.indices
            output.spatial_shape = list(kernel_map.output.spatial_shape)
        return output

    def _hand_on(self, input: SparseConvTensor, keys: dict[Any, IndiceData]) -> dict[Any, IndiceData]:
        """A copy, so that branches do not see each other's keys."""
        return dict(keys)
