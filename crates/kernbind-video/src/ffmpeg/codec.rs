//! Decoders and encoders.

use std::ffi::c_int;
use std::ptr;

use super::{
    CodecId, Dictionary, Packet, Parameters, Picture, PixelFormat, c_string, check, log, owned,
    sys, text,
};
use crate::{Error, Result};

/// One implementation of a decoder or encoder.
#[derive(Clone, Copy)]
pub struct Codec(&'static sys::AVCodec);

// SAFETY: codecs are constant static tables.
unsafe impl Send for Codec {}
// SAFETY: as above.
unsafe impl Sync for Codec {}

/// The elements of a static C list, up to the one that `ends` it.
///
/// # Safety
/// `list` is null or has such an end.
unsafe fn until<T: Copy>(list: *const T, ends: impl Fn(&T) -> bool) -> Vec<T> {
    if list.is_null() {
        return Vec::new();
    }
    // SAFETY: reading stops at the end that the caller promised.
    let elements = (0..).map(|index| unsafe { *list.add(index) });
    elements.take_while(|element| !ends(element)).collect()
}

impl From<&'static sys::AVCodec> for Codec {
    fn from(table: &'static sys::AVCodec) -> Self {
        Self(table)
    }
}

impl Codec {
    pub fn decoder(id: CodecId) -> Result<Self> {
        // SAFETY: FFmpeg answers with null or a static table.
        let found = unsafe { sys::avcodec_find_decoder(id.raw()).as_ref() };
        let missing = || Error::failed(format!("this FFmpeg has no decoder for {id}"));
        found.map(Self).ok_or_else(missing)
    }

    pub fn decoder_named(name: &str) -> Option<Self> {
        let name = c_string(name).ok()?;
        // SAFETY: the name is terminated; FFmpeg answers with null or a static table.
        unsafe { sys::avcodec_find_decoder_by_name(name.as_ptr()).as_ref() }.map(Self)
    }

    pub fn encoder(id: CodecId) -> Option<Self> {
        // SAFETY: FFmpeg answers with null or a static table.
        unsafe { sys::avcodec_find_encoder(id.raw()).as_ref() }.map(Self)
    }

    /// Looks up an encoder by its own name ("libx264") or its format's ("h264").
    pub fn encoder_named(name: &str) -> Option<Self> {
        let terminated = c_string(name).ok()?;
        // SAFETY: the name is terminated; FFmpeg answers with null or a static table.
        let found = unsafe { sys::avcodec_find_encoder_by_name(terminated.as_ptr()).as_ref() };
        found
            .map(Self)
            .or_else(|| Self::encoder(CodecId::named(name)?))
    }

    /// Every decoder and encoder of this FFmpeg.
    pub fn all() -> impl Iterator<Item = Self> {
        let mut position = ptr::null_mut();
        std::iter::from_fn(move || {
            // SAFETY: `position` is FFmpeg's own cursor; it answers with null or a static table.
            unsafe { sys::av_codec_iterate(&mut position).as_ref() }.map(Self)
        })
    }

    pub fn name(self) -> String {
        // SAFETY: a codec's name is a static string.
        unsafe { text(self.0.name()) }
    }

    pub fn id(self) -> CodecId {
        self.0.id().into()
    }

    pub fn encodes_sound(self) -> bool {
        // SAFETY: the codec is a static table.
        self.0.type_() == sys::AVMEDIA_TYPE_AUDIO
            && unsafe { sys::av_codec_is_encoder(self.0) } != 0
    }

    pub fn encodes_video(self) -> bool {
        // SAFETY: the codec is valid.
        self.0.type_() == sys::AVMEDIA_TYPE_VIDEO
            && unsafe { sys::av_codec_is_encoder(self.0) } != 0
    }

    /// The surface format in which this decoder can work on hardware of kind `device`.
    pub fn surface_format(self, device: sys::AVHWDeviceType) -> Option<PixelFormat> {
        // SAFETY: FFmpeg answers with null past the last entry, and with static tables before.
        let config = |index| unsafe { sys::avcodec_get_hw_config(self.0, index).as_ref() };
        let found = (0..)
            .map_while(config)
            .find(|config| config.device_type == device)?;
        PixelFormat::new(found.pix_fmt)
    }

    /// One of its lists of what it supports, which before FFmpeg 7.1 is a `field`.
    fn supported<T>(
        self,
        config: sys::AVCodecConfig,
        field: fn(&sys::AVCodec) -> *const T,
    ) -> *const T {
        if sys::version() < sys::V7_1 {
            return field(self.0);
        }
        let mut list = ptr::null();
        // SAFETY: the codec is valid, and the context and the count are optional.
        unsafe {
            sys::avcodec_get_supported_config(
                ptr::null(),
                self.0,
                config,
                0,
                &mut list,
                ptr::null_mut(),
            )
        };
        list.cast()
    }

    /// What an encoder takes; empty if it takes anything.
    pub fn pixel_formats(self) -> Vec<PixelFormat> {
        // SAFETY: this list ends with "none".
        let list = unsafe {
            let list = self.supported(sys::AV_CODEC_CONFIG_PIX_FORMAT, sys::AVCodec::pix_fmts);
            until(list, |format| PixelFormat::new(*format).is_none())
        };
        list.into_iter().filter_map(PixelFormat::new).collect()
    }

    pub fn sample_formats(self) -> Vec<sys::AVSampleFormat> {
        // SAFETY: this list ends with "none".
        unsafe {
            let list = self.supported(
                sys::AV_CODEC_CONFIG_SAMPLE_FORMAT,
                sys::AVCodec::sample_fmts,
            );
            until(list, |format| *format == sys::AV_SAMPLE_FMT_NONE)
        }
    }

    /// What an audio encoder takes; empty if it takes anything.
    pub fn sample_rates(self) -> Vec<c_int> {
        // SAFETY: this list ends with 0.
        unsafe {
            let list = self.supported(
                sys::AV_CODEC_CONFIG_SAMPLE_RATE,
                sys::AVCodec::supported_samplerates,
            );
            until(list, |rate| *rate == 0)
        }
    }
}

owned!(
    /// A decoder or encoder at work.
    Coder,
    sys::AVCodecContext,
    sys::avcodec_free_context
);

impl Coder {
    /// A coder to be set up and then [opened](Self::open).
    pub fn new(codec: Codec) -> Result<Self> {
        // SAFETY: the codec is valid, and a new context is ours.
        unsafe { Self::own(sys::avcodec_alloc_context3(codec.0)) }
    }

    /// A decoder for `stream`, to be [opened](Self::open).
    pub fn decoding(codec: Codec, stream: &super::Stream) -> Result<Self> {
        let mut coder = Self::new(codec)?;
        // SAFETY: both are valid.
        check(unsafe { sys::avcodec_parameters_to_context(coder.raw(), stream.parameters.raw()) })?;
        coder.set_pkt_timebase(stream.tick.raw());
        coder.set_max_pixels(super::MOST_PIXELS);
        coder.set_opaque(log::new_token());
        Ok(coder)
    }

    pub fn codec(&self) -> CodecId {
        self.codec_id().into()
    }

    /// Starts the coder, and returns the options that it did not know.
    pub fn open(&mut self, mut options: Dictionary) -> Result<Vec<String>> {
        // SAFETY: the context was made for its codec, and the dictionary is valid.
        check(unsafe { sys::avcodec_open2(self.raw(), ptr::null(), options.slot()) })?;
        Ok(options.keys())
    }

    /// What a muxer must know of this encoder's output.
    pub fn parameters(&self) -> Result<Parameters> {
        let parameters = Parameters::empty()?;
        // SAFETY: both are valid.
        check(unsafe { sys::avcodec_parameters_from_context(parameters.raw(), self.raw()) })?;
        Ok(parameters)
    }

    /// Feeds a decoder; `None` ends its input.
    pub fn send_packet(&mut self, packet: Option<&Packet>) -> Result<()> {
        let packet = packet.map_or(ptr::null_mut(), Packet::raw);
        // SAFETY: the coder is valid, and the packet valid or null.
        check(unsafe { sys::avcodec_send_packet(self.raw(), packet) }).map(drop)
    }

    /// A decoder's next frame, if it has one.
    pub fn receive_picture(&mut self) -> Result<Option<Picture>> {
        let picture = Picture::empty()?;
        // SAFETY: both are valid.
        let code = unsafe { sys::avcodec_receive_frame(self.raw(), picture.raw()) };
        Ok(delivered(code)?.then_some(picture))
    }

    /// Feeds an encoder; `None` ends its input.
    pub fn send_picture(&mut self, picture: Option<&Picture>) -> Result<()> {
        let picture = picture.map_or(ptr::null_mut(), Picture::raw);
        // SAFETY: the coder is valid, and the frame valid or null.
        check(unsafe { sys::avcodec_send_frame(self.raw(), picture) }).map(drop)
    }

    /// An encoder's next packet, if it has one.
    pub fn receive_packet(&mut self) -> Result<Option<Packet>> {
        let packet = Packet::empty()?;
        // SAFETY: both are valid.
        let code = unsafe { sys::avcodec_receive_packet(self.raw(), packet.raw()) };
        Ok(delivered(code)?.then_some(packet))
    }

    /// Whether a decoder has had to guess at part of a picture since the last call. Before FFmpeg
    /// 6.1, the flag on the picture itself gets lost between the decoder's threads.
    pub fn has_concealed(&self) -> bool {
        log::take_concealment(self.opaque())
    }

    /// Makes a decoder forget its frames, ready to start at another key frame.
    pub fn reset(&mut self) {
        /// Far more pictures and errors than a decoder holds. Only one that can do nothing but fail gives as many.
        const MOST_READY: usize = 256;
        // Since FFmpeg 7.1, the pictures that HEVC's decoder has ready outlast a flush.
        let ready = std::iter::from_fn(|| self.receive_picture().transpose());
        ready.take(MOST_READY).for_each(drop);
        // SAFETY: the coder is valid and open.
        unsafe { sys::avcodec_flush_buffers(self.raw()) }
    }
}

fn delivered(code: c_int) -> Result<bool> {
    if code == sys::AVERROR_EOF || code == sys::AVERROR(libc::EAGAIN) {
        return Ok(false);
    }
    check(code).map(|_| true)
}
