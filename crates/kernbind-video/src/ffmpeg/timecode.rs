//! SMPTE timecodes, which FFmpeg gives as a tag.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use super::{c_string, sys, text};
use crate::Ratio;

/// The timecode of the frame `seconds` after `timecode`, which counts at `rate`, for a video at `new_rate`.
pub fn move_timecode(timecode: &str, rate: Ratio, seconds: f64, new_rate: Ratio) -> Option<String> {
    let (timecode, mut parsed) = (c_string(timecode).ok()?, MaybeUninit::uninit());
    let log = std::ptr::null_mut();
    // SAFETY: the text is terminated, and a call that succeeds fills the structure in.
    let mut code = unsafe {
        let outcome = sys::av_timecode_init_from_string(
            parsed.as_mut_ptr(),
            rate.raw(),
            timecode.as_ptr(),
            log,
        );
        (outcome >= 0).then(|| parsed.assume_init())?
    };
    let mut frames = f64::from(code.start) + (seconds * rate.value()).round();
    if new_rate != rate {
        let fps = new_rate.value().round().max(1.0);
        frames = (frames * fps / f64::from(code.fps)).floor();
        // Only multiples of 30 drop numbers.
        code.flags *= u32::from(fps % 30.0 == 0.0);
        (code.rate, code.fps) = (new_rate.raw(), fps as u32);
    }
    code.start = 0;
    let mut room = [0; sys::AV_TIMECODE_STR_SIZE as usize];
    // SAFETY: there is the room that FFmpeg asks for, and it terminates the text.
    Some(unsafe {
        text(sys::av_timecode_make_string(
            &code,
            room.as_mut_ptr(),
            frames as c_int,
        ))
    })
}
