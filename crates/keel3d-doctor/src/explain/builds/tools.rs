//! Errors about what does the building: the host compiler, build tools, the installer and memory.

use super::patterns::Sign;
use super::{guess, reading};
use crate::explain::circumstances::Circumstances;
use crate::explain::clues::{Clues, Hit};
use crate::explain::patterns::Clue;
use crate::explain::{Rank, Reading};
use crate::finding::Cause::*;
use crate::known::drop_ins::DropIn;
use crate::known::extensions::Extension;
use crate::known::libraries::without_variant;
use crate::known::{Release, compilers, leading_number, number_after, remedies};

/// What a build imports: the module, its package, and whether only a build would.
const BUILD_MODULES: [(&str, &str, bool); 18] = [
    ("numpy", "numpy", false),
    ("Cython", "Cython", false),
    ("pybind11", "pybind11", false),
    ("packaging", "packaging", false),
    ("psutil", "psutil", false),
    ("ninja", "ninja", false),
    ("setuptools", "setuptools", false),
    ("wheel", "wheel", false),
    ("pccm", "pccm", false),
    ("poetry", "poetry-core", false),
    ("skbuild", "scikit-build", true),
    ("scikit_build_core", "scikit-build-core", true),
    ("setuptools_rust", "setuptools-rust", true),
    ("cmake_build_extension", "cmake-build-extension", true),
    ("mesonpy", "meson-python", true),
    ("hatchling", "hatchling", true),
    ("flit_core", "flit-core", true),
    ("maturin", "maturin", true),
];

const OVERRIDE: &str =
    "# Or pass nvcc -allow-unsupported-compiler, which skips the check, though the build often fails later";

fn is_build_script(path: &str) -> bool {
    // Models have a build.py too, but deep in a package.
    path.ends_with("setup.py") || path == "build.py"
}

/// The newest GCC that would do, from the message, or else from the toolkit or the compiler that the log shows.
fn accepted_gcc(known: &Circumstances, hit: &Hit) -> Option<u32> {
    let before = |refused: Option<u32>| refused?.checked_sub(1);
    let (bounds, _) = hit.just_after(120).split_once(')').unwrap_or_default();
    let refused = hit.just_before(16).rsplit_once('(').and_then(|(_, version)| leading_number(version));
    let in_use = compilers::gcc_of_header(&format!("{}{}", hit.just_before(60), hit.text))
        .or(refused.filter(|_| hit.text.starts_with("isgreater")));
    number_after(&hit.text, "laterthan")
        .or(before(number_after(&hit.text, "!gcc")))
        .or(number_after(bounds, ",<="))
        .or(before(number_after(bounds, ",<")))
        .or(hit.text.starts_with("std_function").then_some(10))
        .or(hit.text.starts_with("pybind11").then_some(11))
        .or(known.newest_gcc().filter(|&newest| in_use.is_none_or(|in_use| newest < in_use)))
        .or(before(in_use))
}

fn of_new_gcc(known: &Circumstances, hit: &Hit) -> Reading {
    let reading = reading(&[HostCompilerUnsupported], hit);
    let Some(gcc) = accepted_gcc(known, hit) else { return reading };
    let newer = compilers::first_toolkit(gcc.saturating_add(1)).filter(|_| !hit.text.starts_with("pybind11"));
    let newer =
        newer.map(|cuda| format!("# Or take a newer toolkit of torch's CUDA major: GCC {} needs CUDA {cuda}", gcc + 1));
    let reading = reading.summary(format!("The toolkit needs GCC {gcc} or older"));
    reading.fix(compilers::use_gcc(gcc)).fix(newer).fix(hit.text.starts_with("unsupported").then_some(OVERRIDE))
}

fn of_compiler(known: &Circumstances, sign: Sign, hit: &Hit) -> Option<Reading> {
    let unsupported = |summary: &str| reading(&[HostCompilerUnsupported], hit).summary(summary);
    Some(match sign {
        Sign::NewGcc | Sign::UnparsedHeader => of_new_gcc(known, hit),
        Sign::NewClang => unsupported("The toolkit does not accept this Clang")
            .fix(compilers::use_gcc(known.newest_gcc().unwrap_or(11))),
        Sign::NewMsvc => {
            unsupported("The toolkit does not accept this release of MSVC").fix(compilers::OLDER_MSVC).fix([OVERRIDE])
        }
        Sign::NewGlibc => unsupported("The toolkit's math headers clash with those of this glibc").fix([
            "# Build with conda-forge's compilers, which bring older headers of glibc (gxx, and sysroot_linux-64=2.28)",
            "# Or take a newer toolkit: glibc 2.41 needs CUDA 13",
        ]),
        Sign::OldCompiler if hit.text.starts_with("yourcompiler") && !known.clues.shows(Sign::Failure) => return None,
        // MSVC has C++14 without a flag.
        Sign::OldCompiler if hit.text.contains("configuredhost") && hit.after.contains("errorc") => return None,
        Sign::OldCompiler => {
            let asked = number_after(hit.just_after(30), "weneedgcc").unwrap_or(0);
            let gcc = known.newest_gcc().unwrap_or(9).min(9).max(asked);
            unsupported("The compiler is too old for this torch or toolkit")
                .fix(compilers::use_gcc(gcc))
                .fix(["# On CentOS and RHEL, a newer GCC is in devtoolset or gcc-toolset. On a cluster, look in `module avail`"])
        }
        Sign::OldNvcc if hit.text.contains("unknownoption") => reading(&[CudaVersionMismatch], hit)
            .summary("This nvcc is too old for an option that the build passes")
            .fix(remedies::toolkit(None))
            .fix(["# If it is torch's own CUDA already, take a newer toolkit and torch, or delete the flag that the error names"]),
        Sign::OldNvcc => {
            let first = if hit.text.contains("c++2") { Release(12, 0) } else { Release(11, 0) };
            reading(&[CudaVersionMismatch], hit)
                .summary(format!("This nvcc is older than CUDA {first}, and does not know that standard of C++"))
                .fix(remedies::toolkit(None))
        }
        _ => return None,
    })
}

/// Many builds work despite this warning, so it counts only where a failed one shows no error.
pub(super) fn of_other_compiler(clues: &Clues) -> Option<Reading> {
    let hit = clues.signs(Sign::OtherCompiler).first()?;
    let fix = if hit.text.ends_with("clang++") { "export CC=clang CXX=clang++" } else { "export CC=gcc CXX=g++" };
    let summary = "The build failed with another kind of compiler than torch's own";
    Some(reading(&[HostCompilerUnsupported], hit).summary(summary).fix([fix]))
}

fn of_setuptools(known: &Circumstances, hit: &Hit) -> Reading {
    let limits = [
        ("'packaging'", "70"),
        ("command.test", "72"),
        ("msvccompiler", "74"),
        ("'version'", "59.6"),
        ("strip_trailing", "71"),
        ("spawn", "60"),
        ("install_layout", "60"),
        ("_nt_quote", "60"),
    ];
    let limit = limits.iter().find(|(mark, _)| hit.text.contains(mark)).map_or("81", |&(_, limit)| limit);
    reading(&[SetuptoolsTooNew], hit)
        .fix([known.installer.install("", &[&format!("setuptools<{limit}"), "wheel"])])
        .fix(known.clues.is_in_build().then_some(remedies::WITHOUT_ISOLATION))
}

/// pip keeps the import's own error to itself.
fn of_backend(known: &Circumstances, hit: &Hit) -> Reading {
    let module = &hit.word;
    let reading =
        reading(&[BuildToolMissing], hit).summary(format!("pip cannot import the build's back end, {module}"));
    match BUILD_MODULES.iter().find(|row| module.split('.').next() == Some(row.0)) {
        Some((_, package, _)) => reading.fix([
            known.installer.upgrade("", &[package, "wheel"]),
            remedies::WITHOUT_ISOLATION.into(),
            "# If that fails too, the release that pip is building is most likely too old for this Python".into(),
        ]),
        None => reading.fix([
            "# Install what pyproject.toml lists under [build-system], and torch if the back end imports it",
            remedies::WITHOUT_ISOLATION,
        ]),
    }
}

/// An extension that pip was asked for, and that the index lacks.
fn of_distribution(hit: &Hit) -> Option<Reading> {
    let name = super::package_after(hit)?;
    let extension = Extension::named(without_variant(&name))?;
    let mut reading = reading(&[ExtensionNotBuilt], hit)
        .summary(format!("The index has no {name} for this Python and system"))
        .fix((!extension.has_wheels).then_some(extension.source))
        .fix(["# To build it, run pip install --no-build-isolation . in its source folder"]);
    reading.extension = Some(extension);
    reading.drop_in = DropIn::of_distribution(&name);
    Some(reading)
}

/// Whether setuptools printed the error as its own, while it built extensions.
fn is_of_build_helper(hit: &Hit) -> bool {
    hit.as_written.starts_with("error") && hit.before.contains("runningbuild_ext") || hit.before.contains("([nvcc,")
}

/// torch warns of the missing list in builds that work too, and people quote the error above its frames.
fn ends_in_index_error(hit: &Hit) -> bool {
    let after = hit.just_after(if hit.text.starts_with("allarchs") { 250 } else { 120 });
    let is_quoted_above = hit.text.starts_with("arch_list") && hit.just_before(150).contains("indexerror");
    // That statement can raise nothing else.
    let is_in_traceback = hit.text.starts_with("arch_list") && hit.before.ends_with("in_get_cuda_arch_flags");
    is_quoted_above || is_in_traceback || after.contains("indexerror") && !after.contains("loadingextension")
}

fn of_no_cuda(known: &Circumstances, hit: &Hit) -> Reading {
    let is_available =
        "# torch.cuda.is_available() must be true. Where it cannot be, as in a Dockerfile, drop that check";
    // torch prints that it has no runtime only once it has found a toolkit.
    if known.clues.first(Clue::BuiltWithNoGpu).is_some() || hit.text.starts_with("assert") {
        return reading(&[DriverNotVisible, TorchCpuOnly], hit)
            .summary("setup.py gives up, since torch sees no GPU")
            .fix([is_available])
            .fix(remedies::DRIVER_MISSING);
    }
    reading(&[ToolkitMissing, TorchCpuOnly, DriverNotVisible], hit)
        .summary("setup.py gives up, since torch sees no toolkit or no GPU")
        .fix(remedies::toolkit(None))
        .fix([is_available])
}

/// Any error of nvcc's own says more, so this ranks below them.
fn of_cmakes_nvcc(hit: &Hit) -> Reading {
    guess(&[ToolkitMissing], hit).summary("CMake finds no nvcc that works").fix([
        "# Put the toolkit's bin on PATH, set CUDA_HOME to the toolkit and CUDACXX or CMAKE_CUDA_COMPILER to its bin/nvcc",
        "# Then configure it in a new build folder, with the GPU in CMAKE_CUDA_ARCHITECTURES if it still asks",
        "# On Windows, do so in the x64 Native Tools prompt, with the toolkit's Visual Studio integration installed",
    ])
}

fn of_sign(known: &Circumstances, sign: Sign, hit: &Hit) -> Option<Reading> {
    let lacks =
        |tool: &str| reading(&[BuildToolMissing], hit).summary(format!("The build needs {tool}, which is not found"));
    let from_pypi = |package: &str| {
        let on_path = format!("# The folder that holds {} must be on PATH", known.installer.program(package));
        lacks(package).fix([known.installer.install("", &[package]), on_path])
    };
    Some(match sign {
        Sign::NoNinja => from_pypi("ninja"),
        Sign::NoCmake if hit.text.ends_with("required") => {
            lacks("a newer CMake").fix([known.installer.upgrade("", &["cmake<4"])])
        }
        Sign::NoCmake => from_pypi("cmake"),
        Sign::NoWheel => lacks("wheel").fix([known.installer.install("", &["wheel"])]),
        Sign::NoBackend => of_backend(known, hit),
        Sign::Undeclared if !known.clues.has(Clue::NoModule) => {
            of_module(known, hit, hit.as_written.split('\'').nth(1)?, true)?
        }
        // The first program that torch's build helper cannot do without is nvcc.
        Sign::NoProgram => is_of_build_helper(hit).then(|| {
            reading(&[ToolkitMissing, BuildToolMissing], hit)
                .summary("The build cannot start a program, most likely nvcc")
                .fix(remedies::toolkit(None))
                .fix(["# If `where nvcc` finds it already, it is cl.exe: build in the x64 Native Tools prompt"])
        })?,
        // cl.exe ran, and answered in another encoding.
        Sign::NoMsvc if hit.just_after(30).contains("codec") => return None,
        Sign::NoCompiler if hit.text.starts_with("nvcc") && hit.just_before(600).contains("-ccbin") => {
            lacks("the compiler that -ccbin names").fix([
                "# Install that compiler, or point -ccbin, CC or CUDAHOSTCXX at one that exists, or drop the flag",
            ])
        }
        Sign::NoCompiler => lacks("a C++ compiler")
            .fix(remedies::COMPILER)
            .fix(remedies::XCODE)
            .fix(["# If CC or CXX is set, it must name one program that exists, with no flags. If the error names clang or conda's",
                "# compiler, which this Python was built with: export CC=gcc CXX=g++"]),
        Sign::NoWorkingNvcc => of_cmakes_nvcc(hit),
        Sign::NoMsvc => lacks("MSVC's cl.exe").fix(remedies::MSVC),
        Sign::OldSetuptoolsWanted => of_setuptools(known, hit),
        Sign::NoArchs if hit.text.ends_with("withcuda") => reading(&[TorchCpuOnly, DriverNotVisible], hit),
        Sign::NoArchs if hit.text.starts_with("unknown") || hit.text.starts_with("tiny") => {
            reading(&[ArchListEmpty, DriverNotVisible], hit)
                .fix(["# Name the GPU that it will run on, as in: export TCNN_CUDA_ARCHITECTURES=86"])
        }
        Sign::NoArchs if hit.text.starts_with("error") || ends_in_index_error(hit) => {
            reading(&[ArchListEmpty, DriverNotVisible], hit)
        }
        Sign::NoCuda if hit.last_frame().is_some_and(is_build_script) || known.clues.is_in_build() => {
            of_no_cuda(known, hit)
        }
        Sign::NoDistribution => of_distribution(hit)?,
        Sign::OutOfMemory => reading(&[BuildOutOfMemory], hit),
        _ => of_compiler(known, sign, hit)?,
    })
}

/// A module that setup.py could not import.
fn of_import(known: &Circumstances, hit: &Hit) -> Option<Reading> {
    let is_in_build = BUILD_MODULES.iter().any(|row| row.0 == hit.word && row.2) || known.clues.is_in_build();
    let is_raised = hit.just_before(30).ends_with("error:") && is_in_build;
    let is_of_setup =
        hit.last_frame().is_some_and(|frame| frame.ends_with("setup.py")) || hit.before.contains("file'<string>',line");
    is_raised.then(|| of_module(known, hit, &hit.word, is_of_setup))?
}

fn of_module(known: &Circumstances, hit: &Hit, module: &str, is_of_setup: bool) -> Option<Reading> {
    // Python 2 names the whole path where it misses the top.
    let listed = BUILD_MODULES.iter().find(|row| row.0 == module || row.0 == "Cython" && module.starts_with("Cython."));
    let module = if module.starts_with("torch.utils") { "torch" } else { module };
    let install = known.installer.install("", &[listed.map_or(module, |row| row.1), "setuptools", "wheel"]);
    Some(match module {
        // Python 3 quotes the name.
        "torch" if !hit.text.ends_with('\'') && hit.just_before(12) == "importerror:" => {
            reading(&[PackageMissing, BuildIsolationHidesTorch], hit)
                .summary("Python 2 runs setup.py, and has no torch")
                .fix(["# Run it with the environment's own python3, and without sudo"])
        }
        "torch" => reading(&[BuildIsolationHidesTorch], hit),
        _ if listed.is_some() => reading(&[BuildDependencyMissing], hit)
            .summary(format!("setup.py imports {module}, which the build's environment lacks"))
            .fix([install.as_str(), remedies::WITHOUT_ISOLATION]),
        // It has a reading of its own.
        "pkg_resources" => return None,
        "imp" => reading(&[PythonAbiMismatch], hit)
            .summary("The build imports imp, which Python dropped in 3.12")
            .fix(["# Take a newer release of the package, or make an environment with Python 3.11 or earlier"]),
        "distutils" => reading(&[BuildDependencyMissing], hit)
            .summary("The build imports distutils, which from Python 3.12 only setuptools has")
            .fix([&known.installer.upgrade("", &["setuptools"]), remedies::WITHOUT_ISOLATION]),
        // A package of that name could be a stranger's, so no command is given.
        _ if !module.contains('.') && is_of_setup => reading(&[BuildDependencyMissing], hit)
            .summary(format!("setup.py imports {module}, which the build's environment lacks"))
            .fix([&format!("# Install the package that has {module} first"), remedies::WITHOUT_ISOLATION]),
        _ => return None,
    })
}

pub(super) fn readings(known: &Circumstances) -> Vec<Reading> {
    let mut readings = Vec::new();
    let has_failed =
        known.clues.shows(Sign::Failure) || known.clues.signs(Sign::NoProgram).iter().any(is_of_build_helper);
    for &(sign, _) in super::patterns::PATTERNS {
        for hit in known.clues.signs(sign) {
            // torch only warns of this, and setuptools may then find the compiler by itself.
            let is_warning = hit.text.starts_with("errorchecking");
            let has_compiled = known.clues.shows(Sign::CompilerError);
            let Some(mut reading) = of_sign(known, sign, hit).filter(|_| !(is_warning && has_compiled)) else {
                continue;
            };
            if is_warning && !has_failed {
                reading.rank = Rank::Machine;
            }
            readings.push(reading);
        }
    }
    readings.extend(known.clues.all(Clue::NoModule).iter().filter_map(|hit| of_import(known, hit)));
    readings
}
