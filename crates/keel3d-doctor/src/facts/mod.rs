//! What is true of this machine and one Python environment. Nothing here judges, and nothing writes.

mod child;
pub(crate) mod distributions;
pub(crate) mod imports;
pub(crate) mod ld_cache;
pub(crate) mod loader;
pub(crate) mod machine;
pub(crate) mod packages;
pub(crate) mod products;
pub(crate) mod python;
mod search;
pub(crate) mod toolkit;
pub(crate) mod torch;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

use distributions::Distributions;
use loader::{Loader, Process};
use packages::Package;
use python::Python;
use toolkit::Toolkit;
use torch::Torch;

use crate::shell::Installer;

pub(crate) struct Environment {
    pub python: Python,
    pub distributions: Distributions,
    /// In the order of `sys.path`, so the first of a name is the one that is imported.
    pub packages: Vec<Package>,
    pub loader: Loader,
    /// The interpreter, before it has imported anything.
    pub interpreter: Process,
    pub torch: Option<Torch>,
    pub toolkit: Toolkit,
    pub installer: Installer,
}

impl Environment {
    pub fn read(python: Python) -> Self {
        let distributions = Distributions::read(&python.path);
        let packages = packages::find(&python);
        let loader = Loader::new();
        let interpreter = loader.start(&python.executable);
        let torch = Torch::find(&packages, &distributions, &loader, &interpreter);
        let uses_uv = distributions.get("pip").is_none() && python.is_made_by_uv();
        let installer = Installer::new(&python.executable, &python.prefix, uses_uv);
        Self { toolkit: Toolkit::find(), python, distributions, packages, loader, interpreter, torch, installer }
    }

    /// The copy that `import name` finds.
    pub fn package(&self, name: &str) -> Option<&Package> {
        packages::imported(&self.packages, name)
    }

    pub fn package_with(&self, file: &Path) -> Option<&Package> {
        let holders = self.packages.iter().filter(|package| file.starts_with(&package.location));
        holders.max_by_key(|package| package.location.as_os_str().len())
    }

    /// On `PATH`, or where it will be once the environment is active.
    pub fn has_program(&self, name: &str) -> bool {
        which(name).is_some() || self.python.prefix.join("bin").join(name).is_file()
    }

    /// Every file of this name in any package.
    pub fn copies_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a PathBuf> {
        packages::copies_of(&self.packages, name)
    }

    /// Those that would serve for a library once loaded by their path, as `libx.so.2.0.1` does for `libx.so.2`.
    pub fn preloadable<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a PathBuf> {
        let goes_by_it = move |path: &&PathBuf| {
            path.file_name().is_some_and(|file| file.as_encoded_bytes().starts_with(name.as_bytes()))
                && self.loader.binary(path).is_ok_and(|binary| binary.elf.soname.as_deref() == Some(name))
        };
        self.copies_of(name).chain(self.packages.iter().flat_map(|package| &package.binaries).filter(goes_by_it))
    }
}

/// The start of a regular file; nothing if it cannot be read.
pub(crate) fn read_bytes(path: &Path, limit: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    if path.is_file() {
        let _ = fs::File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes));
    }
    bytes
}

pub(crate) fn read_text(path: &Path) -> String {
    String::from_utf8(read_bytes(path, 16 << 20)).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into())
}

/// What a folder holds, sorted.
pub(crate) fn listing(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().take(100_000);
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

pub(crate) fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

/// An environment variable that is set and not empty.
pub(crate) fn variable(name: &str) -> Option<String> {
    env::var_os(name).filter(|value| !value.is_empty()).map(|value| value.to_string_lossy().into_owned())
}

/// The first program of this name on `PATH`.
pub(crate) fn which(name: &str) -> Option<PathBuf> {
    let name = format!("{name}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(&name)).find(|path| path.is_file())
}

/// An absolute path with its `..` resolved. Other links stay, since a link's name is what the loader was given.
pub(crate) fn tidy(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let last_step_up = path.ancestors().find(|ancestor| ancestor.ends_with(".."));
    let resolved = last_step_up.and_then(|start| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?)));
    resolved.unwrap_or(path).components().collect()
}

pub(crate) fn is_same_file(a: &Path, b: &Path) -> bool {
    a == b || a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}
