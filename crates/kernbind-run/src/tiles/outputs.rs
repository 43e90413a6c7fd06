//! Where the results of a job in tiles go: into their files as they come, or else into memory until all are there.

use std::path::PathBuf;

use kernbind_data::{
    Array, ChannelFit, Document, Field, Grid, Lazy, Outlet, Prepared, Spool, Values, Volumes,
    Window, WriteOptions,
};
use kernbind_plan::tile::Tiling;
use kernbind_plan::{BufferId, DataOutput, Output};
use kernbind_types::Scalar;

use crate::error::Result;
use crate::sink::{Download, note_dropped_alpha};

/// Where one output goes.
#[derive(Clone)]
pub enum Destination {
    /// With the channels that a picture is to be saved with.
    File(PathBuf, WriteOptions, Option<usize>),
    Preview(PathBuf, Option<usize>),
    Memory,
    Nowhere,
}

impl Destination {
    /// Whether it takes `output` a window at a time.
    pub fn streams(&self, output: &DataOutput) -> bool {
        match (self, &output.document.fields[..], &output.residents[..]) {
            (Self::File(path, ..), [field, rest @ ..], [Some(resident), ..])
                if rest.is_empty() || has_new_mask(output) =>
            {
                let grid = field.grid.unwrap_or(Grid::of_any(&resident.shape));
                let awaited = awaited(field, resident.scalar, &resident.shape);
                output.document.topology.is_none()
                    && awaited.is_ok_and(|field| Outlet::suits(path, &field, grid))
            }
            _ => false,
        }
    }
}

/// Whether `output` is a raster and the `valid` that a step wrote for it.
fn has_new_mask(output: &DataOutput) -> bool {
    matches!((&output.document.fields[..], &output.residents[..]), ([raster, mask], [Some(_), Some(_)]) if raster.name.is_empty() && mask.name == "valid")
}

fn awaited(field: &Field, scalar: Scalar, shape: &[usize]) -> Result<Field> {
    let mut field = field.filled(Array::zeroed(scalar, &[0])?);
    if let Values::Array(_) = field.values {
        field.values = Values::Lazy(Lazy::awaited(scalar, shape)?);
    }
    Ok(field)
}

/// One field of an output, on its way.
struct Stream {
    output: usize,
    number: usize,
    buffer: BufferId,
    /// The cells of one result.
    grid: Grid,
    scalar: Scalar,
    /// All the results together, without their numbers, and their shape.
    field: Field,
    shape: Vec<usize>,
    sink: Sink,
}

enum Sink {
    File(Box<Outlet>),
    Spool(Spool),
    /// A raster that waits for its mask, which is the next stream.
    Masked(Box<Outlet>, Spool),
}

pub(super) struct Outputs {
    outputs: Vec<(Output, Destination)>,
    /// By the number of its delivery.
    streams: Vec<Stream>,
    volumes: Option<Volumes>,
    /// The number of the volume that is being worked on.
    pub volume: usize,
}

impl Outputs {
    pub fn new(
        tiling: &Tiling,
        destinations: Vec<Destination>,
        volumes: Option<Volumes>,
    ) -> Result<Self> {
        let (outputs, mut streams) = (
            Vec::from_iter(tiling.interface.outputs.iter().cloned().zip(destinations)),
            Vec::new(),
        );
        for delivery in &tiling.deliveries {
            let (Output::Data(output), destination) = &outputs[delivery.output] else {
                continue;
            };
            let Some(resident) = &output.residents[delivery.field] else {
                continue;
            };
            let (scalar, cells) = (resident.scalar, tiling.buffers[delivery.buffer].1);
            let mut field = awaited(
                &output.document.fields[delivery.field],
                scalar,
                &resident.shape,
            )?;
            let (grid, mut block) = match field.grid.filter(|_| cells.cells() == 1) {
                Some(grid) => (grid, grid.size),
                None => (
                    Grid {
                        channels: cells.channels / scalar.size(),
                        ..cells
                    },
                    delivery.block,
                ),
            };
            let (mut all, mut shape) = (grid, resident.shape.clone());
            if let Some(volumes) = &volumes {
                (field, all) = volumes.stacked(&field, grid)?;
                (shape, block[2]) = (field.layout()?.1.to_vec(), 1);
            }
            let sink = match destination {
                Destination::File(path, options, asked)
                    if destination.streams(output) && Outlet::suits(path, &field, all) =>
                {
                    let fit = ChannelFit::new(*asked, resident.source_channels);
                    let outlet =
                        || Outlet::new(path, field.clone(), all, block, options, fit).map(Box::new);
                    let spool = || Spool::new(scalar, all, Some(kernbind_data::folder_of(path)));
                    match delivery.field {
                        0 if has_new_mask(output) => Sink::Masked(outlet()?, spool()?),
                        0 => Sink::File(outlet()?),
                        _ => Sink::Spool(spool()?),
                    }
                }
                _ => Sink::Spool(Spool::new(scalar, all, None)?),
            };
            let (output, number, buffer) = (delivery.output, delivery.field, delivery.buffer);
            streams.push(Stream {
                output,
                number,
                buffer,
                grid,
                scalar,
                field,
                shape,
                sink,
            });
        }
        Ok(Self {
            outputs,
            streams,
            volumes,
            volume: 0,
        })
    }

    /// Takes the `bytes` in `window` of `buffer`, if that is the one of delivery number `number`.
    pub fn offer(
        &mut self,
        number: usize,
        buffer: BufferId,
        mut window: Window,
        bytes: &Array,
    ) -> Result<()> {
        let stream = &mut self.streams[number];
        if stream.buffer != buffer {
            return Ok(());
        }
        let count = bytes.len() / stream.scalar.size();
        if count == stream.grid.cells() * stream.grid.channels {
            window = Window::whole(stream.grid.size);
        }
        let cells = Array::new(stream.scalar, &[count], bytes.bytes().clone())?;
        let parts = match &self.volumes {
            Some(volumes) => {
                volumes.scatter(self.volume, &stream.field, stream.grid, window, &cells)?
            }
            None => vec![(window, cells)],
        };
        for (window, cells) in parts {
            match &mut stream.sink {
                Sink::File(outlet) => outlet.put(window, cells)?,
                Sink::Spool(spool) | Sink::Masked(_, spool) => spool.put(window, &cells)?,
            }
        }
        Ok(())
    }

    /// Completes the files, and gives the outputs that stay in memory.
    pub fn finish(mut self) -> Result<(Prepared, Vec<Document>)> {
        let (mut files, mut documents) = (Prepared::default(), Vec::new());
        let mut streams = self.streams.into_iter();
        while let Some(Stream {
            output,
            number,
            field,
            shape,
            mut sink,
            ..
        }) = streams.next()
        {
            if let Sink::Masked(mut outlet, numbers) = sink {
                if let Some(Stream {
                    sink: Sink::Spool(valid),
                    ..
                }) = streams.next()
                {
                    outlet.pour(&numbers.finish()?, valid.finish()?)?;
                }
                sink = Sink::File(outlet);
            }
            match (sink, &mut self.outputs[output]) {
                (Sink::File(outlet), (_, destination)) => {
                    let (prepared, fit) = outlet.finish()?;
                    note_dropped_alpha(fit);
                    files.append(prepared);
                    *destination = Destination::Nowhere;
                }
                (Sink::Spool(spool), (Output::Data(output), _)) => {
                    output.document.fields[number] =
                        field.filled(spool.finish()?.load()?.reshape(&shape)?);
                }
                _ => {}
            }
        }
        for (output, destination) in self.outputs {
            let Output::Data(output) = output else {
                continue;
            };
            let loaded = || {
                let mut document = output.document.clone();
                document.load().map(|()| document)
            };
            match destination {
                Destination::File(path, options, channels) => files.append(kernbind_data::prepare(
                    &path,
                    &Download::fit(loaded()?, &output, channels)?,
                    &options,
                )?),
                Destination::Preview(path, channels) => {
                    let picture =
                        kernbind_preview::preview(&Download::fit(loaded()?, &output, channels)?)?;
                    files.add_field(&path, picture, &WriteOptions::default())?
                }
                Destination::Memory => documents.push(loaded()?),
                Destination::Nowhere => {}
            }
        }
        Ok((files, documents))
    }
}
