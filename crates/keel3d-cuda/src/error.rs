/// Why a GPU cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error(
        "no NVIDIA driver was found ({0}). Install driver 520 or later; in a container, pass the GPU in (--gpus all)"
    )]
    NoDriver(String),
    #[error(
        "the libcuda that was loaded is the CUDA toolkit's stub, not a driver. Take the toolkit's `stubs` folder off \
         LD_LIBRARY_PATH, and install the NVIDIA driver if there is none"
    )]
    StubDriver,
    #[error(
        "the NVIDIA driver is too old: it supports CUDA {major}.{minor}, and keel3d needs 11.8. \
         Install driver 520 or later"
    )]
    OldDriver { major: i32, minor: i32 },
    #[error("the libcuda that was loaded lacks {0}, so it is damaged or not a driver. Reinstall the NVIDIA driver")]
    MissingSymbol(&'static str),
    #[error("GPU {ordinal} was asked for, but the driver sees {count}. Check CUDA_VISIBLE_DEVICES")]
    NoSuchGpu { ordinal: usize, count: usize },
    #[error("{name} has compute capability {major}.{minor}, and keel3d needs 6.0 (Pascal) or later")]
    OldGpu { name: String, major: u32, minor: u32 },
    #[error("the driver could not load the kernels `{module}`: {cause}. {log}")]
    Module { module: &'static str, cause: Box<Error>, log: String },
    #[error("{call} failed with CUDA error {code}: {meaning}")]
    Call { call: &'static str, code: i32, meaning: String },
}

/// Causes and fixes for the codes whose text from the driver leaves people guessing.
pub(crate) fn advice(code: i32) -> Option<&'static str> {
    Some(match code {
        3 => "the driver is not initialised. A process forked after CUDA started cannot use it: spawn it instead",
        46 => "the GPU is busy or unavailable. Another process may hold it in exclusive mode",
        100 => "the driver sees no GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES",
        802 => "the system is not ready. On NVSwitch machines, start the nvidia-fabricmanager that matches the driver",
        803 => "libcuda and the kernel's driver differ in version. Reboot after a driver upgrade",
        804 => "this GPU does not support the forward-compatibility libcuda. Take `compat` off the library path",
        999 => "the driver failed to start. Reload the nvidia_uvm kernel module, or reboot",
        _ => return None,
    })
}
