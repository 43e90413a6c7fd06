//! Work on a CUDA stream.

use std::ffi::c_void;
use std::sync::Arc;
use std::time::Instant;

use super::Allocation;
use super::api::{Address, Handle, PitchedCopy, Side, call, get};
use super::context::{Context, Epoch, Marks};
use super::launch::{self, Graph};
use super::staging::{LONGEST_PITCH, Staging};
use crate::driver::{Fence, Stream, Work, own};
use crate::error::fail;
use crate::{HostPointer, Region, Result};

pub(crate) struct CudaStream {
    context: Arc<Context>,
    staging: Arc<Staging>,
    handle: Handle,
    /// Present if the stream takes timestamps.
    epoch: Option<Arc<Epoch>>,
}

impl CudaStream {
    pub(super) fn new(
        context: Arc<Context>,
        staging: Arc<Staging>,
        timestamps: bool,
    ) -> Result<Self> {
        const NON_BLOCKING: u32 = 1;
        let _current = context.enter()?;
        // SAFETY: the context is current.
        let handle = unsafe { get!(context.api, Handle::NULL, cuStreamCreate(NON_BLOCKING)) }?;
        let mut stream = Self {
            context,
            staging,
            handle,
            epoch: None,
        };
        if timestamps {
            // SAFETY: as above, and the stream is the context's.
            let mark = unsafe { stream.context.mark(handle, true) }?;
            mark.wait()?;
            stream.epoch = Some(Arc::new(Epoch {
                mark,
                time: Instant::now(),
            }));
        }
        Ok(stream)
    }

    pub fn raw(&self) -> *mut c_void {
        self.handle.0
    }

    /// Makes `waiter` wait for what `leader` has been given so far.
    ///
    /// # Safety
    /// Both must be streams of this one's context.
    pub unsafe fn order(&self, leader: *mut c_void, waiter: *mut c_void) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: as the caller promised.
        unsafe {
            let mark = self.context.mark(Handle(leader), false)?;
            call!(
                self.context.api,
                cuStreamWaitEvent(Handle(waiter), mark.event, 0)
            )
        }
    }

    /// # Safety
    /// As for [`Stream::submit`], and the context must be current.
    unsafe fn start(&self, work: Work<'_>) -> Result<()> {
        let (address, stream) = (Allocation::address, self.handle);
        // SAFETY: the core has checked the regions, and the caller answers for the rest.
        unsafe {
            match work {
                Work::Marker | Work::Publish(_) => Ok(()),
                Work::Write { from, to, region } => {
                    self.staging
                        .write(HostPointer(from.cast_mut()), address(to), region, stream)
                }
                Work::Read { from, to, region } => {
                    self.staging
                        .read(address(from), HostPointer(to), region, stream)
                }
                Work::Copy { from, to, region } => region
                    .planes()
                    .try_for_each(|plane| self.copy(address(from), address(to), plane)),
                Work::Fill { to, pattern } => {
                    self.fill(address(to.memory) + to.offset as u64, to.length, pattern)
                }
                Work::Launch(dispatch) => launch::launch(&self.context, &dispatch, stream),
                Work::Replay(graph) => call!(
                    self.context.api,
                    cuGraphLaunch(own::<Graph>(graph).executable, stream)
                ),
                Work::CopyImage { .. } => {
                    fail!(Unsupported, "the cuda driver has no OpenCL images")
                }
            }
        }
    }

    unsafe fn copy(&self, source: Address, target: Address, plane: Region) -> Result<()> {
        const INVALID_VALUE: std::ffi::c_int = 1;
        let (
            api,
            Region {
                size: [width, rows, _],
                from,
                to,
            },
        ) = (self.context.api, plane);
        // SAFETY: as in `start`.
        unsafe {
            if rows > 1 && from.row_pitch.max(to.row_pitch) <= LONGEST_PITCH {
                let copy = PitchedCopy {
                    from: Side::device(source + from.offset as u64, from.row_pitch),
                    to: Side::device(target + to.offset as u64, to.row_pitch),
                    width,
                    rows,
                };
                // Within the device, CUDA may refuse a pitch that it did not choose itself.
                match (api.cuMemcpy2DAsync_v2)(&copy, self.handle) {
                    INVALID_VALUE => {}
                    status => return api.check("cuMemcpy2DAsync_v2", status),
                }
            }
            plane.stretches().try_for_each(|(from, to, length)| {
                call!(
                    api,
                    cuMemcpyDtoDAsync_v2(
                        target + to as u64,
                        source + from as u64,
                        length,
                        self.handle
                    )
                )
            })
        }
    }

    unsafe fn fill(&self, start: Address, length: usize, mut pattern: &[u8]) -> Result<()> {
        let (api, stream) = (self.context.api, self.handle);
        while let (first, second) = pattern.split_at(pattern.len() / 2)
            && first == second
        {
            pattern = first;
        }
        // SAFETY: as in `start`; the pattern's length divides the start and the length.
        unsafe {
            match *pattern {
                [byte] => call!(api, cuMemsetD8Async(start, byte, length, stream)),
                [low, high] => call!(
                    api,
                    cuMemsetD16Async(start, u16::from_le_bytes([low, high]), length / 2, stream)
                ),
                [a, b, c, d] => call!(
                    api,
                    cuMemsetD32Async(start, u32::from_le_bytes([a, b, c, d]), length / 4, stream)
                ),
                // CUDA has no longer patterns: write one, then keep doubling what is there.
                _ => {
                    self.staging.write(
                        HostPointer(pattern.as_ptr().cast_mut()),
                        start,
                        Region::linear(0, 0, pattern.len()),
                        stream,
                    )?;
                    let mut filled = pattern.len();
                    while filled < length {
                        self.copy(
                            start,
                            start,
                            Region::linear(0, filled, filled.min(length - filled)),
                        )?;
                        filled *= 2;
                    }
                    Ok(())
                }
            }
        }
    }
}

impl Stream for CudaStream {
    unsafe fn submit(&self, work: Work<'_>, after: &[Arc<dyn Fence>]) -> Result<Arc<dyn Fence>> {
        let (context, stream) = (&self.context, self.handle);
        let _current = context.enter()?;
        // SAFETY: the context is current and owns the stream and the events; the caller answers for the work.
        unsafe {
            for fence in after {
                call!(
                    context.api,
                    cuStreamWaitEvent(stream, own::<Marks>(&**fence).end.event, 0)
                )?;
            }
            let start = match &self.epoch {
                Some(epoch) => Some((context.mark(stream, true)?, epoch.clone())),
                None => None,
            };
            if let Err(error) = self.start(work) {
                // Part of the work may be queued, and the core will not know to wait for it.
                (context.api.cuStreamSynchronize)(stream);
                return Err(error);
            }
            Ok(Arc::new(Marks {
                end: context.mark(stream, start.is_some())?,
                start,
            }))
        }
    }
}

impl Drop for CudaStream {
    fn drop(&mut self) {
        // SAFETY: CUDA finishes a destroyed stream's work.
        self.context
            .clean_up(|api| unsafe { (api.cuStreamDestroy_v2)(self.handle) });
    }
}
