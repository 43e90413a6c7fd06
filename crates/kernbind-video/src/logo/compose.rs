//! Draws a logo's parts at their sizes and places in an upright frame.

use kernbind_types::FrameFormat;

use super::drawing::EM;
use super::resample::Raster;
use super::{Art, Logo, MOST_PIXELS, Placement, too_large};
use crate::{Error, Result};

/// So many ems of text fill the frame's shorter side, unless it is scaled.
const EMS_IN_FRAME: f64 = 20.0;

/// A rectangle in the upright frame, which may reach beyond it.
#[derive(Clone, Copy, Default)]
pub struct Area {
    pub corner: [i64; 2],
    pub size: [usize; 2],
}

impl Area {
    fn overlap(self, other: Self) -> Self {
        let corner = [0, 1].map(|axis| self.corner[axis].max(other.corner[axis]));
        let end = |axis: usize| {
            [self, other]
                .map(|area| area.corner[axis] + area.size[axis] as i64)
                .into_iter()
                .min()
        };
        let size = [0, 1].map(|axis| (end(axis).unwrap_or(0) - corner[axis]).max(0) as usize);
        Self { corner, size }
    }

    /// Where `inner` starts within it.
    fn offset(self, inner: Self) -> [usize; 2] {
        [0, 1].map(|axis| (inner.corner[axis] - self.corner[axis]) as usize)
    }
}

/// Where everything goes.
pub struct Composition {
    art: Area,
    caption: Area,
    /// What of those is drawn.
    window: Area,
    /// The steps between copies of the window, which then cover the frame.
    pitch: Option<[usize; 2]>,
    /// What is covered.
    pub area: Area,
}

impl Logo {
    pub(super) fn compose(
        &self,
        format: &FrameFormat,
        placement: &Placement,
    ) -> Result<Composition> {
        let [width, height] = format.displayed_size();
        let em = width.min(height) / EMS_IN_FRAME;
        let art = self.art.as_ref().map_or([0; 2], |art| {
            let size = match art {
                Art::Clip(clip) => clip.first.size.map(|side| side as f64),
                Art::Drawing(drawing) => drawing.size(),
            };
            Placement::pixels(size, placement.scale, format)
        });
        let caption = self.caption.as_ref().map_or([0; 2], |caption| {
            let size = caption.size().map(|side| side * em / EM);
            // A long name is made smaller, and not cut off.
            let fitted = Some(0.95).filter(|share| size[0] > share * width);
            Placement::pixels(
                size,
                placement.scale.filter(|_| self.art.is_none()).or(fitted),
                format,
            )
        });
        let gap = (em / 3.0) as usize * usize::from(art[1] > 0 && caption[1] > 0);
        let size = [art[0].max(caption[0]), art[1] + gap + caption[1]];
        let whole = Area {
            corner: placement.corner(size, format),
            size,
        };
        let centred = |part: [usize; 2], down: usize| Area {
            corner: [
                whole.corner[0] + ((size[0] - part[0]) / 2) as i64,
                whole.corner[1] + down as i64,
            ],
            size: part,
        };
        let frame = Area {
            corner: [0; 2],
            size: format.upright_size(),
        };
        let spacing = placement.margin.map_or(2.0 * em, |margin| margin.max(0.0)) as usize;
        let (window, area) = match placement.tile {
            true => (whole, frame),
            false => (whole.overlap(frame), whole.overlap(frame)),
        };
        if area.size.contains(&0) {
            let ([x, y], [width, height]) = (whole.corner, frame.size);
            return Err(Error::failed(format!(
                "at {x},{y} the logo would lie wholly outside the {width}×{height} picture"
            )));
        }
        let pixels = |area: Area| area.size[0].saturating_mul(area.size[1]);
        if pixels(area)
            .max(pixels(window))
            .saturating_mul(self.timetable().starts.len())
            > MOST_PIXELS
        {
            return Err(too_large());
        }
        let pitch = placement
            .tile
            .then(|| size.map(|side| side.saturating_add(spacing).min(1 << 40)));
        Ok(Composition {
            art: centred(art, 0),
            caption: centred(caption, art[1] + gap),
            window,
            pitch,
            area,
        })
    }

    /// Gives `take` the covered area of each of the logo's pictures.
    pub(super) fn draw(&self, plan: &Composition, mut take: impl FnMut(Raster)) -> Result<()> {
        let Composition {
            art,
            caption,
            window,
            ..
        } = *plan;
        let shown =
            |part: Area| Some(part.overlap(window)).filter(|shown| !shown.size.contains(&0));
        let mut ground = Raster::empty(window.size);
        if let Some((drawing, shown)) = self.caption.as_ref().zip(shown(caption)) {
            ground.paste(
                &drawing.drawn(caption.size, caption.offset(shown), shown.size)?,
                window.offset(shown),
            );
        }
        let mut finish = |part: Option<(Raster, Area)>| {
            let mut picture = ground.clone();
            if let Some((raster, shown)) = part {
                picture.paste(&raster, window.offset(shown));
            }
            take(plan.tiled(picture));
        };
        let mask = |whole, corner, size| {
            self.mask
                .as_ref()
                .map(|mask| mask.first.resampled(whole, corner, size).brightness())
        };
        match self.art.as_ref().zip(shown(art)) {
            Some((Art::Clip(clip), shown)) => {
                let mask = mask(clip.first.size, [0, 0], clip.first.size);
                clip.play(|raster| {
                    let raster = raster.masked(mask.as_deref());
                    finish(Some((
                        raster.resampled(art.size, art.offset(shown), shown.size),
                        shown,
                    )))
                })?;
            }
            Some((Art::Drawing(drawing), shown)) => {
                let raster = drawing.drawn(art.size, art.offset(shown), shown.size)?;
                let mask = mask(art.size, art.offset(shown), shown.size);
                finish(Some((raster.masked(mask.as_deref()), shown)));
            }
            None => self.timetable().starts.iter().for_each(|_| finish(None)),
        }
        Ok(())
    }
}

impl Composition {
    /// The area, covered with copies of `picture` like bricks if there is a pitch.
    fn tiled(&self, picture: Raster) -> Raster {
        let Some([across, down]) = self.pitch.map(|pitch| pitch.map(|step| step as i64)) else {
            return picture;
        };
        let ([width, height], [left, top]) = (self.area.size, self.window.corner);
        let pixel = |index: usize| {
            let (x, y) = ((index % width) as i64 - left, (index / width) as i64 - top);
            let x =
                (x + y.div_euclid(down).rem_euclid(2) * (across / 2)).rem_euclid(across) as usize;
            let y = y.rem_euclid(down) as usize;
            match x < picture.size[0] && y < picture.size[1] {
                true => picture.pixels[y * picture.size[0] + x],
                false => [0.0; 4],
            }
        };
        Raster {
            size: self.area.size,
            pixels: (0..width * height).map(pixel).collect(),
        }
    }
}
