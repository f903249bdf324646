//! What the dynamic loader reads from an ELF file.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::hash::BuildHasher;
use std::io;
use std::ops::Range;

use object::read::elf::{Dyn, FileHeader, ProgramHeader, SectionHeader, SectionTable, Sym};
use object::{LittleEndian as LE, ReadRef, SectionIndex, StringTable, elf, pod};

use super::{Source, damaged};

type Header = elf::FileHeader64<LE>;
type Section = elf::SectionHeader64<LE>;

/// Far more libraries or versions than any real file names.
const MOST_NAMES: usize = 4096;
const LONGEST_PATH_LIST: usize = 64 << 10;
/// Version numbers below this mean "no version".
const FIRST_VERSION: u16 = 2;

struct Symbol {
    name: Range<u32>,
    version: u16,
    /// Only a reference that names the version may bind to it.
    is_hidden: bool,
}

/// A symbol that must be defined elsewhere.
#[derive(Clone, Copy)]
pub(crate) struct Import<'a> {
    pub name: &'a str,
    pub version: Option<&'a VersionNeed>,
}

pub(crate) struct VersionNeed {
    pub library: String,
    pub name: String,
    pub is_optional: bool,
}

#[derive(Default)]
pub(crate) struct Elf {
    pub machine: u16,
    pub soname: Option<String>,
    pub needed: Vec<String>,
    pub rpath: Option<String>,
    pub runpath: Option<String>,
    pub wants_executable_stack: bool,
    /// Its section table was stripped, so nothing below is known.
    pub is_opaque: bool,
    pub fatbins: Range<u64>,
    pub constants: Range<u64>,
    version_needs: HashMap<u16, VersionNeed>,
    versions: HashMap<u16, String>,
    strings: Vec<u8>,
    imports: Vec<Symbol>,
    exports: Vec<Symbol>,
    /// Hashes of the exports' names with their places, sorted.
    index: OnceCell<Vec<(u32, u32)>>,
}

/// The few sections that were read, at their offsets in the file.
struct Pieces(Vec<(u64, Vec<u8>)>);

impl Pieces {
    fn from(&self, offset: u64) -> impl Iterator<Item = &[u8]> {
        self.0.iter().filter_map(move |(start, bytes)| bytes.get(usize::try_from(offset.checked_sub(*start)?).ok()?..))
    }
}

impl<'a> ReadRef<'a> for &'a Pieces {
    fn len(self) -> Result<u64, ()> {
        Err(())
    }

    fn read_bytes_at(self, offset: u64, size: u64) -> Result<&'a [u8], ()> {
        self.from(offset).find_map(|bytes| bytes.get(..size as usize)).ok_or(())
    }

    fn read_bytes_at_until(self, _: Range<u64>, _: u8) -> Result<&'a [u8], ()> {
        Err(())
    }
}

fn records<T: pod::Pod>(bytes: &[u8]) -> &[T] {
    pod::slice_from_bytes(bytes, bytes.len() / size_of::<T>()).map_or(&[], |(records, _)| records)
}

fn c_string(strings: &[u8], offset: u64, limit: usize) -> io::Result<&[u8]> {
    let rest = usize::try_from(offset).ok().and_then(|offset| strings.get(offset..)).unwrap_or_default();
    let end = memchr::memchr(0, &rest[..rest.len().min(limit)]);
    end.map(|end| &rest[..end]).ok_or_else(|| damaged("a name runs past its string table"))
}

fn hash(name: &[u8]) -> u32 {
    rustc_hash::FxBuildHasher.hash_one(name) as u32
}

impl Elf {
    /// A file for a 32-bit or big-endian system is `Unsupported`.
    pub fn read(source: &mut dyn Source) -> io::Result<Self> {
        let start = source.bytes("header", 0, source.size().min(size_of::<Header>() as u64))?;
        if !start.starts_with(&elf::ELFMAG) {
            return Err(damaged(if start.is_empty() { "it is empty" } else { "it is not an ELF file" }));
        }
        let header = records::<Header>(&start).first().ok_or_else(|| damaged("it ends within its header"))?;
        if !header.is_class_64() || !header.is_little_endian() {
            return Err(io::Error::new(io::ErrorKind::Unsupported, "it is not for a 64-bit little-endian system"));
        }
        let mut elf = Self { machine: header.e_machine(LE).0, ..Self::default() };
        elf.read_segments(source, header)?;

        let size = u64::from(header.e_shnum(LE)) * size_of::<Section>() as u64;
        let table = source.bytes("section table", if size == 0 { 0 } else { header.e_shoff(LE) }, size)?;
        let sections = records::<Section>(&table);
        elf.is_opaque = sections.is_empty();
        if let Some(names) = sections.get(usize::from(header.e_shstrndx(LE).0)) {
            let names = source.bytes("section names", names.sh_offset(LE), names.sh_size(LE))?;
            for section in sections.iter().filter(|section| section.sh_type(LE) == elf::SHT_PROGBITS) {
                let range = || source.range("sections", section.sh_offset(LE), section.sh_size(LE));
                match c_string(&names, section.sh_name(LE).into(), 64).unwrap_or_default() {
                    b".nv_fatbin" => elf.fatbins = range()?,
                    b".rodata" => elf.constants = range()?,
                    _ => {}
                }
            }
        }
        elf.read_linking(source, sections)?;
        Ok(elf)
    }

    fn read_segments(&mut self, source: &mut dyn Source, header: &Header) -> io::Result<()> {
        let size = u64::from(header.e_phnum(LE)) * size_of::<elf::ProgramHeader64<LE>>() as u64;
        let table = source.bytes("program headers", header.e_phoff(LE), size)?;
        // On x86-64, a file that does not say gets an executable stack.
        self.wants_executable_stack = size > 0 && header.e_machine(LE) == elf::EM_X86_64;
        for segment in records::<elf::ProgramHeader64<LE>>(&table) {
            match segment.p_type(LE) {
                elf::PT_GNU_STACK => self.wants_executable_stack = segment.p_flags(LE).contains(elf::PF_X),
                elf::PT_LOAD if segment.p_filesz(LE) > 0 => {
                    source.range("code and data", segment.p_offset(LE), segment.p_filesz(LE))?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn read_linking(&mut self, source: &mut dyn Source, sections: &[Section]) -> io::Result<()> {
        let first = |kind| sections.iter().find(|section| section.sh_type(LE) == kind);
        let Some(dynamic) = first(elf::SHT_DYNAMIC) else { return Ok(()) };
        let strings = sections.get(dynamic.sh_link(LE) as usize).ok_or_else(|| damaged("it has no string table"))?;
        let kinds = [elf::SHT_DYNAMIC, elf::SHT_DYNSYM, elf::SHT_GNU_VERSYM, elf::SHT_GNU_VERDEF, elf::SHT_GNU_VERNEED];
        let mut wanted: Vec<&Section> = kinds.into_iter().filter_map(first).chain([strings]).collect();
        if wanted.iter().fold(0u64, |sum, section| sum.saturating_add(section.sh_size(LE))) > source.size() {
            return Err(damaged("its symbol tables are larger than the file"));
        }
        // In file order, since a wheel's member is read front to back.
        wanted.sort_by_key(|section| section.sh_offset(LE));
        let mut pieces = Pieces(Vec::new());
        for section in wanted {
            let bytes = source.bytes("symbol tables", section.sh_offset(LE), section.sh_size(LE))?;
            if std::ptr::eq(section, strings) {
                self.strings = bytes;
            } else {
                pieces.0.push((section.sh_offset(LE), bytes));
            }
        }
        let table = SectionTable::<Header, _>::new(sections, StringTable::default());
        self.read_dynamic(table.dynamic(LE, &pieces).map_err(damaged)?.map_or(&[], |found| found.0))?;
        self.read_versions(&table, &pieces)?;
        let symbols = first(elf::SHT_DYNSYM).map(|section| section.data_as_array(LE, &pieces)).transpose();
        let versions = table.gnu_versym(LE, &pieces).map_err(damaged)?.map_or(&[][..], |found| found.0);
        self.read_symbols(symbols.map_err(damaged)?.unwrap_or_default(), versions)
    }

    fn text(&self, offset: impl Into<u64>, limit: usize) -> io::Result<String> {
        Ok(String::from_utf8_lossy(c_string(&self.strings, offset.into(), limit)?).into_owned())
    }

    fn read_dynamic(&mut self, entries: &[elf::Dyn64<LE>]) -> io::Result<()> {
        for entry in entries.iter().take(MOST_NAMES).take_while(|entry| entry.tag(LE) != elf::DT_NULL) {
            match entry.tag(LE) {
                elf::DT_NEEDED => self.needed.push(self.text(entry.val(LE), MOST_NAMES)?),
                elf::DT_SONAME => self.soname = Some(self.text(entry.val(LE), MOST_NAMES)?),
                elf::DT_RPATH => self.rpath = Some(self.text(entry.val(LE), LONGEST_PATH_LIST)?),
                elf::DT_RUNPATH => self.runpath = Some(self.text(entry.val(LE), LONGEST_PATH_LIST)?),
                _ => {}
            }
        }
        Ok(())
    }

    fn read_versions<'a>(
        &mut self,
        table: &SectionTable<'a, Header, &'a Pieces>,
        pieces: &'a Pieces,
    ) -> io::Result<()> {
        let found = |found: Option<(_, SectionIndex)>| found.map(|found| found.0);
        for definition in found(table.gnu_verdef(LE, pieces).map_err(damaged)?).into_iter().flatten().take(MOST_NAMES) {
            let (definition, mut names) = definition.map_err(damaged)?;
            if let Some(name) = names.next().map_err(damaged)? {
                self.versions.insert(definition.vd_ndx.get(LE).0, self.text(name.vda_name.get(LE), MOST_NAMES)?);
            }
        }
        let mut budget = 0..MOST_NAMES;
        let needs = table.gnu_verneed(LE, pieces).map_err(damaged)?.into_iter().flat_map(|found| found.0);
        for need in needs.take(MOST_NAMES) {
            let (library, versions) = need.map_err(damaged)?;
            for (version, _) in versions.zip(&mut budget) {
                let version = version.map_err(damaged)?;
                let need = VersionNeed {
                    library: self.text(library.vn_file.get(LE), MOST_NAMES)?,
                    name: self.text(version.vna_name.get(LE), MOST_NAMES)?,
                    is_optional: version.vna_flags.get(LE).contains(elf::VER_FLG_WEAK),
                };
                self.version_needs.insert(version.vna_other(LE).index().0, need);
            }
        }
        Ok(())
    }

    fn read_symbols(&mut self, symbols: &[elf::Sym64<LE>], versions: &[elf::Versym<LE>]) -> io::Result<()> {
        // Names share their tails, but never so much as this.
        let mut budget = 8 * self.strings.len();
        for (row, symbol) in symbols.iter().enumerate().filter(|(_, symbol)| !symbol.is_local()) {
            let start = symbol.st_name(LE);
            let length = c_string(&self.strings, start.into(), budget)?.len();
            budget -= length;
            let version = versions.get(row).map(|version| version.0.get(LE));
            let entry = Symbol {
                name: start..start + length as u32,
                version: version.map_or(0, |version| version.index().0),
                is_hidden: version.is_some_and(|version| version.is_hidden()),
            };
            if !symbol.is_undefined(LE) {
                self.exports.push(entry);
            } else if !symbol.is_weak() {
                self.imports.push(entry);
            }
        }
        Ok(())
    }

    fn name_bytes(&self, symbol: &Symbol) -> &[u8] {
        &self.strings[symbol.name.start as usize..symbol.name.end as usize]
    }

    pub fn imports(&self) -> impl Iterator<Item = Import<'_>> {
        self.imports.iter().filter_map(|symbol| {
            let name = str::from_utf8(self.name_bytes(symbol)).ok()?;
            Some(Import { name, version: self.version_needs.get(&symbol.version) })
        })
    }

    pub fn exports(&self) -> impl Iterator<Item = &str> {
        self.exports.iter().filter_map(|symbol| str::from_utf8(self.name_bytes(symbol)).ok())
    }

    /// Whether a reference to `name`, at `version` if it has one, binds to this file.
    pub fn defines(&self, name: &str, version: Option<&str>) -> bool {
        Self::any_defines([self], name, version)
    }

    pub fn any_defines<'a>(files: impl IntoIterator<Item = &'a Self>, name: &str, version: Option<&str>) -> bool {
        let wanted = hash(name.as_bytes());
        files.into_iter().any(|file| file.defines_hashed(name, wanted, version))
    }

    fn defines_hashed(&self, name: &str, wanted: u32, version: Option<&str>) -> bool {
        let index = self.index.get_or_init(|| {
            let mut index: Vec<_> = self.exports.iter().map(|symbol| hash(self.name_bytes(symbol))).zip(0..).collect();
            index.sort_unstable();
            index
        });
        let alike = index[index.partition_point(|entry| entry.0 < wanted)..].iter().take(64);
        alike.take_while(|entry| entry.0 == wanted).map(|entry| &self.exports[entry.1 as usize]).any(|symbol| {
            let suits = match version {
                _ if symbol.version < FIRST_VERSION => true,
                Some(version) => self.version_of(symbol) == Some(version),
                None => !symbol.is_hidden || symbol.version == FIRST_VERSION,
            };
            suits && self.name_bytes(symbol) == name.as_bytes()
        })
    }

    /// A program's copy of a library's variable carries the version that the program needs.
    fn version_of(&self, symbol: &Symbol) -> Option<&str> {
        let copied = || self.version_needs.get(&symbol.version).map(|need| &need.name);
        self.versions.get(&symbol.version).or_else(copied).map(String::as_str)
    }

    pub fn version_needs(&self) -> impl Iterator<Item = &VersionNeed> {
        self.version_needs.values()
    }

    pub fn versions(&self) -> impl Iterator<Item = &str> {
        self.versions.values().map(String::as_str)
    }

    /// The loader only warns about a library that has no versions at all.
    pub fn has_version(&self, name: &str) -> bool {
        self.versions.is_empty() || self.versions().any(|version| version == name)
    }
}
