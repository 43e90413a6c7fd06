//! PNG, through the `png` crate.

use std::io::Write;

use kernbind_types::Scalar;
use png::{BitDepth, ColorType};

use crate::number::Endian;
use crate::picture::{self, Picture, Tags};
use crate::read::Input;
use crate::write::Writing;
use crate::{Array, Document, Error, Format, Grid, Result, limits};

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
    let tags = Tags {
        profile: reader.info().icc_profile.as_deref().map(<[u8]>::to_vec),
    };
    Ok(Document::new([picture::field(
        Format::Png,
        grid,
        array,
        tags,
    )?]))
}

pub fn write(output: &mut dyn Write, document: &Document, writing: &mut Writing) -> Result<()> {
    let picture = Picture::of(document, &[Scalar::U8, Scalar::U16], writing)?;
    let array = &picture.stored.array;
    let mut info = png::Info::with_size(picture.grid.size[0] as u32, picture.grid.size[1] as u32);
    info.color_type = match picture.grid.channels {
        1 => ColorType::Grayscale,
        2 => ColorType::GrayscaleAlpha,
        3 => ColorType::Rgb,
        _ => ColorType::Rgba,
    };
    info.bit_depth = if array.scalar() == Scalar::U16 {
        BitDepth::Sixteen
    } else {
        BitDepth::Eight
    };
    info.icc_profile = picture.tags.profile.as_deref().map(Into::into);
    let mut encoder = png::Encoder::with_info(output, info)?;
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    let mut stream = writer.stream_writer_with_size(1 << 18)?;
    array.write_to(&mut stream, Endian::Big)?;
    stream.finish()?;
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
