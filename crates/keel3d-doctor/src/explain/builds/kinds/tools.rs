//! Kinds of thing that linkers, assemblers, make, ninja and MSBuild say, and compilers of their own options.

use super::Verdict;
use crate::finding::Cause::*;

#[rustfmt::skip]
pub(super) const KINDS: &[Verdict] = &[
    Verdict {
        wordings: &[r"^(error compiling cython|\.(pyx|pxd) :) .* (not a type identifier|invalid type|cannot assign type|noexcept|cimported module has no)"],
        cause: DependencyVersionMismatch,
        summary: "Cython refuses a .pyx file, most likely one that was written for an older Cython or NumPy",
        fix: &["# Install 'cython<3' and 'numpy<2', and repeat the install with --no-build-isolation. Or write np.int64_t for np.int_t"],
    },
    Verdict {
        wordings: &[r"^(configure|meson) .* (no acceptable c|compiler cannot create|unknown compiler|compiler .{0,30} (not found|can not compile))"],
        cause: BuildToolMissing,
        summary: "The build finds no compiler that works",
        fix: &[
            "# Install build-essential, and gfortran if it names Fortran. On Windows, build in Visual Studio's x64 Native Tools prompt",
            "# Or take a Python for which the package has a wheel",
        ],
    },
    Verdict {
        wordings: &[r"^(configure|meson) .* (not found|(not|n't) find|required|missing)", r"pkg-config search path"],
        cause: BuildDependencyMissing,
        summary: "The build does not find a library that it needs",
        fix: &[
            "# Install its development package (-dev on Debian and Ubuntu), and put the folder of its .pc file on PKG_CONFIG_PATH",
            "# The .pc file may have a number in its name, as opencv4 has",
        ],
    },
    Verdict {
        wordings: &[r"^(nvcc|ptxas) .{0,80} (gpu architecture|gpu-architecture|gpu-name|gpu-code|generate-code|arch=)"],
        cause: ToolkitArchUnsupported,
        summary: "The build names a GPU in a way that this nvcc does not take",
        fix: &[
            "# Name the GPU by its number, as in TORCH_CUDA_ARCH_LIST=8.6 or CMAKE_CUDA_ARCHITECTURES=86, or in setup.py's -gencode",
            "# `native` needs CUDA 11.6 or later, and a GPU that the build can see",
        ],
    },
    Verdict {
        wordings: &[r"^nvcc .{0,80} (visual studio|host compiler|compiler version|32 bit)"],
        cause: HostCompilerUnsupported,
        summary: "The toolkit does not accept this compiler",
        fix: &["# Take a compiler that the toolkit accepts, such as Visual Studio 2019 in its x64 Native Tools prompt, or a newer toolkit"],
    },
    Verdict {
        wordings: &[r"^(nvcc|ptxas|nvlink|fatbinary) fatal : (unknown option|value '[^']+' is not defined)"],
        cause: CudaVersionMismatch,
        summary: "This nvcc is most likely too old for an option that the build passes",
        fix: &[
            "# Put a newer toolkit's bin first on PATH and set CUDA_HOME to it: `nvcc --version` shows which is found",
            "# Or delete the flag that the error names from setup.py or CMakeLists.txt",
        ],
    },
    Verdict {
        wordings: &[r"(newer than toolkit|file truncated|file is empty|lnk(1136|1107|1143|1257)|c1047|still dirty after|bad deps log)"],
        cause: StaleBuild,
        summary: "An object is left from another build, or was cut short",
        fix: &[],
    },
    Verdict {
        wordings: &[
            r"(assembler messages|\.s : \d+ : error|(as|ld(\.\w+)?) : (unrecognized|unknown) option)",
            r"(unsupported|unrecognized|unknown) reloc|dwarf error|plugin needed to handle lto|lto version|bytecode stream",
        ],
        cause: HostCompilerUnsupported,
        summary: "The assembler or the linker is too old for this compiler",
        fix: &["# Install newer binutils, or an older GCC, and do not mix conda's tools with the system's. Or drop -march=native"],
    },
    Verdict {
        wordings: &[r"(unrecognized command|unknown argument|unsupported (option|argument)|bad value \(?'?[\w-]+'?\)? for|unknown (value|target cpu))"],
        cause: HostCompilerUnsupported,
        summary: "The compiler does not know a flag, so it is older than the build expects, or of another kind",
        fix: &[
            "# Set CC and CXX to a newer GCC, such as g++-9 or later, or to conda's own compilers if the flag is from conda's Python",
            "# Or delete the flag that the error names from setup.py, CMakeLists.txt or CFLAGS",
        ],
    },
    Verdict {
        wordings: &[r"^nvlink .{0,20} undefined reference"],
        cause: BuildFailed,
        summary: "Device code calls a function in another file, which is not linked",
        fix: &["# Compile each .cu file with -rdc=true and link them all (CUDA_SEPARABLE_COMPILATION, or dlink=True), or inline that function"],
    },
    Verdict {
        wordings: &[r"lnk2038|lnk1319"],
        cause: BuildFailed,
        summary: "The build mixes Debug and Release, or two of MSVC's runtimes",
        fix: &["# Build every part in Release, with /MD, as with: cmake --build . --config Release"],
    },
    Verdict {
        wordings: &[r"msb(8036|8020|8003|8040|3411|3428)"],
        cause: BuildToolMissing,
        summary: "Visual Studio lacks the toolset or the Windows SDK that the project names",
        fix: &["# Install that toolset or Windows SDK with Visual Studio's installer, or retarget the project to the one that is there"],
    },
    Verdict {
        wordings: &[r"msb4019 .{0,200} cuda"],
        cause: ToolkitIncomplete,
        summary: "The toolkit's integration with Visual Studio is not installed",
        fix: &["# Install the toolkit again, after Visual Studio, or copy its extras/visual_studio_integration/MSBuildExtensions to BuildCustomizations"],
    },
    Verdict {
        wordings: &[r"undefined references? to '(omp_|gomp_|pthread_|dl(open|sym|close)|shm_open|clock_gettime|cblas_|[sd]ge(mm|mv|sv)_|std::(experimental::)?filesystem)"],
        cause: BuildDependencyMissing,
        summary: "The build calls a library that it does not link",
        fix: &["# Add it to the linker's flags or target_link_libraries: -fopenmp, -pthread, -ldl, -lrt, -lopenblas, or -lstdc++fs before GCC 9"],
    },
    Verdict {
        wordings: &[r"no rule to make target '/[^']+\.(so[\d.]*|a)', needed"],
        cause: BuildDependencyMissing,
        summary: "A library that CMake once found is no longer there",
        fix: &[
            "# Install or build the library that the error names, or mend its path in the Makefile or CMakeLists.txt",
            "# If it has moved, delete CMakeCache.txt, and build again any library whose CMake files name it",
        ],
    },
    Verdict {
        wordings: &[r"no rule to make target '[^']+', needed", r"(cannot (find|open)|no such file|lnk(1104|1181))"],
        cause: BuildDependencyMissing,
        summary: "A file that the build needs is not there",
        fix: &[
            "# Install or build the file that the error names, or mend its path in the Makefile, setup.py or CMakeLists.txt",
            "# If it is a source of the project's, in a git clone: git submodule update --init --recursive",
        ],
    },
    Verdict {
        wordings: &[r"no (targets specified|rule to make target)"],
        cause: BuildFailed,
        summary: "make finds no Makefile, or not that target in it",
        fix: &["# Run make in the folder that has the Makefile. If CMake was to write it, run cmake there first, and explain its errors"],
    },
    Verdict {
        wordings: &[r"missing separator"],
        cause: BuildFailed,
        summary: "A line of the Makefile starts with spaces where it needs a tab",
        fix: &["# Start that line with a tab, and give the file Unix's line endings"],
    },
    Verdict {
        wordings: &[r"ninja version .{0,20} incompatible"],
        cause: BuildToolMissing,
        summary: "This ninja is too old",
        fix: &["# Upgrade ninja, from PyPI or conda-forge, and put it first on PATH"],
    },
    Verdict {
        wordings: &[r"^ninja : (error : build\.ninja : \d|fatal : createprocess)"],
        cause: BuildFailed,
        summary: "ninja cannot read a path or a command that was written for it",
        fix: &[
            "# Build it where no path has a space, a $ or a letter outside ASCII, and upgrade ninja and torch",
            "# Or do without ninja, with BuildExtension.with_options(use_ninja=False) in setup.py",
            "# A script that writes build.ninja itself must escape a drive's colon, as $:",
        ],
    },
    Verdict {
        wordings: &[r"no commands supplied"],
        cause: BuildFailed,
        summary: "setup.py was given no command",
        fix: &["# Install it with pip and --no-build-isolation, or name a command before any options, as in: setup.py build_ext --inplace"],
    },
    Verdict {
        wordings: &[r"each element of 'ext_modules'"],
        cause: BuildFailed,
        summary: "setup.py mixes the Extension of distutils with that of setuptools",
        fix: &["# Import setuptools first in setup.py, before Cython and distutils, and take setup and Extension from it"],
    },
    Verdict {
        wordings: &[r"skipping incompatible"],
        cause: BuildDependencyMissing,
        summary: "A library that the build links is for another processor",
        fix: &["# Install that library's build for this machine, and put its folder first on LIBRARY_PATH: for the toolkit, lib64 and not lib"],
    },
];
