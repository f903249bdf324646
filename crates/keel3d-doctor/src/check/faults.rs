//! Gathers what is wrong in a build's sources, so that each thing is told once, with its places.

use super::builds::Build;
use super::tree::{Submodule, Tree};
use crate::finding::{Cause, Finding, Severity, some_of};

/// Something in the sources, and the places that have it.
struct Fault {
    cause: Cause,
    severity: Severity,
    what: String,
    fix: Vec<String>,
    places: Vec<String>,
}

#[derive(Default)]
pub(super) struct Faults(Vec<Fault>);

impl Faults {
    pub fn add(&mut self, (severity, cause): (Severity, Cause), what: String, fix: Vec<String>, place: String) {
        match self.0.iter_mut().find(|fault| fault.what == what) {
            Some(fault) => fault.places.extend((!fault.places.contains(&place)).then_some(place)),
            None => self.0.push(Fault { cause, severity, what, fix, places: vec![place] }),
        }
    }

    pub fn error(&mut self, cause: Cause, what: String, fix: String, place: String) {
        self.add((Severity::Error, cause), what, vec![fix], place);
    }

    pub fn empty_submodule(&mut self, tree: &Tree, submodule: &Submodule, place: String) {
        let what = format!("the submodule {} is empty", submodule.path);
        self.error(Cause::BuildDependencyMissing, what, tree.fetch_submodules(), place);
    }

    /// One for each cause.
    pub fn findings(self, build: &Build) -> Vec<Finding> {
        let mut findings: Vec<Finding> = Vec::new();
        for Fault { cause, severity, what, fix, places } in self.0 {
            let evidence = format!("{}: {what}", some_of(&places, 3));
            let verb = match (cause, severity) {
                (Cause::ExtensionArchMissing, _) => "will have no code for this GPU",
                (_, Severity::Error) => "will not compile",
                _ => "may not compile",
            };
            match findings.iter_mut().find(|finding| finding.cause == cause) {
                Some(finding) => {
                    finding.evidence.push(evidence);
                    finding.fix.extend(fix.into_iter().filter(|line| !finding.fix.contains(line)).collect::<Vec<_>>());
                }
                None => {
                    let summary = format!("{} {verb}: {what}", build.name);
                    findings.push(Finding::new(severity, cause, summary).evidence([evidence]).fix(fix));
                }
            }
        }
        findings
    }
}
