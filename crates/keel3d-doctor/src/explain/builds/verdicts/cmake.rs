//! Verdicts on CMake and ninja.

use super::Verdict;
use crate::finding::Cause::*;

#[rustfmt::skip]
pub(super) const VERDICTS: &[Verdict] = &[
    Verdict {
        wordings: &[
            r"(g\+\+|c\+\+|gcc|clang) : error : [^:]+\.o : (no such file|[^\x00-\x7f])",
            r"ld : cannot find [^:]*/[^:]+\.o : (no such file|[^\x00-\x7f])",
            r"error : no such file or directory : '[^']+\.o'",
            r"/build/temp\.[\w./+-]+\.o : no such file",
            r"error lnk1181 : [^']+ ('[^']+\.o(bj)?'|\.obj)",
        ],
        cause: BuildFailed,
        summary: "Nothing was compiled, so the linker finds no objects",
        fix: &[
            "# If torch/utils/cpp_extension.py was edited to run ['ninja', '--version'], put ['ninja', '-v'] back.",
            "# That edit only hides the compiler's error. Then build it again, and explain the new log.",
            "# BuildExtension.with_options(use_ninja=False) in setup.py shows that error too, and builds where only ninja fails",
            "# Otherwise a script, such as make.sh, went on after a compiler failed, and the cause is earlier in the log",
        ],
    },
    Verdict {
        wordings: &[r"ninja : error : '[^']*(pip-build-env-|/builds-v\d/)[^']*', needed by '"],
        cause: StaleBuild,
        summary: "The build was configured in an environment that the installer made for it, and has since removed",
        fix: &["# Delete CMakeCache.txt in its build folder, and repeat the install with --no-build-isolation"],
    },
    Verdict {
        wordings: &[r"compatibility with cmake < 3\.5 has been removed"],
        cause: BuildFailed,
        summary: "CMake 4 refuses a project that was written for a CMake before 3.5",
        fix: &["export CMAKE_POLICY_VERSION_MINIMUM=3.5"],
    },
    Verdict {
        wordings: &[r"ninja : error : build\.ninja : \d+ : multiple rules generate"],
        cause: BuildFailed,
        summary: "Two sources would be compiled to one object",
        fix: &["# List each source once in setup.py, and rename any .cu file that has the name of a .cpp file beside it"],
    },
    Verdict {
        wordings: &[r"requires the language dialect 'cuda\d\d'", r"cuda_standard is set to invalid value"],
        cause: BuildToolMissing,
        summary: "This CMake is too old for the project",
        fix: &["# Install a newer CMake, as with: pip install --upgrade 'cmake<4'"],
    },
    Verdict {
        wordings: &[r"ninja : error : loading 'build\.ninja'"],
        cause: BuildFailed,
        summary: "ninja does not find the file that was written for it",
        fix: &[
            "# Set TORCH_EXTENSIONS_DIR to a plain folder of your own, and run one build at a time.",
            "# The Python of the Microsoft Store hides its files from other programs: take python.org's or conda's",
        ],
    },
    Verdict {
        wordings: &[
            r"cmake error : the current cmakecache\.txt directory",
            r"cmake error : the source '[^']+' does not match the source",
            r"does not match the generator (platform)? used previously",
        ],
        cause: StaleBuild,
        summary: "CMake's cache is from another folder or generator",
        fix: &["# Delete the CMakeCache.txt that the error names, and build it again"],
    },
    Verdict {
        wordings: &[
            r"cmake error at [^(]+ \(message\) : [^:]{0,200} git submodule (update|init)",
            r"error : [\w.]{0,40} submodule not found \. did you forget to run",
        ],
        cause: BuildDependencyMissing,
        summary: "The build stops because the checkout's submodules were never fetched",
        fix: &["# In a git clone and not a zip: git submodule update --init --recursive"],
    },
    Verdict {
        wordings: &[r"set to notfound \. [^:]* : [\d:]* cuda_cublas_device_library"],
        cause: BuildToolMissing,
        summary: "This CMake looks for cublas_device, which CUDA 10 dropped",
        fix: &["# Install CMake 3.12.2 or later, and configure it afresh"],
    },
    Verdict {
        wordings: &[r"cmake error at [^(]+ \(message\) : (the)? (x?randr|xinerama|xkb|xcursor|xinput|x shape) headers (were)? not found"],
        cause: BuildDependencyMissing,
        summary: "GLFW needs the headers of X11",
        fix: &["# Install xorg-dev, or turn off the project's GUI"],
    },
    Verdict {
        wordings: &[r"(environment variable max_jobs=n\)|as the number of workers \.\.\.) 1\.\d+\.\d"],
        cause: BuildFailed,
        summary: "Nothing was compiled, since ninja was only asked for its version",
        fix: &[
            "# In torch/utils/cpp_extension.py, put ['ninja', '-v'] back for ['ninja', '--version']. That edit only hides the",
            "# compiler's error. Then build it again, and explain the new log",
        ],
    },
    Verdict {
        wordings: &[r"module 'em' has no attribute '", r"unable to find either executable 'empy'"],
        cause: BuildDependencyMissing,
        summary: "ROS's build runs a Python that lacks empy 3",
        fix: &["# Install empy==3.3.4 there, and uninstall any package named em. Or pass -DPYTHON_EXECUTABLE=/usr/bin/python3"],
    },
];
