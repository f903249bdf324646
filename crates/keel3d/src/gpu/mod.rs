//! What every family's GPU path shares: the embedded kernels, tiers, launches, packing and sorting.

mod pack;
mod sort;
mod transfer;
mod trial;

use std::ffi::CStr;
use std::sync::OnceLock;

pub(crate) use keel3d_cuda::Param;
use keel3d_cuda::{Gpu, Launch, Module, Stream};
pub(crate) use sort::{Count, Pairs};
pub use trial::try_kernel;

use crate::{Allocator, Array, DType, Error, Result};

static MODULES: &[Module] = include!(concat!(env!("OUT_DIR"), "/modules.rs"));

const TIERS: [u32; 3] = [60, 75, 80];
const TIER_CAP_VARIABLE: &str = "KEEL3D_MAX_ARCH";
/// `BLOCK` in `common.cuh`.
pub(crate) const BLOCK: u32 = 256;
pub(crate) const WARP: usize = 32;

/// A GPU that keel3d can use.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GpuInfo {
    /// The product's name.
    pub name: String,
    /// Compute capability times ten.
    pub arch: u32,
    /// The tier of kernels that it runs: 60, 75 or 80.
    pub tier: u32,
}

/// Starts the driver and describes a GPU, or says why it cannot be used.
pub fn gpu_info(ordinal: usize) -> Result<GpuInfo> {
    let gpu = Gpu::get(ordinal)?;
    Ok(GpuInfo { name: gpu.name.clone(), arch: gpu.arch, tier: tier(gpu)? })
}

/// The name, tier and text of each embedded PTX module.
#[doc(hidden)]
pub fn embedded_ptx() -> impl Iterator<Item = (&'static str, u32, Vec<u8>)> {
    MODULES.iter().map(|module| (module.name, module.tier, module.ptx()))
}

/// The module, tier and name of each kernel that this process has launched on a GPU.
#[doc(hidden)]
pub fn launched_kernels(ordinal: usize) -> Result<Vec<(&'static str, u32, &'static CStr)>> {
    let kernels = Gpu::get(ordinal)?.launched_kernels();
    Ok(kernels.into_iter().map(|(module, kernel)| (module.name, module.tier, kernel)).collect())
}

fn tier_cap() -> Result<u32> {
    static SETTING: OnceLock<String> = OnceLock::new();
    let text = SETTING.get_or_init(|| std::env::var_os(TIER_CAP_VARIABLE).unwrap_or_default().to_string_lossy().into());
    if text.is_empty() {
        return Ok(u32::MAX);
    }
    let cap = text.trim().parse().ok().filter(|&cap| cap >= TIERS[0]);
    cap.ok_or_else(|| Error::value(TIER_CAP_VARIABLE, "a number from 60 up, such as 60, 75 or 80", format!("{text:?}")))
}

pub(crate) fn tier(gpu: &Gpu) -> Result<u32> {
    let arch = gpu.arch.min(tier_cap()?);
    Ok(TIERS.into_iter().rfind(|&tier| tier <= arch).unwrap_or(TIERS[0]))
}

/// A kernel, after its module's name. It comes from the highest tier of that module that the GPU may run.
#[derive(Clone, Copy)]
pub(crate) struct Kernel<'a>(pub &'a str, pub &'static CStr);

/// Its address.
impl Param for Array {}
/// `FloatType` in `common.cuh`.
impl Param for DType {}

/// A stream, with the allocator and the tier of kernels that go with it.
pub(crate) struct Queue<'a> {
    pub stream: Stream,
    pub tier: u32,
    allocator: &'a dyn Allocator,
}

pub(crate) fn module(name: &str, tier: u32) -> Result<&'static Module> {
    let usable = MODULES.iter().filter(|module| module.tier <= tier && module.name == name);
    usable.max_by_key(|module| module.tier).ok_or(Error::NoKernels)
}

pub(crate) fn block_count(blocks: usize) -> Result<u32> {
    i32::try_from(blocks)
        .map(|blocks| blocks as u32)
        .map_err(|_| Error::value("input", "fewer than 2^31 blocks of GPU work", blocks))
}

impl<'a> Queue<'a> {
    /// # Safety
    /// As for [`Stream::bind`].
    pub(crate) unsafe fn new(allocator: &'a dyn Allocator, ordinal: usize, stream: usize) -> Result<Self> {
        let gpu = Gpu::get(ordinal)?;
        // SAFETY: the caller vouches for the stream.
        Ok(Self { tier: tier(gpu)?, stream: unsafe { Stream::bind(gpu, stream) }?, allocator })
    }

    pub(crate) fn empty(&self, dtype: DType, shape: &[usize]) -> Result<Array> {
        self.allocator.empty(dtype, shape)
    }

    /// A new array with every byte set to `byte`.
    pub(crate) fn filled(&self, dtype: DType, shape: &[usize], byte: u8) -> Result<Array> {
        let array = self.empty(dtype, shape)?;
        // SAFETY: the range is the array that was just made.
        unsafe { self.stream.fill(array.address(), byte, array.len() * dtype.size()) }?;
        Ok(array)
    }

    /// Cuts one allocation into 16-byte aligned pieces of the given sizes in bytes, since each allocation calls back
    /// into the framework. The addresses hold while the array lives.
    pub(crate) fn scratch<const N: usize>(&self, bytes: [usize; N]) -> Result<(Array, [usize; N])> {
        let mut total = 0;
        let offsets = bytes.map(|bytes| {
            let offset = total;
            total += bytes.next_multiple_of(16);
            offset
        });
        let array = self.empty(DType::I32, &[total / 4])?;
        let start = array.address();
        Ok((array, offsets.map(|offset| start + offset)))
    }

    /// Launches one thread for each of `items`.
    ///
    /// # Safety
    /// As for [`Stream::launch`].
    pub(crate) unsafe fn for_each(&self, kernel: Kernel, items: usize, params: &[&dyn Param]) -> Result<()> {
        // SAFETY: the caller vouches for the parameters.
        unsafe { self.launch(kernel, items.div_ceil(BLOCK as usize), BLOCK, params) }
    }

    /// Launches one block for each segment of `items`; see `scan.cuh`.
    ///
    /// # Safety
    /// As for [`Stream::launch`].
    pub(crate) unsafe fn for_each_segment(&self, kernel: Kernel, items: usize, params: &[&dyn Param]) -> Result<()> {
        // SAFETY: the caller vouches for the parameters.
        unsafe { self.launch(kernel, items.div_ceil(BLOCK as usize).min(MAX_SEGMENTS), BLOCK, params) }
    }

    /// Launches one warp for each of `items`.
    ///
    /// # Safety
    /// As for [`Stream::launch`].
    pub(crate) unsafe fn warp_for_each(&self, kernel: Kernel, items: usize, params: &[&dyn Param]) -> Result<()> {
        // SAFETY: the caller vouches for the parameters.
        unsafe { self.for_each(kernel, items.saturating_mul(WARP), params) }
    }

    /// # Safety
    /// As for [`Stream::launch`].
    pub(crate) unsafe fn launch(
        &self,
        kernel: Kernel,
        blocks: usize,
        threads: u32,
        params: &[&dyn Param],
    ) -> Result<()> {
        // SAFETY: the caller vouches for the parameters.
        unsafe { self.launch_sharing(kernel, blocks, threads, 0, params) }
    }

    /// Launches blocks with dynamic shared memory.
    ///
    /// # Safety
    /// As for [`Stream::launch`].
    pub(crate) unsafe fn launch_sharing(
        &self,
        Kernel(name, kernel): Kernel,
        blocks: usize,
        threads: u32,
        shared_bytes: u32,
        params: &[&dyn Param],
    ) -> Result<()> {
        let launch =
            Launch { module: module(name, self.tier)?, kernel, blocks: block_count(blocks)?, threads, shared_bytes };
        // SAFETY: the caller vouches for the parameters.
        Ok(unsafe { self.stream.launch(&launch, params) }?)
    }

    /// Refuses an op whose output size must be read back, which a CUDA graph cannot record.
    pub(crate) fn refuse_capture(&self, what: &str) -> Result<()> {
        if self.stream.is_capturing()? {
            return Err(Error::value(
                "stream",
                format!("one that runs, as {what} depends on the data"),
                "one under CUDA graph capture",
            ));
        }
        Ok(())
    }
}

/// The most segments that a scan is cut into. Each needs one 32-bit sum.
pub(crate) const MAX_SEGMENTS: usize = 1024;
