//! A logo that is a still PNG, JPEG or WebP. It is read like any other picture, with no FFmpeg.

use std::path::Path;

use kernbind_data::{Format, ReadOptions};
use kernbind_types::Scalar;

use super::resample::Raster;
use crate::{Error, Result};

/// The picture at `path`, or none if only FFmpeg can read it whole.
pub fn read(path: &Path) -> Result<Option<Raster>> {
    let is_ours = |format: &Format| matches!(format, Format::Png | Format::Jpeg | Format::WebP);
    // A pipe could not be read again.
    if !path.is_file() || !Format::from_path(path).is_ok_and(|named| is_ours(&named)) {
        return Ok(None);
    }
    let bytes = std::fs::read(path).map_err(|error| Error::failed(error.to_string()))?;
    let Some(format) = Format::from_signature(&bytes).filter(is_ours) else {
        return Ok(None);
    };
    let document = kernbind_data::read_bytes(&bytes, format, &ReadOptions::default())?;
    if document.is_animation {
        return Ok(None);
    }
    for warning in &document.warnings {
        log::warn!("{}: {warning}", path.display());
    }
    let picture = &document.fields[0];
    let grid = kernbind_data::grid_of(picture, true)?;
    let numbers = picture.numbers_as(Scalar::F32)?;
    let pixels = numbers.as_slice::<f32>()?.chunks_exact(grid.channels);
    Ok(Some(Raster::premultiplied(
        [grid.size[0], grid.size[1]],
        pixels.map(|pixel| {
            let (color, alpha) = pixel.split_at(if pixel.len() < 3 { 1 } else { 3 });
            let [red, green, blue] = [0, 1, 2].map(|channel| color[channel % color.len()]);
            [red, green, blue, alpha.first().copied().unwrap_or(1.0)]
        }),
    )))
}
