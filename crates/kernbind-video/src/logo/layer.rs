//! A logo as kernels see it: for each plane, samples in 0..1 and their coverage.

use kernbind_types::{FrameFormat, Matrix};

use super::{Logo, Overlay, Patch, Placement, Rectangle};
use crate::Result;

/// The part of a logo that lies on one plane.
pub struct Layer {
    /// The plane's samples that it touches.
    pub area: Rectangle,
    /// For each picture of the logo, the plane's channels times the coverage, row by row.
    pub ink: Vec<Vec<f32>>,
    /// For each picture, the coverage.
    pub coverage: Vec<Vec<f32>>,
}

impl Layer {
    /// `samples` gives a patch's ink and coverage, sample by sample.
    fn new<Ink: IntoIterator<Item = f32>>(
        overlay: &Overlay,
        area: Rectangle,
        samples: impl Fn(&Patch) -> Vec<(Ink, f32)>,
    ) -> Self {
        let picture = |patch| {
            let (ink, coverage): (Vec<Ink>, _) = samples(patch).into_iter().unzip();
            (ink.into_iter().flatten().collect(), coverage)
        };
        let (ink, coverage) = overlay.patches.iter().map(picture).unzip();
        Self {
            area,
            ink,
            coverage,
        }
    }
}

impl Logo {
    /// The layers for Y, for U and V, and for alpha, on frames of `format`.
    pub fn for_planes(&self, format: &FrameFormat, placement: &Placement) -> Result<Vec<Layer>> {
        let (overlay, peak) = (self.prepare(format, placement)?, format.peak() as f32);
        let on_luma = |ink: &dyn Fn([f32; 2]) -> f32| {
            Layer::new(&overlay, overlay.luma, |patch| {
                let samples = patch.luma.iter();
                samples.map(|&sample| ([ink(sample)], sample[1])).collect()
            })
        };
        let chroma = Layer::new(&overlay, overlay.chroma, |patch| {
            let samples = patch.chroma.iter();
            samples
                .map(|&[u, v, coverage]| ([u / peak, v / peak], coverage))
                .collect()
        });
        Ok(vec![
            on_luma(&|[y, _]| y / peak),
            chroma,
            on_luma(&|[_, coverage]| coverage),
        ])
    }

    /// The layer for an sRGB picture of `size`, with 3 or 4 `channels`.
    pub fn for_picture(
        &self,
        size: [usize; 2],
        channels: usize,
        placement: &Placement,
    ) -> Result<Layer> {
        let mut format = FrameFormat {
            subsampling: [1, 1],
            ..FrameFormat::standard(size)
        };
        (format.color.matrix, format.color.full_range) = (Matrix::Rgb, true);
        let (overlay, peak) = (self.prepare(&format, placement)?, format.peak() as f32);
        let pixel = |(&[green, coverage], &[blue, red, _]): (&[f32; 2], &[f32; 3])| {
            let ink = [red / peak, green / peak, blue / peak, coverage];
            (ink.into_iter().take(channels), coverage)
        };
        Ok(Layer::new(&overlay, overlay.luma, |patch| {
            patch.luma.iter().zip(&patch.chroma).map(pixel).collect()
        }))
    }
}
