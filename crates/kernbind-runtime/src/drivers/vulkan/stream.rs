//! The core's work, as commands for the device's queue.

use std::iter;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ash::vk;

use super::buffer::Buffer;
use super::context::{Context, Owned};
use super::memory::Mapped;
use super::pipeline::Pipeline;
use super::submit::Batch;
use crate::Result;
use crate::driver::{Dispatch, Fence, Span, Stream, Work, own};
use crate::error::fail;

pub(super) struct VulkanStream {
    context: &'static Context,
    /// A moment by the device's clock and by the host's, if the stream takes timestamps.
    epoch: Option<(u64, Instant)>,
}

/// The end of one piece of work.
struct Mark {
    context: &'static Context,
    number: u64,
    timing: Timing,
}

enum Timing {
    None,
    /// The host waited for the work, and so knows.
    Host([Instant; 2]),
    Device(Arc<Owned<vk::QueryPool>>, (u64, Instant)),
}

impl VulkanStream {
    pub fn new(context: &'static Context, timestamps: bool) -> Result<Self> {
        let mut epoch = None;
        if timestamps && context.adapter.has_timestamps {
            let (number, stamps) = submit_timed(context, |_| Ok(()))?;
            context.wait(number)?;
            epoch = read_stamps(&stamps).map(|[_, ticks]| (ticks, Instant::now()));
        }
        Ok(Self { context, epoch })
    }

    fn record(&self, commands: impl FnOnce(&mut Batch) -> Result<()>) -> Result<Mark> {
        let context = self.context;
        let (number, timing) = match self.epoch {
            Some(epoch) => submit_timed(context, commands)
                .map(|(number, stamps)| (number, Timing::Device(stamps, epoch)))?,
            None => (context.submit(commands)?, Timing::None),
        };
        Ok(Mark {
            context,
            number,
            timing,
        })
    }

    /// Does a transfer, which has ended when it returns.
    fn wait_through(&self, transfer: impl FnOnce() -> Result<()>) -> Result<Mark> {
        let started = Instant::now();
        transfer()?;
        Ok(Mark {
            context: self.context,
            number: 0,
            timing: Timing::Host([started, Instant::now()]),
        })
    }

    /// # Safety
    /// The arguments' memory must last until the work has ended.
    unsafe fn launch(&self, dispatch: &Dispatch<'_>) -> Result<Mark> {
        let pipeline: &Arc<Pipeline> = own(dispatch.function);
        if !pipeline.is_watched {
            // SAFETY: passed on to the caller.
            return self.record(|batch| unsafe { batch.launch(dispatch, None) });
        }
        let alarm = Mapped::new(self.context, size_of::<u32>())?;
        let word = alarm.bytes.cast::<u32>();
        // SAFETY: the word is mapped and aligned, and the device has it only until the wait ends.
        unsafe {
            word.write(kernbind_types::Shader::ALARM_START);
            let mark = self.record(|batch| batch.launch(dispatch, Some(&alarm)))?;
            mark.wait()?;
            if word.read() == 0 {
                fail!(
                    Resources,
                    "a thread's loops made more than 65,535 iterations in all, where {} ends them, so the results are wrong; spread the work over more threads or dispatches, or run it on a GPU",
                    self.context.adapter.name
                );
            }
            Ok(mark)
        }
    }

    /// # Safety
    /// The span's memory must last until the work has ended.
    unsafe fn fill(
        &self,
        Span {
            memory,
            offset,
            length,
        }: Span<'_>,
        pattern: &[u8],
    ) -> Result<Mark> {
        let to: &Buffer = own(memory);
        let repeated = |from: usize| pattern.iter().cycle().skip(from % pattern.len());
        // The device itself repeats only a word, over whole words.
        let word: [u8; 4] = std::array::from_fn(|index| pattern[index % pattern.len()]);
        let is_word =
            offset.is_multiple_of(4) && pattern.chunks(4).all(|part| word.starts_with(part));
        let in_words = if is_word { length - length % 4 } else { 0 };
        let rest = self.wait_through(|| {
            let stretch = iter::once((in_words, offset + in_words, length - in_words))
                .filter(|_| in_words < length);
            let produce = |from, bytes: &mut [u8]| {
                bytes
                    .iter_mut()
                    .zip(repeated(from))
                    .for_each(|(byte, value)| *byte = *value)
            };
            // SAFETY: the stretch is part of the span.
            unsafe { self.context.upload(to, stretch, produce) }
        })?;
        if in_words == 0 {
            return Ok(rest);
        }
        self.record(|batch| {
            if (offset, word, in_words) == (0, [0; 4], length) && to.clear_image(batch, length)? {
                return Ok(());
            }
            let buffer = to.as_bytes(batch, true)?;
            // SAFETY: the words are part of the span.
            unsafe {
                self.context.device.cmd_fill_buffer(
                    batch.commands,
                    buffer,
                    offset as u64,
                    in_words as u64,
                    u32::from_ne_bytes(word),
                )
            };
            Ok(())
        })
    }
}

impl Stream for VulkanStream {
    unsafe fn submit(&self, work: Work<'_>, _after: &[Arc<dyn Fence>]) -> Result<Arc<dyn Fence>> {
        // SAFETY: the core checked the regions, and keeps memory and pointers valid until the fence passes.
        let mark = unsafe {
            match work {
                Work::Marker | Work::Publish(_) => self.record(|_| Ok(())),
                Work::Write { from, to, region } => self.wait_through(|| {
                    let produce = |offset, bytes: &mut [u8]| {
                        bytes
                            .as_mut_ptr()
                            .copy_from_nonoverlapping(from.add(offset), bytes.len())
                    };
                    self.context.upload(own(to), region.stretches(), produce)
                }),
                Work::Read { from, to, region } => {
                    self.wait_through(|| self.context.download(own(from), region.stretches(), to))
                }
                Work::Copy { from, to, region } => self.record(|batch| {
                    if own::<Buffer>(from).copy_image(batch, own(to), region)? {
                        return Ok(());
                    }
                    let (from, to) = (
                        own::<Buffer>(from).as_bytes(batch, false)?,
                        own::<Buffer>(to).as_bytes(batch, true)?,
                    );
                    batch.copy(from, to, region.stretches());
                    Ok(())
                }),
                Work::Fill { to, pattern } => self.fill(to, pattern),
                Work::Launch(dispatch) if dispatch.range.offset == [0; 3] => self.launch(&dispatch),
                _ => fail!(
                    Unsupported,
                    "the vulkan driver has no global offsets, graphs or OpenCL images"
                ),
            }
        };
        Ok(Arc::new(mark?))
    }
}

fn submit_timed(
    context: &'static Context,
    commands: impl FnOnce(&mut Batch) -> Result<()>,
) -> Result<(u64, Arc<Owned<vk::QueryPool>>)> {
    let (device, stage) = (&context.device, vk::PipelineStageFlags::BOTTOM_OF_PIPE);
    let info = vk::QueryPoolCreateInfo::default()
        .query_type(vk::QueryType::TIMESTAMP)
        .query_count(2);
    // SAFETY: the pool is new, has two queries, and is kept by the batch.
    unsafe {
        let stamps =
            Arc::new(context.own(device.create_query_pool(&info, None), "take timestamps")?);
        let number = context.submit(|batch| {
            batch.kept.push(stamps.clone());
            device.cmd_reset_query_pool(batch.commands, **stamps, 0, 2);
            device.cmd_write_timestamp(batch.commands, stage, **stamps, 0);
            commands(batch)?;
            device.cmd_write_timestamp(batch.commands, stage, **stamps, 1);
            Ok(())
        })?;
        Ok((number, stamps))
    }
}

fn read_stamps(stamps: &Owned<vk::QueryPool>) -> Option<[u64; 2]> {
    let mut ticks = [0; 2];
    // SAFETY: the pool has two queries, whose work has ended.
    unsafe {
        stamps.context.device.get_query_pool_results(
            **stamps,
            0,
            &mut ticks,
            vk::QueryResultFlags::TYPE_64,
        )
    }
    .ok()?;
    Some(ticks)
}

impl Fence for Mark {
    fn poll(&self) -> Option<Result<()>> {
        self.context
            .ended()
            .map(|ended| (ended >= self.number).then_some(()))
            .transpose()
    }

    fn wait(&self) -> Result<()> {
        self.context.wait(self.number)
    }

    fn times(&self) -> Option<[Instant; 2]> {
        match &self.timing {
            Timing::None => None,
            Timing::Host(times) => Some(*times),
            Timing::Device(stamps, (first, instant)) => {
                let tick = f64::from(self.context.adapter.limits.timestamp_period) * 1e-9;
                Some(read_stamps(stamps)?.map(|ticks| {
                    *instant + Duration::from_secs_f64(ticks.saturating_sub(*first) as f64 * tick)
                }))
            }
        }
    }
}
