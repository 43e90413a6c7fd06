//! How to write a video.

use super::containers::Habits;
use super::encoder;
use crate::ffmpeg::{Codec, Container, PixelFormat};
use crate::{Error, Result, pixel_format};

/// How to encode. Start from the default and set fields.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WriteOptions {
    /// An FFmpeg encoder such as `libx265`, or a format such as `hevc`.
    pub codec: Option<String>,
    /// The quality, on the encoder's own scale: lower is better, and 0 loses nothing.
    pub crf: Option<f32>,
    /// Options for the encoder, by FFmpeg's names.
    pub encoder_options: Vec<(String, String)>,
    /// The encoder's pixel format, by FFmpeg's name.
    pub pixel_format: Option<String>,
    /// The bits that the frames' samples were given on purpose, so that fewer get a warning.
    pub depth: Option<u32>,
    /// `copy`, `none`, or an encoder or format. By default sound is copied if the container can hold it.
    pub audio: Option<String>,
    /// Whether tags, chapters, cover art and data streams are left out.
    pub strip_metadata: bool,
    /// Whether it is for browsers: H.264 and stereo AAC unless others are named, and no location.
    pub for_web: bool,
    /// Its position in a [`Ladder`](super::Ladder), whose videos are written in segments.
    pub rung: Option<usize>,
}

/// What a pixel format holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Samples {
    /// The bits in a sample, from 8 to 16.
    pub depth: u32,
    /// Luma samples for each chroma sample in x and y.
    pub subsampling: [usize; 2],
    /// Whether they are red, green and blue.
    pub is_rgb: bool,
    /// Whether there is alpha.
    pub alpha: bool,
}

/// What becomes of sound.
pub(super) enum Audio {
    AsItFits,
    Copy,
    None,
    /// The encoders to try.
    Convert(Vec<Codec>),
}

impl WriteOptions {
    /// What frames should hold for the [`pixel_format`](Self::pixel_format), if there is one.
    pub fn samples(&self) -> Result<Option<Samples>> {
        let planar = self.pixels()?.map(pixel_format::planar_twin).transpose()?;
        Ok(planar.map(|planar| Samples {
            depth: planar.depth(),
            subsampling: planar.subsampling(),
            is_rgb: planar.is_rgb(),
            alpha: planar.has_alpha(),
        }))
    }

    pub(super) fn is_lossless(&self) -> bool {
        self.crf == Some(0.0)
    }

    pub(super) fn pixels(&self) -> Result<Option<PixelFormat>> {
        let named = |name: &String| {
            crate::ffmpeg::load()?;
            PixelFormat::named(name).filter(|pixels| pixels.can_be_made()).ok_or_else(|| {
                Error::usage(format!("`{name}` is not a pixel format that can be written; `ffmpeg -pix_fmts` lists them, such as yuv420p"))
            })
        };
        self.pixel_format.as_ref().map(named).transpose()
    }

    pub(super) fn audio(&self) -> Result<Audio> {
        Ok(match self.audio.as_deref() {
            None => Audio::AsItFits,
            Some("copy") => Audio::Copy,
            Some("none") => Audio::None,
            Some(name) => {
                let is_meant = |codec: &Codec| {
                    codec.encodes_sound() && (codec.name() == name || codec.id().name() == name)
                };
                let codecs: Vec<_> = Codec::all().filter(is_meant).collect();
                if codecs.is_empty() {
                    return Err(Error::usage(format!(
                        "this FFmpeg has no sound encoder called `{name}`; --audio takes copy, none, or a name such as aac or opus"
                    )));
                }
                Audio::Convert(codecs)
            }
        })
    }

    /// Checks all that can be known without frames.
    pub(super) fn check(&self, container: Container) -> Result<()> {
        self.codec.as_deref().map(encoder::named).transpose()?;
        self.audio()?;
        let wrong = if let Some(crf) = self.crf.filter(|crf| !(0.0..=63.0).contains(crf)) {
            format!("--crf {crf} is out of range; 0 loses nothing, and 18 to 28 is usual")
        } else if let Some((pixels, depth)) = self.pixels()?.zip(self.depth)
            && pixels.depth() != depth
        {
            format!(
                "{pixels} has {} bits, and --depth asks for {depth}; leave one out",
                pixels.depth()
            )
        } else if self.for_web && !Habits::of(container).quicktime {
            "--preset web makes MP4 files; end the output's name in .mp4".to_owned()
        } else if self.for_web && self.is_lossless() {
            "browsers do not play lossless video; give --crf 1 or more".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::usage(wrong))
    }
}
