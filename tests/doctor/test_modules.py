"""Modules that Python does not find or refuses, wherever they are installed."""

import json
import os
import shutil
import sys
import time
from pathlib import Path

import keel3d
import pytest
from lab import GPU_TRACE, LINUX_ONLY, SUFFIX, answer, command, fatbin, library, module, problems, write

pytestmark = LINUX_ONLY


def test_never_built(lab):
    write(lab.site / "ext/__init__.py", "from . import (\n    helpers,  # plain\n    _C,\n)\n")
    write(lab.site / "ext/helpers.py")
    assert "cannot import name '_C'" in lab.run("import ext")
    for names in [(), ("ext",), ("ext._C",)]:
        assert "ext._C" in lab.first("error extension-not-built", *names)["summary"]
    lab.first("error extension-not-built", "no_such_module")


@pytest.mark.parametrize(
    "source",
    [
        "try:\n    from . import _C\nexcept ImportError:\n    pass\n",
        '"""\nfrom . import _C\n"""\n',
        "_C = None\nfrom . import _C\n",
        "from os import name as use_cuda\nfrom ext import use_cuda\n",
    ],
)
def test_names_that_only_look_like_unbuilt_modules(lab, source):
    write(lab.site / "ext/__init__.py", source)
    lab.assert_healthy("import ext")


def test_a_checkout_that_was_never_built_and_the_fix_that_builds_it(lab):
    write(lab.cwd / "setup.py", f"import shutil; shutil.copy('built/nms_cuda{SUFFIX}', 'det/ops')")
    module(lab.root / "built/nms_cuda")
    (lab.cwd / "built").symlink_to(lab.root / "built")
    write(lab.cwd / "det/__init__.py")
    write(lab.cwd / "det/ops/nms.cu")
    write(lab.cwd / "det/ops/nms.py", "from . import nms_cuda\n")
    assert "cannot import name 'nms_cuda'" in lab.run("import det.ops.nms")
    assert lab.run("import det.ops.nms", lab.first("error extension-not-built")["fix"]) == ""


def test_a_module_that_was_lost_or_cut_short(lab):
    file = lab.extension(imports="")
    lab.record("ext", "1.0", [file])
    file.write_bytes(file.read_bytes()[:700])
    assert lab.run("import ext")
    assert "is damaged: it ends after 700 bytes" in lab.first("error extension-not-built")["summary"]
    file.unlink()
    assert lab.first("error extension-not-built")["fix"][0].endswith("--force-reinstall --no-deps 'ext==1.0'")


@pytest.mark.parametrize("was_installed", [True, False])
def test_a_module_that_condas_recipe_may_have_left_out(lab, was_installed):
    files = [lab.extension(imports=""), module(lab.site / "ext/_test_api")]
    lab.record("ext", "1.0", files)
    write(lab.site / "ext-1.0.dist-info/INSTALLER", "conda")
    installed = [str(file.relative_to(lab.root / "env")) for file in files[: 1 + was_installed]]
    write(lab.root / "env/conda-meta/ext-1.0-py_0.json", json.dumps({"files": installed}))
    files[1].unlink()
    assert problems(lab.doctor()) == ["error extension-not-built"] * was_installed


def test_a_checkout_that_hides_the_install(lab):
    lab.extension(imports="")
    lab.assert_healthy("import ext")
    write(lab.cwd / "ext/__init__.py", "from . import _C\n")
    assert "cannot import name '_C'" in lab.run("import ext")
    for names in [(), ("ext",), ("ext._C",)]:
        finding = lab.first("error source-tree-shadows-install", *names)
    assert lab.run("import ext", [finding["fix"][-1].partition(": ")[2]]) == ""


def test_a_tag_of_another_python(lab):
    file = lab.extension(imports="", suffix=".cpython-36m-x86_64-linux-gnu.so")
    assert "cannot import name '_C'" in lab.run("import ext")
    for names in [(), ("ext._C",)]:
        assert "built for Python 3.6" in lab.first("error python-abi-mismatch", *names)["summary"]
    shutil.copy(file, file.with_name("_C" + SUFFIX))
    lab.assert_healthy("import ext")
    file.with_name("_C" + SUFFIX).write_bytes(file.read_bytes()[:2000])
    assert problems(lab.doctor()) == ["error extension-not-built"]


def test_a_stray_module_in_a_wheel_for_every_python(lab):
    torch = lab.torch()
    stray = module(lab.site / "ext/trial/_fast", suffix=".cpython-36m-x86_64-linux-gnu.so", links=torch)
    lab.record("ext", "1.0", [lab.extension(suffix=".abi3.so", links=torch), stray], tag="cp36-abi3-manylinux1_x86_64")
    lab.assert_healthy("import ext")
    lab.first("error python-abi-mismatch", "ext.trial._fast")


def test_python_source_is_refused(lab):
    done = command("doctor", write(lab.cwd / "train.py"))
    assert done.returncode == 2 and b"keel3d check" in done.stderr


@pytest.mark.parametrize("built_for", ["3.6", "{}.{}".format(*sys.version_info)])
def test_the_check_that_pybind11_builds_in(lab, built_for):
    message = "Python version mismatch: module was compiled for Python %s"
    check = f'if (strncmp(Py_GetVersion(), "{built_for}", 3))'
    check += f' return PyErr_Format(PyExc_ImportError, "{message}", "{built_for}")'
    lab.extension(imports="", suffix=".so", before=check)
    assert problems(lab.doctor()) == (["error python-abi-mismatch"] if lab.run("import ext") else [])
    assert bool(lab.run("import ext")) == (built_for == "3.6")


@pytest.mark.parametrize(
    ("numpy", "package", "fails"), [("2.0.2", "core", True), ("1.26.4", "core", False), ("2.0.2", "_core", False)]
)
def test_numpy(lab, numpy, package, fails):
    write(lab.site / "numpy/__init__.py")
    lab.record("numpy", numpy)
    strings = [
        "module compiled against ABI version 0x%x but this version of numpy is 0x%x",
        f"numpy.{package}._multiarray_umath",
    ]
    lab.extension(imports="", strings=strings, uses=["PyCapsule_GetPointer"])
    assert problems(lab.doctor()) == ["error numpy-abi-mismatch"] * fails


@pytest.mark.parametrize(
    ("names", "fails"), [(["numpy.core.multiarray"], True), (["numpy._core", "numpy.core"], False)]
)
def test_numpy_through_pybind11(lab, names, fails):
    write(lab.site / "numpy/__init__.py")
    lab.record("numpy", "2.0.2")
    lab.extension(imports="", strings=["__pybind11_internals_v4_gcc__", *names], uses=["PyCapsule_GetPointer"])
    assert problems(lab.doctor()) == ["error numpy-abi-mismatch"] * fails


@pytest.mark.parametrize(
    ("requires", "severity"),
    [
        ([], "note"),
        (["numpy ; extra == 'tests'"], "note"),
        (["numpy"], "error"),
        (["numpy ; extra == 'tests'", "numpy ; python_version > '3.6'"], "error"),
    ],
)
def test_numpy_through_pybind11_in_a_wheel_that_may_do_without_it(lab, requires, severity):
    write(lab.site / "numpy/__init__.py")
    lab.record("numpy", "2.0.2")
    strings = ["__pybind11_internals_v4_gcc__", "numpy.core.multiarray"]
    file = lab.extension(imports="", strings=strings, uses=["PyCapsule_GetPointer"])
    lab.record("ext", "1.0", [file], requires, tag="py3-none-manylinux1_x86_64")
    assert [found["severity"] for found in lab.doctor() if found["cause"] == "numpy-abi-mismatch"] == [severity]


@pytest.mark.parametrize("is_imported", [True, False])
def test_a_module_for_another_python_in_a_package_that_loads_libraries(lab, is_imported):
    check = 'return PyErr_Format(PyExc_ImportError, "module was compiled for Python %s", "3.6")'
    module(lab.site / "audio/lib/_audio", suffix=".so", before=check)
    source = "import ctypes\nctypes.CDLL(__path__[0] + '/lib/_audio.so')\n"
    write(lab.site / "audio/__init__.py", source + "if ctypes:\n    from audio.lib import _audio\n" * is_imported)
    assert bool(lab.run("import audio")) == is_imported
    assert problems(lab.doctor()) == ["error python-abi-mismatch"] * is_imported


def test_modules_that_need_no_building(lab):
    write(lab.cwd / "utils.py")
    write(lab.site / "six.py")
    names = ["utils", "six", "sys", "math", "_struct", "json.decoder", "os.path"]
    lab.assert_healthy(f"import {', '.join(names)}", *names)


def test_packages_whose_pybind11_registries_differ(lab):
    for name, version, key, requires in [("ops", "2.3", "v4", ["base-cu120<0.5"]), ("base", "0.7", "v5", [])]:
        file = lab.extension(name, imports="", strings=[f"__pybind11_internals_{key}_gcc__"])
        lab.record(f"{name}-cu120", version, [file], requires)
    assert "base-cu120<0.5" in lab.first("error dependency-version-mismatch", "ops")["fix"][0]


def age(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


def test_objects_that_outlive_a_rebuild(lab):
    file = lab.extension(root=lab.cwd, links=lab.torch(), uses=[GPU_TRACE])
    write(lab.cwd / "setup.py")
    assert GPU_TRACE in lab.run("import ext")
    assert problems(lab.doctor()) == ["error torch-version-mismatch"]
    age(write(lab.cwd / "build/temp.linux-x86_64-3.8/ops.o"), 3600)
    age(file, -60)
    assert problems(lab.doctor()) == ["error stale-build", "error torch-version-mismatch"]
    age(file, 3600)
    assert problems(lab.doctor()) == ["error torch-version-mismatch", "warning stale-build"]
    lab.run("pass", lab.first("error torch-version-mismatch")["fix"])
    assert not list(lab.cwd.rglob("*.o")) and file.exists()


def test_flags_that_a_rebuild_ignored(lab):
    lab.extension(root=lab.cwd, links=lab.torch(), gpu_code=fatbin("sm_70"))
    write(lab.cwd / "setup.py")
    write(lab.cwd / "build/temp.linux/build.ninja", "cuda_post_cflags = -gencode=arch=compute_61,code=sm_61")
    assert problems(lab.doctor("--gpu", "sm_61"))[:2] == ["error stale-build", "error extension-arch-missing"]


def test_the_cache_of_builds_made_at_first_use(lab):
    torch, cache = lab.torch(), lab.root / "home/.cache/torch_extensions"
    module(cache / "py27_cu102/plugin/plugin", suffix=".so", links=torch, uses=[GPU_TRACE])
    assert problems(lab.doctor()) == []
    file = module(
        cache / "py{}{}_cu113/plugin/plugin".format(*sys.version_info), suffix=".so", links=torch, uses=[GPU_TRACE]
    )
    age(file, 3600)
    lab.first("error stale-build", file)
    lab.run("pass", lab.first("warning stale-build")["fix"])
    assert not file.exists() and problems(lab.doctor()) == []


@pytest.mark.parametrize("kind", ["pth", "finder", "egg", "PYTHONPATH"])
def test_ways_to_install(lab, kind):
    root = lab.site / "ext-1.0-py3.egg" if kind == "egg" else lab.root / "checkout"
    lab.extension(root=root, links=lab.torch(), uses=[GPU_TRACE])
    if kind == "PYTHONPATH":
        lab.variables[kind] = root
    elif kind == "finder":
        finder = f"""import sys, importlib.machinery as m
MAPPING = {{"ext": {str(root / "ext")!r}}}
def find_spec(name, path=None, target=None):
    return m.PathFinder.find_spec(name, [{str(root)!r}]) if name in MAPPING else None
sys.meta_path.append(sys.modules[__name__])"""
        write(lab.site / "__editable___ext_finder.py", finder)
        write(lab.site / "ext.pth", "import __editable___ext_finder")
    else:
        write(lab.site / "easy-install.pth", str(root))
        write(root / "EGG-INFO/PKG-INFO", "Name: ext\nVersion: 1.0\n")
        write(root / "EGG-INFO/top_level.txt", "ext\n")
    assert GPU_TRACE in lab.run("import ext")
    assert ("from ext 1.0" in lab.first("error torch-version-mismatch")["summary"]) == (kind in ("pth", "egg"))


def test_the_fix_builds_from_where_it_came(lab):
    lab.record("ext", "1.0", [lab.extension(links=lab.torch(), uses=[GPU_TRACE])])
    origin = {"url": "https://example.org/ext", "vcs_info": {"vcs": "git", "commit_id": "abc"}, "subdirectory": "torch"}
    write(lab.site / "ext-1.0.dist-info/direct_url.json", json.dumps(origin))
    command = lab.first("error torch-version-mismatch")["fix"][0]
    assert "--no-build-isolation" in command and command.endswith(
        "'git+https://example.org/ext@abc#subdirectory=torch'"
    )


def test_the_fix_leads_with_the_drop_in(lab):
    table = Path(keel3d.__file__).with_name("compat") / "dropins.tsv"
    rows = [line.split("\t") for line in table.read_text().splitlines() if not line.startswith("#")]
    served = [entry.partition("=")[0].replace("*", "fork") for row in rows for entry in row[2].split()]
    served.append("tinycudann_bindings._86_C")
    others = ["fork.ops.spconv", "fork.eval", "detectron2._C"]
    built = module(lab.root / "any", links=lab.torch(), uses=[GPU_TRACE])
    for name in served + others:
        file = write(lab.site / (name.replace(".", "/") + SUFFIX))
        shutil.copy(built, file)
        first_line = lab.first("error torch-version-mismatch", file)["fix"][0]
        assert ("keel3d run" in first_line) == (name in served), name


def test_a_python_that_does_not_start(lab):
    lab.extension(links=lab.torch(), uses=[GPU_TRACE])
    lab.python.unlink()
    lab.python.symlink_to("/nowhere/python")
    lab.first("error torch-version-mismatch")


@pytest.mark.parametrize("release", ["3.6", "3.7"])
def test_old_pythons(tmp_path, release):
    found = [*Path.home().glob(f".pyenv/versions/{release}.*/bin/python"), *Path("/usr/bin").glob(f"python{release}")]
    if not found:
        pytest.skip(f"no Python {release}")
    library(tmp_path / "ext.cpython-312-x86_64-linux-gnu.so", defines=["PyInit_ext"])
    findings = answer("doctor", "ext", "--python", found[0], cwd=tmp_path)["findings"]
    assert f"so Python {release}" in findings[0]["summary"]


def test_link_loops_and_pipes(lab):
    lab.extension(imports="")
    (lab.site / "ext/loop").symlink_to(lab.site)
    (lab.site / "ring").symlink_to("ring")
    (lab.site / "ext/libring.so").symlink_to("libring.so")
    os.mkfifo(lab.site / "ext/libpipe.so")
    (lab.site / "odd-1.dist-info").mkdir()
    os.mkfifo(lab.site / "odd-1.dist-info/METADATA")
    lab.assert_healthy("import ext")
