//! Arrays as the elements of a structured buffer, and back.

use kernbind_types::{Element, HostBytes, Resource, ResourceKind, Scalar};

use crate::{Array, Field, Result};

/// The element that `resource` declares, if it has one.
pub fn element_of(resource: &Resource) -> Option<&Element> {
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
pub fn plain_element(scalar: Scalar) -> Element {
    Element {
        type_name: scalar.opencl_name().to_owned(),
        stride: scalar.size(),
        numbers: vec![(0, scalar)],
    }
}

/// The element of bytes that have no type of their own: words, if they are whole words.
pub fn word_element(bytes: usize) -> Element {
    plain_element(if bytes.is_multiple_of(4) {
        Scalar::U32
    } else {
        Scalar::U8
    })
}

/// Splits `shape` into the axes along which elements of `count` numbers lie, and those within each.
pub fn element_axes(shape: &[usize], count: usize) -> Option<[Vec<usize>; 2]> {
    let holds_one = |&axis: &usize| shape[axis..].iter().product::<usize>() == count;
    match ((0..=shape.len()).rfind(holds_one), shape) {
        _ if count == 0 => None,
        (Some(axis), _) => Some([shape[..axis].to_vec(), shape[axis..].to_vec()]),
        (None, &[all]) if all.is_multiple_of(count) => Some([vec![all / count], vec![count]]),
        (None, _) => None,
    }
}

/// The numbers of `field` as `rows` elements, each converted to its member's type.
/// `warn` is told of integers that this changes.
pub fn pack(
    field: &Field,
    element: &Element,
    rows: usize,
    mut warn: impl FnMut(String),
) -> Result<HostBytes> {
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
            warn(format!(
                "as {scalar}, the number {} becomes {}",
                original.get(index),
                numbers.get(index)
            ));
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
pub fn unpack(bytes: &HostBytes, element: &Element) -> Result<Array> {
    let (rows, count) = (bytes.len() / element.stride, element.numbers.len());
    let scalar = common_scalar(element).unwrap_or(Scalar::F64);
    if common_scalar(element).is_some() && count * scalar.size() == element.stride {
        return Array::new(scalar, &[rows * count], bytes.clone());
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

/// The type of all the numbers in `element`, if they have one.
fn common_scalar(element: &Element) -> Option<Scalar> {
    let &(_, first) = element.numbers.first()?;
    element
        .numbers
        .iter()
        .all(|&(_, scalar)| scalar == first)
        .then_some(first)
}
