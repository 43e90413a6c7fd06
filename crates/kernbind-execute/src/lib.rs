//! Carries out a plan on a device.
//!
//! [`Executor::new`] builds its programs and buffers. For each frame, [`supply`](Executor::supply) gives the inputs,
//! [`run`](Executor::run) queues the operations, and [`output`](Executor::output) takes a result.
//! `replay` runs loops, `slots` several frames together, `rewind` a frame again, and `reuse` an unrelated run.

#![allow(
    missing_docs,
    reason = "most fields and accessors say all in their names"
)]

mod check;
mod error;
mod programs;
mod range;
mod replay;
mod reuse;
mod rewind;
mod seconds;
mod shading;
mod slots;
mod tile;

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::mpsc;

use kernbind_data::{Array, Document};
use kernbind_lang::Corner;
use kernbind_plan::{Argument, BufferId, BufferPlan, Contents, Operation, Output, Plan};
use kernbind_runtime::{Buffer, Counters, Device, Event, Launch, Queue, Range, Region};
use kernbind_types::{Cancel, FrameLayout, Scalar};

use self::check::Findings;
pub use self::error::{Error, Result};
pub use self::seconds::{Seconds, timed};
use self::slots::shades;

/// When a run of the plan takes place.
#[derive(Clone, Copy, Debug, Default)]
pub struct Moment {
    pub frame: i32,
    pub time: f64,
    pub time_step: f64,
}

/// An output's numbers, where they lie on a device.
#[derive(Clone, Debug)]
pub struct Resident {
    pub buffer: Buffer,
    /// The queue that makes them.
    pub queue: Queue,
    pub scalar: Scalar,
    pub shape: Vec<usize>,
}

impl Resident {
    /// The numbers, on the host.
    pub fn download(&self) -> Result<Array> {
        Ok(Array::new(
            self.scalar,
            &self.shape,
            self.queue.download(&self.buffer)?,
        )?)
    }
}

/// A plan with its programs built and its buffers on the device.
pub struct Executor {
    plan: Plan,
    state: State,
    pub seconds: Seconds,
}

struct State {
    queue: Queue,
    /// By the number of its program.
    kernels: Vec<kernbind_runtime::Kernel>,
    shaders: Option<shading::Shaders>,
    /// The buffer that each name in the plan now stands for. One is made when it is first needed.
    buffers: Vec<Option<Buffer>>,
    counters: Vec<Counter>,
    /// The slot that those two are of, and what the others have.
    slot: usize,
    slots: Vec<slots::Slot>,
    moment: Moment,
    /// The places of the tile that is being worked on.
    corners: HashMap<Corner, [usize; 3]>,
    frames: u64,
    findings: Findings,
    ranges: range::Ranges,
    /// Takes the launches in place of the queue, while some are being recorded.
    recorded: Option<Vec<Launch>>,
    cancel: Cancel,
    /// What the queue had counted before this work, and what an earlier queue did for it.
    counted_before: Counters,
    counted_elsewhere: Counters,
}

/// A step's `@Iteration`. A kernel adds its argument to the number in `base`.
#[derive(Clone, Default)]
struct Counter {
    value: i32,
    /// A buffer of one number, and the number in it.
    base: Option<(Buffer, i32)>,
}

impl Executor {
    /// Builds the programs and uploads the fixed inputs that the plan uses. `seconds` is the time spent so far.
    pub fn new(mut plan: Plan, device: &Device, mut seconds: Seconds) -> Result<Self> {
        for note in &plan.notes {
            log::info!("{note}");
        }
        let (device, kernels) = timed(&mut seconds.compile, || programs::build(&plan, device))?;
        let shaders = timed(&mut seconds.compile, || {
            shading::Shaders::new(&mut plan, &device)
        })?;
        let queue = timed(&mut seconds.start, || device.queue())?;
        let mut buffers = Vec::new();
        timed(&mut seconds.upload, || {
            for (buffer, &used) in plan.buffers.iter_mut().zip(&plan.is_used) {
                buffers.push(match std::mem::take(&mut buffer.contents) {
                    Contents::Host(bytes) if used => Some(queue.upload(bytes)?),
                    Contents::Stored(lazy) if used => {
                        Some(queue.upload(lazy.load()?.into_bytes())?)
                    }
                    Contents::Device(buffer) => Some(buffer),
                    // A job that is too large for the device fails now, before any work.
                    Contents::Nothing if used && buffer.owned => Some(allocate(&device, buffer)?),
                    _ => None,
                });
            }
            Ok::<_, Error>(queue.finish()?)
        })?;
        let state = State {
            queue,
            kernels,
            shaders,
            buffers,
            counters: vec![Counter::default(); plan.interface.counters],
            slot: 0,
            slots: Vec::new(),
            moment: Moment::default(),
            corners: HashMap::new(),
            frames: 0,
            findings: Findings::default(),
            ranges: range::Ranges::default(),
            recorded: None,
            cancel: Cancel::default(),
            counted_before: Counters::default(),
            counted_elsewhere: Counters::default(),
        };
        Ok(Self {
            plan,
            state,
            seconds,
        })
    }

    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    pub fn queue(&self) -> &Queue {
        &self.state.queue
    }

    /// Lets `cancel` end loops, and the wait for them.
    pub fn obey(&mut self, cancel: &Cancel) {
        self.state.cancel = cancel.clone();
    }

    /// Supplies this frame's fields or planes of input number `input`.
    pub fn supply(&mut self, input: usize, buffers: impl IntoIterator<Item = Buffer>) {
        for (&id, buffer) in self.plan.interface.inputs[input].iter().zip(buffers) {
            self.state.buffers[id] = Some(buffer);
        }
    }

    /// Queues the work of a frame at each of `moments`, in the slots from the first on.
    pub fn run(&mut self, moments: &[Moment]) -> Result<()> {
        for slot in 0..moments.len() {
            self.state.turn_to(slot);
            self.state
                .counters
                .iter_mut()
                .for_each(|counter| counter.value = 0);
        }
        self.go_on(moments)
    }

    /// The same, with each `@Iteration` going on from where it is.
    fn go_on(&mut self, moments: &[Moment]) -> Result<()> {
        let mut is_shading = false;
        let stretches = self.plan.operations.chunk_by(|first, second| {
            is_shading = if first.is_bookkeeping() {
                is_shading
            } else {
                shades(first)
            };
            second.is_bookkeeping() || shades(second) == is_shading
        });
        timed(&mut self.seconds.compute, || {
            for stretch in stretches {
                for (slot, &moment) in moments.iter().enumerate() {
                    self.state.turn_to(slot);
                    self.state.moment = moment;
                    _ = self.state.execute(&self.plan, stretch)?;
                }
            }
            Ok::<_, Error>(())
        })?;
        self.state.frames += moments.len() as u64;
        self.state.findings.verdict()
    }

    /// Waits for all that is queued.
    pub fn finish(&mut self) -> Result<()> {
        let State {
            queue,
            shaders,
            cancel,
            ..
        } = &self.state;
        let is_loop = |operation: &Operation| matches!(operation, Operation::Repeat { .. });
        timed(&mut self.seconds.compute, || {
            for queue in shaders.iter().map(|own| &own.queue).chain([queue]) {
                if self.plan.operations.iter().any(is_loop) {
                    wait(&queue.marker()?, cancel)?;
                }
                queue.finish()?;
            }
            Ok(())
        })
    }

    /// Output number `number`, still on the device. The next frame overwrites it.
    pub fn output(&mut self, number: usize) -> Result<(Document, Vec<Option<Resident>>)> {
        let Output::Data(output) = &self.plan.interface.outputs[number] else {
            return Ok(Default::default());
        };
        let mut residents = vec![None; output.residents.len()];
        for (slot, resident) in residents.iter_mut().zip(&output.residents) {
            if let Some(resident) = resident {
                let buffer = self.state.buffer(&self.plan, resident.buffer)?;
                *slot = Some(Resident {
                    buffer,
                    queue: self.state.queue.clone(),
                    scalar: self.state.ranges.scalar(resident.buffer, resident.scalar),
                    shape: resident.shape.clone(),
                });
            }
        }
        Ok((output.document.clone(), residents))
    }

    /// Takes away output number `number` if it is a video frame. The next frame gets other buffers.
    pub fn take_frame(&mut self, number: usize) -> Result<Option<(FrameLayout, Vec<Buffer>)>> {
        let Output::Frame { layout, planes } = &self.plan.interface.outputs[number] else {
            return Ok(None);
        };
        let buffers = planes
            .iter()
            .map(|&plane| self.state.buffer(&self.plan, plane))
            .collect::<Result<_>>()?;
        let is_last_taker = |plane: &&BufferId| {
            !self.plan.interface.outputs[number + 1..].iter().any(
                |later| matches!(later, Output::Frame { planes, .. } if planes.contains(plane)),
            )
        };
        for &plane in planes.iter().filter(is_last_taker) {
            self.state.buffers[plane] = None;
        }
        Ok(Some((*layout, buffers)))
    }

    /// The frames that it has run.
    pub fn frames(&self) -> u64 {
        self.state.frames
    }

    /// What the device has done for those.
    pub fn counters(&self) -> Counters {
        let own =
            self.queue().counters() - self.state.counted_before + self.state.counted_elsewhere;
        self.state.shaders.iter().fold(own, |own, other| {
            own + (other.queue.counters() - other.counted_before)
        })
    }
}

/// Waits for work that may be long, or for `cancel`. This costs a thread's wake-up more than [`Event::wait`].
pub fn wait(event: &Event, cancel: &Cancel) -> Result<()> {
    let (sender, receiver) = mpsc::channel();
    event.on_done(move |outcome| drop(sender.send(outcome)));
    let outcome = cancel.receive(&receiver).map_err(|_| Error::Cancelled)?;
    Ok(outcome.unwrap_or_else(|| event.wait())?)
}

/// Whether any of the numbers of `scalar` in `flag` is not 0.
pub fn is_raised(flag: &[u8], scalar: Scalar) -> bool {
    let (mut numbers, minus_zero) = (flag.chunks(scalar.size()), scalar.encode(&[-0.0]));
    numbers.any(|number| number != minus_zero && number.iter().any(|&byte| byte != 0))
}

fn allocate(device: &Device, buffer: &BufferPlan) -> Result<Buffer> {
    device
        .allocate(buffer.bytes)
        .map_err(|error| Error::Device(format!("no room for `{}`: {error}", buffer.label)))
}

impl State {
    fn execute(&mut self, plan: &Plan, operations: &[Operation]) -> Result<ControlFlow<()>> {
        for operation in operations {
            match *operation {
                Operation::Work(ref launch) => self.launch(plan, launch)?,
                Operation::Shade(ref shading) => self.shade(plan, shading)?,
                Operation::Copy { from, to } => {
                    let region = Region::linear(0, 0, plan.buffers[to].bytes);
                    let (from, to) = (self.buffer(plan, from)?, self.buffer(plan, to)?);
                    self.queue.copy_region(&from, &to, region)?;
                }
                Operation::Fill {
                    buffer,
                    ref pattern,
                } => {
                    let buffer = self.buffer(plan, buffer)?;
                    self.queue.fill(&buffer, pattern)?;
                }
                Operation::CheckRange(ref check) => self.check_range(plan, check)?,
                Operation::Swap(first, second) => self.buffers.swap(first, second),
                Operation::Advance(counter) => {
                    self.counters[counter].value = self.counters[counter].value.wrapping_add(1)
                }
                Operation::Repeat { count, ref body } => self.repeat(plan, count, body)?,
                Operation::Break(flag, scalar) => {
                    let flag = self.buffer(plan, flag)?;
                    if is_raised(&self.queue.download(&flag)?, scalar) {
                        return Ok(ControlFlow::Break(()));
                    }
                }
                Operation::Once(ref body) if self.frames == 0 => _ = self.execute(plan, body)?,
                Operation::Once(_) => {}
                Operation::Choose(ref choice) => {
                    let chosen = choice.choices[choice.timetable.index_at(self.moment.time)];
                    self.buffers[choice.buffer] = self.buffers[chosen].clone();
                }
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn buffer(&mut self, plan: &Plan, id: BufferId) -> Result<Buffer> {
        if let Some(buffer) = &self.buffers[id] {
            return Ok(buffer.clone());
        }
        let buffer = allocate(self.queue.device(), &plan.buffers[id])?;
        Ok(self.buffers[id].insert(buffer).clone())
    }

    fn launch(&mut self, plan: &Plan, planned: &kernbind_plan::Launch) -> Result<()> {
        use kernbind_runtime::Argument::{Global, ReadOnly, Scalar};

        let program = &plan.programs[planned.program];
        let mut report = None;
        let mut arguments = Vec::with_capacity(planned.arguments.len());
        for argument in &planned.arguments {
            arguments.push(match *argument {
                Argument::Read(id) => ReadOnly(self.buffer(plan, id)?),
                Argument::Write(id) => Global(self.buffer(plan, id)?),
                Argument::Value(ref bytes) => Scalar(bytes.clone()),
                Argument::Parm(ref parm) => Scalar(parm.bytes.clone()),
                Argument::Time(scalar) => Scalar(scalar.encode(&[self.moment.time])),
                Argument::TimeStep(scalar) => Scalar(scalar.encode(&[self.moment.time_step])),
                Argument::Corner(corner, axis) => {
                    kernbind_runtime::Argument::scalar(self.corners[&corner][axis] as i32)
                }
                Argument::Frame => kernbind_runtime::Argument::scalar(self.moment.frame),
                Argument::IterationBase(counter) => ReadOnly(self.base(counter)?.0),
                Argument::Iteration(counter) => kernbind_runtime::Argument::scalar(
                    self.counters[counter]
                        .value
                        .wrapping_sub(self.base(counter)?.1),
                ),
                Argument::Report => Global(
                    report
                        .insert(self.queue.zeroed(4 * program.code.report_length())?)
                        .clone(),
                ),
            });
        }
        let (kernel, items) = (&self.kernels[planned.program], program.range(planned));
        let range = match (
            program.code.geometry.group,
            kernel.signature().required_group,
        ) {
            // A kernel with many registers may not fit the group that the generator hoped for.
            (Some(group), _) if group > kernel.max_group_size() => {
                return Err(Error::Device(format!(
                    "{} needs too many registers for groups of {group}; split it into steps",
                    planned.label
                )));
            }
            (Some(group), _) => Range::new(&items).group(&[group]),
            (None, Some(group)) => Range::new(&items).group(&group[..items.len()]),
            (None, None) => Range::new(&items),
        };
        let launch = Launch::new(kernel, arguments, range).map_err(|error| {
            Error::Device(format!("{} cannot be launched: {error}", planned.label))
        })?;
        match (&mut self.recorded, planned.check.as_ref().zip(report)) {
            (Some(recorded), _) => recorded.push(launch),
            (None, Some((check, report))) => {
                self.launch_checked(plan, planned, check, &launch, &report)?
            }
            (None, None) => self.submit(&launch)?,
        }
        Ok(())
    }

    fn submit(&self, launch: &Launch) -> Result<()> {
        // SAFETY: accessors and bounds guards keep generated code within the sizes that the buffers were
        // planned with. Assembly and vendors' functions are their author's to answer for, as `kernbind`'s docs say.
        unsafe { self.queue.launch(launch) }?;
        Ok(())
    }

    fn base(&mut self, counter: usize) -> Result<(Buffer, i32)> {
        if let Some(base) = &self.counters[counter].base {
            return Ok(base.clone());
        }
        let buffer = self.queue.device().allocate(size_of::<i32>())?;
        self.queue.fill(&buffer, &[0])?;
        Ok(self.counters[counter].base.insert((buffer, 0)).clone())
    }
}
