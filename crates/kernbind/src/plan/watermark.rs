//! Plans the `watermark` step: the logo as ink and coverage for each plane, and a launch over each.

use kernbind_data::{Array, Class, Field, Grid};
use kernbind_lang::{Linear, Storage};
use kernbind_types::{FrameFormat, Matrix, Scalar};
use kernbind_video::{Logo, Overlay, Patch, Placement, Rectangle};

use super::datum::DatumId;
use super::planner::Planner;
use super::{Contents, Operation};
use crate::Kernel;
use crate::error::{Error, Result};
use crate::pipeline::Call;
use crate::pipeline::watermark::Watermark;

/// One launch's part of the logo.
struct Stamp {
    area: Rectangle,
    subsampling: [usize; 2],
    /// For each picture of the logo.
    ink: Vec<Vec<f32>>,
    coverage: Vec<Vec<f32>>,
}

impl Watermark {
    fn placement(&self) -> Result<Placement> {
        let number = |name: &str| {
            let parse = |text: &String| {
                text.parse()
                    .map_err(|_| Error::usage(format!("`{name}` takes a number, not `{text}`")))
            };
            self.values.get(name).map(parse).transpose()
        };
        let mut placement = Placement::default();
        if let Some(position) = self.values.get("at") {
            placement.position = position.parse()?;
        }
        (placement.margin, placement.scale) = (number("margin")?, number("scale")?);
        placement.opacity = number("opacity")?.unwrap_or(placement.opacity);
        placement.check()?;
        Ok(placement)
    }

    fn overlay(&self, step: &str, format: &FrameFormat) -> Result<Overlay> {
        let missing = || Error::usage(format!("{step} needs a logo; give it with `-i logo=FILE`"));
        let (placement, mut logo) = (
            self.placement()?,
            Logo::open(self.logo.as_ref().ok_or_else(missing)?)?,
        );
        if let Some(mask) = &self.mask {
            logo = logo.with_mask(mask)?;
        }
        Ok(logo.prepare(format, &placement)?)
    }
}

fn each_picture<Numbers: Iterator<Item = f32>>(
    overlay: &Overlay,
    numbers: impl Fn(Patch) -> Numbers,
) -> Vec<Vec<f32>> {
    overlay
        .patches
        .iter()
        .map(|patch| numbers(patch.clone()).collect())
        .collect()
}

/// The stamps for Y, for U and V, and for alpha.
fn plane_stamps(overlay: &Overlay, format: &FrameFormat) -> [Stamp; 3] {
    let peak = format.peak() as f32;
    let on_luma = |ink: fn([f32; 2], f32) -> f32| Stamp {
        area: overlay.luma,
        subsampling: [1, 1],
        ink: each_picture(overlay, |patch| {
            patch.luma.into_iter().map(move |sample| ink(sample, peak))
        }),
        coverage: each_picture(overlay, |patch| {
            patch.luma.into_iter().map(|[_, coverage]| coverage)
        }),
    };
    let chroma = Stamp {
        area: overlay.chroma,
        subsampling: format.subsampling,
        ink: each_picture(overlay, |patch| {
            patch
                .chroma
                .into_iter()
                .flat_map(move |[u, v, _]| [u / peak, v / peak])
        }),
        coverage: each_picture(overlay, |patch| {
            patch.chroma.into_iter().map(|[.., coverage]| coverage)
        }),
    };
    [
        on_luma(|[ink, _], peak| ink / peak),
        chroma,
        on_luma(|[_, coverage], _| coverage),
    ]
}

/// The stamp for a picture of RGB or RGBA, from an overlay for planes of green, blue and red.
fn picture_stamp(overlay: &Overlay, format: &FrameFormat, channels: usize) -> Stamp {
    let peak = format.peak() as f32;
    let pixel = move |([green, coverage], [blue, red, _]): ([f32; 2], [f32; 3])| {
        [red / peak, green / peak, blue / peak, coverage]
            .into_iter()
            .take(channels)
    };
    let [luma, ..] = plane_stamps(overlay, format);
    Stamp {
        ink: each_picture(overlay, |patch| {
            patch.luma.into_iter().zip(patch.chroma).flat_map(pixel)
        }),
        ..luma
    }
}

impl Planner<'_> {
    pub(super) fn plan_watermark(&mut self, name: &str, watermark: &Watermark) -> Result<()> {
        let Some(target) = self.pipe.first().map(|piped| piped.datum).or(self.result) else {
            return Err(Error::usage(format!(
                "{name} needs a video or picture; give one with `-i FILE`"
            )));
        };
        let pipe = self.pipe.clone();
        self.mark_used(target);
        let live: Vec<_> = self
            .live()
            .flat_map(|datum| self.data[datum].buffers.clone())
            .collect();
        self.held.extend(live);
        // What lasts to the next frame must not collect logos.
        let target = match self.data[target].home {
            Some(_) => {
                let mut copy = self.copy_as(target, self.data[target].storage)?;
                copy.home = None;
                self.add_datum(copy)
            }
            None => target,
        };
        match self.data[target].video {
            Some(_) => self.stamp_frame(name, watermark, target)?,
            None => self.stamp_picture(name, watermark, target)?,
        }
        self.data[target].mark_written();
        // Each launch passed its own plane on, where the next step should get the whole.
        (self.pipe, self.result) = (pipe, Some(target));
        self.pipe
            .iter_mut()
            .take(1)
            .for_each(|piped| piped.datum = target);
        Ok(())
    }

    fn stamp_frame(&mut self, name: &str, watermark: &Watermark, frame: DatumId) -> Result<()> {
        let format = self.make_frame(frame)?.format;
        let overlay = watermark.overlay(name, &format)?;
        let planes = self.split(frame)?;
        // Nothing else wants the leading video's frame, so it is drawn on where it lies. The runtime
        // copies a plane first if its decoder still predicts from it.
        let is_supplied =
            |&buffer: &usize| matches!(self.plan.buffers[buffer].contents, Contents::Supplied);
        let leading = self
            .plan
            .inputs
            .iter()
            .find(|buffers| buffers.iter().any(is_supplied));
        let borrowed = leading
            .filter(|buffers| **buffers == self.data[frame].buffers)
            .cloned()
            .unwrap_or_default();
        borrowed
            .iter()
            .for_each(|&buffer| self.plan.buffers[buffer].owned = true);
        for (index, (&plane, stamp)) in planes
            .iter()
            .zip(plane_stamps(&overlay, &format))
            .enumerate()
        {
            let alpha = planes.get(2).copied().filter(|_| index < 2);
            self.stamp(name, &overlay, stamp, plane, alpha)?;
        }
        borrowed
            .iter()
            .for_each(|&buffer| self.plan.buffers[buffer].owned = false);
        self.data[frame].buffers = planes
            .iter()
            .flat_map(|&plane| self.data[plane].buffers.clone())
            .collect();
        Ok(())
    }

    fn stamp_picture(&mut self, name: &str, watermark: &Watermark, picture: DatumId) -> Result<()> {
        let datum = &self.data[picture];
        let (size, channels) = (datum.size, datum.channels());
        if datum.class != Class::Grid || datum.open || size[2] != 1 || channels > 4 {
            return Err(Error::binding(format!(
                "{name} needs a video or picture, and its input is {}",
                datum.describe()
            )));
        }
        if channels < 3 {
            self.convert_in_place(
                picture,
                Storage::Linear(Linear::dense(Scalar::F32, 4, size)),
            )?;
            self.data[picture].source_channels.get_or_insert(channels);
            self.data[picture].template.gray_alpha = false;
        }
        let mut format = FrameFormat {
            subsampling: [1, 1],
            ..FrameFormat::standard([size[0], size[1]])
        };
        (format.color.matrix, format.color.full_range) = (Matrix::Rgb, true);
        let overlay = watermark.overlay(name, &format)?;
        let stamp = picture_stamp(&overlay, &format, self.data[picture].channels());
        self.stamp(name, &overlay, stamp, picture, None)
    }

    fn stamp(
        &mut self,
        name: &str,
        overlay: &Overlay,
        stamp: Stamp,
        plane: DatumId,
        alpha: Option<DatumId>,
    ) -> Result<()> {
        let mut call = Call::new(Kernel::builtin("watermark")?);
        call.run_over = Some("coverage".to_owned());
        for (parameter, [x, y]) in [
            ("corner", stamp.area.corner),
            ("subsampling", stamp.subsampling),
        ] {
            call.parameters
                .insert(parameter.to_owned(), format!("{x},{y}"));
        }
        let mut preset = vec![
            ("plane", plane),
            (
                "ink",
                self.animation("ink", overlay, stamp.area, stamp.ink)?,
            ),
            (
                "coverage",
                self.animation("coverage", overlay, stamp.area, stamp.coverage)?,
            ),
        ];
        preset.extend(alpha.map(|alpha| ("__alpha", alpha)));
        self.plan_call(name, &call, None, false, &preset)
    }

    /// A layer that is uploaded once, and holds whichever of `pictures` the time calls for.
    fn animation(
        &mut self,
        name: &str,
        overlay: &Overlay,
        area: Rectangle,
        pictures: Vec<Vec<f32>>,
    ) -> Result<DatumId> {
        let [width, height] = area.size;
        let mut data = Vec::new();
        for numbers in pictures {
            let grid = Grid {
                size: [width, height, 1],
                channels: numbers.len() / (width * height),
            };
            let mut field = Field::new(name, Class::Grid, Array::from_vec(&grid.shape(), numbers)?);
            field.grid = Some(grid);
            let datum = self.datum_of(field, None, false)?;
            self.plan.buffers[datum.buffers[0]].owned = false;
            data.push(datum);
        }
        let choices: Vec<_> = data.iter().map(|datum| datum.buffers[0]).collect();
        let mut layer = data.swap_remove(0);
        if choices.len() > 1 {
            let buffer = self.add_buffer(
                name,
                self.plan.buffers[choices[0]].bytes,
                Contents::Nothing,
                false,
            );
            let schedule = overlay.schedule.clone();
            let by_time = std::sync::Arc::new(move |seconds| schedule.index_at(seconds));
            self.push(Operation::Choose {
                buffer,
                choices,
                by_time,
            });
            layer.buffers = vec![buffer];
        }
        Ok(self.add_datum(layer))
    }
}
