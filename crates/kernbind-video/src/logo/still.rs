//! A logo that is a still PNG, JPEG, WebP or TIFF. It is read like any other picture, with no FFmpeg.

use std::path::Path;

use kernbind_data::{Format, Grid, ReadOptions};
use kernbind_types::Scalar;

use super::resample::Raster;
use crate::{Error, Result};

/// The picture at `path`, or none if only FFmpeg can read it whole.
pub fn read(path: &Path) -> Result<Option<Raster>> {
    let named = Format::from_path(path).ok().filter(|named| {
        matches!(
            named,
            Format::Png | Format::Jpeg | Format::WebP | Format::Tiff
        )
    });
    // A pipe could not be read again.
    let Some(named) = named.filter(|_| path.is_file()) else {
        return Ok(None);
    };
    let bytes = std::fs::read(path).map_err(|error| Error::failed(error.to_string()))?;
    let document = kernbind_data::read_bytes(&bytes, named, &ReadOptions::default())?;
    let Some(picture) = document.fields.first() else {
        return Ok(None);
    };
    let is_plain = |grid: &Grid| grid.size[2] == 1 && grid.channels <= 4 && picture.normalized;
    let Some(grid) = picture
        .grid
        .filter(is_plain)
        .filter(|_| !document.is_animation)
    else {
        return Ok(None);
    };
    for warning in &document.warnings {
        log::warn!("{}: {warning}", path.display());
    }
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
