//! Commands that build or install one extension again, fitted to how it was installed.

use std::path::Path;

use super::Case;
use super::scope::Target;

use crate::facts::distributions::{Distribution, Origin};
use crate::facts::products::Products;
use crate::known::Release;
use crate::known::cuda::Arch;
use crate::known::extensions::{self, Extension};
use crate::known::remedies::{REBUILD_FLAGS, REINSTALL_FLAGS};
use crate::known::torch_builds::{self, Needs};
use crate::known::torch_releases::Releases;
use crate::shell::{self, quote};

/// A build would reuse them. Users keep their own files among them, which must stay.
fn remove(products: Vec<Products>) -> impl Iterator<Item = String> {
    products.into_iter().map(|Products { folder, ending, files, is_complete }| match is_complete && files.len() > 3 {
        true => format!("find {} -type f -name '*{ending}' -delete", quote(folder)),
        false => format!("rm -f {}", files.iter().map(quote).collect::<Vec<_>>().join(" ")),
    })
}

/// Compiles it from source. `settings` are variables for the build.
pub(super) fn rebuild(case: Case, target: &Target, settings: &str) -> Vec<String> {
    let installer = &case.env.installer;
    // Many builds leave their kernels out when they see no GPU.
    let has_kernels = case.env.loader.binary(&target.path).is_ok_and(|binary| binary.has_gpu_code());
    let force = if has_kernels && !settings.contains("FORCE_CUDA") { "FORCE_CUDA=1" } else { "" };
    let settings = format!("{force} {settings}");
    let settings = settings.trim();
    let set = |command: String| format!("{settings} {command}").trim_start().to_string();
    if target.is_cached() {
        let export = (!settings.is_empty()).then(|| format!("export {settings}"));
        let rest = remove(Products::of_cached(&target.path)).chain(["# torch builds it again at its next use".into()]);
        return export.into_iter().chain(rest).collect();
    }
    if let Some(checkout) = target.package.and_then(|package| package.checkout()) {
        let command = if checkout.join("setup.py").is_file() {
            let build = set(format!("{} setup.py build_ext --inplace --force", installer.python));
            format!("(cd {} && {build})", quote(checkout))
        } else {
            set(installer.install(&format!("{REBUILD_FLAGS} --editable"), &[&checkout.to_string_lossy()]))
        };
        return remove(Products::of_checkout(checkout)).chain([command]).collect();
    }
    let from = |source: &str| set(installer.install(REBUILD_FLAGS, &[source]));
    let by_hand = || vec![format!("# In its source folder, build it again: {}", from("."))];
    let Some(owner) = target.distribution(case) else { return by_hand() };
    let extension = Extension::of_module(&target.module());
    let source = extension.map(|extension| extension.source.to_string());
    match owner.origin() {
        // An index may have a stranger's package of the same name.
        Origin::Unknown => by_hand(),
        Origin::Index if extension.is_some_and(|extension| !extension.has_wheels) => {
            source.into_iter().chain(by_hand()).collect()
        }
        Origin::Folder(folder) => {
            remove(Products::of_checkout(&folder)).chain([from(&folder.to_string_lossy())]).collect()
        }
        Origin::Source(url) => vec![from(&url)],
        Origin::Index => {
            let build =
                set(installer.install(&format!("{REBUILD_FLAGS} --no-binary"), &[&owner.name, &owner.pinned()]));
            let no_source =
                "# If the index has no source for it, give the path of its checkout in place of the last two words";
            [build, no_source.into()].into_iter().chain(source).collect()
        }
    }
}

pub(super) fn arch_setting(target: &Target, gpu: Arch) -> String {
    extensions::arch_setting(Extension::of_module(&target.module()), gpu)
}

/// Whether a fix runs a compiler.
pub(super) fn compiles(fix: &[String]) -> bool {
    let marks = [REBUILD_FLAGS, "build_ext", "builds it again", "build it again"];
    fix.iter().any(|line| marks.iter().any(|mark| line.contains(mark)))
}

pub(super) fn reinstall(case: Case, owner: &Distribution) -> String {
    if owner.is_from_conda() {
        return case.env.installer.conda("--force-reinstall", owner.conda_name());
    }
    if !owner.is_from_index() {
        return format!("# Install {} again from where it came, with {}", owner.name, case.env.installer.python);
    }
    let flags = format!("{REINSTALL_FLAGS} {}", index_of(&owner.version).unwrap_or_default());
    case.env.installer.install(flags.trim_end(), &[&owner.pinned()])
}

/// What a build of torch must suit here.
pub(super) fn torch_needs<'a>(case: Case<'a>) -> Needs<'a> {
    let gpu = case.machine.oldest_gpu();
    let driver = case.machine.driver.as_ref().map(|driver| driver.cuda);
    Needs { gpu, driver, version: case.env.torch.as_ref().map(|torch| torch.version.as_str()) }
}

pub(crate) fn torch_with_cuda(case: Case) -> Vec<String> {
    let installer = &case.env.installer;
    let torch = case.env.distributions.get("torch");
    if torch.is_some_and(Distribution::is_from_conda) {
        return vec![installer.conda("-c conda-forge", "pytorch-gpu")];
    }
    let needs = torch_needs(case);
    if torch.is_some_and(Distribution::is_from_index) {
        return needs.with_cuda(installer);
    }
    // Such a build takes hours to make again, so only the user may decide to give it up.
    let release = Needs { version: None, ..needs }.with_cuda(installer).swap_remove(0);
    vec![
        "# This torch came from no package index. If it is your own build, make it again with USE_CUDA=1".into(),
        format!("# Or put a release in its place: {release}"),
    ]
}

/// Gets the same version again, the way that it came.
pub(super) fn install_again(case: Case, target: &Target) -> Vec<String> {
    let is_own_build = target.package.is_some_and(|package| package.checkout().is_some());
    match target.distribution(case).filter(|owner| !is_own_build && owner.is_from_index()) {
        Some(owner) => vec![reinstall(case, owner)],
        None => rebuild(case, target, ""),
    }
}

/// A version such as `2.2.2+cu118` is only on PyTorch's own index.
fn index_of(version: &str) -> Option<String> {
    let tag = version.split_once('+')?.1;
    let is_pytorchs = tag == "cpu" || tag.strip_prefix("cu").is_some_and(|digits| digits.parse::<u32>().is_ok());
    is_pytorchs.then(|| torch_builds::index(tag))
}

/// Some later releases of torch's own companions claim to suit any torch.
fn companion_of(owner: &Distribution, torch: &Distribution) -> Option<String> {
    let Release(major, minor) = extensions::in_step(&owner.name, Release::parse(&torch.version)?)?;
    Some(format!("{}<{}", owner.name, Release(major, minor + 1)))
}

/// For a package whose releases name their torch, so that the installer can find the one that goes with this.
pub(super) fn release_for(case: Case, owner: &Distribution, torch: &Distribution) -> String {
    if torch.is_from_conda() {
        let from_conda = case.env.installer.conda("", &owner.name);
        return format!(
            "# PyPI's wheels seldom suit conda's torch. Uninstall it, and from torch's channel: {from_conda}"
        );
    }
    let wanted = companion_of(owner, torch).unwrap_or(owner.name.clone());
    case.env.installer.upgrade(&index_of(&torch.version).unwrap_or_default(), &[&wanted, &torch.pinned()])
}

/// Other extensions may have been built for the installed torch, so this is left to the user.
pub(super) fn or_change_torch(case: Case, wanted: &str) -> String {
    format!("# Or change torch instead: {}", case.env.installer.install("", &[wanted]))
}

/// Brings an extension in line with the installed torch. `suits` are the releases that it would load with.
pub(super) fn match_torch(case: Case, target: &Target, suits: Option<Releases>) -> Vec<String> {
    let installer = &case.env.installer;
    let owner = target.distribution(case);
    let torch = case.env.distributions.get("torch");
    let pin = owner.and_then(|owner| owner.requirement("torch")).filter(|pin| pin.versions.to_string().contains("=="));
    let from_index = owner.filter(|owner| owner.is_from_index());
    let known = from_index.and_then(|owner| Extension::of_any_name(&owner.name));
    let mut lines = match (from_index, torch, pin, known) {
        // The right version, built for another CUDA.
        (Some(owner), Some(torch), Some(pin), _) if pin.allows(&torch.version) && !torch.is_from_conda() => {
            let built_for = case.env.torch.as_ref().and_then(|torch| index_of(&torch.version)).unwrap_or_default();
            let version = owner.version.split('+').next().unwrap_or_default();
            let flags = format!("{REINSTALL_FLAGS} {built_for}");
            vec![installer.install(flags.trim_end(), &[&format!("{}=={version}", owner.name)])]
        }
        (Some(owner), Some(torch), ..) if pin.is_some() || companion_of(owner, torch).is_some() => {
            vec![release_for(case, owner, torch)]
        }
        // An index seldom has the source of these.
        (.., Some(known)) if known.is_ordinary() => vec![known.source.into()],
        (Some(owner), Some(torch), _, None) if owner.is_prebuilt() => {
            vec![format!(
                "# Take the release of {} that is for {}, or build it from its source",
                owner.name,
                torch.title()
            )]
        }
        _ => rebuild(case, target, ""),
    };
    let broken_pin = pin.filter(|pin| torch.is_none_or(|torch| !pin.allows(&torch.version)));
    let other = broken_pin.map(ToString::to_string).or_else(|| Some(format!("torch=={}.*", suits?.iter().last()?)));
    lines.extend(other.map(|other| or_change_torch(case, &other)));
    lines
}

pub(super) fn put_first_on_library_path(library: &Path) -> String {
    shell::put_first("LD_LIBRARY_PATH", library.parent().unwrap_or(library))
}
