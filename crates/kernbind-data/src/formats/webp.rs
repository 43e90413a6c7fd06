//! WebP, through `image-webp`. It is written without loss.

use std::io::Write;

use image_webp::{ColorType, DecodingError, EncodingError, WebPDecoder, WebPEncoder};
use kernbind_types::Scalar;

use crate::picture::{self, Picture, Room, Tags};
use crate::read::Input;
use crate::writing::Writing;
use crate::{Document, Error, Format, Grid, Result};

const ROOM: Room = Room {
    types: &[Scalar::U8],
    channels: 4,
    side: 16_383,
};

pub fn read(input: &mut dyn Input) -> Result<Document> {
    let length = input.remaining()?;
    let mut decoder = WebPDecoder::new(input)?;
    decoder.set_memory_limit(length as usize);
    let profile = decoder.icc_profile()?;
    let exif = decoder
        .exif_metadata()?
        .map(|exif| exif.strip_prefix(b"Exif\0\0").unwrap_or(&exif).to_vec());
    decoder.set_memory_limit(usize::MAX);

    let (width, height) = decoder.dimensions();
    let grid = Grid::flat(
        width as usize,
        height as usize,
        3 + usize::from(decoder.has_alpha()),
    );
    let mut array = picture::allocate(Scalar::U8, grid, length)?;
    decoder.read_image(array.bytes_mut()?)?;
    let tags = Tags {
        profile,
        exif,
        ..Tags::default()
    };
    let mut document = Document::new([picture::field(Format::WebP, grid, array, tags)?]);
    document.is_animation = decoder.num_frames() > 1;
    Ok(document)
}

pub fn write(output: &mut dyn Write, document: &Document, writing: &mut Writing) -> Result<()> {
    let picture = Picture::of(document, &ROOM, writing)?;
    let mut encoder = WebPEncoder::new(output);
    encoder.set_icc_profile(picture.tags.profile.unwrap_or_default());
    encoder.set_exif_metadata(picture.tags.exif.unwrap_or_default());
    let color = [
        ColorType::L8,
        ColorType::La8,
        ColorType::Rgb8,
        ColorType::Rgba8,
    ][picture.channels - 1];
    encoder
        .encode(
            picture.array.bytes(),
            picture.width as u32,
            picture.height as u32,
            color,
        )
        .map_err(|error| match error {
            EncodingError::IoError(error) => error.into(),
            error => Error::mismatch(format!("cannot write this as WebP: {error}")),
        })
}

impl From<DecodingError> for Error {
    fn from(error: DecodingError) -> Self {
        match error {
            DecodingError::IoError(error) => error.into(),
            error => Self::damaged(format!("this is not a valid WebP: {error}")),
        }
    }
}
