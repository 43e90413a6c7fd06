//! How arrays divide into the elements of a shader's buffers.

use kernbind_data::Class;
use kernbind_data::resource::element_axes;
use kernbind_lang::{Linear, Storage};
use kernbind_types::{Element, Resource, ResourceKind};

use super::{Port, is_mixed, misfit};
use crate::bind::Binder;
use crate::bind::matching::Matched;
use crate::bind::value::ValueId;
use crate::error::Result;
use crate::pipeline::Work;

impl Binder<'_> {
    /// Makes each element of value `id` one of a structured buffer's, if it is an array whose numbers divide into those.
    pub(super) fn view_as_elements(&mut self, resource: &Resource, id: ValueId) {
        let (ResourceKind::Structured(element), value) = (&resource.kind, &self.values[id]) else {
            return;
        };
        let count = element.numbers.len();
        let shape = value.shape.as_deref().filter(|_| {
            value.channels() != count && value.class != Class::Grid && value.container.is_none()
        });
        let Some([outer, _]) = shape.and_then(|shape| element_axes(shape, count)) else {
            return;
        };
        self.unpack(id);
        let (dense, size) = (self.values[id].dense(), [outer.iter().product(), 1, 1]);
        self.convert_in_place(id, Storage::Linear(dense));
        let value = &mut self.values[id];
        (value.size, value.indexes) = (size, Default::default());
        value.storage = Storage::Linear(Linear {
            encoding: dense.encoding,
            ..Linear::dense(dense.scalar, count, size)
        });
    }

    /// Refuses value `id` if its elements are not those of `port`. A picture's channels can be made to fit.
    pub(super) fn check_elements(
        &self,
        step: &Matched,
        (resource, number): Port,
        id: ValueId,
    ) -> Result<()> {
        let value = &self.values[id];
        let is_picture = step.kernel.bindings[number].kind.is_grid()
            && value.channels() <= 4
            && !is_mixed(resource);
        let help = match &resource.kind {
            ResourceKind::Structured(Element { numbers, .. })
                if numbers.len() != value.channels() && !(is_picture && numbers.len() <= 4) =>
            {
                format!(
                    "give it data with {} number(s) in each element",
                    numbers.len()
                )
            }
            ResourceKind::Texture { .. } if value.channels() > 4 => {
                "a texture has at most 4 channels".to_owned()
            }
            _ => return Ok(()),
        };
        Err(misfit(step, (resource, number), value, help))
    }

    /// The axes of the array whose elements value `id` has, if it is one's.
    fn axes(&self, id: ValueId) -> Option<[Vec<usize>; 2]> {
        let value = &self.values[id];
        let axes = element_axes(value.shape.as_deref()?, value.channels())?;
        (value.class != Class::Grid && axes[0].iter().product::<usize>() == value.count())
            .then_some(axes)
    }

    pub(super) fn work_size(&self, id: ValueId, resource: &Resource) -> [usize; 3] {
        match self.axes(id) {
            _ if resource.kind == ResourceKind::Raw => {
                [self.values[id].count() * self.values[id].channels(), 1, 1]
            }
            Some([outer, _]) => Work::size_of(&outer),
            None => self.values[id].size,
        }
    }

    /// Gives a buffer that was just created the axes of the array that it takes after, and a counter its start.
    pub(super) fn shape_new_data(
        &mut self,
        step: &Matched,
        (resource, number): Port,
        ports: &[Port],
    ) {
        let id = step.value(number);
        if !matches!(self.values[id].storage, Storage::Default(_)) {
            return;
        }
        let owner = ports
            .iter()
            .find(|port| resource.counted() == Some(&port.0.name))
            .map(|port| &self.values[step.value(port.1)]);
        if let Some(owner) = owner {
            let is_full =
                !matches!(owner.storage, Storage::Default(_)) && step.kernel.bindings[number].read;
            if is_full && step.kernel.bindings[number].default.is_none() {
                self.values[id].fill = vec![owner.count() as f64];
            }
        } else if self.values[id].class != Class::Grid {
            let (count, channels) = (self.values[id].count(), self.values[id].channels());
            let mut alike = ports
                .iter()
                .map(|port| step.value(port.1))
                .filter(|&other| self.values[other].count() == count);
            if let Some([outer, _]) = alike.find_map(|other| self.axes(other)) {
                self.values[id].shape = Some(
                    outer
                        .into_iter()
                        .chain((channels > 1).then_some(channels))
                        .collect(),
                );
            }
        }
    }
}
