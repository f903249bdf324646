"""Data sets that are not KITTI: other classes, other thresholds, and no camera."""

import json
import warnings

import numpy as np
import pytest
import torch
from keel3d import boxes
from keel3d.kitti import get_official_eval_result

from ops.kitti.kitti_split import CLASSES, split
from ops.kitti.test_kitti import evaluate, objects, overlap, slow_curve, write_folders
from ops.pose.unreadable import assert_refuses_tracing, unreadable

FROM_IMAGES = ("bbox", "alpha", "truncated", "occluded")


def renamed(annotations, **names):
    return [{**one, "name": np.array([names.get(name, name) for name in one["name"]])} for one in annotations]


def without(annotations, *keys):
    return [{key: value for key, value in one.items() if key not in keys} for one in annotations]


def curves_of(*arguments, **options):
    curves = {}
    get_official_eval_result(*arguments, curves, **options)
    return curves


def assert_slow_curves(curves, truth, found, name, thresholds):
    """`thresholds` has the strict and the loose one for each metric to check."""
    frames = []
    for a, b in zip(map(objects, truth), map(objects, found)):
        overlaps = {metric: [[overlap(x, y, metric) for y in b] for x in a] for metric in {"bbox", *thresholds}}
        frames.append((a, b, overlaps))
    for metric, both in thresholds.items():
        assert curves[metric].any()
        for level, column in np.ndindex(3, 2):
            wanted = slow_curve(frames, name, level, metric, both[column])
            np.testing.assert_allclose(curves[metric][0, level, column], wanted)


def test_another_class_is_scored_as_a_cyclist_is():
    truth, found = split(5, 200)
    report, scores = get_official_eval_result(truth, found, ["Cyclist"])
    ours = get_official_eval_result(renamed(truth, Cyclist="E-bike"), renamed(found, Cyclist="e-BIKE"), "E-Bike")
    assert ours[0] == report.replace("Cyclist", "E-Bike")
    assert ours[1] == {key.replace("Cyclist", "E-Bike"): value for key, value in scores.items()}
    assert min(scores.values()) > 0


@pytest.mark.parametrize(
    ("given", "rows"),
    [
        (0.1, [[0.1] * 3] * 2),
        ((0.8, 0), [[0.8] * 3, [0] * 3]),
        (np.array([[0.9, 0.6, 0.4], [0.3, 0.2, 0.05]]), [[0.9, 0.6, 0.4], [0.3, 0.2, 0.05]]),
    ],
)
def test_chosen_thresholds(given, rows):
    truth, found = (renamed(side, Pedestrian="Cone") for side in split(6, 12))
    curves = curves_of(truth, found, ["Cone", "Car"], thresholds={"cone": given})
    assert_slow_curves(curves, truth, found, "Cone", dict(zip(("bbox", "bev", "3d"), zip(*rows))))
    np.testing.assert_array_equal(curves["3d"][1], curves_of(truth, found, "Car")["3d"][0])


@pytest.mark.parametrize("truth_has_boxes", [False, True])
def test_lidar_only(truth_has_boxes):
    truth, found = split(7, 8)
    curves = curves_of(truth if truth_has_boxes else without(truth, *FROM_IMAGES), without(found, *FROM_IMAGES), "Car")
    assert list(curves) == ["bev", "3d"]
    for one in found if truth_has_boxes else truth + found:
        one.update(bbox=one["bbox"] * 0 + [0, 0, 50, 50], truncated=0 * one["alpha"], occluded=0 * one["alpha"])
    assert_slow_curves(curves, truth, found, "Car", {"bev": (0.7, 0.5), "3d": (0.7, 0.5)})


@pytest.mark.parametrize("filler", [0, -1])
def test_a_filled_bbox_is_no_bbox(filler):
    truth, found = split(7, 30)
    wanted = get_official_eval_result(without(truth, "bbox"), without(found, "bbox"), CLASSES)
    filled = [{**one, "bbox": np.full_like(one["bbox"], filler)} for one in truth]
    assert get_official_eval_result(filled, found, CLASSES) == wanted
    assert wanted[1]["Car_3d/easy_R40"] != wanted[1]["Car_3d/hard_R40"]


def test_the_documented_conversion_of_lidar_boxes_keeps_their_overlap():
    def converted(x, y, z, dx, dy, dz, heading):
        return dict(name="Car", location=(-y, dz / 2 - z, x), dimensions=(dx, dz, dy), rotation_y=-heading - np.pi / 2)

    a, b = np.random.default_rng(0).uniform([0, 0, 0, 3, 1, 1, -3], [1, 1, 1, 5, 2, 2, 3], (2, 20, 7)).astype("f")
    wanted = [overlap(converted(*one), converted(*other), "3d") for one, other in zip(a.tolist(), b.tolist())]
    np.testing.assert_allclose(boxes.iou_3d(a, b, aligned=True), wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("true_names", "found_names", "classes", "messages"),
    [
        ({}, {}, "Car", []),
        ({}, {}, [*CLASSES, "Truck"], []),
        ({"Cyclist": "Bus"}, {"Cyclist": "Bus"}, "Car", []),
        ({}, {"Car": "Vehicle"}, CLASSES, ["detections named 'Vehicle' match no class"]),
        ({}, {}, ["Car", "Bus"], ["the ground truth has no 'Bus', only 'Car', "]),
        ({"Car": "Vehicle"}, {}, "Car", ["the ground truth has no 'Car'"]),
        ({"Car": "Bus"}, {"Car": "Bus"}, "Car", ["named 'Bus', 'Cyclist', 'Pedestrian' match no", "has no 'Car'"]),
    ],
)
def test_names_that_do_not_agree(true_names, found_names, classes, messages):
    truth, found = split(3, 10)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        get_official_eval_result(renamed(truth, **true_names), renamed(found, **found_names), classes)
    assert len(caught) == len(messages)
    assert all(message in str(one.message) for one, message in zip(caught, messages))


def test_the_command(tmp_path):
    truth, found = split(4, 30)
    truth = [{**one, "bbox": one["bbox"] * 0} for one in renamed(truth, Car="Bus")]
    found = renamed(found, Car="Bus", Cyclist="Bike")
    write_folders(tmp_path, sides=(truth, found))
    done = evaluate(tmp_path, "--classes", "Bus", "--threshold", "Bus=0.6,0.3", "--json")
    with pytest.warns(UserWarning, match="'Bike'"):
        _, scores = get_official_eval_result(truth, found, "Bus", thresholds={"Bus": (0.6, 0.3)})
    assert json.loads(done.stdout)["scores"] == scores and min(scores.values()) > 0
    assert done.stderr == "keel3d eval: warning: detections named 'Bike' match no class that is scored ('Bus')\n"


@pytest.mark.parametrize("key", ["name", "truncated", "alpha", "bbox", "dimensions", "location", "rotation_y"])
def test_every_bad_field_is_named(key):
    truth, found = split(3, 5)
    good = truth[2][key]
    bad_values = [None, [["Car"], []], [None], good.shape * np.array(0.5)] if key == "name" else unreadable(*good.shape)
    for bad in bad_values:
        truth[2][key] = bad
        with pytest.raises((TypeError, ValueError), match=rf"^gt_annos\[2\]\['{key}'\]: expected"):
            get_official_eval_result(truth, found, CLASSES)


@pytest.mark.parametrize(
    ("argument", "values"),
    [
        ("gt_annos", [None, "labels", {}, 3, {1}, np.array(1), [None], iter([])]),
        ("current_classes", [None, 6, -1, 1.5, "", "dontcare", [["Car"]], np.array(0.5)]),
        ("PR_detail_dict", [[], "curves"]),
        ("thresholds", [0.5, {"Bus": 0.5}, {0: 0.5}]),
        ("thresholds", [{"Car": bad} for bad in (None, "0.5", 1, 70, -0.1, np.nan, [0.5] * 3, [[0.5], []], 0.5j)]),
    ],
)
def test_every_bad_argument_is_named(argument, values):
    for bad in values:
        with pytest.raises((TypeError, ValueError), match=rf"^{argument}(\[.*\])?: expected"):
            get_official_eval_result(**{"gt_annos": [], "dt_annos": [], "current_classes": "Car", argument: bad})


def test_tensors_work_and_tracing_is_refused():
    truth, found = split(3, 5)

    def mean_score(first_scores):
        _, scores = get_official_eval_result(truth, [{**found[0], "score": first_scores}, *found[1:]], "Car")
        return torch.tensor(list(scores.values())).mean()

    scores = torch.tensor(found[0]["score"], requires_grad=True)
    assert mean_score(scores) == mean_score(found[0]["score"]) > 0
    assert_refuses_tracing(mean_score, scores.detach())


def test_dont_care_in_any_letter_case():
    numbers = dict(truncated=0, occluded=0, alpha=0, dimensions=[4, 2, 2], rotation_y=0, score=1)
    frame = {key: np.array([value] * 2) for key, value in numbers.items()}
    frame.update(bbox=np.array([[0, 0, 90, 90], [200, 0, 290, 90]]), location=np.array([[0, 0, 9], [30, 0, 9]]))
    found = [dict(frame, name=np.array(["Car", "Car"]))] * 50
    for name, score in {"DontCare": 100, "dontcare": 100, "Tree": 50}.items():
        truth = [dict(frame, name=np.array(["Car", name]))] * 50
        assert get_official_eval_result(truth, found, ["Car"])[1]["Car_image/easy_R40"] == score
