//! Findings as text and as JSON.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::finding::{Finding, Severity, id};

/// The version of every JSON layout. Fields may be added; none is removed or given another meaning.
pub(crate) const SCHEMA: u32 = 1;

pub(crate) fn json(findings: &[Finding]) -> Value {
    json!({ "schema": SCHEMA, "findings": findings })
}

pub(crate) fn has_errors(findings: &[Finding]) -> bool {
    findings.iter().any(|finding| finding.severity == Severity::Error)
}

/// Names come from other people's files and logs, and must not steer the terminal.
pub(crate) fn printable(line: &str) -> String {
    line.replace(char::is_control, "\u{fffd}")
}

pub(crate) fn text(findings: &[Finding]) -> String {
    let mut text = String::new();
    for Finding { cause, severity, summary, evidence, fix, .. } in findings {
        let _ = writeln!(text, "{}[{}]: {}", id(severity), id(cause), printable(summary));
        for line in evidence {
            let _ = writeln!(text, "  - {}", printable(line));
        }
        if !fix.is_empty() {
            text += "  fix:\n";
        }
        for line in fix {
            let _ = writeln!(text, "    {}", printable(line));
        }
        text += "\n";
    }
    text
}

/// "1 error, 2 notes."
pub(crate) fn tally(findings: &[Finding]) -> String {
    let count = |severity| findings.iter().filter(|finding| finding.severity == severity).count();
    let counted = |severity| match count(severity) {
        0 if severity == Severity::Error => Some("No errors".to_string()),
        0 => None,
        1 => Some(format!("1 {}", id(severity))),
        many => Some(format!("{many} {}s", id(severity))),
    };
    let parts: Vec<_> = [Severity::Error, Severity::Warning, Severity::Note].into_iter().filter_map(counted).collect();
    parts.join(", ") + "."
}

/// Labelled rows, with the values aligned.
pub(crate) fn table(rows: &[(&str, String)], indent: &str) -> String {
    let width = rows.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
    rows.iter().map(|(label, value)| format!("{indent}{label:width$}  {}\n", printable(value))).collect()
}
