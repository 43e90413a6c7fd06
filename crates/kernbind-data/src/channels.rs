//! The channels that a picture is saved with.

use kernbind_types::Scalar;

use crate::{Array, Field, Grid, Result};

/// Gives a picture the channels that were `asked` for, or else those of its `source`.
///
/// Grey comes back as grey only if the kernel left it so, since colour is never dropped unasked.
/// Returns whether an alpha that varies was dropped unasked.
pub fn fit_channels(
    field: &mut Field,
    asked: Option<usize>,
    source: Option<usize>,
) -> Result<bool> {
    let Some(grid) = field.grid.filter(|grid| grid.channels <= 4) else {
        return Ok(false);
    };
    let Some(mut channels) = asked
        .or(source.filter(|&source| source < grid.channels))
        .filter(|&channels| channels != grid.channels)
    else {
        return Ok(false);
    };
    let numbers = field.numbers_as(Scalar::F32)?;
    let pixels = || {
        numbers
            .as_slice::<f32>()
            .map(|numbers| numbers.chunks_exact(grid.channels))
    };
    let mut drops_alpha = false;
    if asked.is_none() {
        let is_gray = |pixel: &[f32]| {
            (pixel[0] - pixel[1]).abs().max((pixel[0] - pixel[2]).abs())
                <= 1e-6 * pixel[0].abs().max(1.0)
                || pixel[0].is_nan()
        };
        if channels < 3 && !pixels()?.all(is_gray) {
            channels = (channels + 2).min(grid.channels);
        }
        let mut alphas = pixels()?.filter_map(|pixel| pixel.get(3));
        let first = alphas.next();
        // Grey that is read as colour fills alpha too, which no one means to keep.
        drops_alpha = source == Some(3)
            && first.is_some_and(|first| alphas.any(|alpha| (alpha - first).abs() > 1e-3));
    }
    let is_gray_source = grid.channels == 1 || field.gray_alpha;
    let mut fitted = Array::zeroed(numbers.scalar(), &[grid.cells(), channels])?;
    for (to, from) in fitted
        .as_mut_slice::<f32>()?
        .chunks_exact_mut(channels)
        .zip(pixels()?)
    {
        for (channel, number) in to.iter_mut().enumerate() {
            let is_alpha = channels % 2 == 0 && channel == channels - 1;
            *number = match (is_alpha, is_gray_source) {
                (true, true) => from.get(1).copied().unwrap_or(1.0),
                (true, false) => from.get(3).copied().unwrap_or(1.0),
                (false, true) => from[0],
                (false, false) => from.get(channel).copied().unwrap_or(0.0),
            };
        }
    }
    *field = field.with_grid(Grid { channels, ..grid }, fitted)?;
    field.gray_alpha = channels == 2;
    Ok(drops_alpha)
}
