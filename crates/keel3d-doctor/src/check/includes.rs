//! Headers that a build includes, and would not find.

use std::env::consts::ARCH;
use std::path::PathBuf;

use super::builds::{Build, named_folders};
use super::faults::Faults;
use super::sources::Review;
use super::tree::{self, Submodule};
use super::units::Units;
use crate::binary::file_name;
use crate::facts::{listing, toolkit};
use crate::finding::{Cause, Severity};
use crate::known::headers::{self, Provider};
use crate::known::system;
use crate::shell;

impl Review<'_> {
    /// Where the compiler looks for headers outside the checkout.
    fn include_path(&self, build: &Build) -> Vec<PathBuf> {
        let named = named_folders(&build.flags).map(PathBuf::from);
        let listed = toolkit::include_path().chain(named.filter(|folder| folder.is_absolute()));
        let usual =
            ["/usr/include", &format!("/usr/include/{ARCH}-linux-gnu"), "/usr/local/include"].map(PathBuf::from);
        listed.chain(usual).chain([self.case.env.python.prefix.join("include")]).collect()
    }

    /// The folder that has the header: one of those, or else a library's own in one, such as `eigen3`.
    fn folder_with(&self, build: &Build, header: &str) -> Option<PathBuf> {
        let searched = self.include_path(build);
        let inner = searched.iter().flat_map(|folder| listing(folder));
        searched.iter().cloned().chain(inner).find(|folder| folder.join(header).is_file())
    }

    /// An empty submodule in which the build looks for headers.
    fn unfetched(&self, build: &Build) -> Option<&Submodule> {
        build.include_folders.iter().find_map(|folder| self.tree.empty_submodule_at(folder))
    }

    fn of_library(&self, build: &Build, header: &str, (debian, conda): (&str, &str), place: &str, faults: &mut Faults) {
        let tree = self.tree;
        let mut add =
            |severity, what, fix| faults.add((severity, Cause::BuildDependencyMissing), what, fix, place.into());
        if let Some(folder) = self.folder_with(build, header) {
            let recipe = tree.text(&build.recipe);
            let may_be_named = [&file_name(&folder), "pkg-config", "pkgconfig"].iter().any(|it| recipe.contains(it));
            if !may_be_named && !self.include_path(build).contains(&folder) {
                let what = format!("it includes headers of {conda}, and does not look in {}", folder.display());
                add(Severity::Warning, what, vec![shell::put_first("CPATH", &folder)]);
            }
        } else if let Some(submodule) = self.unfetched(build) {
            faults.empty_submodule(tree, submodule, place.into());
        } else {
            let is_its_place = |it: &&String| it.to_ascii_lowercase().contains(conda) && !tree.path(it).exists();
            let own = build.include_folders.iter().find(is_its_place);
            let own =
                own.map(|folder| format!("# Put it in {folder}, where the build looks, as the README may say. Or:"));
            let what = format!("it includes headers of {conda}, which are not found");
            add(Severity::Error, what, own.into_iter().chain(system::install(debian, conda)).collect());
        }
    }

    /// torch runs ninja in another folder, from where a relative one leads nowhere.
    pub fn of_relative_folders(&self, build: &Build, units: &Units, faults: &mut Faults) {
        let (tree, recipe) = (self.tree, self.tree.text(&build.recipe));
        // The reader does not follow what makes a path absolute.
        let excuses = ["abspath", "realpath", "resolve(", "absolute(", "getcwd", "cwd(", "use_ninja"];
        let uses_ninja = recipe.contains("BuildExtension") && self.case.env.has_program("ninja");
        if build.is_at_first_use() || !uses_ninja || excuses.iter().any(|excuse| recipe.contains(excuse)) {
            return;
        }
        let named = named_folders(&build.flags);
        let relative: Vec<_> = named.filter(|it| !it.starts_with('/')).map(|it| tree::join(&build.home, it)).collect();
        for file in &units.files {
            let beside = tree::parent(&file.path).to_string();
            for (line, header) in file.includes.iter().filter_map(|(line, header)| Some(((*line)?, header))) {
                let folders = [&beside].into_iter().chain(&build.include_folders);
                let holders: Vec<_> = folders.filter(|it| tree.path(&tree::join(it, header)).is_file()).collect();
                if !holders.is_empty() && holders.iter().all(|it| **it != beside && relative.contains(it)) {
                    let what = "it names a folder of headers by a relative path, and ninja runs in another".into();
                    let fix = format!("# In {}, put each of include_dirs and -I through os.path.abspath", build.recipe);
                    faults.error(Cause::BuildDependencyMissing, what, fix, format!("{}:{line}", file.path));
                }
            }
        }
    }

    pub fn of_headers(&self, build: &Build, units: &Units, faults: &mut Faults) {
        let (tree, env) = (self.tree, self.case.env);
        let torch = env.torch.as_ref().map(|torch| torch.folder.join("include")).filter(|folder| folder.is_dir());
        for (header, place) in &units.foreign {
            let ending = format!("/{header}");
            let is_vendored = || tree.files.iter().any(|file| file.ends_with(&ending));
            match (headers::of_header(header), &torch) {
                (Some(Provider::Torch), Some(torch)) => {
                    let is_there =
                        ["", "torch/csrc/api/include", "TH", "THC"].map(|it| torch.join(it).join(header).is_file());
                    if !is_there.contains(&true) && !is_vendored() {
                        let fix = match header.starts_with("TH") {
                            true => format!("# Replace #include <{header}> with <ATen/cuda/CUDAContext.h>"),
                            false => format!("# Replace #include <{header}>, or take a torch that has it"),
                        };
                        let what = format!("it includes {header}, which this torch does not have");
                        faults.error(Cause::TorchApiRemoved, what, fix, place.clone());
                    }
                }
                (Some(Provider::OlderToolkit(gone, edit)), _) if self.toolkit() >= Some(gone) && !is_vendored() => {
                    let what = format!("it includes {header}, which CUDA {gone} dropped");
                    faults.error(Cause::TorchApiRemoved, what, format!("# Drop that include: {edit}"), place.clone());
                }
                // Each Python has its own, in a place that setuptools knows.
                (Some(Provider::System(..)), _) if header.eq_ignore_ascii_case("python.h") || header == "omp.h" => {}
                (Some(Provider::System(debian, conda)), _) if !is_vendored() => {
                    self.of_library(build, header, (debian, conda), place, faults);
                }
                // Only a library's own headers have a folder in their name.
                (None, _) if header.contains('/') && !is_vendored() && self.folder_with(build, header).is_none() => {
                    let beside = tree.empty_submodule_at(&tree::join(tree::parent(place), header));
                    if let Some(submodule) = beside.or_else(|| self.unfetched(build)) {
                        faults.empty_submodule(tree, submodule, place.clone());
                    }
                }
                _ => {}
            }
        }
    }
}
