//! One page of a TIFF: how its samples are laid out, and where.

use kernbind_types::Scalar;
use tiff::ColorType;
use tiff::decoder::ChunkType;
use tiff::tags::{SampleFormat, Tag};

use super::file::Reader;
use super::sample_format;
use crate::limits::Growth;
use crate::{Error, Result};

/// What pages must have in common to be slices of one volume.
#[derive(Clone, Copy, PartialEq)]
pub struct Page {
    pub width: usize,
    pub height: usize,
    pub channels: usize,
    pub bits: usize,
    pub scalar: Scalar,
}

/// How a page is cut into strips or tiles, and where those lie.
pub struct Chunks {
    /// The page's number in the file.
    pub page: usize,
    /// Their width and height.
    pub size: [usize; 2],
    /// How many there are for each place: one, or one for each channel.
    pub planes: usize,
    pub compression: u16,
    /// The start and length of each.
    pub places: Vec<[u64; 2]>,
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

    /// The bytes in a row.
    pub fn row_bytes(self) -> usize {
        (self.width * self.channels * self.bits).div_ceil(8)
    }
}

impl Chunks {
    /// Those of `layout`, which is page number `page` and the one that `reader` is on.
    pub fn of(reader: &mut Reader, layout: Page, page: usize) -> Result<Self> {
        let (width, height) = reader.chunk_dimensions();
        let tags = match reader.get_chunk_type() {
            ChunkType::Strip => [Tag::StripOffsets, Tag::StripByteCounts],
            ChunkType::Tile => [Tag::TileOffsets, Tag::TileByteCounts],
        };
        let [starts, lengths] = tags.map(|tag| reader.get_tag_u64_vec(tag));
        let is_planar = reader.find_tag_unsigned(Tag::PlanarConfiguration)? == Some(2_u16);
        let chunks = Self {
            page,
            size: [width, height].map(|side| side.max(1) as usize),
            planes: if is_planar { layout.channels } else { 1 },
            compression: reader.find_tag_unsigned(Tag::Compression)?.unwrap_or(1),
            places: starts?
                .into_iter()
                .zip(lengths?)
                .map(<[u64; 2]>::from)
                .collect(),
        };
        if chunks.planes > 1 && layout.bits < 8 {
            return Err(Error::unsupported(
                "separate planes of fewer than 8 bits are not supported; save them with 8",
            ));
        } else if chunks.places.len() < chunks.number(layout, chunks.planes, [0; 2]) {
            return Err(Error::damaged(
                "this is not a valid TIFF: it has too few strips or tiles for its size",
            ));
        }
        Ok(chunks)
    }

    /// The number of the one of `plane` that has pixel (`x`, `y`).
    pub fn number(&self, page: Page, plane: usize, [x, y]: [usize; 2]) -> usize {
        let [across, down] = [
            page.width.div_ceil(self.size[0]),
            page.height.div_ceil(self.size[1]),
        ];
        (plane * down + y / self.size[1]) * across + x / self.size[0]
    }

    /// Where the page's samples start, if they are one run of whole bytes in C order.
    pub fn start(&self, page: Page) -> Option<u64> {
        let (first, step) = (
            self.places.first()?[0],
            (self.size[1] * page.row_bytes()) as u64,
        );
        let mut places = self.places.iter().zip(0..);
        let is_plain =
            (self.compression, self.planes, self.size[0]) == (1, 1, page.width) && page.bits >= 8;
        let is_run = places.all(|(&[start, length], number)| {
            length > 0 && start.checked_sub(first) == step.checked_mul(number)
        });
        (is_plain && is_run).then_some(first)
    }
}
