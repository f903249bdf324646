//! Commands for the user's shell.

use std::ffi::OsStr;

pub(crate) fn quote(word: impl AsRef<OsStr>) -> String {
    // A line break would end a comment that holds the word, and what follows would run.
    let word = word.as_ref().to_string_lossy().replace(char::is_control, "?");
    shlex::try_quote(&word).unwrap_or_default().into_owned()
}

/// How packages are installed into one environment.
#[derive(Clone)]
pub(crate) struct Installer {
    /// Quoted.
    pub python: String,
    pub uses_uv: bool,
}

impl Default for Installer {
    fn default() -> Self {
        Self { python: "python".into(), uses_uv: false }
    }
}

impl Installer {
    /// `flags` go as they are, and `packages` are quoted.
    pub fn install(&self, flags: &str, packages: &[&str]) -> String {
        self.command("install", flags, packages)
    }

    pub fn uninstall(&self, packages: &[&str]) -> String {
        self.command("uninstall", if self.uses_uv { "" } else { "-y" }, packages)
    }

    fn command(&self, verb: &str, flags: &str, packages: &[&str]) -> String {
        let python = &self.python;
        let start =
            if self.uses_uv { format!("uv pip {verb} --python {python}") } else { format!("{python} -m pip {verb}") };
        let words = [start, flags.into()].into_iter().chain(packages.iter().map(quote));
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    }
}
