//! The channels that a picture is saved with.

use kernbind_types::Scalar;

use crate::{Array, Field, Grid, Lazy, Result, Values};

/// What decides them: those that were asked for, or else those of the picture's source.
///
/// Grey comes back as grey only if the kernel left it so, since colour is never dropped unasked.
#[derive(Clone, Copy, Debug, Default)]
pub struct ChannelFit {
    asked: Option<usize>,
    source: Option<usize>,
    has_color: bool,
    first_alpha: Option<f32>,
    alpha_varies: bool,
}

impl ChannelFit {
    /// One that has seen no pixel yet.
    pub fn new(asked: Option<usize>, source: Option<usize>) -> Self {
        Self {
            asked,
            source,
            ..Self::default()
        }
    }

    /// Gives a whole picture its channels.
    pub fn fit(&mut self, field: &mut Field) -> Result<()> {
        self.observe(field)?;
        self.apply(field)
    }

    /// Whether an alpha that varies was dropped unasked.
    pub fn drops_alpha(&self) -> bool {
        // Grey that is read as colour fills alpha too, which no one means to keep.
        self.source == Some(3) && self.alpha_varies
    }

    /// The channels for a picture like `field`, as far as its pixels have been seen, unless it is to stay as it is.
    fn channels(&self, field: &Field) -> Option<usize> {
        let own = field.grid.filter(|grid| grid.channels <= 4)?.channels;
        match self.asked {
            Some(asked) => Some(asked).filter(|&asked| asked != own),
            None => self
                .source
                .filter(|&source| source < own)
                .map(|source| match source {
                    ..3 if self.has_color => own.min(source + 2),
                    _ => source,
                }),
        }
    }

    /// Whether no further pixel of a picture like `field` can change them.
    pub(crate) fn is_settled(&self, field: &Field) -> bool {
        self.channels(field)
            == Self {
                has_color: true,
                ..*self
            }
            .channels(field)
    }

    /// Takes note of the pixels of `part`.
    pub(crate) fn observe(&mut self, part: &Field) -> Result<()> {
        if self.asked.is_some() || self.channels(part).is_none() {
            return Ok(());
        }
        let numbers = part.numbers_as(Scalar::F32)?;
        let pixels = numbers.as_slice::<f32>()?.chunks_exact(part.tuple_size());
        let is_gray = |pixel: &[f32]| {
            let error = (pixel[0] - pixel[1]).abs().max((pixel[0] - pixel[2]).abs());
            error <= 1e-6 * pixel[0].abs().max(1.0) || pixel[0].is_nan()
        };
        self.has_color = self.has_color || !self.is_settled(part) && !pixels.clone().all(is_gray);
        let mut alphas = pixels.filter_map(|pixel| pixel.get(3).copied());
        self.first_alpha = self.first_alpha.or_else(|| alphas.next());
        let differs = |first: f32| alphas.any(|alpha| (alpha - first).abs() > 1e-3);
        self.alpha_varies = self.alpha_varies || self.first_alpha.is_some_and(differs);
        Ok(())
    }

    /// Gives `field`, a picture or a part of one, the channels. One that is only awaited stays so.
    pub(crate) fn apply(&self, field: &mut Field) -> Result<()> {
        let Some((grid, channels)) = field.grid.zip(self.channels(field)) else {
            return Ok(());
        };
        let fitted = Grid { channels, ..grid };
        if field.array().is_none() {
            field.values = Values::Lazy(Lazy::awaited(Scalar::F32, &fitted.shape())?);
            (field.grid, field.normalized, field.gray_alpha) = (Some(fitted), false, channels == 2);
            return Ok(());
        }
        let is_gray_source = grid.channels == 1 || field.gray_alpha;
        let numbers = field.numbers_as(Scalar::F32)?;
        let mut array = Array::zeroed(Scalar::F32, &[grid.cells(), channels])?;
        let pixels = numbers.as_slice::<f32>()?.chunks_exact(grid.channels);
        for (to, from) in array
            .as_mut_slice::<f32>()?
            .chunks_exact_mut(channels)
            .zip(pixels)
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
        *field = field.with_grid(fitted, array)?;
        field.gray_alpha = channels == 2;
        Ok(())
    }
}
