"""Every printed fix is run, on generated trees, with installers that note what they are asked and may fail."""

import json
import random
import shlex
import shutil
import subprocess
import sys

import pytest
from lab import GPU_TRACE, LINUX_ONLY, SUFFIX, Lab, answer, library, module, text_of, write

pytestmark = LINUX_ONLY

FOLDERS = [
    "",
    "build",
    "build/lib",
    "build/temp.linux-x86_64-3.8",
    "build/lib.linux-x86_64-3.8/ext",
    "build/temp.notes",
]
FOLDERS += ["build/Release", "build/Release/CMakeFiles", "build/temp.linux-x86_64-3.8/.hidden", "build/* -rf"]
OWN_NAMES = ["epoch_80.pth", "ops.cu", "train.py", "notes.o", "notes.so", "CMakeCache.txt", "a'b $(x).o", "build.ninja"]
OWN_TORCH_FAULTS = [("error torch-arch-missing", "--gpu", "sm_120"), ("warning torch-version-mismatch",)]
NOTING = """import json, os, sys
with open(os.environ["ASKED"], "a") as file:
    print(json.dumps([sys.executable, *sys.argv]), file=file)
sys.exit("install" in sys.argv and os.environ["INSTALLS"] == "fail")
"""


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    """A lab with a torch, and a module that does not load with it."""
    lab = Lab(tmp_path_factory.mktemp("harm") / "an env's folder")
    return with_installers(lab), module(lab.root / "made/ops", links=lab.torch(), uses=[GPU_TRACE])


def with_installers(lab):
    write(lab.site / "pip/__main__.py", NOTING)
    for name in ("conda", "uv", "sudo", "python"):
        write(lab.root / "tools" / name, f"#!{sys.executable} -IS\n{NOTING}").chmod(0o755)
    lab.variables["PATH"] = f"{lab.root / 'tools'}:/usr/bin:/bin"
    return lab


def follow(lab, findings, installs="fail"):
    """Runs all lines, whether or not one before has failed. Returns what the installers were asked."""
    asked = write(lab.root / "asked")
    variables = {name: str(value) for name, value in dict(lab.variables, ASKED=asked, INSTALLS=installs).items()}
    script = "\n".join(line for finding in findings for line in finding["fix"])
    subprocess.run(["sh", "-c", script], cwd=lab.cwd, env=variables, capture_output=True, timeout=60)
    return [json.loads(line) for line in asked.read_text().splitlines()]


def assert_only_its_environment(lab, calls):
    for interpreter, program, *words in calls:
        named = words[words.index("-p") + 1] if program.endswith("conda") else interpreter
        assert named in (str(lab.python), str(lab.root / "env")), (program, words)


def scatter_own_files(rng, project, built):
    own = [project / rng.choice(FOLDERS) / rng.choice(OWN_NAMES) for _ in range(rng.randint(1, 25))]
    for file in own:
        write(file, f"the only copy of {file.name}")
    # Real binaries, but not where a build puts its own.
    for name in rng.sample(["build/lib/libvendor.so", "build/vendor.o", "third_party/vendor.o"], 2):
        own.append(shutil.copy(built, write(project / name)))
    return own


@pytest.mark.parametrize("seed", range(32))
def test_the_users_files_survive(broken, tmp_path, seed):
    lab, built = broken
    rng = random.Random(seed)
    layout = ["checkout", "installed from it", "in the cache's folder", "cached"][seed % 4]
    project = tmp_path / rng.choice(["torch_extensions", "a user's $HOME"]) / "ops"
    lab.cwd = write(tmp_path / "elsewhere/train.py").parent
    lab.variables["TORCH_EXTENSIONS_DIR"] = project.parent
    shutil.rmtree(lab.site / "ext", ignore_errors=True)
    own = scatter_own_files(rng, project, built)
    made = [project / f"build/temp.linux-x86_64-3.8/src/{row}.o" for row in range(rng.choice([1, 9]))]
    made.append(project / f"build/lib.linux-x86_64-3.8/ext/ops{SUFFIX}")
    if layout == "cached":
        file = project / "ops.so"
        made = [file, project / "ops.cuda.o"]
        own.append(write(project / "build.ninja", "build ops.so: link ops.cuda.o\n"))
    elif layout == "in the cache's folder":
        file, made = project / "ops.so", []
        own.append(file)
    else:
        own.append(write(project / "setup.py", "# the only copy"))
        file = (project if layout == "checkout" else lab.site) / f"ext/ops{SUFFIX}"
        own.append(write(file.with_name("__init__.py"), "import torch\nfrom . import ops\n"))
        lab.cwd = project if layout == "checkout" else lab.cwd
    for path in [file, *made]:
        shutil.copy(built, write(path))
    if layout == "installed from it":
        lab.record("ext", "1.0", [file])
        write(lab.site / "ext-1.0.dist-info/direct_url.json", json.dumps({"url": project.as_uri()}))
    own.append(shutil.copy(built, write(tmp_path / "outside/linked.o")))
    (project / "build/temp.linux-link").symlink_to(tmp_path / "outside")
    before = {path: path.read_bytes() for path in own}

    findings = lab.doctor(file)
    assert "torch-version-mismatch" in [finding["cause"] for finding in findings]
    assert_only_its_environment(lab, follow(lab, findings))
    assert {path: path.read_bytes() for path in own} == before
    assert not [path for path in made if path.exists()]


def test_a_fix_from_a_log_spares_them_too(broken, tmp_path):
    lab, built = broken
    lab.cwd = tmp_path
    own = [write(tmp_path / folder / name, "own") for folder in FOLDERS for name in ("epoch_80.pth", "ops.cu")]
    made = shutil.copy(built, write(tmp_path / "build/temp.linux-x86_64-3.8/src/ops.o"))
    follow(lab, answer("explain", input=f"/x/_C.so: undefined symbol: {GPU_TRACE}".encode())["findings"])
    assert all(file.exists() for file in own) and not made.exists()


def two_builds_of_one_library(lab):
    for name, symbol in [("nvidia-nccl-cu12", "ncclMemFree"), ("nvidia-nccl-cu11", "ncclSend")]:
        lab.record(name, "2.0", [library(lab.site / "nvidia/lib/libnccl.so.2", defines=[symbol])])
    lab.record("user", "1.0", requires=["nvidia-nccl-cu12"])


def the_wrong_variant(lab):
    lab.record("base", "1.0", [lab.extension("base", imports="")])
    lab.record("ops-cu120", "1.0", [lab.extension("ops", imports="")], ["base-cu120"])


@pytest.mark.parametrize("arrange", [two_builds_of_one_library, the_wrong_variant])
def test_nothing_is_removed_unless_its_replacement_can_be_had(lab, arrange):
    arrange(with_installers(lab))
    findings = [finding for finding in lab.doctor() if finding["cause"] != "driver-not-visible"]
    assert [call[2] for call in follow(lab, findings)] == ["install"]
    calls = follow(lab, findings, installs="work")
    assert [call[2] for call in calls] == ["install", "uninstall", "install"]
    assert_only_its_environment(lab, calls)


@pytest.mark.parametrize("origin", ["pip", "conda", "conda's egg", "source"])
def test_a_torch_without_cuda_is_never_removed_first(lab, origin):
    with_installers(lab).torch("2.5.0a0+git1234567" if origin == "source" else "2.4.1", cuda=None)
    if origin == "conda's egg":
        write(lab.root / "env/conda-meta/pytorch-2.4.1-py3.8_cpu_0.json")
    else:
        write(next(lab.site.glob("torch-*")) / "INSTALLER", "conda" if origin == "conda" else "pip")
    calls = follow(lab, [lab.first("error torch-cpu-only", "--gpu", "sm_86")], installs="work")
    assert [call[2] for call in calls] == ["install"] * (origin != "source")
    assert all(call[1].endswith("conda") == origin.startswith("conda") for call in calls)
    assert_only_its_environment(lab, calls)


def test_an_own_build_is_not_replaced_by_a_namesake_from_the_index(lab):
    egg = lab.site / "ext-1.0-py3.egg"
    lab.extension(root=egg, links=with_installers(lab).torch(), uses=[GPU_TRACE])
    write(lab.site / "easy-install.pth", str(egg))
    write(egg / "EGG-INFO/PKG-INFO", "Name: ext\nVersion: 1.0\n")
    write(egg / "EGG-INFO/top_level.txt", "ext\n")
    assert follow(lab, [lab.first("error torch-version-mismatch")]) == []


def test_an_own_wheel_is_not_replaced_by_a_namesake_from_the_index(lab):
    lab.record("ext", "1.0", [lab.extension(links=with_installers(lab).torch(), uses=[GPU_TRACE])])
    write(lab.site / "ext-1.0.dist-info/direct_url.json", json.dumps({"url": "file:///src/dist/ext-1.0-py3.whl"}))
    assert follow(lab, [lab.first("error torch-version-mismatch")]) == []


@pytest.mark.parametrize(("version", "installs"), [("2.5.0a0+git1234567", 0), ("2.5.0", 2)])
def test_an_own_torch_is_kept_whatever_is_wrong_with_it(lab, version, installs):
    with_installers(lab).torch(version, "12.4")
    lab.record("vision", "1.0", [lab.extension("vision")], ["torch==2.1.0"])
    findings = [lab.first(one, *flags) for one, *flags in OWN_TORCH_FAULTS]
    assert len(follow(lab, findings, installs="work")) == installs


def test_a_broken_pin_changes_the_package_and_not_torch(lab):
    with_installers(lab).torch("2.5.0", "12.4")
    lab.record("vision", "1.0", [lab.extension("vision")], ["torch==2.1.0"])
    (call,) = follow(lab, [lab.first("warning torch-version-mismatch")], installs="work")
    assert call[-3:] == ["--upgrade", "vision", "torch==2.5.0"]


@pytest.mark.parametrize("pin", ["torch==2.1.0", "torch==1.12.1"])
def test_no_wheel_is_fetched_for_condas_torch(lab, pin):
    file = lab.extension("vision", links=with_installers(lab).torch(), uses=[GPU_TRACE])
    lab.record("vision", "1.0", [file], [pin])
    write(lab.site / "torch-1.12.1.dist-info/INSTALLER", "conda")
    finding = lab.first("error torch-version-mismatch")
    assert "conda install" in finding["fix"][0] and follow(lab, [finding]) == []


def test_uv_upgrades_only_the_package(lab):
    lab.record("vision", "1.0", [lab.extension("vision", links=lab.torch(), uses=[GPU_TRACE])], ["torch==2.1.0"])
    with (lab.root / "env/pyvenv.cfg").open("a") as settings:
        settings.write("uv = 0.9.0\n")
    assert lab.first("error torch-version-mismatch")["fix"][0].endswith(
        "--upgrade-package vision vision 'torch==1.12.1'"
    )


@pytest.mark.parametrize(
    ("name", "tag"), [("torchtext", "py3-none-linux_x86_64"), ("codec", "py3-none-manylinux1_x86_64")]
)
def test_a_wheel_without_a_source_is_not_built(lab, name, tag):
    file = lab.extension(name, links=with_installers(lab).torch(), uses=[GPU_TRACE])
    lab.record(name, "1.0", [file], tag=tag)
    finding = lab.first("error torch-version-mismatch")
    assert name in finding["fix"][0] and follow(lab, [finding]) == []


@pytest.mark.parametrize("builds", [("", "-cu118"), ("-cu118", ""), ("-cu120", "-cu118"), ("-cu117", "-cu118")])
def test_the_spconv_and_the_cumm_that_are_kept_suit_each_other(lab, builds):
    with_installers(lab).torch("2.0.1", "11.8")
    for build in builds:
        for name, requires in [("cumm", []), ("spconv", [f"cumm{build}"])]:
            file = library(lab.site / name / "core.so", strings=[f"a build for {build}"])
            lab.record(name + build, "1.0", [file], requires)
    findings = [finding for finding in lab.doctor() if finding["cause"] == "conflicting-packages"]
    kept = {call[-1] for call in follow(lab, findings, installs="work") if "install" in call}
    assert kept == {"cumm-cu118==1.0", "spconv-cu118==1.0"}


def test_a_line_break_in_a_name_ends_no_comment(lab):
    recipe = "from torch.utils.cpp_extension import CUDAExtension\n"
    recipe += "CUDAExtension('ops', ['k.cu'], extra_compile_args=['-std=c++14'])"
    write(lab.cwd / "x\ntouch ran #/setup.py", recipe)
    write(lab.cwd / "x\ntouch ran #/k.cu", "#include <torch/extension.h>")
    write(lab.cwd / "train.py", "import ops")
    with_installers(lab).torch("2.5.0", "12.4")
    write(lab.site / "torch/include/torch/extension.h")
    write(lab.site / "torch/include/ATen/ATen.h", "#error C++17 or later compatible compiler is required")
    findings = lab.check()["findings"]
    assert any("touch ran" in line for finding in findings for line in finding["fix"])
    follow(lab, findings)
    assert not (lab.cwd / "ran").exists()


@pytest.mark.parametrize("error", ["undefined symbol: iJIT_NotifyEvent", "Numpy is not available"])
def test_a_fix_from_a_log_names_the_logs_environment(error):
    log = f'  File "/envs/Det3D/lib/python3.8/site-packages/torch/__init__.py", line 2\nImportError: {error}'
    finding = answer("explain", input=log.encode())["findings"][0]
    commands = [shlex.split(line) for line in finding["fix"] if not line.startswith("#")]
    assert commands and all({"/envs/Det3D", "/envs/Det3D/bin/python"} & set(words) for words in commands), text_of(
        finding
    )
