//! Decides whether a run on still data is whole or in tiles.

use std::path::PathBuf;

use kernbind_plan::tile::{Demand, Room, Tiling};
use kernbind_plan::{Contents, Graph, Outlook, Output, Task};
use kernbind_run::tiles::{Batch, Destination, Finished, Tiled};
use kernbind_run::{HostMemory, Load};
use kernbind_runtime::Device;
use kernbind_types::text::bytes;

use super::{bind_for, stacks};
use crate::bind::{Input, Want, target};
use crate::error::{Error, ErrorKind, Result};
use crate::{Cancel, Pipeline, Stats};

/// A job that fits is streamed only if its halos add no more work than this.
const MOST_REDUNDANCY: f64 = 1.25;

/// What the command shows its progress bar by.
pub(crate) static PROGRESS: std::sync::OnceLock<fn(u64, u64)> = std::sync::OnceLock::new();

/// A run on still data, before it is planned.
pub(crate) struct StillJob<'a> {
    pub pipeline: &'a Pipeline,
    pub wants: &'a [Want],
    /// One for each output.
    pub destinations: &'a [Destination],
    pub devices: &'a [Device],
    pub outlook: Outlook,
}

/// About the bytes of the largest grid whose size `pipeline` states.
pub(crate) fn made_bytes(pipeline: &Pipeline) -> usize {
    let sizes = pipeline
        .calls()
        .filter_map(|call| call.kernel.parsed.size.as_deref());
    let sizes = sizes.chain(pipeline.settings.size.iter().map(|size| size.extents()));
    sizes
        .map(|size| {
            size.iter()
                .fold(16, |bytes: usize, &side| bytes.saturating_mul(side))
        })
        .max()
        .unwrap_or(0)
}

/// What the devices and the caller allow.
fn room(devices: &[Device], memory: Option<u64>, of_banks: fn(Vec<u64>) -> u64) -> Room {
    let least = |each: &dyn Fn(&Device) -> usize| devices.iter().map(each).min().unwrap_or(0);
    Room {
        total: memory.map_or(usize::MAX, |bytes| bytes as usize),
        // A CPU's memory is the host's.
        device: least(&|own| {
            if own.info().shares_host_memory {
                usize::MAX
            } else {
                of_banks(own.free_bytes()) as usize
            }
        }),
        buffer: least(&|own| own.info().max_allocation),
        spare: 0,
    }
}

impl StillJob<'_> {
    /// Whether `inputs` may need tiles, as far as can be told at no cost.
    pub fn may_need_tiles(&self, inputs: &[Input]) -> bool {
        let fields = || {
            inputs
                .iter()
                .filter_map(Input::data)
                .flat_map(|data| &data.document.fields)
        };
        let layouts = fields().filter_map(|field| field.layout().ok());
        let given: usize = layouts
            .map(|(scalar, shape)| scalar.size().max(4) * shape.iter().product::<usize>())
            .sum();
        let banks = self.devices[0].info().banks.iter();
        let smallest = banks
            .map(|bank| bank.size as usize / 64)
            .fold(Load::SLACK / 2, usize::min);
        self.pipeline.settings.memory.is_some()
            || self.devices.len() > 1
            || given.max(made_bytes(self.pipeline)) > smallest
            || fields().any(|field| field.stack().is_some())
    }

    /// The run on `inputs` in tiles, unless it is better whole.
    pub fn tiled(&self, inputs: &[Input]) -> Result<Option<Tiled>> {
        if !self.may_need_tiles(inputs) {
            return Ok(None);
        }
        let (mut inputs, settings) = (inputs.to_vec(), &self.pipeline.settings);
        let stacks = stacks::take_volumes(self.pipeline, &mut inputs)?;
        let is_optional = stacks.is_empty() && self.devices.len() == 1;
        // Binding a step that reshapes runs those before it, on all their data.
        if let Some((call, reason)) = self
            .pipeline
            .calls()
            .find_map(|call| Some((call, call.why_whole()?)))
        {
            return match is_optional && settings.memory.is_none() {
                true => Ok(None),
                false => Err(Error::usage(format!(
                    "{} {reason}, so the job runs whole; leave out `--memory`, and give it one device and one volume",
                    call.kernel.name()
                ))),
            };
        }
        let graph = bind_for(
            self.pipeline,
            inputs,
            self.wants,
            &self.devices[0],
            self.outlook,
        )?;
        let volumes = stacks.first().map(|(_, volumes, _)| volumes.clone());
        let load = self.load(&graph, volumes.as_ref().map_or(1, |own| own.count()));
        let Some(mut tiling) = self.tiling(&graph, &load, is_optional)? else {
            return Ok(None);
        };
        if self.folder().is_some()
            && settings
                .memory
                .is_some_and(|most| (load.gathered + load.held) as u64 > most)
        {
            tiling.notes.push("some files are held whole, beyond `--memory`; .tif, .zarr, .npy and raw .nrrd are read and written in parts".to_owned());
        }
        let stacks = stacks
            .into_iter()
            .map(|(input, volumes, pages)| (graph.interface.inputs[input][0], volumes, pages));
        Ok(Some(Tiled {
            devices: self.devices.to_vec(),
            folder: self
                .folder()
                .filter(|_| tiling.spilled_bytes() > self.spare(&load)),
            batch: volumes.map(|volumes| Batch {
                volumes,
                stacks: stacks.collect(),
            }),
            tiling,
        }))
    }

    /// `graph` in tiles, unless that `is_optional` and a whole run is better.
    fn tiling(
        &self,
        graph: &Graph<Task>,
        load: &Load,
        is_optional: bool,
    ) -> Result<Option<Tiling>> {
        let (settings, host) = (&self.pipeline.settings, load.host);
        let whole = room(self.devices, settings.memory, |banks| banks.iter().sum());
        let is_free = is_optional && load.fits(whole, host.free);
        if is_free && !load.is_wasteful_whole() {
            return Ok(None);
        }
        // A board's buffers are padded, and a bank's addresses fragment.
        let mut room = room(self.devices, settings.memory, |banks| {
            banks.into_iter().max().unwrap_or(0) / 4 * 3
        });
        room.total = room.total.min(load.room_for_tiles()).min(if is_free {
            load.in_files()
        } else {
            usize::MAX
        });
        room.spare = self.spare(load);
        let targets = Vec::from_iter(self.devices.iter().map(|device| target(device, settings)));
        match Tiling::new(graph, &targets, room, self.outlook) {
            Ok(tiling)
                if is_free
                    && (tiling.redundancy > MOST_REDUNDANCY
                        || tiling.spilled_bytes() > Load::SLACK) =>
            {
                Ok(None)
            }
            Ok(_) if load.gathered > host.most => {
                let [taken, most] = [load.gathered, host.most].map(|own| bytes(own as u64));
                let message = format!(
                    "the results take {taken}, and the host has {most}; save each as .tif, .zarr, .npy or .nrrd, which are written in parts"
                );
                Err(Error::new(ErrorKind::Device, message))
            }
            Ok(tiling) => Ok(Some(tiling)),
            Err(kernbind_plan::Error::NoRoom(_)) if is_optional && load.fits(whole, host.most) => {
                Ok(None)
            }
            Err(kernbind_plan::Error::NoRoom(reason)) => Err(no_room(load.demand, room, &reason)),
            Err(error) => Err(error.into()),
        }
    }

    /// Runs `tiled`, which is this run's.
    pub fn run(&self, tiled: Tiled, cancel: &Cancel) -> Result<(Finished, Stats)> {
        let (all, moment) = (
            tiled.tiles(),
            self.pipeline.settings.clock().moment(&Default::default()),
        );
        let report = |done: u64| {
            PROGRESS
                .get()
                .into_iter()
                .for_each(|handler| handler(done, all))
        };
        let outcome = tiled.run(self.destinations.to_vec(), moment, &cancel.flag, report);
        report(all);
        let (finished, devices) = (outcome?, self.devices.iter());
        let mut stats = Stats {
            device: Vec::from_iter(devices.clone().map(Device::id)).join(","),
            device_name: Vec::from_iter(devices.map(|device| &*device.info().name)).join(", "),
            frames: 1,
            tiles: finished.tiles,
            seconds: finished.seconds,
            ..Stats::default()
        };
        stats.count(finished.counters);
        Ok((finished, stats))
    }

    /// What `graph` takes, if it is done for so many `volumes`.
    fn load(&self, graph: &Graph<Task>, volumes: usize) -> Load {
        let [mut stored, mut converted, mut gathered] = [0; 3];
        for (output, destination) in graph.interface.outputs.iter().zip(self.destinations) {
            let Output::Data(output) = output else {
                continue;
            };
            for (field, resident) in output.document.fields.iter().zip(&output.residents) {
                let Some(resident) = resident else { continue };
                let (count, source) = (
                    resident.shape.iter().product::<usize>(),
                    field.source.as_ref(),
                );
                let asked = if let Destination::File(_, options, _) = destination {
                    options.depth
                } else {
                    None
                };
                let scalar = asked
                    .map(|depth| depth.scalar())
                    .or(source.map(|source| source.scalar))
                    .unwrap_or(resident.scalar);
                stored += count * scalar.size();
                if scalar != resident.scalar
                    || source.is_some_and(|source| source.no_data.is_some())
                {
                    converted += count * scalar.size();
                }
                gathered += if destination.streams(output) {
                    0
                } else {
                    count * resident.scalar.size()
                };
            }
        }
        let in_memory = graph
            .buffers
            .iter()
            .filter(|buffer| matches!(buffer.contents, Contents::Host(_)));
        Load {
            demand: graph.demand(),
            host: HostMemory::now(),
            is_on_host: self.devices[0].info().shares_host_memory,
            reads_files: graph
                .buffers
                .iter()
                .any(|buffer| matches!(buffer.contents, Contents::Stored(_))),
            held: in_memory.map(|buffer| buffer.bytes).sum(),
            stored,
            converted,
            gathered: gathered * volumes,
        }
    }

    /// The bytes that may wait in memory between sweeps.
    fn spare(&self, load: &Load) -> usize {
        self.pipeline
            .settings
            .memory
            .map_or(load.host.free / 3, |bytes| bytes as usize / 4)
    }

    /// Where data may wait on disk: beside the first output, which must have room for such data anyway.
    fn folder(&self) -> Option<PathBuf> {
        let beside = |destination: &Destination| match destination {
            Destination::File(path, ..) | Destination::Preview(path, _) => {
                Some(kernbind_data::folder_of(path).to_owned())
            }
            _ => None,
        };
        let is_for_memory = self
            .destinations
            .iter()
            .any(|own| matches!(own, Destination::Memory));
        let folder = self
            .destinations
            .iter()
            .find_map(beside)
            .filter(|folder| !folder.starts_with("/dev"));
        (!is_for_memory).then(|| folder.unwrap_or_else(std::env::temp_dir))
    }
}

fn no_room(demand: Demand, room: Room, reason: &str) -> Error {
    let [whole, room] = [demand.work, room.total.min(room.device)].map(|own| bytes(own as u64));
    Error::new(
        ErrorKind::Device,
        format!(
            "the job takes {whole} and has room for {room}, so it needs more `--memory` or a larger device: {reason}"
        ),
    )
}
