//! A shader, made ready to run.

use std::sync::Arc;

use ash::vk::{self, DescriptorType};
use kernbind_types::{Parameter, ParameterKind, Resource, ResourceKind, Shader, Signature};

use super::buffer::Buffer;
use super::context::{Context, Owned};
use crate::Result;
use crate::driver::Entry;
use crate::error::fail;

/// Each kind of descriptor, and the most of it that a shader may have: Direct3D 11.1's limits.
pub(super) const DESCRIPTORS: [(DescriptorType, u32); 5] = [
    (DescriptorType::STORAGE_BUFFER, 192),
    (DescriptorType::SAMPLED_IMAGE, 128),
    (DescriptorType::STORAGE_IMAGE, 64),
    (DescriptorType::SAMPLER, 16),
    (DescriptorType::UNIFORM_BUFFER, 15),
];

pub(super) struct Pipeline {
    pub handle: Owned<vk::Pipeline>,
    pub layout: Owned<vk::PipelineLayout>,
    pub set_layout: Owned<vk::DescriptorSetLayout>,
    /// The resources that it uses, each with its binding.
    pub resources: Vec<(u32, Resource)>,
    pub tables: Option<Buffer>,
    /// Whether it takes a word at [`Shader::ALARM`].
    pub is_watched: bool,
}

pub(super) fn descriptor_type(resource: &Resource) -> DescriptorType {
    match resource.kind {
        ResourceKind::Texture { .. } if resource.writable => DescriptorType::STORAGE_IMAGE,
        ResourceKind::Texture { .. } => DescriptorType::SAMPLED_IMAGE,
        ResourceKind::Sampler(_) => DescriptorType::SAMPLER,
        ResourceKind::Constants { .. } => DescriptorType::UNIFORM_BUFFER,
        _ => DescriptorType::STORAGE_BUFFER,
    }
}

pub(super) fn load(context: &'static Context, shader: &Shader) -> Result<Entry> {
    let resources: Vec<_> = (Shader::FIRST_RESOURCE..)
        .zip(shader.resources.iter().cloned())
        .filter(|(_, resource)| resource.used)
        .collect();
    // Lavapipe may end loops early.
    let watched = shader
        .watched_words
        .as_ref()
        .filter(|_| context.adapter.is_cpu());
    let hidden = [
        (Shader::TABLES, !shader.tables.is_empty()),
        (Shader::ALARM, watched.is_some()),
    ];
    let hidden = hidden.into_iter().filter_map(|(binding, is_there)| {
        is_there.then_some((binding, DescriptorType::STORAGE_BUFFER))
    });
    let describe = |(binding, kind)| {
        vk::DescriptorSetLayoutBinding::default()
            .binding(binding)
            .descriptor_type(kind)
            .descriptor_count(1)
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
    };
    let own = resources
        .iter()
        .map(|(binding, resource)| (*binding, descriptor_type(resource)));
    let bindings: Vec<_> = own.chain(hidden).map(describe).collect();
    check_limits(context, shader, &bindings)?;

    let (device, task) = (&context.device, "compile the shader");
    // SAFETY: whoever loaded the shader answers for its code; each batch that uses the pipeline keeps it.
    let pipeline = unsafe {
        let code = vk::ShaderModuleCreateInfo::default().code(watched.unwrap_or(&shader.words));
        let module = context.own(device.create_shader_module(&code, None), task)?;
        let set = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let set_layout = context.own(device.create_descriptor_set_layout(&set, None), task)?;
        let sets = [*set_layout];
        let layout = context.own(
            device.create_pipeline_layout(
                &vk::PipelineLayoutCreateInfo::default().set_layouts(&sets),
                None,
            ),
            task,
        )?;
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(*module)
            .name(c"main");
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(stage)
            .layout(*layout);
        let made = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
        let handle = context.own(made.map(|all| all[0]).map_err(|(_, status)| status), task)?;
        Pipeline {
            handle,
            layout,
            set_layout,
            resources,
            tables: upload(context, bytemuck::cast_slice(&shader.tables))?,
            is_watched: watched.is_some(),
        }
    };
    Ok(Entry {
        signature: Signature {
            name: shader.name.clone(),
            parameters: pipeline
                .resources
                .iter()
                .flat_map(|(_, resource)| parameters(resource))
                .collect(),
            required_group: Some(shader.group),
        },
        max_group_size: context.adapter.limits.max_compute_work_group_invocations as usize,
        local_memory: shader.shared_bytes,
        function: Box::new(Arc::new(pipeline)),
    })
}

/// A buffer of `bytes`, if there are any.
fn upload(context: &'static Context, bytes: &[u8]) -> Result<Option<Buffer>> {
    if bytes.is_empty() {
        return Ok(None);
    }
    let buffer = Buffer::new(context, bytes.len())?;
    let produce = |from: usize, part: &mut [u8]| part.copy_from_slice(&bytes[from..][..part.len()]);
    // SAFETY: the stretch is the whole buffer.
    unsafe { context.upload(&buffer, [(0, 0, bytes.len())].into_iter(), produce) }?;
    Ok(Some(buffer))
}

/// Vulkan may crash on a shader that is beyond the device, so these cannot wait for a launch.
fn check_limits(
    context: &Context,
    shader: &Shader,
    bindings: &[vk::DescriptorSetLayoutBinding],
) -> Result<()> {
    let (limits, device, name, group) = (
        &context.adapter.limits,
        &context.adapter.name,
        &shader.name,
        shader.group,
    );
    let (threads, sides) = (
        limits.max_compute_work_group_invocations,
        limits.max_compute_work_group_size,
    );
    if group.into_iter().fold(1, usize::saturating_mul) > threads as usize
        || (0..3).any(|axis| !(1..=sides[axis] as usize).contains(&group[axis]))
    {
        fail!(
            GroupSize,
            "`{name}` has numthreads {group:?}; {device} allows {threads} threads in a group, and sides from 1 to {sides:?}"
        );
    }
    if shader.shared_bytes > limits.max_compute_shared_memory_size as usize {
        fail!(
            Resources,
            "`{name}` has {} bytes of groupshared memory, and {device} allows {}",
            shader.shared_bytes,
            limits.max_compute_shared_memory_size
        );
    }
    let devices_own = [
        (limits.max_per_stage_descriptor_storage_buffers, "buffers"),
        (limits.max_per_stage_descriptor_sampled_images, "textures"),
        (
            limits.max_per_stage_descriptor_storage_images,
            "writable textures",
        ),
        (limits.max_per_stage_descriptor_samplers, "samplers"),
        (limits.max_per_stage_descriptor_uniform_buffers, "cbuffers"),
    ];
    for ((kind, ours), (theirs, things)) in DESCRIPTORS.into_iter().zip(devices_own) {
        let (count, limit) = (
            bindings
                .iter()
                .filter(|binding| binding.descriptor_type == kind)
                .count(),
            ours.min(theirs),
        );
        if count > limit as usize {
            fail!(
                Resources,
                "`{name}` uses {count} {things}, and the limit on {device} is {limit}"
            );
        }
    }
    Ok(())
}

fn parameters(resource: &Resource) -> Vec<Parameter> {
    let parameter = |type_name: &str, kind| Parameter {
        name: resource.name.clone(),
        type_name: type_name.to_owned(),
        kind,
    };
    let value = |type_name, size| parameter(type_name, ParameterKind::Scalar { size: Some(size) });
    let buffer = parameter(
        "void*",
        ParameterKind::Global {
            writable: resource.writable,
        },
    );
    match resource.kind {
        ResourceKind::Texture { .. } => vec![buffer, value("uint4", size_of::<[u32; 4]>())],
        ResourceKind::Sampler(sampler) => vec![value("SamplerState", sampler.bytes().len())],
        ResourceKind::Constants { size, .. } => vec![value("cbuffer", size)],
        _ => vec![buffer],
    }
}
