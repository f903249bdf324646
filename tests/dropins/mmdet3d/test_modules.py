"""mmdetection3d's own modules, in each convention, against shapely and brute force."""

import numpy as np
import pytest
import torch
from contract.case import Draw
from helpers import assert_close
from ops.boxes.reference import greedy
from shapely import affinity, geometry

from dropins.mmcv import cases as mmcv
from dropins.mmcv.cases import B, K, M, N, exact, ints
from dropins.mmdet3d import cases
from dropins.mmdet3d.cases import OLD, call
from dropins.mmdet3d.checkouts import FORKS


@pytest.fixture
def draw(device):
    return Draw(device)


@pytest.mark.parametrize(("fork", "axes"), [("old", [2, 1, 0]), ("new", [0, 1, 2])])
def test_voxels(draw, fork, axes):
    layer, known = FORKS[fork]["voxel"], cases.voxels(draw)
    points = exact(known["points"])
    cells = np.floor(points[:, :3] / [1, 0.5, 2])
    cells[((cells < 0) | (cells >= [2, 4, 1])).any(1)] = -1
    cells = cells[:, axes]
    dynamic = dict(known, coors=ints(draw, N, 3))
    call(layer.dynamic_voxelize, dynamic)
    assert dynamic["coors"].tolist() == cells.tolist()
    firsts = list(dict.fromkeys(tuple(cell) for cell in cells if cell[0] >= 0))[:M]
    assert call(layer.hard_voxelize, known) == M and list(map(tuple, known["coors"].tolist())) == firsts
    for cell, voxel, count in zip(firsts, known["voxels"], known["counts"]):
        assert voxel[:count].tolist() == points[(cells == cell).all(1)][:K].tolist()


def areas_and_ious(a, b, sign):
    first, second = (
        [affinity.rotate(geometry.box(*row[:4]), sign * row[4], use_radians=True) for row in exact(rows)]
        for rows in (a, b)
    )
    shared = np.array([[one.intersection(other).area for other in second] for one in first])
    return shared, shared / np.array([[one.union(other).area for other in second] for one in first])


@pytest.mark.parametrize(("fork", "sign"), [("old", -1), ("new", 1)])
def test_overlaps_and_nms(draw, fork, sign):
    iou3d, known = FORKS[fork]["iou3d"], cases.overlaps(draw)
    wanted = areas_and_ious(known["a"], known["b"], sign)
    for function, values in zip((iou3d.boxes_overlap_bev_gpu, iou3d.boxes_iou_bev_gpu), wanted):
        call(function, known)
        assert_close(known["out"], values, 1e-5)
    known = cases.suppression(draw)
    for function, turn in [(iou3d.nms_gpu, sign), (iou3d.nms_normal_gpu, 0)]:
        _, ious = areas_and_ious(known["boxes"], known["boxes"], turn)
        count = call(function, known)
        assert known["keep"][:count].tolist() == greedy(ious, range(N), lambda values: values > 0.2)


def in_box_frames(points, boxes, fork):
    """[boxes, points, 3], from 0 to 1 inside. An old box's second size is its length, along -y at heading 0."""
    points, boxes = exact(points), exact(boxes)
    shifts = points - boxes[:, None, :3]
    flat, heading = shifts[..., 0] + 1j * shifts[..., 1], boxes[:, 6:]
    local = flat / (-1j * np.exp(-1j * heading) if fork == "old" else np.exp(1j * heading))
    sizes = boxes[:, None, [4, 3, 5] if fork == "old" else [3, 4, 5]]
    return np.stack([local.real, local.imag, shifts[..., 2]], 2) / sizes + [0.5, 0.5, 0]


@pytest.mark.parametrize("fork", FORKS)
def test_points_in_boxes(draw, fork):
    module, known = FORKS[fork]["roiaware_pool3d"], mmcv.in_boxes(B, out=(B, N, K))(draw)
    points, boxes = known["points"], known["boxes"]
    inside = np.stack([(abs(in_box_frames(*sample, fork) - 0.5) < 0.5).all(2).T for sample in zip(points, boxes)])
    call(module.points_in_boxes_batch, known)
    assert inside.any() and known["out"].tolist() == inside.tolist()
    firsts, by_box = ints(draw, B, N) - 1, ints(draw, K, N)
    module.points_in_boxes_gpu(boxes, points, firsts)
    module.points_in_boxes_cpu(boxes[0], points[0], by_box)
    assert firsts.tolist() == np.where(inside.any(2), inside.argmax(2), -1).tolist()
    assert by_box.tolist() == inside[0].T.tolist()


@pytest.mark.parametrize("fork", FORKS)
def test_roi_aware_pooling(draw, fork):
    module, known = FORKS[fork]["roiaware_pool3d"], dict(mmcv.in_cells(draw), pool_method=1)
    call(module.forward, known)
    cells = np.floor(2 * in_box_frames(known["pts"], known["rois"], fork))
    is_in = (cells[:, None, None, None] == np.moveaxis(np.indices((2, 2, 2)), 0, 3)[..., None, :]).all(-1)
    means = is_in / is_in.sum(-1, keepdims=True).clip(1)
    assert_close(known["pooled"], means @ exact(known["features"]))
    grad, grad_in = draw.normal(*known["pooled"].shape), torch.zeros_like(known["features"])
    module.backward(known["cells"], known["argmax"], grad, grad_in, 1)
    assert_close(grad_in, np.einsum("kxyzp,kxyzc->pc", means, exact(grad)))


def test_searches(draw):
    known = mmcv.search(draw)
    distances = np.linalg.norm(exact(known["new_xyz"])[:, :, None] - exact(known["xyz"])[:, None], axis=3)
    call(OLD["ball_query"].ball_query_wrapper, known)
    for got, row in zip(known["idx"].flatten(0, 1).tolist(), distances.reshape(-1, N)):
        rows = np.flatnonzero((row >= 0.3) & (row < 0.6)).tolist() or [0]
        assert got == (rows + rows[:1] * K)[:K]
    call(OLD["knn"].knn_wrapper, known)
    assert known["idx"].tolist() == distances.argsort(2)[..., :K].tolist()


@pytest.mark.parametrize("name", ["furthest_point_sampling_wrapper", "furthest_point_sampling_with_dist_wrapper"])
def test_sampling(draw, name):
    known = mmcv.sampling(draw)
    call(getattr(OLD["furthest_point_sample"], name), known)
    for got, distances in zip(known["idx"].tolist(), exact(known["dist"])):
        assert got == [0, *(distances[got[:count]].min(0).argmax() for count in range(1, M))]


def test_grouping(draw):
    known = mmcv.grouping(draw, K)
    sizes, idx = (B, mmcv.C, N, M, K), known["idx"]
    OLD["group_points"].forward(*sizes, known["features"], idx, known["out"])
    OLD["group_points"].backward(*sizes, known["grad_out"], idx, known["grad"])
    picks = np.eye(N)[idx.cpu().numpy()]
    assert_close(known["out"], np.einsum("bmkn,bcn->bcmk", picks, exact(known["features"])))
    assert_close(known["grad"], np.einsum("bmkn,bcmk->bcn", picks, exact(known["grad_out"])))


def test_what_is_lacking_raises_only_when_called():
    function = OLD["paconv"].assign_score_withk_forward_wrapper
    with pytest.raises(NotImplementedError, match=r"assign_score_withk_forward_wrapper is not in .*--skip mmdet3d"):
        function()
