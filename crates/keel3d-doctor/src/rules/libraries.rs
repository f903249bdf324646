//! Libraries that are missing, damaged, or older than what asks for them.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::loading::Load;
use super::{conflicts, fixes};
use crate::binary::{Elf, file_name};
use crate::facts::distributions::Requirement;
use crate::facts::loader::{Fault, Loaded, Problem, Via};
use crate::facts::{Environment, is_same_file};
use crate::finding::{Cause, Finding};
use crate::known::libraries::{self, Kind, kind};
use crate::known::{remedies, system, version_numbers};
use crate::shell;

/// What the owner of `file`, or else torch, asks of a distribution. Newer torch asks through `cuda-toolkit`.
fn pin<'a>(env: &'a Environment, file: &Path, name: &str) -> Option<(String, &'a Requirement)> {
    let askers = [env.distributions.owner(file), env.distributions.get("torch"), env.distributions.get("cuda-toolkit")];
    let pins = askers.into_iter().flatten().filter_map(|asker| Some((asker.title(), asker.requirement(name)?)));
    pins.min_by_key(|(_, pin)| pin.versions.is_empty())
}

/// Copies that the loader does not take, here or in a toolkit.
fn other_copies(load: &Load, fault: &Fault, name: &str) -> Vec<PathBuf> {
    let env = load.subject.case.env;
    let homes = env.toolkit.others().into_iter().map(|(home, _)| home.join("lib64"));
    let elsewhere = [env.python.prefix.join("lib")].into_iter().chain(homes).map(|folder| folder.join(name));
    let searched = env.loader.copies(load.process, name, Some(&fault.by));
    env.copies_of(name).cloned().chain(searched).chain(elsewhere).filter(|path| path.is_file()).collect()
}

/// The CUDA that a library is from, in words, if that is not torch's.
fn other_cuda(load: &Load, name: &str) -> Option<String> {
    libraries::other_toolkit(name, load.subject.case.env.torch.as_ref().filter(|_| !load.is_of_torch())?.cuda?)
}

fn missing_cuda(load: &Load, fault: &Fault, name: &str, stem: &str) -> Finding {
    let case = load.subject.case;
    let target = load.subject.target;
    let torch = case.env.torch.as_ref().and_then(|torch| Some((torch.title(), torch.cuda?)));
    if let (Some(other), Some((torch, cuda))) = (other_cuda(load, name), &torch) {
        let summary = format!("{} was built with {other}, but {torch} has CUDA {cuda}", load.culprit(fault));
        let mut finding = Finding::error(Cause::CudaVersionMismatch, summary);
        let is_prebuilt = target.distribution(case).is_some_and(|owner| owner.is_prebuilt());
        finding.needs_toolkit = !is_prebuilt;
        finding.evidence = vec![load.location(fault), format!("It needs {name}, which is on no search path")];
        if is_prebuilt && !load.subject.binary.links_torch() {
            return finding.fix([format!("# Replace it with its build for CUDA {}.x", cuda.0)]);
        }
        return finding.fix(fixes::match_torch(case, target, None));
    }
    let summary = format!("{} needs {name}, which is on no search path", load.culprit(fault));
    let finding = Finding::error(Cause::CudaLibraryMissing, summary).evidence([load.location(fault)]);
    if let Some(copy) = other_copies(load, fault, name).first() {
        let unseen = format!("There is one at {}, where the loader does not look", copy.display());
        return finding.evidence([unseen]).fix([fixes::put_first_on_library_path(copy)]);
    }
    let major = torch.map(|(_, cuda)| cuda).or(libraries::toolkits_of(name).map(|(first, _)| first));
    let Some(wheel) = major.and_then(|cuda| libraries::wheel_name(stem, cuda.0)) else {
        let toolkit = libraries::toolkits_of(name).map(libraries::toolkits_in_words);
        return finding
            .fix([format!("# Install {}, and add its folder to LD_LIBRARY_PATH", toolkit.unwrap_or(name.into()))]);
    };
    let pin = pin(case.env, &fault.by.path, &wheel);
    let state = match case.env.distributions.get(&wheel) {
        Some(installed) => format!("{} is installed, but that file is not there", installed.title()),
        None => format!("It comes with {wheel}, which is not installed"),
    };
    let wanted = pin.as_ref().map_or(wheel, |(_, pin)| pin.to_string());
    let path_advice = (!load.is_of_torch())
        .then_some("# Run `keel3d doctor` again to learn if its folder must go on LD_LIBRARY_PATH");
    let finding = finding.evidence([state]).evidence(pin.map(|(asker, pin)| format!("{asker} requires {pin}")));
    finding.fix([case.env.installer.install(remedies::REINSTALL_FLAGS, &[&wanted])]).fix(path_advice)
}

fn missing_torch(load: &Load, fault: &Fault, name: &str) -> Finding {
    let case = load.subject.case;
    let target = load.subject.target;
    let culprit = load.culprit(fault);
    let needs = [load.location(fault), format!("It needs {name}")];
    match &case.env.torch {
        None => {
            let wanted = pin(case.env, &fault.by.path, "torch").map_or("torch".into(), |(_, pin)| pin.to_string());
            Finding::error(Cause::TorchVersionMismatch, format!("{culprit} needs torch, and none is installed"))
                .evidence(needs)
                .fix([case.env.installer.install("", &[&wanted])])
        }
        Some(_) if load.is_of_torch() => Finding::error(Cause::ExtensionNotBuilt, format!("torch has lost its {name}"))
            .evidence(needs)
            .fix(fixes::install_again(case, target)),
        Some(torch) if torch.cuda.is_none() && kind(name) == Kind::TorchCuda => {
            Finding::error(Cause::TorchCpuOnly, format!("{} has no CUDA, and {culprit} needs it", torch.title()))
                .evidence(needs)
                .evidence([torch.proof_of_no_cuda()])
                .fix(fixes::torch_with_cuda(case))
                .fix(["# Or keep this torch, and take the extension's build for the CPU from where torch came"])
        }
        Some(torch) => {
            let summary = format!("{culprit} was built against another torch than {}", torch.title());
            Finding::error(Cause::TorchVersionMismatch, summary)
                .evidence([load.location(fault), format!("It needs {name}, which this torch does not load")])
                .fix(fixes::match_torch(case, target, None))
        }
    }
}

pub(super) fn missing(load: &Load, fault: &Fault, name: &str) -> Option<Finding> {
    let case = load.subject.case;
    let target = load.subject.target;
    let plain = |cause| {
        let summary = format!("{} needs {name}, which is on no search path", load.culprit(fault));
        Finding::error(cause, summary).evidence([load.location(fault)])
    };
    let missed = || load.outcome.missing_libraries();
    Some(match kind(name) {
        Kind::Torch | Kind::TorchCuda => missing_torch(load, fault, name),
        // The right torch brings these with it.
        Kind::Cuda(_)
            if case.env.torch.as_ref().is_none_or(|t| t.cuda.is_none())
                && missed().any(|name| kind(name) == Kind::TorchCuda) =>
        {
            return None;
        }
        // Some libraries keep their number across releases of CUDA. Its build for this one may not miss them.
        Kind::Cuda(_) if other_cuda(load, name).is_none() && missed().any(|name| other_cuda(load, name).is_some()) => {
            return None;
        }
        Kind::Cuda(stem) => missing_cuda(load, fault, name, stem),
        Kind::Driver if case.machine.is_described => return None,
        Kind::Driver => plain(Cause::DriverNotVisible).fix(remedies::DRIVER_MISSING),
        Kind::Python if !name.starts_with(&format!("libpython{}.", case.env.python.release())) => {
            plain(Cause::PythonAbiMismatch)
                .evidence([format!("This is Python {}", case.env.python.version)])
                .fix(fixes::rebuild(case, target, ""))
        }
        Kind::Glibc => plain(Cause::GlibcTooOld).fix(fixes::rebuild(case, target, "")),
        Kind::Python | Kind::CxxRuntime | Kind::Other => match other_copies(load, fault, name).first() {
            Some(copy) => plain(Cause::DependencyVersionMismatch)
                .evidence([format!("There is one at {}, where the loader does not look", copy.display())])
                .fix([fixes::put_first_on_library_path(copy)]),
            None if name.starts_with("libmkl") => {
                plain(Cause::DependencyVersionMismatch).fix(system::get_library(name))
            }
            None => plain(Cause::SystemLibraryMissing).fix(system::get_library(name)),
        },
    })
}

pub(super) fn damaged(load: &Load, path: &Path, why: &str) -> Finding {
    let case = load.subject.case;
    let name = file_name(path);
    let cause = if matches!(kind(&name), Kind::Cuda(_)) { Cause::CudaLibraryMissing } else { Cause::ExtensionNotBuilt };
    let again = case.env.distributions.owner(path).map(|owner| fixes::reinstall(case, owner));
    Finding::error(cause, format!("{name} is damaged: {why}"))
        .evidence([format!("The file is {}, which {} needs", path.display(), load.subject.name())])
        .fix([again.unwrap_or("# Install it again".into())])
}

/// A library that lacks something that another file needs of it.
pub(super) struct Shortfall<'a> {
    pub fault: &'a Fault,
    pub provider: &'a Rc<Loaded>,
    /// The symbol or version, for people.
    pub lacks: String,
    pub is_met_by: &'a dyn Fn(&Elf) -> bool,
}

impl Shortfall<'_> {
    fn evidence(&self, load: &Load) -> [String; 3] {
        let provider = self.provider.path.display();
        let via = self.provider.via.in_words();
        [
            load.location(self.fault),
            format!("It needs {}", self.lacks),
            format!("The loader takes {provider}, found by {via}, which lacks that"),
        ]
    }

    /// Another copy that would do.
    pub fn better_copy(&self, load: &Load) -> Option<PathBuf> {
        let loader = &load.subject.case.env.loader;
        let would_do = |path: &PathBuf| {
            !is_same_file(path, &self.provider.path)
                && loader.binary(path).is_ok_and(|copy| (self.is_met_by)(&copy.elf))
        };
        other_copies(load, self.fault, &file_name(&self.provider.path)).into_iter().find(would_do)
    }

    /// Makes the loader take `copy`. An RPATH comes before LD_LIBRARY_PATH, so only preloading beats one.
    fn prefer(&self, copy: &Path) -> String {
        match self.provider.via {
            Via::Rpath | Via::Path | Via::Preload => shell::put_first("LD_PRELOAD", copy),
            Via::LibraryPath | Via::Runpath | Via::System => fixes::put_first_on_library_path(copy),
        }
    }

    fn newest(&self, family: &str) -> String {
        let versions = self.provider.binary.elf.versions().filter(|version| version.starts_with(family));
        versions.max_by_key(|version| version_numbers(version)).unwrap_or("none").into()
    }

    fn of_glibc(&self, load: &Load) -> Finding {
        let here = load.process.glibc.map_or_else(|| self.newest("GLIBC_"), |release| release.to_string());
        let summary = format!("{} was built for a newer glibc than this system's {here}", load.culprit(self.fault));
        let finding = Finding::error(Cause::GlibcTooOld, summary).evidence(self.evidence(load));
        let rebuild = fixes::rebuild(load.subject.case, load.subject.target, "");
        finding
            .fix(["# glibc cannot be upgraded on its own. Take an older release's wheel, or build it here:"])
            .fix(rebuild)
    }

    fn of_cxx_runtime(&self, load: &Load) -> Finding {
        let case = load.subject.case;
        let name = file_name(&self.provider.path);
        let summary = format!("{} needs a newer {name} than the one that is loaded", load.culprit(self.fault));
        let newest = self.newest(if name.starts_with("libgcc") { "GCC_" } else { "GLIBCXX_" });
        let finding = Finding::error(Cause::LibstdcxxTooOld, summary).evidence(self.evidence(load));
        let finding = finding.evidence([format!("Its newest version is {newest}")]);
        let in_conda = (case.env.python.is_conda() && self.provider.path.starts_with(&case.env.python.prefix))
            .then(|| case.env.installer.conda("-c conda-forge", "libstdcxx-ng"));
        match (self.better_copy(load), &in_conda) {
            (Some(copy), _) => finding
                .evidence([format!("{} has it", copy.display())])
                .fix([shell::put_first("LD_PRELOAD", copy)])
                .fix(in_conda.map(|command| format!("# Or, for good: {command}"))),
            (None, Some(command)) => finding.fix([command]),
            (None, None) => finding
                .fix(["# Install a newer libstdc++, or build it with this system's g++:"])
                .fix(fixes::rebuild(case, load.subject.target, "")),
        }
    }

    pub fn finding(&self, load: &Load) -> Finding {
        let case = load.subject.case;
        let name = file_name(&self.provider.path);
        match kind(&name) {
            Kind::Glibc => return self.of_glibc(load),
            Kind::CxxRuntime => return self.of_cxx_runtime(load),
            _ => {}
        }
        if let Some(conflict) = conflicts::over(case, &self.provider.path) {
            let mut conflict = conflict.evidence(self.evidence(load));
            conflict.severity = crate::finding::Severity::Error;
            return conflict;
        }
        let culprit = load.culprit(self.fault);
        let owner = case.env.distributions.owner(&self.provider.path);
        let pin = owner.and_then(|owner| pin(case.env, &self.fault.by.path, &owner.name));
        // Then another package's private copy is beside the point.
        let breaks_pin = owner.zip(pin.as_ref()).is_some_and(|(owner, (_, pin))| !pin.allows(&owner.version));
        if !breaks_pin && let Some(copy) = self.better_copy(load) {
            let summary = format!(
                "The wrong {name} is found first, by {}, and {culprit} fails with it",
                self.provider.via.in_words()
            );
            let finding = Finding::error(Cause::LibraryShadowed, summary).evidence(self.evidence(load));
            return finding.evidence([format!("{} has it", copy.display())]).fix([self.prefer(&copy)]);
        }
        let summary = format!("{} does not suit {culprit}", owner.map_or(name.clone(), |owner| owner.title()));
        let fix = match (owner, &pin) {
            (_, Some((_, pin))) if !pin.versions.is_empty() => {
                case.env.installer.install(remedies::REINSTALL_FLAGS, &[&pin.to_string()])
            }
            (Some(owner), _) => case.env.installer.upgrade("", &[&owner.name]),
            (None, _) => format!("# Install the version of {name} that it was built with"),
        };
        let finding = Finding::error(Cause::DependencyVersionMismatch, summary).evidence(self.evidence(load));
        finding.evidence(pin.map(|(asker, pin)| format!("{asker} requires {pin}"))).fix([fix])
    }
}

/// One finding for each library that lacks a symbol version, which names the newest that is asked of it.
pub(super) fn outdated_versions(load: &Load) -> Vec<Finding> {
    let mut asked: Vec<_> = (load.outcome.faults.iter())
        .filter_map(|fault| match &fault.problem {
            Problem::NoVersion { version, provider } => Some((fault, version, provider)),
            _ => None,
        })
        .collect();
    asked.sort_by_key(|&(_, version, provider)| (&provider.path, std::cmp::Reverse(version_numbers(version)), version));
    asked.dedup_by_key(|&mut (_, _, provider)| Rc::as_ptr(provider));
    let finding = |(fault, version, provider): (_, &String, _)| {
        let is_met_by = &|elf: &Elf| elf.versions().any(|name| name == version);
        Shortfall { fault, provider, lacks: format!("the symbol version {version}"), is_met_by }.finding(load)
    };
    asked.into_iter().map(finding).collect()
}
