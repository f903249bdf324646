//! Kinds of exception that `setup.py`, setuptools and torch's build helper end in. A message starts with its last frame.

use super::Verdict;
use crate::finding::Cause::*;
use crate::known::remedies;

#[rustfmt::skip]
pub(super) const KINDS: &[Verdict] = &[
    Verdict {
        wordings: &[r"file_baton\.py", r"torch_extensions/[^']*/lock'"],
        cause: StaleBuild,
        summary: "The build waits for, or has lost, the lock of another build in torch's cache",
        fix: &[
            "# If no other build is running, delete the file `lock` in this extension's folder under ~/.cache/torch_extensions",
            "# Or set TORCH_EXTENSIONS_DIR to a new folder, and let one process build it before several start",
        ],
    },
    Verdict {
        wordings: &[
            r"\[winerror 2\]",
            r"(subprocess\.py|check_call|check_output|popen) .* no such file or directory",
            // Python 2 names a file that it cannot open, but not a program.
            r"error : \[errno 2\] no such file or directory ([^:]|$)",
        ],
        cause: BuildToolMissing,
        summary: "The build cannot start a program, such as cmake, ninja or cl.exe",
        fix: &["# Install the program that the traceback runs, and put it on PATH. On Windows, build in Visual Studio's x64 Native Tools prompt"],
    },
    Verdict {
        wordings: &[
            r"torch\.version\.cuda .* (nonetype|assertionerror|expected string)",
            r"_regex\.search\(version\) .* typeerror : expected string",
        ],
        cause: TorchCpuOnly,
        summary: "setup.py asks for the CUDA of a torch that was built without it",
        fix: &[],
    },
    Verdict {
        wordings: &[
            r"(cuda_home|cuda_path|cuda_dir|cudahome|nvcc) .* (nonetype|assertionerror)",
            r"(error|exception) : .{0,60} (cuda_home|cuda_path|cudahome|nvcc ([^']|$))",
            r"(error|exception) : cuda (is)? required",
        ],
        cause: ToolkitMissing,
        summary: "setup.py needs the toolkit, and finds none",
        fix: &[],
    },
    Verdict {
        wordings: &[r"(get_device_capability|get_device_properties|current_device|device_count)\( .* (assertion|runtime|index|value)error"],
        cause: DriverNotVisible,
        summary: "setup.py asks torch about the GPU, and it sees none",
        fix: &["# Build it where nvidia-smi lists the GPU. In a Dockerfile, set TORCH_CUDA_ARCH_LIST and FORCE_CUDA=1, or drop that check"],
    },
    Verdict {
        wordings: &[
            r"(error|exception) : (unable to import|please install|this package needs) (py)?torch",
            r"(error|exception) : [^/]{0,60} (without|unable to import|install) (py)?torch (installed|before|first|\.|$)",
            r"(error|exception) : [^/]{0,40} (py)?torch ((is)? not (installed|found)|[\d.,<>=]* but (couldn't|could not) find)",
        ],
        cause: BuildIsolationHidesTorch,
        summary: "setup.py imports torch, which the build's environment lacks",
        fix: &[],
    },
    Verdict {
        wordings: &[r"invalid literal for int\(\) with base 10 : '\d+[af]'"],
        cause: BuildFailed,
        summary: "This torch's build helper cannot read its own list of GPUs, which has a name such as sm_90a",
        fix: &["# Set TORCH_CUDA_ARCH_LIST to the GPU, as in 9.0, so that it does not read that list. Or take a newer torch"],
    },
    Verdict {
        wordings: &[r"unicode(de|en)codeerror"],
        cause: BuildFailed,
        summary: "The build reads text in another encoding than it was written in",
        fix: &[
            "# Set PYTHONUTF8=1, and build it where no path has a letter outside ASCII",
            "# If the text is MSVC's, set VSLANG=1033, or have the decode() in torch's cpp_extension.py take 'utf-8' or 'gbk' and ignore errors",
        ],
    },
    Verdict {
        wordings: &[r"(urlerror|httperror|connectionerror|sslerror|urlopen error|timed out|certificate verify|connection (reset|refused))"],
        cause: BuildDependencyMissing,
        summary: "The build could not download something that it needs",
        fix: &["# Check the network and any proxy or mirror. Or download or install that part by hand first, and build it again"],
    },
    Verdict {
        wordings: &[
            r"(cannot import name '\w+' from|no module named|module) 'torch\.",
            r"'(build|cuda|cpp)extension' (object)? has no attribute",
            r"(_jit_compile|_write_ninja_file\w*|_run_ninja_build|_get_build_directory|_import_module_from_library|load|load_inline|include_paths|library_paths)\(\) (missing|got an|takes)",
        ],
        cause: TorchApiRemoved,
        summary: "setup.py calls torch's build helper as another release of torch had it",
        fix: &["# Upgrade the package to a release for this torch, or take the newer or older torch that its README names"],
    },
    Verdict {
        wordings: &[
            r"module '(configparser|collections|inspect|platform|importlib|pkgutil|ast|sys|time)' has no attribute",
            r"cannot import name '\w+' from '(collections|typing|functools|importlib[\w.]*)'",
            r"(error|exception) : [^/]{0,40} python (version)? [<>=]* \d",
            r"keyerror : '__version__'",
        ],
        cause: PythonAbiMismatch,
        summary: "The package, or one that it pulls in, is not for this Python",
        fix: &[
            "# Make an environment with the Python version that the project's README names, most often an older one such as Python 3.10",
            "# Or take a release of the package for this Python. One that setup.py pulls in can be installed first, with pip",
        ],
    },
    Verdict {
        wordings: &[
            r"is installed but .{0,80} is required",
            r"(versionconflict|distributionnotfound|requires? [\w.-]+ [<>=]=|[\w-] [<>=]= [\d.]+ is required)",
            r"(module '|from '|cannot import ')(numpy|cython|packaging|wheel|importlib_metadata|typing_extensions|pybind11|jaraco|backports|more_itertools)",
            r"assert .{0,80} version .* assertionerror",
        ],
        cause: DependencyVersionMismatch,
        summary: "The build needs a package in another version than is installed",
        fix: &["# Upgrade or downgrade the package that the error names to the version that it asks for, and pass --no-build-isolation"],
    },
    Verdict {
        wordings: &[r"(permission denied|access is denied|read-only file system|operation not permitted|\[winerror (5|32)\])"],
        cause: BuildFailed,
        summary: "The build may not write where it builds or installs",
        fix: &[
            "# Build and install in an environment and a folder of your own, without sudo, or pass --user. Close programs that use the module",
            "# If an earlier build ran as root, take back its files with chown",
        ],
    },
    Verdict {
        wordings: &[r"setuptools-scm was unable to detect"],
        cause: BuildFailed,
        summary: "The build takes its version from git, and the folder is no clone",
        fix: &["# Build it in a git clone with its tags, or set SETUPTOOLS_SCM_PRETEND_VERSION to its version"],
    },
    Verdict {
        wordings: &[r"(no space left|disk quota exceeded)"],
        cause: BuildFailed,
        summary: "The disk filled up during the build",
        fix: &["# Free some space, or set TMPDIR to a folder on a disk that has some"],
    },
    Verdict {
        wordings: &[r"(\[winerror 206\]|file name too long|argument list too long)"],
        cause: BuildFailed,
        summary: "A path or a command of the build is too long",
        fix: &["# Build it in a folder with a short path, and set TMP to one. On Windows, turn on LongPathsEnabled"],
    },
    Verdict {
        wordings: &[
            r"(from|named|module) '(setuptools|distutils|pkg_resources|pip)[.']",
            r"(invalid '?pyproject\.toml|setup command :|invalid ?version|invalidrequirement|invalidspecifier|assertionerror : [\w./:-]+/distutils/)",
            r"'(distribution|build_ext|develop|install|\w*compiler)' object has no attribute",
            r"(/setuptools/|/distutils/|/pkg_resources/) .* (type|attribute|assertion|import)error",
        ],
        cause: SetuptoolsTooNew,
        summary: "The package does not suit this release of setuptools",
        fix: &[
            "# Install an older setuptools, such as 'setuptools<60' or 'setuptools<70', and repeat the install with --no-build-isolation",
            "# If the package is newer than this setuptools, upgrade setuptools, wheel and packaging instead",
        ],
    },
    Verdict {
        wordings: &[r"(no such file or directory|\[winerror 3\]|does(n't| not) exist)"],
        cause: BuildDependencyMissing,
        summary: "setup.py does not find a file that it needs",
        fix: &["# Run it in setup.py's own folder, in a git clone: a source archive may lack files. There: git submodule update --init --recursive"],
    },
    Verdict {
        wordings: &[r"assert len\(sources\) > 0"],
        cause: BuildDependencyMissing,
        summary: "The build finds none of its sources",
        fix: &["# Install it from a git clone, with --editable: a wheel or an archive may lack csrc. There: git submodule update --init --recursive"],
    },
    Verdict {
        wordings: &[r"/imp\.py', line \d+, in find_module"],
        cause: ExtensionNotBuilt,
        summary: "torch was to build the module at first use, and finds no such file",
        fix: &remedies::BUILD_AT_FIRST_USE,
    },
    Verdict {
        wordings: &[r"no module named '(bias_act|upfirdn2d|filtered_lrelu)_plugin'"],
        cause: TorchApiRemoved,
        summary: "StyleGAN's code imports its plugin by name, which works only with an older torch",
        fix: &["# In custom_ops.py, take the module that torch's load() returns, and delete the import_module after it"],
    },
    Verdict {
        wordings: &[r"keyerror : '(nvcc|cxx)'"],
        cause: BuildFailed,
        summary: "setup.py gives torch's build helper flags in a form that it does not take",
        fix: &["# Give extra_compile_args both keys, as in {'cxx': [], 'nvcc': []}"],
    },
    Verdict {
        wordings: &[
            r"(error|exception) : .{0,60} (windows|macos|darwin|platform|operating system) .{0,30} (not|un) (currently|yet)? supported",
            r"(error|exception) : .{0,30} (unsupported|not support|only supports?) (on)? (windows|linux|platform|os)",
            r"module 'os' has no attribute",
        ],
        cause: BuildFailed,
        summary: "The package does not build on this system",
        fix: &["# Build it on Linux, as in WSL or Docker, or take a fork for this system"],
    },
    Verdict {
        wordings: &[r"option --[\w-]+ not recognized"],
        cause: BuildFailed,
        summary: "setup.py was given an option that it lacks",
        fix: &["# Drop that option, or check its spelling against the README of this release. With pip, give no option of setup.py's"],
    },
    Verdict {
        wordings: &[
            r"(error|exception) : [^/]{0,60} (environment|env) var(iable)? [^/]{0,40} (not set|must be set|not defined|missing)",
            r"environ\[ [^\]]+ \] .* keyerror",
        ],
        cause: BuildDependencyMissing,
        summary: "setup.py finds a library by a variable that is not set",
        fix: &["# Install that library, and set the variable that the error names to its folder. Or take a release that has a wheel"],
    },
    Verdict {
        wordings: &[r"importerror : [^/]{0,60} (requires the \w+ (package|module)|please install|is required)"],
        cause: BuildDependencyMissing,
        summary: "setup.py needs a package that the build's environment lacks",
        fix: &["# Install the package that the error names first, and repeat the install with --no-build-isolation"],
    },
    Verdict {
        wordings: &[r"\[errno 17\] file exists"],
        cause: BuildFailed,
        summary: "setup.py makes a folder that is there already, as in an editable build",
        fix: &["# Install it without -e, or give that makedirs exist_ok=True"],
    },
];
