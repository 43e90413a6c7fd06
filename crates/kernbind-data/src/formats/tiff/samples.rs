//! The samples of some pages, as whole and interleaved bytes that are read a window at a time.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use kernbind_types::Scalar;
use positioned_io::ReadAt;

use super::file::{File, Reader};
use super::lerc;
use super::page::{Chunks, Page};
use crate::formats::guarded;
use crate::limits::{self, Growth};
use crate::number::Endian;
use crate::window::{copy_shared, crop, lengths};
use crate::{Array, Error, Format, Lazy, Result, strided};

/// Pages that are alike.
pub struct Samples {
    pub file: File,
    pub page: Page,
    pub slices: Vec<Chunks>,
    /// What a chunk that a sparse file leaves out is full of.
    pub blank: f64,
}

/// The readers that no thread is using, each with the page that it is on.
type Idle = Mutex<Vec<(Reader, usize)>>;

impl Samples {
    /// Them as `[z, y, x, channels]`. If they are one run of bytes, that goes on for so many `slices`.
    pub fn lazy(self, slices: usize) -> Result<Lazy> {
        let (page, held) = (self.page, self.file.length);
        let axes = [slices, page.height, page.width, page.channels];
        let starts: Option<Vec<u64>> = self.slices.iter().map(|own| own.start(page)).collect();
        if let Some(mut starts) = starts {
            let size = Array::byte_size(page.scalar, &axes[1..])?;
            starts
                .extend(Vec::from_iter((starts.len()..slices).map(|slice| {
                    starts[0].saturating_add(slice as u64 * size as u64)
                })));
            starts
                .iter()
                .try_for_each(|&start| limits::check_stored(size, held.saturating_sub(start)))?;
            limits::check_stored(Array::byte_size(page.scalar, &axes)?, held)?;
            return self.flat(axes, starts);
        }
        let places = || self.slices.iter().flat_map(|own| &own.places);
        places().try_for_each(|&[start, length]| {
            limits::check_stored(length as usize, held.saturating_sub(start))
        })?;
        let is_sparse = places().any(|&[_, length]| length == 0);
        if !is_sparse && self.slices.iter().all(|own| own.compression == 1) {
            limits::check_stored(
                Array::byte_size(page.scalar, &axes)? / 8 * page.bits.min(8),
                held,
            )?;
        }
        // Pages that are cut in different ways are each decoded whole.
        let is_even = self
            .slices
            .iter()
            .all(|own| own.size == self.slices[0].size);
        let [width, height] = if is_even {
            self.slices[0].size
        } else {
            [page.width, page.height]
        };
        let (chunk, idle) = ([1, height, width, page.channels], Idle::default());
        let decode =
            move |ranges: &[Range<usize>]| guarded(Format::Tiff, || self.decode(ranges, &idle));
        let chunked = Lazy::chunked(page.scalar, &axes, &chunk, decode)?;
        let chunk = chunked.axes().1.to_vec();
        Growth::PICTURE.check_array(page.scalar, &chunk, held)?;
        Lazy::new(page.scalar, &axes, &chunk, move |ranges, cache| {
            Growth::PICTURE.check_array(page.scalar, &lengths(ranges), held)?;
            chunked.read(ranges, cache)
        })
    }

    fn endian(&self) -> Endian {
        if self.file.is_big_endian() {
            Endian::Big
        } else {
            Endian::Little
        }
    }

    fn flat(self, axes: [usize; 4], starts: Vec<u64>) -> Result<Lazy> {
        let (scalar, endian, medium) = (self.page.scalar, self.endian(), self.file.medium);
        Lazy::new(scalar, &axes, &[1; 4], move |ranges, _| {
            let mut array = Array::zeroed(scalar, &lengths(ranges))?;
            let size = Array::byte_size(scalar, &lengths(&ranges[1..]))?.max(1);
            for (bytes, &start) in array
                .bytes_mut()?
                .chunks_mut(size)
                .zip(&starts[ranges[0].clone()])
            {
                medium.read_box(start, (&axes[1..], scalar.size()), &ranges[1..], bytes)?;
            }
            array.reorder(endian)?;
            Ok(array)
        })
    }

    /// The samples within `ranges`, which are of whole chunks of one page.
    fn decode(&self, ranges: &[Range<usize>], idle: &Idle) -> Result<Array> {
        let (page, chunks) = (self.page, &self.slices[ranges[0].start]);
        let (rows, columns, [width, height]) = (&ranges[1], &ranges[2], chunks.size);
        let planes = |x: usize, y: usize| {
            let size = [width.min(page.width - x), height.min(page.height - y)];
            let read = |plane| self.chunk(chunks, chunks.number(page, plane, [x, y]), size, idle);
            let mut planes = (0..chunks.planes).map(read).collect::<Result<Vec<_>>>()?;
            let cells = if planes.len() == 1 {
                planes.remove(0)
            } else {
                strided::interleave(&Vec::from_iter(&planes))?
            };
            Ok::<_, Error>(([y..y + size[1], x..x + size[0]], cells))
        };
        if rows.len() <= height && columns.len() <= width {
            return Ok(planes(columns.start, rows.start)?.1);
        }
        let mut array = Array::zeroed(page.scalar, &lengths(ranges))?;
        for y in rows.clone().step_by(height) {
            for x in columns.clone().step_by(width) {
                let ((own, cells), cell) = (planes(x, y)?, page.channels * page.scalar.size());
                copy_shared(
                    (&own, cells.bytes()),
                    (&ranges[1..3], array.bytes_mut()?),
                    cell,
                );
            }
        }
        Ok(array)
    }

    /// Chunk number `number`, of which `width` by `height` pixels are within the page.
    fn chunk(
        &self,
        chunks: &Chunks,
        number: usize,
        [width, height]: [usize; 2],
        idle: &Idle,
    ) -> Result<Array> {
        let (page, [start, length]) = (self.page, chunks.places[number]);
        let channels = page.channels / chunks.planes;
        if length == 0 {
            let blank = Array::zeroed(page.scalar, &[height, width, channels])?;
            return blank.map(page.scalar, |_, values| values.fill(self.blank));
        } else if chunks.compression == lerc::COMPRESSION {
            let mut packed = vec![0; length as usize];
            self.file.medium.read_exact_at(start, &mut packed)?;
            let cells = lerc::decode(
                &packed,
                page.scalar,
                [chunks.size[0], chunks.size[1], channels],
            )?;
            return match cells.shape() {
                &[rows, columns, _] if rows >= height && columns >= width => {
                    crop(&cells, &[rows, columns], &[0..height, 0..width])
                }
                _ => Err(Error::damaged("a LERC block is smaller than its tile")),
            };
        }
        let idle = || idle.lock().unwrap_or_else(PoisonError::into_inner);
        let known = idle().pop();
        let (mut reader, on) =
            known.map_or_else(|| self.file.reader().map(|reader| (reader, 0)), Ok)?;
        if on != chunks.page {
            reader.seek_to_image(chunks.page)?;
        }
        // In every tiled plane but the first, the crate takes the rows below the picture too.
        let rows = (reader.chunk_data_dimensions(number as u32).1 as usize).max(height);
        let row = (width * channels * page.bits).div_ceil(8);
        Growth::PICTURE.check_array(Scalar::U8, &[rows, row], self.file.length)?;
        let mut stored = Array::zeroed(Scalar::U8, &[rows, row])?;
        reader.read_chunk_bytes(number as u32, stored.bytes_mut()?)?;
        idle().push((reader, chunks.page));
        let stored = crop(&stored, &[rows, row], &[0..height, 0..row])?.into_bytes();
        if page.bits >= 8 {
            return Array::new(page.scalar, &[height, width, channels], stored);
        }
        let bits = page.bits;
        let samples = stored.chunks(row).flat_map(|row| {
            (0..width * channels).map(move |x| row[x * bits / 8] << (x * bits % 8) >> (8 - bits))
        });
        Array::vector(samples.collect())
    }
}
