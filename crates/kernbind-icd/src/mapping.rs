//! Mapping, unmapping and migrating: the commands that copy between a buffer and its mirror.

use std::ffi::c_void;
use std::ops::Range;

use kernbind_runtime::{Command, Region};
use opencl_sys::*;

use crate::error::{Result, ensure, error};
use crate::handle::Shared;
use crate::memory::Memory;
use crate::mirror::{Mapping, Mirror};
use crate::queue::{Order, Queue, Steps};

impl Steps<'_> {
    /// Copies `span` of the mirror, which lies within `memory`, to the device.
    pub fn send(
        &mut self,
        memory: &Memory,
        mirror: &mut Mirror,
        span: &Range<usize>,
    ) -> Result<()> {
        let command = Command::Write {
            from: mirror.start()?,
            to: memory.buffer.clone(),
            region: Region::linear(span.start, span.start - memory.span().start, span.len()),
        };
        // SAFETY: the span is inside the mirror, which outlives the buffer's commands.
        unsafe { self.submit(command, &[memory]) }?;
        mirror.note_in_step(span, self.gates);
        Ok(())
    }

    /// Copies the other way.
    fn fetch(&mut self, memory: &Memory, mirror: &mut Mirror, span: &Range<usize>) -> Result<()> {
        let command = Command::Read {
            from: memory.buffer.clone(),
            to: mirror.start()?,
            region: Region::linear(span.start - memory.span().start, span.start, span.len()),
        };
        // SAFETY: as above.
        let event = unsafe { self.submit(command, &[memory]) }?;
        mirror.note_fetch(span, self.gates, &event);
        Ok(())
    }

    fn migrate_to_host(&mut self, memory: &Memory) -> Result<()> {
        let (mirror, whole) = (&mut *memory.mirror.lock(), memory.span());
        let visible = match mirror.lent_address() {
            Some(_) => vec![whole],
            None => mirror.mapped(&whole, false),
        };
        visible
            .iter()
            .try_for_each(|span| self.fetch(memory, mirror, span))
    }

    fn send_changes(&mut self, memory: &Memory) -> Result<()> {
        let (mirror, whole) = (&mut *memory.mirror.lock(), memory.span());
        if !mirror.should_send(&whole) {
            let mapped = mirror.mapped(&whole, true);
            return mapped
                .iter()
                .try_for_each(|span| self.send(memory, mirror, span));
        }
        self.send(memory, mirror, &whole)?;
        if memory.flags & CL_MEM_READ_ONLY == 0 {
            mirror.take_fingerprint(&whole);
        }
        Ok(())
    }
}

pub(crate) fn map(
    queue: Shared<Queue>,
    memory: Shared<Memory>,
    is_blocking: bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    order: Order,
) -> Result<*mut c_void> {
    const BOTH: cl_map_flags = CL_MAP_READ | CL_MAP_WRITE;
    queue.context.check_owns(&memory)?;
    let discards = flags == CL_MAP_WRITE_INVALIDATE_REGION;
    ensure!(
        discards || flags & !BOTH == 0,
        CL_INVALID_VALUE,
        "{flags:#x} is not a way to map a buffer"
    );
    ensure!(size > 0, CL_INVALID_VALUE, "there are no bytes to map");
    let span = memory.part(offset, size)?;
    let flags = if flags == 0 { BOTH } else { flags };
    let writes = flags != CL_MAP_READ;
    memory.check_host_access(flags & CL_MAP_READ != 0, writes)?;

    let start = memory.mirror.lock().start()?;
    queue.enqueue(
        CL_COMMAND_MAP_BUFFER,
        order.blocking(is_blocking),
        |steps| {
            let mirror = &mut *memory.mirror.lock();
            if discards || mirror.is_current(&span) {
                return Ok(());
            }
            steps.fetch(&memory, mirror, &span)
        },
    )?;
    let (owner, pointer) = (memory.address(), start.0.wrapping_add(span.start));
    memory.mirror.lock().add_mapping(Mapping {
        owner,
        span,
        writes,
    });
    Ok(pointer.cast())
}

pub(crate) fn unmap(
    queue: Shared<Queue>,
    memory: Shared<Memory>,
    pointer: *mut c_void,
    order: Order,
) -> Result<()> {
    queue.context.check_owns(&memory)?;
    queue.enqueue(CL_COMMAND_UNMAP_MEM_OBJECT, order, |steps| {
        let mirror = &mut *memory.mirror.lock();
        let position = pointer.addr().wrapping_sub(mirror.start()?.0.addr());
        let outcome = mirror.end_mapping(memory.address(), position, |mirror, mapping| {
            if mapping.writes {
                steps.send(&memory, mirror, &mapping.span)?;
            }
            Ok(())
        });
        outcome
            .ok_or_else(|| error!(CL_INVALID_VALUE, "the buffer is not mapped at {pointer:p}"))?
    })
}

/// A buffer that migrates to the host keeps its place in its bank, as it does under XRT.
pub(crate) fn migrate(
    queue: Shared<Queue>,
    buffers: Vec<Shared<Memory>>,
    flags: cl_mem_migration_flags,
    order: Order,
) -> Result<()> {
    ensure!(
        !buffers.is_empty(),
        CL_INVALID_VALUE,
        "there is no buffer to migrate"
    );
    ensure!(
        flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) == 0,
        CL_INVALID_VALUE,
        "{flags:#x} is not a way to migrate a buffer"
    );
    buffers
        .iter()
        .try_for_each(|memory| queue.context.check_owns(memory))?;
    let buffers: Vec<&Memory> = buffers.iter().map(|memory| &**memory).collect();
    queue.enqueue(CL_COMMAND_MIGRATE_MEM_OBJECTS, order, |steps| {
        for memory in &buffers {
            match flags {
                0 => steps.send_changes(memory)?,
                CL_MIGRATE_MEM_OBJECT_HOST => steps.migrate_to_host(memory)?,
                _ => {}
            }
        }
        if flags & CL_MIGRATE_MEM_OBJECT_HOST == 0 {
            let moving = buffers.iter().map(|memory| memory.buffer.clone()).collect();
            // SAFETY: the command has no pointer and no kernel.
            unsafe { steps.submit(Command::Migrate(moving), &buffers) }?;
        }
        Ok(())
    })
}
