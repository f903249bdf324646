//! Errors of the shell that a build runs in: a program that is not found, or that was killed.

use super::patterns::Sign;
use super::reading;
use crate::explain::Reading;
use crate::explain::clues::{Clues, Hit};
use crate::finding::Cause::*;

/// Every script runs these programs, so they count only in one that builds.
fn of_common_program(clues: &Clues, hit: &Hit) -> Option<Reading> {
    let compilers_and_tools = ["nvcc", "gcc", "g++", "c++", "cmake", "ninja"];
    // These have readings of their own.
    if compilers_and_tools.iter().any(|name| hit.text.contains(name)) {
        return None;
    }
    let nearby = format!("{}{}{}", hit.just_before(200), hit.text, hit.just_after(200));
    let scripts = [
        "make.sh",
        "build.sh",
        "compile.sh",
        "compile_",
        "install.sh",
        "develop.sh",
        "setup.sh",
        "setup.py",
        "build.py",
    ];
    let is_in_script = scripts.iter().chain(&["make:", "make[", "build.bat"]).any(|mark| nearby.contains(mark));
    if !is_in_script && !clues.is_in_build() {
        return None;
    }
    let fix: &[_] = match () {
        _ if hit.text.contains("python") || hit.text.starts_with("pip") => &[
            "# Activate the environment, and run it without sudo, which resets PATH. If the system has only python3, write",
            "# python3 in the script, or install python-is-python3",
        ],
        _ if hit.text.contains("isnotrecognized") => {
            &["# Install it and put it on PATH. A script for Unix needs WSL or Git Bash: or run its commands by hand"]
        }
        _ => &["# Install the program that the error names, from the system or conda-forge, and put it on PATH"],
    };
    let reading = reading(&[BuildToolMissing], hit).summary("The build's script runs a program that is not found");
    Some(reading.fix(fix.iter().copied()))
}

/// The shell says only "Killed", so it counts where a build had started and not ended.
fn of_killed(hit: &Hit) -> Option<Reading> {
    let starts = [
        "buildingextensionmodule",
        "settingupcuda",
        "settinguppytorchplugin",
        "pytorchextensionsroot",
        "max_jobs",
        "runningbuild_ext",
        "buildingwheel",
        "runningsetup.py",
        "buildingcudaobject",
        "buildingcxxobject",
        "-dtorch_extension_name",
        "-gencode",
        ".o]",
    ];
    let ends =
        ["loadingextensionmodule", "setupsuccessfully", "...done", "successfully", "builttarget", "it/s", "epoch"];
    let last = |marks: &[&str]| marks.iter().filter_map(|mark| hit.just_before(400).rfind(mark)).max();
    (hit.as_written == "Killed" && last(&starts) > last(&ends))
        .then(|| reading(&[BuildOutOfMemory], hit).summary("The build was killed, most likely for want of memory"))
}

pub(super) fn readings(clues: &Clues) -> impl Iterator<Item = Reading> {
    let missing = clues.signs(Sign::NoCommonProgram).iter().filter_map(|hit| of_common_program(clues, hit));
    missing.chain(clues.signs(Sign::Killed).iter().filter_map(of_killed))
}
