//! The bytes that a transfer covers: a stretch, rows, or slices of rows.

use crate::Result;
use crate::error::fail;

/// Where a region lies in one buffer or host slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pitched {
    /// The position of its first byte.
    pub offset: usize,
    /// The bytes from one row to the next. Ignored when there is one row.
    pub row_pitch: usize,
    /// The bytes from one slice to the next. Ignored when there is one slice.
    pub slice_pitch: usize,
}

impl Pitched {
    /// The place of a region with one slice.
    pub const fn new(offset: usize, row_pitch: usize) -> Self {
        Self {
            offset,
            row_pitch,
            slice_pitch: 0,
        }
    }

    /// The position after the last byte of a region that is not empty.
    fn end(self, [width, rows, slices]: [usize; 3]) -> Option<usize> {
        self.offset
            .checked_add(self.slice_pitch.checked_mul(slices - 1)?)?
            .checked_add(self.row_pitch.checked_mul(rows - 1)?)?
            .checked_add(width)
    }

    /// Checks that a region of `size` here lies within `length` bytes, and not on top of itself.
    pub(crate) fn check(self, size: [usize; 3], length: usize, side: &str) -> Result<()> {
        let [width, rows, slices] = size;
        let Self {
            offset,
            row_pitch,
            slice_pitch,
        } = self;
        let end = if size.contains(&0) {
            Some(offset)
        } else {
            self.end(size)
        };
        if end.is_none_or(|end| end > length) {
            fail!(
                OutOfBounds,
                "{width}×{rows}×{slices} bytes at offset {offset} do not fit in the {length} bytes of the {side}"
            );
        }
        if size.contains(&0) {
            return Ok(());
        }
        if rows > 1 && row_pitch < width {
            fail!(
                OutOfBounds,
                "the {side}'s row pitch, {row_pitch}, is less than a row's {width} bytes"
            );
        }
        let slice = row_pitch * (rows - 1) + width;
        if slices > 1 && slice_pitch < slice {
            fail!(
                OutOfBounds,
                "the {side}'s slice pitch, {slice_pitch}, is less than a slice's {slice} bytes"
            );
        }
        Ok(())
    }
}

/// What a transfer covers, in its source and in its destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// Bytes in a row, rows in a slice, and slices.
    pub size: [usize; 3],
    /// Its place in the source.
    pub from: Pitched,
    /// Its place in the destination.
    pub to: Pitched,
}

impl Region {
    /// One stretch of bytes.
    pub const fn linear(from_offset: usize, to_offset: usize, length: usize) -> Self {
        Self::rows(
            length,
            1,
            Pitched::new(from_offset, length),
            Pitched::new(to_offset, length),
        )
    }

    /// `rows` rows of `width` bytes.
    pub const fn rows(width: usize, rows: usize, from: Pitched, to: Pitched) -> Self {
        Self {
            size: [width, rows, 1],
            from,
            to,
        }
    }

    /// The number of bytes transferred.
    pub fn bytes(&self) -> usize {
        self.size.into_iter().fold(1, usize::saturating_mul)
    }

    /// The same region, when its source and destination start this far into larger ones.
    pub(crate) fn shifted(mut self, from: usize, to: usize) -> Self {
        self.from.offset += from;
        self.to.offset += to;
        self
    }

    /// The region as few regions of one slice each, with rows that touch joined into one.
    pub(crate) fn planes(self) -> impl Iterator<Item = Self> {
        let Self {
            size: [width, rows, slices],
            from,
            to,
        } = self;
        let solid = |side: Pitched| rows == 1 || side.row_pitch == width;
        let (width, rows, slices, from_pitch, to_pitch) = if solid(from) && solid(to) {
            (width * rows, slices, 1, from.slice_pitch, to.slice_pitch)
        } else {
            (width, rows, slices, from.row_pitch, to.row_pitch)
        };
        (0..slices).map(move |slice| {
            let from = Pitched::new(from.offset + slice * from.slice_pitch, from_pitch);
            let to = Pitched::new(to.offset + slice * to.slice_pitch, to_pitch);
            if rows == 1 || (from_pitch == width && to_pitch == width) {
                Self::linear(from.offset, to.offset, width * rows)
            } else {
                Self::rows(width, rows, from, to)
            }
        })
    }

    /// Each unbroken stretch, in rising order: its source offset, destination offset and length.
    pub(crate) fn stretches(self) -> impl Iterator<Item = (usize, usize, usize)> {
        self.planes().flat_map(|Self { size, from, to }| {
            (0..size[1]).map(move |row| {
                (
                    from.offset + row * from.row_pitch,
                    to.offset + row * to.row_pitch,
                    size[0],
                )
            })
        })
    }

    /// Whether some byte is both read and written, if source and destination are the same memory.
    pub(crate) fn overlaps(self) -> bool {
        let mut written = self.stretches().peekable();
        self.stretches().any(|(read, _, length)| {
            while written.next_if(|&(_, to, _)| to + length <= read).is_some() {}
            written.peek().is_some_and(|&(_, to, _)| to < read + length)
        })
    }

    /// Carries out the transfer within host memory.
    ///
    /// # Safety
    /// Both pointers must be valid for their side of the region.
    pub(crate) unsafe fn copy(self, from: *const u8, to: *mut u8) {
        for (from_offset, to_offset, length) in self.stretches() {
            // SAFETY: the stretch is part of the region.
            unsafe { std::ptr::copy(from.add(from_offset), to.add(to_offset), length) };
        }
    }
}
