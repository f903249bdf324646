//! What can be said of a failed build whose error no wording fits.

use super::errors::{self, Error, Tool};
use super::patterns::Sign;
use super::{guess, kinds, owners, package, places, sources, tools};
use crate::explain::circumstances::Circumstances;
use crate::explain::clues::Hit;
use crate::explain::{Rank, Reading, advice};
use crate::finding::Cause::*;
use crate::known::extensions::Extension;
use crate::known::owners::is_installed;
use crate::known::remedies;

const AS_IT_WAS_WRITTEN: [&str; 2] = [
    "# Update to the project's latest commit or release, with its submodules: git submodule update --init --recursive",
    "# Or build it with the versions of torch, CUDA and GCC that its README names, in a clean checkout",
];

fn failed(known: &Circumstances, hit: &Hit, how: &str) -> Reading {
    let package = package(known.clues, hit.at);
    let summary = package.map_or("A build failed".into(), |package| format!("The build of {package} failed"));
    Reading::new(Rank::Unexplained, BuildFailed, hit).summary(format!("{summary}, {how}"))
}

/// The edit that most often mends a compiler's error of this sort.
fn edit_for(error: Error) -> String {
    let message = error.message();
    let name = error.names().into_iter().next().unwrap_or("that name".into());
    let file = sources::file_in_words(error.hit);
    let says = |words: &[&str]| words.iter().any(|words| message.contains(words));
    match () {
        _ if is_installed(&error.place()) => {
            "# That header is an installed library's. Take another release of that library".into()
        }
        _ if says(&["#error"]) => {
            "# The source stops the build on purpose. Meet the condition of the #if above that line, or remove the -D that trips it".into()
        }
        _ if says(&[
            "isundefined",
            "notdeclared",
            "undeclared",
            "notbeendeclared",
            "doesnotname",
            "c2065:",
            "c3861:",
        ]) =>
        {
            format!("# Declare or define {name} before its use, or #include its header. An #if or a build option may leave it out")
        }
        _ if says(&[
            "conver",
            "nomatch",
            "noinstance",
            "nosuitable",
            "incompatible",
            "toofew",
            "toomany",
            "c2664:",
        ]) =>
        {
            format!("# In {file}, edit the call to match the declaration, most often with a cast or an explicit type")
        }
        _ => format!("# Edit that line of {file}"),
    }
}

fn of_reference(error: Error) -> Option<Reading> {
    let starts = ["undefinedreference", "undefinedsymbols", "errorlnk2001", "errorlnk2019", "errorlnk1120"];
    starts.iter().any(|start| error.hit.text.starts_with(start)).then(|| {
        owners::of_reference(error).unwrap_or_else(|| {
            guess(&[BuildFailed], error.hit)
                .summary("The build calls a function that none of its sources or libraries defines")
                .fix([
                    "# Add its source to `sources`, or its library to `libraries` or target_link_libraries. If it is there, make the",
                    "# declaration match the definition's signature, const and extern \"C\" included, and build it afresh",
                    "# A static constexpr member needs a definition of its own before -std=c++17",
                ])
        })
    })
}

/// nvcc does not say which, and its source line had no name of a known owner.
fn of_unknown_scope(error: Error) -> Option<Reading> {
    (error.message().contains("namefollowedby'::'") && !is_installed(&error.place())).then(|| {
        guess(&[SourceMissingInclude, TorchApiRemoved], error.hit)
            .summary("The source uses a namespace or class that none of its headers declares")
            .fix([format!("# In {}, #include the header of the name before the ::", sources::file_in_words(error.hit))])
            .fix(["# If it is torch's, this torch may have moved or dropped it"])
    })
}

pub(super) fn of_error(known: &Circumstances, error: Error) -> Reading {
    // A vague first error is often followed by one that names what it is about.
    let by_later = || errors::placed(known.clues).take(4).find_map(owners::of_names);
    let by_names = || match error.tool {
        Tool::Compiler => owners::of_names(error)
            .or_else(|| owners::of_source_line(error))
            .or_else(by_later)
            .or_else(|| of_unknown_scope(error)),
        _ => of_reference(error),
    };
    let read = places::of_error(known, error).or_else(|| kinds::of_error(error));
    read.or_else(|| owners::of_header(error)).or_else(by_names).unwrap_or_else(|| {
        let is_msvcs = error.tool == Tool::Compiler && error.hit.text.contains("errorc")
            || error.hit.just_before(300).contains("microsoftvisualstudio");
        let for_gcc = "# If it was written for GCC, take a fork for Windows, or build it on Linux or in WSL";
        failed(known, error.hit, "with an error that keel3d does not know")
            .evidence([format!("The first error is \"{}\"", error.hit.line)])
            .evidence(["Those after it may only follow from it"])
            .fix((error.tool == Tool::Compiler).then(|| edit_for(error)))
            .fix(AS_IT_WAS_WRITTEN)
            .fix(is_msvcs.then_some(for_gcc))
            .fix(advice::fix(BuildFailed, &known.installer, None))
    })
}

/// Before pip compiles anything, it installs what a build requires, and runs `setup.py` to ask for more.
fn of_early_step(known: &Circumstances, hit: &Hit) -> Option<Reading> {
    let step = known.clues.signs(Sign::EarlyStep).first()?;
    if step.text.contains("dependencies") {
        let reading = guess(&[BuildDependencyMissing], step);
        return Some(reading.summary("pip could not install a package that the build requires").fix([
            "# Check the network, and that the index has it for this Python and system. Or install what pyproject.toml",
            "# lists under [build-system] yourself, in releases that there are",
            remedies::WITHOUT_ISOLATION,
        ]));
    }
    Extension::of_module(&package(known.clues, hit.at)?)?;
    let reading = guess(&[BuildIsolationHidesTorch, ToolkitMissing], step);
    Some(reading.summary("setup.py failed before it compiled anything, most likely as it imported torch"))
}

/// For a log that says only that the build failed.
pub(super) fn of_failure(known: &Circumstances, hit: &Hit) -> Reading {
    let read = places::of_bug_report(known.clues).or_else(|| tools::of_other_compiler(known.clues));
    read.or_else(|| of_early_step(known, hit)).unwrap_or_else(|| {
        failed(known, hit, "and the log does not hold the error itself")
            .quoting_line(hit)
            .fix(["# Most such builds have a toolkit (CUDA_HOME) of another CUDA than torch's, or a GCC or MSVC that it refuses,",
                "# or no g++ at all (build-essential), or too little memory for their jobs"])
            .fix((package(known.clues, hit.at).as_deref() == Some("nvdiffrast_plugin_gl")).then_some(
                "# This one needs EGL's headers too (libegl1-mesa-dev). dr.RasterizeCudaContext() does without it",
            ))
            .fix(AS_IT_WAS_WRITTEN)
            .fix(advice::fix(BuildFailed, &known.installer, None))
    })
}
