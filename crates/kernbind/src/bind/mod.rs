//! Follows each value through the steps, and makes the graph that the planner starts from.
//!
//! Start at `bind_call`, in `step`; `inputs` comes before it, and `outputs` after.
//! For each step it matches bindings to values (`matching`, `pipe`), makes the missing ones (`create`),
//! finds what the kernel runs over (`domain`), and chooses how each value lies (`layout`). These go together,
//! since a step's code and its results' types depend on how the step before left its data.

mod assets;
mod channels;
mod convert;
mod create;
mod deliver;
mod domain;
mod facts;
mod fetch;
mod frames;
mod group;
mod images;
mod inputs;
mod layout;
mod matching;
mod meaning;
mod missing;
mod narrowing;
mod normals;
mod outputs;
#[cfg(feature = "video")]
mod overlay;
mod packing;
mod parameters;
mod persist;
mod pipe;
mod planes;
mod ports;
mod request;
mod reshape;
mod scale;
mod scope;
mod searches;
mod shader;
mod shape;
mod step;
#[cfg(test)]
mod tests;
mod value;
mod vdb;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use kernbind_data::Sparse;
use kernbind_lang::{Kernel, Search, Stage, Target};
use kernbind_plan::{Graph, Operation, Outlook, Task};

use self::assets::Assets;
pub(crate) use self::fetch::Evaluate;
use self::inputs::Sources;
pub(crate) use self::inputs::reads_numbers;
use self::request::Request;
pub(crate) use self::request::{Delivery, Input, InputKind, Want, outlook, target};
use self::scope::Scope;
use self::step::Invocation;
use self::value::{Value, ValueId};
use crate::error::{Error, Result, suggestion};
use crate::pipeline::{Action, Pipeline, Step};

struct Binder<'a> {
    request: Request<'a>,
    survey: Survey<'a>,
    graph: Graph<Task>,
    values: Vec<Value>,
    scope: Scope,
    sources: Sources,
    /// The iteration counter of each step so far, by its name and the plane that it is on.
    counters: HashMap<(String, usize), usize>,
    /// The details that calls gave values and only read, by counter and binding.
    given: HashMap<[usize; 2], ValueId>,
    /// Whether the work so far differs from frame to frame.
    is_timed: bool,
    /// The step whose removed points wait for the output.
    remover: Option<String>,
    /// Whether a group that repeats is being bound.
    is_in_loop: bool,
    /// Whether `--until` has found a loop to end.
    may_stop: bool,
    /// The geometry that a step with ports last wrote.
    current_geometry: Option<usize>,
    /// The geometries whose points were written after their normals.
    stale_normals: HashSet<usize>,
    /// The index and the origins of each sparse volume so far.
    voxel_tables: Vec<(Arc<Sparse>, [ValueId; 2])>,
    /// What each kernel became for its data, so that equal steps share it.
    specialized: HashMap<(Specialization, Stage), Arc<Kernel>>,
}

/// How much is known of a step's data when its kernel is read for it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Specialization {
    Inputs,
    Whole,
}

/// What a step must know of the others.
struct Survey<'a> {
    is_single_step: bool,
    /// The step whose `#size` gives way to the size that was asked for.
    sized_step: Option<&'a str>,
    /// The steps that may add channels to a picture, since no later one would mind.
    picture_steps: HashSet<&'a str>,
    searches_faces: bool,
    /// Whether any binding has `input=`.
    numbers_inputs: bool,
    /// The data that some step is sure to write.
    written: HashSet<&'a str>,
    /// The data that shaders hand to one another by name.
    shared_by_shaders: HashSet<&'a str>,
    /// The name of each geometry, by its number.
    ports: Vec<Option<&'a str>>,
    /// The ports of `vdb` bindings, in the order that they are first named.
    vdb_ports: Vec<&'a str>,
}

/// The graph of `pipeline` on `inputs`.
pub(crate) fn bind(
    pipeline: &Pipeline,
    inputs: Vec<Input>,
    wants: &[Want],
    target: Target,
    outlook: Outlook,
    evaluate: Evaluate,
) -> Result<Graph<Task>> {
    let request = Request {
        settings: &pipeline.settings,
        assets: &Assets::read(pipeline)?,
        wants,
        target,
        repeats: outlook.repeats,
        has_frames: outlook.has_frames,
        evaluate,
    };
    check(pipeline)?;
    let mut binder = Binder {
        request,
        survey: Survey {
            is_single_step: pipeline.calls().count() == 1,
            sized_step: sized_step(pipeline),
            picture_steps: channels::picture_steps(pipeline),
            searches_faces: pipeline
                .bindings()
                .any(|own| own.search == Some(Search::Faces)),
            numbers_inputs: pipeline.bindings().any(|own| own.input > 0),
            written: (pipeline
                .bindings()
                .filter(|own| own.written && !own.optional))
            .map(|own| &*own.data)
            .collect(),
            shared_by_shaders: shader::shared_names(pipeline),
            ports: ports::ports(pipeline),
            vdb_ports: ports::vdb_ports(pipeline),
        },
        graph: Graph::new(request.target),
        values: Vec::new(),
        scope: Scope::default(),
        sources: Sources::default(),
        counters: HashMap::new(),
        given: HashMap::new(),
        is_timed: false,
        remover: None,
        is_in_loop: false,
        may_stop: false,
        current_geometry: None,
        stale_normals: HashSet::new(),
        voxel_tables: Vec::new(),
        specialized: HashMap::new(),
    };
    for input in inputs {
        binder.add_input(input)?;
    }
    binder.bind_steps(&pipeline.steps, frames::ends_in_frames(request.wants))?;
    binder.unpack_all();
    binder.fit_result_to_size()?;
    binder.return_persistent_data();
    binder.note_stale_normals();
    if let (Some(name), false) = (&pipeline.settings.until, binder.may_stop) {
        binder.note(format!("nothing that writes `{name}` repeats, so `--until` ends nothing; give the most iterations with `-n`"));
    }
    binder.bind_outputs()?;
    binder.refuse_unused_inputs()?;

    let mut graph = binder.graph;
    let live = binder
        .scope
        .live()
        .flat_map(|id| &binder.values[id].buffers);
    let outputs = graph.interface.outputs.iter_mut();
    let saved = outputs.flat_map(|output| output.buffers_mut());
    graph.results = live.copied().chain(saved.map(|&mut id| id)).collect();
    graph.interface.counters = binder.counters.len();
    Ok(graph)
}

/// The last step with a `#size`. Three extents are meant for the last that has three, if any has.
fn sized_step(pipeline: &Pipeline) -> Option<&str> {
    let asked = pipeline.settings.whole_size()?.extents().len();
    let sized = pipeline
        .all_steps()
        .filter_map(|step| Some((step, step.call()?.kernel.parsed.size.as_ref()?.len())));
    let (step, _) = sized.max_by_key(|&(_, extents)| asked == 3 && extents == 3)?;
    Some(&step.name)
}

/// Finds what is wrong with the call, whatever the data.
fn check(pipeline: &Pipeline) -> Result<()> {
    pipeline.settings.validate()?;
    let bindings = || pipeline.bindings();
    if let Some(name) = &pipeline.settings.until {
        let details = || {
            bindings()
                .filter(|own| own.kind.is_detail() && own.written)
                .map(|own| own.data.as_str())
        };
        if details().all(|own| own != name) {
            let hint = suggestion(name, details());
            return Err(Error::usage(format!(
                "no step writes a detail called `{name}`, for `--until`; {hint}"
            )));
        }
    }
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
        _ => parameters::refuse_unset(pipeline),
    }
}

impl Binder<'_> {
    /// `then_frames` says whether the last result of `steps` is next needed as a video frame.
    fn bind_steps(&mut self, steps: &[Step], then_frames: bool) -> Result<()> {
        for (position, step) in steps.iter().enumerate() {
            let next = steps.get(position + 1);
            let then_frames = next.map_or(then_frames, frames::needs_planes);
            match &step.action {
                Action::Kernel(call) => self.bind_step(Invocation {
                    iterations: step.iterations,
                    then_frames,
                    ..Invocation::new(&step.name, call)
                })?,
                Action::Group(inner) => {
                    self.bind_group(&step.name, inner, step.iterations.unwrap_or(1), then_frames)?
                }
            }
        }
        Ok(())
    }

    fn push(&mut self, operation: Operation<Task>) {
        self.graph.operations.push(operation);
    }

    /// The operations that `work` adds, which are left out of the graph.
    fn collect(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Vec<Operation<Task>>> {
        let start = self.graph.operations.len();
        work(self)?;
        Ok(self.graph.operations.split_off(start))
    }

    fn note(&mut self, note: String) {
        self.graph.notes.push(note);
    }

    fn add_value(&mut self, value: Value) -> ValueId {
        self.values.push(value);
        self.values.len() - 1
    }

    /// The named values called `name`, the one that hides the others first.
    fn called(&self, name: &str) -> impl Iterator<Item = ValueId> {
        let named = self.scope.named.iter().copied();
        named.filter(move |&id| self.values[id].name == name)
    }

    /// A line for each live value that `wanted` picks.
    fn describe_data(&self, wanted: impl Fn(&Value) -> bool) -> String {
        let mut seen = HashSet::new();
        let listed = self
            .scope
            .live()
            .filter(|&value| seen.insert(value) && wanted(&self.values[value]));
        let line = |id: ValueId| {
            let value = &self.values[id];
            let name = if self.scope.named.contains(&id) {
                value.name.escape_debug().to_string()
            } else {
                "(unnamed)".to_owned()
            };
            format!("\n  {name}: {}", value.describe())
        };
        listed.map(line).collect()
    }
}
