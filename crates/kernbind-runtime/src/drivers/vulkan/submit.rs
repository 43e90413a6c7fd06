//! Recording commands and handing them to the queue, and reusing what they needed once they have run.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;

use ash::vk;

use super::context::{Context, Owned};
use super::failed;
use super::memory::Mapped;
use crate::Result;

/// The host gets no further ahead of the device than this many pieces of work.
const MOST_IN_FLIGHT: usize = 256;

pub(super) struct Submitter {
    pub queue: vk::Queue,
    pool: vk::CommandPool,
    submitted: u64,
    /// Oldest first, each with the count at which it will have ended.
    in_flight: VecDeque<(u64, Batch)>,
    idle: Vec<Batch>,
}

/// One command buffer, and all that must last until it has run.
pub(super) struct Batch {
    pub context: &'static Context,
    pub commands: vk::CommandBuffer,
    /// The count at which it will have ended.
    pub number: u64,
    /// The buffers that go back to other drivers at its end.
    pub borrowed: Vec<vk::Buffer>,
    pub descriptors: Option<Owned<vk::DescriptorPool>>,
    pub constants: Option<Mapped>,
    pub kept: Vec<Arc<dyn Any + Send + Sync>>,
}

impl Submitter {
    pub fn new(queue: vk::Queue, pool: vk::CommandPool) -> Self {
        Self {
            queue,
            pool,
            submitted: 0,
            in_flight: VecDeque::new(),
            idle: Vec::new(),
        }
    }

    fn idle_batch(&mut self, context: &'static Context) -> Result<Batch> {
        if self.in_flight.len() >= MOST_IN_FLIGHT {
            context.wait(self.in_flight[0].0)?;
        }
        let ended = context.ended()?;
        while let Some((_, mut batch)) = self.in_flight.pop_front_if(|(number, _)| *number <= ended)
        {
            batch.kept.clear();
            self.idle.push(batch);
        }
        if let Some(batch) = self.idle.pop() {
            return Ok(batch);
        }
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(self.pool)
            .command_buffer_count(1);
        // SAFETY: the pool is used only under the lock that guards `self`.
        let commands = unsafe { context.device.allocate_command_buffers(&info) }
            .map_err(failed("record work"))?[0];
        Ok(Batch {
            context,
            commands,
            number: 0,
            borrowed: Vec::new(),
            descriptors: None,
            constants: None,
            kept: Vec::new(),
        })
    }
}

impl Context {
    /// Queues what `record` records, after all earlier work. Gives the count at which it will have ended.
    pub fn submit(&'static self, record: impl FnOnce(&mut Batch) -> Result<()>) -> Result<u64> {
        let (device, failed) = (&self.device, &failed("submit work"));
        let mut submitter = self.submitter.lock();
        let mut batch = submitter.idle_batch(self)?;
        batch.number = submitter.submitted + 1;
        let (commands, number) = ([batch.commands], [batch.number]);
        let begin = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: the command buffer is idle, and its pool is locked.
        unsafe { device.begin_command_buffer(batch.commands, &begin) }.map_err(failed)?;
        batch.barrier();
        // Even after a failure the commands so far must run, since buffers' books count on them.
        let recorded = record(&mut batch);
        for buffer in std::mem::take(&mut batch.borrowed) {
            batch.change_owner(buffer, self.adapter.queue_family, vk::QUEUE_FAMILY_EXTERNAL);
        }

        let mut counts =
            vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&number);
        let timeline = [self.timeline];
        let info = vk::SubmitInfo::default()
            .command_buffers(&commands)
            .signal_semaphores(&timeline)
            .push_next(&mut counts);
        // SAFETY: the queue is locked, and the batch is kept until it has run.
        unsafe {
            device.end_command_buffer(batch.commands).map_err(failed)?;
            device
                .queue_submit(submitter.queue, &[info], vk::Fence::null())
                .map_err(failed)?;
        }
        submitter.submitted = number[0];
        submitter.in_flight.push_back((number[0], batch));
        drop(submitter);
        if recorded.is_err() {
            // The core will not know of this work, and so may free the memory that it uses.
            self.wait(number[0])?;
        }
        recorded.map(|()| number[0])
    }

    /// How many pieces of work have ended.
    pub fn ended(&self) -> Result<u64> {
        // SAFETY: the semaphore lives as long as the context.
        unsafe { self.device.get_semaphore_counter_value(self.timeline) }
            .map_err(failed("run work"))
    }

    pub fn wait(&self, number: u64) -> Result<()> {
        let (timeline, number) = ([self.timeline], [number]);
        let info = vk::SemaphoreWaitInfo::default()
            .semaphores(&timeline)
            .values(&number);
        // SAFETY: as above.
        unsafe { self.device.wait_semaphores(&info, u64::MAX) }.map_err(failed("run work"))
    }
}

/// The stages at which our work touches memory.
pub(super) const STAGES: vk::PipelineStageFlags = vk::PipelineStageFlags::from_raw(
    vk::PipelineStageFlags::COMPUTE_SHADER.as_raw() | vk::PipelineStageFlags::TRANSFER.as_raw(),
);

/// Reading and writing, by any means.
pub(super) const ACCESS: vk::AccessFlags = vk::AccessFlags::from_raw(
    vk::AccessFlags::MEMORY_READ.as_raw() | vk::AccessFlags::MEMORY_WRITE.as_raw(),
);

impl Batch {
    /// Makes later commands wait for earlier ones, and see what they wrote.
    pub fn barrier(&self) {
        self.barrier_before(STAGES);
    }

    pub fn barrier_before(&self, stages: vk::PipelineStageFlags) {
        let memory = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(ACCESS);
        // SAFETY: a batch is only handed out while it is being recorded.
        unsafe {
            self.context.device.cmd_pipeline_barrier(
                self.commands,
                STAGES,
                stages,
                Default::default(),
                &[memory],
                &[],
                &[],
            )
        }
    }

    /// Takes `buffer` from whichever driver has it, until the batch ends.
    pub fn borrow(&mut self, buffer: vk::Buffer) {
        self.change_owner(
            buffer,
            vk::QUEUE_FAMILY_EXTERNAL,
            self.context.adapter.queue_family,
        );
        self.borrowed.push(buffer);
    }

    fn change_owner(&self, buffer: vk::Buffer, from: u32, to: u32) {
        let barrier = vk::BufferMemoryBarrier::default()
            .buffer(buffer)
            .size(vk::WHOLE_SIZE)
            .src_access_mask(ACCESS)
            .dst_access_mask(ACCESS)
            .src_queue_family_index(from)
            .dst_queue_family_index(to);
        // SAFETY: the batch is being recorded, and the buffer outlasts it.
        unsafe {
            self.context.device.cmd_pipeline_barrier(
                self.commands,
                STAGES,
                STAGES,
                Default::default(),
                &[],
                &[barrier],
                &[],
            )
        }
    }

    /// # Safety
    /// The regions must lie inside the buffers, which must last until the batch has run.
    pub unsafe fn copy(
        &self,
        from: vk::Buffer,
        to: vk::Buffer,
        stretches: impl Iterator<Item = (usize, usize, usize)>,
    ) {
        let region = |(from, to, length)| vk::BufferCopy {
            src_offset: from as u64,
            dst_offset: to as u64,
            size: length as u64,
        };
        let regions: Vec<_> = stretches.map(region).collect();
        // SAFETY: passed on to the caller.
        unsafe {
            self.context
                .device
                .cmd_copy_buffer(self.commands, from, to, &regions)
        }
    }
}
