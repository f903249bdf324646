//! A strided view of memory that someone else may own.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use super::memory::{filled, reserved};
use crate::{DType, Element, Error, Result};

/// Where an array's memory is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// Host memory.
    Cpu,
    /// The GPU with this ordinal.
    Cuda(usize),
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("cpu"),
            Self::Cuda(ordinal) => write!(f, "cuda:{ordinal}"),
        }
    }
}

/// A view of an n-dimensional array. Cloning it shares the memory.
#[derive(Clone)]
pub struct Array {
    address: usize,
    dtype: DType,
    device: Device,
    shape: Vec<usize>,
    strides: Vec<isize>,
    owner: Arc<dyn Any + Send + Sync>,
}

fn row_major(shape: &[usize]) -> Vec<isize> {
    let mut strides = vec![1isize; shape.len()];
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis].saturating_mul(shape[axis] as isize);
    }
    strides
}

/// The number of elements, unless it overflows.
pub(crate) fn checked_len(shape: &[usize]) -> Option<usize> {
    shape.iter().try_fold(1usize, |len, &size| len.checked_mul(size))
}

impl Array {
    /// Takes over row-major values in host memory.
    pub fn from_vec<T: Element>(values: Vec<T>, shape: &[usize]) -> Result<Self> {
        if checked_len(shape) != Some(values.len()) {
            return Err(Error::value("values", format!("enough for the shape {shape:?}"), values.len()));
        }
        // SAFETY: the vector holds exactly these elements, and nothing else can reach it.
        Ok(unsafe { Self::from_raw(values.as_ptr() as usize, T::DTYPE, Device::Cpu, shape, None, Arc::new(values)) })
    }

    /// Views foreign memory. Strides count elements, and default to row-major.
    ///
    /// # Safety
    /// While `owner` lives, every element must be aligned, readable on `device`, and unchanged during an op.
    /// There must be one stride for each axis.
    pub unsafe fn from_raw(
        address: usize,
        dtype: DType,
        device: Device,
        shape: &[usize],
        strides: Option<Vec<isize>>,
        owner: Arc<dyn Any + Send + Sync>,
    ) -> Self {
        Self {
            address,
            dtype,
            device,
            shape: shape.to_vec(),
            strides: strides.unwrap_or_else(|| row_major(shape)),
            owner,
        }
    }

    /// Stands for an argument whose type has no `DType`, so that the op can refuse it and say what it does take.
    #[doc(hidden)]
    pub fn of_other_type(name: String, device: Device) -> Self {
        Self { address: 0, dtype: DType::Other, device, shape: vec![0], strides: vec![1], owner: Arc::new(name) }
    }

    pub(super) fn type_name(&self) -> &str {
        self.owner
            .downcast_ref::<String>()
            .filter(|_| self.dtype == DType::Other)
            .map_or(self.dtype.name(), |name| name)
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// Where the memory is.
    pub fn device(&self) -> Device {
        self.device
    }

    /// The first element's address on the array's device.
    pub fn address(&self) -> usize {
        self.address
    }

    /// What keeps the memory alive: for an op's output, whatever the allocator put there.
    pub fn owner(&self) -> &(dyn Any + Send + Sync) {
        &*self.owner
    }

    pub(super) fn shared_owner(&self) -> Arc<dyn Any + Send + Sync> {
        self.owner.clone()
    }

    pub(crate) fn strides(&self) -> &[isize] {
        &self.strides
    }

    pub(crate) fn len(&self) -> usize {
        checked_len(&self.shape).unwrap_or(usize::MAX)
    }

    pub(crate) fn is_contiguous(&self) -> bool {
        let mut dense = 1isize;
        self.shape.iter().zip(&self.strides).rev().all(|(&size, &stride)| {
            let is_dense = size == 1 || stride == dense;
            dense = dense.saturating_mul(size as isize);
            is_dense
        })
    }

    /// The addresses from its lowest element to the end of its highest.
    pub(crate) fn span(&self) -> Range<usize> {
        if self.len() == 0 {
            return 0..0;
        }
        let reaches = self.shape.iter().zip(&self.strides).map(|(&size, stride)| (size as isize - 1) * stride);
        let (low, high) = reaches.fold((0, 1), |(low, high), reach| (low + reach.min(0), high + reach.max(0)));
        let at = |elements: isize| self.address.wrapping_add_signed(elements * self.dtype.size() as isize);
        at(low)..at(high)
    }

    /// The array with some neighbouring axes made one. `None` if no one stride steps through them.
    #[doc(hidden)]
    pub fn flattened(&self, axes: Range<usize>) -> Option<Self> {
        let (sizes, steps) = (self.shape.get(axes.clone())?, &self.strides[axes.clone()]);
        let is_even =
            (1..sizes.len()).all(|axis| steps[axis].checked_mul(sizes[axis] as isize) == Some(steps[axis - 1]));
        let step = *steps.last().filter(|_| is_even)?;
        let shape = [&self.shape[..axes.start], &[checked_len(sizes)?], &self.shape[axes.end..]].concat();
        let strides = [&self.strides[..axes.start], &[step], &self.strides[axes.end..]].concat();
        Some(Self { shape, strides, owner: self.owner.clone(), ..*self })
    }

    pub(crate) fn swap_axes(&self, a: usize, b: usize) -> Self {
        let mut swapped = self.clone();
        swapped.shape.swap(a, b);
        swapped.strides.swap(a, b);
        swapped
    }

    /// The values of a host array in row-major order, copied only if they are not stored so. Bools are read as `u8`.
    pub fn to_host<T: Element>(&self) -> Result<Cow<'_, [T]>> {
        let stored = if self.dtype == DType::Bool { DType::U8 } else { self.dtype };
        if self.device != Device::Cpu || stored != T::DTYPE {
            let got = format!("{} on {}", self.dtype.name(), self.device);
            return Err(Error::dtype("array", format!("{} on cpu", T::DTYPE.name()), got));
        }
        let first = self.address as *const T;
        let len = self.len();
        if len == 0 {
            return Ok(Cow::Borrowed(&[]));
        }
        if self.is_contiguous() {
            // SAFETY: `from_raw`'s caller vouched for these `len` elements, and `self` keeps their owner alive.
            return Ok(Cow::Borrowed(unsafe { std::slice::from_raw_parts(first, len) }));
        }
        let last = self.shape.len() - 1;
        let mut values = reserved(len)?;
        for line in 0..len / self.shape[last] {
            let mut rest = line;
            let mut start = 0;
            for axis in (0..last).rev() {
                start += (rest % self.shape[axis]) as isize * self.strides[axis];
                rest /= self.shape[axis];
            }
            // SAFETY: each offset is that of an index within the shape.
            values.extend(
                (0..self.shape[last] as isize).map(|i| unsafe { *first.offset(start + i * self.strides[last]) }),
            );
        }
        Ok(Cow::Owned(values))
    }

    /// The values of a host array of any float type, widened.
    pub(crate) fn to_f32(&self) -> Result<Cow<'_, [f32]>> {
        if self.dtype == DType::F32 {
            return self.to_host();
        }
        let mut wide = filled(0.0, self.len())?;
        match self.dtype {
            DType::F16 => self.to_host::<f16>()?.convert_to_f32_slice(&mut wide),
            _ => self.to_host::<bf16>()?.convert_to_f32_slice(&mut wide),
        }
        Ok(Cow::Owned(wide))
    }
}

/// A caller's own array, for an op to write to.
pub struct Target(Array);

impl Target {
    /// # Safety
    /// The memory must be writable, and nothing but the op that is given it may use it meanwhile.
    pub unsafe fn new(array: Array) -> Self {
        Self(array)
    }

    pub(crate) fn array(&self) -> &Array {
        &self.0
    }

    /// The elements of a row-major host array.
    pub(crate) fn host_values<T: Element>(&mut self) -> &mut [T] {
        let array = &self.0;
        if array.len() == 0 {
            return &mut [];
        }
        assert!(array.device == Device::Cpu && array.dtype == T::DTYPE && array.is_contiguous());
        // SAFETY: `new`'s caller vouched for the memory, and this borrows the only handle on it.
        unsafe { std::slice::from_raw_parts_mut(array.address as *mut T, array.len()) }
    }
}
