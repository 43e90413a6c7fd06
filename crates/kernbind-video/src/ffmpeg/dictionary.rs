//! Options and tags.

use std::ptr;

use super::{c_string, check, sys, text};
use crate::Result;

/// Keys with values.
#[repr(transparent)]
pub struct Dictionary(*mut sys::AVDictionary);

// SAFETY: a dictionary is plain heap memory that this wrapper owns.
unsafe impl Send for Dictionary {}
// SAFETY: a shared wrapper only reads it.
unsafe impl Sync for Dictionary {}

impl Dictionary {
    /// A dictionary of `pairs`; a later value replaces an earlier one.
    pub fn of<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self> {
        let mut dictionary = Self(ptr::null_mut());
        for (key, value) in pairs {
            dictionary.set(key, value)?;
        }
        Ok(dictionary)
    }

    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let (key, value) = (c_string(key)?, c_string(value)?);
        // SAFETY: both strings are terminated, and FFmpeg copies them.
        check(unsafe { sys::av_dict_set(self.slot(), key.as_ptr(), value.as_ptr(), 0) }).map(drop)
    }

    /// The value of `key`, in any letter case.
    pub fn get(&self, key: &str) -> Option<String> {
        // SAFETY: entries hold terminated strings.
        let mut pairs = self
            .entries()
            .map(|entry| unsafe { (text(entry.key), text(entry.value)) });
        Some(pairs.find(|(known, _)| known.eq_ignore_ascii_case(key))?.1)
    }

    /// A copy of the entries whose keys pass `keep`.
    pub fn filtered(&self, keep: impl Fn(&str) -> bool) -> Result<Self> {
        let mut copy = Self(ptr::null_mut());
        // SAFETY: the copy is null.
        unsafe { self.copy_into(copy.slot(), keep) }?;
        Ok(copy)
    }

    /// Copies FFmpeg's dictionary.
    ///
    /// # Safety
    /// `source` is null or valid.
    pub unsafe fn copy_of(source: *const sys::AVDictionary) -> Result<Self> {
        let mut dictionary = Self(ptr::null_mut());
        // SAFETY: the caller's promise.
        check(unsafe { sys::av_dict_copy(dictionary.slot(), source, 0) })?;
        Ok(dictionary)
    }

    /// Adds the entries whose keys pass `keep` to FFmpeg's dictionary, byte for byte.
    ///
    /// # Safety
    /// `target` holds null or a valid dictionary.
    pub unsafe fn copy_into(
        &self,
        target: *mut *mut sys::AVDictionary,
        keep: impl Fn(&str) -> bool,
    ) -> Result<()> {
        for entry in self.entries() {
            // SAFETY: entries hold terminated strings, and the caller vouches for `target`.
            unsafe {
                if keep(&text(entry.key)) {
                    check(sys::av_dict_set(target, entry.key, entry.value, 0))?;
                }
            }
        }
        Ok(())
    }

    /// The keys. After a call that takes options, those that nothing knew.
    pub fn keys(&self) -> Vec<String> {
        // SAFETY: entries hold terminated strings.
        let key = |entry: &sys::AVDictionaryEntry| unsafe { text(entry.key) };
        self.entries().map(key).collect()
    }

    /// The place to hand to calls that consume options.
    pub fn slot(&mut self) -> *mut *mut sys::AVDictionary {
        &raw mut self.0
    }

    fn entries(&self) -> impl Iterator<Item = &sys::AVDictionaryEntry> {
        let after = |previous: *const sys::AVDictionaryEntry| {
            let any = sys::AV_DICT_IGNORE_SUFFIX;
            // SAFETY: `previous` is null or an entry of this dictionary, which is borrowed.
            unsafe { sys::av_dict_get(self.0, c"".as_ptr(), previous, any).as_ref() }
        };
        std::iter::successors(after(ptr::null()), move |entry| after(*entry))
    }
}

impl Drop for Dictionary {
    fn drop(&mut self) {
        // SAFETY: the wrapper owns the dictionary.
        unsafe { sys::av_dict_free(self.slot()) }
    }
}
