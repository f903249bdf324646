"""Real torch environments: the doctor names the cause, and its fix, run as printed, mends them. Needs uv."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from lab import INHERITED, LINUX_ONLY, answer, problems, write

pytestmark = [LINUX_ONLY, pytest.mark.environments]
CASES = [json.loads(line) for line in Path(__file__).with_name("environments.jsonl").read_text().splitlines()]


class Environment:
    def __init__(self, folder, python):
        release = ".".join(python.split(".")[:2])
        subprocess.run(["uv", "venv", "--quiet", "--seed", "--python", release, folder], check=True)
        self.folder, self.python = folder, folder / "bin/python"
        self.site = folder / f"lib/python{release}/site-packages"
        self.variables = {}

    def install(self, *packages):
        subprocess.run(["uv", "pip", "install", "--quiet", "--python", self.python, *packages], check=True)

    def shell(self, *lines):
        script = "\n".join(["set -e", *lines])
        return subprocess.run(
            ["sh", "-c", script], cwd=self.folder, env={**INHERITED, **self.variables}, capture_output=True, text=True
        )

    def error_of(self, program):
        write(self.folder / "program.py", program)
        done = self.shell("bin/python program.py")
        return done.stderr if done.returncode else ""

    def doctor(self, *arguments):
        return answer("doctor", "--python", self.python, *arguments, cwd=self.folder, **self.variables)["findings"]

    def follow(self, finding):
        done = self.shell(*finding["fix"])
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def folder(tmp_path):
    yield tmp_path / "env"
    shutil.rmtree(tmp_path)


def build(case, folder):
    env = Environment(folder, case["python"])
    for step in case["install"]:
        foreign = (
            ["--target", env.site, "--python-version", step["wheels_for_python"]] if "wheels_for_python" in step else []
        )
        env.install("--no-deps", *foreign, *step["packages"])
    for link, target in case.get("symlinks", {}).items():
        (env.site / link).symlink_to(target)
    env.variables = {name: value.format(site=env.site) for name, value in case.get("env", {}).items()}
    return env


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_recorded_environments(case, folder):
    env = build(case, folder)
    findings = env.doctor()
    if case["cause"] == "none":
        assert (env.error_of(case["import"]), problems(findings)) == ("", [])
        return
    last_line = case["error"].replace("/opt/venv", str(folder)).splitlines()[-1]
    assert last_line in env.error_of(case["import"])
    assert problems(findings)[0] == f"error {case['cause']}"
    env.follow(findings[0])
    # One case asks for GPU memory, which is as far as a mended environment gets without a driver.
    error = env.error_of(case["import"])
    assert error == "" or "cuda failed with error 35" in error
    assert problems(env.doctor()) == []


@pytest.mark.parametrize("torch", ["2.4.1", "2.5.1"])
def test_a_plain_install_beside_numpy_2(folder, torch):
    env = Environment(folder, "3.11")
    env.install(f"torch=={torch}", "torchvision", "numpy>=2")
    assert (env.error_of("import torch, torchvision; torch.ones(1).numpy()"), problems(env.doctor())) == ("", [])


def test_a_fix_through_uv_keeps_numpy_1(folder):
    env = Environment(folder, "3.11")
    env.install("torch==2.1.2", "numpy<2", "setuptools<70")
    env.install("--no-deps", "torchvision==0.20.1")
    subprocess.run(["uv", "pip", "uninstall", "--quiet", "--python", env.python, "pip"], check=True)
    env.follow(env.doctor()[0])
    assert (env.error_of("import torch, torchvision; torch.ones(1).numpy()"), problems(env.doctor())) == ("", [])


HOST_CODE = """
#include <ATen/ops/zeros_like.h>
#include <Python.h>
#include <torch/library.h>
void fill_kernel_launcher(float*);
at::Tensor fill(const at::Tensor& like) {
    at::Tensor out = at::zeros_like(like);
#ifdef CALLS_KERNEL
    if (out.is_cuda()) fill_kernel_launcher(out.data_ptr<float>());
#endif
    return out;
}
TORCH_LIBRARY(filler, m) { m.def("fill", &fill); }
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C"};
PyMODINIT_FUNC PyInit__C() { return PyModule_Create(&definition); }
"""
KERNEL = "__global__ void kernel(float* x) { *x = 1; }\nvoid fill_kernel_launcher(float* x) { kernel<<<1, 1>>>(x); }\n"
# As many real ones do, it leaves the kernel out if it sees no GPU.
SETUP = """
import os, setuptools, torch
from torch.utils import cpp_extension as helper
if torch.cuda.is_available() or os.environ.get("FORCE_CUDA"):
    extension = helper.CUDAExtension("filler._C", ["host.cpp", "kernel.cu"], define_macros={macros})
else:
    extension = helper.CppExtension("filler._C", ["host.cpp"], define_macros={macros})
commands = dict(build_ext=helper.BuildExtension)
setuptools.setup(name="filler", version="1.0", packages=["filler"], ext_modules=[extension], cmdclass=commands)
"""
USE = "import torch, filler; torch.ops.filler.fill(torch.ones(1))"


def build_from_source(env, calls_kernel, settings=""):
    source = env.folder / "source"
    write(source / "filler/__init__.py", "import torch\nfrom . import _C\n")
    write(source / "host.cpp", HOST_CODE)
    write(source / "kernel.cu", KERNEL)
    write(source / "setup.py", SETUP.format(macros=[("CALLS_KERNEL", None)] * calls_kernel))
    env.follow({"fix": [f"{settings} bin/python -m pip install --no-deps --no-build-isolation ./source"]})


def assert_pip_sees_nothing(env):
    assert "filler" not in env.shell("bin/python -m pip check").stdout


def test_built_from_source_against_a_newer_torch(folder):
    env = build(CASES[0], folder)
    env.install("setuptools==69.5.1", "wheel")
    env.shell("bin/python -m pip uninstall -y torchvision torchaudio")
    build_from_source(env, calls_kernel=False)
    assert (env.error_of(USE), problems(env.doctor())) == ("", [])
    env.install("torch==2.1.2")
    assert "undefined symbol" in env.error_of(USE)
    assert_pip_sees_nothing(env)
    findings = env.doctor()
    assert problems(findings)[0] == "error torch-version-mismatch" and "a newer torch" in findings[0]["summary"]
    env.follow(findings[0])
    assert (env.error_of(USE), problems(env.doctor())) == ("", [])


def test_built_from_source_without_cuda_and_for_the_wrong_gpu(folder):
    env = Environment(folder, "3.11")
    env.install("torch==2.11.0", "numpy", "wheel", "cuda-toolkit[nvcc,nvvm,crt,cccl]")
    toolkit = env.site / "nvidia/cu13"
    (toolkit / "lib/libcudart.so").symlink_to("libcudart.so.13")
    env.variables = dict(CUDA_HOME=str(toolkit), CUDA_VISIBLE_DEVICES="", TORCH_CUDA_ARCH_LIST="9.0")

    build_from_source(env, calls_kernel=True)
    assert "undefined symbol: _Z20fill_kernel_launcher" in env.error_of(USE)
    assert_pip_sees_nothing(env)
    findings = env.doctor()
    assert problems(findings) == ["error built-without-cuda"]
    env.follow(findings[0])
    assert (env.error_of(USE), problems(env.doctor("--gpu", "sm_90"))) == ("", [])

    findings = env.doctor("--gpu", "sm_86")
    assert problems(findings) == ["error extension-arch-missing"]
    env.follow(findings[0])
    assert (env.error_of(USE), problems(env.doctor("--gpu", "sm_86"))) == ("", [])


def assert_explained_and_mended(env, explain, command, cause, flags=""):
    done = env.shell(command)
    findings = explain(done.stdout + done.stderr)
    assert done.returncode and findings[0]["cause"] == cause, done.stdout + done.stderr
    env.follow({"fix": [". bin/activate", *findings[0]["fix"], f"{command} {flags}"]})


def test_a_build_for_an_old_setuptools(folder, explain):
    env = Environment(folder, "3.11")
    write(folder / "source/setup.py", "import pkg_resources, setuptools\nsetuptools.setup(name='ops')\n")
    command = "bin/python -m pip install ./source"
    assert_explained_and_mended(env, explain, command, "setuptools-too-new", "--no-build-isolation")


def test_spconv_that_takes_itself_for_a_checkout(folder, explain):
    env = Environment(folder, "3.11")
    env.install("spconv==2.3.6", "numpy<2", "setuptools")
    write(env.site / ".gitignore")
    assert problems(env.doctor()) == ["error jit-build-triggered"]
    assert_explained_and_mended(env, explain, "PATH=$PWD/bin:$PATH python -c 'import spconv'", "jit-build-triggered")
