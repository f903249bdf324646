"""OpenPCDet's compiled modules, beyond what the recordings hold."""

import importlib

import numpy as np
import pytest
import torch
from helpers import assert_close, double
from keel3d import points
from ops.derivatives import assert_same_to_third_order
from ops.points.scenes import is_inside, scene

module = importlib.import_module


def ints(*values):
    return torch.tensor(values, dtype=torch.int32)


@pytest.mark.parametrize(("channels", "slots"), [(1, 1), (70, 16), (33, 45)])
def test_grouping_is_indexing(device, channels, slots):
    ops, counts, row_counts = module("pointnet2_stack_cuda"), ints(9, 0, 4).to(device), ints(20, 0, 31).to(device)
    rows, features = torch.randint(4, (51, slots), device=device).int(), torch.randn(13, channels, device=device)
    out, sums, leaf = features.new_empty(51, channels, slots), torch.ones_like(features), double(features)
    wanted = leaf[rows.cpu().long() + 9 * (torch.arange(51) >= 20)[:, None]].transpose(1, 2)
    ops.group_points_wrapper(3, 51, channels, slots, features, counts, rows, row_counts, out)
    ops.group_points_grad_wrapper(3, 51, channels, 13, slots, out, rows, row_counts, counts, sums)
    assert torch.equal(out.cpu().double(), wanted)
    assert_close(sums, 1 + torch.autograd.grad(wanted, leaf, wanted)[0], 2e-5)
    for bad in (4, -1):
        rows[-1, -1] = bad
        with pytest.raises(ValueError, match=f"idx: expected rows of the points' own sample, got {bad}"):
            ops.group_points_grad_wrapper(3, 51, channels, 13, slots, out, rows, row_counts, counts, sums)


def slots_of(is_hit, width):
    """As upstream leaves them: the first hit in spare slots, and with none, -1 and then zeros."""
    hits = [row.nonzero()[:width, 0].tolist() for row in is_hit]
    return [own + own[:1] * (width - len(own)) if own else [-1] + [0] * (width - 1) for own in hits]


def slots_to_fill(centres, width, is_contiguous, device):
    slots = torch.full((centres, 2 * width), 7, dtype=torch.int32, device=device)
    return slots[:, ::2].contiguous() if is_contiguous else slots[:, ::2]


@pytest.mark.parametrize("is_contiguous", [True, False])
@pytest.mark.parametrize(("batch", "width"), [(1, 1), (8, 5), (9, 40)])
def test_ball_query_fills_every_slot(device, batch, width, is_contiguous):
    cloud, centres = torch.randint(6, (batch, 90, 3)).float(), torch.randint(9, (batch, 20, 3)).float()
    wanted = slots_of((centres[:, :, None] - cloud[:, None]).square().sum(3).flatten(0, 1) < 2.5**2, width)
    idx = slots_to_fill(20 * batch, width, is_contiguous, device)
    stacks = centres.flatten(0, 1), ints(*[20] * batch), cloud.flatten(0, 1), ints(*[90] * batch)
    module("pointnet2_stack_cuda").ball_query_wrapper(
        batch, 20 * batch, 2.5, width, *(part.to(device) for part in stacks), idx
    )
    assert idx.tolist() == wanted and [-1] + [0] * (width - 1) in wanted


@pytest.mark.parametrize("is_contiguous", [True, False])
def test_voxel_query_fills_every_slot(device, is_contiguous):
    cells, is_taken = torch.cartesian_prod(*[torch.arange(5)] * 3), torch.arange(125) % 7 == 0
    grid = (is_taken.cumsum(0) * is_taken - 1).int().view(1, 5, 5, 5)
    wanted = slots_of((cells[:, None] - cells[is_taken]).square().sum(2) <= 1, 3)
    idx = slots_to_fill(125, 3, is_contiguous, device)
    given = cells.float(), cells[is_taken].float(), torch.nn.functional.pad(cells, (1, 0)).int(), grid
    module("pointnet2_stack_cuda").voxel_query_wrapper(
        125, 5, 5, 5, 3, 1.0, 1, 1, 1, *(part.to(device) for part in given), idx
    )
    assert idx.tolist() == wanted and [-1, 0, 0] in wanted


def test_a_flag_for_every_box_and_point(device):
    cloud, boxes, shares = scene(3)
    cloud[0], shares[:, 0] = np.nan, np.nan
    # OpenPCDet widens a box by a centimetre on each side.
    wanted = (np.abs(shares - 0.5) < 0.5 + [0.01, 0.01, 0] / boxes[:, None, 3:6]).all(-1)
    flags = torch.full(wanted.shape, 7, dtype=torch.int32, device=device)
    module("roiaware_pool3d_cuda").points_in_boxes_cpu(
        *(torch.tensor(part, device=device) for part in (boxes, cloud)), flags
    )
    assert flags.tolist() == wanted.tolist() and wanted.sum() > is_inside(shares).sum() > 0


@pytest.mark.parametrize("name", ["pointnet2_stack_cuda", "pointnet2_batch_cuda"])
def test_the_spelling_of_older_releases(device, name):
    line = torch.tensor([[[0.0, 0, 0], [1, 0, 0], [9, 0, 0], [4, 0, 0]]], device=device)
    picks = ints([0, 0, 0]).to(device)
    module(name).furthest_point_sampling_wrapper(1, 4, 3, line, line.new_full((1, 4), 1e10), picks)
    assert picks.tolist() == [[0, 2, 3]]


@pytest.mark.parametrize("dtype", [torch.int64, torch.int32], ids=str)
def test_nms_fills_either_kind_of_integers_on_either_device(device, dtype):
    boxes = torch.tensor([[x, 0.0, 0, 2, 2, 2, 0] for x in (0, 0.1, 5)], device=device)
    for keep in (torch.full((3,), -7, dtype=dtype), torch.full((3,), -7, dtype=dtype, device=device)):
        assert module("iou3d_nms_cuda").nms_gpu(boxes, keep, 0.5) == 2
        assert keep.tolist() == [0, 2, -7]


def as_function(forward, backward):
    """What OpenPCDet makes of a pair of compiled functions."""

    class Pair(torch.autograd.Function):
        @staticmethod
        def forward(ctx, features):
            return forward(features)

        @staticmethod
        def backward(ctx, grad):
            return backward(grad.contiguous())

    return Pair.apply


@pytest.mark.parametrize(("method", "reduce"), [(0, "max"), (1, "mean")])
def test_roi_aware_pooling_has_the_native_derivatives(device, method, reduce):
    ops = module("roiaware_pool3d_cuda")
    cloud, boxes = (torch.tensor(part) for part in scene(0)[:2])
    argmax = torch.zeros(6, 3, 2, 1, 5, dtype=torch.int32, device=device)
    cells = argmax.new_zeros(6, 3, 2, 1, 8)

    def forward(features):
        pooled = features.new_zeros(argmax.shape)
        ops.forward(boxes.to(device), cloud.to(device), features, argmax, cells, pooled, method)
        return pooled

    def backward(grad):
        sums = grad.new_zeros(900, 5)
        ops.backward(cells, argmax, grad, sums, method)
        return sums

    def native(features):
        return points.roi_aware_pool(cloud, features, boxes, (3, 2, 1), reduce=reduce, max_points=7)

    features = torch.randn(900, 5, device=device, requires_grad=True)
    assert_same_to_third_order(as_function(forward, backward), native, [features])
    grad = torch.randn(argmax.shape, device=device)
    with torch.inference_mode():
        got = backward(grad.clone())
    assert_close(got, backward(grad))


def test_higher_derivatives_of_interpolation(device):
    ops = module("pointnet2_stack_cuda")
    rows = torch.randint(9, (20, 3), device=device).int()
    weights = torch.rand(20, 3, device=device)

    def forward(features):
        out = features.new_zeros(20, 4)
        ops.three_interpolate_wrapper(features, rows, weights, out)
        return out

    def backward(grad):
        sums = grad.new_zeros(9, 4)
        ops.three_interpolate_grad_wrapper(grad, rows, weights, sums)
        return sums

    matrix = ((rows[..., None].cpu() == torch.arange(9)) * weights[..., None].cpu().double()).sum(1)
    features = torch.randn(9, 4, device=device, requires_grad=True)
    assert_same_to_third_order(as_function(forward, backward), matrix.matmul, [features])


def test_higher_derivatives_of_bev_pooling_with_sizes_as_tensors(device):
    ops = module("bev_pool_ext")
    geom = ints([0, 1, 0, 0], [0, 1, 0, 0], [1, 0, 0, 0], [1, 1, 0, 0], [1, 1, 0, 0]).to(device)
    runs = (geom, ints(2, 1, 2).to(device), ints(0, 2, 3).to(device), 1, *torch.tensor([1, 2, 2], device=device))
    pool = as_function(lambda x: ops.bev_pool_forward(x, *runs), lambda grad: ops.bev_pool_backward(grad, *runs))
    matrix = (torch.arange(4)[:, None] == torch.tensor([1, 1, 2, 3, 3])).double()
    features = torch.randn(5, 3, device=device, requires_grad=True)
    assert_same_to_third_order(pool, lambda x: (matrix @ x).view(1, 1, 2, 2, 3), [features])


@pytest.mark.parametrize("place", range(3))
def test_a_maximum_is_nan_wherever_the_nan_is(device, place):
    features = torch.tensor([[1.0], [3], [2]], device=device)
    features[place] = np.nan
    pooled = features.new_zeros(1, 1, 1, 1, 1)
    argmax = pooled.int()
    box = features.new_tensor([[0, 0, 0, 1, 1, 1, 0]])
    cells = argmax.new_zeros(1, 1, 1, 1, 4)
    module("roiaware_pool3d_cuda").forward(box, features.new_zeros(3, 3), features, argmax, cells, pooled, 0)
    assert pooled.isnan().item() and argmax.item() == place


def test_narrow_rows_of_many_features():
    features, rows, out = torch.arange(40_000.0)[:, None], ints([1, 2, 4]).short(), torch.zeros(1, 1)
    module("pointnet2_stack_cuda").three_interpolate_wrapper(features, rows, torch.ones(1, 3), out)
    assert out.item() == 7


def test_more_than_256_cells_along_an_axis():
    cells, pooled = torch.zeros(1, 300, 1, 1, 3).int(), torch.zeros(1, 300, 1, 1, 1)
    box, point = torch.tensor([[150.0, 0, 0, 300, 1, 1, 0]]), torch.tensor([[299.5, 0, 0]])
    module("roiaware_pool3d_cuda").forward(box, point, torch.tensor([[-2.0]]), pooled.int(), cells, pooled, 0)
    assert pooled.flatten().tolist() == [0] * 299 + [-2]


def test_members_are_numbered_within_their_groups():
    out = torch.zeros(6, dtype=torch.long)
    module("ingroup_inds_cuda").forward(torch.tensor([5, 2, 5, 5, 9, 2]), out)
    assert out.tolist() == [0, 0, 1, 2, 0, 1]


def test_bad_input_is_refused():
    ops = module("pointnet2_stack_cuda")
    cloud = torch.rand(4, 3)
    out = torch.zeros(4, 2).int()
    with pytest.raises(ValueError, match="idx: expected rows of the points' own sample, got 2"):
        ops.group_points_wrapper(2, 4, 3, 2, cloud, ints(2, 2), out + 2, ints(2, 2), torch.zeros(4, 3, 2))
    with pytest.raises(ValueError, match="feat_cnt: expected counts that add up to 4"):
        ops.group_points_wrapper(2, 4, 3, 2, cloud, ints(2, 9), out, ints(2, 2), torch.zeros(4, 3, 2))
    backward = module("roiaware_pool3d_cuda").backward
    for cell, source, method, message in [
        ([3, 0, 0], 0, 1, "cells"),
        ([1, 4, 0], 0, 1, "cells"),
        ([1, 0, 0], 4, 0, "argmax"),
    ]:
        with pytest.raises(ValueError, match=f"{message}: expected values from"):
            backward(ints([[[cell]]]), ints([[[[source]]]]), torch.ones(1, 1, 1, 1, 1), torch.zeros(4, 1), method)
    with pytest.raises(ValueError, match="lengths: expected runs within the 4 rows, got one of -1"):
        module("bev_pool_ext").bev_pool_forward(cloud, ints(*[[0] * 4] * 4), ints(-1), ints(0), 1, 1, 1, 1)
