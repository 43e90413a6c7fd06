//! Resizes a logo with a Catmull-Rom filter, widened when it shrinks so that thin strokes survive.

/// Rows of red, green and blue times coverage, and coverage.
#[derive(Clone)]
pub struct Raster {
    pub size: [usize; 2],
    pub pixels: Vec<[f32; 4]>,
}

fn catmull_rom(distance: f64) -> f64 {
    match distance.abs() {
        x if x < 1.0 => (1.5 * x - 2.5) * x * x + 1.0,
        x if x < 2.0 => ((2.5 - 0.5 * x) * x - 4.0) * x + 2.0,
        _ => 0.0,
    }
}

/// The source pixels and weights behind pixel `index`, when `from` pixels become `to`.
fn taps(index: usize, from: usize, to: usize) -> Vec<(usize, f32)> {
    let step = from as f64 / to as f64;
    let (centre, width) = ((index as f64 + 0.5) * step - 0.5, step.max(1.0));
    let reach = (centre - 2.0 * width).ceil().max(0.0) as usize
        ..=((centre + 2.0 * width) as usize).min(from - 1);
    let weight = |source: usize| catmull_rom((source as f64 - centre) / width);
    let total: f64 = reach.clone().map(weight).sum();
    reach
        .map(|source| (source, (weight(source) / total) as f32))
        .collect()
}

impl Raster {
    pub fn empty(size: [usize; 2]) -> Self {
        Self {
            size,
            pixels: vec![[0.0; 4]; size[0] * size[1]],
        }
    }

    /// From colours and their alpha, which cannot be filtered as they are.
    pub fn premultiplied(size: [usize; 2], pixels: impl Iterator<Item = [f32; 4]>) -> Self {
        let pixels = pixels
            .map(|[red, green, blue, alpha]| [red * alpha, green * alpha, blue * alpha, alpha])
            .collect();
        Self { size, pixels }
    }

    /// Lets each pixel through by its share, if there are any.
    pub fn masked(mut self, shares: Option<&[f32]>) -> Self {
        for (pixel, share) in self.pixels.iter_mut().zip(shares.unwrap_or_default()) {
            *pixel = pixel.map(|channel| channel * share);
        }
        self
    }

    /// Puts `part` in place of the pixels from `corner` on.
    pub fn paste(&mut self, part: &Self, [left, top]: [usize; 2]) {
        let rows = self.pixels.chunks_exact_mut(self.size[0]).skip(top);
        for (row, new) in rows.zip(part.pixels.chunks_exact(part.size[0])) {
            row[left..][..new.len()].copy_from_slice(new);
        }
    }

    /// The luma of each pixel.
    pub fn brightness(&self) -> Vec<f32> {
        let luma = |[red, green, blue, _]: &[f32; 4]| {
            green + 0.2126 * (red - green) + 0.0722 * (blue - green)
        };
        self.pixels.iter().map(luma).collect()
    }

    /// The part of `size` at `corner` of this picture, once it is resized to `whole`.
    pub fn resampled(&self, whole: [usize; 2], corner: [usize; 2], size: [usize; 2]) -> Self {
        let narrowed = self.columns_to_rows(whole[0], corner[0], size[0]);
        let mut result = narrowed.columns_to_rows(whole[1], corner[1], size[1]);
        // The filter overshoots at hard edges.
        for [color @ .., coverage] in &mut result.pixels {
            *coverage = coverage.clamp(0.0, 1.0);
            *color = color.map(|channel| channel.clamp(0.0, *coverage));
        }
        result
    }

    /// Resizes rows to `whole`, and makes rows of `count` columns from `first`. Twice resizes both ways.
    fn columns_to_rows(&self, whole: usize, first: usize, count: usize) -> Self {
        let mut pixels = Vec::with_capacity(count * self.size[1]);
        for column in first..first + count {
            let taps = taps(column, self.size[0], whole);
            pixels.extend(self.pixels.chunks_exact(self.size[0]).map(|row| {
                let add = |sum: [f32; 4], (source, weight): &(usize, f32)| {
                    [0, 1, 2, 3].map(|at| sum[at] + row[*source][at] * weight)
                };
                taps.iter().fold([0.0; 4], add)
            }));
        }
        Self {
            size: [self.size[1], count],
            pixels,
        }
    }
}
