//! Rewrites text subtitles in the form that another container holds.

use std::ffi::c_int;

use super::{Codec, Coder, Dictionary, Packet, Stream, check, sys};
use crate::{Error, Ratio, Result};

/// Room for one subtitle.
const MOST_BYTES: usize = 1 << 16;

/// A decoder and an encoder in a row.
pub struct SubtitleConverter {
    decoder: Coder,
    encoder: Coder,
    tick: Ratio,
}

impl SubtitleConverter {
    pub fn new(stream: &Stream, codec: Codec) -> Result<Self> {
        let mut decoder = Coder::decoding(Codec::decoder(stream.parameters.codec())?, stream)?;
        decoder.open(Dictionary::of([])?)?;
        if decoder.subtitle_header().is_null() {
            return Err(Error::failed("they are pictures, not text"));
        }
        let mut encoder = Coder::new(codec)?;
        encoder.set_time_base(stream.tick.raw());
        // SAFETY: the header holds the styles as terminated text; the encoder frees its copy.
        let header = unsafe { sys::av_strdup(decoder.subtitle_header().cast()) };
        if header.is_null() {
            return Err(super::out_of_memory());
        }
        encoder.set_subtitle_header(header.cast());
        encoder.set_subtitle_header_size(decoder.subtitle_header_size());
        encoder.open(Dictionary::of([])?)?;
        let tick = stream.tick;
        Ok(Self {
            decoder,
            encoder,
            tick,
        })
    }

    /// The stream that comes out.
    pub fn output(&self) -> Result<Stream> {
        Stream::new(self.encoder.parameters()?, self.tick)
    }

    /// The subtitle in its new form, unless it has no text.
    pub fn convert(&mut self, packet: &Packet) -> Result<Option<Packet>> {
        let mut bytes = vec![0; MOST_BYTES];
        // SAFETY: zeros are an empty subtitle, which is freed after use; the buffer has the size given.
        let length = unsafe {
            let (mut subtitle, mut decoded) = (std::mem::zeroed::<sys::AVSubtitle>(), 0);
            check(sys::avcodec_decode_subtitle2(
                self.decoder.raw(),
                &mut subtitle,
                &mut decoded,
                packet.raw(),
            ))?;
            subtitle.start_display_time = 0;
            let length = match subtitle.num_rects {
                0 => 0,
                _ => sys::avcodec_encode_subtitle(
                    self.encoder.raw(),
                    bytes.as_mut_ptr(),
                    MOST_BYTES as c_int,
                    &subtitle,
                ),
            };
            sys::avsubtitle_free(&mut subtitle);
            check(length)?
        };
        let mut converted = Packet::copy_of(&bytes[..length as usize])?;
        (converted.pts, converted.dts, converted.duration) =
            (packet.pts, packet.pts, packet.duration);
        converted.flags = sys::AV_PKT_FLAG_KEY;
        Ok((length > 0).then_some(converted))
    }
}
