//! Writing results into the host program's memory: for info queries, and for lists of handles.

use std::ffi::c_void;
use std::ptr;

use bytemuck::NoUninit;
use opencl_sys::{cl_bool, cl_uint};

use crate::error::{Result, ensure, error};
use crate::handle::{Kind, Shared};
use crate::receive::Receive;

/// The last three arguments of a `clGet…Info` call.
pub(crate) struct Answer {
    room: usize,
    value: *mut c_void,
    size: *mut usize,
}

impl Receive<(usize, *mut c_void, *mut usize)> for Answer {
    unsafe fn receive((room, value, size): (usize, *mut c_void, *mut usize)) -> Result<Self> {
        Ok(Self { room, value, size })
    }
}

impl Answer {
    /// Answers with one value. Callers name `T`, which must be the specification's type.
    pub fn value<T: NoUninit>(self, value: T) -> Result<()> {
        self.list(&[value])
    }

    pub fn flag(self, flag: bool) -> Result<()> {
        self.value(cl_bool::from(flag))
    }

    pub fn count(self, count: usize) -> Result<()> {
        self.value(cl_uint::try_from(count).unwrap_or(cl_uint::MAX))
    }

    pub fn text(self, text: &str) -> Result<()> {
        self.list(&[text.as_bytes(), b"\0"].concat())
    }

    pub fn handle<T: Kind>(self, object: &Shared<T>) -> Result<()> {
        self.value(object.address())
    }

    pub fn handles<T: Kind>(self, objects: &[Shared<T>]) -> Result<()> {
        self.list(&objects.iter().map(Shared::address).collect::<Vec<_>>())
    }

    pub fn list<T: NoUninit>(self, values: &[T]) -> Result<()> {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        if let Some(place) = self.place_for(bytes.len())? {
            // SAFETY: the place has room for the bytes.
            unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), place.cast(), bytes.len()) };
        }
        Ok(())
    }

    /// Copies each blob to where the host program's array of pointers says, skipping null ones.
    ///
    /// # Safety
    /// Each of those pointers must have room for its blob.
    pub unsafe fn blobs(self, blobs: &[Vec<u8>]) -> Result<()> {
        let Some(places) = self.place_for(blobs.len() * size_of::<*mut u8>())? else {
            return Ok(());
        };
        for (index, blob) in blobs.iter().enumerate() {
            // SAFETY: the array has a pointer for each blob, and the caller answers for those.
            unsafe {
                let place = places.cast::<*mut u8>().add(index).read_unaligned();
                if !place.is_null() {
                    ptr::copy_nonoverlapping(blob.as_ptr(), place, blob.len());
                }
            }
        }
        Ok(())
    }

    /// Refuses a question that OpenCL 1.2 does not have.
    pub fn unknown(self, question: cl_uint) -> Result<()> {
        Err(error!(CL_INVALID_VALUE, "there is no query {question:#x}").probing())
    }

    /// Reports the answer's size, and gives the place for it unless only the size was wanted.
    fn place_for(self, needed: usize) -> Result<Option<*mut c_void>> {
        let Self { room, value, size } = self;
        ensure!(
            value.is_null() || room >= needed,
            CL_INVALID_VALUE,
            "the answer takes {needed} bytes, and there is room for {room}"
        );
        // SAFETY: it is null or a place for the size, as `receive` was promised.
        if let Some(size) = unsafe { size.as_mut() } {
            *size = needed;
        }
        Ok((!value.is_null()).then_some(value))
    }
}

/// The last three arguments of a call that lists handles.
pub(crate) struct Listing {
    room: usize,
    handles: *mut *mut c_void,
    count: *mut cl_uint,
}

impl Receive<(cl_uint, *mut *mut c_void, *mut cl_uint)> for Listing {
    unsafe fn receive(raw: (cl_uint, *mut *mut c_void, *mut cl_uint)) -> Result<Self> {
        let (room, handles, count) = raw;
        let room = room as usize;
        Ok(Self {
            room,
            handles,
            count,
        })
    }
}

impl Listing {
    /// How many handles are wanted, unless only the count is.
    pub fn room(&self) -> Option<usize> {
        (!self.handles.is_null()).then_some(self.room)
    }

    /// Refuses a call that asks for nothing.
    pub fn check(&self) -> Result<()> {
        ensure!(
            self.room().map_or(!self.count.is_null(), |room| room > 0),
            CL_INVALID_VALUE,
            "there is no room for the list, or neither the list nor its length is asked for"
        );
        Ok(())
    }

    /// Reports that there are `total`, and takes as many `handles` as there is room for.
    pub fn give(self, total: usize, handles: impl Iterator<Item = *mut c_void>) {
        for (index, handle) in handles.take(self.room().unwrap_or(0)).enumerate() {
            // SAFETY: the index is within the room that `receive` was promised.
            unsafe { self.handles.add(index).write(handle) };
        }
        // SAFETY: it is null or a place for the count.
        if let Some(count) = unsafe { self.count.as_mut() } {
            *count = total as cl_uint;
        }
    }
}
