//! Verdicts on files that a build does not find, or may not read or write.

use super::Verdict;
use crate::finding::Cause::*;

#[rustfmt::skip]
pub(super) const VERDICTS: &[Verdict] = &[
    Verdict {
        wordings: &[
            r"(fatal|catastrophic) error : ([^:]+ : (no space left on device|disk quota exceeded)|error writing to)",
            r"final (link|close) failed : (no space left|disk quota)",
        ],
        cause: BuildFailed,
        summary: "The disk filled up during the build",
        fix: &["# Free some space, or set TMPDIR to a folder on a disk that has some: nvcc and pip write there"],
    },
    Verdict {
        wordings: &[
            r"neither 'setup\.py' nor 'pyproject\.toml' found",
            r"neither 'pyproject\.toml' nor 'setup\.py' are present in the directory",
            r"is not installable \. file 'setup\.py' not found",
            r"it looks like a path \. (file '[^']+'|the path) does not exist",
            r"is not a valid editable requirement",
        ],
        cause: BuildDependencyMissing,
        summary: "The folder to install has no setup.py, as that of a submodule that was never fetched",
        fix: &["# Check the path, from the checkout's root. If the folder is empty or absent, in the checkout: git submodule update --init --recursive"],
    },
    Verdict {
        wordings: &[
            r"(g\+\+|c\+\+|gcc|cc1|cc1plus) : (fatal)? error : [^:]+\.(c|cc|cpp|cxx|cu) : (no such file|[^\x00-\x7f])",
            r"error c1083 : cannot open source file",
            r"ninja : error : '[^']+', needed by '",
            r"\.pyx' doesn't match any files",
            r"does not (appear to)? contain (a)? cmakelists\.txt",
            r"add_subdirectory given source '[^']+' which is not an existing",
            r"\(add_(library|executable)\) : cannot find source file",
        ],
        cause: BuildDependencyMissing,
        summary: "A source file of the build is not there",
        fix: &[
            "# Build it in setup.py's own folder, in a git clone and not a zip: git submodule update --init --recursive",
            "# If the file is to be made from a .pyx, install Cython first",
        ],
    },
    Verdict {
        wordings: &[
            r"error : can't create or remove files in install directory",
            r"error : could not (create|delete) '[^']+' : (permission denied|access is denied|read-only file system)",
            r"ld : cannot open output file [^:]+ : permission denied",
            r"sh : \d+ : cannot create [^:]+\.o[\w.]* : permission denied",
            r"ninja : error : (stat|mkdir|writefile|opening [a-z]+ log) [^:]{0,200} : permission denied",
        ],
        cause: BuildFailed,
        summary: "The build may not write where it installs",
        fix: &["# Install into an environment of your own, without sudo. If an earlier build ran as root, take back its files with chown", "# For the system's Python, pass --user. For a build at first use, set TORCH_EXTENSIONS_DIR to a new folder"],
    },
    Verdict {
        wordings: &[r"error : could not create '[^']+\.(so|pyd)' : no such file"],
        cause: BuildFailed,
        summary: "The folder that the built module belongs in is not there",
        fix: &["# Run the build in setup.py's own folder, and create the package's folder that the error names"],
    },
    Verdict {
        wordings: &[r"fatal error : [^:]+\.o : (operation not (supported|permitted)|input/output error|read-only file system|permission denied)"],
        cause: BuildFailed,
        summary: "The compiler cannot write its objects on this file system",
        fix: &["# Copy the checkout to a local disk, in a folder of your own, and build it there"],
    },
    Verdict {
        wordings: &[r"fatal error : [\w./+-]+\.(h|hpp|cuh) : permission denied"],
        cause: BuildFailed,
        summary: "The compiler may not read a folder of headers",
        fix: &["# Have the owner of the folder that the error names allow that, with chmod -R a+rX. Or take it off the include path"],
    },
    Verdict {
        wordings: &[r"permission denied : '[^']*torch_extensions"],
        cause: BuildFailed,
        summary: "torch may not write where it builds extensions at first use",
        fix: &["# Set TORCH_EXTENSIONS_DIR to a folder of your own"],
    },
];
