//! What an image is made for, in Vulkan's terms.

use ash::vk::{self, Format, FormatFeatureFlags as Ability};
use kernbind_types::{Dimension, Scalar, TextureFormat, TextureLayout};

use super::context::Context;
use crate::Result;
use crate::error::fail;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Form {
    pub layout: TextureLayout,
    pub dimension: Dimension,
    /// Whether it has mip levels that the device makes from the first.
    pub makes_mips: bool,
}

pub(super) fn vulkan_format(format: TextureFormat) -> Format {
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
    pub fn extent(self, level: u32) -> ([u32; 3], u32) {
        let [width, height, depth] = self.layout.size;
        let (extent, layers) = match self.dimension {
            Dimension::Line => ([width, 1, 1], height.saturating_mul(depth)),
            Dimension::Plane | Dimension::Cube => ([width, height, 1], depth),
            Dimension::Volume => ([width, height, depth], 1),
        };
        (extent.map(|side| side.unbounded_shr(level).max(1)), layers)
    }

    /// The texels along each axis of mip level `level`, with the layers as the last.
    pub fn texels(self, level: u32) -> [u32; 3] {
        let ([width, height, depth], layers) = self.extent(level);
        match self.dimension {
            Dimension::Line => [width, layers, 1],
            _ => [width, height, depth * layers],
        }
    }

    /// A view of one level of `image`, whose axes are those of [`texels`](Self::texels).
    pub fn view_of_level(self, image: vk::Image, level: u32) -> vk::ImageViewCreateInfo<'static> {
        vk::ImageViewCreateInfo::default()
            .image(image)
            .view_type(match self.dimension {
                Dimension::Line => vk::ImageViewType::TYPE_1D_ARRAY,
                Dimension::Plane | Dimension::Cube => vk::ImageViewType::TYPE_2D_ARRAY,
                Dimension::Volume => vk::ImageViewType::TYPE_3D,
            })
            .format(vulkan_format(self.layout.format))
            .subresource_range(self.subresources(1).base_mip_level(level))
    }

    /// The levels of a whole chain.
    fn most_levels(self) -> u32 {
        self.extent(0).0.into_iter().fold(1, u32::max).ilog2() + 1
    }

    pub fn levels(self) -> u32 {
        if self.makes_mips {
            self.most_levels()
        } else {
            1 + u32::from(self.layout.further_levels)
        }
    }

    /// Every layer of the first `levels`.
    pub fn subresources(self, levels: u32) -> vk::ImageSubresourceRange {
        vk::ImageSubresourceRange::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .level_count(levels)
            .layer_count(self.extent(0).1)
    }

    fn level(self, level: u32) -> vk::ImageSubresourceLayers {
        vk::ImageSubresourceLayers::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .mip_level(level)
            .layer_count(self.extent(0).1)
    }

    /// Where each of the levels that are stored lies, if they start at `offset`.
    pub fn stored_at(self, mut offset: usize) -> Vec<vk::BufferImageCopy> {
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
    pub fn abilities(self, Context { adapter, .. }: &Context) -> Result<Ability> {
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
        let writes_any = adapter.features.shader_storage_image_write_without_format == vk::TRUE;
        if self.makes_mips && !(writes_any && abilities.contains(Ability::STORAGE_IMAGE)) {
            fail!(
                Unsupported,
                "{name} cannot make mip levels of format {format:?}; give a DDS file that has them"
            );
        }
        Ok(abilities)
    }
}
