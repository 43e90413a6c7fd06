//! Keeps plans between runs on data in memory, so that a later run costs little more than its launches.

use std::sync::{Mutex, MutexGuard, PoisonError};

use kernbind_execute::Executor;
use kernbind_runtime::Device;
use kernbind_types::Scalar;

use super::Planned;
use super::parms::adapt;
use crate::bind::{Input, InputKind, Want, outlook, reads_numbers, target};
use crate::error::Result;
use crate::pipeline::Call;

use crate::{Data, Pipeline, Seconds};

/// The most plans kept. They hold programs and a mesh's topology, but no working memory.
const KEPT: usize = 32;

/// The latest used is last. A run takes its plan out, so threads never wait for one another.
#[derive(Default)]
pub(crate) struct Cache(Mutex<Vec<Entry>>);

/// A plan that is ready to run, and what it was made for.
pub(crate) struct Entry {
    pub executor: Box<Executor>,
    /// For each input, whether its numbers are part of the plan. The others must be supplied.
    pub is_fixed: Vec<bool>,
    is_reusable: bool,
    /// How often it has been taken.
    runs: u64,
    pipeline: Pipeline,
    device: Device,
    descriptors: Vec<Descriptor>,
}

impl Cache {
    /// Takes out a plan for running `pipeline` on `inputs`, or makes one.
    pub fn take(&self, pipeline: &Pipeline, device: &Device, inputs: &[Data]) -> Result<Entry> {
        let is_fixed: Vec<bool> = inputs
            .iter()
            .map(|input| reads_numbers(pipeline, input, target(device, &pipeline.settings)))
            .collect();
        let is_reusable = !pipeline.settings.check && !is_fixed.contains(&true);
        let mut runs = 0;
        if is_reusable {
            let mut entries = self.entries();
            let fits = |entry: &mut Entry| {
                entry.takes(device, inputs)
                    && adapt(&mut entry.executor, &mut entry.pipeline, pipeline)
            };
            if let Some(position) = entries.iter_mut().rposition(fits) {
                let mut entry = entries.remove(position);
                (runs, entry.runs) = (entry.runs, entry.runs + 1);
                if entry
                    .executor
                    .plan()
                    .outgrown_after
                    .is_none_or(|limit| runs < limit)
                {
                    return Ok(entry);
                }
            }
        }
        let described = inputs
            .iter()
            .zip(&is_fixed)
            .map(|(data, &is_fixed)| describe(data, is_fixed));
        let (described, wants) = (described.collect::<Result<Vec<_>>>()?, [Want::Everything]);
        let mut outlook = outlook(pipeline, &described);
        (outlook.repeats, outlook.runs) = (true, outlook.runs.max(runs));
        let planned = Planned::new(
            pipeline,
            described,
            &wants,
            device,
            outlook,
            Seconds::default(),
        )?;
        Ok(Entry {
            executor: Box::new(planned.start()?),
            is_fixed,
            runs: outlook.runs + 1,
            is_reusable: is_reusable && !pipeline.calls().any(Call::needs_replanning),
            pipeline: pipeline.clone(),
            device: device.clone(),
            descriptors: inputs.iter().map(Descriptor::of).collect::<Result<_>>()?,
        })
    }

    /// Keeps `entry`, if a later run could use it.
    pub fn put_back(&self, entry: Entry) {
        if entry.is_reusable {
            let mut entries = self.entries();
            let oldest = (entries.len() >= KEPT).then(|| entries.remove(0));
            entries.push(entry);
            // Freeing a plan is slow, so the lock goes first.
            drop((entries, oldest));
        }
    }

    pub fn entries(&self) -> MutexGuard<'_, Vec<Entry>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Entry {
    fn takes(&self, device: &Device, inputs: &[Data]) -> bool {
        let mut pairs = self.descriptors.iter().zip(inputs);
        self.device == *device
            && self.descriptors.len() == inputs.len()
            && pairs.all(|(descriptor, input)| descriptor.fits(input))
    }
}

/// All that a plan knows of an input.
struct Descriptor {
    /// Without its numbers.
    data: Data,
    layouts: Vec<Option<(Scalar, Vec<usize>)>>,
}

impl Descriptor {
    fn of(input: &Data) -> Result<Self> {
        let owned = |(scalar, shape): (Scalar, &[usize])| (scalar, shape.to_vec());
        let layout = |number| input.layout(number).ok().map(owned);
        let mut data = input.clone();
        data.residents.clear();
        for field in &mut data.document.fields {
            *field = field.descriptor()?;
        }
        let layouts = (0..data.document.fields.len()).map(layout).collect();
        Ok(Self { data, layouts })
    }

    fn fits(&self, input: &Data) -> bool {
        self.data.name == input.name
            && self.data.document.is_like(&input.document)
            && self.layouts.iter().enumerate().all(|(number, layout)| {
                let layout = layout
                    .as_ref()
                    .map(|(scalar, shape)| (*scalar, shape.as_slice()));
                layout == input.layout(number).ok()
            })
    }
}

/// `data` as the planner is to see it: with its numbers on the host if it `is_fixed`.
fn describe(data: &Data, is_fixed: bool) -> Result<Input> {
    let mut data = data.clone();
    if is_fixed {
        data.document = data.download()?;
        data.residents.fill(None);
    }
    let mut input = Input::from(data);
    input.kind = match input.kind {
        InputKind::Fixed(data) if !is_fixed => InputKind::Varying(data),
        kind => kind,
    };
    Ok(input)
}
