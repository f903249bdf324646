//! The remedy that is next most likely to work, where a fix has named only the best.

use super::sources::PORTED;
use crate::explain::Reading;
use crate::finding::Cause::{self, *};

/// A cause, words that its fix must have, words that show the remedy to be there already, and the remedy.
#[rustfmt::skip]
const ALTERNATIVES: &[(Cause, &str, &str, &str)] = &[
    (ToolkitMissing, "Install the toolkit of", " PATH",
        "# Put that bin on PATH, and mend any path to nvcc in the build's script. In Docker, take a devel image, not a runtime one"),
    (CudaVersionMismatch, "CUDA_HOME", " PATH",
        "# Put that toolkit's bin first on PATH too: `nvcc --version` must show it, and /usr/bin/nvcc is often an older one"),
    (ToolkitArchUnsupported, "GPU", "-gencode", "# setup.py, CMakeLists.txt or a script may name GPUs itself, in -gencode, -arch or CUDA_ARCH_BIN: edit those too"),
    (HostCompilerUnsupported, "export CC=gcc-", "-ccbin", "# A script that runs nvcc itself must pass it that g++ with -ccbin"),
    (TorchApiRemoved, "", "fork", PORTED),
    (TorchApiRemoved, "", "grade", "# Or upgrade or downgrade torch and CUDA to the versions that its README names"),
    (CxxStandardTooOld, "-std=", "downgrade", "# If the build does ask for that standard, upgrade GCC. Or downgrade torch: up to 2.0 it needs only C++14"),
    (SourceMissingInclude, "", "latest", "# Or update to the project's latest commit, which may have mended it"),
];

pub(in crate::explain) fn add(reading: &mut Reading) {
    let finding = &mut reading.finding;
    let is_of_a_build =
        reading.rank.is_of_a_build() || matches!(finding.cause, ToolkitMissing | ToolkitArchUnsupported);
    for (cause, with, without, remedy) in ALTERNATIVES {
        let has = |words: &str| finding.fix.iter().any(|line| line.contains(words));
        if is_of_a_build && *cause == finding.cause && has(with) && !has(without) {
            finding.fix.push(remedy.to_string());
        }
    }
}
