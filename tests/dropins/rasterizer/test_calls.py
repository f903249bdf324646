"""What no recording covers."""

import math
import pickle

import diff_gaussian_rasterization
import diff_surfel_rasterization
import numpy as np
import pytest
import torch
from contract.case import Draw
from contract.job import assert_same, weights_like
from diff_gaussian_rasterization import GaussianRasterizationSettings, GaussianRasterizer, SparseGaussianAdam
from helpers import assert_close, double
from ops.splatting import reference
from ops.splatting.cases import camera

from dropins.rasterizer.cases import arguments, fields


def rasterizer(draw, **changes):
    return GaussianRasterizer(GaussianRasterizationSettings(**fields(draw, **changes)))


def with_gradients(outputs, leaves):
    loss = sum((out * weights_like(out)).sum() for out in outputs if out.requires_grad)
    return [*outputs, *torch.autograd.grad(loss, leaves)]


@pytest.mark.parametrize("antialiasing", [False, True])
@pytest.mark.parametrize("has_dc", [False, True])
def test_inrias_later_branches(device, antialiasing, has_dc):
    draw = Draw(device, 1, rows=100)
    given = {name: tensor.requires_grad_() for name, tensor in arguments(draw).items()}
    split = dict(dc=given["shs"][:, :1], shs=given["shs"][:, 1:]) if has_dc else {}
    got = rasterizer(draw, antialiasing=antialiasing, scale_modifier=1.5)(**{**given, **split})

    means, screen, opacities, shs, scales, rotations = wide = list(map(double, given.values()))
    view, intrinsics, *size = camera(draw).values()
    floored = (lambda sharp, blurred: (sharp / blurred).clamp(min=2.5e-5).sqrt()) if antialiasing else None
    rules, view = reference.Rules(is_inria=True, is_cut=True, compensation=floored), double(view)
    covariances, shifts = (
        reference.covariances_of(1.5 * scales, rotations, False),
        screen[:, :2] * torch.tensor(size) / 2,
    )
    out = reference.splat(
        means, covariances, opacities[:, 0], view, double(intrinsics), *size, 0.2, math.inf, rules, shifts
    )
    image = reference.image_of(
        out.weights, reference.colours_of(shs, 2, means, view), double(fields(draw)["bg"]), *size
    )
    wanted = image, out.radii[:, 0], reference.planes_of(out.weights @ (1 / out.depths[:, None]), *size)
    assert_same(with_gradients(got, list(given.values())), with_gradients(wanted, wide), 5e-5)


def test_pixels_may_be_moved_by_any_amount(device):
    draw = Draw(device, 2)
    given, (view, intrinsics, *size) = arguments(draw), camera(draw).values()
    offsets = 6 * draw.normal(*size[::-1], 2)
    image, _ = rasterizer(draw, kernel_size=0.2, subpixel_offset=offsets, bg=0 * view[0, :3])(**given)

    means, _, opacities, shs, scales, rotations = map(double, given.values())
    rules = reference.Rules(True, True, 0.2, lambda sharp, blurred: (sharp / (blurred + 1e-6) + 1e-6).sqrt())
    scene = means, reference.covariances_of(scales, rotations, False), opacities[:, 0], double(view), double(intrinsics)
    out = reference.splat(*scene, *size, 0.2, math.inf, rules, offsets=double(offsets).reshape(-1, 1, 2))
    assert_close(
        image, reference.image_of(out.weights, reference.colours_of(shs, 2, means, scene[3]), None, *size), 3e-5
    )


def test_the_poses_gradient_is_that_of_moving_the_gaussians_the_other_way(device):
    draw = Draw(device, 3)
    given, turn = arguments(draw), camera(draw)["view"][:3, :3]
    leaves = given["means3D"].requires_grad_(), draw.normal(3).requires_grad_()
    outputs = rasterizer(draw, projmatrix_raw=torch.eye(4))(**given, theta=draw.normal(3), rho=leaves[1])
    *_, of_means, of_rho = with_gradients(outputs, leaves)
    assert_close(of_rho, turn @ of_means.sum(0), 1e-4)


def test_settings_as_programs_spell_them(device):
    draw = Draw(device)
    given, usual = arguments(draw), fields(draw, sh_degree=3)
    spelt = dict(tanfovx=np.float64(usual["tanfovx"]), tanfovy=draw.tensor([usual["tanfovy"]]), sh_degree=4)
    spelt.update(viewmatrix=usual["viewmatrix"][None], campos=usual["campos"][None], image_width=np.int64(21))
    got = rasterizer(draw, **spelt)(**dict(given, means2D=None, opacities=given["opacities"][:, 0]))
    assert_same(got, rasterizer(draw, sh_degree=3)(**given), 1e-6)
    settings = pickle.loads(pickle.dumps(rasterizer(draw).raster_settings))._replace(sh_degree=3)
    assert_same(got, GaussianRasterizer(settings)(**given), 1e-6)


def test_no_gaussians_give_the_background(device):
    draw = Draw(device, rows=0)
    image, radii = rasterizer(draw)(**arguments(draw))
    assert radii.shape == (0,) and torch.equal(image, fields(draw)["bg"][:, None, None].expand(3, 18, 21))


def test_visibility(device):
    draw = Draw(device)
    given, view = arguments(draw), camera(draw)["view"]
    radii = rasterizer(draw).visible_filter(given["means3D"], scales=given["scales"], rotations=given["rotations"])
    assert torch.equal(radii, rasterizer(draw)(**given)[1]) and 0 < radii.bool().sum() < draw.rows
    assert torch.equal(
        rasterizer(draw).markVisible(given["means3D"]), given["means3D"] @ view[2, :3] + view[2, 3] > 0.2
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (dict(shs=None), "shs: expected exactly one of shs and colors_precomp, got neither"),
        (dict(colors_precomp=torch.ones(60, 3)), "shs: expected exactly one of shs and colors_precomp, got both"),
        (dict(rotations=None), "rotations: expected exactly one"),
        (dict(cov3D_precomp=torch.ones(60, 6)), "scales: expected exactly one"),
        (dict(shs=torch.ones(60, 4, 3)), "shs: expected from 9 "),
        (dict(means2D=torch.ones(60, 4, requires_grad=True)), "means2D: expected shape"),
        (dict(pixel_weights=None), "pixel_weights: .*KEEL3D_RASTERIZER"),
    ],
)
def test_calls_that_are_refused(changes, message):
    draw = Draw("cpu")
    with pytest.raises((TypeError, ValueError), match=f"^{message}"):
        rasterizer(draw)(**{**arguments(draw), **changes})


def test_the_optimiser(device):
    values = torch.ones(4, 3, device=device, requires_grad=True)
    optimiser = SparseGaussianAdam([{"params": [values], "lr": 0.5, "name": "xyz"}], lr=0.0, eps=1e-15)
    values.sum().backward()
    optimiser.step(torch.tensor([True, False, False, True], device=device), 4)
    moved = 1 - 0.5 * 0.1 / math.sqrt(0.001)
    assert values[:, 1].tolist() == pytest.approx([moved, 1, 1, moved])
    assert isinstance(optimiser, torch.optim.Adam) and set(optimiser.state[values]) == {"step", "exp_avg", "exp_avg_sq"}


@pytest.mark.parametrize("module", [diff_gaussian_rasterization, diff_surfel_rasterization])
def test_an_unknown_forks_argument_says_how_to_use_the_fork(module):
    draw, refusal = Draw("cpu"), "^f_count: expected no such argument.*`--skip rasterizer`"
    with pytest.raises(TypeError, match=refusal):
        module.GaussianRasterizationSettings(**fields(draw, f_count=True))
    with pytest.raises(TypeError, match=refusal):
        module.GaussianRasterizer(module.GaussianRasterizationSettings(**fields(draw)))(**arguments(draw), f_count=True)
