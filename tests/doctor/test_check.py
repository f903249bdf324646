"""`keel3d check` on small generated checkouts. Where it can be, its answer is held against really running them."""

import random
import subprocess
import sys

import pytest
from lab import KEEL3D, LINUX_ONLY, command, environment, module, problems, text_of, write

pytestmark = LINUX_ONLY

HELPER = "from setuptools import setup\nfrom torch.utils.cpp_extension import CUDAExtension, CppExtension\n"
PLAIN_C = """#include <Python.h>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "fast"};
PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&definition); }"""


def recipe(name, *sources, options=""):
    return f"{HELPER}setup(ext_modules=[CUDAExtension({name!r}, {list(sources)}, {options})])\n"


def states(report):
    return {extension["name"]: extension["state"] for extension in report["extensions"]}


def missing(report):
    return {package["module"]: package["need"] for package in report["missing_packages"]}


def finding(report, cause):
    return next(found for found in report["findings"] if found["cause"] == cause)


def follow(lab, *lines):
    """Runs printed lines, with `keel3d` on the path."""
    write(lab.root / "start.py", KEEL3D)
    script = "\n".join(["set -e", f'keel3d() {{ "{sys.executable}" -I "$START" "$@"; }}', *lines])
    variables = environment(**lab.variables, START=lab.root / "start.py")
    return subprocess.run(["bash", "-c", script], cwd=lab.cwd, env=variables, capture_output=True, text=True)


def stand_in_torch(lab, version="2.8.0", cuda="12.8", headers=()):
    """With a toolkit that suits it. Only its files are read."""
    write(lab.site / "torch/__init__.py")
    write(lab.site / "torch/version.py", f"__version__ = {version!r}\ncuda = {cuda!r}\n")
    for header in ["torch/extension.h", "THC/THCAtomics.cuh", *headers]:
        write(lab.site / "torch/include" / header)
    write(
        lab.site / "torch/include/ATen/ATen.h",
        "#error C++17 or later compatible compiler is required\n" * (version > "2.1"),
    )
    write(lab.site / "setuptools/__init__.py")
    lab.record("torch", version)
    lab.nvcc(cuda)


def test_each_state_is_told(lab):
    module(lab.site / "sound_cuda")
    module(lab.site / "broken_cuda", uses=["_Z20pool_kernel_launcheriPf"])
    imports = ["spconv.pytorch", "sound_cuda", "broken_cuda", "own_ops", "pytorch3d.ops", "det.ops.nms"]
    files = {
        "train.py": "".join(f"import {name}\n" for name in imports),
        "det/__init__.py": "",
        "det/ops/nms.py": "from . import iou3d_nms_cuda",
        "setup.py": recipe("det.ops.iou3d_nms_cuda", "det/ops/nms.cu"),
        "det/ops/nms.cu": "",
        "libs/own/setup.py": recipe("own_ops", "own.cu"),
        "libs/own/own.cu": "",
    }
    report = lab.check(files)
    assert states(report) == {
        "spconv": "served",
        "det.ops.iou3d_nms_cuda": "served",
        "sound_cuda": "sound",
        "broken_cuda": "broken",
        "own_ops": "to-build",
        "pytorch3d": "to-build",
    }
    assert lab.run("import sound_cuda") == "" and "undefined symbol" in lab.run("import broken_cuda")
    assert "broken_cuda" in text_of(finding(report, "built-without-cuda"))
    assert set(report) == {"schema", "findings", "program", "extensions", "missing_packages", "command"}
    text = command("check", "--python", lab.python, cwd=lab.cwd, **lab.variables)
    assert text.returncode == 1 and text.stdout.decode().splitlines()[-1] == report["command"]


def test_following_the_report_runs_the_program(lab):
    setuptools = pytest.importorskip("setuptools")
    lab.variables["PYTHONPATH"] = setuptools.__path__[0].rpartition("/")[0]
    files = {
        "tools/train.py": "from net import layers\nif __name__ == '__main__':\n    print('trained')",
        "net/__init__.py": "",
        "net/layers.py": "from . import fast",
        "net/fast.c": PLAIN_C,
        "setup.py": "from setuptools import Extension, setup\n"
        "setup(name='net', packages=['net'], ext_modules=[Extension('net.fast', ['net/fast.c'])])",
    }
    before = lab.check(files)
    assert problems(before["findings"]) == ["error extension-not-built"] and before["extensions"][0]["would_build"]
    assert follow(lab, before["command"]).returncode == 1
    done = follow(lab, *before["findings"][0]["fix"], before["command"])
    assert done.stdout.endswith("trained\n"), done.stderr
    after = lab.check()
    assert states(after) == {"net.fast": "sound"} and not after["findings"]


def test_nothing_of_the_checkout_is_run_or_written(lab):
    trap = f"open({str(lab.root / 'ran')!r}, 'w')\n"
    names = ["setup", "train", "sitecustomize", "json", "ast", "os", "main", "values"]
    lab.check({f"{name}.py": trap + recipe("ops", "a.cu") for name in names})
    assert not (lab.root / "ran").exists() and len(list(lab.cwd.rglob("*"))) == len(names)


def test_recipes_are_worked_out(lab):
    files = {
        "a/setup.py": HELPER
        + "def make(name, package):\n    return CUDAExtension(f'{package}.{name}', sources=['k.cu'])\n"
        "setup(ext_modules=[make(name, 'a.ops') for name in ('one', 'two')])",
        "b/setup.py": "import glob, os.path as osp\nfrom torch.utils import cpp_extension as helper\n"
        "found = glob.glob(osp.join(osp.dirname(__file__), 'src', '*.cu'))\n"
        "helper.CUDAExtension('%s._ext' % 'b', found)",
        "b/src/old.cu": "#include <THC/THC.h>",
        "c/setup.py": "from Cython.Build import cythonize\ncythonize('mesh/*.pyx')",
        "c/mesh/inside.pyx": "",
        "d/CMakeLists.txt": "project(octree)\n# pybind11_add_module(no x.cpp)\n"
        "pybind11_add_module(${PROJECT_NAME} x.cpp)",
        "e/backend.py": "from torch.utils.cpp_extension import load\ndef get():\n"
        "    return load(name='late', sources=['e/k.cu'])",
    }
    stand_in_torch(lab)
    report = lab.check({**files, "a/k.cu": "", "d/x.cpp": "", "e/k.cu": ""})
    found = {extension["name"]: extension for extension in report["extensions"]}
    assert set(found) == {"a.ops.one", "a.ops.two", "b._ext", "mesh.inside", "octree", "late"}
    assert (found["b._ext"]["recipe"], found["b._ext"]["causes"]) == ("b/setup.py", ["torch-api-removed"])


# The source, the recipe's options, and the cause with torch 2.8. With torch 1.9 there is none.
SOURCES = [
    ("#include <THC/THC.h>", "", "torch-api-removed"),
    ('#include "util.h"', "", "torch-api-removed"),
    ('void f() { AT_DISPATCH_FLOATING_TYPES(\n x.type(), "f", [&] {}); }', "", "torch-api-removed"),
    ("#ifdef OLD\nTHCState *state;\n#endif", "define_macros=[('OLD', None)]", "torch-api-removed"),
    ("#include <torch/extension.h>", "extra_compile_args={'nvcc': ['-std=c++14']}", "cxx-standard-too-old"),
    ("#include <torch/extension.h>", "extra_compile_args=['-std=c++1y']", "cxx-standard-too-old"),
    ("#include <torch/extension.h>", "extra_compile_args=['-std=c++2a']", None),
    ("", "extra_compile_args={'nvcc': ['-gencode=arch=compute_35,code=sm_35']}", "toolkit-arch-unsupported"),
    ('#include <THC/THCAtomics.cuh>\n/* THCState\n*/ // THCudaCheck\nauto s = "THCState";', "", None),
    ("#ifdef OLD\nTHCState *state;\n#endif\n#if 0\n#include <THC/THC.h>\n#endif", "", None),
    ("#define THCCeilDiv(a, b) a / b\nint n = THCCeilDiv(4, 2);", "", None),
    ('void f() { AT_DISPATCH_FLOATING_TYPES(x.scalar_type(), "f", [&] { g(x.type(), 1); }); }', "", None),
]


@pytest.mark.parametrize("is_new", [True, False])
def test_sources_are_held_against_this_torch_and_toolkit(lab, is_new):
    stand_in_torch(lab) if is_new else stand_in_torch(lab, "1.9.0", "11.1", ["THC/THC.h"])
    for row, (source, options, _) in enumerate(SOURCES):
        files = {"setup.py": recipe(f"ops{row}", "k.cu", options=options), "k.cu": source}
        lab.lay_out({f"{row}/{name}": text for name, text in files.items()})
    header = "#ifndef UTIL_H\n#define UTIL_H\n#define CHECK(x) THCudaCheck(x)\n#endif"
    report = lab.check({"1/util.h": header, "train.py": "import ops1"})
    found = {extension["name"]: (extension["causes"], extension["would_build"]) for extension in report["extensions"]}
    assert found == {
        f"ops{row}": ([cause], False) if cause and is_new else ([], True) for row, (*_, cause) in enumerate(SOURCES)
    }
    if is_new:
        assert problems(report["findings"]) == [
            "error torch-api-removed",
            "error extension-not-built",
            "warning driver-not-visible",
        ]
        assert "1/util.h:3" in text_of(report["findings"][0]) and "C10_CUDA_CHECK" in text_of(report["findings"][0])


@pytest.mark.parametrize("cuda, causes", [("12.8", []), ("13.0", ["torch-api-removed"])])
def test_a_header_that_the_toolkit_dropped(lab, cuda, causes):
    stand_in_torch(lab, "2.9.0", cuda)
    files = {"setup.py": recipe("ops", "k.cu"), "k.cu": "#include <thrust/optional.h>", "train.py": "import ops"}
    assert lab.check(files)["extensions"][0]["causes"] == causes


def test_the_machine_stands_in_the_way_only_of_what_must_be_built(lab):
    stand_in_torch(lab)
    lab.nvcc("11.8")
    files = {"setup.py": recipe("ops", "k.cu"), "k.cu": "", "train.py": "import tinycudann"}
    assert not lab.check(files)["findings"]
    report = lab.check({"train.py": "import ops"})
    assert problems(report["findings"]) == [
        "error cuda-version-mismatch",
        "error extension-not-built",
        "warning driver-not-visible",
    ]
    assert "TORCH_CUDA_ARCH_LIST=" in report["findings"][1]["fix"][0]


def test_an_empty_submodule_is_fetched_first(lab):
    listed = '[submodule "cubes"]\n\tpath = submodules/torchmcubes\n\turl = ../cubes.git\n'
    report = lab.check({".gitmodules": listed, "train.py": "from torchmcubes import marching_cubes"})
    assert states(report) == {"torchmcubes": "to-build"}
    assert "submodule update --init" in finding(report, "extension-not-built")["fix"][0]


def test_an_empty_submodule_that_may_be_plain_python_needs_no_toolkit(lab):
    lab.variables["CUDA_HOME"] = lab.root / "absent"
    report = lab.check({".gitmodules": '[submodule "a"]\n\tpath = faces\n', "train.py": "from faces import align"})
    assert problems(report["findings"]) == ["error extension-not-built"]
    assert report["extensions"][0]["would_build"] is None


def test_extensions_that_a_recipe_makes_in_a_callback(lab):
    setup = "def modules():\n    return [Extension('cubes._fast', ['fast.c'])]\nsetup(ext_modules=Lazy(modules))"
    files = {"train.py": "import cubes", "cubes/__init__.py": "from . import _fast", "setup.py": setup, "fast.c": ""}
    assert states(lab.check(files)) == {"cubes._fast": "to-build"}


def test_cython_is_needed_wherever_the_recipe_imports_it(lab):
    setup = "def modules():\n    from Cython.Build import cythonize\n    return cythonize('fast.pyx')\nmodules()"
    report = lab.check({"train.py": "import fast", "setup.py": setup, "fast.pyx": ""})
    assert report["extensions"][0]["would_build"] is False
    assert "Cython" in finding(report, "package-missing")["fix"][-1]


def test_a_library_in_a_folder_that_the_build_does_not_search(lab):
    setup = "setup(ext_modules=[Extension('fast', ['fast.c'], include_dirs=['thirdparty/sparsehash-2'])])"
    header = "sparsehash/absent_here"
    report = lab.check({"train.py": "import fast", "setup.py": setup, "fast.c": f"#include <{header}>"})
    assert "thirdparty/sparsehash-2" in finding(report, "build-dependency-missing")["fix"][0]
    write(lab.root / "env/include/hashes2" / header)
    (fix,) = finding(lab.check(), "build-dependency-missing")["fix"]
    assert follow(lab, fix, "cc -E fast.c").returncode == 0 and follow(lab, "cc -E fast.c").returncode != 0
    lab.variables["CPATH"] = lab.root / "env/include/hashes2"
    assert lab.check()["extensions"][0]["would_build"]


@pytest.mark.parametrize("release, state", [("0.5.2", "served"), ("0.3.5", "to-build")])
def test_a_drop_in_counts_only_for_the_releases_that_it_fits(lab, release, state):
    report = lab.check({"train.py": "import nerfacc", "requirements.txt": f"nerfacc=={release}"})
    assert states(report) == {"nerfacc.csrc": state}


def test_a_served_part_of_a_library_needs_no_recipe(lab):
    report = lab.check({"train.py": "import pointnet2._ext as _ext"})
    assert states(report) == {"pointnet2._ext": "served"} and not report["findings"]


def test_the_ops_that_the_mmcv_drop_in_lacks_are_named(lab):
    write(lab.site / "mmcv/__init__.py")
    program = "from mmcv.ops import DeformConv2d, RoIAlign, SubMConv3d, Voxelization, nms, nms_bev, point_sample"
    assert not lab.check({"train.py": program})["findings"]
    report = lab.check({"train.py": f"{program}, RoIAlignRotated"})
    assert states(report) == {"mmcv._ext": "served"} and problems(report["findings"]) == ["warning extension-not-built"]
    assert "lacks mmcv.ops.RoIAlignRotated, which" in report["findings"][0]["summary"]


@pytest.mark.parametrize(("cython", "is_too_old"), [("0.25.2", sys.version_info >= (3, 9)), ("3.0.11", False)])
def test_what_an_old_cython_wrote_is_for_another_python(lab, cython, is_too_old):
    files = {"train.py": "import mise", "setup.py": recipe("mise", "a.c"), "a.c": f"/* Generated by Cython {cython} */"}
    assert ("python-abi-mismatch" in lab.check(files)["extensions"][0]["causes"]) == is_too_old


def test_a_module_is_served_by_where_it_is_built(lab):
    files = {
        "train.py": "import wrappers.cpp_neighbors.radius_neighbors",
        "wrappers/cpp_neighbors/setup.py": recipe("radius_neighbors", "a.cpp"),
        "wrappers/cpp_neighbors/a.cpp": "",
    }
    assert states(lab.check(files)) == {"radius_neighbors": "served"}


@pytest.mark.parametrize(
    ("name", "source", "state"),
    [
        ("pointops._C", "src/knn_query/a.cu", "served"),
        ("pointops._C", "src/knnquery/a.cu", "to-build"),
        ("chamfer", "chamfer.cu", "served"),
        ("chamfer", "bevel.cu", "to-build"),
    ],
)
def test_another_extension_of_a_served_name_is_not_served(lab, name, source, state):
    files = {"train.py": f"import {name}", "libs/ops/setup.py": recipe(name, source), f"libs/ops/{source}": ""}
    assert states(lab.check(files)) == {name: state}


def test_a_codec_that_a_package_gives_is_that_package(lab):
    report = lab.check({"train.py": "#!/usr/bin/env python\n# -*- coding: future_fstrings -*-\nimport yaml"})
    assert missing(report) == {"future_fstrings": "required", "yaml": "required"}
    assert problems(report["findings"]) == ["error package-missing"]


def test_a_helper_deep_in_the_checkout_is_not_the_program(lab):
    script = 'if __name__ == "__main__":\n    pass'
    assert lab.check({"opt/scripts/run_colmap.py": script, "opt/demo.py": script})["program"] == "opt/demo.py"


def test_a_module_that_is_only_named_as_a_script_is_not_the_program(lab):
    files = {"slam.py": 'import utils.eval_utils\nif __name__ == "__main__":\n    pass', "utils/eval_utils.py": ""}
    assert lab.check(files)["program"] == "slam.py"


def test_training_with_validation_leads(lab):
    assert lab.check({"runs/a/test.py": "", "runs/a/trainval.py": ""})["program"] == "runs/a/trainval.py"


def test_a_script_that_trains_leads_whatever_its_name(lab):
    script = 'if __name__ == "__main__":\n    loss.backward()'
    files = {f"scripts/{name}.py": script for name in ("fit", "post_fit", "check_gradients")}
    files["scripts/eval_views.py"] = 'if __name__ == "__main__":\n    pass'
    assert lab.check(files)["program"] == "scripts/eval_views.py"
    assert lab.check({"README.md": "eval_views.py, scripts/fit.py, post_fit.py"})["program"] == "scripts/fit.py"


def test_a_fallback_in_plain_python_spares_a_build(lab):
    report = lab.check({"train.py": "try:\n    import torchsparse\nexcept ImportError:\n    import timm"})
    assert report["extensions"][0]["need"] == "optional" and missing(report) == {"timm": "required"}


def test_a_model_that_is_chosen_by_name_needs_its_extension(lab):
    program = "import importlib, sys\nsys.path.append('models')\nimportlib.import_module(sys.argv[1])"
    files = {"train.py": program, "models/net.py": "import ops", "setup.py": recipe("ops", "k.cu"), "k.cu": ""}
    assert lab.check(files)["extensions"][0]["need"] == "required"


def test_a_library_that_installs_itself_stays_off_the_path(lab):
    files = {"setup.py": recipe("ops._C", "k.cu"), "k.cu": "", "__init__.py": "from ops._C import run"}
    report = lab.check({"train.py": "import ops", **{f"libs/ops/{name}": text for name, text in files.items()}})
    assert "PYTHONPATH" not in report["command"] and "pip install" in text_of(finding(report, "extension-not-built"))


def test_the_readme_tells_like_scripts_apart(lab):
    files = {"main_a.py": "import main_b", "main_b.py": "", "README.md": "python main_b.py\npython main_a.py"}
    assert lab.check(files)["program"] == "main_b.py"


def test_the_readme_is_found_in_any_case_and_says_where_to_start(lab):
    files = {"tools/train_a.py": "", "tools/train_b.py": "print(open('b.txt').read())", "tools/b.txt": "read"}
    report = lab.check({**files, "readme.md": "cd tools\nCUDA_VISIBLE_DEVICES=0 python3 train_b.py --fast"})
    assert follow(lab, report["command"]).stdout == "read\n"


def test_of_many_experiments_the_projects_namesake_is_taken(lab):
    script = "if __name__ == '__main__':\n    pass"
    files = {"voxnet/exps/other.py": script, "voxnet/exps/vox_net_r50.py": script, "README.md": "other.py"}
    assert lab.check(files)["program"] == "voxnet/exps/vox_net_r50.py"


def test_what_main_imports_is_required(lab):
    program = """import sys
def prepare():
    import yaml
def plot():
    import seaborn
def main():
    options = prepare()
    import tqdm
    if options:
        plot()
        main()
if __name__ == "__main__":
    sys.exit(main())
"""
    report = lab.check({"train.py": program})
    assert missing(report) == {"yaml": "required", "tqdm": "required", "seaborn": "optional"}
    write(lab.site / "yaml.py")
    write(lab.site / "tqdm.py")
    assert lab.run("import runpy; runpy.run_path('train.py', run_name='__main__')") == ""


def test_a_config_that_is_chosen_by_name_needs_its_extension(lab):
    loader = "import importlib\ndef load(name):\n    importlib.import_module(name)"
    files = {"train.py": "import loader", "loader.py": loader, "configs/big/a.py": "import ops", "k.cu": ""}
    assert lab.check({**files, "setup.py": recipe("ops", "k.cu")})["extensions"][0]["need"] == "required"


def test_a_recipe_that_does_not_parse_is_in_the_way(lab):
    files = {"train.py": "import ops", "ext/setup.py": recipe("ops", "k.cu").rstrip(")\n"), "ext/k.cu": ""}
    report = lab.check(files)
    assert states(report) == {"ops": "to-build"} and not missing(report).get("ops")
    assert "ext/setup.py, line" in text_of(finding(report, "python-syntax-error"))


def test_dots_before_a_name_are_dropped(lab):
    assert states(lab.check({"setup.py": recipe("..ops", "k.cu"), "k.cu": ""})) == {"ops": "to-build"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", '[tool.x]\ndependencies = ["timm<1"]\n[project]\ndependencies = [\n"a[b]",\n"timm<0.7"]'),
        ("environment.yml", "dependencies:\n- timm<1\n- 3.8\n- pip:  # from PyPI\n  - -e .\n  - 'timm<0.7'\n"),
        ("environment.yml", "dependencies: [python, {pip: [timm<0.7]}]"),
    ],
)
def test_requirements_in_toml_and_yaml(lab, name, text):
    assert lab.check({"train.py": "import timm", name: text})["missing_packages"][0]["requirement"] == "timm<0.7"


@pytest.mark.parametrize("name", ["pyproject.toml", "environment.yml"])
def test_requirements_that_nest_or_repeat_without_end(lab, name):
    aliases = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))
    for text in ["x = " + "[" * 10**6, "dependencies: " + "[" * 10**6, f"a0: &a0 x\n{aliases}dependencies: *a30"]:
        assert lab.check({"train.py": "import timm", name: text})["missing_packages"][0]["requirement"] == "timm"


def test_packages_are_ranked_by_who_needs_them(lab):
    stand_in_torch(lab)
    program = """import os, torch, cv2, helper, somebodys_own
from typing import TYPE_CHECKING
if TYPE_CHECKING:
    import pandas
try:
    import wandb
except ImportError:
    wandb = None
try:
    import cPickle as pickle
except ImportError:
    import pickle
def show():
    import open3d
"""
    files = {
        "train.py": program,
        "helper.py": "import timm",
        "plot.py": "import seaborn",
        "tests/a.py": "import pytest",
    }
    report = lab.check({**files, "requirements.txt": "timm<0.7  # old\n"})
    required, optional = ["cv2", "somebodys_own", "timm"], ["cPickle", "open3d", "pytest", "wandb"]
    assert missing(report) == {
        **dict.fromkeys(required, "required"),
        "seaborn": "elsewhere",
        **dict.fromkeys(optional, "optional"),
    }
    assert problems(report["findings"]) == ["error package-missing", "warning package-missing"]
    assert report["findings"][0]["fix"][-1].endswith("pip install opencv-python 'timm<0.7' 'torch==2.8.0'")


@pytest.mark.parametrize("seed", range(8))
def test_required_packages_are_those_without_which_it_does_not_start(lab, seed):
    generator = random.Random(seed)
    modules = [f"app.{folder}m{n}" for folder in ("", "sub.") for n in range(4)]
    wrappers = ["{}", "{}", "try:\n    {}\nexcept ImportError:\n    pass", "def f():\n    {}", "class A:\n    {}"]
    files = {"app/__init__.py": "", "app/sub/__init__.py": "", "train.py": "import app.m0, app.m1"}
    for row, name in enumerate(modules):
        lines = [f"import absent{row}"]
        for other in generator.sample(modules[row + 1 :], min(2, len(modules) - row - 1)):
            package, _, last = other.rpartition(".")
            relative = f"from {'.' * name.count('.')}{package[4:]} import {last}"
            lines.append(generator.choice([f"import {other}", f"from {package} import {last}", relative]))
        files[name.replace(".", "/") + ".py"] = "\n".join(generator.choice(wrappers).format(line) for line in lines)
    required = {name for name, need in missing(lab.check(files)).items() if need == "required"}
    needed = set()
    while error := lab.run("import train"):
        needed.add(error.split("'")[1])
        write(lab.site / (error.split("'")[1] + ".py"))
    assert required == needed


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_files_as_people_save_them(lab, encoding):
    (lab.cwd / "requirements.txt").write_bytes("einops==0.6  # é\r\n".encode(encoding))
    (lab.cwd / "train.py").write_bytes("import einops\r\nname = 'é'\r\n".encode(encoding))
    report = lab.check()
    is_python = "SyntaxError" not in lab.run("import train") and "null bytes" not in lab.run("import train")
    assert ("error python-syntax-error" not in problems(report["findings"])) == is_python
    (package,) = lab.check({"train.py": "import einops"})["missing_packages"]
    assert package["requirement"] == "einops==0.6"


def test_garbled_checkouts_get_an_answer(lab):
    generator = random.Random(0)
    texts = [recipe("a.b", "k.cu", "*.cu", options="include_dirs=['..']"), *(source for source, *_ in SOURCES)]
    for n in range(60):
        for name in ("setup.py", "k.cu", "CMakeLists.txt", ".gitmodules", "requirements.txt"):
            text = list(texts[0] if name == "setup.py" else generator.choice(texts) + "\n")
            for _ in range(n % 4):
                text.insert(generator.randrange(len(text)), generator.choice("()[]'\"#*./\\\n\0é"))
            write(lab.cwd / str(n) / name, "".join(text))
    (lab.cwd / "circle").symlink_to(".")
    endless = "a = [1]\n" + "a = a + a\n" * 99 + "def f(): f()\nf()\n" + recipe("survivor", "k.cu")
    files = {
        "setup.py": endless,
        "k.cu": '#include "k.cu"',
        "deep.py": "x = " + "(" * 9999,
        "train.py": "from ..... import x",
    }
    assert "survivor" in states(lab.check(files))


def test_the_command_is_quoted_and_starts_where_the_program_expects(lab):
    program = "import sys\nsys.path.append('..')\nimport net\nprint(open('config.txt').read())"
    report = lab.check({"it's; here/train.py": program, "it's; here/config.txt": "read", "net/__init__.py": ""})
    assert follow(lab, report["command"]).stdout == "read\n"


@pytest.mark.parametrize("name", ["absent", "file.py", "empty"])
def test_bad_usage(tmp_path, name):
    write(tmp_path / "file.py")
    (tmp_path / "empty").mkdir()
    done = command("check", tmp_path / name)
    assert done.returncode == 2 and b"CHECKOUT: expected" in done.stderr and name.encode() in done.stderr


@pytest.mark.parametrize(
    ("folder", "header", "would_build"),
    [
        ("'./include'", "include/ops.h", False),
        ("os.path.abspath('include')", "include/ops.h", True),
        ("os.path.dirname(__file__) + '/include'", "include/ops.h", True),
        ("'src'", "src/ops.h", True),
    ],
)
def test_a_relative_folder_of_headers_under_ninja(lab, folder, header, would_build):
    stand_in_torch(lab)
    write(lab.root / "env/bin/ninja")
    setup = "import os\n" + recipe("ops", "src/a.cpp", options=f"include_dirs=[{folder}]") + "# BuildExtension"
    report = lab.check({"train.py": "import ops", "setup.py": setup, "src/a.cpp": '#include "ops.h"', header: ""})
    assert ("build-dependency-missing" not in report["extensions"][0]["causes"]) == would_build


def test_flags_and_folders_that_would_build(lab):
    stand_in_torch(lab)
    write(lab.root / "elsewhere/ceres/ceres.h")
    options = [
        "extra_compile_args={'nvcc': ['-arch=compute_75']}",
        "extra_compile_args={'nvcc': ['-arch', 'sm_75']}",
        "extra_compile_args=['-std=c++14' if old() else '-std=c++17']",
        f"include_dirs=[{str(lab.root / 'elsewhere')!r}]",
    ]
    for row, option in enumerate(options):
        source = "#include <torch/extension.h>\n" + "#include <ceres/ceres.h>" * option.startswith("include")
        lab.lay_out({f"{row}/setup.py": recipe(f"ops{row}", "k.cu", options=option), f"{row}/k.cu": source})
    report = lab.check({"train.py": "import ops0, ops1, ops2, ops3"}, "--gpu", "sm_90")
    assert [one["name"] for one in report["extensions"] if one["would_build"] is False] == []
    assert not any("ceres" in text_of(one) or "leave out" in text_of(one) for one in report["findings"])


def test_requirements_keep_their_extras_and_heed_their_markers(lab):
    lines = ["imageio[ffmpeg]==2.9.0", 'tqdm==1.0; platform_machine == "s390x"', "tqdm==4.0"]
    lines += ['easydict==1.0; python_version < "3.7"']
    program = "import imageio, tqdm, easydict\nif model.__class__.__name__ == 'Rare':\n    import scipy"
    report = lab.check({"requirements.txt": "\n".join(lines), "train.py": program})
    wanted = {one["requirement"] for one in report["missing_packages"] if one["need"] == "required"}
    assert wanted == {"imageio[ffmpeg]==2.9.0", "tqdm==4.0", "easydict"}
