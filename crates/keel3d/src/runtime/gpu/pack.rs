//! Copies strided arrays into the layout that kernels read.

use super::{BLOCK, Param, Ptr, Queue, kernels};
use crate::{Array, Context, Error, Result};

kernels! {
    "runtime/gpu/pack":
    fn pack(source: Ptr<u8>, layout: Layout, element_bytes: u32, count: usize, packed: Ptr<u8>);
    fn transpose(source: Ptr<u8>, layout: Transposition, element_bytes: u32, packed: Ptr<u8>);
}

/// As in `pack.cu`.
const MAX_AXES: usize = 8;
const SIDE: usize = 64;

/// A strided array, from its last axis to its first.
#[derive(Clone, Copy)]
#[repr(C)]
struct Layout {
    strides: [i64; MAX_AXES],
    sizes: [u32; MAX_AXES],
    axes: u32,
    padded_width: u32,
}

impl Param for Layout {}

/// Matrices whose rows, and not columns, are neighbours in memory, as in weights that are taken the other way round.
#[derive(Clone, Copy)]
#[repr(C)]
struct Transposition {
    matrix_stride: i64,
    column_stride: i64,
    packed_matrix_stride: u64,
    packed_row_stride: u64,
    rows: u32,
    columns: u32,
    padded_width: u32,
}

impl Param for Transposition {}

impl Transposition {
    /// With the number of its squares, if the array is one and they would not be mostly empty.
    fn of(array: &Array, packed: &Array) -> Option<(Self, usize)> {
        let (&[.., columns], &[first, second, column_stride]) = (array.shape(), array.strides()) else { return None };
        let row_axis = [first, second].iter().position(|&stride| stride == 1)?;
        let [rows, matrices] = [row_axis, 1 - row_axis].map(|axis| array.shape()[axis]);
        let padded_width = packed.shape()[2];
        let layout = Self {
            matrix_stride: array.strides()[1 - row_axis] as i64,
            column_stride: column_stride as i64,
            packed_matrix_stride: packed.strides()[1 - row_axis] as u64,
            packed_row_stride: packed.strides()[row_axis] as u64,
            rows: rows as u32,
            columns: columns as u32,
            padded_width: padded_width as u32,
        };
        let is_worth_it = matches!(array.dtype().size(), 2 | 4) && rows.min(columns) >= SIDE / 2;
        is_worth_it.then(|| (layout, matrices * rows.div_ceil(SIDE) * padded_width.div_ceil(SIDE)))
    }
}

impl Queue<'_> {
    /// The array in row-major order; a copy only if it is not so already.
    pub(crate) fn contiguous(&self, array: &Array) -> Result<Array> {
        self.pack(array, array.dtype().size(), 1)
    }

    pub(crate) fn contiguous_if_any(&self, array: Option<&Array>) -> Result<Option<Array>> {
        array.map(|array| self.contiguous(array)).transpose()
    }

    /// The array in row-major order, from an address that suits 16-byte loads.
    pub(crate) fn aligned(&self, array: &Array) -> Result<Array> {
        self.pack(array, 16, 1)
    }

    /// The array in row-major order, with its last axis padded with zeros to whole, aligned 16-byte chunks.
    pub(crate) fn chunked(&self, array: &Array) -> Result<Array> {
        self.pack(array, 16, array.dtype().in_vector())
    }

    /// Each axis must have been checked to be under 2^31.
    fn pack(&self, array: &Array, alignment: usize, row_multiple: usize) -> Result<Array> {
        let Some((&width, outer)) = array.shape().split_last() else { return Ok(array.clone()) };
        let padded_width = width.next_multiple_of(row_multiple);
        if padded_width == width && array.address().is_multiple_of(alignment) && array.is_contiguous() {
            return Ok(array.clone());
        }
        let axes = array.shape().len();
        if axes > MAX_AXES {
            return Err(Error::value("array", format!("at most {MAX_AXES} axes, unless it is contiguous"), axes));
        }
        let packed = self.empty(array.dtype(), &[outer, &[padded_width]].concat())?;
        let [from, to] = [array, &packed].map(|array| Ptr::at(array.address()));
        let element_bytes = array.dtype().size() as u32;
        if let Some((layout, squares)) = Transposition::of(array, &packed) {
            // SAFETY: squares are clipped to the array's shape, and cover `packed`.
            unsafe { kernel::transpose(self.blocks(squares, BLOCK), from, layout, element_bytes, to) }?;
            return Ok(packed);
        }
        let mut layout = Layout {
            strides: [0; MAX_AXES],
            sizes: [1; MAX_AXES],
            axes: axes as u32,
            padded_width: padded_width as u32,
        };
        for (axis, (&size, &stride)) in array.shape().iter().zip(array.strides()).rev().enumerate() {
            layout.sizes[axis] = size as u32;
            layout.strides[axis] = stride as i64;
        }
        // SAFETY: the kernel reads indices within the array's shape, and writes each element of `packed`.
        unsafe { kernel::pack(self.threads(packed.len()), from, layout, element_bytes, packed.len(), to) }?;
        Ok(packed)
    }
}

/// A GPU array as kernels would be given it, for tests.
#[doc(hidden)]
pub fn packed(context: &Context, array: &Array) -> Result<Array> {
    let fits = array.shape().iter().all(|&size| size <= i32::MAX as usize);
    let queue = context.gpu().filter(|_| fits && array.device() == context.device());
    queue
        .ok_or_else(|| Error::value("array", "one on the GPU, with axes under 2^31", array.device()))?
        .contiguous(array)
}
