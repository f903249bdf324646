//! Verdicts on sources that were written for another release of a library, other than torch and CUDA.

use super::Verdict;
use crate::finding::Cause::*;

#[rustfmt::skip]
pub(super) const VERDICTS: &[Verdict] = &[
    Verdict {
        wordings: &[r"__cudacc_ver__ is no longer supported", r"fatal error : math_functions\.hpp : no such"],
        cause: DependencyVersionMismatch,
        summary: "The build's Eigen or Boost is older than CUDA 9",
        fix: &["# Build it with a newer Eigen, from 3.3.7 on, and Boost from 1.65.1 on"],
    },
    Verdict {
        wordings: &[
            r"error : '(vectorx|matrixx|vector|all|last|seq|seqn|indexing|placeholders)' (is not a member of|in namespace) 'eigen'",
            r"namespace 'eigen' has no member '\w+'",
            r"error : 'class eigen::[^']+' has no member named '(reshaped|begin|end)'",
        ],
        cause: DependencyVersionMismatch,
        summary: "The source was written for another release of Eigen",
        fix: &["# Build it with Eigen 3.4, or with the checkout's own copy: git submodule update --init --recursive"],
    },
    Verdict {
        wordings: &[r"error : '(cv_[a-z\d_]+|iplimage|cvmat)' (was not declared|does not name)", r"fatal error : opencv/(cv|highgui|cxcore)\.h"],
        cause: DependencyVersionMismatch,
        summary: "The source uses OpenCV's old C names, which OpenCV 4 dropped",
        fix: &["# Include <opencv2/opencv.hpp> and write the C++ names, such as cv::COLOR_BGR2GRAY for CV_BGR2GRAY. Or take OpenCV 3"],
    },
    Verdict {
        wordings: &[r"error : invalid use of incomplete type 'pyframeobject'"],
        cause: DependencyVersionMismatch,
        summary: "The build's pybind11, or what Cython generated, is older than Python 3.11",
        fix: &["# Upgrade the checkout's copy of pybind11 to 2.10 or later, or Cython. Or build it with Python 3.10"],
    },
    Verdict {
        wordings: &[r"setup\.py', line \d+, in [^:]* attributeerror : module 'numpy' has no attribute '(int|float|bool|object|get_numpy_include)'"],
        cause: DependencyVersionMismatch,
        summary: "setup.py uses a name that NumPy has dropped",
        fix: &["# Write the plain int, float or bool there. Or install 'numpy<1.24', and repeat the install with --no-build-isolation"],
    },
    Verdict {
        wordings: &[r"cython\.compiler\.errors\.compileerror :", r"\.pyx [:\d]+ cannot assign type '[^']+' to '[^']+noexcept"],
        cause: DependencyVersionMismatch,
        summary: "Cython refuses a .pyx file, most likely one that was written before Cython 3",
        fix: &["# Install 'cython<3', and repeat the install with --no-build-isolation"],
    },
    Verdict {
        wordings: &[r"\.(pyx|pxd) [:\d]+ '[\w./]+\.pxd' not found"],
        cause: BuildDependencyMissing,
        summary: "Cython does not find a .pxd file that the source takes with cimport",
        fix: &["# Install the package that the error names first, and pass --no-build-isolation. If it is the project's own, take a git clone"],
    },
    Verdict {
        wordings: &[r"\.(pyx|pxd) [:\d]+ operation only allowed in c\+\+"],
        cause: BuildFailed,
        summary: "Cython was to make C of a source that needs C++",
        fix: &["# Give its Extension language='c++', or start the file with: # distutils: language = c++"],
    },
    Verdict {
        wordings: &[r"\#error :? '? glm : \w+ is an experimental extension"],
        cause: DependencyVersionMismatch,
        summary: "The source uses a part of GLM that this release keeps behind a macro",
        fix: &["# Pass the compilers -DGLM_ENABLE_EXPERIMENTAL, or take the checkout's own copy: git submodule update --init --recursive"],
    },
    Verdict {
        wordings: &[r"\#error :? '? glm requires cuda"],
        cause: SourceMissingInclude,
        summary: "GLM does not see CUDA's version",
        fix: &["# Add #include <cuda.h> before GLM's headers, and #define GLM_FORCE_CUDA"],
    },
    Verdict {
        wordings: &[
            r"error : '(function)? nvtx\w+' has already been (defined|declared)",
            r"\#error :? '? trying to \#include nvtx version 3 in a source file where an older",
        ],
        cause: CudaVersionMismatch,
        summary: "The source's copy of NVTX clashes with that of the toolkit, whose CUB includes its own from CUDA 12.5",
        fix: &["# Pass the compilers -DNVTX_DISABLE, or include only the toolkit's <nvtx3/nvToolsExt.h>. Or take a toolkit up to 12.4"],
    },
    Verdict {
        wordings: &[r"/mnt/[a-z]/[\w./+-]*/library/include/[\w./+-]+ [:\d]+ error :"],
        cause: DependencyVersionMismatch,
        summary: "The build in WSL found the headers of a conda for Windows",
        fix: &["# Take the folders under /mnt off PATH, where CMake looks for libraries too, and configure it afresh"],
    },
    Verdict {
        wordings: &[r"fatal error (c1083 : [^']+|:) '? helper_(math|cuda|functions|timer)\.h"],
        cause: BuildDependencyMissing,
        summary: "The source includes a header of CUDA's samples, which are no part of the toolkit",
        fix: &["# Put the Common folder of NVIDIA's cuda-samples on CPATH, or in the variable that setup.py reads for it"],
    },
    Verdict {
        wordings: &[
            r"fatal error : (tensorflow/[\w/]+\.h|third_party/eigen3/[\w/]+|nsync_cv\.h) : no such",
            r"ld : cannot find -ltensorflow_framework",
        ],
        cause: BuildDependencyMissing,
        summary: "The build does not find TensorFlow's headers or library",
        fix: &[
            "# In the script, take the paths from tf.sysconfig.get_compile_flags() and get_link_flags(), or get_include() and get_lib()",
            "# If there is only a libtensorflow_framework.so.N, pass -l:libtensorflow_framework.so.N, or make a symlink without the number",
        ],
    },
    Verdict {
        wordings: &[r"fatal error (c1083 : [^']+|:) '? optix\w*\.h"],
        cause: BuildDependencyMissing,
        summary: "The build does not find the OptiX SDK",
        fix: &["# Download the OptiX SDK from NVIDIA, and set OptiX_INSTALL_DIR, or the variable that the README names, to its folder"],
    },
    Verdict {
        wordings: &[
            r"identifier 'cuda((un)?bindtexture\w*|bindsurface\w*|thread(synchronize|exit|[gs]et(limit|cacheconfig))|launchcooperativekernelmultidevice|setdoublefor\w+)' is undefined",
            r"class 'cudadeviceprop' has no member '(clockrate|memoryclockrate|computemode|deviceoverlap|kernelexectimeoutenabled)'",
            r"class 'cudadeviceprop' has no member '(cooperativemultidevicelaunch|maxtexture1dlinear|singletodoubleprecisionperfratio)'",
        ],
        cause: TorchApiRemoved,
        summary: "The source uses a part of CUDA's runtime that this toolkit has dropped",
        fix: &[
            "# Port it: cudaTextureObject_t for texture references, cudaDeviceSynchronize and the like for cudaThread...,",
            "# and cudaDeviceGetAttribute for a property",
            "# Or build it with an older toolkit and torch: CUDA 11 for textures, and 12 for the others",
        ],
    },
    Verdict {
        wordings: &[
            r"(convert from|could not convert) [^;]{0,80} to 'cudamemlocation'",
            r"(parameter of type|' to) '(const)? cudagraphedgedata \*",
            r"too few arguments (in function call [^^]{0,120}|to function '(curesult)?) cuctxcreate_v4",
        ],
        cause: TorchApiRemoved,
        summary: "The source calls a function whose arguments CUDA 13 changed",
        fix: &[
            "# Give cudaMemAdvise and cudaMemPrefetchAsync a cudaMemLocation{cudaMemLocationTypeDevice, device}, the latter with",
            "# flags of 0 after it. Pass nullptr as a graph's edge data, and as cuCtxCreate's second argument",
            "# Or build it with a toolkit and a torch of CUDA 12",
        ],
    },
    Verdict {
        wordings: &[r"cudapointerattributes' has no member (named)? '(memorytype|ismanaged)'"],
        cause: TorchApiRemoved,
        summary: "The source reads a field of cudaPointerAttributes that CUDA 11 dropped",
        fix: &["# Write type for memoryType, and type == cudaMemoryTypeManaged for isManaged"],
    },
];
