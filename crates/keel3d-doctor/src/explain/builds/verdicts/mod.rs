//! Errors of a build that each have one meaning and one fix.

mod code;
mod libraries;
mod linker;
mod setup;
mod toolchain;
mod windows;

use super::patterns::Sign;
use super::reading;
use crate::explain::Reading;
use crate::explain::circumstances::Circumstances;
use crate::explain::clues::Hit;
use crate::finding::Cause;

pub(in crate::explain) struct Verdict {
    /// Written as the other patterns are.
    pub wordings: &'static [&'static str],
    pub(super) cause: Cause,
    pub(super) summary: &'static str,
    /// If it is empty, the usual one of its cause.
    pub(super) fix: &'static [&'static str],
}

impl Verdict {
    pub(super) fn reading(&self, hit: &Hit) -> Reading {
        reading(&[self.cause], hit).summary(self.summary).fix(self.fix.iter().copied())
    }
}

pub(in crate::explain) fn all() -> impl Iterator<Item = (Sign, &'static Verdict)> {
    let kinds = [
        setup::VERDICTS,
        toolchain::VERDICTS,
        linker::VERDICTS,
        code::VERDICTS,
        libraries::VERDICTS,
        windows::VERDICTS,
    ];
    kinds.into_iter().flatten().enumerate().map(|(row, verdict)| (Sign::Verdict(row), verdict))
}

pub(super) fn readings(known: &Circumstances) -> Vec<Reading> {
    all().filter_map(|(sign, verdict)| Some(verdict.reading(known.clues.signs(sign).first()?))).collect()
}
