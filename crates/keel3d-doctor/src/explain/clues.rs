//! Searches a log for clues.

use std::collections::HashMap;
use std::io::{self, Read};
use std::sync::{LazyLock, OnceLock};

use regex::bytes::Regex;

use super::builds::{self, patterns::Sign};
use super::patterns::{Clue, PATTERNS};
use super::sieve::Sieve;
use super::text::{self, CONTEXT, Gap, Window};
use super::{quotations, refusals};
use crate::ascii_regex;
use crate::finding::Cause;
use crate::known::symbols::{self, Owner};
use crate::known::torch_releases::Releases;

const MOST_KEPT: usize = 40;
const MOST_IN_A_WINDOW: usize = 400;
/// A log that repeats a line without end would otherwise be searched for it without end.
const MOST_LOOKED_AT: usize = 20_000;

struct Row {
    clue: Clue,
    pattern: String,
    /// Most logs hold few kinds of clue.
    regex: OnceLock<Regex>,
}

struct Search {
    sieve: Sieve,
    rows: Vec<Row>,
}

static SEARCH: LazyLock<Search> = LazyLock::new(|| {
    let of_builds = builds::patterns::PATTERNS.iter().map(|&(sign, wordings)| (Clue::Build(sign), wordings));
    let worded = PATTERNS.iter().copied().chain(of_builds);
    let worded = worded.map(|(clue, wordings)| (clue, wordings.join("|").replace(' ', "")));
    let verdicts = builds::verdicts::all().map(|(sign, verdict)| (Clue::Build(sign), verdict));
    let refusals = refusals::VERDICTS.iter().enumerate().map(|(row, verdict)| (Clue::Refusal(row), verdict));
    let patterns = worded.chain(verdicts.chain(refusals).map(|(clue, verdict)| (clue, verdict.pattern())));
    let rows: Vec<_> = patterns.map(|(clue, pattern)| Row { clue, pattern, regex: OnceLock::new() }).collect();
    Search { sieve: Sieve::new(rows.iter().map(|row| row.pattern.as_str())), rows }
});

/// A clue, as it stands in the log.
pub(super) struct Hit {
    /// Where it is in the log.
    pub at: usize,
    /// With its spaces and capitals, as is the line around it.
    pub quote: String,
    pub line: String,
    /// The match and the text around it, in lower case and without spaces.
    pub text: String,
    pub before: String,
    pub after: String,
    /// The same, with their capitals.
    pub as_written: String,
    pub before_as_written: String,
    pub after_as_written: String,
    /// The text after it, with its spaces and capitals.
    pub spaced_after: String,
    /// The name or number that follows.
    pub word: String,
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// A mangled name may have been wrapped, and the next line may read as more of it.
fn mangled_name(pieces: &[(Gap, String)]) -> String {
    let candidates: Vec<String> =
        (1..=pieces.len().min(40)).map(|n| pieces[..n].iter().map(|p| p.1.as_str()).collect()).collect();
    let is_torchs = |name: &&String| symbols::owner(name) == Owner::Torch && Releases::with(name).is_some();
    let is_word = |piece: &str| piece.len() > 2 && piece[1..].bytes().all(|byte| byte.is_ascii_lowercase());
    let whole = candidates.iter().position(|name| symbols::demangle(name).is_some()).map(|first| {
        let goes_on = |&next: &usize| pieces[next].0 == Gap::Line && !is_word(&pieces[next].1);
        let longer = (first + 1..candidates.len()).take_while(goes_on);
        &candidates[longer.filter(|&last| symbols::demangle(&candidates[last]).is_some()).last().unwrap_or(first)]
    });
    candidates.iter().rfind(is_torchs).or(whole).unwrap_or(&candidates[0]).clone()
}

/// The name that starts at `start`, put together again if a line break cut it.
fn word_at(window: &Window, start: usize, clue: Clue) -> String {
    let pieces = match clue {
        Clue::UndefinedSymbol => window.pieces(start, |byte| is_in_name(byte) || byte == b':'),
        Clue::ErrorNumber | Clue::CudaVariant => window.pieces(start, |byte| byte.is_ascii_digit()),
        Clue::Build(Sign::NoLinkedLibrary) => window.pieces(start, |byte| is_in_name(byte) || b".+-".contains(&byte)),
        _ => window.pieces(start, |byte| is_in_name(byte) || byte == b'.'),
    };
    let joined: String = pieces.iter().map(|(_, piece)| piece.as_str()).collect();
    let ending = window.text.get(start + joined.len());
    match (&pieces[..], clue) {
        ([], _) => String::new(),
        (_, Clue::UndefinedSymbol) if joined.starts_with("_Z") => mangled_name(&pieces),
        _ if start > 0 && window.text[start - 1] == b'\'' && ending == Some(&b'\'') => joined,
        ([_, (Gap::Line, _)], Clue::ErrorNumber | Clue::CudaVariant) if joined.len() <= 3 => joined,
        // The next line goes on with it if it holds one word, or if too little has come to tell whose symbol this is.
        ([(_, first), (Gap::Line, second), rest @ ..], Clue::UndefinedSymbol)
            if !second.contains(':') && rest.first().is_none_or(|next| next.0 == Gap::Line)
                || symbols::owner(first) != symbols::owner(&joined) =>
        {
            format!("{first}{second}")
        }
        ([(_, first), ..], _) => first.clone(),
    }
}

#[derive(Default)]
pub(super) struct Clues {
    hits: HashMap<Clue, Vec<Hit>>,
    /// The whole text, if it is too short to be a log.
    pub quotation: Option<String>,
}

impl Clues {
    pub fn find(log: impl Read) -> io::Result<Self> {
        let mut clues = Self::default();
        let mut looked_at = vec![0; SEARCH.rows.len()];
        text::for_each_window(log, |window, fresh| {
            let is_short = window.start == 0 && window.text.len() <= quotations::LONGEST;
            clues.quotation = is_short.then(|| window.spaced(0..window.text.len()));
            let lower = window.text.to_ascii_lowercase();
            for row in SEARCH.sieve.candidates(&lower) {
                let Row { clue, pattern, regex } = &SEARCH.rows[row];
                let found = regex
                    .get_or_init(|| ascii_regex(pattern))
                    .find_iter(&lower)
                    .filter(|found| fresh.contains(&found.start()));
                let mut last: &[u8] = &[];
                for found in found.take(MOST_IN_A_WINDOW.min(MOST_LOOKED_AT - looked_at[row])) {
                    let nearby = &lower[found.start().saturating_sub(20)..lower.len().min(found.end() + 60)];
                    if std::mem::replace(&mut last, nearby) != nearby {
                        looked_at[row] += 1;
                        clues.keep(*clue, window, &lower, found.range());
                    }
                }
            }
        })?;
        Ok(clues)
    }

    fn keep(&mut self, clue: Clue, window: &Window, lower: &[u8], range: std::ops::Range<usize>) {
        let range = range.start..range.end.min(range.start + 200);
        let word = word_at(window, range.end - usize::from(clue == Clue::CudaVariant), clue);
        let is_telling = match clue {
            Clue::NoModule | Clue::NoName => word.len() > 1,
            Clue::UndefinedSymbol | Clue::ErrorNumber => !word.is_empty(),
            _ => true,
        };
        let string = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let before = range.start.saturating_sub(CONTEXT / 2)..range.start;
        let after = range.end..lower.len().min(range.end + CONTEXT / 2);
        let hit = Hit {
            at: window.start + range.start,
            quote: window.spaced(range.clone()),
            line: window.line(range.clone()),
            as_written: string(&window.text[range.clone()]),
            text: string(&lower[range.clone()]),
            before: string(&lower[before.clone()]),
            after: string(&lower[after.clone()]),
            after_as_written: string(&window.text[after]),
            before_as_written: string(&window.text[before]),
            spaced_after: window.spaced(range.end..lower.len().min(range.end + 200)),
            word,
        };
        let hits = self.hits.entry(clue).or_default();
        let is_same = |other: &Hit| {
            let is_same_subject = || other.before.bytes().rev().take(20).eq(hit.before.bytes().rev().take(20));
            let is_same_here = match clue {
                Clue::NoLibrary | Clue::NoneForModule | Clue::OtherSignature | Clue::Allocation => is_same_subject(),
                Clue::CudaVariant => other.just_before(8) == hit.just_before(8),
                Clue::Absence | Clue::Build(Sign::NoName | Sign::NoMember | Sign::Exception) => other.line == hit.line,
                Clue::Build(Sign::Killed | Sign::UnplacedError) => is_same_subject(),
                Clue::Plainly(Cause::NumpyAbiMismatch) => other.just_after(80) == hit.just_after(80),
                _ => true,
            };
            other.text == hit.text && other.word == hit.word && is_same_here
        };
        if is_telling && !hits.iter().any(is_same) {
            // The first are the likeliest to be the root, and the last to be what stopped the program.
            if hits.len() == MOST_KEPT {
                hits.remove(MOST_KEPT / 2);
            }
            hits.push(hit);
        }
    }

    pub fn all(&self, clue: Clue) -> &[Hit] {
        self.hits.get(&clue).map_or(&[], Vec::as_slice)
    }

    pub fn first(&self, clue: Clue) -> Option<&Hit> {
        self.all(clue).first()
    }

    pub fn has(&self, clue: Clue) -> bool {
        self.first(clue).is_some()
    }

    /// The messages that have one cause.
    pub fn plain(&self) -> impl Iterator<Item = (Cause, &Hit)> {
        self.hits.iter().flat_map(|(clue, hits)| match clue {
            Clue::Plainly(cause) => hits.iter().map(|hit| (*cause, hit)).collect(),
            _ => Vec::new(),
        })
    }
}

impl Hit {
    /// The last `length` bytes before it, or a little more.
    pub fn just_before(&self, length: usize) -> &str {
        let start = self.before.len().saturating_sub(length);
        &self.before[(0..=start).rfind(|&at| self.before.is_char_boundary(at)).unwrap_or(0)..]
    }

    /// The first `length` bytes after it, or a little less.
    pub fn just_after(&self, length: usize) -> &str {
        (0..=length).rev().find_map(|end| self.after.get(..end)).unwrap_or_default()
    }

    /// The match and a little of what follows, with their capitals.
    pub fn message(&self) -> String {
        self.as_written.chars().chain(self.after_as_written.chars().take(80)).collect()
    }

    /// The module in which a name was sought, from "module 'a.b' has no attribute" or "cannot import name 'x' from 'a.b'".
    pub fn sought_in(&self) -> Option<&str> {
        let of_import = || {
            let origin = self.after_as_written.get(self.word.len()..)?.strip_prefix("'from")?;
            origin.trim_start_matches("partiallyinitializedmodule").strip_prefix('\'')
        };
        self.as_written.strip_prefix("module'").or_else(of_import)?.split('\'').next()
    }

    /// Whether the program only warned of it.
    pub fn is_warning(&self) -> bool {
        let message = self.just_before(400);
        message.rfind("warning:") > message.rfind("error:") && !self.text.contains("error:")
    }

    /// The paths in the traceback just before it, innermost first, less Python's own machinery.
    pub fn frames(&self) -> impl Iterator<Item = &str> {
        // As Python prints them, and as IPython does now and did before.
        static FRAME: LazyLock<Regex> = LazyLock::new(|| {
            ascii_regex(r"file'([^']*)',line|file([~/][\w./+-]*\.py|[a-z]:/[\w./+-]*\.py):\d|(/[\w./+-]*\.py)in[<\w]")
        });
        let paths =
            FRAME.captures_iter(self.before.as_bytes()).filter_map(|frame| frame.iter().skip(1).flatten().next());
        let frames: Vec<_> = paths.filter_map(|path| self.before.get(path.range())).collect();
        frames
            .into_iter()
            .rev()
            .filter(|path| !path.contains("importlib") && !path.contains("ctypes") && !path.starts_with('<'))
    }

    pub fn last_frame(&self) -> Option<&str> {
        self.frames().next()
    }

    /// The path of the shared object that is named just before it.
    pub fn file(&self) -> Option<&str> {
        let before = self.before_as_written.trim_end_matches(':');
        let path = before.rsplit([':', '\'']).next()?;
        (path.starts_with('/') && path.contains(".so")).then_some(path)
    }
}
