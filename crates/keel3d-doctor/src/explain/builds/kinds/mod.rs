//! Reads a first error that no verdict knows by the kind of thing that it says. These wordings are held against that one
//! message and not the log, so they can be loose. In each table, the first row that fits counts.

mod cmake;
mod code;
mod python;
mod tools;

use std::sync::LazyLock;

use regex::bytes::{RegexSet, RegexSetBuilder};

use super::errors::{Error, Tool};
use crate::explain::verdict::Verdict;
use crate::explain::{Rank, Reading};

struct Table(&'static [Verdict], RegexSet);

impl Table {
    fn new(rows: &'static [Verdict]) -> Self {
        let patterns = rows.iter().map(Verdict::pattern);
        Self(rows, RegexSetBuilder::new(patterns).unicode(false).build().expect("the patterns are constants"))
    }
}

static CODE: LazyLock<Table> = LazyLock::new(|| Table::new(code::KINDS));
static CMAKE: LazyLock<Table> = LazyLock::new(|| Table::new(cmake::KINDS));
static PYTHON: LazyLock<Table> = LazyLock::new(|| Table::new(python::KINDS));
static TOOLS: LazyLock<Table> = LazyLock::new(|| Table::new(tools::KINDS));

pub(super) fn of_error(error: Error) -> Option<Reading> {
    let Table(rows, patterns) = match error.tool {
        Tool::Compiler => &*CODE,
        Tool::Cmake => &*CMAKE,
        Tool::Python => &*PYTHON,
        Tool::Other => &*TOOLS,
    };
    let row = &rows[patterns.matches(error.message().as_bytes()).into_iter().next()?];
    Some(row.reading(Rank::Unexplained, error.hit))
}
