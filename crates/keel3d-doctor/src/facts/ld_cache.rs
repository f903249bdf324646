//! The list of libraries that `ldconfig` keeps for the loader.

use std::collections::HashMap;
use std::path::PathBuf;

const MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
const HEADER: usize = 48;
const ENTRY: usize = 24;
const LONGEST_PATH: usize = 1024;

/// Each name's files, best first. They may be for any machine.
pub(crate) fn parse(bytes: &[u8]) -> HashMap<String, Vec<PathBuf>> {
    // Before glibc 2.32 an older table comes first. Offsets count from this one's start.
    let table = &bytes[memchr::memmem::find(bytes, MAGIC).unwrap_or(bytes.len())..];
    let word = |bytes: &[u8], at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let text = |offset: usize| {
        let rest = table.get(offset..)?;
        str::from_utf8(&rest[..memchr::memchr(0, &rest[..rest.len().min(LONGEST_PATH)])?]).ok()
    };
    let count = word(table, MAGIC.len()).unwrap_or(0).min(100_000);
    let mut libraries = HashMap::<_, Vec<_>>::new();
    for entry in table.get(HEADER..).unwrap_or_default().chunks_exact(ENTRY).take(count) {
        if let (Some(name), Some(path)) = (word(entry, 4).and_then(text), word(entry, 8).and_then(text)) {
            libraries.entry(name.into()).or_default().push(path.into());
        }
    }
    libraries
}
