//! Symbols that nothing defines.

use std::rc::Rc;

use super::fixes;
use super::libraries::Shortfall;
use super::loading::Load;
use crate::binary::{Elf, file_name};
use crate::facts::loader::{Fault, Loaded, Problem};
use crate::facts::torch::Torch;
use crate::finding::{Cause, Finding};
use crate::known::libraries::{Kind, kind};
use crate::known::remedies;
use crate::known::symbols::{self, Owner, StringAbi};
use crate::known::torch_releases::{self, Releases};

/// Finding a symbol's relatives searches all of torch's, so it is done for a few.
const MOST_COMPARED: usize = 40;

#[derive(Clone, Copy)]
struct Undefined<'a> {
    fault: &'a Fault,
    name: &'a str,
    version: Option<&'a str>,
    provider: Option<&'a Rc<Loaded>>,
    owner: Owner,
}

/// "It needs x, and 3 more of the kind".
fn needs(first: &Undefined, count: usize) -> String {
    let more = if count > 1 { format!(", and {} more of the kind", count - 1) } else { String::new() };
    format!("It needs {}{more}", symbols::display(first.name))
}

/// Those of `others` with the symbol's qualified name.
fn namesakes<'a>(symbol: &str, others: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    let name = symbols::bare_name(symbol).unwrap_or_default();
    let path = name.split('<').next().unwrap_or_default().split("::");
    let mut words = path.filter(|word| word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')).collect::<Vec<_>>();
    // A constructor's name is its class's, and is spelled only once.
    words.dedup();
    let spelled: String = words.iter().map(|word| format!("{}{word}", word.len())).collect();
    let alike = others.filter(move |other| other.get(2..12 + spelled.len()).unwrap_or(other).contains(&spelled));
    alike.take(200).filter(move |other| symbols::bare_name(other).as_ref() == Some(&name))
}

/// torch's spelling of a symbol under the other string ABI.
fn twin(torch: &Torch, symbol: &str) -> Option<String> {
    let neutral = symbols::abi_neutral(symbol);
    let untagged = symbol.replace("B5cxx11", "");
    let is_exported = torch.libraries().any(|library| library.binary.elf.defines(&untagged, None));
    let mut alike = namesakes(symbol, torch.symbols_with_strings().iter().map(String::as_str));
    alike.find(|other| symbols::abi_neutral(other) == neutral).map(String::from).or(is_exported.then_some(untagged))
}

fn of_torch(load: &Load, torch: &Torch, undefined: &[Undefined]) -> Vec<Finding> {
    let case = load.subject.case;
    let target = load.subject.target;
    let fault = undefined[0].fault;
    let imports = fault.by.binary.elf.imports().map(|import| import.name);
    let suits = Releases::with_all(imports.filter(|name| symbols::owner(name) == Owner::Torch));
    let mut other_abi = Vec::new();
    let mut absent = Vec::new();
    let mut unlinked = None;
    for symbol in undefined.iter().take(MOST_COMPARED) {
        if let Some(library) = torch.libraries().find(|library| library.binary.elf.defines(symbol.name, None)) {
            unlinked = unlinked.or(Some((symbol, file_name(&library.path))));
            continue;
        }
        match twin(torch, symbol.name) {
            Some(twin) => other_abi.push((symbol, twin)),
            // A torch without CUDA lacks these by nature, which is told already.
            None if torch.cuda.is_none() && symbols::names_gpu_code(symbol.name) && fault.by.binary.uses_gpu() => {}
            None => absent.push(symbol),
        }
    }
    let mut findings = Vec::new();
    if let Some((symbol, twin)) = other_abi.first() {
        let ours = StringAbi::of(twin).or(StringAbi::of(symbol.name).map(StringAbi::other)).unwrap_or(StringAbi::Old);
        let summary =
            format!("{} was built with {}, but {} with {ours}", load.culprit(fault), ours.other(), torch.title());
        let evidence =
            [load.location(fault), needs(symbol, other_abi.len()), format!("torch has {}", symbols::display(twin))];
        let finding = Finding::error(Cause::Cxx11AbiMismatch, summary).evidence(evidence);
        findings.push(finding.fix(fixes::match_torch(case, target, None)));
    }
    // The symbol that the fewest releases have tells the most.
    let rarity = |symbol: &&&Undefined| Releases::with(symbol.name).map_or(usize::MAX, |found| found.iter().count());
    if let Some(symbol) = absent.iter().min_by_key(rarity) {
        let age =
            suits.or(Releases::with(symbol.name)).map_or("another torch", |r| r.relative_to(Some(torch.release())));
        let summary = format!("{} was built against {age} than {}", load.culprit(fault), torch.title());
        let namesake = namesakes(symbol.name, torch.exports())
            .next()
            .map(|other| format!("This torch has {}", symbols::display(other)));
        let suits = suits.filter(|suits| suits.contains(torch.release()) != Some(true));
        let count = if undefined.len() > MOST_COMPARED { undefined.len() } else { absent.len() };
        let finding = Finding::error(Cause::TorchVersionMismatch, summary)
            .evidence([load.location(fault), needs(symbol, count), torch_releases::history(symbol.name)])
            .evidence(namesake)
            .evidence(suits.map(|suits| format!("All that it needs of torch is in {suits}")));
        findings.push(finding.fix(fixes::match_torch(case, target, suits)));
    }
    if let Some((symbol, library)) = unlinked.filter(|_| findings.is_empty()) {
        let summary = format!("{} was not linked with torch's {library}", load.culprit(fault));
        let proof = format!("{library} has that, but shows it only to the files that are linked with it");
        let finding = Finding::error(Cause::ExtensionNotBuilt, summary)
            .evidence([load.location(fault), needs(symbol, undefined.len()), proof])
            .fix([format!("# Build it with torch's CppExtension or CUDAExtension, or link it with {library}")]);
        findings.push(finding.fix(fixes::rebuild(case, target, "")));
    }
    findings.iter_mut().for_each(|finding| finding.needs_toolkit = load.subject.binary.has_gpu_code());
    findings
}

/// The library that ought to have had the symbol.
fn provider_of<'a>(load: &'a Load, symbol: &Undefined<'a>) -> Option<&'a Rc<Loaded>> {
    let is_provider = |name: &str| match symbol.owner {
        Owner::CxxRuntime => name.starts_with("libstdc++"),
        Owner::Glibc => name.starts_with("libc.so"),
        Owner::CudaRuntime => kind(name) == Kind::Cuda("cuda-runtime"),
        Owner::Cuda(stem) => kind(name) == Kind::Cuda(stem),
        Owner::Driver => kind(name) == Kind::Driver,
        _ => false,
    };
    let in_scope = load.outcome.scope.iter().find(|library| is_provider(&file_name(&library.path)));
    symbol.provider.or(in_scope)
}

/// No library's name is on the symbol, so it is a part of the extension that was never compiled.
fn of_its_own(load: &Load, symbol: &Undefined, count: usize) -> Finding {
    let case = load.subject.case;
    let target = load.subject.target;
    let binary = &symbol.fault.by.binary;
    let culprit = load.culprit(symbol.fault);
    let evidence = [load.location(symbol.fault), needs(symbol, count)];
    let others: Vec<_> = binary.elf.needed.iter().filter(|name| kind(name) == Kind::Other).cloned().collect();
    let is_gpu_code = symbols::names_gpu_code(symbol.name);
    if !is_gpu_code && !others.is_empty() {
        return Finding::error(
            Cause::DependencyVersionMismatch,
            format!("{culprit} was built with another version of a library"),
        )
        .evidence(evidence)
        .evidence([format!("None of these has it: {}", crate::finding::some_of(&others, 6))])
        .fix(fixes::install_again(case, target));
    }
    if !is_gpu_code && !binary.links_torch() {
        return Finding::error(
            Cause::ExtensionNotBuilt,
            format!("{culprit} was built with a part of its own code left out"),
        )
        .evidence(evidence)
        .fix(fixes::rebuild(case, target, ""));
    }
    let (summary, proof) = match binary.has_gpu_code() {
        true => (
            "a part of its CUDA code",
            "No library defines that: a source file is missing from the build, or spells it otherwise",
        ),
        false => ("its CUDA half", "No library defines that, and the file holds no GPU code (no .nv_fatbin section)"),
    };
    let mut finding = Finding::error(Cause::BuiltWithoutCuda, format!("{culprit} was built without {summary}"));
    finding.needs_toolkit = true;
    finding.evidence(evidence).evidence([proof]).fix(rebuild_with_cuda(load.subject))
}

pub(super) fn rebuild_with_cuda(subject: &super::subject::Subject) -> Vec<String> {
    let gpu = subject.case.machine.gpus.first().map(|gpu| fixes::arch_setting(subject.target, gpu.arch));
    let advice = gpu
        .is_none()
        .then(|| "# Build where the GPU is visible, or name it, as in TORCH_CUDA_ARCH_LIST=8.6".to_string());
    let settings = format!("FORCE_CUDA=1 {}", gpu.unwrap_or_default());
    advice.into_iter().chain(fixes::rebuild(subject.case, subject.target, settings.trim_end())).collect()
}

fn of_other(load: &Load, undefined: &[Undefined]) -> Option<Finding> {
    let symbol = undefined.iter().find(|symbol| symbols::names_gpu_code(symbol.name)).unwrap_or(&undefined[0]);
    let case = load.subject.case;
    let target = load.subject.target;
    let fault = symbol.fault;
    let is_met_by = &|elf: &Elf| elf.defines(symbol.name, symbol.version);
    let shortfall = |provider| Shortfall { fault, provider, lacks: symbols::display(symbol.name), is_met_by };
    let plain = |cause, summary: &str| {
        let evidence = [load.location(fault), needs(symbol, undefined.len())];
        Finding::error(cause, format!("{} {summary}", load.culprit(fault))).evidence(evidence)
    };
    let shadowed =
        || load.outcome.scope.iter().skip(1).take(64).find(|library| shortfall(library).better_copy(load).is_some());
    Some(match (symbol.owner, provider_of(load, symbol)) {
        (Owner::Python, _) if !load.process.knows_python() => return None,
        (Owner::Python, _) => {
            plain(Cause::PythonAbiMismatch, &format!("was not built for Python {}", case.env.python.version))
                .fix(fixes::install_again(case, target))
        }
        (Owner::Mkl, _) => plain(Cause::DependencyVersionMismatch, "needs an older MKL")
            .evidence(["MKL dropped such symbols in 2024.1"])
            .fix([remedies::older_mkl(&case.env.installer, case.env.python.is_conda())]),
        (Owner::Driver, Some(_)) => plain(Cause::DriverTooOld, "needs a newer driver").fix(remedies::newer_driver(
            None,
            case.machine.driver.as_ref().map(|driver| driver.cuda),
            case.machine.oldest_gpu(),
        )),
        (Owner::CudaRuntime, provider)
            if !load.is_of_torch() && provider.is_none_or(|p| shortfall(p).better_copy(load).is_none()) =>
        {
            let runtime = provider
                .map_or("No CUDA runtime is loaded with it".into(), |p| format!("{} lacks that", p.path.display()));
            let mut finding =
                plain(Cause::CudaVersionMismatch, "was compiled by another CUDA than the runtime that it gets");
            finding.needs_toolkit = true;
            finding.evidence([runtime]).fix(fixes::match_torch(case, target, None))
        }
        (_, Some(provider)) => shortfall(provider).finding(load),
        (Owner::Unknown | Owner::Torch, None) => match shadowed() {
            Some(provider) => shortfall(provider).finding(load),
            None if symbol.owner == Owner::Torch => {
                plain(Cause::TorchVersionMismatch, "is from another torch than the files beside it")
                    .fix(fixes::install_again(case, target))
            }
            None => of_its_own(load, symbol, undefined.len()),
        },
        (Owner::CxxRuntime | Owner::Glibc, None) => {
            plain(Cause::LibstdcxxTooOld, "was not linked with the C++ library")
                .fix(["# Link it with g++, not gcc"])
                .fix(fixes::rebuild(case, target, ""))
        }
        (_, None) => plain(Cause::CudaLibraryMissing, "was not linked with a CUDA library that it calls")
            .fix(["# Add that library to `libraries` in its setup.py"])
            .fix(fixes::rebuild(case, target, "")),
    })
}

pub(super) fn findings(load: &Load) -> Vec<Finding> {
    let faults = &load.outcome.faults;
    let is_incomplete =
        faults.iter().any(|fault| matches!(fault.problem, Problem::NoLibrary(_) | Problem::Damaged { .. }));
    let undefined = faults.iter().filter_map(|fault| match &fault.problem {
        Problem::NoSymbol { name, version, provider } => Some(Undefined {
            fault,
            name,
            version: version.as_deref(),
            provider: provider.as_ref(),
            owner: symbols::owner(name),
        }),
        _ => None,
    });
    let mut groups: Vec<Vec<Undefined>> = Vec::new();
    for symbol in undefined {
        let is_alike = |group: &&mut Vec<Undefined>| {
            group[0].owner == symbol.owner && Rc::ptr_eq(&group[0].fault.by, &symbol.fault.by)
        };
        match groups.iter_mut().find(is_alike) {
            Some(group) => group.push(symbol),
            None => groups.push(vec![symbol]),
        }
    }
    let torch = load.subject.case.env.torch.as_ref().filter(|_| !load.is_of_torch());
    let told = groups.iter().flat_map(|group| match torch {
        // With a part of torch lost, its symbols prove nothing about the extension.
        Some(torch) if group[0].owner == Owner::Torch && torch.is_whole() => of_torch(load, torch, group),
        Some(_) if group[0].owner == Owner::Torch => Vec::new(),
        // A library that is missing may well be the one that has them.
        _ if is_incomplete && group[0].provider.is_none() => Vec::new(),
        _ => of_other(load, group).into_iter().collect(),
    });
    told.collect()
}
