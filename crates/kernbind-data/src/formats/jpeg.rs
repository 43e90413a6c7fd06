//! JPEG, through `zune-jpeg` and `jpeg-encoder`.

use std::io::Write;
use std::ops::Range;

use jpeg_encoder::{
    ColorType, Encoder, EncodingError, PixelDensity, PixelDensityUnit, SamplingFactor,
};
use kernbind_types::Scalar;
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::FormatTags;
use crate::picture::{self, Picture, Room, Tags};
use crate::read::Input;
use crate::writing::Writing;
use crate::{Document, Error, ErrorKind, Format, Grid, Result, limits, parallel};

const ROOM: Room = Room {
    types: &[Scalar::U8],
    channels: 3,
    side: u16::MAX as usize,
};
const QUALITY: u8 = 95;
/// The side of the squares that are coded one by one.
const BLOCK: usize = 8;
/// About this many blocks are given to a thread at a time.
const STRIP_BLOCKS: usize = 8192;

const FRAME: u8 = 0xc0;
const FIRST_RESTART: u8 = 0xd0;
const SCAN: u8 = 0xda;
const JFIF: u8 = 0xe0;
const END_MARKER: &[u8] = &[0xff, 0xd9];

pub fn read(input: &mut dyn Input) -> Result<Document> {
    let bytes = input.rest()?;
    match decode(&bytes, true) {
        // Cameras bend the rules, so a file that is all there gets a second chance.
        Err(error) if error.kind() == ErrorKind::Damaged && bytes.ends_with(END_MARKER) => {
            let mut document = decode(&bytes, false)?;
            document
                .warnings
                .push(format!("{error}; it was read anyway, so check the picture"));
            Ok(document)
        }
        result => result,
    }
}

fn decode(bytes: &[u8], strict: bool) -> Result<Document> {
    let options = DecoderOptions::default()
        .set_strict_mode(strict)
        .set_max_width(ROOM.side)
        .set_max_height(ROOM.side);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    decoder.decode_headers()?;
    let space = match decoder.input_colorspace() {
        Some(ColorSpace::Luma) => ColorSpace::Luma,
        _ => ColorSpace::RGB,
    };
    decoder.set_options(options.jpeg_set_out_colorspace(space));
    let (width, height) = decoder.dimensions().unwrap_or_default();
    let grid = Grid::flat(width, height, space.num_components());
    // Each block takes a bit at least. The decoder would make up those that are missing.
    limits::check_stored(grid.cells() / (BLOCK * BLOCK * 8), bytes.len() as u64)?;
    let mut array = picture::allocate(Scalar::U8, grid, bytes.len() as u64)?;
    decoder.decode_into(array.bytes_mut()?)?;
    let tags = Tags {
        profile: decoder.icc_profile(),
        exif: decoder.exif().cloned(),
        own: density(bytes).map_or(FormatTags::None, FormatTags::Jpeg),
    };
    let mut document = Document::new([picture::field(Format::Jpeg, grid, array, tags)?]);
    if decoder
        .input_colorspace()
        .is_some_and(|space| space.num_components() == 4)
    {
        document.warnings.push(
            "its CMYK is turned into RGB without a colour profile, so colours may shift".to_owned(),
        );
    }
    Ok(document)
}

/// Where the contents of the first segment with this marker lie, among those before the pixels.
fn find_segment(bytes: &[u8], wanted: u8) -> Option<Range<usize>> {
    let mut at = 2;
    while let &[0xff, marker, high, low, ..] = bytes.get(at..)? {
        let end = at + 2 + usize::from(u16::from_be_bytes([high, low]));
        match marker {
            _ if marker == wanted => return Some(at + 4..end),
            SCAN => break,
            _ => at = end,
        }
    }
    None
}

/// The resolution for printing.
fn density(bytes: &[u8]) -> Option<PixelDensity> {
    let fields = bytes
        .get(find_segment(bytes, JFIF)?)?
        .strip_prefix(b"JFIF\0")?;
    let number = |at: usize| Some(u16::from_be_bytes(*fields.get(at..)?.first_chunk()?));
    Some(PixelDensity {
        density: (number(3)?, number(5)?),
        unit: match fields[2] {
            1 => PixelDensityUnit::Inches,
            2 => PixelDensityUnit::Centimeters,
            _ => PixelDensityUnit::PixelAspectRatio,
        },
    })
}

/// Strips are encoded as pictures of their own, on all cores. They share the standard tables, and
/// a restart marker returns a decoder to its first state, so their scans can be joined.
pub fn write(output: &mut dyn Write, document: &Document, writing: &mut Writing) -> Result<()> {
    let mut picture = Picture::of(document, &ROOM, writing)?;
    let overflows = |exif: &mut Vec<u8>| {
        Encoder::new(Vec::new(), QUALITY)
            .add_exif_metadata(exif)
            .is_err()
    };
    if picture.tags.exif.take_if(overflows).is_some() {
        writing.leave_out("EXIF data of over 64 KiB");
    }
    let across = picture.width.div_ceil(BLOCK);
    let down = STRIP_BLOCKS.div_ceil(across);
    let strips = picture
        .array
        .bytes()
        .chunks(down * BLOCK * picture.width * picture.channels);
    let strips = parallel::map(strips.enumerate(), |(index, pixels)| {
        encode(&picture, pixels, (index == 0).then_some(across * down))
    });
    for (index, strip) in strips.into_iter().enumerate() {
        let mut strip = strip?;
        let (frame, scan) = find_segment(&strip, FRAME)
            .zip(find_segment(&strip, SCAN))
            .ok_or_else(|| Error::mismatch("the JPEG encoder wrote no baseline picture"))?;
        if index == 0 {
            strip[frame][1..3].copy_from_slice(&(picture.height as u16).to_be_bytes());
            output.write_all(&strip[..scan.end])?;
        } else {
            output.write_all(&[0xff, FIRST_RESTART + ((index - 1) % 8) as u8])?;
        }
        output.write_all(&strip[scan.end..strip.len() - END_MARKER.len()])?;
    }
    Ok(output.write_all(END_MARKER)?)
}

/// Some rows of `picture` as a JPEG. The first strip has the tags, and the `interval` of restarts.
fn encode(picture: &Picture, pixels: &[u8], interval: Option<usize>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut encoder = Encoder::new(&mut bytes, QUALITY);
    encoder.set_sampling_factor(SamplingFactor::R_4_4_4);
    if let Some(interval) = interval {
        encoder.set_restart_interval(interval as u16);
        if let FormatTags::Jpeg(density) = picture.tags.own {
            encoder.set_density(density);
        }
        if let Some(exif) = &picture.tags.exif {
            encoder.add_exif_metadata(exif)?;
        }
        if let Some(profile) = &picture.tags.profile {
            encoder.add_icc_profile(profile)?;
        }
    }
    let color = if picture.channels == 1 {
        ColorType::Luma
    } else {
        ColorType::Rgb
    };
    let rows = pixels.len() / (picture.width * picture.channels);
    encoder.encode(pixels, picture.width as u16, rows as u16, color)?;
    Ok(bytes)
}

impl From<DecodeErrors> for Error {
    fn from(error: DecodeErrors) -> Self {
        let cause = error.to_string();
        let cause = cause.trim().trim_matches('"');
        match cause.contains("not supported") || matches!(error, DecodeErrors::Unsupported(_)) {
            true => Self::unsupported(format!(
                "{cause}; save the picture as PNG or as a plain JPEG"
            )),
            false => Self::damaged(format!("this JPEG is damaged or cut short: {cause}")),
        }
    }
}

impl From<EncodingError> for Error {
    fn from(error: EncodingError) -> Self {
        match error {
            EncodingError::IoError(error) => error.into(),
            error => Self::mismatch(format!("cannot write this as JPEG: {error}")),
        }
    }
}
