//! Distributions that wrote to the same file, such as `nvidia-nccl-cu11` and `nvidia-nccl-cu12`.

use std::collections::HashMap;
use std::path::Path;

use super::Case;
use super::scope::Scope;
use crate::facts::distributions::{Distribution, Recorded};
use crate::finding::{Cause, Finding, Severity};
use crate::known::drop_ins::DropIn;
use crate::known::libraries::is_gpu_variant;

type Claim<'a> = (&'a Distribution, &'a Recorded);

/// The one whose file is on disk. Sizes nearly always tell, and hashing a gigabyte takes seconds.
fn winner<'a>(claims: &[Claim<'a>]) -> Option<&'a Distribution> {
    let same_size: Vec<_> = claims.iter().filter(|(_, recorded)| recorded.has_the_size_on_disk()).collect();
    match same_size[..] {
        [(only, _)] => Some(only),
        _ => claims.iter().find(|(_, recorded)| recorded.has_the_hash_on_disk()).map(|(owner, _)| *owner),
    }
}

/// The one to keep, and how to ask for it: what torch or another distribution requires, else the GPU build.
fn keeper<'a>(case: Case, claims: &[Claim<'a>]) -> (&'a Distribution, String) {
    let torch_tag = case.env.torch.as_ref().and_then(|torch| torch.cuda).map(|cuda| format!("-cu{}", cuda.0));
    let merit = |owner: &Distribution| {
        (torch_tag.as_ref().is_some_and(|tag| owner.name.contains(tag)), is_gpu_variant(&owner.name))
    };
    let pins = case.env.distributions.iter().flat_map(|asker| {
        claims.iter().filter_map(move |&(owner, _)| Some((asker, owner, asker.requirement(&owner.name)?)))
    });
    // Of two builds of spconv, each asks for its own cumm, and the one that will be kept counts.
    let pins = pins.filter(|(.., pin)| !pin.is_conditional);
    if let Some((_, owner, pin)) = pins.max_by_key(|(asker, ..)| (asker.name == "torch", merit(asker))) {
        return (owner, if pin.allows(&owner.version) { owner.pinned() } else { pin.to_string() });
    }
    let owner = claims.iter().map(|&(owner, _)| owner).max_by_key(|owner| merit(owner)).unwrap_or(claims[0].0);
    (owner, owner.pinned())
}

/// The finding for a file that several distributions claim with different contents.
pub(super) fn over(case: Case, file: &Path) -> Option<Finding> {
    let claims: Vec<Claim> = case.env.distributions.claims(file).collect();
    if claims.iter().all(|(_, recorded)| recorded.hash == claims[0].1.hash) {
        return None;
    }
    let (winner, (keeper, wanted)) = (winner(&claims), keeper(case, &claims));
    let titles: Vec<_> = claims.iter().map(|(owner, _)| owner.title()).collect();
    let is_about_gpus = claims.iter().any(|(owner, _)| is_gpu_variant(&owner.name) || owner.name == "torch");
    let has_lost_cuda = is_gpu_variant(&keeper.name)
        && winner.is_some_and(|winner| !is_gpu_variant(&winner.name))
        && case.env.loader.binary(file).is_ok_and(|binary| !binary.uses_gpu());
    let severity = match winner {
        _ if has_lost_cuda => Severity::Error,
        Some(winner) if std::ptr::eq(winner, keeper) => Severity::Note,
        _ if is_about_gpus => Severity::Warning,
        _ => Severity::Note,
    };
    let mut names: Vec<_> = claims.iter().map(|(owner, _)| owner.name.as_str()).collect();
    names.dedup();
    let others: Vec<_> = names.iter().copied().filter(|&name| name != keeper.name).collect();
    let on_disk = winner.map_or("none of theirs".into(), |winner| format!("that of {}", winner.title()));
    let mut finding = Finding::new(
        severity,
        Cause::ConflictingPackages,
        format!("{} overwrite each other's files", titles.join(" and ")),
    )
    .evidence([format!("The RECORD of each lists {}, and the file on disk is {on_disk}", file.display())])
    .evidence(has_lost_cuda.then_some("That build has no CUDA, so every GPU call fails"))
    .fix(case.env.installer.replace(&others, "", &wanted))
    .or_drop_in(DropIn::of_distribution(&keeper.name));
    finding.package = Some(names.join(" "));
    Some(finding)
}

pub(super) fn findings(case: Case, scope: &Scope) -> Vec<Finding> {
    let mut claimed = HashMap::<&Path, usize>::new();
    let mut contested = Vec::new();
    for owner in case.env.distributions.iter() {
        for recorded in &owner.binaries {
            let count = claimed.entry(&recorded.path).or_default();
            *count += 1;
            if *count == 2
                && case.env.distributions.claims(&recorded.path).any(|(owner, _)| scope.includes(&owner.name))
            {
                contested.push(&recorded.path);
            }
        }
    }
    contested.into_iter().take(200).filter_map(|file| over(case, file)).collect()
}
