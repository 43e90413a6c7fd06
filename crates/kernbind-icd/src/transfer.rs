//! Reading, writing, copying and filling buffers, by stretches or by rectangles.

use std::ffi::c_void;
use std::mem;
use std::ops::Range;

use kernbind_runtime::{Command, HostPointer, Pitched, Region};
use opencl_sys::*;

use crate::error::{Result, ensure, error};
use crate::handle::Shared;
use crate::memory::Memory;
use crate::mirror::Mirror;
use crate::queue::{Order, Queue, Steps};
use crate::receive::{self, Receive};

/// The origins, the size and the pitches of a `…Rect` call. Its first side is the region's source.
pub(crate) struct Rectangle(Region);

type RawRectangle = (
    *const usize,
    *const usize,
    *const usize,
    usize,
    usize,
    usize,
    usize,
);

impl Receive<RawRectangle> for Rectangle {
    unsafe fn receive(raw: RawRectangle) -> Result<Self> {
        let (from, to, size, from_row, from_slice, to_row, to_slice) = raw;
        // SAFETY: passed on to the caller.
        let triple = |numbers| unsafe { <[usize; 3]>::receive(numbers) };
        let size = triple(size)?;
        ensure!(
            !size.contains(&0),
            CL_INVALID_VALUE,
            "the region {size:?} is empty"
        );
        Ok(Self(Region {
            size,
            from: pitched(size, triple(from)?, from_row, from_slice)?,
            to: pitched(size, triple(to)?, to_row, to_slice)?,
        }))
    }
}

/// One side of a rectangle. A pitch of zero means tightly packed.
fn pitched(size: [usize; 3], origin: [usize; 3], row: usize, slice: usize) -> Result<Pitched> {
    let or_least = |pitch: usize, least: Option<usize>| {
        let least = least?;
        (pitch == 0 || pitch >= least).then_some(pitch.max(least))
    };
    let side = || {
        let row_pitch = or_least(row, Some(size[0]))?;
        let slice_pitch = or_least(slice, row_pitch.checked_mul(size[1]))?;
        let offset = (origin[2].checked_mul(slice_pitch)?)
            .checked_add(origin[1].checked_mul(row_pitch)?)?
            .checked_add(origin[0])?;
        Some(Pitched {
            offset,
            row_pitch,
            slice_pitch,
        })
    };
    side().ok_or_else(|| {
        error!(
            CL_INVALID_VALUE,
            "pitches of {row} and {slice} do not hold a region of {size:?} at {origin:?}"
        )
    })
}

fn stretch(from: usize, to: usize, size: usize) -> Result<Region> {
    ensure!(size > 0, CL_INVALID_VALUE, "there are no bytes to transfer");
    Ok(Region::linear(from, to, size))
}

fn host_pointer(host: *const c_void) -> Result<HostPointer> {
    ensure!(
        !host.is_null(),
        CL_INVALID_VALUE,
        "the host pointer is null"
    );
    Ok(HostPointer(host.cast_mut().cast()))
}

/// Tells the mirror of a write to the destination of `region`, which the runtime has accepted.
fn note_write(steps: &Steps<'_>, memory: &Memory, Region { size, to, .. }: Region) -> Result<()> {
    let extent = (size[2] - 1) * to.slice_pitch + (size[1] - 1) * to.row_pitch + size[0];
    let span = memory.part(to.offset, extent)?;
    memory.mirror.lock().note_device_write(span, steps.gates);
    Ok(())
}

unsafe fn read_region(
    kind: cl_command_type,
    queue: &Shared<Queue>,
    memory: &Shared<Memory>,
    host: *mut c_void,
    region: Region,
    order: Order,
) -> Result<()> {
    queue.context.check_owns(memory)?;
    let (from, to) = (memory.buffer.clone(), host_pointer(host)?);
    memory.check_host_access(true, false)?;
    queue.enqueue(kind, order, |steps| {
        // SAFETY: passed on to the caller.
        let event = unsafe { steps.submit(Command::Read { from, to, region }, &[memory]) }?;
        let mirror = &mut *memory.mirror.lock();
        if let Some(span) = in_place(kind, memory, mirror, to, region.from.offset, region.size[0]) {
            mirror.note_fetch(&span, steps.gates, &event);
        }
        Ok(())
    })
}

unsafe fn write_region(
    kind: cl_command_type,
    queue: &Shared<Queue>,
    memory: &Shared<Memory>,
    host: *const c_void,
    region: Region,
    order: Order,
) -> Result<()> {
    queue.context.check_owns(memory)?;
    let (from, to) = (host_pointer(host)?, memory.buffer.clone());
    memory.check_host_access(false, true)?;
    queue.enqueue(kind, order, |steps| {
        // SAFETY: passed on to the caller.
        unsafe { steps.submit(Command::Write { from, to, region }, &[memory]) }?;
        note_write(steps, memory, region)?;
        let mirror = &mut *memory.mirror.lock();
        if let Some(span) = in_place(kind, memory, mirror, from, region.to.offset, region.size[0]) {
            mirror.note_in_step(&span, steps.gates);
        }
        Ok(())
    })
}

/// The span of the mirror, if a plain read or write is between a buffer and its own host memory.
fn in_place(
    kind: cl_command_type,
    memory: &Memory,
    mirror: &Mirror,
    host: HostPointer,
    offset: usize,
    size: usize,
) -> Option<Range<usize>> {
    let span = memory.part(offset, size).ok()?;
    let is_plain = matches!(kind, CL_COMMAND_READ_BUFFER | CL_COMMAND_WRITE_BUFFER);
    (is_plain && mirror.lent_address()? + span.start == host.0.addr()).then_some(span)
}

fn copy_region(
    kind: cl_command_type,
    queue: &Shared<Queue>,
    source: &Shared<Memory>,
    target: &Shared<Memory>,
    region: Region,
    order: Order,
) -> Result<()> {
    queue.context.check_owns(source)?;
    queue.context.check_owns(target)?;
    let (from, to) = (source.buffer.clone(), target.buffer.clone());
    queue.enqueue(kind, order, |steps| {
        // SAFETY: the command has no pointer and no kernel.
        unsafe { steps.submit(Command::Copy { from, to, region }, &[source, target]) }?;
        note_write(steps, target, region)
    })
}

pub(crate) unsafe fn read(
    queue: Shared<Queue>,
    memory: Shared<Memory>,
    is_blocking: bool,
    offset: usize,
    size: usize,
    host: *mut c_void,
    order: Order,
) -> Result<()> {
    let (region, order) = (stretch(offset, 0, size)?, order.blocking(is_blocking));
    // SAFETY: passed on to the caller.
    unsafe { read_region(CL_COMMAND_READ_BUFFER, &queue, &memory, host, region, order) }
}

pub(crate) unsafe fn write(
    queue: Shared<Queue>,
    memory: Shared<Memory>,
    is_blocking: bool,
    offset: usize,
    size: usize,
    host: *const c_void,
    order: Order,
) -> Result<()> {
    let (region, order) = (stretch(0, offset, size)?, order.blocking(is_blocking));
    // SAFETY: passed on to the caller.
    unsafe {
        write_region(
            CL_COMMAND_WRITE_BUFFER,
            &queue,
            &memory,
            host,
            region,
            order,
        )
    }
}

pub(crate) fn copy(
    queue: Shared<Queue>,
    from: Shared<Memory>,
    to: Shared<Memory>,
    from_offset: usize,
    to_offset: usize,
    size: usize,
    order: Order,
) -> Result<()> {
    let region = stretch(from_offset, to_offset, size)?;
    copy_region(CL_COMMAND_COPY_BUFFER, &queue, &from, &to, region, order)
}

pub(crate) unsafe fn read_rectangle(
    queue: Shared<Queue>,
    memory: Shared<Memory>,
    is_blocking: bool,
    Rectangle(region): Rectangle,
    host: *mut c_void,
    order: Order,
) -> Result<()> {
    let order = order.blocking(is_blocking);
    // SAFETY: passed on to the caller.
    unsafe {
        read_region(
            CL_COMMAND_READ_BUFFER_RECT,
            &queue,
            &memory,
            host,
            region,
            order,
        )
    }
}

pub(crate) unsafe fn write_rectangle(
    queue: Shared<Queue>,
    memory: Shared<Memory>,
    is_blocking: bool,
    Rectangle(mut region): Rectangle,
    host: *const c_void,
    order: Order,
) -> Result<()> {
    // The call names the buffer's side first, though it is the destination.
    mem::swap(&mut region.from, &mut region.to);
    let order = order.blocking(is_blocking);
    // SAFETY: passed on to the caller.
    unsafe {
        write_region(
            CL_COMMAND_WRITE_BUFFER_RECT,
            &queue,
            &memory,
            host,
            region,
            order,
        )
    }
}

pub(crate) fn copy_rectangle(
    queue: Shared<Queue>,
    from: Shared<Memory>,
    to: Shared<Memory>,
    Rectangle(region): Rectangle,
    order: Order,
) -> Result<()> {
    ensure!(
        from != to
            || region.from.row_pitch == region.to.row_pitch
            || region.from.slice_pitch == region.to.slice_pitch,
        CL_INVALID_VALUE,
        "a copy within one buffer needs the same pitches on both sides"
    );
    copy_region(
        CL_COMMAND_COPY_BUFFER_RECT,
        &queue,
        &from,
        &to,
        region,
        order,
    )
}

/// The bytes that a buffer is filled with.
pub(crate) struct Pattern(Vec<u8>);

impl Receive<(*const c_void, usize)> for Pattern {
    unsafe fn receive((bytes, size): (*const c_void, usize)) -> Result<Self> {
        ensure!(
            !bytes.is_null() && size.is_power_of_two() && size <= size_of::<[cl_double; 16]>(),
            CL_INVALID_VALUE,
            "a pattern is 1, 2, 4, … or 128 bytes, not {size} at {bytes:p}"
        );
        // SAFETY: passed on to the caller.
        Ok(Self(
            unsafe { receive::list(bytes.cast(), size) }
                .unwrap_or_default()
                .to_vec(),
        ))
    }
}

pub(crate) fn fill(
    queue: Shared<Queue>,
    memory: Shared<Memory>,
    Pattern(pattern): Pattern,
    offset: usize,
    size: usize,
    order: Order,
) -> Result<()> {
    queue.context.check_owns(&memory)?;
    let (to, span) = (
        memory.buffer.slice(offset, size)?,
        memory.part(offset, size)?,
    );
    queue.enqueue(CL_COMMAND_FILL_BUFFER, order, |steps| {
        // SAFETY: the command has no pointer and no kernel.
        unsafe { steps.submit(Command::Fill { to, pattern }, &[&memory]) }?;
        memory.mirror.lock().note_device_write(span, steps.gates);
        Ok(())
    })
}
