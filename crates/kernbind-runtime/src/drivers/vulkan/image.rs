//! The images through which shaders see textures.

use std::sync::Arc;

use ash::vk::{self, FormatFeatureFlags as Ability, ImageLayout, ImageUsageFlags as Usage};
use kernbind_types::Dimension;
use parking_lot::Mutex;

use super::context::Owned;
use super::copier::Copier;
use super::failed;
use super::form::{Form, vulkan_format};
use super::mips::Mips;
use super::spirv::Transfer;
use super::submit::{ACCESS, Batch, STAGES};
use crate::Result;

/// The image that stands for a texture in a buffer.
pub(super) struct Image {
    /// By whether each is of an array, and whether it is for writing.
    views: Mutex<[[Option<Owned<vk::ImageView>>; 2]; 2]>,
    /// Without one, Vulkan's own copies serve.
    copier: Option<Copier>,
    mips: Option<Mips>,
    image: Owned<vk::Image>,
    _memory: Owned<vk::DeviceMemory>,
    buffer: vk::Buffer,
    pub offset: usize,
    pub form: Form,
    pub abilities: Ability,
}

fn description(form: Form, abilities: Ability) -> vk::ImageCreateInfo<'static> {
    let ([width, height, depth], layers) = form.extent(0);
    let storage = if abilities.contains(Ability::STORAGE_IMAGE) {
        Usage::STORAGE
    } else {
        Usage::empty()
    };
    let (kind, flags) = match form.dimension {
        Dimension::Line => (vk::ImageType::TYPE_1D, vk::ImageCreateFlags::empty()),
        Dimension::Plane => (vk::ImageType::TYPE_2D, vk::ImageCreateFlags::empty()),
        Dimension::Volume => (vk::ImageType::TYPE_3D, vk::ImageCreateFlags::empty()),
        Dimension::Cube => (
            vk::ImageType::TYPE_2D,
            vk::ImageCreateFlags::CUBE_COMPATIBLE,
        ),
    };
    vk::ImageCreateInfo::default()
        .flags(flags)
        .image_type(kind)
        .format(vulkan_format(form.layout.format))
        .extent(vk::Extent3D {
            width,
            height,
            depth,
        })
        .mip_levels(form.levels())
        .array_layers(layers)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(Usage::SAMPLED | Usage::TRANSFER_SRC | Usage::TRANSFER_DST | storage)
}

impl Image {
    /// An empty one for the texture at `offset`, which must fit in `buffer`. That must outlast all work on the image.
    pub fn new(
        batch: &mut Batch,
        form: Form,
        buffer: vk::Buffer,
        offset: usize,
    ) -> Result<Arc<Self>> {
        let (context, device) = (batch.context, &batch.context.device);
        let abilities = form.abilities(context)?;
        let has_copier =
            abilities.contains(Ability::STORAGE_IMAGE) && Copier::can_copy(context, form, offset);
        let mut info = description(form, abilities);
        if has_copier {
            info.flags |= vk::ImageCreateFlags::MUTABLE_FORMAT;
        }
        // SAFETY: the size and the uses are within the device's limits, and each batch that uses the image keeps it.
        unsafe {
            let image = context.own(device.create_image(&info, None), "make a texture")?;
            let needs = device.get_image_memory_requirements(*image);
            let memory = context.allocate(
                needs.size,
                context.memory_type(needs, &[vk::MemoryPropertyFlags::DEVICE_LOCAL])?,
                false,
            )?;
            device
                .bind_image_memory(*image, *memory, 0)
                .map_err(failed("make a texture"))?;
            let copier = has_copier.then(|| Copier::new(&image, form, buffer, offset));
            let mips = form.makes_mips.then(|| Mips::new(&image, form));
            Ok(Self {
                views: Mutex::default(),
                copier: copier.transpose()?,
                mips: mips.transpose()?,
                image,
                _memory: memory,
                buffer,
                offset,
                form,
                abilities,
            }
            .start(batch))
        }
    }

    /// Gives it the layout that it keeps for good.
    fn start(self, batch: &mut Batch) -> Arc<Self> {
        let fresh = vk::ImageMemoryBarrier::default()
            .image(*self.image)
            .new_layout(ImageLayout::GENERAL)
            .src_access_mask(ACCESS)
            .dst_access_mask(ACCESS)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .subresource_range(self.form.subresources(self.form.levels()));
        // SAFETY: the batch is being recorded, and keeps the image.
        unsafe {
            batch.context.device.cmd_pipeline_barrier(
                batch.commands,
                STAGES,
                STAGES,
                Default::default(),
                &[],
                &[],
                &[fresh],
            )
        };
        let image = Arc::new(self);
        batch.kept.push(image.clone());
        image
    }

    /// How a shader sees it. One that `writes` sees only the first level.
    pub fn view(&self, array: bool, writes: bool) -> Result<vk::ImageView> {
        use vk::ImageViewType as Kind;

        let view = &mut self.views.lock()[usize::from(array)][usize::from(writes)];
        if let Some(view) = view {
            return Ok(**view);
        }
        let (kind, layers) = match (self.form.dimension, array.then_some(self.form.extent(0).1)) {
            (Dimension::Line, None) => (Kind::TYPE_1D, 1),
            (Dimension::Line, Some(all)) => (Kind::TYPE_1D_ARRAY, all),
            (Dimension::Plane, None) => (Kind::TYPE_2D, 1),
            (Dimension::Plane, Some(all)) => (Kind::TYPE_2D_ARRAY, all),
            (Dimension::Cube, None) => (Kind::CUBE, 6),
            (Dimension::Cube, Some(all)) => (Kind::CUBE_ARRAY, all),
            (Dimension::Volume, _) => (Kind::TYPE_3D, 1),
        };
        let info = vk::ImageViewCreateInfo::default()
            .image(*self.image)
            .view_type(kind)
            .format(vulkan_format(self.form.layout.format))
            .subresource_range(
                self.form
                    .subresources(if writes { 1 } else { self.form.levels() })
                    .layer_count(layers),
            );
        let context = self.image.context;
        // SAFETY: the view is of levels and layers that the image has, and is dropped before it.
        let made = unsafe {
            context.own(
                context.device.create_image_view(&info, None),
                "make a texture",
            )
        }?;
        Ok(**view.insert(made))
    }

    /// Fills the image from its bytes or with zeros, or the bytes from the image.
    pub fn transfer(self: &Arc<Self>, batch: &mut Batch, transfer: Transfer) -> Result<()> {
        batch.kept.push(self.clone());
        let (device, commands, general) =
            (&batch.context.device, batch.commands, ImageLayout::GENERAL);
        let (image, buffer, levels) = (*self.image, self.buffer, self.form.stored_at(self.offset));
        // SAFETY: the texture fits the buffer, and both outlast the batch.
        unsafe {
            match (&self.copier, transfer) {
                (Some(copier), _) => return copier.transfer(batch, transfer),
                (None, Transfer::Load) => {
                    device.cmd_copy_buffer_to_image(commands, buffer, image, general, &levels)
                }
                (None, Transfer::Store) => {
                    device.cmd_copy_image_to_buffer(commands, image, general, buffer, &levels)
                }
                (None, Transfer::Clear) => {
                    let all = self.form.subresources(self.form.levels());
                    device.cmd_clear_color_image(
                        commands,
                        image,
                        general,
                        &Default::default(),
                        &[all],
                    )
                }
            }
        }
        batch.barrier();
        Ok(())
    }

    pub fn has_copier(&self) -> bool {
        self.copier.is_some()
    }

    /// Fills it from `other`, if they are alike and have copiers. Says whether it did.
    pub fn copy_from(self: &Arc<Self>, batch: &mut Batch, other: &Arc<Self>) -> Result<bool> {
        let copiers = self.copier.as_ref().zip(other.copier.as_ref());
        let Some((own, source)) = copiers.filter(|_| self.form == other.form) else {
            return Ok(false);
        };
        batch.kept.extend([self.clone() as _, other.clone() as _]);
        // SAFETY: they have one form, and the batch keeps them.
        unsafe { own.copy_from(batch, source) }.map(|()| true)
    }

    /// Makes the further levels, if those are not stored.
    pub fn make_mips(self: &Arc<Self>, batch: &mut Batch) -> Result<()> {
        batch.kept.push(self.clone());
        // SAFETY: the batch keeps the image, and so its views.
        (self.mips.iter()).try_for_each(|mips| unsafe { mips.make(batch) })
    }
}
