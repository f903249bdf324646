import struct
import zlib

import numpy as np
import pytest
import torch
from helpers import python
from keel3d._cli import main
from keel3d._demo.scans import infer_columns, read_scan
from keel3d._demo.street import street_scene


def read_png(path):
    data = path.read_bytes()
    assert data[:8] == b"\x89PNG\r\n\x1a\n"
    width, height = struct.unpack(">II", data[16:24])
    return np.frombuffer(zlib.decompress(data[41:-16]), np.uint8).reshape(height, 1 + 3 * width)[:, 1:].reshape(-1, 3)


def test_the_default_demo_keeps_an_earlier_picture(tmp_path):
    (tmp_path / "keel3d-demo.png").write_text("mine")
    done = python("-m", "keel3d", "demo", cwd=tmp_path)
    assert done.returncode == 0 and "check     ok" in done.stdout and "128 channels in 2 x" in done.stdout, done.stderr
    assert (tmp_path / "keel3d-demo.png").read_text() == "mine"
    assert len(np.unique(read_png(tmp_path / "keel3d-demo-2.png")[::7], axis=0)) > 50


@pytest.mark.parametrize("rows", [1, 2, 500])
def test_tiny_scans(tmp_path, monkeypatch, capsys, device, rows):
    monkeypatch.chdir(tmp_path)
    np.save("scan.npy", np.random.default_rng(0).normal(size=(rows, 3)) + np.array([5e5, 4e6, 0]))
    assert main(["demo", "scan.npy", "--device", device]) == 0
    assert "check     ok" in capsys.readouterr().out


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(
    ("name", "columns"),
    [("kitti_000008.bin", 4), ("nuscenes_lidar_top.bin", 5), ("scannet_0000_00.bin", 6), ("waymo.npz", 3)],
)
def test_columns_of_real_scans(scans, tmp_path, name, columns, shuffled):
    points, _ = read_scan(str(scans / name), None)
    assert points.shape[1] == columns
    points = np.random.default_rng(0).permutation(points) if shuffled else points
    for kept in range(3, columns + 1):
        # Sixty rows make a size that every candidate divides.
        for rows in (600, len(points) // 60 * 60):
            assert infer_columns(points[:rows, :kept].ravel()) == kept


@pytest.mark.parametrize("extra", [[], [0], [0, 0], [0, 1, 2]])
def test_columns_of_a_generated_scan(extra):
    points = street_scene()
    points = np.column_stack([points, *(np.full(len(points), value) for value in extra)])
    assert infer_columns(points.ravel()) == 4 + len(extra)


def test_columns_can_be_given_and_unusable_points_are_counted(tmp_path):
    points = street_scene()[:600]
    points[7, 1] = np.nan
    points.tofile(tmp_path / "scan.BIN")
    assert "4 columns (inferred; --columns overrides), less 1 points" in read_scan(str(tmp_path / "scan.BIN"), None)[1]
    assert read_scan(str(tmp_path / "scan.BIN"), 8)[0].shape == (300, 8)


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("missing.bin", None, [], "No such file"),
        ("scan.pcd", b"x", [], "expected a .bin, .npy or .npz file"),
        ("empty.bin", b"", [], "expected float32 values, got 0 bytes"),
        ("cut.bin", street_scene().tobytes()[:39996], [], "expected whole rows of 4 columns"),
        ("noise.bin", np.random.default_rng(0).random(6000, np.float32).tobytes(), [], "Give --columns"),
        ("nan.bin", np.full(12, np.nan, np.float32).tobytes(), ["--columns", "4"], "expected positions in metres"),
        ("scan.bin", bytes(48), ["--columns", "0"], "--columns: expected 3 or more, got 0"),
        ("scan.npy", b"text", [], "expected NumPy's format"),
        ("scan.npz", b"PK\x03\x04cut", [], "expected NumPy's format"),
        ("scan.npy", b"", ["--columns", "4"], "--columns: expected a .bin scan"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_scans(tmp_path, capsys, name, content, options, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    assert main(["demo", str(tmp_path / name), *options]) == 2
    assert message in capsys.readouterr().err


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_asking_for_a_missing_gpu_names_the_cause(capsys):
    assert main(["demo", "--device", "cuda"]) == 1
    assert "driver" in capsys.readouterr().err
