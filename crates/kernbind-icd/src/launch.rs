//! Launching kernels.

use kernbind_runtime::{Command, Launch, Range};
use opencl_sys::*;

use crate::error::{Result, ensure, error, fail};
use crate::handle::Shared;
use crate::kernel::Kernel;
use crate::memory::Memory;
use crate::queue::{Order, Queue};
use crate::receive::{self, Receive};

/// The dimensions, offset, size and group size of a launch.
pub(crate) struct WorkItems(Range);

type RawWorkItems = (cl_uint, *const usize, *const usize, *const usize);

impl Receive<RawWorkItems> for WorkItems {
    unsafe fn receive((dimensions, offset, size, group): RawWorkItems) -> Result<Self> {
        ensure!(
            (1..=3).contains(&dimensions),
            CL_INVALID_WORK_DIMENSION,
            "a launch has 1 to 3 dimensions, not {dimensions}"
        );
        // SAFETY: each list is null or has an entry for each dimension.
        let [offset, size, group] =
            [offset, size, group].map(|list| unsafe { receive::list(list, dimensions as usize) });
        let Some(size) = size.filter(|size| !size.contains(&0)) else {
            fail!(
                CL_INVALID_GLOBAL_WORK_SIZE,
                "the global work size is null or has a zero"
            );
        };
        let range = Range::new(size).offset(offset.unwrap_or_default());
        Ok(Self(group.map_or(range, |group| range.group(group))))
    }
}

pub(crate) unsafe fn launch(
    queue: Shared<Queue>,
    kernel: Shared<Kernel>,
    WorkItems(range): WorkItems,
    order: Order,
) -> Result<()> {
    // SAFETY: passed on to the caller.
    unsafe { enqueue(CL_COMMAND_NDRANGE_KERNEL, &queue, &kernel, range, order) }
}

pub(crate) unsafe fn task(
    queue: Shared<Queue>,
    kernel: Shared<Kernel>,
    order: Order,
) -> Result<()> {
    let range = Range::new(&[1]).group(&[1]);
    // SAFETY: passed on to the caller.
    unsafe { enqueue(CL_COMMAND_TASK, &queue, &kernel, range, order) }
}

/// # Safety
/// The kernel must stay inside its buffers.
unsafe fn enqueue(
    kind: cl_command_type,
    queue: &Shared<Queue>,
    kernel: &Shared<Kernel>,
    range: Range,
    order: Order,
) -> Result<()> {
    queue.context.check_owns(kernel)?;
    let function = kernel.on(&queue.device).ok_or_else(|| {
        error!(
            CL_INVALID_PROGRAM_EXECUTABLE,
            "{} does not have kernel `{}`; build the program for that device",
            queue.device.name(),
            kernel.first().name()
        )
    })?;
    let (arguments, bindings) = kernel.arguments()?;
    let mut launch = Launch::new(function, arguments, range)?;
    if !order.is_watched() {
        launch = launch.unwatched();
    }
    let buffers: Vec<&Memory> = bindings.iter().map(|binding| &*binding.memory).collect();
    queue.enqueue(kind, order, |steps| {
        for memory in &buffers {
            let mirror = &mut *memory.mirror.lock();
            for span in mirror.unsent(&memory.span()) {
                steps.send(memory, mirror, &span)?;
            }
        }
        // SAFETY: passed on to the caller.
        unsafe { steps.submit(Command::Launch(launch), &buffers) }?;
        for memory in bindings
            .iter()
            .filter(|binding| binding.writes)
            .map(|binding| &binding.memory)
        {
            let mirror = &mut *memory.mirror.lock();
            mirror.fingerprint_first_use(&memory.span());
            mirror.note_device_write(memory.span(), steps.gates);
        }
        Ok(())
    })
}
