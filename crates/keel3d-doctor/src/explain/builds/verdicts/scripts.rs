//! Verdicts on a build's shell scripts, and on git.

use super::Verdict;
use crate::finding::Cause::*;

#[rustfmt::skip]
pub(super) const VERDICTS: &[Verdict] = &[
    Verdict {
        wordings: &[r"\$' (/r)? ' : command not found", r"(bash|sh) (\^m|/r) '? : (bad interpreter|no such file)", r"'nvalid command name '"],
        cause: BuildFailed,
        summary: "The script has Windows' line endings",
        fix: &["# Convert it with dos2unix, or clone again with git's core.autocrlf set to false"],
    },
    Verdict {
        wordings: &[
            r"git (clone|submodule update) [\w./:@=+'#-]+ (did not run successfully|check the logs for full)",
            r"failed to download and build '[^']+' [^']{0,200} ('[^']+' [^']{0,100})? fatal : unable to access '",
        ],
        cause: BuildDependencyMissing,
        summary: "git could not fetch the source, so nothing was built",
        fix: &["# Check the address, the network and any proxy. Or take a recursive clone by hand, and install from that folder"],
    },
    Verdict {
        wordings: &[
            // Training scripts run git too, so only pip's own words count for it.
            r"cannot find command 'git'",
            r"(no such file or directory :|unable to execute) '(make|swig|gfortran|pkg-config|which|patchelf)'",
            r"command '(swig|gfortran)' failed : no such",
            r"(:|'|^) n?(make|swig|gfortran|pkg-config|meson|bazel|autoreconf|autoconf|libtoolize|protoc|cythonize|msbuild) '? (: (command)? not found|is not recognized as)",
            r"can't find rust compiler",
            r"unable to find a build program corresponding to 'unix makefiles'",
        ],
        cause: BuildToolMissing,
        summary: "The build runs a program that is not installed",
        fix: &["# Install the program that the error names, from the system or conda-forge. make is in build-essential"],
    },
    Verdict {
        wordings: &[r"error : command '[^']+' failed with exit (code|status) 127"],
        cause: BuildToolMissing,
        summary: "The shell does not find a program that the build runs",
        fix: &["# Install the program that starts the failed command, or point CC, CXX and AR at ones that exist"],
    },
    Verdict {
        wordings: &[r"(make|build|compile\w*|develop)\.sh : (permission denied|\d+ : ([\w./]+ : )? (syntax error|bad substitution|source : not found|\[\[ : not found))"],
        cause: BuildFailed,
        summary: "The build's script cannot be run in that way",
        fix: &["# Run it with bash, and not with sh or by its name alone. Or allow that with chmod +x"],
    },
    Verdict {
        wordings: &[
            r"into submodule path '[^']+' failed",
            r"no url found for submodule path",
            r"the unauthenticated git protocol on port 9418",
            r"fetched in submodule path '[^']+', but it did not contain",
        ],
        cause: BuildDependencyMissing,
        summary: "git could not fetch a submodule",
        fix: &[
            "# In .gitmodules, write https:// for git@ or git://, or mend the address. Then: git submodule sync && git submodule update --init --recursive",
            "# Or clone that repository by hand into the submodule's folder",
        ],
    },
    Verdict {
        wordings: &[r"can't open file '([^']*/)?setup\.py' : \[errno 2\]", r"(can't|cannot) open [\w./]*(make|build|compile)\w*\.sh", r"sh : [\w./]*(make|build|compile)\w*\.sh : no such file"],
        cause: BuildDependencyMissing,
        summary: "The build's script is not in this folder",
        fix: &["# Change to the folder that holds it. If that is empty, in the checkout: git submodule update --init --recursive"],
    },
    Verdict {
        wordings: &[r"(make|build|compile|install|setup)\w*\.sh : [^:]{1,12} : (\w+\.sh :)? cd : ([^:]+ : no such file|can't cd to)"],
        cause: BuildDependencyMissing,
        summary: "The build's script goes to a folder that is not there",
        fix: &[
            "# Run it from the folder, or in the Docker image, that it was written for. Or clone what belongs there, and mend that path",
            "# If it is a submodule, in the checkout: git submodule update --init --recursive",
        ],
    },
];
