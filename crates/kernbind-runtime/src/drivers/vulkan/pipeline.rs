//! A shader, made ready to run.

use std::sync::Arc;

use ash::vk::{self, DescriptorType};
use kernbind_types::{Parameter, ParameterKind, Resource, ResourceKind, Shader, Signature};

use super::buffer::Buffer;
use super::context::{Context, Owned};
use super::submit::Batch;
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

/// SPIR-V as the device's own code.
pub(super) struct Compiled {
    handle: Owned<vk::Pipeline>,
    pub layout: Owned<vk::PipelineLayout>,
    pub set_layout: Owned<vk::DescriptorSetLayout>,
}

impl Compiled {
    /// # Safety
    /// The code must be valid, with these bindings and so many bytes of push constants, and within the device's limits.
    pub unsafe fn new(
        context: &'static Context,
        words: &[u32],
        bindings: &[(u32, DescriptorType)],
        pushed: usize,
    ) -> Result<Self> {
        let (device, task, compute) = (
            &context.device,
            "compile the shader",
            vk::ShaderStageFlags::COMPUTE,
        );
        let bindings = Vec::from_iter(bindings.iter().map(|&(binding, kind)| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(binding)
                .descriptor_type(kind)
                .descriptor_count(1)
                .stage_flags(compute)
        }));
        let constants = (pushed > 0).then_some(vk::PushConstantRange {
            stage_flags: compute,
            offset: 0,
            size: pushed as u32,
        });
        // SAFETY: passed on to the caller.
        unsafe {
            let code = vk::ShaderModuleCreateInfo::default().code(words);
            let module = context.own(device.create_shader_module(&code, None), task)?;
            let set = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let set_layout = context.own(device.create_descriptor_set_layout(&set, None), task)?;
            let sets = [*set_layout];
            let layout = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(&sets)
                .push_constant_ranges(constants.as_slice());
            let layout = context.own(device.create_pipeline_layout(&layout, None), task)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(compute)
                .module(*module)
                .name(c"main");
            let info = vk::ComputePipelineCreateInfo::default()
                .stage(stage)
                .layout(*layout);
            let made = device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            let made = made.map(|all| all[0]).map_err(|(_, status)| status);
            Ok(Self {
                handle: context.own(made, task)?,
                layout,
                set_layout,
            })
        }
    }

    /// # Safety
    /// The set must be fully written, the groups within the device's limits, and all must outlast the batch.
    pub unsafe fn dispatch(&self, batch: &Batch, set: vk::DescriptorSet, [x, y, z]: [u32; 3]) {
        let (device, compute) = (&batch.context.device, vk::PipelineBindPoint::COMPUTE);
        // SAFETY: passed on to the caller.
        unsafe {
            device.cmd_bind_pipeline(batch.commands, compute, *self.handle);
            device.cmd_bind_descriptor_sets(batch.commands, compute, *self.layout, 0, &[set], &[]);
            device.cmd_dispatch(batch.commands, x, y, z);
        }
    }
}

pub(super) struct Pipeline {
    pub compiled: Compiled,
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
    let own = resources
        .iter()
        .map(|(binding, resource)| (*binding, descriptor_type(resource)));
    let bindings: Vec<_> = own.chain(hidden).collect();
    check_limits(context, shader, &bindings)?;

    let words = watched.unwrap_or(&shader.words);
    let pipeline = Pipeline {
        // SAFETY: whoever loaded the shader answers for its code; each batch that uses the pipeline keeps it.
        compiled: unsafe { Compiled::new(context, words, &bindings, 0) }?,
        resources,
        tables: upload(context, bytemuck::cast_slice(&shader.tables))?,
        is_watched: watched.is_some(),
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
    bindings: &[(u32, DescriptorType)],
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
            bindings.iter().filter(|binding| binding.1 == kind).count(),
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
