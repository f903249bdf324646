//! `keel3d explain`: from a log alone to the likely causes.

mod advice;
mod builds;
mod circumstances;
mod clues;
mod crashes;
mod interfaces;
mod linking;
mod messages;
mod modules;
mod numpy;
mod packages;
mod patterns;
mod phrases;
mod platforms;
mod quotations;
mod refusals;
mod sieve;
mod specifics;
mod text;
mod verdict;

use std::io::{self, Read};

use circumstances::Circumstances;
use clues::{Clues, Hit};

use crate::finding::{Cause, Finding, Severity};
use crate::known::drop_ins::DropIn;
use crate::known::extensions::Extension;
use crate::shell::{Installer, quote};

const MOST_EDITS: usize = 5;

/// Which of two readings comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// It stopped a build. Of several, the first in the log leads, since the others may follow from it.
    Build,
    /// The loader or the code itself names what is wrong.
    Direct,
    /// A build failed, and nothing says why.
    Unexplained,
    /// The machine's state, which programs often only warn of before they fail for another reason.
    Machine,
    /// What many faults end in.
    Symptom,
    /// The program was killed, and said nothing of why.
    Crash,
    /// The program only warned and went on, or nothing else in the log bears it out.
    Survived,
}

impl Rank {
    fn of_symptom(hit: &Hit) -> Self {
        if hit.is_warning() { Self::Survived } else { Self::Symptom }
    }

    fn is_of_a_build(self) -> bool {
        matches!(self, Self::Build | Self::Unexplained)
    }
}

/// What one clue says.
struct Reading {
    rank: Rank,
    at: usize,
    /// The clue and what follows it, with capitals and without spaces.
    message: String,
    /// With no fix, it gets the usual one of its cause.
    finding: Finding,
    /// Causes that would leave the same log.
    look_alikes: Vec<Cause>,
    /// The file or module to examine.
    subject: Option<String>,
    drop_in: Option<DropIn>,
    extension: Option<&'static Extension>,
}

impl Reading {
    fn new(rank: Rank, cause: Cause, hit: &Hit) -> Self {
        let finding = Finding::error(cause, advice::gist(cause));
        let (drop_in, extension) = (packages::drop_in(hit), packages::concerned(hit));
        let subject = hit.file().map(String::from);
        Self { rank, at: hit.at, message: hit.message(), finding, look_alikes: Vec::new(), subject, drop_in, extension }
    }

    /// The first of `causes`, with the rest as its look-alikes.
    fn among(rank: Rank, causes: &[Cause], hit: &Hit) -> Self {
        Self { look_alikes: causes[1..].to_vec(), ..Self::new(rank, causes[0], hit) }
    }

    fn quoting(self, hit: &Hit) -> Self {
        self.evidence([format!("The log says \"{}\"", hit.quote.trim_matches([':', ' ']))])
    }

    fn quoting_line(self, hit: &Hit) -> Self {
        self.evidence([format!("The log says \"{}\"", hit.line)])
    }

    fn summary(mut self, summary: impl Into<String>) -> Self {
        self.finding.summary = summary.into();
        self
    }

    fn evidence(mut self, lines: impl IntoIterator<Item: Into<String>>) -> Self {
        self.finding = self.finding.evidence(lines);
        self
    }

    fn fix(mut self, lines: impl IntoIterator<Item: Into<String>>) -> Self {
        self.finding = self.finding.fix(lines);
        self
    }
}

/// A build that sees no GPU leaves out its CUDA half, so the two are told as one story.
fn link_build_to_driver(readings: &mut [Reading], clues: &Clues) {
    let driver =
        readings.iter().find(|reading| reading.finding.cause.is_of_the_driver()).map(|reading| reading.finding.clone());
    for build in readings.iter_mut().filter(|reading| reading.finding.cause == Cause::BuiltWithoutCuda) {
        let finding = &mut build.finding;
        if let Some(hit) = clues.first(patterns::Clue::BuiltWithNoGpu) {
            finding.evidence.push(format!("The build saw no GPU: \"{}\"", hit.quote));
        }
        if let Some(driver) = &driver {
            finding.summary += ", because the driver was down when it was built";
            finding.evidence.push(format!("The root of it: {}", driver.summary));
            finding.fix.splice(0..0, driver.fix.iter().cloned());
        }
    }
}

/// An old source seldom has only one name that is gone, and each build that shows the next takes minutes.
fn another_edit(rank: Rank, mut finding: Finding, told: &[Finding]) -> Option<Finding> {
    let alike = || told.iter().filter(|told| told.cause == finding.cause);
    let is_new =
        alike().all(|told| told.summary != finding.summary && told.evidence.first() != finding.evidence.first());
    let is_wanted = rank == Rank::Build && finding.cause == Cause::TorchApiRemoved && alike().count() < MOST_EDITS;
    finding.fix.retain(|line| told.iter().all(|told| !told.fix.contains(line)));
    (is_new && is_wanted && !finding.fix.is_empty()).then_some(finding)
}

fn findings(mut readings: Vec<Reading>, known: &Circumstances) -> Vec<Finding> {
    readings.sort_by_key(|reading| {
        (reading.rank, (reading.rank == Rank::Build).then_some(reading.at), reading.finding.cause)
    });
    let mut findings = Vec::<Finding>::new();
    let mut look_alikes = Vec::new();
    let causes: Vec<_> = readings.iter().map(|reading| reading.finding.cause).collect();
    for Reading { rank, mut finding, look_alikes: others, subject, drop_in, extension, .. } in readings {
        if findings.iter().any(|told| told.cause == finding.cause) {
            findings.extend(another_edit(rank, finding, &findings));
            continue;
        }
        let command =
            format!("keel3d doctor {}", subject.as_ref().map(quote).unwrap_or_default()).trim_end().to_string();
        let others: Vec<_> = others.into_iter().filter(|other| !causes.contains(other)).collect();
        if !others.is_empty() {
            let names: Vec<_> = others.iter().map(crate::finding::id).collect();
            finding.evidence.push(format!(
                "The log cannot rule out {}. On that machine, `{command}` settles it",
                names.join(" or ")
            ));
        }
        for other in others {
            if look_alikes.iter().all(|told: &Finding| told.cause != other) {
                let look_alike = Finding::new(Severity::Note, other, format!("Or: {}", advice::gist(other)));
                look_alikes.push(look_alike.evidence([advice::test(other)]).fix(advice::fix(
                    other,
                    &known.installer,
                    extension,
                )));
            }
        }
        let is_worth_telling = |extension: &&Extension| match rank.is_of_a_build() {
            true => extension.has_wheels && finding.cause != Cause::JitBuildTriggered,
            false => advice::takes_another_build(finding.cause),
        };
        let source = extension.filter(is_worth_telling).map(|extension| advice::source(extension, known));
        finding.fix.splice(0..0, source.into_iter().flatten());
        if !finding.cause.is_of_the_driver() {
            finding = finding.or_drop_in(drop_in);
        }
        findings.push(finding.at_most(if rank == Rank::Survived { Severity::Warning } else { Severity::Error }));
    }
    findings.into_iter().chain(look_alikes).collect()
}

fn readings(known: &Circumstances) -> Vec<Reading> {
    let mut readings = linking::readings(known);
    readings.extend(messages::readings(known));
    readings.extend(modules::readings(known));
    readings.extend(interfaces::readings(known));
    readings.extend(platforms::readings(known));
    readings.extend(refusals::readings(known));
    builds::add_readings(known, &mut readings);
    if readings.iter().all(|reading| reading.rank == Rank::Survived) {
        readings.extend(packages::readings(known));
    }
    readings
}

/// Those of the whole message, where only a part of one was copied.
fn readings_of_quotation(known: &Circumstances) -> Option<Vec<Reading>> {
    let (part, whole) = quotations::complete(known.clues.quotation.as_ref()?)?;
    let clues = Clues::find(whole.as_bytes()).ok()?;
    let mut readings = readings(&Circumstances::of(&clues, Some(known.installer.clone())));
    for Reading { finding, .. } in &mut readings {
        finding.evidence.retain(|line| !line.starts_with("The log says") && !line.starts_with("The first error is \""));
        finding.evidence.insert(0, format!("The log says \"{part}\", which is most likely a part of this error"));
    }
    (!readings.is_empty()).then_some(readings)
}

/// `installer` is that of the environment that the log is from, if that is known.
pub(crate) fn explain(log: impl Read, installer: Option<Installer>) -> io::Result<Vec<Finding>> {
    let clues = Clues::find(log)?;
    let known = Circumstances::of(&clues, installer);
    let mut readings = readings(&known);
    if readings.iter().all(|reading| reading.rank == Rank::Unexplained && reading.finding.cause == Cause::BuildFailed) {
        readings = readings_of_quotation(&known).unwrap_or(readings);
    }
    for Reading { finding, extension, rank, .. } in &mut readings {
        // Whoever builds an ordinary package means to.
        extension.take_if(|extension| extension.is_ordinary() && rank.is_of_a_build());
        if finding.fix.is_empty() {
            finding.fix = advice::fix(finding.cause, &known.installer, *extension);
        }
    }
    readings.iter_mut().for_each(builds::alternatives::add);
    readings.iter_mut().for_each(specifics::name_in_fix);
    readings.iter_mut().for_each(|reading| builds::blame_isolation(reading, &known));
    link_build_to_driver(&mut readings, &clues);
    Ok(findings(readings, &known))
}
