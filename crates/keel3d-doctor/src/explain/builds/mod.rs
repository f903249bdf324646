//! Reads a failed build as a compiler's log: the first real error counts, and the installer's wrapping does not.

pub(super) mod alternatives;
mod errors;
mod kinds;
mod owners;
pub(super) mod patterns;
mod places;
mod programs;
mod sources;
mod tools;
mod unknown;
pub(super) mod verdicts;

use patterns::Sign;

use super::circumstances::Circumstances;
use super::clues::{Clues, Hit};
use super::patterns::Clue;
use super::{Rank, Reading};
use crate::finding::Cause::{self, *};
use crate::known::drop_ins::DropIn;
use crate::known::extensions::Extension;

/// Two clues this near each other are parts of one message.
const ONE_MESSAGE: usize = 160;
const FOLLOWS: &str = "If the lines around it lead back to a mistake in the project's own source, it is that instead";

impl Clues {
    fn signs(&self, sign: Sign) -> &[Hit] {
        self.all(Clue::Build(sign))
    }

    fn shows(&self, sign: Sign) -> bool {
        !self.signs(sign).is_empty()
    }

    fn is_in_build(&self) -> bool {
        self.shows(Sign::Failure) || self.shows(Sign::InSetup)
    }
}

/// Only spconv builds itself unasked, whichever of its helpers the log shows.
fn with_drop_in(mut reading: Reading) -> Reading {
    if reading.finding.cause == JitBuildTriggered {
        reading.drop_in = DropIn::of_module("spconv");
    }
    reading
}

/// The first of `causes`, with the line that shows it.
fn reading(causes: &[Cause], hit: &Hit) -> Reading {
    with_drop_in(Reading::among(Rank::Build, causes, hit).quoting_line(hit))
}

/// The same for what is only likely, which any error that is known goes before.
fn guess(causes: &[Cause], hit: &Hit) -> Reading {
    Reading { rank: Rank::Unexplained, ..reading(causes, hit) }
}

/// From "mmcv==2.2.0", "./submodules/simple-knn" or "git+https://host/owner/name.git@tag".
fn package_after(hit: &Hit) -> Option<String> {
    let named = hit.spaced_after.split([' ', '\'']).next()?.split(['@', '#']).next()?;
    let name = named.trim_end_matches('/').rsplit('/').next()?.trim_end_matches(".git");
    let name =
        name.split(|c: char| !c.is_ascii_alphanumeric() && !"_-.".contains(c)).next()?.trim_end_matches(['.', '-']);
    // setuptools' name for a package without one, and what pip says where it knows none.
    (!["", "UNKNOWN", "See"].contains(&name)).then(|| name.into())
}

/// The package whose build holds the error at `at`.
fn package(clues: &Clues, at: usize) -> Option<String> {
    let failed = clues.signs(Sign::FailedPackage);
    let started = clues.signs(Sign::StartedPackage).iter().rfind(|hit| hit.at < at);
    failed.iter().filter(|hit| hit.at >= at).chain(failed.last()).chain(started).find_map(package_after)
}

/// Says whose build it is, so that the fix can fit the package.
fn name_package(reading: &mut Reading, clues: &Clues, error: Option<&Hit>) {
    let package = package(clues, reading.at);
    let modules = clues.signs(Sign::StartedPackage).iter().filter(|hit| hit.text == "building'" && hit.at < reading.at);
    let module = modules.map(|hit| hit.word.as_str()).next_back();
    let named = package.as_deref();
    let of_package = named.and_then(DropIn::of_distribution).or(module.and_then(DropIn::of_module));
    let file = error.filter(|error| error.at.abs_diff(reading.at) < ONE_MESSAGE).and_then(sources::blamed_file);
    reading.drop_in = of_package.or(reading.drop_in).or(file.and_then(DropIn::of_path));
    reading.extension = named
        .and_then(Extension::of_module)
        .or(module.and_then(Extension::of_module))
        .or(reading.extension)
        .or(file.and_then(Extension::of_path));
    if let Some(package) = package.filter(|package| !reading.finding.summary.contains(&format!("build of {package}"))) {
        reading.finding.evidence.push(format!("That is in the build of {package}"));
    }
}

/// A fault that depends on torch may not be one of the torch that is installed.
pub(super) fn blame_isolation(reading: &mut Reading, known: &Circumstances) {
    let of_torch = [TorchCpuOnly, ToolkitMissing, CudaVersionMismatch, TorchApiRemoved, CxxStandardTooOld];
    let cause = reading.finding.cause;
    let is_to_blame = |hit: &Hit| cause == TorchCpuOnly || hit.text.ends_with("/torch/") && of_torch.contains(&cause);
    if known.clues.signs(Sign::Isolated).iter().any(is_to_blame) {
        let fix = "# The build used a torch that the installer fetched for it. To use yours, pass --no-build-isolation. Or else:";
        reading.finding.fix.insert(0, fix.into());
    }
}

/// Adds to what the other readers found, some of which may be why the build failed.
pub(super) fn add_readings(known: &Circumstances, readings: &mut Vec<Reading>) {
    let clues = known.clues;
    let first = errors::first(clues);
    let error = first.map(|error| error.hit);
    let failure = error.or(clues.signs(Sign::Failure).first());
    let stops_builds = [TorchCpuOnly, ToolkitMissing, ToolkitArchUnsupported, CudaVersionMismatch, TorchArchMissing];
    for reading in readings.iter_mut().filter(|reading| reading.rank == Rank::Direct) {
        let is_first_error = error.is_some_and(|error| error.at.abs_diff(reading.at) < ONE_MESSAGE);
        if stops_builds.contains(&reading.finding.cause) && is_first_error {
            reading.rank = Rank::Build;
        }
    }
    // A verdict knows more than the general rule for the same words.
    let verdicts = verdicts::readings(known);
    readings
        .extend(sources::readings(known).into_iter().chain(tools::readings(known)).chain(programs::readings(clues)));
    let is_same = |one: &Reading, other: &Reading| one.at.abs_diff(other.at) <= "fatal".len();
    readings.retain(|reading| !verdicts.iter().any(|verdict| is_same(verdict, reading)));
    readings.extend(verdicts);
    // Under a standard that is too old, sound headers fail in every way.
    let builds = readings.iter().filter(|reading| reading.rank == Rank::Build);
    if builds.min_by_key(|reading| reading.at).is_some_and(|first| first.finding.cause == CxxStandardTooOld) {
        readings.retain(|reading| reading.rank != Rank::Build || reading.finding.cause == CxxStandardTooOld);
    }
    let is_explained = |failure: &Hit| {
        let is_near = |reading: &Reading| reading.at < failure.at + ONE_MESSAGE || error.is_none();
        let is_about_it = |reading: &Reading| match reading.rank {
            Rank::Build => is_near(reading),
            Rank::Survived => false,
            // The build's own module is missing because it failed.
            Rank::Symptom if reading.finding.cause == ExtensionNotBuilt && reading.at > failure.at => false,
            _ => {
                reading.at.abs_diff(failure.at) < ONE_MESSAGE
                    || stops_builds.contains(&reading.finding.cause) && is_near(reading)
            }
        };
        readings.iter().any(is_about_it)
    };
    if let Some(failure) = failure.filter(|failure| !is_explained(failure)) {
        readings
            .push(first.map_or_else(|| unknown::of_failure(known, failure), |error| unknown::of_error(known, error)));
    }
    for reading in readings.iter_mut().filter(|reading| reading.rank.is_of_a_build()) {
        name_package(reading, clues, error);
    }
}
