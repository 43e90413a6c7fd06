//! Reading PLY: from its properties to attributes.

use std::collections::{HashMap, HashSet};

use kernbind_types::Scalar;

use super::table::{self, Column, Table};
use super::{CORNER_NAMES, CORNER_UVS, TUPLE_COMMENT, TUPLES, header};
use crate::read::Input;
use crate::text::{self, Lines};
use crate::{Class, Document, Error, Field, Format, Result, Topology, Values, formats, strided};

pub fn read(input: &mut dyn Input) -> Result<Document> {
    let bytes = text::read(input)?;
    let mut lines = Lines::new(&bytes);
    let mut file = header::read(&mut lines)?;
    let mut document = Document::default();
    let has_more = match file.endian {
        Some(endian) => {
            let mut body = lines.rest;
            file.tables
                .iter_mut()
                .try_for_each(|table| table.read_binary(&mut body, endian))?;
            !body.trim_ascii().is_empty()
        }
        None => {
            file.tables
                .iter_mut()
                .try_for_each(|table| table.read_text(&mut lines))?;
            lines.any(table::is_row)
        }
    };
    drop(bytes);
    if has_more {
        document
            .warnings
            .push("more data follows than the header says, and is not read".to_owned());
    }
    if file.tables.iter().any(|table| table.name == "tristrips") {
        document
            .warnings
            .push("triangle strips are kept, but kernels do not see them as faces".to_owned());
    }

    let mut tuples: Vec<(String, Vec<String>)> = Vec::new();
    file.comments.retain(|comment| {
        let mut names = text::words(
            comment
                .strip_prefix(TUPLE_COMMENT.as_bytes())
                .unwrap_or_default(),
        )
        .map(text::name);
        names
            .next()
            .map(|name| tuples.push((name, names.collect())))
            .is_none()
    });
    tuples.extend(TUPLES.map(|(name, parts)| {
        (
            name.to_owned(),
            parts.iter().map(|&part| part.to_owned()).collect(),
        )
    }));

    let points = file
        .tables
        .iter()
        .find(|table| table.class() == Some(Class::Point))
        .map_or(0, |table| table.rows);
    let mut topology = Topology::cloud(points)?;
    for table in &mut file.tables {
        let Some(class) = table.class() else { continue };
        let mut columns = take_columns(table)?;
        if columns.is_empty() && table.rows > 0 {
            return Err(Error::damaged(format!(
                "the element `{}` has no properties",
                table.name
            )));
        }
        if class == Class::Prim && table.rows > 0 {
            topology = read_faces(&mut columns, points, &mut document.fields)?;
        }
        if class == Class::Point || table.rows > 0 {
            document
                .fields
                .extend(read_attributes(columns, class, &tuples)?);
        }
    }
    document.topology = Some(topology);
    document.remainder = formats::Remainder::Ply(file).into();
    Ok(document)
}

/// Takes the table's numbers, and leaves its layout.
fn take_columns(table: &mut Table) -> Result<Vec<Column>> {
    let layout = |column: &Column| {
        Column::empty(
            column.name.clone(),
            column.items.scalar(),
            column.list.as_ref().map(|list| list.count),
        )
    };
    let layout = table.columns.iter().map(layout).collect::<Result<_>>()?;
    Ok(std::mem::replace(&mut table.columns, layout))
}

fn read_faces(
    columns: &mut Vec<Column>,
    points: usize,
    fields: &mut Vec<Field>,
) -> Result<Topology> {
    let corners = columns
        .extract_if(.., |column| CORNER_NAMES.contains(&column.name.as_str()))
        .next();
    let Some(Column {
        items,
        list: Some(list),
        ..
    }) = corners
    else {
        return Err(Error::damaged(
            "the faces have no list called `vertex_indices`",
        ));
    };
    let topology = Topology::new(points, list.offsets.to_vec()?, items.to_vec()?)?;
    let is_uv = |column: &mut Column| {
        let doubled = topology
            .offsets()
            .iter()
            .map(|&offset| 2 * i64::from(offset));
        let offsets = column
            .list
            .as_ref()
            .and_then(|list| list.offsets.as_slice::<i32>().ok());
        column.name == CORNER_UVS
            && offsets
                .is_some_and(|offsets| offsets.iter().map(|&offset| i64::from(offset)).eq(doubled))
    };
    if let Some(column) = columns.extract_if(.., is_uv).next() {
        fields
            .push(Field::new("uv", Class::Vertex, column.items.tuples(2)?).stored_in(Format::Ply));
    }
    Ok(topology)
}

/// A field for each tuple whose parts are all there, and for each other column, in the file's order.
fn read_attributes(
    columns: Vec<Column>,
    class: Class,
    tuples: &[(String, Vec<String>)],
) -> Result<Vec<Field>> {
    let places: HashMap<&String, usize> =
        columns.iter().map(|column| &column.name).zip(0..).collect();
    let mut found: Vec<(&String, Vec<usize>)> = tuples
        .iter()
        .filter_map(|(name, parts)| {
            let place = |part| {
                places
                    .get(part)
                    .copied()
                    .filter(|&place| columns[place].list.is_none())
            };
            Some((name, parts.iter().map(place).collect::<Option<_>>()?))
        })
        .collect();
    found.sort_by_cached_key(|(_, members)| members.iter().min().copied());

    let (mut fields, mut used, mut names) = (Vec::new(), HashSet::new(), HashSet::new());
    for (name, members) in found {
        let distinct: HashSet<usize> = members.iter().copied().collect();
        if let Some(&first) = members.iter().min()
            && distinct.len() == members.len()
            && distinct.is_disjoint(&used)
            && places.get(name).is_none_or(|place| used.contains(place))
            && names.insert(name)
        {
            let parts: Vec<_> = members.iter().map(|&place| &columns[place].items).collect();
            fields.push((first, Field::new(name, class, strided::interleave(&parts)?)));
            used.extend(members);
        }
    }
    for (place, Column { name, items, list }) in columns.into_iter().enumerate() {
        if !used.contains(&place) {
            let values = match list {
                Some(list) => Values::List {
                    offsets: list.offsets,
                    items,
                },
                None => items.into(),
            };
            fields.push((place, Field::new(name, class, values)));
        }
    }
    fields.sort_by_key(|&(place, _)| place);
    let finish = |(_, mut field): (usize, Field)| {
        field.normalized = matches!(field.name.as_str(), "Cd" | "alpha")
            && matches!(field.numbers()?.scalar(), Scalar::U8 | Scalar::U16);
        Ok(field.stored_in(Format::Ply))
    };
    fields.into_iter().map(finish).collect()
}
