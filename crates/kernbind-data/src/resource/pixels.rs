//! Turns pictures and arrays into a texture's pixels.

use kernbind_types::{HostBytes, Scalar, TextureFormat};

use crate::{Array, Error, Field, Grid, Result};

/// The size and channels of `field`, whose numbers have `shape`.
pub fn texture_grid(field: &Field, shape: &[usize]) -> Result<Grid> {
    let (size, channels) = match (field.grid, shape) {
        (Some(grid), _) => (grid.size, grid.channels),
        (_, &[height, width]) => ([width, height, 1], 1),
        (_, &[height, width, channels @ 1..=4]) => ([width, height, 1], channels),
        (_, &[layers, height, width]) => ([width, height, layers], 1),
        (_, &[layers, height, width, channels]) => ([width, height, layers], channels),
        _ => ([0; 3], 0),
    };
    if !(1..=4).contains(&channels) || size.contains(&0) {
        return Err(Error::mismatch(format!(
            "an array of shape {shape:?} is no texture; give [height, width], with up to 4 channels after and any layers before"
        )));
    }
    Ok(Grid { size, channels })
}

/// The bytes of a texture of `format` that shows `field`.
pub fn pixels_of(field: &Field, grid: Grid, format: TextureFormat) -> Result<HostBytes> {
    let scalar = format.scalar();
    let peak = match (
        format.is_normalized(),
        8 * scalar.size() - usize::from(!scalar.is_unsigned()),
    ) {
        (true, bits) => ((1u32 << bits) - 1) as f32,
        (false, _) => 1.0,
    };
    let numbers = if format.is_normalized() && field.numbers()?.scalar() != scalar {
        let mut fractions = field.numbers_as(Scalar::F32)?;
        fractions
            .as_mut_slice::<f32>()?
            .iter_mut()
            .for_each(|value| *value *= peak);
        fractions.convert(scalar)?
    } else {
        field.numbers_as(scalar)?
    };
    if grid.channels == format.channels() {
        return Ok(numbers.into_bytes());
    }

    let sources = match (grid.channels, field.gray_alpha) {
        (1, _) => [Some(0), Some(0), Some(0), None],
        (2, true) => [Some(0), Some(0), Some(0), Some(1)],
        (count, _) => [0, 1, 2, 3].map(|channel| (channel < count).then_some(channel)),
    };
    // Integers that stood for 0..1 keep their scale.
    let stored_peak = field.numbers()?.scalar().size().min(4) as i32 * 8;
    let is_stored = field.normalized && !scalar.is_float() && !format.is_normalized();
    let opaque = if is_stored {
        2f64.powi(stored_peak) - 1.0
    } else {
        f64::from(peak)
    };
    let (opaque, size) = (
        Array::from_slice(&[1], &[opaque])?.convert(scalar)?,
        scalar.size(),
    );
    let mut bytes = HostBytes::zeroed(grid.cells().saturating_mul(format.pixel_size()))?;
    let pixels = bytes.make_mut()?.chunks_exact_mut(format.pixel_size());
    for (pixel, old) in pixels.zip(numbers.bytes().chunks_exact(grid.channels * size)) {
        for (index, channel) in pixel.chunks_exact_mut(size).enumerate() {
            match sources[index] {
                Some(source) => channel.copy_from_slice(&old[source * size..][..size]),
                None if index == 3 => channel.copy_from_slice(opaque.bytes()),
                None => {}
            }
        }
    }
    Ok(bytes)
}
