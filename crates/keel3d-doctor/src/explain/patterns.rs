//! The kinds of evidence that a log can hold, and how each is worded.

use Clue::*;

use crate::finding::Cause::{self, *};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Clue {
    /// A message that has one cause.
    Plainly(Cause),
    UndefinedSymbol,
    NoLibrary,
    NoCudaLibraryVersion,
    NoModule,
    NoName,
    NoOperator,
    NoCudaBackend,
    UnknownType,
    NoKernel,
    DeviceFunction,
    ForwardCompatibility,
    DllProcedure,
    DllModule,
    ErrorNumber,
    // What follows is only circumstance.
    TorchVersion,
    CudaVersion,
    CudaVariant,
    NothingCompiled,
    BuiltWithNoGpu,
    NeverBuilt,
    LibraryPath,
    Container,
    BareImport,
    OtherFailure,
}

/// For text in lower case, with `'` for every quotation mark. Spaces are ignored, as the log's are.
#[rustfmt::skip]
pub(super) const PATTERNS: &[(Clue, &[&str])] = &[
    (UndefinedSymbol, &[
        r"undefined symbol :? '?",
        r"symbol not found : _",
        r"relocation error : [^:]+ : symbol",
    ]),
    (NoLibrary, &[
        r":? cannot open shared object",
        r"not found in the system path",
        r"is not found or cannot be loaded",
    ]),
    (NoCudaLibraryVersion, &[
        r"version '? lib(cu|nv|nccl)\w+\.so[\d.]* '? not found",
        r"cudnn version incompatibility",
    ]),
    (NoModule, &[r"no module named '?"]),
    (NoName, &[
        r"cannot import name '?",
        r"nameerror : name '",
        r"module '[\w.]+' has no attribute '",
    ]),
    (NoOperator, &[
        r"operator \w+::\w+ does not exist",
        r"no such operator \w+::",
        r"couldn't load custom c\+\+ ops",
        r"'_opnamespace' ('\w+')? object has no attribute",
        r"c\+\+/cuda extensions \. \w+ was built for",
    ]),
    (NoCudaBackend, &[r"could not run '\w+::[\w.]+' with arguments from the 'cuda' backend"]),
    (UnknownType, &[
        r"type not registered yet",
        r"referenced unknown base type",
    ]),
    (NoKernel, &[
        r"no kernel image",
        r"no_binary_for_gpu",
        r"no binary for gpu",
        r"named symbol not found",
        r"(no|not find) compatible \w+ extension for compute capability",
    ]),
    (DeviceFunction, &[
        r"invalid device (function|symbol)",
        r"cudaerrorinvalidsymbol",
    ]),
    (ForwardCompatibility, &[
        r"forward compatibility was attempted",
        r"compat _? not _? supported _? on _? device",
    ]),
    (DllProcedure, &[
        r"dll load failed [\w]* : the specified procedure",
        r"\[winerror 127\]",
    ]),
    (DllModule, &[r"dll load failed [\w]* : the specified module"]),
    (ErrorNumber, &[
        r"cuda (runtime|driver|kernel|execution|call)? (error|failure|failed) (with)? (error)? (code|number)? [:=(\[\#]*",
        r"(cudagetdevicecount|cuinit|cudagetlasterror) (\(\))? (returned|failed with error|:)",
        r"might have already set an error \? error",
        r"(linkererror|cudaapierror) : \[",
        r"cudaerror_t [:=(]",
    ]),
    (Plainly(SourceTreeShadowsInstall), &[
        r"failed to load pytorch c extensions",
        r"import \w+ from its source directory",
    ]),
    (Plainly(PythonAbiMismatch), &[
        r"module was compiled for python \d\.\d+",
        r"does not define module export function",
    ]),
    (Plainly(BuiltWithoutCuda), &[
        r"(not|n't) (compiled|built) with (gpu|cuda) (support)?",
        r"(compiled|built) without (gpu|cuda) support",
        r"cpu _? only (build|mode)",
        r"implementation for device cuda (:\d+)? not found",
    ]),
    (Plainly(TorchCpuOnly), &[
        r"torch not compiled with cuda enabled",
        r"not linked with support for cuda",
        r"'torch\._c' has no attribute '_cuda_",
        r"could not run 'aten::empty[\w.]*' with arguments from the 'cuda'",
    ]),
    (Plainly(CudaVersionMismatch), &[
        r"detected cuda version \([\d.]+\) mismatches",
        r"compiled with different cuda (major)? versions",
        r"does not match the version (used to compile pytorch | torch was compiled with)",
    ]),
    (Plainly(CudaLibraryMissing), &[r"unable to load any of \{ libcu\w+"]),
    (Plainly(ConflictingPackages), &[r"generic_type : type '\w+' is already registered"]),
    (Plainly(GlibcTooOld), &[r"glibc_2\.[\d.]+ '? not found"]),
    (Plainly(LibstdcxxTooOld), &[r"(glibcxx|cxxabi|gcc)_[\d.]+ '? not found"]),
    (Plainly(ExecutableStackRefused), &[r"cannot enable executable stack"]),
    (Plainly(NumpyAbiMismatch), &[
        r"compiled using numpy 1\.x",
        r"_array_api not found",
        r"numpy is not available",
        r"numpy\.(dtype|ndarray|ufunc) size changed",
        r"numpy\._?core\.multiarray failed to import",
        r"module compiled against (abi|api) version",
    ]),
    (Plainly(TorchArchMissing), &[
        r"sm_\d+ is not compatible with the current pytorch",
        r"pytorch no longer supports this gpu",
        r"cuda capability supported by this (version of pytorch|library)",
        r"\(cc\) [\d.]+ the following list shows the ccs this version of pytorch",
    ]),
    (Plainly(PtxNewerThanDriver), &[
        r"unsupported \.version \d+\.\d",
        r"unsupported toolchain",
        r"unsupported _? ptx _? version",
        r"ptx jit compilation failed",
        r"error _? invalid _? ptx",
    ]),
    (Plainly(DriverTooOld), &[
        r"driver on your system is too old (\(found version \d+\))?",
        r"driver version is insufficient",
        r"error _? insufficient _? driver",
        r"unsatisfied condition : cuda>=\d+\.\d",
        r"device kernel image is invalid",
    ]),
    (Plainly(DriverNotVisible), &[
        r"found no nvidia driver",
        r"no cuda gpus are available",
        r"no cuda-capable device",
        r"cuda _? error _? no _? device",
        r"nvidia driver was not detected",
        r"couldn't communicate with the nvidia driver",
        r"is a stub library",
        r"could not select device driver",
        r"cuda driver library cannot be found",
        r"cuda unknown error - this may be due",
    ]),
    (Plainly(DriverLibraryMismatch), &[
        r"driver/library version mismatch",
        r"unsupported display driver",
        r"system _? driver _? mismatch",
        r"does not match dso version",
        r"nvrm : api mismatch",
    ]),
    (Plainly(FabricManagerNotRunning), &[
        r"system not yet initiali[sz]ed",
        r"error _? system _? not _? ready",
    ]),
    (Plainly(ToolkitMissing), &[
        r"no cuda toolkit found",
        r"libnvvm cannot be found",
        r"no cmake_cuda_compiler",
        r"(not|failed to) find (cuda|nvcc) (compiler|toolkit)",
        r"cuda_home '? (environment variable)? (is not set|does not exist)",
        r"cuda_runtime(_api)?\.h : no such file",
        r"nvcc '? :? (command|was)? (not found|no such file)",
        r"no such file or directory : '[^']*nvcc'",
        r"not find nvcc",
    ]),
    (Plainly(ToolkitArchUnsupported), &[
        r"unsupported gpu architecture '? (compute|sm)_\d+",
        r"value 'sm_\d+[af]?' is not defined for option",
        r"unknown cuda arch \([\d.]+",
        r"invalid value for --gpu-architecture",
        r"-arch=compute_\d+ is an unsupported option",
    ]),
    (Plainly(NumbaNvvmMismatch), &[
        r"nvvmerror : failed to (compile|verify)",
        r"nvvm_error_(compilation|ir_version_mismatch)",
    ]),
    (TorchVersion, &[r"torch (version)? (is|:|=+|-)? '? v? [12]\.\d\d?(\.\d)?(\+cpu|\+cu\d{2,3})?"]),
    (CudaVersion, &[
        r"(nvcc|cuda|toolkit|release) [a-z,:=(_-]{0,24} (9|1\d)\.\d",
        r"\+cu\d{2,3}",
        r"(for|list) cu\d{3}",
    ]),
    (CudaVariant, &[r"[a-z]{4} [-_] cu(da)?\d"]),
    (NothingCompiled, &[
        r"ninja : no work to do",
        r"no compiler",
        r"nothing (was|got|is)? (re)?compiled",
        r"(without|not) recompil",
        r"(survives|persists after|even after|same error after|still there after) (a|the)? (rebuild|recompil)",
    ]),
    (BuiltWithNoGpu, &[r"no cuda runtime is found"]),
    (NeverBuilt, &[
        r"(never|not) (yet|been)? (built|ran setup|run setup)",
        r"fresh(ly)? clone",
        r"just cloned",
        r"failed building wheel",
    ]),
    (LibraryPath, &[r"ld_library_path"]),
    (Container, &[
        r"docker",
        r"container",
        r"kubernetes",
        r"singularity",
        r"apptainer",
    ]),
    (BareImport, &[r"(>>>|-c ') import"]),
    (OtherFailure, &[
        r"traceback \(most recent",
        r"out of memory",
        r"device-side assert",
    ]),
];
