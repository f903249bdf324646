import math

import pytest
import torch
from contract.case import Draw
from contract.job import assert_same, weights_like
from helpers import assert_close, deterministic, double
from keel3d import splatting

from ops.splatting import reference
from ops.splatting.cases import camera, gaussians, plain

LEARNT = ("means", "scales", "rotations", "opacities", "colours", "view", "intrinsics", "background")
KINDS = {3: (splatting.render, reference.render), 2: (splatting.render_surfels, reference.render_surfels)}


def with_gradients(render, scene, used=None):
    leaves = [scene[name].requires_grad_() for name in LEARNT if name in scene]
    outputs = list(render(**scene))
    loss = sum((out * weights_like(out)).sum() for out in outputs[:used] if out.requires_grad)
    return [*outputs, *torch.autograd.grad(loss, leaves)]


def assert_right(scene, used=None, tolerance=3e-5):
    ours, theirs = KINDS[scene["scales"].shape[1]]
    wide = {name: double(value) if torch.is_tensor(value) else value for name, value in scene.items()}
    assert_same(with_gradients(ours, scene, used), with_gradients(theirs, wide, used), tolerance)


@pytest.mark.parametrize("degree", range(5))
def test_harmonics_of_each_degree(device, degree):
    draw = Draw(device, degree, rows=150)
    assert_right(dict(plain(draw), colours=draw.normal(150, (degree + 1) ** 2, 3)), used=1)


@pytest.mark.parametrize("axes", KINDS)
@pytest.mark.parametrize("channels", [0, 1, 4, 16, 35])
def test_any_number_of_channels(device, axes, channels):
    draw = Draw(device, channels)
    colours = dict(colours=draw.normal(draw.rows, channels), background=draw.normal(channels))
    assert_right(dict(gaussians(draw, axes), **camera(draw), **colours), tolerance=3e-5 if axes == 3 else 3e-4)


@pytest.mark.parametrize(("width", "height"), [(1, 1), (16, 16), (17, 1), (3, 70), (50, 33)])
def test_any_size(device, width, height):
    scene = dict(plain(Draw(device, 3)), width=width, height=height)
    scene["intrinsics"][:2, 2] = torch.tensor([width / 2, height / 2])
    assert_right(scene)


@pytest.mark.parametrize(("width", "height"), [(0, 5), (5, 0)])
def test_an_image_of_no_pixels(device, width, height):
    image, *_, of_view, _ = with_gradients(splatting.render, dict(plain(Draw(device)), width=width, height=height))
    assert image.shape == (3, height, width) and not of_view.any()


@pytest.mark.large
def test_a_corner_of_a_large_image_is_the_small_one(device):
    scene = plain(Draw(device, 4))
    scene["means"] *= 0.2
    whole = splatting.render(**dict(scene, width=2100, height=1600)).image
    assert_close(whole[:, :18, :21], splatting.render(**scene).image, 1e-6)


def test_opaque_layers_end_a_pixel(device):
    draw = Draw(device, 5, rows=200)
    scene = plain(draw)
    scene.update(opacities=draw.floats(200, low=0.9, high=1.2).clamp(max=1), scales=scene["scales"] + 0.4)
    assert splatting.render(**scene).alpha.mean() > 0.999
    assert_right(scene, tolerance=2e-4)


def test_needles_are_culled_only_where_they_are_too_faint(device):
    draw = Draw(device, 6, rows=40)
    scene = dict(plain(draw), width=90, height=70, near=1.0, scales=draw.tensor([3, 0.002, 0.002]).repeat(40, 1))
    scene["intrinsics"][:2] *= 4
    assert_right(scene, tolerance=2e-3)


@pytest.mark.parametrize(
    "count", [9, 100, 1000, 4096, 4097, *(pytest.param(count, marks=pytest.mark.large) for count in (40_000, 300_000))]
)
def test_long_lists_are_in_order_of_depth_and_then_of_row(device, count):
    """Each is a dot on one pixel of a tile, so faint that a pixel takes all of its own."""
    draw = Draw(device, count, rows=count)
    pixels, depths = draw.integers(count, high=256).long(), 1.0 + draw.integers(count, high=count // 3 + 1)
    places = torch.stack([pixels % 16 + 0.5, pixels // 16 + 0.5, torch.ones_like(depths)], 1)
    alphas, colours, eye = draw.floats(count, low=0.004, high=0.008), draw.normal(count, 3), torch.eye(4, device=device)
    shapes = torch.zeros_like(places), eye[:1].expand(count, 4)
    image = splatting.render(places * depths[:, None], *shapes, alphas, colours, eye, eye[:3, :3], 16, 16).image
    wanted = torch.zeros(256, 3, dtype=torch.float64)
    pixels, depths, alphas, colours = pixels.cpu(), depths.cpu(), alphas.cpu(), colours.cpu()
    for pixel in range(256):
        (rows,) = (pixels == pixel).nonzero(as_tuple=True)
        rows = rows[(depths[rows].long() * count + rows).argsort()]
        light = (1 - alphas[rows].double()).cumprod(0)
        wanted[pixel] = ((light / (1 - alphas[rows]) - light) * (light >= 1e-4)) @ colours[rows].double()
    assert_close(image.flatten(1).T, wanted, 1e-4)


def test_sums_of_magnitudes(device):
    scene = plain(Draw(device, 7))
    screen = scene["means"].new_zeros(60, 4).requires_grad_()
    image = splatting.render(**scene, screen=screen).image
    (image * weights_like(image)).sum().backward()

    means, scales, rotations, opacities, colours, view, intrinsics = map(double, list(scene.values())[:7])
    covariances, size = reference.covariances_of(scales, rotations), (scene["width"], scene["height"])
    out = reference.splat(means, covariances, opacities, view, intrinsics, *size, 0.01, math.inf, reference.Rules())
    image = reference.image_of(out.weights, colours, None, *size)
    (parts,) = torch.autograd.grad((image * weights_like(image)).sum(), out.centres)
    assert_close(screen.grad, torch.cat([parts.sum(0), parts.abs().sum(0)], 1), 3e-5)


@pytest.mark.parametrize("axes", KINDS)
@pytest.mark.parametrize("name", LEARNT[:4])
@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_one_that_is_not_finite_is_dropped(device, axes, name, bad):
    draw = Draw(device, 8)
    scene = dict(gaussians(draw, axes), colours=draw.normal(draw.rows, 4, 3))
    others = {key: value[1::2] for key, value in scene.items()}
    scene[name].view(draw.rows, -1)[::2, -1] = bad
    got, wanted = (with_gradients(KINDS[axes][0], dict(one, **camera(draw))) for one in (scene, others))
    for ours, theirs in zip(got, wanted):
        if ours.shape != theirs.shape:
            assert not ours[::2].any()
            ours = ours[1::2]
        assert_same([ours], [theirs], 1e-5)


@pytest.mark.parametrize("axes", KINDS)
@pytest.mark.parametrize("seed", range(6))
def test_extreme_values_leave_a_sound_image(device, axes, seed):
    draw = Draw(device, seed, rows=300)
    scene = dict(gaussians(draw, axes), colours=draw.floats(300, 3), **camera(draw))
    extremes = draw.tensor([0, 1e-40, 1e-20, 1e-7, -1, 1e4, 1e9, 1e18, -1e30, 3e38])
    for name in LEARNT[:4]:
        picked = extremes[draw.integers(*scene[name].shape, high=len(extremes)).long()]
        scene[name] = torch.where(draw.floats(*picked.shape) < 0.1, picked, scene[name])
    image, alpha, _, radii, *_ = with_gradients(KINDS[axes][0], scene, used=1)
    assert image.min() >= 0 and (image <= alpha + 1e-5).all() and alpha.max() < 1 and radii.min() >= 0


def test_a_colour_that_is_not_a_number_stays_within_its_splat(device):
    scene = plain(Draw(device, 9))
    row = torch.zeros_like(scene["colours"])
    row[splatting.render(**scene).radii.argmax()] = 1
    reached = splatting.render(**dict(scene, colours=row)).image > 0
    image = splatting.render(**dict(scene, colours=scene["colours"].masked_fill(row > 0, math.nan))).image
    assert reached.any() and torch.equal(image.isnan(), reached)


@pytest.mark.large
def test_too_many_overlaps_are_refused_before_they_take_memory(device):
    scene = {name: value[:1].expand(40_000, *value.shape[1:]) for name, value in gaussians(Draw(device)).items()}
    scene.update(means=0 * scene["means"], scales=1e4 + scene["scales"], opacities=1 + 0 * scene["opacities"])
    with pytest.raises(ValueError, match=r"^scales: expected fewer than 2\^31 overlaps"):
        splatting.render(**scene, colours=scene["means"], **dict(camera(Draw(device)), width=4096, height=4096))


def test_results_may_be_changed_before_the_backward_pass(device):
    def scaled(**scene):
        return [out.mul_(2) for out in splatting.render(**scene)]

    got, wanted = (with_gradients(render, plain(Draw(device))) for render in (scaled, splatting.render))
    assert_same(got, [2 * part for part in wanted], 1e-5)


def test_the_cpu_repeats_itself_with_any_threads(monkeypatch):
    results = []
    for threads in "13":
        monkeypatch.setenv("KEEL3D_NUM_THREADS", threads)
        with deterministic():
            results.append(with_gradients(splatting.render, dict(plain(Draw("cpu", rows=9000)), width=70)))
    assert all(map(torch.equal, *results))


def test_a_gpu_repeats_its_images_and_refuses_to_promise_its_gradients(gpu):
    scene = plain(Draw(gpu, rows=9000))
    with deterministic():
        assert all(map(torch.equal, splatting.render(**scene), splatting.render(**scene)))
        with pytest.raises(RuntimeError, match="does not have a deterministic implementation"):
            with_gradients(splatting.render, scene)


@pytest.mark.parametrize("axes", KINDS)
def test_what_cannot_be_drawn_has_no_radius(device, axes):
    means, rotations = torch.tensor([[0.0, 0, 2]] * 3), torch.tensor([[1.0, 0, 0, 0]] * 2 + [[0.0] * 4])
    scene = dict(means=means, scales=torch.full((3, axes), 0.1), rotations=rotations, colours=torch.ones(3, 3))
    scene.update(opacities=torch.tensor([1.0, 0, 1]), view=torch.eye(4))
    scene["intrinsics"] = torch.tensor([[20.0, 0, 8], [0, 20, 8], [0, 0, 1]])
    drawn = KINDS[axes][0](**{name: value.to(device) for name, value in scene.items()}, width=16, height=16)
    assert (drawn.radii > 0).tolist() == [True, False, False]
