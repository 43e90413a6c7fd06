//! JSON: an object of named numbers and tables, or one bare array.

use std::collections::HashSet;
use std::io::Write;

use kernbind_types::Scalar;

use super::tree::{self, Node};
use crate::read::Input;
use crate::writing::Writing;
use crate::{Array, Class, Document, Error, Field, Format, Result, Values, depth, limits, text};

pub fn read(input: &mut dyn Input) -> Result<Document> {
    let root = tree::text::parse(&text::read(input)?)?;
    if !matches!(root, Node::Map(_)) {
        return Ok(Document::new([Field::new(
            "",
            Class::Grid,
            read_values(&root)?,
        )]));
    }
    limits::check_count(root.items().len() / 2, limits::FIELDS, "names")?;
    let (mut document, mut taken) = (Document::default(), HashSet::new());
    for (name, node) in root.entries() {
        if !taken.insert(name) {
            return Err(Error::damaged(format!(
                "the name {} comes twice",
                text::quote(name.as_bytes())
            )));
        }
        match read_values(node) {
            Ok(values) => document
                .fields
                .push(Field::new(name, Class::Detail, values).stored_in(Format::Json)),
            Err(error) => document.warnings.push(format!(
                "{} is not read: {error}",
                text::quote(name.as_bytes())
            )),
        }
    }
    Ok(document)
}

fn read_values(node: &Node) -> Result<Values> {
    let rows = if matches!(node, Node::List(_)) {
        node.items()
    } else {
        std::slice::from_ref(node)
    };
    if rows.iter().any(|row| row.as_str().is_some())
        && rows
            .iter()
            .all(|row| matches!(row, Node::Text(_) | Node::Null))
    {
        return Values::from_strings(rows.iter().map(Node::as_str));
    }
    let numbers = node.numbers(narrowest_type(node))?;
    let mut shape = vec![rows.len()];
    let mut first = rows.first();
    while let Some(Node::List(items)) = first {
        shape.push(items.len());
        first = items.first();
    }
    if rows.iter().all(|row| has_shape(row, &shape[1..])) {
        return Ok(numbers.reshape(&shape)?.into());
    }
    let mut offsets = vec![0];
    for row in rows {
        if !has_shape(row, &[row.items().len()]) {
            return Err(Error::damaged("its rows differ in shape"));
        }
        offsets.push(offsets[offsets.len() - 1] + row.items().len() as i32);
    }
    Ok(Values::List {
        offsets: Array::vector(offsets)?,
        items: numbers,
    })
}

fn has_shape(node: &Node, shape: &[usize]) -> bool {
    match (node, shape) {
        (Node::List(items), [length, rest @ ..]) => {
            items.len() == *length && items.iter().all(|item| has_shape(item, rest))
        }
        (node, shape) => shape.is_empty() && !matches!(node, Node::List(_)),
    }
}

fn narrowest_type(node: &Node) -> Scalar {
    match node {
        Node::Integer(value) if i32::try_from(*value).is_err() => Scalar::I64,
        Node::Integer(_) | Node::Bool(_) => Scalar::I32,
        Node::List(items) => items
            .iter()
            .map(narrowest_type)
            .max_by_key(|scalar| (scalar.is_float(), scalar.size()))
            .unwrap_or(Scalar::I32),
        _ => Scalar::F64,
    }
}

pub fn write(output: &mut dyn Write, document: &Document, writing: &mut Writing) -> Result<()> {
    let root = match &document.fields[..] {
        [only] if only.name.is_empty() => to_node(only, writing)?,
        _ => {
            let mut entries = Vec::new();
            for (name, field) in Writing::named_fields(document, "values") {
                entries.extend([name.as_str().into(), to_node(field, writing)?]);
            }
            Node::Map(entries.into())
        }
    };
    tree::text::write(output, &root, true)
}

/// A detail of one row is that row alone: a number, a tuple or a string.
fn to_node(field: &Field, writing: &mut Writing) -> Result<Node> {
    let is_single = field.class == Class::Detail && field.elements() == 1;
    if let Values::Text { indices, .. } = &field.values {
        let string = |index| field.values.string(index).map_or(Node::Null, Node::from);
        return Ok(if is_single && indices.len() == 1 {
            string(0)
        } else {
            (0..indices.len()).map(string).collect()
        });
    }
    let array = depth::store(field, None, &Scalar::ALL, writing)?;
    let mut finite = true;
    array.scan(|_, values| finite &= values.iter().all(|value| value.is_finite()));
    if !finite {
        writing.leave_out(format!(
            "NaN and infinity in {} (written as null)",
            field.label()
        ));
    }
    match &field.values {
        Values::List { offsets, .. } => tree::lists(offsets, &array),
        _ if is_single && array.len() == 1 => Ok(array.reshape(&[])?.into()),
        _ if is_single => Ok(array.clone().reshape(&array.shape()[1..])?.into()),
        _ => Ok(array.into()),
    }
}
