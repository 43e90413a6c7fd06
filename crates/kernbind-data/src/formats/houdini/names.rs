//! The names that Houdini allows for attributes and groups.

use std::collections::HashSet;

use super::group::as_group;
use crate::writing::Writing;
use crate::{Class, Field};

/// Renames the fields that need it, so that no two of a class end up with one name.
pub fn make_legal(fields: &mut [Field], writing: &mut Writing) {
    let mut taken: HashSet<_> = fields
        .iter()
        .map(|field| (field.class, field.name.clone()))
        .collect();
    for (index, field) in fields.iter_mut().enumerate() {
        let mut name = match as_group(field) {
            Some((_, group, _)) => format!("group:{}", identifier(group)),
            None => identifier(&field.name),
        };
        // A volume's name is a string, and may be anything.
        if name == field.name || field.class == Class::Grid {
            continue;
        }
        while !taken.insert((field.class, name.clone())) {
            name = format!("{name}_{index}");
        }
        field.name = name;
        writing.warn(
            "names are changed to letters, digits and underscores, as Houdini requires".to_owned(),
        );
    }
}

fn identifier(name: &str) -> String {
    let mut allowed = String::new();
    for letter in name.chars() {
        match letter {
            _ if letter.is_ascii_alphanumeric() => allowed.push(letter),
            _ if letter.is_ascii() => allowed.push('_'),
            _ => allowed += &format!("u{:x}", u32::from(letter)),
        }
    }
    if !allowed.starts_with(|letter: char| !letter.is_ascii_digit()) {
        allowed.insert(0, '_');
    }
    allowed
}
