//! Where a logo goes and how large it is, as the viewer sees it.

use std::collections::BTreeMap;
use std::str::FromStr;

use kernbind_types::FrameFormat;

use crate::{Error, Result};

/// Where a logo goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Position {
    /// Its top-left corner, in displayed pixels from the top left.
    At([f64; 2]),
    /// Along each axis, 0 for the near margin, 0.5 for the middle and 1 for the far margin.
    Aligned([f64; 2]),
}

impl FromStr for Position {
    type Err = Error;

    /// Takes `X,Y`, `center`, a side such as `top`, or a corner such as `bottom-left`.
    fn from_str(text: &str) -> Result<Self> {
        let number = |text: &str| {
            text.trim()
                .parse::<f64>()
                .ok()
                .filter(|number| number.is_finite())
        };
        let point = text
            .split_once(',')
            .and_then(|(x, y)| Some(Self::At([number(x)?, number(y)?])));
        let aligned = || {
            let mut shares = [0.5; 2];
            for word in text.split('-') {
                match word {
                    "left" | "right" => shares[0] = f64::from(u8::from(word == "right")),
                    "top" | "bottom" => shares[1] = f64::from(u8::from(word == "bottom")),
                    "center" | "centre" => {}
                    _ => return None,
                }
            }
            Some(Self::Aligned(shares))
        };
        point.or_else(aligned).ok_or_else(|| {
            Error::usage(format!("`{text}` is not a position; give X,Y, or a name such as top-right, bottom or center"))
        })
    }
}

/// How a logo is put on a video. Start from the default and set fields.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Placement {
    /// Where; by default at the top right.
    pub position: Position,
    /// The displayed pixels between an aligned logo and the edge; by default a fortieth of the shorter side.
    pub margin: Option<f64>,
    /// The logo's width as a share of the video's; by default it keeps its size.
    pub scale: Option<f64>,
    /// From 0 to 1, which is the default.
    pub opacity: f64,
    /// Whether copies cover the frame, as far apart as the margin.
    pub tile: bool,
}

impl Default for Placement {
    fn default() -> Self {
        Self {
            position: Position::Aligned([1.0, 0.0]),
            margin: None,
            scale: None,
            opacity: 1.0,
            tile: false,
        }
    }
}

/// Far beyond any frame, and far from overflow.
const FARTHEST: f64 = 1e9;

impl Placement {
    /// Reads the parameters `at`, `margin`, `scale`, `opacity` and `tile`.
    pub fn parse(parameters: &BTreeMap<String, String>) -> Result<Self> {
        let number = |name: &str| {
            let parse = |text: &String| {
                text.parse()
                    .map_err(|_| Error::usage(format!("`{name}` takes a number, not `{text}`")))
            };
            parameters.get(name).map(parse).transpose()
        };
        let default = Self::default();
        Ok(Self {
            position: (parameters.get("at")).map_or(Ok(default.position), |at| at.parse())?,
            margin: number("margin")?,
            scale: number("scale")?,
            opacity: number("opacity")?.unwrap_or(default.opacity),
            tile: match parameters.get("tile").map(String::as_str) {
                None | Some("0" | "false") => false,
                Some("1" | "true") => true,
                Some(text) => {
                    return Err(Error::usage(format!("`tile` takes 0 or 1, not `{text}`")));
                }
            },
        })
    }

    /// Checks that the numbers make sense.
    pub fn check(&self) -> Result<()> {
        let wrong = if !(0.0..=1.0).contains(&self.opacity) {
            format!("the opacity is {}; give a number from 0 to 1", self.opacity)
        } else if let Some(scale) = self.scale.filter(|scale| !(*scale > 0.0 && *scale <= 8.0)) {
            format!(
                "the scale is {scale}; give the logo's width as a share of the video's, such as 0.2"
            )
        } else if let Some(margin) = self.margin.filter(|margin| !margin.is_finite()) {
            format!("the margin is {margin}; give a number of pixels")
        } else {
            return Ok(());
        };
        Err(Error::usage(wrong))
    }

    /// The upright pixels that something of a displayed `size` takes, or of a `scale` if there is one.
    pub(super) fn pixels(size: [f64; 2], scale: Option<f64>, format: &FrameFormat) -> [usize; 2] {
        let zoom = scale.map_or(1.0, |scale| scale * format.displayed_size()[0] / size[0]);
        [0, 1].map(|axis| {
            (size[axis] * zoom / pixel_size(format)[axis])
                .round()
                .clamp(1.0, FARTHEST) as usize
        })
    }

    /// Where a logo of `size` starts, in pixels of the upright frame.
    pub(super) fn corner(&self, size: [usize; 2], format: &FrameFormat) -> [i64; 2] {
        let ([width, height], frame, pixel) = (
            format.displayed_size(),
            format.upright_size(),
            pixel_size(format),
        );
        let margin = self.margin.unwrap_or((width.min(height) / 40.0).round());
        let corner = [0, 1].map(|axis| match self.position {
            Position::At(point) => point[axis] / pixel[axis],
            Position::Aligned(shares) => {
                let margin = (margin / pixel[axis]).round();
                (margin + shares[axis] * (frame[axis] as f64 - size[axis] as f64 - 2.0 * margin))
                    .floor()
            }
        });
        corner.map(|at| at.round().clamp(-FARTHEST, FARTHEST) as i64)
    }
}

/// The size of an upright pixel. A displayed one is square and as high as a row.
fn pixel_size(format: &FrameFormat) -> [f64; 2] {
    let [wide, high] = format.orientation.swap(format.pixel_aspect).map(f64::from);
    [wide / high, 1.0]
}
