//! Runs steps on each item of a batch of tensors, whose channels may come first.

use std::str::FromStr;

use kernbind_data::{Class, Grid};
use kernbind_runtime::{Argument, Buffer};

use crate::data::{Data, Mover, Resident, Stream};
use crate::error::{Error, Result};
use crate::{Cancel, Device, Pipeline, Results, Runner};

/// What the axes of a tensor are, as in `NCHW`.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    batch_axes: usize,
    /// One for points, two for pictures, three for volumes.
    space_axes: usize,
    channels: Channels,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Channels {
    None,
    First,
    Last,
}

impl FromStr for Layout {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let letters = text.to_ascii_uppercase();
        let item = letters.trim_start_matches('N');
        let (channels, space) = match (item.strip_prefix('C'), item.strip_suffix('C')) {
            (Some(space), _) if space != "P" => (Channels::First, space),
            (_, Some(space)) => (Channels::Last, space),
            _ => (Channels::None, item),
        };
        let Some(number) = ["P", "HW", "DHW"].iter().position(|&own| own == space) else {
            return Err(Error::usage(format!(
                "`{text}` is no layout; give an N for each batch axis, then HW or DHW with C before or after, or PC for points, as in NCHW"
            )));
        };
        Ok(Self {
            batch_axes: letters.len() - item.len(),
            space_axes: number + 1,
            channels,
        })
    }
}

/// Where an item's numbers lie in a buffer, as in `transpose.cl`.
type Strides = [usize; 3];

impl Layout {
    fn rank(self) -> usize {
        self.batch_axes + self.space_axes + usize::from(self.channels != Channels::None)
    }

    /// The batch axes of `data` and the cells of an item, if it is a bare array of this many axes.
    fn split(self, data: &Data) -> Option<(&[usize], Grid)> {
        let is_bare = matches!(&data.document.fields[..], [field] if field.grid.is_none() && field.class == Class::Grid);
        let shape = data
            .shape()
            .ok()
            .filter(|shape| is_bare && shape.len() == self.rank())?;
        let (batch, item) = shape.split_at(self.batch_axes);
        let (channels, space) = match self.channels {
            Channels::None => (1, item),
            Channels::First => (item[0], &item[1..]),
            Channels::Last => (item[self.space_axes], &item[..self.space_axes]),
        };
        let size = [0, 1, 2].map(|axis| space.iter().rev().nth(axis).copied().unwrap_or(1));
        Some((batch, Grid { size, channels }))
    }

    /// The batch axes that `inputs` share.
    pub(super) fn batch(self, inputs: &[Data]) -> Result<Vec<usize>> {
        let mut batches = inputs.iter().filter_map(|data| Some(self.split(data)?.0));
        let Some(first) = batches.next() else {
            return Err(Error::binding(format!(
                "the layout has {} axes, and no array among the inputs has so many",
                self.rank()
            )));
        };
        match batches.find(|&other| other != first) {
            Some(other) => Err(Error::binding(format!(
                "the inputs' batch axes are {first:?} and {other:?}; they must be alike"
            ))),
            None if first.contains(&0) => Err(Error::binding(
                "the batch is empty, so nothing tells the shape of its results",
            )),
            None => Ok(first.to_vec()),
        }
    }

    /// An item of `data`, if that is a batch. `make` gives an array of some shape.
    pub(super) fn item(
        self,
        data: &Data,
        make: impl FnOnce(Grid, &[usize]) -> Result<Data>,
    ) -> Result<Data> {
        let Some((_, grid)) = self.split(data) else {
            return Ok(data.clone());
        };
        let shape = if self.space_axes == 1 {
            vec![grid.size[0], grid.channels]
        } else {
            grid.shape()
        };
        let mut item = make(grid, &shape)?;
        item.document.fields[0].grid = (self.space_axes > 1).then_some(grid);
        item.name = data.name.clone();
        Ok(item)
    }

    /// The shape in a batch of a result of this `shape`, and how many channels come before its cells.
    pub(super) fn of_result(self, grid: Option<Grid>, shape: &[usize]) -> (Vec<usize>, usize) {
        let Some(grid) = grid else {
            return (shape.to_vec(), 1);
        };
        let axes = if grid.size[2] > 1 {
            3
        } else {
            self.space_axes.max(2)
        };
        let (space, channels) = (grid.size[..axes].iter().rev().copied(), [grid.channels]);
        match self.channels {
            Channels::First => (channels.into_iter().chain(space).collect(), grid.channels),
            Channels::None if grid.channels == 1 => (space.collect(), 1),
            _ => (space.chain(channels).collect(), 1),
        }
    }

    /// Runs `pipeline` on each item of the batches among `inputs`, with the other inputs as they are, and stacks the results.
    pub fn run(
        self,
        runner: &Runner,
        pipeline: &Pipeline,
        device: &Device,
        inputs: &[Data],
        cancel: &Cancel,
    ) -> Result<Results> {
        let (batch, queue) = (self.batch(inputs)?, Stream::of(&device.0)?.queue);
        let array = |scalar: kernbind_types::Scalar, shape: &[usize]| {
            let buffer = queue
                .device()
                .allocate(shape.iter().product::<usize>() * scalar.size())?;
            Ok::<_, Error>(Resident {
                buffer,
                queue: queue.clone(),
                scalar,
                shape: shape.to_vec(),
            })
        };
        let tensors = inputs.iter().map(|data| {
            self.split(data)
                .map_or(Ok(Vec::new()), |_| data.buffers(&device.0))
        });
        let tensors = tensors.collect::<Result<Vec<_>>>()?;
        let (mut stacks, mut stats) = (Vec::<(String, Resident)>::new(), None::<crate::Stats>);
        for number in 0..batch.iter().product() {
            let take = |(data, tensor): (&Data, &Vec<Buffer>)| {
                self.item(data, |grid, shape| {
                    let item = array(data.layout(0)?.0, shape)?;
                    let planes = if self.channels == Channels::First {
                        grid.channels
                    } else {
                        1
                    };
                    let (cells, in_batch, alone) = orders(shape, planes, number);
                    transpose((&tensor[0], in_batch), (&item, alone), cells, planes)?;
                    Data::from_resident(item)
                })
            };
            let items = inputs
                .iter()
                .zip(&tensors)
                .map(take)
                .collect::<Result<Vec<_>>>()?;
            let results = runner.run(pipeline, device, &items, cancel)?;
            for (place, name) in results.names().enumerate() {
                let result = results.get(name)?;
                let ((scalar, shape), field) = (result.layout(0)?, &result.document.fields[0]);
                let (item, planes) = self.of_result(field.grid, shape);
                let whole = [&batch[..], &item].concat();
                if number == 0 {
                    stacks.push((name.to_owned(), array(scalar, &whole)?));
                }
                let is_alike = |own: &&(String, Resident)| {
                    (own.1.scalar, &own.1.shape) == (scalar, &whole) && field.array().is_some()
                };
                let Some((_, stack)) = stacks.get(place).filter(is_alike) else {
                    return Err(Error::binding(format!(
                        "`{name}` is a list, or differs in type or size among the items; run on each item by itself"
                    )));
                };
                let (cells, in_batch, alone) = orders(&item, planes, number);
                transpose(
                    (&result.buffers(&device.0)?[0], alone),
                    (stack, in_batch),
                    cells,
                    planes,
                )?;
            }
            stats = Some(stats.into_iter().fold(results.stats, crate::Stats::and));
        }
        let mut written = Data::default();
        for (name, stack) in stacks {
            written.insert(&name, crate::Class::Grid, Data::from_resident(stack)?)?;
        }
        Ok(Results {
            written,
            mesh: None,
            stats: stats.unwrap_or_default(),
        })
    }
}

/// For an item of `shape` in so many `planes`: the numbers in each, where it lies as item `number` of a batch, and where alone.
fn orders(shape: &[usize], planes: usize, number: usize) -> (usize, Strides, Strides) {
    let count: usize = shape.iter().product();
    let cells = count / planes.max(1);
    (cells, [number * count, 1, cells], [0, planes, 1])
}

fn transpose(
    (from, source): (&Buffer, Strides),
    (to, target): (&Resident, Strides),
    cells: usize,
    planes: usize,
) -> Result<()> {
    if cells == 0 {
        return Ok(());
    }
    let longs = |numbers: &[usize]| {
        Argument::Scalar(
            numbers
                .iter()
                .flat_map(|&own| (own as i64).to_ne_bytes())
                .collect(),
        )
    };
    let buffers = [
        Argument::ReadOnly(from.clone()),
        Argument::Global(to.buffer.clone()),
    ];
    let arguments = buffers
        .into_iter()
        .chain([&source[..], &target, &[cells], &[planes]].map(longs));
    // SAFETY: both buffers hold the items that the strides are of.
    unsafe { Mover::Transpose.launch(&to.queue, to.scalar, cells, arguments.collect()) }
}
