//! The extensions that a checkout builds, with their paths worked out.

use super::cmake;
use super::reader::{Declared, ROOT, Source, Tool};
use super::tree::{self, Tree, join, parent};
use crate::ascii_regex;

const LONGEST_PATTERN: usize = 1024;

pub(super) struct Build {
    /// Dotted, as it is imported once installed.
    pub name: String,
    pub tool: Tool,
    /// The file that declares it.
    pub recipe: String,
    /// The folder that the build runs in.
    pub home: String,
    pub sources: Vec<String>,
    /// Named, and not there.
    pub lost_sources: Vec<String>,
    pub flags: Vec<String>,
    pub include_folders: Vec<String>,
    /// The top-level packages that its `setup.py` installs with it.
    pub packages: Vec<String>,
    /// What compiles the same sources at first use, if this is not installed.
    pub fallback: Option<Box<Build>>,
}

/// `None` for a path outside the checkout.
fn locate(home: &str, path: &str) -> Option<String> {
    let path = match path.strip_prefix(ROOT) {
        Some(inside) => join("", inside),
        None if path.starts_with('/') || path.contains('$') => return None,
        None => join(home, path),
    };
    (!path.starts_with("..")).then_some(path)
}

/// The folders that `-I` flags name, as they are written.
pub(super) fn named_folders(flags: &[String]) -> impl Iterator<Item = &str> {
    flags.iter().filter_map(|flag| flag.strip_prefix("-I")).map(str::trim)
}

fn matches<'a>(tree: &'a Tree, pattern: &str) -> Vec<&'a str> {
    let Some(star) = pattern.find('*').filter(|_| pattern.len() <= LONGEST_PATTERN) else {
        return tree.files.get(pattern).map(String::as_str).into_iter().collect();
    };
    let escaped: String = pattern.bytes().map(|byte| format!(r"\x{byte:02x}")).collect();
    let wild = escaped.replace(r"\x2a\x2a\x2f", "(?:.*/)?").replace(r"\x2a", "[^/]*");
    let wild = ascii_regex(&format!("^{wild}$"));
    let candidates = tree.starting(pattern[..star].into());
    candidates.filter(|file| tree::is_compiled_source(file) && wild.is_match(file.as_bytes())).collect()
}

impl Build {
    fn new(tree: &Tree, recipe: &str, declared: &Declared, packages: &[String]) -> Option<Self> {
        let folder = parent(recipe);
        let paths = |home| declared.sources.iter().filter_map(move |path| locate(home, path));
        // Some are meant to be run from further up, and name their sources from there.
        let has_sources = |home| paths(home).any(|path| !matches(tree, &path).is_empty());
        let home = tree::ancestors(folder).find(|&home| has_sources(home)).unwrap_or(folder);
        let mut sources: Vec<String> = paths(home).flat_map(|path| matches(tree, &path)).map(String::from).collect();
        let is_lost = |path: &String| !path.contains('*') && !tree.path(path).exists();
        let lost_sources: Vec<_> = paths(home).filter(is_lost).collect();
        let is_at_first_use = matches!(declared.tool, Tool::Load | Tool::LoadInline);
        if declared.name.is_empty() && declared.sources.is_empty() && is_at_first_use {
            return None;
        }
        if sources.is_empty() && declared.has_more_sources && declared.tool != Tool::LoadInline {
            sources.extend(tree.under(folder).filter(|file| tree::is_compiled_source(file)).map(String::from));
        }
        sources.sort();
        sources.dedup();
        let name = match declared.name.as_str() {
            "" if folder.is_empty() => crate::binary::file_name(&tree.root),
            "" => tree::name(folder).into(),
            // setuptools takes "..ops" for "ops".
            name => name.split(['/', '.']).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("."),
        };
        let folders = named_folders(&declared.flags).filter_map(|folder| locate(home, folder));
        Some(Self {
            name,
            tool: declared.tool,
            recipe: recipe.into(),
            home: home.into(),
            sources,
            lost_sources,
            include_folders: folders.collect(),
            flags: declared.flags.clone(),
            packages: packages.iter().filter(|name| !name.contains('.')).cloned().collect(),
            fallback: None,
        })
    }

    /// `cythonize("*.pyx")` makes a module of each file.
    fn one_for_each_file(self, tree: &Tree, declared: &Declared) -> Vec<Self> {
        if !self.name.contains('*') {
            return vec![self];
        }
        let module = |source: &String| {
            let inside = source.strip_prefix(&self.home).unwrap_or(source).trim_start_matches('/');
            let name = inside.strip_suffix(".pyx")?.replace('/', ".");
            let (sources, flags) = (vec![format!("{ROOT}/{source}")], declared.flags.clone());
            Self::new(tree, &self.recipe, &Declared { name, sources, flags, ..*declared }, &self.packages)
        };
        self.sources.iter().filter_map(module).collect()
    }

    pub fn is_at_first_use(&self) -> bool {
        matches!(self.tool, Tool::Load | Tool::LoadInline)
    }

    pub fn uses_torch(&self) -> bool {
        !matches!(self.tool, Tool::Plain | Tool::Cmake)
    }

    pub fn uses_cuda(&self) -> bool {
        self.tool == Tool::Cuda || self.sources.iter().any(|source| source.ends_with(".cu"))
    }

    pub fn last_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    /// Where a build in place puts it, less the ending.
    pub fn place(&self) -> String {
        join(&self.home, &self.name.replace('.', "/"))
    }

    /// The one that runs if the user builds nothing.
    pub fn or_fallback(&self) -> &Self {
        self.fallback.as_deref().unwrap_or(self)
    }

    /// Whether it is the same module by another recipe, or by another branch of the same.
    fn repeats(&self, first: &Self) -> bool {
        let is_near = tree::is_within(parent(&self.recipe), parent(&first.recipe));
        match self.tool {
            _ if self.recipe == first.recipe => self.name == first.name,
            Tool::Cmake => {
                is_near
                    && (self.name == first.last_name() || first.tool == Tool::Cmake && first.recipe.ends_with(".py"))
            }
            _ => self.is_at_first_use() && !self.sources.is_empty() && self.sources == first.sources,
        }
    }
}

pub(super) fn find(tree: &Tree, sources: &[Source]) -> Vec<Build> {
    let mut all = Vec::new();
    for source in sources {
        for declared in &source.builds {
            let build = Build::new(tree, &source.path, declared, &source.packages);
            all.extend(build.into_iter().flat_map(|build| build.one_for_each_file(tree, declared)));
        }
    }
    // Of two branches, the one with CUDA counts.
    all.sort_by_key(|build| (build.is_at_first_use(), !build.uses_cuda()));
    for recipe in tree.named("CMakeLists.txt") {
        let declared = cmake::declared(&tree.text(recipe));
        all.extend(declared.iter().filter_map(|declared| Build::new(tree, recipe, declared, &[])));
    }
    let mut builds: Vec<Build> = Vec::new();
    for build in all {
        match builds.iter_mut().find(|first| build.repeats(first)) {
            Some(first) if build.is_at_first_use() && !first.is_at_first_use() => first.fallback = Some(build.into()),
            Some(_) => {}
            None => builds.push(build),
        }
    }
    builds
}
