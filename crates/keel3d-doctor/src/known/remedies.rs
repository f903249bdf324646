//! Fixes that are the same whether a log or the machine showed the fault.

use super::Release;
use super::cuda::{self, Arch};
use crate::shell::Installer;

/// Makes pip compile afresh, against the torch that is installed and not one that it fetches for the build.
pub(crate) const REBUILD_FLAGS: &str = "--force-reinstall --no-deps --no-build-isolation --no-cache-dir";
pub(crate) const REINSTALL_FLAGS: &str = "--force-reinstall --no-deps";

/// For a source folder that cannot be looked at: the objects and modules that setuptools would reuse.
pub(crate) const CLEAR_OBJECTS: &str =
    r"[ ! -d build ] || find build -type f \( -path 'build/temp.linux*.o' -o -path 'build/lib.linux*.so' \) -delete";

pub(crate) const FABRIC_MANAGER: [&str; 2] = [
    "# Install nvidia-fabricmanager in exactly the driver's version (cat /proc/driver/nvidia/version), then:",
    "sudo systemctl enable --now nvidia-fabricmanager",
];
pub(crate) const DRIVER_MISMATCH: [&str; 2] = [
    "# Finish the driver's upgrade with your package manager, so that all its packages have one version. In a",
    "# container, take any libcuda or `compat` folder of the image's own off the library path. Then reboot",
];
pub(crate) const DRIVER_MISSING: [&str; 5] = [
    "# In a container, start it with: --gpus all -e NVIDIA_DRIVER_CAPABILITIES=compute,utility",
    "# In WSL, install the driver on Windows and none in Linux, and put /usr/lib/wsl/lib first on LD_LIBRARY_PATH",
    LAST_BRANCH,
    "# On a cluster, run on a node with a GPU. Elsewhere, install NVIDIA's driver. This must then list the GPU:",
    "nvidia-smi",
];
pub(crate) const STUB_DRIVER: [&str; 2] = [
    "# The stub is only for linking. Take its folder off the library path:",
    r#"export LD_LIBRARY_PATH="$(printf %s "$LD_LIBRARY_PATH" | tr : '\n' | grep -v stubs | paste -sd:)""#,
];

pub(crate) const ALLOW_PTX: [&str; 1] = ["unset CUDA_DISABLE_PTX_JIT CUDA_DISABLE_JIT"];
const LAST_BRANCH: &str = "# For Maxwell, Pascal and Volta (GTX 900 and 10xx, P100, V100), take no driver after 580";

/// `needed` is the CUDA that the driver must support, and `supported` the one that it does.
pub(crate) fn newer_driver(needed: Option<Release>, supported: Option<Release>, gpu: Option<Arch>) -> Vec<String> {
    let dropped = gpu.and_then(|gpu| gpu.toolkits()?.1).filter(|&dropped| needed >= Some(dropped));
    let older = supported.map_or("an older CUDA".into(), |cuda| format!("CUDA {cuda} or earlier"));
    if let (Some(gpu), Some(dropped)) = (gpu, dropped) {
        return vec![format!(
            "# No driver will help, as CUDA {} dropped {gpu}. Take builds made with {older}",
            dropped.0
        )];
    }
    let any = gpu.and_then(Arch::last_branch).map_or("a newer driver".into(), |last| format!("driver {last}"));
    let driver = needed.map_or(any, |needed| cuda::driver_for(needed, gpu));
    let mut lines = vec![format!("# Install {driver}, and reboot. For WSL, install it on Windows")];
    lines.extend(gpu.is_none().then(|| LAST_BRANCH.into()));
    lines.push(format!("# Or keep the driver, and take builds made with {older}"));
    lines
}

/// The setting that makes torch's build helper compile for a GPU, and leave PTX for later ones.
pub(crate) fn arch_list(gpu: Arch) -> String {
    format!("TORCH_CUDA_ARCH_LIST={}+PTX", gpu.dotted())
}

pub(crate) fn toolkit(wanted: Option<String>) -> Vec<String> {
    let wanted = wanted.unwrap_or("the CUDA release that torch.version.cuda names".into());
    vec![
        format!("# Install the toolkit of {wanted}, from NVIDIA or conda-forge (cuda-toolkit). Then set CUDA_HOME to"),
        "# the one folder that holds its bin/nvcc".into(),
    ]
}

pub(crate) fn newer_numba(installer: &Installer) -> Vec<String> {
    let limit = "# numba 0.57 needs Python 3.8. On an older Python, use a toolkit of CUDA 11.1 or earlier";
    vec![installer.upgrade("", &["numba>=0.57"]), limit.into()]
}

/// For a toolkit that numba has dropped.
pub(crate) fn newer_nvvm(installer: &Installer, oldest: Release) -> Vec<String> {
    let older = installer.install("", &["numba<0.55"]);
    let older = format!("# Or keep the toolkit, and take a numba that knows CUDA 10: {older}");
    toolkit(Some(format!("CUDA {oldest} or later"))).into_iter().chain([older]).collect()
}

pub(crate) fn older_mkl(installer: &Installer, is_conda: bool) -> String {
    if is_conda { installer.conda("", "mkl<2024.1") } else { installer.install("", &["mkl<2024.1"]) }
}

pub(crate) fn clear_executable_stack(installer: &Installer, quoted_files: &[String]) -> Vec<String> {
    let patchelf = installer.program("patchelf");
    // uv and conda link one file into many environments, so it is replaced and not edited.
    let clear =
        |file| format!("{patchelf} --clear-execstack --output {file}.cleared {file} && mv {file}.cleared {file}");
    let mut lines = vec![installer.install("", &["patchelf>=0.17.2"])];
    lines.extend(quoted_files.iter().map(clear));
    lines.push("# Or, without changing the file: export GLIBC_TUNABLES=glibc.rtld.execstack=2".into());
    lines
}

pub(crate) const WITHOUT_ISOLATION: &str =
    "# Then repeat the install with --no-build-isolation, so that the build runs in this environment";
pub(crate) const COMPILER: [&str; 1] =
    ["# Install g++: build-essential on Debian and Ubuntu, gcc-c++ on Fedora, or gxx from conda-forge"];
pub(crate) const XCODE: [&str; 1] = ["# On macOS, run xcode-select --install"];
pub(crate) const MSVC: [&str; 2] = [
    "# On Windows, install Visual Studio's Build Tools with \"Desktop development with C++\" and a Windows SDK, and",
    "# build in its x64 Native Tools prompt (vcvars64.bat), which puts cl.exe on PATH",
];
pub(crate) const NO_JIT: [&str; 2] = [
    "export CUMM_DISABLE_JIT=1 SPCONV_DISABLE_JIT=1",
    "# For good, move any .gitignore and setup.py out of site-packages itself: they make it look like a checkout",
];
pub(crate) const ONE_SPCONV: [&str; 2] = [
    "# Keep one pair of spconv and cumm, such as spconv-cu118 and the cumm-cu118 that it requires, and uninstall the others. This gives the commands:",
    "keel3d doctor",
];
pub(crate) const BUILD_AT_FIRST_USE: [&str; 3] = [
    "# If torch/utils/cpp_extension.py was edited to run ['ninja', '--version'], put ['ninja', '-v'] back. Then start it",
    "# again with an empty cache, so that it builds, and explain the first error of that run:",
    r#"export TORCH_EXTENSIONS_DIR="$(mktemp -d)""#,
];
pub(crate) const LINK_STUB: [&str; 2] = [
    "# The stub is in the toolkit's lib64/stubs, or lib/stubs in conda (cuda-driver-dev). Keep it off LD_LIBRARY_PATH",
    r#"home="${CUDA_HOME:-/usr/local/cuda}"; export LIBRARY_PATH="$home/lib64/stubs:$home/lib/stubs${LIBRARY_PATH:+:$LIBRARY_PATH}""#,
];

/// `package` is the part of the toolkit that is missing.
pub(crate) fn complete_toolkit(package: &str) -> Vec<String> {
    vec![
        format!(
            "# Install {package} in the toolkit's own version, from NVIDIA or conda-forge. cuda-toolkit has all parts;"
        ),
        "# conda's cudatoolkit and NVIDIA's runtime images have no headers. Check that CUDA_HOME names that toolkit"
            .into(),
        "# If the file is there, as under conda's targets/x86_64-linux, put its folder on CPATH or LIBRARY_PATH".into(),
    ]
}
