//! Kernels and pipelines, and what running them gives.

use std::path::PathBuf;
use std::sync::Arc;

use kernbind::internal::{Layout, survey};
use kernbind::{Builtin, Device, Kernel, KernelOptions, Pipeline, Runner, internal};
use pyo3::prelude::*;

use crate::call::{exception, on_device, on_host, translate};
use crate::data::Data;
use crate::dlpack::with_inputs;
use crate::options::Words;

/// A pipeline, and the plans that it shares with those configured from it.
#[pyclass(frozen, module = "kernbind._native")]
pub struct Steps {
    pub pipeline: Pipeline,
    runner: Arc<Runner>,
}

impl From<Pipeline> for Steps {
    fn from(pipeline: Pipeline) -> Self {
        Self {
            pipeline,
            runner: Arc::default(),
        }
    }
}

#[pymethods]
impl Steps {
    /// The kernel in `source`, or else in the file at `path`, and its text.
    #[staticmethod]
    fn kernel(
        py: Python<'_>,
        path: PathBuf,
        source: Option<&str>,
        options: Words,
    ) -> PyResult<(Self, String)> {
        let options: KernelOptions = options.parse(py)?;
        let kernel = on_host(py, |_| match source {
            Some(source) => Kernel::with_options(&path, source, &options),
            None => Kernel::open_with(&path, &options),
        })?;
        let source = kernel.source().to_owned();
        Ok((Pipeline::from(kernel).into(), source))
    }

    #[staticmethod]
    fn open(py: Python<'_>, name: PathBuf) -> PyResult<Self> {
        on_host(py, |_| Pipeline::open(name)).map(Self::from)
    }

    /// The built-in called `name`, and its text if it is one kernel.
    #[staticmethod]
    fn builtin(py: Python<'_>, name: &str) -> PyResult<(Self, Option<&'static str>)> {
        on_host(py, |_| {
            let (source, pipeline) = (Builtin::find(name)?.source(), Pipeline::open(name)?);
            let is_kernel =
                Kernel::builtin(name).is_ok_and(|kernel| Pipeline::from(kernel) == pipeline);
            Ok((pipeline.into(), is_kernel.then_some(source)))
        })
    }

    /// All of `parts` in order, with the settings of the last that has any.
    #[staticmethod]
    fn chain(parts: Vec<PyRef<'_, Self>>) -> Self {
        let mut whole = Pipeline::new();
        for Self { pipeline, .. } in parts.iter().map(|part| &**part) {
            if pipeline.settings != kernbind::Settings::default() {
                whole.settings = pipeline.settings.clone();
            }
            whole.append(pipeline.clone());
        }
        whole.into()
    }

    fn grouped(&self, name: &str, count: u32) -> Self {
        let mut whole = Pipeline::new();
        whole.settings = self.pipeline.settings.clone();
        whole
            .push_group(name, self.pipeline.clone())
            .set_iterations(count);
        whole.into()
    }

    fn configured(
        &self,
        py: Python<'_>,
        params: Vec<(String, String)>,
        iterations: Vec<(Option<String>, u32)>,
        settings: Option<Words>,
    ) -> PyResult<Self> {
        let mut pipeline = self.pipeline.clone();
        for (name, value) in params {
            pipeline
                .set(&name, value)
                .map_err(|error| translate(py, &error))?;
        }
        for (step, count) in iterations {
            match step {
                Some(step) => pipeline
                    .set_iterations_of(&step, count)
                    .map_err(|error| translate(py, &error))?,
                None => pipeline.set_iterations(count),
            };
        }
        if let Some(settings) = settings {
            settings.apply(py, &mut pipeline.settings)?;
        }
        Ok(Self {
            pipeline,
            runner: self.runner.clone(),
        })
    }

    fn names(&self) -> Vec<&str> {
        self.pipeline.step_names().collect()
    }

    fn run(
        &self,
        py: Python<'_>,
        names: Vec<Option<String>>,
        inputs: Vec<Bound<'_, PyAny>>,
        device: Option<&str>,
        layout: Option<&str>,
    ) -> PyResult<Results> {
        let results = with_inputs(py, &inputs, true, |inputs, cancel| {
            let inputs = named(inputs, names);
            let device = internal::device_for(device, &inputs)?;
            match layout.map(str::parse::<Layout>).transpose()? {
                Some(layout) => layout.run(&self.runner, &self.pipeline, &device, &inputs, cancel),
                None => self.runner.run(&self.pipeline, &device, &inputs, cancel),
            }
        });
        results.map(Results)
    }

    fn signature(&self) -> (Vec<&str>, Vec<survey::Parm<'_>>) {
        survey::signature(&self.pipeline)
    }

    fn written(&self) -> Vec<&str> {
        survey::written(&self.pipeline)
    }

    fn halo(
        &self,
        py: Python<'_>,
        names: Vec<Option<String>>,
        inputs: Vec<PyRef<'_, Data>>,
        device: Option<&str>,
    ) -> PyResult<Vec<usize>> {
        let inputs = named(inputs.iter().map(|data| data.0.clone()), names);
        on_device(py, |_| {
            survey::halo(
                &self.pipeline,
                &internal::device_for(device, &inputs)?,
                inputs,
            )
        })
    }

    /// Each result's name, type and shape.
    fn foresee(
        &self,
        py: Python<'_>,
        names: Vec<Option<String>>,
        inputs: Vec<PyRef<'_, Data>>,
        device: Option<&str>,
        layout: Option<&str>,
    ) -> PyResult<Vec<(String, String, Vec<usize>)>> {
        let inputs = named(inputs.iter().map(|data| data.0.clone()), names);
        on_device(py, |_| {
            let (device, layout) = (
                internal::device_for(device, &inputs)?,
                layout.map(str::parse).transpose()?,
            );
            let results = survey::results(&self.pipeline, &device, inputs, layout)?.into_iter();
            Ok(results
                .map(|(name, scalar, shape)| (name, scalar.to_string(), shape))
                .collect())
        })
    }

    fn pickle(&self, py: Python<'_>) -> PyResult<String> {
        on_host(py, |_| internal::pickle(&self.pipeline))
    }

    #[staticmethod]
    fn unpickle(py: Python<'_>, text: &str) -> PyResult<Self> {
        on_host(py, |_| internal::unpickle(text)).map(Self::from)
    }
}

fn named(
    inputs: impl IntoIterator<Item = kernbind::Data>,
    names: Vec<Option<String>>,
) -> Vec<kernbind::Data> {
    let name = |(data, name): (kernbind::Data, Option<String>)| match name {
        Some(name) => data.named(&name),
        None => data,
    };
    inputs.into_iter().zip(names).map(name).collect()
}

#[pyclass(frozen, module = "kernbind._native")]
pub struct Results(kernbind::Results);

#[pymethods]
impl Results {
    fn names(&self) -> Vec<&str> {
        self.0.names().collect()
    }

    fn get(&self, py: Python<'_>, name: &str) -> PyResult<Data> {
        self.0
            .get(name)
            .map(Data::from)
            .map_err(|error| exception(py, "UnknownNameError", error))
    }

    fn result(&self, py: Python<'_>) -> PyResult<Data> {
        self.0
            .result()
            .map(Data::from)
            .map_err(|error| translate(py, &error))
    }

    fn mesh(&self) -> Option<Data> {
        self.0.mesh().cloned().map(Data::from)
    }

    fn stats(&self) -> String {
        serde_json::json!(self.0.stats()).to_string()
    }
}

/// Each built-in's name and summary.
#[pyfunction]
pub fn builtins() -> Vec<(&'static str, &'static str)> {
    Builtin::all()
        .iter()
        .map(|builtin| (builtin.name(), builtin.summary()))
        .collect()
}

/// Each device's id, name, kind and driver.
#[pyfunction]
pub fn devices(py: Python<'_>) -> PyResult<Vec<(String, String, String, String)>> {
    let describe = |device: &Device| {
        (
            device.id().to_owned(),
            device.name().to_owned(),
            device.kind().to_string().to_lowercase(),
            device.driver().to_string(),
        )
    };
    on_device(py, |_| Ok(Device::all().iter().map(describe).collect()))
}
