//! Turning the C arguments of a call into Rust values.

use std::ffi::{CStr, c_char, c_void};
use std::slice;

use opencl_sys::{CL_FALSE, cl_bool, cl_uint};

use crate::error::{Result, ensure, error};
use crate::handle::{Kind, Shared};

/// A parameter of an entry point, made from one C argument or a tuple of them.
pub(crate) trait Receive<Raw>: Sized {
    /// # Safety
    /// Pointers in `raw` must be as the specification demands, for as long as the result lives.
    unsafe fn receive(raw: Raw) -> Result<Self>;
}

impl<T> Receive<T> for T {
    unsafe fn receive(raw: T) -> Result<T> {
        Ok(raw)
    }
}

impl Receive<cl_bool> for bool {
    unsafe fn receive(raw: cl_bool) -> Result<Self> {
        Ok(raw != CL_FALSE)
    }
}

impl<T: Kind> Receive<*mut c_void> for Shared<T> {
    unsafe fn receive(handle: *mut c_void) -> Result<Self> {
        Self::find(handle)
    }
}

impl<T: Kind> Receive<*mut c_void> for Option<Shared<T>> {
    unsafe fn receive(handle: *mut c_void) -> Result<Self> {
        (!handle.is_null())
            .then(|| Shared::find(handle))
            .transpose()
    }
}

/// A list of handles, which is absent if its count is zero and its pointer null.
impl<T: Kind> Receive<(cl_uint, *const *mut c_void)> for Vec<Shared<T>> {
    unsafe fn receive((count, handles): (cl_uint, *const *mut c_void)) -> Result<Self> {
        ensure!(
            (count == 0) == handles.is_null(),
            CL_INVALID_VALUE,
            "the {} list is {handles:p} and its length {count}; give both or neither",
            T::NOUN
        );
        // SAFETY: the list is as long as its count says.
        let handles = unsafe { list(handles, count as usize) }.unwrap_or_default();
        handles.iter().copied().map(Shared::find).collect()
    }
}

/// A C string, which may be null.
impl Receive<*const c_char> for Option<String> {
    unsafe fn receive(text: *const c_char) -> Result<Self> {
        // SAFETY: it is not null, so it ends in a zero.
        let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) });
        Ok(text.map(|text| text.to_string_lossy().into_owned()))
    }
}

/// The origin or size of a rectangle.
impl Receive<*const usize> for [usize; 3] {
    unsafe fn receive(numbers: *const usize) -> Result<Self> {
        // SAFETY: it is null or has three entries.
        let numbers = unsafe { numbers.cast::<Self>().as_ref() }.copied();
        numbers.ok_or_else(|| error!(CL_INVALID_VALUE, "an origin or the region is null"))
    }
}

/// The host program's array, unless it is null.
///
/// # Safety
/// `start` must be null, or valid for `count` elements throughout `'a`.
pub(crate) unsafe fn list<'a, T>(start: *const T, count: usize) -> Option<&'a [T]> {
    // SAFETY: passed on to the caller.
    (!start.is_null()).then(|| unsafe { slice::from_raw_parts(start, count) })
}

/// The pairs of a property list, which ends in a zero key or is null.
///
/// # Safety
/// `start` must be such a list.
pub(crate) unsafe fn properties<T: Copy + Default + PartialEq>(start: *const T) -> Vec<[T; 2]> {
    let (mut pairs, mut next) = (Vec::new(), start);
    // SAFETY: each key that is not zero has a value and another key after it.
    unsafe {
        while next.as_ref().is_some_and(|key| *key != T::default()) {
            pairs.push(next.cast::<[T; 2]>().read());
            next = next.add(2);
        }
    }
    pairs
}

/// A function of the host program, and the pointer that it wants back.
#[derive(Clone, Copy)]
pub(crate) struct Callback<F> {
    pub function: F,
    data: *mut c_void,
}

// SAFETY: the specification lets callbacks be called from any thread, and we never use the pointer.
unsafe impl<F: Send> Send for Callback<F> {}
// SAFETY: as above.
unsafe impl<F: Sync> Sync for Callback<F> {}

impl<F> Callback<F> {
    pub fn data(&self) -> *mut c_void {
        self.data
    }
}

impl<F> Receive<(Option<F>, *mut c_void)> for Option<Callback<F>> {
    unsafe fn receive((function, data): (Option<F>, *mut c_void)) -> Result<Self> {
        ensure!(
            function.is_some() || data.is_null(),
            CL_INVALID_VALUE,
            "there is user data, but no callback to give it to"
        );
        Ok(function.map(|function| Callback { function, data }))
    }
}

impl<F> Receive<(Option<F>, *mut c_void)> for Callback<F> {
    unsafe fn receive((function, data): (Option<F>, *mut c_void)) -> Result<Self> {
        let function = function.ok_or_else(|| error!(CL_INVALID_VALUE, "the callback is null"))?;
        Ok(Self { function, data })
    }
}
