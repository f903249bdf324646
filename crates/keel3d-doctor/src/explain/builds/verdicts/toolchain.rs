//! Verdicts on the toolkit and the compiler, and on the flags that they get.

use super::Verdict;
use crate::finding::Cause::*;

#[rustfmt::skip]
pub(super) const VERDICTS: &[Verdict] = &[
    Verdict {
        wordings: &[
            r"(cicc|cudafe\+\+|ptxas|fatbinary) : (command)? (not found|no such file)",
            r"nvcc fatal : path to libdevice library not specified",
        ],
        cause: ToolkitIncomplete,
        summary: "nvcc does not find the programs that it runs",
        fix: &["# Install all of cuda-nvcc, and set CUDA_HOME to the toolkit itself: a link to nvcc, or a copy, does not work"],
    },
    Verdict {
        wordings: &[r"\#error :? the version of cub in your include path is not compatible", r"\#error :? cub requires a definition of cub_ns_qualifier"],
        cause: CudaVersionMismatch,
        summary: "The build finds a CUB that is not the toolkit's own",
        fix: &["# From CUDA 11 the toolkit has CUB, so unset CUB_HOME. Or pass nvcc -DTHRUST_IGNORE_CUB_VERSION_CHECK"],
    },
    Verdict {
        wordings: &[r"error :? '? cuda compiler and cuda toolkit headers are incompatible"],
        cause: CudaVersionMismatch,
        summary: "nvcc and the CUDA headers that it finds are of different releases",
        fix: &["# Give nvcc, the runtime and CCCL one version, and take other toolkits off CPATH and CUDA_HOME"],
    },
    Verdict {
        wordings: &[r"more than one instance of overloaded function 'std::__to_address'", r"__to_address [^']{0,80} ' is ambiguous"],
        cause: HostCompilerUnsupported,
        summary: "This toolkit's to_address clashes with that of GCC's library",
        fix: &[
            "# Build it with a toolkit and a torch of CUDA 12.1 or earlier. Or, in the bits/shared_ptr_base.h that the error",
            "# names, write std::__to_address for __to_address",
        ],
    },
    Verdict {
        wordings: &[r"cannot call member function '[^']*_m_set_sharable"],
        cause: HostCompilerUnsupported,
        summary: "The first releases of CUDA 10.1 cannot compile GCC's std::string",
        fix: &["# Take the toolkit 10.1.243 (update 2) or later"],
    },
    Verdict {
        wordings: &[
            r"no (template|type) named '(unique_ptr|nullptr_t)' in namespace 'std'",
            r"error : '\w+' is unavailable : introduced in macos",
            r"include path for stdlibc\+\+ headers not found",
        ],
        cause: CxxStandardTooOld,
        summary: "Clang most likely builds for an old macOS, whose standard library lacks what the code needs",
        fix: &[
            "export MACOSX_DEPLOYMENT_TARGET=10.14 CFLAGS=\"${CFLAGS:-} -stdlib=libc++\"",
            "# On any other system, leave those alone: the source lacks #include <memory>",
        ],
    },
    Verdict {
        wordings: &[
            r"-i [\w./-]*cuda[\d.-]* : /include",
            r"-i /[\w./-]*cuda[\d.-]* : /[\w./:-]*cuda",
            r"-i : /[\w./:-]*cuda[\d.-]*/include",
            r"(command|execute|directory :|nvcc not found at|\[\d+/\d+\]|sh : (line)? (\d+ :)?|-i|-isystem) '? (/[\w./-]*)? : (/[\w./:-]*)?/(bin/nvcc|cuda[\d.-]*/include)",
        ],
        cause: ToolkitMissing,
        summary: "CUDA_HOME has a colon in it, as if it were a list",
        fix: &["# Set CUDA_HOME to the toolkit's one folder, with no colon"],
    },
    Verdict {
        wordings: &[r"error : \[errno 2\] no such file or directory : '(ccache|sccache|distcc)'"],
        cause: BuildToolMissing,
        summary: "CC or CXX starts the compiler through a program that is not installed",
        fix: &["# Install the program that the error names, or set CC and CXX to the compilers alone"],
    },
    Verdict {
        wordings: &[r"findcuda says cuda version is", r"found two conflicting cuda installs"],
        cause: CudaVersionMismatch,
        summary: "CMake finds the nvcc of one toolkit and the headers of another",
        fix: &["# Put one toolkit's bin first on PATH, set CUDA_HOME to that toolkit, and configure it afresh"],
    },
    Verdict {
        wordings: &[r"error : unsupported option '-fopenmp'"],
        cause: HostCompilerUnsupported,
        summary: "Apple's Clang has no OpenMP",
        fix: &["# Take -fopenmp out of setup.py, or install llvm and libomp from Homebrew and set CC and CXX to that clang"],
    },
    Verdict {
        wordings: &[r"error : '? \w+ '? cannot be specialized (: users are not allowed|\.* \[-winvalid-spec)"],
        cause: HostCompilerUnsupported,
        summary: "This Clang refuses a specialisation in an older torch's headers",
        fix: &["export CFLAGS=\"${CFLAGS:-} -Wno-invalid-specialization\" CXXFLAGS=\"${CXXFLAGS:-} -Wno-invalid-specialization\""],
    },
    Verdict {
        wordings: &[
            r"of the host compiler \('[^']+'\) is not supported",
            r"nvcc fatal : host compiler targets unsupported os",
        ],
        cause: HostCompilerUnsupported,
        summary: "The toolkit does not accept this compiler",
        fix: &["# Take a compiler as old as the toolkit, or a newer toolkit. On Windows, build in the x64 Native Tools prompt"],
    },
    Verdict {
        wordings: &[
            r"nvcc error : '(cicc|ptxas|cudafe\+\+|fatbinary|nvlink)' died (due to signal (11|6)|with status 0xc0000(409|0fd))",
            r"nvcc error : '(cicc|ptxas)' died with status 0xc0000005",
            r"nvcc' failed with exit (code|status) (139|-11)",
            r"segmentation fault (\(core dumped\))? ninja : build stopped",
        ],
        cause: HostCompilerUnsupported,
        summary: "A part of nvcc crashed",
        fix: &["# Take another toolkit of torch's CUDA major, or another GCC or MSVC. If it dies in another file each time, set MAX_JOBS=1"],
    },
    Verdict {
        wordings: &[r"nvcc fatal : unknown option '-?(f[a-z]|w[a-z]|pthread|m(arch|tune|avx|sse))"],
        cause: BuildFailed,
        summary: "The build passes nvcc a flag that is meant for the host's compiler",
        fix: &["# Put -Xcompiler before that flag, or list it only under 'cxx' in extra_compile_args. Look in CFLAGS too", "# If CMake passed it on from a library, upgrade CMake, or delete it from torch's Caffe2Targets.cmake"],
    },
    Verdict {
        wordings: &[
            r"error : (unrecognized command -? line option|unknown argument :|unsupported option) '-+(arch=|gencode|generate-code|xptxas|xcompiler|xfatbin|use_fast_math|expt-|lineinfo|res-usage|maxrregcount|rdc|ccbin)",
        ],
        cause: BuildFailed,
        summary: "The build passes one of nvcc's flags to another compiler",
        fix: &["# List that flag only under 'nvcc' in extra_compile_args, or in extra_cuda_cflags. Under ROCm, whose hipcc lacks it, delete it"],
    },
    Verdict {
        wordings: &[r"error : invalid argument '-std=(c|gnu)\+\+\w\w' not allowed with 'c"],
        cause: BuildFailed,
        summary: "The build passes a flag for C++ to a source in C",
        fix: &["# Take -std= out of that module's extra_compile_args and out of CFLAGS, or give the source a name that ends in .cpp"],
    },
    Verdict {
        wordings: &[r"nvcc fatal : redefinition of argument"],
        cause: BuildFailed,
        summary: "The build passes nvcc one option twice",
        fix: &["# Delete the option that the error names from setup.py or CMakeLists.txt: torch or CMake adds its own", "# torch adds -std, and -ccbin (compiler-bindir) where CC is set"],
    },
    Verdict {
        wordings: &[r"a single input file is required for a non-link phase", r"nvcc fatal : don't know what to do with '"],
        cause: BuildFailed,
        summary: "nvcc takes a part of its options for a second file",
        fix: &[
            "# Build it where no path has a space, and give nvcc each option as one item, with no flag of MSVC's such as /O2",
            "# Each arch= needs a -gencode of its own before it",
        ],
    },
    Verdict {
        wordings: &[
            r"error : unrecognized command -? line option '-m(avx|sse|f16c|fma|64|popcnt)",
            r"error : (the clang compiler does not support|unsupported option) '-m",
        ],
        cause: BuildFailed,
        summary: "The build passes flags for another kind of processor",
        fix: &["# Delete the flag that the error names from setup.py or CMakeLists.txt"],
    },
    Verdict {
        wordings: &[
            r"failed to find nvtoolsext",
            r"cuda::nvtoolsext but the target was not found",
            r"no rule to make target '[^']*libnvtoolsext\.so",
        ],
        cause: ToolkitIncomplete,
        summary: "torch's CMake files want nvToolsExt, which toolkits from CUDA 12 lack",
        fix: &["# Install cuda-nvtx-dev, or on Windows Nsight NVTX from CUDA 11.8's installer. Or take a newer torch"],
    },
    Verdict {
        wordings: &[r"error : cuda [\d.]+ or higher is required for compute capability"],
        cause: ToolkitArchUnsupported,
        summary: "The package needs a newer toolkit to compile for this GPU",
        fix: &["# Point CUDA_HOME and PATH at a newer toolkit, the CUDA that the error names or later, of torch's CUDA major"],
    },
    Verdict {
        wordings: &[
            r"error : [\w-]+ (is only supported on|requires) cuda (>=|version)? [\d.]+",
            r"error : cuda [\d.]+ or (higher|later|above) is required ([^f]|f[^o]|for[^c]|$)",
        ],
        cause: CudaVersionMismatch,
        summary: "The package needs a newer toolkit than the nvcc that it finds",
        fix: &["# Point CUDA_HOME and PATH at a toolkit that is new enough and of torch's CUDA major. `nvcc -V` shows which is found"],
    },
    Verdict {
        wordings: &[r"error : '\#pragma omp atomic capture' uses two different", r"error : '\w+' (not specified in enclosing|is predetermined) '"],
        cause: HostCompilerUnsupported,
        summary: "The source's OpenMP suits another release of GCC, whose rules for it changed in 9",
        fix: &["# Set CC and CXX to a GCC on the other side of that, such as g++-9 for g++-7, or mend the pragma that the error names"],
    },
    Verdict {
        wordings: &[r"error : [^\[:]* \[-w(error=)?(implicit-function-declaration|incompatible-pointer-types|int-conversion)\]"],
        cause: HostCompilerUnsupported,
        summary: "From GCC 14 and Clang 16, this C is an error and no longer a warning",
        fix: &["export CFLAGS=\"${CFLAGS:-} -Wno-error=implicit-function-declaration -Wno-error=incompatible-pointer-types -Wno-error=int-conversion\""],
    },
    Verdict {
        wordings: &[r"error : [^\[:]* \[-werror[=,]"],
        cause: BuildFailed,
        summary: "The build turns a warning into an error",
        fix: &["# Delete -Werror from setup.py or CMakeLists.txt, or add -Wno-error to CFLAGS and CXXFLAGS"],
    },
    Verdict {
        wordings: &[r"(g\+\+|c\+\+|gcc|clang) : error : (no such file or directory : ')? /(o\d|wd\d+|std:c\+\+\d+|openmp|md|ehsc) [:']"],
        cause: BuildFailed,
        summary: "The build passes GCC or Clang one of MSVC's flags",
        fix: &["# Delete the flag that the error names from extra_compile_args, or write GCC's, such as -O2 for /O2"],
    },
    Verdict {
        wordings: &[r"fatal : could not open (input|output) file '? [\w./:~-]*tmpxft_"],
        cause: BuildFailed,
        summary: "nvcc lost one of its temporary files",
        fix: &["# Set TMPDIR to a folder of your own with free space, and build with MAX_JOBS=1 and without nvcc's --threads"],
    },
    Verdict {
        wordings: &[
            r"error : '(__args_(arr|idx)|__cudalaunchprologue|__cudasetupargsimple)' was not declared",
            r"error : macro '__cuda\w+' (passed|requires) \d arguments",
        ],
        cause: CudaVersionMismatch,
        summary: "The launch code of one toolkit's nvcc meets the headers of another",
        fix: &["# Put one toolkit's bin first on PATH, set CUDA_HOME and CUDACXX to that toolkit, and configure it afresh"],
    },
    Verdict {
        wordings: &[r"no rule to make target '[^']*cuda[^']*/lib\w+\.(so|a)', needed by"],
        cause: ToolkitIncomplete,
        summary: "CMake links a library that is not in that toolkit's folder",
        fix: &[
            "# Set CUDA_HOME and CUDA_TOOLKIT_ROOT_DIR to a whole toolkit of torch's CUDA, and configure it afresh.",
            "# An old torch's Caffe2Targets.cmake names /usr/local/cuda whatever they say: make that a link to the toolkit",
        ],
    },
    Verdict {
        wordings: &[r"error : ([^\[:]|::)* \[-wtemplate-body\]"],
        cause: HostCompilerUnsupported,
        summary: "From GCC 15, a mistake in a template is an error even if nothing uses it",
        fix: &[
            "export CFLAGS=\"${CFLAGS:-} -Wno-template-body\" CXXFLAGS=\"${CXXFLAGS:-} -Wno-template-body\"",
            "# Or set CC and CXX to GCC 14 or older",
        ],
    },
    Verdict {
        wordings: &[
            r"error : 'bool' cannot be defined via 'typedef'",
            r"error : cannot use keyword '(true|false)' as enumeration constant",
            r"error : 'for' loop initial declarations are only allowed in c99",
        ],
        cause: HostCompilerUnsupported,
        summary: "The source is in another standard of C than this GCC's default",
        fix: &["# Add -std=gnu11 to the flags of the C sources"],
    },
    Verdict {
        wordings: &[r"cuda_architectures is empty for target", r"\(message\) : [^:]{0,80} (must|please) (set|specify) cmake_cuda_architectures"],
        cause: ArchListEmpty,
        summary: "CMake was not told which GPU to compile for",
        fix: &["# Name the GPU, as in -DCMAKE_CUDA_ARCHITECTURES=86, set CUDACXX to the toolkit's bin/nvcc, and configure it afresh"],
    },
    Verdict {
        wordings: &[
            r"unsupported gpu architecture '(compute|sm)_\d+ (\.\d|\+ptx|;)",
            r"os\.environ\['tcnn_cuda_architectures'\] [^:]{0,160} valueerror : invalid literal",
        ],
        cause: ToolkitArchUnsupported,
        summary: "The build takes GPUs as plain numbers, and got them in torch's spelling",
        fix: &["# Write 86 for 8.6+PTX in TCNN_CUDA_ARCHITECTURES, CMAKE_CUDA_ARCHITECTURES or the project's own setting"],
    },
    Verdict {
        wordings: &[r"pytorch requires cudnn \d and above"],
        cause: ToolkitIncomplete,
        summary: "torch's CMake files cannot read cuDNN's version, which moved to cudnn_version.h in cuDNN 8",
        fix: &["# Take torch 1.7 or later, or cuDNN 7. Or write cudnn_version.h for cudnn.h in the cuda.cmake that the error names"],
    },
    Verdict {
        wordings: &[r"list_inl\.h [:\d]+ error : need 'typename' before"],
        cause: HostCompilerUnsupported,
        summary: "This nvcc drops a typename from one of torch's headers, which C++17 needs",
        fix: &["# Give nvcc -std=c++20, where it is optional. Or take another toolkit of torch's CUDA major"],
    },
    Verdict {
        wordings: &[r"boxing\.h [:\d]+ error : expected primary-expression before '>'"],
        cause: HostCompilerUnsupported,
        summary: "The nvcc of CUDA 12.0 and 12.1 most likely cannot compile one of torch's headers with this GCC",
        fix: &["# Set CC and CXX to gcc-11 and g++-11, give nvcc -std=c++20, or take a toolkit from 12.2 on"],
    },
    Verdict {
        wordings: &[r"error : ('timespec_get' has not been declared|the global scope has no 'timespec_get')"],
        cause: HostCompilerUnsupported,
        summary: "The compiler's C++ headers meet those of an older glibc, as conda's sysroot has",
        fix: &["# Install sysroot_linux-64=2.17 or later from conda-forge, or set CC and CXX to the system's /usr/bin/gcc and /usr/bin/g++"],
    },
    Verdict {
        wordings: &[r"(execute|command) ''/[\w./-]+'/bin/nvcc'"],
        cause: ToolkitMissing,
        summary: "CUDA_HOME has quotation marks in its value",
        fix: &["# Set CUDA_HOME to the toolkit's folder again, with no quotes inside the value"],
    },
    Verdict {
        wordings: &[r"string\.h [:\d]+ error : 'memcpy' was not declared"],
        cause: HostCompilerUnsupported,
        summary: "Toolkits before CUDA 8 clash with this glibc's string.h",
        fix: &["# Pass nvcc -D_FORCE_INLINES, or take a newer toolkit"],
    },
    Verdict {
        wordings: &[
            r"ptxas [\w./:~+-]* (tmpxft_[\w.+-]+|\.ptx) , line \d+ ; fatal : unsupported \.version",
            r"nvlink fatal : input file '[^']*libcudadevrt[^']*' newer than toolkit",
        ],
        cause: CudaVersionMismatch,
        summary: "nvcc's programs and libraries come from two toolkits",
        fix: &["# Put one toolkit's bin first on PATH, set CUDA_HOME and CUDACXX to that toolkit, and configure it afresh"],
    },
    Verdict {
        wordings: &[r"expected (initializer before '|a ';' [\w]{0,40} )__[su]128"],
        cause: HostCompilerUnsupported,
        summary: "The kernel's headers use 128-bit integers, which this nvcc does not parse",
        fix: &["# Take a newer toolkit, or older kernel headers, as conda-forge's compilers and sysroot_linux-64 bring"],
    },
    Verdict {
        wordings: &[r"unknown cuda architecture name [\w.+]+ in cuda_select_nvcc_arch_flags"],
        cause: ToolkitArchUnsupported,
        summary: "torch's CMake files do not know a GPU that they were asked to compile for",
        fix: &["# In TORCH_CUDA_ARCH_LIST, list older GPUs, the last with +PTX, as in 8.6+PTX. Or take a newer torch"],
    },
];
