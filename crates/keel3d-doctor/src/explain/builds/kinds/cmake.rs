//! Kinds of thing that CMake stops with.

use super::Verdict;
use crate::finding::Cause::*;

#[rustfmt::skip]
pub(super) const KINDS: &[Verdict] = &[
    Verdict {
        wordings: &[r"requires (at least)? cuda [>=]* \d+(\.\d+)* (or|and) (above|higher|later|newer)"],
        cause: CudaVersionMismatch,
        summary: "CMake finds an older toolkit than the project or torch needs",
        fix: &["# Point CUDA_HOME, and CUDACXX or CMAKE_CUDA_COMPILER, at the toolkit of torch.version.cuda, and configure it afresh"],
    },
    Verdict {
        wordings: &[
            r"cmake_cuda_compiler .{0,200} (not a full path|not found)",
            r"(find|locate|no) (the)? (cuda|nvcc) (toolkit|compiler|lib|\.|$)",
            r": (cuda|nvcc) (toolkit|compiler)? (was|is)? (not found|required)",
        ],
        cause: ToolkitMissing,
        summary: "CMake finds no nvcc that works",
        fix: &["# Install the toolkit, put its bin on PATH, set CUDA_HOME to it and CUDACXX or CMAKE_CUDA_COMPILER to its bin/nvcc"],
    },
    Verdict {
        wordings: &[
            r"cmake_(c|cxx|make)_(compiler|program) .{0,200} (not a full path|not found|not set)",
            r"could not create named generator",
            r"generator .{0,80} (does not support|could not find)",
            r"failed to run msbuild",
        ],
        cause: BuildToolMissing,
        summary: "CMake does not find the compiler or the generator that it was given",
        fix: &[
            "# Install it: build-essential on Debian and Ubuntu, or Visual Studio with \"Desktop development with C++\" and a Windows SDK",
            "# Then mend CC, CXX or -G, and configure it afresh. A CMake that is older than Visual Studio needs an upgrade",
        ],
    },
    Verdict {
        wordings: &[r"unknown cmake command '(find_cuda_helper_libs|cuda_(add_\w+|compile\w*|include_directories|select_nvcc\w+))'"],
        cause: BuildFailed,
        summary: "The project uses a command of CMake's FindCUDA, which was not loaded",
        fix: &["# Call find_package(CUDA REQUIRED) before it. From CMake 3.27, that needs cmake_policy(SET CMP0146 OLD)"],
    },
    Verdict {
        wordings: &[
            r"unknown cmake command",
            r"policy '? cmp\d+ '? is not known",
            r"(does not recognize sub-command|unknown arguments? specified|is not known to (cxx|cuda) compiler|not a known generator expression)",
        ],
        cause: BuildToolMissing,
        summary: "This CMake is most likely too old for the project",
        fix: &[
            "# Upgrade CMake, from PyPI, conda-forge or Kitware",
            "# If the command is a library's own, install that library, or run: git submodule update --init --recursive",
        ],
    },
    Verdict {
        wordings: &[r"policy .{0,80} (may not be set to old|no longer supports)"],
        cause: BuildFailed,
        summary: "This CMake has dropped a behaviour that the project asks for",
        fix: &["# Install an older CMake ('cmake<4'), or delete that cmake_policy line"],
    },
    Verdict {
        wordings: &[r"(download failed|failed to (clone|checkout|download)|downloading .{0,200} failed|hash mismatch|(build|download) step for \w+ failed)"],
        cause: BuildDependencyMissing,
        summary: "CMake could not download a part of the build",
        fix: &["# Check the network and any proxy, and configure it again. Or download the file by hand to where the error names"],
    },
    Verdict {
        wordings: &[
            r"cuda::\w+ '? but the target was not found",
            r"(cudnn|cublas|cusparse|nccl|nvrtc) [^:]{0,40} not (be)? found",
        ],
        cause: ToolkitIncomplete,
        summary: "CMake does not find a part of the toolkit",
        fix: &[
            "# Install that part for this toolkit (cuda-toolkit has all but cuDNN), and set CUDAToolkit_ROOT or CUDNN_ROOT to its folder",
            "# If it is there, add find_package(CUDAToolkit), or upgrade CMake",
        ],
    },
    Verdict {
        wordings: &[r"(unknown|unsupported|invalid) (cuda|gpu) arch"],
        cause: ToolkitArchUnsupported,
        summary: "CMake does not know a GPU that it was asked to compile for",
        fix: &["# List only GPUs that this toolkit and torch know in TORCH_CUDA_ARCH_LIST or CMAKE_CUDA_ARCHITECTURES, or upgrade both and CMake"],
    },
    Verdict {
        wordings: &[r"python [a-z]{0,20} (failure|not found)"],
        cause: BuildDependencyMissing,
        summary: "CMake does not find Python, or its headers and library",
        fix: &["# Install python3-dev, and pass CMake -DPYTHON_EXECUTABLE and -DPython_EXECUTABLE with the environment's own python"],
    },
    Verdict {
        wordings: &[
            r"compatible with requested version",
            r"(unsuitable|unsupported|wrong|incompatible) version",
            r"version .{0,40} (is required|too old|or (later|newer|higher))",
        ],
        cause: DependencyVersionMismatch,
        summary: "CMake finds a package in another version than the project asks for",
        fix: &[
            "# Install the version that the error names, and point NAME_DIR or CMAKE_PREFIX_PATH at it",
            "# Or change the version in that find_package of CMakeLists.txt",
        ],
    },
    Verdict {
        wordings: &[
            r"(include could not find|error processing file|cannot find source|no sources given|failed to open for reading)",
            r"(file|directory|path) .{0,200} (does not exist|no such file)",
            r"includes non-existent path",
        ],
        cause: BuildDependencyMissing,
        summary: "CMake does not find a file of the project's",
        fix: &["# Check the path, and configure it from the root of a git clone, not a zip. There: git submodule update --init --recursive"],
    },
    Verdict {
        wordings: &[r"(not (be)? found|(not|n't|unable to|failed to) (find|locate)|notfound|(is|are) (required|missing)|by not providing|please install)"],
        cause: BuildDependencyMissing,
        summary: "CMake does not find a library that the project needs",
        fix: &[
            "# Install its development package (-dev on Debian and Ubuntu), and point NAME_DIR or CMAKE_PREFIX_PATH at it",
            "# If the project keeps it in a submodule: git submodule update --init --recursive",
        ],
    },
    Verdict {
        wordings: &[r"\(message\) : \w+ (is|has been|was) (deprecated|removed|renamed|no longer)"],
        cause: BuildFailed,
        summary: "The project has dropped an option that CMake was given",
        fix: &["# Pass the option that the error names in its place. Under pip, such options are in CMAKE_ARGS"],
    },
];
