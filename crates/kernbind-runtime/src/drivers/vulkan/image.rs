//! The images through which shaders see textures.

use std::sync::Arc;

use ash::vk::{self, Format, FormatFeatureFlags as Ability, ImageLayout, ImageUsageFlags as Usage};
use kernbind_types::{Dimension, Scalar, TextureFormat, TextureLayout};
use parking_lot::Mutex;

use super::context::{Context, Owned};
use super::failed;
use super::submit::{ACCESS, Batch, STAGES};
use crate::Result;
use crate::error::fail;

/// What an image is made for.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Form {
    pub layout: TextureLayout,
    pub dimension: Dimension,
    /// Whether it has mip levels that the device makes from the first.
    pub makes_mips: bool,
}

pub(super) struct Image {
    /// By whether each is of an array, and whether it is for writing.
    views: Mutex<[[Option<Owned<vk::ImageView>>; 2]; 2]>,
    image: Owned<vk::Image>,
    _memory: Owned<vk::DeviceMemory>,
    pub form: Form,
    pub abilities: Ability,
}

fn vulkan_format(format: TextureFormat) -> Format {
    let by_channels = match (format.scalar(), format.is_normalized()) {
        (Scalar::U8, true) => [Format::R8_UNORM, Format::R8G8_UNORM, Format::R8G8B8A8_UNORM],
        (Scalar::I8, true) => [Format::R8_SNORM, Format::R8G8_SNORM, Format::R8G8B8A8_SNORM],
        (Scalar::U8, false) => [Format::R8_UINT, Format::R8G8_UINT, Format::R8G8B8A8_UINT],
        (Scalar::I8, false) => [Format::R8_SINT, Format::R8G8_SINT, Format::R8G8B8A8_SINT],
        (Scalar::U16, true) => [
            Format::R16_UNORM,
            Format::R16G16_UNORM,
            Format::R16G16B16A16_UNORM,
        ],
        (Scalar::I16, true) => [
            Format::R16_SNORM,
            Format::R16G16_SNORM,
            Format::R16G16B16A16_SNORM,
        ],
        (Scalar::U16, false) => [
            Format::R16_UINT,
            Format::R16G16_UINT,
            Format::R16G16B16A16_UINT,
        ],
        (Scalar::I16, false) => [
            Format::R16_SINT,
            Format::R16G16_SINT,
            Format::R16G16B16A16_SINT,
        ],
        (Scalar::F16, _) => [
            Format::R16_SFLOAT,
            Format::R16G16_SFLOAT,
            Format::R16G16B16A16_SFLOAT,
        ],
        (Scalar::U32, _) => [
            Format::R32_UINT,
            Format::R32G32_UINT,
            Format::R32G32B32A32_UINT,
        ],
        (Scalar::I32, _) => [
            Format::R32_SINT,
            Format::R32G32_SINT,
            Format::R32G32B32A32_SINT,
        ],
        _ => [
            Format::R32_SFLOAT,
            Format::R32G32_SFLOAT,
            Format::R32G32B32A32_SFLOAT,
        ],
    };
    by_channels[format.channels() / 2]
}

impl Form {
    /// Whether an image of this form will do for `wanted`.
    pub fn serves(self, wanted: Self) -> bool {
        self == Self {
            makes_mips: self.makes_mips || wanted.makes_mips,
            ..wanted
        }
    }

    /// The extent of mip level `level`, and the layers.
    fn extent(self, level: u32) -> ([u32; 3], u32) {
        let [width, height, depth] = self.layout.size;
        let (extent, layers) = match self.dimension {
            Dimension::Line => ([width, 1, 1], height.saturating_mul(depth)),
            Dimension::Plane | Dimension::Cube => ([width, height, 1], depth),
            Dimension::Volume => ([width, height, depth], 1),
        };
        (extent.map(|side| side.unbounded_shr(level).max(1)), layers)
    }

    /// The levels of a whole chain.
    fn most_levels(self) -> u32 {
        self.extent(0).0.into_iter().fold(1, u32::max).ilog2() + 1
    }

    fn levels(self) -> u32 {
        if self.makes_mips {
            self.most_levels()
        } else {
            1 + u32::from(self.layout.further_levels)
        }
    }

    fn level(self, level: u32) -> vk::ImageSubresourceLayers {
        vk::ImageSubresourceLayers::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .mip_level(level)
            .layer_count(self.extent(0).1)
    }

    /// Where each of the levels that are stored lies, if they start at `offset`.
    fn stored_at(self, mut offset: usize) -> Vec<vk::BufferImageCopy> {
        let copy = |level| {
            let ([width, height, depth], layers) = self.extent(level);
            let start = offset;
            offset += [width, height, depth, layers]
                .into_iter()
                .fold(self.layout.format.pixel_size(), |bytes, side| {
                    bytes * side as usize
                });
            vk::BufferImageCopy::default()
                .buffer_offset(start as u64)
                .image_subresource(self.level(level))
                .image_extent(vk::Extent3D {
                    width,
                    height,
                    depth,
                })
        };
        (0..=self.layout.further_levels.into()).map(copy).collect()
    }

    /// What the device can do with such an image, if it can have one.
    fn abilities(self, Context { adapter, .. }: &Context) -> Result<Ability> {
        let (limits, name, format) = (&adapter.limits, &adapter.name, self.layout.format);
        let (side, most_layers) = match self.dimension {
            Dimension::Line => (limits.max_image_dimension1_d, limits.max_image_array_layers),
            Dimension::Plane => (limits.max_image_dimension2_d, limits.max_image_array_layers),
            Dimension::Cube => (
                limits.max_image_dimension_cube,
                limits.max_image_array_layers,
            ),
            Dimension::Volume => (limits.max_image_dimension3_d, 1),
        };
        let ((extent, layers), [width, height, depth]) = (self.extent(0), self.layout.size);
        if extent.iter().any(|&own| own > side) || layers > most_layers {
            fail!(
                Resources,
                "a texture of {width}×{height}×{depth} is too large for {name}, whose limit for its kind is sides of {side} and {most_layers} layer(s)"
            );
        }
        let stored = self.layout.levels().zip(0..);
        let cells = |sides: &[u32]| sides.iter().map(|&side| u64::from(side)).product::<u64>();
        if self.levels() > self.most_levels()
            || stored.into_iter().any(|(size, level)| {
                cells(&size) != cells(&self.extent(level).0) * u64::from(layers)
            })
        {
            fail!(
                ArgumentKind,
                "these mip levels are those of another kind of texture"
            );
        }
        // SAFETY: the adapter is the instance's.
        let properties = unsafe {
            adapter
                .instance
                .get_physical_device_format_properties(adapter.handle, vulkan_format(format))
        };
        let abilities = properties.optimal_tiling_features;
        if !abilities.contains(Ability::SAMPLED_IMAGE) {
            fail!(Unsupported, "{name} has no textures of format {format:?}");
        }
        if self.makes_mips
            && !(adapter.blits && abilities.contains(Ability::BLIT_SRC | Ability::BLIT_DST))
        {
            fail!(
                Unsupported,
                "{name} cannot make mip levels of format {format:?}; give a DDS file that has them"
            );
        }
        Ok(abilities)
    }
}

fn subresources(levels: u32, layers: u32) -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .level_count(levels)
        .layer_count(layers)
}

impl Image {
    pub fn new(context: &'static Context, form: Form) -> Result<Arc<Self>> {
        let (abilities, ([width, height, depth], layers)) =
            (form.abilities(context)?, form.extent(0));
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
        let info = vk::ImageCreateInfo::default()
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
            .usage(Usage::SAMPLED | Usage::TRANSFER_SRC | Usage::TRANSFER_DST | storage);
        let device = &context.device;
        // SAFETY: the size and the uses are within the device's limits, and each batch that uses the image keeps it.
        unsafe {
            let image = context.own(device.create_image(&info, None), "make a texture")?;
            let needs = device.get_image_memory_requirements(*image);
            let memory =
                context.allocate(needs, &[vk::MemoryPropertyFlags::DEVICE_LOCAL], false)?;
            device
                .bind_image_memory(*image, *memory, 0)
                .map_err(failed("make a texture"))?;
            Ok(Arc::new(Self {
                views: Mutex::default(),
                image,
                _memory: memory,
                form,
                abilities,
            }))
        }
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
        let fresh = vk::ImageMemoryBarrier::default()
            .image(*self.image)
            .new_layout(ImageLayout::GENERAL)
            .src_access_mask(ACCESS)
            .dst_access_mask(ACCESS)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .subresource_range(subresources(self.form.levels(), self.form.extent(0).1));
        let device = &batch.context.device;
        // SAFETY: the pixels fit the buffer, which has this image, and both outlast the batch.
        unsafe {
            device.cmd_pipeline_barrier(
                batch.commands,
                STAGES,
                STAGES,
                Default::default(),
                &[],
                &[],
                &[fresh],
            );
            device.cmd_copy_buffer_to_image(
                batch.commands,
                buffer,
                *self.image,
                ImageLayout::GENERAL,
                &self.form.stored_at(offset),
            );
        }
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
