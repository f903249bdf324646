"""`mmcv._ext`'s other functions, against shapely and brute force in float64."""

import itertools
import math

import numpy as np
import pytest
import torch
from contract.case import Draw
from helpers import assert_close, double
from ops.boxes.reference import greedy, ious, shared_areas
from ops.images import reference
from shapely.geometry import Polygon

from dropins.mmcv import cases
from dropins.mmcv.cases import FUNCTIONS, B, C, K, M, N, arguments_of, exact


@pytest.fixture
def draw(device):
    return Draw(device)


def call(name, known):
    return FUNCTIONS[name](**arguments_of(FUNCTIONS[name], known))


def as_boxes(rectangles):
    return np.insert(exact(rectangles), [2, 4], [0, 1], 1)


def test_voxels(draw):
    known = cases.hard_voxels(draw)
    cells = np.floor(exact(known["points"])[:, :3] / [1, 0.5, 2])[:, ::-1]
    cells[((cells < 0) | (cells >= [1, 4, 2])).any(1)] = -1
    dynamic = dict(known, coors=cases.ints(draw, N, 3))
    call("dynamic_voxelize_forward", dynamic)
    assert dynamic["coors"].tolist() == cells.tolist()
    call("hard_voxelize_forward", known)
    firsts = list(dict.fromkeys(tuple(cell) for cell in cells if cell[0] >= 0))[:M]
    assert known["voxel_num"] == M and list(map(tuple, known["coors"].tolist())) == firsts
    for cell, voxel, count in zip(firsts, known["voxels"], known["counts"]):
        assert voxel[:count].tolist() == exact(known["points"])[(cells == cell).all(1)][:K].tolist()


@pytest.mark.parametrize("reduce_type", ["sum", "mean", "max"])
def test_scattering(draw, reduce_type):
    known = cases.scattering_back(draw, reduce_type)
    _, cells, voxels, _ = call("dynamic_point_to_voxel_forward", known)
    coors, feats = known["coors"].cpu(), double(known["feats"])
    assert cells.tolist() == sorted(map(list, {tuple(cell) for cell in coors.tolist() if min(cell) >= 0}))
    assert torch.equal(voxels.cpu() < 0, (coors < 0).any(1))
    groups = [feats[(coors == cell).all(1)] for cell in cells.cpu()]
    # The features are whole numbers, so maxima are tied, and NumPy takes the first.
    pick = {
        "sum": lambda x: x.sum(0),
        "mean": lambda x: x.mean(0),
        "max": lambda x: x[x.detach().numpy().argmax(0), range(C)],
    }
    wanted = torch.stack([pick[reduce_type](group) for group in groups])
    assert_close(known["reduced"], wanted)
    call("dynamic_point_to_voxel_backward", known)
    assert_close(known["grad_feats"], torch.autograd.grad(wanted, feats, known["grad"].cpu().double())[0])


def test_no_points_to_scatter(draw):
    found = FUNCTIONS["dynamic_point_to_voxel_forward"](cases.zeros(draw, 0, C), cases.ints(draw, 0, 3), "mean")
    assert [tuple(tensor.shape) for tensor in found] == [(0, C), (0, 3), (0,), (0,)]


@pytest.mark.parametrize("mode", [0, 1])
def test_rotated_overlaps(draw, mode):
    known = dict(cases.overlaps(draw), mode_flag=mode)
    a, b = as_boxes(known["boxes1"]), as_boxes(known["boxes2"])
    wanted = shared_areas(a, b) / (a[:, 3:4] * a[:, 4:5]) if mode else ious(a, b)
    call("box_iou_rotated", known)
    assert_close(known["ious"].view(M, K), wanted, 1e-5)
    known.update(boxes1=known["boxes1"][:K], ious=cases.zeros(draw, K), aligned=True)
    call("box_iou_rotated", known)
    assert_close(known["ious"], wanted.diagonal().copy(), 1e-5)


@pytest.mark.parametrize("offset", [0, 1])
def test_upright_nms(draw, offset):
    known = dict(cases.upright(draw), offset=offset)
    low, high = np.split(exact(known["boxes"]), 2, 1)
    shared = (np.minimum(high[:, None], high) - np.maximum(low[:, None], low) + offset).clip(0).prod(2)
    areas = shared.diagonal()
    wanted = greedy(
        shared / (areas[:, None] + areas - shared), np.argsort(-exact(known["scores"])), lambda iou: iou > 0.2
    )
    assert call("nms", known).tolist() == wanted


@pytest.mark.parametrize("labels", [[], [None]], ids=["1.7.1", "2.x"])
def test_rotated_nms(draw, labels):
    dets, order = cases.rectangles(draw, N), draw.normal(N).argsort()
    wanted = greedy(ious(as_boxes(dets), as_boxes(dets)), order.tolist(), lambda iou: iou > 0.2)
    labelled = torch.cat([dets, draw.integers(N, 1, high=3).float()], 1)
    assert cases._ext.nms_rotated(labelled, None, order, labelled[order], *labels, 0.2, True).tolist() == wanted


@pytest.mark.parametrize("name, turns", [("iou3d_nms3d_forward", 1), ("iou3d_nms3d_normal_forward", 0)])
def test_nms_in_3d(draw, name, turns):
    known = cases.suppression(draw)
    call(name, known)
    boxes = exact(known["boxes"]) * [*[1] * 6, turns]
    assert known["keep"][: known["keep_num"]].tolist() == greedy(ious(boxes, boxes), range(N), lambda iou: iou > 0.2)


def test_sorted_vertices_go_round_their_polygon(draw):
    angles = np.sort(draw.rng.uniform(0, 2 * math.pi, 6))
    corners, places = np.stack([np.cos(angles), np.sin(angles)], 1), [20, 3, 8, 0, 11, 5]
    vertices, mask = np.zeros((1, 2, 24, 2), np.float32), np.zeros((1, 2, 24), bool)
    vertices[0, :, places], mask[0, 0, places], mask[0, 1, places[:2]] = corners[:, None], True, True
    # Three more that repeat the first, as where corners meet.
    vertices[0, 0, 21:], mask[0, 0, 21:] = corners[0], True
    found = call(
        "diff_iou_rotated_sort_vertices_forward",
        dict(vertices=draw.tensor(vertices), mask=draw.tensor(mask), num_valid=draw.tensor(mask.sum(2))),
    )
    assert found.tolist() == [[[*places, 20, 9, 9], [8] * 9]]
    assert Polygon(vertices[0, 0, found[0, 0, :7].tolist()]).exterior.is_ccw


def held(points, boxes):
    """[points, boxes], for boxes that are placed by their bottom."""
    x, y, z = np.moveaxis(exact(points)[:, None] - exact(boxes)[:, :3], 2, 0)
    *_, length, width, height, heading = exact(boxes).T
    along, across = x * np.cos(heading) + y * np.sin(heading), y * np.cos(heading) - x * np.sin(heading)
    return (abs(along) < length / 2) & (abs(across) < width / 2) & (z >= 0) & (z <= height)


def test_points_in_boxes(draw):
    known = cases.in_rois(draw)
    points, boxes = known["xyz"], known["boxes"]
    boxes[0, 0], points[0, :3] = draw.tensor([0, 0, 0, 1, 1, 1, 0]), draw.tensor([[0.5, 0, 0.5], [0, 0, 0], [0, 0, 1]])
    wanted = np.stack([held(*sample) for sample in zip(points, boxes)])
    assert wanted[0, :3, 0].tolist() == [False, True, True]
    first, every, by_box = cases.ints(draw, B, N), cases.ints(draw, B, N, K), cases.ints(draw, K, N)
    FUNCTIONS["points_in_boxes_part_forward"](boxes, points, first)
    FUNCTIONS["points_in_boxes_all_forward"](boxes, points, every)
    FUNCTIONS["points_in_boxes_cpu_forward"](boxes[0], points[0], by_box)
    assert first.tolist() == np.where(wanted.any(2), wanted.argmax(2), -1).tolist()
    assert every.tolist() == wanted.tolist() and by_box.tolist() == wanted[0].T.tolist()


def test_roi_pooling_places_boxes_by_their_bottom(draw):
    known = cases.in_cells_back(draw)
    assert known["cells"][..., 0].sum((1, 2, 3)).tolist() == held(known["pts"], known["rois"]).sum(0).tolist()
    known = cases.in_rois(draw)
    call("roipoint_pool3d_forward", known)
    for points, boxes, pooled in zip(known["xyz"], known["boxes"], known["pooled"]):
        for is_held, rows in zip(held(points, boxes).T, pooled):
            inside = exact(points)[is_held][:M]
            assert rows[: len(inside), :3].tolist() == inside.tolist()


def squares_of(centres, points):
    return np.square(exact(centres)[..., None, :] - exact(points)[..., None, :, :]).sum(-1)


@pytest.mark.parametrize("name", ["furthest_point_sampling_forward", "furthest_point_sampling_with_dist_forward"])
def test_sampling(draw, name):
    known = cases.sampling(draw)
    call(name, known)
    for squares, picks in zip(squares_of(known["xyz"], known["xyz"]), known["idx"].tolist()):
        assert picks == [0, *(squares[picks[:count]].min(0).argmax() for count in range(1, M))]


@pytest.mark.parametrize("inner", [0, 0.3])
def test_ball_query(draw, inner):
    known = dict(cases.search(draw), min_radius=inner)
    known["new_xyz"][:, 0], known["new_xyz"][:, 1] = known["xyz"][:, 2], 9
    call("ball_query_forward", known)
    squares = squares_of(known["new_xyz"], known["xyz"]).reshape(-1, N)
    for row, got in zip(squares, known["idx"].view(-1, K).tolist()):
        found = np.flatnonzero((row == 0) | ((row >= inner**2) & (row < 0.36))).tolist() or [0]
        assert got == (found + found[:1] * K)[:K]


@pytest.mark.parametrize("points", [N, 2])
def test_nearest_neighbours(draw, points):
    known = dict(cases.search(draw), xyz=cases.cloud(draw, B, points), n=points)
    call("knn_forward", known)
    squares = squares_of(known["new_xyz"], known["xyz"])
    assert known["idx"][..., :points].tolist() == squares.argsort(2)[..., :K].tolist()
    assert_close(known["dist2"][..., :points], np.sort(squares, 2)[..., :K])
    assert not known["idx"][..., points:].any() and (known["dist2"][..., points:] == 1e10).all()


def test_wide_rows_are_read_three_numbers_at_a_time(draw):
    known = cases.search(draw)
    wide = {name: torch.cat([known[name], -known[name]]).view(B, -1, 6) for name in ("xyz", "new_xyz")}
    with pytest.warns(UserWarning, match="as if they had three columns"):
        call("knn_forward", {**known, **wide})
    assert known["idx"].tolist() == squares_of(known["new_xyz"], known["xyz"]).argsort(2)[..., :K].tolist()


GROUPINGS = {
    "gather_points": (cases.grouping, lambda x, known: x[torch.arange(B)[:, None], :, known["idx"]].transpose(1, 2)),
    "group_points": (
        lambda draw: cases.grouping(draw, K),
        lambda x, known: x[torch.arange(B)[:, None, None], :, known["idx"]].movedim(3, 1),
    ),
    "stack_group_points": (
        cases.grouping_in_stack,
        lambda x, known: x[known["idx"] + 15 * (torch.arange(M) >= 3)[:, None]].transpose(1, 2),
    ),
    "three_interpolate": (
        cases.interpolation,
        lambda x, known: (
            (x[torch.arange(B)[:, None, None], :, known["idx"]] * known["weight"][..., None]).sum(2).transpose(1, 2)
        ),
    ),
}


@pytest.mark.parametrize("name", GROUPINGS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_grouping(draw, name, dtype):
    inputs, oracle = GROUPINGS[name]
    known = inputs(draw)
    known.update({key: known[key].to(dtype) for key in ("features", "out", "grad_out", "grad")})
    call(f"{name}_forward", known)
    call(f"{name}_backward", known)
    features = double(known["features"])
    wanted = oracle(features, dict(idx=known["idx"].cpu().long(), weight=known.get("weight", features).cpu()))
    assert_close(known["out"], wanted)
    assert_close(known["grad"], torch.autograd.grad(wanted, features, known["grad_out"].cpu().double())[0])


@pytest.mark.parametrize("is_weighted", [False, True])
def test_focal_loss(draw, is_weighted):
    known = cases.focal_loss(draw)
    logits, target = double(known["input"]), known["target"].cpu()
    is_target = torch.eye(C + 1, dtype=torch.float64)[target, :C]
    right = logits.sigmoid() * is_target + (1 - logits.sigmoid()) * (1 - is_target)
    wanted = -(0.75 - 0.5 * is_target) * (1 - right) ** 2 * right.log()
    if is_weighted:
        wanted = wanted * known["weight"].cpu()[target, None]
    else:
        known["weight"] = known["weight"][:0]
    call("sigmoid_focal_loss_forward", known)
    call("sigmoid_focal_loss_backward", known)
    assert_close(known["output"], wanted)
    assert_close(known["grad"], torch.autograd.grad(wanted.sum(), logits)[0])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16], ids=str)
def test_focal_loss_of_extreme_logits(draw, dtype):
    logits = draw.tensor([[200, -200, 30, math.nan]] * 2).to(dtype)
    known = dict(input=logits, target=draw.tensor([1, -1]), weight=logits[0, :0], output=torch.zeros_like(logits))
    call("sigmoid_focal_loss_forward", dict(known, gamma=1.5, alpha=0.25))
    floor = -math.log(2.0**-126)
    assert known["output"][:, 3].isnan().all()
    assert_close(known["output"][:, :3], [[0.75 * floor, 0.25 * floor, 22.5], [0.75 * floor, 0, 22.5]], 1e-3)


@pytest.mark.parametrize("target, weights", [(C + 1, 0), (C, C), (-1, C)])
def test_a_target_with_no_class_or_no_weight(draw, target, weights):
    known = cases.focal_loss(draw)
    known["target"].zero_()[3] = target
    with pytest.raises(ValueError, match=r"^target: expected values .* row 3$"):
        call("sigmoid_focal_loss_forward", dict(known, weight=known["weight"][:weights]))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16], ids=str)
def test_roi_align(draw, dtype):
    known = cases.regions(draw)
    known.update({name: known[name].to(dtype) for name in ("input", "rois", "output", "grad", "grad_input")})
    call("roi_align_forward", known)
    call("roi_align_backward", known)
    image = double(known["input"])
    wanted = reference.roi_align(image, known["rois"], (3, 2), 0.25, aligned=False)
    assert_close(known["output"], wanted)
    assert_close(known["grad_input"], torch.autograd.grad(wanted, image, known["grad"].cpu().double())[0])
    with pytest.raises(NotImplementedError, match=r"^pool_mode: expected 1"):
        call("roi_align_forward", dict(known, pool_mode=0))


def test_sampling_over_more_distances_than_threads(draw):
    distances = draw.integers(1, 2100, 2100, low=-3, high=90).float()
    known = dict(dist=distances, temp=distances[:, 0], idx=cases.ints(draw, 1, M), b=1, n=2100, m=M)
    call("furthest_point_sampling_with_dist_forward", known)
    picks = known["idx"][0].tolist()
    assert picks == [0, *(exact(distances)[0, picks[:count]].min(0).argmax() for count in range(1, M))]


def test_attention(draw):
    known = cases.attention(draw)
    names = "value", "where", "weights"
    value, where, weights = leaves = [double(known[name]) for name in names]
    wanted = 0
    for level, ((height, width), start) in enumerate(zip(known["shapes"].tolist(), known["starts"].tolist())):
        pixel = where[:, :, :, level] * torch.tensor([width, height]) - 0.5
        for y, x in itertools.product(range(height), range(width)):
            share = (1 - (pixel - torch.tensor([x, y])).abs()).clamp(min=0).prod(-1) * weights[:, :, :, level]
            wanted = wanted + share.sum(-1)[..., None] * value[:, None, start + y * width + x]
    assert_close(call("ms_deform_attn_forward", known), wanted.flatten(2))
    with torch.no_grad():
        call("ms_deform_attn_backward", known)
    for name, grad in zip(names, torch.autograd.grad(wanted.flatten(2), leaves, known["grad"].cpu().double())):
        assert_close(known[f"grad_{name}"], grad, 1e-5)
