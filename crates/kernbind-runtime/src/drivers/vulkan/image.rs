//! The images and samplers through which shaders see textures.

use std::sync::Arc;

use ash::vk::{self, Format, FormatFeatureFlags as Ability, ImageLayout, ImageUsageFlags as Usage};
use kernbind_types::{Address, Filter, Sampler, Scalar, TextureFormat, TextureLayout};

use super::context::{Context, Owned};
use super::failed;
use super::submit::{ACCESS, Batch, STAGES};
use crate::Result;
use crate::error::fail;

pub(super) struct Image {
    /// As one layer, and as an array.
    views: [Owned<vk::ImageView>; 2],
    image: Owned<vk::Image>,
    _memory: Owned<vk::DeviceMemory>,
    pub layout: TextureLayout,
    pub is_writable: bool,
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

fn first_layers(count: u32) -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .level_count(1)
        .layer_count(count)
}

impl Image {
    pub fn new(context: &'static Context, layout: TextureLayout) -> Result<Arc<Self>> {
        let (
            Context {
                adapter, device, ..
            },
            [width, height, layers],
        ) = (context, layout.size);
        let (side, most_layers) = (
            adapter.limits.max_image_dimension2_d,
            adapter.limits.max_image_array_layers,
        );
        if width.max(height) > side || layers > most_layers {
            fail!(
                Resources,
                "a texture of {width}×{height}×{layers} is too large for {}, whose limit is {side}×{side}×{most_layers}",
                adapter.name
            );
        }
        let format = vulkan_format(layout.format);
        // SAFETY: the adapter is the instance's.
        let abilities = unsafe {
            adapter
                .instance
                .get_physical_device_format_properties(adapter.handle, format)
        }
        .optimal_tiling_features;
        if !abilities.contains(Ability::SAMPLED_IMAGE) {
            fail!(
                Unsupported,
                "{} has no textures of format {:?}",
                adapter.name,
                layout.format
            );
        }
        let is_writable = abilities.contains(Ability::STORAGE_IMAGE);
        let storage = if is_writable {
            Usage::STORAGE
        } else {
            Usage::empty()
        };
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(vk::Extent3D {
                width,
                height,
                depth: 1,
            })
            .mip_levels(1)
            .array_layers(layers)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(Usage::SAMPLED | Usage::TRANSFER_SRC | Usage::TRANSFER_DST | storage);
        // SAFETY: the size and the uses are within the device's limits, and each batch that uses the image keeps it.
        unsafe {
            let image = context.own(device.create_image(&info, None), "make a texture")?;
            let needs = device.get_image_memory_requirements(*image);
            let memory =
                context.allocate(needs, &[vk::MemoryPropertyFlags::DEVICE_LOCAL], false)?;
            device
                .bind_image_memory(*image, *memory, 0)
                .map_err(failed("make a texture"))?;
            let view = |kind, layers| {
                let info = vk::ImageViewCreateInfo::default()
                    .image(*image)
                    .view_type(kind)
                    .format(format)
                    .subresource_range(first_layers(layers));
                context.own(device.create_image_view(&info, None), "make a texture")
            };
            let views = [
                view(vk::ImageViewType::TYPE_2D, 1)?,
                view(vk::ImageViewType::TYPE_2D_ARRAY, layers)?,
            ];
            Ok(Arc::new(Self {
                views,
                image,
                _memory: memory,
                layout,
                is_writable,
            }))
        }
    }

    pub fn view(&self, array: bool) -> vk::ImageView {
        *self.views[usize::from(array)]
    }

    fn whole_at(&self, offset: usize) -> [vk::BufferImageCopy; 1] {
        let [width, height, layers] = self.layout.size;
        let layers = vk::ImageSubresourceLayers::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .layer_count(layers);
        let extent = vk::Extent3D {
            width,
            height,
            depth: 1,
        };
        [vk::BufferImageCopy::default()
            .buffer_offset(offset as u64)
            .image_subresource(layers)
            .image_extent(extent)]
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
            .subresource_range(first_layers(self.layout.size[2]));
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
                &self.whole_at(offset),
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
                &self.whole_at(offset),
            )
        };
        batch.barrier();
        batch.kept.push(self.clone());
    }
}

impl Context {
    /// The device's sampler for `state`. There are few states, so each is kept for good.
    pub fn sampler(&self, state: Sampler) -> Result<vk::Sampler> {
        let mut samplers = self.samplers.lock();
        if let Some(&sampler) = samplers.get(&state) {
            return Ok(sampler);
        }
        let mut border = vk::BorderColor::FLOAT_TRANSPARENT_BLACK;
        let [u, v] = state.address.map(|address| match address {
            Address::Clamp => vk::SamplerAddressMode::CLAMP_TO_EDGE,
            Address::Wrap => vk::SamplerAddressMode::REPEAT,
            Address::Mirror => vk::SamplerAddressMode::MIRRORED_REPEAT,
            _ => {
                match address {
                    Address::BlackBorder => border = vk::BorderColor::FLOAT_OPAQUE_BLACK,
                    Address::WhiteBorder => border = vk::BorderColor::FLOAT_OPAQUE_WHITE,
                    _ => {}
                }
                vk::SamplerAddressMode::CLAMP_TO_BORDER
            }
        });
        let filter = if state.filter == Filter::Point {
            vk::Filter::NEAREST
        } else {
            vk::Filter::LINEAR
        };
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(filter)
            .min_filter(filter)
            .address_mode_u(u)
            .address_mode_v(v)
            .border_color(border);
        // SAFETY: every device has these modes.
        let sampler =
            unsafe { self.device.create_sampler(&info, None) }.map_err(failed("make a sampler"))?;
        Ok(*samplers.entry(state).or_insert(sampler))
    }
}
