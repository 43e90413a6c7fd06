//! An overlay's picture or clip: read once, and prepared once for the frames that it goes on.

mod layer;
mod light;
mod overlay;
mod placement;
mod resample;

use std::path::Path;

use kernbind_types::{Cancel, FrameFormat, FrameLayout, Matrix, Orientation, Packing, Timetable};

pub use self::layer::Layer;
pub use self::overlay::{Overlay, Patch, Rectangle};
pub use self::placement::{Placement, Position};
use self::resample::Raster;
use crate::ffmpeg::{Picture, Scaler, Stream, known};
use crate::read::{describe, open_source, side_data, software_decoder};
use crate::tags::Tags;
use crate::{Error, HostFrame, Result, Source};

/// The most pixels in all of a logo's frames together, before or after scaling.
const MOST_PIXELS: usize = 1 << 27;

/// A still picture or a short clip, upright, in sRGB with alpha.
pub struct Logo {
    /// Each picture, after the time in seconds at which it appears.
    pictures: Vec<(f64, HostFrame)>,
    /// The length of one round in seconds.
    period: f64,
    /// Further coverage, at the logo's size.
    mask: Option<Vec<f32>>,
}

impl Logo {
    /// Reads anything that FFmpeg can: PNG, JPEG, WebP, GIF, APNG, WebM with alpha.
    pub fn open(path: &Path) -> Result<Self> {
        Self::read(path).map_err(|error| error.during(path.display()))
    }

    /// Lets the logo through only where the picture at `path` is white. It is stretched to the logo.
    pub fn with_mask(mut self, path: &Path) -> Result<Self> {
        let (mask, size) = (Self::open(path)?, self.size());
        let stretched = mask.raster(0).resampled(size, [0, 0], size);
        let brightness = |[red, green, blue, _]: &[f32; 4]| {
            green + 0.2126 * (red - green) + 0.0722 * (blue - green)
        };
        self.mask = Some(stretched.pixels.iter().map(brightness).collect());
        Ok(self)
    }

    /// The width and height in pixels.
    pub fn size(&self) -> [usize; 2] {
        self.pictures[0].1.layout.format.size
    }

    /// When each of its pictures is shown.
    pub fn timetable(&self) -> Timetable {
        Timetable {
            starts: self.pictures.iter().map(|(start, _)| *start).collect(),
            period: self.period,
        }
    }

    fn read(path: &Path) -> Result<Self> {
        let (mut demuxer, streams, video) =
            open_source(&Source::File(path.into()), &Cancel::default())?;
        let stream = &streams[video];
        let (mut decoder, mut scaler) = (software_decoder(stream, 1, false)?, Scaler::default());
        let mut logo = Self {
            pictures: Vec::new(),
            period: 0.0,
            mask: None,
        };
        let (mut first_time, mut format) = (None, None);
        loop {
            let packet = demuxer.read()?;
            if packet
                .as_ref()
                .is_some_and(|packet| packet.stream_index as usize != video || packet.size == 0)
            {
                continue;
            }
            decoder.send_packet(packet.as_ref())?;
            while let Some(picture) = decoder.receive_picture()? {
                let seconds = |ticks: i64| ticks as f64 * stream.tick.value();
                let time = known(picture.best_effort_timestamp).map(seconds);
                let start = time.map_or(logo.period, |time| time - *first_time.get_or_insert(time));
                let usual = stream
                    .frame_rate
                    .map_or(0.04, |rate| rate.inverse().value());
                logo.period = start
                    + if picture.ticks() > 0 {
                        seconds(picture.ticks())
                    } else {
                        usual
                    };
                logo.pictures.push((
                    start,
                    upright_rgb(picture, stream, &mut format, &mut scaler)?,
                ));
                if logo.pictures.len() * logo.size()[0] * logo.size()[1] > MOST_PIXELS {
                    return Err(too_large());
                }
            }
            match packet {
                None if logo.pictures.is_empty() => {
                    return Err(Error::failed("it has no picture that can be decoded"));
                }
                None => return Ok(logo),
                Some(_) => {}
            }
        }
    }

    /// Picture `index` with its colours multiplied by its coverage, so that it can be filtered.
    fn raster(&self, index: usize) -> Raster {
        let picture = &self.pictures[index].1;
        let peak = picture.layout.format.peak() as f32;
        let [green, blue, red, alpha] = [0, 1, 2, 3].map(|component| picture.samples(component));
        let pixel = |at: usize| {
            let coverage =
                f32::from(alpha[at]) / peak * self.mask.as_ref().map_or(1.0, |mask| mask[at]);
            let [red, green, blue] =
                [&red, &green, &blue].map(|plane| f32::from(plane[at]) / peak * coverage);
            [red, green, blue, coverage]
        };
        Raster {
            size: self.size(),
            pixels: (0..alpha.len()).map(pixel).collect(),
        }
    }
}

fn too_large() -> Error {
    Error::failed(format!(
        "the logo has over {MOST_PIXELS} pixels in all its frames; make it smaller or shorter"
    ))
}

/// Converts `picture` to planar RGBA, in the `format` that the first picture sets.
fn upright_rgb(
    mut picture: Picture,
    stream: &Stream,
    format: &mut Option<FrameFormat>,
    scaler: &mut Scaler,
) -> Result<HostFrame> {
    let tags = Tags::of(&picture, &stream.parameters);
    let own = describe(
        picture.pixel_format(),
        picture.size(),
        tags,
        &side_data(stream, &picture),
        None,
    )?;
    Tags::saying(own.color).apply(&mut picture);
    let stored = *format.get_or_insert_with(|| {
        let depth = if own.depth > 8 { 16 } else { 8 };
        let mut rgb = FrameFormat {
            depth,
            subsampling: [1, 1],
            alpha: true,
            ..own
        };
        (rgb.color.matrix, rgb.color.full_range) = (Matrix::Rgb, true);
        rgb
    });
    let upright = FrameFormat {
        size: stored.upright_size(),
        orientation: Orientation::default(),
        ..stored
    };
    HostFrame::converting(&picture, stored, scaler)?.repacked(FrameLayout::aligned(
        upright,
        Packing::Planar,
        0,
    ))
}
