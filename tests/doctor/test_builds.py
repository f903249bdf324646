"""`keel3d explain` on failed builds: public reports, other compilers' wordings, and builds that really fail here."""

import ensurepip
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from captures import CAPTURES, misread, without_their_words
from lab import INHERITED, first_cause, pip, text_of, write

REPORTS = [json.loads(line) for line in Path(__file__).with_name("build_reports.jsonl").read_text().splitlines()]

# The cause, words of the finding, and the log.
OTHERS = [
    ("source-missing-include", "<cfloat> at the top of knn.cu", 'knn.cu(90): error: identifier "FLT_MAX" is undefined'),
    ("source-missing-include", "<cstdint>", "a.h:8:3: error: unknown type name 'uint32_t'"),
    ("source-missing-include", "<limits>", "a.cpp:1:6: error: no member named 'numeric_limits' in namespace 'std'"),
    (
        "source-missing-include",
        "<stdexcept>",
        r"C:\src\a.cpp(9): error C2039: 'runtime_error': is not a member of 'std'",
    ),
    ("torch-api-removed", "TORCH_CHECK", r"D:\ops\nms.cpp(12): error C3861: “AT_CHECK”: 找不到标识符"),
    ("torch-api-removed", "at::ceil_div", 'nms.cu(81): error: identifier "THCCeilDiv" is undefined'),
    ("torch-api-removed", "cuda::maximum", 'a.cu(3): error: namespace "cub" has no member "Max"'),
    ("torch-api-removed", "ATen/cuda", "a.cpp(3): fatal error C1083: 无法打开包括文件: “THC/THC.h”: No such file"),
    (
        "torch-api-removed",
        "scalar_type()",
        'a.cu(69): error: no suitable conversion function from "const at::DeprecatedTypeProperties" to '
        '"c10::ScalarType" exists',
    ),
    ("none", "", "a.cu:3:9: warning: 'at::DeprecatedTypeProperties& at::Tensor::type() const' is deprecated"),
    ("build-dependency-missing", "submodule update", "f.h:19:10: fatal error: glm/glm.hpp: No such file or directory"),
    ("build-dependency-missing", "libeigen3-dev", "a.cpp:2:10: fatal error: 'Eigen/Dense' file not found"),
    ("toolkit-incomplete", "cuda-cccl", 'a.h(5): catastrophic error: cannot open source file "thrust/complex.h"'),
    ("toolkit-incomplete", "cudart", "LINK : fatal error LNK1181: cannot open input file 'cudart.lib'"),
    ("host-compiler-unsupported", "g++-7", "#error -- unsupported GNU version! gcc 8 and up are not supported!"),
    (
        "host-compiler-unsupported",
        "g++-11",
        "RuntimeError: The current installed version of g++ (13.2.0) is greater than the maximum required version by "
        "CUDA 11.8. Please make sure to use an adequate version of g++ (>=6.0.0, <12.0).",
    ),
    (
        "host-compiler-unsupported",
        "12.4",
        "yvals_core.h(888): error: static assertion failed: error STL1002: Unexpected compiler version, expected CUDA",
    ),
    ("host-compiler-unsupported", "g++-9", "#error You're trying to build PyTorch with a too old version of GCC."),
    ("cxx-standard-too-old", "c++17", "C++17.h:27:2: error: #error You need C++17 to compile PyTorch"),
    ("cuda-version-mismatch", "toolkit", "nvcc fatal   : Value 'c++17' is not defined for option 'std'"),
    ("build-tool-missing", "cl.exe", "CalledProcessError: Command '['where', 'cl']' returned non-zero exit status 1."),
    ("build-tool-missing", "build-essential", "error: command 'gcc' failed: No such file or directory"),
    ("setuptools-too-new", "setuptools<70", "ImportError: cannot import name 'packaging' from 'pkg_resources' (/x.py)"),
    ("arch-list-empty", "TCNN_CUDA", "OSError: Unknown compute capability. Specify the target compute capabilities in"),
    ("cuda13-template-linkage", "-static-global", "ld: _C.so: hidden symbol `_Z6kernelILb1EEvPf' isn't defined"),
    ("extension-api-mismatch", "keel3d run", "AttributeError: module 'spconv' has no attribute 'SparseModule'"),
    (
        "extension-api-mismatch",
        "keel3d run",
        "AttributeError: module 'ops.iou3d_nms_cuda' has no attribute 'union_gpu'",
    ),
    (
        "extension-api-mismatch",
        "submodule",
        "    image, radii, depth = rasterizer(\nValueError: not enough values to unpack (expected 3, got 2)",
    ),
    ("none", "", "    a, b = load(path)\nValueError: too many values to unpack (expected 2)"),
    ("extension-not-built", "keel3d run", "ModuleNotFoundError: No module named 'tinycudann'"),
    ("none", "", "ModuleNotFoundError: No module named 'mmcv.runner'"),
    ("none", "", "File \"train.py\", line 1, in <module>\nModuleNotFoundError: No module named 'torch'"),
    ("torch-not-imported-first", "import torch", "ImportError: DLL load failed while importing _C: 找不到指定的模块。"),
    (
        "extension-arch-missing",
        "TORCH_CUDA_ARCH_LIST",
        "= _C.rasterize_gaussians(*args)\nCUDA out of memory. Tried to allocate 131071.7 GiB (GPU 0; 23.6 GiB total",
    ),
    (
        "none",
        "",
        "= _C.rasterize_gaussians(*args)\nCUDA out of memory. Tried to allocate 3.7 GiB (GPU 0; 23.6 GiB total",
    ),
    (
        "extension-arch-missing",
        "TCNN_CUDA_ARCHITECTURES",
        'File "/e/site-packages/tinycudann/modules.py", line 3\nRuntimeError: no kernel image is available',
    ),
    (
        "build-failed",
        "The build of pointops failed",
        'Error checking compiler version for cl\nsrc/knn.cu(7): error: expected a ";"\n'
        "ERROR: Failed building wheel for pointops",
    ),
    ("build-failed", "does not hold the error", "ninja: build stopped: subcommand failed."),
    (
        "build-tool-missing",
        "cl.exe",
        "error: subprocess-exited-with-error\nUserWarning: Error checking compiler version for cl: [WinError 2]",
    ),
    ("build-failed", "TMPDIR", "a.cu(9): fatal error: error writing to /tmp/a.s: No space left on device"),
    ("none", "", "OSError: [Errno 28] No space left on device"),
    ("build-failed", "int64_t", 'a.obj : error LNK2001: unresolved external symbol "at::Tensor::data_ptr<long>(void)"'),
    (
        "build-failed",
        "DISTUTILS_USE_SDK=1",
        "It seems that the VC environment is activated but DISTUTILS_USE_SDK is not set.",
    ),
    (
        "build-failed",
        "short path",
        "a.cpp : fatal error C1083: Cannot open compiler generated file: '': Invalid argument",
    ),
    (
        "build-failed",
        "POLICY_VERSION_MINIMUM",
        "CMake Error at a:1:\n  Compatibility with CMake < 3.5 has been removed",
    ),
    ("build-failed", "bdist_wheel", "no such option: --install-option"),
    ("setuptools-too-new", "git clone", "packaging.version.InvalidVersion: Invalid version: '0.6.0+'"),
    ("setuptools-too-new", "setuptools<74", "ModuleNotFoundError: No module named 'distutils.msvccompiler'"),
    ("build-dependency-missing", "Python 3.11", "ModuleNotFoundError: No module named 'numpy.distutils'"),
    ("build-dependency-missing", "absolute", "a.cu:1:10: fatal error: cuda_utils.h: No such file or directory"),
    (
        "build-dependency-missing",
        "libboost",
        "CMake Error at Find.cmake:230 (message):\n  Could NOT find Boost (missing: Boost_INCLUDE_DIR)",
    ),
    ("none", "", "-- Could NOT find Doxygen (missing: DOXYGEN_EXECUTABLE)"),
    (
        "build-dependency-missing",
        "cmake_prefix_path",
        'CMake Error at a:1:\n  Could not find a package configuration file provided by "Torch" with any',
    ),
    (
        "toolkit-incomplete",
        "libcusparse-dev",
        "CMake Error: The following variables are used in this project, but they are set to NOTFOUND.\nPlease set them "
        "or make sure they are set and tested correctly in the CMake files:\nCUDA_cusparse_LIBRARY (ADVANCED)",
    ),
    ("cuda-version-mismatch", "too old", "nvcc fatal   : Unknown option '--threads'"),
    ("cuda-version-mismatch", "11.0", "a.cu:15:10: fatal error: cooperative_groups/reduce.h: No such file"),
    (
        "cuda-version-mismatch",
        "cudaGraph_t",
        '/e/torch/include/c10/cuda/G.h(9): error: identifier "cudaGraph_t" is undefined',
    ),
    ("source-missing-include", "_USE_MATH_DEFINES", "a.cpp(4): error C2065: 'M_PI': undeclared identifier"),
    ("torch-api-removed", "1.8 or later", 'a.cu(4): error: identifier "C10_CUDA_KERNEL_LAUNCH_CHECK" is undefined'),
    ("host-compiler-unsupported", "x64", "nvcc error   : 'cudafe++' died with status 0xC0000005 (ACCESS_VIOLATION)"),
    (
        "host-compiler-unsupported",
        "g++-9",
        "/usr/include/c++/10/chrono:428:27: internal compiler error: Segmentation fault",
    ),
    (
        "host-compiler-unsupported",
        "torch's own",
        "/e/torch/include/ATen/core/List.h(14): error: member may not be initialized",
    ),
    (
        "cxx-standard-too-old",
        "c++17",
        "/e/torch/include/c10/a.h:9:8: error: expected \u2018(\u2019\n 9 | if constexpr (is_same_v<A, B>)",
    ),
    (
        "build-failed",
        "a.cpp:3",
        "a.cpp:3:1: error: expected \u2018;\u2019\n/usr/include/c++/9/tuple:4:1: error: expected \u2018)\u2019",
    ),
    (
        "extension-not-built",
        "github.com/facebookresearch",
        "ERROR: No matching distribution found for pytorch3d==0.7.4",
    ),
    ("extension-not-built", "keel3d run", "ERROR: No matching distribution found for spconv-cu122"),
    ("none", "", "ERROR: No matching distribution found for reqeusts"),
    (
        "jit-build-triggered",
        "keel3d run",
        'File "/e/site-packages/cumm/__init__.py", line 28, in <module>\n'
        "pccm.builder.build_pybind([Bind()],\nFileNotFoundError: [Errno 2] No such file or directory: 'nvcc'",
    ),
    ("build-failed", "rename", "ninja: error: build.ninja:9: multiple rules generate /b/src/knn.o"),
    ("torch-api-removed", "older torch", "a.cc:2:9: error: no matching function for call to 'at::mm_out(int)'"),
    ("torch-api-removed", "THDoubleBlas_gemm", "a.cpp:2:9: error: 'THDoubleBlas_gemm' was not declared in this scope"),
    ("build-failed", "v.txt", 'File "setup.py", line 4, in <module>\nFileNotFoundError: [Errno 2] No such file: v.txt'),
    (
        "build-isolation-hides-torch",
        "--no-build-isolation",
        "ModuleNotFoundError: No module named 'torch'\n"
        "hint: `ops` depends on `torch`, but doesn't declare it as a build dependency.",
    ),
    ("build-failed", "Native Tools", "nvcc fatal : Could not set up the environment for Microsoft Visual Studio using"),
    ("cxx-standard-too-old", "libc++", "a.h:4:8: error: no template named 'unique_ptr' in namespace 'std'"),
    (
        "toolkit-missing",
        "no colon",
        "gcc -I/opt/cuda-12.1:/include -c a.cpp\na.cpp:1:9: fatal error: cuda.h: No such file",
    ),
    (
        "cuda13-template-linkage",
        "template-stub",
        "6_a.cudafe1.cpp:(.text+0x8): undefined reference to `void fill<true>(int)'",
    ),
    (
        "extension-not-built",
        "TORCH_EXTENSIONS_DIR",
        "File \"/e/cpp_extension.py\", line 9, in _import_module_from_library\nImportError: No module named 'fused'",
    ),
    ("extension-not-built", "folder of the checkout", "ModuleNotFoundError: No module named '_shencoder'"),
    (
        "extension-not-built",
        "",
        "ImportError: cannot import name 'nms_ext' from 'det.ops.nms' (/s/det/ops/nms/__init__.py)",
    ),
    (
        "extension-api-mismatch",
        "torch_extensions",
        "AttributeError: module 'nvdiffrast_plugin' has no attribute 'State'",
    ),
    ("extension-api-mismatch", "mmcv-full", "AssertionError: ball_query_forward miss in module _ext"),
    ("none", "", "AttributeError: module 'my_plugin' has no attribute 'State'"),
    ("dependency-version-mismatch", "cumm", "ImportError: cannot import name 'Tile' from 'cumm.gemm.main'"),
    (
        "conflicting-packages",
        "",
        'ImportError: generic_type: cannot initialize type "Box": an object with that name is',
    ),
    (
        "extension-arch-missing",
        "TCNN_CUDA",
        "OSError: Could not find compatible tinycudann extension for compute capability 75",
    ),
    (
        "extension-arch-missing",
        "ARCH_LIST",
        "RuntimeError: Failed to set maximum shared memory size (requested 9216 bytes)",
    ),
    ("none", "", "RuntimeError: Failed to set maximum shared memory size (requested 139264 bytes)"),
    # Two builds of another package say nothing of this one.
    ("built-without-cuda", "", "RuntimeError: Not compiled with GPU support\npytorch 2.0.1\npytorch-cuda 11.8"),
    (
        "built-without-cuda",
        "",
        "RuntimeError: Not compiled with GPU support\nnvidia-nvtx-cu11 11.7\nnvidia-nvtx-cu12 12.1",
    ),
    ("built-without-cuda", "", "not implemented for CPU ONLY build\ndwconv-cu118 1.0\ndwconv 1.0"),
]


def test_the_fix_has_what_worked(explain):
    for report in REPORTS:
        fix = "\n".join(line for finding in explain(report["log"])[:1] for line in finding["fix"])
        assert any(word in fix for word in report["fix_words"]) or report["cause"] == "none", (report["id"], fix)
    assert without_their_words(explain, OTHERS) == []


@pytest.mark.parametrize("capture", CAPTURES)
def test_the_first_cause(explain, capture):
    cases = [(report["cause"], "", report["log"]) for report in REPORTS] + OTHERS
    assert misread(explain, cases, capture) == []


def test_the_first_error_leads(explain):
    lines = ["a.h:1:9: fatal error: glm/glm.hpp: No such file", "c++: fatal error: Killed signal terminated program"]
    assert first_cause(explain("\n".join(lines))) == "build-dependency-missing"
    assert first_cause(explain("\n".join(reversed(lines)))) == "build-out-of-memory"


class Project:
    """A folder in which a shell command fails, until the printed fix is followed."""

    def __init__(self, folder, explain):
        self.folder = folder
        self.explain = explain

    def shell(self, *lines):
        options = dict(cwd=self.folder, env=INHERITED, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=300)
        return subprocess.run(["sh", "-ec", "\n".join(lines)], **options)

    def fails(self, command, cause):
        done = self.shell(command)
        findings = self.explain(done.stdout)
        assert done.returncode and first_cause(findings) == cause, (done.stdout.decode(), findings)
        return findings[0]

    def builds(self, *lines):
        done = self.shell(*lines)
        assert done.returncode == 0, done.stdout.decode()

    def edit_as_told(self, finding):
        for header, name in re.findall(r"Add #include (<.+>) at the top of (\S+)", text_of(finding)):
            write(self.folder / name, f"#include {header}\n" + (self.folder / name).read_text())
        for name, old, new, header in re.findall(
            r"In (\S+) .*replace (\S+) with ([^,\n]+)(?:, from (<.+>))?", text_of(finding)
        ):
            include = f"#include {header}\n" if header else ""
            write(self.folder / name, include + (self.folder / name).read_text().replace(old, new))


@pytest.fixture
def project(tmp_path, explain):
    if sys.platform != "linux" or not shutil.which("g++"):
        pytest.skip("needs Linux and g++")
    return Project(tmp_path, explain)


def test_a_source_that_lacks_includes(project):
    write(project.folder / "src/ops.cpp", "std::uintptr_t address;\nfloat far = FLT_MAX;\n")
    command = "g++ -fsyntax-only src/ops.cpp"
    project.edit_as_told(project.fails(command, "source-missing-include"))
    project.builds(command)


def test_a_header_that_only_gccs_note_names(project):
    write(project.folder / "ops.cpp", "#include <cstddef>\nstd::optional<int> limit;\nstd::bitset<8> mask;\n")
    command = "g++ -std=c++17 -fsyntax-only ops.cpp"
    project.edit_as_told(project.fails(command, "source-missing-include"))
    project.builds(command)


def test_an_installed_header_that_lacks_includes(project):
    write(project.folder / "site-packages/other/include/other.h", "uint32_t count;\n")
    write(project.folder / "ops.cpp", '#include "site-packages/other/include/other.h"\n')
    finding = project.fails("g++ -fsyntax-only ops.cpp", "source-missing-include")
    project.builds(f"g++ {re.search('-include .+', text_of(finding))[0]} -fsyntax-only ops.cpp")


def test_a_source_for_an_old_torch(project):
    write(project.folder / "ops.cpp", "#define TORCH_CHECK(x) (void)(x)\nvoid check() { AT_CHECK(true); }\n")
    project.edit_as_told(project.fails("g++ -fsyntax-only ops.cpp", "torch-api-removed"))
    project.builds("g++ -fsyntax-only ops.cpp")


def test_a_kernel_in_the_hosts_file(project):
    write(project.folder / "ops.cpp", "int lane() { return threadIdx.x; }\n")
    assert "end in .cu" in text_of(project.fails("g++ -fsyntax-only ops.cpp", "build-failed"))


@pytest.mark.parametrize(
    "source",
    [
        "#include <optional>\nstd::optional<int> limit;",
        "#include <filesystem>\nnamespace fs = std::filesystem;",
        "#include <mutex>\nstd::mutex lock;\nstd::lock_guard guard(lock);",
        "template <class T> concept Any = true;",
    ],
)
def test_an_old_standard(project, source):
    write(project.folder / "ops.cpp", source + "\n")
    finding = project.fails("g++ -std=c++14 -fsyntax-only ops.cpp", "cxx-standard-too-old")
    project.builds(f"g++ {re.search(r'-std=c[+]+[0-9]+', text_of(finding))[0]} -fsyntax-only ops.cpp")


def test_an_old_standard_under_torchs_headers(project):
    write(project.folder / "ops.cpp", "#include <ATen/ATen.h>\n")
    include = shlex.quote(str(Path(torch.__file__).with_name("include")))
    finding = project.fails(f"g++ -std=c++11 -Wfatal-errors -E -I {include} ops.cpp >/dev/null", "cxx-standard-too-old")
    project.builds(f"g++ {re.search(r'-std=c[+]+[0-9]+', text_of(finding))[0]} -E -I {include} ops.cpp >/dev/null")


def test_a_linker_without_a_driver(project):
    write(project.folder / "cuda/lib64/stubs/stub.c", "void cuInit() {}")
    project.builds("cd cuda/lib64/stubs", "cc -shared stub.c -o libcuda.so")
    command = "g++ -shared -xc /dev/null -lcuda -o ops.so"
    if project.shell(command).returncode == 0:
        pytest.skip("this machine has a driver")
    project.builds("CUDA_HOME=$PWD/cuda", *project.fails(command, "toolkit-incomplete")["fix"], command)


@pytest.mark.parametrize(
    ("source", "command", "cause"),
    [
        ("#include <third_party/nowhere.h>", "g++ -fsyntax-only ops.cpp", "build-dependency-missing"),
        ("#include <THC/THC.h>", "g++ -fsyntax-only ops.cpp", "torch-api-removed"),
        ("", "g++ -shared ops.cpp -lnowhere", "build-dependency-missing"),
        ("", "g++ -shared build/ops.o", "build-failed"),
        ("#include <cstdio>\nint x = ;", "g++ -fsyntax-only ops.cpp", "build-failed"),
        ("#include <vector>", "g++ -nostdinc++ -fsyntax-only ops.cpp", "build-tool-missing"),
        ("", "g++ -c ops.cpp && head -c 200 ops.o >cut.o && g++ -shared cut.o", "stale-build"),
        ("", "echo no object >ops.o && g++ -shared ops.o", "stale-build"),
        ("", "ln -s $(command -v g++) g++-9 && ./g++-9 -fnothing -c ops.cpp", "host-compiler-unsupported"),
        ("", "PATH=/nowhere g++ ops.cpp", "build-tool-missing"),
        ("kill -9 $$", "g++ -wrapper sh,ops.cpp -c ops.cpp", "build-out-of-memory"),
    ],
)
def test_other_real_failures(project, source, command, cause):
    write(project.folder / "ops.cpp", source + "\n")
    project.fails(command, cause)


BACKEND = """import subprocess, zipfile
def build_wheel(folder, *_, **__):
    import torch
    subprocess.run(["g++", "-fsyntax-only", "ops.cpp"], check=True)
    with zipfile.ZipFile(folder + "/ops-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("ops-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: ops\\nVersion: 1\\n")
        wheel.writestr("ops-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nTag: py3-none-any\\n")
    return "ops-1-py3-none-any.whl"
"""


def test_under_pip(project, lab):
    """The pip that Python carries, with a back end of the project's own, so that no index is needed."""
    wheel = next(Path(ensurepip.__file__).with_name("_bundled").glob("pip-*.whl"), None) or pytest.skip("no pip")
    write(lab.site / "torch.py")
    write(project.folder / "ops/ops.cpp", "\nint x = ;\nint y = x +;\n")
    write(project.folder / "ops/backend.py", BACKEND)
    system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    write(project.folder / "ops/pyproject.toml", system)
    command = f'"{lab.python}" {wheel}/pip wheel --no-index --no-deps --no-cache-dir ./ops'
    assert "--no-build-isolation" in text_of(project.fails(command, "build-isolation-hides-torch"))
    told = text_of(project.fails(command + " --no-build-isolation", "build-failed"))
    assert "The build of ops failed" in told and "ops.cpp:2:9: error: expected" in told
    write(project.folder / "ops/ops.cpp")
    (project.folder / "empty").mkdir()
    assert "submodule" in text_of(project.fails(command.replace("./ops", "./empty"), "build-dependency-missing"))
    project.builds(command + " --no-build-isolation")


@pytest.mark.downloads
def test_a_source_for_an_old_cub(project, cuda_tools):
    write(project.folder / "ops.cu", "#include <cub/thread/thread_operators.cuh>\nauto larger = cub::Max();\n")
    command = f"{cuda_tools}/nvcc -ptx ops.cu"
    project.edit_as_told(project.fails(command, "torch-api-removed"))
    project.builds(command)


@pytest.mark.downloads
@pytest.mark.parametrize(
    "header", ["cub/iterator/transform_input_iterator.cuh", "thrust/optional.h", "texture_fetch_functions.h"]
)
def test_a_header_that_cuda_dropped(project, cuda_tools, header):
    write(project.folder / "ops.cu", f"#include <{header}>\n")
    command = f"{cuda_tools}/nvcc -E ops.cu >/dev/null"
    replacement = re.search("include <.+>", text_of(project.fails(command, "torch-api-removed")))[0]
    write(project.folder / "ops.cu", f"#{replacement}\n")
    project.builds(command)


@pytest.mark.downloads
def test_a_kernel_template_in_another_file(project, cuda_tools):
    declaration = "template <class T> __global__ void fill(T* x)"
    write(project.folder / "kernel.cu", f"{declaration} {{ *x = 1; }}\ntemplate __global__ void fill<float>(float*);\n")
    write(project.folder / "ops.cu", f"{declaration};\nvoid run(float* x) {{ fill<<<1, 1>>>(x); }}\n")
    command = f"{cuda_tools}/nvcc -c -Xcompiler -fPIC kernel.cu ops.cu && g++ -shared kernel.o ops.o"
    project.builds(*project.fails(command, "cuda13-template-linkage")["fix"], command)


@pytest.mark.downloads
@pytest.mark.parametrize(
    ("source", "flags", "cause", "words"),
    [
        ("", "-arch=sm_61", "toolkit-arch-unsupported", "CUDA 8.0 to 12.x"),
        ("__device__ double atomicAdd(double*, double) { return 0; }", "", "torch-api-removed", "< 600"),
        ("texture<float, 2> image;", "", "torch-api-removed", "cudaTextureObject_t"),
        ("__global__ void f(int* x) { *x = __shfl_down(*x, 1); }", "", "torch-api-removed", "_sync"),
        (
            "#include <cuda_fp16.h>\n__global__ void f(__half* x) { x[0] = x[1] + x[2]; }",
            "-D__CUDA_NO_HALF_OPERATORS__ -D__CUDA_NO_HALF_CONVERSIONS__",
            "build-failed",
            "-U__CUDA_NO_HALF_OPERATORS__",
        ),
        (
            "#include <cuda_bf16.h>\n__global__ void f(__nv_bfloat16* x, float* y) { *y = *x; }",
            "-D__CUDA_NO_BFLOAT16_CONVERSIONS__",
            "build-failed",
            "-U__CUDA_NO_BFLOAT16_CONVERSIONS__",
        ),
        (
            "#include <cuda_bf16.h>\n__global__ void f(__nv_bfloat162* x) { *x = __hfma2(*x, *x, *x); }",
            "-arch=sm_75",
            "toolkit-arch-unsupported",
            "newer GPU",
        ),
        ("void f(int* x) { thrust::sort(x, x + 2); }", "", "source-missing-include", "<thrust/sort.h>"),
        ("CUresult result;", "", "source-missing-include", "<cuda.h>"),
        ("void f(int* x) { cudaMemPrefetchAsync(x, 4, 0, 0); }", "", "torch-api-removed", "cudaMemLocation{"),
        ("void f(cudaGraph_t g, size_t n) { cudaGraphGetEdges(g, 0, 0, &n); }", "", "torch-api-removed", "edge data"),
        ("#include <cuda.h>\nvoid f(CUcontext* c) { cuCtxCreate(c, 0, 0); }", "", "torch-api-removed", "cuCtxCreate"),
        ("int f(cudaPointerAttributes a) { return a.memoryType; }", "", "torch-api-removed", "type for memoryType"),
    ],
    ids=lambda value: value[-20:],
)
def test_what_nvcc_refuses(project, cuda_tools, source, flags, cause, words):
    write(project.folder / "ops.cu", source + "\n")
    assert words in text_of(project.fails(f"{cuda_tools}/nvcc -cubin {flags} ops.cu", cause))


@pytest.mark.downloads
def test_a_gcc_that_is_too_new(project):
    """CUDA 11.8's wheel has its headers, but no nvcc to run them through."""
    if int(project.shell("g++ -dumpversion").stdout.split(b".")[0]) < 12:
        pytest.skip("needs GCC 12 or later")
    pip("install", "--target", project.folder, "nvidia-cuda-nvcc-cu11==11.8.89")
    command = "g++ -D__CUDACC__ -fsyntax-only -xc++ nvidia/cuda_nvcc/include/crt/host_config.h"
    assert "CXX=g++-11" in text_of(project.fails(command, "host-compiler-unsupported"))


TORCH_SETUP = """import setuptools
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
setuptools.setup(name="ops", ext_modules=[CUDAExtension("ops", ["ops.cu"])], cmdclass={"build_ext": BuildExtension})
"""


@pytest.mark.downloads
@pytest.mark.skipif(not (torch.version.cuda or "").startswith("13."), reason="needs a torch of nvcc's CUDA")
def test_under_torchs_build_helper(project, cuda_tools):
    write(project.folder / "setup.py", TORCH_SETUP)
    write(project.folder / "ops.cu", "__global__ void fill(float* x) { *x = 1; }\n")
    build = f"CUDA_VISIBLE_DEVICES= {shlex.quote(sys.executable)} setup.py build_ext"
    project.fails(f"CUDA_HOME=/nowhere {build}", "toolkit-missing")
    # NVIDIA's wheels have no name for the linker to find.
    (project.folder / "libcudart.so").symlink_to(cuda_tools.parent / "lib/libcudart.so.13")
    build = f"CUDA_HOME={cuda_tools.parent} LIBRARY_PATH=. {build}"
    project.builds(*project.fails(build, "arch-list-empty")["fix"], build)
