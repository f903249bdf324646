//! A strided view of memory that someone else may own.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};

use crate::{Error, Result};

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[repr(i32)]
#[allow(missing_docs)]
pub enum DType {
    // The kernels know these three numbers; see `gpu/common.cuh`.
    F32 = 0,
    F16 = 1,
    BF16 = 2,
    I32,
    I64,
}

impl DType {
    /// Every type.
    pub const ALL: &[Self] = &[Self::F32, Self::F16, Self::BF16, Self::I32, Self::I64];
    pub(crate) const FLOATS: &[Self] = &[Self::F32, Self::F16, Self::BF16];

    /// Bytes in one element.
    pub fn size(self) -> usize {
        match self {
            Self::F16 | Self::BF16 => 2,
            Self::F32 | Self::I32 => 4,
            Self::I64 => 8,
        }
    }

    pub(crate) fn floating(self, argument: &'static str) -> Result<Self> {
        if Self::FLOATS.contains(&self) { Ok(self) } else { Err(Error::dtype(argument, "a float type", self.name())) }
    }

    /// The name that NumPy and torch use.
    pub fn name(self) -> &'static str {
        match self {
            Self::F32 => "float32",
            Self::F16 => "float16",
            Self::BF16 => "bfloat16",
            Self::I32 => "int32",
            Self::I64 => "int64",
        }
    }
}

/// A Rust type that an array can hold.
///
/// # Safety
/// The type must have the size of `DTYPE`.
pub unsafe trait Element: bytemuck::Pod + Send + Sync {
    /// The matching run-time type.
    const DTYPE: DType;
}

macro_rules! elements {
    ($($rust:ty => $dtype:ident),*) => { $(
        // SAFETY: each type is the one that its `DType` names.
        unsafe impl Element for $rust { const DTYPE: DType = DType::$dtype; }
    )* };
}
elements!(f32 => F32, f16 => F16, bf16 => BF16, i32 => I32, i64 => I64);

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
#[repr(C)]
pub struct Array {
    // First, so that a kernel that is given an array reads a pointer.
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

    pub(crate) fn strides(&self) -> &[isize] {
        &self.strides
    }

    pub(crate) fn len(&self) -> usize {
        checked_len(&self.shape).unwrap_or(usize::MAX)
    }

    pub(crate) fn is_contiguous(&self) -> bool {
        let mut axes = self.shape.iter().zip(&self.strides).zip(row_major(&self.shape));
        axes.all(|((&size, &stride), dense)| size == 1 || stride == dense)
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

    pub(crate) fn swap_axes(&self, a: usize, b: usize) -> Self {
        let mut swapped = self.clone();
        swapped.shape.swap(a, b);
        swapped.strides.swap(a, b);
        swapped
    }

    /// The values of a host array in row-major order, copied only if they are not stored so.
    pub fn to_host<T: Element>(&self) -> Result<Cow<'_, [T]>> {
        if self.device != Device::Cpu || self.dtype != T::DTYPE {
            let got = format!("{} on {}", self.dtype.name(), self.device);
            return Err(Error::dtype("array", format!("{} on cpu", T::DTYPE.name()), got));
        }
        let (first, len) = (self.address as *const T, self.len());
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
            let (mut rest, mut start) = (line, 0);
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

/// `Vec::with_capacity`, but running out of memory is an error and not an abort.
pub(crate) fn reserved<T>(capacity: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(capacity)?;
    Ok(values)
}

/// `vec![value; len]`, but running out of memory is an error and not an abort.
pub(crate) fn filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    let mut values = reserved(len)?;
    values.resize(len, value);
    Ok(values)
}
