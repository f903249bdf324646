//! Reads an error that says nothing of extensions by the well-known one that it is raised in, or names.

use super::circumstances::Circumstances;
use super::clues::Hit;
use super::patterns::Clue;
use super::{Rank, Reading};
use crate::finding::Cause::*;
use crate::known::drop_ins::DropIn;
use crate::known::extensions::{Extension, installed_package};
use crate::known::symbols::names_compiled_module;

/// The words of the message that holds the hit, with its paths whole.
fn message(hit: &Hit) -> impl Iterator<Item = &str> {
    let line = hit.line.as_str();
    ["Error:", "Warning:"].iter().fold(line, |line, mark| line.rsplit(mark).next().unwrap_or(line)).split(' ')
}

fn names_in(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c)).filter(|name| !name.is_empty())
}

/// A package that the message names. Environments are often named after one, so paths do not count.
fn named(hit: &Hit) -> Option<&str> {
    if hit.file().is_some() {
        return None;
    }
    let only_user = hit.text.starts_with("couldn'tloadcustom").then_some("torchvision");
    let mut names = message(hit).filter(|word| !word.contains('/')).flat_map(names_in).chain(only_user);
    names.find(|name| Extension::of_any_name(name).is_some())
}

/// Installed files that the message names, and the source of a C++ exception, which may be on the line before.
fn paths(hit: &Hit) -> impl Iterator<Item = &str> {
    let source = hit.just_before(250).rsplit_once("runtimeerror:/").and_then(|(_, rest)| rest.split('(').next());
    message(hit).filter(|word| word.contains("-packages/")).chain(source)
}

/// The innermost frame that is not torch's, which only loads or calls for others.
fn caller(hit: &Hit) -> Option<&str> {
    hit.frames().find(|frame| !frame.contains("-packages/torch/"))
}

/// The extension whose binary or Python failed, or else the one that the message names.
pub(super) fn concerned(hit: &Hit) -> Option<&'static Extension> {
    let placed = hit.file().or_else(|| caller(hit)).into_iter().chain(paths(hit)).find_map(Extension::of_any_path);
    placed.or_else(|| Extension::of_any_name(named(hit)?))
}

/// The same for a drop-in, which may be at any depth.
pub(super) fn drop_in(hit: &Hit) -> Option<DropIn> {
    let placed = hit.file().into_iter().chain(hit.frames()).chain(paths(hit)).find_map(DropIn::of_path);
    placed.or_else(|| DropIn::of_distribution(named(hit)?))
}

/// A package that caught its import's error says only that something is absent.
fn of_absence(hit: &Hit) -> Option<Reading> {
    let is_built = |word: &&str| Extension::named(word).is_some() || word.contains('_') && names_compiled_module(word);
    let (before, after) = hit.line.split_once(&hit.quote)?;
    let mut near = names_in(before).next_back().into_iter().chain(names_in(&hit.quote)).chain(names_in(after).take(1));
    let name = near.find(is_built).filter(|_| hit.just_before(200).contains("error:"))?;
    let mut reading = Reading::among(Rank::Symptom, &[ExtensionNotBuilt, TorchVersionMismatch], hit)
        .summary(format!("{name} is not installed, or does not load"))
        .quoting_line(hit);
    (reading.extension, reading.drop_in) = (Extension::named(name), DropIn::of_distribution(name));
    Some(reading)
}

/// The same, where it says only that its compiled part is absent.
fn of_absent_part(hit: &Hit) -> Option<Reading> {
    let is_raised = hit.just_before(240).contains("error:") && !hit.is_warning();
    let is_warned = hit.is_warning() || hit.just_before(20).contains("warning");
    let rank = is_raised.then_some(Rank::Symptom).or(is_warned.then_some(Rank::Survived))?;
    let reading = Reading::among(rank, &[ExtensionNotBuilt, BuiltWithoutCuda, TorchVersionMismatch], hit);
    Some(reading.summary("A package's compiled part was not built, or does not load").quoting_line(hit))
}

fn of_torchs_name(hit: &Hit, place: Option<&str>) -> Option<Reading> {
    // A project's copy of an extension is mended with the project.
    let package = installed_package(place?)?;
    let extension = Extension::of_any_name(package)?;
    let reading = Reading::new(Rank::Symptom, TorchVersionMismatch, hit)
        .summary(format!("This release of {package} was written for another torch"))
        .quoting_line(hit)
        .fix([
            "# Take the release of it that came out with this torch. Or take the older or newer torch that it was made for",
        ]);
    Some(Reading { extension: Some(extension), drop_in: place.and_then(DropIn::of_path), ..reading })
}

fn is_of_torch(hit: &Hit) -> bool {
    hit.sought_in().map_or(hit.word.starts_with("torch."), |module| module.split('.').next() == Some("torch"))
}

/// These are weak signs, so they count only in a log that holds no other error.
pub(super) fn readings(known: &Circumstances) -> Vec<Reading> {
    let all = |clue| known.clues.all(clue).iter();
    let names = all(Clue::NoModule).chain(all(Clue::NoName)).filter(|hit| is_of_torch(hit));
    // TorchScript gives the place after its message.
    let scripts = all(Clue::NotInScript).filter_map(|hit| of_torchs_name(hit, hit.after.split("file'").nth(1)));
    let mismatches = names.filter_map(|hit| of_torchs_name(hit, caller(hit))).chain(scripts);
    let absences = all(Clue::Absence).filter_map(of_absence).chain(all(Clue::NoExtension).filter_map(of_absent_part));
    mismatches.chain(absences).collect()
}
