//! Programs in plain OpenCL C, whose images become buffers of the formats that are bound.

use std::path::Path;
use std::sync::Arc;

use kernbind_lang::PlainKernel;
use kernbind_runtime::{Device, DriverKind, ErrorKind, Kernel};
use kernbind_types::{ResourceKind, Sampler, Scalar, TextureFormat};

use super::ProgramOptions;
use super::code::{Code, Source, Variant};
use crate::device::speaking_opencl;
use crate::error::{Error, Result};
use crate::{Settings, bind};

#[derive(Debug)]
struct OpenCl {
    plain: PlainKernel,
    device: Device,
}

pub(super) fn read(
    device: &Device,
    path: &Path,
    text: &str,
    options: &ProgramOptions,
) -> Result<Code> {
    let parsing = kernbind_lang::Options {
        path: Some(path.to_owned()),
        defines: options.defines.clone(),
        include_folders: options.include.clone(),
        entry: options.entry.clone(),
        ..Default::default()
    };
    let device = speaking_opencl(device)?;
    let target = bind::target(&device, &Settings::default());
    let plain = PlainKernel::parse(&path.display().to_string(), text, &parsing, target)?;
    for warning in &plain.warnings {
        log::warn!("{warning}");
    }
    let mut source = OpenCl { plain, device };
    let (name, resources) = (source.plain.name.clone(), source.plain.resources.clone());

    // Building now, for the likeliest formats, reports errors early.
    let mut variant = Variant::default();
    for resource in &resources {
        match resource.kind {
            ResourceKind::Texture {
                pixel: Some((Scalar::I32, _)),
                ..
            } => variant.formats.push(TextureFormat::Rgba32Sint),
            ResourceKind::Texture {
                pixel: Some((Scalar::U32, _)),
                ..
            } => variant.formats.push(TextureFormat::Rgba32Uint),
            ResourceKind::Texture { .. } => variant.formats.push(TextureFormat::Rgba8Unorm),
            ResourceKind::Sampler(sampler) => variant.samplers.push(sampler),
            _ => {}
        }
    }
    let kernel = source.build(&variant)?;
    source.device = kernel.device().clone();
    let group = match (kernel.signature().required_group, options.group_size) {
        (Some(own), Some(given)) if own != given => {
            return Err(Error::usage(format!(
                "`{name}` requires groups of {own:?}, not {given:?}"
            )));
        }
        (None, None) if source.plain.uses_groups => {
            return Err(Error::usage(format!(
                "`{name}` works in groups, but does not say how large; add `__attribute__((reqd_work_group_size(X, Y, Z)))`, or give --group-size"
            )));
        }
        (own, given) => own.or(given),
    };
    Ok(Code {
        name,
        device: crate::Device(source.device.clone()),
        resources,
        group,
        numbering: None,
        source: Arc::new(source),
        kernels: vec![(variant, kernel)],
    })
}

impl Source for OpenCl {
    fn build(&self, variant: &Variant) -> Result<Kernel> {
        let code = self.plain.generate(&variant.formats, &variant.samplers)?;
        let program = self.device.build(code.source(), "").or_else(|refusal| {
            if refusal.kind() != ErrorKind::Unsupported
                || self.device.info().driver != DriverKind::Cuda
            {
                return Err(refusal);
            }
            let twin = self.device.opencl_twin()?;
            log::info!(
                "`{}` runs on {}, because {refusal}",
                self.plain.name,
                twin.id()
            );
            twin.build(code.source(), "")
        });
        let program = program.map_err(|error| match error.build_log() {
            Some(log) => self.plain.explain_build_log(&code, log).into(),
            None => Error::from(error),
        })?;
        Ok(program.kernel(self.plain.entry())?)
    }

    /// The sampler is compiled in.
    fn sampler_bytes(&self, _sampler: Sampler) -> Vec<u8> {
        vec![0]
    }
}
