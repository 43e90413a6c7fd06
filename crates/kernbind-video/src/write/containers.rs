//! What each kind of file is expected to hold, where trying cannot tell.

use crate::ffmpeg::{CodecId, Container};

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
    pub fn plays(&self, codec: CodecId) -> bool {
        let sound = [
            CodecId::AAC,
            CodecId::AAC_LATM,
            CodecId::AC3,
            CodecId::EAC3,
            CodecId::DTS,
        ];
        let more = [
            CodecId::MP2,
            CodecId::MP3,
            CodecId::OPUS,
            CodecId::TRUEHD,
            CodecId::S302M,
        ];
        let rest = [
            CodecId::DVB_SUBTITLE,
            CodecId::DVB_TELETEXT,
            CodecId::SMPTE_KLV,
            CodecId::TIMED_ID3,
        ];
        !self.swallows_anything || [&sound[..], &more, &rest].concat().contains(&codec)
    }
}
