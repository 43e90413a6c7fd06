//! Compression formats. FFmpeg's versions number them differently, and name them alike.

use std::ffi::CStr;
use std::fmt;

use super::{c_string, sys};

/// A compression format, by its short name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodecId(&'static str);

macro_rules! known {
    ($($constant:ident = $name:literal,)*) => {
        impl CodecId {
            $(pub const $constant: Self = Self($name);)*
        }

        #[test]
        fn ffmpeg_knows_every_name() {
            super::load().unwrap();
            $(assert_eq!(CodecId::from(CodecId::$constant.raw()), CodecId::$constant);)*
        }
    };
}

known! {
    NONE = "none",
    AAC = "aac",
    AAC_LATM = "aac_latm",
    AC3 = "ac3",
    AV1 = "av1",
    DTS = "dts",
    DVB_SUBTITLE = "dvb_subtitle",
    DVB_TELETEXT = "dvb_teletext",
    EAC3 = "eac3",
    H264 = "h264",
    HEVC = "hevc",
    MP2 = "mp2",
    MP3 = "mp3",
    MPEG1VIDEO = "mpeg1video",
    MPEG2VIDEO = "mpeg2video",
    MPEG4 = "mpeg4",
    OPUS = "opus",
    S302M = "s302m",
    SMPTE_KLV = "klv",
    TIMED_ID3 = "timed_id3",
    TRUEHD = "truehd",
    VP8 = "vp8",
    VP9 = "vp9",
    WRAPPED_AVFRAME = "wrapped_avframe",
}

impl From<sys::AVCodecID> for CodecId {
    fn from(raw: sys::AVCodecID) -> Self {
        // SAFETY: FFmpeg answers with a static string.
        let name = unsafe { CStr::from_ptr(sys::avcodec_get_name(raw)) };
        name.to_str().map_or(Self::NONE, Self)
    }
}

fn descriptor(name: &str) -> Option<&'static sys::AVCodecDescriptor> {
    let name = c_string(name).ok()?;
    // SAFETY: the name is terminated; FFmpeg answers with null or a static table.
    unsafe { sys::avcodec_descriptor_get_by_name(name.as_ptr()).as_ref() }
}

impl CodecId {
    pub fn named(name: &str) -> Option<Self> {
        Some(descriptor(name)?.id.into())
    }

    pub fn name(self) -> &'static str {
        self.0
    }

    pub(super) fn raw(self) -> sys::AVCodecID {
        descriptor(self.0).map_or(sys::AV_CODEC_ID_NONE, |found| found.id)
    }

    fn has_property(self, property: i32) -> bool {
        descriptor(self.0).is_some_and(|found| found.props & property != 0)
    }

    /// Whether no frame is predicted from another.
    pub fn is_intra_only(self) -> bool {
        self.has_property(sys::AV_CODEC_PROP_INTRA_ONLY)
    }

    /// Whether it never loses anything.
    pub fn is_lossless(self) -> bool {
        !self.has_property(sys::AV_CODEC_PROP_LOSSY)
    }
}

impl fmt::Display for CodecId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.0)
    }
}
