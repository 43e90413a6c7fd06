//! TIFF and GeoTIFF, read through the `tiff` crate. Pages of one size are the slices of a volume.

mod color;
mod description;
mod file;
mod gdal;
mod georeference;
mod lerc;
mod mask;
mod ome;
mod page;
mod pages;
mod read;
mod samples;
mod write;

use std::collections::BTreeMap;

use kernbind_types::Scalar;
pub use mask::by_marker;
pub use pages::Pages;
pub use read::open;
use tiff::tags::{SampleFormat, Type};
use tiff::{TiffError, TiffUnsupportedError};
pub use write::{holes, write};

use crate::{Error, Transform};

const DESCRIPTION: u16 = 270;
const COLOR_MAP: u16 = 320;
const EXTRA_SAMPLES: u16 = 338;
const PROFILE: u16 = 34675;
const GDAL_METADATA: u16 = 42112;
const GDAL_NO_DATA: u16 = 42113;

/// Grey with white at zero.
const INVERTED: u16 = 0;
const GRAY: u16 = 1;
const RGB: u16 = 2;
const PALETTE: u16 = 3;
const MASK: u16 = 4;
const YCBCR: u16 = 6;

/// The tags that are written back, as their type and native-endian bytes.
#[derive(Clone, Debug, Default)]
pub struct Tags {
    kept: BTreeMap<u16, (Type, Vec<u8>)>,
    photometric: u16,
    compressed: bool,
    /// Whether the samples were inverted on reading, so that black is at zero.
    inverted: bool,
    /// Whether the file had a camera's data, which is not kept.
    had_exif: bool,
    /// Whether it had a mask, in a page or a file of its own.
    has_mask: bool,
    /// Whether the samples no longer lie as its description says.
    is_rearranged: bool,
    /// Where the file placed them.
    described: Option<Transform>,
}

impl Tags {
    pub fn had_exif(&self) -> bool {
        self.had_exif
    }

    /// Whether the file says that its last band is not alpha, as with near infrared.
    pub fn ends_in_plain_band(&self) -> bool {
        self.numbers::<u16>(EXTRA_SAMPLES, Type::SHORT).last() == Some(&0)
    }

    /// Whether the file says that its colours are multiplied by its alpha.
    pub fn is_premultiplied(&self) -> bool {
        self.numbers::<u16>(EXTRA_SAMPLES, Type::SHORT).last() == Some(&1)
    }

    /// Whether a tag says something that stays true however the pixels are stored.
    fn is_kept(tag: u16) -> bool {
        let names_and_dates = matches!(tag, 269..=272 | 285 | 305 | 306 | 315 | 316 | 700 | 33432);
        let resolution_and_colour = matches!(tag, 282 | 283 | 296 | 318 | 319);
        names_and_dates
            || resolution_and_colour
            || georeference::TAGS.contains(&tag)
            || matches!(
                tag,
                COLOR_MAP | EXTRA_SAMPLES | PROFILE | GDAL_METADATA | GDAL_NO_DATA
            )
    }

    fn numbers<T: bytemuck::Pod>(&self, tag: u16, expected: Type) -> Vec<T> {
        match self.kept.get(&tag) {
            Some((kind, bytes)) if *kind == expected => bytemuck::pod_collect_to_vec(bytes),
            _ => Vec::new(),
        }
    }

    fn set_numbers<T: bytemuck::Pod>(&mut self, tag: u16, kind: Type, numbers: &[T]) {
        self.kept
            .insert(tag, (kind, bytemuck::cast_slice(numbers).to_vec()));
    }

    fn text(&self, tag: u16) -> Option<String> {
        let (_, bytes) = self.kept.get(&tag)?;
        Some(
            String::from_utf8_lossy(bytes)
                .trim_end_matches('\0')
                .trim()
                .to_owned(),
        )
    }

    fn set_text(&mut self, tag: u16, text: &str) {
        self.kept
            .insert(tag, (Type::ASCII, [text.as_bytes(), &[0]].concat()));
    }
}

fn sample_format(scalar: Scalar) -> SampleFormat {
    match scalar {
        _ if scalar.is_float() => SampleFormat::IEEEFP,
        _ if scalar.is_unsigned() => SampleFormat::Uint,
        _ => SampleFormat::Int,
    }
}

impl From<TiffError> for Error {
    fn from(error: TiffError) -> Self {
        match error {
            TiffError::IoError(error) => error.into(),
            TiffError::UnsupportedError(TiffUnsupportedError::UnsupportedCompressionMethod(
                method,
            )) => {
                let name = match method.to_u16() {
                    2 | 3 => "Group 3 fax".to_owned(),
                    6 => "old-style JPEG".to_owned(),

                    34925 => "LZMA".to_owned(),

                    50001 => "WebP".to_owned(),
                    number => format!("type {number}"),
                };
                Self::unsupported(format!(
                    "{name} compression is not supported; save the TIFF with Deflate or LZW, \
                     for example by `gdal_translate -co COMPRESS=DEFLATE`"
                ))
            }
            TiffError::UnsupportedError(error) => Self::unsupported(format!(
                "this kind of TIFF is not supported ({error}); save it as grey or RGB, with LZW, \
                 Deflate or no compression"
            )),
            TiffError::LimitsExceeded => {
                Self::too_large("this TIFF promises more than the file can hold")
            }
            error => Self::damaged(format!("this is not a valid TIFF: {error}")),
        }
    }
}
