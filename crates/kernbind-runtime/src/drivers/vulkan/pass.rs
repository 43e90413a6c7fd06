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
use super::spirv::{GROUP, Sizes, Task, Variant, assemble};
use super::submit::Batch;
use crate::Result;

/// What a shader has beside the image that it is dispatched over.
pub(super) enum Operand {
    Texels(vk::BufferView),
    Image(vk::ImageView),
}

pub(super) struct Pass {
    set: vk::DescriptorSet,
    _pool: Owned<vk::DescriptorPool>,
    variant: Variant,
    sizes: Sizes,
}

impl Pass {
    /// One over the `image` of a texture's mip `level`. The operand of a further level is the one before.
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
        let described = |view| {
            [vk::DescriptorImageInfo::default()
                .image_view(view)
                .image_layout(vk::ImageLayout::GENERAL)]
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
            let (texels, other);
            let second = match operand {
                Operand::Texels(view) => {
                    texels = [view];
                    second.texel_buffer_view(&texels)
                }
                Operand::Image(view) => {
                    other = described(view);
                    second.image_info(&other)
                }
            };
            device.update_descriptor_sets(&[first.image_info(&described(image)), second], &[]);
            Ok(Self {
                set,
                _pool: pool,
                variant,
                sizes: [level, level.saturating_sub(1)].map(|level| form.texels(level)),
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
        let groups = std::array::from_fn(|axis| self.sizes[0][axis].div_ceil(GROUP[axis]));
        // SAFETY: the shader takes the sizes and this set, and lasts as long as the context.
        unsafe {
            batch.context.device.cmd_push_constants(
                batch.commands,
                *shader.layout,
                vk::ShaderStageFlags::COMPUTE,
                0,
                bytemuck::bytes_of(&self.sizes),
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
        Task::Shrink => DescriptorType::SAMPLED_IMAGE,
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
    let made = unsafe { Compiled::new(context, &words, &bindings, size_of::<Sizes>()) }?;
    Ok(shaders.entry(variant).or_insert(Arc::new(made)).clone())
}
