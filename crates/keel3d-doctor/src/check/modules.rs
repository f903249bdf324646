//! Where each import leads: to a file of the checkout, a compiled module, an installed package, or nowhere.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::PathBuf;

use super::Checkout;
use super::builds::Build;
use super::catalogue::{self, Library, is_in, top};
use super::reader::{Import, Source};
use super::tree::{self, ancestors, join, parent};
use crate::binary::file_name;
use crate::facts::Environment;
use crate::facts::distributions::normalised;
use crate::facts::packages::Package;
use crate::known::drop_ins::DropIn;
use crate::known::extensions::Extension;
use crate::known::symbols::names_compiled_module;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Target {
    /// A Python file, by its row in the checkout's sources.
    File(usize),
    /// A folder that must be on `sys.path`, for the sake of a package in it.
    Base(String, String),
    /// A row of the checkout's builds, and whether the import looks for it among the checkout's own files.
    Build(usize, bool),
    /// A compiled module among the checkout's files that no known recipe builds: its path, less the ending.
    Binary(String),
    /// An empty submodule by its path, and the module that is expected of it.
    Submodule(String, String),
    /// A compiled module from elsewhere.
    Compiled(String),
    /// A file of the checkout, with numba's kernels, that a drop-in replaces.
    Kernels(usize),
    Installed(String),
    Missing(String),
}

/// The copy of a top-level package that the environment has, as opposed to a folder of the checkout.
pub(super) fn installed<'a>(env: &'a Environment, name: &str) -> Option<&'a Package> {
    let start = env.python.path.first().map(|start| start.as_path());
    let copies = env.packages.iter().filter(|package| package.name == name && package.location.parent() != start);
    copies.min_by_key(|package| !package.is_regular())
}

pub(super) struct Resolver<'a> {
    checkout: &'a Checkout,
    env: &'a Environment,
    rows: HashMap<&'a str, usize>,
    /// For each name, the folders that have a module or a folder of that name.
    holders: HashMap<&'a str, Vec<&'a str>>,
    is_there: RefCell<HashMap<String, bool>>,
}

impl<'a> Resolver<'a> {
    pub fn new(checkout: &'a Checkout, env: &'a Environment) -> Self {
        let Checkout { tree, sources, .. } = checkout;
        let rows = sources.iter().enumerate().map(|(row, source)| (source.path.as_str(), row)).collect();
        let mut holders: HashMap<_, Vec<_>> = HashMap::new();
        let modules = tree.files.iter().filter(|file| matches!(tree::ending(file), "py" | "so"));
        for path in modules.chain(&tree.folders).chain(&tree.links) {
            holders.entry(tree::stem(path)).or_default().push(parent(path));
        }
        Self { checkout, env, rows, holders, is_there: RefCell::default() }
    }

    fn file_at(&self, place: &str) -> Option<usize> {
        [join(place, "__init__.py"), format!("{place}.py")].iter().find_map(|file| self.rows.get(&**file).copied())
    }

    /// What Python would load for a path without an ending.
    fn target_at(&self, place: &str) -> Option<Target> {
        let Checkout { tree, builds, sources, .. } = self.checkout;
        let is_here =
            |build: &Build| !build.is_at_first_use() && place.ends_with(build.last_name()) && build.place() == place;
        let build = || builds.iter().position(is_here).map(|row| Target::Build(row, true));
        let binary = || tree.binaries_at(place).next().map(|_| Target::Binary(place.into()));
        match self.file_at(place) {
            Some(row)
                if sources[row].has_kernels
                    && DropIn::of_module(&format!("_.{}", place.replace('/', "."))).is_some() =>
            {
                Some(Target::Kernels(row))
            }
            Some(row) if tree.is_package(place) => Some(Target::File(row)),
            file => build().or_else(binary).or(file.map(Target::File)),
        }
    }

    /// A compiled module that an import expects at `place`, where no recipe puts one.
    fn unbuilt(&self, place: &str) -> Option<Target> {
        let Checkout { tree, builds, .. } = self.checkout;
        if let Some(submodule) = tree.empty_submodule_at(place) {
            return Some(Target::Submodule(submodule.path.clone(), tree::name(&submodule.path).replace('-', "_")));
        }
        // Its package may be mapped to another folder, or CMake may copy it there.
        let namesakes = builds.iter().enumerate().filter(|(_, build)| build.last_name() == tree::name(place));
        let near = namesakes
            .filter(|(_, build)| tree::is_within(place, &build.home) || tree::is_within(&build.home, parent(place)));
        let near = near.max_by_key(|(_, build)| shared_parts(&build.place(), place));
        let unknown = || names_compiled_module(tree::name(place)).then(|| Target::Binary(place.into()));
        near.map(|(row, _)| Target::Build(row, true)).or_else(unknown)
    }

    /// All that importing a module and names from it loads, starting from the folder `base`.
    fn follow(&self, base: &str, import: &Import, by: &Source) -> Vec<Target> {
        let tree = &self.checkout.tree;
        let mut targets = Vec::new();
        let mut place = base.to_string();
        for part in import.module.split('.').filter(|part| !part.is_empty()) {
            place = join(&place, part);
            let found = self.target_at(&place);
            let is_folder = tree.folders.contains(&place) && (found.is_none() || tree.is_package(&place));
            let is_linked = tree.links.contains(&place);
            targets.extend(found.or_else(|| (!is_folder && !is_linked).then(|| self.unbuilt(&place)).flatten()));
            if !is_folder {
                return targets;
            }
        }
        let start = join(&place, "__init__.py");
        let may_define = |name: &str| {
            start != by.path
                && tree.is_package(&place)
                && [name, "import *"].iter().any(|sign| tree.text(&start).contains(sign))
        };
        for name in &import.names {
            let inner = join(&place, name);
            let is_folder = tree.folders.contains(&inner);
            targets.extend(
                self.target_at(&inner).or_else(|| self.unbuilt(&inner).filter(|_| !is_folder && !may_define(name))),
            );
        }
        targets
    }

    /// Whether the folder `base` has the module, and not just a folder with the name of its package.
    fn has(&self, base: &str, import: &Import, by: &Source) -> bool {
        let tree = &self.checkout.tree;
        let first = join(base, top(&import.module));
        let place = join(base, &import.module.replace('.', "/"));
        // A file that imports its own name means a library.
        let is_other = |_: Target| by.path.strip_suffix(".py") != Some(&place) || tree.is_package(&place);
        tree.links.contains(&first)
            || self.target_at(&place).is_some_and(is_other)
            || import.names.iter().any(|name| self.target_at(&join(&place, name)).is_some())
            || tree.is_package(&first) && self.follow(base, import, by).len() >= import.module.split('.').count()
    }

    /// Whether the environment has it, the checkout's own folders apart.
    fn is_there(&self, module: &str) -> bool {
        let (env, name) = (self.env, top(module));
        let is_its_egg = |entry: &PathBuf| file_name(entry).starts_with(&format!("{name}-")) && entry.is_file();
        let is_plain = || {
            env.python.has_plain_module(name)
                || catalogue::is_of_another_system(name)
                // Such are zipped eggs, and what an import hook serves.
                || env.distributions.iter().any(|owner| {
                    let is_hook = name == "distutils" && owner.name == "setuptools";
                    let is_ours = Some(&owner.site) == env.python.path.first();
                    is_hook || !is_ours && owner.top_level.is_empty() && owner.name == normalised(name)
                })
                || env.python.path.iter().any(is_its_egg)
        };
        match installed(env, name) {
            // Many distributions share such a namespace.
            Some(_) if name == "google" => {
                let part = module.split('.').nth(1).unwrap_or_default();
                env.packages.iter().any(|package| package.name == name && package.location.join(part).exists())
            }
            Some(_) => true,
            None => *self.is_there.borrow_mut().entry(name.into()).or_insert_with(is_plain),
        }
    }

    /// The recipe that would install it.
    fn built(&self, import: &Import, by: &Source) -> Vec<Target> {
        let builds = self.checkout.builds.iter().enumerate().filter(|(_, build)| !build.is_at_first_use());
        let name = top(&import.module);
        let installs = |build: &Build| {
            is_in(&import.module, &build.name)
                || !build.home.is_empty()
                    && (top(&build.name) == name || build.packages.iter().any(|package| package == name))
        };
        let all: Vec<_> = builds.filter(|(_, build)| installs(build)).collect();
        let nearest = all.iter().map(|(_, build)| build).max_by_key(|build| shared_parts(&build.recipe, &by.path));
        let chosen = all.iter().filter(|(_, build)| nearest.is_some_and(|nearest| nearest.recipe == build.recipe));
        chosen.map(|&(row, _)| Target::Build(row, false)).collect()
    }

    fn submodule(&self, module: &str) -> Option<Target> {
        let plain = |name: &str| name.to_ascii_lowercase().replace(['-', '_'], "");
        let wanted = plain(top(module));
        let submodules = self.checkout.tree.submodules.iter().filter(|submodule| submodule.is_empty);
        // A fork adds to the name of the folder, and not to that of the module.
        let names = submodules.map(|submodule| (&submodule.path, plain(tree::name(&submodule.path))));
        let fitting = names.filter(|(_, name)| *name == wanted || wanted.len() > 7 && name.contains(&wanted));
        fitting.min_by_key(|(_, name)| name.len()).map(|(path, _)| Target::Submodule(path.clone(), top(module).into()))
    }

    /// An import of what is not among the checkout's files.
    fn foreign(&self, import: &Import) -> Vec<Target> {
        let (module, name) = (import.module.as_str(), top(&import.module));
        let wholes: Vec<_> = [module.into()].into_iter().chain(import.wholes()).collect();
        let is_there = wholes.iter().any(|whole| self.is_there(whole));
        let package = match is_there {
            true => Target::Installed(name.into()),
            false => Target::Missing(
                wholes.iter().find(|whole| *whole != "google").map_or(name, |whole| package_name(whole)).into(),
            ),
        };
        let submodule = self.submodule(module).filter(|_| !is_there);
        let served_part = wholes.iter().find(|whole| DropIn::of_module(whole).is_some());
        if let Some(library) = Library::of(module).filter(|_| submodule.is_none() && DropIn::of_module(name).is_none())
        {
            let is_loaded = wholes.iter().any(|whole| library.is_loaded_by(whole));
            let has_python_part = library.compiled != name;
            let part = served_part.filter(|_| !has_python_part).map_or(library.compiled, String::as_str);
            let compiled = is_loaded.then(|| Target::Compiled(part.into()));
            return compiled.into_iter().chain(has_python_part.then_some(package)).collect();
        }
        let is_compiled = DropIn::of_module(name).is_some()
            || Extension::named(name).is_some()
            || names_compiled_module(name)
                && !self.env.python.has_plain_module(name)
                && installed(self.env, name).is_none_or(|package| !package.binaries.is_empty());
        let behind = catalogue::compiled_part_behind(module).map(|part| Target::Compiled(part.into()));
        match (submodule, served_part) {
            (Some(submodule), _) => vec![submodule],
            _ if is_compiled => vec![Target::Compiled(name.into())],
            (_, Some(part)) => vec![Target::Compiled(part.clone()), package],
            _ => behind.into_iter().chain([package]).collect(),
        }
    }

    fn is_well_known(&self, import: &Import) -> bool {
        let module = &import.module;
        catalogue::distribution(module).is_some()
            || catalogue::whereabouts(module).is_some()
            || Library::of(module).is_some()
            || Extension::of_module(module).is_some()
            || DropIn::of_module(top(module)).is_some()
            || self.checkout.requirements.get(top(module)).is_some()
    }

    /// With the folder that must be on `sys.path` for it.
    fn own(&self, base: &str, import: &Import, by: &Source) -> Vec<Target> {
        let (tree, name) = (&self.checkout.tree, top(&import.module));
        let is_package = tree.folders.contains(&join(base, name)) && !tree.is_in_package(base);
        let mut targets = self.follow(base, import, by);
        targets.extend(is_package.then(|| Target::Base(base.into(), name.into())));
        targets
    }

    /// Whether `base` holds the checkout's own copy of a well-known package, which its `setup.py` would install.
    fn is_vendored(&self, base: &str, name: &str) -> bool {
        let tree = &self.checkout.tree;
        !tree.is_in_package(base)
            && tree.is_package(&join(base, name))
            && ancestors(base).take(2).any(|home| tree.has_installer(home))
            && !self.is_there(name)
            && DropIn::of_module(name).is_none()
    }

    /// Whether it is a library's folder that has the name of the package which its own `setup.py` installs.
    fn installs_itself(&self, base: &str, name: &str) -> bool {
        let home = join(base, name);
        !base.is_empty() && self.checkout.builds.iter().any(|build| build.home == home && top(&build.name) == name)
    }

    /// Where a package would be that lacks the very module: it may be compiled, or lie in an empty submodule.
    fn base_of_part(&self, holders: &[&'a str], name: &str, folder: &str) -> Option<&'a str> {
        let tree = &self.checkout.tree;
        let has_python = |base: &str| tree.under(&join(base, name)).any(|file| file.ends_with(".py"));
        let is_unfetched = tree.submodules.iter().any(|module| module.is_empty && tree::is_within(&module.path, name));
        let above = holders.iter().copied().find(|base| tree::is_within(folder, base) && has_python(base));
        above.or(is_unfetched.then_some(""))
    }

    pub fn resolve(&self, import: &Import, by: &Source) -> Vec<Target> {
        let tree = &self.checkout.tree;
        let folder = parent(&by.path);
        if import.level > 0 {
            let base = ancestors(folder).nth(import.level - 1);
            return base.map(|base| self.follow(base, import, by)).unwrap_or_default();
        }
        let name = top(&import.module);
        let holders = self.holders.get(name).map_or(&[][..], Vec::as_slice);
        // Python starts from a script's folder, or from above its packages.
        let is_on_path = |base: &&str| {
            tree::is_within(folder, base)
                && !self.installs_itself(base, name)
                && (!tree.is_in_package(base) || *base == folder && by.is_script)
        };
        let has = |base: &&str| self.has(base, import, by);
        if let Some(base) = holders.iter().copied().filter(is_on_path).filter(has).max_by_key(|base| base.len()) {
            return self.own(base, import, by);
        }
        let mut bases: Vec<_> = holders.iter().copied().filter(has).collect();
        bases.sort_by_key(|base| (!tree::is_within(folder, base), Reverse(shared_parts(base, folder)), base.len()));
        let built = self.built(import, by);
        if !built.is_empty() {
            let files = bases.first().map(|base| self.follow(base, import, by)).unwrap_or_default();
            return built.into_iter().chain(files.into_iter().filter(|file| matches!(file, Target::File(_)))).collect();
        }
        let base = if self.is_there(&import.module) || self.is_well_known(import) {
            bases.into_iter().find(|base| self.is_vendored(base, name))
        } else if bases.is_empty() && name == file_name(&tree.root) && tree.is_package("") {
            return Vec::new();
        } else {
            // Scripts put all sorts of folders on `sys.path`.
            bases.first().copied().or_else(|| self.base_of_part(holders, name, folder))
        };
        base.map_or_else(|| self.foreign(import), |base| self.own(base, import, by))
    }
}

/// The part of a dotted name that one distribution owns.
fn package_name(module: &str) -> &str {
    let kept = if top(module) == "google" { 2 } else { 1 };
    module.match_indices('.').nth(kept - 1).map_or(module, |(end, _)| &module[..end])
}

fn shared_parts(a: &str, b: &str) -> usize {
    a.split('/').zip(b.split('/')).take_while(|(a, b)| a == b).count()
}
