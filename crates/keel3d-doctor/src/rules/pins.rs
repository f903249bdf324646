//! Requirements between compiled GPU packages that are not met. `pip check` lists those of all other packages.

use super::scope::Scope;
use super::{Case, fixes};
use crate::facts::distributions::{Distribution, Requirement};
use crate::finding::{Cause, Finding, Severity};
use crate::known::Release;
use crate::known::drop_ins::DropIn;
use crate::known::libraries::{is_gpu_variant, without_variant};

fn pybind11_key(case: Case, owner: &Distribution) -> Option<String> {
    let binaries = owner.binaries.iter().filter_map(|recorded| case.env.loader.binary(&recorded.path).ok());
    binaries.filter(|binary| binary.is_module()).take(4).find_map(|binary| binary.markers().pybind11_key.clone())
}

fn broken(case: Case, asker: &Distribution, wanted: &Requirement) -> Option<Finding> {
    let distributions = &case.env.distributions;
    let variant = || distributions.iter().find(|other| without_variant(&other.name) == without_variant(&wanted.name));
    let found = distributions.get(&wanted.name).or_else(variant).filter(|found| !found.binaries.is_empty())?;
    let alternatives = || asker.requirements.iter().filter(|other| other.name == found.name);
    let is_about_gpus = [&asker.name, &found.name]
        .iter()
        .any(|name| is_gpu_variant(name) || ["torch", "llvmlite"].contains(&name.as_str()));
    if !is_about_gpus || alternatives().any(|other| other.allows(&found.version)) {
        return None;
    }
    let summary = format!("{} requires {wanted}, but {} is installed", asker.title(), found.title());
    let fix = match found.name == wanted.name {
        true if found.name == "torch" => {
            let own = format!("# Take a release or a build of {} that is for this torch", asker.name);
            let is_released = asker.is_from_index() && !asker.is_from_conda() && found.is_from_index();
            let release = if is_released { fixes::release_for(case, asker, found) } else { own };
            vec![release, fixes::or_change_torch(case, &wanted.to_string())]
        }
        true => vec![case.env.installer.install("", &[&wanted.to_string()])],
        false => case.env.installer.replace(&[&found.name], "", &wanted.to_string()),
    };
    let (cause, severity, evidence) = if found.name == "torch" {
        let is_of_this_minor = wanted
            .versions
            .iter()
            .any(|pin| Release::parse(&pin.version().to_string()) == Release::parse(&found.version));
        let severity = if is_of_this_minor { Severity::Note } else { Severity::Warning };
        (Cause::TorchVersionMismatch, severity, "torch's C++ interface changes with each minor release".to_string())
    } else if found.name.starts_with("nvidia-")
        || asker.name == "torch"
        || !is_gpu_variant(&asker.name) && found.name != "llvmlite"
    {
        (
            Cause::DependencyVersionMismatch,
            Severity::Note,
            "That is from its metadata, and proves no failure by itself".into(),
        )
    } else if is_gpu_variant(&wanted.name) && !is_gpu_variant(&found.name) {
        (
            Cause::DependencyVersionMismatch,
            Severity::Error,
            format!("{} is the build without CUDA, so GPU calls fail", found.name),
        )
    } else {
        match pybind11_key(case, asker).zip(pybind11_key(case, found)) {
            Some((ours, theirs)) if ours != theirs => {
                let proof = format!(
                    "Their pybind11 registries differ ({ours} and {theirs}), so neither sees the other's types"
                );
                (Cause::DependencyVersionMismatch, Severity::Error, proof)
            }
            _ => (Cause::DependencyVersionMismatch, Severity::Warning, "Both are compiled, and share C++ types".into()),
        }
    };
    let finding = Finding::new(severity, cause, summary).evidence([evidence]).fix(fix);
    Some(finding.or_drop_in(DropIn::of_distribution(&asker.name)))
}

/// Leaves out a requirement that one of the proven faults already names in its fix.
pub(super) fn findings(case: Case, scope: &Scope, proven: &[Finding]) -> Vec<Finding> {
    let fixes = || proven.iter().filter(|finding| finding.severity == Severity::Error).flat_map(|finding| &finding.fix);
    let is_told =
        |wanted: &Requirement| !wanted.versions.is_empty() && fixes().any(|line| line.contains(&wanted.to_string()));
    let askers =
        case.env.distributions.iter().filter(|asker| !asker.binaries.is_empty() && scope.includes(&asker.name));
    let pins = askers.flat_map(|asker| asker.requirements.iter().map(move |wanted| (asker, wanted)));
    pins.filter(|(_, wanted)| !wanted.is_conditional && !is_told(wanted))
        .filter_map(|(asker, wanted)| broken(case, asker, wanted))
        .collect()
}
