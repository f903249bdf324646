"""Causes that the loader reports. Each is really broken, and the real loader says so first."""

import os
import platform
import random
import subprocess
from pathlib import Path

import pytest
from lab import (
    ERROR_CXX11,
    ERROR_OLD_ABI,
    GPU_TRACE,
    LAUNCHER,
    LINUX_ONLY,
    SINGLETON,
    fatbin,
    library,
    module,
    problems,
    text_of,
    write,
)

pytestmark = LINUX_ONLY


def test_a_healthy_extension(lab):
    lab.extension(links=lab.torch(), uses=[ERROR_OLD_ABI, SINGLETON, "cudaMalloc"], gpu_code=fatbin("sm_80"))
    lab.assert_healthy("import ext")
    lab.assert_healthy("import ext", "ext", "ext._C", "--gpu", "sm_86", "--driver", "470")


def test_built_against_a_newer_torch(lab):
    file = lab.extension(links=lab.torch(), uses=[SINGLETON, GPU_TRACE])
    assert GPU_TRACE in lab.run("import ext")
    for names in [(), ("ext",), ("ext._C",), (file,), (file.parent,)]:
        told = text_of(lab.first("error torch-version-mismatch", *names))
        assert "a newer torch than torch 1.12.1" in told and "c10::impl::GPUTrace::gpuTraceState" in told
        assert "That symbol is in torch 1.13 to " in told and str(file) in told


@pytest.mark.parametrize(
    ("exported", "wanted", "built_with"),
    [
        (ERROR_OLD_ABI, ERROR_CXX11, "C++11"),
        (ERROR_CXX11, ERROR_OLD_ABI, "old"),
        ("_ZNK5torch8autograd4Node4nameB5cxx11Ev", "_ZNK5torch8autograd4Node4nameEv", "old"),
        ("_ZNK5torch8autograd4Node4nameEv", "_ZNK5torch8autograd4Node4nameB5cxx11Ev", "C++11"),
    ],
)
def test_the_other_string_abi(lab, exported, wanted, built_with):
    lab.extension(links=lab.torch(exports=[exported]), uses=[wanted])
    assert wanted in lab.run("import ext")
    assert f"was built with the {built_with} string ABI" in lab.first("error cxx11-abi-mismatch")["summary"]


def test_the_same_name_with_other_parameters_is_no_abi_fault(lab):
    lab.extension(links=lab.torch(exports=["_ZN3c104warnERKSsi"]), uses=["_ZN3c104warnERKSs"])
    assert "undefined symbol" in lab.run("import ext")
    assert "This torch has c10::warn(std::string const&, int)" in text_of(lab.first("error torch-version-mismatch"))


def test_a_torch_without_cuda(lab):
    parts = [library(lab.root / "gone" / name) for name in ("libc10_cuda.so", "libcudart.so.11.0")]
    lab.extension(links=[*lab.torch(cuda=None), *parts])
    assert "libc10_cuda.so: cannot open" in lab.run("import ext")
    assert problems(lab.doctor()) == ["error torch-cpu-only"]


def test_another_cuda_runtime(lab):
    lab.extension(links=[lab.torch()[0], library(lab.root / "gone/libcudart.so.10.2")])
    assert "libcudart.so.10.2: cannot open" in lab.run("import ext")
    assert "CUDA 10.2, but torch 1.12.1 has CUDA 11.3" in lab.first("error cuda-version-mismatch")["summary"]


def test_the_other_libraries_of_another_cuda_are_not_asked_for(lab):
    gone = [library(lab.root / "gone" / name) for name in ("libcurand.so.10", "libcudart.so.12")]
    lab.extension(links=[lab.torch()[0], *gone])
    assert [found for found in problems(lab.doctor()) if "error" in found] == ["error cuda-version-mismatch"]


def test_a_newer_nvcc_than_the_runtime(lab):
    lab.extension(links=lab.torch(), uses=["__cudaPopCallConfiguration"])
    assert "undefined symbol: __cudaPop" in lab.run("import ext")
    lab.first("error cuda-version-mismatch")


def test_torch_must_come_first(lab):
    module(lab.site / "bare", links=lab.torch(), uses=[SINGLETON])
    assert "libc10.so: cannot open" in lab.run("import bare")
    lab.assert_healthy("import torch, bare")
    assert lab.run("pass", lab.first("warning torch-not-imported-first", "bare")["fix"]) == ""


def test_a_package_that_imports_its_extension_before_torch(lab):
    lab.extension(imports="", links=lab.torch())
    assert "libc10.so: cannot open" in lab.run("import ext")
    assert "__init__.py imports it before torch" in text_of(lab.first("warning torch-not-imported-first"))


def test_a_cuda_library_off_the_path(lab):
    cusparse = library(lab.site / "nvidia/cusparse/lib/libcusparse.so.11")
    lab.extension(links=[*lab.torch(), cusparse])
    assert "libcusparse.so.11: cannot open" in lab.run("import ext")
    assert lab.run("import ext", lab.first("error cuda-library-missing")["fix"]) == ""


def test_a_cuda_library_that_is_not_installed(lab):
    lab.torch(links=[library(lab.root / "gone/libcudnn.so.8")], requires=["nvidia-cudnn-cu11 (==8.5.0.96)"])
    assert "libcudnn.so.8: cannot open" in lab.run("import torch")
    assert lab.first("error cuda-library-missing")["fix"][0].endswith("'nvidia-cudnn-cu11==8.5.0.96'")


def test_a_shadowed_library(lab):
    new, name = "__nvJitLinkAddData_12_1", "libnvJitLink.so.12"
    link = library(lab.site / "nvidia/lib" / name, defines=[new], version=name)
    sparse = library(
        link.with_name("libcusparse.so.12"), uses=[new], links=[link], flags=["-Wl,--enable-new-dtags,-rpath,$ORIGIN"]
    )
    lab.torch("2.1.0", "12.1", links=[sparse])
    lab.assert_healthy("import torch")
    lab.variables["LD_LIBRARY_PATH"] = library(lab.root / "old" / name, defines=["older"], version=name).parent
    assert f"undefined symbol: {new}, version {name}" in lab.run("import torch")
    assert lab.run("import torch", lab.first("error library-shadowed")["fix"]) == ""


def install_nccl(lab, name, version, defines):
    lab.record(name, version, [library(lab.site / "nvidia/lib/libnccl.so.2", defines=defines)])
    return lab.site / "nvidia/lib/libnccl.so.2"


def test_an_old_dependency(lab):
    nccl = install_nccl(lab, "nvidia-nccl-cu12", "2.18.1", ["ncclSend"])
    lab.torch(
        "2.2.2",
        "12.1",
        links=[nccl],
        uses=["ncclCommRegister"],
        requires=['nvidia-nccl-cu12==2.19.3; platform_system == "Linux"'],
    )
    assert "undefined symbol: ncclCommRegister" in lab.run("import torch")
    assert lab.first("error dependency-version-mismatch")["fix"][0].endswith("'nvidia-nccl-cu12==2.19.3'")


def test_a_broken_pin_goes_before_another_packages_own_copy(lab):
    name, new = "libcupti.so.11", "cuptiActivityEnableDriverApi"
    cupti = library(lab.site / "nvidia/lib" / name)
    lab.record("nvidia-cuda-cupti-cu11", "11.0", [cupti])
    library(lab.site / "triton/lib" / name, defines=[new])
    lab.torch(links=[cupti], uses=[new], requires=["nvidia-cuda-cupti-cu11==11.3"])
    assert new in lab.run("import torch")
    assert lab.first("error dependency-version-mismatch")["fix"][0].endswith("'nvidia-cuda-cupti-cu11==11.3'")


def test_a_newer_mkl(lab):
    lab.torch(uses=["iJIT_NotifyEvent"])
    assert "undefined symbol: iJIT_NotifyEvent" in lab.run("import torch")
    assert "mkl<2024.1" in text_of(lab.first("error dependency-version-mismatch"))


def test_two_packages_with_one_file(lab):
    nccl = install_nccl(lab, "nvidia-nccl-cu12", "2.27.3", ["ncclMemFree"])
    lab.torch("2.8.0", "12.8", links=[nccl], uses=["ncclMemFree"], requires=["nvidia-nccl-cu12==2.27.3"])
    lab.assert_healthy("import torch")
    # Of the same size, so that only the hash tells which won.
    install_nccl(lab, "nvidia-nccl-cu11", "2.14.3", ["ncclMemTree"])
    assert "undefined symbol: ncclMemFree" in lab.run("import torch")
    finding = lab.first("error conflicting-packages")
    assert "on disk is that of nvidia-nccl-cu11 2.14.3" in text_of(finding)
    assert finding["fix"][1].endswith("'nvidia-nccl-cu12==2.27.3'")


@pytest.mark.parametrize(
    ("soname", "version", "cause"),
    [("libm.so.6", "GLIBC_2.99", "glibc-too-old"), ("libstdc++.so.6", "GLIBCXX_3.4.99", "libstdcxx-too-old")],
)
def test_a_system_library_from_the_future(lab, soname, version, cause):
    future = library(lab.root / "future" / soname, defines=["novelty"], version=version)
    lab.extension(imports="", links=[future], uses=["novelty"])
    assert f"version `{version}' not found" in lab.run("import ext")
    assert version in text_of(lab.first(f"error {cause}"))


def test_an_old_libstdcxx_that_an_rpath_puts_first(lab):
    library(lab.root / "conda/libstdc++.so.6", defines=["ancient"], version="GLIBCXX_3.4")
    rpath = f"-Wl,--disable-new-dtags,-rpath,{lab.root / 'conda'}"
    lab.extension(imports="", links=["-lstdc++"], uses=["_ZSt28__throw_bad_array_new_lengthv"], flags=[rpath])
    assert "GLIBCXX_3.4.29' not found" in lab.run("import ext")
    assert lab.run("import ext", lab.first("error libstdcxx-too-old")["fix"]) == ""


def test_an_executable_stack(lab):
    lab.extension(imports="", flags=["-zexecstack"])
    glibc = platform.libc_ver()[1]
    if tuple(map(int, glibc.split("."))) >= (2, 41):
        assert "cannot enable executable stack" in lab.run("import ext")
    else:
        lab.assert_healthy("import ext")
        # This loader takes it, so the doctor is shown a copy of libc that claims to be newer.
        libc = next(
            line.split()[-1]
            for line in Path("/proc/self/maps").read_text().splitlines()
            if "/libc.so" in line or "/libc-" in line
        )
        newer = Path(libc).read_bytes().replace(f"release version {glibc}".encode(), b"release version 2.41")
        write(lab.root / "newer/libc.so.6").write_bytes(newer)
        lab.variables["LD_LIBRARY_PATH"] = lab.root / "newer"
    assert "patchelf --clear-execstack" in text_of(lab.first("error executable-stack-refused"))
    lab.variables["GLIBC_TUNABLES"] = "glibc.rtld.execstack=2"
    lab.assert_healthy("import ext")


def test_the_cuda_half_left_out(lab):
    lab.extension(links=lab.torch(), uses=[LAUNCHER])
    assert LAUNCHER in lab.run("import ext")
    told = text_of(lab.first("error built-without-cuda"))
    assert "pool_kernel_launcher(int, float*)" in told and "FORCE_CUDA=1" in told


def test_a_build_made_while_the_driver_was_down_is_one_story(lab):
    lab.extension(links=lab.torch(), uses=[LAUNCHER])
    lab.driver(INIT_CODE=802)
    driver, build = lab.doctor()[:2]
    assert problems([driver, build]) == ["error fabric-manager-not-running", "error built-without-cuda"]
    assert "fabric-manager-not-running" in text_of(build)


def test_a_symbol_of_another_python(lab):
    lab.extension(imports="", suffix=".so", uses=["_PyNoLongerThere"])
    assert "undefined symbol: _PyNoLongerThere" in lab.run("import ext")
    lab.first("error python-abi-mismatch")


def test_optional_back_ends_are_no_fault(lab):
    """A codec that is not installed, and a build for each CUDA of which one fits."""
    torch = lab.torch()
    lab.extension(links=torch)
    module(lab.site / "ext/video", links=[*torch, library(lab.root / "gone/libavcodec.so.58")])
    library(lab.site / "ext/libops_cuda102.so", links=[torch[0], library(lab.root / "gone/libcudart.so.10.2")])
    library(lab.site / "ext/libops_cuda113.so", links=torch)
    lab.assert_healthy("import ext")
    assert "ffmpeg" in text_of(lab.first("error system-library-missing", "ext.video"))


def test_a_package_none_of_whose_modules_loads(lab):
    """As Open3D, it picks one of its builds in Python."""
    gone = library(lab.root / "gone/libnowhere.so.0")
    files = [module(lab.site / f"o3d/{device}/pybind", links=[gone]) for device in ("cpu", "cuda")]
    write(lab.site / "o3d/__init__.py", "from ctypes import CDLL  # CDLL(\nif True:\n    from .cpu import pybind\n")
    lab.record("o3d", "1.0", files)
    assert "libnowhere.so.0: cannot open" in lab.run("import o3d")
    assert problems(lab.doctor()) == ["error system-library-missing"]
    module(lab.site / "o3d/cpu/pybind")
    lab.assert_healthy("import o3d")


def test_a_module_that_was_not_linked_with_torch(lab):
    lab.torch()
    lab.extension(uses=[SINGLETON, ERROR_OLD_ABI])
    assert "undefined symbol" in lab.run("import ext")
    assert problems(lab.doctor()) == ["error extension-not-built"]
    assert "not linked with torch's libc10.so" in lab.doctor()[0]["summary"]


def test_a_library_that_python_code_loads_first(lab):
    helper = library(lab.site / "ext/lib/libhelper.so", defines=["help"])
    lab.extension(
        imports="import ctypes\nctypes.CDLL(__path__[0] + '/lib/libhelper.so')\n", links=[helper], uses=["help"]
    )
    lab.assert_healthy("import ext")


def test_a_library_that_is_loaded_first_under_its_full_number(lab):
    denoiser = library(lab.site / "ext/lib/libdenoise.so.2")
    loading = "import ctypes\nctypes.CDLL(__path__[0] + '/lib/libdenoise.so.2.0.1')\n"
    file = lab.extension(imports=loading, links=[denoiser])
    lab.record("ext", "1.0", [file, denoiser.rename(denoiser.with_name("libdenoise.so.2.0.1"))])
    lab.assert_healthy("import ext")


def test_preloading(lab):
    lab.extension(imports="", uses=["ours"])
    assert lab.run("import ext") and problems(lab.doctor())
    # LD_PRELOAD splits at spaces, which the lab's folder has.
    lab.variables["LD_PRELOAD"] = library(lab.root.parent / "libours.so", defines=["ours"])
    lab.assert_healthy("import ext")


@pytest.mark.parametrize("seed", range(30))
def test_random_layouts_against_the_real_loader(lab, seed):
    """A chain of libraries with good and bad copies, found by any mix of RPATH, RUNPATH, links and LD_LIBRARY_PATH."""
    rng = random.Random(seed)
    folders = [lab.site / "ext" / name for name in "abc"]

    def search_flags(start):
        paths = [
            rng.choice(["$ORIGIN/", "${ORIGIN}/"]) + os.path.relpath(f, start)
            for f in rng.sample(folders, rng.randint(1, 3))
        ]
        return rng.choice(
            [[], *([f"-Wl,--{tags}-new-dtags,-rpath,{':'.join(paths)}"] for tags in ("enable", "disable", "disable"))]
        )

    inner = library(lab.root / "link/libinner.so", defines=["inner"], version=rng.choice([None, "V1"]))
    for folder in rng.sample(folders, rng.randint(1, 3)):
        kind = rng.choice(["same"] * 4 + ["lacks", "other version", "foreign", "link"])
        copy = library(
            folder / inner.name,
            defines=["other" if kind == "lacks" else "inner"],
            version="V2" if kind == "other version" else "V1",
        )
        if kind == "foreign":
            copy.write_bytes(copy.read_bytes()[:18] + b"\x28\x00" + copy.read_bytes()[20:])
        elif kind == "link":
            copy.unlink()
            copy.symlink_to(inner)
    for folder in rng.sample(folders, rng.randint(1, 3)):
        outer = library(
            folder / "libouter.so", defines=["outer"], uses=["inner"], links=[inner], flags=search_flags(folder)
        )
    lab.extension(imports="", uses=["outer"], links=[outer], flags=search_flags(lab.site / "ext"))
    lab.variables["LD_LIBRARY_PATH"] = ":".join(map(str, rng.sample(folders, rng.randint(0, 2))))
    real, told = lab.run("import ext"), problems(lab.doctor("ext._C"))
    assert bool(real) == bool(told), (real, told)


def test_nothing_is_written_or_imported(lab):
    lab.torch()
    lab.extension(imports="", before='fclose(fopen("imported", "w"))', uses=[GPU_TRACE])
    write(lab.cwd / "os.py", "open('imported', 'w')")

    def snapshot():
        return subprocess.run(["find", lab.root, "-printf", "%p %T@\n"], capture_output=True).stdout

    before = snapshot()
    lab.first("error torch-version-mismatch")
    assert snapshot() == before
