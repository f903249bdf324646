"""`keel3d explain`, on logs however they were captured."""

import json
from pathlib import Path

import pytest
from captures import CAPTURES, misread, wrapped
from lab import ERROR_CXX11, GPU_TRACE, SINGLETON, text_of

REPORTS = [json.loads(line) for line in Path(__file__).with_name("reports.jsonl").read_text().splitlines()]
SITE = "/env/lib/python3.9/site-packages"

# Other wordings and packages than those of the reports.
OTHERS = [
    ("built-without-cuda", "RuntimeError: Not compiled with GPU support"),
    ("built-without-cuda", "RuntimeError: nms_impl: implementation for device cuda:0 not found."),
    (
        "built-without-cuda",
        "NotImplementedError: Could not run 'vision::roi_align' with arguments from the 'CUDA' backend.",
    ),
    ("built-without-cuda", f"ImportError: {SITE}/knn/_ext.so: undefined symbol: _Z9knn_queryiiPKfPi"),
    ("torch-cpu-only", "ImportError: libc10_cuda.so: cannot open shared object file: No such file or directory"),
    ("torch-version-mismatch", "ImportError: libtorch_cuda_cu.so: cannot open shared object file: No such file"),
    ("torch-version-mismatch", "RuntimeError: operator torchvision::nms does not exist"),
    (
        "torch-version-mismatch",
        f"ImportError: {SITE}/x/_C.so: undefined symbol: _ZN2at4_ops5zeros4callEN3c108ArrayRefIlEE",
    ),
    (
        "torch-version-mismatch",
        "ImportError: DLL load failed while importing _C: The specified procedure could not be found.",
    ),
    (
        "cxx11-abi-mismatch",
        f"torch 2.1.0\nImportError: {SITE}/x/_C.so: undefined symbol: {ERROR_CXX11}\nDuring handling",
    ),
    ("cxx11-abi-mismatch", f"OSError: {SITE}/x/_C.so: undefined symbol: _ZNK5torch8autograd4Node4nameEv"),
    ("torch-not-imported-first", f">>> import lltm\nImportError: {SITE}/lltm.so: undefined symbol: {SINGLETON}"),
    ("stale-build", f"ninja: no work to do.\nImportError: /src/x/_C.so: undefined symbol: {GPU_TRACE}"),
    (
        "cuda-version-mismatch",
        "The detected CUDA version (12.2) mismatches the version that was used to compile\nPyTorch (11.7).",
    ),
    ("cuda-version-mismatch", f"ImportError: {SITE}/x/_C.so: undefined symbol: __cudaPopCallConfiguration"),
    ("cuda-version-mismatch", "torch 2.1.0+cu121\nOSError: libcusparse.so.11: cannot open shared object file"),
    (
        "cuda-library-missing",
        f'File "{SITE}/torch/__init__.py", line 2\nImportError: libcudnn.so.9: cannot open shared object file',
    ),
    ("cuda-library-missing", "ValueError: libcublas.so.*[0-9] not found in the system path ['/x']"),
    (
        "library-shadowed",
        "Could not load library. Error: /usr/local/cuda/lib64/libcudnn_cnn_train.so.8: "
        "undefined symbol: _ZN5cudnn3cnn4initEv, version libcudnn_cnn_infer.so.8",
    ),
    (
        "dependency-version-mismatch",
        f"ImportError: {SITE}/torch/lib/libtorch_cuda.so: undefined symbol: ncclCommRegister",
    ),
    (
        "dependency-version-mismatch",
        "ImportError: arg(): could not convert default argument 'x' into a Python object (type not registered yet?)",
    ),
    (
        "conflicting-packages",
        "ValueError: tensor.h(181)\ndon't compiled with cuda\ncumm         0.4.11\ncumm-cu120   0.4.11",
    ),
    ("libstdcxx-too-old", f"ImportError: {SITE}/x/_C.so: undefined symbol: _ZSt28__throw_bad_array_new_lengthv"),
    ("libstdcxx-too-old", "ImportError: /lib64/libstdc++.so.6: version `CXXABI_1.3.13' not found"),
    (
        "executable-stack-refused",
        "ImportError: libtorch_cpu.so: cannot enable executable stack as shared object requires",
    ),
    ("numpy-abi-mismatch", "ValueError: numpy.dtype size changed, may indicate binary incompatibility."),
    ("python-abi-mismatch", f"ImportError: {SITE}/x/_C.so: undefined symbol: _PyThreadState_UncheckedGet"),
    ("python-abi-mismatch", "ImportError: cannot import name 'Ops' from 'pkg.core_cc.csrc.all' (unknown location)"),
    ("extension-not-built", "ModuleNotFoundError: No module named 'pointnet2_cuda'"),
    ("extension-not-built", f"ImportError: cannot import name '_C' from 'p3d' ({SITE}/p3d/__init__.py)"),
    ("source-tree-shadows-install", "ImportError: cannot import name '_C' from 'p3d' (/src/p3d/p3d/__init__.py)"),
    ("extension-arch-missing", "RuntimeError: CUDA error: no kernel image is available for execution on the device"),
    ("extension-arch-missing", "CUDA kernel failed : 209"),
    ("extension-arch-missing", "RuntimeError: cuda runtime error (48) at roi.cu:12"),
    ("torch-arch-missing", ">>> torch.zeros(1).cuda() + 1\nRuntimeError: CUDA error: no kernel image is available"),
    ("ptx-newer-than-driver", "CUDA error: the provided PTX was compiled with an unsupported toolchain."),
    ("driver-too-old", "cuda failed with error 35 CUDA driver version is insufficient for CUDA runtime version"),
    ("driver-too-old", "In docker: Error 804: forward compatibility was attempted on non supported HW"),
    ("driver-not-visible", "ImportError: libcuda.so.1: cannot open shared object file: No such file or directory"),
    ("driver-library-mismatch", "Error 803: system has unsupported display driver / cuda driver combination"),
    ("fabric-manager-not-running", "cudaGetDeviceCount returned 802"),
    ("toolkit-missing", "OSError: CUDA_HOME environment variable is not set. Please set it to your CUDA install root."),
    ("toolkit-missing", "error: [Errno 2] No such file or directory: ':/usr/local/cuda/bin/nvcc'"),
    ("toolkit-arch-unsupported", "ptxas fatal : Value 'sm_30' is not defined for option 'gpu-name'"),
    ("system-library-missing", "ImportError: libGL.so.1: cannot open shared object file: No such file or directory"),
    ("none", "AttributeError: module 'numpy' has no attribute 'int'."),
    ("none", "AttributeError: module 'config' has no attribute 'use_cuda'"),
    ("none", "File '/src/main.py', line 2\nAttributeError: module 'ops.nms_cuda' has no attribute 'nms_gpu': keel3d's"),
    ("none", f"ImportError: cannot import name 'conv_cuda' from 'spconv' ({SITE}/keel3d/compat/x/__init__.py)"),
    ("none", "ImportError: cannot import name 'select_gpu' from 'utils' (/src/utils.py)"),
    ("none", "AttributeError: module 'utils' has no attribute 'select_gpu'"),
    ("extension-not-built", "AttributeError: module 'p3d' has no attribute '_C'"),
    ("none", "NameError: name 'use_gpu' is not defined"),
    ("none", "ImportError: cannot import name 'to_cuda' from 'utils' (/src/utils.py)"),
    (
        "none",
        "RuntimeError: CUDA error: an illegal memory access was encountered\ncuda execution failed with error 700",
    ),
    ("none", "RuntimeError: Could not run 'aten::sort' with arguments from the 'CUDA' backend."),
    (
        "none",
        "Could not load dynamic library 'libcudart.so.11.0'; dlerror: "
        "libcudart.so.11.0: cannot open shared object file\nCUDA out of memory.",
    ),
    ("none", "epoch 8 error 35 loss 0.209 cuda:0"),
    ("extension-not-built", "Please compile DeformableAttention CUDA op with the following commands"),
    ("python-abi-mismatch", "ERROR: ops-2.5-cp310-cp310-linux_x86_64.whl is not a supported wheel on this platform."),
    ("none", "running in CPU only mode\nKeyError: 'boxes'"),
    ("none", "The library was not built with CUDA support, falling back\nValueError: shapes differ"),
    ("system-library-missing", "OSError: libusb-1.0.so.0: cannot open shared object file: No such file or directory"),
    ("none", "No video: libavcodec.so.58: cannot open shared object file\nKeyError: 'boxes'"),
    ("none", "RuntimeWarning: numpy.ufunc size changed, may indicate binary incompatibility. Expected 192, got 216"),
    ("numpy-abi-mismatch", "RuntimeError: DataLoader worker (pid 7) is killed by signal: Floating point exception."),
    ("none", "numpy==1.23.5\nFloating point exception (core dumped)"),
    ("none", "Segmentation fault (core dumped)"),
    (
        "torch-version-mismatch",
        "Fatal Python error: Segmentation fault\n\nCurrent thread 0x7f (most recent call first):\n"
        '  File "<frozen importlib._bootstrap>", line 241 in _call_with_frames_removed\n'
        '  File "<frozen importlib._bootstrap_external>", line 1233 in create_module',
    ),
    (
        "torch-version-mismatch",
        f"Thread 1 received signal SIGSEGV, Segmentation fault.\n#0  0x7f in nms () from {SITE}/det/nms_cuda.so",
    ),
    (
        "none",
        "Fatal Python error: Segmentation fault\nCurrent thread 0x7f (most recent call first):\n"
        '  File "/src/viewer.py", line 8 in show',
    ),
    (
        "toolkit-missing",
        f'  File "{SITE}/nerfacc/cuda/__init__.py", line 13, in call_cuda\n    return getattr(_C, name)(*args)\n'
        "AttributeError: 'NoneType' object has no attribute 'ray_aabb_intersect'",
    ),
    (
        "none",
        "  File \"/a.py\", line 3\n  image.shape\nAttributeError: 'NoneType' object has no attribute 'shape'",
    ),
    ("driver-not-visible", "CUDA error 223"),
    (
        "torch-version-mismatch",
        f"No compiler here, so nothing was compiled\nImportError: {SITE}/x/_C.so: undefined symbol: {GPU_TRACE}",
    ),
    ("none", ""),
]


@pytest.mark.parametrize("capture", CAPTURES)
def test_the_first_cause(capture, explain):
    logs = [(report["cause"], report["log"]) for report in REPORTS] + OTHERS
    assert misread(explain, [(cause, "", log) for cause, log in logs], capture) == []


@pytest.mark.parametrize("report", REPORTS, ids=lambda report: report["id"])
def test_look_alikes_follow(report, explain):
    assert set(report["also_plausible"]) <= {finding["cause"] for finding in explain(report["log"])}


@pytest.mark.parametrize("width", range(20, 90, 7))
def test_a_wrapped_symbol_is_put_together(width, explain):
    log = f"torch 1.12.1\nImportError: /x/_C.so: undefined symbol: {GPU_TRACE}\nDuring handling of the above"
    told = text_of(explain(wrapped(width)(log))[0])
    assert f"c10::impl::GPUTrace::gpuTraceState [{GPU_TRACE}]" in told
    assert "a newer torch than the installed 1.12" in told and "`keel3d doctor /x/_C.so` settles it" in told


def test_a_build_made_while_the_driver_was_down_is_one_story(explain):
    first = explain(REPORTS[0]["log"])[0]
    assert "because the driver was down" in first["summary"]
    assert text_of(first).index("nvidia-fabricmanager") < text_of(first).index("FORCE_CUDA=1")


def test_old_error_numbers_are_decoded(explain):
    assert 'CUDA error 8 is "invalid device function"' in text_of(explain(REPORTS[1]["log"])[0])


def test_a_warning_that_the_program_survived_comes_last(explain):
    warning = f"UserWarning: Failed to load image extension: /x/image.so: undefined symbol: {GPU_TRACE}\n"
    findings = explain(warning + "RuntimeError: Found no NVIDIA driver on your system")
    assert [(f["severity"], f["cause"]) for f in findings[:2]] == [
        ("error", "driver-not-visible"),
        ("warning", "torch-version-mismatch"),
    ]


@pytest.mark.parametrize(
    ("log", "gpu", "index"),
    [
        (
            "Found GPU0 GTX 1080 which is of compute capability (CC) 6.1.\nThe following list shows the CCs this "
            "version of PyTorch was built for and the hardware CCs it supports:\n- 7.5 which supports",
            "sm_61",
            "cu126",
        ),
        (
            "Found GPU0 Tesla V100 which is of cuda capability 7.0.\n Minimum and Maximum cuda capability supported by "
            "this version of PyTorch is\n (7.5) - (12.0)",
            "sm_70",
            "cu126",
        ),
        ("RTX 5090 with CUDA capability sm_120 is not compatible with the current PyTorch", "sm_120", "cu128"),
    ],
)
def test_a_newer_torch_is_not_the_cure_for_every_gpu(log, gpu, index, explain):
    told = text_of(explain(log + "\nRuntimeError: CUDA error: no kernel image is available")[0])
    assert gpu in told and f"whl/{index}" in told and "--upgrade" not in told


@pytest.mark.parametrize(
    ("log", "wanted"),
    [
        (
            "module compiled against API version 0x10 but this version of numpy is 0xe\nNumpy is not available",
            ">=1.23,<2",
        ),
        ("module compiled against API version 0xe but this version of numpy is 0xd", ">=1.20,<2"),
        ("module compiled against ABI version 0x2000000 but this version of numpy is 0x1000009", ">=2.0"),
        ("module compiled against ABI version 0x1000009 but this version of numpy is 0x2000000", "<2"),
        (
            "numpy.ndarray size changed, may indicate binary incompatibility. Expected 88 from C header, got 80",
            ">=1.20,<2",
        ),
        ("numpy.dtype size changed, may indicate binary incompatibility. Expected 96 from C header, got 88", "<2"),
        ("spconv-cu120 2.3.6\nFloating point exception (core dumped)", "<2"),
    ],
)
def test_numpy_may_be_too_old_or_too_new(log, wanted, explain):
    assert f"python -m pip install 'numpy{wanted}'" in explain(log)[0]["fix"]


def test_the_toolkit_may_be_too_old_for_numba(explain):
    told = text_of(explain("NvvmSupportError: No supported GPU compute capabilities found.")[0])
    assert "CUDA 11.2 or later" in told and "--upgrade" not in told
