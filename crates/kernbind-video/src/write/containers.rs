//! What each kind of file is expected to hold, where trying cannot tell.

use sys::AVCodecID::{self, *};

use crate::ffmpeg::{Container, sys};

/// The customs of one container.
pub struct Habits {
    /// Video encoders in order of preference, before the container's usual one.
    pub encoders: &'static [&'static str],
    pub sound_encoders: &'static [&'static str],
    /// MP4 and its relatives, which can say how the picture is turned, and hold cover art.
    pub quicktime: bool,
    pub holds_alpha: bool,
    /// Whether it has a slot for each frame, and no timestamps.
    pub constant_rate: bool,
    /// Whether it takes any stream as private data that no player knows.
    swallows_anything: bool,
}

const GENERAL: &[&str] = &[
    "h264_nvenc",
    "libx264",
    "hevc_nvenc",
    "libx265",
    "libvpx-vp9",
    "prores_ks",
    "ffv1",
    "mpeg4",
];

impl Habits {
    pub fn of(container: Container) -> Self {
        let name = container.name();
        let is = |names: &[&str]| names.contains(&name.as_str());
        Self {
            encoders: match name.as_str() {
                "mp4" | "mov" | "matroska" | "ipod" | "3gp" | "flv" | "avi" => GENERAL,
                "mpegts" => &GENERAL[..4],
                "webm" | "ivf" => &["libvpx-vp9", "libaom-av1"],
                "nut" => &["ffv1"],
                "mpeg" => &["mpeg2video"],
                _ => &[],
            },
            sound_encoders: if is(&["mpeg", "avi", "mxf"]) {
                &[]
            } else {
                &["aac", "libopus", "libvorbis"]
            },
            quicktime: is(&["mp4", "mov", "ipod", "3gp", "3g2", "ismv", "f4v"]),
            holds_alpha: is(&["mov", "matroska", "webm", "nut", "apng", "avi"]),
            constant_rate: is(&["avi", "yuv4mpegpipe", "mxf", "dv"]),
            swallows_anything: is(&["mpegts"]),
        }
    }

    /// Whether a stream that the muxer accepts will also be understood.
    pub fn plays(&self, codec: AVCodecID) -> bool {
        let sound = [
            AV_CODEC_ID_AAC,
            AV_CODEC_ID_AAC_LATM,
            AV_CODEC_ID_AC3,
            AV_CODEC_ID_EAC3,
            AV_CODEC_ID_DTS,
        ];
        let more = [
            AV_CODEC_ID_MP2,
            AV_CODEC_ID_MP3,
            AV_CODEC_ID_OPUS,
            AV_CODEC_ID_TRUEHD,
            AV_CODEC_ID_S302M,
        ];
        let rest = [
            AV_CODEC_ID_DVB_SUBTITLE,
            AV_CODEC_ID_DVB_TELETEXT,
            AV_CODEC_ID_SMPTE_KLV,
            AV_CODEC_ID_TIMED_ID3,
        ];
        !self.swallows_anything || [&sound[..], &more, &rest].concat().contains(&codec)
    }
}
