"""KITTI evaluation against OpenPCDet's recorded report, and against the rules spelled out slowly."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import output_of, python
from keel3d.kitti import get_official_eval_result
from keel3d.kitti._internal import read_frames
from shapely import affinity, geometry

from ops.kitti.kitti_split import CLASSES, split

NUMBER = r"\d+\.\d+"


def test_the_recorded_report():
    recorded = json.loads((Path(__file__).parent / "recorded_seed0.json").read_text())
    report, scores = get_official_eval_result(*split(0), CLASSES)
    assert list(scores) == list(recorded["scores"]) and scores == pytest.approx(recorded["scores"], abs=0.02)
    assert re.sub(r"\d+\.|\d", "0", report) == re.sub(r"\d+\.|\d", "0", recorded["report"])
    ours, theirs = (np.float64(re.findall(NUMBER, text)) for text in (report, recorded["report"]))
    np.testing.assert_allclose(ours, theirs, atol=0.02)


def objects(annotation):
    return [dict(zip(annotation, values)) for values in zip(*annotation.values())]


def overlap(a, b, metric):
    def shape(one):
        if metric == "bbox":
            return geometry.box(*one["bbox"])
        (x, _, z), (length, _, width) = one["location"], one["dimensions"]
        upright = geometry.box(x - length / 2, z - width / 2, x + length / 2, z + width / 2)
        return affinity.rotate(upright, -one["rotation_y"], use_radians=True)

    shared, sizes = shape(a).intersection(shape(b)).area, [shape(a).area, shape(b).area]
    if metric == "3d":
        bottoms, heights = [one["location"][1] for one in (a, b)], [one["dimensions"][1] for one in (a, b)]
        shared *= max(0, min(bottoms) - max(np.subtract(bottoms, heights)))
        sizes = np.multiply(sizes, heights)
    return shared / (sizes[1] if a["name"] == "DontCare" else sum(sizes) - shared)


def slow_curve(frames, name, level, metric, least):
    def height(one):
        return one["bbox"][3] - one["bbox"][1]

    def is_counted(one):
        is_easy = one["occluded"] <= level and one["truncated"] <= (0.15, 0.3, 0.5)[level]
        return one["name"] == name and is_easy and height(one) > (40, 25, 25)[level]

    def is_small(one):
        return height(one) < (40, 25, 25)[level]

    def tally(cut_off):
        true, false = [], 0
        for truths, found, overlaps in frames:
            free = [
                j
                for j, one in enumerate(found)
                if (is_small(one) or one["name"] == name) and one["score"] >= (cut_off or -9)
            ]
            for i, truth in enumerate(truths):
                close = [j for j in free if overlaps[metric][i][j] > least]
                if close and truth["name"] in (name, {"Car": "Van", "Pedestrian": "Person_sitting"}.get(name)):
                    merits = [
                        found[j]["score"] if cut_off is None else overlaps[metric][i][j] * (not is_small(found[j]))
                        for j in close
                    ]
                    best = close[np.argmax(merits)]
                    free.remove(best)
                    true += [found[best]["score"]] * (bool(is_counted(truth)) and not is_small(found[best]))
            regions = [
                overlaps["bbox"][i] for i, one in enumerate(truths) if one["name"] == "DontCare" and metric == "bbox"
            ]
            false += sum(not is_small(found[j]) and all(region[j] <= least for region in regions) for j in free)
        return true, false

    scores, total = (
        sorted(tally(None)[0], reverse=True),
        sum(is_counted(one) for truths, _, _ in frames for one in truths),
    )
    curve, recall = [], 0
    for i, score in enumerate(scores):
        if i == len(scores) - 1 or (i + 2) / total - recall >= recall - (i + 1) / total:
            true, false = tally(score)
            curve.append(len(true) / max(len(true) + false, 1))
            recall += 1 / 40
    return np.maximum.accumulate(np.pad(curve, (0, 41 - len(curve)))[::-1])[::-1]


@pytest.mark.parametrize("seed", [1, 2])
def test_every_curve_with_tied_scores(seed):
    (truth, found), curves, frames = split(seed, 25), {}, []
    for one, other in zip(truth, found):
        other["score"] = other["score"].round(1) + 1
        a, b = objects(one), objects(other)
        frames.append(
            (a, b, {metric: [[overlap(x, y, metric) for y in b] for x in a] for metric in ("bbox", "bev", "3d")})
        )
    get_official_eval_result(truth, found, [0, "pedestrian"], curves)
    for row, (name, strict, loose) in enumerate([("Car", 0.7, 0.5), ("Pedestrian", 0.5, 0.25)]):
        for metric in ("bbox", "bev", "3d"):
            for level, column in np.ndindex(3, 2):
                least = loose if column and metric != "bbox" else strict
                np.testing.assert_allclose(
                    curves[metric][row, level, column], slow_curve(frames, name, level, metric, least)
                )


def test_no_detections_and_no_orientation():
    truth, found = split(3, 5)
    assert set(get_official_eval_result(truth, [{"name": np.zeros(0)}] * 5, "Car")[1].values()) == {0}
    report, scores = get_official_eval_result(truth, [{**one, "alpha": one["alpha"] * 0 - 10} for one in found], "Car")
    assert "aos" not in report and len(scores) == 9


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda found: found.pop(), "dt_annos: expected 5 frames"),
        (lambda found: found[1].pop("score"), r"dt_annos\[1\]: expected a dict with 'score'"),
        (
            lambda found: found[2].update(bbox=found[2]["bbox"][:, :3]),
            r"dt_annos\[2\]\['bbox'\]: expected numbers, 4 for",
        ),
        (lambda found: found[3]["score"].fill(np.nan), r"dt_annos\[3\]\['score'\]: expected numbers, got NaN"),
    ],
)
def test_bad_annotations(change, message):
    truth, found = split(3, 5)
    change(found)
    with pytest.raises(ValueError, match=message):
        get_official_eval_result(truth, found, CLASSES)


def as_text(annotation):
    lines = []
    for one in objects(annotation):
        numbers = [one["truncated"], one["occluded"], one["alpha"], *one["bbox"], *one["dimensions"][[1, 2, 0]]]
        numbers += [*one["location"], one["rotation_y"], *([one["score"]] if "score" in one else [])]
        lines.append(" ".join([one["name"], *(repr(float(number)) for number in numbers)]) + "\n")
    return "".join(lines)


def write_folders(folder, save=str.encode, sides=None):
    truth, found = sides or split(4, 30)
    for name, annotations in (("labels", truth), ("results", found)):
        (folder / name).mkdir()
        for frame, annotation in enumerate(annotations):
            (folder / name / f"{frame:06}.txt").write_bytes(save(as_text(annotation)))
    return truth, found


def evaluate(folder, *options):
    return python("-m", "keel3d", "eval", "kitti", "labels", "results", *options, cwd=folder)


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.replace("\n", " \r\n\r\n").replace(" ", "\t").encode("utf-8-sig"),
        lambda text: text.upper().replace("\n", "\r").encode("utf-16"),
        lambda text: ("\n" + text.lower().replace(" ", "  ").strip()).encode(),
    ],
)
def test_files_as_people_save_them(tmp_path, save):
    annotations = write_folders(tmp_path, save)
    done = evaluate(tmp_path)
    assert (done.stdout, done.stderr) == (get_official_eval_result(*annotations, CLASSES)[0], "")


def test_split_json_plots_and_a_frame_with_no_result(tmp_path):
    truth, found = write_folders(tmp_path)
    (tmp_path / "results/000001.txt").unlink()
    (tmp_path / "results/000002.txt").write_text("")
    (tmp_path / "val.txt").write_bytes("\r\n".join(["000000.txt", "", *map(str, range(1, 20))]).encode("utf-8-sig"))
    done = evaluate(tmp_path, "--split", "val.txt", "--json", "--plot", "pr.svg")
    assert "warning: 000001: no result file" in done.stderr
    found[1] = found[2] = {"name": []}
    report = json.loads(done.stdout)
    assert (report["frames"], report["scores"]) == (20, get_official_eval_result(truth[:20], found[:20], CLASSES)[1])
    curves = [
        line for line in ElementTree.parse(tmp_path / "pr.svg").getroot() if line.get("points", "").count(",") == 41
    ]
    assert len(curves) == 3 * 4 * 3
    assert evaluate(tmp_path, "--plot", "pr.png").returncode == 0 and (tmp_path / "pr.png").read_bytes()[1:4] == b"PNG"


def test_a_plot_takes_any_class_name(tmp_path):
    write_folders(tmp_path)
    names = ["R&D", "movable_object.trafficcone"]
    assert evaluate(tmp_path, "--classes", ",".join(names), "--plot", "pr.svg").returncode == 0
    assert names[0] in "".join(ElementTree.parse(tmp_path / "pr.svg").getroot().itertext())


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("Car" + " 1" * 14, "expected 16 columns, the last a score, got 15"),
        ("Car" + " 1" * 14 + " nan", 'expected a finite number for score, got "nan"'),
        ("Car 0 0 1,5" + " 1" * 12, 'expected a finite number for alpha, got "1,5"'),
        ("0" + " 1" * 15, 'expected a class\'s name first, got "0"'),
    ],
)
def test_a_malformed_line(tmp_path, line, why):
    write_folders(tmp_path)
    (tmp_path / "results/000007.txt").write_bytes(f"\r\n\r\n{line}".encode())
    done = evaluate(tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (
        2,
        "",
        f"keel3d eval: {Path('results/000007.txt')}:3: {why}\n",
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_damaged_file_is_read_or_refused_by_its_line(tmp_path, encoding):
    rng = np.random.default_rng(0)
    whole = np.frombuffer(as_text(next(split(4, 1))[0]).replace("\n", " 0.5\n").encode(encoding), np.uint8)
    refused = 0
    for _ in range(300):
        damaged = whole[: rng.choice([len(whole), rng.integers(1, len(whole))], p=[0.8, 0.2])].copy()
        damaged[rng.integers(len(damaged))] = rng.choice([rng.integers(256), *b"0 \r\n\x1ae-"])
        (tmp_path / "0.txt").write_bytes(damaged.tobytes())
        try:
            truth, _, _, _ = read_frames(tmp_path, tmp_path, None)
        except ValueError as error:
            assert re.search(r"0\.txt:\d+: expected", str(error))
            refused += 1
        else:
            assert truth.table.shape == (len(truth.names), 15) and np.isfinite(truth.table).all()
            assert truth.counts.tolist() == [len(truth.names)]
    assert 30 < refused < 300


def test_it_needs_no_torch():
    program = "import sys, keel3d; keel3d.kitti.get_official_eval_result([], [], 0); print('torch' in sys.modules)"
    assert output_of("-c", program) == "False"
