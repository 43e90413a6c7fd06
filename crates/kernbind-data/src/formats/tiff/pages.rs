//! Writing a TIFF's samples a window at a time, and then its directories.
//!
//! Plain samples are one run of strips, as ImageJ needs. Compressed ones are in strips too, or in tiles if the windows
//! are narrower than the picture. The `tiff` crate can write neither out of order.

use std::collections::BTreeMap;
use std::io::{SeekFrom, Write};

use flate2::Compression;
use flate2::write::ZlibEncoder;
use kernbind_types::Scalar;
use tiff::tags::{Tag, Type};

use super::write::update_tags;
use super::{DESCRIPTION, INVERTED, MASK, Tags, color, sample_format};
use crate::formats::windows::{Flat, chunk_side};
use crate::formats::{Layout, Windows};
use crate::number::Endian;
use crate::window::{copy_shared, indices};
use crate::write::Output;
use crate::writing::Writing;
use crate::{Array, Error, Grid, Result, Window, limits, parallel};

const STRIP_BYTES: usize = 1 << 18;
const TILE_SIDE: usize = 512;
/// From this size on, 32-bit offsets might not reach the end of the file.
const BIG_BYTES: u64 = 0xf000_0000;
/// Room for either kind of header.
const HEADER_BYTES: u64 = 16;
const DEFLATE: u16 = 8;

pub struct Pages {
    tags: Tags,
    samples: Layer,
    mask: Option<Layer>,
    is_big: bool,
    /// Where the file ends so far.
    end: u64,
}

/// The picture's samples, or its mask's.
struct Layer {
    grid: Grid,
    scalar: Scalar,
    is_mask: bool,
    is_packed: bool,
    is_tiled: bool,
    /// The width and height of a strip or tile.
    chunk: [usize; 2],
    /// The start and length of each, page after page.
    places: Vec<[u64; 2]>,
}

impl Pages {
    pub fn begin(output: &mut dyn Output, layout: Layout, writing: &mut Writing) -> Result<Self> {
        let (grid, scalar) = (layout.grid, layout.conversion.scalar);
        if grid.cells() * grid.channels == 0 {
            let label = layout.field.label();
            return Err(Error::mismatch(format!(
                "{label} is empty, which TIFF cannot be; use .npy"
            )));
        }
        limits::check_count(grid.channels, u16::MAX.into(), "channels")?;
        limits::check_count(
            grid.size[0].max(grid.size[1]),
            limits::ELEMENTS,
            "pixels along one side",
        )?;
        let (tags, bytes) = (
            update_tags(layout, writing),
            Array::byte_size(scalar, &grid.shape())? as u64,
        );
        let mask = Layout {
            grid: Grid {
                channels: 1,
                ..grid
            },
            ..layout
        };
        let mask = (tags.has_mask && grid.size[2] == 1).then(|| Layer {
            is_mask: true,
            ..Layer::new(mask, Scalar::U8, true)
        });
        let samples = Layer::new(layout, scalar, tags.compressed);
        let of_pages = grid.size[2]
            * (512
                + tags
                    .kept
                    .values()
                    .map(|own| own.1.len().min(4096))
                    .sum::<usize>());
        let of_mask = mask.as_ref().map_or(0, |_| grid.cells() / 7);
        output.write_all(&[0; HEADER_BYTES as usize])?;
        Ok(Self {
            is_big: bytes + (of_pages + of_mask) as u64 >= BIG_BYTES,
            end: HEADER_BYTES + if tags.compressed { 0 } else { bytes },
            tags,
            samples,
            mask,
        })
    }

    /// An offset or a count, as wide as this kind of file has them.
    fn offset(&self, value: u64) -> Result<Vec<u8>> {
        match u32::try_from(value) {
            _ if self.is_big => Ok(value.to_ne_bytes().into()),
            Ok(value) => Ok(value.to_ne_bytes().into()),
            Err(_) => Err(Error::too_large(
                "it has grown beyond 4 GiB as it was compressed; save it as .npy",
            )),
        }
    }

    /// The tags that say how page number `page` of `layer` is stored.
    fn layout_tags(&self, layer: &Layer, page: usize) -> Result<BTreeMap<u16, (Type, Vec<u8>)>> {
        let shorts = |value: u16, count: usize| (Type::SHORT, value.to_ne_bytes().repeat(count));
        let long = |value: usize| (Type::LONG, (value as u32).to_ne_bytes().into());
        let ([width, height, depth], channels) = (layer.grid.size, layer.grid.channels);
        let places = layer
            .places
            .chunks(layer.places.len() / depth)
            .nth(page)
            .unwrap_or_default();
        let [starts, lengths] = [0, 1].map(|part| {
            let all: Result<Vec<_>> = places
                .iter()
                .map(|place| self.offset(place[part]))
                .collect();
            all.map(|all| {
                (
                    if self.is_big { Type::LONG8 } else { Type::LONG },
                    all.concat(),
                )
            })
        });
        let bits = if layer.is_mask {
            1
        } else {
            8 * layer.scalar.size() as u16
        };
        let mut tags = vec![
            (Tag::ImageWidth, long(width)),
            (Tag::ImageLength, long(height)),
            (Tag::SamplesPerPixel, shorts(channels as u16, 1)),
            (Tag::BitsPerSample, shorts(bits, channels)),
            (
                Tag::SampleFormat,
                shorts(sample_format(layer.scalar).to_u16(), channels),
            ),
            (
                Tag::PhotometricInterpretation,
                shorts(
                    if layer.is_mask {
                        MASK
                    } else {
                        self.tags.photometric
                    },
                    1,
                ),
            ),
            (Tag::PlanarConfiguration, shorts(1, 1)),
            (
                Tag::Compression,
                shorts(if layer.is_packed { DEFLATE } else { 1 }, 1),
            ),
        ];
        tags.extend(
            layer
                .is_mask
                .then(|| (Tag::NewSubfileType, long(MASK.into()))),
        );
        tags.extend(
            layer
                .is_tiled
                .then(|| (Tag::TileWidth, long(layer.chunk[0]))),
        );
        let names = match layer.is_tiled {
            true => [Tag::TileLength, Tag::TileOffsets, Tag::TileByteCounts],
            false => [Tag::RowsPerStrip, Tag::StripOffsets, Tag::StripByteCounts],
        };
        tags.extend(
            names
                .into_iter()
                .zip([long(layer.chunk[1]), starts?, lengths?]),
        );
        Ok(tags
            .into_iter()
            .map(|(tag, value)| (tag.to_u16(), value))
            .collect())
    }

    /// The bytes of a directory of `tags` that starts at `start`, with its long values behind it. The next follows those.
    fn directory(
        &self,
        tags: &BTreeMap<u16, (Type, Vec<u8>)>,
        start: u64,
        is_last: bool,
    ) -> Result<Vec<u8>> {
        let width = self.offset(0)?.len();
        let mut entries = match self.is_big {
            true => self.offset(tags.len() as u64)?,
            false => (tags.len() as u16).to_ne_bytes().into(),
        };
        let (behind, mut values) = (
            start + (entries.len() + tags.len() * (4 + 2 * width) + width) as u64,
            Vec::new(),
        );
        for (tag, (kind, bytes)) in tags {
            entries.extend([*tag, kind.to_u16()].map(u16::to_ne_bytes).as_flattened());
            entries.extend(self.offset((bytes.len() / type_size(*kind)) as u64)?);
            if bytes.len() <= width {
                entries.extend(bytes.iter().chain(&[0; 8]).take(width));
            } else {
                entries.extend(self.offset(behind + values.len() as u64)?);
                values.extend(bytes);
                values.resize(values.len().next_multiple_of(2), 0);
            }
        }
        entries.extend(self.offset(if is_last {
            0
        } else {
            behind + values.len() as u64
        })?);
        Ok([entries, values].concat())
    }
}

fn type_size(kind: Type) -> usize {
    match kind {
        Type::SHORT | Type::SSHORT => 2,
        Type::LONG | Type::SLONG | Type::FLOAT | Type::IFD => 4,
        Type::BYTE | Type::SBYTE | Type::ASCII | Type::UNDEFINED => 1,
        _ => 8,
    }
}

impl Windows for Pages {
    fn compresses(&self) -> bool {
        self.tags.compressed
    }

    fn put(
        &mut self,
        output: &mut dyn Output,
        window: Window,
        mut cells: Array,
        valid: Option<&Array>,
    ) -> Result<()> {
        if self.tags.photometric == INVERTED && self.tags.inverted {
            cells = color::invert(cells, self.samples.grid.channels)?;
        }
        if let Some((mask, valid)) = self.mask.as_mut().zip(valid) {
            mask.append(output, &mut self.end, window, valid)?;
        }
        let mut flat = Flat {
            start: HEADER_BYTES,
            size: self.samples.grid.size,
            endian: Endian::NATIVE,
        };
        match self.samples.is_packed {
            true => self.samples.append(output, &mut self.end, window, &cells),
            false => flat.put(output, window, cells, None),
        }
    }

    fn finish(self: Box<Self>, output: &mut dyn Output) -> Result<()> {
        let (first, depth) = (self.end.next_multiple_of(2), self.samples.grid.size[2]);
        let slices = (0..depth).map(|page| (&self.samples, page));
        let pages = Vec::from_iter(slices.chain(self.mask.iter().map(|mask| (mask, 0))));
        let mut start = output.seek(SeekFrom::Start(first))?;
        for (number, &(layer, page)) in pages.iter().enumerate() {
            let mut tags = self.layout_tags(layer, page)?;
            let kept = self
                .tags
                .kept
                .iter()
                .filter(|(tag, _)| !layer.is_mask && (page == 0 || **tag != DESCRIPTION));
            tags.extend(kept.map(|(tag, value)| (*tag, value.clone())));
            let directory = self.directory(&tags, start, number + 1 == pages.len())?;
            output.write_all(&directory)?;
            start += directory.len() as u64;
        }
        let order = if Endian::NATIVE == Endian::Big {
            *b"MM"
        } else {
            *b"II"
        };
        let version: &[u16] = if self.is_big { &[43, 8, 0] } else { &[42] };
        output.rewind()?;
        Ok(output.write_all(
            &[
                &order[..],
                bytemuck::cast_slice(version),
                &self.offset(first)?,
            ]
            .concat(),
        )?)
    }
}

impl Layer {
    fn new(layout: Layout, scalar: Scalar, is_packed: bool) -> Self {
        let (grid, [width, height, depth]) = (layout.grid, layout.grid.size);
        let (row, is_tiled) = (
            width * grid.channels * scalar.size(),
            is_packed && layout.block[0] < width,
        );
        let rows = (STRIP_BYTES / row).clamp(1, height);
        let chunk = match (is_packed, is_tiled) {
            (_, true) => [0, 1].map(|axis| chunk_side(layout, axis, 16, TILE_SIDE)),
            (true, _) => [width, chunk_side(layout, 1, 1, rows)],
            _ => [width, rows],
        };
        let chunks = indices(&[
            0..depth,
            0..height.div_ceil(chunk[1]),
            0..width.div_ceil(chunk[0]),
        ]);
        // Those that are packed get their places as they come.
        let place = |index: Vec<usize>| {
            let top = index[1] * chunk[1];
            [
                HEADER_BYTES + ((index[0] * height + top) * row) as u64,
                (chunk[1].min(height - top) * row) as u64,
            ]
        };
        Self {
            grid,
            scalar,
            is_mask: false,
            is_packed,
            is_tiled,
            chunk,
            places: chunks.map(place).collect(),
        }
    }

    /// Packs the chunks of `window` on all cores, and adds them at the file's `end`.
    fn append(
        &mut self,
        output: &mut dyn Output,
        end: &mut u64,
        window: Window,
        cells: &Array,
    ) -> Result<()> {
        let ([width, height, _], [across, down]) = (self.grid.size, self.chunk);
        let (held, cell) = (window.ranges(), self.grid.channels * self.scalar.size());
        let [slices, rows, columns] = held.clone();
        let touched = [
            slices,
            rows.start / down..rows.end.div_ceil(down),
            columns.start / across..columns.end.div_ceil(across),
        ];
        let pack = |index: Vec<usize>| {
            let [z, top, left] = [index[0], index[1] * down, index[2] * across];
            let rows = if self.is_tiled {
                down
            } else {
                down.min(height - top)
            };
            let mut bytes = vec![0; rows * across * cell];
            copy_shared(
                (&held, cells.bytes()),
                (
                    &[z..z + 1, top..top + rows, left..left + across],
                    &mut bytes,
                ),
                cell,
            );
            if self.is_mask {
                let bits = |flags: &[u8]| {
                    (0..8).fold(0, |byte, bit| {
                        byte << 1 | u8::from(flags.get(bit).is_some_and(|&flag| flag != 0))
                    })
                };
                bytes = bytes
                    .chunks(across)
                    .flat_map(|row| row.chunks(8).map(bits))
                    .collect();
            }
            let mut packer = ZlibEncoder::new(Vec::new(), Compression::fast());
            packer.write_all(&bytes)?;
            let number = (z * height.div_ceil(down) + index[1]) * width.div_ceil(across) + index[2];
            Ok::<_, Error>((number, packer.finish()?))
        };
        output.seek(SeekFrom::Start(*end))?;
        for chunk in parallel::map(indices(&touched), pack) {
            let (number, packed) = chunk?;
            output.write_all(&packed)?;
            self.places[number] = [*end, packed.len() as u64];
            *end += packed.len() as u64;
        }
        Ok(())
    }
}
