//! PNG, through the `png` crate.

use std::io::Write;

use kernbind_types::Scalar;
use png::{BitDepth, ColorType};

use super::{FormatTags, deflate};
use crate::number::Endian;
use crate::picture::{self, Picture, Room, Tags};
use crate::read::Input;
use crate::writing::Writing;
use crate::{Document, Error, Format, Grid, Result};

const ROOM: Room = Room {
    types: &[Scalar::U8, Scalar::U16],
    channels: 4,
    side: i32::MAX as usize,
};

const PAETH: u8 = 4;
/// Some readers refuse longer chunks.
const CHUNK_BYTES: usize = 1 << 22;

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
    let mut array = picture::allocate(scalar, grid, length)?;
    reader.next_frame(array.bytes_mut()?)?;
    array.reorder(Endian::Big)?;

    let mut document = Document {
        is_animation: reader.info().is_animated(),
        ..Document::default()
    };
    if !document.is_animation
        && let Err(error) = reader.finish()
    {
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
    let mut writer = png::Encoder::with_info(output, info)?.write_header()?;
    if let Some(code) = code_points {
        let bytes = [
            code.color_primaries,
            code.transfer_function,
            code.matrix_coefficients,
            code.is_video_full_range_image.into(),
        ];
        writer.write_chunk(png::chunk::cICP, &bytes)?;
    }
    array.reorder(Endian::Big)?;
    let pixel_bytes = channels * array.scalar().size();
    let rows: Vec<&[u8]> = array.bytes().chunks(width * pixel_bytes).collect();
    let (blank, strip_rows) = (
        vec![0; rows[0].len()],
        deflate::PIECE_BYTES.div_ceil(rows[0].len()),
    );
    // The crate would filter and compress on one core.
    let parts = deflate::zlib((0..height).step_by(strip_rows), |first| {
        let mut filtered = Vec::with_capacity(strip_rows.min(height) * (blank.len() + 1));
        for y in first..height.min(first + strip_rows) {
            let above = y.checked_sub(1).map_or(&blank[..], |y| rows[y]);
            filter(rows[y], above, pixel_bytes, &mut filtered);
        }
        filtered
    });
    for chunk in parts.iter().flat_map(|part| part.chunks(CHUNK_BYTES)) {
        writer.write_chunk(png::chunk::IDAT, chunk)?;
    }
    Ok(writer.finish()?)
}

/// Appends `row` as the differences from Paeth's guess: whichever of the bytes to the left, above
/// and between them is nearest to the plane through all three.
fn filter(row: &[u8], above: &[u8], pixel_bytes: usize, filtered: &mut Vec<u8>) {
    filtered.push(PAETH);
    let first = row[..pixel_bytes].iter().zip(above);
    filtered.extend(first.map(|(byte, &up)| byte.wrapping_sub(up)));
    let pairs = row.iter().zip(above);
    let others = row[pixel_bytes..]
        .iter()
        .zip(&above[pixel_bytes..])
        .zip(pairs);
    filtered.extend(others.map(|((byte, &up), (&left, &corner))| {
        let [across, down] = [up, left].map(|near| i16::from(near) - i16::from(corner));
        let (to_left, to_up, to_corner) = (across.abs(), down.abs(), (across + down).abs());
        let other = if to_up <= to_corner { up } else { corner };
        byte.wrapping_sub(if to_left <= to_up.min(to_corner) {
            left
        } else {
            other
        })
    }));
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
