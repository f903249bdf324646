//! Lists the GPU code in fat binaries.
//!
//! nvcc writes a container for each source file: a 16-byte header, then entries. An entry's header is never
//! compressed and tells all that decides where it runs, so no payload is read.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Range;

use super::{Source, damaged};
use crate::known::Release;
use crate::known::cuda::{Arch, Image, Reach};

const CONTAINER_HEADER: u64 = 16;
const ENTRY_HEADER: usize = 64;
const LARGEST_ENTRY_HEADER: u64 = 1 << 20;
/// The largest real libraries hold a tenth of this.
const MOST_READS: usize = 500_000;
const MOST_DIFFERENT_UNITS: usize = 4096;

const PTX: u64 = 1;
const CUBIN: u64 = 2;
/// Entries that `nvcc --concat` compressed together. Their headers follow this entry's own.
const BUNDLE: u64 = 0x100;
const ENTRY_VERSION: u64 = 0x101;
const ONE_CHIP_FLAG: u64 = 1 << 20;
const FAMILY_FLAG: u64 = 1 << 21;

#[derive(Default)]
pub(crate) struct GpuCode {
    /// Each different set of images that a source file was compiled to, with the number of such files.
    pub units: BTreeMap<BTreeSet<Image>, usize>,
    /// How many there are of each image.
    pub images: BTreeMap<Image, usize>,
    /// Why the list stops early, if it does.
    pub damage: Option<String>,
}

/// A little-endian field.
fn field(header: &[u8], bytes: Range<usize>) -> u64 {
    header[bytes].iter().rfold(0, |value, &byte| value << 8 | u64::from(byte))
}

fn image(header: &[u8]) -> Option<Image> {
    let ptx = match field(header, 0..2) {
        PTX => Some(Release(field(header, 26..28) as u32, field(header, 24..26) as u32)),
        CUBIN => None,
        _ => return None,
    };
    let reach = match field(header, 40..48) {
        flags if flags & ONE_CHIP_FLAG != 0 => Reach::OneChip,
        flags if flags & FAMILY_FLAG != 0 => Reach::Family,
        _ => Reach::Usual,
    };
    Some(Image { ptx, arch: Arch(field(header, 28..32) as u32), reach })
}

/// A bundled header does not give its length, so the next is found by its first bytes.
fn bundled_images(mut headers: &[u8]) -> Vec<Image> {
    let mut images = Vec::new();
    while headers.len() >= ENTRY_HEADER {
        let found = image(headers).filter(|_| field(headers, 2..4) == ENTRY_VERSION);
        headers = &headers[if found.is_some() { ENTRY_HEADER } else { 8 }..];
        images.extend(found);
    }
    images
}

impl GpuCode {
    pub const MAGIC: [u8; 4] = 0xba55_ed50_u32.to_le_bytes();

    pub fn read(source: &mut dyn Source, range: Range<u64>) -> Self {
        let mut code = Self::default();
        code.damage = code.read_containers(source, range).err().map(|error| error.to_string());
        code
    }

    /// A lone cubin or PTX text.
    pub fn single(image: Image) -> Self {
        Self { units: [([image].into(), 1)].into(), images: [(image, 1)].into(), damage: None }
    }

    fn read_containers(&mut self, source: &mut dyn Source, mut range: Range<u64>) -> io::Result<()> {
        let mut budget = 0..MOST_READS;
        let mut read = |offset, size| {
            budget.next().ok_or_else(|| damaged("its GPU code has too many entries"))?;
            source.bytes("GPU code", offset, size)
        };
        while range.end - range.start >= CONTAINER_HEADER {
            let header = read(range.start, CONTAINER_HEADER)?;
            if field(&header, 0..8) == 0 {
                // The linker's padding.
                range.start += 8;
                continue;
            }
            let mut at = range.start + field(&header, 6..8).max(CONTAINER_HEADER);
            let end = at.checked_add(field(&header, 8..16)).filter(|&end| end <= range.end);
            let end = end.filter(|_| header.starts_with(&Self::MAGIC));
            let end = end.ok_or_else(|| damaged(format!("its GPU code is cut short or garbled at byte {at}")))?;
            let mut unit = Vec::new();
            while at < end {
                let entry = read(at, ENTRY_HEADER as u64)?;
                let size = field(&entry, 4..8);
                let next = (at + size).checked_add(field(&entry, 8..16));
                let next =
                    next.filter(|&next| next <= end && (ENTRY_HEADER as u64..LARGEST_ENTRY_HEADER).contains(&size));
                let next = next.ok_or_else(|| damaged(format!("its GPU code is garbled at byte {at}")))?;
                match field(&entry, 0..2) {
                    BUNDLE => unit.extend(bundled_images(&read(at + ENTRY_HEADER as u64, size - ENTRY_HEADER as u64)?)),
                    _ => unit.extend(image(&entry)),
                }
                if unit.len().max(self.units.len()).max(self.images.len()) > MOST_DIFFERENT_UNITS {
                    return Err(damaged("its GPU code has too many entries"));
                }
                at = next;
            }
            self.add(unit);
            range.start = end;
        }
        if read(range.start, range.end - range.start)?.iter().any(|&byte| byte != 0) {
            return Err(damaged("its GPU code is cut short"));
        }
        Ok(())
    }

    fn add(&mut self, unit: Vec<Image>) {
        for &image in &unit {
            *self.images.entry(image).or_default() += 1;
        }
        if !unit.is_empty() {
            *self.units.entry(unit.into_iter().collect()).or_default() += 1;
        }
    }

    /// "cubins for sm_70, sm_80; PTX 7.8 for sm_80".
    pub fn in_words(&self) -> String {
        let images: Vec<Image> = self.images.keys().copied().collect();
        let kinds = images.chunk_by(|a, b| a.ptx == b.ptx).map(|alike| {
            let targets = alike.iter().map(|image| image.target()).collect::<Vec<_>>().join(", ");
            alike[0].ptx.map_or_else(|| format!("cubins for {targets}"), |ptx| format!("PTX {ptx} for {targets}"))
        });
        let mut kinds: Vec<_> = kinds.collect();
        if images.iter().all(|image| image.ptx.is_none()) {
            kinds.push(if images.is_empty() { "none" } else { "no PTX" }.into());
        }
        kinds.join("; ")
    }
}
