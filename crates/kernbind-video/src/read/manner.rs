//! What may change amid a video, though all its frames are described by the first.

use kernbind_types::{Primaries, Scan, Transfer};

use crate::Ratio;
use crate::ffmpeg::{Picture, Stream};
use crate::tags::Tags;

/// How a frame asks to be shown.
#[derive(Clone, Copy)]
pub struct Manner {
    /// Its displayed width over its height.
    shape: f64,
    light: (Transfer, Primaries),
    scan: Scan,
}

impl Manner {
    pub fn of(picture: &Picture, stream: &Stream) -> Self {
        let [width, height] = picture.size();
        let pixel = Ratio::from_raw(picture.sample_aspect_ratio()).map_or(1.0, Ratio::value);
        let color = Tags::of(picture, &stream.parameters).meaning([width, height]);
        Self {
            shape: width as f64 * pixel / height as f64,
            light: color.light(),
            scan: picture.scan(),
        }
    }

    /// What differs from the `first` frame, in words.
    pub fn changes(self, first: Self) -> impl Iterator<Item = &'static str> {
        let changes = [
            (
                (self.shape / first.shape - 1.0).abs() > 0.02,
                "aspect ratio",
            ),
            (self.light != first.light, "transfer curve or primaries"),
            // A progressive frame may as well be shown as two fields.
            (
                self.scan != first.scan && self.scan != Scan::Progressive,
                "interlacing",
            ),
        ];
        changes
            .into_iter()
            .filter_map(|(differs, what)| differs.then_some(what))
    }
}
