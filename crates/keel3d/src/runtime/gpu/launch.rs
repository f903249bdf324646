//! Typed launches. Each kernel is declared once, and `tests/test_ptx.py` holds the declarations against the PTX.

use std::ffi::{CStr, c_void};

use super::Queue;
use super::modules::module;
use crate::tiers::HOPPER;
use crate::{DType, Error, Result};

/// `BLOCK` in `common.cuh`.
pub(crate) const BLOCK: u32 = 256;
pub(crate) const WARP: usize = 32;
/// The most segments that a scan is cut into. Each needs one 32-bit sum.
pub(crate) const MAX_SEGMENTS: usize = 1024;

/// The kinds of parameter that PTX tells apart.
#[derive(Clone, Copy)]
pub(crate) enum PtxType {
    Integer,
    Float,
    Struct,
}

/// A value that a kernel takes, copied bit for bit. A struct must be `#[repr(C)]`, and an enum `#[repr(i32)]`.
pub(crate) trait Param: Copy {
    const PTX: PtxType = PtxType::Struct;
}

macro_rules! scalars {
    ($($ptx:ident: $($rust:ty),*;)*) => { $($(impl Param for $rust { const PTX: PtxType = PtxType::$ptx; })*)* };
}
scalars! {
    Integer: i32, u32, i64, u64, usize, DType;
    Float: f32, f64;
}
impl<T: Param, const N: usize> Param for [T; N] {}

/// What `kernels!` records of one kernel.
pub(crate) struct Declaration {
    pub source: &'static str,
    pub name: &'static CStr,
    /// The kind, size and alignment of each parameter.
    pub params: &'static [(PtxType, usize, usize)],
}

inventory::collect!(Declaration);

/// The source and name of each declared kernel, and its parameters as in `i32`, `f64` or `align 8 [24]`.
#[doc(hidden)]
pub fn declared_kernels() -> impl Iterator<Item = (&'static str, &'static CStr, Vec<String>)> {
    let describe = |&(ptx, size, alignment): &(PtxType, usize, usize)| match ptx {
        PtxType::Integer => format!("i{}", 8 * size),
        PtxType::Float => format!("f{}", 8 * size),
        PtxType::Struct => format!("align {alignment} [{size}]"),
    };
    inventory::iter::<Declaration>()
        .map(move |kernel| (kernel.source, kernel.name, kernel.params.iter().map(describe).collect()))
}

/// Declares kernels, under the names of their sources: a `.cu` file's path in `src`, less `.cu` or `/kernels.cu`.
///
/// Each becomes `unsafe fn kernel::name(Launch, parameters...)`. Its caller vouches that, for these sizes and
/// whatever the data, it stays within the memory behind each pointer. `kernel::name::DECLARED` names it to `Launch`.
macro_rules! kernels {
    ($($source:literal: $(fn $name:ident($($param:ident: $type:ty),* $(,)?);)+)+) => {
        #[allow(clippy::too_many_arguments, reason = "these are the kernels' own signatures")]
        mod kernel {
            use super::*;
            use $crate::runtime::gpu::{Declaration, Launch, Param};

            const fn c_name(name: &str) -> &std::ffi::CStr {
                let Ok(name) = std::ffi::CStr::from_bytes_with_nul(name.as_bytes()) else { unreachable!() };
                name
            }

            $($(
                pub(super) mod $name {
                    use super::*;

                    pub(crate) const DECLARED: Declaration = Declaration {
                        source: $source,
                        name: c_name(concat!(stringify!($name), "\0")),
                        params: &[$((<$type as Param>::PTX, size_of::<$type>(), align_of::<$type>())),*],
                    };
                }
                inventory::submit!($name::DECLARED);

                pub(super) unsafe fn $name(launch: Launch, $($param: $type),*) -> $crate::Result<()> {
                    // SAFETY: a test holds these types against the kernel's, and the caller vouches for the memory.
                    unsafe { launch.run(&$name::DECLARED, &[$((&raw const $param).cast()),*]) }
                }
            )+)+
        }
    };
}
pub(crate) use kernels;

/// Where a kernel runs, and with how many threads. With no blocks, nothing is launched.
#[derive(Clone, Copy)]
pub(crate) struct Launch<'a> {
    queue: &'a Queue<'a>,
    blocks: usize,
    threads: u32,
    shared_bytes: u32,
    variant: Option<&'a str>,
    cluster_size: Option<u32>,
}

impl Queue<'_> {
    pub(crate) fn blocks(&self, blocks: usize, threads: u32) -> Launch<'_> {
        Launch { queue: self, blocks, threads, shared_bytes: 0, variant: None, cluster_size: None }
    }

    /// A thread for each of `items`.
    pub(crate) fn threads(&self, items: usize) -> Launch<'_> {
        self.blocks(items.div_ceil(BLOCK as usize), BLOCK)
    }

    /// A warp for each of `items`.
    pub(crate) fn warps(&self, items: usize) -> Launch<'_> {
        self.threads(items.saturating_mul(WARP))
    }

    /// A block for each segment of `items`; see `scan.cuh`.
    pub(crate) fn segments(&self, items: usize) -> Launch<'_> {
        self.blocks(items.div_ceil(BLOCK as usize).min(MAX_SEGMENTS), BLOCK)
    }
}

impl<'a> Launch<'a> {
    /// With dynamic shared memory.
    pub fn with_shared(self, shared_bytes: u32) -> Self {
        Self { shared_bytes, ..self }
    }

    /// From one of the modules that a `variants.rs` makes of the kernel's source.
    pub fn of_variant(self, module: &'a str) -> Self {
        Self { variant: Some(module), ..self }
    }

    /// With each `size` blocks as a cluster (see `cluster.cuh`), if the GPU can then run all of this kernel's at once.
    pub fn in_clusters(self, size: usize, kernel: &Declaration) -> Result<Option<Self>> {
        let (Queue { card, stream, .. }, size) = (self.queue, size as u32);
        if card.tier != HOPPER || !(1..=card.multiprocessors).contains(&self.blocks) {
            return Ok(None);
        }
        let launch = self.of(kernel)?;
        let fits = self.with_room(|| stream.fits_in_clusters(&launch, size))?;
        Ok(fits.then_some(Self { cluster_size: Some(size), ..self }))
    }

    fn of(self, kernel: &Declaration) -> Result<keel3d_cuda::Launch> {
        let Self { queue, blocks, threads, shared_bytes, variant, .. } = self;
        if blocks > i32::MAX as usize {
            return Err(Error::value("input", "fewer than 2^31 blocks of GPU work", blocks));
        }
        // The driver would allow it on a GPU that only stands in for a smaller one.
        if shared_bytes as usize > queue.card.shared_bytes {
            let expected = format!("work that fits {} bytes of shared memory", queue.card.shared_bytes);
            return Err(Error::value("input", expected, shared_bytes));
        }
        let module = module(variant.unwrap_or(kernel.source), queue.card.tier)?;
        Ok(keel3d_cuda::Launch { module, kernel: kernel.name, blocks: blocks as u32, threads, shared_bytes })
    }

    /// # Safety
    /// As for [`keel3d_cuda::Stream::launch`]. Only `kernels!` calls this.
    pub unsafe fn run(self, kernel: &Declaration, params: &[*const c_void]) -> Result<()> {
        let (queue, launch) = (self.queue, self.of(kernel)?);
        // SAFETY: the caller vouches for the parameters.
        let attempt = || unsafe {
            match self.cluster_size {
                Some(size) => queue.stream.launch_clusters(&launch, size, params),
                None => queue.stream.launch(&launch, params),
            }
        };
        self.with_room(attempt)
    }

    /// The driver takes memory of its own for code and stacks, which the framework's cache may have left no room for.
    fn with_room<T>(self, attempt: impl Fn() -> keel3d_cuda::Result<T>) -> Result<T> {
        match attempt() {
            Err(error) if error.is_out_of_memory() => {
                self.queue.allocator.release_cache();
                Ok(attempt()?)
            }
            result => Ok(result?),
        }
    }
}
