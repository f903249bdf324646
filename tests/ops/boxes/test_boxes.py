"""Rotated boxes against shapely."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from keel3d import boxes as native

from ops.boxes.reference import greedy, ious, random_boxes, shared_areas


@pytest.fixture
def boxes(device):
    """`keel3d.boxes` on the device, with NumPy arrays going in and coming out."""

    def moved(function, *arguments, **options):
        arguments = [torch.tensor(a, device=device) if isinstance(a, np.ndarray) else a for a in arguments]
        result = function(*arguments, **options)
        assert result.device.type == device
        return result.cpu().numpy()

    return SimpleNamespace(**{name: partial(moved, getattr(native, name)) for name in native.__all__})


@pytest.mark.parametrize("offset", [0, 1e5])
def test_all_measures(boxes, offset):
    rng = np.random.default_rng(0)
    a, b = (random_boxes(rng, count) + np.float32([offset, -offset, 0, 0, 0, 0, 0]) for count in (70, 66))
    area = shared_areas(a, b)
    tops, bottoms = ([box[:, 2] + sign * box[:, 5] / 2 for box in (a, b)] for sign in (1, -1))
    volume = area * (np.minimum.outer(*tops) - np.maximum.outer(*bottoms)).clip(0)
    union = np.add.outer(a[:, 3:6].prod(1), b[:, 3:6].prod(1)) - volume
    wanted = {
        boxes.overlap_bev: area,
        boxes.iou_bev: ious(a, b),
        boxes.overlap_3d: volume,
        boxes.iou_3d: volume / union,
    }
    for measure, values in wanted.items():
        np.testing.assert_allclose(measure(a, b), values, rtol=1e-5, atol=2e-6)
        assert np.array_equal(measure(a[:66], b, aligned=True), np.diag(measure(a, b)))


@pytest.mark.parametrize("heading", [0, 0.3, np.pi / 4, np.pi / 2, np.pi, -2.5])
def test_boxes_that_share_sides_or_have_none(boxes, heading):
    def box(along, dx, dy, turn=0):
        return [along * np.cos(heading), along * np.sin(heading), 0, dx, dy, 1, heading + turn]

    others = [box(0, 4, 2), box(0, 4, 2, np.pi), box(0, 2, 4, np.pi / 2), box(4, 4, 2), box(2, 4, 2), box(1, 2, 2)]
    others += [box(0, 1, 1, 1), box(0, 0, 0), box(0, 4, 0), box(0, -4, 2)]
    got = boxes.iou_bev(np.float32([box(0, 4, 2)]), np.float32(others))[0]
    np.testing.assert_allclose(got, [1, 1, 1, 0, 1 / 3, 1 / 2, 1 / 8, 0, 0, 1], atol=1e-6)
    assert got[0] == 1 and boxes.iou_3d(np.zeros((1, 7), np.float32), np.zeros((1, 7), np.float32)) == 0


@pytest.mark.parametrize("threshold", [0, 0.1, 0.5, 1])
def test_nms(boxes, threshold):
    rng = np.random.default_rng(1)
    many, scores = random_boxes(rng, 450, 25), rng.integers(0, 40, 450).astype(np.float32)
    many[:2, 3:5] *= 12
    wanted = greedy(boxes.iou_bev(many, many), np.argsort(-scores, kind="stable"), lambda iou: iou > threshold)
    assert boxes.nms(many, scores, threshold).tolist() == wanted


@pytest.mark.large
@pytest.mark.parametrize("threshold", [0, 0.003, 0.1, 0.5])
def test_nms_of_boxes_of_very_different_sizes(boxes, threshold):
    rng = np.random.default_rng(3)
    many = np.float32(rng.uniform([-60, -60, 0, 1, 1, 1, -3], [60, 60, 0, 1, 1, 1, 3], (300, 7)))
    many[:, 3:5] = np.exp(rng.normal(0.5, 1.7, (300, 2)))
    many[1::2] = many[::2] * np.float32(rng.uniform(0.98, 1.02, (150, 7)))
    wanted = greedy(ious(many, many), range(300), lambda iou: iou > threshold)
    assert boxes.nms(many, None, threshold).tolist() == wanted


@pytest.mark.large
def test_nms_of_many_boxes_keeps_none_that_overlap(boxes):
    rng = np.random.default_rng(2)
    many = random_boxes(rng, 100_000, 100)
    kept = many[boxes.nms(many, rng.random(100_000, np.float32), 0.1)]
    assert (np.triu(boxes.iou_bev(kept[:500], kept), 1) <= 0.1).all() and (
        boxes.iou_bev(many[:500], kept).max(1) > 0.1
    ).all()


def test_odd_input(boxes):
    good = random_boxes(np.random.default_rng(3), 3, 0.1)
    bad = np.where(np.eye(3, 7) > 0, np.float32([np.nan, np.inf, np.nan, 0, 0, 0, 0]), good)
    assert np.isnan(boxes.iou_3d(bad, good)).all()
    assert boxes.nms(bad[:2], np.float32([np.nan, 0]), 0).tolist() == [1, 0]
    assert boxes.iou_bev(good, good[:0]).shape == (3, 0) and boxes.nms(good[:0], good[:0, 0], 0.5).shape == (0,)
    with pytest.raises(ValueError, match=r"b: expected shape \[3, 7\], got \[2, 7\]"):
        boxes.iou_bev(good, good[:2], aligned=True)
    with pytest.raises(TypeError, match=r"a: expected float32.*got float64"):
        boxes.iou_bev(good.astype(float), good)
    with pytest.raises(ValueError, match="threshold: expected a number from 0 up, got NaN"):
        boxes.nms(good, good[:, 0], np.nan)


@pytest.mark.large
def test_nms_of_a_long_chain(boxes):
    """Each box's fate hangs on the one before it."""
    row = np.float32([[step, 0, 0, 1.5, 1, 1, 0] for step in range(1100)])
    assert boxes.nms(row, -row[:, 0], 0.1).tolist() == list(range(0, 1100, 2))


@pytest.mark.parametrize(
    ("count", "threshold"), [(1025, 0.3), (10_300, 0.01), pytest.param(100_000, 0.5, marks=pytest.mark.large)]
)
def test_nms_is_the_same_on_a_gpu_in_little_memory(gpu, count, threshold):
    rng = np.random.default_rng(count)
    many, scores = random_boxes(rng, count, count**0.5 / 3), rng.normal(size=count).astype(np.float16)
    many[::999, 3:5] *= 30
    many[5::997, :2] = np.nan
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    kept = native.nms(torch.tensor(many, device=gpu), torch.tensor(scores, device=gpu), threshold)
    assert kept.tolist() == native.nms(many, scores, threshold).tolist()
    assert torch.cuda.max_memory_allocated() - before < 50e6


def test_nms_without_scores_takes_the_boxes_in_order(boxes):
    many = random_boxes(np.random.default_rng(5), 50)
    assert boxes.nms(many, None, 0.1).tolist() == greedy(ious(many, many), range(50), lambda iou: iou > 0.1)
