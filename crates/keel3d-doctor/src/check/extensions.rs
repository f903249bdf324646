//! The state of each compiled extension that a checkout builds, vendors or imports.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::builds::Build;
use super::catalogue::{Library, is_lacked_of_mmcv, top};
use super::modules::{Target, installed};
use super::needs::{Need, Needs, Use};
use super::obstacles::Obstacles;
use super::reader::{Import, Tool};
use super::tree::{self, parent};
use super::{Checkout, examine};
use crate::binary::file_name;
use crate::finding::{Cause, Finding, Severity, some_of};
use crate::known::drop_ins::DropIn;
use crate::known::extensions as known;
use crate::known::symbols::names_gpu_code;
use crate::rules::Case;
use crate::shell::quote;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum State {
    Served,
    Sound,
    Broken,
    ToBuild,
}

#[derive(Serialize)]
pub(super) struct Extension {
    pub name: String,
    pub state: State,
    pub need: Need,
    /// The file of the checkout that builds it.
    pub recipe: Option<String>,
    pub imported_at: Option<String>,
    /// Why it is broken, or what is in the way of its build.
    pub causes: Vec<Cause>,
    /// Whether a build would give a module that works here. `None` if it is not to be built, or if that cannot be told.
    pub would_build: Option<bool>,
}

struct Verdict {
    state: State,
    /// Of its binaries, or of its build. An error is certain.
    faults: Vec<Finding>,
    has_sources: bool,
    /// It is known to have kernels, which `--cpu` cannot move.
    needs_gpu: bool,
    /// That it is absent, and how to get it.
    absence: Option<Finding>,
    /// For the severity of the faults, where the program may get by without the build.
    ceiling: Severity,
}

impl Verdict {
    fn new(state: State, faults: Vec<Finding>) -> Self {
        Self { state, faults, has_sources: false, needs_gpu: false, absence: None, ceiling: Severity::Error }
    }

    fn absent(name: &str, faults: Vec<Finding>, fix: Vec<String>) -> Self {
        let absence = Finding::error(Cause::ExtensionNotBuilt, format!("{name} is not built")).fix(fix);
        Self { absence: Some(absence), ..Self::new(State::ToBuild, faults) }
    }
}

struct Judge<'a> {
    case: Case<'a>,
    checkout: &'a Checkout,
    obstacles: Obstacles<'a>,
    /// What is wrong with torch or the driver, which is no one extension's fault.
    common: Vec<Finding>,
    /// The drop-ins that would refuse the program's calls.
    skipped: &'a BTreeSet<&'a str>,
}

impl Judge<'_> {
    fn drop_in(&self, module: &str) -> Option<DropIn> {
        DropIn::of_module(module).filter(|drop_in| drop_in.name().is_none_or(|name| !self.skipped.contains(name)))
    }

    fn present(&self, names: &[PathBuf]) -> Verdict {
        let mut faults = examine(self.case, names);
        faults
            .retain(|fault| !fault.cause.is_of_the_driver() && self.common.iter().all(|c| c.summary != fault.summary));
        let is_broken = faults.iter().any(|fault| fault.severity == Severity::Error);
        Verdict::new(if is_broken { State::Broken } else { State::Sound }, faults)
    }

    /// Of the builds for several Pythons, this one's counts.
    fn of_binaries(&self, binaries: impl Iterator<Item = PathBuf>) -> Option<Verdict> {
        let best = binaries.min_by_key(|path| !self.case.env.python.accepts(&file_name(path)))?;
        Some(self.present(&[best]))
    }

    fn at(&self, place: &str) -> Option<Verdict> {
        let tree = &self.checkout.tree;
        self.of_binaries(tree.binaries_at(place).map(|path| tree.path(path)))
    }

    fn in_environment(&self, module: &str) -> Option<Verdict> {
        let copies = self.case.env.packages.iter().filter(|package| package.name == top(module));
        let binaries = copies.flat_map(|package| package.binaries_of(module));
        let is_whole_package = || {
            let package = installed(self.case.env, module).filter(|package| !package.binaries.is_empty());
            package.map(|_| self.present(&[module.into()]))
        };
        self.of_binaries(binaries.cloned()).or_else(is_whole_package)
    }

    /// `settings` are variables for the build.
    fn pip(&self, settings: &str, folder: &Path) -> String {
        let flags = "--no-build-isolation --no-deps";
        let install = self.case.env.installer.install(flags, &[&folder.to_string_lossy()]);
        format!("{settings} {install}").trim_start().into()
    }

    fn build_command(&self, build: &Build, is_in_place: bool) -> String {
        let (tree, python) = (&self.checkout.tree, &self.case.env.installer.python);
        let settings = self.obstacles.settings(build.uses_cuda() && build.uses_torch(), &tree.text(&build.recipe));
        let folder = parent(&build.recipe);
        if !build.recipe.ends_with(".py") {
            return match tree.has_installer(folder) {
                true => self.pip(&settings, &tree.path(folder)),
                false => format!("# Build {} with CMake, as its README says", quote(tree.path(folder))),
            };
        }
        if !is_in_place && tree::name(&build.recipe) == "setup.py" && folder == build.home {
            return self.pip(&settings, &tree.path(folder));
        }
        let script = quote(build.recipe[build.home.len()..].trim_start_matches('/'));
        let verb = if is_in_place { "build_ext --inplace" } else { "install" };
        let run = format!("{settings} {python} {script} {verb}");
        format!("(cd {} && {})", quote(tree.path(&build.home)), run.trim_start())
    }

    /// `is_in_place` says that an import looks for it among the checkout's own files.
    fn of_build(&self, build: &Build, is_in_place: bool) -> Verdict {
        if !build.is_at_first_use() {
            let by_place = build.place().replace('/', ".");
            let names = build.packages.iter().chain([&build.name]).chain(is_in_place.then_some(&by_place));
            if names.filter_map(|name| self.drop_in(name)).any(|drop_in| drop_in.fits_sources(&build.sources)) {
                return Verdict::new(State::Served, Vec::new());
            }
            let in_place = || self.at(&build.place()).filter(|_| is_in_place);
            if let Some(verdict) = in_place().or_else(|| self.in_environment(&build.name)) {
                return Verdict { needs_gpu: build.uses_cuda(), ..verdict };
            }
        }
        let build = build.or_fallback();
        let faults = self.obstacles.of_build(build);
        let mut verdict = Verdict::absent(&build.name, faults, vec![self.build_command(build, is_in_place)]);
        verdict.has_sources = !build.sources.is_empty() && build.tool != Tool::Cmake;
        verdict.absence = verdict.absence.filter(|_| !build.is_at_first_use());
        verdict.needs_gpu = build.uses_cuda();
        verdict
    }

    /// The drop-in lets all of mmcv import, so an op that it lacks stops only the models that call it.
    fn of_mmcv(&self) -> Verdict {
        let imports = self.checkout.sources.iter().flat_map(|source| &source.imports);
        let lacked: BTreeSet<_> = imports.flat_map(Import::wholes).filter(|whole| is_lacked_of_mmcv(whole)).collect();
        let names: Vec<_> = lacked.into_iter().collect();
        let summary = format!("keel3d's drop-in lacks {}, which the checkout imports", some_of(&names, 4));
        let fix = "# Only a model that calls one of these needs mmcv with its ops. `mim install` finds its wheels";
        let finding = Finding::new(Severity::Warning, Cause::ExtensionNotBuilt, summary)
            .evidence(["They import, and raise when called"])
            .fix([fix]);
        let is_built = || self.in_environment("mmcv._ext").is_some_and(|verdict| verdict.state == State::Sound);
        Verdict::new(State::Served, Vec::from_iter((!names.is_empty() && !is_built()).then_some(finding)))
    }

    /// Some drop-ins fit only some releases.
    fn is_served(&self, module: &str) -> bool {
        let requirements = &self.checkout.requirements;
        let pin =
            || requirements.get(top(module))?.to_string().split_once("==").map(|(_, release)| release.to_string());
        let release = self.case.env.distributions.get(top(module)).map(|owner| owner.version.clone()).or_else(pin);
        self.drop_in(module).is_some_and(|drop_in| release.is_none_or(|release| drop_in.fits(&release)))
    }

    /// One that comes from another repository.
    fn of_library(&self, module: &str) -> Verdict {
        let env = self.case.env;
        if module == "mmcv._ext" {
            return self.of_mmcv();
        }
        if self.is_served(module) {
            return Verdict::new(State::Served, Vec::new());
        }
        if let Some(verdict) = self.in_environment(module) {
            return verdict;
        }
        let (package, known) = (installed(env, top(module)), known::Extension::of_module(module));
        let is_automatic = Library::of(module).is_some_and(|library| library.is_built_at_first_use);
        // An installed package of that name without binaries is plain Python, or has them in a package of their own.
        if package.is_some() && !is_automatic && module == top(module) {
            let verdict = self.present(&[module.into()]);
            let is_unbuilt = verdict.faults.iter().any(|fault| fault.cause == Cause::ExtensionNotBuilt);
            return Verdict { state: if is_unbuilt { State::ToBuild } else { verdict.state }, ..verdict };
        }
        let source = known.map_or("# The checkout's README may say where it comes from", |known| known.source);
        let has_wheels = known.is_some_and(|known| known.has_wheels);
        let mut fix = vec![source.into()];
        if !has_wheels {
            fix.push(format!("# In its source folder: {}", self.pip(&self.obstacles.settings(true, ""), ".".as_ref())));
        }
        let mut verdict = Verdict::absent(module, self.obstacles.of_machine(true), fix);
        if has_wheels || is_automatic {
            verdict.ceiling = Severity::Warning;
        }
        let compiles_itself =
            is_automatic && Library::of(module).is_some_and(|it| it.python_part.is_some() || package.is_some());
        verdict.absence = verdict.absence.filter(|_| !compiles_itself);
        verdict
    }

    /// A submodule that was not fetched.
    fn of_submodule(&self, path: &str, module: &str) -> Verdict {
        if self.drop_in(module).is_some() {
            return Verdict::new(State::Served, Vec::new());
        }
        let fetch = self.checkout.tree.fetch_submodules();
        let fix = vec![fetch, "# Then run `keel3d check` again, which reads its sources and gives the build".into()];
        // Any other may be plain Python.
        let is_compiled =
            known::Extension::of_module(module).is_some() || Library::of(module).is_some() || names_gpu_code(module);
        let faults = if is_compiled { self.obstacles.of_machine(true) } else { Vec::new() };
        let mut verdict = Verdict::absent(module, faults, fix);
        verdict.absence = verdict.absence.map(|absence| absence.evidence([format!("The submodule {path} is empty")]));
        verdict
    }

    /// A file of the checkout that is imported, and that no known recipe builds.
    fn of_binary(&self, place: &str, name: &str) -> Verdict {
        if self.drop_in(name).is_some() {
            return Verdict::new(State::Served, Vec::new());
        }
        let fix = "# No recipe for it was found in the checkout. Its README may say how it is built".into();
        self.at(place).unwrap_or_else(|| Verdict::absent(name, Vec::new(), vec![fix]))
    }

    /// With its name, and its recipe.
    fn of_target(&self, target: &Target) -> Option<(String, Option<String>, Verdict)> {
        let Checkout { sources, builds, .. } = self.checkout;
        let dotted = |path: &str| path.trim_end_matches(".py").replace('/', ".");
        Some(match target {
            &Target::Build(row, is_in_place) => {
                let build = &builds[row];
                (build.name.clone(), Some(build.or_fallback().recipe.clone()), self.of_build(build, is_in_place))
            }
            Target::Compiled(module) => (module.clone(), None, self.of_library(module)),
            Target::Submodule(path, name) => (name.clone(), None, self.of_submodule(path, name)),
            Target::Binary(place) => (dotted(place), None, self.of_binary(place, &dotted(place))),
            &Target::Kernels(row) => (dotted(&sources[row].path), None, Verdict::new(State::Served, Vec::new())),
            _ => return None,
        })
    }
}

/// Each build once, whether or not anything imports it, and all else that is imported.
fn targets<'a>(checkout: &Checkout, needs: &'a Needs) -> BTreeMap<Target, Option<&'a Use>> {
    let mut all: BTreeMap<_, _> = needs.uses.iter().map(|(target, used)| (target.clone(), Some(used))).collect();
    for row in 0..checkout.builds.len() {
        let ways = [true, false].map(|is_in_place| Target::Build(row, is_in_place));
        let uses = ways.into_iter().filter_map(|target| all.remove_entry(&target));
        let (target, used) =
            uses.min_by_key(|(_, used)| used.map(|used| used.need)).unwrap_or((Target::Build(row, true), None));
        all.insert(target, used);
    }
    all
}

/// One command builds all that a recipe declares, so it is given once.
fn add(findings: &mut Vec<Finding>, absence: Finding) {
    let is_alike = |other: &&mut Finding| {
        (other.cause, other.severity, &other.fix) == (absence.cause, absence.severity, &absence.fix)
    };
    match findings.iter_mut().find(is_alike) {
        Some(first) => {
            let others = first.summary.trim_end_matches(" is not built").trim_end_matches(" are not built");
            first.summary = format!("{others}, {}", absence.summary.replace(" is not built", " are not built"));
            first.evidence.extend(absence.evidence);
        }
        None => findings.push(absence),
    }
}

pub(super) fn judge(
    case: Case,
    checkout: &Checkout,
    needs: &Needs,
    skipped: &BTreeSet<&str>,
) -> (Vec<Extension>, Vec<Finding>) {
    let common = if case.env.torch.is_some() { examine(case, &["torch".into()]) } else { Vec::new() };
    let judge = Judge { case, checkout, obstacles: Obstacles::new(case, checkout, needs), common, skipped };
    let (mut extensions, mut findings, mut absences) = (Vec::new(), Vec::new(), Vec::new());
    let mut with_kernels = Vec::new();
    for (target, used) in targets(checkout, needs) {
        let Some((name, recipe, verdict)) = judge.of_target(&target) else { continue };
        let need = used.map_or(Need::Optional, |used| used.need);
        let is_certain = verdict.faults.iter().any(|fault| fault.severity == Severity::Error);
        let counts = |fault: &&Finding| verdict.state == State::ToBuild || fault.severity == Severity::Error;
        let mut causes: Vec<_> = verdict.faults.iter().filter(counts).map(|fault| fault.cause).collect();
        causes.sort();
        causes.dedup();
        let would_build =
            if is_certain { Some(false) } else { (verdict.has_sources && causes.is_empty()).then_some(true) };
        let would_build = would_build.filter(|_| verdict.state == State::ToBuild);
        with_kernels.extend((verdict.needs_gpu && need == Need::Required).then(|| name.clone()));
        let ceiling = verdict.ceiling.max(need.severity());
        findings.extend(verdict.faults.into_iter().map(|fault| fault.at_most(ceiling)));
        if let Some((absence, used)) = verdict.absence.zip(used) {
            add(&mut absences, absence.at_most(need.severity()).evidence([format!("{} imports {name}", used.by)]));
        }
        let imported_at = used.map(|used| used.by.clone());
        extensions.push(Extension { name, state: verdict.state, need, recipe, imported_at, causes, would_build });
    }
    extensions.sort_by(|a, b| (a.need, a.state, &a.name).cmp(&(b.need, b.state, &b.name)));
    findings.extend(absences);
    if case.machine.gpus.is_empty() && !with_kernels.is_empty() {
        let summary = format!("There is no GPU for the kernels of {}", some_of(&with_kernels, 3));
        let finding = Finding::new(Severity::Warning, Cause::DriverNotVisible, summary)
            .evidence(["`keel3d run --cpu` moves only torch and what keel3d serves to the CPU"])
            .fix(["# Run it where there is a GPU. To check for such a machine from here, name its GPU with --gpu"]);
        findings.push(finding);
    }
    (extensions, findings)
}
