//! JPEG, through `zune-jpeg` and `jpeg-encoder`.

use std::io::Write;

use jpeg_encoder::{ColorType, Encoder, EncodingError, SamplingFactor};
use kernbind_types::Scalar;
use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::picture::{self, Picture, Room, Tags};
use crate::read::Input;
use crate::write::Writing;
use crate::{Array, Document, Error, ErrorKind, Format, Grid, Result, limits};

const ROOM: Room = Room {
    types: &[Scalar::U8],
    channels: 3,
    side: u16::MAX as usize,
};
const QUALITY: u8 = 95;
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
    limits::check_unpacked(
        Array::byte_size(Scalar::U8, &grid.shape())?,
        bytes.len() as u64,
    )?;
    let mut array = Array::zeroed(Scalar::U8, &grid.shape())?;
    decoder.decode_into(array.bytes_mut()?)?;
    let tags = Tags {
        profile: decoder.icc_profile(),
        exif: decoder.exif().cloned(),
        ..Tags::default()
    };
    Ok(Document::new([picture::field(
        Format::Jpeg,
        grid,
        array,
        tags,
    )?]))
}

pub fn write(output: &mut dyn Write, document: &Document, writing: &mut Writing) -> Result<()> {
    let picture = Picture::of(document, &ROOM, writing)?;
    let mut encoder = Encoder::new(output, QUALITY);
    encoder.set_sampling_factor(SamplingFactor::R_4_4_4);
    if picture
        .tags
        .exif
        .is_some_and(|exif| encoder.add_exif_metadata(&exif).is_err())
    {
        writing.leave_out("EXIF data of over 64 KiB");
    }
    if let Some(profile) = &picture.tags.profile {
        encoder.add_icc_profile(profile)?;
    }
    let color = if picture.channels == 1 {
        ColorType::Luma
    } else {
        ColorType::Rgb
    };
    Ok(encoder.encode(
        picture.array.bytes(),
        picture.width as u16,
        picture.height as u16,
        color,
    )?)
}

impl From<DecodeErrors> for Error {
    fn from(error: DecodeErrors) -> Self {
        Self::damaged(format!(
            "this JPEG is damaged or cut short: {}",
            error.to_string().trim()
        ))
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
