//! Writing CSV: a column for each number of each field.

use std::io::Write;

use kernbind_types::Scalar;

use crate::writing::Writing;
use crate::{Document, Result, Values, depth, limits, text};

pub fn write(output: &mut dyn Write, document: &Document, writing: &mut Writing) -> Result<()> {
    let (mut names, mut tables) = (Vec::new(), Vec::new());
    for (name, field) in Writing::named_fields(document, "value") {
        let array = match &field.values {
            Values::Array(_) | Values::Lazy(_) => depth::store(field, None, &Scalar::ALL, writing)?,
            Values::Text { indices, .. } => indices.clone(),
            Values::List { .. } => {
                writing.leave_out(field.label());
                continue;
            }
        };
        limits::check_count(names.len() + array.row_len(), limits::FIELDS, "columns")?;
        match array.row_len() {
            1 => names.push(name),
            width => names.extend((0..width).map(|index| format!("{name}_{index}"))),
        }
        tables.push((&field.values, array));
    }
    let mut writer = csv::Writer::from_writer(output);
    if !names.is_empty() && !matches!(&document.fields[..], [only] if only.name.is_empty()) {
        writer.write_record(names.iter().map(|name| inert(name)))?;
    }
    let mut cell = Vec::new();
    for row in 0..tables
        .iter()
        .map(|(_, array)| array.rows())
        .max()
        .unwrap_or(0)
    {
        for (values, array) in &tables {
            for index in row * array.row_len()..(row + 1) * array.row_len() {
                cell.clear();
                match values {
                    Values::Text { .. } => {
                        cell.extend(inert(values.string(index).unwrap_or("")).bytes())
                    }
                    _ if index < array.len() => text::push_number(&mut cell, array, index),
                    _ => {}
                }
                writer.write_field(&cell)?;
            }
        }
        writer.write_record(None::<&[u8]>)?;
    }
    Ok(writer.flush()?)
}

/// Text that a spreadsheet will not run as a formula, nor a reader take for a comment.
fn inert(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@', '#', '\t', '\r']) {
        format!("'{text}")
    } else {
        text.to_owned()
    }
}
