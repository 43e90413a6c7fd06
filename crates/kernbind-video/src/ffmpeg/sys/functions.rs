//! The functions that we call. None may be called before [`load`] has succeeded.

#![allow(
    non_snake_case,
    clippy::too_many_arguments,
    reason = "these are FFmpeg's own"
)]

use std::ffi::{c_char, c_int, c_uint, c_void};
use std::ops::RangeBounds;

use libloading::Library;

use super::*;

/// On every 64-bit system a `va_list` is passed as one pointer.
pub type VaList = *mut c_void;
pub type Log = unsafe extern "C" fn(*mut c_void, c_int, *const c_char, VaList);
pub type FreeBuffer = unsafe extern "C" fn(*mut c_void, *mut u8);
pub type Transfer = unsafe extern "C" fn(*mut c_void, *mut u8, c_int) -> c_int;
pub type Seek = unsafe extern "C" fn(*mut c_void, i64, c_int) -> i64;

macro_rules! functions {
    ($($name:ident($($argument:ident: $kind:ty),*) $(-> $result:ty)? $(, in $versions:expr)?;)*) => {
        pub(super) struct Functions {
            $(pub $name: Option<unsafe extern "C" fn($($kind),*) $(-> $result)?>,)*
        }

        impl Functions {
            /// Finds all that `version` should have, or names one that is missing.
            ///
            /// # Safety
            /// The libraries must be FFmpeg's, and never be closed.
            pub(super) unsafe fn find(libraries: &[Library], version: Version) -> Result<Self, &'static str> {
                Ok(Self {$(
                    $name: match true $(&& RangeBounds::contains(&$versions, &version))? {
                        // SAFETY: the type is that of FFmpeg's header.
                        true => Some(unsafe { symbol(libraries, stringify!($name)) }?),
                        false => None,
                    },
                )*})
            }
        }

        $(pub unsafe fn $name($($argument: $kind),*) $(-> $result)? {
            let function = loaded().functions.$name.expect("it is called only in a version that has it");
            // SAFETY: passed on to the caller.
            unsafe { function($($argument),*) }
        })*
    };
}

/// # Safety
/// `T` must be the symbol's type.
pub(super) unsafe fn symbol<T: Copy>(
    libraries: &[Library],
    name: &'static str,
) -> Result<T, &'static str> {
    // SAFETY: passed on to the caller.
    let find = |library: &Library| Some(*unsafe { library.get::<T>(name.as_bytes()) }.ok()?);
    libraries.iter().find_map(find).ok_or(name)
}

functions! {
    av_buffer_create(data: *mut u8, size: usize, free: Option<FreeBuffer>, opaque: *mut c_void, flags: c_int) -> *mut AVBufferRef;
    av_buffer_ref(buf: *const AVBufferRef) -> *mut AVBufferRef;
    av_buffer_unref(buf: *mut *mut AVBufferRef);
    av_channel_layout_copy(dst: *mut AVChannelLayout, src: *const AVChannelLayout) -> c_int;
    av_channel_layout_default(ch_layout: *mut AVChannelLayout, nb_channels: c_int);
    av_codec_get_id(tags: *const c_void, tag: c_uint) -> AVCodecID;
    av_codec_is_encoder(codec: *const AVCodec) -> c_int;
    av_codec_iterate(opaque: *mut *mut c_void) -> *const AVCodec;
    av_dict_copy(dst: *mut *mut AVDictionary, src: *const AVDictionary, flags: c_int) -> c_int;
    av_dict_free(m: *mut *mut AVDictionary);
    av_dict_get(m: *const AVDictionary, key: *const c_char, prev: *const AVDictionaryEntry, flags: c_int) -> *mut AVDictionaryEntry;
    av_dict_set(pm: *mut *mut AVDictionary, key: *const c_char, value: *const c_char, flags: c_int) -> c_int;
    av_dynarray_add_nofree(tab_ptr: *mut c_void, nb_ptr: *mut c_int, elem: *mut c_void) -> c_int;
    av_frame_alloc() -> *mut AVFrame;
    av_frame_copy_props(dst: *mut AVFrame, src: *const AVFrame) -> c_int;
    av_frame_free(frame: *mut *mut AVFrame);
    av_frame_get_buffer(frame: *mut AVFrame, align: c_int) -> c_int;
    av_frame_get_side_data(frame: *const AVFrame, type_: AVFrameSideDataType) -> *mut AVFrameSideData;
    av_frame_is_writable(frame: *mut AVFrame) -> c_int;
    av_frame_new_side_data(frame: *mut AVFrame, type_: AVFrameSideDataType, size: usize) -> *mut AVFrameSideData;
    av_free(ptr: *mut c_void);
    av_get_media_type_string(media_type: AVMediaType) -> *const c_char;
    av_get_pix_fmt(name: *const c_char) -> AVPixelFormat;
    av_guess_format(short_name: *const c_char, filename: *const c_char, mime_type: *const c_char) -> *const AVOutputFormat;
    av_guess_frame_rate(ctx: *mut AVFormatContext, stream: *mut AVStream, frame: *mut AVFrame) -> AVRational;
    av_hwdevice_ctx_alloc(type_: AVHWDeviceType) -> *mut AVBufferRef;
    av_hwdevice_ctx_create(device_ctx: *mut *mut AVBufferRef, type_: AVHWDeviceType, device: *const c_char, opts: *mut AVDictionary, flags: c_int) -> c_int;
    av_hwdevice_ctx_create_derived(dst_ctx: *mut *mut AVBufferRef, type_: AVHWDeviceType, src_ctx: *mut AVBufferRef, flags: c_int) -> c_int;
    av_hwdevice_ctx_init(ref_: *mut AVBufferRef) -> c_int;
    av_hwframe_ctx_alloc(device_ctx: *mut AVBufferRef) -> *mut AVBufferRef;
    av_hwframe_ctx_create_derived(derived_frame_ctx: *mut *mut AVBufferRef, format: AVPixelFormat, derived_device_ctx: *mut AVBufferRef, source_frame_ctx: *mut AVBufferRef, flags: c_int) -> c_int;
    av_hwframe_ctx_init(ref_: *mut AVBufferRef) -> c_int;
    av_hwframe_get_buffer(hwframe_ctx: *mut AVBufferRef, frame: *mut AVFrame, flags: c_int) -> c_int;
    av_hwframe_map(dst: *mut AVFrame, src: *const AVFrame, flags: c_int) -> c_int;
    av_hwframe_transfer_data(dst: *mut AVFrame, src: *const AVFrame, flags: c_int) -> c_int;
    av_image_get_linesize(pix_fmt: AVPixelFormat, width: c_int, plane: c_int) -> c_int;
    av_interleaved_write_frame(s: *mut AVFormatContext, pkt: *mut AVPacket) -> c_int;
    av_log_format_line2(ptr: *mut c_void, level: c_int, fmt: *const c_char, vl: VaList, line: *mut c_char, line_size: c_int, print_prefix: *mut c_int) -> c_int;
    av_log_set_callback(callback: Option<Log>);
    av_malloc(size: usize) -> *mut c_void;
    av_mallocz(size: usize) -> *mut c_void;
    av_new_packet(pkt: *mut AVPacket, size: c_int) -> c_int;
    av_opt_set_dict(obj: *mut c_void, options: *mut *mut AVDictionary) -> c_int;
    av_packet_alloc() -> *mut AVPacket;
    av_packet_clone(src: *const AVPacket) -> *mut AVPacket;
    av_packet_free(pkt: *mut *mut AVPacket);
    av_packet_rescale_ts(pkt: *mut AVPacket, tb_src: AVRational, tb_dst: AVRational);
    av_packet_side_data_new(list: *mut *mut AVPacketSideData, count: *mut c_int, type_: AVPacketSideDataType, size: usize, flags: c_int) -> *mut AVPacketSideData, in V6_1..;
    av_pix_fmt_desc_get(pix_fmt: AVPixelFormat) -> *const AVPixFmtDescriptor;
    av_probe_input_buffer2(pb: *mut AVIOContext, fmt: *mut *const AVInputFormat, url: *const c_char, logctx: *mut c_void, offset: c_uint, max_probe_size: c_uint) -> c_int;
    av_read_frame(s: *mut AVFormatContext, pkt: *mut AVPacket) -> c_int;
    av_rescale_q(a: i64, bq: AVRational, cq: AVRational) -> i64;
    av_seek_frame(s: *mut AVFormatContext, stream_index: c_int, timestamp: i64, flags: c_int) -> c_int;
    av_strdup(s: *const c_char) -> *mut c_char;
    av_stream_new_side_data(stream: *mut AVStream, type_: AVPacketSideDataType, size: usize) -> *mut u8, in ..V6_1;
    av_strerror(errnum: c_int, errbuf: *mut c_char, errbuf_size: usize) -> c_int;
    av_timecode_init_from_string(tc: *mut AVTimecode, rate: AVRational, str_: *const c_char, log_ctx: *mut c_void) -> c_int;
    av_timecode_make_string(tc: *const AVTimecode, buf: *mut c_char, framenum: c_int) -> *mut c_char;
    av_write_frame(s: *mut AVFormatContext, pkt: *mut AVPacket) -> c_int;
    av_write_trailer(s: *mut AVFormatContext) -> c_int;
    avcodec_alloc_context3(codec: *const AVCodec) -> *mut AVCodecContext;
    avcodec_decode_subtitle2(avctx: *mut AVCodecContext, sub: *mut AVSubtitle, got_sub_ptr: *mut c_int, avpkt: *mut AVPacket) -> c_int;
    avcodec_descriptor_get_by_name(name: *const c_char) -> *const AVCodecDescriptor;
    avcodec_encode_subtitle(avctx: *mut AVCodecContext, buf: *mut u8, buf_size: c_int, sub: *const AVSubtitle) -> c_int;
    avcodec_find_best_pix_fmt_of_list(pix_fmt_list: *const AVPixelFormat, src_pix_fmt: AVPixelFormat, has_alpha: c_int, loss_ptr: *mut c_int) -> AVPixelFormat;
    avcodec_find_decoder(id: AVCodecID) -> *const AVCodec;
    avcodec_find_decoder_by_name(name: *const c_char) -> *const AVCodec;
    avcodec_find_encoder(id: AVCodecID) -> *const AVCodec;
    avcodec_find_encoder_by_name(name: *const c_char) -> *const AVCodec;
    avcodec_flush_buffers(avctx: *mut AVCodecContext);
    avcodec_free_context(avctx: *mut *mut AVCodecContext);
    avcodec_get_hw_config(codec: *const AVCodec, index: c_int) -> *const AVCodecHWConfig;
    avcodec_get_name(id: AVCodecID) -> *const c_char;
    avcodec_get_supported_config(context: *const AVCodecContext, codec: *const AVCodec, config: AVCodecConfig, flags: c_uint, list: *mut *const c_void, count: *mut c_int) -> c_int, in V7_1..;
    avcodec_open2(avctx: *mut AVCodecContext, codec: *const AVCodec, options: *mut *mut AVDictionary) -> c_int;
    avcodec_parameters_alloc() -> *mut AVCodecParameters;
    avcodec_parameters_copy(dst: *mut AVCodecParameters, src: *const AVCodecParameters) -> c_int;
    avcodec_parameters_free(par: *mut *mut AVCodecParameters);
    avcodec_parameters_from_context(par: *mut AVCodecParameters, codec: *const AVCodecContext) -> c_int;
    avcodec_parameters_to_context(codec: *mut AVCodecContext, par: *const AVCodecParameters) -> c_int;
    avcodec_receive_frame(avctx: *mut AVCodecContext, frame: *mut AVFrame) -> c_int;
    avcodec_receive_packet(avctx: *mut AVCodecContext, avpkt: *mut AVPacket) -> c_int;
    avcodec_send_frame(avctx: *mut AVCodecContext, frame: *const AVFrame) -> c_int;
    avcodec_send_packet(avctx: *mut AVCodecContext, avpkt: *const AVPacket) -> c_int;
    avformat_alloc_context() -> *mut AVFormatContext;
    avformat_alloc_output_context2(ctx: *mut *mut AVFormatContext, oformat: *const AVOutputFormat, format_name: *const c_char, filename: *const c_char) -> c_int;
    avformat_close_input(s: *mut *mut AVFormatContext);
    avformat_find_stream_info(ic: *mut AVFormatContext, options: *mut *mut AVDictionary) -> c_int;
    avformat_free_context(s: *mut AVFormatContext);
    avformat_index_get_entries_count(st: *const AVStream) -> c_int;
    avformat_index_get_entry(st: *mut AVStream, idx: c_int) -> *const AVIndexEntry;
    avformat_new_stream(s: *mut AVFormatContext, c: *const AVCodec) -> *mut AVStream;
    avformat_open_input(ps: *mut *mut AVFormatContext, url: *const c_char, fmt: *const AVInputFormat, options: *mut *mut AVDictionary) -> c_int;
    avformat_write_header(s: *mut AVFormatContext, options: *mut *mut AVDictionary) -> c_int;
    avio_alloc_context(buffer: *mut u8, size: c_int, writes: c_int, opaque: *mut c_void, read: Option<Transfer>, write: Option<Transfer>, seek: Option<Seek>) -> *mut AVIOContext;
    avio_context_free(s: *mut *mut AVIOContext);
    avio_seek(s: *mut AVIOContext, offset: i64, whence: c_int) -> i64;
    avsubtitle_free(sub: *mut AVSubtitle);
    swr_alloc_set_opts2(ps: *mut *mut SwrContext, out_ch_layout: *const AVChannelLayout, out_sample_fmt: AVSampleFormat, out_sample_rate: c_int, in_ch_layout: *const AVChannelLayout, in_sample_fmt: AVSampleFormat, in_sample_rate: c_int, log_offset: c_int, log_ctx: *mut c_void) -> c_int;
    swr_convert(s: *mut SwrContext, out: *mut *mut u8, out_count: c_int, in_: *mut *const u8, in_count: c_int) -> c_int;
    swr_free(s: *mut *mut SwrContext);
    swr_get_out_samples(s: *mut SwrContext, in_samples: c_int) -> c_int;
    swr_init(s: *mut SwrContext) -> c_int;
    swr_next_pts(s: *mut SwrContext, pts: i64) -> i64;
    sws_alloc_context() -> *mut SwsContext;
    sws_freeContext(sws_context: *mut SwsContext);
    sws_getCoefficients(colorspace: c_int) -> *const c_int;
    sws_init_context(sws_context: *mut SwsContext, src_filter: *mut c_void, dst_filter: *mut c_void) -> c_int;
    sws_isSupportedOutput(pix_fmt: AVPixelFormat) -> c_int;
    sws_scale(c: *mut SwsContext, src_slice: *const *const u8, src_stride: *const c_int, src_slice_y: c_int, src_slice_h: c_int, dst: *const *mut u8, dst_stride: *const c_int) -> c_int;
    sws_setColorspaceDetails(c: *mut SwsContext, inv_table: *const c_int, src_range: c_int, table: *const c_int, dst_range: c_int, brightness: c_int, contrast: c_int, saturation: c_int) -> c_int;
}
