//! Owning wrappers for the FFmpeg objects we use. Differences between FFmpeg's versions end here.
//!
//! Each wrapper dereferences to its C structure for the plain fields. Pointer fields are only
//! touched in this folder and in `hardware`.

mod codec;
mod codec_id;
mod demuxer;
mod dictionary;
mod io;
mod log;
mod muxer;
mod packet;
mod picture;
mod scaler;
mod sound;
mod stream;
mod subtitles;
pub mod sys;
mod timecode;

use std::ffi::{CStr, CString, c_char, c_int};

pub use codec::{Codec, Coder};
pub use codec_id::CodecId;
pub use demuxer::{Demuxer, IndexEntry};
pub use dictionary::Dictionary;
pub use io::Io;
pub use log::take_complaint;
pub use muxer::{Container, Muxer};
pub use packet::Packet;
pub use picture::{Picture, PixelFormat, Reference};
pub use scaler::Scaler;
pub use sound::SoundConverter;
pub use stream::{Chapter, Parameters, Stream};
pub use subtitles::SubtitleConverter;
pub use timecode::move_timecode;

use crate::{Error, ErrorKind, Result};

/// The most pixels in a frame: 16384×8192. A few bytes can claim a picture of any size.
pub const MOST_PIXELS: i64 = 1 << 27;

/// Declares a wrapper that owns one FFmpeg object and frees it with `$free(&mut pointer)`.
macro_rules! owned {
    ($(#[$comment:meta])* $name:ident, $raw:ty, $free:path) => {
        $(#[$comment])*
        pub struct $name(std::ptr::NonNull<$raw>);

        // SAFETY: FFmpeg ties none of these objects to a thread, and counts references atomically.
        unsafe impl Send for $name {}
        // SAFETY: a shared wrapper only reads its object.
        unsafe impl Sync for $name {}

        impl $name {
            /// Takes charge of a new object; null means that its allocation failed.
            ///
            /// # Safety
            /// `raw` is null, or valid and owned by nobody else.
            pub unsafe fn own(raw: *mut $raw) -> $crate::Result<Self> {
                std::ptr::NonNull::new(raw)
                    .map(Self)
                    .ok_or_else($crate::ffmpeg::out_of_memory)
            }

            pub fn raw(&self) -> *mut $raw {
                self.0.as_ptr()
            }
        }

        impl std::ops::Deref for $name {
            type Target = $raw;

            fn deref(&self) -> &$raw {
                // SAFETY: the object lives as long as its wrapper.
                unsafe { self.0.as_ref() }
            }
        }

        impl std::ops::DerefMut for $name {
            fn deref_mut(&mut self) -> &mut $raw {
                // SAFETY: the object lives as long as its wrapper, which is borrowed exclusively.
                unsafe { self.0.as_mut() }
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: the wrapper owns the object, and nothing uses it afterwards.
                unsafe { $free(&mut self.raw()) }
            }
        }
    };
}
pub(crate) use owned;

/// Opens FFmpeg, and takes over its log. Every way into this crate that needs it starts here.
pub fn load() -> Result<()> {
    sys::load().map_err(|cause| Error::new(ErrorKind::NoLibrary, cause))?;
    log::capture();
    Ok(())
}

pub fn out_of_memory() -> Error {
    Error::new(ErrorKind::OutOfMemory, "FFmpeg ran out of memory")
}

/// Turns a negative return value into an error, in the words FFmpeg logged if it logged any.
pub fn check(code: c_int) -> Result<c_int> {
    let complaint = take_complaint();
    if code >= 0 {
        return Ok(code);
    }
    let mut buffer = [0; 128];
    // SAFETY: the buffer has the length given, and FFmpeg terminates what it writes there.
    let reason = unsafe {
        sys::av_strerror(code, buffer.as_mut_ptr(), buffer.len());
        text(buffer.as_ptr())
    };
    let kind = match code {
        sys::AVERROR_EXIT => return Err(Error::cancelled()),
        code if code == sys::AVERROR(libc::ENOMEM) => return Err(out_of_memory()),
        code if code == sys::AVERROR(libc::EPIPE) => ErrorKind::Closed,
        _ => ErrorKind::Failed,
    };
    Err(Error::new(kind, complaint.unwrap_or(reason)))
}

/// A timestamp, unless it is FFmpeg's mark for none.
pub fn known(timestamp: i64) -> Option<i64> {
    (timestamp != sys::AV_NOPTS_VALUE).then_some(timestamp)
}

/// Copies a C string; null is empty.
///
/// # Safety
/// `pointer` is null or points to a terminated string.
pub unsafe fn text(pointer: *const c_char) -> String {
    if pointer.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into()
}

/// Views a C array, which may be null when it is empty.
///
/// # Safety
/// `pointer` is null or points to `length` elements that outlive the slice.
pub unsafe fn elements<'a, T>(pointer: *const T, length: impl TryInto<usize>) -> &'a [T] {
    match length.try_into() {
        // SAFETY: the caller's promise.
        Ok(length) if !pointer.is_null() => unsafe { std::slice::from_raw_parts(pointer, length) },
        _ => &[],
    }
}

fn c_string(bytes: impl Into<Vec<u8>>) -> Result<CString> {
    CString::new(bytes).map_err(|_| Error::usage("a name or option contains a zero byte"))
}
