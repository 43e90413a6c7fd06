//! The planner's state, and its walk over the steps.

use std::collections::{HashMap, HashSet};

use kernbind_data::Document;
use kernbind_lang::{Kernel, Remark, Storage, Target};

use super::datum::{Datum, DatumId};
use super::{BufferId, BufferPlan, Contents, Input, Operation, Plan, Want};
use crate::error::{Error, Result, suggestion};
use crate::options::Settings;
use crate::pipeline::{Action, Pipeline, Step};

pub(super) struct Planner<'a> {
    pub plan: Plan,
    pub settings: &'a Settings,
    pub target: Target,
    pub wants: &'a [Want],
    /// Whether the plan runs more than once, so that fixed inputs must stay as they are.
    pub repeats: bool,
    pub single_step: bool,
    /// The step whose `#size` gives way to the size that was asked for.
    pub sized_step: Option<String>,
    /// The steps that may add channels to a picture, since no later one would mind.
    pub picture_steps: Vec<String>,
    pub data: Vec<Datum>,
    /// The data that bindings find by name. An earlier one hides a later one.
    pub named: Vec<DatumId>,
    /// The unnamed data. The first is the previous step's result.
    pub pipe: Vec<Piped>,
    /// Unnamed data that an output asks for by the name of its binding.
    pub kept: Vec<DatumId>,
    pub result: Option<DatumId>,
    pub containers: Vec<Container>,
    pub inputs: Vec<InputUse>,
    /// Buffers that the step being planned still needs, whether or not any data has them.
    pub held: HashSet<BufferId>,
    /// The names of the steps planned so far. A step's position here is its iteration counter.
    pub steps: Vec<String>,
    /// The details that calls gave values and only read, by step and binding.
    pub given: HashMap<[usize; 2], DatumId>,
    /// The range checks of inputs, which go before all other work.
    pub input_checks: Vec<Operation>,
}

#[derive(Clone)]
pub(super) struct Piped {
    pub datum: DatumId,
    /// The binding that took it, if any has.
    pub taken_by: Option<String>,
}

/// A file of named parts: a mesh, a `.geo`, an archive of arrays or a layered picture.
pub(super) struct Container {
    /// Its numeric fields are hollow.
    pub document: Document,
    pub input: usize,
}

pub(super) struct InputUse {
    pub label: String,
    pub used: bool,
}

impl Plan {
    /// Plans `pipeline` on `inputs`. `repeats` says whether the plan will run for more than one frame.
    pub fn new(
        pipeline: &Pipeline,
        inputs: Vec<Input>,
        wants: &[Want],
        target: Target,
        repeats: bool,
    ) -> Result<Self> {
        check(pipeline)?;
        let mut planner = Planner {
            plan: Self {
                buffers: Vec::new(),
                programs: Vec::new(),
                operations: Vec::new(),
                inputs: Vec::new(),
                outputs: Vec::new(),
                counters: 0,
                notes: Vec::new(),
                remarks: Vec::new(),
            },
            settings: &pipeline.settings,
            target,
            wants,
            repeats,
            single_step: pipeline.all_steps().filter_map(Step::call).count() == 1,
            sized_step: sized_step(pipeline),
            picture_steps: super::channels::picture_steps(pipeline),
            data: Vec::new(),
            named: Vec::new(),
            pipe: Vec::new(),
            kept: Vec::new(),
            result: None,
            containers: Vec::new(),
            inputs: Vec::new(),
            held: HashSet::new(),
            steps: Vec::new(),
            given: HashMap::new(),
            input_checks: Vec::new(),
        };
        for input in inputs {
            planner.add_input(input)?;
        }
        let ends_in_frames = super::frames::ends_in_frames(wants);
        planner.plan_steps(&pipeline.steps, ends_in_frames)?;
        planner.fit_result_to_size()?;
        planner.return_persistent_data()?;
        planner.plan_outputs()?;
        planner.refuse_unused_inputs()?;
        planner.finish_range_checks();
        let operations = std::mem::take(&mut planner.plan.operations);
        planner.plan.operations = planner.fuse(operations)?;
        planner.plan.counters = planner.steps.len();
        Ok(planner.plan)
    }
}

/// The last step with a `#size`. Three extents are meant for the last that has three, if any has.
fn sized_step(pipeline: &Pipeline) -> Option<String> {
    let asked = pipeline.settings.size.as_ref()?.extents().len();
    let sized = pipeline
        .all_steps()
        .filter_map(|step| Some((step, step.call()?.kernel.parsed.size.as_ref()?.len())));
    let (step, _) = sized.max_by_key(|&(_, extents)| asked == 3 && extents == 3)?;
    Some(step.name.clone())
}

/// Finds what is wrong with the call, whatever the data.
fn check(pipeline: &Pipeline) -> Result<()> {
    pipeline.settings.validate()?;
    let bindings = || {
        pipeline
            .all_steps()
            .filter_map(Step::call)
            .flat_map(|call| &call.kernel.parsed.bindings)
    };
    match &pipeline.settings.runover {
        Some(name)
            if kernbind_lang::RunOver::parse(name).is_none()
                && bindings().all(|binding| binding.name != *name) =>
        {
            let hint = suggestion(name, bindings().map(|binding| binding.name.as_str()));
            Err(Error::usage(format!(
                "no step has a binding called `{name}` to run over; {hint}"
            )))
        }
        _ => super::parameters::refuse_unset(pipeline),
    }
}

impl Planner<'_> {
    /// Plans `steps`. `then_frames` says whether the last one's result is next needed as a video frame.
    pub fn plan_steps(&mut self, steps: &[Step], then_frames: bool) -> Result<()> {
        for (position, step) in steps.iter().enumerate() {
            let then_frames = steps
                .get(position + 1)
                .map_or(then_frames, super::frames::needs_planes);
            match &step.action {
                Action::Kernel(call) => {
                    self.plan_call(&step.name, call, step.iterations, then_frames, &[])?;
                    self.note_needed_buffers();
                }
                #[cfg(feature = "video")]
                Action::Watermark(watermark) => self.plan_watermark(&step.name, watermark)?,
                #[cfg(not(feature = "video"))]
                Action::Watermark(_) => {
                    return Err(Error::usage(
                        "`watermark` needs a kernbind built with the `video` feature",
                    ));
                }
                Action::Group(inner) => {
                    self.plan_group(&step.name, inner, step.iterations.unwrap_or(1), then_frames)?
                }
            }
            self.held.clear();
        }
        Ok(())
    }

    pub fn push(&mut self, operation: Operation) {
        self.plan.operations.push(operation);
    }

    /// The operations that `work` plans, which are left out of the plan.
    pub fn collect(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Vec<Operation>> {
        let start = self.plan.operations.len();
        work(self)?;
        Ok(self.plan.operations.split_off(start))
    }

    pub fn note(&mut self, note: String) {
        if !self.plan.notes.contains(&note) {
            self.plan.notes.push(note);
        }
    }

    /// Adds a line on `kernel` to what `show` says.
    pub fn remark(&mut self, kernel: &Kernel, remark: &Remark) {
        self.plan.remarks.push(kernel.render(remark));
    }

    pub fn add_datum(&mut self, datum: Datum) -> DatumId {
        self.held.extend(&datum.buffers);
        self.data.push(datum);
        self.data.len() - 1
    }

    pub fn add_buffer(
        &mut self,
        label: &str,
        bytes: usize,
        contents: Contents,
        owned: bool,
    ) -> BufferId {
        self.plan.buffers.push(BufferPlan {
            label: label.to_owned(),
            bytes,
            contents,
            owned,
        });
        self.plan.buffers.len() - 1
    }

    /// The data that a later step or an output can still reach.
    pub fn live(&self) -> impl Iterator<Item = DatumId> {
        let piped = self.pipe.iter().map(|piped| piped.datum);
        piped.chain(
            self.named
                .iter()
                .chain(&self.kept)
                .chain(&self.result)
                .copied(),
        )
    }

    /// Buffers for `size` elements in `storage`: ones that nothing needs any more, or else new ones.
    pub fn allocate(&mut self, label: &str, storage: Storage, size: [usize; 3]) -> Vec<BufferId> {
        let sizes = match storage {
            Storage::Linear(linear) => vec![linear.bytes(size); storage.buffers().len()],
            Storage::Rgb(layout) => layout.planes().iter().map(|plane| plane.bytes()).collect(),
            Storage::Default(_) => Vec::new(),
        };
        sizes
            .into_iter()
            .map(|bytes| self.allocate_bytes(label, bytes))
            .collect()
    }

    fn allocate_bytes(&mut self, label: &str, bytes: usize) -> BufferId {
        let mut busy = self.held.clone();
        busy.extend(self.live().flat_map(|datum| &self.data[datum].buffers));
        busy.extend(
            self.data
                .iter()
                .filter_map(|datum| datum.home.as_ref())
                .flat_map(|(_, home)| home),
        );
        let is_free = |&id: &BufferId| {
            self.plan.buffers[id].owned
                && self.plan.buffers[id].bytes == bytes
                && !busy.contains(&id)
        };
        let free = (0..self.plan.buffers.len()).find(is_free);
        let buffer = free.unwrap_or_else(|| self.add_buffer(label, bytes, Contents::Nothing, true));
        self.held.insert(buffer);
        buffer
    }

    pub fn is_owned(&self, datum: DatumId) -> bool {
        self.data[datum]
            .buffers
            .iter()
            .all(|&buffer| self.plan.buffers[buffer].owned)
    }

    pub fn mark_used(&mut self, datum: DatumId) {
        if let Some(input) = self.data[datum].input {
            self.inputs[input].used = true;
        }
    }

    fn refuse_unused_inputs(&self) -> Result<()> {
        let Some(unused) = self.inputs.iter().position(|input| !input.used) else {
            return Ok(());
        };
        let holds = self.describe_data(|datum| datum.input == Some(unused));
        let holds = match holds.is_empty() {
            true => holds,
            false => format!(", which holds:{holds}"),
        };
        Err(Error::usage(format!(
            "nothing uses {}{holds}\nLeave it out, or give it to a binding with `-i NAME=FILE`.",
            self.inputs[unused].label
        )))
    }

    /// A line for each live datum that `wanted` picks.
    pub fn describe_data(&self, wanted: impl Fn(&Datum) -> bool) -> String {
        let mut seen = HashSet::new();
        let listed = self
            .live()
            .filter(|&datum| seen.insert(datum) && wanted(&self.data[datum]));
        let line = |id: DatumId| {
            let datum = &self.data[id];
            let name = if self.named.contains(&id) {
                datum.name.escape_debug().to_string()
            } else {
                "(unnamed)".to_owned()
            };
            format!("\n  {name}: {}", datum.describe())
        };
        listed.map(line).collect()
    }
}
