"""Every embedded module takes what the Rust passes it, and assembles for every GPU that can be given it."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from keel3d import _core

# One of each generation, but for Ada, which takes what Ampere does.
ARCHES = [60, 70, 75, 80, 90, 120]
MODULES = _core.embedded_ptx()
TIERS = {}
for _name, _tier, _ in MODULES:
    TIERS.setdefault(_name, []).append(_tier)


def served_by(name, tier):
    """A module serves from its tier up to the next one that has a module of the same name. Hopper's serve it alone."""
    if tier == 90:
        return ["90a"]
    ceiling = min([other for other in TIERS[name] if tier < other < 90], default=1000)
    return [arch for arch in ARCHES if tier <= arch < ceiling]


@pytest.fixture(scope="module")
def ptxas():
    found = [path for folder in sys.path for path in Path(folder).glob("nvidia/cuda_nvcc/bin/ptxas")]
    assert found, "ptxas is missing: pip install nvidia-cuda-nvcc-cu12==12.9.86"
    return found[0]


@pytest.mark.skipif(sys.platform == "darwin", reason="the wheel has no kernels here")
def test_the_wheel_has_every_tier_and_all_but_hoppers_need_only_driver_520():
    assert {tier for _, tier, _ in MODULES} == {60, 75, 80, 90}
    for name, tier, ptx in MODULES:
        assert re.search(rb"\.version (\S+)", ptx)[1] == (b"8.0" if tier == 90 else b"7.8"), name
        uses_tensor_cores = ("-F16" in name and tier >= 75) or (("-BF16" in name or "-TF32-" in name) and tier >= 80)
        assert ((b"wgmma" if tier == 90 else b"mma.sync") in ptx) == uses_tensor_cores, name


def described(parameter):
    """In the words of `declared_kernels`."""
    if struct := re.search(r"\.align (\d+) \.b8 \w+\[(\d+)\]", parameter):
        return f"align {struct[1]} [{struct[2]}]"
    kind, bits = re.search(r"\.param \.([usbf])(\d+) ", parameter).groups()
    return f"{'f' if kind == 'f' else 'i'}{bits}"


@pytest.mark.skipif(sys.platform == "darwin", reason="the wheel has no kernels here")
def test_every_kernel_is_declared_once_with_the_parameters_that_it_has():
    declarations = sorted((source, kernel, tuple(params)) for source, kernel, params in _core.declared_kernels())
    entries = {
        (name.partition("-")[0], kernel, tuple(map(described, params.split(","))))
        for name, _, ptx in MODULES
        for kernel, params in re.findall(r"\.entry (\w+)\(([^)]*)\)", ptx.decode())
    }
    assert declarations == sorted(entries)


@pytest.mark.skipif(sys.platform != "linux", reason="needs NVIDIA's ptxas wheel")
def test_the_doctors_trial_kernel_assembles(ptxas, tmp_path):
    source = Path(__file__).parents[1] / "crates/keel3d-cuda/src/trial.ptx"
    for arch in ARCHES:
        subprocess.run([ptxas, f"-arch=sm_{arch}", source, "-o", tmp_path / "trial.cubin"], check=True)


@pytest.mark.skipif(sys.platform != "linux", reason="needs NVIDIA's ptxas wheel")
@pytest.mark.parametrize(("name", "tier", "ptx"), MODULES, ids=[f"{name}-{tier}" for name, tier, _ in MODULES])
def test_assembles(ptxas, tmp_path, name, tier, ptx):
    (tmp_path / "module.ptx").write_bytes(ptx)

    def assemble(arch):
        # Optimising is over half of the time, and only Hopper's check below needs it.
        command = [ptxas, f"-arch=sm_{arch}", "-O3" if tier == 90 else "-O0", "module.ptx", "-o", f"{arch}.cubin"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, f"sm_{arch}: {done.stderr}"
        assert "serialized" not in done.stdout + done.stderr, "Hopper's products would no longer run in the background"

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        assert list(pool.map(assemble, served_by(name, tier)))
