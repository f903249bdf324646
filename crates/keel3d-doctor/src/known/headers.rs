//! Who provides a header, or a library that a build links.

use super::{CUDA_13, Release};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Provider {
    Torch,
    /// The toolkit, by the name of NVIDIA's and conda-forge's package for that part.
    Toolkit(&'static str),
    /// The toolkit, from this release on.
    NewerToolkit(Release),
    /// The toolkit before this release, and what to do about the include.
    OlderToolkit(Release, &'static str),
    /// The compiler's own installation.
    Compiler,
    /// A package of Debian and Ubuntu, and one of conda-forge.
    System(&'static str, &'static str),
    /// Any system but Windows.
    Unix,
    /// A compiler for x86.
    X86,
    /// A package on PyPI.
    Python(&'static str),
    /// A package of ROS.
    Ros,
}

use Provider::*;

/// By the start of the header's name as it is included, in lower case. The first row that fits counts.
#[rustfmt::skip]
const HEADERS: &[(&str, Provider)] = &[
    ("thc/ th/ thcunn/ aten/ c10/ c10d/ torch/ caffe2/ thc.h th.h", Torch),
    ("cooperative_groups/", NewerToolkit(Release(11, 0))),
    ("cuda_fp8", NewerToolkit(Release(11, 8))),
    ("cuda_fp4 cuda_fp6", NewerToolkit(Release(12, 8))),
    ("cub/iterator/constant_input_", OlderToolkit(CUDA_13, "include <thrust/iterator/constant_iterator.h>, and use thrust::constant_iterator")),
    ("cub/iterator/counting_input_", OlderToolkit(CUDA_13, "include <thrust/iterator/counting_iterator.h>, and use thrust::counting_iterator")),
    ("cub/iterator/discard_output_", OlderToolkit(CUDA_13, "include <thrust/iterator/discard_iterator.h>, and use thrust::discard_iterator")),
    ("cub/iterator/transform_input_", OlderToolkit(CUDA_13, "include <thrust/iterator/transform_iterator.h>, and use thrust::transform_iterator")),
    ("cub/grid/grid_barrier", OlderToolkit(CUDA_13, "include <cooperative_groups.h>, and use this_grid().sync()")),
    ("cub/device/device_spmv", OlderToolkit(CUDA_13, "include <cusparse.h>, and use cusparseSpMV")),
    ("thrust/optional.h", OlderToolkit(CUDA_13, "include <cuda/std/optional>, and use cuda::std::optional")),
    ("thrust/limits.h", OlderToolkit(CUDA_13, "include <cuda/std/limits>, and use cuda::std::numeric_limits")),
    ("thrust/async/ thrust/future.h thrust/event.h", OlderToolkit(CUDA_13, "call the plain algorithms with thrust::cuda::par_nosync")),
    (
        "texture_fetch_functions.h surface_functions.h cuda_texture_types.h cuda_surface_types.h",
        OlderToolkit(CUDA_13, "include <cuda_runtime.h>"),
    ),
    ("cudnn", Toolkit("cudnn")),
    ("nccl.h", System("libnccl-dev", "nccl")),
    ("cusparse", Toolkit("libcusparse-dev")),
    ("cublas", Toolkit("libcublas-dev")),
    ("cusolver", Toolkit("libcusolver-dev")),
    ("curand", Toolkit("libcurand-dev")),
    ("cufft", Toolkit("libcufft-dev")),
    ("npp", Toolkit("libnpp-dev")),
    ("nvjpeg", Toolkit("libnvjpeg-dev")),
    ("nvrtc", Toolkit("cuda-nvrtc-dev")),
    ("nvtx3/ nvtoolsext", Toolkit("cuda-nvtx-dev")),
    ("cupti", Toolkit("cuda-cupti-dev")),
    ("cufile", Toolkit("libcufile-dev")),
    ("nvml.h", Toolkit("cuda-nvml-dev")),
    ("cuda_profiler_api cudaprofiler", Toolkit("cuda-profiler-api")),
    ("thrust/ cub/ nv/target cuda/std/ cuda/atomic cuda/functional", Toolkit("cuda-cccl")),
    ("crt/", Toolkit("cuda-nvcc")),
    (
        "cuda.h cuda_runtime cuda_fp cuda_bf16 cuda_gl_ cooperative_groups device_launch_ driver_types vector_types \
         cucomplex.h mma.h",
        Toolkit("cuda-cudart-dev"),
    ),
    ("unistd.h sys/time.h sys/mman.h sys/resource.h pthread.h dlfcn.h dirent.h getopt.h", Unix),
    ("assert.h math.h string.h stdint.h windows.h vcruntime.h crtdbg.h winapifamily.h", Compiler),
    ("stddef.h stdio.h stdlib.h corecrt.h crtdefs.h basetsd.h io.h bits/ limits.h", Compiler),
    ("python.h pyconfig.h", System("python3-dev, of this Python's version", "python")),
    ("crypt.h", System("libcrypt-dev", "libxcrypt")),
    ("google/dense_hash google/sparse sparsehash/", System("libsparsehash-dev", "sparsehash")),
    ("glm/", System("libglm-dev", "glm")),
    ("eigen/ eigen3/ unsupported/eigen", System("libeigen3-dev", "eigen")),
    ("egl/", System("libegl1-mesa-dev", "libegl-devel")),
    ("gl/glew", System("libglew-dev", "glew")),
    ("gl/glu.h", System("libglu1-mesa-dev", "libglu")),
    ("gl/glut gl/freeglut", System("freeglut3-dev", "freeglut")),
    ("gl/osmesa", System("libosmesa6-dev", "mesalib")),
    ("gl/ khr/", System("libgl1-mesa-dev", "libgl-devel")),
    ("glfw/", System("libglfw3-dev", "glfw")),
    ("x11/", System("xorg-dev", "xorg-libx11")),
    ("cblas.h openblas", System("libopenblas-dev", "openblas")),
    ("lapacke.h", System("liblapacke-dev", "liblapacke")),
    ("mkl.h mkl_", System("libmkl-dev", "mkl-devel")),
    ("boost/", System("libboost-all-dev", "libboost-devel")),
    ("opencv2/xfeatures2d opencv2/ximgproc opencv2/aruco opencv2/viz", System("libopencv-contrib-dev", "libopencv")),
    ("opencv2/ opencv/", System("libopencv-dev", "libopencv")),
    ("cgal/", System("libcgal-dev", "cgal-cpp")),
    ("gmp.h", System("libgmp-dev", "gmp")),
    ("mpfr.h", System("libmpfr-dev", "mpfr")),
    ("ceres/", System("libceres-dev", "ceres-solver")),
    ("glog/", System("libgoogle-glog-dev", "glog")),
    ("tbb/", System("libtbb-dev", "tbb-devel")),
    ("omp.h", System("libomp-dev", "llvm-openmp")),
    ("mpi.h", System("libopenmpi-dev", "openmpi")),
    ("zlib.h", System("zlib1g-dev", "zlib")),
    ("png.h", System("libpng-dev", "libpng")),
    ("jpeglib.h", System("libjpeg-dev", "libjpeg-turbo")),
    ("openexr/ imath imf iex", System("libopenexr-dev", "openexr")),
    ("fmt/", System("libfmt-dev", "fmt")),
    ("gflags/", System("libgflags-dev", "gflags")),
    ("yaml-cpp/", System("libyaml-cpp-dev", "yaml-cpp")),
    ("pcl/", System("libpcl-dev", "pcl")),
    ("flann/", System("libflann-dev", "flann")),
    ("nanoflann", System("libnanoflann-dev", "nanoflann")),
    ("cholmod suitesparse", System("libsuitesparse-dev", "suitesparse")),
    ("hdf5", System("libhdf5-dev", "hdf5")),
    ("embree", System("libembree-dev", "embree")),
    ("vulkan/", System("libvulkan-dev", "vulkan-headers")),
    ("google/protobuf/", System("libprotobuf-dev", "libprotobuf")),
    ("libavcodec/ libavformat/ libavutil/", System("libavformat-dev", "ffmpeg")),
    ("libaio.h", System("libaio-dev", "libaio")),
    ("numa.h numaif.h", System("libnuma-dev", "libnuma")),
    ("infiniband/", System("libibverbs-dev", "rdma-core")),
    ("lmdb.h", System("liblmdb-dev", "lmdb")),
    ("leveldb/", System("libleveldb-dev", "leveldb")),
    ("sqlite3.h", System("libsqlite3-dev", "sqlite")),
    ("lz4", System("liblz4-dev", "lz4-c")),
    ("zstd.h", System("libzstd-dev", "zstd")),
    ("tiff", System("libtiff-dev", "libtiff")),
    ("freeimage.h", System("libfreeimage-dev", "freeimage")),
    ("ft2build.h freetype", System("libfreetype-dev", "freetype")),
    ("assimp/", System("libassimp-dev", "assimp")),
    ("libqhull qhull", System("libqhull-dev", "qhull")),
    ("octomap/", System("liboctomap-dev", "octomap")),
    ("metis.h", System("libmetis-dev", "metis")),
    ("fftw3", System("libfftw3-dev", "fftw")),
    ("gsl/gsl_", System("libgsl-dev", "gsl")),
    ("geos_c.h", System("libgeos-dev", "geos")),
    ("sdl", System("libsdl2-dev", "sdl2")),
    ("libusb", System("libusb-1.0-0-dev", "libusb")),
    ("openssl/", System("libssl-dev", "openssl")),
    ("curl/", System("libcurl4-openssl-dev", "libcurl")),
    ("ffi.h", System("libffi-dev", "libffi")),
    ("immintrin xmmintrin emmintrin smmintrin pmmintrin nmmintrin x86intrin cpuid.h", X86),
    ("numpy/", Python("numpy")),
    ("pybind11/", Python("pybind11")),
];

/// The headers of C++14, which every compiler has. They go by their whole names, which are common words.
const STANDARD: &str = "algorithm array atomic bitset cassert cctype cerrno cfenv cfloat chrono cinttypes ciso646 climits \
    clocale cmath complex condition_variable csetjmp csignal cstdarg cstddef cstdint cstdio cstdlib cstring ctime cwchar \
    deque exception forward_list fstream functional future initializer_list iomanip ios iosfwd iostream istream iterator \
    limits list locale map memory mutex new numeric ostream queue random ratio regex set shared_mutex sstream stack \
    stdexcept streambuf string system_error thread tuple type_traits typeindex typeinfo unordered_map unordered_set \
    utility valarray vector";

/// By the library's whole name after `-l`, or CMake's for it, in lower case.
#[rustfmt::skip]
const LIBRARIES: &[(&str, Provider)] = &[
    ("c10 c10_cuda torch torch_cpu torch_cuda torch_cuda_cu torch_cuda_cpp torch_python", Torch),
    ("cuda", Toolkit("cuda-driver-dev")),
    ("cudart cudart_static cudadevrt", Toolkit("cuda-cudart-dev")),
    ("stdc++ c++ c m pthread system kernel32 msvcprt msvcrt libcmt ucrt", Compiler),
    ("gl opengl", System("libgl1-mesa-dev", "libgl-devel")),
    ("egl", System("libegl1-mesa-dev", "libegl-devel")),
    ("openblas blas cblas", System("libopenblas-dev", "openblas")),
    ("glfw glfw3", System("libglfw3-dev", "glfw")),
    ("glew", System("libglew-dev", "glew")),
    ("python pythonlibs python3", System("python3-dev, of this Python's version", "python")),
    ("openmp openmp_c openmp_cxx", System("libomp-dev", "llvm-openmp")),
    ("z", System("zlib1g-dev", "zlib")),
    ("aio", System("libaio-dev", "libaio")),
];

/// Where one of torch's headers went.
pub(crate) fn moved(header: &str) -> Option<String> {
    let folders = [
        ("ATen/cuda/CUDAGuard.h ATen/cuda/CUDAStream.h", "c10/cuda"),
        ("ATen/CUDAGeneratorImpl.h", "ATen/cuda"),
        ("ATen/SparseTensorUtils.h", "ATen/native"),
        ("c10d/ProcessGroup.hpp", "torch/csrc/distributed/c10d"),
    ];
    let (_, folder) = folders.iter().find(|(headers, _)| headers.split(' ').any(|old| old == header))?;
    Some(format!("{folder}/{}", header.rsplit('/').next()?))
}

pub(crate) fn of_header(header: &str) -> Option<Provider> {
    if STANDARD.split(' ').any(|standard| standard == header) {
        return Some(Compiler);
    }
    let header = header.to_ascii_lowercase();
    let listed = HEADERS.iter().find(|(starts, _)| starts.split(' ').any(|start| header.starts_with(start)));
    listed.map(|row| row.1).or((header.starts_with("ros/") || header.contains("_msgs/")).then_some(Ros))
}

pub(crate) fn of_library(name: &str) -> Option<Provider> {
    let name = name.to_ascii_lowercase();
    let listed = LIBRARIES.iter().find(|(names, _)| names.split(' ').any(|listed| listed == name));
    listed.map(|row| row.1).or_else(|| of_header(&format!("{name}.h"))).or_else(|| of_header(&format!("{name}/")))
}
