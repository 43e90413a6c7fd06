//! A bar chart of a table, such as a histogram.

use kernbind_data::Array;

use crate::canvas::{BACKGROUND, Canvas};
use crate::vector::{Palette, Vector};

pub fn render(values: &Array, side: usize) -> Canvas {
    let (size, margin) = ([side, side / 2], side / 32);
    let [width, height] = size.map(|length| length - 2 * margin);
    let [low, high] = values
        .range()
        .map_or([0.0, 1.0], |[low, high]| [low.min(0.0), high.max(0.0)]);
    // Each column spans from zero to the furthest of the values that fall in it.
    let span = |x: usize| {
        let first = x * values.len() / width;
        let shown =
            (first..((x + 1) * values.len() / width).max(first + 1)).map(|index| values.get(index));
        let is_gap = width >= 4 * values.len() && (x + 1) * values.len() / width != first;
        shown
            .filter(|_| !is_gap)
            .fold([0.0_f64; 2], |[low, high], value| {
                [low.min(value), high.max(value)]
            })
    };
    let spans: Vec<[f64; 2]> = (0..width).map(span).collect();
    let (palette, background) = (
        Palette::new(&[0x51187a, 0xb73a72, 0xfb8f4e, 0xfdf8c8]),
        Vector::color(BACKGROUND),
    );
    Canvas::draw(size, |x, y| {
        let level = high - (y as f64 - margin as f64 + 0.5) / height as f64 * (high - low);
        match spans.get(x.wrapping_sub(margin)) {
            Some(&[bottom, top]) if bottom < level && level < top => {
                palette.at((level.abs() / high.max(-low)) as f32)
            }
            _ => background,
        }
    })
}
