//! A message that has one meaning and one fix.

use super::clues::Hit;
use super::{Rank, Reading};
use crate::finding::Cause;

pub(super) struct Verdict {
    /// Written as the other patterns are.
    pub wordings: &'static [&'static str],
    pub cause: Cause,
    pub summary: &'static str,
    /// If it is empty, the usual one of its cause.
    pub fix: &'static [&'static str],
}

/// People quote a message from after its "error:", so a log may start there. Any prose would fit one that starts loosely.
fn or_quoted(wording: &str) -> String {
    let wording = wording.replace(' ', "");
    let split = ["error:", "error"].into_iter().find_map(|head| Some((head, wording.strip_prefix(head)?)));
    match split.filter(|(_, rest)| !rest.starts_with(['[', '?', '.'])) {
        Some((head, rest)) => format!("({head}|^'?){rest}"),
        None => wording,
    }
}

impl Verdict {
    pub fn pattern(&self) -> String {
        self.wordings.iter().map(|wording| or_quoted(wording)).collect::<Vec<_>>().join("|")
    }

    pub fn reading(&self, rank: Rank, hit: &Hit) -> Reading {
        Reading::new(rank, self.cause, hit).quoting_line(hit).summary(self.summary).fix(self.fix.iter().copied())
    }
}
