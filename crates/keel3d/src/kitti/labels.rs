//! KITTI's label files, as people save them.

use super::{Label, Object};

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Fifteen columns. A score after them is ignored.
    Truth,
    /// Sixteen columns, the last a score.
    Detections,
}

const COLUMNS: [&str; 15] = [
    "truncated",
    "occluded",
    "alpha",
    "left",
    "top",
    "right",
    "bottom",
    "height",
    "width",
    "length",
    "x",
    "y",
    "z",
    "rotation_y",
    "score",
];

fn decode(bytes: &[u8]) -> String {
    let from_utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = bytes.as_chunks::<2>();
        String::from_utf16_lossy(&pairs.iter().copied().map(unit).collect::<Vec<_>>()) + &"\u{fffd}".repeat(odd.len())
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => from_utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => from_utf16(rest, u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes).into(),
    }
}

fn parse_line(words: &[&str], kind: Kind) -> Result<Object, String> {
    match (kind, words.len()) {
        (_, 16) | (Kind::Truth, 15) => {}
        (Kind::Truth, count) => return Err(format!("expected 15 columns, got {count}")),
        (Kind::Detections, count) => return Err(format!("expected 16 columns, the last a score, got {count}")),
    }
    let name = words[0].trim_matches('"');
    if name.parse::<f64>().is_ok() || !name.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c)) {
        return Err(format!("expected a class's name first, got {name:?}"));
    }
    let mut numbers = [0.0; 15];
    for ((number, word), column) in numbers.iter_mut().zip(&words[1..]).zip(COLUMNS) {
        let parsed = word.parse().ok().filter(|number: &f64| number.is_finite());
        *number = parsed.ok_or_else(|| format!("expected a finite number for {column}, got {word:?}"))?;
    }
    let [truncated, occluded, alpha, left, top, right, bottom, height, width, length, x, y, z, rotation_y, score] =
        numbers;
    let label = if name.eq_ignore_ascii_case("DontCare") { Label::DontCare } else { Label::named(name) };
    let (bbox, dimensions) = ([left, top, right, bottom], [length, height, width]);
    Ok(Object { label, truncated, occluded, alpha, bbox, dimensions, location: [x, y, z], rotation_y, score })
}

/// Reads a file's bytes. An error is a line's number, from 1, and what is wrong with it.
pub fn parse_labels(bytes: &[u8], kind: Kind) -> Result<Vec<Object>, (usize, String)> {
    // Byte-order marks also end up in the middle of files that were joined.
    let text = decode(bytes).replace("\r\n", "\n").replace(['\u{feff}', '\u{1a}'], "");
    let lines = text.split(['\n', '\r']).map(|line| line.split_whitespace().collect::<Vec<_>>()).zip(1..);
    let lines = lines.filter(|(words, _)| !words.is_empty());
    lines.map(|(words, number)| parse_line(&words, kind).map_err(|why| (number, why))).collect()
}
