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
use crate::finding::Cause;

pub(in crate::explain) struct Verdict {
    /// Written as the other patterns are.
    pub wordings: &'static [&'static str],
    pub(super) cause: Cause,
    pub(super) summary: &'static str,
    /// If it is empty, the usual one of its cause.
    pub(super) fix: &'static [&'static str],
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
    let of_verdict = |(sign, verdict): (Sign, &Verdict)| {
        let hit = known.clues.signs(sign).first()?;
        Some(reading(&[verdict.cause], hit).summary(verdict.summary).fix(verdict.fix.iter().copied()))
    };
    all().filter_map(of_verdict).collect()
}
