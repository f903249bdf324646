//! Errors of a build that each have one meaning and one fix.

mod cmake;
mod code;
mod files;
mod libraries;
mod linker;
mod scripts;
mod setup;
mod toolchain;
mod windows;

use super::patterns::Sign;
use super::with_drop_in;
use crate::explain::circumstances::Circumstances;
use crate::explain::verdict::Verdict;
use crate::explain::{Rank, Reading};

pub(in crate::explain) fn all() -> impl Iterator<Item = (Sign, &'static Verdict)> {
    let kinds = [
        setup::VERDICTS,
        cmake::VERDICTS,
        files::VERDICTS,
        scripts::VERDICTS,
        toolchain::VERDICTS,
        linker::VERDICTS,
        code::VERDICTS,
        libraries::VERDICTS,
        windows::VERDICTS,
    ];
    kinds.into_iter().flatten().enumerate().map(|(row, verdict)| (Sign::Verdict(row), verdict))
}

pub(super) fn readings(known: &Circumstances) -> Vec<Reading> {
    all()
        .filter_map(|(sign, verdict)| {
            Some(with_drop_in(verdict.reading(Rank::Build, known.clues.signs(sign).first()?)))
        })
        .collect()
}
