//! What would stop a build here. An error is certain to, and a warning may.

use std::cell::OnceCell;

use super::builds::Build;
use super::modules::installed;
use super::needs::Needs;
use super::reader::Tool;
use super::{Checkout, packages, sources};
use crate::facts::variable;
use crate::finding::{Cause, Finding, Severity};
use crate::known::cuda::Arch;
use crate::known::remedies;
use crate::rules::{self, Case, Scope};

pub(super) struct Obstacles<'a> {
    case: Case<'a>,
    checkout: &'a Checkout,
    needs: &'a Needs,
    for_cuda: OnceCell<Vec<Finding>>,
}

fn certain(finding: Finding) -> Finding {
    Finding { severity: Severity::Error, ..finding }
}

impl<'a> Obstacles<'a> {
    pub fn new(case: Case<'a>, checkout: &'a Checkout, needs: &'a Needs) -> Self {
        Self { case, checkout, needs, for_cuda: OnceCell::new() }
    }

    /// The variables without which a build that sees no GPU fails, or leaves its kernels out.
    pub fn settings(&self, uses_cuda: bool, recipe: &str) -> String {
        let machine = self.case.machine;
        let sees_gpu = !machine.gpus.is_empty() && !machine.is_described;
        let force = recipe.contains("FORCE_CUDA").then(|| "FORCE_CUDA=1".to_string());
        let list = variable("TORCH_CUDA_ARCH_LIST").is_none();
        let list = list.then(|| remedies::arch_list(machine.oldest_gpu().unwrap_or(Arch(75))));
        force.into_iter().chain(list).filter(|_| uses_cuda && !sees_gpu).collect::<Vec<_>>().join(" ")
    }

    /// For any extension of torch's.
    pub fn of_machine(&self, uses_cuda: bool) -> Vec<Finding> {
        let case = self.case;
        if !uses_cuda {
            return rules::building::no_compiler().map(certain).into_iter().collect();
        }
        let find = || {
            let cpu_only =
                case.env.torch.as_ref().filter(|torch| torch.cuda.is_none() && torch.hip.is_none()).map(|torch| {
                    Finding::error(
                        Cause::TorchCpuOnly,
                        format!("{} has no CUDA to build kernels against", torch.title()),
                    )
                    .evidence([torch.proof_of_no_cuda()])
                    .fix(rules::fixes::torch_with_cuda(case))
                });
            let of_toolkit = rules::toolkit::findings(case, &Scope::default(), true);
            cpu_only.into_iter().chain(of_toolkit).chain(rules::building::findings(case)).map(certain).collect()
        };
        self.for_cuda.get_or_init(find).clone()
    }

    pub fn of_build(&self, build: &Build) -> Vec<Finding> {
        let mut findings = self.of_machine(build.uses_cuda());
        findings.retain(|finding| {
            build.uses_torch() || !matches!(finding.cause, Cause::TorchCpuOnly | Cause::CudaVersionMismatch)
        });
        findings.extend(self.of_syntax(build));
        findings.extend(self.of_tools(build));
        findings.extend(sources::findings(self.case, &self.checkout.tree, build));
        findings
    }

    fn of_syntax(&self, build: &Build) -> Option<Finding> {
        let recipe = self.checkout.sources.iter().find(|source| source.path == build.recipe)?;
        let evidence = format!("{}, {}", recipe.path, recipe.syntax_error.as_ref()?);
        let summary = format!("{} will not build: this Python cannot parse its recipe", build.name);
        Some(Finding::error(Cause::PythonSyntaxError, summary).evidence([evidence]).fix(["# Mend that line"]))
    }

    fn of_tools(&self, build: &Build) -> Vec<Finding> {
        let (env, is_automatic) = (self.case.env, build.is_at_first_use());
        let program = if is_automatic { Some("ninja") } else { (build.tool == Tool::Cmake).then_some("cmake") };
        let absent = program.filter(|name| !env.has_program(name)).map(|name| {
            Finding::error(Cause::BuildToolMissing, format!("There is no {name} to build with"))
                .evidence([format!("{} needs it, and it is not on PATH", build.recipe)])
                .fix([env.installer.install("", &[name])])
        });
        let mut modules = self.needs.missing_in(&build.recipe);
        // Recipes often import it only inside a function.
        let is_cythonized = build.sources.iter().any(|source| source.ends_with(".pyx"))
            && self.checkout.tree.text(&build.recipe).contains("cythonize(");
        if is_cythonized && installed(env, "Cython").is_none() && !modules.contains(&"Cython") {
            modules.push("Cython");
        }
        let unimportable = (!modules.is_empty()).then(|| {
            Finding::error(Cause::PackageMissing, format!("Not installed, and needed to build: {}", modules.join(", ")))
                .evidence([format!("{} imports them", build.recipe)])
                .fix(packages::install(self.case, self.checkout, &modules))
        });
        let no_list = is_automatic && build.uses_cuda() && !self.settings(true, "").is_empty();
        let no_list = (no_list && !self.case.machine.is_described).then(|| {
            Finding::error(Cause::ArchListEmpty, "torch sees no GPU, and so does not know which to compile for")
                .evidence([format!("{} is compiled at first use, and TORCH_CUDA_ARCH_LIST is not set", build.name)])
                .fix([format!("# Run it where there is a GPU. To compile only: export {}", self.settings(true, ""))])
        });
        [absent, unimportable, no_list].into_iter().flatten().collect()
    }
}
