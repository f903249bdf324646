//! Commands for the user's shell.

use std::ffi::OsStr;
use std::path::Path;

pub(crate) fn quote(word: impl AsRef<OsStr>) -> String {
    // A line break would end a comment that holds the word, and what follows would run.
    let word = word.as_ref().to_string_lossy().replace(char::is_control, "?");
    shlex::try_quote(&word).unwrap_or_default().into_owned()
}

/// The variable set to a path, with what it held before kept after it.
pub(crate) fn put_first(variable: &str, path: impl AsRef<OsStr>) -> String {
    format!("export {variable}={}\"${{{variable}:+:${variable}}}\"", quote(path))
}

/// How packages are installed into one environment, which every command names.
#[derive(Clone)]
pub(crate) struct Installer {
    /// Quoted, as is the prefix.
    pub python: String,
    prefix: String,
    uses_uv: bool,
}

impl Default for Installer {
    /// For the environment of whichever `python` the user's shell finds.
    fn default() -> Self {
        let prefix = r#""$(python -c 'import sys; print(sys.prefix)')""#.into();
        Self { python: "python".into(), prefix, uses_uv: false }
    }
}

impl Installer {
    pub fn new(python: &Path, prefix: &Path, uses_uv: bool) -> Self {
        Self { python: quote(python), prefix: quote(prefix), uses_uv }
    }

    /// A program that a package has put in the environment.
    pub fn program(&self, name: &str) -> String {
        format!("{}/bin/{name}", self.prefix)
    }

    pub fn conda(&self, flags: &str, package: &str) -> String {
        format!("{} {}", format!("conda install -p {} {flags}", self.prefix).trim_end(), quote(package))
    }

    /// `flags` go as they are, and `packages` are quoted.
    pub fn install(&self, flags: &str, packages: &[&str]) -> String {
        self.command("install", flags, packages)
    }

    /// Upgrades the first of `packages`, and nothing else unless it must. uv's `--upgrade` would take all that they need,
    /// such as a NumPy 2 that torch cannot use.
    pub fn upgrade(&self, flags: &str, packages: &[&str]) -> String {
        let name = packages[0].split(['<', '>', '=']).next().unwrap_or_default();
        let upgrade = if self.uses_uv { format!("--upgrade-package {}", quote(name)) } else { "--upgrade".into() };
        self.install(format!("{upgrade} {flags}").trim_end(), packages)
    }

    /// Puts `wanted` in the place of packages that share its files. Nothing is removed unless it can be had.
    pub fn replace(&self, others: &[&str], flags: &str, wanted: &str) -> Vec<String> {
        let install = self.install(format!("--force-reinstall --no-deps {flags}").trim_end(), &[wanted]);
        if others.is_empty() {
            return vec![install];
        }
        let remove = self.command("uninstall", if self.uses_uv { "" } else { "-y" }, others);
        let why = "# The second install puts back the shared files that the removal takes with it".into();
        vec![why, format!("{install} && {remove} && {install}")]
    }

    fn command(&self, verb: &str, flags: &str, packages: &[&str]) -> String {
        let python = &self.python;
        let start =
            if self.uses_uv { format!("uv pip {verb} --python {python}") } else { format!("{python} -m pip {verb}") };
        let words = [start, flags.into()].into_iter().chain(packages.iter().map(quote));
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    }
}
