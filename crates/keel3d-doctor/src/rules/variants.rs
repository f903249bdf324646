//! Files that differ only in a build's number, such as `_75_C.so` and `_86_C.so`.
//!
//! A package with a build for each GPU or CUDA picks one at run time, so one that works is enough.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::binary::file_name;
use crate::finding::{Finding, Severity};

#[derive(Default)]
pub(crate) struct Variants(BTreeMap<PathBuf, Vec<Vec<Finding>>>);

fn without_numbers(path: &Path) -> PathBuf {
    let name = file_name(path);
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    // A lone digit is part of a name, as in `conv2d` and `conv3d`.
    let is_number = |run: &[u8]| run.len() > 1 && run[0].is_ascii_digit();
    let runs = runs.map(|run| if is_number(run) { "#".into() } else { String::from_utf8_lossy(run) });
    path.with_file_name(runs.collect::<String>())
}

impl Variants {
    /// `stands_alone` says that no other file can take this one's place.
    pub fn add(&mut self, path: &Path, stands_alone: bool, findings: Vec<Finding>) {
        self.0.entry(if stands_alone { path.into() } else { without_numbers(path) }).or_default().push(findings);
    }

    pub fn of_the_best(self) -> impl Iterator<Item = Finding> {
        let faults = |findings: &Vec<Finding>| {
            (findings.iter().filter(|found| found.severity == Severity::Error).count(), findings.len())
        };
        self.0.into_values().filter_map(move |builds| builds.into_iter().min_by_key(faults)).flatten()
    }
}
