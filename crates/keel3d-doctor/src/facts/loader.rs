//! Works out what `dlopen` would do. Where the real loader stops at the first fault, this lists them all.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::search::Search;
use super::{read_bytes, tidy, variable};
use crate::binary::{Binary, Elf, Import};
use crate::known::Release;

const MOST_LIBRARIES: usize = 2000;
const MOST_FAULTS: usize = 10_000;

/// How the loader came to a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Via {
    Path,
    Rpath,
    LibraryPath,
    Runpath,
    System,
    Preload,
}

impl Via {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Path => "its path",
            Self::Rpath => "an RPATH",
            Self::LibraryPath => "LD_LIBRARY_PATH",
            Self::Runpath => "a RUNPATH",
            Self::System => "the system's library folders",
            Self::Preload => "LD_PRELOAD",
        }
    }
}

pub(crate) struct Loaded {
    pub binary: Rc<Binary>,
    /// As it was found, before links are followed.
    pub path: PathBuf,
    pub via: Via,
    pub(super) origin: PathBuf,
    pub(super) asked_by: Option<Rc<Loaded>>,
}

#[derive(Clone)]
pub(crate) enum Problem {
    NoLibrary(String),
    Damaged { path: PathBuf, why: String },
    NoVersion { version: String, provider: Rc<Loaded> },
    NoSymbol { name: String, version: Option<String>, provider: Option<Rc<Loaded>> },
    ExecutableStack,
}

#[derive(Clone)]
pub(crate) struct Fault {
    pub by: Rc<Loaded>,
    pub problem: Problem,
}

/// What one `dlopen` brings together.
#[derive(Default)]
pub(crate) struct Outcome {
    /// The file and all that it needs, in the order that symbols are looked up.
    pub scope: Vec<Rc<Loaded>>,
    pub faults: Vec<Fault>,
}

impl Outcome {
    pub fn missing_libraries(&self) -> impl Iterator<Item = &str> {
        self.faults.iter().filter_map(|fault| match &fault.problem {
            Problem::NoLibrary(name) => Some(name.as_str()),
            _ => None,
        })
    }
}

/// The libraries in a process.
#[derive(Clone, Default)]
pub(crate) struct Process {
    program: Option<Rc<Loaded>>,
    /// By each name that they were asked for or go by.
    by_name: HashMap<Rc<str>, Rc<Loaded>>,
    by_file: HashMap<*const Binary, Rc<Loaded>>,
    /// Those whose symbols every later library sees.
    global: Vec<Rc<Loaded>>,
    at_start: Rc<[Rc<Loaded>]>,
    pub glibc: Option<Release>,
}

impl Process {
    pub fn library(&self, name: &str) -> Option<&Rc<Loaded>> {
        self.by_name.get(name)
    }

    /// The ELF number of its processor.
    pub fn machine(&self) -> Option<u16> {
        self.program.as_ref().map(|program| program.binary.elf.machine)
    }

    /// Whether the interpreter could be read, and so Python's own symbols can be checked.
    pub fn knows_python(&self) -> bool {
        self.global.iter().any(|library| library.binary.elf.defines("Py_Initialize", None))
    }

    pub fn make_global(&mut self, outcome: &Outcome) {
        self.global.extend(outcome.scope.iter().cloned());
    }

    fn add(&mut self, loaded: Loaded) -> Rc<Loaded> {
        let loaded = Rc::new(loaded);
        if let Some(soname) = &loaded.binary.elf.soname {
            self.by_name.entry(soname.as_str().into()).or_insert_with(|| loaded.clone());
        }
        self.by_file.insert(Rc::as_ptr(&loaded.binary), loaded.clone());
        loaded
    }

    /// From 2.41, glibc no longer makes the stack executable for a library.
    fn refuses_executable_stack(&self) -> bool {
        self.glibc >= Some(Release(2, 41))
            && !self.at_start.iter().any(|library| library.binary.elf.wants_executable_stack)
            && !variable("GLIBC_TUNABLES").is_some_and(|tunables| tunables.contains("glibc.rtld.execstack=2"))
    }
}

/// Offers a file for a library that the search does not find, as Python code that preloads it would.
pub(crate) type Rescue<'a> = &'a dyn Fn(&str) -> Option<PathBuf>;
pub(crate) const NO_RESCUE: Rescue = &|_| None;

pub(crate) struct Loader {
    search: Search,
    /// By their real paths, and by those that led to them.
    libraries: RefCell<HashMap<PathBuf, Rc<Binary>>>,
    /// Sets of dependencies that have loaded without a fault. A package's modules mostly share one.
    sound: RefCell<HashSet<Vec<*const Binary>>>,
}

fn glibc_release(libc: &Binary) -> Option<Release> {
    let bytes = read_bytes(&libc.path, 16 << 20);
    let stated = memchr::memmem::find(&bytes, b"release version ")
        .and_then(|at| Release::parse(&String::from_utf8_lossy(bytes.get(at + 16..at + 24)?)));
    stated.or_else(|| libc.elf.versions().filter_map(|name| Release::parse(name.strip_prefix("GLIBC_")?)).max())
}

impl Loader {
    pub fn new() -> Self {
        Self { search: Search::new(), libraries: RefCell::default(), sound: RefCell::default() }
    }

    /// Reads a file that may be needed again.
    pub fn library(&self, path: &Path) -> std::io::Result<Rc<Binary>> {
        if let Some(known) = self.libraries.borrow().get(path) {
            return Ok(known.clone());
        }
        let binary = self.binary(path)?;
        self.libraries.borrow_mut().extend([path, &binary.path].map(|path| (path.into(), binary.clone())));
        Ok(binary)
    }

    /// Reads a file without keeping it.
    pub fn binary(&self, path: &Path) -> std::io::Result<Rc<Binary>> {
        let real = path.canonicalize()?;
        self.libraries.borrow().get(&real).cloned().map_or_else(|| Binary::open(&real).map(Rc::new), Ok)
    }

    /// A process that has just started `program`.
    pub fn start(&self, program: &Path) -> Process {
        let mut process = Process::default();
        let Ok(binary) = self.library(program) else { return process };
        let origin = binary.path.parent().unwrap_or(program).into();
        let program = process.add(Loaded { path: binary.path.clone(), binary, via: Via::Path, origin, asked_by: None });
        process.program = Some(program.clone());
        let mut outcome = Outcome { scope: vec![program.clone()], faults: Vec::new() };
        for name in variable("LD_PRELOAD").iter().flat_map(|list| list.split([':', ' '])) {
            if let Ok(found) = self.find(&process, name, &program, NO_RESCUE) {
                outcome.scope.push(process.add(Loaded { via: Via::Preload, ..found }));
            }
        }
        self.add_dependencies(&mut process, &mut outcome, NO_RESCUE);
        process.glibc = process.library("libc.so.6").and_then(|libc| glibc_release(&libc.binary));
        process.make_global(&outcome);
        process.at_start = outcome.scope.into();
        process
    }

    /// Every file of this name that a search on behalf of `by` could come to.
    pub fn copies(&self, process: &Process, name: &str, by: Option<&Loaded>) -> Vec<PathBuf> {
        let candidates = self.search.candidates(name, by, process.program.as_deref()).into_iter();
        candidates.map(|(path, _)| path).filter(|path| path.is_file()).map(|path| tidy(&path)).collect()
    }

    fn find(&self, process: &Process, name: &str, by: &Rc<Loaded>, rescue: Rescue) -> Result<Loaded, Problem> {
        let candidates = self.search.candidates(name, Some(by), process.program.as_deref()).into_iter();
        let rescued = std::iter::once_with(|| rescue(name)).flatten().map(|path| (path, Via::Path));
        for (path, via) in candidates.chain(rescued).filter(|(path, _)| path.is_file()) {
            let path = tidy(&path);
            match self.library(&path) {
                Ok(binary) if binary.elf.machine == by.binary.elf.machine => {
                    let origin = path.parent().unwrap_or(&path).into();
                    return Ok(Loaded { binary, path, via, origin, asked_by: Some(by.clone()) });
                }
                Err(error) if error.kind() == ErrorKind::InvalidData => {
                    return Err(Problem::Damaged { path, why: error.to_string() });
                }
                // The loader passes over files for other machines, and those that it may not read.
                _ => {}
            }
        }
        Err(Problem::NoLibrary(name.into()))
    }

    /// The library that serves a name. One that is new to the process is also put in `added`.
    fn resolve(
        &self,
        process: &mut Process,
        name: &str,
        by: &Rc<Loaded>,
        rescue: Rescue,
        added: &mut Vec<Rc<Loaded>>,
    ) -> Result<Rc<Loaded>, Problem> {
        if let Some(known) = process.library(name) {
            return Ok(known.clone());
        }
        let found = self.find(process, name, by, rescue)?;
        if let Some(known) = process.by_file.get(&Rc::as_ptr(&found.binary)) {
            return Ok(known.clone());
        }
        let new = process.add(found);
        added.push(new.clone());
        Ok(new)
    }

    /// Grows the scope breadth first. Returns the libraries that are new to the process.
    fn add_dependencies(&self, process: &mut Process, outcome: &mut Outcome, rescue: Rescue) -> Vec<Rc<Loaded>> {
        let mut added = Vec::new();
        let mut next = 0;
        while let Some(by) = outcome.scope.get(next).filter(|_| next < MOST_LIBRARIES).cloned() {
            next += 1;
            for name in &by.binary.elf.needed {
                let library = match self.resolve(process, name, &by, rescue, &mut added) {
                    Ok(library) => library,
                    Err(problem) => {
                        outcome.faults.push(Fault { by: by.clone(), problem });
                        continue;
                    }
                };
                process.by_name.insert(name.as_str().into(), library.clone());
                if !outcome.scope.iter().any(|other| Rc::ptr_eq(other, &library)) {
                    outcome.scope.push(library);
                }
            }
        }
        added
    }

    /// As `dlopen` with `RTLD_NOW`, which Python and ctypes use. What was loaded before is not checked again.
    pub fn open(&self, process: &mut Process, path: &Path, binary: Rc<Binary>, rescue: Rescue) -> Outcome {
        let known = process.by_file.get(&Rc::as_ptr(&binary)).cloned();
        let mut added = Vec::new();
        let root = known.unwrap_or_else(|| {
            let origin = path.parent().unwrap_or(path).into();
            added.push(process.add(Loaded { binary, path: path.into(), via: Via::Path, origin, asked_by: None }));
            added[0].clone()
        });
        let mut outcome = Outcome { scope: vec![root], faults: Vec::new() };
        added.extend(self.add_dependencies(process, &mut outcome, rescue));
        outcome.faults.retain(|fault| added.iter().any(|new| Rc::ptr_eq(new, &fault.by)));
        let around =
            outcome.scope[1..].iter().chain(&process.global).map(|library| Rc::as_ptr(&library.binary)).collect();
        let is_sound = self.sound.borrow().contains(&around);
        for library in added.iter().filter(|library| !is_sound || Rc::ptr_eq(library, &outcome.scope[0])) {
            let problems = problems_of(library, process, &outcome.scope).into_iter();
            outcome.faults.extend(problems.map(|problem| Fault { by: library.clone(), problem }));
        }
        if outcome.faults.is_empty() {
            self.sound.borrow_mut().insert(around);
        }
        outcome
    }
}

fn problems_of(library: &Loaded, process: &Process, scope: &[Rc<Loaded>]) -> Vec<Problem> {
    let elf = &library.binary.elf;
    let mut problems = Vec::new();
    if elf.wants_executable_stack && process.refuses_executable_stack() {
        problems.push(Problem::ExecutableStack);
    }
    for need in elf.version_needs().filter(|need| !need.is_optional) {
        if let Some(provider) = process.library(&need.library).filter(|found| !found.binary.elf.has_version(&need.name))
        {
            problems.push(Problem::NoVersion { version: need.name.clone(), provider: provider.clone() });
        }
    }
    let visible = || scope.iter().chain(&process.global).map(|library| &library.binary.elf);
    if visible().any(|elf| elf.is_opaque) {
        return problems;
    }
    let is_undefined = |import: &Import| {
        let version = import.version.map(|need| need.name.as_str());
        !Elf::any_defines(visible(), import.name, version)
    };
    for Import { name, version } in elf.imports().filter(is_undefined).take(MOST_FAULTS) {
        let provider = version.and_then(|need| process.library(&need.library)).cloned();
        // A version or library that is missing as a whole has been told already.
        if version.is_none_or(|need| provider.as_ref().is_some_and(|found| found.binary.elf.has_version(&need.name))) {
            problems.push(Problem::NoSymbol { name: name.into(), version: version.map(|v| v.name.clone()), provider });
        }
    }
    problems
}
