//! The structures that every version lays out alike. Of those that only FFmpeg makes, this is the start.

use std::ffi::{c_char, c_int, c_uint, c_void};

use super::*;

/// Declares C structures. Those that we make, or that lie in arrays, are `whole`.
macro_rules! structs {
    ($($(#[$attribute:meta])* $extent:ident $name:ident { $($field:ident: $kind:ty,)* })*) => {
        $(
            $(#[$attribute])*
            #[repr(C)]
            pub struct $name { $(pub $field: $kind,)* }
        )*

        #[cfg(test)]
        pub(super) const FIXED: &[(&str, &str, usize, usize)] = &[$($(
            (stringify!($name), stringify!($field), std::mem::offset_of!($name, $field), size_of::<$kind>()),
        )*)*];

        #[cfg(test)]
        pub(super) const SIZES: &[(&str, &str, usize)] =
            &[$((stringify!($name), stringify!($extent), size_of::<$name>()),)*];
    };
}

structs! {
    #[derive(Clone, Copy, PartialEq)]
    whole AVRational { num: c_int, den: c_int, }
    #[derive(Clone, Copy)]
    whole AVChannelLayout { order: c_int, nb_channels: c_int, u: u64, opaque: *mut c_void, }
    whole AVChapter { id: i64, time_base: AVRational, start: i64, end: i64, metadata: *mut AVDictionary, }
    whole AVComponentDescriptor { plane: c_int, step: c_int, offset: c_int, shift: c_int, depth: c_int, }
    whole AVPacketSideData { data: *mut u8, size: usize, type_: AVPacketSideDataType, }
    whole AVSubtitle {
        format: u16, start_display_time: u32, end_display_time: u32, num_rects: c_uint, rects: *mut c_void, pts: i64,
    }
    whole AVTimecode { start: c_int, flags: u32, rate: AVRational, fps: c_uint, }

    start AVBufferRef { buffer: *mut c_void, data: *mut u8, }
    start AVCodecDescriptor {
        id: AVCodecID, type_: AVMediaType, name: *const c_char, long_name: *const c_char, props: c_int,
    }
    start AVCodecHWConfig { pix_fmt: AVPixelFormat, methods: c_int, device_type: AVHWDeviceType, }
    start AVDictionaryEntry { key: *mut c_char, value: *mut c_char, }
    start AVFrameSideData { type_: AVFrameSideDataType, data: *mut u8, size: usize, }
    start AVOption { name: *const c_char, help: *const c_char, offset: c_int, }
    start AVPacket {
        buf: *mut AVBufferRef, pts: i64, dts: i64, data: *mut u8, size: c_int, stream_index: c_int, flags: c_int,
        side_data: *mut AVPacketSideData, side_data_elems: c_int, duration: i64, pos: i64,
    }
    start AVPixFmtDescriptor {
        name: *const c_char, nb_components: u8, log2_chroma_w: u8, log2_chroma_h: u8, flags: u64,
        comp: [AVComponentDescriptor; 4],
    }
    start AVCUDADeviceContext { cuda_ctx: *mut c_void, stream: *mut c_void, }
    start AVOpenCLDeviceContext { device_id: *mut c_void, context: *mut c_void, }
}

#[repr(C)]
pub struct AVIndexEntry {
    pub pos: i64,
    pub timestamp: i64,
    /// Bit-fields, of which the flags are the lowest two.
    pub flags_and_size: c_int,
}

#[repr(C)]
pub struct AVDictionary([u8; 0]);

#[repr(C)]
pub struct SwrContext([u8; 0]);

#[repr(C)]
pub struct SwsContext([u8; 0]);
