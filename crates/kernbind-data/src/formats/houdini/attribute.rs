//! Attributes of numbers, strings and lists.

use kernbind_types::Scalar;

use super::{Budget, check_length, string};
use crate::formats::tree::{self, Node, list};
use crate::writing::Writing;
use crate::{Array, Class, Error, Field, Format, Result, Values, depth, limits, strided};

const STORAGE: [(Scalar, &str); 8] = [
    (Scalar::F32, "fpreal32"),
    (Scalar::F64, "fpreal64"),
    (Scalar::F16, "fpreal16"),
    (Scalar::U8, "uint8"),
    (Scalar::I8, "int8"),
    (Scalar::I16, "int16"),
    (Scalar::I32, "int32"),
    (Scalar::I64, "int64"),
];
const PAGE_SIZE: usize = 1024;

/// The values of an attribute of `count` elements, unless it is of a kind that kernels cannot use.
pub fn read(
    header: &Node,
    body: &Node,
    count: usize,
    budget: &mut Budget,
) -> Result<Option<Values>> {
    let storage = body.get("storage").and_then(Node::as_str);
    let scalar = STORAGE
        .iter()
        .find(|(_, name)| Some(*name) == storage)
        .map(|(scalar, _)| *scalar);
    Ok(Some(match (string(header, "type")?, scalar) {
        ("numeric", Some(scalar)) => {
            read_block(body.require("values")?, scalar, count, budget)?.into()
        }
        ("string", _) => {
            let strings = body.get("strings").map_or(&[][..], Node::items);
            Values::Text {
                strings: strings
                    .iter()
                    .map(|string| string.as_str().unwrap_or("").to_owned())
                    .collect(),
                indices: read_block(body.require("indices")?, Scalar::I32, count, budget)?,
            }
        }
        ("arraydata", Some(scalar))
            if body
                .get("values")
                .is_some_and(|lists| is_lists(lists, count)) =>
        {
            let (lists, width) = (body.require("values")?, body.count("size")?.max(1));
            let mut offsets = vec![0];
            for list in lists.items() {
                let length = list.numbers(scalar)?.len();
                check_length(length, length.next_multiple_of(width))?;
                offsets.push(offsets[offsets.len() - 1] + length / width);
            }
            limits::check_count(offsets[count], limits::ELEMENTS, "list entries")?;
            let offsets = Array::vector(offsets.into_iter().map(|offset| offset as i32).collect())?;
            Values::List {
                offsets,
                items: lists.numbers(scalar)?.tuples(width)?,
            }
        }
        _ => return Ok(None),
    }))
}

fn is_lists(node: &Node, count: usize) -> bool {
    node.items().len() == count
        && node
            .items()
            .iter()
            .all(|list| matches!(list, Node::List(_) | Node::Packed(_)))
}

fn read_block(block: &Node, scalar: Scalar, count: usize, budget: &mut Budget) -> Result<Array> {
    let width = block.count("size")?;
    let array = match (block.get("tuples"), block.get("arrays")) {
        (Some(tuples), _) => tuples.numbers(scalar)?,
        (_, Some(arrays)) => {
            let components = arrays.numbers(scalar)?;
            check_length(components.len(), count.saturating_mul(width))?;
            strided::transpose(&components, width)?
        }
        _ => read_pages(block, scalar, [count, width], budget)?,
    };
    check_length(array.len(), count.saturating_mul(width))?;
    array.reshape(&[count, width][..if width == 1 { 1 } else { 2 }])
}

/// Page by page, each group of components follows the last. A constant group has one tuple.
fn read_pages(
    block: &Node,
    scalar: Scalar,
    [count, width]: [usize; 2],
    budget: &mut Budget,
) -> Result<Array> {
    let data = block.require("rawpagedata")?.numbers(scalar)?;
    let page_size = block.count("pagesize")?.max(1);
    let packing = block
        .get("packing")
        .map_or(Ok(vec![width as i32]), Node::integers)?;
    let flags = block.get("constantpageflags").map_or(&[][..], Node::items);
    let flags = flags
        .iter()
        .map(Node::integers)
        .collect::<Result<Vec<_>>>()?;
    if packing.len() == 1 && data.len() == count.saturating_mul(width) || width == 0 {
        return Ok(data);
    }
    if packing.iter().any(|&group| group < 1)
        || packing.iter().map(|&group| group as usize).sum::<usize>() != width
    {
        return Err(Error::damaged("its `packing` does not add up to its size"));
    }

    let mut array = budget.allocate(scalar, &[count, width])?;
    let (size, mut rest) = (scalar.size(), &**data.bytes());
    for (page, target) in array
        .bytes_mut()?
        .chunks_mut(page_size.min(count.max(1)) * width * size)
        .enumerate()
    {
        let (rows, mut offset) = (target.len() / (width * size), 0);
        for (group, &components) in packing.iter().enumerate() {
            let constant = flags
                .get(group)
                .and_then(|flags| flags.get(page))
                .is_some_and(|&flag| flag != 0);
            let run = components as usize * size;
            let stored = rest.split_off(..if constant { run } else { rows * run });
            let stored = stored.ok_or_else(|| Error::damaged("its pages hold too few values"))?;
            for (row, tuple) in target
                .chunks_mut(width * size)
                .zip(stored.chunks(run).cycle())
            {
                row[offset..offset + run].copy_from_slice(tuple);
            }
            offset += run;
        }
    }
    check_length(data.len(), data.len() - rest.len() / size)?;
    Ok(array)
}

/// The entry for `field`, with the header and defaults that it came with, if any.
pub fn write(
    field: &Field,
    old: Option<&(Node, Option<Node>)>,
    writing: &mut Writing,
) -> Result<Node> {
    let array = match &field.values {
        Values::Text { indices, .. } => indices.clone(),
        _ => depth::store(field, None, &STORAGE.map(|(scalar, _)| scalar), writing)?,
    };
    // A detail attribute has one element, so a table becomes one long tuple.
    let is_table = field.class == Class::Detail && !matches!(field.values, Values::List { .. });
    let width = if is_table {
        array.len()
    } else {
        array.row_len()
    };
    let storage = STORAGE
        .iter()
        .find(|(scalar, _)| *scalar == array.scalar())
        .map_or("", |(_, name)| name);
    let block = |array: Array| -> Result<Node> {
        let layout = list!["size", width, "storage", storage];
        Ok(match writing.format {
            Format::Bgeo => layout
                .with("pagesize", Some(PAGE_SIZE.into()))
                .with("rawpagedata", Some(array.into())),
            _ if width == 1 => layout.with("arrays", Some(list![array.tuples(1)?])),
            _ => layout.with("tuples", Some(array.tuples(width)?.into())),
        })
    };
    let (kind, body) = match &field.values {
        Values::Array(_) | Values::Lazy(_) => {
            let defaults = old.and_then(|(_, defaults)| defaults.clone());
            let defaults = defaults
                .unwrap_or_else(|| list!["size", 1, "storage", "fpreal64", "values", list![0]]);
            (
                "numeric",
                list![
                    "size",
                    width,
                    "storage",
                    storage,
                    "defaults",
                    defaults,
                    "values",
                    block(array)?
                ],
            )
        }
        Values::Text { strings, .. } => {
            let strings: Node = strings
                .iter()
                .map(|string| string.as_str().into())
                .collect();
            (
                "string",
                list![
                    "size",
                    width,
                    "storage",
                    storage,
                    "strings",
                    strings,
                    "indices",
                    block(array)?
                ],
            )
        }
        Values::List { offsets, .. } => (
            "arraydata",
            list![
                "size",
                width,
                "storage",
                storage,
                "values",
                tree::lists(offsets, &array)?
            ],
        ),
    };
    let header = match old {
        Some((header, _)) => header.with("type", Some(kind.into())),
        None => list![
            "scope",
            "public",
            "type",
            kind,
            "name",
            field.name.as_str(),
            "options",
            options(&field.name, width)
        ],
    };
    Ok(list![header, body])
}

/// Tells Houdini how the standard attributes transform.
fn options(name: &str, width: usize) -> Node {
    let map = |items: Vec<Node>| Node::Map(items.into());
    let meaning = match (name, width) {
        ("P", 3) => "point",
        ("N", 3) => "normal",
        ("v", 3) => "vector",
        ("Cd", 3) => "color",
        _ => return map(Vec::new()),
    };
    map(vec![
        "type".into(),
        map(["type", "string", "value", meaning].map(Node::from).into()),
    ])
}
