//! A job that is run a frame at a time, whose parms and kernels may change between frames. `kernbind view` shows one.

mod controls;
mod program;

use std::ops::Range;
use std::path::PathBuf;

use kernbind_data::Document;
use kernbind_execute::Executor;
use kernbind_run::source::{Counter, Source};
use kernbind_runtime::Buffer;

pub use self::controls::{Control, Values};
pub use self::program::{Footing, Program};
use super::inputs::Inputs;
use super::timeline::Timeline;
use crate::bind::{Input, InputKind};
use crate::error::{Error, Result};
use crate::options::video::FrameRange;
use crate::pipeline::Call;
use crate::run::parms::adapt;
use crate::{Data, Device, Job, Pipeline};

/// A job that has run some frame, and can run it again.
pub struct Live {
    footing: Footing,
    program: Program,
    sources: Vec<Box<dyn Source>>,
    timeline: Option<Timeline>,
    /// The numbers of its first frame, and of the current one.
    first: u64,
    frame: u64,
    /// The `persist` data as it was before the current frame, unless that made it.
    saved: Option<Vec<(String, Buffer)>>,
    /// What makes the first input's frames into data.
    converter: Option<Executor>,
}

/// What takes the place of a [`Live`], or of a part of it.
pub enum Update {
    /// The job on inputs that were opened anew.
    Whole(Box<Live>),
    /// Other steps for the same inputs.
    Steps(Box<Program>),
}

/// Where a job with frames stands.
#[derive(Clone, Debug, PartialEq)]
pub struct Position {
    /// The number of the current frame.
    pub frame: u64,
    /// Its time.
    pub seconds: f64,
    /// The frames in a second.
    pub rate: f64,
    /// The numbers of all the frames. If there is no telling, they end at `u64::MAX`.
    pub frames: Range<u64>,
    /// Whether the input is a pipe or a camera, which only goes on.
    pub is_live: bool,
    /// Whether any input moves. If not, it is a simulation.
    pub has_moving_input: bool,
}

impl Live {
    /// Opens the inputs of `job`, and runs its first frame. Adds the files of its steps to `files`.
    pub fn open(job: &Job, values: &Values, files: &mut Vec<PathBuf>) -> Result<Self> {
        let (job, steps) = program::resolve(job, files)?;
        Self::start(job, steps, values)
    }

    fn start(job: Job, steps: Pipeline, values: &Values) -> Result<Self> {
        let Inputs {
            mut described,
            sources,
            timeline,
            device,
            other_devices,
            ..
        } = job.open(&steps, 1)?;
        if !other_devices.is_empty() || job.each {
            return Err(Error::usage(
                "a window shows one job on one device; give one of each, and leave out `--each`",
            ));
        }
        described.iter_mut().try_for_each(Input::load)?;
        let footing = Footing {
            job,
            inputs: described,
            device,
            has_frames: timeline.is_some(),
            supplied: Vec::new(),
            moment: Default::default(),
            steps: steps.clone(),
            notes: Default::default(),
        };
        let program = footing.program(steps, values)?;
        let mut live = Self {
            footing,
            program,
            sources,
            timeline,
            first: 0,
            frame: 0,
            saved: None,
            converter: None,
        };
        live.footing.notes = live.program.notes.clone().into();
        if !live.pull()? {
            return Err(Error::usage(
                "there are no frames to show; give other `--frames` or `--trim`",
            ));
        }
        live.first = live.frame;
        live.rerun()?;
        Ok(live)
    }

    /// Takes the next frame of the inputs, and says whether there was one.
    fn pull(&mut self) -> Result<bool> {
        let (footing, executor) = (&mut self.footing, &mut self.program.executor);
        // An input that has ended supplies nothing.
        footing
            .supplied
            .iter()
            .for_each(|(input, buffers)| executor.supply(*input, buffers.clone()));
        let Some(tick) = kernbind_run::supply(&mut self.sources, executor)? else {
            return Ok(false);
        };
        let moving =
            (0..footing.inputs.len()).filter(|&input| footing.inputs[input].data().is_none());
        footing.supplied = moving
            .map(|input| (input, executor.supplied(input)))
            .collect();
        (footing.moment, self.frame) = (
            footing.job.settings.clock().moment(&tick),
            tick.position.index,
        );
        Ok(true)
    }

    /// Whether a frame depends on those before it.
    pub fn has_state(&self) -> bool {
        !self.program.executor.plan().interface.states.is_empty()
    }

    /// Runs the current frame, from the state before it. Steps that keep other data start theirs afresh.
    fn rerun(&mut self) -> Result<()> {
        let (has_state, executor) = (self.has_state(), &mut self.program.executor);
        if has_state
            && !self
                .saved
                .as_ref()
                .map_or(Ok(false), |saved| executor.restore(saved))?
        {
            executor.restart(&executor.queue().clone());
            self.saved = None;
        }
        self.footing.run(executor)
    }

    /// Runs the next frame, and says whether there was one.
    pub fn advance(&mut self) -> Result<bool> {
        if !self.pull()? {
            return Ok(false);
        }
        self.saved = Some(self.program.executor.save()?);
        self.footing.run(&mut self.program.executor).map(|()| true)
    }

    /// Goes to `frame`, and says whether it is there. A simulation only comes one frame nearer.
    pub fn seek(&mut self, frame: u64) -> Result<bool> {
        let Some((position, timeline)) = self.position().zip(self.timeline.as_ref()) else {
            return Ok(true);
        };
        let frame = frame.min(position.frames.end - 1).max(self.first);
        let is_simulation = self.has_state() && !position.has_moving_input;
        if frame == self.frame + 1 || frame > self.frame && (is_simulation || position.is_live) {
            return Ok(!self.advance()? || self.frame >= frame);
        } else if position.is_live || frame == self.frame {
            return Ok(true);
        }
        let (first, mut job) = (
            if is_simulation { self.first } else { frame },
            self.footing.job.clone(),
        );
        self.sources = match position.has_moving_input {
            true => {
                if first != self.first {
                    let end = job
                        .video
                        .frames
                        .map_or(job.video.trim.map(|_| position.frames.end), |own| own.end);
                    (job.video.frames, job.video.trim) = (Some(FrameRange { first, end }), None);
                }
                job.open_frames(&self.program.planned, 1)?.sources
            }
            false => vec![Box::new(Counter {
                frames: first..position.frames.end,
                rate: timeline.rate,
            })],
        };
        if self.pull()? {
            self.saved = None;
            self.rerun()?;
        }
        Ok(first == frame)
    }

    /// Runs the current frame with `values`, and says whether it could. If not, [`Footing::replan`] can.
    pub fn set(&mut self, values: &Values) -> Result<bool> {
        let Program {
            steps,
            planned,
            executor,
            ..
        } = &mut self.program;
        let wanted = controls::with_values(steps, values)?;
        let is_same = wanted == *planned;
        let is_adapted = !is_same
            && !wanted.calls().any(Call::needs_replanning)
            && adapt(executor, planned, &wanted);
        if is_adapted {
            self.rerun()?;
        }
        Ok(is_same || is_adapted)
    }

    /// Goes on with other steps, from the current frame and with the state so far, if they keep the same.
    pub fn replace(&mut self, program: Program) -> Result<()> {
        (self.footing.steps, self.footing.notes) =
            (program.steps.clone(), program.notes.clone().into());
        self.program = program;
        self.rerun()
    }

    /// What another thread needs to make other steps.
    pub fn footing(&self) -> Footing {
        self.footing.clone()
    }

    /// The current frame's result, still on the device. The next run overwrites it.
    pub fn result(&mut self) -> Result<Data> {
        Data::output(&mut self.program.executor, 0)
    }

    /// The same for the first input, if there is one.
    pub fn input(&mut self) -> Result<Option<Data>> {
        let input = match self.footing.inputs.first() {
            None => return Ok(None),
            Some(Input {
                kind: InputKind::Fixed(data),
                ..
            }) => return Ok(Some(data.clone())),
            Some(input) => Input {
                name: None,
                ..input.clone()
            },
        };
        let converter = match &mut self.converter {
            Some(converter) => converter,
            none => none.insert(self.footing.plan(&Pipeline::new(), vec![input])?.start()?),
        };
        converter.supply_intact(0, &self.footing.supplied[0].1)?;
        converter.run(&[self.footing.moment])?;
        Data::output(converter, 0).map(Some)
    }

    /// The files of its inputs.
    pub fn input_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.footing.job.inputs.iter().map(|input| &input.path)
    }

    /// The geometries that stand beside the result.
    pub fn scenery(&self) -> &[Document] {
        &self.program.executor.plan().interface.scenery
    }

    /// The parms and ramps of its steps.
    pub fn controls(&self) -> Vec<Control> {
        Control::all(&self.program.steps)
    }

    /// The device that has its results.
    pub fn device(&self) -> Device {
        Device(self.program.executor.queue().device().clone())
    }

    /// Where it stands, unless it is a still.
    pub fn position(&self) -> Option<Position> {
        let timeline = self.timeline.as_ref()?;
        Some(Position {
            frame: self.frame,
            seconds: self.footing.moment.time,
            rate: self.footing.moment.time_step.recip(),
            frames: self.first
                ..timeline
                    .expected_frames
                    .map_or(u64::MAX, |count| self.first + count.max(1)),
            is_live: timeline.is_live,
            has_moving_input: !self.footing.supplied.is_empty(),
        })
    }
}
