//! Copies strided arrays into the layout that kernels read.

use super::{Kernel, Queue};
use crate::{Array, Error, Result};

const PACK: Kernel = Kernel("pack", c"pack");

impl Queue<'_> {
    /// The array in row-major order; a copy only if it is not so already.
    pub(crate) fn contiguous(&self, array: &Array) -> Result<Array> {
        self.pack(array, array.dtype().size(), 1)
    }

    /// The array in row-major order, from an address that suits 16-byte loads.
    pub(crate) fn aligned(&self, array: &Array) -> Result<Array> {
        self.pack(array, 16, 1)
    }

    /// The array in row-major order, with its last axis padded with zeros to whole, aligned 16-byte chunks.
    pub(crate) fn chunked(&self, array: &Array) -> Result<Array> {
        self.pack(array, 16, 16 / array.dtype().size())
    }

    /// Takes elements of two or four bytes.
    fn pack(&self, array: &Array, alignment: usize, row_multiple: usize) -> Result<Array> {
        let (rank, element) = (array.shape().len(), array.dtype().size());
        let width = array.shape()[rank - 1];
        let padded = width.next_multiple_of(row_multiple);
        if padded == width && array.address().is_multiple_of(alignment) && array.is_contiguous() {
            return Ok(array.clone());
        }
        if rank > 3 {
            return Err(Error::value(
                "array",
                "a contiguous one, as it has over three axes",
                format!("strides {:?}", array.strides()),
            ));
        }
        let packed = self.empty(array.dtype(), &[&array.shape()[..rank - 1], &[padded]].concat())?;
        let middle = if rank == 3 { array.shape()[1] } else { 1 };
        let strides = match *array.strides() {
            [outer, middle, inner] => [outer, middle, inner],
            [outer, inner] => [outer, 0, inner],
            ref inner => [0, 0, inner[0]],
        };
        let [outer_stride, middle_stride, inner_stride] = strides.map(|stride| stride as i64);
        let (middle, width, padded, element) = (middle as u32, width as u32, padded as u32, element as u32);
        // SAFETY: the kernel reads indices within the array's shape, and writes each element of `packed`.
        unsafe {
            self.for_each(
                PACK,
                packed.len(),
                &[
                    &array.address(),
                    &outer_stride,
                    &middle_stride,
                    &inner_stride,
                    &middle,
                    &width,
                    &padded,
                    &element,
                    &packed.len(),
                    &packed.address(),
                ],
            )
        }?;
        Ok(packed)
    }
}
