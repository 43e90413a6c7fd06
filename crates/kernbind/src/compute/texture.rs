//! Textures, and arrays of them.

use bytemuck::Pod;
use kernbind_data::resource::{Layers, pixels_of, texture_grid};
use kernbind_data::{Array, Class, Field, Grid};
use kernbind_types::{TextureFormat, TextureLayout};

use super::{RawBuffer, Shared};
use crate::error::{Error, Result};
use crate::{Data, Device};

/// One or more layers of pixels: any of HLSL's textures, or OpenCL C's `image2d_t` and `image2d_array_t`.
///
/// Its bytes are layers of rows of pixels, top row first, with no padding. The layers are also a volume's slices, or a
/// cube's faces. A shader that reads further mip levels gets them made from these.
#[derive(Clone, Debug)]
pub struct TextureBuffer {
    raw: RawBuffer,
    pub(super) layout: TextureLayout,
}

impl TextureBuffer {
    /// A texture of zeros. `size` is its width and height, and for an array its layers.
    pub fn zeroed<const N: usize>(size: [usize; N], format: TextureFormat) -> Result<Self> {
        let (layout, bytes) = layout(size, format)?;
        Ok(Self {
            raw: RawBuffer::zeroed(bytes),
            layout,
        })
    }

    /// A texture with a copy of `pixels`, which may be given as channels, pixels or bytes.
    pub fn from_slice<T: Pod, const N: usize>(
        size: [usize; N],
        format: TextureFormat,
        pixels: &[T],
    ) -> Result<Self> {
        Self::from_raw(size, format, RawBuffer::from_slice(pixels)?)
    }

    /// The same bytes as a texture, with no copy.
    pub fn from_raw<const N: usize>(
        size: [usize; N],
        format: TextureFormat,
        raw: RawBuffer,
    ) -> Result<Self> {
        let texture = Self {
            layout: layout(size, format)?.0,
            raw,
        };
        texture.check_length(texture.raw.len())?;
        Ok(texture)
    }

    /// The texture of pixels that were read from files.
    pub(super) fn from_layers(layers: &Layers) -> Self {
        Self {
            raw: RawBuffer::from_bytes(layers.bytes.clone()),
            layout: layers.layout,
        }
    }

    /// A picture, a volume or a pipeline's result, converted to `format`. An array's shape is read as
    /// `[height, width]`, with channels after it and layers before it where there are several.
    ///
    /// Grey fills red, green and blue, and a missing alpha is opaque. Data on a device that needs no
    /// conversion is not copied, so writing to the texture changes `data`.
    pub fn from_data(data: &Data, format: TextureFormat) -> Result<Self> {
        let number = data.sole()?;
        let grid = texture_grid(&data.document.fields[number], data.layout(number)?.1)?;
        let raw = match &data.residents[number] {
            Some(resident)
                if (resident.scalar, grid.channels) == (format.scalar(), format.channels()) =>
            {
                RawBuffer(resident.buffer.clone())
            }
            _ => RawBuffer::from_bytes(pixels_of(&data.download_field(number)?, grid, format)?),
        };
        Self::from_raw(grid.size, format, raw)
    }

    /// The same bytes without a format.
    pub fn as_raw(&self) -> &RawBuffer {
        &self.raw
    }

    /// Its width, height and layers.
    pub fn size(&self) -> [usize; 3] {
        self.layout.size.map(|side| side as usize)
    }

    /// What each pixel holds.
    pub fn format(&self) -> TextureFormat {
        self.layout.format
    }

    /// Waits for the dispatches that write to it, and reads it back as channels, pixels or bytes.
    pub fn read<T: Pod>(&self) -> Result<Vec<T>> {
        self.raw.read()
    }

    /// Overwrites all its pixels. Earlier dispatches see the old ones.
    pub fn write<T: Pod>(&self, pixels: &[T]) -> Result<()> {
        self.check_length(size_of_val(pixels))?;
        self.raw.write(0, pixels)
    }

    /// The same pixels as a picture, or with several layers a volume, for a pipeline or a file.
    /// An `Snorm` format gives its stored integers.
    ///
    /// Nothing is copied from a device, so a later dispatch that writes to the texture changes the data.
    pub fn to_data(&self) -> Result<Data> {
        let (format, scalar) = (self.format(), self.format().scalar());
        let grid = Grid {
            size: self.size(),
            channels: format.channels(),
        };
        let mut template = Field::new("", Class::Grid, Array::zeroed(scalar, &[0])?);
        template.grid = Some(grid);
        template.normalized = format.is_normalized() && scalar.is_unsigned();
        self.raw.as_field(&template, scalar, grid.shape())
    }

    /// Shares it with `device` for as long as the guard lives.
    pub fn share(&self, device: &Device) -> Result<Shared<'_, Self>> {
        Shared::acquire(self, &self.raw, device)
    }

    fn check_length(&self, given: usize) -> Result<()> {
        let ([width, height, layers], format) = (self.size(), self.format());
        match self.layout.bytes().filter(|&bytes| bytes != given) {
            Some(bytes) => Err(Error::binding(format!(
                "{width}×{height}×{layers} pixels of {format:?} take {bytes} bytes, not {given}"
            ))),
            None => Ok(()),
        }
    }
}

fn layout<const N: usize>(
    size: [usize; N],
    format: TextureFormat,
) -> Result<(TextureLayout, usize)> {
    const {
        assert!(
            N == 2 || N == 3,
            "a texture has a width, a height, and perhaps layers"
        )
    };
    /// Keeps a row's bytes within an `int`.
    const LONGEST_SIDE: usize = 1 << 26;
    let sides = [0, 1, 2].map(|axis| size.get(axis).copied().unwrap_or(1));
    let layout = TextureLayout::new(sides.map(|side| side as u32), format);
    let bytes = layout
        .bytes()
        .filter(|_| sides.iter().all(|side| (1..=LONGEST_SIDE).contains(side)));
    let refusal = || {
        Error::binding(format!(
            "no texture has the size {size:?}; each side is 1 to {LONGEST_SIDE}, and all must fit in memory"
        ))
    };
    Ok((layout, bytes.ok_or_else(refusal)?))
}
