//! A logo that is a still PNG, JPEG, WebP or TIFF. It is read like any other picture, with no FFmpeg.

use std::path::Path;

use kernbind_data::{Document, Field, Format, Grid, ReadOptions, alpha_channel, is_premultiplied};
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
    if document.is_animation {
        return Ok(None);
    }
    let (picture, grid) = plain_picture(&document).ok_or_else(|| {
        Error::failed(
            "a logo is one picture of 8 or 16 bits, with no bands but colour and alpha, and no cells without data; save it as PNG",
        )
    })?;
    for warning in &document.warnings {
        log::warn!("{}: {warning}", path.display());
    }
    let (size, numbers) = (
        [grid.size[0], grid.size[1]],
        picture.numbers_as(Scalar::F32)?,
    );
    let pixels = numbers
        .as_slice::<f32>()?
        .chunks_exact(grid.channels)
        .map(|pixel| {
            let (color, alpha) = pixel.split_at(if pixel.len() < 3 { 1 } else { 3 });
            let [red, green, blue] = [0, 1, 2].map(|channel| color[channel % color.len()]);
            [red, green, blue, alpha.first().copied().unwrap_or(1.0)]
        });
    Ok(Some(match is_premultiplied(picture) {
        true => Raster {
            size,
            pixels: pixels.collect(),
        },
        false => Raster::premultiplied(size, pixels),
    }))
}

fn plain_picture(document: &Document) -> Option<(&Field, Grid)> {
    let [picture] = &document.fields[..] else {
        return None;
    };
    let grid = picture.grid?;
    let is_color = matches!(grid.channels, 1 | 3) || alpha_channel(picture).is_some();
    (is_color && grid.size[2] == 1 && picture.normalized).then_some((picture, grid))
}
