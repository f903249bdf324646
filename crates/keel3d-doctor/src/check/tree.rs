//! The files of a checkout that hold code. Paths start from its root, with `/` between their parts.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::fs;
use std::path::{Path, PathBuf};

use crate::binary::{file_name, is_shared_object};
use crate::facts::packages::is_setuptools_output;
use crate::facts::{listing, read_bytes};
use crate::shell::quote;

/// A folder that shows no code in this many entries holds data.
const DATA_ENTRIES: usize = 1_000;
/// For all folders together whose parents hold no code. Those nearest to code go first.
const MOST_ENTRIES_AWAY_FROM_CODE: usize = 50_000;
const LARGEST_FILE: u64 = 4 << 20;
const MOST_ENTRIES: usize = 500_000;

const COMPILED: [&str; 6] = ["c", "cc", "cpp", "cxx", "cu", "pyx"];
const HEADERS: [&str; 7] = ["h", "hh", "hpp", "hxx", "cuh", "inl", "inc"];

pub(super) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub(super) fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// The name up to its first dot.
pub(super) fn stem(path: &str) -> &str {
    name(path).split('.').next().unwrap_or_default()
}

pub(super) fn ending(path: &str) -> &str {
    name(path).rsplit_once('.').map_or("", |(_, ending)| ending)
}

/// The folder itself and those above it, up to the root.
pub(super) fn ancestors(folder: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder), |folder| (!folder.is_empty()).then(|| parent(folder)))
}

/// Resolves `.` and `..`. What leads out of the root starts with `..`.
pub(super) fn join(folder: &str, rest: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(rest.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

pub(super) fn is_within(path: &str, folder: &str) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub(super) fn is_compiled_source(path: &str) -> bool {
    COMPILED.contains(&ending(path))
}

pub(super) fn is_python(path: &str) -> bool {
    matches!(ending(path), "py" | "ipynb")
}

/// Whether it may list Python packages.
pub(super) fn is_requirements(path: &str) -> bool {
    match ending(path) {
        "txt" => name(path).contains("requirements") || name(parent(path)) == "requirements",
        "yml" | "yaml" => name(path).starts_with("env"),
        _ => name(path) == "pyproject.toml",
    }
}

fn is_code(path: &str) -> bool {
    is_python(path)
        || is_compiled_source(path)
        || HEADERS.contains(&ending(path))
        || is_shared_object(name(path))
        || matches!(name(path), "CMakeLists.txt" | ".gitmodules")
        || is_requirements(path)
}

/// Folders of tools, and the copies that builds and loggers make.
fn is_skipped(folder: &str) -> bool {
    let name = name(folder);
    name.starts_with('.')
        || [".egg-info", ".dist-info", ".egg", "-packages"].iter().any(|end| name.ends_with(end))
        || matches!(name, "__pycache__" | "node_modules" | "CMakeFiles" | "_deps" | "wandb")
        || is_setuptools_output(name) && self::name(parent(folder)) == "build"
}

/// From the text of a `.gitmodules`.
pub(super) fn submodule_paths(text: &str) -> impl Iterator<Item = &str> {
    let settings = text.lines().filter_map(|line| line.split_once('='));
    settings.filter(|(key, _)| key.trim() == "path").map(|(_, path)| path.trim().trim_matches('"'))
}

pub(super) struct Submodule {
    pub path: String,
    pub is_empty: bool,
}

#[derive(Default)]
struct Listing {
    code: Vec<String>,
    folders: Vec<String>,
    links: Vec<String>,
    entries: usize,
}

#[derive(Default)]
pub(super) struct Tree {
    pub root: PathBuf,
    pub files: BTreeSet<String>,
    /// Those with code in or under them.
    pub folders: BTreeSet<String>,
    /// Links to folders, which are not followed.
    pub links: BTreeSet<String>,
    pub submodules: Vec<Submodule>,
}

impl Tree {
    pub fn read(root: &Path) -> Self {
        let mut tree = Self { root: root.into(), ..Self::default() };
        let mut waiting = BinaryHeap::from([Reverse((0, 0, String::new()))]);
        let (mut entries, mut entries_away) = (0, 0);
        while let Some(Reverse((distance, depth, folder))) = waiting.pop() {
            if entries > MOST_ENTRIES || distance > 0 && entries_away > MOST_ENTRIES_AWAY_FROM_CODE {
                break;
            }
            let listing = tree.list(&folder);
            entries += listing.entries + 1;
            // Opening a folder costs as much as reading several entries.
            entries_away += if distance > 0 { listing.entries + 10 } else { 0 };
            let distance = if listing.code.is_empty() { distance + 1 } else { 0 };
            if distance == 0 {
                tree.folders.extend(ancestors(&folder).map(String::from));
            }
            waiting.extend(listing.folders.into_iter().map(|folder| Reverse((distance, depth + 1, folder))));
            tree.files.extend(listing.code);
            tree.links.extend(listing.links);
        }
        tree.submodules = tree.named(".gitmodules").flat_map(|file| tree.submodules_in(file)).collect();
        tree
    }

    fn list(&self, folder: &str) -> Listing {
        let mut listing = Listing::default();
        let is_package = || self.path(folder).join("__init__.py").is_file();
        for entry in fs::read_dir(self.path(folder)).into_iter().flatten().flatten().take(MOST_ENTRIES) {
            listing.entries += 1;
            // No import or build file could spell a name that is not UTF-8.
            let (Ok(name), Ok(kind)) = (entry.file_name().into_string(), entry.file_type()) else { continue };
            let is_environment = matches!(&*name, "pyvenv.cfg" | "conda-meta");
            let is_data = listing.entries == DATA_ENTRIES && listing.code.is_empty() && !is_package();
            if !folder.is_empty() && (is_environment || is_data) {
                return Listing { entries: listing.entries, ..Listing::default() };
            }
            let path = join(folder, &name);
            if kind.is_dir() {
                listing.folders.extend((!is_skipped(&path)).then_some(path));
            } else if is_code(&path) && !name.starts_with("._") && (kind.is_file() || entry.path().is_file()) {
                listing.code.push(path);
            } else if kind.is_symlink() && !name.contains('.') && entry.path().is_dir() {
                listing.links.push(path);
            }
        }
        listing
    }

    fn submodules_in(&self, file: &str) -> Vec<Submodule> {
        let submodule = |path: &str| {
            let path = join(parent(file), path);
            let mut entries = fs::read_dir(self.path(&path)).into_iter().flatten().flatten();
            let is_empty = entries.all(|entry| entry.file_name() == ".git");
            (!path.is_empty() && !path.starts_with("..")).then_some(Submodule { path, is_empty })
        };
        submodule_paths(&self.text(file)).filter_map(submodule).collect()
    }

    pub fn path(&self, path: &str) -> PathBuf {
        if path.is_empty() { self.root.clone() } else { self.root.join(path) }
    }

    /// Goes by a byte order mark, since PowerShell saves `pip freeze` as UTF-16.
    pub fn text(&self, path: &str) -> String {
        encoding_rs::UTF_8.decode(&read_bytes(&self.path(path), LARGEST_FILE)).0.into()
    }

    /// That of the root, however its name is spelled.
    pub fn readme(&self) -> String {
        let names = listing(&self.root).into_iter().map(|path| file_name(&path));
        let readmes = names.filter(|name| stem(name).eq_ignore_ascii_case("readme"));
        readmes
            .min_by_key(|name| (name.matches('.').count() != 1, name.clone()))
            .map(|name| self.text(&name))
            .unwrap_or_default()
    }

    pub fn named<'a>(&'a self, file_name: &'a str) -> impl Iterator<Item = &'a str> {
        self.files.iter().map(String::as_str).filter(move |file| name(file) == file_name)
    }

    pub fn starting(&self, start: String) -> impl Iterator<Item = &str> {
        self.files.range(start.clone()..).map(String::as_str).take_while(move |file| file.starts_with(&start))
    }

    pub fn under(&self, folder: &str) -> impl Iterator<Item = &str> {
        self.starting(if folder.is_empty() { String::new() } else { format!("{folder}/") })
    }

    /// The builds of a module, for any Python. `place` is its path without an ending.
    pub fn binaries_at(&self, place: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.starting(format!("{place}.")).filter(|file| is_shared_object(name(file)))
    }

    pub fn is_package(&self, folder: &str) -> bool {
        self.files.contains(&join(folder, "__init__.py"))
    }

    /// Whether pip can install the folder.
    pub fn has_installer(&self, folder: &str) -> bool {
        ["setup.py", "pyproject.toml"].iter().any(|name| self.files.contains(&join(folder, name)))
    }

    /// Whether it is a package or lies in one, the root apart.
    pub fn is_in_package(&self, folder: &str) -> bool {
        ancestors(folder).any(|folder| !folder.is_empty() && self.is_package(folder))
    }

    /// The command for it.
    pub fn fetch_submodules(&self) -> String {
        format!("git -C {} submodule update --init --recursive", quote(&self.root))
    }

    pub fn empty_submodule_at(&self, path: &str) -> Option<&Submodule> {
        self.submodules.iter().find(|submodule| submodule.is_empty && is_within(path, &submodule.path))
    }
}
