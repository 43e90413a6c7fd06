//! An overlay's picture, clip or text: read once, and prepared once for the frames that it goes on.

mod clip;
mod compose;
mod drawing;
mod layer;
mod light;
mod overlay;
mod placement;
mod resample;
mod still;

use std::path::Path;

use kernbind_types::Timetable;

use self::clip::Clip;
use self::drawing::Drawing;
pub use self::layer::Layer;
pub use self::overlay::{Overlay, Patch, Rectangle};
pub use self::placement::{Placement, Position};
use crate::{Error, Result};

/// The most pixels in all of a logo's frames together, as they are drawn.
const MOST_PIXELS: usize = 1 << 27;

/// A picture or a short clip, some text, or the text under the other: upright, in sRGB with alpha.
#[derive(Default)]
pub struct Logo {
    art: Option<Art>,
    /// Its brightness lets the art through.
    mask: Option<Clip>,
    caption: Option<Drawing>,
}

enum Art {
    Clip(Clip),
    Drawing(Drawing),
}

impl Logo {
    /// Reads SVG, PNG, JPEG, WebP and TIFF, and anything that FFmpeg can: GIF, APNG, WebM with alpha.
    pub fn open(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default();
        let art =
            match extension.eq_ignore_ascii_case("svg") || extension.eq_ignore_ascii_case("svgz") {
                true => Drawing::read(path).map(Art::Drawing),
                false => Clip::read(path).map(Art::Clip),
            };
        let art = Some(art.map_err(|error| error.during(path.display()))?);
        Ok(Self {
            art,
            ..Self::default()
        })
    }

    /// Lets the logo through only where the picture at `path` is white. It is stretched to the logo.
    pub fn with_mask(mut self, path: &Path) -> Result<Self> {
        if self.art.is_none() {
            return Err(Error::usage("a mask is for a logo, and there is none"));
        }
        self.mask = Some(Clip::read(path).map_err(|error| error.during(path.display()))?);
        Ok(self)
    }

    /// Adds `text`, in a `color` that is written `RRGGBB` and by default white.
    pub fn with_text(
        mut self,
        text: &str,
        font: Option<&Path>,
        color: Option<&str>,
    ) -> Result<Self> {
        let color = color.unwrap_or("ffffff");
        let digits = Some(color.trim_start_matches('#')).filter(|digits| {
            digits.len() == 6 && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
        });
        let number = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok());
        let [_, rgb @ ..] = number
            .ok_or_else(|| {
                Error::usage(format!("`{color}` is not a colour; write it like ffcc00"))
            })?
            .to_be_bytes();
        self.caption = Some(Drawing::of_text(text, font, rgb)?);
        Ok(self)
    }

    /// When each of its pictures is shown.
    pub fn timetable(&self) -> Timetable {
        match &self.art {
            Some(Art::Clip(clip)) => clip.timetable.clone(),
            _ => always(),
        }
    }
}

/// The timetable of one picture.
fn always() -> Timetable {
    Timetable {
        starts: vec![0.0],
        period: 1.0,
    }
}

fn too_large() -> Error {
    Error::failed(format!(
        "as it is drawn, the logo has over {MOST_PIXELS} pixels in all its frames; make it smaller or shorter"
    ))
}
