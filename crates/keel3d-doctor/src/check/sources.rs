//! What in a build's recipe and sources would stop it here. An error is certain to, and a warning may.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::builds::Build;
use super::faults::Faults;
use super::reader::Tool;
use super::tree::{self, Tree};
use super::units::Units;
use crate::ascii_regex;
use crate::facts::{read_bytes, read_text, toolkit};
use crate::finding::{Cause, Finding, Severity};
use crate::known::cuda::{Arch, Image, Reach};
use crate::known::headers::{self, Provider};
use crate::known::names::{self, Name};
use crate::known::{Release, leading_number};
use crate::rules::Case;
use crate::shell::quote;

/// The names that the tables may know: those in a namespace of torch's or CUDA's, and some without one.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    ascii_regex(r"\b(?:((?:at|torch|cub|thrust)(?:::jit)?)::(\w+)|(?:TH|AT_|FLT_|DBL_)\w+|uintptr_t)")
});
static DISPATCH_ON_TYPE: LazyLock<Regex> =
    LazyLock::new(|| ascii_regex(r"AT_DISPATCH_\w+\s*\([^\[\x22]*\.type\(\)\s*,"));
static TARGET: LazyLock<Regex> = LazyLock::new(|| ascii_regex(r"(-arch(?:itecture)?[= ]|arch=)?(compute|sm)_(\d+)"));
static STANDARD: LazyLock<Regex> = LazyLock::new(|| ascii_regex(r"std=\w+\+\+(\w\w)"));
static GCC: LazyLock<Option<u32>> = LazyLock::new(|| toolkit::gcc_major(&toolkit::compiler("CXX", "c++")?));

/// For a release of Python, the first Cython whose C compiles with it, by its second and third numbers.
const CYTHON: [(Release, Release); 3] =
    [(Release(3, 9), Release(29, 14)), (Release(3, 11), Release(29, 25)), (Release(3, 12), Release(29, 33))];

/// The standards of C++ that flags ask for, by the last two digits of their years. That of 1998 counts as 0.
fn standards(text: &str) -> impl Iterator<Item = u32> {
    STANDARD.captures_iter(text.as_bytes()).filter_map(|found| match &found[1] {
        b"98" => Some(0),
        b"0x" => Some(11),
        b"1y" => Some(14),
        b"1z" => Some(17),
        b"2a" => Some(20),
        b"2b" => Some(23),
        digits => String::from_utf8_lossy(digits).parse().ok(),
    })
}

pub(super) struct Review<'a> {
    pub case: Case<'a>,
    pub tree: &'a Tree,
}

pub(super) fn findings(case: Case, tree: &Tree, build: &Build) -> Vec<Finding> {
    let (review, mut faults) = (Review { case, tree }, Faults::default());
    review.of_recipe(build, &mut faults);
    if build.tool != Tool::Cmake {
        let units = Units::read(tree, build);
        review.of_standard(build, &units, &mut faults);
        review.of_targets(build, &mut faults);
        review.of_headers(build, &units, &mut faults);
        review.of_relative_folders(build, &units, &mut faults);
        review.of_names(&units, &mut faults);
        review.of_generated(build, &mut faults);
    }
    faults.findings(build)
}

impl Review<'_> {
    /// The CUDA that would compile it.
    pub fn toolkit(&self) -> Option<Release> {
        let env = self.case.env;
        env.toolkit.release.or_else(|| env.torch.as_ref()?.cuda)
    }

    fn of_recipe(&self, build: &Build, faults: &mut Faults) {
        let place = || build.recipe.clone();
        for source in &build.lost_sources {
            match self.tree.empty_submodule_at(source) {
                Some(submodule) => faults.empty_submodule(self.tree, submodule, place()),
                // The recipe may make it first.
                None => faults.add(
                    (Severity::Warning, Cause::BuildDependencyMissing),
                    format!("its source {source} is not there"),
                    vec!["# The checkout's README may say how to get it".into()],
                    place(),
                ),
            }
        }
        if build.tool == Tool::Ffi {
            let fix = "# Take a branch or fork for torch 1.0 or later, whose setup.py uses torch.utils.cpp_extension";
            faults.error(Cause::TorchApiRemoved, "torch 1.0 dropped torch.utils.ffi".into(), fix.into(), place());
        }
    }

    /// The C++ that torch's headers refuse to compile without.
    fn torch_standard(&self) -> Option<u32> {
        let text = read_text(&self.case.env.torch.as_ref()?.folder.join("include/ATen/ATen.h"));
        leading_number(text.split_once("#error C++")?.1)
    }

    fn of_standard(&self, build: &Build, units: &Units, faults: &mut Faults) {
        let includes_torch =
            units.foreign.iter().any(|(header, _)| headers::of_header(header) == Some(Provider::Torch));
        let Some(needed) = self.torch_standard().filter(|_| includes_torch) else { return };
        if let Some(flag) = build.flags.iter().find(|flag| standards(flag).any(|it| it < needed)) {
            // The recipe may choose between two by a test that only running it settles.
            let is_unused = |it| !build.flags.iter().flat_map(|flag| standards(flag)).any(|used| used == it);
            let has_choice = standards(&self.tree.text(&build.recipe)).any(|it| it >= needed && is_unused(it));
            let severity = if has_choice { Severity::Warning } else { Severity::Error };
            let what = format!("it is built with {flag}, and torch's headers need C++{needed}");
            let fix = format!("# In {}, make each -std= flag -std=c++{needed}", build.recipe);
            faults.add((severity, Cause::CxxStandardTooOld), what, vec![fix], build.recipe.clone());
        }
    }

    /// Given any flag that names a GPU, torch adds none of its own.
    fn of_targets(&self, build: &Build, faults: &mut Faults) {
        let flags = build.flags.join(" ");
        let image = |found: regex::bytes::Captures| {
            // `-arch` leaves PTX unless `-code` says otherwise. In `-gencode`, `arch=` only says what to compile from.
            let has_ptx = match found.get(1) {
                Some(option) => option.as_bytes().starts_with(b"-") && !flags.contains(" -code"),
                None => &found[2] == b"compute",
            };
            let arch = Arch::parse(&String::from_utf8_lossy(&found[3]))?;
            Some(Image { ptx: has_ptx.then_some(Release(0, 0)), arch, reach: Reach::Usual })
        };
        let images: Vec<_> = TARGET.captures_iter(flags.as_bytes()).filter_map(image).collect();
        let fix = format!("# In {}, delete the -gencode and -arch flags, so that torch picks them", build.recipe);
        let toolkit = self.toolkit();
        let is_left_out = |gpu: Arch| !images.is_empty() && !images.iter().any(|image| image.fits(gpu, toolkit));
        if let Some((image, toolkit)) =
            toolkit.and_then(|it| Some((images.iter().find(|image| image.arch.is_refused_by(it))?, it)))
        {
            let what = format!("it is built for {}, which CUDA {toolkit} does not know", image.arch);
            faults.error(Cause::ToolkitArchUnsupported, what, fix, build.recipe.clone());
        } else if let Some(gpu) = self.case.machine.gpus.iter().find(|gpu| is_left_out(gpu.arch)) {
            let what = format!("its flags leave out {}", gpu.arch);
            faults.error(Cause::ExtensionArchMissing, what, fix, build.recipe.clone());
        }
    }

    /// C that an old Cython wrote reaches into parts of Python that have changed since.
    fn of_generated(&self, build: &Build, faults: &mut Faults) {
        let python = self.case.env.python.release();
        let Some(&(_, oldest)) = CYTHON.iter().rfind(|(release, _)| *release <= python) else { return };
        for source in &build.sources {
            let start = String::from_utf8_lossy(&read_bytes(&self.tree.path(source), 64)).into_owned();
            let Some(version) = start.strip_prefix("/* Generated by Cython 0.").and_then(Release::parse) else {
                continue;
            };
            if version < oldest {
                let what = format!("its C is from Cython 0.{version}, which is too old for Python {python}");
                let original = format!("{}.pyx", source.rsplit_once('.').map_or(&**source, |(stem, _)| stem));
                let cython = format!(
                    "{} -m cython -2{}",
                    self.case.env.installer.python,
                    if source.ends_with(".c") { "" } else { " --cplus" }
                );
                let fix = format!("# Generate that file again: {cython} {}", quote(self.tree.path(&original)));
                faults.error(Cause::PythonAbiMismatch, what, fix, source.clone());
            }
        }
    }

    /// Whether the headers of this compiler or toolkit are known to have stopped bringing it in.
    fn has_lost(&self, header: &str) -> bool {
        match header {
            "cfloat" => self.case.env.toolkit.release >= Some(Release(12, 4)),
            "cstdint" => *GCC >= Some(13),
            _ => false,
        }
    }

    fn of_names(&self, units: &Units, faults: &mut Faults) {
        let env = self.case.env;
        let torch = env.torch.as_ref().map(|torch| torch.release());
        let toolkit = self.toolkit();
        let is_own = |name: &str| units.files.iter().any(|file| file.macros.iter().any(|known| known == name));
        for (row, file) in units.files.iter().enumerate() {
            let mut seen = Vec::new();
            for found in NAME.captures_iter(file.code.as_bytes()) {
                let text = |group| found.get(group).map_or("", |found| &file.code[found.range()]);
                let (whole, scope) = (text(0), text(1));
                if seen.contains(&whole) {
                    continue;
                }
                seen.push(whole);
                let place = || file.place(found.get_match().start());
                let mut removed = |by: &str, gone: Release, with: &str| {
                    let (what, fix) = (
                        format!("it uses {whole}, which {by} {gone} dropped"),
                        format!("# Replace {whole} with {with}"),
                    );
                    faults.error(Cause::TorchApiRemoved, what, fix, place());
                };
                match names::look_up(scope, if scope.is_empty() { whole } else { text(2) }).filter(|_| !is_own(whole)) {
                    Some(Name::LeftTorch(gone, with)) if torch >= Some(gone) && with != whole => {
                        removed("torch", gone, with)
                    }
                    Some(Name::LeftToolkit(gone, with)) if toolkit >= Some(gone) => removed("CUDA", gone, with),
                    Some(Name::Header(header)) if self.has_lost(header) => {
                        let brings = |other: &String| {
                            tree::stem(other).trim_start_matches('c') == &header[1..]
                                || headers::of_header(other) == Some(Provider::Torch)
                        };
                        if units.units.iter().any(|unit| unit.files.contains(&row) && !unit.foreign.iter().any(brings))
                        {
                            let what = format!("it uses {whole} without including <{header}>");
                            let fix = vec![format!("# Add #include <{header}> at the top of {}", file.path)];
                            faults.add((Severity::Warning, Cause::SourceMissingInclude), what, fix, place());
                        }
                    }
                    _ => {}
                }
            }
            if let Some(found) = DISPATCH_ON_TYPE.find(file.code.as_bytes()).filter(|_| torch >= Some(Release(2, 6))) {
                let what = "it dispatches on a tensor's .type(), which torch 2.6 dropped".into();
                let fix = "# In each AT_DISPATCH_..., replace x.type() with x.scalar_type()".into();
                faults.error(Cause::TorchApiRemoved, what, fix, file.place(found.start()));
            }
        }
    }
}
