"""`keel3d explain` on a part of a message, as a heading or a table quotes it."""

import pytest
from captures import misread, without_their_words

# The cause, words of the finding, and the text.
CASES = [
    ("torch-api-removed", "TORCH_CHECK", "'AT_CHECK' was not declared"),
    ("source-missing-include", "<cfloat>", '"FLT_MAX" is undefined'),
    ("build-dependency-missing", "sparsehash", "'google/dense_hash_map' file not found"),
    ("build-dependency-missing", "libegl1-mesa-dev", "fatal error: EGL/egl.h"),
    ("toolkit-incomplete", "cuda-cccl", "cuda_fp16.h:4492: fatal error: nv/target"),
    ("build-dependency-missing", "libeigen3-dev", "Eigen/Core: No such file"),
    ("build-dependency-missing", "libs folder", "cannot open file 'python312.lib'"),
    ("build-isolation-hides-torch", "", "Failed to build `ops @ file:///src` ... No module named 'torch'"),
    ("system-library-missing", "libglib2.0-0", "libgthread-2.0.so.0: cannot open shared object file"),
    ("torch-not-imported-first", "", "ImportError: libc10.so: cannot open ..."),
    (
        "extension-not-built",
        "empty cache",
        ".../torch_extensions/py310_cu121/ops/ops.so: cannot open shared object file",
    ),
    ("torch-version-mismatch", "torchvision==", "torchvision::nms does not exist"),
    ("torch-version-mismatch", "data.pyg.org", "OSError: /e/site-packages/torch_cluster/_grid.so: undefined symbol"),
    ("host-compiler-unsupported", "g++-13", "gcc versions later than 13 are not supported"),
    ("host-compiler-unsupported", "g++-13", "g++ (14.2.0) is greater than the maximum required version"),
    ("host-compiler-unsupported", "g++-9", "We need GCC 9 or later"),
    ("host-compiler-unsupported", "vcvars_ver", "Only the versions between 2017 and 2019 (inclusive) are supported!"),
    ("host-compiler-unsupported", "12.4", "STL1002: Unexpected compiler version"),
    ("host-compiler-unsupported", "g++-10", "parameter packs not expanded with '...'"),
    ("host-compiler-unsupported", "glibc", "exception specification is incompatible with that of previous function"),
    ("host-compiler-unsupported", "crashed", "cudafe++ died with status 0xC0000409"),
    ("host-compiler-unsupported", "USE_CUDA", "compiled_autograd.h ... 'std': ambiguous symbol"),
    (
        "host-compiler-unsupported",
        "1.8",
        'member "torch::jit::ArgumentSpecCreator::DEPTH_LIMIT" may not be initialized',
    ),
    ("host-compiler-unsupported", "x64", "asm operand type size(8) does not match ... constraint 'r'"),
    ("host-compiler-unsupported", "torch's own headers", "ivalue_inl.h: error: type name is not allowed"),
    ("host-compiler-unsupported", "kernel headers", "expected initializer before '__s128'"),
    ("build-out-of-memory", "MAX_JOBS", "C1060: compiler is out of heap space"),
    ("build-failed", "the flag /Wno-attributes", "D8021: invalid numeric argument '/Wno-attributes'"),
    ("build-failed", "#undef small", "CUDACachingAllocator.h(105): error: invalid combination..."),
    ("build-failed", "DISTUTILS_USE_SDK=1", "DISTUTILS_USE_SDK is not set"),
    ("torch-api-removed", "scalar_type()", "no suitable conversion ... DeprecatedTypeProperties ... ScalarType"),
    ("toolkit-missing", "CUDA_HOME", "Please set it to your CUDA install root"),
    (
        "cuda-version-mismatch",
        "CUDA 12.4",
        "CUDA version (13.0) mismatches the version that was used to compile PyTorch (12.4)",
    ),
    ("cuda-version-mismatch", "CUDA_HOME", "The detected CUDA version ... mismatches ... PyTorch"),
    ("cuda-version-mismatch", "CUDA_HOME", "Installed CUDA version 13.0 does not match ..."),
    ("cuda-version-mismatch", "CUDA_HOME", "extensions are being compiled with a version of Cuda that does not match"),
    ("cuda-version-mismatch", "", "PyTorch has CUDA Version=11.7 and torchvision has CUDA Version=11.8"),
    ("cuda-version-mismatch", "CPATH", "CUDA compiler and CUDA toolkit headers are incompatible"),
    ("cuda-version-mismatch", "CUB_HOME", "The version of CUB in your include path is not compatible"),
    ("arch-list-empty", "TCNN_CUDA_ARCHITECTURES", "OSError: Unknown compute capability"),
    ("arch-list-empty", "TORCH_CUDA_ARCH_LIST", "_get_cuda_arch_flags ... IndexError: list index out of range"),
    ("extension-arch-missing", "TCNN_CUDA_ARCHITECTURES", "Could not find compatible tinycudann extension"),
    ("torch-arch-missing", "sm_120", "RTX 5070 with CUDA capability sm_120 is not compatible ..."),
    ("python-abi-mismatch", "setuptools", "register_finder(pkgutil.ImpImporter, find_on_path)"),
    ("none", "", "No module named 'torch'"),
    ("none", "", "data/train.txt: No such file"),
    ("none", "", "This project requires CUDA 11.8, and my build is ambiguous"),
    ("none", "", "a.cpp:7:3: warning: 'AT_CHECK' was not declared"),
]


@pytest.mark.parametrize("capture", ["plain", "ranks", "utf-16"])
def test_the_first_cause(explain, capture):
    assert misread(explain, CASES, capture) == []


def test_the_fix_fits(explain):
    assert without_their_words(explain, CASES) == []


def test_only_what_was_there_is_quoted(explain):
    evidence = explain("parameter packs not expanded")[0]["evidence"]
    assert evidence == ['The log says "parameter packs not expanded", which is most likely a part of this error']


def test_a_part_does_not_count_in_a_log(explain):
    assert explain("epoch 1: loss 0.35\n" * 30 + "We need GCC 9 or later") == []
