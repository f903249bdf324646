//! Small tables that the host makes or reads.

use bytemuck::Pod;
use keel3d_cuda::PendingRead;

use super::{Buffer, Ptr, Queue, room};
use crate::runtime::memory::filled;
use crate::{Array, Element, Result};

impl Queue<'_> {
    pub(crate) fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        self.refuse_capture("a table that this op sends")?;
        let buffer = self.scratch(room::<T>(values.len()))?;
        if !values.is_empty() {
            // SAFETY: the buffer was made for these values, and Rust's memory is not pinned.
            unsafe { self.stream.upload(buffer.ptr().address(), bytemuck::cast_slice(values)) }?;
        }
        Ok(buffer)
    }

    /// Waits for the stream.
    pub(crate) fn download<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        let mut values = filled(T::zeroed(), buffer.len())?;
        if !values.is_empty() {
            // SAFETY: the buffer is as long as the values.
            unsafe { self.stream.download(buffer.ptr().address(), bytemuck::cast_slice_mut(&mut values)) }?;
        }
        Ok(values)
    }

    /// The values of an array of `T` that the context has checked. Waits for the stream.
    pub(crate) fn download_array<T: Element>(&self, array: &Array) -> Result<Vec<T>> {
        assert_eq!(array.dtype(), T::DTYPE);
        let array = self.contiguous(array)?;
        self.download(&Buffer::within(&array, 0, array.len()))
    }

    /// Starts reading up to four counters. Work queued before the wait keeps the device busy meanwhile.
    pub(crate) fn read_counters(&self, counters: &Buffer<u64>) -> Result<PendingRead<'_>> {
        // SAFETY: the range is the buffer.
        Ok(unsafe { self.stream.read(counters.ptr().address(), 8 * counters.len()) }?)
    }

    /// Has `send` queue a kernel that may store in four counters, which start as zeros. They are in the host's memory,
    /// which spares an allocation, a fill and a copy. A graph that is being captured could not wait, and gets none.
    pub(crate) fn receive(&self, send: impl FnOnce(Ptr<u64>) -> Result<()>) -> Result<Option<PendingRead<'_>>> {
        (!self.stream.is_capturing()?).then(|| self.stream.receive(|address| send(Ptr::at(address)))).transpose()
    }

    /// What a kernel noted of bad input, in counters that started as zeros: each a 32-bit value plus 2^32.
    /// A graph that is being captured cannot wait for them.
    pub(crate) fn read_faults<const N: usize>(&self, faults: &Buffer<u64>) -> Result<[Option<i32>; N]> {
        Ok(self.read_faults_before(faults, || Ok(()))?.0)
    }

    /// The same, without waiting for what `work` queues, and with its result.
    pub(crate) fn read_faults_before<const N: usize, T>(
        &self,
        faults: &Buffer<u64>,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<([Option<i32>; N], T)> {
        let pending = (!self.stream.is_capturing()?).then(|| self.read_counters(faults)).transpose()?;
        let result = work()?;
        let counters = pending.map_or(Ok([0; 4]), |pending| pending.wait())?;
        Ok((std::array::from_fn(|index| (counters[index] > 0).then_some(counters[index] as i32)), result))
    }
}
