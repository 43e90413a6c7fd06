//! Binding a shader's arguments, and dispatching it.

use std::slice;
use std::sync::Arc;

use ash::vk;
use kernbind_types::{Dimension, Resource, ResourceKind, Sampler, Shader, TextureLayout};

use super::buffer::Buffer;
use super::failed;
use super::form::Form;
use super::memory::Mapped;
use super::pipeline::{DESCRIPTORS, Pipeline, descriptor_type};
use super::submit::Batch;
use crate::Result;
use crate::driver::{Dispatch, Span, Value, own};
use crate::error::{error, fail};

/// Vulkan never asks for a block of constants to be aligned to more than this.
const CONSTANTS_ALIGNMENT: usize = 256;

enum Descriptor {
    Buffer(vk::DescriptorBufferInfo),
    Image(vk::DescriptorImageInfo),
}

impl Batch {
    /// `alarm` is for a shader whose loops are watched.
    ///
    /// # Safety
    /// That and the arguments' memory must last until the batch has run.
    pub unsafe fn launch(&mut self, dispatch: &Dispatch<'_>, alarm: Option<&Mapped>) -> Result<()> {
        let pipeline: &Arc<Pipeline> = own(dispatch.function);
        self.kept.push(pipeline.clone());
        let (described, written) = self.describe(pipeline, &dispatch.values)?;
        let given = pipeline.resources.iter().zip(described);
        let mut descriptors = Vec::from_iter(given.map(|((binding, resource), descriptor)| {
            (*binding, descriptor_type(resource), descriptor)
        }));
        let tables = match &pipeline.tables {
            Some(tables) => Some((Shader::TABLES, tables.as_bytes(self, false)?)),
            None => None,
        };
        for (binding, buffer) in tables
            .into_iter()
            .chain(alarm.map(|word| (Shader::ALARM, word.handle())))
        {
            let whole = vk::DescriptorBufferInfo {
                buffer,
                offset: 0,
                range: vk::WHOLE_SIZE,
            };
            descriptors.push((
                binding,
                vk::DescriptorType::STORAGE_BUFFER,
                Descriptor::Buffer(whole),
            ));
        }
        let set = self.descriptor_set(pipeline)?;
        let writes = descriptors.iter().map(|(binding, kind, descriptor)| {
            let write = vk::WriteDescriptorSet::default()
                .dst_set(set)
                .dst_binding(*binding)
                .descriptor_type(*kind);
            match descriptor {
                Descriptor::Buffer(info) => write.buffer_info(slice::from_ref(info)),
                Descriptor::Image(info) => write.image_info(slice::from_ref(info)),
            }
        });
        let group = dispatch.range.group.unwrap_or([1; 3]);
        let groups = std::array::from_fn(|axis| (dispatch.range.size[axis] / group[axis]) as u32);
        // SAFETY: the set is new and fully written, and the core checked the range against the device.
        unsafe {
            (self.context.device).update_descriptor_sets(&writes.collect::<Vec<_>>(), &[]);
            pipeline.compiled.dispatch(self, set, groups);
        }
        written
            .into_iter()
            .try_for_each(|texture| texture.after_writer(self))
    }

    /// A descriptor for each resource, and the textures that are written.
    fn describe<'a>(
        &mut self,
        pipeline: &Pipeline,
        mut values: &[Value<'a>],
    ) -> Result<(Vec<Descriptor>, Vec<&'a Buffer>)> {
        let room = values.iter().map(|value| match value {
            Value::Bytes(bytes) => bytes.len().next_multiple_of(CONSTANTS_ALIGNMENT),
            _ => 0,
        });
        let (room, mut filled) = (room.sum(), 0);
        let (mut descriptors, mut written) = (Vec::new(), Vec::new());
        for (_, resource) in &pipeline.resources {
            let wrong = || {
                error!(
                    ArgumentKind,
                    "the argument for `{}` does not describe what it takes", resource.name
                )
            };
            descriptors.push(match (&resource.kind, values) {
                (
                    &ResourceKind::Texture {
                        dimension, array, ..
                    },
                    [Value::Memory(span), Value::Bytes(words), ..],
                ) => {
                    values = &values[1..];
                    written.extend(resource.access.writes.then(|| own::<Buffer>(span.memory)));
                    let layout = TextureLayout::from_words(bytemuck::pod_read_unaligned(words));
                    let layout = layout.filter(|layout| {
                        layout
                            .bytes()
                            .is_some_and(|bytes| (1..=span.length).contains(&bytes))
                            && dimension
                                .misfit(array, layout.size.map(|side| side as usize))
                                .is_none()
                    });
                    self.describe_texture(
                        resource,
                        span,
                        layout.ok_or_else(wrong)?,
                        dimension,
                        array,
                    )?
                }
                (ResourceKind::Sampler(_), [Value::Bytes(bytes), ..]) => {
                    let state = Sampler::from_bytes(bytemuck::pod_read_unaligned(bytes))
                        .ok_or_else(wrong)?;
                    Descriptor::Image(
                        vk::DescriptorImageInfo::default().sampler(self.context.sampler(state)?),
                    )
                }
                (ResourceKind::Constants { .. }, [Value::Bytes(bytes), ..]) => {
                    self.describe_constants(bytes, room, &mut filled)?
                }
                (ResourceKind::Texture { .. }, _) => return Err(wrong()),
                (_, [Value::Memory(span), ..]) => self.describe_buffer(resource, span)?,
                _ if self.context.adapter.robustness.null_descriptors => {
                    Descriptor::Buffer(vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE))
                }
                _ => fail!(
                    Unsupported,
                    "`{}` is empty, which {} does not allow",
                    resource.name,
                    self.context.adapter.name
                ),
            });
            values = &values[1..];
        }
        Ok((descriptors, written))
    }

    fn describe_buffer(&mut self, resource: &Resource, span: &Span<'_>) -> Result<Descriptor> {
        let adapter = &self.context.adapter;
        let limit = adapter.limits.max_storage_buffer_range as usize;
        if span.length > limit {
            fail!(
                Resources,
                "`{}` has {} bytes, and a shader on {} reaches {limit}; dispatch it in parts",
                resource.name,
                span.length,
                adapter.name
            );
        }
        let buffer = own::<Buffer>(span.memory).as_bytes(self, resource.writable)?;
        Ok(Descriptor::Buffer(vk::DescriptorBufferInfo {
            buffer,
            offset: span.offset as u64,
            range: span.length as u64,
        }))
    }

    fn describe_texture(
        &mut self,
        resource: &Resource,
        span: &Span<'_>,
        layout: TextureLayout,
        dimension: Dimension,
        array: bool,
    ) -> Result<Descriptor> {
        let form = Form {
            layout,
            dimension,
            makes_mips: resource.access.mips && layout.further_levels == 0,
        };
        let image =
            own::<Buffer>(span.memory).as_image(self, span.offset, form, resource.access.writes)?;
        if resource.writable
            && !image
                .abilities
                .contains(vk::FormatFeatureFlags::STORAGE_IMAGE)
        {
            fail!(
                Unsupported,
                "`{}` has format {:?}, which {} cannot write",
                resource.name,
                layout.format,
                self.context.adapter.name
            );
        }
        Ok(Descriptor::Image(
            vk::DescriptorImageInfo::default()
                .image_view(image.view(array, resource.writable)?)
                .image_layout(vk::ImageLayout::GENERAL),
        ))
    }

    /// Puts `bytes` after the `filled` ones, in a buffer that has `room` for all of this launch's.
    fn describe_constants(
        &mut self,
        bytes: &[u8],
        room: usize,
        filled: &mut usize,
    ) -> Result<Descriptor> {
        let constants = match self
            .constants
            .take()
            .filter(|constants| constants.length >= room)
        {
            Some(constants) => constants,
            None => Mapped::new(self.context, room.next_power_of_two())?,
        };
        let constants = self.constants.insert(constants);
        let offset = std::mem::replace(
            filled,
            *filled + bytes.len().next_multiple_of(CONSTANTS_ALIGNMENT),
        );
        // SAFETY: the bytes fit in the room, and the batch's last work has ended.
        unsafe {
            constants
                .bytes
                .add(offset)
                .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
        Ok(Descriptor::Buffer(vk::DescriptorBufferInfo {
            buffer: constants.handle(),
            offset: offset as u64,
            range: bytes.len() as u64,
        }))
    }

    fn descriptor_set(&mut self, pipeline: &Pipeline) -> Result<vk::DescriptorSet> {
        let (device, task) = (&self.context.device, "bind a shader's arguments");
        let sizes = DESCRIPTORS.map(|(ty, descriptor_count)| vk::DescriptorPoolSize {
            ty,
            descriptor_count,
        });
        let (info, layouts) = (
            vk::DescriptorPoolCreateInfo::default()
                .max_sets(1)
                .pool_sizes(&sizes),
            [*pipeline.compiled.set_layout],
        );
        // SAFETY: the pool is this batch's alone, and the batch's last work has ended.
        unsafe {
            let pool = match &self.descriptors {
                Some(pool) => **pool,
                None => **self.descriptors.insert(
                    self.context
                        .own(device.create_descriptor_pool(&info, None), task)?,
                ),
            };
            device
                .reset_descriptor_pool(pool, Default::default())
                .map_err(failed(task))?;
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(pool)
                .set_layouts(&layouts);
            Ok(device
                .allocate_descriptor_sets(&info)
                .map_err(failed(task))?[0])
        }
    }
}
