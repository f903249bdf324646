//! One binary under examination.

use std::io::ErrorKind;
use std::rc::Rc;

use super::scope::Target;
use super::{Case, fixes, gpu, loading, markers, stale};
use crate::binary::{Binary, file_name};
use crate::facts::distributions::Distribution;
use crate::facts::python::tagged_release;
use crate::facts::{imports, listing, products};
use crate::finding::{Cause, Finding, Severity};

pub(super) struct Subject<'a> {
    pub case: Case<'a>,
    pub target: &'a Target<'a>,
    pub binary: Rc<Binary>,
}

impl Target<'_> {
    /// Whether something is known to import it. Packages also ship binaries that they only try, or never load.
    pub(super) fn is_needed(&self) -> bool {
        let module = self.module();
        self.is_named
            || self.package.is_some_and(|package| {
                package.location == self.path && !package.name.starts_with("lib")
                    || package.reached().iter().any(|import| import.module == module)
            })
    }

    /// Whether torch built it at first use.
    pub(super) fn is_cached(&self) -> bool {
        let is_in_cache = || {
            let set = crate::facts::variable("TORCH_EXTENSIONS_DIR").is_some_and(|cache| self.path.starts_with(cache));
            set || self.path.iter().any(|part| part == "torch_extensions")
        };
        self.package.is_none() && is_in_cache() && products::is_built_at_first_use(&self.path)
    }

    pub(super) fn distribution<'e>(&self, case: Case<'e>) -> Option<&'e Distribution> {
        case.env.distributions.owner(&self.path)
    }
}

fn damaged(case: Case, target: &Target, why: &str) -> Finding {
    let severity =
        if target.is_needed() || case.env.distributions.claims(&target.path).any(|(_, r)| !r.has_the_size_on_disk()) {
            Severity::Error
        } else {
            Severity::Warning
        };
    Finding::new(severity, Cause::ExtensionNotBuilt, format!("{} is damaged: {why}", file_name(&target.path)))
        .evidence([target.path.display().to_string()])
        .fix(fixes::install_again(case, target))
}

impl<'a> Subject<'a> {
    /// `None` for a file that is not ours to judge, and a finding for one that cannot be read.
    pub fn open(case: Case<'a>, target: &'a Target<'a>) -> Result<Option<Self>, Box<Finding>> {
        let name = file_name(&target.path);
        let is_extension =
            || target.is_named || name.contains(".cpython-") || name.contains(".abi3.") || target.is_needed();
        match case.env.loader.binary(&target.path) {
            Ok(binary) => Ok(Some(Self { case, target, binary })),
            Err(error) if error.kind() == ErrorKind::Unsupported && !target.is_named => Ok(None),
            // Linker scripts and the like are named as libraries too.
            Err(error) if is_extension() || error.to_string().starts_with("it ends") => {
                Err(damaged(case, target, &error.to_string()).into())
            }
            Err(_) => Ok(None),
        }
    }

    pub fn name(&self) -> String {
        file_name(&self.target.path)
    }

    pub fn title(&self) -> String {
        self.case.env.distributions.title_of(&self.target.path)
    }

    /// The first binaries of its package, itself among them.
    pub fn siblings(&self) -> impl Iterator<Item = Rc<Binary>> {
        let paths = self.target.package.into_iter().flat_map(|package| &package.binaries);
        paths.take(64).filter_map(|path| self.case.env.loader.binary(path).ok())
    }

    pub fn location(&self) -> String {
        format!("The file is {}", self.target.path.display())
    }

    pub fn findings(&self) -> Vec<Finding> {
        let binary = &self.binary;
        let is_relevant = self.target.is_named || binary.is_module() || binary.links_torch() || binary.has_gpu_code();
        if !is_relevant {
            return Vec::new();
        }
        if self.is_invisible() {
            return self.for_another_python().into_iter().collect();
        }
        if self.case.env.interpreter.machine().is_some_and(|machine| machine != binary.elf.machine) {
            let finding = damaged(self.case, self.target, "it is for another kind of processor");
            return self.target.is_needed().then_some(finding).into_iter().collect();
        }
        let mut findings = loading::findings(self);
        findings.extend(markers::findings(self, findings.is_empty()));
        findings.extend(gpu::of_extension(self));
        if self.target.is_cached() && !self.target.is_named {
            // The cache is shared between environments, and torch may rebuild an entry before it loads it.
            findings = findings.into_iter().map(|finding| finding.at_most(Severity::Warning)).collect();
        }
        if !findings.is_empty() && self.is_optional_part() {
            findings = findings.into_iter().map(|finding| finding.at_most(Severity::Note)).collect();
        }
        findings.extend(stale::finding(self, &findings));
        findings
    }

    /// Whether it adds torch ops to a ready-made package that works without them, as Open3D's do.
    fn is_optional_part(&self) -> bool {
        let Some(owner) = self.target.distribution(self.case) else { return false };
        self.binary.links_torch()
            && owner.is_prebuilt()
            && owner.requirement("torch").is_none_or(|torch| torch.is_conditional)
            && !self.target.is_needed()
            && self.siblings().any(|other| other.is_module() && !other.links_torch())
    }

    pub fn is_invisible(&self) -> bool {
        self.name().contains(".cpython-") && !self.case.env.python.accepts(&self.name())
    }

    pub fn for_another_python(&self) -> Option<Finding> {
        let python = &self.case.env.python;
        let path = &self.target.path;
        let stem = format!("{}.", self.name().split('.').next()?);
        let is_stand_in = |name: String| name.starts_with(&stem) && python.accepts(&name);
        let has_source = self.target.package.is_some_and(|p| imports::source_of(p, &self.target.module()).is_some());
        // An egg's `.py` of the same name only loads the binary.
        let has_source = has_source && !self.binary.links_torch();
        if !self.is_invisible()
            || has_source
            || listing(path.parent()?).iter().any(|other| is_stand_in(file_name(other)))
        {
            return None;
        }
        let owner = self.target.distribution(self.case);
        let is_all_foreign = owner.is_some_and(|owner| owner.is_for_another_python(python.release()));
        // A wheel for every Python may hold one stray module, which a new install would only bring again.
        let is_stray = owner.is_some_and(|owner| {
            owner.is_prebuilt() && owner.binaries.iter().any(|other| file_name(&other.path).ends_with(".abi3.so"))
        });
        let is_about_gpus = self.binary.links_torch() || self.binary.uses_gpu();
        if !(is_all_foreign || is_about_gpus && !is_stray || self.target.is_needed()) {
            return None;
        }
        let built_for = tagged_release(&self.name()).filter(|&release| release != python.release());
        let built_for = built_for.map_or("another build of Python".into(), |release| format!("Python {release}"));
        let summary =
            format!("{} was built for {built_for}, so Python {} does not see it", self.title(), python.version);
        let endings = format!("This Python imports only files that end in {}", python.suffixes.join(" or "));
        let finding = Finding::error(Cause::PythonAbiMismatch, summary).evidence([self.location(), endings]);
        Some(finding.fix(fixes::install_again(self.case, self.target)))
    }
}
