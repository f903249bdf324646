//! What a log tells of its environment.

use std::path::Path;

use super::clues::{Clues, Hit};
use super::patterns::Clue;
use crate::known::cuda::runtimes_differ;
use crate::known::{Release, compilers};
use crate::shell::Installer;

pub(super) struct Circumstances<'a> {
    pub clues: &'a Clues,
    /// The installed torch, if the log names only one.
    pub torch: Option<Release>,
    pub torch_lacks_cuda: bool,
    /// Toolkits and runtimes, but not what the driver supports.
    pub cudas: Vec<Release>,
    pub installer: Installer,
}

/// The version at the end of a match: "12.1", or "cu121".
fn version_in(text: &str) -> Option<Release> {
    let digits = text.rsplit(|c: char| !c.is_ascii_digit() && c != '.').next()?;
    match digits.contains('.') {
        true => Release::parse(digits),
        false => digits.parse().ok().map(|number: u32| Release(number / 10, number % 10)),
    }
}

/// That of the environment whose site-packages a traceback runs through, if there is just one.
fn installer_in(clues: &Clues) -> Option<Installer> {
    let paths = clues.all(Clue::InstalledFrame).iter().filter_map(|hit| hit.quote.split('\'').nth(1));
    let prefixes = paths.filter_map(|path| Some(path.split_once("/lib/python")?.0));
    let is_temporary = |prefix: &&str| prefix.contains("build-env") || prefix.contains("/.tmp");
    let mut prefixes: Vec<_> = prefixes.filter(|prefix| !is_temporary(prefix)).collect();
    prefixes.dedup();
    // A user's own site has no interpreter, and a space may be where the line was wrapped.
    let [prefix] = prefixes[..] else { return None };
    let is_usable = !prefix.ends_with("/.local") && !prefix.contains(' ') && !prefix.starts_with("/usr");
    is_usable.then(|| Installer::new(&Path::new(prefix).join("bin/python"), Path::new(prefix), false))
}

impl<'a> Circumstances<'a> {
    pub fn of(clues: &'a Clues, installer: Option<Installer>) -> Self {
        let of_torch = clues.all(Clue::TorchVersion);
        let mut torches: Vec<_> = of_torch.iter().filter_map(|hit| version_in(hit.text.split('+').next()?)).collect();
        torches.dedup();
        // nvidia-smi prints the newest CUDA that the driver supports, right after the driver's version.
        let is_drivers = |hit: &&Hit| hit.just_before(30).contains("driverversion:") || hit.text.contains("capab");
        let mut cudas: Vec<_> = clues
            .all(Clue::CudaVersion)
            .iter()
            .filter(|hit| !is_drivers(hit))
            .filter_map(|hit| version_in(&hit.text))
            .collect();
        cudas.sort();
        cudas.dedup();
        let lacks_cuda = |hit: &Hit| {
            hit.text.ends_with("+cpu") || ["+cpu)", "+rocm"].iter().any(|mark| hit.just_after(40).contains(mark))
        };
        let torch_lacks_cuda = of_torch.iter().any(lacks_cuda);
        let torch = torches.first().copied().filter(|_| torches.len() == 1);
        let installer = installer.or_else(|| installer_in(clues)).unwrap_or_default();
        Self { clues, torch, torch_lacks_cuda, cudas, installer }
    }

    /// Whether the log has the output of `nvcc --version`.
    pub fn has_run_nvcc(&self) -> bool {
        self.clues.all(Clue::CudaVersion).iter().any(|hit| hit.text.starts_with("cudacompilationtools"))
    }

    /// The newest GCC that the log's oldest toolkit accepts.
    pub fn newest_gcc(&self) -> Option<u32> {
        compilers::newest_gcc(*self.cudas.first()?)
    }

    /// Two CUDA releases whose runtimes do not mix.
    pub fn clashing_cudas(&self) -> Option<(Release, Release)> {
        let (&oldest, &newest) = self.cudas.first().zip(self.cudas.last())?;
        runtimes_differ(oldest, newest).then_some((oldest, newest))
    }

    /// Whether a list of packages shows a library's builds for two CUDAs, as `nccl-cu11` and `nccl-cu12` are.
    pub fn has_two_builds(&self, name: &str) -> bool {
        let mut builds = self.builds_of(name);
        builds.next().is_some_and(|first| builds.any(|other| other.word != first.word))
    }

    /// The same for spconv or cumm, whose builds for the CPU have the bare name.
    pub fn has_two_spconvs(&self) -> bool {
        ["spconv", "cumm"].into_iter().any(|name| {
            let is_listed_bare = |text: &str| {
                let is_version =
                    |rest: &str| Release::parse(rest.trim_start_matches('=')).is_some() && rest.contains('.');
                text.split(name).skip(1).any(is_version)
            };
            self.has_two_builds(name)
                || self
                    .builds_of(name)
                    .any(|hit| is_listed_bare(hit.just_before(60)) || is_listed_bare(hit.just_after(60)))
        })
    }

    fn builds_of(&self, name: &str) -> impl Iterator<Item = &Hit> {
        self.clues.all(Clue::CudaVariant).iter().filter(move |hit| hit.before.ends_with(name))
    }
}
