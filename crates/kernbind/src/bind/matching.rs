//! Finds the data for each binding of a step, and checks that it fits.

use std::collections::BTreeMap;
use std::sync::Arc;

use kernbind_data::{Class, Topology};
use kernbind_lang::{Binding, Kernel, Kind, Notation, Storage, Tuple};

use super::Binder;
use super::facts::video_facts;
use super::step::Invocation;
use super::value::{ValueId, data_class};
use crate::error::{Error, Result};
use crate::pipeline::Call;

/// A step while it is being bound.
pub(super) struct Matched<'a> {
    pub name: &'a str,
    pub call: &'a Call,
    /// As it is for the data that has been found so far.
    pub kernel: &'a Arc<Kernel>,
    /// For each binding, its data.
    pub data: Vec<Option<ValueId>>,
    /// The frames that were taken apart for it, each with its planes.
    pub frames: Vec<(ValueId, Vec<ValueId>)>,
    /// The size of the picture that it creates, whatever else is asked.
    pub size: Option<[usize; 2]>,
    /// What its videos say for the parms that ask about them.
    pub facts: BTreeMap<String, String>,
    /// Which iteration counter is its own.
    pub counter: usize,
    /// The start and length of each workset, if it runs over them.
    pub worksets: Vec<[usize; 2]>,
}

impl Matched<'_> {
    /// The bindings that have data, with their numbers and that data.
    pub fn present(&self) -> impl Iterator<Item = (usize, &Binding, ValueId)> {
        let bindings = self.kernel.bindings.iter().enumerate();
        bindings.filter_map(|(number, binding)| Some((number, binding, self.data[number]?)))
    }

    /// Whether it may change `value`.
    pub fn writes(&self, value: ValueId) -> bool {
        let mut names = self.present().filter(|&(_, _, other)| other == value);
        names.any(|(number, binding, _)| binding.written || self.kernel.usage(number).writes())
    }

    /// The frame that `value` is a plane of, or else itself.
    pub fn whole(&self, value: ValueId) -> ValueId {
        let frame = self
            .frames
            .iter()
            .find(|(_, planes)| planes.contains(&value));
        frame.map_or(value, |(frame, _)| *frame)
    }

    /// An error that shows the line where binding `number` is declared.
    pub fn refuse(
        &self,
        number: usize,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Error {
        Error::binding(self.kernel.refuse(number, message, help))
    }
}

impl Binder<'_> {
    pub(super) fn match_bindings<'a>(&mut self, invocation: Invocation<'a>) -> Result<Matched<'a>> {
        let Invocation {
            name, call, preset, ..
        } = invocation;
        let (kernel, next) = (&call.kernel.parsed, self.counters.len());
        let key = (name.to_owned(), invocation.plane);
        let counter = *self.counters.entry(key).or_insert(next);
        let mut step = Matched {
            name,
            call,
            kernel,
            data: vec![None; kernel.bindings.len()],
            frames: Vec::new(),
            facts: BTreeMap::new(),
            size: invocation.size,
            counter,
            worksets: Vec::new(),
        };
        for (number, binding) in kernel.bindings.iter().enumerate() {
            let given = call.parameters.get(&binding.name);
            let preset = preset.iter().find(|(name, _)| *name == binding.data);
            step.data[number] = match (binding.kind, given) {
                (Kind::Parm, _) => None,
                _ if let Some(&(_, value)) = preset => Some(value),
                (Kind::Ramp, _) => Some(self.ramp(binding, given)?),
                // A value that steps go on to change is given only once.
                (_, Some(text))
                    if counter == next && !(binding.written && self.was_written(binding)) =>
                {
                    let value = self.detail(binding, text)?;
                    self.name_value(value);
                    if !binding.written {
                        // A later round reads it again, though another may have its name meanwhile.
                        self.graph.buffers[self.values[value].buffers[0]].owned = false;
                        self.given.insert([counter, number], value);
                    }
                    Some(value)
                }
                _ if self.given.contains_key(&[counter, number]) && !self.was_written(binding) => {
                    let value = self.given[&[counter, number]];
                    self.name_value(value);
                    Some(value)
                }
                _ if binding.shape.parts().next().is_some() && !binding.persist => None,
                (Kind::Vdb, _) => self.find_vdb(binding),
                _ if binding.part_of.is_some() => None,
                _ => self.find_named(binding, kernel.notation)?,
            };
        }
        self.match_planes(&mut step)?;
        self.match_pipe(&mut step);
        self.match_sole_vdbs(&mut step);
        self.copy_piped_state(&mut step);
        for number in 0..kernel.bindings.len() {
            if let Some(value) =
                step.data[number].filter(|_| kernel.bindings[number].kind != Kind::Ramp)
            {
                self.mark_used(value);
                self.join_list(&kernel.bindings[number], value)?;
                let value = self.densified(&step, number, value)?;
                step.data[number] = Some(value);
                self.interpret(&step, number, value)?;
            }
        }
        step.facts = video_facts(call, |owner| {
            Some(self.values[step.whole(step.data[owner]?)].video?.format)
        });
        for (parm, owner, _) in call.facts().filter(|fact| fact.2 == "clockwise") {
            let mesh = step.data[owner].and_then(|id| {
                self.sources.containers[self.values[id].container?]
                    .document
                    .topology
                    .as_ref()
            });
            step.facts
                .extend(mesh.map(|mesh| (parm.name.clone(), u8::from(mesh.clockwise).to_string())));
        }
        self.answer_of_files(&mut step);
        Ok(step)
    }

    fn was_written(&self, binding: &Binding) -> bool {
        self.called(&binding.data).any(|id| self.values[id].written)
    }

    /// Puts `value` under its name, in place of any data of that name and class.
    pub(super) fn name_value(&mut self, value: ValueId) {
        let new = &self.values[value];
        let is_replaced = |&other: &ValueId| {
            let old = &self.values[other];
            old.name == new.name
                && old.class == new.class
                && (old.container == new.container || new.container.is_none())
        };
        match self.scope.named.iter().position(is_replaced) {
            Some(position) => self.scope.named[position] = value,
            None => self.scope.named.push(value),
        }
    }

    fn find_named(&mut self, binding: &Binding, notation: Notation) -> Result<Option<ValueId>> {
        let geometry = self.claim_geometry(binding);
        let in_reach = |binder: &Self, id: ValueId| {
            let container = binder.values[id].container;
            container.is_none_or(|own| Some(own) == geometry || !binder.is_geometry(own))
        };
        // A volume belongs to no mesh's points, so one that must be read may be in any file.
        let may_roam =
            binding.kind.is_grid() && binding.input == 0 && !binding.optional && !binding.written;
        let find = |binder: &Self, name: &str| {
            let candidates = binder.called(name).filter(|&id| {
                (may_roam || in_reach(binder, id)) && binder.values[id].suits(binding)
            });
            // A signature names no class, and points are the usual one.
            candidates.min_by_key(|&id| {
                let is_unusual = binding.kind == Kind::Attribute(None)
                    && binder.values[id].class != Class::Point
                    && binder.values[id].container.is_some();
                (!in_reach(binder, id), is_unusual)
            })
        };
        // A total that is not read starts afresh in each step.
        if binding.kind.is_detail() && binding.written && !binding.read && !binding.persist {
            return Ok(None);
        }
        if let Some(value) = find(self, &binding.data) {
            return Ok(Some(value));
        }
        let topology = match binding.data.as_str() {
            Binding::REMOVED => return Ok(None),
            name if name.starts_with("topo:") => name.replace("neighbors", "neighbours"),
            _ if notation != Notation::Explicit => return Ok(None),
            "npts" | "neighbors" if binding.value_type.tuple == Tuple::List => {
                "topo:neighbours".to_owned()
            }
            name if Topology::LISTS.iter().any(|(list, _)| *list == name) => format!("topo:{name}"),
            _ => return Ok(None),
        };
        let known = (self.called(&topology)).find(|&id| self.values[id].container == geometry);
        match (known, geometry) {
            (None, Some(container)) => self.add_topology(container, &topology),
            _ => Ok(known),
        }
    }

    /// Gives bindings that name the same data the same data.
    pub(super) fn share_between_names(&self, step: &mut Matched) {
        for (number, binding) in step.kernel.bindings.iter().enumerate() {
            let same = |&(_, other, value): &(usize, &Binding, ValueId)| {
                other.names_the_same_as(binding)
                    && other.shape == binding.shape
                    && self.values[value].suits(binding)
            };
            let shared = step.present().find(same).map(|(_, _, value)| value);
            step.data[number] = step.data[number].or(shared);
        }
    }

    /// Gives an array its meaning, and checks that the data has the shape that binding `number` wants.
    fn interpret(&mut self, step: &Matched, number: usize, id: ValueId) -> Result<()> {
        let binding = &step.kernel.bindings[number];
        let class = match (binding.kind, self.values[id].class) {
            (Kind::Attribute(Some(class)), _) => data_class(class),
            (Kind::Attribute(None), Class::Grid) => Class::Point,
            (Kind::Attribute(None), class) => class,
            _ => Class::Grid,
        };
        let is_topology = self.values[id].name.starts_with("topo:");
        if self.values[id].open || (self.values[id].class != class && !is_topology) {
            if step
                .present()
                .any(|(other, _, value)| other < number && value == id)
            {
                return Err(step.refuse(
                    number,
                    "another binding sees this array as another kind",
                    "bind both as the same kind",
                ));
            }
            self.convert_in_place(id, Storage::Linear(self.values[id].dense()));
            let help = "an array is `[H, W]` or `[H, W, C]` as a layer, `[Z, Y, X]` or `[Z, Y, X, C]` as a volume, and `[N, K]` as points";
            self.values[id]
                .reinterpret(binding, class)
                .map_err(|message| step.refuse(number, message, help))?;
            if let (Kind::Volume, [width @ 3..=4, (16..), (16..)]) =
                (binding.kind, self.values[id].size)
            {
                self.note(format!(
                    "`{}` takes this array for a volume {width} voxels wide. If it is a picture, give it as one, as by `kb.image`, or with the shape [1, H, W, {width}]",
                    binding.name
                ));
            }
        }
        let value = &self.values[id];
        let (tuple, channels) = (binding.value_type.tuple, value.channels());
        let help = match binding.kind {
            _ if value.class != class => format!("bind it as `{}`", value.class),
            Kind::Layer if value.size[2] > 1 || channels > 4 => {
                "a layer is flat, with at most 4 channels; bind it as a `volume`".to_owned()
            }
            _ if value.list.is_some() && channels != 1 => {
                "a kernel reads lists of single numbers only".to_owned()
            }
            _ if value.list.is_some() && tuple != Tuple::List => "put `[]` after the type".into(),
            _ if value.list.is_none() && tuple == Tuple::List => {
                "leave out the `[]` after the type".to_owned()
            }
            // It adapts the channels itself, or says why not.
            _ if step.call.kernel.shader.is_some() => return Ok(()),
            Kind::Attribute(_) | Kind::Volume | Kind::Vdb if matches!(tuple, Tuple::Of(size) if size != channels) =>
            {
                let is_picture = binding.kind == Kind::Volume
                    && channels <= 4
                    && value.size[2] == 1
                    && value.template.grid.is_some();
                if is_picture || value.video.is_some() || binding.is_scratch() {
                    return Ok(());
                }
                let base = binding.value_type.scalar.opencl_name();
                let size = if channels == 1 {
                    String::new()
                } else {
                    channels.to_string()
                };
                format!(
                    "the tuple size is wrong: bind it as `{base}{size}`, or as `{base}?` to take any size"
                )
            }
            _ if binding.size.is_some_and(|size| size != value.count()) => {
                format!("make it `size={}`", value.count())
            }
            _ => return Ok(()),
        };
        Err(step.refuse(
            number,
            format!(
                "`{}` does not fit its data, which is {}",
                binding.name,
                value.describe()
            ),
            help,
        ))
    }
}
