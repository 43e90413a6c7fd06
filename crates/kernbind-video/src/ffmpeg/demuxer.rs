//! Opening a file or pipe, and taking it apart into packets.

use std::ffi::{c_int, c_void};
use std::ptr;

use super::{
    Chapter, Dictionary, Packet, Stream, c_string, check, elements, file_address, known, log,
    owned, sys, text,
};
use crate::{Cancel, Error, Ratio, Result, Source};

owned!(
    /// An open input.
    Context,
    sys::AVFormatContext,
    sys::avformat_close_input
);

/// A container being read.
pub struct Demuxer {
    context: Context,
    // Boxed, and dropped after the context, which polls it through a pointer.
    _cancel: Box<Cancel>,
}

unsafe extern "C" fn is_cancelled(cancel: *mut c_void) -> c_int {
    // SAFETY: this is the demuxer's box, which outlives its context.
    unsafe { &*cancel.cast::<Cancel>() }.is_raised().into()
}

impl Demuxer {
    /// Opens `source` and looks far enough into it to describe its streams.
    ///
    /// FFmpeg may use no protocol but the one we name, so a playlist cannot reach the network.
    pub fn open(source: &Source, cancel: &Cancel) -> Result<Self> {
        log::capture();
        let (address, protocol) = match source {
            Source::File(path) => (file_address(path)?, "file"),
            Source::StandardInput => (c_string("pipe:0")?, "pipe"),
        };
        let mut options =
            Dictionary::of([("protocol_whitelist", protocol), ("pattern_type", "none")])?;
        let mut cancel = Box::new(cancel.clone());
        // SAFETY: `avformat_open_input` frees the context when it fails, so we own it only after.
        let context = unsafe {
            let mut raw = sys::avformat_alloc_context();
            let unopened = raw
                .as_mut()
                .ok_or_else(|| Error::failed("FFmpeg ran out of memory"))?;
            unopened.interrupt_callback = sys::AVIOInterruptCB {
                callback: Some(is_cancelled),
                opaque: (&raw mut *cancel).cast(),
            };
            check(sys::avformat_open_input(
                &mut raw,
                address.as_ptr(),
                ptr::null(),
                options.slot(),
            ))?;
            Context::own(raw)?
        };
        // SAFETY: the context is open.
        check(unsafe { sys::avformat_find_stream_info(context.raw(), ptr::null_mut()) })?;
        Ok(Self {
            context,
            _cancel: cancel,
        })
    }

    /// The next packet of any stream.
    pub fn read(&mut self) -> Result<Option<Packet>> {
        let packet = Packet::empty()?;
        // SAFETY: both are valid.
        match unsafe { sys::av_read_frame(self.context.raw(), packet.raw()) } {
            // A failed read also looks like the end of the file.
            sys::AVERROR_EOF => match self.file().map(|file| file.error) {
                Some(code) if code < 0 && code != sys::AVERROR_EOF => check(code).map(|_| None),
                _ => Ok(None),
            },
            code if code < 0 => check(code).map(|_| None),
            _ => Ok(Some(packet)),
        }
    }

    fn file(&self) -> Option<&sys::AVIOContext> {
        // SAFETY: an open context's file is null or lives as long as it does.
        unsafe { self.context.pb.as_ref() }
    }

    /// The number of bytes taken from the file so far.
    pub fn position(&self) -> i64 {
        // SAFETY: FFmpeg checks for a missing file, and a seek by 0 changes nothing.
        unsafe { sys::avio_seek(self.context.pb, 0, libc::SEEK_CUR) }
    }

    fn raw_streams(&self) -> &[*mut sys::AVStream] {
        // SAFETY: a context holds `nb_streams` of them.
        unsafe { elements(self.context.streams, self.context.nb_streams) }
    }

    pub fn raw_stream(&self, index: usize) -> &sys::AVStream {
        // SAFETY: streams live as long as their context.
        unsafe { &*self.raw_streams()[index] }
    }

    pub fn streams(&self) -> Result<Vec<Stream>> {
        let indices = 0..self.raw_streams().len();
        indices
            .map(|index| Stream::describing(self.raw_stream(index)))
            .collect()
    }

    /// The frames a second that stream `index` seems to be made of.
    pub fn guess_frame_rate(&self, index: usize) -> Option<Ratio> {
        let stream = self.raw_streams()[index];
        // SAFETY: the stream belongs to the context, and the frame is optional.
        Ratio::from_raw(unsafe {
            sys::av_guess_frame_rate(self.context.raw(), stream, ptr::null_mut())
        })
    }

    /// The number of packets of stream `index` that the file's index lists.
    pub fn indexed_packets(&self, index: usize) -> u64 {
        // SAFETY: the stream is valid.
        unsafe { sys::avformat_index_get_entries_count(self.raw_streams()[index]) as u64 }
    }

    pub fn tags(&self) -> Result<Dictionary> {
        // SAFETY: a context's tags are null or valid.
        unsafe { Dictionary::copy_of(self.context.metadata) }
    }

    pub fn chapters(&self) -> Result<Vec<Chapter>> {
        // SAFETY: a context holds `nb_chapters` valid chapters.
        let chapters = unsafe { elements(self.context.chapters, self.context.nb_chapters) };
        let copy = |chapter: &*mut sys::AVChapter| {
            // SAFETY: as above; a chapter's tags are null or valid.
            let (chapter, tags) =
                unsafe { (&**chapter, Dictionary::copy_of((**chapter).metadata)?) };
            let tick = Ratio::from_raw(chapter.time_base).unwrap_or(Ratio::MICROSECOND);
            let [start, end] =
                [chapter.start, chapter.end].map(|time| tick.rescale(time, Ratio::MICROSECOND));
            Ok(Chapter { start, end, tags })
        };
        chapters.iter().map(copy).collect()
    }

    fn format(&self) -> &sys::AVInputFormat {
        // SAFETY: an open context's format is a static table.
        unsafe { &*self.context.iformat }
    }

    /// The first of the container's names: "mov", "matroska", "mpegts".
    pub fn name(&self) -> String {
        // SAFETY: a format's name is a static string.
        let names = unsafe { text(self.format().name) };
        names.split(',').next().unwrap_or_default().into()
    }

    pub fn has_flag(&self, flag: c_int) -> bool {
        self.format().flags & flag != 0
    }

    /// The first timestamp of any stream, in microseconds.
    pub fn start(&self) -> i64 {
        known(self.context.start_time).unwrap_or(0)
    }

    /// The length in microseconds, which may be an estimate.
    pub fn duration(&self) -> Option<i64> {
        known(self.context.duration).filter(|duration| *duration > 0)
    }

    /// The length in microseconds, if the header states it.
    pub fn stated_duration(&self) -> Option<i64> {
        let stated = sys::AVDurationEstimationMethod::AVFMT_DURATION_FROM_STREAM;
        self.duration()
            .filter(|_| self.context.duration_estimation_method == stated)
    }
}
