//! The host compilers that each toolkit accepts.

use super::{Release, leading_number};

/// The first toolkit that accepts each major release of GCC.
const GCC: [(u32, Release); 11] = [
    (5, Release(8, 0)),
    (6, Release(9, 0)),
    (7, Release(9, 2)),
    (8, Release(10, 1)),
    (9, Release(11, 0)),
    (10, Release(11, 1)),
    // 11.4 and 11.5 let it in, but cannot parse its <functional>.
    (11, Release(11, 6)),
    (12, Release(12, 0)),
    (13, Release(12, 4)),
    (14, Release(12, 8)),
    (15, Release(13, 0)),
];

pub(crate) const OLDER_MSVC: [&str; 3] = [
    "# Install Visual Studio 2019's toolset, MSVC 14.29, and build in a prompt that has run",
    "# vcvars64.bat -vcvars_ver=14.29 and set DISTUTILS_USE_SDK=1",
    "# Or take a newer toolkit: MSVC 14.40 and later need CUDA 12.4 or later",
];

pub(crate) fn newest_gcc(toolkit: Release) -> Option<u32> {
    GCC.iter().rfind(|&&(_, first)| first <= toolkit).map(|&(gcc, _)| gcc)
}

pub(crate) fn first_toolkit(gcc: u32) -> Option<Release> {
    GCC.iter().find(|&&(major, _)| major == gcc).map(|&(_, first)| first)
}

/// From "/usr/include/c++/12/array", or conda's "gcc/x86_64-conda-linux-gnu/13.3.0/include/c++/array".
pub(crate) fn gcc_of_header(path: &str) -> Option<u32> {
    let (before, after) = path.split_once("include/c++/")?;
    leading_number(after).or_else(|| leading_number(before.rsplit('/').nth(1)?))
}

/// torch's build helper hands `CC` to nvcc, and CMake takes `CUDAHOSTCXX`.
pub(crate) fn use_gcc(major: u32) -> Vec<String> {
    vec![
        format!(
            "# Install GCC {major}: g++-{major} on Debian and Ubuntu, or gxx={major} from conda-forge, which sets these itself"
        ),
        format!("export CC=gcc-{major} CXX=g++-{major} CUDAHOSTCXX=g++-{major}"),
    ]
}

/// A GCC that has one of the language's newer headers, and that current torches accept.
pub(crate) fn gcc_with(header: &str) -> Option<u32> {
    const HEADERS: [(u32, &str); 4] = [
        (9, "stdatomic.h any bit charconv codecvt execution filesystem memory_resource optional string_view variant"),
        (10, "compare concepts coroutine numbers ranges span stop_token"),
        (11, "barrier latch semaphore source_location"),
        (13, "expected format"),
    ];
    HEADERS.iter().find(|(_, headers)| headers.split(' ').any(|own| own == header)).map(|row| row.0)
}
