//! Work on an OpenCL command queue, and its events.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use opencl_sys::*;

use super::Buffer;
use super::api::{self, Handle, Owned, call, query, raw};
use super::build::Kernel;
use crate::driver::{Dispatch, Fence, Span, Stream, Value, Work, own};
use crate::error::fail;
use crate::{Pitched, Region, Result};

pub(super) struct CommandQueue {
    queue: Owned,
    timestamps: bool,
}

/// The commands that make up one piece of work.
struct Batch {
    queue: Handle,
    /// What the first command waits for.
    after: Vec<cl_event>,
    first: Option<Owned>,
    last: Option<Owned>,
}

/// Enqueues one command of a [`Batch`], supplying the wait list and the event.
macro_rules! enqueue {
    ($batch:expr, $function:ident($($argument:expr),* $(,)?)) => {{
        let (queue, mut event) = ($batch.queue, ptr::null_mut());
        let (count, list) = $batch.wait_list();
        call!(queue, $function($($argument,)* count, list, &mut event)).map(|()| $batch.push(event))
    }};
}

impl CommandQueue {
    pub fn new(queue: Owned, timestamps: bool) -> Self {
        Self { queue, timestamps }
    }
}

impl Stream for CommandQueue {
    unsafe fn submit(&self, work: Work<'_>, after: &[Arc<dyn Fence>]) -> Result<Arc<dyn Fence>> {
        if let Work::Launch(Dispatch {
            function, range, ..
        }) = work
            && let Some(turns) = &own::<Kernel>(function).turns
        {
            let (queue, mut turns) = (self.queue.handle, turns.lock());
            let after: Vec<_> = turns
                .rivals(queue, range)
                .chain(after.iter().cloned())
                .collect();
            // SAFETY: passed on to the caller.
            return unsafe { self.enqueue(work, &after) }
                .inspect(|fence| turns.note(queue, range, fence.clone()));
        }
        // SAFETY: passed on to the caller.
        unsafe { self.enqueue(work, after) }
    }
}

impl CommandQueue {
    /// # Safety
    /// As for [`Stream::submit`].
    unsafe fn enqueue(&self, work: Work<'_>, after: &[Arc<dyn Fence>]) -> Result<Arc<dyn Fence>> {
        let queue = self.queue.handle;
        let queued = self.timestamps.then(Instant::now);
        let after = after
            .iter()
            .map(|fence| own::<Events>(&**fence).last().0)
            .collect();
        let mut batch = Batch {
            queue,
            after,
            first: None,
            last: None,
        };
        // SAFETY: passed on to the caller; the queue is alive.
        let outcome = unsafe { batch.add(work).and_then(|()| call!(queue, clFlush())) };
        match (outcome, batch.first) {
            (Ok(()), Some(first)) => Ok(Arc::new(Events {
                first,
                later: batch.last,
                queued,
            })),
            (Ok(()), None) => fail!(Driver, "the work was empty"),
            (Err(error), first) => {
                if first.is_some() {
                    // The caller may free its memory on hearing of the error.
                    // SAFETY: the queue is alive.
                    let _ = unsafe { call!(queue, clFinish()) };
                }
                Err(error)
            }
        }
    }
}

impl Batch {
    fn wait_list(&self) -> (cl_uint, *const cl_event) {
        if self.after.is_empty() || self.first.is_some() {
            (0, ptr::null())
        } else {
            (self.after.len() as cl_uint, self.after.as_ptr())
        }
    }

    /// # Safety
    /// `event` must be a new reference to an event of this queue.
    unsafe fn push(&mut self, event: cl_event) {
        // SAFETY: as the caller promised.
        let event = Some(unsafe { Owned::new(event, (*self.queue.table()).clReleaseEvent) });
        *(if self.first.is_none() {
            &mut self.first
        } else {
            &mut self.last
        }) = event;
    }

    /// # Safety
    /// As for [`Stream::submit`].
    unsafe fn add(&mut self, work: Work<'_>) -> Result<()> {
        // SAFETY: the core keeps the objects alive and has checked the regions, and the caller
        // answers for host pointers and kernels.
        unsafe {
            match work {
                Work::Marker => enqueue!(self, clEnqueueMarkerWithWaitList()),
                Work::Write { from, to, region } => rectangles(region)
                    .try_for_each(|plane| self.write(from, Buffer::handle(to), plane)),
                Work::Read { from, to, region } => rectangles(region)
                    .try_for_each(|plane| self.read(Buffer::handle(from), to, plane)),
                Work::Copy { from, to, region } => rectangles(region).try_for_each(|plane| {
                    self.copy(Buffer::handle(from), Buffer::handle(to), plane)
                }),
                Work::Fill { to, pattern } => enqueue!(
                    self,
                    clEnqueueFillBuffer(
                        Buffer::handle(to.memory),
                        pattern.as_ptr().cast(),
                        pattern.len(),
                        to.offset,
                        to.length
                    )
                ),
                Work::Publish(span) => self.publish(span),
                Work::Launch(dispatch) => self.launch(&dispatch),
                Work::CopyImage {
                    image,
                    size: [width, height],
                    to,
                } => {
                    enqueue!(
                        self,
                        clEnqueueCopyImageToBuffer(
                            image,
                            Buffer::handle(to.memory),
                            [0; 3].as_ptr(),
                            [width, height, 1].as_ptr(),
                            to.offset
                        )
                    )
                }
                Work::Replay(_) => fail!(Unsupported, "OpenCL has no graphs"),
            }
        }
    }

    unsafe fn write(
        &mut self,
        host: *const u8,
        buffer: cl_mem,
        Region { size, from, to }: Region,
    ) -> Result<()> {
        // SAFETY: as in `add`.
        unsafe {
            let host = host.add(from.offset).cast();
            if size[1] == 1 {
                return enqueue!(
                    self,
                    clEnqueueWriteBuffer(buffer, CL_FALSE, to.offset, size[0], host)
                );
            }
            enqueue!(
                self,
                clEnqueueWriteBufferRect(
                    buffer,
                    CL_FALSE,
                    [to.offset, 0, 0].as_ptr(),
                    [0; 3].as_ptr(),
                    size.as_ptr(),
                    to.row_pitch,
                    0,
                    from.row_pitch,
                    0,
                    host
                )
            )
        }
    }

    unsafe fn read(
        &mut self,
        buffer: cl_mem,
        host: *mut u8,
        Region { size, from, to }: Region,
    ) -> Result<()> {
        // SAFETY: as in `add`.
        unsafe {
            let host = host.add(to.offset).cast();
            if size[1] == 1 {
                return enqueue!(
                    self,
                    clEnqueueReadBuffer(buffer, CL_FALSE, from.offset, size[0], host)
                );
            }
            enqueue!(
                self,
                clEnqueueReadBufferRect(
                    buffer,
                    CL_FALSE,
                    [from.offset, 0, 0].as_ptr(),
                    [0; 3].as_ptr(),
                    size.as_ptr(),
                    from.row_pitch,
                    0,
                    to.row_pitch,
                    0,
                    host
                )
            )
        }
    }

    unsafe fn copy(&mut self, source: cl_mem, target: cl_mem, region: Region) -> Result<()> {
        let Region { size, from, to } = region;
        // SAFETY: as in `add`.
        unsafe {
            // Within one buffer OpenCL refuses differing pitches, and vendors misjudge what overlaps.
            if size[1] == 1 || source == target {
                return region.stretches().try_for_each(|(from, to, length)| {
                    enqueue!(self, clEnqueueCopyBuffer(source, target, from, to, length))
                });
            }
            enqueue!(
                self,
                clEnqueueCopyBufferRect(
                    source,
                    target,
                    [from.offset, 0, 0].as_ptr(),
                    [to.offset, 0, 0].as_ptr(),
                    size.as_ptr(),
                    from.row_pitch,
                    0,
                    to.row_pitch,
                    0
                )
            )
        }
    }

    /// A vendor may keep a copy of host memory, and need only write it back when it is mapped.
    unsafe fn publish(&mut self, span: Span<'_>) -> Result<()> {
        let (queue, buffer, mut status) = (self.queue, Buffer::handle(span.memory), 0);
        let (count, list) = self.wait_list();
        // SAFETY: as in `add`.
        unsafe {
            let mapped = raw!(
                queue,
                clEnqueueMapBuffer(
                    queue.0,
                    buffer,
                    CL_FALSE,
                    CL_MAP_READ,
                    span.offset,
                    span.length,
                    count,
                    list,
                    ptr::null_mut(),
                    &mut status
                )
            )?;
            api::check("clEnqueueMapBuffer", status)?;
            enqueue!(self, clEnqueueUnmapMemObject(buffer, mapped))
        }
    }

    unsafe fn launch(&mut self, dispatch: &Dispatch<'_>) -> Result<()> {
        let locked = own::<Kernel>(dispatch.function).object.lock();
        let kernel = locked.handle;
        for (index, value) in (0..).zip(&dispatch.values) {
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
            // SAFETY: the kernel is locked, and the pointer is null or valid for `size` bytes.
            unsafe { call!(kernel, clSetKernelArg(index, size, pointer)) }?;
        }
        let range = &dispatch.range;
        let group = range
            .group
            .as_ref()
            .map_or(ptr::null(), |group| group.as_ptr());
        // SAFETY: as in `add`; each array has three entries.
        unsafe {
            enqueue!(
                self,
                clEnqueueNDRangeKernel(
                    kernel.0,
                    range.dimensions as cl_uint,
                    range.offset.as_ptr(),
                    range.size.as_ptr(),
                    group
                )
            )
        }
    }
}

/// Each plane's last row goes by itself, since a buffer may end before that row's pitch does,
/// and NVIDIA's library refuses such a rectangle.
fn rectangles(region: Region) -> impl Iterator<Item = Region> {
    region.planes().flat_map(
        |Region {
             size: [width, rows, _],
             from,
             to,
         }| {
            let last = |side: Pitched| side.offset + (rows - 1) * side.row_pitch;
            let others = (rows > 1).then(|| Region::rows(width, rows - 1, from, to));
            others
                .into_iter()
                .chain([Region::linear(last(from), last(to), width)])
        },
    )
}

/// The first and last events of one piece of work.
struct Events {
    first: Owned,
    later: Option<Owned>,
    /// The host's time when the first was enqueued, if the queue takes timestamps.
    queued: Option<Instant>,
}

impl Events {
    fn last(&self) -> Handle {
        self.later.as_ref().unwrap_or(&self.first).handle
    }
}

impl Fence for Events {
    fn poll(&self) -> Option<Result<()>> {
        let event = self.last();
        match query!(event, clGetEventInfo(CL_EVENT_COMMAND_EXECUTION_STATUS)).value::<cl_int>() {
            Ok(CL_COMPLETE) => Some(Ok(())),
            Ok(1..) => None,
            Ok(status) => Some(Err(api::fault(&format!("status {status}")))),
            Err(error) => Some(Err(error)),
        }
    }

    fn wait(&self) -> Result<()> {
        let event = self.last();
        // SAFETY: the event is alive.
        let status = unsafe { raw!(event, clWaitForEvents(1, &event.0)) }?;
        api::check("clWaitForEvents", status)
    }

    fn times(&self) -> Option<[Instant; 2]> {
        let time = |event: Handle, name| {
            query!(event, clGetEventProfilingInfo(name))
                .value::<u64>()
                .ok()
        };
        let (host, device) = (
            self.queued?,
            time(self.first.handle, CL_PROFILING_COMMAND_QUEUED)?,
        );
        let on_host = |time: u64| host + Duration::from_nanos(time.saturating_sub(device));
        Some([
            on_host(time(self.first.handle, CL_PROFILING_COMMAND_START)?),
            on_host(time(self.last(), CL_PROFILING_COMMAND_END)?),
        ])
    }
}
