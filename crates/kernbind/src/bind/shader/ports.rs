//! Gives each buffer and texture of a shader its data, in the form that it takes.

use kernbind_data::Class;
use kernbind_data::resource::{Layers, is_texture_file, pack, texture_format, was_texture_file};
use kernbind_lang::{Encoding, Linear, Storage, Tuple};
use kernbind_plan::shading::{Bound, Shading};
use kernbind_plan::{BufferId, Contents, Operation, Task};
use kernbind_types::{Element, ResourceKind, Scalar, TextureFormat, TextureLayout};

use super::{Port, is_mixed, misfit};
use crate::bind::Binder;
use crate::bind::matching::Matched;
use crate::bind::packing::Packing;
use crate::error::Result;
use crate::pipeline::shader::common_scalar;

impl Binder<'_> {
    /// The form in which `port` takes its data, and the storage of that data if it is written.
    fn form(&self, step: &Matched, (resource, number): Port) -> Result<(Packing, Storage)> {
        let (value, binding) = (
            &self.values[step.value(number)],
            &step.kernel.bindings[number],
        );
        let stored = value.linear().filter(|_| value.packing.is_none());
        let (packing, scalar, channels) = match &resource.kind {
            ResourceKind::Structured(Element {
                numbers, stride, ..
            }) if is_mixed(resource) => {
                if numbers.iter().any(|own| own.1.size() != 4) || 4 * numbers.len() != *stride {
                    return Err(step.refuse(
                        number,
                        "in a step, the members of a struct of mixed types have 32 bits each",
                        "give the others a buffer of their own, or use `kernbind dispatch`",
                    ));
                }
                (
                    Packing::Words(numbers.iter().map(|own| own.1).collect()),
                    Scalar::F64,
                    numbers.len(),
                )
            }
            ResourceKind::Structured(Element { numbers, .. }) => {
                let scalar = common_scalar(numbers);
                (
                    Packing::Numbers(scalar, numbers.len()),
                    scalar,
                    numbers.len(),
                )
            }
            &ResourceKind::Texture {
                pixel: Some((seen, channels)),
                ..
            } => {
                let wide = texture_format(resource, None)?;
                // Fractions of 8 or 16 bits are read as they are.
                let is_fraction = |own: &Linear| {
                    own.encoding
                        == Encoding::Normalized {
                            peak: *own.scalar.integers().end() as u32,
                            shift: 0,
                        }
                };
                let narrow =
                    stored.filter(|own| is_fraction(own) && seen.is_float() && !resource.writable);
                let format =
                    narrow.and_then(|own| TextureFormat::new(own.scalar, wide.channels(), true));
                (Packing::Pixels(format.unwrap_or(wide)), seen, channels)
            }
            _ if let Some(words @ Packing::Words(_)) = &value.packing => {
                (words.clone(), Scalar::F64, value.channels())
            }
            // Bytes are whatever the data has, in words of at most 32 bits, unless a `#bind` line names a type.
            _ => {
                let scalar = match value
                    .linear()
                    .map(|own| own.scalar)
                    .filter(|_| binding.value_type.tuple == Tuple::Any)
                {
                    Some(Scalar::F64) => Scalar::F32,
                    Some(Scalar::I64) => Scalar::I32,
                    Some(Scalar::U64) => Scalar::U32,
                    own => own.unwrap_or(binding.value_type.scalar),
                };
                if !(scalar.size() * value.channels() * value.count()).is_multiple_of(4) {
                    return Err(step.refuse(number, format!("a raw buffer has whole words of 4 bytes, and {} {scalar} numbers do not make those", value.channels() * value.count()), "pad the data"));
                }
                (
                    Packing::Numbers(scalar, value.channels()),
                    scalar,
                    value.channels(),
                )
            }
        };
        Ok((
            packing,
            Storage::Linear(Linear::dense(scalar, channels, value.size)),
        ))
    }

    /// Says what of its file `port` will not get, having been converted on the device.
    fn note_losses(&mut self, step: &Matched, (resource, number): Port) -> Result<()> {
        let (value, mut losses) = (&self.values[step.value(number)], Vec::new());
        match (&resource.kind, &value.original) {
            (ResourceKind::Texture { .. }, _) if !value.written && was_texture_file(&value.template) => {
                losses.push("it gets the first level of its DDS as stored; only a still input that is not written brings its mip levels and is decoded from sRGB".to_owned())
            }
            (ResourceKind::Structured(element), Some(field)) if is_mixed(resource) && field.numbers()?.len() == value.count() * element.numbers.len() => {
                pack(field, element, value.count(), |loss| losses.push(loss))?;
            }
            _ => {}
        }
        self.graph.notes.extend(
            losses
                .iter()
                .map(|loss| format!("{}: `{}`: {loss}", step.name, resource.name)),
        );
        Ok(())
    }

    /// Checks the numbers that `port` will see, and gives data that is to last its home.
    fn admit(&mut self, step: &Matched, port: Port, storage: Storage) -> Result<()> {
        let id = step.value(port.1);
        self.note_losses(step, port)?;
        let check =
            |binder: &mut Self| binder.check_for_shader(step, port.1, id, storage.buffers()[0]);
        if !self.starts_to_persist(step, id) {
            return check(self);
        }
        self.unpack(id);
        let own = Storage::Linear(Linear::dense(
            storage.buffers()[0],
            self.values[id].channels(),
            self.values[id].size,
        ));
        self.make_home(id, own, check)
    }

    /// Gives the data of `port` a buffer of its own, in the form that the shader writes. That may still need a fill.
    pub(super) fn make_writable(
        &mut self,
        step: &Matched,
        port: Port,
        ports: &[Port],
    ) -> Result<Option<Shading>> {
        let (id, (packing, storage)) = (step.value(port.1), self.form(step, port)?);
        if let Some(other) = ports
            .iter()
            .find(|other| other.1 < port.1 && other.0.access.writes && step.value(other.1) == id)
        {
            return Err(step.refuse(
                port.1,
                format!("the shader also writes this data as `{}`", other.0.name),
                "give the two different data",
            ));
        }
        self.admit(step, port, storage)?;
        let value = self.values[id].clone();
        if value.home.is_some() && value.channels() != storage.channels() {
            return Err(step.refuse(
                port.1,
                format!(
                    "`{}` lasts as {}, and the shader writes {} channel(s)",
                    value.name,
                    value.describe(),
                    storage.channels()
                ),
                "give the two the same type",
            ));
        }
        if value.channels() > storage.channels() {
            self.note(format!(
                "{}: `{}` has {} channel(s), so it keeps only so many of its data's {}",
                step.name,
                port.0.name,
                storage.channels(),
                value.channels()
            ));
        }
        let (bytes, mut fill) = (packing.storage(value.size), None);
        let is_own =
            |buffer: &BufferId| self.graph.buffers[*buffer].owned && self.is_plans_own(*buffer);
        let buffer = match value.fill.first() {
            _ if packing.holds(&value) && value.buffers.iter().all(is_own) => value.buffers[0],
            Some(&first)
                if matches!(value.storage, Storage::Default(_))
                    && value.fill.iter().all(|&own| own == first)
                    && (first == 0.0 || !is_mixed(port.0)) =>
            {
                let buffer = self.graph.add_storage(&value.name, bytes, value.size)[0];
                fill = Some(Shading::Fill {
                    buffer,
                    pattern: bytes.buffers()[0].encode(&[first]),
                });
                buffer
            }
            _ => self.pack(id, &packing),
        };
        let value = &mut self.values[id];
        if value.class == Class::Grid && value.channels() < storage.channels() {
            value.source_channels = value.source_channels.or(Some(value.channels()));
        }
        value.packing = (bytes != storage).then_some(packing);
        (value.storage, value.buffers, value.template.gray_alpha) = (storage, vec![buffer], false);
        value.mark_written();
        Ok(fill)
    }

    /// Whether `buffer` may be moved into Vulkan's memory. A caller's or a decoder's must stay where it is.
    fn is_plans_own(&self, buffer: BufferId) -> bool {
        !matches!(
            self.graph.buffers[buffer].contents,
            Contents::Supplied | Contents::Device(_)
        )
    }

    /// The argument for `port`. What each iteration must do `before` and `after` the dispatch is added there.
    pub(super) fn bind_port(
        &mut self,
        step: &Matched,
        port: Port,
        ports: &[Port],
        before: &mut Vec<Operation<Task>>,
        after: &mut Vec<Operation<Task>>,
    ) -> Result<Bound> {
        let ((resource, number), id) = (port, step.value(port.1));
        let (packing, storage) = self.form(step, port)?;
        let value = self.values[id].clone();
        let mut texture = None;
        if let (
            &ResourceKind::Texture {
                dimension, array, ..
            },
            &Packing::Pixels(format),
        ) = (&resource.kind, &packing)
        {
            if let Some(wanted) = dimension
                .misfit(array, value.size)
                .or((value.count() == 0).then_some("at least one pixel"))
            {
                return Err(misfit(step, port, &value, format!("give it {wanted}")));
            }
            texture = Some(TextureLayout::new(
                value.size.map(|side| side as u32),
                format,
            ));
        }
        let mut sharers = ports
            .iter()
            .filter(|other| other.1 != number && step.value(other.1) == id);
        if resource.access.writes {
            let mut buffer = value.buffers[0];
            // What it reads under another name stays as it was before the dispatch.
            if sharers.next().is_some() {
                let from = buffer;
                buffer = self
                    .graph
                    .add_scratch(&value.name, self.graph.buffers[from].bytes);
                before.push(Operation::Shade(Shading::Copy { from, to: buffer }));
                after.push(Operation::Swap(from, buffer));
            }
            return Ok(Bound::Buffer(buffer, texture));
        }
        if let Some(file) = value.original.as_ref().filter(|own| {
            texture.is_some()
                && !resource.writable
                && !step.kernel.bindings[number].persist
                && is_texture_file(own)
        }) {
            let layers = Layers::join(resource, &[(value.label().into(), file.clone())])?;
            let buffer = self.graph.add_buffer(
                value.label(),
                layers.bytes.len(),
                Contents::Host(layers.bytes),
                false,
            );
            return Ok(Bound::Buffer(buffer, Some(layers.layout)));
        }
        if sharers.any(|other| other.0.access.writes) {
            return match packing.holds(&value) {
                true => Ok(Bound::Buffer(value.buffers[0], texture)),
                false => Err(step.refuse(
                    number,
                    "the shader writes this data under another name, as another type",
                    "give the two the same type",
                )),
            };
        }
        self.admit(step, port, storage)?;
        let value = &self.values[id];
        let buffer = match &value.indexes.view {
            _ if packing.holds(value) && self.is_plans_own(value.buffers[0]) => value.buffers[0],
            Some((own, buffer)) if *own == packing => *buffer,
            _ => {
                let buffer = self.pack(id, &packing);
                self.values[id].indexes.view = Some((packing, buffer));
                buffer
            }
        };
        Ok(Bound::Buffer(buffer, texture))
    }
}
