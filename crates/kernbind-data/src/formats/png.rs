//! PNG, through the `png` crate.

use std::io::Write;

use kernbind_types::Scalar;
use png::{BitDepth, ColorType};

use super::FormatTags;
use crate::number::Endian;
use crate::picture::{self, Picture, Room, Tags};
use crate::read::Input;
use crate::write::Writing;
use crate::{Array, Document, Error, Format, Grid, Result, limits};

const ROOM: Room = Room {
    types: &[Scalar::U8, Scalar::U16],
    channels: 4,
    side: i32::MAX as usize,
};

pub fn read(input: &mut dyn Input) -> Result<Document> {
    let length = input.remaining()?;
    let mut decoder = png::Decoder::new(input);
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info()?;
    let (color, depth) = reader.output_color_type();
    let scalar = if depth == BitDepth::Sixteen {
        Scalar::U16
    } else {
        Scalar::U8
    };
    let (width, height) = reader.info().size();
    let grid = Grid::flat(width as usize, height as usize, color.samples());
    limits::check_unpacked(Array::byte_size(scalar, &grid.shape())?, length)?;
    let mut array = Array::zeroed(scalar, &grid.shape())?;
    reader.next_frame(array.bytes_mut()?)?;
    Endian::Big.swap(array.bytes_mut()?, scalar.size());

    let mut document = Document::default();
    if reader.info().is_animated() {
        document
            .warnings
            .push("only the first frame of this animation is read".to_owned());
    } else if let Err(error) = reader.finish() {
        document
            .warnings
            .push(format!("the file is damaged after its pixels: {error}"));
    }
    let info = reader.info();
    let mut kept = png::Info::default();
    (kept.source_gamma, kept.source_chromaticities) = (info.gama_chunk, info.chrm_chunk);
    (kept.srgb, kept.pixel_dims) = (info.srgb, info.pixel_dims);
    kept.coding_independent_code_points = info.coding_independent_code_points;
    kept.uncompressed_latin1_text
        .clone_from(&info.uncompressed_latin1_text);
    kept.compressed_latin1_text
        .clone_from(&info.compressed_latin1_text);
    kept.utf8_text.clone_from(&info.utf8_text);
    let tags = Tags {
        profile: info.icc_profile.as_deref().map(<[u8]>::to_vec),
        exif: info.exif_metadata.as_deref().map(<[u8]>::to_vec),
        own: FormatTags::Png(Box::new(kept)),
    };
    document
        .fields
        .push(picture::field(Format::Png, grid, array, tags)?);
    Ok(document)
}

pub fn write(output: &mut dyn Write, document: &Document, writing: &mut Writing) -> Result<()> {
    let Picture {
        width,
        height,
        channels,
        mut array,
        tags,
    } = Picture::of(document, &ROOM, writing)?;
    let mut info = match tags.own {
        FormatTags::Png(info) => *info,
        _ => png::Info::default(),
    };
    (info.width, info.height) = (width as u32, height as u32);
    info.color_type = [
        ColorType::Grayscale,
        ColorType::GrayscaleAlpha,
        ColorType::Rgb,
        ColorType::Rgba,
    ][channels - 1];
    info.bit_depth = if array.scalar() == Scalar::U16 {
        BitDepth::Sixteen
    } else {
        BitDepth::Eight
    };
    info.icc_profile = tags.profile.map(Into::into);
    info.exif_metadata = tags.exif.map(Into::into);
    let code_points = info.coding_independent_code_points;
    let mut encoder = png::Encoder::with_info(output, info)?;
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    if let Some(code) = code_points {
        let bytes = [
            code.color_primaries,
            code.transfer_function,
            code.matrix_coefficients,
            code.is_video_full_range_image.into(),
        ];
        writer.write_chunk(png::chunk::cICP, &bytes)?;
    }
    if array.scalar() == Scalar::U16 {
        Endian::Big.swap(array.bytes_mut()?, 2);
    }
    writer.write_image_data(array.bytes())?;
    Ok(writer.finish()?)
}

impl From<png::DecodingError> for Error {
    fn from(error: png::DecodingError) -> Self {
        match error {
            png::DecodingError::IoError(error) => error.into(),
            png::DecodingError::LimitsExceeded => {
                Self::too_large("a row or tag of this PNG is beyond the limit of 64 MiB")
            }
            error => Self::damaged(format!("this is not a valid PNG: {error}")),
        }
    }
}

impl From<png::EncodingError> for Error {
    fn from(error: png::EncodingError) -> Self {
        match error {
            png::EncodingError::IoError(error) => error.into(),
            error => Self::mismatch(format!("cannot write this as PNG: {error}")),
        }
    }
}
