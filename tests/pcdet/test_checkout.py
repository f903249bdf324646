"""An unmodified, never-built OpenPCDet under `keel3d run --cpu`. KEEL3D_OPENPCDET names a checkout to copy."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tiny_kitti
from helpers import plain_environment

CHECKOUT = os.environ.get("KEEL3D_OPENPCDET")
pytestmark = pytest.mark.skipif(not CHECKOUT, reason="needs KEEL3D_OPENPCDET")


def run(folder, *program):
    command = [sys.executable, "-m", "keel3d", "run", "--cpu", *map(str, program)]
    done = subprocess.run(command, cwd=folder, env=plain_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout + done.stderr


@pytest.fixture
def checkout(scans, tmp_path_factory):
    root = tmp_path_factory.getbasetemp() / "OpenPCDet"
    if not root.exists():
        shutil.copytree(CHECKOUT, root)
        tiny_kitti.make(root / "data/kitti", np.fromfile(scans / "kitti_000008.bin", np.float32).reshape(-1, 4), 2)
        run(
            root,
            "-m",
            "pcdet.datasets.kitti.kitti_dataset",
            "create_kitti_infos",
            "tools/cfgs/dataset_configs/kitti_dataset.yaml",
        )
    return root


def centerpoint_for_kitti(root):
    """OpenPCDet has no such config, so this is SECOND's with the head of Waymo's CenterPoint."""
    import yaml

    config, waymo = (
        yaml.safe_load((root / f"tools/cfgs/{name}.yaml").read_text())
        for name in ("kitti_models/second", "waymo_models/centerpoint")
    )
    config["MODEL"] = waymo["MODEL"]
    config["MODEL"]["DENSE_HEAD"]["CLASS_NAMES_EACH_HEAD"] = [config["CLASS_NAMES"]]
    config["MODEL"]["POST_PROCESSING"]["EVAL_METRIC"] = "kitti"
    (root / "tools/cfgs/kitti_models/centerpoint.yaml").write_text(yaml.safe_dump(config))


@pytest.mark.parametrize("model", ["second", "pointpillar", "centerpoint", "pv_rcnn", "PartA2", "voxel_rcnn_car"])
def test_from_training_to_the_table(checkout, model):
    if model == "centerpoint":
        centerpoint_for_kitti(checkout)
    options = ["--cfg_file", f"cfgs/kitti_models/{model}.yaml", "--batch_size", 1, "--workers", 1]
    log = run(checkout / "tools", "train.py", *options, "--epochs", 2, "--logger_iter_interval", 1)
    losses = [float(loss) for loss in re.findall(r"Loss: (\S+) ", log)]
    assert losses and np.isfinite(losses).all()
    checkpoint = checkout / f"output/kitti_models/{model}/default/ckpt/checkpoint_epoch_2.pth"
    assert "Car AP_R40@0.70, 0.70, 0.70" in run(checkout / "tools", "test.py", *options, "--ckpt", checkpoint)
