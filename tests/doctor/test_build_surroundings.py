"""`keel3d explain` where an error's surroundings decide its cause. The messages are the tools', the rest made up."""

import re

import pytest
from captures import misread, without_their_words
from lab import text_of

NO_TORCH = "ModuleNotFoundError: No module named 'torch'"
NO_LIST = "UserWarning: TORCH_CUDA_ARCH_LIST is not set, all archs for visible cards are included for compilation.\n"
NO_INDEX = "IndexError: list index out of range"
FAILED = "\nERROR: Failed building wheel for ops"
NO_VERSION = "version.parse(torch.version.cuda)\nTypeError: expected string or bytes-like object"
NO_IMREAD = ": undefined reference to `cv::imread(cv::String const&, int)'"
NO_CONSTRUCTOR = "\n/e/torch/include/pybind11/detail/init.h:82:12: error: no matching function for call to 'A::A(int)'"
NO_HOST = "\nnvcc fatal   : Failed to preprocess host compiler properties."
NO_PACKAGE = ':83 (find_package):\n  Could not find a package configuration file provided by "tf2"'

# The cause, words of the finding, and the log.
CASES = [
    ("build-isolation-hides-torch", "--no-build-isolation", f"\xd7 Failed to build `ops==1.0`\n╰─▶ {NO_TORCH}"),
    ("build-isolation-hides-torch", "--no-build-isolation", f"{NO_TORCH}\nERROR: Failed to build 'git+file:///ops'"),
    ("none", "", "Failed to build 'model'\nValueError: depth must be even"),
    ("build-failed", "", 'a.cpp: something odd\nInvoking "make -j4 -l4" failed'),
    ("arch-list-empty", "TORCH_CUDA_ARCH_LIST", NO_LIST + NO_INDEX),
    ("arch-list-empty", "TORCH_CUDA_ARCH_LIST", f"{NO_INDEX}\nin _get_cuda_arch_flags\n  arch_list[-1] += '+PTX'"),
    ("none", "", f"{NO_LIST}Loading extension module ops...\n{NO_INDEX}"),
    ("torch-cpu-only", "--no-build-isolation", f'File "/tmp/pip-build-env-x/overlay/a.py", line 1\n{NO_VERSION}'),
    ("build-tool-missing", "-ccbin", f"nvcc -ccbin=gcc-7 -c a.cu{NO_HOST}"),
    ("build-tool-missing", "build-essential", f"nvcc -c a.cu{NO_HOST}"),
    (
        "host-compiler-unsupported",
        "g++-8",
        'a.h:3:2: error: #error "You\'re running a too old version of GCC. We need GCC 5 or later."\n'
        "error: command '/usr/local/cuda-10.1/bin/nvcc' failed with exit status 1",
    ),
    ("build-failed", "py::init", f"/src/a.cpp:9:3:   required from here{NO_CONSTRUCTOR}"),
    ("host-compiler-unsupported", "torch's own headers", f"/src/a.cu:9:3:   required from here{NO_CONSTRUCTOR}"),
    ("build-dependency-missing", "does not link", f"/usr/bin/ld: /src/build/libown.so{NO_IMREAD}"),
    ("dependency-version-mismatch", "conda", f"/usr/bin/ld: /usr/lib/libother.so{NO_IMREAD}"),
    ("build-dependency-missing", "find_package(Qt5", "/usr/bin/ld: cannot find -lQt5::Core"),
    ("build-dependency-missing", "rosdep", f"CMake Error at /opt/ros/cmake/catkinConfig.cmake{NO_PACKAGE}"),
    ("build-dependency-missing", "CMAKE_PREFIX_PATH", f"CMake Error at CMakeLists.txt{NO_PACKAGE}"),
    ("build-dependency-missing", "proxy", f"error: <urlopen error [Errno 110] Connection timed out>{FAILED}"),
    ("none", "", "error: <urlopen error [Errno 110] Connection timed out>"),
    (
        "build-dependency-missing",
        "proxy",
        "Failed to download and build `ops @ git+https://example.org/ops`\nfatal: unable to access 'https://example.org'",
    ),
    ("none", "", "fatal: unable to access 'https://example.org'"),
    (
        "build-failed",
        "does not hold the error",
        "RuntimeError: Error building extension 'a'\n"
        "ImportError: /c/torch_extensions/a/a.so: cannot open shared object file: No such file",
    ),
    ("build-tool-missing", "PATH", "/bin/sh: 1: ccache: not found\nninja: build stopped: subcommand failed."),
    (
        "cxx-standard-too-old",
        "c++17",
        "nvcc warning : The -std=c++14 flag is not supported with the configured host compiler.\n"
        "a.h(24): fatal error C1189: #error:  You need C++17 to compile PyTorch",
    ),
]


@pytest.mark.parametrize("capture", ["plain", "flattened", "cut at 37", "json"])
def test_the_first_cause(explain, capture):
    assert misread(explain, CASES, capture) == []


def test_the_fix_fits(explain):
    assert without_their_words(explain, CASES) == []


@pytest.mark.parametrize(
    "place", ["/usr/include/stdlib.h:5:2", "/usr/include/c++/9/bits/a.h:5:2", "/cuda/include/crt/a.h:5:2"]
)
def test_no_fix_edits_a_header_of_the_systems(explain, place):
    findings = explain(f"{place}: error: 'memcpy' was not declared in this scope")
    assert findings
    assert not any("#include" in text_of(finding) for finding in findings)


INSTALLED = [
    "/usr/include/eigen3/Eigen/src/Core/util/Meta.h",
    "/usr/include/stdlib.h",
    "/usr/local/include/other.h",
    "/home/u/miniconda3/envs/a/include/other/a.h",
    "/e/lib/python3.9/site-packages/torch/include/c10/util/a.h",
]


@pytest.mark.parametrize("header", INSTALLED)
@pytest.mark.parametrize(
    "error",
    [
        ":5:2: error: 'uint32_t' does not name a type",
        '(5): error: namespace "cub" has no member "Max"',
        '(5): error: namespace "thrust" has no member "tabulate"',
        "(5): error C2065: 'M_PI': undeclared identifier",
        ":5:2: error: an error of no known kind",
    ],
)
def test_no_fix_edits_an_installed_header(explain, header, error):
    own = "src/own.cpp:1:1: error: 'FLT_MAX' was not declared in this scope\n"
    for log in (header + error, own + header + error):
        fixes = "\n".join(line for finding in explain(log) for line in finding["fix"])
        assert fixes
        assert not re.search(f"(top of|In|, in) {re.escape(header)}|Edit the source", fixes)
    assert "<cfloat> at the top of src/own.cpp" in fixes


@pytest.mark.parametrize("folder", ["/usr/src/app/include", "/home/u/envs/a/src/ops/include", "include"])
def test_a_projects_own_header_is_edited(explain, folder):
    log = f"g++ -I/usr/include/eigen3 -c a.cpp -o a.o\n{folder}/a.h:5:2: error: 'uint32_t' does not name a type"
    assert f"<cstdint> at the top of {folder}/a.h" in text_of(explain(log)[0])


@pytest.mark.parametrize(
    "log",
    [
        "make[2]: *** No rule to make target '/usr/local/cuda/lib64/libcudart.so', needed by 'a.so'.  Stop.",
        "File \"setup.py\", line 1, in <module>\nModuleNotFoundError: No module named 'pkg_resources'",
        "tree.c:181:12: fatal error: longintrepr.h: No such file or directory",
        "error: Command '['gcc', '-c', 'tree.c']' returned non-zero exit status 1.",
        "| WARNING: CPU_ONLY build set |\nModuleNotFoundError: No module named 'numpy.distutils'",
        "all.h:9:2: error: #error C++20 or later compatible compiler is required to use PyTorch.\n"
        "SymInt.h:152:34: error: 'class c10::SymNodeImpl' has no member named 'constant_int'",
        "a.cu(1): error: identifier 'AT_CHECK' is undefined\n"
        "b.cpp:1:1: error: 'AT_CHECK' was not declared in this scope",
    ],
)
def test_one_fault_is_told_once(explain, log):
    assert len(explain(log)) == 1


def test_each_name_that_is_gone_is_told(explain):
    names = ["AT_CHECK", "THCCeilDiv", "THCState_getCurrentStream"]
    findings = explain(
        "\n".join(f'a.cu({row}): error: identifier "{name}" is undefined' for row, name in enumerate(names))
    )
    assert [name in finding["fix"][0] for name, finding in zip(names, findings)] == [True] * 3
    assert "1.4 or earlier, if that suits the GPU, with Python 3.8" in text_of(findings[0])


@pytest.mark.parametrize(
    ("ending", "package"), [("from file:///src/MinkowskiEngine", "MinkowskiEngine"), ("See above", "ops")]
)
def test_a_build_that_stops_before_its_name_is_known(explain, ending, package):
    log = "Collecting ops\nNo module named 'numpy.distutils'\n\xd7 Encountered error while generating package metadata."
    assert f"That is in the build of {package}" in explain(f"{log}\n╰─> {ending}")[0]["evidence"]


def test_cythons_error_is_not_taken_for_msvcs(explain):
    assert "Windows" not in text_of(explain("Error compiling Cython file:\na.pyx:7:3: undeclared name")[0])
