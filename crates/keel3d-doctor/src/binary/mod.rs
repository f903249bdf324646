//! Reads binaries without loading them, in bounded time and memory whatever they hold.

mod elf;
mod fatbin;
mod markers;
mod source;
mod wheel;

use std::cell::OnceCell;
use std::io;
use std::path::{Path, PathBuf};

pub(crate) use elf::{Elf, Import};
pub(crate) use fatbin::GpuCode;
pub(crate) use markers::Markers;
pub(crate) use source::{FileSource, Source, for_each_window};
pub(crate) use wheel::Wheel;

use crate::known::Release;
use crate::known::libraries::{self, Kind};

/// The error for a file that breaks its format.
fn damaged(why: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, why.to_string())
}

pub(crate) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// `x.so`, or `x.so.1.2`.
pub(crate) fn is_shared_object(name: &str) -> bool {
    name.rsplit_once(".so").is_some_and(|(_, rest)| {
        rest.is_empty() || rest.starts_with('.') && rest.bytes().all(|byte| byte == b'.' || byte.is_ascii_digit())
    })
}

/// An ELF file. Its large parts are read only when they are asked for.
pub(crate) struct Binary {
    pub path: PathBuf,
    pub elf: Elf,
    gpu_code: OnceCell<GpuCode>,
    markers: OnceCell<Markers>,
}

impl Binary {
    pub fn open(path: &Path) -> io::Result<Self> {
        let elf = Elf::read(&mut FileSource::open(path)?)?;
        Ok(Self { path: path.into(), elf, gpu_code: OnceCell::new(), markers: OnceCell::new() })
    }

    /// Reads all of one that cannot be opened again by its path.
    pub fn read(path: &Path, source: &mut dyn Source) -> io::Result<Self> {
        let elf = Elf::read(source)?;
        let markers = Markers::read(source, elf.constants.clone())?.into();
        let gpu_code = GpuCode::read(source, elf.fatbins.clone()).into();
        Ok(Self { path: path.into(), elf, gpu_code, markers })
    }

    pub fn name(&self) -> String {
        file_name(&self.path)
    }

    pub fn has_gpu_code(&self) -> bool {
        !self.elf.fatbins.is_empty()
    }

    pub fn gpu_code(&self) -> &GpuCode {
        self.gpu_code.get_or_init(|| {
            let source = FileSource::open(&self.path);
            source.map(|mut source| GpuCode::read(&mut source, self.elf.fatbins.clone())).unwrap_or_default()
        })
    }

    pub fn markers(&self) -> &Markers {
        self.markers.get_or_init(|| {
            let source = FileSource::open(&self.path);
            source.and_then(|mut source| Markers::read(&mut source, self.elf.constants.clone())).unwrap_or_default()
        })
    }

    fn needs(&self, test: impl Fn(Kind) -> bool) -> bool {
        self.elf.needed.iter().any(|name| test(libraries::kind(name)))
    }

    pub fn links_torch(&self) -> bool {
        // Extensions of torch before 1.5 name none of its libraries, and rely on its loading them globally.
        self.needs(|kind| matches!(kind, Kind::Torch | Kind::TorchCuda))
            || self.elf.imports().any(|import| import.name.starts_with("_ZN3c10") || import.name.starts_with("_ZN2at"))
    }

    pub fn uses_gpu(&self) -> bool {
        self.has_gpu_code() || self.needs(|kind| matches!(kind, Kind::Cuda(_) | Kind::TorchCuda | Kind::Driver))
    }

    /// Whether Python can import it under its file name.
    pub fn is_module(&self) -> bool {
        self.elf.defines(&format!("PyInit_{}", self.name().split('.').next().unwrap_or_default()), None)
    }

    /// The CUDA runtime that it links, by file name and release. From 11 on, the name tells only the major.
    pub fn cuda_runtime(&self) -> Option<(&str, Release)> {
        let runtime = self.elf.needed.iter().find(|name| libraries::kind(name) == Kind::Cuda("cuda-runtime"))?;
        Some((runtime, Release::parse(runtime.split_once(".so.")?.1)?))
    }
}
