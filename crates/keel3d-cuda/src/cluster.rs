//! Hopper's clusters: consecutive blocks that run at the same time, and can reach each other's shared memory.

use std::collections::hash_map::Entry;
use std::ffi::{c_int, c_void};

use libloading::Library;

use crate::driver::{Handle, call, symbol};
use crate::gpu::lock;
use crate::{Launch, Result, Stream};

const CLUSTER_DIMENSION: u64 = 4;
const NON_PORTABLE_CLUSTER_SIZE_ALLOWED: c_int = 14;
const LARGEST_PORTABLE: u32 = 8;

/// `CUlaunchAttribute`.
#[repr(C)]
struct Attribute {
    id: u64,
    value: [u32; 16],
}

/// `CUlaunchConfig`.
#[repr(C)]
struct Config<'a> {
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    stream: Handle,
    attribute: &'a Attribute,
    attributes: u32,
}

fn with_config<T>(launch: &Launch, size: u32, stream: Handle, work: impl FnOnce(&Config) -> T) -> T {
    let mut attribute = Attribute { id: CLUSTER_DIMENSION, value: [0; 16] };
    attribute.value[..3].copy_from_slice(&[size, 1, 1]);
    let (grid, block) = ([launch.blocks, 1, 1], [launch.threads, 1, 1]);
    work(&Config { grid, block, shared_bytes: launch.shared_bytes, stream, attribute: &attribute, attributes: 1 })
}

/// Every op can do without these, so a driver that lacks them is no error.
pub(crate) struct ClusterCalls {
    launch: unsafe extern "system" fn(&Config, Handle, *mut *const c_void, usize) -> c_int,
    count: unsafe extern "system" fn(&mut u32, Handle, &Config) -> c_int,
}

impl ClusterCalls {
    pub(crate) fn resolve(library: &'static Library) -> Result<Self> {
        // SAFETY: each signature is the one in NVIDIA's cuda.h.
        unsafe {
            Ok(Self {
                launch: symbol(library, "cuLaunchKernelEx")?,
                count: symbol(library, "cuOccupancyMaxActiveClusters")?,
            })
        }
    }
}

fn clusters_at_once(stream: &Stream, function: Handle, launch: &Launch, size: u32) -> Result<u32> {
    let driver = stream.gpu().driver;
    let (calls, mut count) = (driver.clusters.as_ref().map_err(Clone::clone)?, 0);
    // SAFETY: the function comes from the driver, and `count` is writable.
    unsafe {
        if size > LARGEST_PORTABLE {
            call!(driver, cuFuncSetAttribute(function, NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1))?;
        }
        let code = with_config(launch, size, stream.handle(), |config| (calls.count)(&mut count, function, config));
        driver.check("cuOccupancyMaxActiveClusters", code)?;
    }
    Ok(count)
}

impl Stream {
    /// Whether the device runs all the blocks at once, in clusters of `size`. A kernel's blocks must have the same
    /// threads and shared memory each time.
    #[doc(hidden)]
    pub fn fits_in_clusters(&self, launch: &Launch, size: u32) -> Result<bool> {
        let mut modules = lock(&self.gpu().modules);
        let function = modules.function(self.gpu().driver, launch)?;
        let clusters = match function.clusters_at_once.entry(size) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(unknown) => match clusters_at_once(self, function.handle, launch, size) {
                Err(error) if error.is_out_of_memory() => return Err(error),
                // A part of a GPU, as MIG makes them, may refuse a size.
                answer => *unknown.insert(answer.unwrap_or(0)),
            },
        };
        Ok(launch.blocks <= clusters * size)
    }

    /// As [`Stream::launch`], for blocks that fit in clusters of `size`.
    ///
    /// # Safety
    /// As there.
    #[doc(hidden)]
    pub unsafe fn launch_clusters(&self, launch: &Launch, size: u32, params: &[*const c_void]) -> Result<()> {
        let driver = self.gpu().driver;
        let calls = driver.clusters.as_ref().map_err(Clone::clone)?;
        let function = lock(&self.gpu().modules).function(driver, launch)?.for_launch();
        // SAFETY: the caller vouches for the parameters, which the driver copies before it returns.
        let queue = |config: &Config| unsafe { (calls.launch)(config, function, params.as_ptr().cast_mut(), 0) };
        driver.check("cuLaunchKernelEx", with_config(launch, size, self.handle(), queue))
    }
}
