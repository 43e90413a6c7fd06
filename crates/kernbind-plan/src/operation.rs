//! The things that a plan does.

use kernbind_lang::{Corner, Linear};
use kernbind_types::{Scalar, Timetable};

use crate::error::Error;
use crate::graph::BufferId;
use crate::range::{RangeCheck, Response};
use crate::shading::Shading;

#[derive(Clone)]
pub enum Operation<Work = Launch> {
    Work(Work),
    Shade(Shading),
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
    /// Looks for numbers that a conversion does not keep.
    CheckRange(Box<RangeCheck>),
    Choose(Choice),
    Repeat {
        count: u32,
        body: Vec<Self>,
    },
    /// Ends the loop that it is in, if any of the buffer's numbers is not 0.
    Break(BufferId, Scalar),
    /// Happens for the first frame only.
    Once(Vec<Self>),
}

/// The name `buffer` comes to stand for the one of `choices` whose time it is.
#[derive(Clone)]
pub struct Choice {
    pub buffer: BufferId,
    pub choices: Vec<BufferId>,
    pub timetable: Timetable,
}

#[derive(Clone)]
pub struct Launch {
    pub label: String,
    /// The number of its schedule, and in a finished plan of its program.
    pub program: usize,
    pub arguments: Vec<Argument>,
    /// The length of its workset, if it has one.
    pub workset: Option<usize>,
    /// How many of a loop's iterations it does.
    pub iterations: u32,
    /// From `liveness` to `fuse`, the buffers whose contents nothing needs after it.
    pub last_uses: Vec<BufferId>,
    /// What a checked run needs besides.
    pub check: Option<CheckPlan>,
}

#[derive(Clone)]
pub struct CheckPlan {
    /// The step's iteration counter, which also tells steps apart.
    pub counter: usize,
    /// What each binding's data is, in words.
    pub shapes: Vec<String>,
    /// The floats that the launch writes through pointers.
    pub scans: Vec<Scan>,
}

#[derive(Clone)]
pub enum Argument {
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
    /// A place of the tile along this axis.
    Corner(Corner, usize),
}

/// The value of a step's parm, which a later run of the plan may change.
#[derive(Clone)]
pub struct Parm {
    pub step: String,
    pub binding: usize,
    pub bytes: Vec<u8>,
}

/// Data to search for values that a launch made infinite or NaN.
#[derive(Clone)]
pub struct Scan {
    pub binding: usize,
    pub buffer: BufferId,
    pub linear: Linear,
    pub size: [usize; 3],
}

impl Launch {
    pub fn lacks_data(label: &str) -> Error {
        Error::Binding(format!(
            "{label}: the generated code asks for data that the step lacks"
        ))
    }
}

impl Argument {
    pub fn integer(value: usize) -> Self {
        Self::Value((value as i32).to_ne_bytes().to_vec())
    }

    pub fn buffer(&self) -> Option<BufferId> {
        match *self {
            Self::Read(buffer) | Self::Write(buffer) => Some(buffer),
            _ => None,
        }
    }
}

impl Operation {
    /// Calls `visitor` on each of `operations`, and on each one within them.
    pub fn walk(operations: &mut [Self], visitor: &mut impl FnMut(&mut Self)) {
        for operation in operations {
            visitor(operation);
            if let Self::Repeat { body, .. } | Self::Once(body) = operation {
                Self::walk(body, visitor);
            }
        }
    }

    /// Calls `visitor` on each launch among `operations` or within them, until it fails.
    pub fn try_each_launch<E>(
        operations: &mut [Self],
        visitor: &mut impl FnMut(&mut Launch) -> Result<(), E>,
    ) -> Result<(), E> {
        operations
            .iter_mut()
            .try_for_each(|operation| match operation {
                Self::Work(launch) => visitor(launch),
                Self::Repeat { body, .. } | Self::Once(body) => {
                    Self::try_each_launch(body, visitor)
                }
                _ => Ok(()),
            })
    }

    /// Whether it only swaps buffers or counts, and gives the device nothing to do.
    pub fn is_bookkeeping(&self) -> bool {
        matches!(self, Self::Swap(..) | Self::Advance(_))
    }

    /// The buffers that it names, apart from those in its body.
    pub fn buffers_mut(&mut self) -> Vec<&mut BufferId> {
        match self {
            Self::Work(launch) => {
                let arguments = launch.arguments.iter_mut();
                let buffers = arguments.filter_map(|argument| match argument {
                    Argument::Read(buffer) | Argument::Write(buffer) => Some(buffer),
                    _ => None,
                });
                let scans = launch.check.iter_mut().flat_map(|check| &mut check.scans);
                buffers.chain(scans.map(|scan| &mut scan.buffer)).collect()
            }
            Self::Shade(shading) => shading.buffers_mut(),
            Self::Copy { from, to } | Self::Swap(from, to) => vec![from, to],
            Self::Fill { buffer, .. } | Self::Break(buffer, _) => vec![buffer],
            Self::Choose(choice) => choice
                .choices
                .iter_mut()
                .chain([&mut choice.buffer])
                .collect(),
            Self::CheckRange(check) => {
                let mut buffers = vec![&mut check.buffer];
                buffers.extend(&mut check.flag);
                if let Response::Restore(restore) = &mut check.response {
                    buffers.extend([&mut restore.before.0, &mut restore.after.0]);
                }
                buffers
            }
            Self::Advance(_) | Self::Repeat { .. } | Self::Once(_) => Vec::new(),
        }
    }

    /// Adds to `counts` how often `operations` name each buffer.
    pub fn count_uses(operations: &mut [Self], counts: &mut [usize]) {
        Self::walk(operations, &mut |operation| {
            let buffers = operation.buffers_mut().into_iter();
            buffers.for_each(|&mut buffer| counts[buffer] += 1);
        });
    }
}
