//! What holds for a whole run.

use std::fmt;
use std::str::FromStr;

use kernbind_run::Clock;

use super::options;
use crate::error::{Error, Result};

options! {
    heading = "Kernels";

    /// What holds for all the steps of a pipeline.
    #[derive(Clone, Debug, Default, PartialEq)]
    #[non_exhaustive]
    pub struct Settings {
        /// The size of the output.
        #[help = "The size of the output; with one side alone, as in x720, the other keeps the shape"]
        #[option(value_name = "WxH[xD]", heading = "Output")]
        pub size: Option<Size>,
        /// `@Time` in seconds, or the time of the first frame.
        #[help = "@Time"]
        #[option(value_name = "SECONDS", signed = true)]
        pub time: Option<f64>,
        /// Frames in a second. `@TimeInc` is its inverse. By default 24, or a video's own.
        #[help = "Frames in a second; @TimeInc is its inverse [default: 24, or a video's own]"]
        #[option(value_name = "FPS")]
        pub fps: Option<f64>,
        /// The channels of a picture output, from 1 to 4. By default it has those of its source.
        #[help = "A picture's channels: 1 grey, 2 grey and alpha, 3 RGB, 4 RGBA [default: its source's]"]
        #[option(value_name = "COUNT", heading = "Output")]
        pub channels: Option<usize>,
        /// The binding that work runs over, in every step that has it.
        #[help = "The binding that work runs over [default: the first that is written]"]
        #[option(value_name = "NAME", per_step = true)]
        pub runover: Option<String>,
        /// The names of the detail lists that hold each workset's start and length.
        #[help = "The detail lists that hold each workset's start and length"]
        #[option(value_name = "STARTS,LENGTHS")]
        pub worksets: Option<[String; 2]>,
        /// A detail that ends the iterations of the steps and groups that write it, once it is not 0.
        #[help = "Stop the iterations early, once this detail is not 0"]
        #[option(value_name = "NAME")]
        pub until: Option<String>,
        /// The launch size of kernels on `image2d_t`, in place of each plane's own.
        #[help = "The launch size of kernels on image2d_t [default: each plane's]"]
        #[option(value_name = "WxH")]
        pub grid: Option<Size>,
        /// Whether to look for stray accesses and values that are not finite, and fail on any.
        #[help = "Report each binding's first access out of range and first NaN or infinity, and unsynchronised updates, and fail on any"]
        pub check: bool,
        /// Whether to generate the plainest code that has the same meaning.
        #[help = "Generate the plainest code that has the same meaning"]
        pub no_optimize: bool,
        /// The bytes that the data may take at once. More runs in tiles. By default, what the device and the host have free.
        #[help = "What the data may take at once, such as 256MiB; more runs in tiles [default: what is free]"]
        #[option(value_name = "SIZE")]
        pub memory: Option<u64>,
    }
}

impl Settings {
    /// The size, unless it leaves a side to the last result's shape.
    pub(crate) fn whole_size(&self) -> Option<&Size> {
        self.size.as_ref().filter(|size| size.is_whole())
    }

    pub(crate) fn clock(&self) -> Clock {
        Clock {
            start: self.time.unwrap_or(0.0),
            rate: self.fps,
        }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        match (self.channels, self.fps) {
            (Some(channels @ (0 | 5..)), _) => Err(Error::usage(format!(
                "a picture has 1 to 4 channels, not {channels}"
            ))),
            (_, Some(fps)) if !(fps > 0.0 && fps.is_finite()) => Err(Error::usage(format!(
                "the frame rate must be above 0, not {fps}"
            ))),
            _ => Ok(()),
        }
    }
}

/// A count, a width and height, or those and a depth. It is written `N`, `WxH` or `WxHxD`.
///
/// In `Wx` and `xH`, the other side keeps the shape of a run's result, and is 0 here.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Size(Vec<usize>);

impl Size {
    /// The one to three numbers.
    pub fn extents(&self) -> &[usize] {
        &self.0
    }

    pub(crate) fn is_whole(&self) -> bool {
        !matches!(self.0[..], [0, (1..)] | [(1..), 0])
    }

    /// All three, with 1 for those left out.
    pub(crate) fn padded(&self) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.0.get(axis).copied().unwrap_or(1))
    }
}

impl<const N: usize> From<[usize; N]> for Size {
    fn from(extents: [usize; N]) -> Self {
        const { assert!(N >= 1 && N <= 3, "a size has one to three extents") };
        Self(extents.to_vec())
    }
}

impl FromStr for Size {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let side = |text: &str| text.trim().parse().ok().filter(|side| *side > 0);
        let size = match text.trim().split_once(['x', 'X', '×']) {
            Some(("", height)) => side(height).map(|height| Self(vec![0, height])),
            Some((width, "")) => side(width).map(|width| Self(vec![width, 0])),
            _ => kernbind_lang::parse_size(text).map(Self),
        };
        size.ok_or_else(|| {
            Error::usage(format!(
                "`{text}` is not a size; write it like 1920x1080, x720 or 64x64x64"
            ))
        })
    }
}

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = |side: &usize| {
            if *side == 0 && !self.is_whole() {
                String::new()
            } else {
                side.to_string()
            }
        };
        let extents: Vec<_> = self.0.iter().map(word).collect();
        formatter.write_str(&extents.join("x"))
    }
}
