//! Plans a pipeline into plain data (buffers, programs, operations) before anything runs.
//!
//! The planner follows each [`Datum`](datum::Datum) through the steps. For each step it matches
//! bindings to data (`matching`, `pipe`), finds what the work covers (`domain`), makes what is missing
//! (`create`), brings the data into a storage that the step can use (`storage`), and lays out the
//! launches (`step`). A plan needs no device, and a video runs the same plan on every frame.

mod aliases;
mod channels;
mod create;
mod datum;
mod domain;
mod frames;
mod fuse;
mod images;
mod inputs;
mod launch;
mod matching;
mod outputs;
mod parameters;
mod pipe;
mod planner;
pub(crate) mod range;
mod repeat;
mod several;
mod show;
mod step;
mod storage;
#[cfg(feature = "video")]
mod watermark;

use std::sync::Arc;

use kernbind_data::{Document, Format};
use kernbind_lang::{DeviceCode, Extensions, Linear, Target};
use kernbind_runtime::{Buffer, Device, DeviceKind};
use kernbind_types::{FrameFormat, FrameLayout, HostBytes, Scalar};

pub(crate) use self::parameters::{encode, parm_bytes};
use crate::{Data, Settings};

/// An index into [`Plan::buffers`].
pub(crate) type BufferId = usize;

/// Everything that a run will do.
pub(crate) struct Plan {
    pub buffers: Vec<BufferPlan>,
    pub programs: Vec<ProgramPlan>,
    /// What happens once for each frame.
    pub operations: Vec<Operation>,
    /// For each input, the buffers of its fields or planes.
    pub inputs: Vec<Vec<BufferId>>,
    /// One for each [`Want`].
    pub outputs: Vec<Output>,
    /// How many steps count their iterations.
    pub counters: usize,
    /// What the user should know.
    pub notes: Vec<String>,
    /// Which optimisations were applied across launches, and what prevented the others.
    pub remarks: Vec<String>,
}

pub(crate) struct BufferPlan {
    pub label: String,
    pub bytes: usize,
    pub contents: Contents,
    /// Whether the plan may overwrite it.
    pub owned: bool,
}

/// What a buffer holds before anything runs.
#[derive(Default)]
pub(crate) enum Contents {
    #[default]
    Nothing,
    Host(HostBytes),
    Device(Buffer),
    /// Whatever the caller supplies for each frame.
    Supplied,
}

pub(crate) struct ProgramPlan {
    pub label: String,
    pub kernel: Arc<kernbind_lang::Kernel>,
    pub code: DeviceCode,
}

#[derive(Clone)]
pub(crate) enum Operation {
    Launch(LaunchPlan),
    Copy {
        from: BufferId,
        to: BufferId,
    },
    Fill {
        buffer: BufferId,
        pattern: Vec<u8>,
    },
    /// The two names change buffers. Nothing moves.
    Swap(BufferId, BufferId),
    /// Adds 1 to a step's `@Iteration`.
    Advance(usize),
    Repeat {
        count: u32,
        body: Vec<Operation>,
    },
    /// Looks for numbers that a conversion does not keep.
    CheckRange(Box<range::RangeCheck>),
    /// Happens for the first frame only.
    Once(Vec<Operation>),
    /// The name `buffer` comes to stand for one of `choices`, picked by the time in seconds.
    Choose {
        buffer: BufferId,
        choices: Vec<BufferId>,
        by_time: Arc<dyn Fn(f64) -> usize + Send + Sync>,
    },
}

#[derive(Clone)]
pub(crate) struct LaunchPlan {
    pub label: String,
    pub kernel: Arc<kernbind_lang::Kernel>,
    origin: Box<fuse::Origin>,
    pub program: usize,
    pub arguments: Vec<Argument>,
    pub range: Vec<usize>,
    /// What a checked run needs besides.
    pub check: Option<CheckPlan>,
}

impl LaunchPlan {
    /// The start of a launch that stands in for this one.
    fn variant(&self, label: String) -> Self {
        Self {
            label,
            ..self.clone()
        }
    }
}

#[derive(Clone)]
pub(crate) struct CheckPlan {
    /// The step's iteration counter, which also tells steps apart.
    pub counter: usize,
    /// What each binding's data is, in words.
    pub shapes: Vec<String>,
    /// The floats that the launch writes through pointers.
    pub scans: Vec<Scan>,
}

#[derive(Clone)]
pub(crate) enum Argument {
    Read(BufferId),
    Write(BufferId),
    Value(Vec<u8>),
    Parm(Parm),
    Time(Scalar),
    TimeStep(Scalar),
    Frame,
    IterationBase(usize),
    Iteration(usize),
    Report,
}

/// The value of a step's parm, which a later run of the plan may change.
#[derive(Clone)]
pub(crate) struct Parm {
    pub step: String,
    pub binding: usize,
    pub bytes: Vec<u8>,
}

/// Data to search for values that a launch made infinite or NaN.
#[derive(Clone)]
pub(crate) struct Scan {
    pub binding: usize,
    pub buffer: BufferId,
    pub linear: Linear,
    pub size: [usize; 3],
}

/// One input of a run.
pub(crate) struct Input {
    pub name: Option<String>,
    /// What messages call it.
    pub label: String,
    pub source: Source,
}

pub(crate) enum Source {
    Fixed(Data),
    /// Data of this shape, with other numbers for each frame.
    Varying(Data),
    /// Video frames.
    Frames(FrameLayout),
}

impl From<Data> for Input {
    fn from(mut data: Data) -> Self {
        let name = data.name.take();
        let label = data
            .label
            .take()
            .or(name.as_ref().map(|name| format!("`{name}`")));
        Self {
            name,
            label: label.unwrap_or_else(|| "the input".to_owned()),
            source: Source::Fixed(data),
        }
    }
}

/// What the caller will take from a run. Without a name it is the last step's result, or the first mesh.
#[derive(Clone, Debug)]
pub(crate) enum Want {
    File {
        name: Option<String>,
        format: Format,
    },
    /// What best shows the run: like a file of the first mesh if the result is part of it.
    Preview,
    /// A video frame. Data that came from no video gets `format`, at its own size.
    Frame {
        name: Option<String>,
        format: FrameFormat,
    },
    /// All that was written, the result first. The first mesh, if any, is a second output.
    Everything,
    /// Nothing is kept.
    Nothing,
}

pub(crate) enum Output {
    Data(DataOutput),
    Frame {
        layout: FrameLayout,
        planes: Vec<BufferId>,
    },
    Nothing,
}

pub(crate) struct DataOutput {
    /// Its fields are hollow where `residents` says where their numbers are.
    pub document: Document,
    pub residents: Vec<Option<ResidentPlan>>,
}

pub(crate) struct ResidentPlan {
    pub buffer: BufferId,
    pub scalar: Scalar,
    pub shape: Vec<usize>,
    /// For a picture that a step made, how many channels its source had.
    pub source_channels: Option<usize>,
}

/// What the generator needs to know of `device`.
pub(crate) fn target(device: &Device, settings: &Settings) -> Target {
    let info = device.info();
    let cpu = info.executes_on == DeviceKind::Cpu;
    // A driver may have more threads than affinity and quotas leave cores for. Workers that spin
    // for one another would then keep the one that they wait for from running.
    let usable = match cpu {
        true => std::thread::available_parallelism().map_or(usize::MAX, usize::from),
        false => usize::MAX,
    };
    Target {
        cpu,
        pocl: info.version.starts_with("Portable Computing Language"),
        nvidia: info.vendor.contains("NVIDIA"),
        fp64: info.fp64,
        extensions: Extensions::among(&info.extensions),
        compute_units: info.compute_units.clamp(1, usable),
        max_group: info.max_group_size.min(info.max_group[0]).max(1),
        optimize: !settings.no_optimize,
        check: settings.check,
    }
}

impl Operation {
    /// Calls `visitor` on each of `operations`, and on each one within them.
    pub fn walk<'a>(operations: &'a [Self], visitor: &mut impl FnMut(&'a Self)) {
        for operation in operations {
            visitor(operation);
            if let Self::Repeat { body, .. } | Self::Once(body) = operation {
                Self::walk(body, visitor);
            }
        }
    }
}

impl Plan {
    /// The numbers of the programs that are launched.
    pub fn used_programs(&self) -> Vec<usize> {
        let mut used = Vec::new();
        Operation::walk(&self.operations, &mut |operation| {
            if let Operation::Launch(launch) = operation {
                used.push(launch.program);
            }
        });
        used.sort_unstable();
        used.dedup();
        used
    }

    /// Whether each buffer is touched by any operation.
    pub fn used_buffers(&self) -> Vec<bool> {
        self.buffers_used_by(&self.operations)
    }

    fn buffers_used_by(&self, operations: &[Operation]) -> Vec<bool> {
        let mut used = vec![false; self.buffers.len()];
        Operation::walk(operations, &mut |operation| match *operation {
            Operation::Copy { from, to } | Operation::Swap(from, to) => {
                (used[from], used[to]) = (true, true)
            }
            Operation::Fill { buffer, .. } => used[buffer] = true,
            Operation::CheckRange(ref check) => used[check.buffer] = true,
            Operation::Choose { ref choices, .. } => {
                choices.iter().for_each(|&choice| used[choice] = true)
            }
            Operation::Launch(ref launch) => {
                for argument in &launch.arguments {
                    if let Argument::Read(buffer) | Argument::Write(buffer) = *argument {
                        used[buffer] = true;
                    }
                }
            }
            Operation::Advance(_) | Operation::Repeat { .. } | Operation::Once(_) => {}
        });
        used
    }
}
