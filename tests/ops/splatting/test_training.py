"""The loss, the optimiser and the first scales."""

import copy
import re
from pathlib import Path

import pytest
import torch
from contract.case import Draw
from helpers import assert_close, assert_same_with_gradients, double, output_of, variables_for
from keel3d import splatting

from ops.splatting import reference


@pytest.mark.parametrize("shape", [(1, 1), (3, 11, 11), (2, 2, 32, 54), (55, 33), (1, 130, 109)])
@pytest.mark.parametrize("padding", ["same", "valid"])
def test_ssim_of_any_size(device, shape, padding):
    draw = Draw(device)
    image = draw.floats(*shape)
    images = [image.requires_grad_(), (image.detach() + 0.2 * draw.normal(*shape)).requires_grad_()]
    if shape == (1, 1) and padding == "valid":
        with pytest.raises(ValueError, match=r"^image: expected"):
            splatting.ssim(*images, padding=padding)
        return
    wide = list(map(double, images))
    assert_same_with_gradients(
        splatting.ssim(*images, padding=padding), reference.ssim(*wide, padding), images, wide, 2e-5
    )


def test_ssim_of_an_image_with_itself(device):
    image = Draw(device).floats(3, 40, 50)
    assert splatting.ssim(image, image).item() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("shape", [(5000,), (70, 3), (70, 15, 3), (70, 0, 3)])
def test_adam_moves_only_what_was_seen(device, shape):
    draw = Draw(device)
    first, grads, visible = draw.normal(*shape), draw.normal(4, *shape), draw.floats(4, shape[0]) < 0.5
    # As a transposed array of features is.
    values = first.clone().transpose(0, -1).contiguous().transpose(0, -1).requires_grad_()
    optimiser = splatting.SparseAdam([{"params": [values], "lr": 0.1}, {"params": [draw.normal(3).requires_grad_()]}])
    for grad, seen in zip(grads, visible):
        values.grad = grad
        optimiser.step(seen)
        optimiser.load_state_dict(copy.deepcopy(optimiser.state_dict()))
    state = optimiser.state[values]
    wanted = reference.adam_steps(double(first), double(grads), visible.cpu(), 0.1)
    for got, right in zip([values, state["exp_avg"], state["exp_avg_sq"]], wanted):
        assert_close(got, right, 1e-6, zeros=True)


def test_adam_changes_nothing_unless_it_can_change_all(device):
    short, long = (torch.ones(rows, device=device, requires_grad=True) for rows in (4, 5))
    (short.sum() + long.sum()).backward()
    with pytest.raises(ValueError, match=r"^visible: expected a flag"):
        splatting.SparseAdam([short, long]).step(short > 0)
    assert (short == 1).all()


def test_spacing_counts_copies_and_needs_four_points(device):
    points = torch.tensor([[0.0, 0, 0], [0, 0, 0], [3, 0, 0], [0, 6, 0]], device=device)
    assert splatting.squared_spacing(points).tolist() == [15, 15, 21, 39]
    assert splatting.squared_spacing(points[:3]).isinf().all()


@pytest.mark.large
def test_the_example_densifies_and_writes_its_files(device, tmp_path):
    pytest.importorskip("matplotlib")
    script = Path(__file__).parents[3] / "examples/fit_gaussians.py"
    printed = output_of(script, "--steps=300", "--side=32", cwd=tmp_path, **variables_for(device))
    counts = [int(count) for count in re.findall(r"(\d+) Gaussians", printed)]
    assert float(re.search(r"PSNR (\S+)", printed)[1]) > 24 and len(set(counts)) > 1
    assert (tmp_path / "fit_gaussians.png").read_bytes().startswith(b"\x89PNG")
    header, _, table = (tmp_path / "fit_gaussians.ply").read_bytes().partition(b"end_header\n")
    assert b"element vertex %d\n" % counts[-1] in header and len(table) == 4 * counts[-1] * header.count(b"property")


def test_autograd_knows_of_a_step(device):
    values = torch.ones(3, device=device, requires_grad=True)
    loss = (values * values).sum()
    loss.backward(retain_graph=True)
    splatting.SparseAdam([values]).step(torch.ones(3, dtype=torch.bool, device=device))
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()
