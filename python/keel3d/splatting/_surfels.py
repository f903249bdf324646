"""Flat Gaussians, which each pixel's ray meets exactly (Huang et al., 2024). Their projection is plain torch."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from ._blend import Layers, blend
from ._project import Frame, Projection

# As in `splat.rs`. Blending passes over anything fainter.
_TILE = 16
_LEAST_ALPHA = 1 / 255
# Three deviations of the filter in the image, rounded up.
_LEAST_RADIUS = 3


class Surfels(NamedTuple):
    splats: Tensor
    planes: Tensor
    normals: Tensor
    radii: Tensor


class Maps(NamedTuple):
    image: Tensor
    alpha: Tensor
    depth: Tensor
    normal: Tensor
    median_depth: Tensor
    # Over pairs of surfels, the product of their weights and the squared difference of their inverse depths.
    distortion: Tensor


def rotation_matrices(quaternions: Tensor, is_inria: bool = False) -> Tensor:
    """[rows, 3, 3], from quaternions of any length with w first. Inria's gradient passes round the normalising."""
    unit = torch.nn.functional.normalize(quaternions.detach() if is_inria else quaternions, dim=1)
    if is_inria:
        unit = unit + (quaternions - quaternions.detach())
    real, vector = unit[:, None].split([1, 3], 2)
    eye = torch.eye(3, dtype=quaternions.dtype, device=quaternions.device).expand(len(quaternions), 3, 3)
    vector = vector.expand_as(eye)
    once = torch.cross(vector, eye, dim=2)
    return torch.transpose(eye + 2 * (real * once + torch.cross(vector, once, dim=2)), 1, 2)


def _applied(affine: Tensor, columns: Tensor) -> Tensor:
    """To directions and, in the last column, a point. A matrix product would be subject to TF32 and autocast."""
    offset = torch.nn.functional.pad(affine[:3, 3:], (columns.shape[2] - 1, 0))
    return (affine[:3, :3, None] * columns[:, None]).sum(2) + offset


def _is_in_sight(frame: Frame, centres: Tensor, radii: Tensor) -> Tensor:
    low, high = centres - radii[:, None], centres + radii[:, None]
    if not frame.is_inria:
        return (high > 0).all(1) & (low[:, 0] < frame.width) & (low[:, 1] < frame.height)
    width, height = (side + -side % _TILE for side in frame[:2])
    return (high >= 1).all(1) & (low[:, 0] < width) & (low[:, 1] < height)


def project_surfels(
    settings: Projection,
    means: Tensor,
    opacities: Tensor,
    scales: Tensor,
    rotations: Tensor,
    view: Tensor,
    to_pixels: Tensor,
    shifts: Tensor | None,
) -> Surfels:
    """The caller checks the tensors.

    Args:
        to_pixels: [3, 4], from the world to homogeneous pixels.
        shifts: [rows, 2]. It is not read, and gets the gradient of moving a plane's centre by a pixel.
    """
    given = torch.cat([means, scales, rotations, opacities[:, None]], 1)
    is_finite = given.detach().isfinite().all(1)
    means, scales, rotations, opacities = given.masked_fill(~is_finite[:, None], 0).split([3, 2, 4, 1], 1)
    axes, normals = rotation_matrices(rotations, settings.frame.is_inria).split([2, 1], 2)
    planes = _applied(to_pixels, torch.cat([axes * (settings.scale * scales[:, None]), means[:, :, None]], 2))
    normals, seen = _applied(view, torch.cat([normals, means[:, :, None]], 2)).unbind(2)

    # The bounds of the ellipse at three deviations follow from its dual conic. A copy keeps `shifts` out of them.
    bounded = planes.clone()
    dual = torch.cat([9 * bounded[:, :, :2], -bounded[:, :, 2:]], 2)
    moments = (dual * bounded[:, 2:]).sum(2)
    centres = moments[:, :2] / moments[:, 2:]
    with torch.no_grad():
        squared = centres * centres - (dual * bounded)[:, :2].sum(2) / moments[:, 2:]
        radii = squared.clamp(min=0).sqrt().max(1).values.ceil().clamp(_LEAST_RADIUS, 2**30)
        depths, facing = seen[:, 2], -(normals * seen).sum(1, keepdim=True).sign()
        is_seen = is_finite & (depths > settings.depths[0]) & (depths <= settings.depths[1]) & (facing[:, 0] != 0)
        is_seen &= _is_in_sight(settings.frame, centres, radii)
        if not settings.frame.is_inria:
            is_seen &= (opacities[:, 0] >= _LEAST_ALPHA) & rotations.any(1)
        radii = radii.masked_fill(~is_seen, 0)
    if bounded.requires_grad:
        # One that is dropped may have divided by zero.
        bounded.register_hook(lambda grad: None if grad is None else grad.masked_fill(~is_seen[:, None, None], 0))
    if shifts is not None:
        moved = (shifts - shifts.detach()).nan_to_num() * depths.detach()[:, None]
        planes = planes + torch.nn.functional.pad(moved[:, :, None], (2, 0, 0, 1))
    splats = torch.cat([centres, torch.zeros_like(means), opacities, depths[:, None].detach(), radii[:, None]], 1)
    return Surfels(splats, planes.flatten(1), normals * facing, radii.int())


def blend_surfels(settings: Projection, surfels: Surfels, colours: Tensor, background: Tensor | None) -> Maps:
    if background is not None:
        background = torch.nn.functional.pad(background, (0, 3))
    layers = Layers(depths=True, median=True, near=settings.depths[0])
    features = torch.cat([colours, surfels.normals], 1)
    out = blend(settings.frame, layers, surfels.splats, features, background, planes=surfels.planes)
    depth, inverse, squared = out.depths.split(1)
    # The caller may change `alpha` in place, so the distortion does not use it.
    alpha = 1 - out.left
    # Slices may be changed in place, which the results of `split` may not.
    return Maps(out.image[:-3], alpha, depth.clone(), out.image[-3:], out.median, (1 - out.left) * squared - inverse**2)
