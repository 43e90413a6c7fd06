//! Small pictures of a video's frames, side by side.

use kernbind_data::{Document, Error, Field, Result, grid_of};

use crate::canvas::Canvas;
use crate::{SIDE, nothing, preview_sized, sheet};

/// The pictures that a sheet aims for. It has fewer than twice as many.
const PICTURES: u64 = 12;
/// The length of the longer side of each, before they are fitted to the sheet.
const PICTURE_SIDE: usize = 640;

/// Collects evenly spaced frames, however many frames there turn out to be.
pub struct ContactSheet {
    pictures: Vec<Field>,
    /// Every so many frames are drawn.
    stride: u64,
    seen: u64,
}

impl ContactSheet {
    /// An empty sheet, for about so many frames.
    pub fn new(expected_frames: Option<u64>) -> Self {
        Self {
            pictures: Vec::new(),
            stride: expected_frames.unwrap_or(1).div_ceil(PICTURES).max(1),
            seen: 0,
        }
    }

    /// Counts a frame, and asks for it if it belongs on the sheet.
    pub fn add<E: From<Error>>(
        &mut self,
        frame: impl FnOnce() -> Result<Document, E>,
    ) -> Result<(), E> {
        if self.seen.is_multiple_of(self.stride) {
            self.pictures.push(preview_sized(&frame()?, PICTURE_SIDE)?);
        }
        if self.pictures.len() as u64 == 2 * PICTURES {
            self.pictures = self.pictures.drain(..).step_by(2).collect();
            self.stride *= 2;
        }
        self.seen += 1;
        Ok(())
    }

    /// The sheet.
    pub fn draw(&self) -> Result<Field> {
        contact_sheet(&self.pictures)
    }
}

/// An 8-bit RGB picture of `frames` in rows, each at the shape of the first.
pub fn contact_sheet(frames: &[Field]) -> Result<Field> {
    let grids = frames
        .iter()
        .map(|frame| grid_of(frame, true))
        .collect::<Result<Vec<_>>>()?;
    if grids.is_empty() || grids.iter().any(|grid| grid.cells() * grid.channels == 0) {
        return Err(nothing());
    }
    let [width, height, _] = grids[0].size;
    sheet::arrange(frames.len(), [width, height], SIDE, |index, size| {
        Canvas::of_picture(&frames[index], grids[index], size)
    })?
    .into_field()
}
