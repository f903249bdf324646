import re
from pathlib import Path

import pytest
from helpers import output_of, variables_for


@pytest.mark.parametrize(
    ("name", "is_good"),
    [("fit_image", lambda psnr: psnr > 22), ("fit_sdf", lambda error: error < 0.02)],
    ids=["image", "sdf"],
)
def test_examples_learn_and_draw(device, tmp_path, name, is_good):
    script = Path(__file__).parents[3] / f"examples/{name}.py"
    progress = output_of(script, "--steps", 150, cwd=tmp_path, **variables_for(device)).splitlines()[-2]
    assert is_good(float(re.findall(r"\d+\.\d+", progress)[-1])), progress
    assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
