//! Which releases of torch export a symbol, from a table that `examples/torch_table.rs` makes from their wheels.
//!
//! The table is a line of release numbers, then a row for each symbol in the order of their 32-bit keys: the step
//! from the key before, and a mask with a bit for each release. Both are LEB128, in two columns, and all is deflated.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::LazyLock;

use sha2::{Digest, Sha256};

use super::Release;
use super::symbols::{self, Owner, StringAbi};
use crate::binary::Wheel;

/// The lowest bit of a mask says that the symbol is spelled differently under the two string ABIs.
const DEPENDS_ON_ABI: u64 = 1;

struct Table {
    releases: Vec<Release>,
    keys: Vec<u32>,
    masks: Vec<u64>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut bytes = Vec::new();
    let _ = flate2::read::DeflateDecoder::new(&include_bytes!("torch_releases.bin")[..]).read_to_end(&mut bytes);
    let (header, rest) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n').map_or(0, |end| end + 1));
    let leb128 = |bytes: &[u8]| bytes.iter().rfold(0, |number, &byte| number << 7 | u64::from(byte & 0x7f));
    let mut steps: Vec<u64> = rest.split_inclusive(|&byte| byte < 0x80).map(leb128).collect();
    let masks = steps.split_off(steps.len() / 2);
    let keys = steps.iter().scan(0, |key, &step| {
        *key += step as u32;
        Some(*key)
    });
    let releases = String::from_utf8_lossy(header).split_whitespace().filter_map(Release::parse).collect();
    Table { releases, keys: keys.collect(), masks }
});

fn key(symbol: &str) -> u32 {
    let digest = Sha256::digest(symbols::abi_neutral(symbol));
    u32::from_le_bytes([digest[0], digest[1], digest[2], digest[3]])
}

/// The first and last releases in the table, in words.
pub(crate) fn coverage() -> String {
    Releases(u64::MAX).to_string()
}

/// A set of the table's releases.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Releases(u64);

impl Releases {
    /// The releases that export the symbol, under either string ABI.
    pub fn with(symbol: &str) -> Option<Self> {
        TABLE.keys.binary_search(&key(symbol)).ok().map(|row| Self(TABLE.masks[row]))
    }

    /// The releases that export all those of the symbols that any does.
    pub fn with_all<'a>(symbols: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        let common = symbols.into_iter().filter_map(Self::with).reduce(|a, b| Self(a.0 & b.0));
        common.filter(|common| common.0 & !DEPENDS_ON_ABI != 0)
    }

    pub fn depends_on_abi(self) -> bool {
        self.0 & DEPENDS_ON_ABI != 0
    }

    fn has_row(self, row: usize) -> bool {
        self.0 >> (row + 1) & 1 == 1
    }

    /// `None` for a release that is not in the table.
    pub fn contains(self, release: Release) -> Option<bool> {
        TABLE.releases.iter().position(|&known| known == release).map(|row| self.has_row(row))
    }

    pub fn iter(self) -> impl Iterator<Item = Release> {
        TABLE.releases.iter().enumerate().filter(move |&(row, _)| self.has_row(row)).map(|(_, &release)| release)
    }

    /// "a newer torch" or "an older torch" than `installed`, where the set tells.
    pub fn relative_to(self, installed: Option<Release>) -> &'static str {
        match installed {
            Some(installed) if self.iter().all(|release| release > installed) => "a newer torch",
            Some(installed) if self.iter().all(|release| release < installed) => "an older torch",
            _ => "another torch",
        }
    }
}

impl std::fmt::Display for Releases {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let rows: Vec<usize> = (0..TABLE.releases.len()).filter(|&row| self.has_row(row)).collect();
        let runs = rows.chunk_by(|a, b| a + 1 == *b).map(|run| match *run {
            [first, .., last] => format!("{} to {}", TABLE.releases[first], TABLE.releases[last]),
            _ => TABLE.releases[run[0]].to_string(),
        });
        write!(f, "torch {}", runs.collect::<Vec<_>>().join(", "))
    }
}

/// A line of evidence on where a symbol is to be had.
pub(crate) fn history(symbol: &str) -> String {
    match Releases::with(symbol) {
        Some(releases) => format!("That symbol is in {releases} (of {})", coverage()),
        None => format!("That symbol is in none of {}: it is from an earlier, later or private build", coverage()),
    }
}

/// Makes the table from Linux wheels of torch, one for each release.
pub fn make_torch_table(wheels: &[&Path]) -> Result<Vec<u8>, String> {
    let release_of = |wheel: &Path| Release::parse(wheel.file_name()?.to_str()?.strip_prefix("torch-")?);
    let mut by_release = BTreeMap::new();
    for &wheel in wheels {
        by_release.insert(release_of(wheel).ok_or(format!("{} is not a wheel of torch", wheel.display()))?, wheel);
    }
    let mut rows = BTreeMap::<u32, u64>::new();
    for (row, wheel) in by_release.values().enumerate() {
        let wheel = Wheel::open(wheel).map_err(|error| error.to_string())?;
        for member in wheel.binaries().filter(|member| member.name.starts_with("torch/lib/lib")) {
            let elf = wheel.elf(member).map_err(|error| format!("{}: {error}", member.name))?;
            for symbol in elf.exports().filter(|symbol| symbols::owner(symbol) == Owner::Torch) {
                let abi = if StringAbi::of(symbol).is_some() { DEPENDS_ON_ABI } else { 0 };
                *rows.entry(key(symbol)).or_default() |= 2 << row | abi;
            }
        }
    }
    let header: Vec<_> = by_release.keys().map(Release::to_string).collect();
    let mut bytes = (header.join(" ") + "\n").into_bytes();
    let steps = rows.keys().scan(0, |before, &key| Some(u64::from(key - std::mem::replace(before, key))));
    for mut number in steps.chain(rows.values().copied()) {
        while number >= 0x80 {
            bytes.push(number as u8 | 0x80);
            number >>= 7;
        }
        bytes.push(number as u8);
    }
    let mut deflated = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::best());
    deflated.write_all(&bytes).and_then(|()| deflated.finish()).map_err(|error| error.to_string())
}
