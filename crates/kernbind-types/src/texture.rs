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

/// The shape of a texture, or of each layer of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Dimension {
    /// `Texture1D`. In an array, each row is a layer.
    Line,
    /// `Texture2D`.
    Plane,
    /// `Texture3D`.
    Volume,
    /// `TextureCube`: the faces +x, −x, +y, −y, +z and −z.
    Cube,
}

impl Dimension {
    /// What a texture of this shape must be, or an `array` of them, if data of `size` is not that.
    pub fn misfit(self, array: bool, [width, height, depth]: [usize; 3]) -> Option<&'static str> {
        match (self, array) {
            (Self::Line, false) if height * depth > 1 => Some("one row"),
            (Self::Plane, false) if depth > 1 => Some("one layer"),
            (Self::Cube, false) if width != height || depth != 6 => Some("six square faces"),
            (Self::Cube, true) if width != height || depth % 6 != 0 => {
                Some("six square faces for each cube")
            }
            _ => None,
        }
    }
}

/// How a texture lies in a buffer: mip levels of layers of rows of pixels, top row first, with no padding.
///
/// On every driver a kernel takes a texture as two arguments: the buffer, then [`words`](Self::words).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextureLayout {
    /// Width, height and layers.
    pub size: [u32; 3],
    /// What each pixel holds.
    pub format: TextureFormat,
    /// The mip levels that follow the first.
    pub further_levels: u8,
    /// Whether those have ever fewer layers, as a volume's do.
    pub halves_layers: bool,
}

impl TextureLayout {
    /// One with a single mip level.
    pub fn new(size: [u32; 3], format: TextureFormat) -> Self {
        Self {
            size,
            format,
            further_levels: 0,
            halves_layers: false,
        }
    }

    /// The size of each mip level.
    pub fn levels(self) -> impl Iterator<Item = [u32; 3]> {
        (0..=u32::from(self.further_levels)).map(move |level| {
            let [width, height, depth] = self.size.map(|side| side.unbounded_shr(level).max(1));
            [
                width,
                height,
                if self.halves_layers {
                    depth
                } else {
                    self.size[2]
                },
            ]
        })
    }

    /// The bytes that it takes, unless that overflows.
    pub fn bytes(self) -> Option<usize> {
        self.levels().try_fold(0, |total: usize, size| {
            let mut sides = size.into_iter();
            total.checked_add(sides.try_fold(self.format.pixel_size(), |bytes, side| {
                bytes.checked_mul(side as usize)
            })?)
        })
    }

    /// The layout as a kernel argument.
    pub fn words(self) -> [u32; 4] {
        let [width, height, layers] = self.size;
        let rest = [
            self.format as u8,
            self.further_levels,
            self.halves_layers.into(),
            0,
        ];
        [width, height, layers, u32::from_le_bytes(rest)]
    }

    /// Reads what [`words`](Self::words) gave.
    pub fn from_words([width, height, layers, rest]: [u32; 4]) -> Option<Self> {
        let [format, further_levels, halves_layers, _] = rest.to_le_bytes();
        Some(Self {
            size: [width, height, layers],
            format: TextureFormat::all().nth(format.into())?,
            further_levels,
            halves_layers: halves_layers != 0,
        })
    }
}

/// How a texture is read between and beyond its pixels. The default is Direct3D's: linear, clamped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sampler {
    /// What lies between pixels, and between mip levels.
    pub filter: Filter,
    /// What lies beyond the edges, along u and along v. A volume's w is as v.
    pub address: [Address; 2],
    /// The filter above mip level 0, and that between levels, where a shader's text gives them others.
    #[doc(hidden)]
    pub mip_filters: [Option<Filter>; 2],
    /// The same for w.
    #[doc(hidden)]
    pub address_w: Option<Address>,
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
        Self {
            filter,
            address: [address; 2],
            ..Self::default()
        }
    }

    /// The filters for magnifying, for minifying and between levels, and what lies beyond u, v and w.
    #[doc(hidden)]
    pub fn parts(self) -> ([Filter; 3], [Address; 3]) {
        let ([min, mip], [u, v]) = (
            self.mip_filters.map(|own| own.unwrap_or(self.filter)),
            self.address,
        );
        ([self.filter, min, mip], [u, v, self.address_w.unwrap_or(v)])
    }

    /// The sampler that has these [`parts`](Self::parts).
    #[doc(hidden)]
    pub fn from_parts([filter, min, mip]: [Filter; 3], [u, v, w]: [Address; 3]) -> Self {
        Self {
            filter,
            address: [u, v],
            mip_filters: [min, mip].map(|own| (own != filter).then_some(own)),
            address_w: (w != v).then_some(w),
        }
    }

    /// The sampler as a shader's argument.
    #[doc(hidden)]
    pub fn bytes(self) -> [u8; 6] {
        let (filters, addresses) = self.parts();
        let ([a, b, c], [u, v, w]) = (filters.map(|own| own as u8), addresses.map(|own| own as u8));
        [a, b, c, u, v, w]
    }

    /// Reads what [`bytes`](Self::bytes) gave.
    #[doc(hidden)]
    pub fn from_bytes([a, b, c, u, v, w]: [u8; 6]) -> Option<Self> {
        use Address::{BlackBorder, Border, Clamp, Mirror, WhiteBorder, Wrap};
        let modes = [Clamp, Wrap, Mirror, Border, BlackBorder, WhiteBorder];
        let mode = |number: u8| modes.into_iter().find(|&mode| mode as u8 == number);
        let filter = |number: u8| {
            [Filter::Linear, Filter::Point]
                .into_iter()
                .find(|&own| own as u8 == number)
        };
        Some(Self::from_parts(
            [filter(a)?, filter(b)?, filter(c)?],
            [mode(u)?, mode(v)?, mode(w)?],
        ))
    }
}
