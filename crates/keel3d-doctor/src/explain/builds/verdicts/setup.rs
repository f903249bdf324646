//! Verdicts on `setup.py`, and the installers that run it.

use super::Verdict;
use crate::finding::Cause::*;

#[rustfmt::skip]
pub(super) const VERDICTS: &[Verdict] = &[
    Verdict {
        wordings: &[r"error : module 'pkgutil' has no attribute 'impimporter'"],
        cause: PythonAbiMismatch,
        summary: "The build runs a setuptools that is too old for Python 3.12 and later",
        fix: &["# Upgrade setuptools. If a pinned release asks for the old one, drop the pin or take Python 3.11 or earlier"],
    },
    Verdict {
        wordings: &[r"version\.parse\(torch\.version\.cuda\) [\^~]* (file '|[^:]{0,60} typeerror :)"],
        cause: TorchCpuOnly,
        summary: "This torch was built without CUDA, so its build helper has no version to compare with nvcc's",
        fix: &[],
    },
    Verdict {
        wordings: &[r"more than one \.egg-info directory found"],
        cause: BuildFailed,
        summary: "setup.py describes several packages, and pip takes only one",
        fix: &["# Run python setup.py install, or split it so that each setup.py calls setup() once"],
    },
    Verdict {
        wordings: &[r"(unsatisfiable|packagesnotfound)error : .{0,300} (pytorch3d|pytorch-(scatter|sparse|cluster)|minkowskiengine|mmcv)"],
        cause: DependencyVersionMismatch,
        summary: "conda has no build of the extension for this Python, torch and CUDA",
        fix: &["# Take the Python and torch that one of its builds names, or look in conda-forge. Or build it from source, with pip"],
    },
    Verdict {
        wordings: &[r"no such option :? --((install|global|build)-option|no-use-pep517)"],
        cause: BuildFailed,
        summary: "This pip no longer passes options to setup.py",
        fix: &[
            "# In a clone of the source, give them to `setup.py bdist_wheel`, and install the wheel that it leaves in dist",
            "# Or take an older pip, 'pip<23.1'. For --no-use-pep517, pass --no-build-isolation",
        ],
    },
    Verdict {
        wordings: &[r"no module named 'numpy\.distutils'"],
        cause: BuildDependencyMissing,
        summary: "setup.py needs numpy.distutils, which NumPy lacks from Python 3.12",
        fix: &["# Build it with Python 3.11 or earlier, numpy<2 and setuptools<60"],
    },
    Verdict {
        wordings: &[r"blas not found from numpy\.distutils"],
        cause: BuildDependencyMissing,
        summary: "The build finds no BLAS",
        fix: &["# Install libopenblas-dev, or openblas from conda-forge, and pass setup.py --blas=openblas"],
    },
    Verdict {
        wordings: &[r"invalidversion : invalid version : '[\d.]+\+'"],
        cause: SetuptoolsTooNew,
        summary: "setup.py takes its version from git, got nothing, and setuptools refuses the rest",
        fix: &["# Build it in a git clone that belongs to you, with git installed, or write a plain version in setup.py"],
    },
    Verdict {
        wordings: &[
            r"-packages/(cumm|spconv)/(__init__|build)\.py', line \d+, in <module> [\d:]* pccm\.builder\.build_pybind",
            r"failed : (\[code=\d+\])? [\w./:-]+-packages/(cumm|spconv)/build/",
        ],
        cause: JitBuildTriggered,
        summary: "spconv takes its installed wheel for a checkout, and tries to compile it",
        fix: &[],
    },
    Verdict {
        wordings: &[r"error : kaolin requires pytorch [<>]= [\d.,<>=]* ([^\d.,<>=b]|but found|$)"],
        cause: DependencyVersionMismatch,
        summary: "kaolin's setup.py refuses this release of torch",
        fix: &["# Install a torch in the range that the error names, or take a newer kaolin. IGNORE_TORCH_VER=1 skips the check"],
    },
    Verdict {
        // Unless it goes on with "but couldn't find".
        wordings: &[r"(error|exception) : [\w-]{0,30} requires (py)?torch (version)? (>|<|=|[012]\.) [\d.,<>=]* ([^\d.,<>=b]|b[^u]|but[^c]|$)"],
        cause: DependencyVersionMismatch,
        summary: "setup.py refuses this release of torch",
        fix: &["# Install a torch in the range that the error names, or take a release of the package that was written for this torch"],
    },
    Verdict {
        wordings: &[
            r"multiple top-level (packages|modules) discovered in a flat-layout",
            r"use_2to3 is invalid",
            r"setup command : '(install_requires|extras_require|python_requires|tests_require)' must be",
            r"error : invalid dash-separated key",
            r"(pkg_resources\.extern|setuptools\.extern)\.packaging\.version\.invalidversion",
        ],
        cause: SetuptoolsTooNew,
        summary: "setuptools has become stricter than when this package was written",
        fix: &["# Install 'setuptools<58' and wheel, and repeat the install with --no-build-isolation. Or mend what the error names"],
    },
    Verdict {
        wordings: &[r"setup script specifies an absolute path", r"valueerror : path '[^']+' cannot be absolute"],
        cause: BuildFailed,
        summary: "setup.py names a source by its absolute path, which setuptools refuses",
        fix: &["# In setup.py, make the paths of sources relative to its folder, or delete include_package_data=True"],
    },
    Verdict {
        wordings: &[r"error : unknown file type '\.cu'", r"don't know how to compile [\w./:-]+\.cu"],
        cause: BuildFailed,
        summary: "setuptools was given a .cu file, which it cannot compile by itself",
        fix: &["# In setup.py, use torch's CUDAExtension, with cmdclass={'build_ext': BuildExtension}"],
    },
    Verdict {
        wordings: &[r"keyerror : 'cuda_?(home|path|root)'"],
        cause: ToolkitMissing,
        summary: "setup.py reads the toolkit's folder from a variable that is not set",
        fix: &["# Set the variable that the error names, and CUDA_HOME, to the toolkit's folder"],
    },
    Verdict {
        wordings: &[r"setup\.py', line \d+, in [^:]* unicodedecodeerror : '(gbk|ascii|charmap|cp\d+)' codec"],
        cause: BuildFailed,
        summary: "setup.py reads a UTF-8 file in the system's own encoding",
        fix: &["# Set PYTHONUTF8=1, or give open() in setup.py encoding='utf-8'"],
    },
    Verdict {
        wordings: &[
            r"error : package directory '[^']+' does not exist",
            r"setup\.py', line \d+, in [^:]* filenotfounderror : \[errno 2\] no such file or directory : '[^']+\.(md|rst|txt)'",
        ],
        cause: BuildDependencyMissing,
        summary: "setup.py does not find a file or folder of its own",
        fix: &["# Run it in setup.py's own folder, in a git clone: a source archive may lack files. There: git submodule update --init --recursive"],
    },
    Verdict {
        wordings: &[r"error : can't copy '[^']+\.(so|pyd)' : doesn't exist or not a regular file"],
        cause: BuildFailed,
        summary: "The module was not built, so setuptools cannot copy it",
        fix: &["# The cause is earlier in the log. If there is none, build it in a new clone, with setup.py's own folder as the current one"],
    },
    Verdict {
        wordings: &[r"package '[\w.-]+' requires a different python :"],
        cause: PythonAbiMismatch,
        summary: "This release of the package is not for this Python",
        fix: &["# Make an environment with a Python in the range that the error names, or take a release that supports this one"],
    },
    Verdict {
        wordings: &[
            r"error : option --single-version-externally-managed not recognized",
            r"error : invalid command '(develop|egg_info)'",
        ],
        cause: BuildToolMissing,
        summary: "setup.py runs on distutils, where the command needs setuptools",
        fix: &["# Upgrade setuptools and wheel, and have setup.py import its setup from setuptools"],
    },
    Verdict {
        wordings: &[r"'-e', '\.', '--use-pep517'[^\]]*\]' returned non-zero"],
        cause: BuildIsolationHidesTorch,
        summary: "From setuptools 80, `setup.py develop` has pip build in an environment that lacks the installed torch",
        fix: &[],
    },
    Verdict {
        wordings: &[r"cannot compile nvdiffrast cuda extension", r"pre-compile any deepspeed ops \. ds_build_ops=1"],
        cause: BuildIsolationHidesTorch,
        summary: "setup.py imports torch, which the build's environment lacks",
        fix: &[],
    },
    Verdict {
        wordings: &[r"error : unable to pre-compile async_io"],
        cause: BuildDependencyMissing,
        summary: "DeepSpeed's async_io needs libaio",
        fix: &["# Install libaio-dev, or libaio from conda-forge. Or leave that op out, with DS_BUILD_AIO=0"],
    },
    Verdict {
        wordings: &[r"\[errno 18\] invalid cross-device link : '[^']+\.whl'", r"\.whl error : \[errno 18\]"],
        cause: BuildFailed,
        summary: "setup.py has fetched a ready wheel, and cannot move it to another file system",
        fix: &["# Repeat the install with --no-cache-dir, or set TMPDIR to a folder on the disk of pip's cache"],
    },
    Verdict {
        wordings: &[r"-(win_amd64|win32|macosx_\w+)\.whl is not a supported wheel"],
        cause: PythonAbiMismatch,
        summary: "The wheel is for another system or Python",
        fix: &["# Take the wheel whose name has this Python's tag and this system's: `pip debug --verbose` lists those that fit"],
    },
    Verdict {
        wordings: &[r"option --use-feature : invalid choice : '"],
        cause: BuildFailed,
        summary: "The command asks pip for a feature that it no longer has, or has by default",
        fix: &["# Drop --use-feature and its value from the command or the script"],
    },
    Verdict {
        wordings: &[
            r"name 'bare_metal_version' is not defined",
            r"(nvcc|cuda_bare_metal_version) [^:]{0,120} typeerror : unsupported operand type\(s\) for \+ : 'nonetype' and 'str'",
        ],
        cause: ToolkitMissing,
        summary: "setup.py asks nvcc for its version, and torch found no toolkit",
        fix: &[],
    },
    Verdict {
        wordings: &[r"setup\.py', line \d+ [^:]{1,200} \^+ syntaxerror : invalid syntax"],
        cause: PythonSyntaxError,
        summary: "This Python cannot parse setup.py",
        fix: &["# Run it with the environment's own python3, and without sudo, which may start the system's Python 2"],
    },
    Verdict {
        wordings: &[r"(egg_info|metadata \([\w.]+\)|to build \w+) did not run successfully \. exit code : -(11|4|6)"],
        cause: BuildFailed,
        summary: "setup.py crashed before it compiled anything, most likely in an import",
        fix: &["# Find the import that dies, as with: python -X faulthandler -c 'import torch'. Reinstall that package"],
    },
    Verdict {
        wordings: &[r"(error|exception) : [\w-]{0,30} requires (cython|numpy|scipy|setuptools) [<>=]+ [\d.,<>=]+ but found"],
        cause: DependencyVersionMismatch,
        summary: "setup.py refuses this release of a package",
        fix: &["# Install the release that the error names, and repeat the install with --no-build-isolation"],
    },
    Verdict {
        wordings: &[r"-packages/torch/[\w/]+\.py', line \d+, in <module> [^:]{0,120} importerror : cannot import name '\w+' from 'torch\._c'"],
        cause: ConflictingPackages,
        summary: "torch's Python files and its compiled module are of different releases",
        fix: &["# Install torch again with --force-reinstall, or in a new environment. Do not mix conda's torch with pip's"],
    },
    Verdict {
        wordings: &[
            r"error : could not find suitable distribution for",
            r"couldn't find index page for '[\w.-]+' \(maybe misspelled",
            r"no local packages or (working)? download links found for",
        ],
        cause: BuildDependencyMissing,
        summary: "setuptools cannot fetch a package that setup.py requires",
        fix: &["# Install the package that the error names first, with pip, and pass --no-build-isolation"],
    },
    Verdict {
        // pip also shows the code that prints this, where quotation marks part the last words.
        wordings: &[r"can not execute 'setup\.py' since setuptools (is not available|failed to import) in the build"],
        cause: BuildDependencyMissing,
        summary: "pip cannot import setuptools to run setup.py",
        fix: &["# Install setuptools and wheel again in this environment, and repeat the install with --no-build-isolation"],
    },
    Verdict {
        wordings: &[r"(setup\.py|exec\(code, [^']{0,80} '<string>)', line \d+, in [^\[]{0,400} (\[[^\]]*\][^\[]{0,400})? command '\['git', [^\]]*\]' returned non-zero"],
        cause: BuildFailed,
        summary: "setup.py asks git about a folder that is no clone, or not yours",
        fix: &["# Build it in a git clone that belongs to you, and not in a zip. Or write a plain version in setup.py"],
    },
    Verdict {
        wordings: &[r"no module named 'tools\.nnwrap'"],
        cause: PythonAbiMismatch,
        summary: "The index has no wheel of torch for this Python, so pip took an ancient source archive",
        fix: &["# Take a 64-bit Python that torch supports, and the command from pytorch.org/get-started"],
    },
];
