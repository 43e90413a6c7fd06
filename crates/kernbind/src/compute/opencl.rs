//! Programs in plain OpenCL C, whose images become buffers of the formats that are bound.

use std::path::Path;
use std::sync::Arc;

use kernbind_lang::PlainKernel;
use kernbind_runtime::{Device, DeviceKind, DriverKind, ErrorKind, Kernel};
use kernbind_types::{
    ParameterKind, Resource, ResourceKind, Sampler, Scalar, Signature, TextureFormat,
};

use super::ProgramOptions;
use super::code::{Code, Source, Variant};
use crate::error::{Error, Result};
use crate::{Settings, plan};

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
    let plain = PlainKernel::parse(&path.display().to_string(), text, &parsing)?;
    for warning in plain.warnings() {
        log::warn!("{warning}");
    }
    let mut source = OpenCl {
        plain,
        device: speaking_opencl(device)?,
    };
    let (name, mut resources) = (source.plain.name.clone(), source.plain.resources.clone());

    // Building now, for the likeliest formats, reports errors early and tells what only the compiler knows.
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
    measure(&mut resources, &kernel);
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
        source: Arc::new(source),
        kernels: vec![(variant, kernel)],
    })
}

/// `device`, or for a `vulkan` one the same hardware through a driver that runs OpenCL C.
fn speaking_opencl(device: &Device) -> Result<Device> {
    let info = device.info();
    Ok(match (info.driver, info.kind) {
        (DriverKind::Vulkan, DeviceKind::Cpu) => Device::select("cpu")?,
        (DriverKind::Vulkan, _) => match Device::select("gpu") {
            Ok(first) if first.info().uuid == info.uuid => first,
            _ => device.opencl_twin()?,
        },
        _ => device.clone(),
    })
}

/// Fills in the sizes that the text did not plainly give.
fn measure(resources: &mut [Resource], kernel: &Kernel) {
    let size = |signature: &Signature, name: &str| {
        signature
            .parameters
            .iter()
            .find_map(|parameter| match parameter.kind {
                ParameterKind::Scalar { size } if parameter.name == name => size,
                _ => None,
            })
    };
    let probe = kernel
        .program()
        .signatures()
        .find(|signature| signature.name == PlainKernel::SIZES);
    for Resource { name, kind, .. } in resources {
        match kind {
            ResourceKind::Pointer(element) if element.stride == 0 => {
                element.stride = probe.and_then(|probe| size(probe, name)).unwrap_or(0)
            }
            ResourceKind::Constants {
                size: bytes @ 0, ..
            } => *bytes = size(kernel.signature(), name).unwrap_or(0),
            _ => {}
        }
    }
}

impl Source for OpenCl {
    fn build(&self, variant: &Variant) -> Result<Kernel> {
        let target = plan::target(&self.device, &Settings::default());
        let code = self
            .plain
            .generate(&variant.formats, &variant.samplers, target)?;
        let program = self
            .device
            .build(&code.source, code.options)
            .or_else(|refusal| {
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
                twin.build(&code.source, code.options)
            });
        let program = program.map_err(|error| match error.build_log() {
            Some(log) => self.plain.explain_build_log(&code, log).into(),
            None => Error::from(error),
        })?;
        Ok(program.kernel(&self.plain.name)?)
    }

    /// The sampler is compiled in.
    fn sampler_bytes(&self, _sampler: Sampler) -> Vec<u8> {
        vec![0]
    }
}
