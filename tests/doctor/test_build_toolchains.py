"""`keel3d explain` on how particular compilers, linkers and installers word their errors. The paths are made up."""

import pytest
from captures import misread, without_their_words
from lab import first_cause

IN_SETUP = 'File "/src/ops/setup.py", line 9, in <module>\n'

# Each case is the cause, words of the finding, and the log.

# As Clang 14 and 21, lld, conda's GCC and CUDA 12 print them.
CONDAS = "/env/lib/gcc/x86_64-conda-linux-gnu/16.2.0/include/c++"
TOOLCHAINS = [
    ("build-tool-missing", "libstdc++-N-dev", "a.cpp:1:10: fatal error: 'vector' file not found"),
    ("build-dependency-missing", "", "a.cpp:1:10: fatal error: 'vector.h' file not found"),
    ("cxx-standard-too-old", "-std=", "a.cpp:1:11: error: 'auto' not allowed in lambda parameter before C++14"),
    ("cxx-standard-too-old", "-std=c++20", "a.cpp:1:19: error: unknown type name 'concept'"),
    ("cxx-standard-too-old", "header of", "a.cpp:2:6: error: no template named 'optional' in namespace 'std'"),
    ("cxx-standard-too-old", "", 'a.cu(2): error: argument list for class template "std::lock_guard" is missing'),
    (
        "source-missing-include",
        "<fstream>",
        "a.cpp:2:24: error: implicit instantiation of undefined template 'std::basic_ofstream<char>'",
    ),
    ("numpy-abi-mismatch", "numpy<2", "a.cpp:3:34: error: no member named 'elsize' in '_PyArray_Descr'"),
    ("python-abi-mismatch", "Cython", "a.cpp:2:30: error: expression is not assignable\n 2 | Py_TYPE(x) = 0;"),
    (
        "python-abi-mismatch",
        "Cython",
        "a.cpp:2:30: error: too few arguments to function 'PyCodeObject* PyCode_New(int, int)'",
    ),
    ("build-failed", ".cu", "a.cpp:1:1: error: unknown type name '__global__'"),
    ("build-failed", "-O2", "clang++: error: no such file or directory: '/O2'"),
    ("host-compiler-unsupported", "flag", "error: unknown target CPU 'znver5'"),
    ("host-compiler-unsupported", "g++-15", CONDAS + "/bits/utility.h(543): error: missing initializer"),
    (
        "host-compiler-unsupported",
        "g++-15",
        CONDAS + '/type_traits(1260): error: identifier "__add_pointer" is undefined',
    ),
    ("cuda13-template-linkage", "stub", "ld.lld: error: undefined hidden symbol: void fill<float>(float*)"),
    (
        "build-failed",
        "-fPIC",
        "ld.lld: error: relocation R_X86_64_32S cannot be used against symbol 'x'; recompile with -fPIC",
    ),
    ("stale-build", "", "ld.lld: error: a.o: section header table goes past the end of the file: e_shoff = 0x150"),
    (
        "stale-build",
        "",
        "nvlink fatal   : Input file 'a.o' ABI version '8' is incompatible with target ABI version '7'",
    ),
    (
        "cuda-version-mismatch",
        "PATH",
        "ptxas a.ptx, line 9; fatal   : Unsupported .version 9.2; current version is '8.8'",
    ),
    ("torch-api-removed", "Delete", 'a.cu(2): error: function "__hmax" has already been defined'),
    (
        "toolkit-arch-unsupported",
        "",
        "a.cu(1): error: __grid_constant__ annotation is only allowed for architecture compute_70 or later",
    ),
    ("toolkit-incomplete", "nvtx3/", "a.cu:1:10: fatal error: nvToolsExt.h: No such file or directory"),
]

# As torch's build helper and setuptools print them.
SETTINGS = [
    ("toolkit-arch-unsupported", "its dot", "ValueError: Unknown CUDA arch (86) or GPU not supported"),
    ("toolkit-arch-unsupported", "no sm_", "ValueError: Unknown CUDA arch (sm_120) or GPU not supported"),
    ("torch-arch-missing", "newer torch", "ValueError: Unknown CUDA arch (12.0) or GPU not supported"),
    ("toolkit-missing", "no colon", "error: nvcc not found at ':/opt/cuda/bin/nvcc'. Ensure CUDA path is correct."),
    (
        "toolkit-missing",
        "CUDA_HOME",
        IN_SETUP + "  raise NotImplementedError(m)\nNotImplementedError: CUDA is required",
    ),
    ("build-tool-missing", "CC and CXX", "error: [Errno 2] No such file or directory: 'ccache'"),
    (
        "torch-api-removed",
        "release",
        IN_SETUP + "  include_paths(cuda=True)\nTypeError: include_paths() got an unexpected keyword argument 'cuda'",
    ),
    (
        "setuptools-too-new",
        "older setuptools",
        IN_SETUP + "  setup(\npackaging.version.InvalidVersion: Invalid version: '1.0-a.b_c'",
    ),
]
# The log shows which of pip's steps failed, and not why.
STEPS = [
    (
        "build-isolation-hides-torch",
        "--no-build-isolation",
        "Failed to build 'flash-attn' when getting requirements to build wheel",
    ),
    ("build-failed", "does not hold", "Failed to build 'plain' when getting requirements to build wheel"),
    ("build-dependency-missing", "could not install", "Failed to build 'ops' when installing build dependencies"),
    (
        "build-failed",
        "does not hold",
        "error: command 'clang++' failed with exit status 1\nerror\nERROR: Failed building wheel for ops",
    ),
]
CASES = TOOLCHAINS + SETTINGS + STEPS


@pytest.mark.parametrize("capture", ["plain", "flattened", "cut at 37", "json"])
def test_the_first_cause(explain, capture):
    assert misread(explain, CASES, capture) == []


def test_the_fix_fits(explain):
    assert without_their_words(explain, CASES) == []


@pytest.mark.parametrize(
    ("cause", "log"),
    [
        ("build-failed", "make[2]: *** [CMakeFiles/ops.dir/a.cu.o] Fehler 1"),
        ("toolkit-incomplete", "make: *** 没有规则可以创建\u201ca.o\u201d需要的目标\u201c/opt/cuda/lib64/liba.a\u201d"),
        ("build-dependency-missing", "make: *** Keine Regel vorhanden, um das Ziel „a.cu“, benötigt von „a.o“"),
        ("build-dependency-missing", "a.cpp:1:9: errore fatale: glm/glm.hpp: File o directory non esistente"),
        ("build-dependency-missing", "a.o: 对\u2018omp_get_thread_num\u2019未定义的引用"),
        ("build-tool-missing", "bash: cmake: 未找到命令"),
        ("build-tool-missing", "'cmake' no se reconoce como un comando interno o externo"),
        ("toolkit-missing", "make: nvcc: Kommando nicht gefunden"),
        ("build-out-of-memory", "c++: fatal error: Getötet signal terminated program cc1plus"),
        ("build-dependency-missing", "ld.lld: error: undefined symbol: cuInit\n>>> referenced by a.cpp"),
        ("build-dependency-missing", "ld.lld: error: undefined symbol: cudaMalloc >>> referenced by a.cpp"),
        ("host-compiler-unsupported", "clang-14: error: unknown argument: '-fnothing'"),
    ],
)
def test_stock_phrases_in_other_words(explain, cause, log):
    assert first_cause(explain(log)) == cause
