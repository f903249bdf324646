"""The NumPy voxelisers of 1.x and 2.x. They hold only their settings, so they can be pickled and forked."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np
from cumm import tensorview

from keel3d._runtime.arguments import LARGEST_SIZE, flag, floats, integer, within
from keel3d._runtime.op import untraceable
from keel3d._voxelize._internal import make_voxelizer
from keel3d.compat._dropins._corners import (  # noqa: F401
    non_max_suppression,
    non_max_suppression_cpu,
    rbbox_intersection,
    rbbox_iou,
    rbbox_iou_loss,
    rotate_non_max_suppression_cpu,
)
from keel3d.compat._dropins._errors import naming

from . import _any_axes
from ._height_filter import HeightFilter


def _padded(array: Any, rows: int) -> Any:
    return np.pad(array, [(0, rows - len(array))] + [(0, 0)] * (array.ndim - 1))


class _Generator:
    _filter: HeightFilter | None = None

    def __init__(
        self, voxel_size: Any, point_cloud_range: Any, max_num_points: int, max_voxels: int, full_mean: bool
    ) -> None:
        with naming(bounds="point_cloud_range", max_points="max_num_points"):
            shape = make_voxelizer(voxel_size, point_cloud_range, max_num_points, max_voxels).shape
        self.voxel_size = np.array(floats("voxel_size", voxel_size), np.float32)
        self.point_cloud_range = np.array(floats("point_cloud_range", point_cloud_range), np.float32)
        self.grid_size = np.array(shape[::-1], np.int64)
        self.max_num_points_per_voxel = max_num_points
        self._max_voxels = max_voxels
        self._full_mean = flag("full_mean", full_mean)

    def _run(self, points: Any, max_voxels: int | None, pad: bool) -> tuple[list[Any], int]:
        """Returns the voxels, coordinates and counts, and how many of their rows are real."""
        if not isinstance(points, np.ndarray):
            raise TypeError(f"points: expected a NumPy array, got {type(points).__name__}")
        if points.dtype == np.float64:  # 1.x takes these too
            points = points.astype(np.float32)
        limit = (max_voxels is not None and integer("max_voxels", max_voxels)) or self._max_voxels
        if pad:
            limit = integer("max_voxels", limit)
        voxelizer = make_voxelizer(self.voxel_size, self.point_cloud_range, self.max_num_points_per_voxel, limit)
        arrays = voxelizer.run(points, bool(self._full_mean))[:3]
        if self._filter is not None:
            is_kept = self._filter.keeps(*arrays)
            arrays = [array[is_kept] for array in arrays]
        return [_padded(array, limit) if pad else array for array in arrays], len(arrays[0])


class VoxelGenerator(_Generator):
    """Gives the voxels, their z, y, x coordinates and their counts."""

    def __init__(
        self,
        voxel_size: Sequence[float],
        point_cloud_range: Sequence[float],
        max_num_points: int,
        max_voxels: int = 20000,
        full_mean: bool = True,
    ) -> None:
        super().__init__(voxel_size, point_cloud_range, max_num_points, max_voxels, full_mean)

    def generate(self, points: Any, max_voxels: int | None = None) -> tuple[Any, ...]:
        return tuple(self._run(points, max_voxels, pad=False)[0])

    def generate_multi_gpu(self, points: Any, max_voxels: int | None = None) -> tuple[Any, ...]:
        return tuple(self._run(points, max_voxels, pad=True)[0])


class VoxelGeneratorV2(_Generator):
    """Gives a dictionary."""

    def __init__(
        self,
        voxel_size: Sequence[float],
        point_cloud_range: Sequence[float],
        max_num_points: int,
        max_voxels: int = 20000,
        full_mean: bool = False,
        block_filtering: bool = False,
        block_factor: int = 8,
        block_size: int = 3,
        height_threshold: float = 0.1,
        height_high_threshold: float = 2.0,
    ) -> None:
        super().__init__(voxel_size, point_cloud_range, max_num_points, max_voxels, full_mean)
        if flag("block_filtering", block_filtering):
            self._filter = HeightFilter(block_factor, block_size, height_threshold, height_high_threshold)

    def generate(self, points: Any, max_voxels: int | None = None) -> dict[str, Any]:
        return self._named(*self._run(points, max_voxels, pad=False))

    def generate_multi_gpu(self, points: Any, max_voxels: int | None = None) -> dict[str, Any]:
        return self._named(*self._run(points, max_voxels, pad=True))

    def _named(self, arrays: list[Any], count: int) -> dict[str, Any]:
        voxels, coordinates, counts = arrays
        mask = np.arange(self.max_num_points_per_voxel) < counts[:, None]
        return {
            "voxels": voxels,
            "coordinates": coordinates,
            "num_points_per_voxel": counts,
            "voxel_point_mask": mask[..., None].astype(np.float32),
            "voxel_num": count,
        }


def points_to_voxel(
    points: Any,
    voxel_size: Sequence[float],
    coors_range: Sequence[float],
    coor_to_voxelidx: Any,
    max_points: int = 35,
    max_voxels: int = 20000,
    full_mean: bool = False,
    block_filtering: bool = True,
    block_factor: int = 1,
    block_size: int = 8,
    height_threshold: float = 0.2,
    height_high_threshold: float = 3.0,
    pad_output: bool = False,
) -> dict[str, Any]:
    """`VoxelGeneratorV2`'s dictionary, always padded unless it is filtered. `coor_to_voxelidx` is not needed."""
    filtering = (block_filtering, block_factor, block_size, height_threshold, height_high_threshold)
    with naming(point_cloud_range="coors_range", max_num_points="max_points"):
        generator = VoxelGeneratorV2(voxel_size, coors_range, max_points, max_voxels, full_mean, *filtering)
    is_padded = flag("pad_output", pad_output) or not block_filtering
    return generator.generate_multi_gpu(points) if is_padded else generator.generate(points)


class _PointToVoxel:
    """The settings of the 2.x voxelisers, whose attributes run z, y, x."""

    # None is whatever `vsize_xyz` has.
    _axes: int | None = None

    def __init__(
        self,
        vsize_xyz: Sequence[float],
        coors_range_xyz: Sequence[float],
        num_point_features: int,
        max_num_voxels: int,
        max_num_points_per_voxel: int,
    ) -> None:
        size = floats("vsize_xyz", vsize_xyz)
        bounds = floats("coors_range_xyz", coors_range_xyz)
        axes = len(size)
        if self._axes not in (None, axes):
            raise ValueError(f"vsize_xyz: expected {self._axes} sizes, got {size}")
        self._settings = (size, bounds, max_num_points_per_voxel, max_num_voxels)
        with naming(
            voxel_size="vsize_xyz",
            bounds="coors_range_xyz",
            max_points="max_num_points_per_voxel",
            max_voxels="max_num_voxels",
        ):
            self.grid_size = _any_axes.grid_of(*self._settings)
        self.vsize = size[::-1]
        self.coors_range = bounds[:axes][::-1] + bounds[axes:][::-1]
        self.num_point_features = within("num_point_features", num_point_features, axes, LARGEST_SIZE)
        self.max_num_voxels = max_num_voxels
        self.max_num_points_per_voxel = max_num_points_per_voxel

    @untraceable
    def _run(self, argument: str, points: Any, pad_with_mean: bool) -> list[Any]:
        if tuple(points.shape[1:]) != (self.num_point_features,):
            raise ValueError(
                f"{argument}: expected shape [points, {self.num_point_features}], got {list(points.shape)}"
            )
        with naming(points=argument):
            return _any_axes.voxelize(points, *self._settings, pad_with_mean)


class Point2VoxelCPU3d(_PointToVoxel):
    """Gives the voxels, their z, y, x coordinates and their counts, as tensorview tensors."""

    _axes = 3

    def point_to_voxel(self, points: Any, clear_voxels: bool = True) -> tuple[Any, ...]:
        return self._wrapped(points, pad_with_mean=False)

    def point_to_voxel_empty_mean(self, points: Any, clear_voxels: bool = True) -> tuple[Any, ...]:
        return self._wrapped(points, pad_with_mean=True)

    def _wrapped(self, points: Any, pad_with_mean: bool) -> tuple[Any, ...]:
        if not isinstance(points, tensorview.Tensor):
            raise TypeError(f"points: expected a tensor from cumm.tensorview.from_numpy, got {type(points).__name__}")
        return tuple(map(tensorview.from_numpy, self._run("points", points.numpy_view(), pad_with_mean)[:3]))


class Point2VoxelGPU3d(Point2VoxelCPU3d):
    """tensorview tensors stay on the host, so this runs there too. `PointToVoxel` runs on a GPU."""

    def point_to_voxel_hash(self, points: Any, clear_voxels: bool = True, empty_mean: bool = False) -> tuple[Any, ...]:
        return self._wrapped(points, pad_with_mean=flag("empty_mean", empty_mean))


class Point2VoxelCPU1d(Point2VoxelCPU3d):
    _axes = 1


class Point2VoxelCPU2d(Point2VoxelCPU3d):
    _axes = 2


class Point2VoxelCPU4d(Point2VoxelCPU3d):
    _axes = 4


class Point2VoxelGPU1d(Point2VoxelGPU3d):
    _axes = 1


class Point2VoxelGPU2d(Point2VoxelGPU3d):
    _axes = 2


class Point2VoxelGPU4d(Point2VoxelGPU3d):
    _axes = 4
