//! Decides whether a run on still data is whole or in tiles.

use std::path::PathBuf;

use kernbind_plan::tile::{Demand, Room, Tiling};
use kernbind_plan::{Contents, Graph, Outlook, Output, Task};
use kernbind_run::HostMemory;
use kernbind_run::tiles::{Batch, Destination, Finished, Tiled};
use kernbind_runtime::Device;
use kernbind_types::text::bytes;

use super::{bind_for, stacks};
use crate::bind::{Input, Want, target};
use crate::error::{Error, ErrorKind, Result};
use crate::{Cancel, Pipeline, Stats};

/// A whole run may take so much more of the host's memory than its files have.
const SLACK: usize = 48 << 20;
/// A job that fits is streamed only if its halos add no more work than this.
const MOST_REDUNDANCY: f64 = 1.25;

/// What the command shows its progress bar by.
pub(crate) static PROGRESS: std::sync::OnceLock<fn(u64, u64)> = std::sync::OnceLock::new();

/// A run on still data, before it is planned.
pub(crate) struct Still<'a> {
    pub pipeline: &'a Pipeline,
    pub wants: &'a [Want],
    /// One for each output.
    pub destinations: &'a [Destination],
    pub devices: &'a [Device],
    pub outlook: Outlook,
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
    }
}

impl Still<'_> {
    /// Whether `inputs` may need tiles, as far as can be told at no cost.
    pub fn may_need_tiles(&self, inputs: &[Input]) -> bool {
        let sizes = self
            .pipeline
            .calls()
            .filter_map(|call| call.kernel.parsed.size.as_deref());
        let sizes = sizes.chain(
            self.pipeline
                .settings
                .size
                .iter()
                .map(|size| size.extents()),
        );
        let made = sizes
            .map(|size| {
                size.iter()
                    .fold(16, |bytes: usize, &side| bytes.saturating_mul(side))
            })
            .max();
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
            .fold(SLACK / 2, usize::min);
        self.pipeline.settings.memory.is_some()
            || self.devices.len() > 1
            || given.max(made.unwrap_or(0)) > smallest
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
        // Binding such steps runs those before them, on all their data.
        if let Some(call) = self
            .pipeline
            .calls()
            .find(|call| call.kernel.parsed.reshapes())
        {
            return match is_optional && settings.memory.is_none() {
                true => Ok(None),
                false => Err(Error::usage(format!(
                    "{} takes the size of its result from its data, so the job runs whole; leave out `--memory`, and give it one device and one volume",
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
        let (demand, host) = (graph.demand(), HostMemory::now());
        let ([stored, converted, gathered], whole) = (
            self.output_bytes(&graph),
            room(self.devices, settings.memory, |banks| banks.iter().sum()),
        );
        let working = if self.devices[0].info().shares_host_memory {
            demand.work
        } else {
            demand.inputs
        };
        let on_host = working.max(demand.outputs + converted);
        let fits = |host: usize| {
            demand.work <= whole.total.min(whole.device)
                && demand.largest_buffer <= whole.buffer
                && on_host <= host
        };
        let is_free = is_optional && fits(host.free);
        let is_in_files = graph
            .buffers
            .iter()
            .any(|buffer| matches!(buffer.contents, Contents::Stored(_)));
        if is_free
            && !(is_in_files
                && gathered <= SLACK
                && !demand.may_retype
                && on_host > demand.inputs + stored + SLACK)
        {
            return Ok(None);
        }

        // A board's buffers are padded, and a bank's addresses fragment.
        let mut room = room(self.devices, settings.memory, |banks| {
            banks.into_iter().max().unwrap_or(0) / 4 * 3
        });
        room.total = room
            .total
            .min(host.free.saturating_sub(gathered).max(host.free / 8) / 3 * 2);
        if is_free {
            room.total = room.total.min(demand.inputs + stored);
        }
        let targets = Vec::from_iter(self.devices.iter().map(|device| target(device, settings)));
        let tiling = match Tiling::new(&graph, &targets, room, self.outlook) {
            Ok(tiling)
                if is_free
                    && (tiling.redundancy > MOST_REDUNDANCY || tiling.spilled_bytes() > SLACK) =>
            {
                return Ok(None);
            }
            Ok(_) if gathered > host.most && !fits(host.most) => {
                return Err(Error::new(
                    ErrorKind::Device,
                    format!(
                        "the results take {}, and the host has {}; save each as .tif, .zarr, .npy or .nrrd, which are written in parts",
                        bytes(gathered as u64),
                        bytes(host.most as u64)
                    ),
                ));
            }
            Ok(tiling) => tiling,
            Err(kernbind_plan::Error::NoRoom(_)) if is_optional && fits(host.most) => {
                return Ok(None);
            }
            Err(kernbind_plan::Error::NoRoom(reason)) => {
                return Err(no_room(demand, room, &reason));
            }
            Err(error) => return Err(error.into()),
        };
        let mut tiled = Tiled {
            devices: self.devices.to_vec(),
            folder: None,
            batch: None,
            tiling,
        };
        if let Some(folder) = self.folder() {
            let spare = settings
                .memory
                .map_or(host.free / 3, |bytes| bytes as usize / 4);
            tiled.folder = (tiled.tiling.spilled_bytes() > spare).then_some(folder);
            let held = graph
                .buffers
                .iter()
                .filter(|buffer| matches!(buffer.contents, Contents::Host(_)));
            if settings.memory.is_some_and(|most| {
                (gathered + held.map(|buffer| buffer.bytes).sum::<usize>()) as u64 > most
            }) {
                tiled.tiling.notes.push("some files are held whole, beyond `--memory`; .tif, .zarr, .npy and raw .nrrd are read and written in parts".to_owned());
            }
        }
        let first = stacks.first().map(|(_, volumes, _)| volumes.clone());
        let stacks = stacks
            .into_iter()
            .map(|(input, volumes, pages)| (graph.interface.inputs[input][0], volumes, pages));
        tiled.batch = first.map(|volumes| Batch {
            volumes,
            stacks: stacks.collect(),
        });
        Ok(Some(tiled))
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

    /// The bytes of the outputs in their files, of those that must be converted for that, and of those that must be held whole.
    fn output_bytes(&self, graph: &Graph<Task>) -> [usize; 3] {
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
        [stored, converted, gathered]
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
        format!("the job takes {whole} and has room for {room}, but {reason}"),
    )
}
