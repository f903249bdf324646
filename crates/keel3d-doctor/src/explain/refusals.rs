//! What packages and NVIDIA's libraries say in words of their own, as they fail to load or to start a kernel.

use super::circumstances::Circumstances;
use super::patterns::Clue;
use super::verdict::Verdict;
use super::{Rank, Reading};
use crate::finding::Cause::*;
use crate::known::remedies;

#[rustfmt::skip]
pub(super) const VERDICTS: &[Verdict] = &[
    Verdict {
        wordings: &[r"warning : tinycudann was built for lower compute capability"],
        cause: ExtensionArchMissing,
        summary: "tiny-cuda-nn was built for an older GPU than this one, and runs slower",
        fix: &[],
    },
    Verdict {
        wordings: &[
            r"fullyfusedmlp : insufficient shared memory",
            r"fullyfusedmlp is not supported (for the selected|on gpu) architecture",
        ],
        cause: ExtensionArchMissing,
        summary: "tiny-cuda-nn's FullyFusedMLP does not fit this GPU, or the one that it was built for",
        fix: &[
            "# In the network's config, write CutlassMLP for FullyFusedMLP, or take fewer n_neurons",
            "# If the GPU is of 7.5 or later, rebuild tiny-cuda-nn with it in TCNN_CUDA_ARCHITECTURES",
        ],
    },
    Verdict {
        wordings: &[
            r"glutil\.cpp : \d+ \] eglinitialize\(\) failed",
            r"error : opengl 4\.4 or later is required",
            r"cuda error : \d+ \[ cudagraphicsglregister",
        ],
        cause: DriverNotVisible,
        summary: "nvdiffrast cannot reach the OpenGL of NVIDIA's driver",
        fix: &[
            "# Write dr.RasterizeCudaContext() for dr.RasterizeGLContext(), or pass the project's flag for that. WSL has no other way",
            "# Or install the driver's EGL (libnvidia-gl). In a container: -e NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics",
        ],
    },
    Verdict {
        wordings: &[r"you can't set feature directly"],
        cause: ExtensionApiMismatch,
        summary: "The code was written for spconv 1",
        fix: &["# Write x = x.replace_feature(f) for each x.features = f"],
    },
    Verdict {
        wordings: &[r"assert faild \. can't find suitable algorithm"],
        cause: ExtensionArchMissing,
        summary: "spconv has no kernel for these types on this GPU",
        fix: &[
            "# Run its layers in float32, outside autocast: it has no bfloat16, and in evaluation it does not cast its weights",
            "# If they are float32, take the spconv-cu wheel of the newest CUDA that torch and the GPU allow",
        ],
    },
    Verdict {
        wordings: &[r"keyerror : 'sparseconv2d is already registered"],
        cause: ConflictingPackages,
        summary: "mmcv and the checkout each register a copy of spconv's layers",
        fix: &["# In the checkout's ops/spconv/conv.py, write register_module(force=True). Or take the mmcv-full that it pins"],
    },
    Verdict {
        wordings: &[r"version mismatch : open3d needs pytorch version"],
        cause: TorchVersionMismatch,
        summary: "Open3D's ops were built for another torch",
        fix: &["# Install the torch that the error names. Or build Open3D from source for this torch, with -DBUILD_PYTORCH_OPS=ON"],
    },
    Verdict {
        wordings: &[r"open3d was not built with pytorch support"],
        cause: ExtensionNotBuilt,
        summary: "This build of Open3D has no ops for torch",
        fix: &["# Take its wheel for Linux, in WSL if need be. Or build it from source, with -DBUILD_PYTORCH_OPS=ON"],
    },
    Verdict {
        wordings: &[r"cannot import name 'unencryptedcookiesessionfactoryconfig'"],
        cause: ExtensionNotBuilt,
        summary: "The installed apex is PyPI's, which is another project than NVIDIA's",
        fix: &["# Uninstall apex, and build github.com/NVIDIA/apex with APEX_CPP_EXT=1 APEX_CUDA_EXT=1 and --no-build-isolation"],
    },
    Verdict {
        wordings: &[
            r"is for sm\d+ (-sm\d+)? , but was built for sm\d",
            r"/hopper/? flash_\w+_launch_template\.h : \d+ \) : invalid argument",
            r"error : sm\d+ kernel is not available",
            r"flashattention backward for head dim > \d+ requires a100",
            r"error : expected is_sm\d\d (\|\| is_sm\w+ )* to be true",
        ],
        cause: ExtensionArchMissing,
        summary: "The attention kernel that was chosen is for another GPU",
        fix: &[
            "# Upgrade the package that has it, such as xformers or flash-attn, to a wheel for this GPU. Or rebuild it with the GPU in",
            "# TORCH_CUDA_ARCH_LIST. Or have the program do without it, with sdpa or eager attention",
        ],
    },
    Verdict {
        wordings: &[r"failed to import natten's cpp backend"],
        cause: TorchVersionMismatch,
        summary: "NATTEN's compiled module does not load, most likely because it was built for another torch",
        fix: &["# Reinstall natten in its wheel for this torch and CUDA, from whl.natten.org. Or rebuild it from source"],
    },
    Verdict {
        wordings: &[r"no such operator aten::cudnn_convolution_(transpose_)?backward_weight"],
        cause: TorchVersionMismatch,
        summary: "StyleGAN's conv2d_gradfix calls an operator that torch dropped in 1.11",
        fix: &["# Set conv2d_gradfix.enabled to False, or take the file from StyleGAN3. Or take an older torch, 1.10 or earlier"],
    },
    Verdict {
        wordings: &[r"'deepspeedcpuadam' object has no attribute 'ds_opt_adam'"],
        cause: ExtensionNotBuilt,
        summary: "DeepSpeed could not build its cpu_adam at first use",
        fix: &["# The cause is earlier in the log. To see it alone, reinstall deepspeed with DS_BUILD_CPU_ADAM=1 and --no-build-isolation"],
    },
    Verdict {
        wordings: &[r"error : no module named '?(pykeops_nvrtc|libkeopstorch)"],
        cause: ExtensionNotBuilt,
        summary: "KeOps could not build its module at first use",
        fix: &["# Upgrade pykeops, set CUDA_PATH to a whole toolkit, and have it build again: pykeops.clean_pykeops()"],
    },
    Verdict {
        wordings: &[r"error : no module named '?(fused|upfirdn2d|(bias_act|upfirdn2d|filtered_lrelu|renderutils|optixutils)_plugin) ('|$)"],
        cause: ExtensionNotBuilt,
        summary: "torch was to build the module at first use, and finds no such file",
        fix: &remedies::BUILD_AT_FIRST_USE,
    },
    Verdict {
        wordings: &[r"warning : error checking compiler version for cl : '[\w-]+' codec"],
        cause: BuildFailed,
        summary: "torch cannot decode what cl.exe prints, which does not stop the build, but may hide its errors",
        fix: &["# Install Visual Studio's English language pack, and in the prompt: set VSLANG=1033"],
    },
    Verdict {
        wordings: &[r"could not locate zlibwapi\.dll"],
        cause: SystemLibraryMissing,
        summary: "cuDNN 8 for Windows needs zlib's DLL",
        fix: &["# Put the folder of a 64-bit zlibwapi.dll on PATH. Or take cuDNN 8.9.4 or later"],
    },
    Verdict {
        wordings: &[r"error : dll load failed \w* : %1 [^.]{0,30} win32"],
        cause: PythonAbiMismatch,
        summary: "Python and the module, or a DLL that it needs, are not both for 64 bits",
        fix: &["# Take a 64-bit Python, and reinstall the package with it. Or rebuild it in the x64 Native Tools prompt"],
    },
    Verdict {
        wordings: &[r"\.so : undefined symbol :? (\.\.\.)? $", r"the procedure entry point \?\S*@(c10|at|torch)@@"],
        cause: TorchVersionMismatch,
        summary: "The extension needs a symbol that is not there, most likely of another torch than the installed one",
        fix: &[],
    },
    Verdict {
        wordings: &[r"error : no module named 'spconv\.pytorch'"],
        cause: ExtensionApiMismatch,
        summary: "The code was written for spconv 2, and the installed one is spconv 1",
        fix: &["# Uninstall spconv, and install spconv 2 in its wheel for torch's CUDA, such as spconv-cu118"],
    },
    Verdict {
        wordings: &[r"error : cannot import name '\w+' from 'mmcv\.ops'"],
        cause: DependencyVersionMismatch,
        summary: "This release of mmcv lacks an op that the code needs",
        fix: &["# Take the release that the code pins, most often a newer mmcv: the ops of 3D detection came with mmcv-full 1.4"],
    },
    Verdict {
        wordings: &[r"typeerror : c function [\w.]+ has wrong signature", r"error : [\w.]+ does not export expected c function"],
        cause: DependencyVersionMismatch,
        summary: "A module of Cython's was built against another release of the package that the error names",
        fix: &[],
    },
    Verdict {
        wordings: &[r"importerror : numba needs numpy \d\.\d+ or (less|greater)"],
        cause: DependencyVersionMismatch,
        summary: "This numba refuses the installed NumPy",
        fix: &["# Upgrade numba, which brings a NumPy that suits it. Or install the numpy that the error names"],
    },
    Verdict {
        wordings: &[r"attributeerror : module 'spconv' has no attribute '__version__'"],
        cause: ConflictingPackages,
        summary: "spconv has lost its files, as when one of two builds was uninstalled. Or it is spconv 1",
        fix: &["# Uninstall every spconv and cumm, and then install one wheel for torch's CUDA, such as spconv-cu118"],
    },
    Verdict {
        wordings: &[r"cudnn version \d+ is not compatible with devices with sm <", r"cublas_status_arch_mismatch when calling"],
        cause: TorchArchMissing,
        summary: "The CUDA libraries that came with this torch have dropped the GPU",
        fix: &[],
    },
    Verdict {
        wordings: &[r"module 'faiss' has no attribute 'standardgpuresources'"],
        cause: BuiltWithoutCuda,
        summary: "The installed faiss is its build for the CPU",
        fix: &["# Take faiss-gpu from conda-forge in place of faiss-cpu"],
    },
    Verdict {
        wordings: &[r"set build_cuda_module=on to compile for cuda"],
        cause: BuiltWithoutCuda,
        summary: "This build of Open3D has no CUDA half",
        fix: &["# Take its wheel for Linux on x86-64, or build it from source with -DBUILD_CUDA_MODULE=ON"],
    },
    Verdict {
        wordings: &[r"optix_error_library_not_found"],
        cause: DriverNotVisible,
        summary: "The program cannot reach the OptiX of NVIDIA's driver",
        fix: &["# Install the driver's libnvoptix (libnvidia-gl). In a container: -e NVIDIA_DRIVER_CAPABILITIES=all"],
    },
    Verdict {
        wordings: &[r"microsoft visual c\+\+ redistributable is not installed"],
        cause: SystemLibraryMissing,
        summary: "A DLL that torch itself needs is not installed",
        fix: &["# Install the Visual C++ Redistributable (vc_redist.x64.exe)"],
    },
];

pub(super) fn readings(known: &Circumstances) -> impl Iterator<Item = Reading> {
    VERDICTS.iter().enumerate().filter_map(|(row, verdict)| {
        let hit = known.clues.first(Clue::Refusal(row))?;
        Some(
            verdict.reading(if hit.text.starts_with("warning:") { Rank::Survived } else { Rank::of_symptom(hit) }, hit),
        )
    })
}
