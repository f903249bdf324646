//! Bytes at any offset, from a file, a wheel's member or memory.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use super::damaged;

/// Far above the tables of the largest real libraries.
const LARGEST_READ: u64 = 96 << 20;

pub(crate) trait Source {
    fn size(&self) -> u64;

    /// Called only for a range within the size.
    fn fill(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;

    /// Checks a range that the file itself gave, for the part called `what`.
    fn range(&self, what: &str, offset: u64, size: u64) -> io::Result<Range<u64>> {
        let length = self.size();
        let end = offset.checked_add(size).filter(|&end| end <= length);
        end.map(|end| offset..end).ok_or_else(|| damaged(format!("it ends after {length} bytes, within its {what}")))
    }

    fn bytes(&mut self, what: &str, offset: u64, size: u64) -> io::Result<Vec<u8>> {
        self.range(what, offset, size)?;
        if size > LARGEST_READ {
            return Err(io::Error::new(io::ErrorKind::Unsupported, format!("its {what} is too large to read")));
        }
        let mut buffer = vec![0; size as usize];
        self.fill(offset, &mut buffer)?;
        Ok(buffer)
    }
}

pub(crate) struct FileSource {
    pub(super) file: File,
    size: u64,
}

impl FileSource {
    pub fn open(path: &Path) -> io::Result<Self> {
        // Opening a pipe would wait for a writer.
        let metadata = path.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file"));
        }
        Ok(Self { file: File::open(path)?, size: metadata.len() })
    }
}

impl Source for FileSource {
    fn size(&self) -> u64 {
        self.size
    }

    fn fill(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(offset))?;
        self.file.read_exact(buffer)
    }
}

impl Source for &[u8] {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn fill(&mut self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        (&self[offset as usize..]).read_exact(buffer)
    }
}

/// Shows a range in windows that overlap, so that any short string is whole in one of them.
pub(crate) fn for_each_window(
    source: &mut dyn Source,
    range: Range<u64>,
    mut see: impl FnMut(&[u8]),
) -> io::Result<()> {
    const STEP: u64 = 256 << 10;
    const OVERLAP: u64 = 256;
    let mut window = Vec::new();
    for start in range.clone().step_by(STEP as usize) {
        window.resize((range.end - start).min(STEP + OVERLAP) as usize, 0);
        source.fill(start, &mut window)?;
        see(&window);
    }
    Ok(())
}
