//! The structures whose fields move from one major version to the next, and where each has them.

use std::cell::UnsafeCell;
use std::ffi::{c_char, c_int, c_uint, c_void};
use std::marker::PhantomPinned;

use super::*;

pub type GetFormat =
    unsafe extern "C" fn(*mut AVCodecContext, *const AVPixelFormat) -> AVPixelFormat;
pub type FreeDevice = unsafe extern "C" fn(*mut AVHWDeviceContext);

/// A field's offset in each of the [`MAJORS`].
pub(super) type Offsets = [u16; MAJORS.len()];

/// That version has no such field.
pub(super) const NO: u16 = u16::MAX;

/// A late field of `AVCodecContext` that is also an option.
pub(super) const MOST_TELLING: (&std::ffi::CStr, Offsets) =
    (c"max_pixels", [864, 856, 792, 792, 792]);

fn locate<Field>(structure: *const (), offsets: Offsets) -> *mut Field {
    let offset = offsets[major()];
    assert_ne!(
        offset, NO,
        "a field is used only with a version that has it"
    );
    structure.wrapping_byte_add(offset.into()).cast_mut().cast()
}

/// Declares opaque structures. Each field has a getter, and may have `| a_setter` or `& a_place`.
macro_rules! fields {
    ($($structure:ident { $([$($offset:tt),*] $get:ident $(| $set:ident)? $(& $place:ident)?: $kind:ty;)* })*) => {
        $(
            #[repr(C)]
            pub struct $structure(UnsafeCell<PhantomPinned>);

            // SAFETY: only FFmpeg makes these structures, and the offsets are those of its headers.
            #[allow(dead_code, reason = "some fields are only set")]
            impl $structure {$(
                fields!(@methods [$($offset),*], $kind, $get, [$($set)?], [$($place)?]);
            )*}
        )*

        #[cfg(test)]
        pub(super) const MOVING: &[(&str, &str, Offsets, usize)] = &[$($(
            (stringify!($structure), stringify!($get), [$($offset),*], size_of::<$kind>()),
        )*)*];
    };
    (@methods $offsets:expr, $kind:ty, $get:ident, [$($set:ident)?], [$($place:ident)?]) => {
        pub fn $get(&self) -> $kind {
            // SAFETY: see above.
            unsafe { locate::<$kind>(std::ptr::from_ref(self).cast(), $offsets).read() }
        }

        $(pub fn $set(&mut self, value: $kind) {
            // SAFETY: see above.
            unsafe { locate::<$kind>(std::ptr::from_mut(self).cast(), $offsets).write(value) }
        })?

        $(pub fn $place(&mut self) -> &mut $kind {
            // SAFETY: see above.
            unsafe { &mut *locate(std::ptr::from_mut(self).cast(), $offsets) }
        })?
    };
}

fields! {
    //     5    6    7    8    9
    AVFrame {
        [  0,   0,   0,   0,   0] data & data_mut: [*mut u8; 8];
        [ 64,  64,  64,  64,  64] linesize & linesize_mut: [c_int; 8];
        [ 96,  96,  96,  96,  96] extended_data: *mut *mut u8;
        [104, 104, 104, 104, 104] width | set_width: c_int;
        [108, 108, 108, 108, 108] height | set_height: c_int;
        [112, 112, 112, 112, 112] nb_samples | set_nb_samples: c_int;
        [116, 116, 116, 116, 116] format | set_format: c_int;
        [124, 124, 124, 120, 120] pict_type | set_pict_type: AVPictureType;
        [128, 128, 128, 124, 124] sample_aspect_ratio | set_sample_aspect_ratio: AVRational;
        [136, 136, 136, 136, 136] pts | set_pts: i64;
        [144, 144, 144, 144, 144] pkt_dts: i64;
        [168, 168, 160, 160, 160] quality | set_quality: c_int;
        [188, 188, 180,  NO,  NO] interlaced_frame | set_interlaced_frame: c_int;
        [192, 192, 184,  NO,  NO] top_field_first | set_top_field_first: c_int;
        [208, 208, 192, 180, 180] sample_rate | set_sample_rate: c_int;
        [224, 224, 200, 184, 184] buf & buf_mut: [*mut AVBufferRef; 8];
        [316, 316, 292, 276, 276] flags & flags_mut: c_int;
        [320, 320, 296, 280, 280] color_range | set_color_range: AVColorRange;
        [324, 324, 300, 284, 284] color_primaries | set_color_primaries: AVColorPrimaries;
        [328, 328, 304, 288, 288] color_trc | set_color_trc: AVColorTransferCharacteristic;
        [332, 332, 308, 292, 292] colorspace | set_colorspace: AVColorSpace;
        [336, 336, 312, 296, 296] chroma_location | set_chroma_location: AVChromaLocation;
        [344, 344, 320, 304, 304] best_effort_timestamp: i64;
        [360, 360,  NO,  NO,  NO] pkt_duration: i64;
        [ NO, 472, 432, 408, 408] duration: i64;
        [376, 376, 344, 320, 320] decode_error_flags: c_int;
        [392, 392, 352, 328, 328] hw_frames_ctx | set_hw_frames_ctx: *mut AVBufferRef;
        [408, 408, 368, 344, 344] crop_top | set_crop_top: usize;
        [424, 424, 384, 360, 360] crop_left | set_crop_left: usize;
        [448, 448, 408, 384, 384] ch_layout & ch_layout_mut: AVChannelLayout;
    }
    AVCodecContext {
        [ 16,  16,  16,  16,  16] codec: *const AVCodec;
        [ 24,  24,  24,  24,  24] codec_id: AVCodecID;
        [ 48,  48,  48,  48,  48] opaque | set_opaque: *mut c_void;
        [ 56,  56,  56,  56,  56] bit_rate | set_bit_rate: i64;
        [ 68,  68, 420, 420, 420] global_quality: c_int;
        [ 76,  76,  64,  64,  64] flags & flags_mut: c_int;
        [100, 100,  84,  84,  84] time_base | set_time_base: AVRational;
        [724, 716,  92,  92,  92] pkt_timebase | set_pkt_timebase: AVRational;
        [712, 704, 100, 100, 100] framerate | set_framerate: AVRational;
        [116, 116, 116, 112, 112] width | set_width: c_int;
        [120, 120, 120, 116, 116] height | set_height: c_int;
        [124, 124, 124, 120, 120] coded_width: c_int;
        [128, 128, 128, 124, 124] coded_height: c_int;
        [132, 132, 332, 332, 332] gop_size | set_gop_size: c_int;
        [136, 136, 140, 136, 136] pix_fmt | set_pix_fmt: AVPixelFormat;
        [720, 712, 144, 140, 140] sw_pix_fmt: AVPixelFormat;
        [152, 152, 192, 192, 192] get_format | set_get_format: Option<GetFormat>;
        [216, 216, 132, 128, 128] sample_aspect_ratio | set_sample_aspect_ratio: AVRational;
        [324, 324, 148, 144, 144] color_primaries | set_color_primaries: AVColorPrimaries;
        [328, 328, 152, 148, 148] color_trc | set_color_trc: AVColorTransferCharacteristic;
        [332, 332, 156, 152, 152] colorspace | set_colorspace: AVColorSpace;
        [336, 336, 160, 156, 156] color_range | set_color_range: AVColorRange;
        [340, 340, 164, 160, 160] chroma_sample_location | set_chroma_sample_location: AVChromaLocation;
        [348, 348, 168, 164, 164] field_order | set_field_order: AVFieldOrder;
        [352, 352, 344, 344, 344] sample_rate | set_sample_rate: c_int;
        [360, 360, 348, 348, 348] sample_fmt | set_sample_fmt: AVSampleFormat;
        [920, 912, 352, 352, 352] ch_layout & ch_layout_mut: AVChannelLayout;
        [364, 364, 376, 376, 376] frame_size: c_int;
        [520, 520, 528, 528, 528] err_recognition & err_recognition_mut: c_int;
        [636, 636, 656, 656, 656] thread_count | set_thread_count: c_int;
        [692, 684, 708, 708, 704] skip_frame | set_skip_frame: AVDiscard;
        [696, 688, 752, 752, 752] subtitle_header | set_subtitle_header: *mut u8;
        [704, 696, 748, 748, 748] subtitle_header_size | set_subtitle_header_size: c_int;
        [864, 856, 792, 792, 792] max_pixels | set_max_pixels: i64;
        [848, 840, 552, 552, 552] hw_frames_ctx | set_hw_frames_ctx: *mut AVBufferRef;
        [872, 864, 560, 560, 560] hw_device_ctx | set_hw_device_ctx: *mut AVBufferRef;
        [880, 872, 568, 568, 568] hwaccel_flags & hwaccel_flags_mut: c_int;
        [888, 880, 572, 572, 572] extra_hw_frames | set_extra_hw_frames: c_int;
    }
    AVCodecParameters {
        [  0,   0,   0,   0,   0] codec_type: AVMediaType;
        [  4,   4,   4,   4,   4] codec_id: AVCodecID;
        [  8,   8,   8,   8,   8] codec_tag | set_codec_tag: u32;
        [ 16,  16,  16,  16,  16] extradata: *mut u8;
        [ 24,  24,  24,  24,  24] extradata_size: c_int;
        [ NO, 176,  32,  32,  32] coded_side_data & coded_side_data_mut: *mut AVPacketSideData;
        [ NO, 184,  40,  40,  40] nb_coded_side_data & nb_coded_side_data_mut: c_int;
        [ 28,  28,  44,  44,  44] format: c_int;
        [ 32,  32,  48,  48,  48] bit_rate: i64;
        [ 48,  48,  64,  64,  64] profile: c_int;
        [ 56,  56,  72,  72,  72] width: c_int;
        [ 60,  60,  76,  76,  76] height: c_int;
        [ 64,  64,  80,  80,  80] sample_aspect_ratio: AVRational;
        [ 72,  72,  96,  96,  96] field_order: AVFieldOrder;
        [ 76,  76, 100, 100, 100] color_range: AVColorRange;
        [ 80,  80, 104, 104, 104] color_primaries: AVColorPrimaries;
        [ 84,  84, 108, 108, 108] color_trc: AVColorTransferCharacteristic;
        [ 88,  88, 112, 112, 112] color_space: AVColorSpace;
        [ 92,  92, 116, 116, 116] chroma_location: AVChromaLocation;
        [ 96,  96, 120, 120, 120] video_delay: c_int;
        [116, 116, 152, 152, 152] sample_rate: c_int;
        [124, 124, 160, 160, 160] frame_size: c_int;
        [144, 144, 128, 128, 128] ch_layout: AVChannelLayout;
    }
    AVStream {
        [208,  16,  16,  16,  16] codecpar: *mut AVCodecParameters;
        [ 16,  32,  32,  32,  32] time_base | set_time_base: AVRational;
        [ 24,  40,  40,  40,  40] start_time: i64;
        [ 32,  48,  48,  48,  48] duration: i64;
        [ 40,  56,  56,  56,  56] nb_frames: i64;
        [ 48,  64,  64,  64,  64] disposition | set_disposition: c_int;
        [ 52,  68,  68,  68,  68] discard: AVDiscard;
        [ 56,  72,  72,  72,  72] sample_aspect_ratio | set_sample_aspect_ratio: AVRational;
        [ 64,  80,  80,  80,  80] metadata & metadata_mut: *mut AVDictionary;
        [ 72,  88,  88,  88,  88] avg_frame_rate | set_avg_frame_rate: AVRational;
        [200, 216, 216, 204, 204] r_frame_rate: AVRational;
        [184, 200, 200,  NO,  NO] side_data: *mut AVPacketSideData;
        [192, 208, 208,  NO,  NO] nb_side_data: c_int;
    }
    AVFormatContext {
        [  8,   8,   8,   8,   8] iformat: *const AVInputFormat;
        [ 32,  32,  32,  32,  32] pb | set_pb: *mut AVIOContext;
        [ 44,  44,  44,  44,  44] nb_streams: c_uint;
        [ 48,  48,  48,  48,  48] streams: *mut *mut AVStream;
        [ 56,  56,  88,  88,  88] url | set_url: *mut c_char;
        [ 64,  64,  96,  96,  96] start_time: i64;
        [ 72,  72, 104, 104, 104] duration: i64;
        [164, 164,  72,  72,  72] nb_chapters & nb_chapters_mut: c_uint;
        [168, 168,  80,  80,  80] chapters & chapters_mut: *mut *mut AVChapter;
        [176, 176, 192, 192, 192] metadata & metadata_mut: *mut AVDictionary;
        [232, 232, 272, 272, 272] strict_std_compliance | set_strict_std_compliance: c_int;
        [272, 272, 300, 300, 300] duration_estimation_method: AVDurationEstimationMethod;
    }
    AVIOContext {
        [  8,   8,   8,   8,   8] buffer: *mut u8;
        [ 84,  84,  84,  84,  84] error: c_int;
    }
    AVCodec {
        [  0,   0,   0,   0,   0] name: *const c_char;
        [ 16,  16,  16,  16,  16] type_: AVMediaType;
        [ 20,  20,  20,  20,  20] id: AVCodecID;
        [ 40,  40,  40,  40,  NO] pix_fmts: *const AVPixelFormat;
        [ 56,  56,  56,  56,  NO] sample_fmts: *const AVSampleFormat;
        [ 48,  48,  48,  48,  NO] supported_samplerates: *const c_int;
    }
    AVHWDeviceContext {
        [ 16,  16,   8,   8,   8] type_: AVHWDeviceType;
        [ 24,  24,  16,  16,  16] hwctx: *mut c_void;
        [ 32,  32,  24,  24,  24] free | set_free: Option<FreeDevice>;
        [ 40,  40,  32,  32,  32] user_opaque | set_user_opaque: *mut c_void;
    }
    AVHWFramesContext {
        [ 68,  68,  60,  60,  60] format | set_format: AVPixelFormat;
        [ 72,  72,  64,  64,  64] sw_format | set_sw_format: AVPixelFormat;
        [ 76,  76,  68,  68,  68] width | set_width: c_int;
        [ 80,  80,  72,  72,  72] height | set_height: c_int;
    }
    AVOutputFormat {
        [  0,   0,   0,   0,   0] name: *const c_char;
        [ 32,  32,  32,  32,  32] audio_codec: AVCodecID;
        [ 36,  36,  36,  36,  36] video_codec: AVCodecID;
        [ 44,  44,  44,  44,  44] flags: c_int;
        [ 48,  48,  48,  48,  48] codec_tag: *const c_void;
    }
    AVInputFormat {
        [  0,   0,   0,   0,   0] name: *const c_char;
        [ 16,  16,  16,  16,  16] flags: c_int;
    }
}
