//! The statements that hold for the faces after them: objects, materials and groups.

use std::collections::HashMap;
use std::ops::Range;

use kernbind_types::Scalar;

use super::{LABELS, Statement};
use crate::{Array, Class, Field, Result, Values, limits, text};

/// What follows `keyword` in each such statement, and the primitives that it applies to.
fn spans<'a>(
    statements: &'a [Statement],
    keyword: &str,
    prims: usize,
) -> Vec<(&'a [u8], Range<usize>)> {
    let chosen: Vec<&Statement> = statements
        .iter()
        .filter(|statement| statement.is(keyword))
        .collect();
    let ends = chosen.iter().skip(1).map(|next| next.prims).chain([prims]);
    chosen
        .iter()
        .zip(ends)
        .map(|(statement, end)| {
            (
                statement.text[keyword.len()..].trim_ascii(),
                statement.prims..end,
            )
        })
        .collect()
}

/// Each face's object and material.
pub fn labels(statements: &[Statement], prims: usize) -> Result<Vec<Field>> {
    let mut fields = Vec::new();
    for (keyword, name) in LABELS {
        let spans = spans(statements, keyword, prims);
        let names: Vec<String> = spans.iter().map(|(name, _)| text::name(name)).collect();
        if prims > 0 && !spans.is_empty() {
            let mut picks = vec![usize::MAX; prims];
            spans
                .into_iter()
                .enumerate()
                .for_each(|(index, (_, span))| picks[span].fill(index));
            let strings = Values::from_strings(
                names
                    .iter()
                    .map(|name| Some(name.as_str()).filter(|name| !name.is_empty())),
            )?;
            fields.push(Field::new(name, Class::Prim, strings.select(&picks)?));
        }
    }
    Ok(fields)
}

/// A field for each group, unless they would take too much memory. Buildings and machines are
/// often exported with a group for each of their many thousand parts.
pub fn groups(statements: &[Statement], prims: usize) -> Result<Option<Vec<Field>>> {
    let (mut known, mut groups) = (HashMap::new(), Vec::new());
    for (names, span) in spans(statements, "g", prims)
        .into_iter()
        .filter(|(_, span)| !span.is_empty())
    {
        for name in text::data_words(names).map(text::name) {
            let index = *known.entry(name.clone()).or_insert(groups.len());
            if index == groups.len() {
                groups.push((name, Vec::new()));
            }
            if groups[index].1.last() != Some(&span) {
                groups[index].1.push(span.clone());
            }
        }
    }
    if groups.len() > limits::FIELDS.min(limits::GROUP_BYTES / prims.max(1)) {
        return Ok(None);
    }
    let field = |(name, spans): (String, Vec<Range<usize>>)| {
        let mut members = Array::zeroed(Scalar::U8, &[prims])?;
        for span in spans {
            members.bytes_mut()?[span].fill(1);
        }
        Ok(Some(Field::new(
            format!("group:{name}"),
            Class::Prim,
            members,
        )))
    };
    groups.into_iter().map(field).collect()
}
