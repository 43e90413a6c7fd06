//! What the formats share that can be written a window at a time.

use std::io::SeekFrom;

use kernbind_types::Scalar;

use super::{npy, nrrd, tiff};
use crate::depth::Conversion;
use crate::number::Endian;
use crate::window::runs;
use crate::write::Output;
use crate::writing::Writing;
use crate::{Array, Field, Format, Grid, Result, Window, picture};

/// All that a file's header says.
#[derive(Clone, Copy)]
pub(crate) struct Layout<'a> {
    /// Its numbers need not be there.
    pub field: &'a Field,
    /// The cells that windows are of.
    pub grid: Grid,
    /// The size of all windows but those that end with the grid. They start at multiples of it.
    pub block: [usize; 3],
    pub conversion: Conversion,
}

/// The part of a file that follows its header.
pub(crate) trait Windows: Send {
    /// Writes the cells of `window`, as they are to be stored. `valid` says which have data.
    fn put(
        &mut self,
        output: &mut dyn Output,
        window: Window,
        cells: Array,
        valid: Option<&Array>,
    ) -> Result<()>;

    fn compresses(&self) -> bool {
        false
    }

    fn finish(self: Box<Self>, _output: &mut dyn Output) -> Result<()> {
        Ok(())
    }
}

/// Cells in C order.
pub(super) struct Flat {
    pub start: u64,
    pub size: [usize; 3],
    pub endian: Endian,
}

impl Windows for Flat {
    fn put(
        &mut self,
        output: &mut dyn Output,
        window: Window,
        mut cells: Array,
        _: Option<&Array>,
    ) -> Result<()> {
        cells.reorder(self.endian)?;
        let ([x, y, z], mut rest) = (self.size, &cells.bytes()[..]);
        let cell = rest.len() / window.size.iter().product::<usize>().max(1);
        for run in runs(&[z, y, x], &window.ranges(), cell) {
            let (own, later) = rest.split_at(run.len());
            output.seek(SeekFrom::Start(self.start + run.start as u64))?;
            output.write_all(own)?;
            rest = later;
        }
        Ok(())
    }
}

/// The most cells, up to `most` and a multiple of `unit`, that a chunk can have along `axis` without crossing a block.
pub(super) fn chunk_side(layout: Layout, axis: usize, unit: usize, most: usize) -> usize {
    let (side, block) = (layout.grid.size[axis], layout.block[axis]);
    let mut sides = (1..=most.min(block) / unit).rev().map(|units| units * unit);
    match block >= side {
        true => side.min(most).max(1).next_multiple_of(unit),
        false => sides
            .find(|&own| block.is_multiple_of(own))
            .unwrap_or(block),
    }
}

/// Whether `field`, taken to hold `grid`, can be written so in `format`.
pub(crate) fn takes_windows(format: Format, field: &Field, grid: Grid) -> bool {
    match format {
        Format::Npy | Format::Zarr => true,
        Format::Tiff => picture::grid_of(field, true).is_ok_and(|own| own == grid),
        Format::Nrrd => nrrd::is_flat(field),
        _ => false,
    }
}

/// The types of number that such a `format` has.
pub(crate) fn window_types(format: Format) -> Vec<Scalar> {
    match format {
        Format::Nrrd => nrrd::types().into(),
        _ => Scalar::ALL.into(),
    }
}

/// Writes the header of such a file.
pub(crate) fn begin(
    output: &mut dyn Output,
    layout: Layout,
    writing: &mut Writing,
) -> Result<Box<dyn Windows>> {
    match writing.format {
        Format::Tiff => return Ok(Box::new(tiff::Pages::begin(output, layout, writing)?)),
        Format::Nrrd => nrrd::write_header(output, layout.field, layout.conversion.scalar)?,
        _ => npy::write_header(output, layout.field.layout()?.1, layout.conversion)?,
    }
    Ok(Box::new(Flat {
        start: output.stream_position()?,
        size: layout.grid.size,
        endian: Endian::Little,
    }))
}
