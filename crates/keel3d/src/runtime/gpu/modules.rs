//! The embedded PTX modules.

use std::ffi::CStr;
use std::io::Read;

use keel3d_cuda::{Gpu, Module};

use super::Card;
use crate::{Error, Result};

/// In the order of their names and tiers.
static MODULES: &[Module] = include!(concat!(env!("OUT_DIR"), "/modules.rs"));

/// Damaged text comes out cut short, which the driver refuses.
#[cfg_attr(any(clippy, not(feature = "cuda")), expect(dead_code, reason = "only embedded modules call it"))]
fn inflated(deflated: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    let _ = flate2::bufread::DeflateDecoder::new(deflated).read_to_end(&mut text);
    text
}

/// A GPU that keel3d can use.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GpuInfo {
    /// The product's name.
    pub name: String,
    /// Compute capability times ten.
    pub arch: u32,
    /// The tier of kernels that it runs: 60, 75, 80 or 90.
    pub tier: u32,
}

/// Starts the driver and describes a GPU, or says why it cannot be used.
pub fn gpu_info(ordinal: usize) -> Result<GpuInfo> {
    let gpu = Gpu::get(ordinal)?;
    Ok(GpuInfo { name: gpu.name.clone(), arch: gpu.arch, tier: Card::of(gpu)?.tier })
}

/// The name, tier and text of each embedded PTX module.
#[doc(hidden)]
pub fn embedded_ptx() -> impl Iterator<Item = (&'static str, u32, Vec<u8>)> {
    MODULES.iter().map(|module| (module.name, module.tier, (module.ptx)()))
}

/// The module, tier and name of each kernel that this process has launched on a GPU since it last asked.
#[doc(hidden)]
pub fn launched_kernels(ordinal: usize) -> Result<Vec<(&'static str, u32, &'static CStr)>> {
    let kernels = Gpu::get(ordinal)?.launched_kernels();
    Ok(kernels.into_iter().map(|(module, kernel)| (module.name, module.tier, kernel)).collect())
}

/// The highest build of a module that a GPU of `tier` may run.
pub(super) fn module(name: &str, tier: u32) -> Result<&'static Module> {
    let up_to = MODULES.partition_point(|module| (module.name, module.tier) <= (name, tier));
    MODULES[..up_to].last().filter(|module| module.name == name).ok_or(Error::NoKernels)
}
