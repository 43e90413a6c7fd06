//! Moving numbers between interleaved and planar memory.

use crate::window::indices;
use crate::{Array, Result};

/// Copies items of `size` bytes that lie `from_stride` apart to places `to_stride` apart,
/// until either side ends.
pub(crate) fn copy(size: usize, from: &[u8], from_stride: usize, to: &mut [u8], to_stride: usize) {
    let pairs = from.chunks(from_stride).zip(to.chunks_mut(to_stride));
    // With a constant size, each copy is one move and not a call.
    match size {
        1 => pairs.for_each(|(from, to)| to[0] = from[0]),
        2 => pairs.for_each(|(from, to)| to[..2].copy_from_slice(&from[..2])),
        4 => pairs.for_each(|(from, to)| to[..4].copy_from_slice(&from[..4])),
        8 => pairs.for_each(|(from, to)| to[..8].copy_from_slice(&from[..8])),
        _ => pairs.for_each(|(from, to)| to[..size].copy_from_slice(&from[..size])),
    }
}

/// Turns `rows` rows of numbers into as many columns.
pub(crate) fn transpose(array: &Array, rows: usize) -> Result<Array> {
    if rows <= 1 || array.is_empty() {
        return Ok(array.clone());
    }
    let size = array.scalar().size();
    let mut result = Array::zeroed(array.scalar(), &[array.len() / rows, rows])?;
    let bytes = result.bytes_mut()?;
    for (index, row) in array.bytes().chunks(array.bytes().len() / rows).enumerate() {
        copy(size, row, size, &mut bytes[index * size..], rows * size);
    }
    Ok(result)
}

/// The `chosen` components of each tuple of `width` numbers. One beyond the tuple gives zeros.
pub(crate) fn pick(array: &Array, width: usize, chosen: &[usize]) -> Result<Array> {
    let size = array.scalar().size();
    let mut result = Array::zeroed(array.scalar(), &[array.len() / width.max(1), chosen.len()])?;
    let bytes = result.bytes_mut()?;
    for (slot, &component) in chosen.iter().enumerate() {
        if component < width && !array.is_empty() {
            let from = &array.bytes()[component * size..];
            copy(
                size,
                from,
                width * size,
                &mut bytes[slot * size..],
                chosen.len() * size,
            );
        }
    }
    Ok(result)
}

/// Makes tuples of one or more equally long `columns`.
pub(crate) fn interleave(columns: &[&Array]) -> Result<Array> {
    let mixed = columns
        .iter()
        .any(|column| column.scalar() != columns[0].scalar());
    let scalar = if mixed {
        kernbind_types::Scalar::F64
    } else {
        columns[0].scalar()
    };
    let size = scalar.size();
    let mut result = Array::zeroed(scalar, &[columns[0].len(), columns.len()])?;
    for (slot, column) in columns
        .iter()
        .enumerate()
        .filter(|(_, column)| !column.is_empty())
    {
        let to = &mut result.bytes_mut()?[slot * size..];
        copy(
            size,
            column.convert(scalar)?.bytes(),
            size,
            to,
            columns.len() * size,
        );
    }
    Ok(result)
}

/// The array whose axes are those of `array` in `order`.
pub(crate) fn permute(array: &Array, order: &[usize]) -> Result<Array> {
    let (old, size) = (array.shape(), array.scalar().size());
    let shape = Vec::from_iter(order.iter().map(|&axis| old[axis]));
    let moved = Vec::from_iter(order.iter().copied().filter(|&axis| old[axis] != 1));
    let (Some((&last, outer)), false) = (moved.split_last(), moved.is_sorted() || array.is_empty())
    else {
        return array.clone().reshape(&shape);
    };
    let stride = |axis: usize| size * old[axis + 1..].iter().product::<usize>();
    let mut result = Array::zeroed(array.scalar(), &shape)?;
    let rows = indices(&Vec::from_iter(outer.iter().map(|&axis| 0..old[axis])));
    for (index, row) in rows.zip(result.bytes_mut()?.chunks_mut(old[last] * size)) {
        let start: usize = index
            .iter()
            .zip(outer)
            .map(|(at, &axis)| at * stride(axis))
            .sum();
        copy(size, &array.bytes()[start..], stride(last), row, size);
    }
    Ok(result)
}
