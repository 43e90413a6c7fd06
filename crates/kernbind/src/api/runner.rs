//! Calls a pipeline many times, for little more than the cost of its launches.

use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use kernbind_data::Field;
use kernbind_runtime::{Buffer, Device, DriverKind};
use kernbind_types::Scalar;

use crate::data::hollow;
use crate::error::Result;
use crate::execute::{Executor, Moment};
use crate::interop::Stream;
use crate::pipeline::{Action, Call, Step};
use crate::plan::{Input, Parm, Plan, Source, Want, parm_bytes, reads_numbers, target};
use crate::stats::timed;
use crate::{Cancel, Data, Pipeline, Results, Seconds, Settings};

/// The most plans kept. They hold programs and a mesh's topology, but no working memory.
const KEPT: usize = 32;

/// Runs pipelines, and keeps their plans. A later run on data of the same shapes only changes
/// buffers and parms.
///
/// On CUDA, a run returns once its work is queued. Whatever reads its results waits for it,
/// and reports its failure.
#[derive(Default)]
pub struct Runner {
    /// The latest used is last. A run takes its plan out, so threads never wait for one another.
    kept: Mutex<Vec<Prepared>>,
}

struct Prepared {
    pipeline: Pipeline,
    device: Device,
    forms: Vec<Form>,
    executor: Box<Executor>,
}

/// All that a plan knows of an input.
struct Form {
    /// Without its numbers.
    data: Data,
    layouts: Vec<Option<(Scalar, Vec<usize>)>>,
}

impl Form {
    fn of(input: &Data) -> Result<Self> {
        let layout = |number| {
            input
                .layout(number)
                .ok()
                .map(|(scalar, shape)| (scalar, shape.to_vec()))
        };
        let mut data = input.clone();
        data.residents.clear();
        for field in &mut data.document.fields {
            *field = hollow(field)?;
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

impl fmt::Debug for Runner {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Runner({} plans)", self.kept().len())
    }
}

impl Runner {
    /// A runner with no plans yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Like [`Pipeline::run`]. Runs are independent: each has results of its own, and `persist`
    /// data starts anew.
    pub fn run(
        &self,
        pipeline: &Pipeline,
        device: &crate::Device,
        inputs: &[Data],
        cancel: &Cancel,
    ) -> Result<Results> {
        let (start, device) = (Instant::now(), &device.0);
        let is_fixed: Vec<bool> = inputs
            .iter()
            .map(|input| reads_numbers(pipeline, input, target(device, &pipeline.settings)))
            .collect();
        let is_reusable = !pipeline.settings.check && !is_fixed.contains(&true);
        let found = is_reusable
            .then(|| self.take(pipeline, device, inputs))
            .flatten();
        let is_kept = found.is_some()
            || is_reusable
                && !pipeline
                    .all_steps()
                    .filter_map(Step::call)
                    .any(Call::reads_files);
        let mut prepared = match found {
            Some(prepared) => prepared,
            None => Prepared::new(pipeline, device, inputs, &is_fixed)?,
        };
        let executor = &mut *prepared.executor;
        let device = executor.queue().device().clone();
        let stream = Stream::of(&device)?;
        executor.restart(&stream.queue);
        executor.obey(cancel);
        for (number, input) in inputs
            .iter()
            .enumerate()
            .filter(|&(number, _)| !is_fixed[number])
        {
            executor.supply(number, buffers(input, &device)?);
        }
        executor.run(Moment::first(&pipeline.settings))?;
        if device.info().driver != DriverKind::Cuda {
            executor.finish()?;
        }
        let mut results = Results::collect(executor)?;
        stream.keep_pace(executor.release())?;
        if is_kept {
            let mut kept = self.kept();
            let oldest = (kept.len() >= KEPT).then(|| kept.remove(0));
            kept.push(prepared);
            drop((kept, oldest));
        }
        results.stats.seconds.total = start.elapsed().as_secs_f64();
        Ok(results)
    }

    fn kept(&self) -> MutexGuard<'_, Vec<Prepared>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self, pipeline: &Pipeline, device: &Device, inputs: &[Data]) -> Option<Prepared> {
        let mut kept = self.kept();
        let position = kept.iter_mut().rposition(|prepared| {
            prepared.device == *device
                && prepared.forms.len() == inputs.len()
                && prepared
                    .forms
                    .iter()
                    .zip(inputs)
                    .all(|(form, input)| form.fits(input))
                && prepared.adapt(pipeline)
        })?;
        Some(kept.remove(position))
    }
}

impl Prepared {
    fn new(
        pipeline: &Pipeline,
        device: &Device,
        inputs: &[Data],
        is_fixed: &[bool],
    ) -> Result<Self> {
        let input = |(data, &is_fixed): (&Data, &bool)| {
            let mut data = data.clone();
            if is_fixed {
                data.document = data.download()?;
                data.residents.fill(None);
            }
            let mut input = Input::from(data);
            input.source = match input.source {
                Source::Fixed(data) if !is_fixed => Source::Varying(data),
                source => source,
            };
            Ok(input)
        };
        let planned = inputs
            .iter()
            .zip(is_fixed)
            .map(input)
            .collect::<Result<_>>()?;
        let (mut seconds, target) = (Seconds::default(), target(device, &pipeline.settings));
        let plan = timed(&mut seconds.compile, || {
            Plan::new(pipeline, planned, &[Want::Everything], target, true)
        })?;
        Ok(Self {
            pipeline: pipeline.clone(),
            device: device.clone(),
            forms: inputs.iter().map(Form::of).collect::<Result<_>>()?,
            executor: Box::new(Executor::new(plan, device, seconds)?),
        })
    }

    /// Becomes the plan of `wanted`, if that differs only in the time and in parms that are arguments.
    fn adapt(&mut self, wanted: &Pipeline) -> bool {
        let timeless = |settings: &Settings| Settings {
            time: None,
            ..settings.clone()
        };
        if timeless(&self.pipeline.settings) != timeless(&wanted.settings) {
            return false;
        }
        if self.pipeline.steps == wanted.steps {
            return true;
        }
        let (mut steps, parms) = (self.pipeline.steps.clone(), self.executor.parms());
        let changes: Vec<_> = parms
            .iter()
            .map(|parm| take_value(parm, &mut steps, wanted))
            .collect();
        // Whatever is still different needs another plan.
        if steps != wanted.steps {
            return false;
        }
        self.pipeline.steps = steps;
        for (parm, bytes) in parms.into_iter().zip(changes) {
            if let Some(bytes) = bytes {
                parm.bytes = bytes;
            }
        }
        true
    }
}

/// Gives `parm` in `steps` the value that it has in `wanted`, and returns its argument, if a new
/// argument is all that takes. Planning anew reports a value that is wrong or missing.
fn take_value(parm: &Parm, steps: &mut [Step], wanted: &Pipeline) -> Option<Vec<u8>> {
    let ours = call_of(steps, &parm.step)?;
    let theirs = wanted
        .all_steps()
        .find(|step| step.name == parm.step)?
        .call()?;
    let binding = ours.kernel.parsed.bindings.get(parm.binding)?;
    let value = theirs.parameters.get(&binding.name);
    // Whether an optional parm has a value is part of the code.
    let suffices = match binding.optional {
        true => value.is_some() && ours.parameters.contains_key(&binding.name),
        false => value.is_some() || binding.default.is_some(),
    };
    let bytes = parm_bytes(binding, value).ok().filter(|_| suffices)?;
    match value {
        Some(value) => ours.parameters.insert(binding.name.clone(), value.clone()),
        None => ours.parameters.remove(&binding.name),
    };
    Some(bytes)
}

fn call_of<'a>(steps: &'a mut [Step], name: &str) -> Option<&'a mut Call> {
    steps.iter_mut().find_map(|step| match &mut step.action {
        Action::Group(inner) => call_of(inner, name),
        Action::Kernel(call) if step.name == name => Some(call),
        _ => None,
    })
}

/// The buffers of the fields that the planner takes from `input`, in order.
fn buffers(input: &Data, device: &Device) -> Result<Vec<Buffer>> {
    let fields = &input.document.fields;
    let is_named = |field: &Field| Some(&field.name) == input.name.as_ref();
    let picked = fields
        .iter()
        .position(is_named)
        .filter(|_| input.document.unnamed().is_none());
    let mut buffers = Vec::new();
    for (number, field) in fields
        .iter()
        .enumerate()
        .filter(|&(number, _)| picked.is_none_or(|picked| picked == number))
    {
        let Ok(numbers) = field.numbers() else {
            continue;
        };
        buffers.push(match &input.residents[number] {
            Some(resident) if resident.queue.device() == device => resident.buffer.clone(),
            // A copy, since a buffer would move, and another library may be holding its address.
            Some(resident) => Buffer::from_bytes(resident.queue.download(&resident.buffer)?),
            None => Buffer::from_bytes(numbers.bytes().clone()),
        });
    }
    Ok(buffers)
}
