//! Makes the data that a step writes and its input lacks.

use kernbind_data::{Array, Class, Field, Transform};
use kernbind_lang::{Binding, Kind, MAX_ELEMENTS, Notation, Storage, Tuple};
use kernbind_types::{FrameFormat, Scalar};

use super::Binder;
use super::Want;
use super::matching::Matched;
use super::scope::Piped;
use super::value::{Value, ValueId, data_class};
use crate::error::Result;

/// With 16 bytes each, so many are as much as an array may hold.
const MOST_CELLS: usize = 1 << 36;

impl Binder<'_> {
    /// Gives data to every required binding that has none, starting with `over`, whose data it returns.
    pub(super) fn create_missing(&mut self, step: &mut Matched, over: usize) -> Result<ValueId> {
        let bindings = &step.kernel.bindings;
        let can_start_empty = |binding: &Binding| {
            (binding.written && binding.value_type.tuple != Tuple::List)
                || (binding.kind.is_detail() && binding.default.is_some())
        };
        let is_made = |binding: &Binding| {
            bindings
                .iter()
                .any(|other| other.names_the_same_as(binding) && can_start_empty(other))
        };
        // Among other geometries, a port with none was forgotten.
        let lacks_geometry = |binding: &Binding| {
            binding.read
                && binding.port.is_some()
                && binding.data == "P"
                && self.geometry_of(binding).is_none()
                && self.geometries().next().is_some()
        };
        let is_missing = |&number: &usize| {
            let binding = &bindings[number];
            step.data[number].is_none()
                && binding.kind != Kind::Parm
                && (!binding.optional || number == over)
                && (!is_made(binding) || lacks_geometry(binding))
        };
        if let Some(number) = (0..bindings.len()).find(is_missing) {
            return Err(self.missing(step, number));
        }
        let leader = match step.data[over] {
            Some(value) => value,
            None => self.create(step, over, None)?,
        };
        let kernel = step.kernel;
        let own_size = |number: usize| kernel.usage(number).writes_own.is_some();
        let all = bindings.iter().enumerate();
        for (number, binding) in all.filter(|&(number, _)| number != over) {
            // An earlier step's working space, or output of the same name, may have had another shape.
            let is_stale = |value: &Value| {
                let same_shape = value.size == self.values[leader].size
                    && value.channels() == binding.value_type.tuple_size_or(value.channels());
                (binding.is_scratch() || !binding.read && value.input.is_none() && own_size(number))
                    && binding.written
                    && !binding.kind.is_detail()
                    && value.class == self.values[leader].class
                    && !same_shape
            };
            let lacks_data = step.data[number].map_or(
                !binding.optional
                    || self.request.asks_for(&binding.data)
                        && !self.survey.written.contains(&*binding.data),
                |value| is_stale(&self.values[value]),
            );
            if lacks_data && can_start_empty(binding) {
                self.create(step, number, Some(leader))?;
            }
        }
        Ok(leader)
    }

    fn create(
        &mut self,
        step: &mut Matched,
        number: usize,
        leader: Option<ValueId>,
    ) -> Result<ValueId> {
        let binding = &step.kernel.bindings[number];
        let is_text = |field: &Field| field.name == binding.data && field.layout().is_err();
        if binding.read
            && (self.sources.containers.iter()).any(|own| own.document.fields.iter().any(is_text))
        {
            let message = format!(
                "the input's `{}` holds text, which a kernel cannot read",
                binding.data
            );
            return Err(step.refuse(
                number,
                message,
                "save it as plain numbers, or give the result another name",
            ));
        }
        let size = self.given_size(step, number)?;
        let mut value = match binding.kind {
            Kind::Attribute(_) => self.new_attribute(step, number, leader, size)?,
            Kind::Vdb => self.new_vdb(step, number, leader)?,
            _ => self.new_grid(step, number, leader, size)?,
        };
        self.place(step, number, &mut value)?;
        // A grid of more can still be made in tiles.
        if value.size.iter().any(|&side| side > MAX_ELEMENTS) || product(&value.size) > MOST_CELLS {
            return Err(step.refuse(
                number,
                format!(
                    "`{}` would have more than {MAX_ELEMENTS} elements in a row, or {MOST_CELLS} in all",
                    binding.name
                ),
                "ask for a smaller size",
            ));
        }
        value.name = binding.data.clone();
        value.fill = binding.default_components(value.channels());
        value.written = binding.written;
        if binding.read
            && binding.written
            && !binding.is_scratch()
            && !binding.persist
            && !binding.kind.is_detail()
            && binding.data != Binding::REMOVED
            && !self.sources.inputs.is_empty()
        {
            let unread = self.scope.result.filter(|&result| {
                let is_loose =
                    self.values[result].container.is_none() && self.values[result].input.is_some();
                leader.is_none()
                    && is_loose
                    && self.scope.named.contains(&result)
                    && !step.data.contains(&Some(result))
            });
            let hint = unread.map(|result| {
                format!(
                    "; to pass it `{}` from the step before, give that input without a name",
                    self.values[result].name
                )
            });
            self.note(format!(
                "{}: the input has no {} `{}`, so it is created{}",
                step.name,
                binding.kind,
                binding.data,
                hint.unwrap_or_default()
            ));
        }
        // An unnamed input that only gives its size to a step that reads nothing is used all the same.
        let gives_size = |piped: &&Piped| {
            let input = &self.values[piped.value];
            input.open || input.size[..2] == value.size[..2]
        };
        if let Some(piped) = self.scope.pipe.first().filter(gives_size)
            && binding.kind.is_grid()
            && !binding.read
            && self.asked_size(step).is_none()
            && step.present().all(|(_, other, _)| !other.kind.is_grid())
        {
            self.mark_used(piped.value);
        }
        let is_result = leader.is_none()
            && value.container.is_none()
            && value.class != Class::Detail
            && !binding.is_scratch()
            && !binding.persist;
        let value = self.add_value(value);
        let is_of_new_geometry = size.is_some() && !binding.kind.is_grid() && !binding.is_scratch();
        if binding.written && !is_result && !(is_of_new_geometry && step.kernel.reshapes()) {
            self.name_value(value);
        }
        step.data[number] = Some(value);
        self.share_between_names(step);
        Ok(value)
    }

    /// What `--size` or `#size` says of the data that `step` runs over.
    fn asked_size<'a>(&'a self, step: &'a Matched) -> Option<&'a [usize]> {
        let own = step.kernel.size.as_deref();
        let is_meant = own.is_none() || self.survey.sized_step == Some(step.name);
        let given = self.request.settings.whole_size().filter(|_| is_meant);
        (step.size.as_ref().map(|size| &size[..]))
            .or(given.map(|size| size.extents()))
            .or(own)
    }

    fn new_attribute(
        &self,
        step: &Matched,
        number: usize,
        leader: Option<ValueId>,
        size: Option<[usize; 3]>,
    ) -> Result<Value> {
        let binding = &step.kernel.bindings[number];
        let attributes = || {
            leader
                .into_iter()
                .chain(step.present().map(|(_, _, value)| value))
                .map(|value| &self.values[value])
        };
        let model = attributes().find(|value| !matches!(value.class, Class::Grid | Class::Detail));
        let class = match binding.kind {
            Kind::Attribute(Some(class)) => data_class(class),
            _ => model.map_or(Class::Point, |model| model.class),
        };
        let container = self
            .geometry_of(binding)
            .filter(|_| binding.is_scratch() || size.is_none());
        let of_mesh = self
            .geometry_of(binding)
            .and_then(|container| self.sources.containers[container].document.count(class));
        let of_others = attributes()
            .find(|value| value.class == class)
            .map(|value| value.count());
        let of_settings = self.asked_size(step);
        let count = match class {
            Class::Detail => Some(binding.size.unwrap_or(1)),
            _ => size
                .map(|size| size[0])
                .or(of_settings
                    .filter(|asked| {
                        asked.len() == 1
                            && leader.is_none()
                            && of_mesh.is_none()
                            && step.call.kernel.shader.is_some()
                    })
                    .map(product))
                .or(of_mesh)
                .or(of_others)
                .or(of_settings.map(product)),
        };
        let count = count.ok_or_else(|| self.missing(step, number))?;

        let standard = binding.standard_size();
        let widest = step.kernel.usage(number).widest();
        let alike = model
            .filter(|model| model.list.is_none() && class != Class::Detail)
            .map(|value| value.channels());
        let channels = binding
            .value_type
            .tuple_size_or(standard.or(widest).or(alike).unwrap_or(1));
        let template = Field::new(&binding.data, class, Array::zeroed(Scalar::U8, &[0])?);
        let mut value = Value::new(template, [count, 1, 1], Storage::Default(channels));
        // Totals are not part of a mesh, since most mesh formats have no place for them.
        value.belong_to(
            container.filter(|_| class != Class::Detail),
            binding.is_scratch(),
        );
        Ok(value)
    }

    /// A grid like the one that work runs over. That one takes the size asked for, or its first input's.
    fn new_grid(
        &self,
        step: &Matched,
        number: usize,
        leader: Option<ValueId>,
        size: Option<[usize; 3]>,
    ) -> Result<Value> {
        let binding = &step.kernel.bindings[number];
        let is_grid = |&id: &ValueId| self.values[id].is_dense_grid();
        let own_inputs = || {
            leader
                .into_iter()
                .chain(step.present().map(|(_, _, value)| value))
                .filter(is_grid)
        };

        let model = own_inputs().next().or(self.scope.live().find(is_grid));
        let chosen = size.or(step.size_from_parm(number)?);
        let size = self.new_size(step, number, chosen, leader.filter(is_grid), model)?;
        let source = model.map(|value| &self.values[value]);
        let is_explicit = step.kernel.notation == Notation::Explicit;
        let channels = binding.value_type.tuple_size_or(
            source
                .filter(|_| !is_explicit)
                .map_or(1, |value| value.channels()),
        );
        let template = self.new_template(step, number, source, size)?;
        let mut value = Value::new(template, size, Storage::Default(channels));
        value.video = model.and_then(|value| self.values[step.whole(value)].video);
        // A size that the kernel chose is that of a part, whose pixels and fields are the whole's.
        if let Some(layout) = value.video.as_mut().filter(|_| chosen.is_some()) {
            let size = layout.format.orientation.swap([size[0], size[1]]);
            *layout = layout.holding(FrameFormat {
                size,
                ..layout.format
            });
        }
        value.shape = source
            .filter(|source| source.size == size && source.channels() == channels)
            .and_then(|source| source.shape.clone());
        // Colour that a kernel makes from one number is meant. Grey that it was handed as colour is not.
        let reads_color = step.present().any(|(_, other, value)| {
            Some(value) == model
                && other.kind == Kind::Layer
                && other.value_type.tuple_size_or(4) >= 3
        });
        value.source_channels = source
            .filter(|_| binding.kind == Kind::Layer && channels >= 3 && reads_color)
            .map(|source| source.source_channels.unwrap_or(source.channels()));
        Ok(value)
    }

    /// The size of a new grid, from the first that gives one: the kernel, its `leader`, the user, and other data.
    fn new_size(
        &self,
        step: &Matched,
        number: usize,
        chosen: Option<[usize; 3]>,
        leader: Option<ValueId>,
        model: Option<ValueId>,
    ) -> Result<[usize; 3]> {
        let binding = &step.kernel.bindings[number];
        let size_reference = step
            .present()
            .find(|(_, other, _)| !other.read && !other.written)
            .map(|(_, _, value)| value);
        let own_size = leader.map(|leader| self.values[leader].size);
        let model_size = size_reference
            .or(model)
            .map(|value| self.values[value].size);

        let default = step.kernel.size.as_deref().unwrap_or_default();
        let asked = self.asked_size(step).unwrap_or_default();
        let asked = (!asked.is_empty()).then(|| {
            [0, 1, 2].map(|axis| asked.get(axis).or(default.get(axis)).copied().unwrap_or(1))
        });
        let array_size = || {
            let mut array = self.values[self.scope.pipe.first()?.value].clone();
            let fits =
                array.open && !binding.read && array.reinterpret(binding, Class::Grid).is_ok();
            fits.then_some(array.size)
        };
        let Some(mut size) = chosen
            .or(own_size)
            .or(asked)
            .or(model_size)
            .or_else(array_size)
        else {
            return Err(match binding.read && !self.sources.inputs.is_empty() {
                true => self.missing(step, number),
                false => step.refuse(
                    number,
                    format!("nothing says how large `{}` is", binding.name),
                    "give an input with `-i FILE`, or a size with `--size WxH`",
                ),
            });
        };
        if binding.kind == Kind::Layer {
            size[2] = 1;
        }
        Ok(size)
    }

    /// What a new grid of `size` keeps of its `source`'s place in the world, and of its file.
    fn new_template(
        &self,
        step: &Matched,
        number: usize,
        source: Option<&Value>,
        size: [usize; 3],
    ) -> Result<Field> {
        let binding = &step.kernel.bindings[number];
        let mut template = match source {
            Some(source) => source.template.clone().renamed(&binding.data),
            None => Field::new(&binding.data, Class::Grid, Array::zeroed(Scalar::U8, &[0])?),
        };
        if let Some(source) = source {
            let corner = step.corner_from_parm(number, source.size, size);
            let place = |whole: Transform| {
                corner.map_or(whole.resized(source.size, size), |corner| {
                    Transform::new(whole.axes(), whole.apply(corner))
                })
            };
            template.transform = template.transform.map(place);
            if let Some(own) = template
                .source
                .as_mut()
                .filter(|_| corner.is_some() && size == source.size)
            {
                own.forget_mask();
            }
        }
        template.class = Class::Grid;
        // A new layer is saved in its model's type, but floats made from an integer array stay floats, and the reverse.
        let is_picture =
            |want: &Want| matches!(want, Want::File { format, .. } if format.is_picture());
        if template.grid.is_none() && !self.request.wants.iter().any(is_picture) {
            template.source.take_if(|source| {
                source.scalar.is_float() != binding.value_type.scalar.is_float()
                    && source.scalar.size() >= 4
            });
        }
        // Only a `?` type says that it is the same kind of data.
        if let Some(source) = template
            .source
            .as_mut()
            .filter(|_| binding.value_type.tuple != Tuple::Any)
        {
            source.meaning.derive();
        }
        template.gray_alpha &= binding.value_type.tuple == Tuple::Any;
        Ok(template)
    }
}

fn product(extents: &[usize]) -> usize {
    extents.iter().copied().fold(1, usize::saturating_mul)
}
