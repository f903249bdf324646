//! Whether a checkout will run here, judged without running or importing any of it.

mod builds;
mod catalogue;
mod cmake;
mod command;
mod extensions;
mod faults;
mod forks;
mod graph;
mod includes;
mod modules;
mod needs;
mod obstacles;
mod packages;
mod program;
mod reader;
mod requirements;
mod sources;
mod summary;
mod tree;
mod units;

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::facts::python::Python;
use crate::finding::{self, Cause, Finding, Severity};
use crate::known::Release;
use crate::rules::{self, Case, Scope};
use builds::Build;
use extensions::Extension;
use needs::{Need, Needs};
use packages::MissingPackage;
use reader::Source;
use requirements::Requirements;
use tree::Tree;

const MOST_PYTHON_FILES: usize = 50_000;

/// What a checkout's files say, whatever the environment.
pub(crate) struct Checkout {
    tree: Tree,
    sources: Vec<Source>,
    builds: Vec<Build>,
    requirements: Requirements,
}

impl Checkout {
    /// `python` only parses. `root` is absolute.
    pub fn read(python: &Python, root: &Path) -> Result<Self, String> {
        if python.is_broken || python.release() < Release(3, 8) {
            let state = if python.is_broken { ", which does not start" } else { "" };
            let got = format!("{} at {}{state}", python.version, python.executable.display());
            return Err(format!("--python: expected Python 3.8 or later, as `keel3d run` needs, got {got}"));
        }
        let tree = Tree::read(root);
        let paths: Vec<_> = tree.files.iter().map(String::as_str).filter(|file| tree::is_python(file)).collect();
        if paths.is_empty() {
            return Err(format!("CHECKOUT: expected a folder with Python files, got {}", root.display()));
        }
        if paths.len() > MOST_PYTHON_FILES {
            let got = format!("{} in {}", paths.len(), root.display());
            return Err(format!("CHECKOUT: expected at most {MOST_PYTHON_FILES} Python files, got {got}"));
        }
        let sources = reader::read(&python.executable, root, &paths)?;
        let (builds, requirements) = (builds::find(&tree, &sources), Requirements::read(&tree, &sources));
        Ok(Self { tree, sources, builds, requirements })
    }
}

#[derive(Serialize)]
pub(crate) struct Report {
    /// The script that the checkout is taken to be for.
    program: Option<String>,
    extensions: Vec<Extension>,
    missing_packages: Vec<MissingPackage>,
    command: String,
    #[serde(skip)]
    pub findings: Vec<Finding>,
}

/// The doctor's findings on some modules or files.
fn examine(case: Case, names: &[PathBuf]) -> Vec<Finding> {
    Scope::named(case.env, names).map(|scope| rules::examine(case, &scope)).unwrap_or_default()
}

fn syntax_errors(case: Case, checkout: &Checkout, needs: &Needs) -> Option<Finding> {
    let needed = checkout.sources.iter().zip(&needs.files).filter(|(_, need)| **need == Need::Required);
    let errors = needed.filter_map(|(source, _)| Some(format!("{}, {}", source.path, source.syntax_error.as_ref()?)));
    let errors: Vec<_> = errors.take(10).collect();
    let summary = format!("Python {} cannot parse files that the program imports", case.env.python.release());
    let fix = "# Mend those lines, or take the release of Python that the checkout was written for";
    (!errors.is_empty()).then(|| Finding::error(Cause::PythonSyntaxError, summary).evidence(errors).fix([fix]))
}

/// `own_python` is the interpreter that `keel3d run` starts scripts with.
pub(crate) fn check(case: Case, checkout: &Checkout, own_python: Option<&Path>) -> Report {
    let needs = Needs::find(checkout, case.env);
    let (missing_packages, mut findings) = packages::missing(case, checkout, &needs);
    let forks = forks::find(checkout, &needs);
    let skipped = forks::to_skip(&forks);
    findings.extend(forks.iter().map(forks::Fork::finding));
    let (extensions, of_extensions) = extensions::judge(case, checkout, &needs, &skipped);
    findings.extend(of_extensions);
    findings.extend(packages::broken(case, &needs, &extensions));
    findings.extend(syntax_errors(case, checkout, &needs));
    // Each of these has its row in the summary.
    findings.retain(|finding| finding.severity != Severity::Note);
    let mut findings = finding::ranked(findings);
    // The fixes are followed in order: packages, then what stops a build, then the builds.
    let step = |cause| usize::from(cause != Cause::PackageMissing) + usize::from(cause == Cause::ExtensionNotBuilt);
    findings.sort_by_key(|finding| (finding.severity, step(finding.cause)));
    Report {
        program: needs.program.map(|row| checkout.sources[row].path.clone()),
        command: command::to_run(case, checkout, &needs, &skipped, own_python),
        extensions,
        missing_packages,
        findings,
    }
}

/// Reads a text as each kind of file in a checkout that is not Python, for fuzzing.
pub fn parse_checkout_files(text: &str) {
    cmake::declared(text);
    tree::submodule_paths(text).for_each(|path| drop(tree::join("a", path)));
    units::File::parse(text, &|name| name.len() % 2 == 0);
    for path in ["requirements.txt", "pyproject.toml", "environment.yml"] {
        requirements::listed(path, text).for_each(|wanted| drop(wanted.to_string()));
    }
}
