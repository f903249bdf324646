//! Faults that the loader lets through: the wrong NumPy, Python or CUDA major, and no CUDA half.

use std::path::Path;

use super::subject::Subject;
use super::{Case, fixes, symbols};
use crate::binary::Binary;
use crate::facts::distributions::Distribution;
use crate::finding::{Cause, Finding, Severity};
use crate::known::Release;
use crate::known::cuda::{runtime_name, runtimes_differ};
use crate::known::drop_ins::DropIn;
use crate::known::libraries::without_variant;

/// `path` is the file as its distribution lists it.
pub(super) fn numpy(case: Case, path: &Path, binary: &Binary, title: &str) -> Option<Finding> {
    let folder = &case.env.package("numpy")?.location;
    let numpy =
        case.env.distributions.get("numpy").filter(|numpy| Release::parse(&numpy.version) >= Some(Release(2, 0)))?;
    let may_use_numpy = binary.elf.imports().any(|import| import.name == "PyCapsule_GetPointer");
    if !may_use_numpy || binary.path.starts_with(folder.canonicalize().ok()?) || !binary.markers().is_for_numpy_1() {
        return None;
    }
    let mut finding = Finding::error(
        Cause::NumpyAbiMismatch,
        format!("{title} was built for NumPy 1, but NumPy is {}", numpy.version),
    );
    finding.package = Some("numpy".into());
    let proof = match binary.markers().misreads_numpy_2() {
        true => {
            "Its pybind11 is older than 2.12. It imports, but misreads arrays: results are wrong, or it dies of SIGFPE"
        }
        false => {
            "It takes NumPy's C interface from numpy.core, which NumPy 2 refuses, and knows nothing of numpy._core"
        }
    };
    let mut finding = finding.evidence([format!("The file is {}", binary.path.display()), proof.into()]);
    // triton takes arrays only in its interpreter, and comes with every torch.
    let does_without = |owner: &&Distribution| {
        owner.is_prebuilt() && owner.requirement("numpy").is_none_or(|numpy| numpy.is_only_extra)
    };
    if let Some(owner) = case.env.distributions.owner(path).filter(does_without)
        && binary.markers().misreads_numpy_2()
    {
        let limit = format!("{} does not require NumPy, so only a part of it that takes arrays fails", owner.name);
        finding = finding.evidence([limit]).at_most(Severity::Note);
    }
    Some(finding.fix([
        case.env.installer.install("", &["numpy<2"]),
        "# Or upgrade or rebuild what was built for NumPy 1".into(),
    ]))
}

fn python(subject: &Subject) -> Option<Finding> {
    let python = &subject.case.env.python;
    // A tagged file that this Python accepts has passed the same test, unless someone renamed it.
    let is_worth_reading =
        !subject.name().contains(".cpython-") || subject.binary.links_torch() || subject.target.is_named;
    let other = (subject.binary.is_module() && is_worth_reading)
        .then(|| subject.binary.markers().other_python(python.release()))??;
    // `torch.ops.load_library` never runs the check.
    let module = subject.target.module();
    let is_only_loaded = !subject.target.is_needed()
        && subject.target.package.is_some_and(|package| package.loads_libraries() && !package.may_import(&module));
    let summary = format!("{} was built for Python {other}, but this is {}", subject.title(), python.version);
    let proof = format!("It holds pybind11's check, which refuses to import under any Python but {other}");
    let finding =
        Finding::new(if is_only_loaded { Severity::Note } else { Severity::Error }, Cause::PythonAbiMismatch, summary);
    Some(finding.evidence([subject.location(), proof]).fix(fixes::install_again(subject.case, subject.target)))
}

fn cuda_major(subject: &Subject) -> Option<Finding> {
    let torch = subject.case.env.torch.as_ref().filter(|_| subject.binary.links_torch())?;
    let (cuda, (runtime, built_with)) = (torch.cuda?, subject.binary.cuda_runtime()?);
    if !runtimes_differ(cuda, built_with) {
        return None;
    }
    let checks_itself =
        subject.target.package.is_some_and(|package| package.mentions(&["compiled with different CUDA"]));
    let built_with = runtime_name(built_with);
    let summary =
        format!("{} was built with CUDA {built_with}, but {} has CUDA {cuda}", subject.title(), torch.title());
    let outcome = match checks_itself {
        true => "its package refuses that at import",
        false => "two CUDA runtimes then share the process, and its kernels may not start",
    };
    let finding = Finding::new(
        if checks_itself { Severity::Error } else { Severity::Warning },
        Cause::CudaVersionMismatch,
        summary,
    )
    .evidence([subject.location(), format!("It loads with {runtime}, but {outcome}")]);
    Some(finding.fix(fixes::match_torch(subject.case, subject.target, None)))
}

fn no_cuda_half(subject: &Subject) -> Option<Finding> {
    let case = subject.case;
    let binary = &subject.binary;
    let owner = subject.target.distribution(case);
    let torch_has_cuda = case.env.torch.as_ref().is_some_and(|torch| torch.cuda.is_some());
    let is_wanted_on_gpu = torch_has_cuda && binary.links_torch() || subject.target.is_named;
    let has_drop_in = DropIn::of_module(&subject.target.module()).is_some();
    if binary.uses_gpu() && (binary.has_gpu_code() || !binary.links_torch()) || !(is_wanted_on_gpu || has_drop_in) {
        return None;
    }
    // Its package may keep the kernels in a file of their own.
    let mut siblings = subject.target.package.into_iter().flat_map(|package| &package.binaries).take(64);
    let is_its_gpu_half = |path: &std::path::PathBuf| {
        (path.parent() == subject.target.path.parent() || path.parent().is_some_and(|folder| folder.ends_with("lib")))
            && case.env.loader.binary(path).is_ok_and(|other| other.has_gpu_code())
    };
    let tagged =
        owner.filter(|owner| owner.version.ends_with("cpu")).map(|owner| format!("Its version is {}", owner.version));
    let proof =
        binary.markers().gpu_refusal.as_ref().map(|text| format!("It holds the message \"{text}\"")).or(tagged)?;
    if siblings.any(is_its_gpu_half) {
        return None;
    }
    let severity = match (case.machine.gpus.is_empty(), owner.is_some_and(|owner| owner.is_prebuilt())) {
        (false, _) if torch_has_cuda => Severity::Error,
        (true, false) if is_wanted_on_gpu => Severity::Warning,
        _ => Severity::Note,
    };
    let mut finding = Finding::new(
        severity,
        Cause::BuiltWithoutCuda,
        format!("{} was built without CUDA, and refuses GPU tensors", subject.title()),
    )
    .evidence([subject.location(), proof, "It holds no GPU code (no .nv_fatbin section)".into()]);
    if let Some(owner) = owner.filter(|owner| owner.is_prebuilt()) {
        return Some(finding.fix([format!(
            "# Install {}'s CUDA wheel in place of {}",
            without_variant(&owner.name),
            owner.title()
        )]));
    }
    finding.needs_toolkit = true;
    Some(finding.fix(symbols::rebuild_with_cuda(subject)))
}

/// `loads` says that the loader has no objection.
pub(super) fn findings(subject: &Subject, loads: bool) -> Vec<Finding> {
    let mut findings = Vec::from_iter(python(subject));
    findings.extend(numpy(subject.case, &subject.target.path, &subject.binary, &subject.title()));
    if loads {
        findings.extend(cuda_major(subject).into_iter().chain(no_cuda_half(subject)));
    }
    findings
}
