//! A dispatch of one of the driver's own shaders over an image.
//!
//! They stand in for Vulkan's own copies and blits, which may go through the graphics pipeline. A card that is built for
//! computing has little of that, so they take many times as long there, and an H200 that processes share may hang in them.

use std::sync::Arc;

use ash::vk::{self, DescriptorType};

use super::context::{Context, Owned};
use super::failed;
use super::form::Form;
use super::pipeline::Compiled;
use super::spirv::{GROUP, Task, Variant, assemble};
use super::submit::Batch;
use crate::Result;

/// What a shader has beside the image that it is dispatched over.
pub(super) enum Operand {
    Texels(vk::BufferView),
    /// The sampler is null unless the task filters.
    Image(vk::ImageView, vk::Sampler),
}

pub(super) struct Pass {
    set: vk::DescriptorSet,
    _pool: Owned<vk::DescriptorPool>,
    variant: Variant,
    size: [u32; 3],
}

impl Pass {
    /// One over the `image` of a texture's mip `level`.
    ///
    /// # Safety
    /// The views must be those that `task` takes, and must outlast it.
    pub unsafe fn new(
        context: &'static Context,
        task: Task,
        (form, level): (Form, u32),
        image: vk::ImageView,
        operand: Operand,
    ) -> Result<Self> {
        let (device, making) = (&context.device, "make a texture");
        let variant = Variant::new(task, form);
        let layouts = [*shader(context, variant)?.set_layout];
        let kinds = bindings(task);
        let sizes = kinds.map(|ty| vk::DescriptorPoolSize {
            ty,
            descriptor_count: 1,
        });
        let pool = vk::DescriptorPoolCreateInfo::default()
            .max_sets(1)
            .pool_sizes(&sizes);
        let described = |image_view, sampler| vk::DescriptorImageInfo {
            image_view,
            sampler,
            image_layout: vk::ImageLayout::GENERAL,
        };
        // SAFETY: as the caller promised, and the pool has room for the set.
        unsafe {
            let pool = context.own(device.create_descriptor_pool(&pool, None), making)?;
            let set = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(*pool)
                .set_layouts(&layouts);
            let set = device
                .allocate_descriptor_sets(&set)
                .map_err(failed(making))?[0];
            let [first, second] = [0, 1].map(|binding| {
                vk::WriteDescriptorSet::default()
                    .dst_set(set)
                    .dst_binding(binding)
                    .descriptor_type(kinds[binding as usize])
            });
            let write = |write| device.update_descriptor_sets(&[write], &[]);
            let own = [described(image, vk::Sampler::null())];
            let (texels, other);
            write(first.image_info(&own));
            write(match operand {
                Operand::Texels(view) => {
                    texels = [view];
                    second.texel_buffer_view(&texels)
                }
                Operand::Image(view, sampler) => {
                    other = [described(view, sampler)];
                    second.image_info(&other)
                }
            });
            Ok(Self {
                set,
                _pool: pool,
                variant,
                size: form.texels(level),
            })
        }
    }

    /// Records `task`, and has later commands wait for it.
    ///
    /// # Safety
    /// It must take the same views as the task that this was made for. They and the pass must outlast the batch.
    pub unsafe fn record(&self, batch: &Batch, task: Task) -> Result<()> {
        let variant = Variant {
            task,
            ..self.variant
        };
        let shader = shader(batch.context, variant)?;
        let groups = std::array::from_fn(|axis| self.size[axis].div_ceil(GROUP[axis]));
        // SAFETY: the shader takes the size and this set, and lasts as long as the context.
        unsafe {
            batch.context.device.cmd_push_constants(
                batch.commands,
                *shader.layout,
                vk::ShaderStageFlags::COMPUTE,
                0,
                bytemuck::bytes_of(&self.size),
            );
            shader.dispatch(batch, self.set, groups);
        }
        batch.barrier();
        Ok(())
    }
}

fn bindings(task: Task) -> [DescriptorType; 2] {
    let operand = match task {
        Task::Transfer(_) => DescriptorType::STORAGE_TEXEL_BUFFER,
        Task::Copy => DescriptorType::STORAGE_IMAGE,
        Task::Shrink => DescriptorType::COMBINED_IMAGE_SAMPLER,
    };
    [DescriptorType::STORAGE_IMAGE, operand]
}

fn shader(context: &'static Context, variant: Variant) -> Result<Arc<Compiled>> {
    let mut shaders = context.own_shaders.lock();
    if let Some(shader) = shaders.get(&variant) {
        return Ok(shader.clone());
    }
    let words = assemble(variant).expect("every instruction is inside a block");
    let bindings = Vec::from_iter((0..).zip(bindings(variant.task)));
    // SAFETY: the code is valid, and has these bindings and constants.
    let made = unsafe { Compiled::new(context, &words, &bindings, size_of::<[u32; 3]>()) }?;
    Ok(shaders.entry(variant).or_insert(Arc::new(made)).clone())
}
