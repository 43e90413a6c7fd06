//! One decoder at work, and the way its pictures become frames of one unchanging layout.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use kernbind_runtime::{Buffer, Device};
use kernbind_types::FrameLayout;

use super::decoder::OpenDecoder;
use super::manner::Manner;
use super::split::Role;
use super::timeline::{Clock, Stamp};
use crate::ffmpeg::{Packet, Picture, Scaler, Stream, sys};
use crate::hardware::Hardware;
use crate::tags::Tags;
use crate::{Error, HostFrame, Result, Source, pixel_format};

/// What all the decoders of a video share.
pub struct Setup {
    pub source: Source,
    pub stream: Arc<Stream>,
    pub device: Device,
    pub hardware: Option<Hardware>,
    /// Threads for each software decoder; 0 leaves it to FFmpeg.
    pub threads: usize,
    pub tolerant: bool,
    /// Whether the user has been told that some frames need converting.
    pub told: AtomicBool,
    /// Whether the stream has brought parameter sets of its own, which stay with a decoder.
    pub has_changed: Arc<AtomicBool>,
}

/// A decoded frame on its way to the reader.
pub struct Decoded {
    /// Its number, if frames before it were left out.
    pub number: Option<u64>,
    pub pixels: Pixels,
    pub stamp: Stamp,
    pub manner: Manner,
    pub damaged: bool,
    pub captions: Option<Arc<[u8]>>,
}

pub enum Pixels {
    Device(Vec<Buffer>),
    /// Still the decoder's, in the right layout. The later it is taken, the likelier it is that
    /// the decoder has let go of it.
    Borrowed(Picture),
}

pub struct Session {
    pub decoder: OpenDecoder,
    setup: Arc<Setup>,
    scaler: Scaler,
    clock: Clock,
    received: u64,
}

/// What is given each frame.
pub type Take<'a> = &'a mut dyn FnMut(Decoded) -> Result<()>;

impl Session {
    pub fn open(setup: &Arc<Setup>) -> Result<Self> {
        Ok(Self {
            decoder: OpenDecoder::new(setup)?,
            setup: setup.clone(),
            scaler: Scaler::default(),
            clock: Clock::default(),
            received: 0,
        })
    }

    /// Feeds the decoder, and hands `take` the frames that it then has.
    pub fn send(
        &mut self,
        packet: &Packet,
        role: Role,
        layout: &FrameLayout,
        take: Take,
    ) -> Result<()> {
        let sent = self.decoder.send(packet, role);
        self.judge(sent)?;
        self.receive(layout, take)
    }

    /// Hands `take` the frames that the decoder still holds. `sequel` is the key frame that follows them, if that is known.
    pub fn finish(
        &mut self,
        sequel: Option<Packet>,
        layout: &FrameLayout,
        take: Take,
    ) -> Result<()> {
        let mut flush = self.decoder.flush(sequel, &self.setup);
        loop {
            let pushed = self.decoder.push(&mut flush);
            if self.judge(pushed.map(Some))? == Some(false) {
                return Ok(());
            }
            self.receive(layout, take)?;
        }
    }

    /// Leaves the decoder for a later video, if it suits.
    pub fn retire(self) {
        self.decoder.retire(&self.setup);
    }

    fn receive(&mut self, layout: &FrameLayout, take: Take) -> Result<()> {
        loop {
            let received = self.decoder.receive();
            let picture = match self.judge(received.map(Some))? {
                Some(Some(picture)) => picture,
                Some(None) => return Ok(()),
                // Good frames may be ready behind one that was left out.
                None => continue,
            };
            // A video that starts with an open group has pictures that are concealed and never shown.
            let concealed = self.decoder.coder.has_concealed() && self.received >= 4;
            self.received += 1;
            take(Decoded {
                number: None,
                stamp: self.clock.stamp(&picture),
                manner: Manner::of(&picture, &self.setup.stream),
                damaged: picture.is_damaged() || concealed,
                captions: picture.side_data(sys::AV_FRAME_DATA_A53_CC).map(Arc::from),
                pixels: self.deliver(picture, layout)?,
            })?;
        }
    }

    fn judge<T: Default>(&self, outcome: Result<T>) -> Result<T> {
        outcome.or_else(|error| {
            if !error.blames_input() {
                return Err(error);
            }
            if !self.setup.tolerant {
                return Err(Error::damaged(error.to_string()));
            }
            log::warn!(
                "{}: a damaged frame was left out: {error}",
                self.setup.source
            );
            Ok(T::default())
        })
    }

    fn deliver(&mut self, mut picture: Picture, layout: &FrameLayout) -> Result<Pixels> {
        let format = layout.format;
        let color = Tags::of(&picture, &self.setup.stream.parameters).meaning(format.size);
        let same_colors =
            (color.matrix, color.full_range) == (format.color.matrix, format.color.full_range);
        if let Some(hardware) = &self.setup.hardware {
            if same_colors && hardware.layout(&picture, format) == Some(*layout) {
                match hardware.take(picture, layout, &self.decoder.queue, &self.decoder.borrows)? {
                    Ok(planes) => return Ok(Pixels::Device(planes)),
                    Err(surface) => picture = surface,
                }
            }
            if picture.pixel_format().is_hardware() {
                picture = picture.download()?;
            } else if !self.setup.told.swap(true, Ordering::Relaxed) {
                log::info!(
                    "{} refused part of {}, which is decoded in software",
                    hardware.name(),
                    self.setup.source
                );
            }
        }
        let as_it_lies = pixel_format::layout_in_place(&picture, format).filter(|_| same_colors);
        let frame = match as_it_lies {
            Some(found) if found == *layout && self.setup.device.info().shares_host_memory => {
                return Ok(Pixels::Borrowed(picture));
            }
            Some(found) => HostFrame::sharing(picture, found),
            None => {
                if picture.size() != format.size && !self.setup.told.swap(true, Ordering::Relaxed) {
                    let ([width, height], [first_width, first_height]) =
                        (picture.size(), format.size);
                    log::info!(
                        "{} changes size to {width}×{height}; frames are scaled to its first, {first_width}×{first_height}",
                        self.setup.source
                    );
                }
                Tags::saying(color).apply(&mut picture);
                HostFrame::converting(&picture, format, &mut self.scaler)?
            }
        };
        let frame = if frame.layout == *layout {
            frame
        } else {
            frame.repacked(*layout)?
        };
        Ok(Pixels::Device(frame.upload_planes(&self.decoder.queue)?))
    }
}
