//! Kinds of thing that a compiler says of a source.

use super::Verdict;
use crate::finding::Cause::*;

#[rustfmt::skip]
pub(super) const KINDS: &[Verdict] = &[
    Verdict {
        wordings: &[r"^\.\w+ (:1:1|\(1(,1)?\)) : error (: expected unqualified-id before '\.'|: expected a declaration|: this declaration has no storage class|c2059 : [^']* '\.')"],
        cause: BuildFailed,
        summary: "The file is most likely a symbolic link that git wrote as text, as it does on Windows",
        fix: &["# Clone it again with git -c core.symlinks=true, or copy the file that it names over it"],
    },
    Verdict {
        wordings: &[
            r"(\#error|static assertion failed) .{0,120} (__cuda_arch__|gpu_arch|compute capabilit|sm_?\d\d|gpu architecture)",
            r"identifier '(__(reduce|match)_\w+_sync|__h[a-z2]+|__(float\d*2)?bfloat\w+|__ld(cg|cs|ca)|__st(cg|cs|wb)|__dp[24]a\w*|__pipeline_\w+)' is undefined",
            r"only allowed for architecture compute_\d",
            // Before Ampere, only __half has these functions.
            r"conversion from '(const)? __nv_bfloat162?' to '(const)? __half2?'",
            r"name followed by '::' must be [^^]{0,200} precision::tf32",
        ],
        cause: ToolkitArchUnsupported,
        summary: "The build compiles for a GPU that is too old for this source",
        fix: &[
            "# In TORCH_CUDA_ARCH_LIST, TCNN_CUDA_ARCHITECTURES or setup.py's -gencode, list only the GPU that it will run on",
            "# If that is the one that it was built for, the code needs a newer GPU, or a newer toolkit",
        ],
    },
    Verdict {
        wordings: &[
            r"c\+\+(17|1z) does not allow",
            r"'(std::)?(random_shuffle|auto_ptr|bind1st|bind2nd|ptr_fun|mem_fun|unary_function|binary_function)'",
        ],
        cause: BuildFailed,
        summary: "The source uses a part of C++ that C++17 dropped",
        fix: &[
            "# Edit the source: delete `register` and `throw(...)`, and write std::shuffle for random_shuffle, or a lambda for a binder",
            "# Or compile that file with -std=c++14",
        ],
    },
    Verdict {
        wordings: &[
            r"(with|use|least|requires?|enable|flag) '? [-/]std [=:] (c|gnu)\+\+\d\d",
            r"'(nullptr|constexpr|noexcept|static_assert)' (was not declared|does not name|is not valid here|is undefined)",
            r"error : (expected (a)? '\(' .{0,80} (if|before ') constexpr|explicit type is missing|'\w+' is not a function or static data member)",
            r"(\#error|static assertion failed) .{0,80} c\+\+ \d\d",
            r"error : [^:]{0,80} (in c\+\+(98|11|14)|(is|are) a c\+\+\d\d (extension|feature)|before c\+\+\d\d)",
            r"error : (unknown type name 'constexpr'|'auto' (is)? not allowed (here|in lambda))",
            // From C++17 the compiler deduces them.
            r"error : (missing template arguments before '\w|use of class template '[\w:]+' requires template arg|argument list for class template '[\w:]+' is missing)",
            r"error : ('filesystem' is not a namespace-name|(expected|name must be a) namespace name [^^]{0,80} std::filesystem)",
        ],
        cause: CxxStandardTooOld,
        summary: "The code needs a later standard of C++ than the build asks for",
        fix: &[
            "# Raise each -std= flag in setup.py or the Makefile to -std=c++17, or to the one that the error names",
            "# In CMakeLists.txt, set CMAKE_CXX_STANDARD and CMAKE_CUDA_STANDARD to it. nvcc has C++14 from CUDA 9, and C++17 from 11",
        ],
    },
    Verdict {
        wordings: &[
            r"(\#error|static assertion failed) .{0,80} (gcc|clang|msvc|visual studio|(unsupported|unknown) compiler|compiler (is)? not supported|64-? bit)",
            r"identifier '(__builtin_(is|bit|addr|oper|shuffle|assume)\w+|__is_\w+|__type_pack_element|__integer_pack|__(u?int|float)128\w*|__bf16)' is undefined",
        ],
        cause: HostCompilerUnsupported,
        summary: "The source or the toolkit does not accept this compiler",
        fix: &[
            "# Set CC and CXX to a GCC that the error and the toolkit accept, such as g++-9 for CUDA 11 or g++-11 for 12",
            "# On Windows, take Visual Studio 2019's x64 Native Tools prompt. Or take a newer toolkit",
        ],
    },
    Verdict {
        wordings: &[
            r"(\#error|static assertion failed) .{0,80} (cuda|nvcc) [a-z_]{0,30} [<>=]* \d",
            r"identifier '__(grid_constant__|cluster_dims__|nv_\w+|cvta_\w+|\w+_sync|syncwarp|activemask|fns)' is undefined",
        ],
        cause: CudaVersionMismatch,
        summary: "The source needs another release of the toolkit",
        fix: &["# Point CUDA_HOME and PATH at a newer toolkit, or the one that the error names, and take a torch of that CUDA"],
    },
    Verdict {
        wordings: &[
            r"\#error .{0,80} (torch|aten)",
            r"error .{0,120} (torch_library|at_dispatch_\w+)\(.{0,4} (ops|torch_extension_name|\w+,m)",
        ],
        cause: TorchApiRemoved,
        summary: "The source was written for another release of torch",
        fix: &["# Build it with the newer or older torch that its README names, or take a release or branch of it for this torch"],
    },
    Verdict {
        wordings: &[r"(\#error|static assertion failed) .{0,120} (version|or (later|newer|higher|above)|too (old|new))"],
        cause: DependencyVersionMismatch,
        summary: "A header refuses the release of a library that it meets",
        fix: &[
            "# Install the version that the error names, and keep other copies, such as conda's, out of the build",
            "# For a file that protoc made, make it again with the installed protoc",
        ],
    },
    Verdict {
        wordings: &[r"(lvalue required|is not assignable) .{0,80} py_(size|type|refcnt)\("],
        cause: PythonAbiMismatch,
        summary: "The source sets a field of Python's objects in a way that Python 3.10 and 3.11 dropped",
        fix: &["# Upgrade Cython and make the file again: cythonize --force FILE.pyx. Or write Py_SET_SIZE and the like, or take Python 3.9"],
    },
    Verdict {
        wordings: &[
            r"did you forget to '\#include",
            r"'(u?sleep|getpid|access|read|write|close|gettimeofday|clock|time|mkdir|omp_\w+)' (was not declared|is undefined|: identifier)",
        ],
        cause: SourceMissingInclude,
        summary: "The source uses a name without including its header",
        fix: &["# Add the #include that the compiler's note names. sleep, access and the like are in <unistd.h>, and omp_ in <omp.h>"],
    },
    Verdict {
        wordings: &[
            r"error : name followed by '::' must be a class or namespace name [^:^]{0,160} (thrust|cub)::",
            r"error : ('(thrust|cub)' (has not been declared|does not name a type)|use of undeclared identifier '(thrust|cub)')",
        ],
        cause: SourceMissingInclude,
        summary: "The source most likely uses Thrust or CUB without including any of their headers",
        fix: &["# Add #include <cub/cub.cuh>, or Thrust's header of that name, such as <thrust/sort.h> with <thrust/execution_policy.h>"],
    },
    Verdict {
        wordings: &[r"expected constructor, destructor, or type conversion before '\(' token [\d|]* pybind11_module\("],
        cause: SourceMissingInclude,
        summary: "The source defines a module without including pybind11",
        fix: &["# Add #include <torch/extension.h> at the top of that file"],
    },
    Verdict {
        wordings: &[r"'(cout|cerr|endl|vector|string|map|[io]fstream|stringstream|numeric_limits|isinf|isfinite)' (was not declared|does not name|is undefined|: undeclared)"],
        cause: SourceMissingInclude,
        summary: "The source uses a name of the standard library without its header or its namespace",
        fix: &["# Write std:: before it, and #include its header, such as <iostream>, <vector>, <string> or <cmath>"],
    },
    Verdict {
        wordings: &[r"'(__asm__|__attribute__|__restrict__|__pretty_function__|__builtin_\w+|__int128\w*|typeof)' (is undefined|: undeclared|: identifier)"],
        cause: BuildFailed,
        summary: "The source uses an extension of GCC's, which MSVC lacks",
        fix: &["# Write MSVC's form of it under #ifdef _MSC_VER, take a fork for Windows, or build it on Linux or in WSL"],
    },
    Verdict {
        wordings: &[r"error .{0,160} (__half|c10::half|at::half|bfloat16)"],
        cause: BuildFailed,
        summary: "The source mixes a 16-bit float with other types, in a way that this torch and toolkit refuse",
        fix: &[
            "# Cast the operands to one type, as with static_cast<float> or static_cast<scalar_t>. Or dispatch on float and double only",
            "# For __half's own operators, give nvcc -U__CUDA_NO_HALF_OPERATORS__ and -U__CUDA_NO_HALF_CONVERSIONS__, and no GPU before 5.3",
        ],
    },
    Verdict {
        wordings: &[
            r"calling a __(host|device)__ function",
            r"a __(host|device|global)__ function (call)? (cannot|must)",
        ],
        cause: BuildFailed,
        summary: "Code for the GPU and code for the host call each other",
        fix: &["# Mark that function __host__ __device__, or call CUDA's own in its place. For a constexpr one, give nvcc --expt-relaxed-constexpr"],
    },
    Verdict {
        wordings: &[
            r"error [^|]{0,60} (convert|conversion|incompatible|argument of type) [^|]{0,120} '(const)? (unsigned)? (long|long long|long int|__int64|u?int64_t) \*",
            r"cannot convert argument \d from '(const)? std::(array|vector)<long,",
        ],
        cause: BuildFailed,
        summary: "The source takes two types of integer for one, which they are only on some systems",
        fix: &["# Write int64_t for long wherever it stands for a tensor's type, or cast the pointer"],
    },
    Verdict {
        wordings: &[
            r"error : (redefinition|redeclaration|conflicting (declaration|types)|invalid redeclaration|ambiguating)",
            r"has already been (defined|declared)",
            r"error c(2011|2084|2086|2169|2371|2375|2995) :",
        ],
        cause: BuildFailed,
        summary: "Two definitions have one name, as when a newer library or toolkit has gained what the source defines itself",
        fix: &[
            "# Delete or rename the source's own definition, or put it under an #if for the old releases. Or take the project's latest commit",
            "# If both are the project's, edit the declaration to match the definition",
        ],
    },
    Verdict {
        wordings: &[r"error : [^|]{0,120} is ambiguous", r"error c(2666|2668|2872) :"],
        cause: BuildFailed,
        summary: "A name or a call could mean either of two things",
        fix: &["# Write the name with its namespace, such as std:: or ::, or cast its arguments to one type. Or delete a `using namespace`"],
    },
    Verdict {
        wordings: &[r"error : (stray '|unrecognized token|extended character)", r"error c(2018|3872|3873) :"],
        cause: BuildFailed,
        summary: "The source has a character that is no part of C++",
        fix: &["# Type that line again in ASCII, and save the file as UTF-8 with Unix's line endings. For MSVC: set CL=/utf-8"],
    },
    Verdict {
        wordings: &[r"(structured binding cannot be captured|reference to local binding)"],
        cause: BuildFailed,
        summary: "A lambda captures a structured binding, which only C++20 allows",
        fix: &["# Copy it into a plain variable before the lambda, or compile with -std=c++20"],
    },
    Verdict {
        wordings: &[r"\[-fpermissive\]"],
        cause: BuildFailed,
        summary: "The source takes a liberty that this compiler refuses",
        fix: &["# Mend the line, most often with a cast or a const. Or add -fpermissive to the compiler's flags, or take an older GCC"],
    },
    Verdict {
        wordings: &[r"^\.(c|cc|cpp|cxx|h|hpp) (:\d|\(\d+(,\d+)?\) : error c) .* (<<<|'(atomicadd|__syncthreads|__shared__|__device__|__host__|blockdim)')", r"expected primary-expression before '<' token .* <<<"],
        cause: BuildFailed,
        summary: "The host's compiler was given CUDA code, which only nvcc can compile",
        fix: &["# Keep kernels and their launches in files whose names end in .cu, or compile that file with nvcc -x cu"],
    },
    Verdict {
        wordings: &[r"identifier '__[a-z]\w+' is undefined"],
        cause: CudaVersionMismatch,
        summary: "The source uses an intrinsic that this toolkit, or a GPU that the build compiles for, lacks",
        fix: &["# Point CUDA_HOME and PATH at a newer toolkit, and list only the GPU that it will run on in TORCH_CUDA_ARCH_LIST"],
    },
    Verdict {
        wordings: &[r"^\.(cu|cuh) \(\d+\) : error : type name is not allowed"],
        cause: TorchApiRemoved,
        summary: "The source most likely calls a template that this torch lacks, such as data_ptr<T>(), which came with torch 1.3",
        fix: &["# Upgrade to the newer torch that the project's README names, or write data<T>() for data_ptr<T>()"],
    },
    Verdict {
        wordings: &[r"'(at|c10|torch|intlist|intarrayref|tensoroptions|scalartype|variable)' (was not declared|has not been declared|does not name|is undefined)"],
        cause: TorchApiRemoved,
        summary: "The source uses a name that other releases of torch declared, or brought in with another header",
        fix: &["# Include <torch/extension.h>, and write the name as this torch has it, such as at::IntArrayRef for IntList"],
    },
    Verdict {
        wordings: &[r"function 'atomic\w+' matches"],
        cause: BuildFailed,
        summary: "The source calls an atomic function on a type that CUDA, or a GPU that the build compiles for, has none for",
        fix: &[
            "# Call gpuAtomicAdd, from <ATen/cuda/Atomic.cuh>, or cast to a type that CUDA has it for",
            "# For double or half, list only GPUs from 6.0 or 7.0 on in TORCH_CUDA_ARCH_LIST",
        ],
    },
    Verdict {
        wordings: &[r"requires (separate compilation|relocatable device)"],
        cause: BuildFailed,
        summary: "A kernel launches another, which takes relocatable device code",
        fix: &["# Give nvcc -rdc=true, link cudadevrt, and pass CUDAExtension dlink=True"],
    },
];
