//! The picture that a preview is drawn on, and resampling data to its size.

use std::sync::Mutex;
use std::thread;

use kernbind_data::{
    Array, Field, Format, Grid, Result, alpha_channel, automatic_range, full_scale, source_mask,
};

use crate::vector::{Vector, to_linear, to_srgb};

/// What shows where there is nothing.
pub const BACKGROUND: u32 = 0x14171d;

/// Linear colours, top row first.
pub struct Canvas {
    pub size: [usize; 2],
    pub pixels: Vec<Vector>,
}

impl Canvas {
    /// Asks for each pixel's colour, on every core.
    pub fn draw(size: [usize; 2], color: impl Fn(usize, usize) -> Vector + Sync) -> Self {
        let mut pixels = vec![Vector::default(); size[0] * size[1]];
        let rows = Mutex::new(pixels.chunks_mut(size[0]).enumerate());
        let work = || {
            while let Some((y, row)) = rows.lock().ok().and_then(|mut rows| rows.next()) {
                row.iter_mut()
                    .enumerate()
                    .for_each(|(x, pixel)| *pixel = color(x, y));
            }
        };
        thread::scope(|scope| {
            for _ in 1..thread::available_parallelism()
                .map_or(1, usize::from)
                .min(size[1] / 64)
            {
                // If there is no thread to be had, this one does the work.
                let _ = thread::Builder::new().spawn_scoped(scope, work);
            }
            work();
        });
        Self { size, pixels }
    }

    /// A picture as it looks, over a chequerboard where it is clear.
    pub fn of_picture(field: &Field, grid: Grid, size: [usize; 2]) -> Result<Self> {
        let plane = |channel| resample(field, grid, [0, channel], size);
        let colors = if grid.channels == 1 || field.gray_alpha {
            1
        } else {
            grid.channels.min(3)
        };
        let planes = (0..colors).map(plane).collect::<Result<Vec<_>>>()?;
        let alpha = alpha_channel(field).map(plane).transpose()?;
        let is_linear = field
            .source
            .as_ref()
            .is_some_and(|source| source.format == Format::Exr);
        // Whole numbers that do not stand for 0..1 are spread over their range.
        let is_counts = !field.normalized && !field.numbers()?.scalar().is_float();
        let [low, high] = if is_counts {
            automatic_range(field, None)?.map(|end| end as f32)
        } else {
            [0.0, 1.0]
        };
        let squares = [Vector::color(BACKGROUND), Vector::color(0x20242c)];
        Ok(Self::draw(size, |x, y| {
            let index = y * size[0] + x;
            let value = |channel: usize| {
                planes
                    .get(if colors == 1 { 0 } else { channel })
                    .map_or(low, |plane| plane[index])
            };
            let color = Vector(value(0), value(1), value(2))
                .map(|value| ((value - low) / (high - low)).clamp(0.0, 1.0));
            let opacity = alpha
                .as_ref()
                .map_or(1.0, |alpha| alpha[index].clamp(0.0, 1.0));
            let behind = squares[(x / 16 + y / 16) % 2];
            match opacity + color.dot(color) {
                sum if sum.is_nan() => behind,
                _ => behind.mix(
                    if is_linear {
                        color
                    } else {
                        color.map(to_linear)
                    },
                    opacity,
                ),
            }
        }))
    }

    pub fn paste(&mut self, other: &Self, [left, top]: [usize; 2]) {
        for (y, row) in other.pixels.chunks(other.size[0]).enumerate() {
            self.pixels[(top + y) * self.size[0] + left..][..row.len()].copy_from_slice(row);
        }
    }

    pub fn into_field(self) -> Result<Field> {
        let encode = |color: &Vector| {
            [color.0, color.1, color.2].map(|value| (to_srgb(value) * 255.0 + 0.5) as u8)
        };
        let grid = Grid::flat(self.size[0], self.size[1], 3);
        let samples = self.pixels.iter().flat_map(encode).collect();
        let mut field = Field::new_grid("", grid, Array::from_vec(&grid.shape(), samples)?)?;
        field.normalized = true;
        Ok(field)
    }
}

/// A size of the same shape whose longer side is `side`.
pub fn fit(size: [usize; 2], side: usize) -> [usize; 2] {
    size.map(|length| (length * side).div_ceil(size[0].max(size[1])).max(1))
}

/// One channel of one slice at another size. Cells without data give NaN.
pub fn resample(
    field: &Field,
    grid: Grid,
    [slice, channel]: [usize; 2],
    size: [usize; 2],
) -> Result<Vec<f32>> {
    let (array, [width, height, _]) = (field.numbers()?, grid.size);
    let peak = if field.normalized {
        full_scale(array.scalar())
    } else {
        1.0
    };
    let valid = source_mask(field).map(|valid| &**valid.bytes());
    let (across, down) = (taps(width, size[0]), taps(height, size[1]));
    let mut narrowed = Vec::with_capacity(size[0] * height);
    let mut row = vec![0.0; width];
    for first in (slice * height..(slice + 1) * height).map(|y| y * width) {
        for (cell, value) in (first..).zip(&mut row) {
            let missing = valid.is_some_and(|valid| valid[cell] == 0);
            *value = if missing {
                f32::NAN
            } else {
                (array.get(cell * grid.channels + channel) / peak) as f32
            };
        }
        narrowed.extend(across.iter().map(|taps| blend(taps, |x| row[x])));
    }
    let narrowed = &narrowed;
    Ok(down
        .iter()
        .flat_map(|taps| (0..size[0]).map(move |x| blend(taps, |y| narrowed[y * size[0] + x])))
        .collect())
}

/// For each new cell, the old ones that make it and their weights: a cubic B-spline when
/// enlarging, which keeps slopes smooth, and a tent otherwise.
fn taps(old: usize, new: usize) -> Vec<Vec<(usize, f32)>> {
    let step = old as f32 / new as f32;
    let weight = |distance: f32| match distance.abs() {
        distance if step > 0.7 => (1.0 - distance / step.max(1.0)).max(0.0),
        distance => {
            ((2.0 - distance).max(0.0).powi(3) - 4.0 * (1.0 - distance).max(0.0).powi(3)) / 6.0
        }
    };
    let cell = |index: usize| {
        let (centre, reach) = ((index as f32 + 0.5) * step - 0.5, step.max(2.0));
        let near = (centre - reach).ceil() as isize..=(centre + reach) as isize;
        let taps = near.map(|at| {
            (
                at.clamp(0, old as isize - 1) as usize,
                weight(at as f32 - centre),
            )
        });
        taps.filter(|(_, weight)| *weight > 0.0).collect()
    };
    (0..new).map(cell).collect()
}

fn blend(taps: &[(usize, f32)], value: impl Fn(usize) -> f32) -> f32 {
    let (mut sum, mut present, mut total) = (0.0, 0.0, 0.0);
    for &(index, weight) in taps {
        let value = value(index);
        total += weight;
        if value.is_finite() {
            (sum, present) = (sum + value * weight, present + weight);
        }
    }
    if present >= total / 2.0 {
        sum / present
    } else {
        f32::NAN
    }
}
