//! The installed torch, and the process that `import torch` leaves.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use super::distributions::Distributions;
use super::loader::{Loaded, Loader, NO_RESCUE, Outcome, Problem, Process};
use super::packages::{self, Package};
use super::{modified, read_text};
use crate::binary::file_name;
use crate::known::Release;
use crate::known::libraries::{self, Kind};
use crate::known::symbols::StringAbi;

pub(crate) struct Torch {
    pub folder: PathBuf,
    pub version: String,
    /// `None` for a build without CUDA.
    pub cuda: Option<Release>,
    /// The release of HIP, in a build for AMD's GPUs.
    pub hip: Option<Release>,
    pub installed_at: Option<SystemTime>,
    pub process: Process,
    /// All that the import loads, its own module first, and its faults.
    pub import: Outcome,
    symbols_with_strings: OnceCell<Vec<String>>,
}

/// The quoted value of `name = '...'`, with or without an annotation.
fn assigned<'a>(source: &'a str, name: &str) -> Option<&'a str> {
    let line = source.lines().find(|line| line.split([' ', ':', '=']).next() == Some(name))?;
    line.split_once('=')?.1.split(['\'', '"']).nth(1)
}

impl Torch {
    pub fn find(all: &[Package], distributions: &Distributions, loader: &Loader, start: &Process) -> Option<Self> {
        let package = packages::imported(all, "torch")?;
        let version_file = package.location.join("version.py");
        let source = read_text(&version_file);
        let distribution = distributions.get("torch").filter(|found| package.location.starts_with(&found.site));
        let mut torch = Self {
            folder: package.location.clone(),
            version: assigned(&source, "__version__").or(distribution.map(|found| found.version.as_str()))?.into(),
            cuda: assigned(&source, "cuda").and_then(Release::parse),
            hip: assigned(&source, "hip").and_then(Release::parse),
            installed_at: distribution.map_or_else(|| modified(&version_file), |found| found.installed_at()),
            process: start.clone(),
            import: Outcome::default(),
            symbols_with_strings: OnceCell::new(),
        };
        torch.follow_import(package, all, loader);
        Some(torch)
    }

    /// torch loads its CUDA libraries globally, then its own module.
    fn follow_import(&mut self, package: &Package, all: &[Package], loader: &Loader) {
        let fresh = self.process.clone();
        let global_deps = self.folder.join("lib/libtorch_global_deps.so");
        let mut first = self.open(loader, &global_deps);
        let is_cuda = |name: &str| matches!(libraries::kind(name), Kind::Cuda(_));
        let lacks_cuda = first.faults.iter().any(|f| matches!(&f.problem, Problem::NoLibrary(name) if is_cuda(name)));
        // From 1.13 it falls back on NVIDIA's wheels anywhere on `sys.path`, and from 2.6 takes some or all anyway.
        let release = self.release();
        let is_rescued = lacks_cuda && release >= Release(1, 13);
        let is_preloaded = |name: &str| match libraries::kind(name) {
            Kind::Cuda("cuda-nvrtc" | "nvjitlink") => is_rescued || release >= Release(2, 6),
            Kind::Cuda(_) => is_rescued || release >= Release(2, 10),
            _ => false,
        };
        if is_rescued {
            self.process = fresh;
        }
        let in_wheels = all.iter().filter(|package| package.name == "nvidia").flat_map(|package| &package.binaries);
        let wanted = self.libraries_wanted(package, loader);
        for path in in_wheels.filter(|path| wanted.contains(&file_name(path)) && is_preloaded(&file_name(path))) {
            if let (None, Ok(binary)) = (self.process.library(&file_name(path)), loader.library(path)) {
                let beside = |name: &str| packages::copies_of(all, name).next().filter(|_| is_cuda(name)).cloned();
                self.import.faults.extend(loader.open(&mut self.process, path, binary, &beside).faults);
            }
        }
        if is_rescued {
            first = self.open(loader, &global_deps);
        }
        self.process.make_global(&first);
        let module = package.binaries_of("torch._C").next().cloned().unwrap_or_default();
        let mut second = self.open(loader, &module);
        if second.scope.is_empty() {
            second = self.open(loader, &self.folder.join("lib/libtorch_python.so"));
        }
        if self.release() < Release(1, 5) {
            self.process.make_global(&second);
        }
        self.import.faults.extend(first.faults.into_iter().chain(second.faults));
        self.import.scope = [second.scope, first.scope].concat();
    }

    /// The names of the libraries that torch's own need, and of the two that NVIDIA's open for themselves.
    fn libraries_wanted(&self, package: &Package, loader: &Loader) -> Vec<String> {
        let own = package.binaries.iter().filter(|path| file_name(path).starts_with("libtorch"));
        let needed = own.filter_map(|path| loader.library(path).ok()).flat_map(|binary| binary.elf.needed.clone());
        let by_major =
            self.cuda.iter().flat_map(|cuda| ["nvJitLink", "nvrtc"].map(|n| format!("lib{n}.so.{}", cuda.0)));
        by_major.chain(needed).collect()
    }

    fn open(&mut self, loader: &Loader, path: &Path) -> Outcome {
        let binary = loader.library(path);
        binary.map(|binary| loader.open(&mut self.process, path, binary, NO_RESCUE)).unwrap_or_default()
    }

    pub fn release(&self) -> Release {
        Release::parse(&self.version).unwrap_or(Release(0, 0))
    }

    /// Whether all its own libraries are there.
    pub fn is_whole(&self) -> bool {
        !self.import.faults.iter().any(|fault| match &fault.problem {
            Problem::NoLibrary(name) => matches!(libraries::kind(name), Kind::Torch | Kind::TorchCuda),
            Problem::Damaged { path, .. } => path.starts_with(&self.folder),
            _ => false,
        })
    }

    /// "torch 2.2.2+cu121".
    pub fn title(&self) -> String {
        format!("torch {}", self.version)
    }

    pub fn proof_of_no_cuda(&self) -> String {
        format!("{} says cuda = None", self.folder.join("version.py").display())
    }

    /// Its own libraries among those that it loads.
    pub fn libraries(&self) -> impl Iterator<Item = &Rc<Loaded>> {
        let is_own = |name: &str| matches!(libraries::kind(name), Kind::Torch | Kind::TorchCuda);
        self.import.scope.iter().filter(move |library| is_own(&file_name(&library.path)))
    }

    pub fn exports(&self) -> impl Iterator<Item = &str> {
        self.libraries().flat_map(|library| library.binary.elf.exports())
    }

    /// All of its symbols that spell a string, and a few more.
    pub fn symbols_with_strings(&self) -> &[String] {
        let has_string = |symbol: &&str| symbol.contains("cxx11") || symbol.contains("Ss");
        self.symbols_with_strings.get_or_init(|| self.exports().filter(has_string).map(String::from).collect())
    }

    /// Builds of either ABI export some `cxx11` symbols, so this looks at one that takes a string.
    pub fn string_abi(&self) -> Option<StringAbi> {
        let exports = self.process.library("libc10.so")?.binary.elf.exports();
        exports.filter(|symbol| symbol.starts_with("_ZN3c105ErrorC")).find_map(StringAbi::of)
    }

    /// The name of its folder in the cache of extensions that are built at first use.
    pub fn cache_folder(&self, python: Release) -> String {
        let cuda = self.cuda.map_or("cpu".into(), |cuda| format!("cu{}{}", cuda.0, cuda.1));
        format!("py{}{}_{cuda}", python.0, python.1)
    }
}
