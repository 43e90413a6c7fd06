//! Cuts a job into sweeps over tiles, so that only a little of its data is held at once.
//!
//! A *sweep* runs some operations on each tile in turn, with a halo that is as wide as they reach together, and keeps
//! the tile's core. A new sweep starts where an operation needs all of an earlier result, as after a reduction, or where
//! a wider halo would cost more than another pass. Each sweep is an ordinary graph on one tile, and is planned as such.
//!
//! `survey` makes a `step` of each operation, with its `footprint`. `draft` gathers steps into a sweep, `cut` chooses its tiles,
//! `phases` chooses where sweeps end, and `sweep` makes their graphs.

mod cut;
mod demand;
mod draft;
mod footprint;
mod phases;
mod step;
mod survey;
mod sweep;
mod touches;

use std::collections::BTreeSet;

use kernbind_data::Grid;
use kernbind_lang::Target;
use kernbind_types::Scalar;

pub use self::cut::{Cut, Place};
use self::draft::Draft;
use self::phases::Planner;
use self::survey::Survey;
use crate::error::{Error, Result};
use crate::graph::{BufferId, Contents, Graph, Interface};
use crate::{Outlook, Plan, Task};

/// What a job may take at once, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Room {
    /// In all, on the host and on the devices.
    pub total: usize,
    /// On each device.
    pub device: usize,
    /// In one buffer.
    pub buffer: usize,
    /// What may wait in memory between sweeps. More goes to disk.
    pub spare: usize,
}

/// What a job takes if it runs whole, in bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Demand {
    /// On the device.
    pub work: usize,
    pub largest_buffer: usize,
    /// What it takes from the host, and gives back.
    pub inputs: usize,
    pub outputs: usize,
    /// Whether the type of a result may depend on all its numbers.
    pub may_retype: bool,
}

/// A job in tiles.
pub struct Tiling {
    pub phases: Vec<Phase>,
    /// For each buffer of the whole job: what it holds at first, and its cells, each of so many bytes as it has channels.
    pub buffers: Vec<(Contents, Grid)>,
    pub interface: Interface,
    pub deliveries: Vec<Delivery>,
    pub notes: Vec<String>,
    /// How many times as long as a whole run its kernels take, for their halos.
    pub redundancy: f64,
}

pub enum Phase {
    Sweep(Box<Sweep>),
    Repeat(u32, Vec<Phase>),
    /// Ends the loop that it is in, if any of the buffer's numbers is not 0.
    Break(BufferId, Scalar),
}

/// One pass over the tiles.
pub struct Sweep {
    pub cut: Cut,
    /// That of a tile, for each device that may take part.
    pub plans: Vec<Plan>,
    /// The plans' inputs.
    pub loads: Vec<Port>,
    /// The fields of their output.
    pub saves: Vec<Port>,
    /// The buffers that later phases need.
    pub keeps: BTreeSet<BufferId>,
    /// Each delivery that it makes, by its number.
    pub deliveries: Vec<usize>,
}

/// A buffer of the whole job, and how much of it a tile's plan holds.
#[derive(Clone, Copy)]
pub struct Port {
    pub buffer: BufferId,
    pub part: Part,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    /// The tile's cells.
    Tile,
    /// The window of this number in [`Place::windows`].
    Window(usize),
    /// All of it, from the first tile to the last.
    Whole,
}

/// A buffer that is a field of an output.
#[derive(Clone, Copy)]
pub struct Delivery {
    pub output: usize,
    pub field: usize,
    pub buffer: BufferId,
    /// The size of the windows that it comes in, but for those that end with it.
    pub block: [usize; 3],
}

impl Graph<Task> {
    /// What it takes if it runs whole.
    pub fn demand(&self) -> Demand {
        Survey::new(self, 0).demand()
    }

    /// The size that it covers, and how far along x, y and z a cell of its results depends on the inputs around it.
    pub fn halo(&self) -> Result<([usize; 3], [usize; 3])> {
        let survey = Survey::new(self, 1 << 15);
        let (steps, mut draft) = (
            survey.steps(&self.operations, &[self.target])?,
            Draft::default(),
        );
        let is_one = steps
            .iter()
            .filter(|step| step.size().is_some())
            .all(|step| draft.add(step));
        let is_local = is_one && !draft.is_sealed && draft.windows().next().is_none();
        let burdens = steps
            .iter()
            .flat_map(|step| step.leaves())
            .filter(|leaf| !leaf.is_core_only)
            .filter_map(|leaf| leaf.burden.as_ref());
        // An axis that cannot be cut has all its length for a halo, which is of use while another can.
        let size = draft.size.unwrap_or([1; 3]);
        let is_stuck = (0..3).all(|axis| size[axis] == 1 || draft.obstacles[axis].is_some());
        match draft.obstacles.iter().flatten().filter(|_| is_stuck).chain(burdens).next() {
            Some(obstacle) => Err(Error::Binding(obstacle.to_string())),
            None if draft.is_cyclic.contains(&true) => Err(Error::Binding(
                "these steps have no halo, since they read around the edges; leave that to what cuts the data".to_owned(),
            )),
            None if is_local => Ok((size, draft.halo)),
            None => Err(Error::Binding(
                "these steps have no halo, since they add up over all their data, or change its size".to_owned(),
            )),
        }
    }
}

impl Tiling {
    /// Cuts `graph` to fit `room`, for devices of `targets`. It was bound for the first.
    pub fn new(
        graph: &Graph<Task>,
        targets: &[Target],
        room: Room,
        outlook: Outlook,
    ) -> Result<Self> {
        let survey = Survey::new(graph, room.total.min(room.device));
        let mut steps = survey.steps(&graph.operations, targets)?;
        let mut deliveries = survey.add_deliveries(&mut steps);
        // A tile's code must be the whole job's, to give the same bits.
        let is_brief = outlook.is_one_shot
            && crate::tier::is_brief(steps.iter().map(|step| step.effort()).sum());
        let targets = Vec::from_iter(targets.iter().map(|&target| Target { is_brief, ..target }));
        let mut planner = Planner {
            survey: &survey,
            room,
            targets: &targets,
            deliveries: &mut deliveries,
            notes: graph.notes.clone(),
        };
        let drafts = planner.phases(&steps, &BTreeSet::new())?;
        let seconds: f64 = steps.iter().map(|step| step.seconds()).sum();
        let redundancy = phases::computing(&drafts) / seconds.max(f64::MIN_POSITIVE);
        let (phases, notes) = (
            planner.finish(drafts)?,
            crate::lower::each_once(planner.notes),
        );
        let contents = graph.buffers.iter().map(|buffer| buffer.contents.clone());
        Ok(Self {
            phases,
            buffers: contents.zip(survey.grids).collect(),
            interface: graph.interface.clone(),
            deliveries,
            notes,
            redundancy,
        })
    }

    /// Each sweep, with how often it runs at most.
    pub fn sweeps(&self) -> Vec<(&Sweep, u64)> {
        fn within(phases: &[Phase], times: u64) -> Vec<(&Sweep, u64)> {
            let each = phases.iter().flat_map(|phase| match phase {
                Phase::Sweep(sweep) => vec![(&**sweep, times)],
                Phase::Repeat(count, body) => within(body, times.saturating_mul((*count).into())),
                Phase::Break(..) => Vec::new(),
            });
            each.collect()
        }
        within(&self.phases, 1)
    }

    /// The most bytes that must wait from one sweep to the next.
    pub fn spilled_bytes(&self) -> usize {
        let of_sweep = |(sweep, _): (&Sweep, u64)| {
            let bytes =
                |buffer: BufferId| self.buffers[buffer].1.cells() * self.buffers[buffer].1.channels;
            let is_made = |buffer: &BufferId| matches!(self.buffers[*buffer].0, Contents::Nothing);
            let saved = sweep
                .saves
                .iter()
                .map(|port| port.buffer)
                .filter(|buffer| sweep.keeps.contains(buffer));
            let held = sweep
                .keeps
                .iter()
                .copied()
                .chain(sweep.loads.iter().map(|port| port.buffer));
            BTreeSet::from_iter(held)
                .into_iter()
                .filter(is_made)
                .chain(saved)
                .map(bytes)
                .sum()
        };
        self.sweeps().into_iter().map(of_sweep).max().unwrap_or(0)
    }
}
