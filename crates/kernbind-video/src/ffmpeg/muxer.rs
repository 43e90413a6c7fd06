//! Putting packets together into a file or pipe.

use std::ffi::c_int;
use std::io::{Seek, Write};
use std::path::Path;
use std::ptr;

use super::{
    Chapter, CodecId, Dictionary, Io, Packet, Stream, c_string, check, elements, out_of_memory,
    owned, sys, text,
};
use crate::{Ratio, Result};

/// A kind of file that FFmpeg can write.
#[derive(Clone, Copy)]
pub struct Container(&'static sys::AVOutputFormat);

// SAFETY: formats are constant static tables.
unsafe impl Send for Container {}

impl Container {
    /// The container of single video files that end in `extension`.
    pub fn for_extension(extension: &str) -> Result<Option<Self>> {
        super::load()?;
        let name = c_string(format!("video.{extension}"))?;
        // SAFETY: the name is terminated; FFmpeg answers with null or a static table.
        let found =
            unsafe { sys::av_guess_format(ptr::null(), name.as_ptr(), ptr::null()).as_ref() };
        Ok(found.map(Self).filter(|container| {
            !container.has_flag(sys::AVFMT_NOFILE) && container.usual_video_codec() != CodecId::NONE
        }))
    }

    pub fn name(self) -> String {
        // SAFETY: a format's name is a static string.
        unsafe { text(self.0.name()) }
    }

    pub fn has_flag(self, flag: c_int) -> bool {
        self.0.flags() & flag != 0
    }

    pub fn usual_video_codec(self) -> CodecId {
        self.0.video_codec().into()
    }

    pub fn usual_audio_codec(self) -> CodecId {
        self.0.audio_codec().into()
    }

    /// Whether this container knows the four-letter `tag` as a name of `codec`.
    fn knows_tag(self, tag: u32, codec: sys::AVCodecID) -> bool {
        // SAFETY: the table is null, which FFmpeg checks for, or static.
        unsafe { sys::av_codec_get_id(self.0.codec_tag(), tag) == codec }
    }

    /// Finds out whether one file can hold `streams`, by writing a header that goes nowhere.
    pub fn try_streams(self, streams: &[&Stream]) -> Result<()> {
        let mut muxer = Muxer::new(self, Io::writing(std::io::empty(), true)?)?;
        for stream in streams {
            muxer.add_stream(stream, &stream.tags)?;
        }
        muxer.write_header(&[])
    }
}

unsafe fn free(context: &mut *mut sys::AVFormatContext) {
    // SAFETY: called once, by the owner.
    unsafe { sys::avformat_free_context(*context) }
}

owned!(
    /// An output.
    Context,
    sys::AVFormatContext,
    free
);

/// A container being written to a `File`.
pub struct Muxer<File> {
    // Dropped before the sink, to which it points.
    context: Context,
    sink: Io<File>,
    container: Container,
    /// For each stream, the last decoding time written.
    latest: Vec<Option<i64>>,
}

/// Tags that describe how the source was encoded or stored, and would be false of a new file.
fn still_holds(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    let stale = [
        "encoder",
        "major_brand",
        "minor_version",
        "compatible_brands",
        "rotate",
        "alpha_mode",
    ];
    let counts = ["duration", "bps", "number_of_", "_statistics_"];
    !stale.contains(&key.as_str()) && !counts.iter().any(|prefix| key.starts_with(prefix))
}

impl<File: Write + Seek> Muxer<File> {
    pub fn new(container: Container, sink: Io<File>) -> Result<Self> {
        let mut raw = ptr::null_mut();
        // SAFETY: the format is valid and the name terminated; the new context is ours.
        let mut context = unsafe {
            check(sys::avformat_alloc_output_context2(
                &mut raw,
                container.0,
                ptr::null(),
                c"".as_ptr(),
            ))?;
            Context::own(raw)?
        };
        context.set_pb(sink.raw());
        // Y4M deeper than 8 bits, and Dolby audio descriptors, count as unofficial.
        context.set_strict_std_compliance(sys::FF_COMPLIANCE_UNOFFICIAL);
        Ok(Self {
            context,
            sink,
            container,
            latest: Vec::new(),
        })
    }

    /// Names the file under which FFmpeg can read back what it has written.
    pub fn allow_reading_back(&mut self, path: &Path) -> Result<()> {
        let address = c_string([b"file:", path.as_os_str().as_encoded_bytes()].concat())?;
        // SAFETY: the context owns its address, which must come from FFmpeg's allocator.
        unsafe {
            sys::av_free(self.context.url().cast());
            self.context.set_url(sys::av_strdup(address.as_ptr()));
        }
        Ok(())
    }

    /// Adds a stream like `stream`, with `tags`, and returns its number.
    pub fn add_stream(&mut self, stream: &Stream, tags: &Dictionary) -> Result<usize> {
        // SAFETY: the context is valid, and owns the new stream with its parameters and tags.
        unsafe {
            let raw = sys::avformat_new_stream(self.context.raw(), ptr::null()).as_mut();
            let raw = raw.ok_or_else(out_of_memory)?;
            stream.describe(raw)?;
            tags.copy_into(raw.metadata_mut(), still_holds)?;
            let parameters = &mut *raw.codecpar();
            if !self
                .container
                .knows_tag(parameters.codec_tag(), parameters.codec_id())
            {
                parameters.set_codec_tag(0);
            }
        }
        self.latest.push(None);
        Ok(self.latest.len() - 1)
    }

    pub fn add_tags(&mut self, tags: &Dictionary) -> Result<()> {
        // SAFETY: a context's tags are null or valid.
        unsafe { tags.copy_into(self.context.metadata_mut(), still_holds) }
    }

    /// Adds `chapter`, moved to the microseconds `start..end`.
    pub fn add_chapter(&mut self, chapter: &Chapter, [start, end]: [i64; 2]) -> Result<()> {
        let context = &mut *self.context;
        // SAFETY: zeros are a valid chapter. Once it is in the list, the context frees it.
        unsafe {
            let raw = sys::av_mallocz(size_of::<sys::AVChapter>())
                .cast::<sys::AVChapter>()
                .as_mut();
            let raw = raw.ok_or_else(out_of_memory)?;
            (raw.id, raw.start, raw.end) = (i64::from(context.nb_chapters()) + 1, start, end);
            raw.time_base = Ratio::MICROSECOND.raw();
            let (list, count) = (
                &raw mut *context.chapters_mut(),
                &raw mut *context.nb_chapters_mut(),
            );
            check(sys::av_dynarray_add_nofree(
                list.cast(),
                count.cast(),
                ptr::from_mut(raw).cast(),
            ))?;
            chapter.tags.copy_into(&mut raw.metadata, still_holds)
        }
    }

    pub fn write_header(&mut self, options: &[(&str, &str)]) -> Result<()> {
        let mut options = Dictionary::of(options.iter().copied())?;
        // SAFETY: the context has its streams and its file.
        check(unsafe { sys::avformat_write_header(self.context.raw(), options.slot()) }).map(drop)
    }

    /// Writes a packet, timed in units of `tick`, to stream `index`.
    pub fn write(&mut self, index: usize, mut packet: Packet, tick: Ratio) -> Result<()> {
        // SAFETY: a context holds `nb_streams` valid streams.
        let stream =
            unsafe { &*elements(self.context.streams(), self.context.nb_streams())[index] };
        packet.rescale(tick, Ratio::from_raw(stream.time_base()).unwrap_or(tick));
        // A coarser clock can make neighbours coincide, which most containers refuse.
        let step = i64::from(!self.container.has_flag(sys::AVFMT_TS_NONSTRICT));
        if let (Some(time), Some(latest)) = (packet.time(), self.latest[index])
            && time < latest + step
        {
            packet.dts = latest + step;
            packet.pts = packet.pts.max(packet.dts);
        }
        self.latest[index] = packet.time().or(self.latest[index]);
        (packet.stream_index, packet.pos) = (index as c_int, -1);
        // SAFETY: the header is written, and the packet is valid.
        check(unsafe { sys::av_interleaved_write_frame(self.context.raw(), packet.raw()) })
            .map(drop)
    }

    /// Ends a fragment of an MP4 file, and gives the number of bytes so far.
    pub fn end_fragment(&mut self) -> Result<u64> {
        let (context, none) = (self.context.raw(), ptr::null_mut());
        // SAFETY: the header is written. With no packet, these write out what waits.
        unsafe {
            check(sys::av_interleaved_write_frame(context, none))?;
            check(sys::av_write_frame(context, none))?;
            Ok(sys::avio_seek(self.context.pb(), 0, libc::SEEK_CUR) as u64)
        }
    }

    /// Completes the file.
    pub fn finish(self) -> Result<File> {
        // SAFETY: the header is written.
        check(unsafe { sys::av_write_trailer(self.context.raw()) })?;
        drop(self.context);
        Ok(self.sink.into_file())
    }
}
