//! Completes a message of which only a part was copied. The part is too little to go by in a whole log.

use crate::ascii_regex;

/// A longer text is a log, and not a quotation.
pub(super) const LONGEST: usize = 300;

/// The least that tells a message, in the program's own words, and enough of the message to be read.
#[rustfmt::skip]
const PARTS: &[(&str, &str)] = &[
    (r"'\w+' was not declared", "error: $0 in this scope"),
    (r"'\w+' is undefined", "error: identifier $0"),
    (r"'[\w./+-]+' file not found", "fatal error: $0"),
    (r"fatal error: [\w./+-]+(\.h|\.hpp|\.cuh|/\w+)$", "$0: No such file or directory compilation terminated"),
    (r"(Eigen|google)/\w+: No such file", "fatal error: $0"),
    (r"cannot open (input )?file '\w+\.lib'", "error LNK1104: $0"),
    (r"No module named '?torch", "ModuleNotFoundError: $0"),
    (r"lib[\w.+-]+\.so[\d.]*: cannot open", "ImportError: $0 shared object file"),
    (r"torch_extensions/[\w./-]+\.so: cannot open", "ImportError: /$0 shared object file"),
    (r"\w+::\w+ does not exist", "operator $0"),
    (r"gcc versions later than \d+", "unsupported GNU version! $0"),
    (r"is greater than the maximum required version", "$0 by CUDA"),
    (r"We need GCC \d+ or later", "with a too old version of GCC. $0"),
    (r"Only the versions between \d+ and \d+", "unsupported Microsoft Visual Studio version! $0"),
    (r"STL1002", "error $0"),
    (r"C1060", "error $0"),
    (r"parameter packs not expanded", "std_function.h:1: error: $0"),
    (r"exception specification is incompatible.*", "exception specification is incompatible with that of previous function 'cospi'"),
    (r"'?(cudafe\+\+|cicc|ptxas)'? (died .*)", "nvcc error: '$1' $2"),
    (r"'std': ambiguous symbol", "error C2872: $0"),
    (r"member '[^']+' may not be initialized", "torch/a.h(1): error: $0"),
    (r"DeprecatedTypeProperties.{1,30}ScalarType", "cannot convert 'at::DeprecatedTypeProperties' to 'c10::ScalarType'"),
    (r"Please set it to your CUDA install root", "CUDA_HOME environment variable is not set. $0"),
    (r"detected CUDA version .{0,12}mismatches", "detected CUDA version (%s) mismatches"),
    (r"Installed CUDA version [\d.]+ does not match", "does not match the version torch was compiled with"),
    (r"compiled with a version of Cuda that does not match", "does not match the version used to compile Pytorch"),
    (r"PyTorch has CUDA Version.[\d.]+ and \w+ has CUDA", "compiled with different CUDA versions. $0"),
    (r"CUDA compiler and CUDA toolkit headers are incompatible", "#error $0"),
    (r"The version of CUB in your include path is not compatible", "#error $0"),
    (r"DISTUTILS_USE_SDK is not set", "VC environment is activated but $0"),
    (r"Unknown compute capability\.?$", "Unknown compute capability. Specify the target"),
    (r"not find compatible tinycudann extension", "$0 for compute capability"),
    (r"capability sm_\d+ is not compatible", "$0 with the current PyTorch"),
    (r"name followed by '::' must be a class", "a.cu(9): error: $0"),
    (r"_get_cuda_arch_flags", "in $0"),
    (r"register_finder\(pkgutil\.ImpImporter", "AttributeError: module 'pkgutil' has no attribute 'ImpImporter'"),
    (r"([\w./+-]+\.(?:cpp|cu|cuh|h|hpp)): (error.*)", "$1(9): $2"),
];

/// The part that was found, and the text with that part completed.
pub(super) fn complete(text: &str) -> Option<(String, String)> {
    // Here a whole message was read, and passed over.
    if ascii_regex(r"(?i)warning|\.so.*error:").is_match(text.as_bytes()) {
        return None;
    }
    let string = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    PARTS.iter().find_map(|(part, whole)| {
        let part = ascii_regex(&format!("(?i){part}"));
        Some((string(part.find(text.as_bytes())?.as_bytes()), string(&part.replace(text.as_bytes(), whole.as_bytes()))))
    })
}
