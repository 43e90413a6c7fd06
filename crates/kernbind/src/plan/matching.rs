//! Finds the data for each binding of a step: and checks that it fits.

use std::sync::Arc;

use kernbind_data::{Class, Topology};
use kernbind_lang::{Binding, Diagnostic, Kernel, Kind, Notation, Storage, Tuple};

use super::datum::{Datum, DatumId, data_class};
use super::planner::Planner;
use crate::error::{Error, Result};
use crate::pipeline::Call;

/// A step while it is being planned.
pub(super) struct Matched<'a> {
    pub name: &'a str,
    pub call: &'a Call,
    /// As it is for the data that has been found so far.
    pub kernel: &'a Arc<Kernel>,
    /// For each binding, its data.
    pub data: Vec<Option<DatumId>>,
    /// The frames that were taken apart for it, each with its planes.
    pub frames: Vec<(DatumId, Vec<DatumId>)>,
    /// Which iteration counter is its own.
    pub counter: usize,
}

impl Matched<'_> {
    /// The bindings that have data, with their numbers and that data.
    pub fn present(&self) -> impl Iterator<Item = (usize, &Binding, DatumId)> {
        let bindings = self.kernel.bindings.iter().enumerate();
        bindings.filter_map(|(number, binding)| Some((number, binding, self.data[number]?)))
    }

    /// An error that shows the line where binding `number` is declared.
    pub fn refuse(
        &self,
        number: usize,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Error {
        Error::binding(
            self.kernel
                .explain(&Diagnostic::at(self.kernel.bindings[number].span, message).help(help)),
        )
    }
}

impl Planner<'_> {
    /// Matches the bindings of `call`. Those in `preset` get that data, whatever else there is.
    pub(super) fn match_bindings<'a>(
        &mut self,
        name: &'a str,
        call: &'a Call,
        preset: &[(&str, DatumId)],
    ) -> Result<Matched<'a>> {
        let kernel = &call.kernel.parsed;
        let known = self.steps.iter().position(|step| step == name);
        let counter = known.unwrap_or(self.steps.len());
        if known.is_none() {
            self.steps.push(name.to_owned());
        }
        let mut step = Matched {
            name,
            call,
            kernel,
            data: vec![None; kernel.bindings.len()],
            frames: Vec::new(),
            counter,
        };
        for (number, binding) in kernel.bindings.iter().enumerate() {
            let given = call.parameters.get(&binding.name);
            step.data[number] = match (binding.kind, given) {
                _ if preset.iter().any(|(name, _)| *name == binding.name) => preset
                    .iter()
                    .find(|(name, _)| *name == binding.name)
                    .map(|&(_, datum)| datum),
                (Kind::Parm, _) => None,
                (Kind::Ramp, _) => Some(self.ramp(binding, given)?),
                // A value that steps go on to change is given only once.
                (_, Some(text))
                    if known.is_none() && !(binding.written && self.was_written(binding)) =>
                {
                    let datum = self.detail(binding, text)?;
                    self.name_datum(datum);
                    if !binding.written {
                        // A later round reads it again, though another may have its name meanwhile.
                        self.plan.buffers[self.data[datum].buffers[0]].owned = false;
                        self.given.insert([counter, number], datum);
                    }
                    Some(datum)
                }
                _ if self.given.contains_key(&[counter, number]) && !self.was_written(binding) => {
                    let datum = self.given[&[counter, number]];
                    self.name_datum(datum);
                    Some(datum)
                }
                _ => self.find_named(binding, kernel.notation)?,
            };
        }
        self.match_planes(&mut step)?;
        self.match_pipe(&mut step);
        self.copy_piped_state(&mut step)?;
        for number in 0..kernel.bindings.len() {
            if let Some(datum) =
                step.data[number].filter(|_| kernel.bindings[number].kind != Kind::Ramp)
            {
                self.mark_used(datum);
                self.held.extend(&self.data[datum].buffers);
                self.interpret(&step, number, datum)?;
            }
        }
        Ok(step)
    }

    fn was_written(&self, binding: &Binding) -> bool {
        self.named
            .iter()
            .any(|&datum| self.data[datum].name == binding.data && self.data[datum].written)
    }

    /// Puts `datum` under its name, in place of any data of that name and class.
    pub(super) fn name_datum(&mut self, datum: DatumId) {
        let new = &self.data[datum];
        let is_replaced = |&other: &DatumId| {
            let old = &self.data[other];
            old.name == new.name
                && old.class == new.class
                && (old.container == new.container || new.container.is_none())
        };
        match self.named.iter().position(is_replaced) {
            Some(position) => self.named[position] = datum,
            None => self.named.push(datum),
        }
    }

    fn find_named(&mut self, binding: &Binding, notation: Notation) -> Result<Option<DatumId>> {
        let geometry = self.geometry(binding.input);
        let in_reach = |planner: &Self, id: DatumId| {
            let container = planner.data[id].container;
            container.is_none_or(|own| Some(own) == geometry || !planner.is_geometry(own))
        };
        // A volume belongs to no mesh's points, so one that must be read may be in any file.
        let may_roam =
            binding.kind.is_grid() && binding.input == 0 && !binding.optional && !binding.written;
        let find = |planner: &Self, name: &str| {
            let candidates = planner.named.iter().copied().filter(|&id| {
                let datum = &planner.data[id];
                datum.name == name && (may_roam || in_reach(planner, id)) && datum.suits(binding)
            });
            // A signature names no class, and points are the usual one.
            candidates.min_by_key(|&id| {
                let is_unusual = binding.kind == Kind::Attribute(None)
                    && planner.data[id].class != Class::Point
                    && planner.data[id].container.is_some();
                (!in_reach(planner, id), is_unusual)
            })
        };
        // A total that is not read starts afresh in each step.
        if binding.kind.is_detail() && binding.written && !binding.read && !binding.persist {
            return Ok(None);
        }
        if let Some(datum) = find(self, &binding.data) {
            return Ok(Some(datum));
        }
        let topology = match binding.data.as_str() {
            name if name.starts_with("topo:") => name.replace("neighbors", "neighbours"),
            _ if notation != Notation::Explicit => return Ok(None),
            "npts" | "neighbors" if binding.value_type.tuple == Tuple::List => {
                "topo:neighbours".to_owned()
            }
            name if Topology::LISTS.iter().any(|(list, _)| *list == name) => format!("topo:{name}"),
            _ => return Ok(None),
        };
        let known = self
            .named
            .iter()
            .copied()
            .find(|&id| self.data[id].name == topology && self.data[id].container == geometry);
        match (known, geometry) {
            (None, Some(container)) => self.add_topology(container, &topology),
            _ => Ok(known),
        }
    }

    /// Gives bindings that name the same data the same data.
    pub(super) fn share_between_names(&self, step: &mut Matched) {
        for (number, binding) in step.kernel.bindings.iter().enumerate() {
            let same = |&(_, other, datum): &(usize, &Binding, DatumId)| {
                other.data == binding.data
                    && other.input == binding.input
                    && self.data[datum].suits(binding)
            };
            let shared = step.present().find(same).map(|(_, _, datum)| datum);
            step.data[number] = step.data[number].or(shared);
        }
    }

    /// Gives an array its meaning, and checks that the data has the shape that binding `number` wants.
    fn interpret(&mut self, step: &Matched, number: usize, id: DatumId) -> Result<()> {
        let binding = &step.kernel.bindings[number];
        let class = match (binding.kind, self.data[id].class) {
            (Kind::Attribute(Some(class)), _) => data_class(class),
            (Kind::Attribute(None), Class::Grid) => Class::Point,
            (Kind::Attribute(None), class) => class,
            _ => Class::Grid,
        };
        let is_topology = self.data[id].name.starts_with("topo:");
        if self.data[id].open || (self.data[id].class != class && !is_topology) {
            if step
                .present()
                .any(|(other, _, datum)| other < number && datum == id)
            {
                return Err(step.refuse(
                    number,
                    "another binding sees this array as another kind",
                    "bind both as the same kind",
                ));
            }
            self.convert_in_place(id, Storage::Linear(self.data[id].dense()))?;
            let help = "an array is `[H, W]` or `[H, W, C]` as a layer, `[Z, Y, X]` or `[Z, Y, X, C]` as a volume, and `[N, K]` as points";
            self.data[id]
                .reinterpret(binding, class)
                .map_err(|message| step.refuse(number, message, help))?;
        }
        let datum = &self.data[id];
        let (tuple, channels) = (binding.value_type.tuple, datum.channels());
        let help = match binding.kind {
            _ if datum.class != class => format!("bind it as `{}`", datum.class),
            Kind::Layer if datum.size[2] > 1 || channels > 4 => {
                "a layer is flat, with at most 4 channels; bind it as a `volume`".to_owned()
            }
            _ if datum.list.is_some() && channels != 1 => {
                "a kernel reads lists of single numbers only".to_owned()
            }
            _ if datum.list.is_some() != (tuple == Tuple::List) => {
                format!(
                    "{} `[]` after the type",
                    if datum.list.is_some() {
                        "put"
                    } else {
                        "leave out the"
                    }
                )
            }
            Kind::Attribute(_) | Kind::Volume if matches!(tuple, Tuple::Of(size) if size != channels) =>
            {
                let is_picture = binding.kind == Kind::Volume
                    && channels <= 4
                    && datum.size[2] == 1
                    && datum.template.grid.is_some();
                if is_picture || datum.video.is_some() || binding.is_scratch() {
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
            _ if binding.size.is_some_and(|size| size != datum.count()) => {
                format!("make it `size={}`", datum.count())
            }
            _ => return Ok(()),
        };
        Err(step.refuse(
            number,
            format!(
                "`{}` does not fit its data, which is {}",
                binding.name,
                datum.describe()
            ),
            help,
        ))
    }

    /// The error for a required binding that nothing fills.
    pub(super) fn missing(&self, step: &Matched, number: usize) -> Error {
        let binding = &step.kernel.bindings[number];
        let names = self
            .named
            .iter()
            .map(|&datum| self.data[datum].name.as_str())
            .filter(|name| *name != binding.data);
        let nearest = kernbind_types::text::nearest(&binding.data, names);
        let elsewhere = (0..self.containers.len()).find(|&input| {
            let holds = |datum: &Datum| {
                datum.name == binding.data
                    && datum.suits(binding)
                    && datum.container.is_some()
                    && datum.container == self.geometry(input)
            };
            self.named.iter().any(|&datum| holds(&self.data[datum]))
        });
        let namesake = self
            .named
            .iter()
            .map(|&datum| &self.data[datum])
            .find(|datum| datum.name == binding.data && !datum.suits(binding));
        let advice = match nearest {
            _ if elsewhere.is_some() => format!(
                "it is in another geometry file; add `input={}` to the binding",
                elsewhere.unwrap_or_default()
            ),
            _ if namesake.is_some() => format!(
                "the input's `{}` is of another kind; `kernbind info FILE` prints the line that binds it",
                binding.data
            ),
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None if binding.input > 0 && self.geometry(binding.input).is_none() => {
                format!(
                    "it asks for geometry file number {} (from 0); add that file with `-i`",
                    binding.input
                )
            }
            None if binding.data.starts_with("topo:") => {
                "topology comes from a mesh; give one with `-i`".to_owned()
            }
            None if binding.kind.is_detail() => format!("give it with `-p {}=VALUE`", binding.name),
            None => format!("give it with `-i {}=FILE`", binding.data),
        };
        let holds = match self.describe_data(|datum| !datum.name.starts_with("__")) {
            holds if holds.is_empty() => "there is no input".to_owned(),
            holds => format!("the input holds:{holds}"),
        };
        step.refuse(
            number,
            format!(
                "{} needs the {} `{}`, and there is none",
                step.name, binding.kind, binding.data
            ),
            format!("{advice}\n{holds}"),
        )
    }
}
