//! Raw and structured buffers, from and to files.

use std::path::Path;

use kernbind_data::resource::{
    element_axes, element_of, pack, plain_element, unpack, word_element,
};
use kernbind_data::{Class, Field, Prepared, WriteOptions};
use kernbind_types::{Element, HostBytes, Resource, ResourceKind, Scalar};

use super::role::Role;
use crate::compute::RawBuffer;
use crate::compute::argument::{Argument, Bound};
use crate::error::{Error, Result};
use crate::run::files::{is_bytes, read_bytes, read_field};

/// A buffer, and how its numbers are arranged in a file.
pub(super) struct Table {
    buffer: RawBuffer,
    element: Element,
    /// The axes along which its elements lie, and those within each element.
    axes: [Vec<usize>; 2],
}

impl Table {
    /// A table with one row for each element.
    fn of_rows(
        buffer: RawBuffer,
        element: Element,
        resource: &Resource,
        origin: &str,
    ) -> Result<Self> {
        let (length, stride, numbers) = (buffer.len(), element.stride, element.numbers.len());
        if !length.is_multiple_of(stride) {
            return Err(Error::binding(format!(
                "`{}` is {} with a stride of {stride} bytes, but {origin} {length}, which is no whole number of elements",
                resource.name,
                resource.describe()
            )));
        }
        Ok(Self {
            buffer,
            element,
            axes: [
                vec![length / stride],
                Vec::from_iter((numbers > 1).then_some(numbers)),
            ],
        })
    }

    pub fn counter(start: usize) -> Result<Self> {
        Ok(Self {
            buffer: RawBuffer::from_slice(&[start as u32])?,
            element: word_element(4),
            axes: [vec![1], Vec::new()],
        })
    }

    pub fn read(resource: &Resource, path: &Path) -> Result<Self> {
        if is_bytes(path) {
            let buffer = RawBuffer::from_bytes(read_bytes(path)?);
            let element = element_of(resource)
                .cloned()
                .unwrap_or_else(|| word_element(buffer.len()));
            return Self::of_rows(
                buffer,
                element,
                resource,
                &format!("{} has", path.display()),
            );
        }
        let field = read_field(path)?;
        let (shape, own) = (field.numbers()?.shape(), field.numbers()?.scalar());
        let element = element_of(resource).cloned().unwrap_or_else(|| {
            // NumPy's defaults are 64 bits wide, and a shader loads 32.
            let narrow = match own {
                Scalar::F64 => Scalar::F32,
                Scalar::I64 => Scalar::I32,
                Scalar::U64 => Scalar::U32,
                _ => own,
            };
            if narrow != own {
                log::info!(
                    "`{}` has no type, and gets the {own} numbers of {} as {narrow}",
                    resource.name,
                    path.display()
                );
            }
            plain_element(narrow)
        });
        let count = element.numbers.len();
        let axes = match element_axes(shape, count) {
            Some(axes) => axes,
            None if count == 0 => return Err(unknown_numbers(resource)),
            None => {
                return Err(Error::binding(format!(
                    "`{}` is {} with {count} numbers in each element, but {} has the shape {shape:?}; its last axes must hold {count}",
                    resource.name,
                    resource.describe(),
                    path.display()
                )));
            }
        };
        let rows = axes[0].iter().product();
        let warn = |warning| log::warn!("{}: {warning}", path.display());
        Ok(Self {
            buffer: RawBuffer::from_bytes(pack(&field, &element, rows, warn)?),
            element,
            axes,
        })
    }

    /// Zeros of the size that the role gives, or else `size`, or else as many elements as `model` has.
    pub fn blank(role: &Role, size: Option<&[usize]>, model: Option<&Self>) -> Result<Self> {
        let (resource, name) = (&role.resource, &role.resource.name);
        let typed = element_of(resource)
            .or(model.map(|model| &model.element))
            .cloned();
        if element_of(resource).is_some_and(|element| element.numbers.is_empty())
            && !role.outputs.iter().all(|path| is_bytes(path))
        {
            return Err(unknown_numbers(resource));
        }
        let outer: Vec<usize> = match (role.bytes, size, model) {
            (Some(bytes), ..) => {
                let element = element_of(resource)
                    .cloned()
                    .unwrap_or_else(|| word_element(bytes));
                return Self::of_rows(RawBuffer::zeroed(bytes), element, resource, "--bytes gives");
            }
            (_, Some(size), _) => size.iter().rev().copied().collect(),
            (.., Some(model)) => model.axes[0].clone(),
            _ => {
                return Err(Error::usage(format!(
                    "`{name}` has no input of its kind to take its size from; give --bytes {name}=N or --size {name}=ELEMENTS"
                )));
            }
        };
        let element = typed.unwrap_or_else(|| word_element(4));
        let bytes = outer
            .iter()
            .try_fold(element.stride, |bytes, &side| bytes.checked_mul(side));
        let bytes =
            bytes.ok_or_else(|| Error::usage(format!("`{name}` is larger than any memory")))?;
        let mut table = Self::of_rows(RawBuffer::zeroed(bytes), element, resource, "its size is")?;
        table.axes[0] = outer;
        if let Some(model) =
            model.filter(|model| model.element.numbers.len() == table.element.numbers.len())
        {
            table.axes[1].clone_from(&model.axes[1]);
        }
        Ok(table)
    }

    /// The axes along which its elements lie, the slowest first.
    pub fn outer_axes(&self) -> &[usize] {
        &self.axes[0]
    }

    /// The number of elements.
    pub fn count(&self) -> usize {
        self.buffer.len() / self.element.stride
    }

    pub fn argument(&self, resource: &Resource) -> Argument {
        match resource.kind {
            ResourceKind::Structured(_) => Argument(Bound::Structured(
                self.buffer.0.clone(),
                "",
                self.element.stride,
            )),
            _ => Argument::from(&self.buffer),
        }
    }

    /// Writes the role's outputs: as many elements as `counter` says, or else all.
    pub fn save(
        &self,
        role: &Role,
        counter: Option<&Self>,
        options: &WriteOptions,
    ) -> Result<Prepared> {
        let (mut bytes, [mut outer, inner]) = (self.buffer.download()?, self.axes.clone());
        if let Some(&count) = counter
            .map(|counter| counter.buffer.read::<u32>())
            .transpose()?
            .unwrap_or_default()
            .first()
        {
            if count as usize > self.count() {
                log::warn!(
                    "`{}` has room for {} elements, and {count} were added; enlarge it with --size",
                    role.resource.name,
                    self.count()
                );
            }
            outer = vec![self.count().min(count as usize)];
            bytes = HostBytes::copy_of(&bytes[..outer[0] * self.element.stride])?;
        }
        let mut prepared = Prepared::default();
        for path in &role.outputs {
            if is_bytes(path) {
                prepared.add_bytes(path, &bytes)?;
            } else if self.element.numbers.is_empty() {
                return Err(unknown_numbers(&role.resource));
            } else {
                let numbers =
                    unpack(&bytes, &self.element)?.reshape(&[&outer[..], &inner].concat())?;
                prepared.add_field(path, Field::new("", Class::Grid, numbers), options)?;
            }
        }
        Ok(prepared)
    }
}

fn unknown_numbers(resource: &Resource) -> Error {
    Error::binding(format!(
        "`{}` is {}, whose members cannot be told from the source; use a .bin file",
        resource.name,
        resource.describe()
    ))
}
