//! Work on an OpenCL command queue.

use std::ptr;
use std::sync::Arc;
use std::time::Instant;

use opencl_sys::*;
use parking_lot::Mutex;

use super::Buffer;
use super::api::{self, Handle, Owned, call, raw};
use super::build::Kernel;
use super::fence::{End, Events};
use crate::driver::{Dispatch, Fence, Span, Stream, Work, own};
use crate::error::fail;
use crate::{Pitched, Region, Result};

pub(super) struct CommandQueue {
    queue: Arc<Owned>,
    timestamps: bool,
    /// The end of its latest work, unless that is known to have passed.
    latest: Mutex<Option<Arc<End>>>,
}

/// The commands that make up one piece of work.
struct Batch {
    queue: Handle,
    /// What the first command waits for.
    after: Vec<cl_event>,
    has_events: bool,
    /// Whether reads and writes happen within their calls.
    blocking: cl_bool,
    first: Option<Owned>,
    last: Option<Owned>,
}

/// Enqueues one command of a [`Batch`], supplying the wait list and the event.
macro_rules! enqueue {
    ($batch:expr, $function:ident($($argument:expr),* $(,)?)) => {{
        let (queue, mut event) = ($batch.queue, ptr::null_mut());
        let (count, list) = $batch.wait_list();
        let place = if $batch.has_events { &raw mut event } else { ptr::null_mut() };
        call!(queue, $function($($argument,)* count, list, place)).map(|()| $batch.push(event))
    }};
}

impl CommandQueue {
    pub fn new(queue: Owned, timestamps: bool) -> Self {
        Self {
            queue: Arc::new(queue),
            timestamps,
            latest: Mutex::default(),
        }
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
            return unsafe { self.enqueue(work, &after, CL_FALSE) }
                .inspect(|fence| turns.note(queue, range, fence.clone()));
        }
        // SAFETY: passed on to the caller.
        unsafe { self.enqueue(work, after, CL_FALSE) }
    }

    /// NVIDIA's library leaves a transfer that does not block to a thread of its own, which is up to
    /// a third slower. Behind other work it must do, or the core's locks would be held for that long.
    unsafe fn submit_awaited(
        &self,
        work: Work<'_>,
        after: &[Arc<dyn Fence>],
    ) -> Result<Arc<dyn Fence>> {
        let is_idle = || {
            let latest = self.latest.lock().clone();
            latest.is_none_or(|end| !end.is_open() && end.poll().is_some())
                && after.iter().all(|fence| fence.poll().is_some())
        };
        // SAFETY: passed on to the caller.
        unsafe {
            match matches!(work, Work::Read { .. } | Work::Write { .. }) && is_idle() {
                true => self.enqueue(work, after, CL_TRUE),
                false => self.submit(work, after),
            }
        }
    }

    fn drain(&self) -> Option<Result<()>> {
        // Taken first, so that what another thread submits meanwhile gets an end of its own.
        let latest = self.latest.lock().take();
        let queue = self.queue.handle;
        // SAFETY: the queue is alive.
        let outcome = unsafe { call!(queue, clFinish()) };
        Some(outcome.inspect(|()| latest.iter().for_each(|end| end.pass())))
    }

    fn flush(&self) -> Result<()> {
        let queue = self.queue.handle;
        // SAFETY: the queue is alive.
        unsafe { call!(queue, clFlush()) }
    }
}

impl Drop for CommandQueue {
    fn drop(&mut self) {
        // An open end keeps the vendor's queue, and so puts off the flush that releasing it makes.
        // A failure shows in the ends of the work.
        let _ = self.flush();
    }
}

impl CommandQueue {
    /// # Safety
    /// As for [`Stream::submit`].
    unsafe fn enqueue(
        &self,
        work: Work<'_>,
        after: &[Arc<dyn Fence>],
        blocking: cl_bool,
    ) -> Result<Arc<dyn Fence>> {
        let queue = self.queue.handle;
        let queued = self.timestamps.then(Instant::now);
        let after: Vec<_> = after
            .iter()
            .filter_map(|fence| own::<End>(&**fence).events().transpose())
            .collect::<Result<_>>()?;
        let is_unwatched = matches!(&work, Work::Launch(dispatch) if !dispatch.is_watched);
        let mut batch = Batch {
            queue,
            after: after.iter().map(|events| events.last().0).collect(),
            has_events: self.timestamps || !is_unwatched,
            blocking,
            first: None,
            last: None,
        };
        // SAFETY: passed on to the caller; the queue is alive.
        let outcome = unsafe { batch.add(work) };
        if !batch.has_events {
            return outcome.map(|()| self.open_end());
        }
        match (outcome.and_then(|()| self.flush()), batch.first) {
            (Ok(()), Some(first)) => {
                let events = Arc::new(Events {
                    first,
                    later: batch.last,
                    queued,
                });
                let end = Arc::new(End::marked(events.clone()));
                if let Some(earlier) = self.latest.lock().replace(end.clone()) {
                    earlier.close(&events);
                }
                Ok(end)
            }
            (Ok(()), None) => fail!(Driver, "the work was empty"),
            (Err(error), first) => {
                if first.is_some() {
                    // The caller may free its memory on hearing of the error.
                    self.drain();
                }
                Err(error)
            }
        }
    }

    /// The end of a launch that has just been enqueued. Whatever closes it comes after the launch.
    fn open_end(&self) -> Arc<dyn Fence> {
        let mut latest = self.latest.lock();
        latest.take_if(|end| !end.is_open());
        latest
            .get_or_insert_with(|| Arc::new(End::open(self.queue.clone())))
            .clone()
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
    /// `event` must be null, or a new reference to an event of this queue.
    unsafe fn push(&mut self, event: cl_event) {
        if event.is_null() {
            return;
        }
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
                    clEnqueueWriteBuffer(buffer, self.blocking, to.offset, size[0], host)
                );
            }
            enqueue!(
                self,
                clEnqueueWriteBufferRect(
                    buffer,
                    self.blocking,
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
                    clEnqueueReadBuffer(buffer, self.blocking, from.offset, size[0], host)
                );
            }
            enqueue!(
                self,
                clEnqueueReadBufferRect(
                    buffer,
                    self.blocking,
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
        let mut loaded = own::<Kernel>(dispatch.function).loaded.lock();
        loaded.set(&dispatch.values)?;
        let kernel = loaded.object.handle;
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
