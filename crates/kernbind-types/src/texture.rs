//! Textures: their formats, their sizes, and the ways of sampling them.

use serde::{Deserialize, Serialize};

use crate::Scalar;

macro_rules! formats {
    ($($scalar:ident, $normalized:literal: $one:ident $two:ident $four:ident;)*) => {
        /// What one pixel of a texture holds. The names follow DXGI's.
        ///
        /// A shader sees `Unorm` integers as floats in 0..1, and `Snorm` ones in -1..1.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(missing_docs, reason = "each name spells its channels, their bits and their meaning")]
        #[non_exhaustive]
        pub enum TextureFormat {
            $($one, $two, $four,)*
        }

        /// Each format with its number type, channels and normalisation, in the enum's order.
        const FORMATS: &[(TextureFormat, Scalar, usize, bool)] = &[$(
            (TextureFormat::$one, Scalar::$scalar, 1, $normalized),
            (TextureFormat::$two, Scalar::$scalar, 2, $normalized),
            (TextureFormat::$four, Scalar::$scalar, 4, $normalized),
        )*];
    };
}

formats! {
    U8, true: R8Unorm Rg8Unorm Rgba8Unorm;
    I8, true: R8Snorm Rg8Snorm Rgba8Snorm;
    U8, false: R8Uint Rg8Uint Rgba8Uint;
    I8, false: R8Sint Rg8Sint Rgba8Sint;
    U16, true: R16Unorm Rg16Unorm Rgba16Unorm;
    I16, true: R16Snorm Rg16Snorm Rgba16Snorm;
    U16, false: R16Uint Rg16Uint Rgba16Uint;
    I16, false: R16Sint Rg16Sint Rgba16Sint;
    F16, false: R16Float Rg16Float Rgba16Float;
    U32, false: R32Uint Rg32Uint Rgba32Uint;
    I32, false: R32Sint Rg32Sint Rgba32Sint;
    F32, false: R32Float Rg32Float Rgba32Float;
}

impl TextureFormat {
    /// Every format.
    pub fn all() -> impl Iterator<Item = Self> {
        FORMATS.iter().map(|&(format, ..)| format)
    }

    /// The format with these parts, if there is one. Floats are never `normalized`.
    #[doc(hidden)]
    pub fn new(scalar: Scalar, channels: usize, normalized: bool) -> Option<Self> {
        Self::all()
            .find(|&format| FORMATS[format as usize] == (format, scalar, channels, normalized))
    }

    /// The type in which each channel is stored.
    #[doc(hidden)]
    pub fn scalar(self) -> Scalar {
        FORMATS[self as usize].1
    }

    /// The number of channels: 1, 2 or 4.
    pub fn channels(self) -> usize {
        FORMATS[self as usize].2
    }

    /// Whether it stores integers that a shader sees as fractions.
    pub fn is_normalized(self) -> bool {
        FORMATS[self as usize].3
    }

    /// The type in which a shader sees each channel: `F32`, `I32` or `U32`.
    #[doc(hidden)]
    pub fn shader_scalar(self) -> Scalar {
        match self.scalar() {
            scalar if scalar.is_float() || self.is_normalized() => Scalar::F32,
            scalar if scalar.is_unsigned() => Scalar::U32,
            _ => Scalar::I32,
        }
    }

    /// The bytes in one pixel.
    pub fn pixel_size(self) -> usize {
        self.scalar().size() * self.channels()
    }
}

/// How a texture lies in a buffer: layers of rows of pixels, top row first, with no padding.
///
/// On every driver a kernel takes a texture as two arguments: the buffer, then [`words`](Self::words).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextureLayout {
    /// Width, height and layers.
    pub size: [u32; 3],
    /// What each pixel holds.
    pub format: TextureFormat,
}

impl TextureLayout {
    /// The bytes that it takes, unless that overflows.
    pub fn bytes(self) -> Option<usize> {
        let mut sides = self.size.into_iter();
        sides.try_fold(self.format.pixel_size(), |bytes, side| {
            bytes.checked_mul(side as usize)
        })
    }

    /// The layout as a kernel argument.
    pub fn words(self) -> [u32; 4] {
        let [width, height, layers] = self.size;
        [width, height, layers, self.format as u32]
    }

    /// Reads what [`words`](Self::words) gave.
    pub fn from_words([width, height, layers, format]: [u32; 4]) -> Option<Self> {
        Some(Self {
            size: [width, height, layers],
            format: TextureFormat::all().nth(format as usize)?,
        })
    }
}

/// How a texture is read between and beyond its pixels. The default is Direct3D's: linear, clamped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sampler {
    /// What lies between pixels.
    pub filter: Filter,
    /// What lies beyond the edges, along u and along v.
    pub address: [Address; 2],
}

/// What a [`Sampler`] finds between pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Filter {
    /// A blend of the four nearest.
    #[default]
    Linear,
    /// The nearest.
    Point,
}

/// What a [`Sampler`] finds beyond a texture's edge.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Address {
    /// The pixel at the edge.
    #[default]
    Clamp,
    /// The texture again.
    Wrap,
    /// The texture again, mirrored each time.
    Mirror,
    /// Zero in every channel.
    Border,
    /// Opaque black.
    BlackBorder,
    /// Opaque white.
    WhiteBorder,
}

impl Sampler {
    /// A sampler that treats both axes alike.
    pub fn new(filter: Filter, address: Address) -> Self {
        let address = [address; 2];
        Self { filter, address }
    }

    /// The sampler as a shader's argument.
    #[doc(hidden)]
    pub fn bytes(self) -> [u8; 3] {
        [
            self.filter as u8,
            self.address[0] as u8,
            self.address[1] as u8,
        ]
    }

    /// Reads what [`bytes`](Self::bytes) gave.
    #[doc(hidden)]
    pub fn from_bytes([filter, u, v]: [u8; 3]) -> Option<Self> {
        use Address::{BlackBorder, Border, Clamp, Mirror, WhiteBorder, Wrap};
        let modes = [Clamp, Wrap, Mirror, Border, BlackBorder, WhiteBorder];
        let mode = |number: u8| modes.into_iter().find(|&mode| mode as u8 == number);
        let mut filters = [Filter::Linear, Filter::Point].into_iter();
        Some(Self {
            filter: filters.find(|&known| known as u8 == filter)?,
            address: [mode(u)?, mode(v)?],
        })
    }
}
