//! Has a fix name the flag, the package or the version that its error is about.

use super::Reading;
use crate::ascii_regex;

/// A fix's words for a thing, what stays of them, and how programs name it, with capitals and without spaces.
#[rustfmt::skip]
const THINGS: &[(&str, &str, &str)] = &[
    ("the flag that the error names", "the flag", r"(?:option|argument):?'([-/][\w=+:.-]+)'"),
    ("the option that the error names", "the option", r"argument'([\w-]+)'"),
    ("the program that the error names", "", r"^[A-Za-z]*:?'([a-z][\w+-]*)'"),
    ("the package that the error names", "", r"(?:parse\(|pagefor)'(\w[\w.-]*)|requiresthe(\w+?)(?:package|module)|:([a-z][\w-]*)[<>=]=[\d.]+isreq"),
    ("the variable that the error names", "the variable", r"KeyError:'(\w+)'"),
    ("the range that the error names", "the range", r"(?:requires\w*?|notin')((?:[<>=]=?\d+(?:\.\d+)*,?)*[<>=]=?\d+(?:\.\d+)*)"),
    ("the CUDA that the error names", "CUDA", r"CUDA(\d+\.\d)orhigher"),
    ("the torch that the error names", "torch", r"Torchversion(\d\.\d+)"),
];

pub(super) fn name_in_fix(reading: &mut Reading) {
    for line in &mut reading.finding.fix {
        for (words, noun, pattern) in THINGS.iter().filter(|thing| line.contains(thing.0)).collect::<Vec<_>>() {
            let found = ascii_regex(pattern).captures(reading.message.as_bytes());
            if let Some(name) = found.and_then(|found| found.iter().skip(1).flatten().next()) {
                *line =
                    line.replace(words, format!("{noun} {}", String::from_utf8_lossy(name.as_bytes())).trim_start());
            }
        }
    }
}
