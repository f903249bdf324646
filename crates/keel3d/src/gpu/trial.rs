//! Runs one kernel from end to end, with no framework, to show that a GPU works.

use std::sync::Arc;

use keel3d_cuda::{Gpu, Stream};

use super::Queue;
use crate::{Allocator, Array, DType, Device, Result};

struct Leaking(usize);

// SAFETY: each array is a new allocation of the driver's, which aligns it, and is never reused.
unsafe impl Allocator for Leaking {
    fn empty(&self, dtype: DType, shape: &[usize]) -> Result<Array> {
        // SAFETY: 0 is the default stream.
        let stream = unsafe { Stream::bind(Gpu::get(self.0)?, 0) }?;
        let address = stream.leak(shape.iter().product::<usize>() * dtype.size())?;
        // SAFETY: the memory covers the shape and is never freed.
        Ok(unsafe { Array::from_raw(address, dtype, Device::Cuda(self.0), shape, None, Arc::new(())) })
    }
}

/// Whether a small transposition on that GPU comes out right. It leaks 64 bytes of the GPU's memory.
#[doc(hidden)]
pub fn try_kernel(ordinal: usize) -> Result<bool> {
    let allocator = Leaking(ordinal);
    // SAFETY: 0 is the default stream.
    let queue = unsafe { Queue::new(&allocator, ordinal, 0) }?;
    let rows = queue.filled(DType::I32, &[2, 4], 0x22)?;
    // SAFETY: this is the first of the two rows.
    unsafe { queue.stream.fill(rows.address(), 0x11, 16) }?;
    let columns = queue.contiguous(&rows.swap_axes(0, 1))?;
    // SAFETY: the array holds 32 bytes.
    let read = unsafe { queue.stream.read(columns.address(), 32) }?;
    Ok(read.wait()? == [0x2222_2222_1111_1111; 4])
}
