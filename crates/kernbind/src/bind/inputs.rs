//! Turns a run's inputs into named and unnamed data.

use kernbind_data::{Array, Class, Document, Field, Format, Values};
use kernbind_lang::{Binding, Encoding, Kind, Linear, Search, Storage, Target, Tuple};
use kernbind_plan::{BufferId, Contents, List};
use kernbind_types::{FrameLayout, Scalar};

use super::Binder;
use super::scope::Piped;
use super::value::{Value, ValueId};
use super::{Input, InputKind};
use crate::data::{Data, Resident};
use crate::error::{Error, Result, suggestion};
use crate::pipeline::Pipeline;

/// Where the values came from.
#[derive(Default)]
pub(super) struct Sources {
    pub inputs: Vec<InputUse>,
    pub containers: Vec<Container>,
    /// The leading video's planes. Nothing else wants its frame, so steps may write it where it lies.
    pub borrowed: Vec<BufferId>,
}

/// A file of named parts: a mesh, a `.geo`, an archive of arrays or a layered picture.
pub(super) struct Container {
    /// Its numeric fields are descriptors.
    pub document: Document,
    pub input: usize,
    /// The name that it was given, if bindings have that for their `port=`.
    pub port: Option<String>,
    /// Its points as they were read, which say how to cut its faces into triangles.
    pub positions: Option<Array>,
}

pub(super) struct InputUse {
    pub label: String,
    pub used: bool,
    /// Whether it is supplied for each run of the plan.
    pub varies: bool,
}

/// Whether planning needs the numbers of `input`, and not only its shape: for a ramp or worksets, to narrow them, to cut
/// polygons into triangles, or to find a size.
pub(crate) fn reads_numbers(pipeline: &Pipeline, input: &Data, target: Target) -> bool {
    let holds =
        |name: &str| input.name.as_deref() == Some(name) || input.names().any(|own| own == name);
    let mut bindings = pipeline.bindings();
    let is_double = |number| {
        input
            .layout(number)
            .is_ok_and(|(scalar, _)| scalar == Scalar::F64)
    };
    let has_polygons = (input.document.topology.iter()).any(|own| own.vertices() > 3 * own.prims());
    bindings.any(|own| {
        own.kind == Kind::Ramp && holds(&own.data)
            || own.value_type.tuple == Tuple::List && holds(&format!("{}_offsets", own.data))
            || own.search == Some(Search::Faces) && has_polygons
    }) || pipeline.calls().any(|call| call.kernel.parsed.reshapes())
        || pipeline.has_shaders()
            && input
                .document
                .fields
                .iter()
                .any(kernbind_data::resource::is_texture_file)
        || input
            .document
            .fields
            .iter()
            .any(|field| field.sparse.is_some())
            && pipeline.bindings().any(|own| own.kind == Kind::Volume)
        || pipeline
            .settings
            .worksets
            .iter()
            .flatten()
            .any(|name| holds(name))
        || !target.fp64 && (0..input.residents.len()).any(is_double)
}

impl Binder<'_> {
    pub(super) fn add_input(&mut self, Input { name, label, kind }: Input) -> Result<()> {
        let varies = !matches!(kind, InputKind::Fixed(_));
        self.sources.inputs.push(InputUse {
            label,
            used: false,
            varies,
        });
        self.graph.interface.inputs.push(Vec::new());
        match kind {
            InputKind::Fixed(data) => self.add_data(name, data, false),
            InputKind::Varying(data) => self.add_data(name, data, true),
            InputKind::Frames(layout) => self.add_frames(name, layout),
        }
    }

    fn add_frames(&mut self, name: Option<String>, layout: FrameLayout) -> Result<()> {
        let [width, height] = layout.format.upright_size();
        let mut value = Value::unnamed([width, height, 1], Storage::Rgb(layout))?;
        let mut earlier = self.graph.buffers.iter();
        let leads = earlier.all(|buffer| !matches!(buffer.contents, Contents::Supplied));
        let planes = layout.planes().into_iter();
        value.buffers = planes
            .map(|plane| {
                self.graph
                    .add_buffer("frame", plane.bytes(), Contents::Supplied, false)
            })
            .collect();
        value.video = Some(layout);
        if leads {
            self.sources.borrowed = value.buffers.clone();
        }
        let value = self.adopt(value);
        self.offer(value, name)
    }

    fn add_data(&mut self, mut name: Option<String>, mut data: Data, varies: bool) -> Result<()> {
        let input = self.sources.inputs.len() - 1;
        let is_single = data.document.unnamed().is_some();
        let is_port = |name: &mut String| {
            (self.survey.ports.contains(&Some(name)) || self.survey.vdb_ports.contains(&&**name))
                && data.names().all(|own| own != name)
        };
        let port = name.take_if(|name| !is_single && is_port(name));
        let chosen = match &name {
            _ if is_single => Some(data.sole()?),
            Some(name) => Some(data.document.fields.iter().position(|field| field.name == *name).map_or_else(
                || data.sole().map_err(|_| Error::usage(format!(
                    "{} holds nothing called `{name}`; {}. To use all that it holds, give it no name.",
                    self.sources.inputs[input].label,
                    suggestion(name, data.names())
                ))),
                Ok,
            )?),
            None => None,
        };
        // The picture of a layered EXR flows down the pipe, and rejoins its layers when it is saved.
        let is_layered = data.document.format == Some(Format::Exr)
            && data.document.fields.len() > 1
            && name.is_none()
            && self.scope.pipe.is_empty();
        let container = (chosen.is_none() || is_layered).then_some(self.sources.containers.len());
        let positions = data
            .document
            .field(Class::Point, "P")
            .and_then(Field::array);
        let positions = positions
            .filter(|own| !own.is_empty() && self.survey.searches_faces)
            .cloned();
        for number in data.document.numeric_fields(name.as_deref()) {
            let slot = &mut data.document.fields[number];
            let template = slot.descriptor()?;
            let field = std::mem::replace(slot, template);
            let mut value = self.value_of(field, data.residents[number].take(), varies)?;
            value.container = container.filter(|_| chosen != Some(number));
            let value = self.adopt(value);
            match chosen == Some(number) {
                true => self.offer(value, name.clone())?,
                false => self.scope.named.push(value),
            }
        }
        if container.is_some() {
            self.sources.containers.push(Container {
                document: data.document,
                input,
                port,
                positions,
            });
        }
        Ok(())
    }

    /// Records that `value` comes from the latest input.
    fn adopt(&mut self, mut value: Value) -> ValueId {
        let input = self.sources.inputs.len() - 1;
        value.input = Some(input);
        self.graph.interface.inputs[input].extend(&value.buffers);
        self.add_value(value)
    }

    /// Puts `value` under `name`, before any part of a mesh of that name, or else into the pipe.
    fn offer(&mut self, value: ValueId, name: Option<String>) -> Result<()> {
        let Some(name) = name else {
            self.scope.pipe.push(Piped::new(value));
            return Ok(());
        };
        if name != "valid" && (self.called(&name)).any(|id| self.values[id].container.is_none()) {
            return Err(Error::usage(format!(
                "two inputs are called `{name}`; give each its own name"
            )));
        }
        self.values[value].name = name;
        self.scope.named.insert(0, value);
        Ok(())
    }

    /// Data for `field`, whose numbers are its own, or `resident`'s, or supplied for each frame if it `varies`.
    pub(super) fn value_of(
        &mut self,
        mut field: Field,
        resident: Option<Resident>,
        varies: bool,
    ) -> Result<Value> {
        let label = if field.name.is_empty() {
            "input".to_owned()
        } else {
            field.name.clone()
        };
        // The original keeps its precision, for saving if no step changes it.
        let is_exclusive = field.numbers().is_ok_and(|own| own.bytes().is_exclusive());
        let original =
            (resident.is_none() && !varies && field.numbers().is_ok()).then(|| field.clone());
        if field.layout()?.0 == Scalar::F64 && !self.request.target.fp64 && original.is_some() {
            self.note(format!(
                "the device has no double precision, so it gets `{label}` as float32"
            ));
            field = field.filled(field.numbers()?.convert(Scalar::F32)?);
        }
        let (scalar, shape) = match &resident {
            Some(resident) => (resident.scalar, resident.shape.clone()),
            None => field
                .layout()
                .map(|(scalar, shape)| (scalar, shape.to_vec()))?,
        };
        let (rows, row) = (
            shape.first().copied().unwrap_or(1),
            shape.iter().skip(1).product::<usize>(),
        );
        let (size, channels, list) = match (&field.values, field.grid) {
            (Values::List { offsets, .. }, _) => {
                let (label, bytes) = (format!("{label} offsets"), offsets.bytes());
                let contents = Contents::Host(bytes.clone());
                let list = List {
                    offsets: self.graph.add_buffer(&label, bytes.len(), contents, false),
                    entries: rows,
                };
                ([offsets.len().saturating_sub(1), 1, 1], row, Some(list))
            }
            (_, Some(grid)) => (grid.size, grid.channels, None),
            _ => ([rows, 1, 1], row, None),
        };
        let mut linear = Linear::dense(
            scalar,
            channels,
            list.map_or(size, |list| [list.entries, 1, 1]),
        );
        linear.gray_alpha = field.gray_alpha;
        if field.normalized && matches!(scalar, Scalar::U8 | Scalar::U16) {
            linear.encoding = Encoding::Normalized {
                peak: (1 << (8 * scalar.size())) - 1,
                shift: 0,
            };
        }
        let (contents, owned) = match resident {
            _ if varies => (Contents::Supplied, false),
            Some(resident) => (Contents::Device(resident.buffer), false),
            None if let Values::Lazy(lazy) = &field.values => {
                (Contents::Stored(lazy.clone()), true)
            }
            // A CPU works on the host's own bytes, which someone else may still be looking at.
            None => (
                Contents::Host(field.numbers()?.bytes().clone()),
                !self.request.repeats && (is_exclusive || !self.request.target.cpu),
            ),
        };
        let mut value = Value::new(field.descriptor()?, size, Storage::Linear(linear));
        let bytes = rows * row * scalar.size();
        value.buffers = vec![self.graph.add_buffer(&label, bytes, contents, owned)];
        value.open = field.class == Class::Grid && field.grid.is_none() && field.sparse.is_none();
        value.shape = Some(shape);
        (value.list, value.original) = (list, original);
        Ok(value)
    }

    pub(super) fn mark_used(&mut self, value: ValueId) {
        if let Some(input) = self.values[value].input {
            self.sources.inputs[input].used = true;
        }
    }

    pub(super) fn refuse_unused_inputs(&self) -> Result<()> {
        let Some(unused) = self.sources.inputs.iter().position(|input| !input.used) else {
            return Ok(());
        };
        let holds = self.describe_data(|value| value.input == Some(unused));
        let holds = match holds.is_empty() {
            true => holds,
            false => format!(", which holds:{holds}"),
        };
        let ports = match Vec::from_iter(self.survey.ports.iter().flatten().copied()) {
            ports if ports.is_empty() => String::new(),
            ports => format!(" The ports are {}.", kernbind_lang::listing(ports)),
        };
        Err(Error::usage(format!(
            "nothing uses {}{holds}\nLeave it out, or give it to a binding with `-i NAME=FILE`.{ports}",
            self.sources.inputs[unused].label
        )))
    }

    pub(super) fn is_geometry(&self, container: usize) -> bool {
        let document = &self.sources.containers[container].document;
        document.topology.is_some() || document.format.is_some_and(Format::is_geometry)
    }

    /// The containers that are geometries.
    pub(super) fn geometries(&self) -> impl Iterator<Item = usize> {
        (0..self.sources.containers.len()).filter(|&own| self.is_geometry(own))
    }

    /// The containers that were read from files of `format`.
    pub(super) fn files_of(&self, format: Format) -> impl Iterator<Item = usize> {
        let containers = &self.sources.containers;
        (0..containers.len()).filter(move |&own| containers[own].document.format == Some(format))
    }

    /// Makes the array `id` a list if `binding` wants one, and its file has the `NAME_offsets` that a list is saved with.
    pub(super) fn join_list(&mut self, binding: &Binding, id: ValueId) -> Result<()> {
        let value = &self.values[id];
        let is_ours = |&other: &ValueId| {
            self.values[other].container == value.container && self.values[other].original.is_some()
        };
        let offsets = self
            .called(&format!("{}_offsets", value.name))
            .find(is_ours);
        let (Tuple::List, true, Some(items), Some(offsets)) = (
            binding.value_type.tuple,
            value.open,
            &value.original,
            offsets,
        ) else {
            return Ok(());
        };
        let starts = self.values[offsets]
            .original
            .as_ref()
            .unwrap_or(items)
            .numbers()?
            .convert(Scalar::I32)?;
        let mut field = items.clone();
        field.values = Values::List {
            offsets: starts,
            items: items.numbers()?.clone(),
        };
        field
            .values
            .check()
            .map_err(|error| Error::binding(format!("`{}_offsets`: {error}", field.name)))?;
        let (input, container) = (value.input, value.container);
        self.values[id] = Value {
            input,
            container,
            open: false,
            ..self.value_of(field, None, false)?
        };
        self.values[id].class = match binding.kind {
            Kind::Attribute(Some(class)) => super::value::data_class(class),
            _ => Class::Point,
        };
        // Saving the list writes them anew.
        self.scope.named.retain(|&other| other != offsets);
        let name = self.values[offsets].name.clone();
        container.into_iter().for_each(|own| {
            self.sources.containers[own]
                .document
                .fields
                .retain(|field| field.name != name)
        });
        Ok(())
    }

    /// Works out the topology list called `name` for a mesh, if it is one.
    pub(super) fn add_topology(&mut self, container: usize, name: &str) -> Result<Option<ValueId>> {
        let Container {
            document, input, ..
        } = &self.sources.containers[container];
        let Some(topology) = &document.topology else {
            return Ok(None);
        };
        let (field, input) = (topology.field(name)?, *input);
        let mut value = self.value_of(field, None, false)?;
        value.name = name.to_owned();
        (value.container, value.input) = (Some(container), Some(input));
        let value = self.add_value(value);
        self.scope.named.push(value);
        Ok(Some(value))
    }
}
