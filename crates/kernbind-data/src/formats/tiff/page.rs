//! One page of a TIFF: its layout, and its samples as whole, interleaved bytes.

use kernbind_types::Scalar;
use tiff::ColorType;
use tiff::tags::{SampleFormat, Tag};

use super::{Reader, sample_format};
use crate::limits::Growth;
use crate::{Array, Error, Result, strided};

#[derive(Clone, Copy, PartialEq)]
pub struct Page {
    pub width: usize,
    pub height: usize,
    pub channels: usize,
    pub bits: usize,
    pub scalar: Scalar,
}

impl Page {
    pub fn of(reader: &mut Reader, file_bytes: u64) -> Result<Self> {
        let (width, height) = reader.dimensions()?;
        let color = reader.colortype()?;
        let bits = usize::from(color.bit_depth());
        let channels = usize::from(color.num_samples());
        if matches!(
            color,
            ColorType::CMYK(_) | ColorType::CMYKA(_) | ColorType::Lab(_)
        ) {
            return Err(Error::unsupported(
                "CMYK and Lab colours are not supported; save the picture as RGB",
            ));
        }
        if reader.find_tag_unsigned(Tag::FillOrder)? == Some(2_u16) {
            return Err(Error::unsupported(
                "bits in reverse order are not supported; rewrite this TIFF with `tiffcp -f msb2lsb`",
            ));
        }
        for tag in [Tag::StripByteCounts, Tag::TileByteCounts] {
            if reader
                .find_tag_unsigned_vec::<u64>(tag)?
                .is_some_and(|sizes| sizes.contains(&0))
            {
                return Err(Error::unsupported(
                    "sparse TIFFs are not supported; rewrite this one with gdal_translate",
                ));
            }
        }
        let format = reader.image_buffer_layout()?.sample_format;
        let matches = |scalar: &Scalar| {
            let size = if matches!(bits, 1 | 2 | 4) && format == SampleFormat::Uint {
                8
            } else {
                bits
            };
            scalar.size() * 8 == size && sample_format(*scalar) == format
        };
        let scalar = Scalar::ALL.into_iter().find(matches).ok_or_else(|| {
            Error::unsupported(format!(
                "{bits}-bit samples of this kind are not supported; save them with 8, 16 or 32 bits"
            ))
        })?;
        // A tile may overhang the picture, and the crate makes room for whole rows of it.
        let tile_width = reader.chunk_dimensions().0 as usize;
        Growth::PICTURE.check_array(scalar, &[tile_width, channels], file_bytes)?;
        Ok(Self {
            width: width as usize,
            height: height as usize,
            channels,
            bits,
            scalar,
        })
    }

    /// Reads the current page as interleaved samples of whole bytes.
    pub fn read(self, reader: &mut Reader, bytes: &mut [u8]) -> Result<()> {
        let layout = reader.image_buffer_layout()?;
        if layout.planes == 1 && self.bits >= 8 {
            return Ok(reader.read_image_bytes(bytes)?);
        }
        if self.bits >= 8 {
            return self.read_planes(reader, bytes);
        }
        if layout.planes > 1 {
            return Err(Error::unsupported(
                "separate planes of fewer than 8 bits are not supported; save them with 8",
            ));
        }
        let mut stored = Array::zeroed(Scalar::U8, &[layout.complete_len])?;
        reader.read_image_bytes(stored.bytes_mut()?)?;
        let row_samples = self.width * self.channels;
        let samples = stored
            .bytes()
            .chunks((row_samples * self.bits).div_ceil(8))
            .flat_map(|row| {
                (0..row_samples)
                    .map(|x| x * self.bits)
                    .map(|bit| row[bit / 8] << (bit % 8) >> (8 - self.bits))
            });
        bytes
            .iter_mut()
            .zip(samples)
            .for_each(|(to, from)| *to = from);
        Ok(())
    }

    /// Goes chunk by chunk, since the crate overruns every tiled plane but the first.
    fn read_planes(self, reader: &mut Reader, bytes: &mut [u8]) -> Result<()> {
        let (size, (width, height)) = (self.scalar.size(), reader.chunk_dimensions());
        let (width, height) = (width as usize, height as usize);
        let across = self.width.div_ceil(width);
        let each_plane = across * self.height.div_ceil(height);
        for chunk in 0..each_plane * self.channels {
            let (left, top) = (chunk % across * width, chunk % each_plane / across * height);
            let mut stored = reader.read_chunk(chunk as u32)?;
            let stored = stored.as_buffer(0);
            let rows = stored
                .as_bytes()
                .chunks(width.min(self.width - left) * size);
            for (y, row) in (top..self.height).zip(rows.take(height)) {
                let first = (y * self.width + left) * self.channels + chunk / each_plane;
                strided::copy(
                    size,
                    row,
                    size,
                    &mut bytes[first * size..],
                    self.channels * size,
                );
            }
        }
        Ok(())
    }
}
