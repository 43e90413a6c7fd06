//! Raw and structured buffers, from and to files.

use std::path::Path;

use kernbind_data::{Array, Class, Field};
use kernbind_types::{Element, HostBytes, Resource, ResourceKind, Scalar};

use super::files::{Saving, is_bytes, read_bytes, read_field};
use super::role::Role;
use crate::compute::RawBuffer;
use crate::compute::argument::{Argument, Bound, describe};
use crate::error::{Error, Result};

/// A buffer, and how its numbers are arranged in a file.
pub(super) struct Table {
    buffer: RawBuffer,
    element: Element,
    /// The axes along which its elements lie, and those within each element.
    axes: [Vec<usize>; 2],
}

fn element_of(resource: &Resource) -> Option<&Element> {
    match &resource.kind {
        ResourceKind::Structured(element) | ResourceKind::Pointer(element)
            if element.stride > 0 =>
        {
            Some(element)
        }
        _ => None,
    }
}

/// The element of a buffer that has no type of its own.
fn plain(scalar: Scalar) -> Element {
    Element {
        type_name: scalar.opencl_name().to_owned(),
        stride: scalar.size(),
        numbers: vec![(0, scalar)],
    }
}

/// The element of bytes that have no type of their own: words, if they are whole words.
fn words(bytes: usize) -> Element {
    plain(if bytes.is_multiple_of(4) {
        Scalar::U32
    } else {
        Scalar::U8
    })
}

/// The type of all the numbers in `element`, if they have one.
fn common_scalar(element: &Element) -> Option<Scalar> {
    let &(_, first) = element.numbers.first()?;
    element
        .numbers
        .iter()
        .all(|&(_, scalar)| scalar == first)
        .then_some(first)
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
                describe(resource)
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
            element: words(4),
            axes: [vec![1], Vec::new()],
        })
    }

    pub fn read(resource: &Resource, path: &Path) -> Result<Self> {
        if is_bytes(path) {
            let buffer = RawBuffer::from_bytes(read_bytes(path)?);
            let element = element_of(resource)
                .cloned()
                .unwrap_or_else(|| words(buffer.len()));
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
            plain(narrow)
        });
        let count = element.numbers.len();
        let split = (0..=shape.len())
            .rev()
            .find(|&axis| shape[axis..].iter().product::<usize>() == count);
        let axes = match (split, shape) {
            (Some(axis), _) if count > 0 => [shape[..axis].to_vec(), shape[axis..].to_vec()],
            (_, &[all]) if count > 0 && all.is_multiple_of(count) => {
                [vec![all / count], vec![count]]
            }
            _ if count == 0 => return Err(unknown_numbers(resource)),
            _ => {
                return Err(Error::binding(format!(
                    "`{}` is {} with {count} numbers in each element, but {} has the shape {shape:?}; its last axes must hold {count}",
                    resource.name,
                    describe(resource),
                    path.display()
                )));
            }
        };
        let rows = axes[0].iter().product();
        Ok(Self {
            buffer: RawBuffer::from_bytes(pack(&field, &element, rows, path)?),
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
                    .unwrap_or_else(|| words(bytes));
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
        let element = typed.unwrap_or_else(|| words(4));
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
    pub fn save(&self, role: &Role, counter: Option<&Self>, saving: &mut Saving) -> Result<()> {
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
        for path in &role.outputs {
            if is_bytes(path) {
                saving.bytes(path, &bytes)?;
            } else if self.element.numbers.is_empty() {
                return Err(unknown_numbers(&role.resource));
            } else {
                let numbers =
                    unpack(&bytes, &self.element)?.reshape(&[&outer[..], &inner].concat())?;
                saving.field(path, Field::new("", Class::Grid, numbers))?;
            }
        }
        Ok(())
    }
}

fn unknown_numbers(resource: &Resource) -> Error {
    Error::binding(format!(
        "`{}` is {}, whose members cannot be told from the source; use a .bin file",
        resource.name,
        describe(resource)
    ))
}

/// The numbers of `field` as `rows` elements, each converted to its member's type.
fn pack(field: &Field, element: &Element, rows: usize, path: &Path) -> Result<HostBytes> {
    let (original, count) = (field.numbers()?, element.numbers.len());
    let mut bytes = None;
    for scalar in Scalar::ALL {
        let members = || {
            element
                .numbers
                .iter()
                .enumerate()
                .filter(|(_, number)| number.1 == scalar)
        };
        if members().next().is_none() {
            continue;
        }
        let (numbers, size) = (field.numbers_as(scalar)?, scalar.size());
        let mut indices =
            (0..rows).flat_map(|row| members().map(move |(column, _)| row * count + column));
        let may_change = !scalar.is_float() && scalar != original.scalar();
        if may_change
            && let Some(index) = indices.find(|&index| numbers.get(index) != original.get(index))
        {
            log::warn!(
                "{}: as {scalar}, the number {} becomes {}",
                path.display(),
                original.get(index),
                numbers.get(index)
            );
        }
        if count * size == element.stride && members().count() == count {
            return Ok(numbers.into_bytes());
        }
        let packed = bytes.take().map_or_else(
            || HostBytes::zeroed(rows.saturating_mul(element.stride)),
            Ok,
        )?;
        let packed = bytes.insert(packed).make_mut()?;
        for (to, from) in packed
            .chunks_exact_mut(element.stride)
            .zip(numbers.bytes().chunks_exact(count * size))
        {
            for (column, &(offset, _)) in members() {
                to[offset..][..size].copy_from_slice(&from[column * size..][..size]);
            }
        }
    }
    Ok(bytes.map_or_else(|| HostBytes::zeroed(0), Ok)?)
}

/// The numbers of the elements in `bytes`, one after another. Mixed types become float64, which holds all of 32 bits.
fn unpack(bytes: &HostBytes, element: &Element) -> Result<Array> {
    let (rows, count) = (bytes.len() / element.stride, element.numbers.len());
    let scalar = common_scalar(element).unwrap_or(Scalar::F64);
    if common_scalar(element).is_some() && count * scalar.size() == element.stride {
        return Ok(Array::new(scalar, &[rows * count], bytes.clone())?);
    }
    let (mut numbers, size) = (Array::zeroed(scalar, &[rows * count])?, scalar.size());
    for (column, &(offset, own)) in element.numbers.iter().enumerate() {
        let values: Vec<u8> = bytes
            .chunks_exact(element.stride)
            .flat_map(|row| &row[offset..][..own.size()])
            .copied()
            .collect();
        let values = Array::new(own, &[rows], HostBytes::copy_of(&values)?)?.convert(scalar)?;
        for (row, value) in numbers
            .bytes_mut()?
            .chunks_exact_mut(count * size)
            .zip(values.bytes().chunks_exact(size))
        {
            row[column * size..][..size].copy_from_slice(value);
        }
    }
    Ok(numbers)
}
