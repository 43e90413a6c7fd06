//! Runs a job in tiles: its sweeps in turn, with the data that passes between them on the host or on disk.

mod outputs;
mod sweep;

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::PathBuf;

use kernbind_data::{Array, Document, Field, Lazy, Prepared, Volumes};
use kernbind_execute::{Executor, Moment, Seconds, is_raised};
use kernbind_plan::tile::{Phase, Tiling};
use kernbind_plan::{BufferId, Contents};
use kernbind_runtime::{Counters, Device};
use kernbind_types::{Cancel, Scalar};

pub use self::outputs::Destination;
use self::outputs::Outputs;
use crate::error::Result;

/// A job that is ready to run in tiles.
pub struct Tiled {
    pub tiling: Tiling,
    /// In the order of each sweep's plans.
    pub devices: Vec<Device>,
    /// Where large data waits from one sweep to the next. With none it stays in memory.
    pub folder: Option<PathBuf>,
    pub batch: Option<Batch>,
}

/// Hyperstacks, whose volumes the job is done on in turn.
pub struct Batch {
    pub volumes: Volumes,
    /// Each input's buffer, which has one volume, and all its pages.
    pub stacks: Vec<(BufferId, Volumes, Field)>,
}

/// What a run leaves.
#[derive(Default)]
pub struct Finished {
    pub files: Prepared,
    /// The outputs that stay in memory.
    pub documents: Vec<Document>,
    pub tiles: u64,
    pub counters: Counters,
    pub seconds: Seconds,
}

struct Run<'a> {
    devices: &'a [Device],
    folder: Option<PathBuf>,
    moment: Moment,
    cancel: &'a Cancel,
    /// For each buffer, its cells of so many bytes.
    grids: Vec<kernbind_data::Grid>,
    /// What the buffers that will be needed hold.
    held: HashMap<BufferId, Lazy>,
    /// Each step's `@Iteration`.
    iterations: Vec<i32>,
    outputs: Outputs,
    /// For each sweep that has run, by its place among all, one for each device.
    executors: HashMap<Vec<usize>, Vec<Executor>>,
    on_tile: &'a mut dyn FnMut(),
    seconds: Seconds,
}

impl Tiled {
    /// How many tiles it does at most.
    pub fn tiles(&self) -> u64 {
        let of_sweeps = self
            .tiling
            .sweeps()
            .into_iter()
            .map(|(sweep, times)| times.saturating_mul(sweep.cut.tiles() as u64));
        of_sweeps
            .fold(0, u64::saturating_add)
            .saturating_mul(self.volumes() as u64)
    }

    fn volumes(&self) -> usize {
        self.batch.as_ref().map_or(1, |batch| batch.volumes.count())
    }

    /// Runs it, with one of `destinations` for each output. `on_progress` is given the count of tiles after each.
    pub fn run(
        mut self,
        destinations: Vec<Destination>,
        moment: Moment,
        cancel: &Cancel,
        mut on_progress: impl FnMut(u64),
    ) -> Result<Finished> {
        self.tiling
            .notes
            .iter()
            .for_each(|note| log::info!("{note}"));
        let (mut tiles, volumes) = (0, self.batch.as_ref().map(|batch| batch.volumes.clone()));
        let mut run = Run {
            devices: &self.devices,
            folder: self.folder.clone(),
            moment,
            cancel,
            grids: self.tiling.buffers.iter().map(|buffer| buffer.1).collect(),
            held: HashMap::new(),
            iterations: Vec::new(),
            outputs: Outputs::new(&self.tiling, destinations, volumes)?,
            executors: HashMap::new(),
            on_tile: &mut || {
                tiles += 1;
                on_progress(tiles)
            },
            seconds: Seconds::default(),
        };
        let initial = self.initial()?;
        for volume in 0..self.volumes() {
            (run.held, run.outputs.volume) = (initial.clone(), volume);
            for (buffer, volumes, pages) in self.batch.iter().flat_map(|batch| &batch.stacks) {
                run.held
                    .insert(*buffer, volumes.volume(pages, volume)?.lazy()?);
            }
            run.iterations = vec![0; self.tiling.interface.counters];
            _ = run.phases(&mut self.tiling.phases, &[])?;
        }
        let mut finished = Finished {
            seconds: run.seconds,
            ..Finished::default()
        };
        for executor in run.executors.into_values().flatten() {
            finished.counters = finished.counters + executor.counters();
            finished.seconds.add(executor.seconds);
        }
        self.devices.iter().for_each(Device::trim);
        let outputs = run.outputs;
        (finished.files, finished.documents) =
            kernbind_execute::timed(&mut finished.seconds.write, || outputs.finish())?;
        Ok(Finished { tiles, ..finished })
    }

    /// What the buffers hold before anything runs.
    fn initial(&self) -> Result<HashMap<BufferId, Lazy>> {
        let mut held = HashMap::new();
        for (id, (contents, grid)) in self.tiling.buffers.iter().enumerate() {
            let in_memory = |bytes| Lazy::of(Array::new(Scalar::U8, &grid.shape(), bytes)?);
            held.insert(
                id,
                match contents {
                    Contents::Stored(lazy) => lazy.clone(),
                    Contents::Host(bytes) => in_memory(bytes.clone())?,
                    Contents::Device(buffer) => {
                        in_memory(self.devices[0].queue()?.download(buffer)?)?
                    }
                    Contents::Nothing | Contents::Supplied => continue,
                },
            );
        }
        Ok(held)
    }
}

impl Run<'_> {
    /// `outer` has the number of each loop around `phases`.
    fn phases(&mut self, phases: &mut [Phase], outer: &[usize]) -> Result<ControlFlow<()>> {
        for (number, phase) in phases.iter_mut().enumerate() {
            let place = [outer, &[number]].concat();
            match phase {
                Phase::Sweep(sweep) => {
                    let mut executors = self.executors.remove(&place).unwrap_or_default();
                    for (plan, device) in sweep.plans.drain(..).zip(self.devices) {
                        executors.push(Executor::new(plan, device, Seconds::default())?);
                    }
                    self.sweep(sweep, &mut executors)?;
                    executors
                        .iter_mut()
                        .for_each(|executor| _ = executor.release());
                    self.executors.insert(place, executors);
                }
                Phase::Repeat(count, body) => {
                    for _ in 0..*count {
                        if self.phases(body, &place)?.is_break() {
                            break;
                        }
                    }
                }
                Phase::Break(flag, scalar) => {
                    let flag = self.held.get(flag).map(Lazy::load).transpose()?;
                    if flag.is_some_and(|flag| is_raised(flag.bytes(), *scalar)) {
                        return Ok(ControlFlow::Break(()));
                    }
                }
            }
        }
        Ok(ControlFlow::Continue(()))
    }
}
