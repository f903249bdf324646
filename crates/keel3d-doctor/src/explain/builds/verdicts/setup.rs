//! Verdicts on `setup.py`, CMake and what runs them.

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
        wordings: &[r"ninja : error : '[^']*(pip-build-env-|/builds-v\d/)[^']*', needed by '"],
        cause: StaleBuild,
        summary: "The build was configured in an environment that the installer made for it, and has since removed",
        fix: &["# Delete CMakeCache.txt in its build folder, and repeat the install with --no-build-isolation"],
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
        wordings: &[r"requires the language dialect 'cuda\d\d'", r"cuda_standard is set to invalid value"],
        cause: BuildToolMissing,
        summary: "This CMake is too old for the project",
        fix: &["# Install a newer CMake, as with: pip install --upgrade 'cmake<4'"],
    },
    Verdict {
        wordings: &[r"\$' (/r)? ' : command not found", r"(bash|sh) (\^m|/r) '? : (bad interpreter|no such file)", r"'nvalid command name '"],
        cause: BuildFailed,
        summary: "The script has Windows' line endings",
        fix: &["# Convert it with dos2unix, or clone again with git's core.autocrlf set to false"],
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
        wordings: &[r"error : command '[^']+' failed with exit (code|status) 127"],
        cause: BuildToolMissing,
        summary: "The shell does not find a program that the build runs",
        fix: &["# Install the program that starts the failed command, or point CC, CXX and AR at ones that exist"],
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
        wordings: &[r"option --use-feature : invalid choice : '"],
        cause: BuildFailed,
        summary: "The command asks pip for a feature that it no longer has, or has by default",
        fix: &["# Drop --use-feature and its value from the command or the script"],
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
        wordings: &[r"permission denied : '[^']*torch_extensions"],
        cause: BuildFailed,
        summary: "torch may not write where it builds extensions at first use",
        fix: &["# Set TORCH_EXTENSIONS_DIR to a folder of your own"],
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
        wordings: &[r"(environment variable max_jobs=n\)|as the number of workers \.\.\.) 1\.\d+\.\d"],
        cause: BuildFailed,
        summary: "Nothing was compiled, since ninja was only asked for its version",
        fix: &[
            "# In torch/utils/cpp_extension.py, put ['ninja', '-v'] back for ['ninja', '--version']. That edit only hides the",
            "# compiler's error. Then build it again, and explain the new log",
        ],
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
        wordings: &[r"(setup\.py|exec\(code, [^']{0,80} '<string>)', line \d+, in [^\[]{0,400} (\[[^\]]*\][^\[]{0,400})? command '\['git', [^\]]*\]' returned non-zero"],
        cause: BuildFailed,
        summary: "setup.py asks git about a folder that is no clone, or not yours",
        fix: &["# Build it in a git clone that belongs to you, and not in a zip. Or write a plain version in setup.py"],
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
    Verdict {
        wordings: &[r"no module named 'tools\.nnwrap'"],
        cause: PythonAbiMismatch,
        summary: "The index has no wheel of torch for this Python, so pip took an ancient source archive",
        fix: &["# Take a 64-bit Python that torch supports, and the command from pytorch.org/get-started"],
    },
    Verdict {
        wordings: &[r"module 'em' has no attribute '", r"unable to find either executable 'empy'"],
        cause: BuildDependencyMissing,
        summary: "ROS's build runs a Python that lacks empy 3",
        fix: &["# Install empy==3.3.4 there, and uninstall any package named em. Or pass -DPYTHON_EXECUTABLE=/usr/bin/python3"],
    },
];
