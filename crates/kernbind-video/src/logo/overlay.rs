//! A logo in a video's own samples, so that blending is one multiply and one add for each.

use kernbind_types::FrameFormat;

use super::resample::Raster;
use super::{Logo, Placement, light};
use crate::Result;

/// Some of a plane's samples, counted as stored from the top left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rectangle {
    /// The first column and row.
    pub corner: [usize; 2],
    /// The width and height.
    pub size: [usize; 2],
}

/// One picture of a logo, row by row. A sample becomes `sample * (1 - coverage) + ink`.
#[derive(Clone, Debug)]
pub struct Patch {
    /// Y's ink, then the coverage.
    pub luma: Vec<[f32; 2]>,
    /// U's and V's ink, then the coverage.
    pub chroma: Vec<[f32; 3]>,
}

/// A logo prepared for frames of one format.
#[derive(Clone, Debug)]
pub struct Overlay {
    /// The luma samples that it covers.
    pub luma: Rectangle,
    /// The chroma samples that it touches.
    pub chroma: Rectangle,
    /// Its pictures; a still logo has one.
    pub patches: Vec<Patch>,
}

/// For each chroma sample along one axis, the luma samples under it and their shares.
struct Footprints {
    first: usize,
    taps: Vec<Vec<(usize, f32)>>,
}

impl Footprints {
    /// Those that touch `luma`, with positions counted from its start. A chroma sample is `step`
    /// wide, and centred on its first luma sample if `cosited`; the frame's edge repeats.
    fn over(luma: std::ops::Range<usize>, length: usize, step: usize, cosited: bool) -> Self {
        let footprint = |index: usize| {
            let left = (index * step) as f32
                - if cosited {
                    (step - 1) as f32 / 2.0
                } else {
                    0.0
                };
            let right = left + step as f32;
            let share = |at: i64| (right.min(at as f32 + 1.0) - left.max(at as f32)) / step as f32;
            (left.floor() as i64..right.ceil() as i64)
                .map(|at| (at.clamp(0, length as i64 - 1) as usize, share(at)))
                .filter(|(at, _)| luma.contains(at))
                .map(|(at, share)| (at - luma.start, share))
                .collect::<Vec<_>>()
        };
        let near = luma.start / step..(luma.end / step + 2).min(length.div_ceil(step));
        let touched: Vec<_> = near
            .map(|index| (index, footprint(index)))
            .filter(|(_, taps)| !taps.is_empty())
            .collect();
        Self {
            first: touched
                .first()
                .map_or(luma.start / step, |(index, _)| *index),
            taps: touched.into_iter().map(|(_, taps)| taps).collect(),
        }
    }
}

impl Logo {
    /// Scales, turns, clips and converts the logo for frames of `format`.
    pub fn prepare(&self, format: &FrameFormat, placement: &Placement) -> Result<Overlay> {
        placement.check()?;
        let composition = self.compose(format, placement)?;
        let (first, size) = (
            composition.area.corner.map(|at| at as usize),
            composition.area.size,
        );
        let end = [0, 1].map(|axis| first[axis] + size[axis]);

        let turn = format.orientation;
        let ends = [first, end.map(|end| end - 1)]
            .map(|upright| turn.stored_position(upright, format.size));
        let luma = Rectangle {
            corner: [0, 1].map(|axis| ends[0][axis].min(ends[1][axis])),
            size: turn.swap(size),
        };
        let cosited = [format.color.siting.left, format.color.siting.top];
        let [across, down] = [0, 1].map(|axis| {
            let samples = luma.corner[axis]..luma.corner[axis] + luma.size[axis];
            Footprints::over(
                samples,
                format.size[axis],
                format.subsampling[axis],
                cosited[axis],
            )
        });
        let patch = |raster: Raster| {
            let inks = inks(&raster, format, placement.opacity);
            let average = |rows: &[(usize, f32)], columns: &[(usize, f32)]| {
                let under = rows
                    .iter()
                    .flat_map(|row| columns.iter().map(move |column| (row, column)));
                under.fold([0.0; 3], |sum, ((y, tall), (x, wide))| {
                    [0, 1, 2].map(|at| sum[at] + inks[y * luma.size[0] + x][at + 1] * tall * wide)
                })
            };
            Patch {
                luma: inks.iter().map(|ink| [ink[0], ink[3]]).collect(),
                chroma: down
                    .taps
                    .iter()
                    .flat_map(|rows| {
                        across
                            .taps
                            .iter()
                            .map(move |columns| average(rows, columns))
                    })
                    .collect(),
            }
        };
        let mut patches = Vec::new();
        self.draw(&composition, |raster| patches.push(patch(raster)))?;
        Ok(Overlay {
            luma,
            chroma: Rectangle {
                corner: [across.first, down.first],
                size: [across.taps.len(), down.taps.len()],
            },
            patches,
        })
    }
}

/// Y, U and V times coverage, and coverage, for each pixel of `upright` in stored order.
fn inks(upright: &Raster, format: &FrameFormat, opacity: f64) -> Vec<[f32; 4]> {
    let (rows, stored_size) = (
        format.rgb_to_samples(),
        format.orientation.swap(upright.size),
    );
    let mut inks = vec![[0.0; 4]; upright.pixels.len()];
    for (index, [color @ .., alpha]) in upright
        .pixels
        .iter()
        .enumerate()
        .filter(|(_, pixel)| pixel[3] > 0.0)
    {
        let [red, green, blue] = light::encode(
            color.map(|channel| f64::from(channel / alpha)),
            &format.color,
        );
        let coverage = f64::from(*alpha) * opacity;
        let [y, u, v] =
            rows.map(|row| (row[0] * red + row[1] * green + row[2] * blue + row[3]) * coverage);
        let [column, row] = format.orientation.stored_position(
            [index % upright.size[0], index / upright.size[0]],
            stored_size,
        );
        inks[row * stored_size[0] + column] = [y, u, v, coverage].map(|value| value as f32);
    }
    inks
}
