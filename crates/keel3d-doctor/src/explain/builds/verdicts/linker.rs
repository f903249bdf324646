//! Verdicts on what the linker prints.

use super::Verdict;
use crate::finding::Cause::*;

#[rustfmt::skip]
pub(super) const VERDICTS: &[Verdict] = &[
    Verdict {
        wordings: &[
            r"compiler_compat/ld : [^:]+ : unable to initialize decompress status",
            r"unknown type \[0x13\] section",
            r"compiler_compat/ld : cannot find (/usr)?/lib64/lib(pthread|c|m)[._]",
            r"compiler_compat/ld : cannot find -l(pthread|c|m) (:|/|-|$|collect2|error)",
            r"compiler_compat/ld : [^:]+\.so[\d.]* : undefined reference to '((g?omp|dl|pthread)_?\w+@|dl(vsym|open|sym|close|error)')",
            r"\.o : file not recognized : file format not recognized",
        ],
        cause: HostCompilerUnsupported,
        summary: "conda's own linker does not suit this system's compiler",
        fix: &["# Rename compiler_compat/ld in the environment, so that the system's is used, or install gxx and newer binutils from conda-forge"],
    },
    Verdict {
        wordings: &[r"(when making a shared object|cannot be used against [^;]{1,120}) ; recompile with -fpic"],
        cause: BuildFailed,
        summary: "A static library that the module links was not compiled for shared objects",
        fix: &["# Build that library again with -fPIC (for nvcc, -Xcompiler -fPIC), or link its shared form"],
    },
    Verdict {
        wordings: &[
            r"error adding symbols : file (in wrong format|format not recognized)",
            r"\.so : file not recognized : file (truncated|format)",
        ],
        cause: BuildDependencyMissing,
        summary: "A library that the build links is for another processor, or is damaged",
        fix: &["# Install the library that the error names again, in its build for this machine"],
    },
    Verdict {
        wordings: &[r"ld terminated with signal (11|6)"],
        cause: HostCompilerUnsupported,
        summary: "The linker crashed",
        fix: &["# Take another linker: install newer binutils. In conda, rename compiler_compat/ld, so that the system's is used"],
    },
    Verdict {
        wordings: &[r"undefined reference to '[^']*@+(glibcxx|cxxabi)_\d"],
        cause: LibstdcxxTooOld,
        summary: "A library that the build links needs a newer libstdc++ than the compiler's",
        fix: &["# Build with a newer GCC, or put the folder of the newer libstdc++, such as conda's lib, on LIBRARY_PATH"],
    },
    Verdict {
        wordings: &[r"undefined reference to '\w+@+glibc_(2|private)"],
        cause: GlibcTooOld,
        summary: "A library that the build links needs another glibc than the linker's",
        fix: &["# Do not mix conda's compilers and libraries with the system's. Or install a newer sysroot_linux-64 from conda-forge"],
    },
    Verdict {
        wordings: &[r"undefined reference to '? [\w:]+ (\[abi:cxx11\]|\([^']*(std::string|std::__cxx11::basic_string))"],
        cause: Cxx11AbiMismatch,
        summary: "The build most likely links code of both string ABIs",
        fix: &["# Compile every part with one -D_GLIBCXX_USE_CXX11_ABI, which must be torch's: torch.compiled_with_cxx11_abi()"],
    },
    Verdict {
        wordings: &[
            r"undefined reference to '(cuda|cublas|cusparse|cusolver|curand|cufft|nvrtc|cu(init|ctx|mem|module|device|geterror|launch))\w*'",
            r"unresolved external symbol (__imp_)?(cuda|cublas|cusparse|cusolver|curand|cufft|nvrtc)[a-z]",
        ],
        cause: BuildDependencyMissing,
        summary: "The build calls one of CUDA's libraries, and does not link it",
        fix: &["# Add it to `libraries` in setup.py or to target_link_libraries, as cudart, cublas or cuda. If it is there, the toolkit is too old", "# or the linker finds another than nvcc's: point CUDA_HOME at one"],
    },
    Verdict {
        wordings: &[r"error lnk20(01|19) [^<(]* (at|c10|torch|caffe2)::[\w:]+ \("],
        cause: TorchApiRemoved,
        summary: "The source calls a function that this torch declares, and does not export on Windows",
        fix: &["# Take a branch or fork for this torch, or build it with the newer or older torch that its README names"],
    },
    Verdict {
        wordings: &[r"error lnk20(01|19) : [^:'(]* __imp_ _? (th|py)[a-z]"],
        cause: BuildDependencyMissing,
        summary: "The build calls into torch's or Python's DLL, and does not link its import library",
        fix: &["# Add that .lib to `libraries`, or build it with torch's CppExtension. A 32-bit compiler or Python gives this too"],
    },
    Verdict {
        wordings: &[r"multiple definition of '", r"error lnk2005 :"],
        cause: BuildFailed,
        summary: "Two objects define the same name",
        fix: &[
            "# Mark that definition inline or static if it is in a header, and list no source that another includes.",
            "# If it names one object twice, a .cpp and a .cu file have one name: rename one",
            "# If it is PyInit_, keep one PYBIND11_MODULE. For a variable in C, which GCC refuses from 10, add -fcommon to CFLAGS",
        ],
    },
    Verdict {
        wordings: &[r"undefined references? to 'std::(__throw_\w+|(runtime|logic)_error::|ios_base_library_init|__exception_ptr::)"],
        cause: LibstdcxxTooOld,
        summary: "The linker finds an older libstdc++ than the code was compiled for, or none",
        fix: &["# Compile and link every part with one GCC, through g++, and take the folder of any older libstdc++ off LIBRARY_PATH"],
    },
    Verdict {
        wordings: &[
            r"(g\+\+|c\+\+|gcc) : error : [\w./+-]+\.(so[\d.]*|a) : no such file",
            r"ld : cannot find [\w./+-]+\.(so[\d.]*|a) : no such file",
        ],
        cause: BuildDependencyMissing,
        summary: "The build links a library by a path where there is none",
        fix: &["# Install or build the library that the error names, or mend its path in setup.py or CMakeLists.txt"],
    },
    Verdict {
        wordings: &[r"undefined reference to symbol '", r"dso missing from command line"],
        cause: BuildDependencyMissing,
        summary: "The build uses a library that it links only through another",
        fix: &["# Link the library that the error names: add it to target_link_libraries, to `libraries` in setup.py, or as -l, such as -lpthread", "# For libstdc++, link with g++ and not gcc, or add -lstdc++"],
    },
    Verdict {
        wordings: &[
            r"\.o : (file too short|section header table goes past|file format not recognized ; treating as linker script)",
            r"\.o : \d+ (: \d+)? : (syntax error|unknown directive)",
            r"nvlink (fatal|error) : (input file '[^']+\.o' (abi version|size does not match target)|uncompress failed)",
        ],
        cause: StaleBuild,
        summary: "An object is damaged, or is left from a build with another toolkit",
        fix: &[],
    },
    Verdict {
        wordings: &[r"(\.(so[\d.]*|a) : |^) file format not recognized ; treating as linker script"],
        cause: BuildDependencyMissing,
        summary: "A library that the build links is damaged, or is a link or a pointer of git's that was written as text",
        fix: &["# Build or download that library again, or make the symlink anew. If git keeps it in LFS: git lfs pull"],
    },
    Verdict {
        wordings: &[
            r"ld : cannot find s?crt\w+\.o",
            r"(error trying to exec|cannot execute) '(as|cc1)'",
            r"fatal error : cannot find 'ld'",
        ],
        cause: BuildToolMissing,
        summary: "The compiler's own installation lacks its linker, assembler or start files",
        fix: &["# Install build-essential, which has binutils and libc6-dev. With conda's compilers, install sysroot_linux-64 and binutils"],
    },
    Verdict {
        wordings: &[r"undefined reference to '(cuda(graph|mallocasync|freeasync|mempool|launchkernelex|getdriverentry)|__cuda(pop|push)callconf|cuda\w+_v2'|cublas(setworkspace|lt)|\w+@+lib(cu|nv))"],
        cause: CudaVersionMismatch,
        summary: "The linker finds the libraries of an older toolkit than the code was compiled with",
        fix: &[
            "# Set CUDA_HOME and CUDAToolkit_ROOT to nvcc's own toolkit, put its lib64 first on LIBRARY_PATH, and configure it afresh",
            "# The older one is often the distribution's nvidia-cuda-toolkit, in /usr/lib",
        ],
    },
    Verdict {
        wordings: &[r"relocation truncated to fit"],
        cause: BuildFailed,
        summary: "The module has grown past the 2 GB that the linker can address",
        fix: &["# List fewer GPUs in TORCH_CUDA_ARCH_LIST, and build it without -g and -G"],
    },
];
