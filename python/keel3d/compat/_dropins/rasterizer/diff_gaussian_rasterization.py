"""`diff_gaussian_rasterization`, in all its variants."""

from __future__ import annotations

import collections
from typing import Any, Iterable

import torch
from torch import Tensor

from keel3d._runtime.arguments import flag, integer, number
from keel3d._runtime.torch_versions import check_readable, check_tensor
from keel3d.compat._dropins._arguments import check_input, extension
from keel3d.compat._dropins.rasterizer import _call, _variants
from keel3d.splatting import SparseAdam
from keel3d.splatting._internal import Blended, Compensation, Layers, Projection, blend, project

__all__ = ["GaussianRasterizationSettings", "GaussianRasterizer", "SparseGaussianAdam"]

_OF_FORKS = "antialiasing kernel_size subpixel_offset projmatrix_raw"
_UNKNOWN = f"it is of none of the variants that {_variants.VARIABLE} can name ({', '.join(_variants.RESULTS)})"
# Where a pixel never loses half of its light.
_NO_MEDIAN = 15.0
_Fields: Any = collections.namedtuple("_Fields", f"{_call.FIELDS} {_OF_FORKS}", defaults=[None] * 5)  # type: ignore[misc]


class GaussianRasterizationSettings(_Fields):
    """It has every variant's fields. Those that were not given are None."""

    __slots__ = ()

    def __new__(cls, *values: Any, **fields: Any) -> Any:
        _call.refuse_unknown(fields, _UNKNOWN, cls._fields)
        return super().__new__(cls, *values, **fields)


def _projection(settings: Any, variant: str) -> Projection:
    projection = _call.projection_of(settings)
    if settings.kernel_size is not None or variant == "mip-splatting":
        blur = 0.1 if settings.kernel_size is None else number("kernel_size", settings.kernel_size)
        return projection._replace(blur=blur, compensation=Compensation.MIP)
    if flag("antialiasing", settings.antialiasing):
        return projection._replace(compensation=Compensation.FLOORED)
    return projection


def _shapes(scales: Any, rotations: Any, cov3D_precomp: Any) -> tuple[Tensor, Tensor | None]:
    _call.one_of(scales=scales, cov3D_precomp=cov3D_precomp)
    _call.one_of(rotations=rotations, cov3D_precomp=cov3D_precomp)
    return cov3D_precomp if scales is None else scales, rotations


def _matrices(settings: Any) -> tuple[Tensor, Tensor]:
    return _call.setting(settings, "viewmatrix", 4, 4).t(), _call.setting(settings, "projmatrix", 4, 4).t()


def _zero_with_gradient(argument: str, given: Tensor | None, view: Tensor) -> Tensor:
    if given is None:
        return view.new_zeros(3, 1)
    check_tensor(argument, given)
    check_input(argument, given.squeeze(), [3], view, torch.float32)
    return (given - given.detach()).reshape(3, 1)


def _moved(view: Tensor, theta: Tensor | None, rho: Tensor | None) -> tuple[Tensor, Tensor]:
    """The view under a turn and a shift of zero, and how far that moves the camera."""
    turn, shift = _zero_with_gradient("theta", theta, view), _zero_with_gradient("rho", rho, view)
    change = torch.cross(turn.expand(3, 4), view[:3], dim=0) + shift * view[3]
    return view + torch.nn.functional.pad(change, (0, 0, 0, 1)), -(view[:3, :3] * shift).sum(0)


def _result(name: str, out: Blended) -> Tensor:
    if name == "median_depth":
        return torch.masked_fill(out.median.detach(), out.left >= 0.5, _NO_MEDIAN)
    result: Tensor = out.touches if name == "touches" else 1 - out.left if name.endswith("alpha") else out.depths
    return result.detach() if name.startswith("detached") else result


def _rasterize(
    settings: Any, means3D: Tensor, means2D: Any, opacities: Any, shapes: Any, sources: Any, pose: Any
) -> tuple[Tensor, ...]:
    variant = _variants.choose(settings)
    projection, results = _projection(settings, variant), _variants.RESULTS[variant]
    (view, lens), shift = _matrices(settings), None
    if any(part is not None for part in pose):
        view, shift = _moved(view, *pose)
    centres, opacities = _call.receiver(means2D, means3D), _call.flat_opacities(opacities)

    def coloured(radii: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return (radii, *_call.colours_of(settings, means3D, radii, sources, variant == "dcharatan", shift))

    gaussians = means3D, opacities, *_shapes(*shapes), view, lens
    splats, (radii, colours, background) = project(projection, *gaussians, centres, coloured)

    width, height, _ = projection.frame
    offsets = absolute = None
    if settings.subpixel_offset is not None:
        offsets = _call.setting(settings, "subpixel_offset", height, width, 2)
        check_readable("subpixel_offset", offsets)
    if centres is not None and projection.compensation == Compensation.MIP:
        absolute = torch.stack([centres[:, 2] * (width / 2), centres[:, 2] * (height / 2)], 1)
    layers = Layers(
        depths=not {"depth", "detached_depth", "inverse_depth"}.isdisjoint(results),
        median="median_depth" in results,
        touches="touches" in results,
        inverts_depth="inverse_depth" in results,
    )
    out = blend(projection.frame, layers, splats, colours, background, offsets=offsets, absolute=absolute)
    return (out.image, radii, *(_result(name, out) for name in results))


_with_harmonics = extension(**_call.NAMES, colours="shs")(_rasterize)
_with_colours = extension(**_call.NAMES, colours="colors_precomp")(_rasterize)


@extension(**_call.NAMES)
def _radii(settings: Any, means3D: Tensor, shapes: Any) -> Tensor:
    projection, opacities = _projection(settings, "scaffold-gs"), means3D.new_ones(means3D.shape[:1])
    radii: Tensor = project(projection, means3D, opacities, *_shapes(*shapes), *_matrices(settings))[1]
    return radii


class GaussianRasterizer(_call.Rasterizer):
    def forward(
        self,
        means3D: Tensor,
        means2D: Tensor | None,
        opacities: Tensor,
        shs: Tensor | None = None,
        colors_precomp: Tensor | None = None,
        scales: Tensor | None = None,
        rotations: Tensor | None = None,
        cov3D_precomp: Tensor | None = None,
        theta: Tensor | None = None,
        rho: Tensor | None = None,
        *,
        dc: Tensor | None = None,
        **unknown: Any,
    ) -> tuple[Tensor, ...]:
        _call.refuse_unknown(unknown, _UNKNOWN)
        _call.one_of(shs=shs, colors_precomp=colors_precomp)
        shapes, colours = (scales, rotations, cov3D_precomp), (shs, dc, colors_precomp)
        rasterize = _with_colours if shs is None else _with_harmonics
        return rasterize(self.raster_settings, means3D, means2D, opacities, shapes, colours, (theta, rho))

    def visible_filter(
        self,
        means3D: Tensor,
        scales: Tensor | None = None,
        rotations: Tensor | None = None,
        cov3D_precomp: Tensor | None = None,
    ) -> Tensor:
        return _radii(self.raster_settings, means3D, (scales, rotations, cov3D_precomp))


class SparseGaussianAdam(SparseAdam):
    def __init__(self, params: Iterable[Any], lr: float, eps: float) -> None:
        super().__init__(params, lr=lr, eps=eps)

    def step(self, visibility: Tensor, N: int) -> None:  # type: ignore[override]
        check_tensor("visibility", visibility)
        if visibility.shape != (integer("N", N),):
            raise ValueError(f"visibility: expected shape [N], which is [{N}], got {list(visibility.shape)}")
        super().step(visibility)
