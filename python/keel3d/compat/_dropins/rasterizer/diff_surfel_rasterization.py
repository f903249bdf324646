"""2D Gaussian splatting's `diff_surfel_rasterization`."""

from __future__ import annotations

import collections
from typing import Any

import torch
from torch import Tensor

from keel3d._runtime.torch_versions import check_tensor
from keel3d.compat._dropins._arguments import check_input, extension
from keel3d.compat._dropins.rasterizer import _call
from keel3d.splatting._internal import blend_surfels, project_surfels

__all__ = ["GaussianRasterizationSettings", "GaussianRasterizer"]

_UNKNOWN = "2D Gaussian splatting's own rasteriser has none"
_FAR = 100
# The distortion is of depths that run from 0 at the near plane to 1 at the far one.
_BY_INVERSE_DEPTH = _FAR * _call.NEAR / (_FAR - _call.NEAR)
_Fields: Any = collections.namedtuple("_Fields", _call.FIELDS)  # type: ignore[misc]


class GaussianRasterizationSettings(_Fields):
    __slots__ = ()

    def __new__(cls, *values: Any, **fields: Any) -> Any:
        _call.refuse_unknown(fields, _UNKNOWN, cls._fields)
        return super().__new__(cls, *values, **fields)


@extension(**_call.NAMES, colours="shs")
def _rasterize(
    settings: Any, means3D: Tensor, means2D: Any, opacities: Tensor, scales: Tensor, rotations: Tensor, colours: Any
) -> tuple[Tensor, ...]:
    projection, opacities = _call.projection_of(settings), _call.flat_opacities(opacities)
    view, clip = _call.setting(settings, "viewmatrix", 4, 4).t(), _call.setting(settings, "projmatrix", 4, 4).t()
    check_input("means3D", means3D, ["surfels", 3], means3D, torch.float32)
    others = dict(opacities=(opacities, []), scales=(scales, [2]), rotations=(rotations, [4]))
    if colours[2] is not None:
        check_tensor("colors_precomp", colours[2])
        others["colors_precomp"] = colours[2], [3]
    for argument, (tensor, shape) in others.items():
        check_input(argument, tensor, [len(means3D), *shape], means3D, torch.float32)
    for field, matrix in dict(viewmatrix=view, projmatrix=clip).items():
        check_input(field, matrix, [4, 4], means3D, torch.float32)

    sides = list(enumerate(projection.frame[:2]))
    to_pixels = torch.stack([*(side / 2 * clip[axis] + (side - 1) / 2 * clip[3] for axis, side in sides), clip[3]])
    centres = _call.receiver(means2D, means3D)
    shifts = None if centres is None else torch.stack([centres[:, axis] * (side / 2) for axis, side in sides], 1)
    surfels = project_surfels(projection, means3D, opacities, scales, rotations, view, to_pixels, shifts)
    colours, background = _call.colours_of(settings, means3D, surfels.radii, colours)
    check_input("bg", background, [3], means3D, torch.float32)
    maps = blend_surfels(projection, surfels, colours, background)
    stacked = [maps.depth, maps.alpha, maps.normal, maps.median_depth, _BY_INVERSE_DEPTH**2 * maps.distortion]
    return maps.image, surfels.radii, torch.cat(stacked)


class GaussianRasterizer(_call.Rasterizer):
    def forward(
        self,
        means3D: Tensor,
        means2D: Tensor | None,
        opacities: Tensor,
        shs: Tensor | None = None,
        colors_precomp: Tensor | None = None,
        scales: Any = None,
        rotations: Any = None,
        cov3D_precomp: Tensor | None = None,
        **unknown: Any,
    ) -> tuple[Tensor, ...]:
        _call.refuse_unknown(unknown, _UNKNOWN)
        _call.one_of(shs=shs, colors_precomp=colors_precomp)
        if cov3D_precomp is not None:
            raise NotImplementedError("cov3D_precomp: expected None, as keel3d takes surfels by scales and rotations")
        colours = shs, None, colors_precomp
        return _rasterize(self.raster_settings, means3D, means2D, opacities, scales, rotations, colours)
