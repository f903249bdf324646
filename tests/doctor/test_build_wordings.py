"""`keel3d explain` on kinds of error that no compiler here prints. The messages are the tools', the rest made up."""

import pytest
from captures import misread, without_their_words
from lab import text_of

IN_SETUP = 'File "/src/ops/setup.py", line 9, in <module>\n'
FAILED = "\nerror: command 'gcc' failed with exit status 1"

# For each cause, words of the finding and the log.
KINDS = {
    "torch-api-removed": [
        ("_v12000", 'a.cu(2): error: identifier "PFN_cuTensorMapEncodeTiled" is undefined'),
        ("ScalarType::BFloat16", 'a.cu(2): error: enum "c10::ScalarType" has no member "BFloat16"'),
        ("this torch does not have", 'a.cu(2): error: class "at::Context" has no member "getCurrentCUDAStream"'),
        (
            "{index}",
            'a.cu(2): error: no instance of overloaded function "at::Tensor::index_put_" matches the argument '
            "list\n"
            " argument types are: (at::Tensor, at::Tensor)",
        ),
        (
            "load()",
            "Setting up PyTorch plugin 'a'... Failed!\nFile 'custom_ops.py', line 9, in get_plugin\n"
            "ModuleNotFoundError: No module named 'bias_act_plugin'",
        ),
        ("<c10/cuda/CUDAGuard.h>", "a.cpp:4:10: fatal error: ATen/cuda/CUDAGuard.h: No such file or directory"),
        ("TORCH_CHECK_EQ", 'a.cu(7): error: identifier "CHECK_EQ" is undefined'),
        (
            "newer torch",
            "gcc -I/e/site-packages/torch/lib/include a.cpp\na.cpp:7:3: error: 'AT_CHECK' was not declared in this "
            "scope",
        ),
        ("data<T>", "a.cu(7): error: a pointer to a bound function may only be used to call the function"),
        ("ATen", "a.cpp:7:3: error: 'THNN_Threshold_updateOutput' was not declared in this scope"),
        ("Windows", 'a.obj : error LNK2001: unresolved external symbol "void __cdecl at::native::add_(int)"'),
        ("README", 'a.cu(7): error: no instance of overloaded function "at::Tensor::mul_" matches the argument list'),
        ("README", "a.cpp:7:3: error: could not convert 'x' from 'int' to 'c10::Device'"),
        ("README", "a.cpp(7): error C2664: 'void f(int)': cannot convert argument 1 from 'at::Tensor' to 'int'"),
        ("AT_WHATEVER", "a.cpp:7:3: error: 'AT_WHATEVER' was not declared in this scope"),
        ("type_id", "a.cpp:7:3: error: 'const class at::Tensor' has no member named 'type_id'"),
        ("scalar_type()", "a.cpp:7:3: error: no viable conversion from 'DeprecatedTypeProperties' to 'at::ScalarType'"),
        ("Tensor_size", "a.c:7:3: error: dereferencing pointer to incomplete type\n  int n = image->size[0];"),
        ("cusparseSpMM", 'a.cu(7): error: identifier "cusparseScsrmm2" is undefined'),
        (
            "at::linalg_norm",
            'a.cu(7): error: no instance of overloaded function "torch::linalg::linalg_norm" matches the argument list',
        ),
        (
            "keel3d run",
            "spconv/all.cc:7:3: error: no matching function for call to 'torch::jit::RegisterOperators::R()'",
        ),
        ("ATen", '"THC/THC.h": No such file or directory'),
        (
            "scalar_type()",
            'a.cu(7): error: no suitable conversion function from "const at::DeprecatedTypeProperties" to '
            '"torch::headeronly::ScalarType" exists',
        ),
        ("lazyInitCUDA", 'a.cu(7): error: identifier "state" is undefined'),
        ("data<T>", "a.h:7:3: error: expected primary-expression before '>' token\n  auto p = x.data_ptr<T>();"),
        ("README", 'a.cu(7): error: more than one instance of constructor "c10::ArrayRef<T>::ArrayRef" matches'),
        ("#if", 'a.cuh(7): error: function "__hmax_nan(__half, __half)" has already been defined'),
    ],
    "source-missing-include": [
        ("cublas_v2.h", 'a.cu(5): error: identifier "cublasHandle_t" is undefined'),
        (
            "torch/extension.h",
            "c.cpp:1:16: error: expected constructor, destructor, or type conversion before '(' token\n"
            " 1 | PYBIND11_MODULE(a, m) { }",
        ),
        (
            "#include <ATen/cuda/Atomic.cuh>",
            'a.cu(7): error: no instance of overloaded function "atomicAdd" matches the argument list\n'
            "  argument types are: (c10::Half *, c10::Half)",
        ),
        ("<cuda_bf16.h>", 'a.cu(7): error: identifier "__nv_bfloat16" is undefined'),
        ("<ciso646>", "a.cpp(7): error C2065: 'not': undeclared identifier"),
        ("<cuda_runtime.h>", "a.h:7:3: error: 'cudaStream_t' has not been declared"),
        ("GCC 12 or older", "/e/torch/include/c10/A.h:4:8: error: 'uint8_t' does not name a type"),
        ("cooperative_groups/reduce.h", 'a.cu(7): error: namespace "cooperative_groups" has no member "reduce"'),
        ("math_constants.h", 'a.cu(7): error: identifier "CUDART_INF_F" is undefined'),
        ("<cuda.h>", 'glm/simd/platform.h:7:3: error: #error "GLM requires CUDA 7.0 or higher"'),
        ("_USE_MATH_DEFINES", 'a.cu(7): error: identifier "M_LOG2E" is undefined'),
    ],
    "cuda-version-mismatch": [
        ("one toolkit", 'error: macro "__cudaLaunch" passed 2 arguments, but takes just 1'),
        ("CUDA 12.8", 'a.cu(2): error: identifier "__nv_fp8_e8m0" is undefined'),
        (
            "two toolkits",
            "ptxas /tmp/tmpxft_0000_a.ptx, line 9; fatal   : Unsupported .version 7.8; current version is '7.5'",
        ),
        ("CUDACXX", "a.cudafe1.stub.c:7:3: error: '__args_arr' was not declared in this scope"),
        ("CUB_HOME", r"C:\env\include\cub\block/block_load.cuh(103): error: expected an expression"),
        ("11.8", 'a.cu(7): error: identifier "CUDA_R_8F_E4M3" is undefined'),
        ("cudaLaunchWidget", 'a.cu(7): error: identifier "cudaLaunchWidget" is undefined'),
        ("CPATH", "/opt/cuda/include/cuda_fp16.hpp(70): error: expected an expression"),
        ("CUB_HOME", '/opt/cuda/include/thrust/system/a.h(7): error: namespace "thrust::cub" has no member "Widget"'),
        ("nvcc -V", "RuntimeError: FastOps is only supported on CUDA 11.7 and above"),
        ("torch's own", "torch 2.1.0+cu121, release 11.3\n/e/torch/include/ATen/A.h(14): error: expected a type"),
        (
            "CUB_HOME",
            "config.h(7): fatal error C1189: #error:  The version of CUB in your include path is not compatible",
        ),
        ("NVTX_DISABLE", 'nvtx3.hpp(7): error: "nvtxRangePushA" has already been defined'),
        ("too old", "nvcc fatal   : Unknown option '-std=c++17'"),
        (
            "torch was built with CUDA 12.8",
            "RuntimeError: ('The detected CUDA version (%s) mismatches the version that was used"
            " to compilePyTorch (%s). Please make sure to use the same CUDA versions.', '11.8', '12.8')",
        ),
        (
            "--no-build-isolation",
            'File "/tmp/pip-build-env-a1/overlay/lib/python3.10/site-packages/torch/utils/cpp_extension.py",'
            " line 9, in f\nRuntimeError: The detected CUDA version (11.8) mismatches the"
            " version that was used to compile PyTorch (12.8).",
        ),
        ("CUB_HOME", "/opt/cub-2.1.0/cub/a.cuh:7:3: fatal error: nv/target: No such file or directory"),
        ("one version", 'error: "CUDA compiler and CUDA toolkit headers are incompatible"'),
        ("CUDA_HOME", "CMake Error at cuda.cmake:65 (message):\nFound two conflicting CUDA installs:"),
    ],
    "host-compiler-unsupported": [
        ("binutils", "/e/bin/ld: /lib/libc.so.6: unknown type [0x13] section `.relr.dyn'"),
        ("x64", 'vector_types.h(434): error: first parameter of allocation function must be of type "size_t"'),
        ("this->value", "pybind11/cast.h(1449): error: expression must be a pointer to a complete object type"),
        ("one toolset", "a.o : error LNK2019: unresolved external symbol __std_search_1 referenced in function f"),
        (
            "GCC 14",
            "/usr/include/c++/14.1.1/x86_64-pc-linux-gnu/bits/c++config.h(827): error: user-defined literal "
            "operator not found",
        ),
        ("g++-13", "version of c++ (14.3.0) is greater than the maximum required version by CUDA 12.8."),
        ("c++20", "ATen/core/boxing/impl/boxing.h:41:105: error: expected primary-expression before '>' token"),
        ("sysroot", "ctime:80:11: error: 'timespec_get' has not been declared in '::'"),
        ("crashed", "nvcc error   : 'ptxas' died with status 0xC0000005 (ACCESS_VIOLATION)"),
        ("crashed", "error: command '/usr/local/cuda/bin/nvcc' failed with exit code 139"),
        ("g++-9", "a.c:3:10: fatal error: stdatomic.h: No such file or directory"),
        ("g++-10", "a.cpp:3:10: fatal error: span: No such file or directory"),
        ("gnu11", "a.c:7:3: error: 'bool' cannot be defined via 'typedef'"),
        ("-Wno-template-body", "a.h:7:3: error: 'struct A<T>' has no member named 'x' [-Wtemplate-body]"),
        ("crashed", "Please submit a full bug report,\nwith preprocessed source if appropriate.\nninja: build stopped"),
        ("glibc", "a.h:7:3: error: declaration of 'float rsqrtf(float)' has a different exception specifier"),
        ("constexpr", "a.h(7): error: a member with an in-class initializer must be const"),
        ("USE_CUDA", "error C2872: 'std': ambiguous symbol"),
        ("/Zc:preprocessor", "a.h(7): fatal error C1189: #error:  MSVC/cl.exe with traditional preprocessor is used."),
        ("x64", "include/c10/util/safe_numerics.h(26): error C3861: '_addcarry_u64': identifier not found"),
        ("binutils", "collect2: fatal error: ld terminated with signal 11 [Segmentation fault], core dumped"),
        ("g++-9", "a.cpp:7:3: error: 'n' not specified in enclosing 'parallel'"),
        ("-Wno-error", "a.c:7:3: error: implicit declaration of function 'f' [-Wimplicit-function-declaration]"),
        (
            "1.8",
            'C:/e/torch/include/torch/csrc/jit/ir.h(7): error: member "torch::jit::A::Kind" may not be initialized',
        ),
        ("14.29", r"C:\VC\Tools\MSVC\14.41.1\include\xutility(90): error: expected a declaration"),
        ("g++-7", "/usr/lib/gcc/x86_64-linux-gnu/5/include/avx512fintrin.h(90): error: argument is incompatible"),
        ("system's own", "/usr/include/x86_64-linux-gnu/bits/floatn.h(70): error: invalid argument to attribute"),
        ("crashed", "a.cpp:7:3: internal compiler error: in tsubst, at cp/pt.c:100"),
        ("x64", 'A.h(7): error: static assertion failed with "Actual and Expected sizes of a field did not match!"'),
        ("libomp", "clang: error: unsupported option '-fopenmp'"),
        ("g++-9", "gcc: error: unrecognized command line option '-fno-plt'"),
        ("x64", "a.obj : fatal error LNK1112: module machine type 'x86' conflicts with target machine type 'x64'"),
        (
            "CXX=clang++",
            "Your compiler (g++) is not compatible with the compiler Pytorch was\n"
            "built with for this platform, which is clang++ on darwin." + FAILED,
        ),
        ("g++-10", "/usr/include/c++/11/bits/std_function.h:530:146: note: '_ArgTypes'"),
        ("compiler_compat", "/e/compiler_compat/ld: cannot find -lpthread\ncollect2: error: ld returned 1 exit status"),
        ("compiler_compat", "build/a.o: file not recognized: file format not recognized"),
        ("MSVC", r"error: command 'C:\e\Library\mingw-w64\bin\gcc.exe' failed with exit code 1"),
        ("crashed", "a.o : fatal error LNK1000: Internal error during IMAGE::Pass1"),
        ("thread-local", "a.obj : error LNK2001: unresolved external symbol __imp___tls_index_?init@f"),
        ("MSVC's own", r"C:/VC/Tools/MSVC/14.29.1/include\xutility(7): error: expected a type"),
        ("-std=c++20", "ATen/core/List_inl.h:7:3: error: need 'typename' before 'decltype (x)::difference_type'"),
        ("_FORCE_INLINES", "/usr/include/string.h:652:42: error: 'memcpy' was not declared in this scope"),
        ("compiler_compat", "/e/compiler_compat/ld: liba.so: undefined reference to `GOMP_parallel@GOMP_4.0'"),
        ("-A x64", "CMake Error at cuda.cmake:3 (message):\nCUDA support not available with 32-bit windows."),
        ("system's own", "e:/x86_64-w64-mingw32/include/a.h:7:2: error: expected declaration before end of line"),
    ],
    "toolkit-arch-unsupported": [
        ("newer torch", "RuntimeError: nvrtc: error: invalid value for --gpu-architecture (-arch)"),
        ("+PTX", "Unknown CUDA Architecture Name 9.0a in CUDA_SELECT_NVCC_ARCH_FLAGS"),
        ("name your own", "nvcc fatal   : Value 'sm_20' is not defined for option 'gpu-architecture'"),
        ("semicolons", "ValueError: Unknown CUDA arch (7.5,8.0,8.6) or GPU not supported"),
        ("CUDA 12.8 or later", "RuntimeError: CUDA 12.8 or higher is required for compute capability 12.0."),
        ("12.8", "ptxas fatal   : Unsupported .target 'sm_120a'"),
        ("9.0", "a.cu(1): error: __cluster_dims__ is not supported for this GPU architecture"),
        (
            "6.0",
            'error: no instance of overloaded function "atomicAdd" matches the argument list -- argument types '
            "are: (double *, double)",
        ),
        (
            "9.0 for float2",
            'error: no instance of overloaded function "atomicAdd" matches the argument list\n'
            "argument types are: (float2 *, float2)",
        ),
        ("9.0a", "ptxas a.ptx, line 9; error   : Instruction 'wgmma.fence' not supported on .target 'sm_120'"),
        ("too old", "ptxas a.ptx, line 9; error   : Instruction 'mma' not supported on .target 'sm_61'"),
        ("8.6", 'a.cu(7): error: name followed by "::" must be a class or namespace name\n  wmma::fragment<A> a;'),
        ("8.6", "ptxas a.ptx, line 9; error   : Feature 'cp.async' requires .target sm_80 or higher"),
        ("CUDA_HOME", "nvcc fatal   : Unsupported gpu architecture 'compute_70'"),
        ("8.6", 'a.cu(7): error: identifier "__hfma2" is undefined'),
        ("TORCH_CUDA_ARCH_LIST", 'a.cu(7): error: namespace "cooperative_groups" has no member "labeled_partition"'),
        ("TORCH_CUDA_ARCH_LIST", 'a.cu(7): error: identifier "atomicAdd_block" is undefined'),
        ("plain numbers", "nvcc fatal   : Unsupported gpu architecture 'compute_86+PTX'"),
        ("older toolkit", "nvcc fatal   : Unsupported gpu architecture 'compute_11'"),
    ],
    "toolkit-missing": [
        ("CUDACXX", "-- The CUDA compiler identification is unknown"),
        ("CUDA_HOME", "RuntimeError: Cannot find CUDA_HOME. CUDA must be available to build the package."),
        ("is_available", "NotImplementedError: Cuda is not availabel"),
        ("CUDA_HOME", "'nvcc' 不是内部或外部命令"),
        ("CUDA_HOME", "make.sh: line 2: nvcc: command not found\nImportError: torch.utils.ffi is deprecated."),
        ("cl.exe", "running build_ext\nerror: [WinError 2] The system cannot find the file specified"),
        ("no colon", "/bin/sh: :/opt/cuda:/opt/cuda/bin/nvcc: No such file or directory"),
        ("variable", IN_SETUP + "KeyError: 'CUDA_PATH'"),
        ("no colon", "error: command '/opt/a:/opt/b/bin/nvcc' failed with exit status 1"),
        ("no colon", "/bin/sh: 1: :/opt/cuda/bin/nvcc: not found"),
        ("CUDA_HOME", "PermissionError: [Errno 13] Permission denied: 'nvcc'"),
        ("is_available", IN_SETUP + "NotImplementedError: Cuda is not available"),
        ("CUDACXX", "CMake Error at a.cmake:6 (message):\n  Failed to detect a default CUDA architecture."),
        ("CUDA_HOME", "error: command '/usr/local/cuda/bin/nvcc' failed: No such file or directory"),
        ("CUDA_HOME", "/bin/sh: 1: /usr/local/cuda/bin/nvcc: Permission denied"),
        ("no colon", "error: command '/usr/local/cuda:/bin/nvcc' failed with exit status 1"),
        (
            "no colon",
            "gcc -I/usr/local/cuda:/opt/cuda-11.8/include -c a.cpp\na.cpp:1:9: fatal error: cuda.h:"
            " No such file or directory",
        ),
        ("CUDA_HOME", "NameError: name 'bare_metal_version' is not defined"),
        (
            "CUDA_HOME",
            "    check_output([home + '/bin/nvcc', '-V'])\n"
            "TypeError: unsupported operand type(s) for +: 'NoneType' and 'str'",
        ),
        ("CUDA_HOME", 'File "build.py", line 9, in <module>\nValueError: CUDA is not available'),
        ("CUDACXX", "CMake Error at a.cmake:7 (message):\n  CMAKE_CUDA_ARCHITECTURES must be valid if set."),
        ("CUDACXX", "No CMAKE_CUDA_COMPILER could be found."),
        ("quotes", "unable to execute \"'/opt/cuda'/bin/nvcc\": No such file or directory"),
    ],
    "toolkit-incomplete": [
        ("cuda-cudart-dev", "/usr/bin/ld: -lcudart が見つかりません"),
        (
            "whole toolkit",
            "make[2]: *** No rule to make target '/opt/cuda/lib64/libcufft.so', needed by 'a.so'.  Stop.",
        ),
        ("CUB_HOME", "a.cuh:2:10: fatal error: cub/cub.cuh: No such file or directory"),
        ("cuda-nvcc", "nvcc fatal   : Path to libdevice library not specified"),
        ("cuda-cudart-dev", 'a.cpp(8): fatal error C1083: "cuda_runtime_api.h": No such file or directory'),
        ("NVTX", "CMake Error at cuda.cmake:70 (message):\n  Failed to find nvToolsExt"),
        ("cudnn_version.h", "CMake Error at cuda.cmake:7 (message):\n  PyTorch requires cuDNN 7 and above."),
        ("cuda-profiler-api", "a.cpp:1:9: fatal error: cudaProfiler.h: No such file or directory"),
    ],
    "build-tool-missing": [
        ("the program that the error names", "sh: 1: make: not found\nerror: command 'other' failed"),
        ("Native Tools", "link: extra operand '/DLL'"),
        (
            "Build Tools",
            "Command 'cmd /u /c \"C:/VC/vcvarsall.bat\" x86_amd64 && set' returned non-zero exit status 255.",
        ),
        ("Build Tools", "error: command 'cl.exe' failed: No such file or directory"),
        ("library stdc++", "/usr/bin/ld: cannot find -lstdc++: No such file or directory"),
        ("Visual Studio", "ValueError: cl.exe not found in default Visual Studio installation path."),
        ("cmake", "      CMake is not installed on your system!" + FAILED),
        (
            "3.12.2",
            "CMake Error: The following variables are used in this project, but they are set to NOTFOUND.\nPlease "
            "set them or make sure they are set and tested correctly in the CMake files:\n"
            "CUDA_cublas_device_LIBRARY (ADVANCED)",
        ),
        ("cl.exe", "'cl' は、内部コマンドまたは外部コマンド"),
        ("cmake", "cmake : The term 'cmake' is not recognized as the name of a cmdlet"),
        ("CC, CXX and AR", 'error: Command "/old/bin/ar rcs liba.a a.o" failed with exit status 127'),
        ("Native Tools", "yvals.h(20): fatal error C1083: Cannot open include file: 'crtdbg.h': No such file"),
        ("Install git,", "ERROR: Cannot find command 'git' - do you have 'git' installed and in your PATH?"),
        ("Install swig,", "error: command 'swig' failed: No such file or directory"),
        (
            "build-essential",
            "CMake Error at a.cmake:4 (message):\n  Could not find compiler set in environment variable CXX:",
        ),
        ("cl.exe", "FAILED: a.o\nCreateProcess failed: The system cannot find the file specified."),
        ("build-essential", "/bin/sh: 1: g++-9: not found"),
        ("rc.exe", "LINK : fatal error LNK1158: cannot run 'rc.exe'"),
        ("-isystem", "cstdlib:75:15: fatal error: stdlib.h: No such file or directory\n #include_next <stdlib.h>"),
        ("build-essential", "error: command '/usr/bin/cc' failed: No such file or directory"),
        ("build-essential", "CMake Error: CMAKE_CXX_COMPILER not set, after EnableLanguage"),
        ("build-essential", "nvcc fatal   : Failed to preprocess host compiler properties."),
        ("setuptools", "error: option --single-version-externally-managed not recognized"),
        ("xcode-select", "ld: library not found for -lSystem"),
        ("which", "error: [Errno 2] No such file or directory: 'which'"),
        ("Windows SDK", "crtdefs.h(7): fatal error C1083: Cannot open: corecrt.h: No such file or directory"),
        ("no flags", "gcc -std=gnu99: No such file or directory"),
        ("WSL", "process_begin: CreateProcess(NULL, python3 build.py, ...) failed."),
        ("program", "error: [Errno 2] No such file or directory: 'patchelf'"),
    ],
    "build-dependency-missing": [
        ("install Cython", 'File "setup.py", line 4, in <module>\nImportError: No module named Cython.Build'),
        ("libboost-all-dev", "Unable to find the requested Boost libraries."),
        ("sse2neon", "a.cpp:1:10: fatal error: immintrin.h: No such file or directory"),
        ("DS_BUILD_OPS=0", "LINK : fatal error LNK1181: cannot open input file 'aio.lib'"),
        ("csrc", IN_SETUP + "    assert len(sources) > 0\nAssertionError"),
        ("DS_BUILD_AIO=0", "AssertionError: Unable to pre-compile async_io"),
        ("install psutil", "hint: `ops` depends on `psutil`, but doesn't declare it as a build dependency."),
        ("--no-build-isolation", IN_SETUP + "ImportError: torch.utils.ffi requires the cffi package"),
        ("install scikit-build ", "ModuleNotFoundError: No module named 'skbuild'"),
        ("install setuptools-rust ", IN_SETUP + "ModuleNotFoundError: No module named 'setuptools_rust'"),
        ("cuda-samples", "a.cu:7:3: fatal error: helper_math.h: No such file or directory"),
        ("mend its path", "/usr/bin/ld: cannot find /opt/lib/liba.so: No such file or directory"),
        ("xorg-dev", "CMake Error at glfw/CMakeLists.txt:7 (message):\n  Xinerama headers not found"),
        ("git clone", "CMake Error at CMakeLists.txt:7 (message):\n  Run git submodule update --init"),
        ("libeigen3-dev", "error: Eigen/Core: No such file or directory\ncompilation terminated."),
        ("embedded", "a.h(12): fatal error C1083: Cannot open include file: 'Python.h': No such file or directory"),
        ("import library", "a.obj : error LNK2001: unresolved external symbol __imp_THFloatTensor_fill"),
        ("cimport", "Error compiling Cython file:\n---\n...\na.pyx:11:0: 'pool/pool.pxd' not found"),
        ("submodule", "gcc: error: ops/src/a.cpp: 没有那个文件或目录"),
        ("libfmt-dev", "a.cpp:2:10: fatal error: fmt/core.h: No such file or directory"),
        ("libraries", "a.cpp:(.text+0x1b): undefined reference to `cublasCreate_v2'"),
        ("proxy", "git clone --quiet https://example.org/a.git /tmp/pip-req-build-a did not run successfully."),
        ("_WIN32", "a.cpp(2): fatal error C1083: Cannot open include file: 'unistd.h': No such file or directory"),
        ("has helpers first", IN_SETUP + "ModuleNotFoundError: No module named 'helpers'"),
        ("setuptools", IN_SETUP + "ModuleNotFoundError: No module named 'distutils'"),
        (
            "submodule",
            'CMake Error at a:3 (add_subdirectory):\n add_subdirectory given source "b" which is not an existing',
        ),
        ("--no-build-isolation", 'Could not find a package configuration file provided by "Torch" with any of'),
        ("libs folder", "LINK : fatal error LNK1104: cannot open file 'python311.lib'"),
        ("python3-dev", "a.h:7:3: fatal error: Python.h: no such directory or file"),
        ("libglm-dev", "a.h:7:3: error: glm/glm.hpp: No such file or directory"),
        ("submodule", "Hint: It looks like a path. File 'submodules/knn' does not exist."),
        (
            "submodule",
            "ERROR: ops/knn is not a valid editable requirement. It should either be a path to a local project",
        ),
        ("git clone", "error: package directory 'ops' does not exist"),
        ("git clone", IN_SETUP + "FileNotFoundError: [Errno 2] No such file or directory: 'README.md'"),
        ("Install cffi first", "DistutilsError: Could not find suitable distribution for Requirement.parse('cffi')"),
        ("git clone", "a.cc:7:3: fatal error: ops/own.h: No such file or directory"),
        ("libnuma-dev", "a.cpp:1:9: fatal error: numa.h: No such file or directory"),
        ("libopenexr-dev", "a.cpp(1): fatal error C1083: Cannot open include file: 'ImfIO.h': No such file"),
        ("rosdep", "a.cpp:1:9: fatal error: nav_msgs/Path.h: No such file or directory"),
        ("empy==3", "AttributeError: module 'em' has no attribute 'RAW_OPT'"),
        ("variable", IN_SETUP + "RuntimeError: OPTIX_PATH environment variable is not set"),
        ("CMakeCache", "make: *** No rule to make target '/opt/a/liba.so', needed by 'libb.so'.  Stop."),
    ],
    "cxx-standard-too-old": [
        ("MACOSX_DEPLOYMENT_TARGET", "a.h:3:9: error: 'value' is unavailable: introduced in macOS 10.13"),
        ("c++20", "ATen/ExpandUtils.h:470: error: 'sizes' is not a member of 'at::symint'"),
        ("c++17", 'cutlass/include/cute/a.hpp(62): error: namespace "std" has no member "conjunction"'),
        ("c++17", "a.h(7): error C2429: language feature 'structured bindings' requires compiler flag '/std:c++17'"),
        ("-std=c++17", 'a.cu(7): error: static assertion failed with "Must be compiled with C++14"'),
        ("c++14", "/usr/include/ceres/a.h:6:2: error: 'integer_sequence' is not a member of 'std'"),
    ],
    "setuptools-too-new": [
        ("setuptools<81", "TypeError: Compiler.__init__() takes from 1 to 3 positional arguments but 4 were given"),
        ("setuptools<74", "AttributeError: module 'distutils._msvccompiler' has no attribute '_get_vc_env'"),
        ("setuptools<58", "error: Multiple top-level packages discovered in a flat-layout: ['a', 'b']."),
    ],
    "libstdcxx-too-old": [
        ("one GCC", "a.o: undefined reference to `std::__throw_bad_array_new_length()'"),
        ("LIBRARY_PATH", "libA.so: undefined reference to `std::f()@GLIBCXX_3.4.30'"),
    ],
    "glibc-too-old": [("sysroot", "libA.so: undefined reference to `pthread_create@GLIBC_2.34'")],
    "cxx11-abi-mismatch": [("CXX11_ABI", "a.o: undefined reference to `c10::Symbol::from(std::string const&)'")],
    "stale-build": [
        (
            "--no-build-isolation",
            "ninja: error: '/c/uv/builds-v0/.tmpA/torch/lib/libc10.so', needed by '_C.so', missing and no known rule",
        ),
        ("CMakeCache", "CMake Error: The current CMakeCache.txt directory /a/CMakeCache.txt is different"),
        ("TORCH_EXTENSIONS_DIR", "LINK : fatal error LNK1104: cannot open file 'ops.pyd'"),
    ],
    "build-isolation-hides-torch": [
        ("isolation", "Failed to build ops==2.1\nModuleNotFoundError: No module named 'torch'"),
        ("--no-build-isolation", "ERROR! Cannot compile nvdiffrast CUDA extension. Please ensure that:"),
        (
            "--editable",
            "CalledProcessError: Command '['python', '-m', 'pip', 'install', '-e', '.', '--use-pep517', '--no-deps']'"
            " returned non-zero exit status 1.",
        ),
        ("isolation", "ModuleNotFoundError: No module named 'torch'\nUnable to determine package info for path: /a"),
        (
            "--no-build-isolation",
            "ImportError: Kaolin requires PyTorch >=1.6.0, <=2.0.0, but couldn't find the module installed.",
        ),
        ("--no-build-isolation", IN_SETUP + "ImportError: Unable to import torch"),
        (
            "--no-build-isolation",
            "ModuleNotFoundError: No module named 'torch'\nERROR: Failed to build 'ops' when getting"
            " requirements to build wheel",
        ),
        ("--no-build-isolation", IN_SETUP + "AssertionError: Unable to pre-compile ops without torch installed."),
    ],
    "python-abi-mismatch": [
        ("pip debug", "ERROR: ops-2.5-cp310-cp310-win_amd64.whl is not a supported wheel on this platform."),
        ("cythonize", "a.c(7): error C2039: 'tp_print': is not a member of '_typeobject'"),
        ("Python in the range", "ERROR: Package 'ops' requires a different Python: 3.7.13 not in '>=3.8'"),
        ("64-bit", "ModuleNotFoundError: No module named 'tools.nnwrap'"),
    ],
    "numpy-abi-mismatch": [
        ("Cast", "a.cpp:7:3: error: cannot convert 'PyObject*' {aka '_object*'} to 'const PyArrayObject*'"),
        ("numpy<2", "a.c:7:3: error: 'PyArray_Descr' has no member named 'subarray'"),
    ],
    "dependency-version-mismatch": [
        (
            "downgrade setuptools",
            'File "torch/utils/cpp_extension.py", line 4, in check\n'
            "ValueError: setuptools>=49.4.0 is required\n"
            "Failed building wheel for a",
        ),
        (
            "range >=1.6.0,<=2.8.0, or",
            "ImportError: Kaolin requires PyTorch >= 1.6.0, <= 2.8.0, but found version 2.9.1",
        ),
        ("/mnt", "/mnt/c/conda/Library/include/zlib.h:7:3: error: expected initializer"),
        ("cython<3", "a.pyx:7:3: Cannot assign type 'void (int) except *' to 'void (*)(int) noexcept'"),
        ("Eigen", 'A.h:74:24: error: token ""__CUDACC_VER__ is no longer supported."" is not valid'),
        ("Eigen 3.4", "a.cpp:7:3: error: 'VectorX' is not a member of 'Eigen'"),
        ("Eigen 3.4", "/usr/include/eigen3/Eigen/src/Core/arch/CUDA/Half.h(212): error: expected a type"),
        ("OpenCV 3", "a.cpp:7:3: error: 'CV_LOAD_IMAGE_COLOR' was not declared in this scope"),
        ("2.10", "include/pybind11/cast.h:44:36: error: invalid use of incomplete type 'PyFrameObject'"),
        ("Upgrade pybind11", "ext/include/pybind11/attr.h:44:36: error: expected a type"),
        ("numpy<1.24", IN_SETUP + "    kind = np.int\nAttributeError: module 'numpy' has no attribute 'int'."),
        ("cython<3", "Cython.Compiler.Errors.CompileError: a.pyx"),
        ("range", IN_SETUP + "AssertionError: Requires PyTorch >= 1.8"),
        ("range", "ImportError: Kaolin requires PyTorch >=1.6.0, <=2.0.0, but found version 2.1.0 instead."),
        (
            "GLM_ENABLE_EXPERIMENTAL",
            'a.hpp:7:3: error: #error "GLM: GLM_GTX_norm is an experimental extension and may change"',
        ),
        ("newer CGAL", "a.cpp:7:3: error: 'Some_tag' in namespace 'CGAL' does not name a type"),
        ("--no-build-isolation", "ImportError: Ops requires cython == 0.29.20, but found version 3.0.0"),
        ("gflags", "a.cpp:7:3: error: '::gflags' has not been declared"),
    ],
    "build-out-of-memory": [
        ("MAX_JOBS", "error: command '/opt/cuda/bin/nvcc' failed with exit code 137"),
        ("MAX_JOBS", "collect2: fatal error: ld terminated with signal 9 [Killed]"),
    ],
    "build-failed": [
        ("libegl1-mesa-dev", "RuntimeError: Error building extension 'nvdiffrast_plugin_gl'"),
        ("symlinks", "a.cu(1): error : this declaration has no storage class or type specifier"),
        ("the option std from", "nvcc fatal   : redefinition of argument 'std'"),
        ("TMPDIR", "/usr/bin/ld: final link failed: No space left on device"),
        ("fewer GPUs", "a.o: relocation truncated to fit: R_X86_64_PC32 against `.bss'"),
        ("`libraries`", "LINK : fatal error LNK1181: cannot open input file 'm.lib'"),
        ("std::vector", "a.cpp(19): error C2057: expected constant expression"),
        ("static constexpr", "a.cuh(3): error C2975: 'kEven': invalid template argument for 'Traits'"),
        ("numeric_limits", "a.cu(8): error: floating-point value does not fit in required floating-point type"),
        ("one PYBIND11_MODULE", "main.cpp:9:1: error: redefinition of 'PyObject* PyInit_ops()'"),
        (
            "reinterpret_cast",
            'a.cu(3): error: argument of type "c10::Half *" is incompatible with parameter of type "const half *"',
        ),
        ("that line of src/a.cpp", "src/a.cpp(31): error C3688: invalid literal suffix 'd'"),
        ("define CHECK_INPUT", "src/a.cpp:38:24: error: 'CHECK_INPUT' was not declared in this scope"),
        (".cu", "error: expected primary-expression before '<' token\n k<<<1, 2>>>(3);"),
        (
            "-rdc=true",
            "error: kernel launch from __device__ or __global__ functions requires separate compilation mode",
        ),
        (
            "dynamic shared",
            "ptxas error   : Entry function '_Z1kPf' uses too much shared data (0x13880 bytes, 0xc000 max)",
        ),
        (
            "atomicCAS",
            'a.cu(1): error: no instance of overloaded function "atomicMax" matches the argument list\n'
            " argument types are: (float *, float)",
        ),
        ("c++20", "a.cu(295): error: structured binding cannot be captured"),
        ("--no-cache-dir", "error: [Errno 18] Invalid cross-device link: 'ops-1.whl' -> '/cache/ops-1.whl'"),
        ("chmod", "cc1plus: fatal error: /cuda/include/stdc-predef.h: Permission denied"),
        ("does not hold", "urllib.error.HTTPError: HTTP Error 404: Not Found\nDuring handling of the above" + FAILED),
        (
            "git clone",
            "exec(code, locals())\nFile '<string>', line 9, in <module>\nCommand '['git', 'log']' returned non-zero",
        ),
        ("use_ninja", "error: invalid argument '-std=c99' not allowed with 'C++'"),
        ("use_ninja", "a.c:7:3: error: invalid conversion from 'void*' to 'Node*' [-fpermissive]"),
        ("TMPDIR", "nvcc fatal   : Could not open output file '/tmp/tmpxft_0001_00000000'"),
        ("--use-feature", "option --use-feature: invalid choice: 'old' (choose from 'fast-deps')"),
        ("earlier in the log", "gcc: error: src/a.cu.o: No such file or directory"),
        ("does not hold", "make[2]: *** [CMakeFiles/ops.dir/build.make:7: a.cu.o] Error 1"),
        ("does not hold", "collect2: error: ld returned 1 exit status"),
        ("local disk", "a.s: Fatal error: can't close build/a.o: Input/output error"),
        (
            "LEAN_AND_MEAN",
            "C:/cuda/include\\cub/device/dispatch/dispatch_segmented_sort.cuh(9): error: expected an identifier",
        ),
        ("LEAN_AND_MEAN", "a.cuh(7): error: invalid combination of type specifiers\n  bool char = n < 4;"),
        ("LEAN_AND_MEAN", "torch/include/c10/cuda/CUDACachingAllocator.h(105): error: type name is not allowed"),
        ("one nvcc", "ninja: error: build.ninja:3: lexing error"),
        ("core.longpaths", "error: unable to create file docs/a.html: Filename too long"),
        ("unsigned int", 'a.cu(7): error: expected a ";"\n  uint count = 0;'),
        ("WITH_CUDA", "nms_rotated_cuda.cu(14): error: name must be a namespace name"),
        ("localtime_s", "a.cpp(7): error C3861: 'localtime_r': identifier not found"),
        ("extra_cuda_cflags", "c++: error: unrecognized command-line option '-arch=sm_86'"),
        ("hipcc", "clang++: error: unknown argument: '--use_fast_math'"),
        (".cpp", "error: invalid argument '-std=c++11' not allowed with 'C/ObjC'"),
        ("use_ninja", "tree.c:49:3: error: conflicting declaration 'typedef struct Node Node'"),
        (
            "unsigned long long",
            'a.cu(7): error: no instance of overloaded function "atomicExch" matches the argument list\n'
            "  argument types are: (uint64_t *, uint64_t)",
        ),
        ("using namespace", "a.cudafe1.stub.c:5:0: error: reference to '_GLOBAL__N__58_a' is ambiguous"),
        ("signature", 'a.obj : error LNK2001: unresolved external symbol "void __cdecl march(int)"'),
        ("signature", "a.cpp:(.text+0x1b): undefined reference to `march(int)'"),
        ("dos2unix", "'nvalid command name 'install"),
        ("language='c++'", "Error compiling Cython file:\n---\na.pyx:7:3: Operation only allowed in c++"),
        ("does not know", "Error compiling Cython file:\n---\na.pyx:7:3: undeclared name not builtin: n"),
        ("inline", "b.o:(.bss+0x0): multiple definition of `count'; a.o:(.bss+0x0): first defined here"),
        ("dos2unix", "./make.sh: line 2: $'\\r': command not found"),
        ("CUDAExtension", "error: unknown file type '.cu' (from 'src/a.cu')"),
        ("PYTHONUTF8", IN_SETUP + "    text = f.read()\nUnicodeDecodeError: 'gbk' codec can't decode byte 0x80"),
        ("TORCH_EXTENSIONS_DIR", "ninja: error: loading 'build.ninja': The system cannot find the file specified."),
        ("-Wno-error", "a.cpp:7:3: error: unused variable 'n' [-Werror=unused-variable]"),
        (
            "cast both",
            'a.cu(7): error: more than one operator "<" matches these operands:\n function "operator<(__half)"',
        ),
        ("one type", "a.cpp:7:3: error: no matching function for call to 'min(int, long int)'"),
        ("WSL", IN_SETUP + "AttributeError: 'MSVCCompiler' object has no attribute 'compiler_so'"),
        ("NOMINMAX", "a.cpp(7): error C2589: '(': illegal token on right side of '::'"),
        ("powf", 'a.cu(7): error: calling a __host__ function("pow<float, double>") from a __global__ function'),
        ("#define", 'a.cu(7): error: identifier "TINY" is undefined in device code'),
        ("std::vector", "a.cpp(7): error C2131: expression did not evaluate to a constant"),
        ("static_cast", "a.cpp(7): error C2398: Element '1': conversion from 'size_t' to '_Ty' requires a narrowing"),
        ("-Xcompiler", "nvcc fatal   : Unknown option '-fopenmp'"),
        ("dlink=True", "a.o: undefined reference to `__cudaRegisterLinkedBinary_1_a_cu'"),
        ("['ninja', '-v']", r"LINK : fatal error LNK1181: cannot open input file 'C:\b\a.obj'"),
        ("does not hold the error", "CalledProcessError: Command '['ninja', '-v']' returned non-zero exit status 1."),
        # These are the project's own names.
        ("does not know", 'a.cu(7): error: identifier "CUDA_CHECK" is undefined'),
        ("does not know", "a.cpp:7:3: error: no matching function for call to 'format::pad(int)'"),
        ("c10::optional", "a.cpp:7:3: error: reference to 'optional' is ambiguous"),
        ("Rename", "a.h:7:3: error: 'float lerp(float, float, float)' conflicts with a previous declaration"),
        ("-rdc", "ptxas fatal   : Unresolved extern function '_Z1fi'"),
        ("-O2", "g++: error: /O2: linker input file not found: No such file or directory"),
        ("PYBIND11_MODULE", "LINK : error LNK2001: unresolved external symbol PyInit__C"),
        ("earlier in the log", "error: can't copy 'build/lib/a.so': doesn't exist or not a regular file"),
        (
            "build of ops",
            "ERROR: Could not build wheels for ops, which is required to install pyproject.toml-based projects",
        ),
        ("MSVC's", "nvcc fatal   : Don't know what to do with '/wd4819'"),
        ("m.def", "a.cpp:7:3: error: 'f' was not declared in this scope\n    7 |   m.def(\"f\", &f);"),
        ("build of ops", FAILED + "\nEncountered error while trying to install package.\n╰─> ops"),
        ("AT_DISPATCH", 'a.cu(7): error: "#" not expected here'),
        (
            "/utf-8",
            "a.cpp(1): warning C4819: The file contains a character\na.cpp(7): error C2143: syntax error: missing ';'",
        ),
        ("does not know", "a.cpp(7): error C2143: syntax error: missing ';'"),
        ("one type", 'a.cu(7): error: no instance of function template "at::ceil_div" matches the argument list'),
        ("rename", "a.h(7): error C2668: 'make_float3': ambiguous call to overloaded function"),
        ("faulthandler", "python setup.py egg_info did not run successfully.\n  exit code: -11"),
        ("TMPDIR", "a.cpp:7:3: fatal error: error writing to /tmp/a.s: 设备上没有空间"),
        ("TORCH_EXTENSIONS_DIR", "PermissionError: [Errno 13] Permission denied: '/tmp/torch_extensions/ops'"),
        ("memset", "a.cpp:7:3: error: variable-sized object may not be initialized"),
        ("backslash", "a.cu(7): error: unrecognized token\n  \\ ;\n  ^"),
        ("/Zc:__cplusplus", "a.h(4): error C2039: 'is_unsigned_v': is not a member of 'cutlass::platform'"),
        ("_ENABLE_EXTENDED", "You've instantiated std::aligned_storage<Len, Align> with an extended alignment"),
        ("two commands", "CMake Error: Unknown argument -j"),
        ("LongPaths", f"error: could not create 'build/bdist.win-amd64/{'a' * 120}': No such file or directory"),
        ("relative", "ValueError: path '/src/a.cpp' cannot be absolute"),
        ("chown", "/bin/sh: 1: cannot create build/a.o.warnings.txt: Permission denied"),
        ("chown", "ninja: error: stat(/src/a.cpp): Permission denied"),
        ("exist_ok", "running build_ext\nerror: [Errno 17] File exists: '/tmp/a.build-temp'"),
        ("x.is_cuda()", 'a.cu(7): error: expression must have class type but it has type "c10::ScalarType"'),
        ("z.real(x)", "a.cpp:7:3: error: lvalue required as left operand of assignment\n  z.real() = 1.;"),
        ("HALF_OPERATORS", 'error: more than one operator "==" matches these operands:\n"operator==(half, half)"'),
        ("CMP0146", 'CMake Error at a.cmake:1 (cuda_add_library):\n  Unknown CMake command "cuda_add_library".'),
        ("CMAKE_ARGS", "CMake Error at a.cmake:1 (message):\n  USE_CUBLAS is deprecated. Use USE_CUDA instead"),
    ],
    "arch-list-empty": [
        ("TORCH_CUDA_ARCH_LIST", "RuntimeError: No GPUs found. Please specify the target GPU architectures"),
        ("TORCH_CUDA_ARCH_LIST", "line 9, in _get_cuda_arch_flags\n    arch_list[-1] += '+PTX'"),
        ("TCNN_CUDA", "CMake Error at deps/tiny-cuda-nn/CMakeLists.txt:7 (list):\n  list GET given empty list"),
        ("CMAKE_CUDA_ARCHITECTURES", 'CMake Error in CMakeLists.txt:\n  CUDA_ARCHITECTURES is empty for target "a".'),
        ("=86", "CMake Error at CMakeLists.txt:9 (message):\n  You must set CMAKE_CUDA_ARCHITECTURES to e.g. '70'"),
    ],
    "driver-not-visible": [
        ("nvidia-smi", IN_SETUP + "    assert torch.cuda.is_available()\nAssertionError"),
        (
            "nvidia-smi",
            "No CUDA runtime is found, using CUDA_HOME='/opt/cuda'\n" + IN_SETUP + "OSError: Cuda is not available",
        ),
    ],
    "torch-cpu-only": [
        ("", "OSError: PyTorch CUDA is unavailable. tinycudann requires PyTorch with the CUDA backend."),
        (
            "CUDA build",
            "OSError: CUDA_HOME environment variable is not set.\nCuda compilation tools, release 12.6, V12.6.20",
        ),
        (
            "CUDA build",
            "    version.parse(torch.version.cuda)\n"
            "    match = self._regex.search(version)\nTypeError: expected string",
        ),
    ],
    "python-syntax-error": [
        ("python3", 'File "setup.py", line 9\n    print(1, file=f)\n                 ^\nSyntaxError: invalid syntax'),
    ],
    "jit-build-triggered": [
        ("DISABLE_JIT", "fatal error: tensorview/core/all.h: No such file or directory"),
        ("CUMM_DISABLE_JIT", "FAILED: [code=1] /e/site-packages/cumm/build/core_cc/a.o"),
    ],
    "conflicting-packages": [
        (
            "--force-reinstall",
            'File "/e/site-packages/torch/utils/a.py", line 1, in <module>\n'
            "    from torch._C import _f\nImportError: cannot import name '_f' from 'torch._C'",
        ),
    ],
    "torch-arch-missing": [
        (
            "newer torch",
            '    raise ValueError("Unknown CUDA arch ({}) or GPU not supported")\n'
            "ValueError: Unknown CUDA arch (8.9) or GPU not supported",
        ),
    ],
    "package-missing": [
        ("python3", 'File "setup.py", line 2, in <module>\nImportError: No module named torch'),
    ],
    "none": [
        ("", "make: *** [Makefile:7: train] Error 1"),
        ("", "FileNotFoundError: [Errno 2] No such file or directory: 'git'"),
        ("", "a.c:7:3: warning: implicit declaration of function 'f' [-Wimplicit-function-declaration]"),
        ("", 'File "train.py", line 9, in <module>\nRuntimeError: CUDA is not available'),
        ("", "is not compatible with the compiler Pytorch was built with for this platform, which is g++ on linux"),
        ("", 'a.cu(7): warning: calling a constexpr __host__ function("max") from a __device__ function'),
        ("", 'File "/src/models/build.py", line 9, in <module>\nValueError: CUDA is not available'),
        ("", "a.cpp(1): warning C4819: The file contains a character"),
    ],
}
CASES = [(cause, words, log) for cause, cases in KINDS.items() for words, log in cases]


@pytest.mark.parametrize("capture", ["plain", "flattened", "cut at 37", "json"])
def test_the_first_cause(explain, capture):
    assert misread(explain, CASES, capture) == []


def test_the_fix_fits(explain):
    assert without_their_words(explain, CASES) == []


@pytest.mark.parametrize(
    ("log", "words"),
    [
        ("a.cpp:7:3: 错误\uff1a\u2018AT_CHECK\u2019在此作用域中尚未声明", "TORCH_CHECK"),
        ("a.h:7:3: 错误\uff1a\u2018uintptr_t\u2019不是\u2018std\u2019的成员", "<cstdint>"),
        ("a.cpp:1:9: 致命错误\uff1aglm/glm.hpp\uff1a没有那个文件或目录", "libglm-dev"),
        ("a.cpp:1:9: schwerwiegender Fehler: cusparse.h: Datei oder Verzeichnis nicht gefunden", "libcusparse-dev"),
        ("a.c:8:10: fatal error: math.h: Nie ma takiego pliku ani katalogu", "build-essential"),
        ("a.cpp:7:3: erreur\u00a0: expected « ; »", "a.cpp:7:3"),
    ],
)
def test_gcc_in_other_languages(explain, log, words):
    assert words in text_of(explain(log)[0])
