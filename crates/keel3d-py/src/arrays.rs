//! The one place where torch tensors and NumPy arrays become raw memory. Neither library is linked.

use std::sync::Arc;

use keel3d::{Array, DType, Device, Error, Target};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyDict, PyTuple};
use pyo3::{exceptions::PyTypeError, intern};

use crate::error::to_python;

pub type Arg<'a, 'py> = &'a Bound<'py, PyAny>;
pub type Object = Py<PyAny>;

/// What we use of torch, which is looked up only once someone else has imported it.
pub struct Torch {
    pub module: Py<PyAny>,
    tensor: Py<PyAny>,
    strided: Py<PyAny>,
    dtypes: Vec<(DType, Py<PyAny>)>,
}

impl Torch {
    pub fn if_imported(py: Python<'_>) -> PyResult<Option<&'static Self>> {
        static TORCH: PyOnceLock<Torch> = PyOnceLock::new();
        if let Some(torch) = TORCH.get(py) {
            return Ok(Some(torch));
        }
        let modules = py.import(intern!(py, "sys"))?.getattr(intern!(py, "modules"))?.cast_into::<PyDict>()?;
        let Some(module) = modules.get_item(intern!(py, "torch"))?.filter(|module| !module.is_none()) else {
            return Ok(None);
        };
        let get = |name: &str| module.getattr(name).map(Bound::unbind);
        let dtypes = DType::ALL.iter().map(|&dtype| Ok((dtype, get(dtype.name())?))).collect::<PyResult<_>>()?;
        let torch = Self { tensor: get("Tensor")?, strided: get("strided")?, dtypes, module: module.unbind() };
        Ok(Some(TORCH.get_or_init(py, || torch)))
    }
}

/// The library that an array belongs to.
#[derive(Clone, Copy)]
pub enum Library {
    Torch(&'static Torch),
    NumPy,
}

fn unsupported(argument: &'static str, dtype: &Bound<PyAny>) -> PyErr {
    let expected = match argument {
        "indices" | "cells" | "grid" | "idx" | "pos_memo" => "int32",
        "points" | "centres" | "out" => "float32",
        _ => "float32 or float16 or bfloat16",
    };
    to_python(Error::dtype(argument, expected, dtype.to_string().trim_start_matches("torch.")))
}

impl Library {
    pub fn of(argument: &'static str, object: &Bound<PyAny>) -> PyResult<Self> {
        let py = object.py();
        if let Some(torch) = Torch::if_imported(py)?
            && object.is_instance(torch.tensor.bind(py))?
        {
            return Ok(Self::Torch(torch));
        }
        if object.is_instance(&numpy(py)?.getattr(intern!(py, "ndarray"))?)? {
            return Ok(Self::NumPy);
        }
        let got = object.get_type().name()?;
        Err(PyTypeError::new_err(format!("{argument}: expected a torch tensor or a NumPy array, got {got}")))
    }

    /// Views an object of this library, and keeps it alive.
    pub fn view(self, argument: &'static str, object: &Bound<PyAny>) -> PyResult<Array> {
        match self {
            Self::Torch(torch) => view_tensor(torch, argument, object),
            Self::NumPy => view_ndarray(argument, object),
        }
    }

    /// A new row-major array on `device`, which is the device of `like`.
    pub fn empty(self, like: &Bound<PyAny>, device: Device, dtype: DType, shape: &[usize]) -> PyResult<Array> {
        let py = like.py();
        let sizes = PyTuple::new(py, shape)?;
        let Self::Torch(torch) = self else {
            return view_ndarray("output", &numpy(py)?.call_method1(intern!(py, "empty"), (sizes, dtype.name()))?);
        };
        let options = PyDict::new(py);
        options.set_item(
            intern!(py, "dtype"),
            torch.dtypes.iter().find(|(ours, _)| *ours == dtype).map(|(_, theirs)| theirs),
        )?;
        options.set_item(intern!(py, "device"), like.getattr(intern!(py, "device"))?)?;
        let tensor = torch.module.bind(py).call_method(intern!(py, "empty"), (sizes,), Some(&options))?;
        let address = tensor_address("output", &tensor, shape, dtype)?;
        // SAFETY: torch made a row-major tensor of this type and shape on the device, and it is the owner.
        Ok(unsafe { Array::from_raw(address, dtype, device, shape, None, Arc::new(tensor.unbind())) })
    }
}

fn numpy(py: Python<'_>) -> PyResult<&Bound<'_, PyModule>> {
    static NUMPY: PyOnceLock<Py<PyModule>> = PyOnceLock::new();
    Ok(NUMPY.get_or_try_init(py, || py.import("numpy").map(Bound::unbind))?.bind(py))
}

/// Fake tensors, and those whose storage was freed, have a shape but no memory.
fn tensor_address(argument: &'static str, tensor: &Bound<PyAny>, shape: &[usize], dtype: DType) -> PyResult<usize> {
    let address: usize = tensor.call_method0(intern!(tensor.py(), "data_ptr"))?.extract()?;
    if !shape.contains(&0) && (address == 0 || !address.is_multiple_of(dtype.size())) {
        return Err(to_python(Error::value(
            argument,
            "a tensor with aligned memory",
            format!("one at address {address:#x}"),
        )));
    }
    Ok(address)
}

fn view_tensor(torch: &Torch, argument: &'static str, tensor: &Bound<PyAny>) -> PyResult<Array> {
    let py = tensor.py();
    let layout = tensor.getattr(intern!(py, "layout"))?;
    if !layout.is(&torch.strided) {
        return Err(to_python(Error::dtype(argument, "a dense tensor", format!("one with layout {layout}"))));
    }
    let dtype = dtype(argument, &tensor.getattr(intern!(py, "dtype"))?)?;
    let device = if tensor.getattr(intern!(py, "is_cuda"))?.is_truthy()? {
        Device::Cuda(tensor.call_method0(intern!(py, "get_device"))?.extract()?)
    } else {
        let device = tensor.getattr(intern!(py, "device"))?;
        if !device.getattr(intern!(py, "type"))?.eq(intern!(py, "cpu"))? {
            return Err(to_python(Error::value(argument, "a tensor on cpu or cuda", format!("one on {device}"))));
        }
        Device::Cpu
    };
    let shape: Vec<usize> = tensor.getattr(intern!(py, "shape"))?.extract()?;
    let strides = tensor.call_method0(intern!(py, "stride"))?.extract()?;
    let address = tensor_address(argument, tensor, &shape, dtype)?;
    // SAFETY: this is torch's own description of a dense, aligned tensor, which is kept as the owner.
    Ok(unsafe { Array::from_raw(address, dtype, device, &shape, Some(strides), Arc::new(tensor.clone().unbind())) })
}

fn view_ndarray(argument: &'static str, array: &Bound<PyAny>) -> PyResult<Array> {
    let py = array.py();
    let their_dtype = array.getattr(intern!(py, "dtype"))?;
    // A type in the other byte order prints as `>f4`, and so matches no name.
    let name = their_dtype.to_string();
    let dtype =
        *DType::ALL.iter().find(|dtype| dtype.name() == name).ok_or_else(|| unsupported(argument, &their_dtype))?;
    let is_aligned = array.getattr(intern!(py, "flags"))?.getattr(intern!(py, "aligned"))?.is_truthy()?;
    let array = if is_aligned { array.clone() } else { array.call_method0(intern!(py, "copy"))? };
    let shape: Vec<usize> = array.getattr(intern!(py, "shape"))?.extract()?;
    let byte_strides: Vec<isize> = array.getattr(intern!(py, "strides"))?.extract()?;
    let strides = byte_strides.iter().map(|bytes| bytes / dtype.size() as isize).collect();
    let address = array.getattr(intern!(py, "__array_interface__"))?.get_item("data")?.get_item(0)?.extract()?;
    // SAFETY: this is NumPy's own description of an aligned array, which is kept as the owner.
    Ok(unsafe { Array::from_raw(address, dtype, Device::Cpu, &shape, Some(strides), Arc::new(array.unbind())) })
}

pub fn view(argument: &'static str, object: &Bound<PyAny>) -> PyResult<Array> {
    Library::of(argument, object)?.view(argument, object)
}

/// One of torch's types.
pub fn dtype(argument: &'static str, object: &Bound<PyAny>) -> PyResult<DType> {
    let known =
        Torch::if_imported(object.py())?.and_then(|torch| torch.dtypes.iter().find(|(_, theirs)| object.is(theirs)));
    known.map(|&(dtype, _)| dtype).ok_or_else(|| unsupported(argument, object))
}

/// A tensor for an op to write to.
pub fn target(argument: &'static str, object: &Bound<PyAny>) -> PyResult<Target> {
    let Library::Torch(torch) = Library::of(argument, object)? else {
        return Err(PyTypeError::new_err(format!("{argument}: expected a torch tensor, got a NumPy array")));
    };
    // SAFETY: tensors are writable. As with torch's own ops, another thread must leave it alone meanwhile.
    Ok(unsafe { Target::new(view_tensor(torch, argument, object)?) })
}

/// The Python object behind an op's output.
pub fn object(py: Python, array: &Array) -> Py<PyAny> {
    array.owner().downcast_ref::<Py<PyAny>>().expect("outputs come from `Library::empty`").clone_ref(py)
}

/// The rows in the bytes of a float64 array.
pub fn float64_rows<const WIDTH: usize>(bytes: &[u8]) -> impl Iterator<Item = [f64; WIDTH]> {
    bytes.as_chunks::<8>().0.as_chunks().0.iter().map(|row| row.map(f64::from_ne_bytes))
}
