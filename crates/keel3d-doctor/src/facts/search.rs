//! The folders that glibc's loader tries for a library, in its order.

use std::collections::HashMap;
use std::env::consts::ARCH;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::loader::{Loaded, Via};
use super::{ld_cache, read_bytes, variable};

pub(super) struct Search {
    library_path: Option<String>,
    cache: HashMap<String, Vec<PathBuf>>,
}

/// What `$LIB` stands for on this system.
static LIB: LazyLock<String> = LazyLock::new(|| {
    Some(format!("lib/{ARCH}-linux-gnu")).filter(|lib| Path::new("/usr").join(lib).is_dir()).unwrap_or("lib64".into())
});

/// Expands a list of folders. An empty entry is the current folder.
fn folders<'a>(list: &'a str, origin: &'a Path) -> impl Iterator<Item = PathBuf> {
    list.split(':').take(1024).map(move |entry| {
        let origin = origin.to_string_lossy();
        let tokens = [("${PLATFORM}", "$PLATFORM", ARCH), ("${LIB}", "$LIB", &LIB), ("${ORIGIN}", "$ORIGIN", &origin)];
        let expand = |entry: String, (braced, bare, value)| entry.replace(braced, value).replace(bare, value);
        Path::new(".").join(tokens.into_iter().fold(entry.into(), expand))
    })
}

impl Search {
    pub fn new() -> Self {
        let cache = ld_cache::parse(&read_bytes(Path::new("/etc/ld.so.cache"), 16 << 20));
        Self { library_path: variable("LD_LIBRARY_PATH").map(|list| list.replace(';', ":")), cache }
    }

    /// Where the library that `by` asks for may be. `program` is the interpreter.
    pub fn candidates(&self, name: &str, by: Option<&Loaded>, program: Option<&Loaded>) -> Vec<(PathBuf, Via)> {
        if name.contains('/') {
            return folders(name, by.map_or(Path::new("."), |by| &by.origin)).map(|path| (path, Via::Path)).collect();
        }
        let mut places = Vec::new();
        let mut add = |list: &Option<String>, origin: &Path, via| {
            let list = list.iter().filter(|list| !list.is_empty());
            places.extend(list.flat_map(|list| folders(list, origin)).map(|folder| (folder.join(name), via)));
        };
        // RPATH is inherited from whatever asked in turn, unless the asker has a RUNPATH.
        if by.is_none_or(|by| by.binary.elf.runpath.is_none()) {
            let askers = std::iter::successors(by, |asker| asker.asked_by.as_deref()).chain(program);
            for asker in askers.filter(|asker| asker.binary.elf.runpath.is_none()) {
                add(&asker.binary.elf.rpath, &asker.origin, Via::Rpath);
            }
        }
        add(&self.library_path, program.map_or(Path::new("."), |program| &program.origin), Via::LibraryPath);
        if let Some(by) = by {
            add(&by.binary.elf.runpath, &by.origin, Via::Runpath);
        }
        places.extend(self.cache.get(name).into_iter().flatten().map(|path| (path.clone(), Via::System)));
        let multiarch = format!("lib/{ARCH}-linux-gnu");
        for folder in [&multiarch, "lib64", "lib"] {
            places.extend(["/", "/usr"].map(|root| (Path::new(root).join(folder).join(name), Via::System)));
        }
        places
    }
}
