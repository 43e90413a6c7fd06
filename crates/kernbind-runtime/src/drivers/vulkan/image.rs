//! The images through which shaders see textures.

use std::sync::Arc;

use ash::vk::{self, FormatFeatureFlags as Ability, ImageLayout, ImageUsageFlags as Usage};
use kernbind_types::Dimension;
use parking_lot::Mutex;

use super::context::Owned;
use super::failed;
use super::form::{Form, vulkan_format};
use super::memory::{Allocated, HANDLE_TYPE};
use super::submit::{ACCESS, Batch, STAGES};
use crate::Result;

pub(super) struct Image {
    /// By whether each is of an array, and whether it is for writing.
    views: Mutex<[[Option<Owned<vk::ImageView>>; 2]; 2]>,
    image: Owned<vk::Image>,
    /// Its own, unless it lies over a buffer's bytes.
    memory: Option<Owned<vk::DeviceMemory>>,
    pub form: Form,
    pub abilities: Ability,
}

fn subresources(levels: u32, layers: u32) -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .level_count(levels)
        .layer_count(layers)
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
    /// One with memory of its own, and nothing in it.
    pub fn new(batch: &mut Batch, form: Form) -> Result<Arc<Self>> {
        let (context, device) = (batch.context, &batch.context.device);
        let abilities = form.abilities(context)?.optimal_tiling_features;
        // SAFETY: the size and the uses are within the device's limits, and each batch that uses the image keeps it.
        unsafe {
            let image = context.own(
                device.create_image(&description(form, abilities), None),
                "make a texture",
            )?;
            let needs = device.get_image_memory_requirements(*image);
            let memory = context.allocate(
                needs.size,
                context.memory_type(needs, &[vk::MemoryPropertyFlags::DEVICE_LOCAL])?,
                false,
            )?;
            device
                .bind_image_memory(*image, *memory, 0)
                .map_err(failed("make a texture"))?;
            Ok(Self {
                views: Mutex::default(),
                image,
                memory: Some(memory),
                form,
                abilities,
            }
            .start(batch))
        }
    }

    /// One that lies over the bytes at `offset`, if the device can lay it out just as they are and do as much with it.
    ///
    /// Vulkan promises that only of memory that the host can reach. An H200 reports the same rows for its own, and then garbles them.
    pub fn over(
        batch: &mut Batch,
        form: Form,
        bytes: &Allocated,
        offset: usize,
    ) -> Result<Option<Arc<Self>>> {
        let (context, device, adapter) =
            (batch.context, &batch.context.device, &batch.context.adapter);
        let needed =
            Ability::SAMPLED_IMAGE | Ability::SAMPLED_IMAGE_FILTER_LINEAR | Ability::STORAGE_IMAGE;
        let (properties, [width, height, layers]) = (form.abilities(context)?, form.layout.size);
        let abilities = properties.linear_tiling_features;
        if (form.dimension, layers, form.levels()) != (Dimension::Plane, 1, 1)
            || !abilities.contains(properties.optimal_tiling_features & needed)
        {
            return Ok(None);
        }
        let mut external = vk::ExternalMemoryImageCreateInfo::default().handle_types(HANDLE_TYPE);
        let mut info = description(form, abilities).tiling(vk::ImageTiling::LINEAR);
        if adapter.exports_memory {
            info = info.push_next(&mut external);
        }
        // SAFETY: the device is asked whether it has such an image, and then whether that fits the memory. The buffer
        // outlasts the work that uses the image.
        unsafe {
            let limits = adapter
                .instance
                .get_physical_device_image_format_properties(
                    adapter.handle,
                    info.format,
                    info.image_type,
                    info.tiling,
                    info.usage,
                    info.flags,
                );
            if !limits
                .is_ok_and(|own| width <= own.max_extent.width && height <= own.max_extent.height)
            {
                return Ok(None);
            }
            let image = context.own(device.create_image(&info, None), "make a texture")?;
            let (needs, start) = (device.get_image_memory_requirements(*image), offset as u64);
            let layout = device.get_image_subresource_layout(
                *image,
                vk::ImageSubresource::default().aspect_mask(vk::ImageAspectFlags::COLOR),
            );
            let fits = needs.memory_type_bits >> bytes.kind & 1 == 1
                && start.is_multiple_of(needs.alignment)
                && start + needs.size <= bytes.size;
            if !fits
                || (layout.offset, layout.row_pitch)
                    != (0, u64::from(width) * form.layout.format.pixel_size() as u64)
            {
                return Ok(None);
            }
            device
                .bind_image_memory(*image, *bytes.memory, start)
                .map_err(failed("make a texture"))?;
            Ok(Some(
                Self {
                    views: Mutex::default(),
                    image,
                    memory: None,
                    form,
                    abilities,
                }
                .start(batch),
            ))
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
            .subresource_range(subresources(self.form.levels(), self.form.extent(0).1));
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

    pub fn is_over_bytes(&self) -> bool {
        self.memory.is_none()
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
            .subresource_range(subresources(
                if writes { 1 } else { self.form.levels() },
                layers,
            ));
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

    /// Fills the image from the bytes at `offset`.
    pub fn load(self: &Arc<Self>, batch: &mut Batch, buffer: vk::Buffer, offset: usize) {
        let device = &batch.context.device;
        // SAFETY: the pixels fit the buffer, which has this image, and both outlast the batch.
        unsafe {
            device.cmd_copy_buffer_to_image(
                batch.commands,
                buffer,
                *self.image,
                ImageLayout::GENERAL,
                &self.form.stored_at(offset),
            )
        };
        batch.barrier();
        batch.kept.push(self.clone());
    }

    /// Copies the image to the bytes at `offset`.
    pub fn store(self: &Arc<Self>, batch: &mut Batch, buffer: vk::Buffer, offset: usize) {
        let device = &batch.context.device;
        // SAFETY: as in `load`.
        unsafe {
            device.cmd_copy_image_to_buffer(
                batch.commands,
                *self.image,
                ImageLayout::GENERAL,
                buffer,
                &self.form.stored_at(offset),
            )
        };
        batch.barrier();
        batch.kept.push(self.clone());
    }

    pub fn clear(self: &Arc<Self>, batch: &mut Batch) {
        let (zero, all) = (
            vk::ClearColorValue::default(),
            subresources(self.form.levels(), self.form.extent(0).1),
        );
        // SAFETY: the batch keeps the image.
        unsafe {
            batch.context.device.cmd_clear_color_image(
                batch.commands,
                *self.image,
                ImageLayout::GENERAL,
                &zero,
                &[all],
            )
        };
        batch.kept.push(self.clone());
    }

    /// Copies the levels that are stored to `other`, which must have the same form.
    pub fn copy_to(self: &Arc<Self>, batch: &mut Batch, other: &Arc<Self>) {
        let copy = |level: vk::BufferImageCopy| {
            vk::ImageCopy::default()
                .src_subresource(level.image_subresource)
                .dst_subresource(level.image_subresource)
                .extent(level.image_extent)
        };
        let (levels, general) = (
            Vec::from_iter(self.form.stored_at(0).into_iter().map(copy)),
            ImageLayout::GENERAL,
        );
        // SAFETY: both have those levels, and the batch keeps them.
        unsafe {
            batch.context.device.cmd_copy_image(
                batch.commands,
                *self.image,
                general,
                *other.image,
                general,
                &levels,
            )
        };
        batch.kept.extend([self.clone() as _, other.clone() as _]);
    }

    /// Makes each further level from the one before it.
    pub fn make_mips(&self, batch: &Batch) {
        let corners = |level| {
            let [x, y, z] = self.form.extent(level).0.map(|side| side as i32);
            [vk::Offset3D::default(), vk::Offset3D { x, y, z }]
        };
        let filter = match self
            .abilities
            .contains(Ability::SAMPLED_IMAGE_FILTER_LINEAR)
        {
            true => vk::Filter::LINEAR,
            false => vk::Filter::NEAREST,
        };
        let (image, general) = (*self.image, ImageLayout::GENERAL);
        for level in 1..self.form.levels() {
            let blit = vk::ImageBlit::default()
                .src_subresource(self.form.level(level - 1))
                .src_offsets(corners(level - 1))
                .dst_subresource(self.form.level(level))
                .dst_offsets(corners(level));
            // SAFETY: the image has both levels, its format allows this, and the batch keeps it.
            unsafe {
                batch.context.device.cmd_blit_image(
                    batch.commands,
                    image,
                    general,
                    image,
                    general,
                    &[blit],
                    filter,
                )
            };
            batch.barrier();
        }
    }
}
