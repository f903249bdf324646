//! Loads a binary on paper, and turns the loader's faults into findings.

use std::collections::HashSet;

use super::subject::Subject;
use super::{libraries, symbols};
use crate::facts::loader::{Fault, NO_RESCUE, Outcome, Problem, Process, Rescue};
use crate::finding::{Cause, Finding, Severity};
use crate::known::libraries::{Kind, kind};
use crate::known::remedies;
use crate::shell::quote;

const MOST_TRIED: usize = 32;

/// One attempt to load a subject.
pub(super) struct Load<'a> {
    pub subject: &'a Subject<'a>,
    pub process: &'a Process,
    pub outcome: &'a Outcome,
}

impl Load<'_> {
    /// The name of the file with the fault, which may be a library that the subject needs.
    pub fn culprit(&self, fault: &Fault) -> String {
        self.subject.case.env.distributions.title_of(&fault.by.path)
    }

    pub fn location(&self, fault: &Fault) -> String {
        match fault.by.path == self.subject.target.path {
            true => self.subject.location(),
            false => format!("The file is {}, which {} needs", fault.by.path.display(), self.subject.name()),
        }
    }

    pub fn is_of_torch(&self) -> bool {
        self.subject.target.package.is_some_and(|package| package.name == "torch")
    }

    pub fn findings(&self) -> Vec<Finding> {
        let mut findings = symbols::findings(self);
        let mut missing = HashSet::new();
        for fault in &self.outcome.faults {
            findings.extend(match &fault.problem {
                Problem::NoLibrary(name) if missing.insert(name) => libraries::missing(self, fault, name),
                Problem::Damaged { path, why } => Some(libraries::damaged(self, path, why)),
                Problem::ExecutableStack => Some(self.executable_stack(fault)),
                _ => None,
            });
        }
        findings.extend(libraries::outdated_versions(self));
        findings
    }

    fn executable_stack(&self, fault: &Fault) -> Finding {
        let glibc = self.process.glibc.map(|release| release.to_string()).unwrap_or_default();
        let summary = format!("{} asks for an executable stack, which glibc {glibc} refuses", self.culprit(fault));
        let mut finding = Finding::error(Cause::ExecutableStackRefused, summary);
        let is_refused = |fault: &&Fault| matches!(fault.problem, Problem::ExecutableStack);
        let files: Vec<_> = self.outcome.faults.iter().filter(is_refused).map(|fault| quote(&fault.by.path)).collect();
        finding.evidence = vec![self.location(fault), "Its GNU_STACK header is executable or missing".into()];
        finding.fix(remedies::clear_executable_stack(&self.subject.case.env.installer, &files))
    }
}

fn attempt(subject: &Subject, start: &Process, rescue: Rescue) -> (Process, Outcome) {
    let mut process = start.clone();
    let outcome = subject.case.env.loader.open(&mut process, &subject.target.path, subject.binary.clone(), rescue);
    (process, outcome)
}

/// It loads after `import torch`, and not before.
fn needs_torch_first(subject: &Subject, bare: &Outcome) -> Option<Finding> {
    let target = subject.target;
    let module = subject.target.module();
    let order = target.package.filter(|package| package.location != target.path).map(|package| package.reached());
    let place = |name: &str| {
        order?.iter().position(|import| import.module == name || import.module.starts_with(&format!("{name}.")))
    };
    // Any other package that is imported earlier may import torch.
    let own = target.package.map_or("", |package| &package.name);
    let may_bring_torch = |name: &str| {
        let top = name.split('.').next().unwrap_or_default();
        let is_user_of_torch =
            |package: &crate::facts::packages::Package| package.reached().iter().any(|i| i.module.starts_with("torch"));
        top == "torch" || top != own && subject.case.env.package(top).is_some_and(is_user_of_torch)
    };
    let (severity, importer) = match (order, place(&module)) {
        (Some(order), Some(place)) if !order[..place].iter().any(|import| may_bring_torch(&import.module)) => {
            // A ready-made wheel that does this means to be imported after torch.
            let is_meant =
                target.distribution(subject.case).is_some_and(|owner| owner.is_prebuilt() || owner.name == "torch");
            let is_harmless = is_meant || target.package.is_some_and(|package| package.loads_libraries());
            (if is_harmless { Severity::Note } else { Severity::Warning }, Some(&order[place].by))
        }
        (None, _) if target.is_named && !target.is_cached() && subject.binary.is_module() => (Severity::Warning, None),
        (None, _) if target.package.is_some() && subject.binary.is_module() => (Severity::Note, None),
        _ => return None,
    };
    let lacking = match &bare.faults.first()?.problem {
        Problem::NoLibrary(name) => name,
        Problem::NoSymbol { name, .. } => name,
        _ => return None,
    };
    let summary = format!("{module} loads only after `import torch`");
    let finding = Finding::new(severity, Cause::TorchNotImportedFirst, summary).evidence([
        subject.location(),
        format!("It needs {lacking}, which no search path leads to. All resolves once torch has been loaded"),
    ]);
    let importer = importer.map(|file| format!("{} imports it before torch", file.display()));
    let check = format!("{} -c {}", subject.case.env.installer.python, quote(format!("import torch, {module}")));
    Some(finding.evidence(importer).fix([format!("# Put `import torch` before the first import of {module}:"), check]))
}

/// Whether no module of its distribution loads, even if Python code brought in libraries from any package.
fn is_all_lost(subject: &Subject) -> bool {
    let env = subject.case.env;
    let Some(owner) = subject.target.distribution(subject.case) else { return false };
    let start = env.torch.as_ref().map_or(&env.interpreter, |torch| &torch.process);
    let anywhere = |name: &str| env.preloadable(name).next().cloned();
    let is_fatal = |fault: &Fault| match &fault.problem {
        // The machine that examines a package need not be the one that runs it.
        Problem::NoLibrary(name) => kind(name) != Kind::Driver,
        Problem::NoSymbol { .. } => false,
        _ => true,
    };
    let binaries = owner.binaries.iter().filter_map(|file| Some((&file.path, env.loader.binary(&file.path).ok()?)));
    let modules = binaries.filter(|(_, binary)| binary.is_module() || binary.links_torch()).take(MOST_TRIED);
    let mut outcomes = modules.map(|(path, binary)| env.loader.open(&mut start.clone(), path, binary, &anywhere));
    (subject.binary.is_module() || subject.binary.links_torch())
        && outcomes.next().is_some_and(|first| first.faults.iter().any(is_fatal))
        && outcomes.all(|outcome| outcome.faults.iter().any(is_fatal))
}

/// How sure it is that a fault will stop anything.
fn ceiling(subject: &Subject, finding: &Finding, outcome: &Outcome) -> Option<Severity> {
    let binary = &subject.binary;
    // A library that is missing altogether often marks an optional back end: a codec, MPI, cuDNN, or the GPU itself.
    let may_be_optional = match finding.cause {
        Cause::DependencyVersionMismatch => outcome.missing_libraries().any(|name| kind(name) == Kind::Other),
        Cause::DriverNotVisible | Cause::SystemLibraryMissing => true,
        Cause::CudaLibraryMissing | Cause::CudaVersionMismatch => !binary.links_torch() && !binary.has_gpu_code(),
        _ => false,
    };
    let is_python_loaded = binary.links_torch()
        || binary.is_module() && !subject.target.package.is_some_and(|package| package.loads_libraries());
    if is_python_loaded && !may_be_optional || subject.target.is_needed() || is_all_lost(subject) {
        Some(Severity::Error)
    } else {
        let is_about_gpus = !matches!(finding.cause, Cause::DependencyVersionMismatch | Cause::SystemLibraryMissing);
        (binary.uses_gpu() && is_about_gpus).then_some(Severity::Note)
    }
}

pub(super) fn findings(subject: &Subject) -> Vec<Finding> {
    let env = subject.case.env;
    let (mut process, mut outcome) = attempt(subject, &env.interpreter, NO_RESCUE);
    let wants_torch = subject.binary.links_torch() || !outcome.faults.is_empty() && subject.binary.uses_gpu();
    let torch = env.torch.as_ref().filter(|_| wants_torch);
    let start = torch.map_or(&env.interpreter, |torch| &torch.process);
    if torch.is_some() {
        let bare = outcome;
        (process, outcome) = attempt(subject, start, NO_RESCUE);
        if outcome.faults.is_empty() {
            return needs_torch_first(subject, &bare).into_iter().collect();
        }
    }
    if let Some(package) = subject.target.package.filter(|p| !outcome.faults.is_empty() && p.loads_libraries()) {
        // Its code may load what is missing by its path, from among its own files or NVIDIA's wheels.
        let by_hand = |name: &str| {
            let is_own = |path: &&std::path::PathBuf| path.starts_with(&package.location);
            let may_be_nvidias = matches!(kind(name), Kind::Cuda(_)) && !subject.binary.links_torch();
            env.preloadable(name).find(|path| is_own(path) || may_be_nvidias).cloned()
        };
        (process, outcome) = attempt(subject, start, &by_hand);
        let siblings: Vec<_> = subject.siblings().collect();
        outcome.faults.retain(|fault| match &fault.problem {
            Problem::NoSymbol { name, version: None, .. }
                if crate::known::symbols::owner(name) == crate::known::symbols::Owner::Unknown =>
            {
                !siblings.iter().any(|sibling| sibling.elf.defines(name, None))
            }
            _ => true,
        });
    }
    let findings = Load { subject, process: &process, outcome: &outcome }.findings().into_iter();
    findings.filter_map(|finding| ceiling(subject, &finding, &outcome).map(|most| finding.at_most(most))).collect()
}
