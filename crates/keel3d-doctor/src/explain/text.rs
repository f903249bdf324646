//! Reduces a log to its words, so that it reads the same however it was captured.
//!
//! Colour codes and each line's prefix go. So does all white space, which makes wrapped and flattened lines equal to
//! the original; where it stood is kept on the side.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::LazyLock;

use encoding_rs::{UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use regex::bytes::{Captures, Regex};

use super::phrases::in_gnus_english;
use crate::ascii_regex;

const WINDOW: usize = 1 << 20;
/// The most text around a clue that is ever looked at.
pub(super) const CONTEXT: usize = 2048;

const GZIP: &[u8] = b"\x1f\x8b";
const NOT_TEXT: [(&[u8], &str); 10] = [
    (GZIP, "gzipped twice"),
    (b"\x28\xb5\x2f\xfd", "packed with zstd"),
    (b"\xfd7zXZ", "packed with xz"),
    (b"7z\xbc\xaf", "packed with 7-Zip"),
    (b"BZh", "packed with bzip2"),
    (b"PK\x03\x04", "a zip archive"),
    (b"\x7fELF", "a binary, which `keel3d inspect` reads"),
    (b"\x89PNG", "a picture"),
    (b"\xff\xd8\xff", "a picture"),
    (b"%PDF", "a PDF"),
];

/// Real ones, those spelled out by a JSON log or a paste, and a box's sides.
static DECORATION: LazyLock<Regex> = LazyLock::new(|| {
    let escape = r"\x1b|\\x1b|\\u001b|\\033|\^\[|\xe2\x90\x9b|\xef\xbf\xbd";
    ascii_regex(&format!(
        r"(?:{escape})\[[0-9;?]*[A-Za-z]|\x1b\(B|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\[[0-9;]{{1,12}}m|\xe2\x94[\x82\x83]"
    ))
});

static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    let time = r"\d\d?:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?";
    let kinds = [
        &format!(r"(?:\d{{4}}[-/]\d\d[-/]\d\d[T ]|\d\d/\d\d(?:/\d+)? |[A-Z][a-z]{{2}} +\d+ )?{time}:?"),
        &format!(r"[IWEF]\d{{4}} {time} +\d+ \S+\]"),
        &format!(r"\[[^\]\n]{{0,40}}{time}[^\]\n]{{0,40}}\]:?"),
        r"\[(?i:rank|default|node|worker|gpu|proc)?[ _:-]?\d[\d,./]*\](?:<std...>)?:",
        r"\[(?i:rank)[ _:]?\d+\]|\[ *\d+\.\d+\]",
        r"\([\w.]+ pid=\d+[^)\n]{0,40}\)",
        r"[\w.-]+[-_]\d+ +\| |(?:[a-z](?:[\w.-]*[a-z_-])?\d{0,3})?\d{1,4}: |#\d+ \d+\.\d+ |std(?:out|err) [FP] ",
        r"\[?(?:DEBUG|INFO|WARN|WARNING|ERROR)\]?(?: -|:)? |[>|E-] ",
    ];
    ascii_regex(&format!(r"^(?:[ \t]*(?:{}))+", kinds.join("|")))
});

/// As JSON spells GCC's quotation marks, and other languages.
static ESCAPED_CHARACTER: LazyLock<Regex> = LazyLock::new(|| ascii_regex(r"\\u([0-9a-f]{4})"));

fn unescaped(escape: &Captures) -> String {
    let code = u32::from_str_radix(&String::from_utf8_lossy(&escape[1]), 16).ok();
    code.and_then(char::from_u32).unwrap_or(' ').into()
}

/// A backslash that is no escape of JSON's or Python's.
static WINDOWS_PATH: LazyLock<Regex> = LazyLock::new(|| ascii_regex(r"[\w:.]\\[A-Zac-eg-mo-qsv-wy-z_]"));

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Gap {
    None,
    Space,
    Line,
}

/// A stretch of the log.
pub(super) struct Window {
    pub text: Vec<u8>,
    /// What stood before each byte.
    pub gaps: Vec<Gap>,
    /// How much text came before it.
    pub start: usize,
    pending: Gap,
}

impl Window {
    fn push_line(&mut self, line: &[u8], is_at_start: bool) {
        let line = DECORATION.replace_all(line, &b""[..]);
        let line = ESCAPED_CHARACTER.replace_all(&line, unescaped);
        let line = in_gnus_english(&line);
        let prefix = PREFIX.find(&line).filter(|_| is_at_start).map_or(0, |found| found.end());
        let mut rest = &line[prefix..];
        let has_windows_path = WINDOWS_PATH.is_match(rest);
        while let Some(&byte) = rest.first() {
            let (length, meaning) = match rest {
                [b'\n' | b'\r', ..] => (1, Err(Gap::Line)),
                [b'\\', b'\\', ..] => (2, Ok(b'/')),
                [b'\\', b'!'..=u8::MAX, ..] if has_windows_path => (1, Ok(b'/')),
                [b'\\', b'r', b'a'..=b'z', ..] => (1, Ok(b'/')),
                [b'\\', b'n' | b'r', ..] => (2, Err(Gap::Line)),
                [..=b' ' | b'\\', ..] => (1, Err(Gap::Space)),
                [0xc2, 0xa0, ..] => (2, Err(Gap::Space)),
                [b'"' | b'`', ..] => (1, Ok(b'\'')),
                [0xc2, 0xab | 0xbb, ..] => (2, Ok(b'\'')),
                [0xef, 0xbc, 0x9a, ..] => (3, Ok(b':')),
                [0xe2, 0x80, 0x98 | 0x99 | 0x9c | 0x9d, ..] => (3, Ok(b'\'')),
                _ => (1, Ok(byte)),
            };
            match meaning {
                Ok(byte) => {
                    self.text.push(byte);
                    self.gaps.push(std::mem::replace(&mut self.pending, Gap::None));
                }
                Err(gap) if gap > self.pending => self.pending = gap,
                Err(_) => {}
            }
            rest = &rest[length..];
        }
    }

    /// The pieces between gaps from `start` on, each with the gap before it, as long as their bytes pass `is_part`.
    pub fn pieces(&self, start: usize, is_part: fn(u8) -> bool) -> Vec<(Gap, String)> {
        let mut pieces: Vec<(Gap, String)> = Vec::new();
        let bytes = self.text.iter().zip(&self.gaps).skip(start).take(CONTEXT);
        for (&byte, &gap) in bytes.take_while(|&(&byte, _)| is_part(byte)) {
            match pieces.last_mut().filter(|_| gap == Gap::None) {
                Some((_, piece)) => piece.push(byte.into()),
                None => pieces.push((gap, char::from(byte).into())),
            }
        }
        pieces
    }

    /// The line that holds a range, cut to a length that can be shown.
    pub fn line(&self, range: std::ops::Range<usize>) -> String {
        let before = range.start.saturating_sub(240)..range.start + 1;
        let word_start = || before.clone().find(|&at| self.gaps[at] != Gap::None);
        let start = before.clone().rfind(|&at| self.gaps[at] == Gap::Line).or_else(word_start);
        let limit = self.text.len().min(range.end + 200);
        let end = (range.end..limit).find(|&at| self.gaps[at] == Gap::Line);
        self.spaced(start.unwrap_or(range.start)..end.unwrap_or(limit))
    }

    /// A range, with its spaces back.
    pub fn spaced(&self, range: std::ops::Range<usize>) -> String {
        let bytes =
            range.flat_map(|at| (self.gaps[at] != Gap::None).then_some(b' ').into_iter().chain([self.text[at]]));
        String::from_utf8_lossy(&bytes.collect::<Vec<_>>()).trim().into()
    }
}

/// The first bytes, and the whole once more.
fn peek<'a>(mut log: impl Read + 'a) -> io::Result<(Vec<u8>, Box<dyn Read + 'a>)> {
    let mut start = Vec::new();
    log.by_ref().take(256).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(io::Cursor::new(start).chain(log))))
}

/// UTF-8, from that or from UTF-16 with or without its mark, gzipped or not.
fn decoded<'a>(log: impl Read + 'a) -> io::Result<impl BufRead + 'a> {
    let (mut start, mut log) = peek(log)?;
    if start.starts_with(GZIP) {
        (start, log) = peek(MultiGzDecoder::new(log))?;
    }
    if let Some((_, kind)) = NOT_TEXT.iter().find(|(magic, _)| start.starts_with(magic)) {
        return Err(io::Error::new(io::ErrorKind::InvalidData, format!("It is not text, but {kind}")));
    }
    let is_mostly_zero =
        |parity| start.iter().skip(parity).step_by(2).filter(|&&byte| byte == 0).count() * 4 > start.len();
    let encoding =
        [(1, UTF_16LE), (0, UTF_16BE)].into_iter().find(|&(parity, _)| is_mostly_zero(parity)).map(|found| found.1);
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(encoding).bom_override(true).utf8_passthru(true).strip_bom(true);
    Ok(BufReader::with_capacity(64 << 10, decoder.build(log)))
}

/// Calls `see` with windows, and the range of each in which a clue that starts there has its whole context.
pub(super) fn for_each_window(log: impl Read, mut see: impl FnMut(&Window, std::ops::Range<usize>)) -> io::Result<()> {
    let mut log = decoded(log)?;
    let mut window = Window { text: Vec::new(), gaps: Vec::new(), start: 0, pending: Gap::Line };
    let mut line = Vec::new();
    let mut is_at_start = true;
    let mut seen = 0;
    while log.by_ref().take(WINDOW as u64).read_until(b'\n', &mut line)? > 0 {
        window.push_line(&line, is_at_start);
        is_at_start = line.ends_with(b"\n");
        line.clear();
        if window.text.len() >= WINDOW {
            let end = window.text.len() - CONTEXT;
            see(&window, seen..end);
            window.text.drain(..end - CONTEXT);
            window.gaps.drain(..end - CONTEXT);
            window.start += end - CONTEXT;
            seen = CONTEXT;
        }
    }
    see(&window, seen..window.text.len());
    Ok(())
}
