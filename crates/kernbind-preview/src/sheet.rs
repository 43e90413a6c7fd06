//! Sheets of several pictures: the slices of a volume, or the frames of a video.

use kernbind_data::{Field, Grid, Result, Sparse, automatic_range};

use crate::canvas::{self, BACKGROUND, Canvas};
use crate::vector::{Palette, Vector};

const MOST_SLICES: usize = 12;
/// The colours of a quantity, from low to high.
pub const GLOW: [u32; 9] = [
    0x06060f, 0x1f1147, 0x51187a, 0x84267f, 0xb73a72, 0xe55a55, 0xfb8f4e, 0xfec973, 0xfdf8c8,
];
/// The same for one that has both signs, with 0 in the middle.
pub const SIGNED: [u32; 9] = [
    0xd6f5ff, 0x62b8f0, 0x2f6fc4, 0x1c3068, 0x06060f, 0x5e1c34, 0xc2403c, 0xf79450, 0xfdf0c0,
];

/// How many voxels of a sparse volume one cell may stand for along each axis, on a sheet of `side`.
pub fn strides(sparse: &Sparse, side: usize) -> [usize; 3] {
    let [low, high] = sparse.active_bounds().unwrap_or_default();
    let [x, y, z] = [0, 1, 2].map(|axis| high[axis].abs_diff(low[axis]) as usize + 1);
    let across = x.max(y).div_ceil((side / 2).min(1024));
    [across, across, z.div_ceil(5 * MOST_SLICES)]
}

/// Evenly spaced z slices with y up, all on one colour scale. Vectors show their length.
pub fn slices(field: &Field, grid: Grid, side: usize) -> Result<Canvas> {
    let [width, height, depth] = grid.size;
    let [low, high] = automatic_range(field, None)?.map(|end| end as f32);
    let peak = high.max(-low);
    let (palette, [low, high]) = match grid.channels {
        1 if low.abs().min(high) > 0.2 * peak && low < 0.0 => {
            (Palette::new(&SIGNED), [-peak, peak])
        }
        1 => (Palette::new(&GLOW), [low, high]),
        _ => (Palette::new(&GLOW), [0.0, peak]),
    };
    let count = depth.min(MOST_SLICES);
    arrange(count, [width, height], side, |index, size| {
        let slice = (2 * index + 1) * depth / (2 * count);
        let planes =
            (0..grid.channels).map(|channel| canvas::resample(field, grid, [slice, channel], size));
        let planes = planes.collect::<Result<Vec<_>>>()?;
        Ok(Canvas::draw(size, |x, y| {
            let index = (size[1] - 1 - y) * size[0] + x;
            let value = match &planes[..] {
                [only] => only[index],
                _ => planes
                    .iter()
                    .fold(0.0, |length: f32, plane| length.hypot(plane[index])),
            };
            palette.at((value - low) / (high - low))
        }))
    })
}

/// Lays out `count` tiles of that `shape`, which `draw` makes at the size that it is given.
pub fn arrange(
    count: usize,
    shape: [usize; 2],
    side: usize,
    draw: impl Fn(usize, [usize; 2]) -> Result<Canvas>,
) -> Result<Canvas> {
    // The best sheet is near 3:2 and has no gaps in its last row.
    let fault = |columns: usize| {
        let rows = count.div_ceil(columns);
        ((columns * shape[0]) as f32 / (rows * shape[1]) as f32 / 1.5)
            .ln()
            .abs()
            + 0.3 * (rows * columns - count) as f32
    };
    let columns = (1..=count)
        .min_by(|&a, &b| fault(a).total_cmp(&fault(b)))
        .unwrap_or(1);
    let (counts, gap) = ([columns, count.div_ceil(columns)], side / 128);
    let room = |axis: usize| {
        side.saturating_sub((counts[axis] + 1) * gap) as f64 / (counts[axis] * shape[axis]) as f64
    };
    let tile = shape.map(|length| ((length as f64 * room(0).min(room(1))) as usize).max(1));
    let background = Vector::color(BACKGROUND);
    let mut sheet = Canvas::draw(
        [0, 1].map(|axis| counts[axis] * (tile[axis] + gap) + gap),
        |_, _| background,
    );
    for index in 0..count {
        let place = [index % columns, index / columns];
        sheet.paste(
            &draw(index, tile)?,
            [0, 1].map(|axis| gap + place[axis] * (tile[axis] + gap)),
        );
    }
    Ok(sheet)
}
