//! An open decoder, which goes from one part of a video to the next, and on to other videos, without being opened anew.
//!
//! Opening NVDEC takes a tenth of a second, and stalls the card's other decoders. FFmpeg does that at every reset of an
//! H.264 decoder, so there the last frames are pushed out by hidden copies of a key frame.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use kernbind_runtime::Queue;

use super::session::Setup;
use super::split::Role;
use crate::ffmpeg::{Codec, CodecId, Coder, Dictionary, Packet, Picture, Stream, sys};
use crate::hardware::{Borrows, Hardware};
use crate::{Error, Result};

/// The most frames that an H.264 decoder holds back to reorder them.
const MOST_DELAYED: usize = 16;
/// More than any card keeps busy. Each holds its surfaces.
const MOST_SPARES: usize = 12;

pub struct OpenDecoder {
    pub coder: Coder,
    pub queue: Queue,
    pub borrows: Borrows,
    stream: Arc<Stream>,
    is_tolerant: bool,
    /// The frames that it has been sent and has yet to give.
    owed: i64,
    /// A hidden copy of the latest key frame.
    key: Option<Arc<Packet>>,
    /// Whether a part has ended with no reset, so that only a key frame may follow.
    needs_key: bool,
    /// Whether it has been told of the end, after which it takes nothing until a reset.
    is_draining: bool,
    /// Whether it has met something in a stream that it would go on saying of another.
    is_marked: bool,
}

/// What pushes a decoder's last frames out: a hidden key frame, and how many more times it may be sent.
pub type Flush = Option<(Arc<Packet>, usize)>;

/// The hardware decoders that no video uses. The latest is last.
fn spares() -> MutexGuard<'static, Vec<OpenDecoder>> {
    static SPARES: Mutex<Vec<OpenDecoder>> = Mutex::new(Vec::new());
    SPARES.lock().unwrap_or_else(PoisonError::into_inner)
}

impl OpenDecoder {
    /// A spare one that suits, or else a new one.
    pub fn new(setup: &Setup) -> Result<Self> {
        if let Some(mut spare) = is_kept(setup).then(|| Self::spare(setup)).flatten() {
            spare.coder.set_pkt_timebase(setup.stream.tick.raw());
            spare.stream = setup.stream.clone();

            return Ok(spare);
        }
        let queue = setup.device.queue()?;
        let coder = match &setup.hardware {
            Some(hardware) => open(hardware.decoder(&setup.stream, &queue)?, setup.tolerant)?,
            None => software_decoder(&setup.stream, setup.threads, setup.tolerant)?,
        };
        Ok(Self {
            coder,
            queue,
            borrows: Borrows::default(),
            stream: setup.stream.clone(),
            is_tolerant: setup.tolerant,
            owed: 0,
            key: None,
            needs_key: false,
            is_draining: false,
            is_marked: false,
        })
    }

    fn spare(setup: &Setup) -> Option<Self> {
        let mut spares = spares();
        let position = spares.iter().rposition(|spare| {
            (spare.queue.device(), spare.is_tolerant) == (&setup.device, setup.tolerant)
                && spare.stream.is_coded_like(&setup.stream)
        })?;
        Some(spares.remove(position))
    }

    /// Makes it a spare, if it is of the kind that is kept and will then be as good as new.
    pub fn retire(mut self, setup: &Setup) {
        let is_spoiled =
            setup.told.load(Ordering::Relaxed) || setup.has_changed.load(Ordering::Relaxed);
        if !is_kept(setup) || is_spoiled {
            return;
        }
        self.abandon(setup);
        if !self.is_marked {
            self.key = None;
            let mut spares = spares();
            let oldest = (spares.len() == MOST_SPARES).then(|| spares.remove(0));
            spares.push(self);
            // Closing a decoder is slow, so the lock goes first.
            drop((spares, oldest));
        }
    }

    pub fn send(&mut self, packet: &Packet, role: Role) -> Result<()> {
        if std::mem::take(&mut self.needs_key) && role != Role::Fresh {
            self.reset();
        }
        if role == Role::Fresh && self.may_push() {
            self.key = Some(packet.hidden_copy()?.into());
        }
        self.owed += i64::from(packet.is_shown());
        let skipped = match !packet.is_shown() && self.knows_references() {
            true => sys::AVDISCARD_NONREF,
            false => sys::AVDISCARD_DEFAULT,
        };
        self.coder.set_skip_frame(skipped);
        self.coder.send_packet(Some(packet))
    }

    pub fn receive(&mut self) -> Result<Option<Picture>> {
        let turn = sys::AV_FRAME_DATA_DISPLAYMATRIX;
        let own = (self.stream).find_side_data(sys::AV_PKT_DATA_DISPLAYMATRIX);
        Ok(self.coder.receive_picture()?.inspect(|picture| {
            self.owed -= 1;
            self.is_marked |= picture
                .side_data(turn)
                .is_some_and(|turn| Some(turn) != own);
        }))
    }

    /// Starts to end a part. `sequel` is a hidden copy of the key frame that follows it, if that is known.
    pub fn flush(&self, sequel: Option<Packet>, setup: &Setup) -> Flush {
        // In software, a reset costs less than a key frame.
        let is_own_good = setup.hardware.is_some() && !setup.has_changed.load(Ordering::Relaxed);
        let key = sequel
            .map(Arc::new)
            .or(self.key.clone().filter(|_| is_own_good));
        key.filter(|_| self.may_push())
            .map(|key| (key, MOST_DELAYED + 1))
    }

    /// Has it give up some of the part's last frames, which must then be received. Gives `false` once it has none.
    pub fn push(&mut self, flush: &mut Flush) -> Result<bool> {
        match flush {
            _ if self.is_draining => self.reset(),
            _ if self.owed == 0 && self.may_push() => self.needs_key = true,
            Some((key, left @ 1..)) => {
                *left -= 1;
                return self.coder.send_packet(Some(key)).map(|()| true);
            }
            _ => {
                self.is_draining = true;
                return self.coder.send_packet(None).map(|()| true);
            }
        }
        Ok(false)
    }

    /// Makes it forget the part that it is in.
    pub fn abandon(&mut self, setup: &Setup) {
        let mut flush = self.flush(None, setup);
        let can_push = flush.is_some() || self.owed == 0 && self.may_push();
        let mut push_all = || {
            loop {
                while self.receive()?.is_some() {}
                if !self.push(&mut flush)? {
                    return Ok::<_, Error>(());
                }
            }
        };
        if !can_push || push_all().is_err() {
            self.reset();
        }
    }

    fn reset(&mut self) {
        self.coder.reset();
        (self.owed, self.needs_key, self.is_draining) = (0, false, false);
    }

    fn may_push(&self) -> bool {
        self.coder.codec() == CodecId::H264 && self.stream.parameters.has_whole_frames()
    }

    /// Whether a picture says truly if others are predicted from it. In HEVC it speaks only of its own temporal layer.
    fn knows_references(&self) -> bool {
        match (self.coder.codec(), self.stream.parameters.headers()) {
            (CodecId::HEVC, headers @ [1, ..]) => {
                headers.get(21).is_some_and(|byte| byte >> 3 & 7 == 1)
            }
            _ => self.may_push(),
        }
    }
}

/// Whether the decoders of this video are worth keeping, and can be.
fn is_kept(setup: &Setup) -> bool {
    let codecs = [CodecId::H264, CodecId::HEVC, CodecId::VP9, CodecId::AV1];
    setup
        .hardware
        .as_ref()
        .is_some_and(Hardware::is_slow_to_open)
        && codecs.contains(&setup.stream.parameters.codec())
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
    let has_alpha = has_separate_alpha(stream);
    let library = match stream.parameters.codec() {
        CodecId::VP8 if has_alpha => Some("libvpx"),
        CodecId::VP9 if has_alpha => Some("libvpx-vp9"),
        _ => None,
    };
    let codec = match library.map(Codec::decoder_named) {
        Some(Some(codec)) => codec,
        Some(None) => {
            return Err(Error::failed(
                "its alpha can only be decoded by an FFmpeg with libvpx",
            ));
        }
        None => Codec::decoder(stream.parameters.codec())?,
    };
    let mut coder = Coder::decoding(codec, stream)?;
    coder.set_thread_count(threads as i32);
    open(coder, tolerant)
}

fn open(mut coder: Coder, tolerant: bool) -> Result<Coder> {
    // Without this, a crop on the left is rounded down to keep rows aligned.
    *coder.flags_mut() |= sys::AV_CODEC_FLAG_UNALIGNED;
    // H.264 flags its damaged frames, and would also fail on the harmless bad SEI of many cameras.
    // MPEG-2 takes the slices that it leaves to hardware for errors.
    let is_jumpy = match coder.codec() {
        CodecId::H264 => true,
        CodecId::HEVC => false,
        _ => !coder.hw_device_ctx().is_null(),
    };
    if !tolerant && !is_jumpy {
        *coder.err_recognition_mut() |= sys::AV_EF_EXPLODE;
    }
    coder.open(Dictionary::of([])?)?;
    Ok(coder)
}

#[cfg(test)]
mod tests {
    use kernbind_testing::Ffmpeg;

    use super::*;
    use crate::Source;
    use crate::read::open::open_source;

    #[test]
    fn a_decoder_that_is_reset_keeps_no_picture() {
        let (folder, ffmpeg) = (tempfile::tempdir().unwrap(), Ffmpeg::keeping_results_in(""));
        for encoding in [
            "libx264",
            "libx265 -x265-params log-level=none:bframes=4:b-adapt=0:open-gop=0",
            "libvpx-vp9",
        ] {
            let arguments =
                format!("-f lavfi -i testsrc2=64x64 -frames 24 -g 12 -c:v {encoding} a.mp4");
            ffmpeg.run("ffmpeg", folder.path(), &arguments);
            let source = Source::File(folder.path().join("a.mp4"));
            let (mut demuxer, streams, _) = open_source(&source, &Default::default()).unwrap();
            let packets = Vec::from_iter(std::iter::from_fn(|| demuxer.read().unwrap()));
            let mut coder = software_decoder(&streams[0], 1, false).unwrap();
            // Each round stops at a later picture, and the decoder may have more of them ready.
            for count in 1..20 {
                let (mut packets, mut times) = (packets.iter(), Vec::new());
                while times.len() < count {
                    match coder.receive_picture().unwrap() {
                        Some(picture) => times.push(picture.pts()),
                        None => coder.send_packet(packets.next()).unwrap(),
                    }
                }
                let expected = Vec::from_iter((0..).step_by(512).take(count));
                assert_eq!(times, expected, "{encoding}");
                coder.reset();
            }
        }
    }
}
