//! One decoder at work, and the way its pictures become frames of one unchanging layout.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use kernbind_runtime::{Buffer, Device, Queue};
use kernbind_types::FrameLayout;

use super::manner::Manner;
use super::timeline::Stamp;
use crate::ffmpeg::{Codec, Coder, Dictionary, Packet, Picture, Scaler, Stream, sys};
use crate::hardware::{Borrows, Hardware};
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
}

/// A decoded frame on its way to the reader.
pub struct Decoded {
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
    // Dropped before the queue, whose stream a hardware decoder uses.
    coder: Coder,
    queue: Queue,
    setup: Arc<Setup>,
    scaler: Scaler,
    borrows: Borrows,
    received: u64,
}

/// Whether the stream keeps alpha in a second picture, as WebM does. Only libvpx decodes that.
pub fn has_separate_alpha(stream: &Stream) -> bool {
    stream
        .tags
        .keys()
        .iter()
        .any(|key| key.eq_ignore_ascii_case("alpha_mode"))
}

/// The software decoder for `stream`, opened.
pub fn software_decoder(stream: &Stream, threads: usize, tolerant: bool) -> Result<Coder> {
    use sys::AVCodecID::*;
    let has_alpha = has_separate_alpha(stream);
    let library = match stream.parameters.codec_id {
        AV_CODEC_ID_VP8 if has_alpha => Some("libvpx"),
        AV_CODEC_ID_VP9 if has_alpha => Some("libvpx-vp9"),
        _ => None,
    };
    let codec = match library.map(Codec::decoder_named) {
        Some(Some(codec)) => codec,
        Some(None) => {
            return Err(Error::failed(
                "its alpha can only be decoded by an FFmpeg with libvpx",
            ));
        }
        None => Codec::decoder(stream.parameters.codec_id)?,
    };
    let mut coder = Coder::decoding(codec, stream)?;
    coder.thread_count = threads as i32;
    open(coder, tolerant)
}

fn open(mut coder: Coder, tolerant: bool) -> Result<Coder> {
    // Without this, a crop on the left is rounded down to keep rows aligned.
    coder.flags |= sys::AV_CODEC_FLAG_UNALIGNED as i32;
    // H.264 flags its damaged frames, and would also fail on the harmless bad SEI of many cameras.
    // MPEG-2 takes the slices that it leaves to hardware for errors.
    let is_jumpy = match coder.codec_id {
        sys::AVCodecID::AV_CODEC_ID_H264 => true,
        sys::AVCodecID::AV_CODEC_ID_HEVC => false,
        _ => !coder.hw_device_ctx.is_null(),
    };
    if !tolerant && !is_jumpy {
        coder.err_recognition |= sys::AV_EF_EXPLODE;
    }
    coder.open(Dictionary::of([])?)?;
    Ok(coder)
}

impl Session {
    pub fn open(setup: &Arc<Setup>) -> Result<Self> {
        let queue = setup.device.queue()?;
        let coder = match &setup.hardware {
            Some(hardware) => open(hardware.decoder(&setup.stream, &queue)?, setup.tolerant)?,
            None => software_decoder(&setup.stream, setup.threads, setup.tolerant)?,
        };
        Ok(Self {
            coder,
            queue,
            setup: setup.clone(),
            scaler: Scaler::default(),
            borrows: Borrows::default(),
            received: 0,
        })
    }

    pub fn coder(&mut self) -> &mut Coder {
        &mut self.coder
    }

    /// Whether this is H.264 in which each packet is one frame.
    pub fn is_progressive_h264(&self) -> bool {
        let parameters = &self.setup.stream.parameters;
        parameters.codec_id == sys::AVCodecID::AV_CODEC_ID_H264
            && parameters.field_order == sys::AVFieldOrder::AV_FIELD_PROGRESSIVE
    }

    /// Feeds the decoder; `None` asks it for its last frames.
    pub fn send(&mut self, packet: Option<&Packet>) -> Result<()> {
        let sent = self.coder.send_packet(packet);
        self.judge(sent)
    }

    /// The decoder's next frame, if it has one.
    pub fn receive(&mut self, layout: &FrameLayout) -> Result<Option<Decoded>> {
        let received = self.coder.receive_picture();
        let Some(picture) = self.judge(received)? else {
            return Ok(None);
        };
        // A video that starts with an open group has pictures that are concealed and never shown.
        let concealed = self.coder.has_concealed() && self.received >= 4;
        self.received += 1;
        Ok(Some(Decoded {
            stamp: Stamp::of(&picture),
            manner: Manner::of(&picture, &self.setup.stream),
            damaged: picture.is_damaged() || concealed,
            captions: picture
                .side_data(sys::AVFrameSideDataType::AV_FRAME_DATA_A53_CC)
                .map(Arc::from),
            pixels: self.deliver(picture, layout)?,
        }))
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
                match hardware.take(picture, layout, &self.queue, &self.borrows)? {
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
        Ok(Pixels::Device(frame.upload_planes(&self.queue)?))
    }
}
