//! Setting a kernel's arguments, which is much of a launch's cost. Most are the same as last time.

use std::ffi::c_void;
use std::ptr;

use opencl_sys::*;

use super::Buffer;
use super::api::{Owned, call};
use crate::Result;
use crate::driver::{Value, own};

/// A kernel object, and the arguments that it holds.
pub(super) struct Loaded {
    pub object: Owned,
    held: Vec<Held>,
}

#[derive(Clone, PartialEq)]
enum Held {
    Unknown,
    Bytes(Vec<u8>),
    /// A buffer's serial number and a part of it. A handle would not do, as addresses are used again.
    Memory(u64, usize, usize),
    Null,
    Local(usize),
}

impl Held {
    fn of(value: &Value<'_>) -> Self {
        match *value {
            Value::Bytes(bytes) => Self::Bytes(bytes.to_vec()),
            Value::Memory(span) => {
                Self::Memory(own::<Buffer>(span.memory).serial, span.offset, span.length)
            }
            Value::Null => Self::Null,
            Value::Local(size) => Self::Local(size),
        }
    }

    fn is(&self, value: &Value<'_>) -> bool {
        match (self, value) {
            (Self::Bytes(held), Value::Bytes(bytes)) => held == bytes,
            _ => *self == Self::of(value),
        }
    }
}

impl Loaded {
    pub fn new(object: Owned) -> Self {
        let held = Vec::new();
        Self { object, held }
    }

    pub fn set(&mut self, values: &[Value<'_>]) -> Result<()> {
        let kernel = self.object.handle;
        self.held.resize(values.len(), Held::Unknown);
        for ((index, value), held) in (0..).zip(values).zip(&mut self.held) {
            if held.is(value) {
                continue;
            }
            let buffer;
            let (size, pointer): (usize, *const c_void) = match value {
                Value::Bytes(bytes) => (bytes.len(), bytes.as_ptr().cast()),
                Value::Memory(span) => {
                    buffer = Buffer::starting_at(*span)?;
                    (size_of::<cl_mem>(), (&raw const buffer).cast())
                }
                Value::Null => (size_of::<cl_mem>(), ptr::null()),
                Value::Local(size) => (*size, ptr::null()),
            };
            *held = Held::Unknown;
            // SAFETY: no other thread has the kernel, and the pointer is null or valid for `size` bytes.
            unsafe { call!(kernel, clSetKernelArg(index, size, pointer)) }?;
            *held = Held::of(value);
        }
        Ok(())
    }
}
