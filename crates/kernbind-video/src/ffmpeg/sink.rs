//! Lets FFmpeg write to a Rust file, so that it never sees an output's name.

use std::ffi::{c_int, c_void};
use std::io::{self, Seek, SeekFrom, Write};

use super::{elements, owned, sys};
use crate::Result;

const BUFFER_BYTES: c_int = 1 << 18;

#[cfg(ffmpeg_7_0)]
type Bytes = *const u8;
#[cfg(not(ffmpeg_7_0))]
type Bytes = *mut u8;

unsafe fn free(context: &mut *mut sys::AVIOContext) {
    // SAFETY: called once, by the owner. The buffer is ours to free, though FFmpeg may replace it.
    unsafe {
        sys::av_free((**context).buffer.cast());
        sys::avio_context_free(context);
    }
}

owned!(
    /// FFmpeg's buffer in front of the file.
    Context,
    sys::AVIOContext,
    free
);

/// A file as FFmpeg wants it.
pub struct Sink<File> {
    // Dropped before the file, to which it points.
    context: Context,
    file: Box<File>,
}

fn code(error: io::Error) -> c_int {
    let number = error.raw_os_error().filter(|_| cfg!(unix));
    let by_kind = if error.kind() == io::ErrorKind::BrokenPipe {
        libc::EPIPE
    } else {
        libc::EIO
    };
    sys::AVERROR(number.unwrap_or(by_kind))
}

unsafe extern "C" fn write<File: Write>(file: *mut c_void, bytes: Bytes, length: c_int) -> c_int {
    // SAFETY: `file` is the sink's box, which only FFmpeg uses while the context lives.
    let (file, bytes) = unsafe { (&mut *file.cast::<File>(), elements(bytes, length)) };
    // Flushed, because MP4's muxer reads back what it wrote.
    let written = file.write_all(bytes).and_then(|()| file.flush());
    written.map_or_else(code, |()| length)
}

unsafe extern "C" fn seek<File: Seek>(file: *mut c_void, offset: i64, whence: c_int) -> i64 {
    // SAFETY: as in `write`.
    let file = unsafe { &mut *file.cast::<File>() };
    let position = match whence {
        libc::SEEK_SET => SeekFrom::Start(offset as u64),
        libc::SEEK_CUR => SeekFrom::Current(offset),
        libc::SEEK_END => SeekFrom::End(offset),
        _ => return sys::AVERROR(libc::ENOSYS).into(),
    };
    file.seek(position)
        .map_or_else(|error| code(error).into(), |position| position as i64)
}

impl<File: Write + Seek> Sink<File> {
    pub fn new(file: File, seekable: bool) -> Result<Self> {
        let mut file = Box::new(file);
        // SAFETY: the box outlives the context, and the callbacks are those of its type.
        let context = unsafe {
            let buffer = sys::av_malloc(BUFFER_BYTES as usize).cast::<u8>();
            Context::own(if buffer.is_null() {
                buffer.cast()
            } else {
                let (file, seek) = (
                    (&raw mut *file).cast(),
                    seekable.then_some(seek::<File> as _),
                );
                sys::avio_alloc_context(
                    buffer,
                    BUFFER_BYTES,
                    1,
                    file,
                    None,
                    Some(write::<File>),
                    seek,
                )
            })?
        };
        Ok(Self { context, file })
    }

    pub(super) fn raw(&self) -> *mut sys::AVIOContext {
        self.context.raw()
    }

    pub(super) fn into_file(self) -> File {
        drop(self.context);
        *self.file
    }
}
