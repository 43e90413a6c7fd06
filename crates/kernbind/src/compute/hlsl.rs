//! Programs in HLSL: compiled through the disk cache, and run on the `vulkan` driver.

use std::path::Path;
use std::sync::Arc;

use kernbind_hlsl::Compiled;
use kernbind_runtime::{Device, Kernel};
use kernbind_types::{ResourceKind, Sampler, Shader};

use super::ProgramOptions;
use super::code::{Code, Source, Variant};
use crate::error::{Error, Result};
use crate::hlsl::compile;

#[derive(Debug)]
struct Hlsl {
    source: kernbind_hlsl::Source,
    /// The textures in use, and whether each is writable.
    textures: Vec<(String, bool)>,
    /// The kernel for every variant, unless it depends on the formats.
    general: Option<Kernel>,
    device: Device,
}

pub(super) fn read(
    device: &Device,
    path: &Path,
    text: &str,
    options: &ProgramOptions,
) -> Result<Code> {
    if options.group_size.is_some() {
        return Err(Error::usage(
            "in HLSL only `numthreads` gives the size of a group",
        ));
    }
    let options = kernbind_hlsl::Options {
        path: Some(path.to_owned()),
        entry: options.entry.clone(),
        defines: options.defines.clone(),
        include_folders: options.include.clone(),
        ..Default::default()
    };
    let source = kernbind_hlsl::Source::new(&path.display().to_string(), text, &options)?;
    let Compiled {
        shader,
        needs_formats,
        warnings,
    } = compile(&source, &[])?;
    for warning in warnings {
        log::warn!("{warning}");
    }
    let device = device.vulkan_twin()?;
    let textures = shader
        .resources
        .iter()
        .filter(|resource| resource.used && matches!(resource.kind, ResourceKind::Texture { .. }));
    let hlsl = Hlsl {
        source,
        textures: textures
            .map(|texture| (texture.name.clone(), texture.writable))
            .collect(),
        general: (!needs_formats)
            .then(|| load(&device, &shader))
            .transpose()?,
        device: device.clone(),
    };
    let Shader {
        name,
        group,
        resources,
        numbering,
        ..
    } = shader;
    Ok(Code {
        name,
        device: crate::Device(device),
        resources,
        group: Some(group),
        numbering: Some(numbering),
        source: Arc::new(hlsl),
        kernels: Vec::new(),
    })
}

fn load(device: &Device, shader: &Shader) -> Result<Kernel> {
    // SAFETY: the shader is as Slang made it, and its resources are as Slang described them.
    let program = unsafe { device.load_shader(shader) }?;
    Ok(program.kernel(&shader.name)?)
}

impl Source for Hlsl {
    fn build(&self, variant: &Variant) -> Result<Kernel> {
        if let Some(kernel) = &self.general {
            return Ok(kernel.clone());
        }
        let writable = self
            .textures
            .iter()
            .zip(&variant.formats)
            .filter(|((_, writable), _)| *writable);
        let formats: Vec<_> = writable
            .map(|((name, _), &format)| (name.as_str(), format))
            .collect();
        load(&self.device, &compile(&self.source, &formats)?.shader)
    }

    fn sampler_bytes(&self, sampler: Sampler) -> Vec<u8> {
        sampler.bytes().to_vec()
    }
}
