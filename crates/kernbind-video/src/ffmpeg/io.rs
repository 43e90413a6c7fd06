//! Lets FFmpeg read and write Rust's files, so that it never sees a name that a user gave.

use std::ffi::{c_int, c_void};
use std::io::{self, Read, Seek, SeekFrom, Write};

use super::{elements, owned, sys};
use crate::Result;

/// Small, since a badly interleaved file has this much read again after each seek.
const READ_BYTES: c_int = 1 << 15;
const WRITE_BYTES: c_int = 1 << 18;

unsafe fn free(context: &mut *mut sys::AVIOContext) {
    // SAFETY: called once, by the owner. The buffer is ours to free, though FFmpeg may replace it.
    unsafe {
        sys::av_free((**context).buffer().cast());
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
pub struct Io<File> {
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

unsafe extern "C" fn read<File: Read>(file: *mut c_void, room: *mut u8, length: c_int) -> c_int {
    // SAFETY: `file` is as in `write`. FFmpeg lends the room, which a reader only writes to. It must
    // not be cleared, since FFmpeg still counts on its contents when the file turns out to have ended.
    let (file, room) = unsafe {
        (
            &mut *file.cast::<File>(),
            std::slice::from_raw_parts_mut(room, length.max(0) as usize),
        )
    };
    match file.read(room) {
        Ok(0) => sys::AVERROR_EOF,
        Ok(count) => count as c_int,
        Err(error) if error.kind() == io::ErrorKind::Interrupted => sys::AVERROR_EXIT,
        Err(error) => code(error),
    }
}

unsafe extern "C" fn write<File: Write>(file: *mut c_void, bytes: *mut u8, length: c_int) -> c_int {
    // SAFETY: `file` is the box, which only FFmpeg uses while the context lives.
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

impl<File: Seek> Io<File> {
    /// A file to read. A read that is `Interrupted` counts as cancelled.
    pub fn reading(file: File, seekable: bool) -> Result<Self>
    where
        File: Read,
    {
        Self::new(file, seekable, READ_BYTES, Some(read::<File>), None)
    }

    pub fn writing(file: File, seekable: bool) -> Result<Self>
    where
        File: Write,
    {
        Self::new(file, seekable, WRITE_BYTES, None, Some(write::<File>))
    }

    fn new(
        file: File,
        seekable: bool,
        bytes: c_int,
        read: Option<sys::Transfer>,
        write: Option<sys::Transfer>,
    ) -> Result<Self> {
        let mut file = Box::new(file);
        let (opaque, seek) = (
            (&raw mut *file).cast(),
            seekable.then_some(seek::<File> as _),
        );
        // SAFETY: the box outlives the context, and the callbacks are those of its type.
        let context = unsafe {
            let buffer = sys::av_malloc(bytes as usize).cast::<u8>();
            Context::own(match buffer.is_null() {
                true => buffer.cast(),
                false => sys::avio_alloc_context(
                    buffer,
                    bytes,
                    write.is_some().into(),
                    opaque,
                    read,
                    write,
                    seek,
                ),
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
