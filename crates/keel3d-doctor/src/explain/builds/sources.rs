//! Errors about the source: headers, names and libraries that are not found.

use super::patterns::Sign;
use super::{errors, reading};
use crate::explain::Reading;
use crate::explain::circumstances::Circumstances;
use crate::explain::clues::Hit;
use crate::finding::Cause::*;
use crate::known::drop_ins::DropIn;
use crate::known::extensions::Extension;
use crate::known::headers::{self, Provider};
use crate::known::names::{self, Name};
use crate::known::{Release, compilers, leading_number, owners, remedies, system, torch_builds};

const SUBMODULES: &str =
    "# If the project keeps it in a submodule, in the checkout: git submodule update --init --recursive";
pub(super) const PORTED: &str = "# Or take its latest release, an older release of this torch's time, or a fork that was ported to this torch and CUDA";
pub(super) const ONE_CUB: &str =
    "# From CUDA 11 the toolkit has both. Unset CUB_HOME, and take other copies, such as conda's nvidiacub, off CPATH";
const CLANGS_LIBRARY: [&str; 3] = [
    "# Clang on Linux takes the headers of the newest GCC that it finds, which `clang -v` names: install libstdc++-N-dev",
    "# of that number. With -stdlib=libc++, install libc++-dev",
    "# Apple's Clang may also need MACOSX_DEPLOYMENT_TARGET=10.14, with CC=clang CXX=clang++",
];

/// The file that the compiler blames, from the start of "path:12:3: error" or "path(12): error".
pub(super) fn blamed_file(hit: &Hit) -> Option<&str> {
    let (place, _) = hit.line.split_once(" error")?;
    let place = place.trim_end_matches(|c: char| c.is_ascii_alphabetic()).trim_end().strip_suffix(':')?;
    let file = place.trim_end_matches(|c: char| c.is_ascii_digit() || "():, ".contains(c));
    (file.len() < place.len()).then_some(file.rsplit(' ').next()?)
}

/// The end of the path before "error:", in lower case, wherever its line was broken.
fn blamed_place(hit: &Hit) -> String {
    let place = hit.just_before(220).trim_end_matches("error:");
    errors::path_ending(place.trim_end_matches(|c: char| c.is_ascii_digit() || "():,".contains(c)))
}

fn is_in_installed_header(hit: &Hit) -> bool {
    owners::is_installed(&blamed_place(hit))
}

/// `edit`, unless the file that the error is in is not the project's to edit.
fn if_own(hit: &Hit, edit: String) -> String {
    let upgrade = || format!("# Upgrade the library that installed {}", file_in_words(hit));
    if is_in_installed_header(hit) { upgrade() } else { edit }
}

pub(super) fn file_in_words(hit: &Hit) -> &str {
    blamed_file(hit).unwrap_or("the file that the error names")
}

fn quoted(hit: &Hit) -> impl Iterator<Item = &str> {
    hit.as_written.split('\'').skip(1).step_by(2)
}

fn older_torch(known: &Circumstances, gone: Release) -> [String; 2] {
    let last = Release(gone.0, gone.1 - 1);
    let install = known.installer.install("", &[&format!("torch=={last}.*")]);
    let python = torch_builds::newest_python(last);
    let needs = format!("if that suits the GPU, with Python {python} or earlier and that torch's toolkit");
    [PORTED.into(), format!("# Or downgrade to an older torch, {last} or earlier, {needs}: {install}")]
}

fn older_toolkit(gone: Release) -> String {
    format!("# Or build it with a toolkit and a torch of CUDA {}", gone.0 - 1)
}

pub(super) fn of_standard(hit: &Hit, standard: u32) -> Reading {
    reading(&[CxxStandardTooOld], hit)
        .summary(format!("The code needs C++{standard}, and the build asks for an older standard"))
        .fix([
            format!("# In setup.py, make each -std= flag -std=c++{standard}, for nvcc too. Or delete them: torch adds its own"),
            format!("# In CMakeLists.txt, set CMAKE_CXX_STANDARD and CMAKE_CUDA_STANDARD to {standard}"),
        ])
}

/// `missing` is a header or a library, in words.
fn of_provider(known: &Circumstances, hit: &Hit, missing: &str, provider: Option<Provider>) -> Reading {
    let dependency =
        || reading(&[BuildDependencyMissing], hit).summary(format!("The build needs {missing}, which is not found"));
    match provider {
        Some(Provider::NewerToolkit(first)) => reading(&[CudaVersionMismatch, ToolkitIncomplete], hit)
            .summary(format!("The build needs {missing}, which came with CUDA {first}"))
            .fix([format!("# It takes a newer toolkit, CUDA {first} or later, and a torch of that CUDA")])
            .fix(remedies::toolkit(None)),
        Some(Provider::OlderToolkit(gone, edit)) => reading(&[TorchApiRemoved], hit)
            .summary(format!("The source includes {missing}, which CUDA {} dropped", gone.0))
            .fix([if_own(hit, format!("# In {} and the other sources, drop that include: {edit}", file_in_words(hit)))])
            .fix([older_toolkit(gone)]),
        Some(Provider::Toolkit(package)) => reading(&[ToolkitIncomplete, ToolkitMissing], hit)
            .summary(format!("The toolkit that the build uses lacks {missing}"))
            .fix(remedies::complete_toolkit(package)),
        Some(Provider::Compiler) => {
            reading(&[BuildToolMissing], hit)
                .summary(format!("The compiler's own installation lacks {missing}"))
                .fix(remedies::COMPILER)
                .fix(hit.text.ends_with("fileno").then_some(CLANGS_LIBRARY).into_iter().flatten())
                .fix(remedies::XCODE)
                .fix(remedies::MSVC)
        }
        Some(Provider::System(debian, conda)) => dependency()
            .fix(system::install(debian, conda))
            .fix([SUBMODULES, "# If it is installed, put its folder on CPATH or LIBRARY_PATH, or in include_dirs"]),
        Some(Provider::Python(package)) => dependency().fix([
            known.installer.install("", &[package]),
            format!("# If it is installed, add {package}.get_include() to include_dirs in setup.py"),
        ]).fix((package == "pybind11").then_some(SUBMODULES)),
        Some(Provider::Torch) => dependency().fix([
            "# Build it with torch's CppExtension or CUDAExtension, which pass its folders. Before 1.0, take a newer torch",
        ]),
        Some(Provider::Unix) => dependency().fix([format!(
            "# Windows has no {missing}. Put the include, and what uses it, under #ifndef _WIN32, or build it in WSL"
        )]),
        Some(Provider::X86) => dependency().fix([format!(
            "# Only x86 has {missing}. On Arm, as on a Jetson, turn that code off, or port it with sse2neon or SIMDe"
        )]),
        Some(Provider::Ros) => dependency()
            .fix(["# In the workspace, run rosdep install --from-paths src --ignore-src, and source ROS's setup.bash"]),
        None => dependency().fix([
            SUBMODULES,
            "# Otherwise install that library's development package, or put its folder on CPATH or LIBRARY_PATH",
        ]),
    }
}

fn header_in(hit: &Hit) -> Option<&str> {
    let unquoted = || hit.as_written.split(':').nth(1 + hit.text.contains("c1083") as usize);
    Some(quoted(hit).last().or_else(unquoted)?.trim_start_matches(|c: char| !c.is_ascii()))
}

/// From a line that is only "path/name.h: No such file or directory".
fn bare_header_in(hit: &Hit) -> Option<&str> {
    let (before, _) = hit.line.split_once(": No such")?;
    before.rsplit([' ', '\'']).next().filter(|header| !header.starts_with('/') && !before.contains(':'))
}

fn of_unknown_header(known: &Circumstances, hit: &Hit, header: &str) -> Reading {
    let own = [
        "# If it is the project's own, make each -I and include_dirs in setup.py absolute: ninja runs in another folder.",
        "# Or install it from a git clone: a source archive may lack its headers",
    ];
    let mut reading = of_provider(known, hit, header, None);
    // A library's headers nearly always have a folder.
    let at = if header.contains('/') { reading.finding.fix.len() } else { 0 };
    reading.finding.fix.splice(at..at, own.map(String::from));
    reading.fix(["# If the build was to download or generate it, that failed earlier in the log"])
}

fn of_header(known: &Circumstances, hit: &Hit, header: &str) -> Option<Reading> {
    let provider = headers::of_header(header);
    let is_entry = ["torch/extension.h", "torch/torch.h", "torch/script.h", "ATen/ATen.h"].contains(&header);
    Some(match provider {
        Some(Provider::Torch) if header.starts_with("TH") => reading(&[TorchApiRemoved], hit)
            .summary(format!("The source includes {header}, which torch dropped in 1.11"))
            .fix([
                format!("# In {} and the other sources, replace #include <{header}> with", file_in_words(hit)),
                "# #include <ATen/cuda/CUDAContext.h>, delete `extern THCState *state`, and write C10_CUDA_CHECK for"
                    .into(),
                "# THCudaCheck and at::ceil_div (from <ATen/ceil_div.h>) for THCCeilDiv".into(),
            ])
            .fix(older_torch(known, Release(1, 11))),
        Some(Provider::System(..)) if header.eq_ignore_ascii_case("python.h") => of_provider(known, hit, header, provider)
            .fix(["# Windows' embedded Python has no headers. Copy include and libs from a full Python of its version"]),
        _ if header.starts_with("eigen/") && hit.just_before(60).contains("pybind11/eigen.h") => {
            reading(&[BuildDependencyMissing], hit)
                .summary("This torch came without pybind11's folder for Eigen, as 2.1.0 and 2.1.1 did")
                .fix(["# Take torch 2.1.2 or later. Or install pybind11, and put its include/pybind11 folder on CPATH"])
        }
        Some(Provider::Toolkit(_)) if hit.just_before(120).contains("/cub-") => reading(&[CudaVersionMismatch], hit)
            .summary(format!("A CUB that is not the toolkit's own includes {header}, which this toolkit lacks"))
            .fix([ONE_CUB]),
        Some(Provider::Toolkit(_)) if header.starts_with("cub/") => of_provider(known, hit, header, provider)
            .fix(["# Toolkits before CUDA 11 have no CUB. Set CUB_HOME to a copy, or fetch the checkout's own submodule"]),
        Some(Provider::Toolkit(_)) if header == "nvToolsExt.h" => of_provider(known, hit, header, provider)
            .fix(["# From CUDA 12.9 there is only <nvtx3/nvToolsExt.h>. Include that, and link no nvToolsExt"]),
        Some(Provider::Torch) if header.ends_with("cuda_cmake_macros.h") => reading(&[TorchCpuOnly], hit),
        Some(Provider::Torch) if !is_entry => reading(&[TorchApiRemoved], hit)
            .summary(format!("The source includes {header}, which this torch does not have"))
            .fix(headers::moved(header).map(|moved| format!("# Include <{moved}> in its place"))),
        None if header.starts_with("tensorview/") && (blamed_file(hit).is_none() || hit.before.contains("-packages/")) => {
            reading(&[JitBuildTriggered, BuildDependencyMissing], hit)
        }
        Some(Provider::Compiler) if hit.just_after(60).contains("include_next") => {
            of_provider(known, hit, header, provider).fix([
                "# If it is installed, take /usr/include off CPATH, CPLUS_INCLUDE_PATH and -isystem, as CUDA_HOME=/usr adds it",
            ])
        }
        None => match compilers::gcc_with(header) {
            Some(gcc) => reading(&[HostCompilerUnsupported], hit)
                .summary(format!("The compiler is too old to have <{header}>"))
                .fix(compilers::use_gcc(gcc)),
            None => of_unknown_header(known, hit, header),
        },
        provider => of_provider(known, hit, header, provider),
    })
}

fn of_library(known: &Circumstances, hit: &Hit) -> Option<Reading> {
    let name = quoted(hit).last().map_or(hit.word.as_str(), |file| file.trim_end_matches(".lib"));
    Some(match headers::of_library(name) {
        _ if hit.text.ends_with("-l") && hit.after.starts_with(":lib") && hit.just_after(80).contains(".so") => {
            let file = hit.spaced_after[1..].split([' ', ':']).next()?;
            of_provider(known, hit, file, None).fix([format!(
                "# If it has a number, as wheels' libraries do ({file}.3), link that name, or make a symlink to it with ln -s"
            )])
        }
        _ if name.is_empty() => return None,
        _ if hit.text.ends_with("-l") && hit.after.get(name.len()..).is_some_and(|rest| rest.starts_with("::")) => {
            reading(&[BuildDependencyMissing], hit)
                .summary(format!("CMake links a target of {name}'s that nothing has defined, as if it were a file"))
                .fix([format!("# In CMakeLists.txt, add find_package({name} REQUIRED NO_MODULE) first, with the COMPONENTS that it links")])
        }
        Some(Provider::Torch) if name.ends_with("_cuda") => reading(&[TorchCpuOnly], hit),
        _ if name == "cuda" => reading(&[ToolkitIncomplete, DriverNotVisible], hit)
            .summary("The linker finds no libcuda, not even the toolkit's stub")
            .fix(remedies::LINK_STUB)
            .fix(["# In WSL, the driver's own is in /usr/lib/wsl/lib"]),
        provider => of_provider(known, hit, &format!("the library {name}"), provider).fix(hit.text.ends_with("-l").then(|| {
            format!("# If it has a number, as in lib{name}.so.1 or lib{name}3.so, link that name, or make a symlink lib{name}.so to it")
        })),
    })
}

/// What CMake looked for, as in "Could NOT find Boost", or a variable such as `CUDA_cublas_LIBRARY`.
fn of_cmake_package(known: &Circumstances, hit: &Hit) -> Option<Reading> {
    let between = |start, ends: &[&str]| {
        let (_, rest) = hit.text.split_once(start)?;
        ends.iter().find_map(|end| Some(rest.split_once(end)?.0))
    };
    let variable = hit.after.trim_start_matches("cuda_").split(|c: char| !c.is_ascii_alphanumeric()).next()?;
    let variable = variable.split("linkedby").next()?;
    let name = between("providedby'", &["'"]).or(between("couldnotfind", &["(", ":"])).or(between("uses", &["but"]));
    let name = name.or(["pybind11", "boost"].into_iter().find(|name| hit.text.contains(name)));
    let is_other_version = hit.text.ends_with("unsuitable");
    Some(match name.unwrap_or(variable) {
        "cuda" | "cudatoolkit" if is_other_version => reading(&[CudaVersionMismatch], hit)
            .summary("CMake finds another toolkit than the project asks for")
            .fix(remedies::toolkit(Some("the CUDA that the error names".into())))
            .fix(["# Pass CMake that folder as -DCUDA_TOOLKIT_ROOT_DIR, and configure it afresh"]),
        // Its kind says what to do.
        _ if is_other_version => return None,
        "cuda" | "cudatoolkit" => reading(&[ToolkitMissing], hit),
        "torch" => {
            let python = &known.installer.python;
            let path = format!("\"$({python} -c 'import torch; print(torch.utils.cmake_prefix_path)')\"");
            reading(&[BuildDependencyMissing, BuildIsolationHidesTorch], hit).summary("CMake does not find torch").fix(
                [
                    &format!("export CMAKE_PREFIX_PATH={path}"),
                    "# If pip or uv runs CMake, pass --no-build-isolation too",
                ],
            )
        }
        "opengl" if hit.just_after(80).contains("egl") => of_provider(known, hit, "EGL", headers::of_library("egl")),
        name if hit.just_before(200).contains("catkinconfig") => {
            of_provider(known, hit, name, headers::of_library(name).or(Some(Provider::Ros)))
        }
        name => of_provider(known, hit, name, headers::of_library(name))
            .fix(["# CMake finds a package by CMAKE_PREFIX_PATH, or by a variable of its own, such as OpenCV_DIR"]),
    })
}

/// The namespace or class, which may be empty, and the name.
fn scope_and_name(sign: Sign, hit: &Hit) -> Option<(&str, &str)> {
    let mut parts = quoted(hit);
    let first = parts.next()?;
    Some(match (sign, parts.next()) {
        (Sign::NoMember, name) => {
            (first.trim_start_matches("const").trim_start_matches("class").trim_start_matches("struct"), name?)
        }
        (_, Some(scope)) => (scope, first),
        (_, None) => first.rsplit_once("::").unwrap_or(("", first)),
    })
}

/// The header that would declare a name. GCC's note knows all of the standard library, and the standard in use.
fn header_of<'a>(hit: &'a Hit, scope: &str, name: &str) -> Option<&'a str> {
    match names::look_up(scope, name) {
        Some(Name::Header(header)) => Some(header),
        _ if scope == "std" => {
            let (_, noted) = hit.after_as_written.split_once(&format!("'std::{name}'isdefinedinheader'<"))?;
            noted.split_once(">'").map(|(header, _)| header)
        }
        _ => None,
    }
}

/// All the headers that the log shows to be missing, since one build seldom lacks only one.
fn headers_to_add(known: &Circumstances) -> Vec<String> {
    let mut lines = Vec::new();
    for sign in [Sign::NoName, Sign::NoMember] {
        for hit in known.clues.signs(sign) {
            if let Some(header) = scope_and_name(sign, hit).and_then(|(scope, name)| header_of(hit, scope, name)) {
                let line = match is_in_installed_header(hit) {
                    true => {
                        format!("# An installed header lacks <{header}>. Give the compiler and nvcc: -include {header}")
                    }
                    false => format!("# Add #include <{header}> at the top of {}", file_in_words(hit)),
                };
                lines.extend((!lines.contains(&line)).then_some(line));
            }
        }
    }
    lines
}

fn of_name(known: &Circumstances, sign: Sign, hit: &Hit) -> Option<Reading> {
    let (scope, name) = scope_and_name(sign, hit)?;
    let scope_shown = scope.split("::THRUST_").next()?.split("::CUB_").next()?;
    let whole = if scope.is_empty() { name.into() } else { format!("{scope_shown}::{name}") };
    let replace =
        |with| if_own(hit, format!("# In {} and the other sources, replace {whole} with {with}", file_in_words(hit)));
    let for_msvc = |cause, edit| {
        reading(&[cause], hit)
            .summary(format!("The source uses {whole}, which not every compiler defines"))
            .fix([if_own(hit, format!("# In {}, {edit}", file_in_words(hit)))])
    };
    let leads_up = |place: &Hit| (place.at..=place.at + place.text.len() + 20).contains(&hit.at);
    let is_in = |place| known.clues.signs(place).iter().any(leads_up);
    let is_in_torch = is_in(Sign::InTorch);
    let is_in_thrust = ["thrust/", "/cub/"].iter().any(|folder| blamed_place(hit).contains(folder));
    let header = header_of(hit, scope, name);
    Some(match names::look_up(scope, name) {
        // torch declares these with C++20's concepts.
        _ if scope == "at::symint" => of_standard(hit, 20),
        _ if is_in_thrust => reading(&[CudaVersionMismatch], hit)
            .summary(format!("Thrust's or CUB's own headers miss {whole}, so the build mixes two releases of them"))
            .fix([ONE_CUB]),
        Some(Name::Standard(standard)) if header.is_none() || is_in_torch => of_standard(hit, standard)
            .fix((scope == "std").then(|| if_own(hit, format!("# If it has that standard already, include the header of {whole}")))),
        None if is_in_torch && names::is_of_toolkit(name) => reading(&[CudaVersionMismatch], hit)
            .summary(format!("torch's headers use {name}, which this toolkit lacks"))
            .fix(remedies::toolkit(None)),
        Some(Name::Header("cstdint")) if is_in_torch => reading(&[SourceMissingInclude, HostCompilerUnsupported], hit)
            .summary(format!("A header of this torch uses {whole} without <cstdint>, which GCC needs from 13"))
            .fix(headers_to_add(known))
            .fix(["# Or set CC and CXX to GCC 12 or older"]),
        // These headers are sound and not the user's to edit, so their place says more than the name.
        _ if is_in_torch || [Sign::InSystem, Sign::InStandardLibrary, Sign::InToolkit].into_iter().any(is_in) => return None,
        Some(Name::LeftTorch(..)) if known.clues.shows(Sign::EarlyTorch) => reading(&[TorchApiRemoved], hit)
            .summary(format!("The source uses {whole}, and this torch, from before 1.1, is most likely too old for it"))
            .fix(["# Build it with the newer torch that the project's README names"]),
        Some(Name::LeftTorch(gone, with)) => reading(&[TorchApiRemoved], hit)
            .summary(format!("The source uses {whole}, which torch dropped in {gone}"))
            .fix([replace(with)]).fix(older_torch(known, gone)),
        Some(Name::LeftToolkit(gone, with)) => reading(&[TorchApiRemoved], hit)
            .summary(format!("The source uses {whole}, which CUDA {} dropped", gone.0))
            .fix([replace(with), older_toolkit(gone)]),
        Some(Name::NotInMsvc(edit)) => for_msvc(BuildFailed, edit),
        Some(Name::HeaderInMsvc(edit)) => for_msvc(SourceMissingInclude, edit),
        Some(Name::CameToTorch(first)) => reading(&[TorchApiRemoved], hit)
            .summary(format!("The source uses {whole}, which came with torch {first}"))
            .fix([format!("# Build it with a newer torch, {first} or later")]),
        Some(Name::CameToToolkit(first)) => of_provider(known, hit, &whole, Some(Provider::NewerToolkit(first))),
        None if scope.is_empty() && names::is_of_toolkit(name) => reading(&[CudaVersionMismatch], hit)
            .summary(format!("The source uses {name}, which this toolkit lacks"))
            .fix(["# Most such names came with a newer toolkit. Take the CUDA that the project's README names, for torch too"])
            .fix(remedies::toolkit(None)),
        None if names::is_of_torch(scope) || scope.is_empty() && names::is_macro_of_torch(name) => {
            reading(&[TorchApiRemoved], hit).summary(format!("The source uses {whole}, which this torch does not have"))
        }
        None if scope.starts_with("thrust") => reading(&[SourceMissingInclude], hit)
            .summary(format!("The source uses {whole} without including its header"))
            .fix([if_own(hit, format!("# Include its header, most likely <thrust/{name}.h>, in {}", file_in_words(hit)))]),
        None | Some(Name::Header(_) | Name::Standard(_)) => reading(&[SourceMissingInclude], hit)
            .summary(format!("The source uses {whole} without including <{}>", header?))
            .evidence(["Other headers brought it in by chance, and those of newer compilers and toolkits do not"])
            .fix(headers_to_add(known)),
    })
}

fn of_sign(known: &Circumstances, sign: Sign, hit: &Hit) -> Option<Reading> {
    Some(match sign {
        Sign::NoHeader => of_header(known, hit, header_in(hit)?)?,
        Sign::BareHeader if !known.clues.shows(Sign::NoHeader) => of_header(known, hit, bare_header_in(hit)?)?,
        Sign::NoLinkedLibrary => of_library(known, hit)?,
        Sign::NoCmakePackage => of_cmake_package(known, hit)?,
        Sign::NoName | Sign::NoMember => of_name(known, sign, hit)?,
        Sign::NeedsStandard => of_standard(hit, leading_number(hit.text.rsplit("c++").next()?)? % 100),
        Sign::TypeForScalarType => reading(&[TorchApiRemoved], hit)
            .summary("The source passes a tensor's .type() where torch, from 2.6, takes only its .scalar_type()")
            .fix(["# In each AT_DISPATCH_... of the sources, replace x.type() with x.scalar_type()"])
            .fix(older_torch(known, Release(2, 6))),
        Sign::OldBinding => reading(&[TorchApiRemoved], hit)
            .summary("The build uses torch.utils.ffi, which torch dropped in 1.0")
            .fix([
                "# Take a branch or fork for torch 1.0 or later, whose setup.py uses torch.utils.cpp_extension",
                "# Or downgrade to torch 0.4.1, if that suits the GPU",
            ]),
        Sign::HiddenKernel => {
            let is_cuda_13 = known.cudas.last().map(|cuda| cuda.0 >= 13);
            // nvcc gives this ending to the host code that launches kernels.
            let is_of_launch =
                hit.text.contains("hidden") || hit.before.contains(".cudafe1.") || hit.text.contains("pulsar::");
            is_cuda_13.unwrap_or(is_of_launch).then(|| reading(&[Cuda13TemplateLinkage], hit))?
        }
        _ => return None,
    })
}

pub(super) fn readings(known: &Circumstances) -> Vec<Reading> {
    use Sign::*;
    let signs = [
        NoHeader,
        BareHeader,
        NoLinkedLibrary,
        NoCmakePackage,
        NoName,
        NoMember,
        NeedsStandard,
        TypeForScalarType,
        OldBinding,
        HiddenKernel,
    ];
    let hits = signs.into_iter().flat_map(|sign| known.clues.signs(sign).iter().map(move |hit| (sign, hit)));
    let read = |(sign, hit)| {
        let mut reading = of_sign(known, sign, hit)?;
        reading.drop_in = reading.drop_in.or(blamed_file(hit).and_then(DropIn::of_path));
        reading.extension = blamed_file(hit).and_then(Extension::of_path);
        Some(reading)
    };
    hits.filter_map(read).collect()
}
