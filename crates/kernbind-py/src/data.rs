//! Arrays, pictures, volumes and meshes.

use std::path::PathBuf;
use std::sync::OnceLock;

use dlpark::ffi::DLDevice;
use kernbind::internal::{self, Export, Scalar, preview_png, runtime, survey};
use kernbind::{Class, Device, Job, WriteOptions};
use pyo3::prelude::*;

use crate::call::{exception, on_device, on_host, translate};
use crate::dlpack::{self, with_inputs};
use crate::options::Words;

/// The data, and an export for those who know only its address and so keep this object.
#[pyclass(frozen, module = "kernbind._native")]
pub struct Data(pub kernbind::Data, OnceLock<Export>);

impl From<kernbind::Data> for Data {
    fn from(data: kernbind::Data) -> Self {
        Self(data, OnceLock::new())
    }
}

impl Data {
    fn work<T: Send>(
        &self,
        py: Python<'_>,
        work: impl Send + FnOnce(&kernbind::Data) -> kernbind::Result<T>,
    ) -> PyResult<T> {
        match self.0.device() {
            Some(_) => on_device(py, |_| work(&self.0)),
            None => on_host(py, |_| work(&self.0)),
        }
    }
}

#[pymethods]
impl Data {
    #[new]
    fn new() -> Self {
        kernbind::Data::default().into()
    }

    #[staticmethod]
    fn read(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        on_host(py, |_| kernbind::Data::read(path)).map(Self::from)
    }

    /// A copy on `device`, or on the host for `"host"`, or else where the source is.
    #[staticmethod]
    fn copy_of(py: Python<'_>, source: Bound<'_, PyAny>, device: Option<&str>) -> PyResult<Self> {
        let needs_device = device.is_some_and(|name| name != "host");
        let copy = with_inputs(py, &[source], needs_device, |inputs, _| {
            let device = match device {
                None => inputs[0].device(),
                Some("host") => None,
                Some(name) => Some(Device::select(name)?),
            };
            inputs[0].copy_to(device.as_ref())
        });
        copy.map(Self::from)
    }

    /// An array without its numbers, whose type is spelled as NumPy does.
    #[staticmethod]
    fn placeholder(py: Python<'_>, dtype: &str, shape: Vec<usize>) -> PyResult<Self> {
        let Some(scalar) = Scalar::ALL.into_iter().find(|own| own.to_string() == dtype) else {
            let message = format!("kernels cannot read an array of {dtype}; convert it to float32");
            return Err(exception(py, "BindingError", message));
        };
        on_host(py, |_| survey::placeholder(scalar, &shape)).map(Self::from)
    }

    fn as_lists(&self, py: Python<'_>, offsets: &Self) -> PyResult<Self> {
        self.work(py, |items| internal::lists(&offsets.0.to_vec()?, items))
            .map(Self::from)
    }

    fn list_offsets(&self) -> Option<Vec<i32>> {
        internal::list_offsets(&self.0).map(<[i32]>::to_vec)
    }

    fn as_image(&self, py: Python<'_>) -> PyResult<Self> {
        self.work(py, |data| data.clone().into_image())
            .map(Self::from)
    }

    fn as_volume(&self, py: Python<'_>, voxel_size: [f64; 3], corner: [f64; 3]) -> PyResult<Self> {
        self.work(py, |data| data.clone().into_volume(voxel_size, corner))
            .map(Self::from)
    }

    fn as_mesh(&self, py: Python<'_>, starts: &Self, corners: &Self) -> PyResult<Self> {
        let mesh = |points: &kernbind::Data| {
            points
                .clone()
                .into_mesh(starts.0.to_vec()?, corners.0.to_vec()?)
        };
        self.work(py, mesh).map(Self::from)
    }

    fn with_part(
        &self,
        py: Python<'_>,
        name: &str,
        class_name: &str,
        part: &Self,
    ) -> PyResult<Self> {
        let class = match class_name {
            "grid" => Class::Grid,
            "point" => Class::Point,
            "vertex" => Class::Vertex,
            "prim" => Class::Prim,
            "detail" => Class::Detail,
            _ => {
                return Err(exception(
                    py,
                    "UsageError",
                    format!("`{class_name}` is no class"),
                ));
            }
        };
        let mut whole = self.0.clone();
        whole
            .insert(name, class, part.0.clone())
            .map_err(|error| translate(py, &error))?;
        Ok(whole.into())
    }

    fn faces(&self, py: Python<'_>) -> PyResult<Option<(Self, Self)>> {
        let array = |list: &[i32]| kernbind::Data::from_slice(&[list.len()], list).map(Self::from);
        let both = self
            .0
            .faces()
            .map(|(starts, corners)| Ok((array(starts)?, array(corners)?)));
        both.transpose().map_err(|error| translate(py, &error))
    }

    fn names(&self) -> Vec<&str> {
        self.0.names().collect()
    }

    fn get(&self, py: Python<'_>, name: &str) -> PyResult<Self> {
        self.0
            .get(name)
            .map(Self::from)
            .map_err(|error| exception(py, "UnknownNameError", error))
    }

    /// The shape, and the type as NumPy spells it.
    fn layout(&self, py: Python<'_>) -> PyResult<(Vec<usize>, String)> {
        let layout = || Ok((self.0.shape()?.to_vec(), self.0.scalar()?.to_string()));
        layout().map_err(|error| translate(py, &error))
    }

    fn device(&self) -> Option<String> {
        Some(self.0.device()?.id().to_owned())
    }

    fn dlpack_device(&self) -> (u32, i32) {
        let ordinal = self
            .0
            .device()
            .and_then(|device| runtime(&device).cuda_ordinal());
        dlpack::device(ordinal).into()
    }

    /// Whether the host reaches its numbers with no copy.
    fn is_on_host(&self) -> bool {
        self.0
            .device()
            .is_none_or(|device| runtime(&device).info().shares_host_memory)
    }

    fn capsule<'py>(
        &self,
        py: Python<'py>,
        on_host: bool,
        stream: Option<usize>,
        versioned: bool,
        copy: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let is_download =
            !self.is_on_host() && (on_host || self.dlpack_device() == DLDevice::CPU.into());
        let export = self.work(py, |data| {
            let own = (copy && !is_download)
                .then(|| data.copy_to(data.device().as_ref()))
                .transpose()?;
            let data = own.as_ref().unwrap_or(data);
            match on_host {
                true => Export::on_host(data),
                // SAFETY: DLPack's consumer answers for its stream.
                false => unsafe { Export::in_place(data, stream) },
            }
        })?;
        dlpack::capsule(py, export, versioned, copy || is_download)
    }

    /// The address of its numbers, which are complete. It holds while this object lives.
    fn address(&self, py: Python<'_>) -> PyResult<usize> {
        // SAFETY: there is no stream.
        let export = self.work(py, |data| unsafe { Export::in_place(data, None) })?;
        Ok(self.1.get_or_init(|| export).view().address)
    }

    fn write(&self, py: Python<'_>, path: PathBuf, words: Words) -> PyResult<()> {
        let job: Job = words.parse(py)?;
        let mut options = WriteOptions::default();
        (options.depth, options.range) = (job.depth, job.range);
        self.work(py, |data| data.write_with(path, &options))
    }

    fn describe(&self, py: Python<'_>) -> PyResult<String> {
        self.work(py, kernbind::Data::describe)
    }

    fn preview_png(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        self.work(py, preview_png)
    }
}
