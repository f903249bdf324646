//! C++ names that a source may use and a compiler not find: the header that declares each, or what replaced it.

use super::{CUDA_13, Release};

#[derive(Clone, Copy)]
pub(crate) enum Name {
    /// Other headers used to bring this one in.
    Header(&'static str),
    /// It came with this standard of C++.
    Standard(u32),
    /// The first torch without it, and what to write in its place.
    LeftTorch(Release, &'static str),
    /// The same, for the toolkit.
    LeftToolkit(Release, &'static str),
    /// The first torch with it.
    CameToTorch(Release),
    /// The first toolkit with it.
    CameToToolkit(Release),
    /// What to write in its place for MSVC, which lacks it.
    NotInMsvc(&'static str),
    /// What to include for MSVC, whose other headers do not bring it in.
    HeaderInMsvc(&'static str),
}

use Name::*;

const THC: Release = Release(1, 11);

/// Names without a namespace, or in `std`. One that ends in `*` stands for all that start so.
#[rustfmt::skip]
const PLAIN: &[(&str, Name)] = &[
    (
        "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t intptr_t uintptr_t intmax_t uintmax_t \
         uint_fast* uint_least* int_fast* INT32_M* INT64_M* UINT32_MAX UINT64_MAX SIZE_MAX",
        Header("cstdint"),
    ),
    ("FLT_* DBL_*", Header("cfloat")),
    ("INT_MAX INT_MIN UINT_MAX LONG_MAX LLONG_MAX CHAR_BIT", Header("climits")),
    ("numeric_limits", Header("limits")),
    ("size_t ptrdiff_t", Header("cstddef")),
    ("runtime_error logic_error invalid_argument out_of_range length_error", Header("stdexcept")),
    ("concept consteval constinit char8_t", Standard(20)),
    ("assert", Header("cassert")),
    ("memcpy memset memcmp strlen strcmp strncpy", Header("cstring")),
    ("printf fprintf snprintf stderr stdout", Header("cstdio")),
    ("malloc getenv", Header("cstdlib")),
    ("M_PI M_PI_* M_1_PI M_2_* M_E M_LOG2E M_LOG10E M_LN2 M_LN10 M_SQRT*", HeaderInMsvc("put #define _USE_MATH_DEFINES and #include <cmath> before all else")),
    ("uint ushort ulong", NotInMsvc("write unsigned int for uint, unsigned short for ushort and uint64_t for ulong")),
    ("ssize_t", NotInMsvc("write std::ptrdiff_t for it")),
    ("u_int* u_char", NotInMsvc("write the types of <cstdint>, such as uint32_t for u_int32_t")),
    ("localtime_r gmtime_r", NotInMsvc("call localtime_s or gmtime_s, whose arguments are the other way round")),
    ("__builtin_popcount* __builtin_clz* __builtin_ctz*", HeaderInMsvc("include <intrin.h>, and call __popcnt, _lzcnt_u32 or _tzcnt_u32")),
    ("sqrt sqrtf fabs floor ceil pow exp log isnan", Header("cmath")),
    ("cudaStream_t cudaError_t cudaSuccess cudaMalloc cudaFree cudaMemcpy cudaGetLastError dim3 float3", Header("cuda_runtime.h")),
    ("CUresult CUdevice CUdeviceptr CUcontext CUstream CUmodule CUfunction CUDA_SUCCESS", Header("cuda.h")),
    ("__half __half2 half2 __float2half __half2float", Header("cuda_fp16.h")),
    ("CUDART_INF* CUDART_NAN* CUDART_PI*", Header("math_constants.h")),
    ("__nv_bfloat16* nv_bfloat16", Header("cuda_bf16.h")),
    ("CUDA_R_16BF CUBLAS_COMPUTE_* cublasComputeType_t", CameToToolkit(Release(11, 0))),
    ("cudaMallocAsync cudaFreeAsync cudaMemPool*", CameToToolkit(Release(11, 2))),
    ("cublasHandle_t cublasStatus_t cublasCreate cublasSgemm", Header("cublas_v2.h")),
    ("__nv_fp8_e8m0 __nv_fp4*", CameToToolkit(Release(12, 8))),
    ("PFN_cuTensorMapEncodeTiled", LeftToolkit(CUDA_13, "PFN_cuTensorMapEncodeTiled_v12000")),
    ("CUSPARSE_COOMM_ALG1", LeftToolkit(Release(12, 0), "CUSPARSE_SPMM_COO_ALG1")),
    ("CUDA_R_8F_* __nv_fp8*", CameToToolkit(Release(11, 8))),
    ("CUtensorMap*", CameToToolkit(Release(12, 0))),
    ("cusparseScsrmm* cusparseDcsrmm* cusparseScsrmv cusparseDcsrmv", LeftToolkit(Release(11, 0), "cusparseSpMM or cusparseSpMV")),
    ("cusparseScsrgemm* cusparseDcsrgemm* cusparseXcsrgemm* csrgemm2Info_t", LeftToolkit(Release(12, 0), "cusparseSpGEMM")),
    ("__shfl __shfl_up __shfl_down __shfl_xor __any __all __ballot", LeftToolkit(CUDA_13, "its _sync form, with the mask 0xffffffff first")),
    ("TORCH_CHECK", CameToTorch(Release(1, 2))),
    ("TORCH_LIBRARY", CameToTorch(Release(1, 6))),
    ("C10_CUDA_CHECK", Header("c10/cuda/CUDAException.h")),
    ("C10_CUDA_KERNEL_LAUNCH_CHECK", CameToTorch(Release(1, 8))),
    ("AT_CHECK", LeftTorch(Release(1, 5), "TORCH_CHECK")),
    ("CHECK_EQ CHECK_NE CHECK_LT CHECK_LE CHECK_GT CHECK_GE", LeftTorch(Release(1, 13), "the same name after TORCH_, as in TORCH_CHECK_EQ")),
    ("THCState_getCurrentStream", LeftTorch(Release(1, 5), "at::cuda::getCurrentCUDAStream(), from <ATen/cuda/CUDAContext.h>")),
    ("THCState_getCurrentBlasHandle", LeftTorch(Release(1, 4), "at::cuda::getCurrentCUDABlasHandle()")),
    ("THCudaCheck", LeftTorch(THC, "C10_CUDA_CHECK, from <c10/cuda/CUDAException.h>")),
    ("THCCeilDiv", LeftTorch(THC, "at::ceil_div, from <ATen/ceil_div.h>")),
    ("THCudaMalloc", LeftTorch(THC, "c10::cuda::CUDACachingAllocator::raw_alloc(size)")),
    ("THCudaFree", LeftTorch(THC, "c10::cuda::CUDACachingAllocator::raw_delete(pointer)")),
    ("THCState", LeftTorch(THC, "nothing: delete its declaration, and each `state` argument")),
    ("THCudaBlas_Sgemv THCudaBlas_Dgemv", LeftTorch(Release(1, 6), "at::addmv_out")),
    ("THCudaBlas_* THFloatBlas_gemm THDoubleBlas_gemm", LeftTorch(Release(1, 8), "ATen's products, such as at::addmm_out or at::matmul")),
    ("THArgCheck THAssert THError", LeftTorch(THC, "TORCH_CHECK")),
    ("THC* THNN_* THFloat* THDouble* THLong* THInt* THByte* THBlas*", LeftTorch(THC, "at::Tensor and ATen's functions")),
];

/// Names that are common words, and so count only in `std`.
#[rustfmt::skip]
const STD: &[(&str, Name)] = &[
    (
        "optional nullopt* make_optional variant monostate visit holds_alternative string_view any filesystem byte apply clamp \
         void_t invoke invoke_result* is_invocable* is_same_v conjunction* disjunction* negation* bool_constant as_const \
         launder in_place* scoped_lock gcd lcm",
        Standard(17),
    ),
    ("make_unique enable_if_t decay_t conditional_t remove_reference_t index_sequence* make_index_sequence integer_sequence", Standard(14)),
    ("span bit_cast remove_cvref_t strong_ordering same_as integral numbers", Standard(20)),
    ("cout cerr endl", Header("iostream")),
    ("stringstream ostringstream istringstream", Header("sstream")),
    ("ifstream ofstream", Header("fstream")),
    ("setw setprecision", Header("iomanip")),
    ("string to_string", Header("string")),
    ("unique_ptr shared_ptr make_shared", Header("memory")),
    ("function bind", Header("functional")),
    ("sort stable_sort min max find find_if copy_n fill_n transform reverse all_of any_of max_element", Header("algorithm")),
    ("accumulate iota partial_sum", Header("numeric")),
    ("pair move swap exchange", Header("utility")),
    ("mutex lock_guard unique_lock", Header("mutex")),
    ("thread this_thread", Header("thread")),
    ("mt19937 random_device uniform_*", Header("random")),
    ("sqrt isnan isfinite floor ceil pow", Header("cmath")),
    ("vector", Header("vector")),
    ("array", Header("array")),
    ("tuple tie make_tuple", Header("tuple")),
    ("map", Header("map")),
    ("set", Header("set")),
    ("unordered_map", Header("unordered_map")),
    ("unordered_set", Header("unordered_set")),
    ("atomic", Header("atomic")),
    ("chrono", Header("chrono")),
];

#[rustfmt::skip]
const THRUST: &[(&str, Name)] = &[
    ("identity", LeftToolkit(CUDA_13, "cuda::std::identity, from <cuda/std/functional>")),
    ("unary_function binary_function", LeftToolkit(CUDA_13, "nothing: drop that base class")),
    ("optional", LeftToolkit(CUDA_13, "cuda::std::optional, from <cuda/std/optional>")),
    ("null_type", LeftToolkit(CUDA_13, "nothing: tuples take any number of types")),
    ("device host seq cuda", Header("thrust/execution_policy.h")),
    ("remove*", Header("thrust/remove.h")),
    ("unique*", Header("thrust/unique.h")),
    ("sort* stable_sort* is_sorted", Header("thrust/sort.h")),
    ("reduce*", Header("thrust/reduce.h")),
    ("inclusive_scan* exclusive_scan*", Header("thrust/scan.h")),
    ("copy*", Header("thrust/copy.h")),
    ("count count_if", Header("thrust/count.h")),
    ("fill*", Header("thrust/fill.h")),
    ("for_each*", Header("thrust/for_each.h")),
    ("gather*", Header("thrust/gather.h")),
    ("scatter*", Header("thrust/scatter.h")),
    ("sequence", Header("thrust/sequence.h")),
    ("transform transform_if", Header("thrust/transform.h")),
    ("transform_reduce", Header("thrust/transform_reduce.h")),
    ("lower_bound upper_bound binary_search", Header("thrust/binary_search.h")),
    ("min max min_element max_element minmax_element", Header("thrust/extrema.h")),
    ("plus minus multiplies maximum minimum equal_to less greater", Header("thrust/functional.h")),
    ("pair make_pair", Header("thrust/pair.h")),
    ("tuple make_tuple get tie", Header("thrust/tuple.h")),
    ("distance", Header("thrust/distance.h")),
    ("swap", Header("thrust/swap.h")),
    ("device_vector", Header("thrust/device_vector.h")),
    ("host_vector", Header("thrust/host_vector.h")),
    ("device_ptr device_pointer_cast raw_pointer_cast", Header("thrust/device_ptr.h")),
    ("zip_iterator make_zip_iterator", Header("thrust/iterator/zip_iterator.h")),
    ("counting_iterator make_counting_iterator", Header("thrust/iterator/counting_iterator.h")),
    ("constant_iterator make_constant_iterator", Header("thrust/iterator/constant_iterator.h")),
    ("transform_iterator make_transform_iterator", Header("thrust/iterator/transform_iterator.h")),
    ("discard_iterator make_discard_iterator", Header("thrust/iterator/discard_iterator.h")),
];

#[rustfmt::skip]
const CUB: &[(&str, Name)] = &[
    ("Max", LeftToolkit(CUDA_13, "cuda::maximum<>, from <cuda/functional>")),
    ("Min", LeftToolkit(CUDA_13, "cuda::minimum<>, from <cuda/functional>")),
    ("Sum", LeftToolkit(CUDA_13, "cuda::std::plus<>, from <cuda/std/functional>")),
    ("Difference", LeftToolkit(CUDA_13, "cuda::std::minus<>, from <cuda/std/functional>")),
    ("Division", LeftToolkit(CUDA_13, "cuda::std::divides<>, from <cuda/std/functional>")),
    ("Equality", LeftToolkit(CUDA_13, "cuda::std::equal_to<>, from <cuda/std/functional>")),
    ("Inequality", LeftToolkit(CUDA_13, "cuda::std::not_equal_to<>, from <cuda/std/functional>")),
    ("TransformInputIterator", LeftToolkit(CUDA_13, "thrust::transform_iterator")),
    ("CountingInputIterator", LeftToolkit(CUDA_13, "thrust::counting_iterator")),
    ("ConstantInputIterator", LeftToolkit(CUDA_13, "thrust::constant_iterator")),
    ("DiscardOutputIterator", LeftToolkit(CUDA_13, "thrust::discard_iterator")),
    ("FpLimits", LeftToolkit(CUDA_13, "cuda::std::numeric_limits, from <cuda/std/limits>")),
    ("CTA_SYNC", LeftToolkit(CUDA_13, "__syncthreads")),
    ("LaneId", LeftToolkit(CUDA_13, "cuda::ptx::get_sreg_laneid, from <cuda/ptx>")),
    ("Device* Block* Warp*", Header("cub/cub.cuh")),
];

#[rustfmt::skip]
const COOPERATIVE_GROUPS: &[(&str, Name)] = &[
    ("reduce plus greater less", Header("cooperative_groups/reduce.h")),
    ("inclusive_scan exclusive_scan", Header("cooperative_groups/scan.h")),
    ("memcpy_async", Header("cooperative_groups/memcpy_async.h")),
];

#[rustfmt::skip]
const TORCH: &[(&str, Name)] = &[
    ("getCurrentCUDAStream getCurrentCUDABlasHandle getCurrentDeviceProperties", Header("ATen/cuda/CUDAContext.h")),
    ("CUDAGuard OptionalCUDAGuard", Header("c10/cuda/CUDAGuard.h")),
    ("ceil_div", Header("ATen/ceil_div.h")),
    ("RegisterOperators", LeftTorch(Release(1, 4), "torch::RegisterOperators")),
    ("linalg", LeftTorch(Release(2, 6), "the flat names, such as torch::linalg_inv for torch::linalg::inv")),
];

pub(crate) fn is_of_torch(scope: &str) -> bool {
    matches!(scope.split("::").next(), Some("at" | "c10" | "torch"))
}

pub(crate) fn is_of_toolkit(name: &str) -> bool {
    // Projects have a `CUDA_CHECK` or a `cuda_forward` of their own.
    let mut rests = ["cuda", "cublas", "cusparse", "cusolver"].iter().filter_map(|start| name.strip_prefix(start));
    rests.any(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()))
        || ["CUDA_R_", "CUDA_C_", "CUBLAS_", "CUSPARSE_", "CUSOLVER_"].iter().any(|start| name.starts_with(start))
}

pub(crate) fn is_macro_of_torch(name: &str) -> bool {
    ["AT_", "C10_", "TORCH_"].iter().any(|start| name.starts_with(start)) && name != "TORCH_EXTENSION_NAME"
}

/// `scope` is its namespace or class, or empty.
pub(crate) fn look_up(scope: &str, name: &str) -> Option<Name> {
    let tables: &[_] = match scope.split("::").next()? {
        "" => &[PLAIN],
        "std" => &[PLAIN, STD],
        // Recent toolkits print an inline namespace with their version after these.
        "thrust" => &[THRUST],
        "cub" => &[CUB],
        "cooperative_groups" => &[COOPERATIVE_GROUPS],
        // No header gives a class another member.
        _ if scope == "at::Context" => &[],
        _ if is_of_torch(scope) => &[TORCH],
        _ => &[],
    };
    let fits = |listed: &str| listed.strip_suffix('*').map_or(listed == name, |start| name.starts_with(start));
    tables.iter().flat_map(|table| table.iter()).find(|(names, _)| names.split(' ').any(fits)).map(|row| row.1)
}
