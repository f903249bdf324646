//! What can be said of each cause with no machine to look at.

use super::circumstances::Circumstances;
use crate::finding::Cause::{self, *};
use crate::known::Release;
use crate::known::extensions::{self, Extension};
use crate::known::remedies::{self, REBUILD_FLAGS};
use crate::known::torch_builds::Needs;
use crate::shell::Installer;

pub(super) fn gist(cause: Cause) -> &'static str {
    match cause {
        DriverLibraryMismatch => "The driver's libraries and its kernel module have different versions",
        FabricManagerNotRunning => "The GPUs are waiting for Fabric Manager, which is not running",
        DriverNotVisible => "The program cannot reach an NVIDIA driver or GPU",
        DriverTooOld => "The driver is too old for the CUDA that the code was built with",
        ConflictingPackages => "Two builds of one package overwrote each other's files",
        LibraryShadowed => "An older copy of a library is found before the right one",
        SourceTreeShadowsInstall => "A source tree hides the installed copy, which has the compiled module",
        PythonAbiMismatch => "The extension was built for another Python",
        StaleBuild => "The build reused objects from before torch or its flags changed",
        TorchCpuOnly => "This torch was built without CUDA",
        Cxx11AbiMismatch => "The extension and torch were built with different C++ string ABIs",
        TorchVersionMismatch => "The extension was built against another torch than the installed one",
        GlibcTooOld => "The file was built for a newer glibc than this system's",
        LibstdcxxTooOld => "The libstdc++ that is loaded is older than the compiler's",
        ExecutableStackRefused => "The library asks for an executable stack, which glibc refuses from 2.41",
        DependencyVersionMismatch => "A library that it depends on is of the wrong version",
        CudaVersionMismatch => "The extension's CUDA is not torch's",
        CudaLibraryMissing => "A CUDA library is not installed, or is on no search path",
        SystemLibraryMissing => "A library that the package expects of the system is not installed",
        NumpyAbiMismatch => "A binary was built for another NumPy",
        BuiltWithoutCuda => "The extension was built without its CUDA half",
        ExtensionNotBuilt => "The compiled module was never built or installed",
        PackageMissing => "A package is not installed",
        PythonSyntaxError => "A file is not valid in this Python",
        TorchNotImportedFirst => "The extension was imported before torch",
        TorchArchMissing => "This build of torch has no code for the GPU",
        ExtensionArchMissing => "The extension has no code for this GPU",
        PtxNewerThanDriver => "The PTX is from a newer toolkit than the driver can compile",
        NumbaNvvmMismatch => "numba is too old for the toolkit's NVVM",
        ToolkitMissing => "No CUDA toolkit is found to compile with",
        ToolkitArchUnsupported => "The toolkit cannot compile for a GPU that it was asked for",
        ExtensionApiMismatch => "The extension loads, but is another version or fork than its caller was written for",
        ToolkitIncomplete => "The toolkit lacks a header or a library",
        HostCompilerUnsupported => "The toolkit does not work with this C++ compiler",
        BuildToolMissing => "A program that the build needs is not found",
        BuildIsolationHidesTorch => "setup.py imports torch, which the build's environment lacks",
        SetuptoolsTooNew => "The code needs a part of setuptools that later releases dropped",
        ArchListEmpty => "The build sees no GPU, and was not told which to compile for",
        JitBuildTriggered => "spconv takes its installed wheel for a checkout, and tries to compile it",
        BuildDependencyMissing => "A library that the build needs is not found",
        CxxStandardTooOld => "The build asks for an older standard of C++ than the code needs",
        SourceMissingInclude => "The source uses a name without including its header",
        TorchApiRemoved => "The source was written for another torch",
        Cuda13TemplateLinkage => "From CUDA 13, a kernel template cannot be launched from another file than its own",
        BuildOutOfMemory => "The compiler ran out of memory",
        BuildFailed => "A build failed",
    }
}

/// What would tell a look-alike from the first cause.
pub(super) fn test(cause: Cause) -> &'static str {
    match cause {
        DriverLibraryMismatch => "It is this if /proc/driver/nvidia/version is not the version of libcuda.so",
        DriverNotVisible => "It is this if nvidia-smi lists no GPU where the program runs",
        DriverTooOld => "It is this if nvidia-smi shows an older CUDA major than torch.version.cuda",
        ConflictingPackages => "It is this if `pip list` shows one package in two builds, such as -cu11 and -cu12",
        LibraryShadowed => "It is this if the error goes when LD_LIBRARY_PATH is unset",
        SourceTreeShadowsInstall => "It is this if the import works from another folder",
        PythonAbiMismatch => "It is this if the module's file has another Python's tag, such as cpython-38",
        StaleBuild => "It is this if the last build printed no compiler commands",
        TorchCpuOnly => "It is this if torch.version.cuda is None",
        Cxx11AbiMismatch => "It is this if torch has the same symbol under the other string ABI",
        TorchVersionMismatch => "It is this if torch has the symbol under neither string ABI",
        DependencyVersionMismatch => "It is this if the only copy of the library lacks the symbol",
        CudaVersionMismatch => "It is this if the extension's libcudart, or nvcc, is not of torch.version.cuda",
        CudaLibraryMissing => "It is this if the library is of torch's own CUDA",
        BuiltWithoutCuda => "It is this if `keel3d inspect` finds no GPU code in the file",
        ExtensionNotBuilt => "It is this if there is no such .so file anywhere",
        ExtensionApiMismatch => "It is this if the installed release is not the one that the code asks for",
        TorchNotImportedFirst => "It is this if the import works after `import torch`",
        TorchArchMissing => "It is this if torch.zeros(1, device='cuda') + 1 fails too",
        ExtensionArchMissing => "It is this if torch's own ops run on the GPU",
        ToolkitMissing => "It is this if there is no bin/nvcc in CUDA_HOME",
        ToolkitArchUnsupported => "It is this too if `nvcc --list-gpu-arch` lacks the GPU",
        BuildDependencyMissing => "It is this if you meant to build it from source",
        _ => "`keel3d doctor` on that machine tells",
    }
}

const IN_PLACE: &str = "# If the checkout imports it from its own folder, build it there: pip install -e ., setup.py build_ext --inplace, or its make.sh";

/// Whether the fix is to get the extension again.
pub(super) fn takes_another_build(cause: Cause) -> bool {
    let mismatches =
        [PythonAbiMismatch, Cxx11AbiMismatch, TorchVersionMismatch, CudaVersionMismatch, ExtensionApiMismatch];
    mismatches.contains(&cause)
        || matches!(cause, DependencyVersionMismatch | BuiltWithoutCuda | ExtensionNotBuilt | ExtensionArchMissing)
}

/// Where the extension comes from, and for one of torch's companions, in which release.
pub(super) fn source(extension: &Extension, known: &Circumstances) -> Vec<String> {
    let (name, torch) = (extension.name(), known.torch.unwrap_or(Release(2, 5)));
    // The log's number may be part of a folder's name, so this is no command.
    let numbering = extensions::in_step(name, torch)
        .map(|release| format!("# It is numbered in step with torch, so that torch {torch} takes {name}=={release}.*"));
    [extension.source.to_string()].into_iter().chain(numbering).collect()
}

pub(super) fn fix(cause: Cause, pip: &Installer, extension: Option<&Extension>) -> Vec<String> {
    let rebuild = |settings: &str| {
        let command = format!("{settings} {}", pip.install(REBUILD_FLAGS, &["."]));

        let lead = "# To rebuild it, in its source folder:";
        let from_index = "# For a package from an index, put --no-binary NAME NAME in place of the dot";
        let lines = [lead, remedies::CLEAR_OBJECTS, command.trim_start()].into_iter();
        lines
            .chain(extension.is_none_or(|it| it.has_wheels).then_some(from_index))
            .map(String::from)
            .collect::<Vec<_>>()
    };
    let after = |advice: &str, rest: Vec<String>| [vec![advice.to_string()], rest].concat();
    let lines = |lines: &[&str]| lines.iter().map(|&line| line.into()).collect();
    if let Some(package) = extension.filter(|extension| extension.is_ordinary() && takes_another_build(cause)) {
        return lines(&[
            "# The wheel must be for the CUDA of torch.version.cuda. Where none suits, as on a Jetson, rebuild it from source,",
            "# with --no-build-isolation and the GPU in TORCH_CUDA_ARCH_LIST. On that machine, this shows what does not fit:",
            &format!("keel3d doctor {}", package.name()),
        ]);
    }
    match cause {
        DriverLibraryMismatch => lines(&remedies::DRIVER_MISMATCH),
        FabricManagerNotRunning => lines(&remedies::FABRIC_MANAGER),
        DriverNotVisible => lines(&remedies::DRIVER_MISSING),
        DriverTooOld | PtxNewerThanDriver => remedies::newer_driver(None, None, None),
        ConflictingPackages => lines(&[
            "# Keep only the build for torch's CUDA, and uninstall the others. This names it, and gives the commands:",
            "keel3d doctor",
        ]),
        LibraryShadowed => lines(&[
            "# Put the folder of the right copy, most often the wheel's own, first on LD_LIBRARY_PATH, or its file in LD_PRELOAD. Or:",
            "unset LD_LIBRARY_PATH",
        ]),
        SourceTreeShadowsInstall => lines(&[
            "# Start Python from another folder, or rename the source folder. If no copy is installed, build it in that",
            &format!("# folder: {}", pip.install("--no-build-isolation --editable", &["."])),
        ]),
        StaleBuild => after(
            "# For an extension built at first use, delete its .o and .so files in ~/.cache/torch_extensions",
            rebuild(""),
        ),
        PackageMissing | PythonSyntaxError => lines(&["keel3d check"]),
        TorchCpuOnly => Needs::default().with_cuda(pip),
        PythonAbiMismatch => {
            after("# Install it again with the Python that runs it, and delete cached builds. Or build it", rebuild(""))
        }
        TorchVersionMismatch => after("# Install the extension's wheel for this torch, or build it", rebuild("")),
        Cxx11AbiMismatch => after(
            "# Install its wheel for this torch and string ABI. A build takes torch's -D_GLIBCXX_USE_CXX11_ABI, unless setup.py sets its own",
            rebuild(""),
        ),
        CudaVersionMismatch => after(
            "# Take its wheel for torch.version.cuda (not nvidia-smi's), or point CUDA_HOME at that toolkit",
            rebuild(""),
        ),
        GlibcTooOld => after(
            "# Take an older wheel, or conda-forge's package, or build it from source on this system",
            rebuild(""),
        ),
        LibstdcxxTooOld => lines(&[
            "# Outside conda, install a newer libstdc++ or build with an older g++. In conda:",
            &pip.conda("-c conda-forge", "libstdcxx-ng"),
        ]),
        ExecutableStackRefused => remedies::clear_executable_stack(pip, &["THE_LIBRARY".into()]),
        DependencyVersionMismatch => lines(&[
            "# Install the version that the package requires. This names it:",
            &format!("{} -m pip check", pip.python),
        ]),
        CudaLibraryMissing => lines(&[
            "# Install the library, from NVIDIA or conda-forge, or add its folder to LD_LIBRARY_PATH. If torch itself misses it,",
            "# reinstall torch without --no-deps, which brings its nvidia- packages",
        ]),
        SystemLibraryMissing => lines(&["# Install the library, or add its folder to LD_LIBRARY_PATH"]),
        NumpyAbiMismatch => vec![pip.install("", &["numpy<2"]), "# Or upgrade what was built for NumPy 1".into()],
        BuiltWithoutCuda => {
            after("# Take its CUDA wheel, or build it where the GPU is visible", rebuild("FORCE_CUDA=1"))
        }
        ExtensionNotBuilt => after(
            "# Install its variant with compiled ops, or build it, with CUDA_HOME set: many skip their ops without",
            [rebuild(""), lines(if extension.is_none() { &[IN_PLACE] } else { &[] })].concat(),
        ),
        TorchNotImportedFirst => lines(&["# Put `import torch` before the extension's import"]),
        TorchArchMissing => Needs::default().for_gpu(pip),
        ExtensionArchMissing => after(
            "# Point CUDA_HOME at the toolkit of torch.version.cuda. If its setup.py passes -gencode or -arch itself, put this GPU there too",
            rebuild(&extensions::own_arch_setting(extension)),
        ),
        NumbaNvvmMismatch => remedies::newer_numba(pip),
        ToolkitMissing | ToolkitArchUnsupported => remedies::toolkit(None),
        ExtensionApiMismatch => after(
            "# Take the release that the code pins. Forks share one name, so build any copy or submodule of the checkout's own",
            rebuild(""),
        ),
        ToolkitIncomplete => remedies::complete_toolkit("the missing part"),
        HostCompilerUnsupported => lines(&[
            "# Set CC and CXX to a GCC that the toolkit accepts: g++-11 for CUDA 11.6 to 11.8, g++-12 up to 12.3, g++-13 up to 12.6",
            "# Or take a newer toolkit of torch's CUDA major, and put its bin first on PATH",
        ]),
        BuildToolMissing => lines(&remedies::COMPILER),
        BuildIsolationHidesTorch => lines(&[
            "# pip and uv build in an empty environment of their own. Install torch first, if it is not here, and:",
            &pip.install("", &["setuptools", "wheel"]),
            remedies::WITHOUT_ISOLATION,
            "# For `setup.py develop`, that is: pip install --no-build-isolation --editable .",
        ]),
        SetuptoolsTooNew => vec![pip.install("", &["setuptools<81"])],
        ArchListEmpty => lines(&[
            "# Name the GPUs that it will run on. In a Dockerfile, use ENV. These are for the RTX 20 and all later ones:",
            "export TORCH_CUDA_ARCH_LIST='7.5;8.0;8.6+PTX'",
        ]),
        JitBuildTriggered => lines(&remedies::NO_JIT),
        BuildDependencyMissing => {
            lines(&["# Install that library's development package, or fetch the checkout's submodules"])
        }
        CxxStandardTooOld => lines(&["# In setup.py, delete each -std= flag: torch adds its own"]),
        SourceMissingInclude => lines(&["# Include that name's header in the file that the error names"]),
        TorchApiRemoved => {
            lines(&["# Upgrade to the newer torch that its README names, or downgrade to the older torch"])
        }
        Cuda13TemplateLinkage => lines(&[
            "# Give nvcc the old behaviour, and build it afresh:",
            r#"export NVCC_APPEND_FLAGS="$NVCC_APPEND_FLAGS -static-global-template-stub=false""#,
            remedies::CLEAR_OBJECTS,
        ]),
        BuildOutOfMemory => lines(&[
            "export MAX_JOBS=1 CMAKE_BUILD_PARALLEL_LEVEL=1",
            "# Then build it again, with -j1 for any -j. If that is still too much, give the machine, WSL or container more memory or swap",
        ]),
        BuildFailed => lines(&[
            "# This checks torch and the toolkit against each other:",
            "keel3d doctor",
            "# With one job, the log ends at the first error. In the source folder:",
            &format!("# MAX_JOBS=1 {} 2>&1 | keel3d explain", pip.install("--verbose --no-build-isolation", &["."])),
        ]),
    }
}
