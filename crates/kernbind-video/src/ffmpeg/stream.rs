//! Descriptions of streams and chapters that outlive their file, and can be given to another.

use sys::{AVMediaType, AVPacketSideDataType};

use super::{CodecId, Dictionary, check, elements, out_of_memory, owned, sys, text};
use crate::{Ratio, Result};

owned!(
    /// What a decoder or muxer must know of a stream.
    Parameters,
    sys::AVCodecParameters,
    sys::avcodec_parameters_free
);

impl Parameters {
    pub fn empty() -> Result<Self> {
        // SAFETY: new parameters are ours.
        unsafe { Self::own(sys::avcodec_parameters_alloc()) }
    }

    pub fn codec(&self) -> CodecId {
        self.codec_id().into()
    }

    /// Whether each packet makes exactly one frame, and no mere field or hidden picture.
    pub fn has_whole_frames(&self) -> bool {
        let is_progressive = self.field_order() == sys::AV_FIELD_PROGRESSIVE;
        match self.codec() {
            CodecId::H264 => is_progressive,
            CodecId::HEVC | CodecId::VP9 | CodecId::AV1 => true,
            _ => self.codec().is_intra_only(),
        }
    }

    /// The codec's headers.
    pub fn headers(&self) -> &[u8] {
        // SAFETY: parameters hold `extradata_size` bytes of them.
        unsafe { elements(self.extradata(), self.extradata_size()) }
    }
}

/// A track of a file.
pub struct Stream {
    pub parameters: Parameters,
    pub tick: Ratio,
    pub tags: Dictionary,
    pub disposition: i32,
    pub frame_rate: Option<Ratio>,
    pub pixel_aspect: Option<Ratio>,
    pub side_data: Vec<(AVPacketSideDataType, Vec<u8>)>,
}

impl Stream {
    /// A stream with no tags.
    pub fn new(parameters: Parameters, tick: Ratio) -> Result<Self> {
        Ok(Self {
            pixel_aspect: Ratio::from_raw(parameters.sample_aspect_ratio()),
            parameters,
            tick,
            tags: Dictionary::of([])?,
            disposition: 0,
            frame_rate: None,
            side_data: Vec::new(),
        })
    }

    pub(super) fn describing(raw: &sys::AVStream) -> Result<Self> {
        let parameters = Parameters::empty()?;
        // SAFETY: a demuxer's stream has valid parameters and tags, and side data of the sizes given.
        unsafe {
            check(sys::avcodec_parameters_copy(
                parameters.raw(),
                raw.codecpar(),
            ))?;
            let entries = match sys::version() >= sys::V6_1 {
                true => elements(
                    parameters.coded_side_data(),
                    parameters.nb_coded_side_data(),
                ),
                false => elements(raw.side_data(), raw.nb_side_data()),
            };
            let copy = |entry: &sys::AVPacketSideData| {
                (entry.type_, elements(entry.data, entry.size).to_vec())
            };
            Ok(Self {
                side_data: entries.iter().map(copy).collect(),
                tick: Ratio::from_raw(raw.time_base()).unwrap_or(Ratio::MICROSECOND),
                tags: Dictionary::copy_of(raw.metadata())?,
                disposition: raw.disposition(),
                frame_rate: Ratio::from_raw(raw.avg_frame_rate()),
                pixel_aspect: Ratio::from_raw(raw.sample_aspect_ratio()),
                parameters,
            })
        }
    }

    /// Makes a muxer's new stream like this one, but for the tags.
    pub(super) fn describe(&self, raw: &mut sys::AVStream) -> Result<()> {
        raw.set_time_base(self.tick.raw());
        raw.set_disposition(self.disposition);
        if let Some(rate) = self.frame_rate {
            raw.set_avg_frame_rate(rate.raw());
        }
        if let Some(aspect) = self.pixel_aspect {
            raw.set_sample_aspect_ratio(aspect.raw());
        }
        // SAFETY: a new stream has valid parameters, and new side data has the room asked for.
        unsafe {
            check(sys::avcodec_parameters_copy(
                raw.codecpar(),
                self.parameters.raw(),
            ))?;
            for (kind, bytes) in &self.side_data {
                let room = if sys::version() >= sys::V6_1 {
                    let parameters = &mut *raw.codecpar();
                    let list = &raw mut *parameters.coded_side_data_mut();
                    let count = parameters.nb_coded_side_data_mut();
                    let entry = sys::av_packet_side_data_new(list, count, *kind, bytes.len(), 0);
                    entry
                        .as_ref()
                        .map_or(std::ptr::null_mut(), |entry| entry.data)
                } else {
                    sys::av_stream_new_side_data(raw, *kind, bytes.len())
                };
                if room.is_null() {
                    return Err(out_of_memory());
                }
                room.copy_from(bytes.as_ptr(), bytes.len());
            }
        }
        Ok(())
    }

    pub fn kind(&self) -> AVMediaType {
        self.parameters.codec_type()
    }

    /// Whether this is a moving picture, and not sound, text or cover art.
    pub fn is_video(&self) -> bool {
        self.kind() == sys::AVMEDIA_TYPE_VIDEO
            && self.disposition & sys::AV_DISPOSITION_ATTACHED_PIC == 0
    }

    pub fn find_side_data(&self, kind: AVPacketSideDataType) -> Option<&[u8]> {
        let found = self.side_data.iter().find(|entry| entry.0 == kind);
        found.map(|entry| entry.1.as_slice())
    }

    /// Whether a decoder would be set up in the same way for `other`.
    pub fn is_coded_like(&self, other: &Self) -> bool {
        let facts = |stream: &Self| {
            let own = &stream.parameters;
            let aspect = [own.sample_aspect_ratio().num, own.sample_aspect_ratio().den];
            (
                (own.codec(), own.profile(), own.format(), own.field_order()),
                ([own.width(), own.height()], aspect, own.chroma_location()),
                (
                    own.color_range(),
                    own.color_space(),
                    own.color_primaries(),
                    own.color_trc(),
                ),
            )
        };
        facts(self) == facts(other)
            && self.parameters.headers() == other.parameters.headers()
            && self.side_data == other.side_data
    }

    /// Such as "aac audio".
    pub fn summary(&self) -> String {
        // SAFETY: FFmpeg answers with null or a static string.
        let kind = unsafe { text(sys::av_get_media_type_string(self.kind())) };
        match self.parameters.codec() {
            CodecId::NONE => format!("unknown {kind}"),
            id => format!("{id} {kind}"),
        }
    }
}

/// A named stretch of a file, in microseconds.
pub struct Chapter {
    pub start: i64,
    pub end: i64,
    pub tags: Dictionary,
}
