//! Shaded relief: a heightfield from above, in a low sun from the top left.

use kernbind_data::{Field, Grid, Result, automatic_range};

use crate::canvas::{self, BACKGROUND, Canvas};
use crate::vector::{Palette, Vector, ease};

/// The colours of a heightfield, from low to high.
pub const LAND: [u32; 9] = [
    0x3f6b55, 0x4f7d52, 0x6e9154, 0x9aa462, 0xb5a373, 0xa58a6c, 0x93847a, 0xb9b5b3, 0xe4e4e8,
];
/// The sun's height, as the tangent of its angle.
const SUN_SLOPE: f32 = 0.55;
/// Heights have no known unit, so they are scaled to give this mean slope.
const MEAN_SLOPE: f32 = 0.5;

pub fn render(field: &Field, grid: Grid, side: usize) -> Result<Canvas> {
    let size @ [width, height] = canvas::fit([grid.size[0], grid.size[1]], side);
    let [low, high] = automatic_range(field, None)?.map(|end| end as f32);
    let mut levels = canvas::resample(field, grid, [0, 0], size)?;
    levels
        .iter_mut()
        .for_each(|level| *level = (*level - low) / (high - low));

    let slope = |x: usize, y: usize| {
        let here = levels[y * width + x];
        let at = |x: usize, y: usize| {
            Some(levels[y.min(height - 1) * width + x.min(width - 1)])
                .filter(|level| !level.is_nan())
                .unwrap_or(here)
        };
        [
            at(x + 1, y) - at(x.saturating_sub(1), y),
            at(x, y + 1) - at(x, y.saturating_sub(1)),
        ]
        .map(|rise| rise / 2.0)
    };
    let steepness = (0..levels.len())
        .map(|index| slope(index % width, index / width))
        .map(|[x, y]| x.hypot(y));
    let (total, count) = steepness
        .filter(|value| !value.is_nan())
        .fold((0.0, 0.0), |(total, count), value| {
            (total + f64::from(value), count + 1.0)
        });
    let scale = (MEAN_SLOPE * (count / total) as f32).min(0.25 * side as f32);
    let heights: Vec<f32> = levels.iter().map(|level| level.max(0.0) * scale).collect();
    let (sunlight, openness) = (sunlight(&heights, size), openness(&heights, size, side));

    let (land, sun) = (
        Palette::new(&LAND),
        Vector(-1.0, -1.0, SUN_SLOPE * 2.0_f32.sqrt()).unit(),
    );
    let [rock, snow, background] = [0x857a70, 0xf4f6fa, BACKGROUND].map(Vector::color);
    Ok(Canvas::draw(size, |x, y| {
        let index = y * width + x;
        let (level, open) = (levels[index], openness[index]);
        if level.is_nan() {
            return background;
        }
        let [east, south] = slope(x, y).map(|rise| rise * scale);
        let (normal, steep) = (Vector(-east, -south, 1.0).unit(), east.hypot(south));
        let ground = land.at(level).mix(rock, 0.7 * ease(0.55, 1.2, steep));
        let ground = ground.mix(
            snow,
            ease(0.6, 0.74, level - 0.1 * steep + 0.25 * (0.7 - open)),
        );
        let direct = Vector(1.42, 1.22, 0.96) * (normal.dot(sun).max(0.0) * sunlight[index]);
        let sky = Vector(0.30, 0.39, 0.58)
            * (open * (0.75 + 0.25 * normal.2 + 0.3 * normal.dot(sun)) * 1.25);
        (ground * (direct + sky)).map(|value| value * 1.15 / (1.0 + value.powi(3)).cbrt())
    }))
}

/// How much of the sun's disc each cell sees, by sweeping shadows down the diagonal.
fn sunlight(heights: &[f32], [width, _]: [usize; 2]) -> Vec<f32> {
    let slopes = [0.76, 0.88, 1.0, 1.12, 1.24].map(|part| part * SUN_SLOPE);
    let mut light = vec![0.0; heights.len()];
    for slope in slopes {
        let mut tops = heights.to_vec();
        for index in 0..heights.len() {
            if index > width && index % width > 0 {
                tops[index] = tops[index].max(tops[index - width - 1] - slope * 2.0_f32.sqrt());
            }
            light[index] +=
                (1.0 - ease(0.0, 1.5, tops[index] - heights[index])) / slopes.len() as f32;
        }
    }
    light
}

/// About 0.7 on a plain, less in hollows and more on ridges.
fn openness(heights: &[f32], size: [usize; 2], side: usize) -> Vec<f32> {
    let mut open = vec![0.7; heights.len()];
    for radius in [side / 400, side / 120, side / 36].map(|radius| radius.max(1)) {
        let surroundings = (0..4).fold(heights.to_vec(), |values, pass| {
            blur(&values, size, pass % 2, radius)
        });
        for (index, open) in open.iter_mut().enumerate() {
            *open +=
                (0.9 * (heights[index] - surroundings[index]) / radius as f32).clamp(-0.2, 0.1);
        }
    }
    open
}

/// The mean of the cells within `radius` along one axis.
fn blur(values: &[f32], size: [usize; 2], axis: usize, radius: usize) -> Vec<f32> {
    let (length, strides) = (size[axis], [1, size[0]]);
    let mut blurred = vec![0.0; values.len()];
    let mut sums = vec![0.0_f64; length + 1];
    for start in (0..size[1 - axis]).map(|line| line * strides[1 - axis]) {
        for at in 0..length {
            sums[at + 1] = sums[at] + f64::from(values[start + at * strides[axis]]);
        }
        for at in 0..length {
            // The window shrinks near an edge, so that a slope there does not look like a ridge.
            let reach = radius.min(at).min(length - 1 - at);
            blurred[start + at * strides[axis]] =
                ((sums[at + reach + 1] - sums[at - reach]) / (2 * reach + 1) as f64) as f32;
        }
    }
    blurred
}
