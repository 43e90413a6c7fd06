//! The numbers that every version agrees on. Codecs and pixel formats are renumbered, and so go by name.

use std::ffi::c_int;

#[cfg(test)]
use super::{V5_1, V6_0, V6_1, V7_1, Version};

pub const AV_NOPTS_VALUE: i64 = i64::MIN;

/// FFmpeg's code for the system's error `number`.
#[allow(non_snake_case, reason = "FFmpeg's own name")]
pub const fn AVERROR(number: c_int) -> c_int {
    -number
}

/// Declares C's enumerations, which may hold values that we do not know, and plain integers.
macro_rules! constants {
    ($($kind:ident { $($name:ident = $value:literal $(since $since:ident)?;)* })*) => {
        $(
            constants!(@kind $kind);
            $(pub const $name: $kind = constants!(@value $kind $value);)*
        )*

        #[cfg(test)]
        pub(super) const CONSTANTS: &[(&str, c_int, Version)] =
            &[$($((stringify!($name), $value, [$($since,)? V5_1][0]),)*)*];
    };
    (@kind c_int) => {};
    (@kind $kind:ident) => {
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $kind(pub c_int);
    };
    (@value c_int $value:literal) => { $value };
    (@value $kind:ident $value:literal) => { $kind($value) };
}

constants! {
    AVMediaType {
        AVMEDIA_TYPE_UNKNOWN = -1;
        AVMEDIA_TYPE_VIDEO = 0;
        AVMEDIA_TYPE_AUDIO = 1;
        AVMEDIA_TYPE_DATA = 2;
        AVMEDIA_TYPE_SUBTITLE = 3;
    }
    AVColorRange {
        AVCOL_RANGE_UNSPECIFIED = 0;
        AVCOL_RANGE_MPEG = 1;
        AVCOL_RANGE_JPEG = 2;
    }
    AVColorSpace {
        AVCOL_SPC_RGB = 0;
        AVCOL_SPC_BT709 = 1;
        AVCOL_SPC_UNSPECIFIED = 2;
        AVCOL_SPC_FCC = 4;
        AVCOL_SPC_BT470BG = 5;
        AVCOL_SPC_SMPTE170M = 6;
        AVCOL_SPC_SMPTE240M = 7;
        AVCOL_SPC_YCGCO = 8;
        AVCOL_SPC_BT2020_NCL = 9;
        AVCOL_SPC_BT2020_CL = 10;
    }
    AVColorPrimaries {
        AVCOL_PRI_BT709 = 1;
        AVCOL_PRI_UNSPECIFIED = 2;
        AVCOL_PRI_BT2020 = 9;
        AVCOL_PRI_SMPTE431 = 11;
        AVCOL_PRI_SMPTE432 = 12;
    }
    AVColorTransferCharacteristic {
        AVCOL_TRC_BT709 = 1;
        AVCOL_TRC_UNSPECIFIED = 2;
        AVCOL_TRC_LINEAR = 8;
        AVCOL_TRC_LOG = 9;
        AVCOL_TRC_LOG_SQRT = 10;
        AVCOL_TRC_SMPTE2084 = 16;
        AVCOL_TRC_SMPTE428 = 17;
        AVCOL_TRC_ARIB_STD_B67 = 18;
    }
    AVChromaLocation {
        AVCHROMA_LOC_UNSPECIFIED = 0;
        AVCHROMA_LOC_LEFT = 1;
        AVCHROMA_LOC_CENTER = 2;
        AVCHROMA_LOC_TOPLEFT = 3;
        AVCHROMA_LOC_TOP = 4;
        AVCHROMA_LOC_BOTTOM = 6;
    }
    AVFieldOrder {
        AV_FIELD_PROGRESSIVE = 1;
        AV_FIELD_TT = 2;
        AV_FIELD_BB = 3;
    }
    AVPictureType {
        AV_PICTURE_TYPE_I = 1;
    }
    AVDiscard {
        AVDISCARD_DEFAULT = 0;
        AVDISCARD_NONREF = 8;
        AVDISCARD_ALL = 48;
    }
    AVDurationEstimationMethod {
        AVFMT_DURATION_FROM_STREAM = 1;
    }
    AVFrameSideDataType {
        AV_FRAME_DATA_A53_CC = 1;
        AV_FRAME_DATA_STEREO3D = 2;
        AV_FRAME_DATA_DISPLAYMATRIX = 6;
        AV_FRAME_DATA_MASTERING_DISPLAY_METADATA = 11;
        AV_FRAME_DATA_SPHERICAL = 13;
        AV_FRAME_DATA_CONTENT_LIGHT_LEVEL = 14;
        AV_FRAME_DATA_ICC_PROFILE = 15;
        AV_FRAME_DATA_DYNAMIC_HDR_PLUS = 17;
    }
    AVPacketSideDataType {
        AV_PKT_DATA_NEW_EXTRADATA = 1;
        AV_PKT_DATA_DISPLAYMATRIX = 5;
        AV_PKT_DATA_STEREO3D = 6;
        AV_PKT_DATA_MASTERING_DISPLAY_METADATA = 20;
        AV_PKT_DATA_SPHERICAL = 21;
        AV_PKT_DATA_CONTENT_LIGHT_LEVEL = 22;
        AV_PKT_DATA_ICC_PROFILE = 28;
        AV_PKT_DATA_DOVI_CONF = 29;
    }
    AVHWDeviceType {
        AV_HWDEVICE_TYPE_CUDA = 2;
        AV_HWDEVICE_TYPE_VAAPI = 3;
        AV_HWDEVICE_TYPE_VIDEOTOOLBOX = 6;
        AV_HWDEVICE_TYPE_D3D11VA = 7;
        AV_HWDEVICE_TYPE_OPENCL = 9;
    }
    AVSampleFormat {
        AV_SAMPLE_FMT_NONE = -1;
        AV_SAMPLE_FMT_FLT = 3;
        AV_SAMPLE_FMT_FLTP = 8;
    }
    AVPixelFormat {
        AV_PIX_FMT_NONE = -1;
    }
    AVCodecID {
        AV_CODEC_ID_NONE = 0;
    }
    AVCodecConfig {
        AV_CODEC_CONFIG_PIX_FORMAT = 0 since V7_1;
        AV_CODEC_CONFIG_SAMPLE_RATE = 2 since V7_1;
        AV_CODEC_CONFIG_SAMPLE_FORMAT = 3 since V7_1;
    }
    c_int {
        AVERROR_EOF = -541478725;
        AVERROR_EXIT = -1414092869;
        AVFMT_GLOBALHEADER = 64;
        AVFMT_NOFILE = 1;
        AVFMT_NOTIMESTAMPS = 128;
        AVFMT_TS_DISCONT = 512;
        AVFMT_TS_NONSTRICT = 131072;
        AVINDEX_DISCARD_FRAME = 2;
        AVINDEX_KEYFRAME = 1;
        AVSEEK_FLAG_BACKWARD = 1;
        AV_BUFFER_FLAG_READONLY = 1;
        AV_CODEC_FLAG_GLOBAL_HEADER = 4194304;
        AV_CODEC_FLAG_INTERLACED_DCT = 262144;
        AV_CODEC_FLAG_INTERLACED_ME = 536870912;
        AV_CODEC_FLAG_UNALIGNED = 1;
        AV_CODEC_PROP_INTRA_ONLY = 1;
        AV_CODEC_PROP_LOSSY = 2;
        AV_DICT_IGNORE_SUFFIX = 2;
        AV_DISPOSITION_ATTACHED_PIC = 1024;
        AV_EF_EXPLODE = 8;
        AV_FRAME_FLAG_CORRUPT = 1;
        AV_FRAME_FLAG_INTERLACED = 8 since V6_1;
        AV_FRAME_FLAG_TOP_FIELD_FIRST = 16 since V6_1;
        AV_HWACCEL_FLAG_UNSAFE_OUTPUT = 8 since V6_0;
        AV_HWFRAME_MAP_READ = 1;
        AV_LOG_ERROR = 16;
        AV_LOG_INFO = 32;
        AV_PIX_FMT_FLAG_ALPHA = 128;
        AV_PIX_FMT_FLAG_BE = 1;
        AV_PIX_FMT_FLAG_HWACCEL = 8;
        AV_PIX_FMT_FLAG_PAL = 2;
        AV_PIX_FMT_FLAG_RGB = 32;
        AV_PKT_FLAG_CORRUPT = 2;
        AV_PKT_FLAG_DISCARD = 4;
        AV_PKT_FLAG_KEY = 1;
        AV_TIMECODE_STR_SIZE = 23;
        FF_COMPLIANCE_UNOFFICIAL = -1;
    }
}
