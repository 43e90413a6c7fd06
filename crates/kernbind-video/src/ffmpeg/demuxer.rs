//! Opening a file or pipe, and taking it apart into packets.

use std::ffi::c_int;
use std::ptr;

use super::{
    Chapter, Dictionary, Io, MOST_PIXELS, Packet, Stream, c_string, check, elements, known,
    out_of_memory, owned, sys, text,
};
use crate::source::Input;
use crate::{Error, Ratio, Result};

/// Formats that hold no video, but the names of other files or addresses.
const PLAYLISTS: [&str; 7] = [
    "avisynth",
    "concat",
    "dash",
    "hls",
    "imf",
    "sdp",
    "vapoursynth",
];

owned!(
    /// An open input.
    Context,
    sys::AVFormatContext,
    sys::avformat_close_input
);

/// A packet, as a file's index lists it.
#[derive(Clone, Copy)]
pub struct IndexEntry {
    /// The tick at which it is decoded.
    pub time: i64,
    /// Where it starts in the file.
    pub position: i64,
    pub is_key: bool,
    /// An edit list may hide it.
    pub is_shown: bool,
}

/// A container being read.
pub struct Demuxer {
    // Dropped before the input, to which it points.
    context: Context,
    _input: Io<Input>,
}

impl Demuxer {
    /// Reads the header of `input`, whose name ends in `extension`.
    ///
    /// FFmpeg may use no protocol at all, so nothing in the file can make it open another.
    pub fn open(input: Input, extension: &str) -> Result<Self> {
        super::load()?;
        let (seekable, name) = (input.is_seekable, c_string(format!("input.{extension}"))?);
        let (input, mut format) = (Io::reading(input, seekable)?, ptr::null());
        // SAFETY: the input is open and the name terminated. The format found is a static table.
        let format_name = unsafe {
            let (file, name, log) = (input.raw(), name.as_ptr(), ptr::null_mut());
            check(sys::av_probe_input_buffer2(
                file,
                &mut format,
                name,
                log,
                0,
                0,
            ))
            .map_err(unknown)?;
            text((*format).name())
        };
        if PLAYLISTS.contains(&format_name.as_str()) {
            return Err(Error::failed(format!(
                "this is a playlist ({format_name}), and the files that it names are not opened; \
                 join them first, as with `ffmpeg -i LIST -c copy joined.mkv`"
            )));
        }
        let mut options =
            Dictionary::of([("protocol_whitelist", "none"), ("pattern_type", "none")])?;
        // SAFETY: `avformat_open_input` frees the context when it fails, so we own it only after.
        let context = unsafe {
            let mut raw = sys::avformat_alloc_context();
            raw.as_mut().ok_or_else(out_of_memory)?.set_pb(input.raw());
            check(sys::avformat_open_input(
                &mut raw,
                name.as_ptr(),
                format,
                options.slot(),
            ))
            .map_err(unknown)?;
            Context::own(raw)?
        };
        Ok(Self {
            context,
            _input: input,
        })
    }

    /// Reads far enough to describe the streams in full, which may decode some frames.
    pub fn explore(&mut self) -> Result<()> {
        let limit = MOST_PIXELS.to_string();
        let options =
            (self.raw_streams().iter()).map(|_| Dictionary::of([("max_pixels", limit.as_str())]));
        let mut options = options.collect::<Result<Vec<_>>>()?;
        // SAFETY: the context is open, and a list of dictionaries is a list of their pointers.
        let code = unsafe {
            sys::avformat_find_stream_info(self.context.raw(), options.as_mut_ptr().cast())
        };
        check(code).map(drop).map_err(unknown)
    }

    /// The next packet of any stream.
    pub fn read(&mut self) -> Result<Option<Packet>> {
        let packet = Packet::empty()?;
        // SAFETY: both are valid.
        match unsafe { sys::av_read_frame(self.context.raw(), packet.raw()) } {
            // A failed read also looks like the end of the file.
            sys::AVERROR_EOF => match self.file().map(|file| file.error()) {
                Some(code) if code < 0 && code != sys::AVERROR_EOF => check(code).map(|_| None),
                _ => Ok(None),
            },
            code if code < 0 => check(code).map(|_| None),
            _ => Ok(Some(packet)),
        }
    }

    fn file(&self) -> Option<&sys::AVIOContext> {
        // SAFETY: an open context's file is null or lives as long as it does.
        unsafe { self.context.pb().as_ref() }
    }

    /// The number of bytes taken from the file so far.
    pub fn position(&self) -> i64 {
        // SAFETY: FFmpeg checks for a missing file, and a seek by 0 changes nothing.
        unsafe { sys::avio_seek(self.context.pb(), 0, libc::SEEK_CUR) }
    }

    fn raw_streams(&self) -> &[*mut sys::AVStream] {
        // SAFETY: a context holds `nb_streams` of them.
        unsafe { elements(self.context.streams(), self.context.nb_streams()) }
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

    /// Entry `number` in the file's index of stream `index`.
    pub fn index_entry(&self, index: usize, number: u64) -> Option<IndexEntry> {
        let (stream, number) = (self.raw_streams()[index], number.try_into().ok()?);
        // SAFETY: the stream is valid; FFmpeg answers with null, or an entry that lasts until the next call.
        let entry = unsafe { sys::avformat_index_get_entry(stream, number).as_ref() }?;
        Some(IndexEntry {
            time: entry.timestamp,
            position: entry.pos,
            is_key: entry.flags_and_size & sys::AVINDEX_KEYFRAME != 0,
            is_shown: entry.flags_and_size & sys::AVINDEX_DISCARD_FRAME == 0,
        })
    }

    /// Goes to a key frame of stream `index` at or before the tick `time`.
    pub fn seek(&mut self, index: usize, time: i64) -> Result<()> {
        let (index, back) = (index as c_int, sys::AVSEEK_FLAG_BACKWARD);
        // SAFETY: the context is open, and has that stream.
        check(unsafe { sys::av_seek_frame(self.context.raw(), index, time, back) }).map(drop)
    }

    pub fn tags(&self) -> Result<Dictionary> {
        // SAFETY: a context's tags are null or valid.
        unsafe { Dictionary::copy_of(self.context.metadata()) }
    }

    pub fn chapters(&self) -> Result<Vec<Chapter>> {
        // SAFETY: a context holds `nb_chapters` valid chapters.
        let chapters = unsafe { elements(self.context.chapters(), self.context.nb_chapters()) };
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
        unsafe { &*self.context.iformat() }
    }

    /// The first of the container's names: "mov", "matroska", "mpegts".
    pub fn name(&self) -> String {
        // SAFETY: a format's name is a static string.
        let names = unsafe { text(self.format().name()) };
        names.split(',').next().unwrap_or_default().into()
    }

    pub fn has_flag(&self, flag: c_int) -> bool {
        self.format().flags() & flag != 0
    }

    /// The first timestamp of any stream, in microseconds.
    pub fn start(&self) -> i64 {
        known(self.context.start_time()).unwrap_or(0)
    }

    /// The length in microseconds, which may be an estimate.
    pub fn duration(&self) -> Option<i64> {
        known(self.context.duration()).filter(|duration| *duration > 0)
    }

    /// The length in microseconds, if the header states it.
    pub fn stated_duration(&self) -> Option<i64> {
        let stated = sys::AVFMT_DURATION_FROM_STREAM;
        self.duration()
            .filter(|_| self.context.duration_estimation_method() == stated)
    }
}

fn unknown(error: Error) -> Error {
    match error.blames_input() {
        true => error.during("it is damaged, or not in a format that FFmpeg knows"),
        false => error,
    }
}
