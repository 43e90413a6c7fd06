//! Sends FFmpeg's messages to the debug log, and keeps its complaints for our own errors:
//! its return codes say "Invalid argument" where its log says "width not divisible by 2".

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use super::{sys, text};

thread_local! {
    static COMPLAINT: Cell<Option<String>> = const { Cell::new(None) };
}

/// Takes over FFmpeg's log for this process.
pub fn capture() {
    static ONCE: Once = Once::new();
    // SAFETY: `receive` may be called from any thread.
    ONCE.call_once(|| unsafe { sys::av_log_set_callback(Some(receive)) });
}

/// The first error that FFmpeg logged on this thread since the last call.
pub fn take_complaint() -> Option<String> {
    COMPLAINT.take()
}

/// The tokens of the decoders that have concealed damage.
fn concealers() -> MutexGuard<'static, BTreeSet<usize>> {
    static TOKENS: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
    TOKENS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A value for a decoder's `opaque`, by which its threads' messages are known.
pub fn new_token() -> *mut c_void {
    static LAST: AtomicUsize = AtomicUsize::new(1);
    std::ptr::without_provenance_mut(LAST.fetch_add(1, Ordering::Relaxed))
}

/// Whether the decoder with `token` has concealed damage since the last call.
pub fn take_concealment(token: *mut c_void) -> bool {
    concealers().remove(&token.addr())
}

unsafe extern "C" fn receive(
    context: *mut c_void,
    level: c_int,
    format: *const c_char,
    arguments: sys::VaList,
) {
    // SAFETY: a format is terminated, and only a codec's context logs this one.
    unsafe {
        if CStr::from_ptr(format)
            .to_bytes()
            .starts_with(b"concealing %d DC")
        {
            concealers().insert((*context.cast::<sys::AVCodecContext>()).opaque().addr());
        }
    }
    let complains = level <= sys::AV_LOG_ERROR;
    if !complains && (level > sys::AV_LOG_INFO || !log::log_enabled!(log::Level::Debug)) {
        return;
    }
    let mut buffer = [0; 512];
    let (start, length) = (buffer.as_mut_ptr(), buffer.len() as c_int);
    // SAFETY: these are FFmpeg's own arguments, and it terminates what it writes to the buffer.
    let line = unsafe {
        sys::av_log_format_line2(context, level, format, arguments, start, length, &mut 0);
        text(start)
    };
    let line = line.trim_end_matches(['\n', '.', '!', ' ']);
    log::debug!("FFmpeg: {line}");
    if complains && !line.is_empty() {
        // The thread's storage is gone when a codec complains during the thread's exit.
        let _ = COMPLAINT.try_with(|first| first.set(first.take().or(Some(line.into()))));
    }
}
