//! torch itself: whether it imports, and whether it suits NumPy, the GPUs and the driver.

use super::gpu::Kernels;
use super::loading::Load;
use super::scope::Target;
use super::subject::Subject;
use super::{Case, fixes, markers};
use crate::binary::GpuCode;
use crate::facts::torch::Torch;
use crate::finding::{Cause, Finding, Severity};
use crate::known::torch_builds::Needs;

fn of_import(case: Case, torch: &Torch) -> Vec<Finding> {
    let Some(first) = torch.import.scope.first() else { return Vec::new() };
    let target = Target { path: first.path.clone(), package: case.env.package("torch"), is_named: true };
    let subject = Subject { case, target: &target, binary: first.binary.clone() };
    Load { subject: &subject, process: &torch.process, outcome: &torch.import }.findings()
}

fn without_cuda(case: Case, torch: &Torch) -> Finding {
    let gpu = case.machine.gpus.first();
    let severity = if gpu.is_some() { Severity::Error } else { Severity::Note };
    let build = torch.hip.map_or("without CUDA".into(), |hip| format!("for AMD's ROCm (HIP {hip}), not for CUDA"));
    let outcome = gpu.map(|gpu| format!(", so it cannot use {gpu}")).unwrap_or_default();
    let finding = Finding::new(severity, Cause::TorchCpuOnly, format!("{} was built {build}{outcome}", torch.title()))
        .evidence([torch.proof_of_no_cuda()]);
    if torch.hip.is_some() && gpu.is_none() {
        return finding
            .evidence(["It calls AMD's GPUs `cuda`, but neither keel3d's kernels nor a CUDA build can run on them"])
            .fix(["# keel3d's ops run on the CPU: put `keel3d run --cpu` before your command"]);
    }
    finding.fix(fixes::torch_with_cuda(case))
}

fn of_kernels(case: Case, torch: &Torch) -> Vec<Finding> {
    if case.machine.gpus.is_empty() && case.machine.driver.is_none() {
        return Vec::new();
    }
    let largest =
        torch.libraries().max_by_key(|library| library.binary.elf.fatbins.end - library.binary.elf.fatbins.start);
    let none = GpuCode::default();
    let kernels = Kernels {
        title: torch.title(),
        location: format!("The file is {}", largest.map_or(&torch.folder, |library| &library.path).display()),
        code: largest.map_or(&none, |library| library.binary.gpu_code()),
        toolkit: torch.cuda,
        is_torch: true,
    };
    let fix = |gpu| Needs { gpu: Some(gpu), ..fixes::torch_needs(case) }.for_gpu(&case.env.installer);
    kernels.findings(case.machine, &fix)
}

pub(super) fn findings(case: Case) -> Vec<Finding> {
    let Some(torch) = &case.env.torch else { return Vec::new() };
    let mut findings = of_import(case, torch);
    let bindings = torch.process.library("libtorch_python.so");
    findings.extend(bindings.and_then(|library| markers::numpy(case, &library.path, &library.binary, &torch.title())));
    match torch.cuda {
        Some(_) => findings.extend(of_kernels(case, torch)),
        None => findings.push(without_cuda(case, torch)),
    }
    let for_another_python = case.env.package("torch").into_iter().flat_map(|package| package.binaries_of("torch._C"));
    for path in for_another_python {
        let target = Target { path: path.clone(), package: case.env.package("torch"), is_named: true };
        match Subject::open(case, &target) {
            Ok(subject) => findings.extend(subject.and_then(|subject| subject.for_another_python())),
            Err(damage) => findings.push(*damage),
        }
    }
    for finding in &mut findings {
        // Each library that torch misses has a fix of its own.
        if !matches!(
            finding.cause,
            Cause::CudaLibraryMissing
                | Cause::SystemLibraryMissing
                | Cause::DependencyVersionMismatch
                | Cause::LibraryShadowed
        ) {
            finding.package.get_or_insert("torch".into());
        }
    }
    findings
}
