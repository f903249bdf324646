//! Reads what the loader said: an undefined symbol, or a library that it could not open.

use super::circumstances::Circumstances;
use super::clues::Hit;
use super::patterns::Clue;
use super::{Rank, Reading, advice};
use crate::finding::Cause::*;
use crate::known::libraries::{self, Kind, kind};
use crate::known::symbols::{self, Owner, StringAbi};
use crate::known::torch_releases::{self, Releases};
use crate::known::{Release, remedies, system};
use crate::shell::quote;

/// PyPI's wheels changed their string ABI with this release.
const FIRST_CXX11_TORCH: Release = Release(2, 7);

fn is_at_import_of_torch(hit: &Hit) -> bool {
    hit.last_frame().is_some_and(|frame| frame.ends_with("/torch/__init__.py"))
}

fn is_torch_loaded(hit: &Hit) -> bool {
    hit.last_frame().is_some_and(|frame| frame.ends_with("/torch/_ops.py"))
}

/// The name of the file that lacks a symbol.
fn asker(hit: &Hit) -> &str {
    hit.before.trim_end_matches(':').rsplit(['/', ':', '\'']).next().unwrap_or_default()
}

/// torch's own files suit each other and their Python, so such a one that fails is most likely of another torch.
fn is_asked_by_torch(hit: &Hit) -> bool {
    ["libtorch_python.so", "libtorch_cpu.so", "libtorch_cuda.so", "libc10_cuda.so"].contains(&asker(hit))
        || hit.file().is_some_and(|file| file.contains("/torch/lib/") || file.contains("/torch/_C."))
}

/// torch declares `data_ptr<T>` for any type, and defines it only for its own.
fn of_element_type(hit: &Hit) -> Option<Reading> {
    let name = symbols::demangle(&hit.word)?;
    let (element, _) = name.split_once("data_ptr<")?.1.split_once('>')?;
    let others =
        [("__half", "at::Half"), ("__nv_bfloat16", "at::BFloat16"), ("long long", "int64_t"), ("char", "int8_t")];
    let own = others.iter().find(|(other, _)| *other == element).map(|row| row.1);
    let own = own.or((element.starts_with("float") && element != "float").then_some("float"))?;
    let reading = Reading::new(Rank::Direct, TorchVersionMismatch, hit);
    Some(
        reading
            .summary(format!("The source calls data_ptr<{element}>, which no torch defines"))
            .fix([format!("# Write reinterpret_cast<{element} *>(x.data_ptr<{own}>()) for it, and rebuild")]),
    )
}

fn of_torch_symbol(known: &Circumstances, hit: &Hit) -> Reading {
    let symbol = &hit.word;
    let clues = known.clues;
    let releases = Releases::with(symbol);
    let is_in_installed = known.torch.zip(releases).and_then(|(torch, releases)| releases.contains(torch));
    let abi = StringAbi::of(symbol).or(releases.filter(|releases| releases.depends_on_abi()).map(|_| StringAbi::Old));
    let is_in_every_torch = releases.is_some_and(|releases| releases.to_string() == torch_releases::coverage());
    if let Some(reading) = of_element_type(hit) {
        return reading;
    }
    // It would load after `import torch` if torch has the symbol, or may have it and no package's Python ran first.
    let may_need_torch_first = |import: &Hit| {
        let module = asker(hit).split('.').next().unwrap_or_default();
        let is_imported_itself = import.word.eq_ignore_ascii_case(module);
        !import.after.starts_with("torch")
            && (is_in_installed == Some(true) || is_in_every_torch || is_imported_itself && releases.is_none())
    };
    let file = hit.file().unwrap_or_default();
    let no_compiler = clues.first(Clue::NothingCompiled);
    // Whether any of PyPI's wheels has it under the other string ABI.
    let has_twin = |abi| {
        let is_other = |release: Release| (release >= FIRST_CXX11_TORCH) == (abi == StringAbi::Old);
        releases.is_none_or(|releases| releases.iter().any(is_other))
    };
    let causes: &[_] = match abi {
        _ if is_asked_by_torch(hit) => &[LibraryShadowed, ConflictingPackages],
        _ if known.torch_lacks_cuda && symbols::names_gpu_code(symbol) => &[TorchCpuOnly, TorchVersionMismatch],
        _ if no_compiler.is_some() || file.contains("torch_extensions") => &[StaleBuild, TorchVersionMismatch],
        Some(_) if is_in_installed == Some(false) => &[TorchVersionMismatch, Cxx11AbiMismatch, StaleBuild],
        Some(abi) if is_in_installed.is_none() && !has_twin(abi) => &[TorchVersionMismatch, Cxx11AbiMismatch],
        Some(_) => &[Cxx11AbiMismatch, TorchVersionMismatch],
        None if clues.first(Clue::BareImport).is_some_and(may_need_torch_first) => {
            &[TorchNotImportedFirst, TorchVersionMismatch]
        }
        None => &[TorchVersionMismatch, StaleBuild],
    };
    let reading = Reading::among(Rank::Direct, causes, hit);
    let reading = match (causes[0], abi, releases) {
        (Cxx11AbiMismatch, Some(abi), _) => {
            reading.summary(format!("The extension was built with {abi}, and torch with the other"))
        }
        (TorchVersionMismatch, _, Some(releases)) => {
            let installed = known.torch.map_or("the installed one".into(), |torch| format!("the installed {torch}"));
            reading.summary(format!(
                "The extension was built against {} than {installed}",
                releases.relative_to(known.torch)
            ))
        }
        _ => reading,
    };
    let of_abi = abi.map(|abi| {
        format!(
            "It is spelled for {abi}. PyPI's torch has the old one before {FIRST_CXX11_TORCH}, and C++11 from then on"
        )
    });
    reading
        .evidence(symbol.starts_with("_Z").then(|| torch_releases::history(symbol)))
        .evidence(of_abi)
        .evidence(no_compiler.map(|hit| format!("The rebuild compiled nothing: \"{}\"", hit.quote)))
}

fn of_cuda_symbol(known: &Circumstances, hit: &Hit, stem: &str) -> Reading {
    let is_from_a_toolkit = hit.file().is_some_and(|file| !file.contains("-packages/"));
    let has_path = known.clues.has(Clue::LibraryPath);
    // These libraries come in pairs of which the loader, led by a RUNPATH, takes one from elsewhere.
    let is_often_shadowed = matches!(stem, "nvjitlink" | "cudnn" | "cublas");
    let causes = match () {
        _ if known.has_two_builds(stem) => [ConflictingPackages, DependencyVersionMismatch, LibraryShadowed],
        _ if has_path || is_from_a_toolkit || is_often_shadowed => {
            [LibraryShadowed, DependencyVersionMismatch, ConflictingPackages]
        }
        _ => [DependencyVersionMismatch, ConflictingPackages, LibraryShadowed],
    };
    let reading = Reading::among(Rank::Direct, &causes, hit)
        .evidence([format!("It belongs to NVIDIA's {stem}, so the copy that was loaded is too old")]);
    let pinned = format!("reinstall the nvidia-{stem} wheel that torch requires, and no other build of it");
    match causes[0] {
        LibraryShadowed => reading
            .fix(advice::fix(LibraryShadowed, &known.installer, None))
            .fix([format!("# If it fails even so, {pinned}")]),
        DependencyVersionMismatch => reading.fix([
            format!("# Unless an older copy is on LD_LIBRARY_PATH, {pinned}. This gives the command:"),
            "keel3d doctor".into(),
        ]),
        _ => reading,
    }
}

fn of_symbol(known: &Circumstances, hit: &Hit) -> Option<Reading> {
    let symbol = &hit.word;
    // Apple's linker heads its list with "Undefined symbols for architecture".
    if hit.after.starts_with("sforarchitecture") {
        return None;
    }
    let owner = match symbol.split_once("::") {
        Some(("c10" | "at" | "torch" | "caffe2", _)) => Owner::Torch,
        Some(("std", _)) => Owner::CxxRuntime,
        _ => symbols::owner(symbol),
    };
    let among = |causes: &[_]| Reading::among(Rank::Direct, causes, hit);
    let is_versioned = hit.after.get(symbol.len()..).is_some_and(|rest| rest.starts_with(",version"));
    let is_module = hit.file().is_none_or(|file| !file.rsplit('/').next().is_some_and(|name| name.starts_with("lib")));
    let is_asked_by_ctypes = hit.just_before(250).contains("attributeerror:");
    let mut reading = match owner {
        Owner::Torch => of_torch_symbol(known, hit),
        Owner::Cuda(stem) => of_cuda_symbol(known, hit, stem),
        // Python 3.6.0 lacks the functions for slices that 3.6.1 has.
        Owner::Python if asker(hit) == "libtorch_python.so" && !symbol.starts_with("PySlice_") => {
            among(&[LibraryShadowed, PythonAbiMismatch])
                .summary("The libtorch_python.so that is found first is most likely of another Python's torch")
        }
        Owner::Python => among(&[PythonAbiMismatch, StaleBuild]),
        Owner::CxxRuntime => among(&[LibstdcxxTooOld, Cxx11AbiMismatch]),
        Owner::Glibc => among(&[GlibcTooOld]),
        Owner::Driver => among(&[DriverTooOld]),
        Owner::CudaRuntime if is_at_import_of_torch(hit) => {
            among(&[LibraryShadowed, DependencyVersionMismatch, CudaVersionMismatch])
        }
        Owner::CudaRuntime => among(&[CudaVersionMismatch, StaleBuild]),
        Owner::Mkl => among(&[DependencyVersionMismatch])
            .summary("MKL is newer than torch was built for")
            .evidence(["MKL dropped such symbols in 2024.1"])
            .fix([
                remedies::older_mkl(&known.installer, true),
                format!("# Where conda did not make the environment: {}", remedies::older_mkl(&known.installer, false)),
            ]),
        Owner::Unknown if is_asked_by_torch(hit) && (symbol.starts_with("vms") || symbol.starts_with("vmd")) => {
            among(&[DependencyVersionMismatch, LibraryShadowed])
                .summary("MKL is older than torch was built for")
                .fix(["# Upgrade mkl, from where torch came, and take any other MKL off LD_LIBRARY_PATH"])
        }
        Owner::Unknown if is_asked_by_ctypes && hit.before.ends_with("_cpu.so:") => among(&[BuiltWithoutCuda, CudaLibraryMissing])
            .summary("The package fell back to its library for the CPU, which lacks the GPU's functions"),
        Owner::Unknown if is_module && symbol.starts_with("cblas_") => among(&[SystemLibraryMissing, DependencyVersionMismatch])
            .summary("The extension calls a BLAS that it was not linked with")
            .fix(["# Install libopenblas-dev, or openblas from conda-forge, and rebuild it with that: for MinkowskiEngine, --blas=openblas"]),
        Owner::Unknown if symbol.starts_with("__cudaRegisterLinkedBinary") => among(&[BuiltWithoutCuda, StaleBuild])
            .summary("The extension's device code was compiled to be linked, and never was")
            .fix(["# Rebuild it with dlink=True in its CUDAExtension, and with ninja installed. Or drop -rdc and -dc from nvcc's flags"]),
        Owner::Unknown if is_versioned => among(&[LibraryShadowed, DependencyVersionMismatch]),
        Owner::Unknown
            if symbols::names_gpu_code(symbol)
                || is_module && symbol.starts_with("_Z") && !symbol.starts_with("_ZN") =>
        {
            among(&[BuiltWithoutCuda, StaleBuild])
                .evidence(["It is in no library's namespace, so it is the extension's own, from a .cu file"])
        }
        Owner::Unknown if is_module => among(&[DependencyVersionMismatch, BuiltWithoutCuda, LibraryShadowed]),
        Owner::Unknown if hit.file().is_some_and(|file| file.contains("-packages/")) => {
            among(&[DependencyVersionMismatch, LibraryShadowed])
        }
        Owner::Unknown => return None,
    };
    let place = hit.file().map_or("An undefined symbol:".into(), |file| format!("{file} needs"));
    reading.finding.evidence.insert(0, format!("{place} {}", symbols::display(symbol)));
    Some(reading)
}

/// The name of the library that the text before a hit ends in. Spaces are gone, so its start has to be found.
fn library_before(hit: &Hit) -> Option<&str> {
    let before = hit.before_as_written.trim_end_matches("*[0-9]");
    let token = before.rsplit(|c: char| !c.is_ascii_alphanumeric() && !"_.+-".contains(c)).next()?;
    let names = || token.rmatch_indices("lib").map(|(start, _)| &token[start..]).filter(|name| name.contains(".so"));
    names().find(|name| kind(name) != Kind::Other).or(names().next()).map(|name| name.trim_end_matches('.'))
}

fn of_cuda_library(known: &Circumstances, hit: &Hit, name: &str, stem: &str) -> Reading {
    let other = known.cudas.iter().find_map(|&cuda| Some((libraries::other_toolkit(name, cuda)?, cuda)));
    let toolkits = libraries::toolkits_of(name);
    // torch brings its own runtime, so an extension that misses one wants another.
    let is_another_cuda = other.is_some() || stem == "cuda-runtime" && known.cudas.is_empty() && toolkits.is_some();
    let origin = toolkits.map(|toolkits| format!("That library is part of {}", libraries::toolkits_in_words(toolkits)));
    if is_another_cuda && !is_at_import_of_torch(hit) {
        let here = other.map(|(_, cuda)| format!("The log shows CUDA {cuda}"));
        return Reading::among(Rank::Direct, &[CudaVersionMismatch, CudaLibraryMissing], hit)
            .evidence(origin)
            .evidence(here);
    }
    let reading = Reading::among(Rank::Direct, &[CudaLibraryMissing, CudaVersionMismatch], hit).evidence(origin);
    let cuda = toolkits.map(|(first, _)| first).or(known.cudas.first().copied());
    match cuda.and_then(|cuda| libraries::wheel_name(stem, cuda.0)) {
        Some(wheel) => reading.fix([
            known.installer.install("", &[&wheel]),
            format!("# If it is installed, add the folder that holds {} to LD_LIBRARY_PATH", quote(name)),
        ]),
        None => reading,
    }
}

/// Whether a library that was asked for by its path is one that the caller should have built.
fn is_packages_own(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_elsewhere = ["/usr/lib", "/lib", "/usr/local/cuda"].iter().any(|folder| path.starts_with(folder));
    let is_known = kind(name) != Kind::Other || name.starts_with("libnvvm") || name.starts_with("libmkl");
    name.ends_with(".so") && !is_known && (!is_elsewhere || path.contains("-packages/"))
}

fn of_library(known: &Circumstances, hit: &Hit) -> Option<Reading> {
    let among = |causes: &[_]| Reading::among(Rank::Direct, causes, hit);
    if hit.file().is_some_and(|file| file.contains("torch_extensions")) {
        return Some(
            Reading::among(Rank::Symptom, &[ExtensionNotBuilt, StaleBuild, ToolkitMissing], hit)
                .quoting(hit)
                .fix(remedies::BUILD_AT_FIRST_USE),
        );
    }
    if let Some(file) = hit.file().filter(|file| is_packages_own(file)) {
        return Some(
            Reading::among(Rank::Symptom, &[ExtensionNotBuilt, SourceTreeShadowsInstall], hit)
                .evidence([format!("The package loads {file} by its path, and there is no such file")]),
        );
    }
    let name = library_before(hit)?;
    let mut reading = match kind(name) {
        Kind::Torch if known.torch.is_some_and(|torch| torch < Release(1, 5)) && name != "libc10.so" => {
            among(&[TorchVersionMismatch])
        }
        Kind::Torch if is_at_import_of_torch(hit) => among(&[ExtensionNotBuilt, ConflictingPackages]),
        Kind::Torch if name.starts_with("libcaffe2") => among(&[TorchVersionMismatch, TorchNotImportedFirst]),
        // A module asks for libc10 first, so torch's folder was found.
        Kind::Torch if name == "libtorch_cpu.so" => {
            among(&[TorchVersionMismatch, TorchNotImportedFirst]).evidence(["torch has had that library since 1.5"])
        }
        Kind::Torch if is_torch_loaded(hit) => among(&[TorchVersionMismatch, TorchNotImportedFirst]),
        Kind::Torch => among(&[TorchNotImportedFirst]),
        Kind::Other if name.starts_with("libc10-") || name.starts_with("libtorch") && name.contains('-') => {
            among(&[TorchVersionMismatch])
                .evidence(["auditwheel gave that name to a copy of the torch that it was built with"])
        }
        Kind::Other if name == "libspconv.so" => among(&[ExtensionNotBuilt, SourceTreeShadowsInstall]),
        Kind::Other if name.ends_with("_hip.so") && (name.starts_with("libtorch") || name.starts_with("libc10")) => {
            among(&[TorchVersionMismatch]).evidence(["The extension was built for a torch for AMD's ROCm"])
        }
        Kind::TorchCuda if name.starts_with("libtorch_cuda_c") && !known.torch_lacks_cuda => {
            among(&[TorchVersionMismatch, CudaVersionMismatch, TorchCpuOnly])
                .evidence(["Only some CUDA 11 builds of torch before 2.0 have it"])
        }
        Kind::TorchCuda => among(&[TorchCpuOnly, TorchNotImportedFirst]),
        Kind::Cuda(stem) => of_cuda_library(known, hit, name, stem),
        Kind::Driver => Reading::new(Rank::Machine, DriverNotVisible, hit),
        Kind::Python => among(&[PythonAbiMismatch]),
        Kind::Other if name.starts_with("libnvvm") => among(&[ToolkitMissing]),
        Kind::Other if name.starts_with("libmkl") => among(&[DependencyVersionMismatch])
            .fix(["# Install mkl in the release that has that file: mkl=2021 for .so.1, and 2022 or later for .so.2"]),
        Kind::Glibc | Kind::CxxRuntime | Kind::Other => among(&[SystemLibraryMissing]).fix(system::get_library(name)),
    };
    reading.finding.evidence.insert(0, format!("The loader cannot find {name}"));
    Some(reading)
}

pub(super) fn readings(known: &Circumstances) -> Vec<Reading> {
    let clues = known.clues;
    let symbols = clues.all(Clue::UndefinedSymbol).iter().map(|hit| (hit, of_symbol(known, hit)));
    let libraries = clues.all(Clue::NoLibrary).iter().map(|hit| (hit, of_library(known, hit)));
    let readings = symbols.chain(libraries).filter_map(|(hit, reading)| {
        let mut reading = reading?;
        // A framework that probes for optional libraries says so in every log, whatever else goes wrong.
        let is_probe = hit.just_before(60).contains("dlerror:");
        let error = hit.just_before(400);
        let is_warning = hit.is_warning();
        // Many packages try for an optional library, and print why they go on without it.
        let is_raised = ["importerror:", "importerror(", "oserror:", "loadingsharedlibraries:", "ffmpegversion"]
            .iter()
            .any(|mark| error.contains(mark));
        if reading.finding.cause == SystemLibraryMissing && (is_probe || is_warning || !is_raised) {
            return None;
        }
        if is_probe || is_warning {
            reading.rank = Rank::Survived;
        }
        (!is_probe || !clues.has(Clue::OtherFailure)).then_some(reading)
    });
    readings.collect()
}
