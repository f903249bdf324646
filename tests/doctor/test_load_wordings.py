"""`keel3d explain` on what packages and other systems say of a module that does not load. The paths are made up."""

import pytest
from captures import misread, without_their_words
from lab import GPU_TRACE, text_of

SITE = "/env/lib/python3.9/site-packages"
NO_DLL = "The specified module could not be found."
SIGNATURE = (
    "(): incompatible function arguments. The following argument types are supported:\n1. (arg0: T, arg1: int) -> T"
)


def frame(path, statement="import a"):
    return f'  File "{path}", line 9, in <module>\n    {statement}\n'


# For each cause, words of the finding and the log.
KINDS = {
    "torch-version-mismatch": [
        ("", "ImportError: k2 was built using PyTorch 1.13.1+cu117\nBut you are using PyTorch 2.5.1+cu124 to run it"),
        ("", "ERROR! The extension needs to work with PyTorch 2.3.*, but PyTorch 2.5.1+cu124 is found."),
        ("", "UserWarning: Failed to load image Python extension: Could not load this library: /a/image.so"),
        ("torchao", frame(f"{SITE}/torchao/a.py") + "AttributeError: module 'torch' has no attribute 'int1'"),
        ("torch 2.1 takes torchvision==0.16.*", "torch==2.1.0\nRuntimeError: operator torchvision::nms does not exist"),
        ("auditwheel", "ImportError: libc10-09ae2961.so: cannot open shared object file"),
        (
            "data_ptr<at::Half>",
            "ImportError: /c/torch_extensions/a/a.so: undefined symbol: _ZNK2at10TensorBase8data_ptrI6__halfEEPT_v",
        ),
        ("conv2d_gradfix", "RuntimeError: No such operator aten::cudnn_convolution_backward_weight"),
        ("natten", "ImportError: Failed to import NATTEN's CPP backend."),
        (
            "torch 1.13.",
            "Exception: Version mismatch: Open3D needs PyTorch version 1.13.*, but version 2.0.0 is installed!",
        ),
        ("", "ImportError: /x/ops.so: undefined symbol: ZN3c107WarningC1EvNS011UserWarningE"),
        ("since 1.5", "ImportError: libtorch_cpu.so: cannot open shared object file: No such file or directory"),
        ("torchvision==", "RuntimeError: Couldn't load custom C++ ops."),
        ("", "ImportError: DLL load failed while importing nms_cuda: ไม่พบโมดูล"),
        ("keel3d doctor torchvision", "RuntimeError: operator torchvision::nms does not exist"),
        ("torchaudio==", f"OSError: Could not load this library: {SITE}/torchaudio/lib/libtorchaudio.so"),
        ("2.3", f"OSError: {SITE}/torchtext/lib/libtorchtext.so: undefined symbol: {GPU_TRACE}"),
        ("torchvision==", "AttributeError: partially initialized module 'torchvision' has no attribute 'extension'"),
        ("xformers", "NotImplementedError: No operator found: xFormers wasn't build with CUDA support"),
        ("data.dgl.ai", f"FileNotFoundError: Cannot find DGL C++ graphbolt library at {SITE}/dgl/graphbolt/a.so"),
        ("deepspeed", "RuntimeError: PyTorch version mismatch! DeepSpeed ops were compiled with a different version"),
        ("--no-binary", "RuntimeError: Expected PyTorch version 1.4 but found version 1.5."),
        ("ROCm", "OSError: libtorch_hip.so: cannot open shared object file: No such file or directory"),
        ("", frame(f"{SITE}/torch/_ops.py") + "OSError: libtorch.so: cannot open shared object file"),
        (
            "torch_sparse was written",
            frame(f"{SITE}/torch_sparse/a.py") + "AttributeError: module 'torch' has no attribute 'ops'",
        ),
        ("keel3d run", frame(f"{SITE}/spconv/a.py") + "ModuleNotFoundError: No module named 'torch.fx.gone'"),
        (
            "data.pyg.org",
            "RuntimeError:\nobject has no attribute sparse_csc_tensor:\n" + frame(f"{SITE}/torch_sparse/a.py"),
        ),
        ("mim install", frame(f"{SITE}/mmcv/utils/ext_loader.py") + f"ImportError: DLL load failed: {NO_DLL}"),
        ("", f"ImportError: DLL load failed while importing _ext: {NO_DLL}"),
        ("", r"Could not find module 'C:\e\site-packages\ops\_convert_cuda.pyd' (or one of its dependencies)."),
        (
            "torchCheckFail",
            "dlopen(/x/_C.so, 2): symbol not found in flat namespace '__ZN3c106detail14torchCheckFailEv'",
        ),
        ("_THArgCheck", "ImportError: dlopen(/x/_C.so, 2): Symbol not found: (__Z11_THArgCheckPKciiiS0_z)"),
        ("data.pyg.org", f"{SITE}/torch_sparse/__init__.py in <module>\nOSError: [WinError 127] The specified"),
        ("data.pyg.org", f"File ~{SITE}/torch_sparse/__init__.py:18\nOSError: [WinError 127] The specified"),
    ],
    "torch-not-imported-first": [
        ("", ">>> import ops\nImportError: /a/ops.so: undefined symbol: _ZN2at19UndefinedTensorImpl10_singletonE"),
        ("import torch", "ImportError: dlopen(/x/a.so, 2): Library not loaded: @rpath/libc10.dylib"),
    ],
    "system-library-missing": [
        ("ffmpeg", "FFmpeg version 7: libavutil.so.59: cannot open shared object file: No such file or directory"),
        ("zlibwapi.dll", "Could not locate zlibwapi.dll. Please make sure it is in your library path!"),
        ("--blas=openblas", "ImportError: /e/_C.so: undefined symbol: cblas_sgemm"),
        ("libnuma1", "Failed to import with ImportError('libnuma.so.1: cannot open shared object file')"),
        ("vc_redist", rf'OSError: [WinError 126] {NO_DLL} Error loading "C:\e\torch\lib\fbgemm.dll" or one of its'),
        ("libpng16.16.dylib", "ImportError: dlopen(/x/a.so, 6): Library not loaded: @rpath/libpng16.16.dylib"),
    ],
    "cuda-library-missing": [
        ("", "nvrtc: error: failed to open libnvrtc-builtins.so.13.2."),
        ("add_dll_directory", f"ImportError: DLL load failed while importing other: {NO_DLL}"),
    ],
    "stale-build": [("torch_extensions", f"ImportError: DLL load failed while importing upfirdn2d_plugin: {NO_DLL}")],
    "extension-not-built": [
        ("", "FileNotFoundError: Could not find shared object file for Transformer Engine torch lib."),
        ("", "ImportError: cannot import name '_C' from 'pytorch3d' (/a/third_party/pytorch3d/pytorch3d/__init__.py)"),
        ("compiled part", "RuntimeError: The custom CUDA extension is not available."),
        ("", "ModuleNotFoundError: No module named '_pvcnn_backend'"),
        ("", "ModuleNotFoundError: No module named 'custom_rasterizer_kernel'"),
        ("", "ModuleNotFoundError: No module named 'cpp_wrappers.grid_subsampling'"),
        ("", "ModuleNotFoundError: No module named 'DCNv3'"),
        ("empty cache", "ImportError: No module named 'fused'"),
        ("clean_pykeops", "ModuleNotFoundError: No module named 'pykeops_nvrtc'"),
        ("DS_BUILD_CPU_ADAM", "AttributeError: 'DeepSpeedCPUAdam' object has no attribute 'ds_opt_adam'"),
        (
            "NVIDIA/apex",
            "ImportError: cannot import name 'UnencryptedCookieSessionFactoryConfig' from 'pyramid.session'",
        ),
        ("BUILD_PYTORCH_OPS", "Exception: Open3D was not built with PyTorch support!"),
        ("gsplat", "ImportError: cannot import name 'csrc' from 'gsplat'"),
        ("APEX_CUDA_EXT", "ModuleNotFoundError: No module named 'amp_C'"),
        ("APEX_CUDA_EXT", "RuntimeError: apex.optimizers.FusedAdam requires cuda extensions"),
        ("flash-attention", "ModuleNotFoundError: No module named 'dropout_layer_norm'"),
        ("NVlabs/nvdiffrast", "PackageNotFoundError: No package metadata was found for nvdiffrast"),
        ("keel3d run", "ImportError: `knn_graph` requires `torch-cluster`."),
        ("flash-attn", "AssertionError: Make sure flash_attn is installed."),
        ("", "ImportError: Could not import _ext module."),
        ("", "NameError: name 'deform_conv_ext' is not defined"),
        ("CUDA_HOME", frame("/src/det/models/attention.py") + "NameError: name '_C' is not defined"),
        ("--inplace", frame("/src/det/dcn/conv.py") + "ImportError: cannot import name 'deform_conv_cuda'"),
        ("", "x = conv_cuda.conv_fwd(x)\nAttributeError: 'NoneType' object has no attribute 'conv_fwd'"),
        ("", "AttributeError: '_OpNamespace' '_C' object has no attribute 'rms_norm'"),
        ("gsplat", f"ImportError: cannot import name 'csrc' from 'gsplat' ({SITE}/gsplat/__init__.py)"),
    ],
    "built-without-cuda": [
        ("FORCE_CUDA", "AttributeError: module 'torchsparse.backend' has no attribute 'hash_cuda'"),
        ("BUILD_CUDA_MODULE", 'Unsupported device "CUDA:0". Set BUILD_CUDA_MODULE=ON to compile for CUDA support.'),
        ("faiss-gpu", "AttributeError: module 'faiss' has no attribute 'StandardGpuResources'"),
        ("dlink=True", "ImportError: /e/ops.so: undefined symbol: __cudaRegisterLinkedBinary_52358193_4_a_cu"),
        ("for the CPU", "AttributeError: /e/libbitsandbytes_cpu.so: undefined symbol: cget_col_row_stats"),
        (
            "FORCE_CUDA",
            "were compiled with different CUDA versions. PyTorch has 10.1 and torch_sparse has CUDA version 0.0.",
        ),
        (
            "data.dgl.ai",
            "DGLError: Check failed: Device API gpu is not enabled. Please install the cuda version of dgl.",
        ),
        ("spconv-cu", "RuntimeError: /io/build/spconv/src/a.cc(65)\nnot implemented for CPU ONLY build."),
    ],
    "cuda-version-mismatch": [
        ("", "libcudart.so.11: cannot open shared object file: No such file or directory"),
        ("link", "ImportError: libcudart.so.13: version `libcudart.so.13' not found"),
        ("CUDA_HOME", "DeepSpeed: Installed CUDA version 11.8 does not match the version torch was compiled with 12.1"),
    ],
    "torch-cpu-only": [
        ("", "[XFORMERS]: xFormers was built for:\n  PyTorch 2.0.1+cu118 with CUDA 1108 (you have 2.0.1+rocm5.4.2)"),
        (
            "",
            "xFormers can't load C++/CUDA extensions. xFormers was built for:\n"
            "PyTorch 2.2.0+cu121 with CUDA 1201 (you have 2.2.0+cpu)",
        ),
    ],
    "extension-api-mismatch": [
        ("", "TypeError: tabulate" + SIGNATURE.replace("T, arg1: int", "torch.Tensor, arg1: torch.Tensor")),
        ("not registered", "AttributeError: '_OpNamespace' 'gsplat' object has no attribute 'rasterization_2dgs'"),
        ("", "RuntimeError: function _RasterizeGaussiansBackward returned an incorrect number of gradients"),
        ("", "TypeError: ms_deform_attn_backward(): incompatible function arguments."),
        ("fork", "TypeError: Mamba.__init__() got an unexpected keyword argument 'bimamba_type'"),
        (
            "0.4.3",
            "x = ME.SparseTensor(f, coords=c)\nTypeError: __init__() got an unexpected keyword argument 'coords'",
        ),
        ("nerfacc==0.3.5", "ImportError: cannot import name 'ContractionType' from 'nerfacc'"),
        ("gsplat==0.1.11", "ModuleNotFoundError: No module named 'gsplat.cuda_legacy'"),
        ("spconv-cu118", "ModuleNotFoundError: No module named 'spconv.pytorch'"),
        ("replace_feature", "ValueError: you can't set feature directly, use 'x = x.replace_feature(f)'"),
        (
            "keel3d run",
            "copying a param with shape torch.Size([3, 3, 3, 4, 16]) from checkpoint, the shape in current model "
            "is torch.Size([16, 3, 3, 3, 4]).",
        ),
        ("", "AttributeError: module 'nvdiffrast.torch' has no attribute 'RasterizeCudaContext'"),
        ("", "AttributeError: module 'nerfacc.cuda.csrc' has no attribute 'ContractionType'"),
        ("", f"x = conv_cuda.conv_fwd(x, 1, True)\nTypeError: conv_fwd{SIGNATURE}"),
    ],
    "extension-arch-missing": [
        ("TORCH_CUDA_ARCH_LIST", "This program was not compiled for SM 86"),
        ("garbage", "= _C.rasterize_gaussians(*args)\nCUDA out of memory. Tried to allocate 131071.75 GiB"),
        ("garbage", "= _C.rasterize_gaussians(*args)\nRuntimeError: numel: integer multiplication overflow"),
        ("sdpa", "CUDA error (/x/flash-attention/hopper/flash_fwd_launch_template.h:188): invalid argument"),
        ("sdpa", "FATAL: kernel `fmha_cutlassF_f32` is for sm80-sm100, but was built for sm50"),
        ("float32", "!all_profile_res.empty() assert faild. can't find suitable algorithm for 0"),
        (
            "TCNN_CUDA_ARCHITECTURES",
            "UserWarning: tinycudann was built for lower compute capability (75) than the system's (86).",
        ),
        ("CutlassMLP", "RuntimeError: FullyFusedMLP: insufficient shared memory available on the GPU."),
        ("sdpa", "RuntimeError: FlashAttention only supports Ampere GPUs or newer."),
        ("CUDA error 48", "THCudaCheck FAIL file=src/roi.cu line=140 error=48 : unrecognized error code"),
        ("", "= _C.rasterize_gaussians(*args)\nTried to allocate 67109.01 GiB. GPU 0 has a total capacty of 23.69 GiB"),
    ],
    "dependency-version-mismatch": [
        ("nvidia-nccl", "ImportError: libtorch_cuda.so: undefined symbol: ncclCommResume"),
        ("MKL is older", f"ImportError: {SITE}/torch/lib/libtorch_cpu.so: undefined symbol: vmsLog2"),
        ("Upgrade numba", "ImportError: Numba needs NumPy 1.26 or less"),
        ("Cython", "TypeError: C function cuda.bindings.cyruntime.cudaMemAdvise has wrong signature (expected int)"),
        (
            "mmcv-full>=1.3.7,<=1.4.0",
            "MMCV==1.5.0 is used but incompatible. Please install mmcv>=[1, 3, 7], <=[1, 4, 0].",
        ),
        ("", f"ImportError: {SITE}/torch/lib/libtorch_cpu.so: undefined symbol: cblas_gemm_f16f16f32"),
        ("mmcv-full 1.4", "ImportError: cannot import name 'Voxelization' from 'mmcv.ops'"),
        (
            "'mmcv>=2.0.0rc4,<2.2.0'",
            "AssertionError: MMCV==2.2.0 is used but incompatible. Please install mmcv>=2.0.0rc4.",
        ),
        ("'mmcv>=2.0.0rc4'", "AssertionError: MMCV==1.7.1 is used but incompatible. Please install mmcv>=2.0.0rc4."),
    ],
    "toolkit-missing": [("CUDA_HOME", "AttributeError: 'NoneType' object has no attribute 'CameraModelType'")],
    "conflicting-packages": [
        ("Uninstall every", "AttributeError: module 'spconv' has no attribute '__version__'"),
        ("force=True", "KeyError: 'SparseConv2d is already registered in conv layer'"),
        ("one copy", "what(): Only a single TORCH_LIBRARY can be used to register the namespace a"),
    ],
    "numpy-abi-mismatch": [
        ("numpy", "ValueError: numpy.ndarray has the wrong size, try recompiling. Expected 80, got 88")
    ],
    "driver-not-visible": [
        ("libnvoptix", "RuntimeError: optixInit() failed with error OPTIX_ERROR_LIBRARY_NOT_FOUND"),
        ("nvidia-ctk", 'could not select device driver "" with capabilities: [[gpu]].'),
        ("nvidia_uvm", "CUDA unknown error - this may be due to an incorrectly set up environment"),
        ("/usr/lib/wsl", "Unexpected error from cudaGetDeviceCount(). Error 500: named symbol not found"),
        ("RasterizeCudaContext", "[F glutil.cpp:338] eglInitialize() failed"),
    ],
    "driver-too-old": [
        ("", "RuntimeError: CUDA error: API call is not supported in the installed CUDA driver"),
    ],
    "torch-arch-missing": [
        ("sm_120", "UserWarning: A GPU with CUDA capability sm_120 is not compatible\nRuntimeError: no kernel image"),
        ("", "RuntimeError: cuDNN version 91002 is not compatible with devices with SM < 7.5."),
    ],
    "source-tree-shadows-install": [
        ("", "ImportError: cannot import name '_C' from 'detectron2' (unknown location)"),
    ],
    "library-shadowed": [
        ("another Python's torch", "ImportError: libtorch_python.so: undefined symbol: PyObject_CallOneArg"),
        ("LD_PRELOAD", f"libtorch_python.so: undefined symbol: {GPU_TRACE}"),
        (
            "reinstall the nvidia-nvjitlink",
            "ImportError: libcusparse.so.12: undefined symbol: __nvJitLinkComplete_12_4",
        ),
        ("", "libcublas.so.11: symbol cublasLtGetStatusString version libcublasLt.so.11 not defined in file"),
    ],
    "python-abi-mismatch": [
        ("", "ImportError: libtorch_python.so: undefined symbol: PySlice_Unpack"),
        ("ARCHFLAGS", "ImportError: dlopen(/x/_C.so): (mach-o file, but is an incompatible architecture"),
        ("64-bit", "ImportError: DLL load failed while importing _C: %1 is not a valid Win32 application."),
    ],
    "none": [
        ("", "INFO: CUDA extension not installed."),
        ("", "ModuleNotFoundError: No module named 'layers.attention_kernel'"),
        ("", "ModuleNotFoundError: No module named 'jupyter_kernel'"),
        ("", "= _C.rasterize_gaussians(*args)\nCUDA out of memory. Tried to allocate 31.75 GiB"),
        ("", "RuntimeError: /tmp/pip-build-env-a/overlay/cumm/include/launch.h(53)\nN > 0 assert faild"),
        ("", "OSError: Failed to import the weights of chamfer from model_gpu"),
        ("", "RuntimeError: The GPU is not available for emd"),
        ("", frame("C:/e/site-packages/shapely/geos.py") + f"OSError: [WinError 126] {NO_DLL}"),
        ("", "ImportError: DLL load failed while importing nms_cuda: An Application Control policy has blocked it."),
        ("", f"x = conv_cuda.conv_fwd(points, 1)\nTypeError: conv_fwd{SIGNATURE}"),
        ("", f"x = cloud.paint(1, 2, 3)\nTypeError: paint{SIGNATURE}"),
        ("", frame("/src/train.py") + "AttributeError: module 'torch' has no attribute 'compile'"),
        ("", frame(f"{SITE}/other/a.py") + "ModuleNotFoundError: No module named 'torch._six'"),
        ("", "ModuleNotFoundError: No module named 'torchvision'"),
        ("", "AttributeError: module 'torchvision.models' has no attribute 'resnet'"),
        ("", "INFO: flash_attn is not installed, so attention is slower\nKeyError: 'boxes'"),
        ("", "ImportError: matplotlib is not installed"),
        ("", "NameError: name 'x_cuda' is not defined"),
    ],
}
CASES = [(cause, words, log) for cause, cases in KINDS.items() for words, log in cases]


@pytest.mark.parametrize("capture", ["plain", "flattened", "ranks", "json"])
def test_the_first_cause(explain, capture):
    assert misread(explain, CASES, capture) == []


def test_the_fix_fits(explain):
    assert without_their_words(explain, CASES) == []


def test_nobody_is_told_to_build_torchvision(explain):
    findings = explain(frame(f"{SITE}/torchvision/a.py") + "RuntimeError: Couldn't load custom C++ ops.")
    assert not any("source folder" in text_of(finding) for finding in findings)


@pytest.mark.parametrize("name", ["vllm", "spconv", "mmcv"])
@pytest.mark.parametrize(
    "log",
    [
        "ImportError: {}/site-packages/torch/lib/libtorch_cuda.so: undefined symbol: ncclCommRegister",
        "ImportError: libm.so.6: version `GLIBC_2.29' not found (required by {}/site-packages/other/a.so)",
        "{}/site-packages/torch/include/ATen/a.h:4:10: fatal error: cusparse.h: No such file or directory",
    ],
)
def test_an_environments_name_changes_no_fix(explain, name, log):
    fixes = [explain(log.format(f"/envs/{env}/lib/python3.9"))[0]["fix"] for env in (name, "plain")]
    assert fixes[0] == fixes[1]


@pytest.mark.parametrize(
    "log",
    [
        "UserWarning: Failed to load image Python extension: Library not loaded: @rpath/libpng16.16.dylib",
        "Warning: Using Python fallback. Original ImportError was: ModuleNotFoundError(No module named 'amp_C')",
        "UserWarning: Unable to load pointnet2_ops cpp extension. JIT Compiling.",
        "UserWarning: Error checking compiler version for cl: 'utf-8' codec can't decode byte 0xd3",
        "Warning:  apex was installed without --cuda_ext.  FusedAdam will be unavailable.",
    ],
)
def test_what_only_a_warning_misses_is_no_error(explain, log):
    assert explain(log)[0]["severity"] == "warning"


@pytest.mark.parametrize(
    "error", ["NameError: name '_C' is not defined", "ModuleNotFoundError: No module named 'ops._C'"]
)
def test_an_error_after_a_warning_is_an_error(explain, error):
    assert explain(f"UserWarning: Failed to load custom C++ ops.\n{error}")[0]["severity"] == "error"
