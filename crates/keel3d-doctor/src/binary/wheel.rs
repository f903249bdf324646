//! Reads the binaries in a wheel or zipped egg, without unpacking it.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use flate2::read::DeflateDecoder;
use zip::{CompressionMethod, ZipArchive};

use super::{Binary, Elf, FileSource, Source, damaged, is_shared_object};

/// Real wheels unpack to less than ten times their size; one that claims far more is a trap.
const MOST_GROWTH: u64 = 50;
const SMALL_ENOUGH_ANYWAY: u64 = 256 << 20;
/// Enough to look back from an ELF file's section table to its names.
const KEPT_BYTES: usize = 4 << 20;

pub(crate) struct Member {
    pub name: String,
    start: u64,
    stored_size: u64,
    size: u64,
    method: CompressionMethod,
}

pub(crate) struct Wheel {
    path: PathBuf,
    members: Vec<Member>,
}

impl Wheel {
    pub fn open(path: &Path) -> io::Result<Self> {
        let source = FileSource::open(path)?;
        let limit = source.size().saturating_mul(MOST_GROWTH).max(SMALL_ENOUGH_ANYWAY);
        let unreadable = |error| damaged(format!("it is cut short or not a zip file ({error})"));
        let mut archive = ZipArchive::new(BufReader::new(source.file)).map_err(unreadable)?;
        let mut members = Vec::new();
        for index in 0..archive.len() {
            let entry = archive.by_index_raw(index).map_err(unreadable)?;
            let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
            if is_shared_object(&name) {
                let (start, stored_size) = (entry.data_start().unwrap_or(0), entry.compressed_size());
                members.push(Member { name, start, stored_size, size: entry.size(), method: entry.compression() });
            }
        }
        if members.iter().fold(0u64, |sum, member| sum.saturating_add(member.size)) > limit {
            return Err(damaged(format!("its binaries claim to unpack to over {MOST_GROWTH} times its size")));
        }
        Ok(Self { path: path.into(), members })
    }

    pub fn binaries(&self) -> impl Iterator<Item = &Member> {
        self.members.iter()
    }

    pub fn elf(&self, member: &Member) -> io::Result<Elf> {
        Elf::read(&mut Unpacking::start(&self.path, member)?)
    }

    pub fn binary(&self, member: &Member) -> io::Result<Binary> {
        Binary::read(Path::new(&member.name), &mut Unpacking::start(&self.path, member)?)
    }
}

/// Unpacks forwards, and starts again to go back further than what it kept.
struct Unpacking<'a> {
    wheel: &'a Path,
    member: &'a Member,
    stream: Box<dyn Read>,
    position: u64,
    kept: VecDeque<u8>,
}

impl<'a> Unpacking<'a> {
    fn start(wheel: &'a Path, member: &'a Member) -> io::Result<Self> {
        let mut file = File::open(wheel)?;
        file.seek(SeekFrom::Start(member.start))?;
        let stored = file.take(member.stored_size);
        let stream: Box<dyn Read> = match member.method {
            CompressionMethod::STORE => Box::new(stored),
            CompressionMethod::DEFLATE => Box::new(DeflateDecoder::new(stored)),
            other => return Err(io::Error::new(io::ErrorKind::Unsupported, format!("it is packed with {other}"))),
        };
        Ok(Self { wheel, member, stream, position: 0, kept: VecDeque::new() })
    }

    fn advance(&mut self) -> io::Result<()> {
        let mut chunk = vec![0; (self.member.size - self.position).min(128 << 10) as usize];
        self.stream.read_exact(&mut chunk).map_err(|error| damaged(format!("it does not unpack ({error})")))?;
        self.kept.drain(..(self.kept.len() + chunk.len()).saturating_sub(KEPT_BYTES));
        self.kept.extend(&chunk);
        self.position += chunk.len() as u64;
        Ok(())
    }
}

impl Source for Unpacking<'_> {
    fn size(&self) -> u64 {
        self.member.size
    }

    fn fill(&mut self, mut offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        if offset < self.position - self.kept.len() as u64 {
            *self = Self::start(self.wheel, self.member)?;
        }
        for piece in buffer.chunks_mut(KEPT_BYTES / 2) {
            while self.position < offset + piece.len() as u64 {
                self.advance()?;
            }
            let first = self.kept.len() - (self.position - offset) as usize;
            let (older, newer) = self.kept.as_slices();
            let (older, newer) = (&older[first.min(older.len())..], &newer[first.saturating_sub(older.len())..]);
            older.chain(newer).read_exact(piece)?;
            offset += piece.len() as u64;
        }
        Ok(())
    }
}
