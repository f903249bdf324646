//! Small tables that the host makes or reads.

use bytemuck::Pod;
use keel3d_cuda::PendingRead;

use super::{Buffer, Ptr, Queue, room};
use crate::runtime::memory::filled;
use crate::{Array, Element, Result};

/// Values that are on their way to the host, each in 32 bits with 2^32 added, so that zero means none.
pub(crate) struct Report<'a>(Option<PendingRead<'a>>);

impl Report<'_> {
    /// Does not wait for work that was queued later.
    pub fn wait<const N: usize>(self) -> Result<[Option<i32>; N]> {
        let counters = self.0.map_or(Ok([0; 4]), |pending| pending.wait())?;
        Ok(std::array::from_fn(|place| (counters[place] > 0).then_some(counters[place] as i32)))
    }
}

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

    /// The same for several. If all are short, that takes one wait.
    pub(crate) fn download_arrays<T: Element>(&self, arrays: &[Array]) -> Result<Vec<Vec<T>>> {
        let bytes = |array: &Array| array.len() * size_of::<T>();
        let is_short = |array: &Array| array.dtype() == T::DTYPE && (1..=32).contains(&bytes(array));
        if !arrays.iter().all(|array| is_short(array) && array.is_contiguous()) {
            return arrays.iter().map(|array| self.download_array(array)).collect();
        }
        // SAFETY: each range is a row-major array.
        let reads = arrays.iter().map(|array| unsafe { self.stream.read(array.address(), bytes(array)) });
        let reads = reads.collect::<keel3d_cuda::Result<Vec<_>>>()?;
        reads
            .iter()
            .zip(arrays)
            .map(|(read, array)| Ok(bytemuck::cast_slice(&read.wait()?)[..array.len()].into()))
            .collect()
    }

    /// Starts reading up to four counters. Work queued before the wait keeps the device busy meanwhile.
    pub(crate) fn read_counters(&self, counters: &Buffer<u64>) -> Result<PendingRead<'_>> {
        // SAFETY: the range is the buffer.
        Ok(unsafe { self.stream.read(counters.ptr().address(), 8 * counters.len()) }?)
    }

    /// Has `send` queue a kernel that may `report` values in four places. They are in the host's memory, which spares
    /// an allocation, a fill and a copy. A graph that is being captured could not wait for them, and gets null.
    pub(crate) fn report(&self, send: impl FnOnce(Ptr<u64>) -> Result<()>) -> Result<Report<'_>> {
        if self.stream.is_capturing()? {
            return send(Ptr::NULL).map(|()| Report(None));
        }
        Ok(Report(Some(self.stream.receive(|address| send(Ptr::at(address)))?)))
    }

    /// What a kernel noted of bad input, in counters that started as zeros.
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
        let report = Report((!self.stream.is_capturing()?).then(|| self.read_counters(faults)).transpose()?);
        let result = work()?;
        Ok((report.wait()?, result))
    }
}
