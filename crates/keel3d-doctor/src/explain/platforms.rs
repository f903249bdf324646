//! Reads what the loaders of Windows and macOS say, which is less than glibc's does.

use super::circumstances::Circumstances;
use super::clues::Hit;
use super::patterns::Clue;
use super::{Rank, Reading, packages};
use crate::finding::Cause::{self, *};
use crate::known::module_names;
use crate::known::symbols::names_compiled_module;

fn among(causes: &[Cause], hit: &Hit) -> Reading {
    Reading::among(Rank::of_symptom(hit), causes, hit).quoting(hit)
}

/// Windows does not say which DLL it misses.
fn of_dll(hit: &Hit) -> Option<Reading> {
    let is_torchs = hit.just_after(250).contains("/torch/lib/");
    let is_first_use = hit.text.contains("_plugin:") || hit.just_before(600).contains("_import_module_from_library");
    // A package imports torch before its own module.
    let is_of_package = packages::concerned(hit).is_some()
        || hit.text.contains("importing_ext:")
        || hit.text.contains(".pyd")
        || hit.just_before(120).contains("from.");
    Some(match () {
        _ if is_torchs => among(&[SystemLibraryMissing], hit)
            .summary("A DLL that torch itself needs is not installed")
            .fix(["# Install the Visual C++ Redistributable (vc_redist.x64.exe). torch 2.4.0 lacks libomp140: take 2.4.1"]),
        _ if is_first_use => among(&[StaleBuild, CudaVersionMismatch], hit),
        _ if is_of_package => among(&[TorchVersionMismatch, CudaVersionMismatch, TorchCpuOnly], hit)
            .evidence(["It needs a DLL of another torch, or of another CUDA than torch's"]),
        // ctypes says so of any library.
        _ if !hit.text.starts_with("dllload") => return None,
        _ if hit.text.contains("importing_c:") || ["_cuda:", "_kernel:"].iter().any(|end| hit.text.contains(end)) => {
            among(&[TorchNotImportedFirst, CudaLibraryMissing, CudaVersionMismatch], hit)
        }
        _ => among(&[CudaLibraryMissing, TorchNotImportedFirst, CudaVersionMismatch], hit).fix([
            "# Install the CUDA that it was built with. From Python 3.8, PATH is not searched: call os.add_dll_directory",
            "# with the toolkit's bin. Or rebuild it with the toolkit of torch.version.cuda",
        ]),
    })
}

fn of_dylib(hit: &Hit) -> Option<Reading> {
    let name = hit.text.rsplit(['/', ':']).next()?;
    Some(match name.starts_with("libc10") || name.starts_with("libtorch") || name.starts_with("libcaffe2") {
        true if hit.last_frame().is_some_and(|frame| frame.contains("-packages/")) => {
            among(&[TorchVersionMismatch, TorchNotImportedFirst], hit)
        }
        true => among(&[TorchNotImportedFirst, TorchVersionMismatch], hit),
        false => among(&[SystemLibraryMissing], hit)
            .fix([format!("# Install the package that has {name}, from Homebrew or conda-forge")]),
    })
}

pub(super) fn readings(known: &Circumstances) -> Vec<Reading> {
    let all = |clue| known.clues.all(clue).iter();
    let has_reason = known.clues.has(Clue::DllProcedure) || known.clues.has(Clue::DllModule);
    // Windows says so too for want of memory, or by a policy.
    let has_another = |hit: &Hit| {
        let reason = hit.after.get(hit.word.len()..).and_then(|rest| rest.strip_prefix(':')).unwrap_or_default();
        reason.starts_with(|c: char| c.is_ascii_alphabetic()) || reason.starts_with("页面文件")
    };
    let is_compiled = |name| names_compiled_module(name) || module_names::is_compiled(name);
    let others = all(Clue::Dll).filter(|hit| !has_reason && is_compiled(&hit.word) && !has_another(hit));
    let procedures = all(Clue::DllProcedure).chain(others);
    let procedures = procedures.map(|hit| among(&[TorchVersionMismatch, CudaVersionMismatch], hit));
    procedures.chain(all(Clue::DllModule).filter_map(of_dll)).chain(all(Clue::NoDylib).filter_map(of_dylib)).collect()
}
