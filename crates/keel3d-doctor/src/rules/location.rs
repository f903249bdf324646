//! Compiled modules that Python does not find: never built, lost, or hidden behind a checkout.

use std::path::{Path, PathBuf};

use super::scope::{Scope, Target};
use super::{Case, fixes};
use crate::binary::file_name;
use crate::facts::imports::{self, Import};
use crate::facts::packages::Package;
use crate::facts::read_text;
use crate::finding::{Cause, Finding, Severity};
use crate::known::drop_ins::DropIn;
use crate::known::extensions::{self, Extension};
use crate::known::symbols::names_compiled_module;
use crate::shell::quote;

/// An installed copy of the package, further down `sys.path`, with a compiled module that this one lacks.
fn hidden_copy<'a>(case: Case<'a>, package: &Package) -> Option<(&'a Package, &'a PathBuf)> {
    let others =
        case.env.packages.iter().filter(|other| other.name == package.name && other.location != package.location);
    let mut modules = others.flat_map(|other| other.binaries.iter().map(move |binary| (other, binary)));
    modules.find(|(other, binary)| {
        package.location.join("__init__.py").is_file()
            && case.env.python.accepts(&file_name(binary))
            && package.binaries_of(&other.module_of(binary)).next().is_none()
    })
}

fn shadowing(case: Case, package: &Package) -> Option<Finding> {
    let (installed, binary) = hidden_copy(case, package).filter(|_| !package.is_installed)?;
    let entry = package.location.parent()?;
    let fix = match case.env.python.path.first() {
        Some(start) if start == entry => vec![
            format!("# Start Python from another folder than {}, with a script that is not in it", quote(entry)),
            format!(
                "# Or rename the source folder: mv {} {}",
                quote(&package.location),
                quote(entry.join(format!("{}_source", package.name)))
            ),
        ],
        _ => vec![format!(
            "# Take {} off PYTHONPATH, or uninstall the editable copy that puts it on sys.path",
            quote(entry)
        )],
    };
    let summary = format!("A source tree of {} hides the installed copy, which has the compiled modules", package.name);
    let finding = Finding::error(Cause::SourceTreeShadowsInstall, summary).evidence([
        format!("{} comes first on sys.path, and has no {}", package.location.display(), installed.module_of(binary)),
        format!("{} comes later", binary.display()),
    ]);
    Some(finding.fix(fix))
}

fn not_built(case: Case, module: &str, package: Option<&Package>, evidence: String) -> Finding {
    let path = package.map(|package| package.place_of(module)).unwrap_or_default();
    let target = Target { path, package, is_named: true };
    let is_own_build = package.is_some_and(|package| package.checkout().is_some());
    let owner = target.distribution(case);
    let with_ops = owner.and_then(|owner| extensions::with_ops(&owner.name, &owner.version)).filter(|_| !is_own_build);
    let source = Extension::of_module(module).map(|extension| extension.source.to_string());
    let fix = match (package, owner) {
        (_, Some(owner)) if with_ops.is_some() => {
            let wanted = format!("{}=={}", with_ops.unwrap_or_default(), owner.version);
            let replace = case.env.installer.replace(&[&owner.name], "--no-build-isolation", &wanted);
            source.into_iter().chain(replace).collect()
        }
        (None, _) => {
            let get = format!("# Install or build the package that has it, with {}", case.env.installer.python);
            [get].into_iter().chain(source).collect()
        }
        (_, Some(owner)) if !is_own_build && owner.binaries.is_empty() => [
            vec![format!(
                "# {} came without compiled ops. Install its variant that has them, or build it:",
                owner.title()
            )],
            fixes::rebuild(case, &target, ""),
        ]
        .concat(),
        _ => fixes::install_again(case, &target),
    };
    let mut finding = Finding::error(Cause::ExtensionNotBuilt, format!("The compiled module {module} is not there"));
    finding.package = package.map(|package| package.name.clone());
    finding.file = Some(module.into());
    finding.needs_toolkit = package.is_some_and(|package| package.has_cuda_sources);
    finding.evidence([evidence]).fix(fix).or_drop_in(DropIn::of_module(module))
}

/// Whether nothing could satisfy an import of what is named like a compiled module.
fn is_unbuilt(case: Case, import: &Import) -> bool {
    let module = &import.module;
    if !names_compiled_module(module) {
        return false;
    }
    let Some((parent, name)) = module.rsplit_once('.') else {
        let beside = import.by.parent().into_iter().chain(case.env.python.path.iter().map(PathBuf::as_path));
        let is_source = |folder: &Path| folder.join(format!("{module}.py")).is_file() || folder.join(module).is_dir();
        return case.env.package(module).is_none()
            && !case.env.python.has_plain_module(module)
            && !beside.into_iter().any(is_source);
    };
    let Some(package) = case.env.package(module.split('.').next().unwrap_or_default()) else { return false };
    let is_inside_binary =
        package.binaries.iter().any(|binary| format!("{module}.").starts_with(&(package.module_of(binary) + ".")));
    if is_inside_binary || imports::source_of(package, module).is_some() || package.place_of(module).is_dir() {
        return false;
    }
    let source = imports::source_of(package, parent);
    let is_plain_name = |source: &PathBuf| {
        let defines = |line: &str| {
            let bound = [format!("{name} ="), format!("{name}:"), format!("def {name}("), format!("class {name}")];
            let is_imported_inside_block = line.starts_with(' ') && line.contains("import ") && line.contains(name);
            bound.iter().any(|start| line.trim_start().starts_with(start))
                || [format!(" as {name}").as_str(), "import *", "__getattr__"].iter().any(|mark| line.contains(mark))
                || is_imported_inside_block
        };
        let is_from_elsewhere = |other: &Import| other.module != *module && other.module.ends_with(&format!(".{name}"));
        !source.ends_with("__init__.py")
            || read_text(source).lines().any(defines)
            || imports::of_file(package, source).iter().any(is_from_elsewhere)
    };
    let has_parent = source.is_some() || package.place_of(parent).is_dir();
    has_parent && !(import.may_be_attribute && source.as_ref().is_some_and(is_plain_name))
}

fn unbuilt_imports(case: Case, scope: &Scope, package: &Package) -> Vec<Finding> {
    let is_users = !package.is_installed && (package.checkout().is_some() || package.has_cuda_sources);
    let imports: Vec<Import> = if is_users && package.has_cuda_sources {
        package.sources().take(3000).flat_map(|file| imports::of_file(package, &file)).collect()
    } else if is_users || !scope.is_whole || package.has_cuda_sources && package.binaries.is_empty() {
        package.reached().to_vec()
    } else {
        imports::of_file(package, &package.location.join("__init__.py"))
    };
    let mut unbuilt: Vec<_> = imports.iter().filter(|import| is_unbuilt(case, import)).collect();
    unbuilt.sort_by_key(|import| &import.module);
    let finding = |import: &Import| {
        let evidence = format!("{} imports it, and there is no such file under any ending", import.by.display());
        let is_reached = package.reached().iter().any(|reached| reached.module == import.module);
        // A checkout that was built may still hold an op that nothing uses.
        let ceiling = if is_reached || package.binaries.is_empty() { Severity::Error } else { Severity::Note };
        not_built(case, &import.module, Some(package), evidence).at_most(ceiling)
    };
    unbuilt.into_iter().map(finding).collect()
}

/// Modules that a RECORD lists, and that are gone.
fn lost(case: Case, scope: &Scope) -> Vec<Finding> {
    let mut findings = Vec::new();
    for owner in case.env.distributions.iter().filter(|owner| scope.includes(&owner.name)) {
        for recorded in owner.lost_binaries() {
            let name = file_name(&recorded.path);
            let is_superseded = case.env.distributions.iter().filter(|other| other.name == owner.name).count() > 1;
            if case.env.python.accepts(&name) && !name.starts_with("lib") && !is_superseded {
                let mut finding =
                    Finding::error(Cause::ExtensionNotBuilt, format!("{} has lost {name}", owner.title()));
                let package = case.env.package_with(&recorded.path);
                finding.package = Some(package.map_or(&owner.name, |package| &package.name).clone());
                finding.file = Some(name);
                let target = Target { path: recorded.path.clone(), package, is_named: true };
                let evidence = format!("Its RECORD lists {}, which is not there", recorded.path.display());
                findings.push(finding.evidence([evidence]).fix(fixes::install_again(case, &target)));
            }
        }
    }
    findings
}

pub(super) fn findings(case: Case, scope: &Scope) -> Vec<Finding> {
    let mut findings = lost(case, scope);
    for package in &scope.packages {
        findings.extend(
            shadowing(case, package).map_or_else(|| unbuilt_imports(case, scope, package), |found| vec![found]),
        );
    }
    for module in &scope.missing {
        let package = case.env.package(module.split('.').next().unwrap_or_default());
        let searched =
            package.map_or("any folder on sys.path".into(), |package| package.location.display().to_string());
        let shadowed = package.and_then(|package| shadowing(case, package));
        findings.push(shadowed.unwrap_or_else(|| {
            not_built(case, module, package, format!("There is no such file under any ending in {searched}"))
        }));
    }
    findings
}
