"""What the rasterisers of Gaussians and of surfels read alike from their settings and arguments."""

from __future__ import annotations

from typing import Any, Mapping, Sequence

import torch
from torch import Tensor

from keel3d._runtime.arguments import LARGEST_SIZE, number, positive, within
from keel3d._runtime.torch_versions import check_readable, check_tensor
from keel3d.splatting._internal import Frame, Projection, harmonics

NEAR = 0.2
FIELDS = (
    "image_height image_width tanfovx tanfovy bg scale_modifier viewmatrix projmatrix sh_degree campos prefiltered"
    " debug"
)
# The native ops' names for the arguments.
NAMES = dict(
    means="means3D",
    covariances="cov3D_precomp",
    view="viewmatrix",
    projection="projmatrix",
    origin="campos",
    constant="dc",
    background="bg",
    offsets="subpixel_offset",
    width="image_width",
)
_MOST_DEGREE = 3


def refuse_unknown(given: Mapping[str, Any], reason: str, known: Sequence[str] = ()) -> None:
    """It would mean other mathematics."""
    for name in given:
        if name not in known:
            raise TypeError(
                f"{name}: expected no such argument, as {reason}. "
                "To use that fork, build it and pass `--skip rasterizer`"
            )


def projection_of(settings: Any) -> Projection:
    width = within("image_width", settings.image_width, 0, 2**16)
    frame = Frame(width, within("image_height", settings.image_height, 0, 2**16), is_inria=True)
    tangents = positive("tanfovx", settings.tanfovx), positive("tanfovy", settings.tanfovy)
    return Projection(frame, tangents, scale=number("scale_modifier", settings.scale_modifier))


def setting(settings: Any, field: str, *shape: int) -> Tensor:
    """Upstream reads its values in order, under any leading axes of one, and gives it no gradient."""
    tensor: Tensor = getattr(settings, field)
    check_tensor(field, tensor)
    if tensor.shape != shape:
        if tensor.squeeze().shape != tuple(size for size in shape if size != 1):
            raise ValueError(f"{field}: expected shape {list(shape)}, got {list(tensor.shape)}")
        check_readable(field, tensor)
        tensor = tensor.reshape(shape)
    return tensor.detach() if tensor.requires_grad else tensor


def one_of(**given: Any) -> None:
    if sum(value is not None for value in given.values()) != 1:
        got = "neither" if next(iter(given.values())) is None else "both"
        raise ValueError(f"{next(iter(given))}: expected exactly one of {' and '.join(given)}, got {got}")


def flat_opacities(opacities: Tensor) -> Tensor:
    check_tensor("opacities", opacities)
    return opacities.squeeze(1) if opacities.ndim == 2 else opacities


def receiver(means2D: Tensor | None, means3D: Tensor) -> Tensor | None:
    """`means2D`, if it is to get a gradient."""
    if means2D is None:
        return None
    check_tensor("means2D", means2D)
    if not (means2D.requires_grad and torch.is_grad_enabled()):
        return None
    if means2D.shape != means3D.shape or means2D.device != means3D.device:
        expected, got = (f"{list(tensor.shape)} on {tensor.device}" for tensor in (means3D, means2D))
        raise ValueError(f"means2D: expected shape {expected}, as means3D has, got {got}")
    return means2D


def colours_of(
    settings: Any, means3D: Tensor, radii: Tensor, given: Sequence[Any], is_permuted: bool = False, shift: Any = None
) -> tuple[Tensor, Tensor]:
    """The colours and the background, from `shs`, `dc` and `colors_precomp`. `shift` moves the camera."""
    shs, dc, colours = given
    if shs is not None:
        degree = min(within("sh_degree", settings.sh_degree, 0, LARGEST_SIZE), _MOST_DEGREE)
        origin = setting(settings, "campos", 3)
        colours = harmonics(means3D, origin if shift is None else origin + shift, shs, degree, radii, dc, is_permuted)
    elif dc is not None:
        raise ValueError("dc: expected None, as the colours are given, got a tensor")
    else:
        check_tensor("colors_precomp", colours)
        if colours.ndim != 2:
            raise ValueError(f"colors_precomp: expected shape [gaussians, channels], got {list(colours.shape)}")
    return colours, setting(settings, "bg", colours.shape[1])


class Rasterizer(torch.nn.Module):
    def __init__(self, raster_settings: Any) -> None:
        super().__init__()
        self.raster_settings = raster_settings

    def markVisible(self, positions: Tensor) -> Tensor:
        check_readable("positions", positions)
        if positions.ndim != 2 or positions.shape[1] != 3:
            raise ValueError(f"positions: expected shape [points, 3], got {list(positions.shape)}")
        to_depth = setting(self.raster_settings, "viewmatrix", 4, 4)[:, 2]
        return (positions.detach() * to_depth[:3]).sum(1) + to_depth[3] > NEAR
