//! Groups, which become fields of 0 and 1.

use kernbind_types::Scalar;

use super::{Budget, check_length};
use crate::formats::tree::{Node, list};
use crate::{Array, Class, Error, Field, Result};

/// Which of `count` elements `selection` picks.
pub fn read(selection: &Node, count: usize, budget: &mut Budget) -> Result<Array> {
    let mut members = budget.allocate(Scalar::U8, &[count])?;
    let flags = members.bytes_mut()?;
    let beyond = || {
        Error::damaged(format!(
            "it selects beyond the {count} elements that there are"
        ))
    };
    if let Some(ordered) = selection.get("ordered") {
        for index in ordered.integers()? {
            *flags.get_mut(index as usize).ok_or_else(beyond)? = 1;
        }
    } else if let Some(runs) = selection.require("unordered")?.get("boolRLE") {
        let mut rest = flags;
        for &[length, flag] in runs.integers()?.as_chunks().0 {
            rest.split_off_mut(..length as usize)
                .ok_or_else(beyond)?
                .fill((flag != 0).into());
        }
        check_length(count - rest.len(), count)?;
    } else {
        let stored = selection.require("unordered")?.require("i8")?.integers()?;
        check_length(stored.len(), count)?;
        flags
            .iter_mut()
            .zip(stored)
            .for_each(|(flag, stored)| *flag = (stored != 0).into());
    }
    Ok(members)
}

/// The field, its group's name and its values, if it is written as a group.
pub fn as_group(field: &Field) -> Option<(&Field, &str, &Array)> {
    let is_group = field.class != Class::Detail && field.tuple_size() == 1;
    Some((field, field.group().filter(|_| is_group)?, field.array()?))
}

/// The selection of the elements whose value is not 0, in their `old` order if they are the same.
pub fn write(values: &Array, old: Option<&(Array, Node)>) -> Result<Node> {
    let members = values.map(Scalar::U8, |_, values| {
        values
            .iter_mut()
            .for_each(|value| *value = (*value != 0.0).into())
    })?;
    Ok(match old {
        Some((old, selection)) if old.bytes() == members.bytes() => selection.clone(),
        _ => list![
            "unordered",
            list!["i8", members.convert(Scalar::I8)?.tuples(1)?]
        ],
    })
}
