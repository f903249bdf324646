//! Small tables that the host makes or reads.

use bytemuck::Pod;

use super::Queue;
use crate::array::filled;
use crate::{Array, DType, Result};

impl Queue<'_> {
    /// Room for `count` values.
    pub(crate) fn room_for<T>(&self, count: usize) -> Result<Array> {
        self.empty(DType::I32, &[count.saturating_mul(size_of::<T>()).div_ceil(4)])
    }

    pub(crate) fn upload<T: Pod>(&self, values: &[T]) -> Result<Array> {
        self.refuse_capture("a table that this op sends")?;
        let array = self.room_for::<T>(values.len())?;
        if !values.is_empty() {
            // SAFETY: the array was made for these values, and Rust's memory is not pinned.
            unsafe { self.stream.upload(array.address(), bytemuck::cast_slice(values)) }?;
        }
        Ok(array)
    }

    /// Waits for the stream, and returns the bytes of an array that this queue made, as values.
    pub(crate) fn download<T: Pod>(&self, array: &Array) -> Result<Vec<T>> {
        let mut values = filled(T::zeroed(), array.len() * array.dtype().size() / size_of::<T>())?;
        if !values.is_empty() {
            // SAFETY: the queue's arrays are row-major, and this one is no shorter than the values.
            unsafe { self.stream.download(array.address(), bytemuck::cast_slice_mut(&mut values)) }?;
        }
        Ok(values)
    }
}
