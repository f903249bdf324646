//! What a library's file name tells.

use super::Release;

/// NVIDIA's libraries by the start of their names, longer ones first, with the stem of each one's wheel.
const CUDA_LIBRARIES: [(&str, &str); 18] = [
    ("libcudart", "cuda-runtime"),
    ("libcublas", "cublas"),
    ("libcudnn", "cudnn"),
    ("libcufft", "cufft"),
    ("libcufile", "cufile"),
    ("libcupti", "cuda-cupti"),
    ("libcurand", "curand"),
    ("libcusolver", "cusolver"),
    ("libcusparselt", "cusparselt"),
    ("libcusparse", "cusparse"),
    ("libnccl", "nccl"),
    ("libnpp", "npp"),
    ("libnvjitlink", "nvjitlink"),
    ("libnvjpeg", "nvjpeg"),
    ("libnvrtc", "cuda-nvrtc"),
    ("libnvshmem", "nvshmem"),
    ("libnvtoolsext", "nvtx"),
    ("libcutensor", "cutensor"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Torch,
    /// A part of torch that only CUDA builds have.
    TorchCuda,
    /// One of NVIDIA's, by its wheel's stem.
    Cuda(&'static str),
    Driver,
    Python,
    Glibc,
    CxxRuntime,
    Other,
}

pub(crate) fn kind(soname: &str) -> Kind {
    let name = soname.to_ascii_lowercase();
    let stem = name.split(".so").next().unwrap_or_default();
    match stem {
        "libc10" | "libtorch" | "libtorch_cpu" | "libtorch_python" | "libtorch_global_deps" | "libcaffe2" => {
            Kind::Torch
        }
        "libc10_cuda" | "libcaffe2_gpu" => Kind::TorchCuda,
        "libcuda" | "libnvidia-ml" => Kind::Driver,
        "libc" | "libm" | "libdl" | "libpthread" | "librt" | "libutil" | "libmvec" => Kind::Glibc,
        "libstdc++" | "libgcc_s" => Kind::CxxRuntime,
        _ if stem.starts_with("libtorch_cuda") => Kind::TorchCuda,
        _ if stem.starts_with("libpython") => Kind::Python,
        _ if stem.starts_with("ld-linux") => Kind::Glibc,
        _ => CUDA_LIBRARIES.iter().find(|(start, _)| stem.starts_with(start)).map_or(Kind::Other, |l| Kind::Cuda(l.1)),
    }
}

/// The first and last toolkits, as far as their runtimes differ, that have a library of this name.
pub(crate) fn toolkits_of(soname: &str) -> Option<(Release, Release)> {
    let Kind::Cuda(stem) = kind(soname) else { return None };
    let digits = soname.split_once(".so.")?.1;
    let version = Release::parse(digits)?;
    let majors = |first, last| Some((Release(first, if first == 10 { 1 } else { 0 }), Release(last, 99)));
    match (stem, version.0) {
        ("cudnn" | "nccl" | "nvtx" | "nvshmem" | "cufile" | "cusparselt" | "cutensor", _) => None,
        (_, ..=10) if digits.contains('.') && digits.len() <= 4 => Some((version, version)),
        ("curand", _) => None,
        ("cufft" | "cusolver", 10) => majors(10, 11),
        ("cusolver", 11) => majors(11, 12),
        ("cufft", 11) => majors(12, 12),
        ("cufft" | "cusolver", 12) => majors(13, 13),
        ("cusparse", 12) => majors(12, 13),
        (_, major) => majors(major, major),
    }
}

/// The toolkit that the library is from, in words, if that is not `cuda`.
pub(crate) fn other_toolkit(soname: &str, cuda: Release) -> Option<String> {
    toolkits_of(soname).filter(|&(first, last)| cuda < first || cuda > last).map(toolkits_in_words)
}

pub(crate) fn toolkits_in_words((first, last): (Release, Release)) -> String {
    match last.0 - first.0 {
        _ if first == last => format!("CUDA {first}"),
        0 => format!("CUDA {}", first.0),
        _ => format!("CUDA {} or {}", first.0, last.0),
    }
}

/// NVIDIA's wheel of a library, for the CUDA majors that have wheels.
pub(crate) fn wheel_name(stem: &str, cuda_major: u32) -> Option<String> {
    match (stem, cuda_major) {
        (_, ..=10) => None,
        ("cutensor", major) => Some(format!("cutensor-cu{major}")),
        (_, major @ ..=12) | ("cudnn" | "nccl" | "cusparselt" | "nvshmem", major) => {
            Some(format!("nvidia-{stem}-cu{major}"))
        }
        _ => Some(format!("nvidia-{stem}")),
    }
}

/// A package's name without the ending that tells its CUDA build: `cumm` for `cumm-cu120`.
pub(crate) fn without_variant(package: &str) -> &str {
    let is_variant = |ending: &str| {
        let digits = ending.strip_prefix("cuda").or(ending.strip_prefix("cu")).map(|rest| rest.trim_end_matches('x'));
        matches!(ending, "gpu" | "cpu") || digits.is_some_and(|digits| digits.parse::<u32>().is_ok())
    };
    package.rsplit_once('-').filter(|(_, ending)| is_variant(ending)).map_or(package, |(base, _)| base)
}

pub(crate) fn is_gpu_variant(package: &str) -> bool {
    without_variant(package) != package && !package.ends_with("-cpu")
}
