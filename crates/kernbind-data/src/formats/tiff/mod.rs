//! TIFF and GeoTIFF, through the `tiff` crate. Pages of one size are the slices of a volume.

mod georeference;
mod read;
mod write;

use std::collections::BTreeMap;

pub use read::read;
use tiff::TiffError;
use tiff::tags::Type;
pub use write::write;

use crate::Error;

const DESCRIPTION: u16 = 270;
const COLOR_MAP: u16 = 320;
const EXTRA_SAMPLES: u16 = 338;
const PROFILE: u16 = 34675;
const GDAL_METADATA: u16 = 42112;
const GDAL_NO_DATA: u16 = 42113;

const GRAY: u16 = 1;
const RGB: u16 = 2;
const PALETTE: u16 = 3;
const YCBCR: u16 = 6;

/// The tags that are written back, as their type and native-endian bytes.
#[derive(Clone, Debug, Default)]
pub struct Tags {
    kept: BTreeMap<u16, (Type, Vec<u8>)>,
    photometric: u16,
    compressed: bool,
}

impl Tags {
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

impl From<TiffError> for Error {
    fn from(error: TiffError) -> Self {
        match error {
            TiffError::IoError(error) => error.into(),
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
