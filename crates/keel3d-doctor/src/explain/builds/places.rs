//! Reads an error of unknown wording by where it lies. The headers of the compiler, the toolkit and torch are sound, so a
//! first error in them speaks of the tools.

use super::errors::Error;
use super::patterns::Sign;
use super::sources::{ONE_CUB, of_standard};
use super::{FOLLOWS, guess, reading};
use crate::explain::Reading;
use crate::explain::circumstances::Circumstances;
use crate::explain::clues::{Clues, Hit};
use crate::finding::Cause::*;
use crate::known::compilers::{self, gcc_of_header};

fn in_standard_library(known: &Circumstances, hit: &Hit, gcc: u32) -> Reading {
    let accepted = known.newest_gcc();
    // torch needs more than GCC 5 can give, and a toolkit is slow to follow a new GCC.
    let other = if gcc <= 5 { accepted.unwrap_or(7).min(9) } else { accepted.unwrap_or(gcc).min(gcc - 1) };
    reading(&[HostCompilerUnsupported], hit)
        .summary(format!("The first error is in the headers of GCC {gcc}, so the build most likely needs another GCC"))
        .evidence([FOLLOWS])
        .fix(compilers::use_gcc(other))
}

fn in_torch(known: &Circumstances, hit: &Hit) -> Reading {
    let nearby = format!("{}{}", hit.just_before(300), hit.just_after(300));
    // These are designated initialisers, and those of bit fields.
    let is_of_cxx20 = ["return{.", "datamemberinitializerisnotallowed"].iter().any(|mark| nearby.contains(mark));
    if is_of_cxx20 && known.clues.signs(Sign::Standard).iter().all(|flag| !flag.text.contains("++2")) {
        return of_standard(hit, 20);
    }
    let is_of_cxx17 = ["ifconstexpr", "_v<", "std::optional", "std::nullopt"].iter().any(|mark| nearby.contains(mark));
    // torch asks for C++14 itself up to 2.0, so the flag alone says nothing.
    let is_another_asked = known.clues.signs(Sign::Standard).iter().all(|flag| !flag.text.ends_with(['1', '4']));
    if is_of_cxx17 && !(known.clues.shows(Sign::Standard) && is_another_asked) {
        return of_standard(hit, 17);
    }
    let summary = "The first error is in torch's own headers, so the compiler or the toolkit does not suit this torch";
    let message = hit.just_after(100);
    let is_about_toolkit = ["cusparse", "cublas", "cusolver", "cudnn"].iter().any(|name| message.contains(name));
    of_tools(hit, is_about_toolkit || known.clashing_cudas().is_some())
        .summary(summary)
        .fix(["# Or keep those, and upgrade or downgrade torch: take the older or newer torch of their time"])
}

fn of_tools(hit: &Hit, is_toolkit_likelier: bool) -> Reading {
    let mut causes = [HostCompilerUnsupported, CudaVersionMismatch];
    causes.rotate_left(is_toolkit_likelier.into());
    reading(&causes, hit).evidence([FOLLOWS]).fix([
        "# Point CUDA_HOME at the toolkit of torch.version.cuda. Set CC and CXX to a GCC of that time: g++-7 for CUDA 10,",
        "# g++-9 for 11, or g++-11 for 12 and 13. On Windows, take Visual Studio 2019's MSVC 14.29 up to CUDA 12.3",
    ])
}

fn of_crash(hit: &Hit) -> Reading {
    of_tools(hit, false).summary("The compiler itself crashed, so the build needs another release of it")
}

/// For a log whose start was cut off, with the error.
pub(super) fn of_bug_report(clues: &Clues) -> Option<Reading> {
    let fix = "# A compiler that runs out of memory ends so too. Rule that out first, with MAX_JOBS=1";
    Some(of_crash(clues.signs(Sign::BugReport).first()?).fix([fix]))
}

/// In a code page of two bytes, the end of a UTF-8 comment swallows the line after it.
fn of_code_page(known: &Circumstances, error: &Hit) -> Option<Reading> {
    let is_misread = known.clues.shows(Sign::CodePage) || !error.just_after(30).is_ascii();
    let is_of_lost_line = ["c2001:", "c2143:", "c4430:", "c1075:"].iter().any(|number| error.text.ends_with(number));
    (is_misread && is_of_lost_line).then(|| {
        reading(&[BuildFailed], error)
            .summary("MSVC most likely misreads a UTF-8 source in the system's code page")
            .fix(["# In the prompt: set CL=/utf-8"])
    })
}

/// Whether a line of a C++ source led there through pybind11's templates. Under nvcc, those fail for other reasons too.
fn is_of_binding(error: &Hit) -> bool {
    let Some((trail, place)) = error.just_before(700).rsplit_once("requiredfromhere") else { return false };
    let is_from_source = trail.trim_end_matches(|c: char| c.is_ascii_digit() || c == ':').ends_with(".cpp");
    let is_in = |folder| place.contains(folder) || error.text.contains(folder);
    let is_in_template = is_in("pybind11/") || is_in("include/c++/") && trail.contains("pybind11");
    is_from_source && is_in_template && !place.contains("error:") && !error.text.contains("internalcompiler")
}

pub(super) fn of_error(known: &Circumstances, first: Error) -> Option<Reading> {
    let error = first.hit;
    if first.is_compiler_check() {
        return Some(
            guess(&[HostCompilerUnsupported, ToolkitIncomplete], error)
                .summary("A compiler that CMake found cannot build its test program")
                .fix([
                    "# Set CC and CXX to a GCC that works and that the toolkit accepts, and CUDACXX or CMAKE_CUDA_COMPILER to",
                    "# the toolkit's own bin/nvcc, not a link or an older one in /usr/bin. Then configure it in a new build folder",
                    "# On Windows, take a Visual Studio (MSVC) that the toolkit accepts, and install the toolkit after it",
                ]),
        );
    }
    if is_of_binding(error) {
        return Some(
            guess(&[BuildFailed, HostCompilerUnsupported], error)
                .summary("pybind11 cannot bind a function or a constructor as the source asks")
                .fix([
                    "# Edit the line that is marked \"required from here\": py::init must list the constructor's own arguments,",
                    "# and a function may take tensors and numbers, but no raw pointer or cudaStream_t",
                ]),
        );
    }
    let at_error =
        |sign| known.clues.signs(sign).iter().find(|hit| (hit.at..hit.at + hit.text.len()).contains(&error.at));
    if let Some(hit) = at_error(Sign::InStandardLibrary) {
        return Some(in_standard_library(known, error, gcc_of_header(&hit.text)?));
    }
    if at_error(Sign::InMsvc).is_some() {
        let summary = "The first error is in MSVC's own headers, so the build most likely needs another MSVC";
        return Some(
            reading(&[HostCompilerUnsupported], error).summary(summary).evidence([FOLLOWS]).fix(compilers::OLDER_MSVC),
        );
    }
    if at_error(Sign::InApplesSdk).is_some() {
        let summary = "The first error is in the headers of Apple's SDK, which most likely do not suit this compiler";
        return Some(reading(&[HostCompilerUnsupported], error).summary(summary).evidence([FOLLOWS]).fix([
            "# Update Xcode's command line tools (xcode-select --install), and build with CC=clang CXX=clang++ and not conda's,",
            "# with MACOSX_DEPLOYMENT_TARGET set to this macOS, and with no other include folder on CPATH",
        ]));
    }
    if at_error(Sign::InSystem).is_some() {
        let summary = "The first error is in the system's own headers, which are most likely too new for the toolkit";
        return Some(
            of_tools(error, false).summary(summary).fix(["# Or take a newer toolkit, and a torch of its CUDA"]),
        );
    }
    if let Some(hit) = at_error(Sign::InToolkit) {
        let summary = "The first error is in the toolkit's own headers, so they do not suit this nvcc or compiler";
        let mixed = "# Take the headers of any other toolkit off CPATH, and out of the environment's include folder";
        return Some(of_tools(error, !hit.text.contains("crt/")).summary(summary).fix([mixed]));
    }
    if at_error(Sign::InCub).is_some() {
        let summary = "The first error is in CUB's or Thrust's headers, which most likely are not the toolkit's own";
        return Some(reading(&[CudaVersionMismatch], error).summary(summary).evidence([FOLLOWS]).fix([ONE_CUB]));
    }
    // Their macros expand to the project's own code.
    let is_macro = |hit: &&Hit| ["dispatch.h", "exception.h"].iter().any(|file| hit.text.contains(file));
    if at_error(Sign::InTorch).is_some_and(|hit| !is_macro(&hit)) {
        return Some(in_torch(known, error));
    }
    if error.text.contains("internalcompilererror") || error.text.ends_with("c1001:") || error.text == "errorlnk1000" {
        return Some(of_crash(error));
    }
    of_code_page(known, error)
}
