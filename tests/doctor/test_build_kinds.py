"""`keel3d explain` on errors that it reads by form, owner or kind. The messages are the tools', the rest made up."""

import pytest
from captures import misread, without_their_words

IN_SETUP = 'File "/src/ops/setup.py", line 9, in <module>\n'
IN_CMAKE = "CMake Error at CMakeLists.txt:7 (message):\n  "

# Each case is the cause, words of the finding, and the log.

# Lines that are quoted with nothing round them.
FORMS = [
    ("build-failed", "a cast", 'error: no instance of overloaded function "pad" matches the argument list'),
    ("build-failed", "Declare", 'error : identifier "depth" is undefined'),
    ("build-failed", "does not know", "error C2059: syntax error: ')'"),
    ("build-failed", "does not know", "/usr/bin/ld: final link failed: bad value"),
    ("build-failed", "does not hold", "FAILED: build/temp.linux-x86_64-3.8/a.o"),
    (
        "build-failed",
        "does not hold",
        'CUDA 11.6.targets(7,9): error MSB3721: The command "nvcc.exe -c a.cu" exited with code 2.',
    ),
    (
        "build-failed",
        "does not hold",
        "ERROR: Failed to build installable wheels for some pyproject.toml based projects",
    ),
    ("build-failed", "signature", "Undefined symbols for architecture arm64:"),
    ("toolkit-incomplete", "cuda-nvtx-dev", "make: *** No rule to make target '/opt/cuda/lib64/libnvToolsExt.so'"),
    ("build-failed", "setup() once", "ERROR: More than one .egg-info directory found in /tmp/pip-egg-info"),
    (
        "dependency-version-mismatch",
        "conda-forge",
        "PackagesNotFoundError: The following packages are not available from current channels:\n\n  - pytorch3d",
    ),
    ("toolkit-incomplete", "libcusolver-dev", "cusolverDn.h: No such file or directory"),
    ("toolkit-incomplete", "cuda-cudart-dev", "cannot find -lcudart"),
    ("build-dependency-missing", "libgl1-mesa-dev", "Could NOT find OpenGL (missing: OPENGL_opengl_LIBRARY)"),
    (
        "host-compiler-unsupported",
        "MSVC",
        'Compiling the CUDA compiler identification source file "CMakeCUDACompilerId.cu" failed.',
    ),
    (
        "extension-not-built",
        "pytorch3d",
        "ERROR: Could not find a version that satisfies the requirement pytorch3d (from versions: none)",
    ),
    ("extension-not-built", "", "ModuleNotFoundError: No module named 'cpp_wrappers.neighbors.radius'"),
    ("build-failed", "does not hold", 'Setting up TensorFlow plugin "bias.cu": Preprocessing... Compiling... Failed!'),
]
# What the shell says of a build's programs and scripts.
PROGRAMS = [
    ("build-tool-missing", "python3", "./make.sh: 3: python: not found"),
    (
        "build-tool-missing",
        "Git Bash",
        "C:\\ops>sh make.sh\n'sh' is not recognized as an internal or external command,",
    ),
    ("build-tool-missing", "Install make,", "'make' is not recognized as an internal or external command,"),
    (
        "build-tool-missing",
        "build-essential",
        "CalledProcessError: Command '['g++', '-v']' returned non-zero exit status 1.",
    ),
    ("build-tool-missing", "binutils", "/usr/bin/ld: cannot find crti.o: No such file or directory"),
    ("toolkit-missing", "devel", "CalledProcessError: Command '['which', 'nvcc']' returned non-zero exit status 1."),
    ("build-out-of-memory", "MAX_JOBS", "Building extension module ops...\nKilled"),
    ("build-out-of-memory", "-j1", "make[2]: *** [CMakeFiles/ops.dir/a.cu.o] Error 137"),
    ("build-dependency-missing", "mend that path", "build.sh: line 4: cd: /ops: No such file or directory"),
    ("build-dependency-missing", "folder", "python: can't open file 'setup.py': [Errno 2] No such file or directory"),
    ("build-dependency-missing", "https://", "fatal: No url found for submodule path 'third_party/glm' in .gitmodules"),
    ("build-failed", "chmod", "bash: ./make.sh: Permission denied"),
    ("build-failed", "['ninja', '-v']", "Using envvar MAX_JOBS (1) as the number of workers...\n1.10.2"),
    ("build-tool-missing", "Install the program", "build.sh: line 21: parallel: command not found"),
    ("toolkit-missing", "colon", "[1/2] :/usr/local/cuda/bin/nvcc -c a.cu"),
]
# By whose header the error is in, or whose names it holds.
OWNERS = [
    ("torch-api-removed", "fork", "error: invalid use of incomplete type 'class at::Tensor'"),
    (
        "torch-api-removed",
        "README",
        'a.cu(7): error: no operator "=" matches these operands\n  operand types are: at::Tensor = int',
    ),
    (
        "torch-api-removed",
        "README",
        "a.cpp:7:3: error: expected ';'\na.cpp:9:3: error: 'at::Tensor::f()' is private within this context",
    ),
    ("torch-api-removed", "cudaDeviceGetAttribute", 'a.cu(7): error: class "cudaDeviceProp" has no member "clockRate"'),
    (
        "cuda-version-mismatch",
        "CUB_HOME",
        'a.cu(7): error: no instance of overloaded function "cub::DeviceScan::Sum" matches the argument list',
    ),
    (
        "cuda-version-mismatch",
        "toolkit's own",
        "/opt/cuda/include/cuda/std/detail/type_traits(7): error: expected a type",
    ),
    (
        "cuda-version-mismatch",
        "torch's own",
        "/e/torch/include/ATen/cuda/Exceptions.h(7): error C2373: 'cusparseGetErrorString': redefinition",
    ),
    ("cuda-version-mismatch", "LIBRARY_PATH", "a.o: undefined reference to `cudaGraphExecUpdate'"),
    (
        "host-compiler-unsupported",
        "Apple's SDK",
        "/Library/SDKs/MacOSX.sdk/usr/include/c++/v1/cmath:7:3: error: expected unqualified-id",
    ),
    (
        "host-compiler-unsupported",
        "MSVC's own",
        'C:\\Windows Kits\\10\\include\\10.0.1\\um\\winnt.h(7): error: expected a ")"',
    ),
    ("host-compiler-unsupported", "system's own", "/usr/include/linux/types.h:7:3: error: expected initializer"),
    (
        "dependency-version-mismatch",
        "Manifold",
        "a.cpp:7:3: error: 'class ceres::Problem' has no member named 'SetParameterization'",
    ),
    ("dependency-version-mismatch", "Vulkan SDK", 'error: identifier "VkWidgetEXT" is undefined'),
    ("dependency-version-mismatch", "GLM", '/src/third_party/glm/detail/a.inl(7): error: expected a ";"'),
    ("dependency-version-mismatch", "CGAL", "error: template argument 1 is invalid\n  7 | CGAL::spacing<Tag>(points);"),
    ("dependency-version-mismatch", "conda", "/usr/lib/libgdal.so.26: undefined reference to `TIFFOpen@LIBTIFF_4.0'"),
    ("python-abi-mismatch", "cythonize", "a.c:7:3: error: too many arguments to function 'PyCode_New'"),
    ("numpy-abi-mismatch", "numpy<2", "a.cpp:7:3: error: 'NPY_IN_ARRAY' was not declared in this scope"),
    ("source-missing-include", "<deque>", "a.cpp:7:3: error: 'deque' in namespace 'std' does not name a template type"),
    (
        "source-missing-include",
        "<sstream>",
        "a.cpp:7:3: error: aggregate 'std::stringstream s' has incomplete type and cannot be defined",
    ),
    ("cxx-standard-too-old", "c++17", 'a.cu(7): error: namespace "std" has no member "is_integral_v"'),
    ("build-dependency-missing", "OpenCV", "a.o: undefined reference to `cv::imread(cv::String const&, int)'"),
    (
        "build-dependency-missing",
        "get_compile_flags",
        "a.cc:1:9: fatal error: tensorflow/core/framework/op.h: No such file or directory",
    ),
    ("build-dependency-missing", "OptiX SDK", "a.cu:1:9: fatal error: optix.h: No such file or directory"),
    ("torch-version-mismatch", "libtorch", "a.o: undefined reference to `c10::detail::torchCheckFail(char const*)'"),
    (
        "build-failed",
        "Add its source",
        "/usr/bin/ld: ../lib/libmap.so: undefined reference to `grid::World::insert(int)'",
    ),
    (
        "host-compiler-unsupported",
        "torch's own headers",
        "/e/torch/utils/ffi/../../lib/include/THC/a.h:24:5: error: unknown type name 'half'",
    ),
]
# By the kind of thing that a compiler says.
CODE = [
    (
        "cxx-standard-too-old",
        "c++20",
        "torch/include/c10/core/State.h(89): error: data member initializer is not allowed",
    ),
    (
        "build-failed",
        "int64_t",
        "a.cpp(9): error C2664: 'f': cannot convert argument 1 from 'std::array<long,3>' to 'c10::IntArrayRef'",
    ),
    (
        "source-missing-include",
        "before the ::",
        'nms.cu(90): error: name followed by "::" must be a class or namespace name',
    ),
    (
        "build-dependency-missing",
        "needs ../a.cuh",
        "a.cu(7): fatal error C1083: \ufffd: \ufffd../a.cuh\ufffd: No such file",
    ),
    (
        "build-dependency-missing",
        "2.1.2",
        "torch/include/pybind11/eigen.h:12:10: fatal error: eigen/matrix.h: No such file",
    ),
    ("build-dependency-missing", "libnccl-dev", "a.cpp:1:10: fatal error: nccl.h: No such file or directory"),
    ("build-failed", "core.symlinks", "a.h:1:1: error: expected unqualified-id before '.' token"),
    (
        "toolkit-arch-unsupported",
        "TORCH_CUDA_ARCH_LIST",
        'a.cu(7): error: static assertion failed with "MIN_GPU_ARCH=75 must bound __CUDA_ARCH__"',
    ),
    ("build-failed", "std::shuffle", "a.cpp:7:3: error: ISO C++17 does not allow dynamic exception specifications"),
    ("cxx-standard-too-old", "CMAKE_CXX_STANDARD", 'a.h(7): error: "constexpr" is not valid here'),
    ("host-compiler-unsupported", "g++-9", 'a.h:7:3: error: #error "Unsupported compiler"'),
    ("cuda-version-mismatch", "newer toolkit", 'a.cu(7): error: identifier "__syncwarp" is undefined'),
    ("cuda-version-mismatch", "intrinsic", 'a.cu(7): error: identifier "__widget_rn" is undefined'),
    ("torch-api-removed", "README", 'a.h:7:3: error: #error "This needs a newer ATen"'),
    (
        "dependency-version-mismatch",
        "protoc",
        "a.pb.h:7:3: error: #error This file was generated by an older version of protoc",
    ),
    ("torch-api-removed", "cudaTextureObject_t", 'a.cu(7): error: identifier "texture" is undefined'),
    (
        "python-abi-mismatch",
        "Py_SET_SIZE",
        "a.c:7:3: error: lvalue required as left operand of assignment\n  Py_SIZE(list) = n;",
    ),
    ("source-missing-include", "<unistd.h>", "a.cpp:7:3: error: 'usleep' was not declared in this scope"),
    ("source-missing-include", "std::", "a.cpp:7:3: error: 'cout' was not declared in this scope"),
    ("build-failed", "_MSC_VER", "a.cpp(7): error C2065: '__restrict__': undeclared identifier"),
    (
        "build-failed",
        "static_cast",
        'a.cu(7): error: ambiguous "?" operation: second operand of type "c10::Half" can be converted',
    ),
    (
        "build-failed",
        "__host__ __device__",
        'a.cu(7): error: calling a __host__ function("size") from a __global__ function("k")',
    ),
    (
        "build-failed",
        "int64_t",
        'a.cu(7): error: argument of type "long *" is incompatible with parameter of type "int64_t *"',
    ),
    ("build-failed", "rename", "a.h(7): error C2169: 'log2': intrinsic function, cannot be defined"),
    ("build-failed", "namespace", "a.cpp:7:3: error: call of overloaded 'clamp(int)' is ambiguous"),
    ("build-failed", "ASCII", "a.cpp:7:3: error: stray '@' in program"),
    ("build-failed", "-fpermissive", "a.cpp:7:3: error: extra qualification 'Grid::' on member 'size' [-fpermissive]"),
    ("build-failed", "-x cu", "a.cpp:7:3: error: expected primary-expression before '<' token\n  fill<<<1, 1>>>(x);"),
    ("torch-api-removed", "data<T>", "a.cu(7): error: type name is not allowed"),
    ("torch-api-removed", "IntArrayRef", "a.cpp:7:3: error: 'IntList' was not declared in this scope"),
    (
        "build-failed",
        "gpuAtomicAdd",
        'a.cu(7): error: no instance of overloaded function "atomicAdd" matches the argument list',
    ),
    (
        "build-failed",
        "-rdc=true",
        "a.cu(7): error: kernel launch from __global__ functions requires separate compilation mode",
    ),
    ("build-failed", "on purpose", "lib/Solver.h:34:2: error: #error This module has nothing to offer in this mode"),
]
# The same for CMake.
CMAKE = [
    ("cuda-version-mismatch", "CUDACXX", IN_CMAKE + "PyTorch requires CUDA 10.2 or above."),
    (
        "toolkit-missing",
        "CUDACXX",
        IN_CMAKE + "The CMAKE_CUDA_COMPILER: /opt/bin/nvcc is not a full path to an existing compiler tool.",
    ),
    ("build-tool-missing", "build-essential", "CMake Error: Could not create named generator Visual Studio 17 2022"),
    ("build-tool-missing", "Upgrade CMake", IN_CMAKE + 'Unknown CMake command "add_compile_definitions".'),
    ("build-tool-missing", "Windows SDK", "cmake.exe -E vs_link_exe --rc=rc --mt=CMAKE_MT-NOTFOUND --manifests"),
    ("build-failed", "cmake<4", IN_CMAKE + "Policy CMP0054 may not be set to OLD behavior"),
    ("build-dependency-missing", "proxy", IN_CMAKE + "Each download failed!"),
    ("toolkit-incomplete", "CUDAToolkit", IN_CMAKE + 'Target "a" links to: CUDA::cublas but the target was not found.'),
    (
        "toolkit-arch-unsupported",
        "TORCH_CUDA_ARCH_LIST",
        IN_CMAKE + "Unknown CUDA Architecture Name 9.0a in CUDA_SELECT_NVCC_ARCH_FLAGS",
    ),
    ("build-dependency-missing", "python3-dev", IN_CMAKE + "Python config failure:"),
    (
        "dependency-version-mismatch",
        "find_package",
        IN_CMAKE + 'Could NOT find Boost: Found unsuitable version "1.58", but required is at least "1.65"',
    ),
    (
        "cuda-version-mismatch",
        "CUDA_TOOLKIT_ROOT_DIR",
        IN_CMAKE + 'Could NOT find CUDA: Found unsuitable version "10.1", but required is at least "11.0"',
    ),
    ("build-dependency-missing", "git clone", IN_CMAKE + "include could not find requested file: cmake/a.cmake"),
    ("build-dependency-missing", "CMAKE_PREFIX_PATH", IN_CMAKE + "OpenCV > 2.4.3 not found."),
    ("build-dependency-missing", "libomp-dev", IN_CMAKE + "Could NOT find OpenMP_C (missing: OpenMP_C_FLAGS)"),
    ("build-dependency-missing", "libegl", IN_CMAKE + "Could NOT find OpenGL (missing: EGL)"),
]
# The same for linkers, make and the others.
TOOLS = [
    ("build-dependency-missing", "libnvshmem_host.so.3", "/usr/bin/ld: cannot find -l:libnvshmem_host.so"),
    (
        "build-dependency-missing",
        "-lpthread",
        "/lib/libpthread.so.0: error adding symbols: DSO missing from command line",
    ),
    (
        "build-dependency-missing",
        "symlink",
        "/usr/bin/ld:lib/liba.so: file format not recognized; treating as linker script",
    ),
    ("build-dependency-missing", "libwidget3.so", "/usr/bin/ld: cannot find -lwidget"),
    ("build-dependency-missing", "-fopenmp", "a.o: undefined reference to `omp_get_thread_num'"),
    ("build-dependency-missing", "lib64", "/usr/bin/ld: skipping incompatible /opt/lib/liba.so when searching for -la"),
    ("build-dependency-missing", "Makefile", "make: *** No rule to make target 'src/a.cu', needed by 'a.o'.  Stop."),
    ("build-dependency-missing", "PKG_CONFIG_PATH", "Package opencv was not found in the pkg-config search path."),
    ("dependency-version-mismatch", "cython<3", "a.pyx:7:3: 'int_t' is not a type identifier"),
    ("toolkit-arch-unsupported", "native", "nvcc fatal   : Unsupported gpu architecture 'compute_native'"),
    (
        "host-compiler-unsupported",
        "Visual Studio 2019",
        "nvcc fatal   : nvcc cannot find a supported version of Microsoft Visual Studio.",
    ),
    ("host-compiler-unsupported", "binutils", "/tmp/a.s:7: Error: no such instruction: `vfmadd312ss %xmm1'"),
    ("host-compiler-unsupported", "newer GCC", "cc1plus: error: bad value ('tigerlake') for '-march=' switch"),
    ("cuda-version-mismatch", "nvcc --version", "nvcc fatal   : Unknown option '--split-compile'"),
    ("stale-build", "torch_extensions", "a.obj : fatal error LNK1136: invalid or corrupt file"),
    ("build-tool-missing", "gfortran", "configure: error: no acceptable C compiler found in $PATH"),
    ("build-tool-missing", "retarget", "error MSB8036: The Windows SDK version 10.0.17763.0 was not found."),
    (
        "build-tool-missing",
        "Upgrade ninja",
        "ninja: fatal: ninja version (1.5.1) incompatible with build file ninja_required_version",
    ),
    ("toolkit-incomplete", "MSBuildExtensions", 'error MSB4019: The imported project "CUDA 11.3.props" was not found.'),
    ("toolkit-missing", "CUDA_PATH", "error : The CUDA Toolkit v11.6 directory '' does not exist."),
    ("build-failed", "/bigobj", "a.cpp : fatal error C1128: number of sections exceeded object file format limit"),
    ("build-failed", "-rdc=true", "nvlink error   : Undefined reference to '_Z1fi' in 'a.o'"),
    ("build-failed", "Release", "a.obj : error LNK2038: mismatch detected for '_ITERATOR_DEBUG_LEVEL'"),
    ("build-failed", "run cmake", "make: *** No targets specified and no makefile found.  Stop."),
    ("build-failed", "tab", "Makefile:12: *** missing separator.  Stop."),
    ("build-failed", "use_ninja", "ninja: error: build.ninja:24: expected build command name"),
    ("build-failed", "build_ext", "error: no commands supplied"),
    (
        "build-failed",
        "Import setuptools",
        "error: each element of 'ext_modules' option must be an Extension instance or 2-tuple",
    ),
]
# The same for exceptions.
PYTHON = [
    ("setuptools-too-new", "<60", "ImportError: cannot import name '_nt_quote_args' from 'distutils.spawn'"),
    ("build-tool-missing", "CXX", "  compiler = self.compiler.compiler_cxx[0]\nIndexError: list index out of range"),
    ("build-failed", "sm_90a", IN_SETUP + "  build()\nValueError: invalid literal for int() with base 10: '90a'"),
    ("build-isolation-hides-torch", "", "RuntimeError: This package needs Torch to build."),
    ("build-failed", "PRETEND_VERSION", "LookupError: setuptools-scm was unable to detect version for /src/ops."),
    ("dependency-version-mismatch", "", "ImportError: Cannot import `packaging.licenses`."),
    ("torch-cpu-only", "", IN_SETUP + "  self._regex.search(version)\nTypeError: expected string or bytes-like object"),
    (
        "extension-not-built",
        "TORCH_EXTENSIONS_DIR",
        'Setting up PyTorch plugin "bias_act_plugin"... Failed!\nFile "/lib/imp.py", line 296, in find_module\n'
        "ImportError: No module named 'bias_act_plugin'",
    ),
    (
        "stale-build",
        "`lock`",
        'File "/e/torch/utils/file_baton.py", line 9, in wait\n  time.sleep(self.wait_seconds)\nKeyboardInterrupt',
    ),
    (
        "build-tool-missing",
        "PATH",
        IN_SETUP
        + "  check_call(['cmake', '.'])\nFileNotFoundError: [WinError 2] The system cannot find the file specified",
    ),
    (
        "torch-cpu-only",
        "CUDA",
        IN_SETUP + "  torch.version.cuda.split(\".\")\nAttributeError: 'NoneType' object has no attribute 'split'",
    ),
    ("toolkit-missing", "CUDA_HOME", IN_SETUP + "  assert CUDA_HOME is not None\nAssertionError"),
    (
        "driver-not-visible",
        "FORCE_CUDA",
        IN_SETUP + "  torch.cuda.get_device_capability(0)\nAssertionError: Invalid device id",
    ),
    (
        "build-failed",
        "VSLANG",
        "File \"/e/torch/utils/cpp_extension.py\", line 9, in f\nUnicodeDecodeError: 'utf-8' codec can't decode",
    ),
    (
        "build-dependency-missing",
        "proxy",
        IN_SETUP + "urllib.error.URLError: <urlopen error [Errno 110] Connection timed out>",
    ),
    (
        "torch-api-removed",
        "Upgrade the package",
        "TypeError: _jit_compile() missing 1 required positional argument: 'with_sycl'",
    ),
    (
        "python-abi-mismatch",
        "README",
        IN_SETUP + "AttributeError: module 'configparser' has no attribute 'SafeConfigParser'",
    ),
    ("python-abi-mismatch", "3.11", IN_SETUP + "ModuleNotFoundError: No module named 'imp'"),
    (
        "dependency-version-mismatch",
        "downgrade",
        "error: numpy 2.0.0 is installed but numpy<1.20 is required by {'numba'}",
    ),
    ("build-failed", "chown", IN_SETUP + "PermissionError: [Errno 13] Permission denied: 'ops/version.py'"),
    ("build-failed", "TMPDIR", IN_SETUP + "OSError: [Errno 28] No space left on device"),
    (
        "build-failed",
        "short path",
        IN_SETUP + "FileNotFoundError: [WinError 206] The filename or extension is too long",
    ),
    ("setuptools-too-new", "setuptools<60", IN_SETUP + "ImportError: cannot import name 'Feature' from 'setuptools'"),
    ("setuptools-too-new", "setuptools<72", "ModuleNotFoundError: No module named 'setuptools.command.test'"),
    (
        "build-dependency-missing",
        "git clone",
        IN_SETUP + "FileNotFoundError: [Errno 2] No such file or directory: 'src/version.py'",
    ),
    (
        "build-failed",
        "both keys",
        "File \"/e/torch/utils/cpp_extension.py\", line 9, in f\n  cflags = cflags['nvcc']\nKeyError: 'nvcc'",
    ),
    ("build-failed", "WSL", IN_SETUP + "RuntimeError: Windows is currently not supported"),
    ("build-failed", "Drop that option", "usage: setup.py [global_opts] cmd1\nerror: option --blas not recognized"),
    (
        "build-failed",
        "plain version",
        IN_SETUP + "CalledProcessError: Command '['git', 'rev-parse', 'HEAD']' returned non-zero exit status 128.",
    ),
    (
        "build-failed",
        "--user",
        "running install_egg_info\nerror: [Errno 13] Permission denied: '/usr/lib/python3/ops.egg-info'",
    ),
    (
        "build-dependency-missing",
        "Install colorama first",
        "Couldn't find index page for 'colorama' (maybe misspelled?)",
    ),
    (
        "build-dependency-missing",
        "Install setuptools",
        "ERROR: Can not execute `setup.py` since setuptools is not available in the build environment.",
    ),
    ("torch-cpu-only", "torch", "OSError: Unknown compute capability. Ensure PyTorch with CUDA support is installed."),
    ("build-tool-missing", "cannot start", "running build\nerror: [Errno 2] No such file or directory"),
]
# Modules with plain names, which only their importers show to be compiled.
MODULES = [
    (
        "extension-not-built",
        "build_ext --inplace",
        "File \"/src/ops_warp/functions/f.py\", line 3, in <module>\nModuleNotFoundError: No module named 'Warp'",
    ),
    (
        "extension-not-built",
        "never built",
        "File \"/e/site-packages/icp/__init__.py\", line 1, in <module>\nNo module named 'icp.icp'",
    ),
    (
        "extension-not-built",
        "build_ext --inplace",
        "File \"/src/utils/render.py\", line 3, in <module>\nImportError: cannot import name 'mesh_cython'",
    ),
    ("extension-not-built", "SoftRas", "ModuleNotFoundError: No module named 'soft_renderer.cuda.load_textures'"),
]
# None of these is of a build.
LOOK_ALIKES = [
    ("none", "", "train.py: error: expected one argument"),
    ("none", "", "PackagesNotFoundError: The following packages are not available from current channels:\n - pandas"),
    ("none", "", "train.sh: line 3: python: command not found"),
    ("none", "", "Loading extension module ops...\nKilled"),
    ("none", "", "epoch 3\nKilled"),
    ("none", "", "reprojection error: mean 0.3 | 12 | ok"),
    ("none", "", '0(38) : error C1008: undefined variable "colour"'),
    ("none", "", "cv2.error: OpenCV(4.5.1) /io/color.cpp:182: error: (-215:Assertion failed) !_src.empty()"),
    ("none", "", "TypeError: argument of type 'NoneType' is not iterable"),
    ("none", "", "make: *** [Makefile:3: all] Error 1"),
    ("none", "", "/usr/bin/ld: warning: -z norelro ignored"),
    ("none", "", "a.cpp:7:3: warning: 'n' was not declared in this scope"),
    (
        "none",
        "",
        "Finished processing dependencies for ops==1.0\nFile \"train.py\", line 3, in <module>\nKeyError: 'boxes'",
    ),
    ("none", "", "ModuleNotFoundError: No module named 'cpp_demangle'"),
    ("none", "", '"Can not execute `setup.py` since setuptools is not available in "\n"the build environment.")'),
    ("none", "", "File \"/src/ops/boxes/f.py\", line 3, in <module>\nModuleNotFoundError: No module named 'shapely'"),
    ("none", "", "train.sh: line 3: parallel: command not found"),
    ("none", "", "loading data\nerror: [Errno 13] Permission denied: 'a.txt'"),
    ("none", "", "ModuleNotFoundError: No module named 'numba.cuda.simulator'"),
]
CASES = FORMS + PROGRAMS + OWNERS + CODE + CMAKE + TOOLS + PYTHON + MODULES + LOOK_ALIKES


@pytest.mark.parametrize("capture", ["plain", "flattened", "cut at 37", "json"])
def test_the_first_cause(explain, capture):
    assert misread(explain, CASES, capture) == []


def test_the_fix_fits(explain):
    assert without_their_words(explain, CASES) == []


def test_a_known_error_goes_before_a_guess(explain):
    log = "a.cpp:7:3: error: redefinition of 'int f()'\n" + "compiling\n" * 20
    log += "b.cpp:1:9: fatal error: glm/glm.hpp: No such file or directory"
    assert [finding["cause"] for finding in explain(log)] == ["build-dependency-missing", "build-failed"]
