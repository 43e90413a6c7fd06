//! Buffers and sub-buffers: their flags, their bank, and their end.

use std::ffi::c_void;
use std::ops::Range;
use std::sync::Arc;
use std::{mem, ptr, slice};

use kernbind_runtime::{self as runtime, Buffer};
use kernbind_types::HostBytes;
use opencl_sys::*;
use parking_lot::Mutex;

use crate::answer::Answer;
use crate::context::Context;
use crate::error::{Error, Result, ensure, error, fail};
use crate::handle::{Kind, Shared};
use crate::mirror::{HostMemory, Mirror};
use crate::receive::Callback;
use crate::xilinx::{self, CL_MEM_BANK, Wish};

const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const STORAGE: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

type Destructor = Callback<unsafe extern "C" fn(cl_mem, *mut c_void)>;

pub(crate) struct Memory {
    context: Shared<Context>,
    pub buffer: Buffer,
    pub flags: cl_mem_flags,
    parent: Option<Shared<Memory>>,
    /// Where it starts in its parent.
    offset: usize,
    /// One for a buffer and all its sub-buffers.
    pub mirror: Arc<Mutex<Mirror>>,
    /// Events of commands that use it. When these have ended, all have.
    uses: Mutex<Vec<runtime::Event>>,
    /// With the handle to call them with.
    destructors: Mutex<Vec<(Destructor, usize)>>,
}

impl Kind for Memory {
    const NOUN: &str = "buffer";

    fn invalid(message: String) -> Error {
        error!(CL_INVALID_MEM_OBJECT, "{message}")
    }

    fn context(&self) -> Option<&Context> {
        Some(&self.context)
    }
}

impl Memory {
    /// Its bytes, as positions in the mirror.
    pub fn span(&self) -> Range<usize> {
        self.offset..self.offset + self.buffer.len()
    }

    /// Some of its bytes, as positions in the mirror.
    pub fn part(&self, offset: usize, size: usize) -> Result<Range<usize>> {
        self.buffer.slice(offset, size)?;
        Ok(self.offset + offset..self.offset + offset + size)
    }

    /// Refuses a read or a write by the host that the buffer's flags rule out.
    pub fn check_host_access(&self, reads: bool, writes: bool) -> Result<()> {
        let forbidding = match self.flags & HOST_ACCESS {
            CL_MEM_HOST_NO_ACCESS => "CL_MEM_HOST_NO_ACCESS",
            CL_MEM_HOST_WRITE_ONLY if reads => "CL_MEM_HOST_WRITE_ONLY",
            CL_MEM_HOST_READ_ONLY if writes => "CL_MEM_HOST_READ_ONLY",
            _ => return Ok(()),
        };
        fail!(
            CL_INVALID_OPERATION,
            "the buffer was made with {forbidding}"
        )
    }

    pub fn note_use(&self, event: &runtime::Event) {
        let mut uses = self.uses.lock();
        // The usual case needs no question to the vendor's library, where those are slow.
        uses.pop_if(|earlier| earlier.is_in_line_with(event));
        // Sweeping only when the list is full keeps the cost constant, however deep the queue.
        if uses.len() == uses.capacity() {
            uses.retain(|event| !event.is_done());
            let unfinished = uses.len();
            uses.reserve(unfinished);
        }
        uses.push(event.clone());
    }
}

/// What must outlive the commands that use a released buffer.
struct Remains {
    destructors: Vec<(Destructor, usize)>,
    _mirror: Arc<Mutex<Mirror>>,
    _parent: Option<Shared<Memory>>,
}

impl Drop for Remains {
    fn drop(&mut self) {
        for (callback, handle) in self.destructors.iter().rev() {
            // SAFETY: the host program gave this function for these arguments.
            unsafe {
                (callback.function)(ptr::with_exposed_provenance_mut(*handle), callback.data())
            };
        }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // The bank gets its room back before a callback says that the buffer is gone.
        self.buffer = Buffer::unplaced(0);
        let remains = Arc::new(Remains {
            destructors: mem::take(self.destructors.get_mut()),
            _mirror: self.mirror.clone(),
            _parent: self.parent.take(),
        });
        for event in self.uses.get_mut().iter().filter(|event| !event.is_done()) {
            let remains = remains.clone();
            event.on_done(move |_| drop(remains));
        }
    }
}

fn check_flags(flags: cl_mem_flags) -> Result<()> {
    let unknown = flags & !(KERNEL_ACCESS | HOST_ACCESS | STORAGE);
    ensure!(
        unknown == 0,
        CL_INVALID_VALUE,
        "{unknown:#x} is not a buffer's flag"
    );
    ensure!(
        (flags & KERNEL_ACCESS).count_ones() <= 1 && (flags & HOST_ACCESS).count_ones() <= 1,
        CL_INVALID_VALUE,
        "the flags {flags:#x} give two kinds of access"
    );
    ensure!(
        flags & CL_MEM_USE_HOST_PTR == 0 || flags & STORAGE == CL_MEM_USE_HOST_PTR,
        CL_INVALID_VALUE,
        "CL_MEM_USE_HOST_PTR goes with neither CL_MEM_ALLOC_HOST_PTR nor CL_MEM_COPY_HOST_PTR"
    );
    Ok(())
}

pub(crate) unsafe fn create(
    context: Shared<Context>,
    given_flags: cl_mem_flags,
    size: usize,
    host: *mut c_void,
) -> Result<Shared<Memory>> {
    // SAFETY: passed on to the caller.
    let (flags, host, wish) = unsafe { xilinx::unwrap(given_flags, host) }?;
    check_flags(flags)?;
    let most = |measure: fn(&runtime::DeviceInfo) -> usize| {
        let each = context
            .devices
            .iter()
            .map(|device| measure(device.runtime.info()));
        each.max().unwrap_or(0)
    };
    let limit = most(|info| info.max_allocation);
    ensure!(
        (1..=limit).contains(&size),
        CL_INVALID_BUFFER_SIZE,
        "a buffer lives in one bank, so it has 1 to {limit} bytes, not {size}"
    );
    ensure!(
        host.is_null() == (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR) == 0),
        CL_INVALID_HOST_PTR,
        "give a host pointer with CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR, and only then"
    );

    // SAFETY: with this flag, the memory is the buffer's until its destructors are called.
    let borrowed =
        (flags & CL_MEM_USE_HOST_PTR != 0).then(|| unsafe { HostMemory::new(host, size) });
    let mut buffer = match borrowed {
        // The bytes are read at the first use, since Xilinx's hosts often fill them after this call.
        Some(memory) if !matches!(wish, Wish::Argument(..)) => {
            Buffer::from_bytes(HostBytes::borrowed(memory))
        }
        _ if host.is_null() => Buffer::unplaced(size),
        // SAFETY: the pointer is valid for `size` bytes.
        _ => Buffer::from_bytes(HostBytes::copy_of(unsafe {
            slice::from_raw_parts(host.cast(), size)
        })?),
    };
    let mut mirror = Mirror::new(size, borrowed);
    match wish {
        Wish::Anywhere => {}
        Wish::Bank(bank) => {
            let banks = most(|info| info.banks.len());
            ensure!(
                bank < banks,
                CL_INVALID_VALUE,
                "there is no bank {bank}; the last is {}",
                banks - 1
            );
            buffer = buffer.in_bank(bank);
        }
        Wish::Argument(kernel, index) => {
            context.check_owns(&kernel)?;
            kernel.first().place(index, &buffer)?;
            if borrowed.is_some() {
                mirror.send_before_launch(0..size);
            }
        }
    }
    Ok(Shared::new(Memory {
        context,
        buffer,
        flags: given_flags,
        parent: None,
        offset: 0,
        mirror: Arc::new(Mutex::new(mirror)),
        uses: Mutex::default(),
        destructors: Mutex::default(),
    }))
}

/// The flags of a sub-buffer, which may allow less than its parent does but not more.
fn inherit(parent: cl_mem_flags, own: cl_mem_flags) -> Result<cl_mem_flags> {
    check_flags(own)?;
    ensure!(
        own & STORAGE == 0,
        CL_INVALID_VALUE,
        "a sub-buffer takes its storage from its parent"
    );
    let mut flags = own | parent & STORAGE;
    for access in [KERNEL_ACCESS, HOST_ACCESS] {
        match (parent & access, own & access) {
            (inherited, 0) => flags |= inherited,
            (0 | CL_MEM_READ_WRITE, _) | (_, CL_MEM_HOST_NO_ACCESS) => {}
            (theirs, ours) => ensure!(
                theirs == ours,
                CL_INVALID_VALUE,
                "the flags {own:#x} allow an access that the parent's, {parent:#x}, do not"
            ),
        }
    }
    Ok(flags)
}

pub(crate) unsafe fn create_part(
    parent: Shared<Memory>,
    flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    region: *const c_void,
) -> Result<Shared<Memory>> {
    ensure!(
        parent.parent.is_none(),
        CL_INVALID_MEM_OBJECT,
        "a sub-buffer cannot have sub-buffers"
    );
    let flags = inherit(parent.flags, flags)?;
    ensure!(
        kind == CL_BUFFER_CREATE_TYPE_REGION && !region.is_null(),
        CL_INVALID_VALUE,
        "a sub-buffer needs CL_BUFFER_CREATE_TYPE_REGION and a cl_buffer_region"
    );
    // SAFETY: that kind announces this type.
    let cl_buffer_region { origin, size } = unsafe { region.cast::<cl_buffer_region>().read() };
    let buffer = parent.buffer.slice(origin, size)?;
    ensure!(
        size > 0,
        CL_INVALID_BUFFER_SIZE,
        "a sub-buffer needs at least one byte"
    );
    let devices = parent.context.devices.iter();
    let alignment = devices
        .map(|device| device.runtime.info().buffer_alignment)
        .min()
        .unwrap_or(1);
    ensure!(
        origin.is_multiple_of(alignment),
        CL_MISALIGNED_SUB_BUFFER_OFFSET,
        "a sub-buffer starts at a multiple of {alignment} bytes, not at {origin}"
    );
    Ok(Shared::new(Memory {
        context: parent.context.clone(),
        buffer,
        flags,
        offset: origin,
        mirror: parent.mirror.clone(),
        parent: Some(parent),
        uses: Mutex::default(),
        destructors: Mutex::default(),
    }))
}

pub(crate) fn on_destruction(memory: Shared<Memory>, callback: Destructor) -> Result<()> {
    memory.destructors.lock().push((callback, memory.address()));
    Ok(())
}

pub(crate) fn info(memory: Shared<Memory>, question: cl_uint, answer: Answer) -> Result<()> {
    let buffer = &memory.buffer;
    match question {
        CL_MEM_TYPE => answer.value::<cl_mem_object_type>(CL_MEM_OBJECT_BUFFER),
        CL_MEM_FLAGS => answer.value::<cl_mem_flags>(memory.flags),
        CL_MEM_SIZE => answer.value::<usize>(buffer.len()),
        CL_MEM_HOST_PTR => {
            let start = memory.mirror.lock().lent_address();
            answer.value::<usize>(start.map_or(0, |start| start + memory.offset))
        }
        CL_MEM_MAP_COUNT => answer.count(memory.mirror.lock().mappings_of(memory.address())),
        CL_MEM_REFERENCE_COUNT => answer.value::<cl_uint>(memory.reference_count()),
        CL_MEM_CONTEXT => answer.handle(&memory.context),
        CL_MEM_ASSOCIATED_MEMOBJECT => {
            answer.value::<usize>(memory.parent.as_ref().map_or(0, Shared::address))
        }
        CL_MEM_OFFSET => answer.value::<usize>(memory.offset),
        CL_MEM_BANK => {
            let bank = buffer.location().map(|location| location.bank);
            answer.value::<cl_int>(
                bank.or(buffer.named_bank())
                    .map_or(-1, |bank| bank as cl_int),
            )
        }
        _ => answer.unknown(question),
    }
}

/// There are none.
pub(crate) unsafe fn image_formats(
    _: Shared<Context>,
    flags: cl_mem_flags,
    kind: cl_mem_object_type,
    room: cl_uint,
    formats: *mut cl_image_format,
    count: *mut cl_uint,
) -> Result<()> {
    check_flags(flags)?;
    ensure!(
        (CL_MEM_OBJECT_IMAGE2D..=CL_MEM_OBJECT_IMAGE1D_BUFFER).contains(&kind),
        CL_INVALID_VALUE,
        "{kind:#x} is not a type of image"
    );
    ensure!(
        room > 0 || formats.is_null(),
        CL_INVALID_VALUE,
        "the list has no room"
    );
    // SAFETY: it is null or a place for the count.
    if let Some(count) = unsafe { count.as_mut() } {
        *count = 0;
    }
    Ok(())
}
